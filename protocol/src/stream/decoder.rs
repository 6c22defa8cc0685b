//! Decodes the stream into snapshots, on the client.

use std::{mem, sync::Arc};

use bytes::Bytes;

use super::{
    Annotations, BallInfo, DecodeError, Packet, RELEASE, RoomSettings, Snapshot, SnapshotHeader,
    ball_list::carry_over,
    message::{
        self, CONTINUES, Change, Delta, ENDS_SNAPSHOT, Keyframe, MAX_BYTES, MotionChange,
        PackedTiles, StreamMessage,
    },
    snapshot::Digest,
};
use crate::{
    Tick,
    identity::Player,
    limits::{MAX_CURSORS, MAX_PAINT_MARKS},
    paint::{Paint, TileKey},
    quantity::{Side, TimeScale},
};

#[derive(Debug)]
pub enum Update {
    /// Who this client is. The stream starts afresh from here.
    Welcome(Player),
    /// A snapshot that need not follow on from the last one.
    Keyframe(Snapshot),
    /// The snapshot that directly follows the last one.
    Delta(Snapshot),
}

/// Rebuilds the server's snapshots from the stream, and checks each against its checksum. No
/// input makes it panic, and its memory is bounded by the limits of the interface.
#[derive(Default)]
pub struct SnapshotDecoder {
    /// The chunks of a long message that have arrived so far.
    partial: Vec<u8>,
    sections: Sections,
    last: Option<(Snapshot, Digest)>,
}

/// The sections of a snapshot that a keyframe resends only if the client lacks them.
#[derive(Default)]
struct Sections {
    terrain: Option<Arc<Bytes>>,
    paint: Paint,
    marks: usize,
    annotations: Annotations,
    balls: Arc<Vec<BallInfo>>,
}

impl SnapshotDecoder {
    /// Takes one binary WebSocket message. After [`DecodeError::Gap`] nothing has changed; after
    /// any other error, the stream must start again from its greeting.
    pub fn receive(&mut self, chunk: &[u8]) -> Result<Option<Update>, DecodeError> {
        let Some((&marker, piece)) = chunk.split_first() else {
            return Err(DecodeError::Malformed("an empty message"));
        };
        if self.partial.len() + piece.len() > MAX_BYTES {
            self.partial = Vec::new();
            return Err(DecodeError::Malformed("a message is too long"));
        }
        self.partial.extend_from_slice(piece);
        if marker == CONTINUES {
            return Ok(None);
        }
        match message::from_bytes(&mem::take(&mut self.partial))? {
            StreamMessage::Hello { release } if release == RELEASE => *self = Self::default(),
            StreamMessage::Hello { release } => return Err(DecodeError::OtherRelease(release)),
            StreamMessage::Welcome(player) => return Ok(Some(Update::Welcome(player))),
            StreamMessage::Terrain(png) => self.sections.terrain = png.map(Arc::new),
            StreamMessage::PaintRow { y, tiles } => {
                (0..=u8::MAX).for_each(|x| self.sections.clear(TileKey { y, x }));
                self.sections.repaint(&tiles)?;
            }
            StreamMessage::Annotations(section) => self.sections.annotations = section,
            StreamMessage::BallList(infos) => self.sections.balls = Arc::new(infos.unpack()?),
            StreamMessage::Keyframe(keyframe) => {
                return self.apply_keyframe(*keyframe).map(Update::Keyframe).map(Some);
            }
            StreamMessage::Delta(delta) => {
                return self.apply_delta(*delta).map(Update::Delta).map(Some);
            }
        }
        Ok(None)
    }

    /// Whether `chunk` ends a snapshot, for those who count them without decoding them.
    pub fn ends_snapshot(chunk: &[u8]) -> bool {
        chunk.first() == Some(&ENDS_SNAPSHOT)
    }

    /// Whether `chunk` is the first of a greeting, for those who have thrown messages away.
    pub fn starts_stream(chunk: &[u8]) -> bool {
        Packet::hello().chunks() == [chunk]
    }

    pub fn snapshot(&self) -> Option<&Snapshot> {
        self.last.as_ref().map(|(snapshot, _)| snapshot)
    }

    fn apply_keyframe(&mut self, keyframe: Keyframe) -> Result<Snapshot, DecodeError> {
        let Keyframe { header, settings, cursors, part_states, motion, rotation, checksum } =
            keyframe;
        self.sections.annotations.states = part_states;
        let Sections { terrain, paint, annotations, balls, .. } = &self.sections;
        let mut motion = motion.unpack(balls.len())?;
        if let Some(rotation) = rotation {
            motion.rotation = rotation.unpack(balls)?;
        }
        let motion = Arc::new(motion);
        let (terrain, paint, balls) = (terrain.clone(), paint.clone(), balls.clone());
        let annotations = annotations.clone();
        let snapshot =
            Snapshot { header, settings, terrain, paint, annotations, balls, motion, cursors };
        self.verify(snapshot, checksum)
    }

    fn apply_delta(&mut self, delta: Delta) -> Result<Snapshot, DecodeError> {
        let follows = |old: &&Snapshot| old.header.sequence.checked_add(1) == Some(delta.sequence);
        let old = self.snapshot().filter(follows).ok_or(DecodeError::Gap)?.clone();
        let mut new = old.clone();
        new.header = SnapshotHeader {
            sequence: delta.sequence,
            tick: Tick(old.header.tick.0.wrapping_add(delta.ticks)),
            micros: old.header.micros.wrapping_add(delta.micros),
            clients: old.header.clients,
        };
        for change in delta.changes {
            match change {
                Change::Clients(clients) => new.header.clients = clients,
                Change::Settings(settings) => new.settings = settings,
                Change::Terrain(png) => self.sections.terrain = png.map(Arc::new),
                Change::Paint(tiles) => self.sections.repaint(&tiles)?,
                Change::Annotations(delta) => delta.apply(&mut self.sections.annotations),
                Change::BallList(delta) => new.balls = Arc::new(delta.apply(&old.balls)?),
                Change::Cursors(cursors) => new.cursors = cursors,
            }
        }
        self.sections.balls = new.balls.clone();
        new.annotations = self.sections.annotations.clone();
        (new.terrain, new.paint) = (self.sections.terrain.clone(), self.sections.paint.clone());
        if !Arc::ptr_eq(&new.balls, &old.balls) {
            new.motion = Arc::new(carry_over(&old.motion, &old.balls, &new.balls));
        }
        match delta.motion {
            MotionChange::Unchanged => {}
            MotionChange::Linear(linear) => new.motion = Arc::new(linear.apply(&new.motion)?),
            MotionChange::Rotating(linear, rotation) => {
                let mut motion = linear.apply(&new.motion)?;
                motion.rotation = rotation.apply(&new.motion, &motion, &new.balls)?;
                new.motion = Arc::new(motion);
            }
        }
        self.verify(new, delta.checksum)
    }

    fn verify(&mut self, snapshot: Snapshot, checksum: [u8; 4]) -> Result<Snapshot, DecodeError> {
        let before = self.last.take();
        let digest = snapshot.digest(before.as_ref().map(|(snapshot, digest)| (snapshot, *digest)));
        if digest.checksum() != checksum {
            return Err(DecodeError::Mismatch);
        }
        snapshot.annotations.check()?;
        let placed = snapshot.cursors.iter().flat_map(|c| c.position).all(f32::is_finite);
        if !is_in_range(&snapshot.settings) || snapshot.cursors.len() > MAX_CURSORS || !placed {
            return Err(DecodeError::Malformed("a setting is out of range"));
        }
        self.last = Some((snapshot.clone(), digest));
        Ok(snapshot)
    }
}

fn is_in_range(settings: &RoomSettings) -> bool {
    settings.size.iter().all(|side| Side::RANGE.contains(side))
        && TimeScale::RANGE.contains(&settings.time_scale)
        && settings.gravity.iter().chain([&settings.restitution]).all(|value| value.is_finite())
        && settings.interval_micros > 0
}

impl Sections {
    fn clear(&mut self, key: TileKey) {
        let marks = self.paint.marks(key).len();
        if marks > 0 {
            self.marks -= marks;
            self.paint.set(key, Vec::new());
        }
    }

    fn repaint(&mut self, tiles: &PackedTiles) -> Result<(), DecodeError> {
        for (key, marks) in tiles.unpack()? {
            self.marks = self.marks + marks.len() - self.paint.marks(key).len();
            self.paint.set(key, marks);
        }
        // While a keyframe arrives row by row, old and new paint stand side by side.
        if self.marks > 2 * MAX_PAINT_MARKS {
            return Err(DecodeError::Malformed("too much paint"));
        }
        Ok(())
    }
}
