//! Decodes the stream into snapshots, on the client.

use std::{mem, sync::Arc};

use bytes::Bytes;

use super::{
    Annotations, BallInfo, Coverage, DecodeError, Packet, RELEASE, RoomSettings, Snapshot,
    compositor::Compositor,
    message::{
        self, BaselineMessage, CONTINUES, Change, Delta, ENDS_SNAPSHOT, MAX_BYTES, MotionChange,
        PackedTiles, StreamMessage,
    },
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
    Snapshot(Snapshot),
}

/// Rebuilds the server's snapshots from the stream, and checks each against its checksum. No
/// input makes it panic, and its memory is bounded by the limits of the interface.
#[derive(Default)]
pub struct SnapshotDecoder {
    /// The chunks of a long message that have arrived so far.
    partial: Vec<u8>,
    sections: Sections,
    /// What the last preamble gave, until a delta adds the motion.
    baseline: Option<Snapshot>,
    compositor: Compositor,
    last: Option<Snapshot>,
}

/// The sections of a snapshot that a preamble resends only if the client lacks them.
#[derive(Default)]
struct Sections {
    terrain: Option<Arc<Bytes>>,
    paint: Paint,
    marks: usize,
    annotations: Annotations,
    balls: Arc<Vec<BallInfo>>,
}

impl SnapshotDecoder {
    /// Takes one binary WebSocket message. After an error, the stream must start again from its
    /// greeting.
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
            StreamMessage::Baseline(baseline) => self.apply_baseline(*baseline),
            StreamMessage::Backdrop(backdrop) => self.compositor.handle_backdrop(backdrop),
            StreamMessage::Region(region) => self.compositor.handle_region(*region)?,
            StreamMessage::Delta(delta) => {
                return self.apply_delta(*delta).map(Update::Snapshot).map(Some);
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
        self.last.as_ref()
    }

    fn apply_baseline(&mut self, baseline: BaselineMessage) {
        let BaselineMessage { header, settings, cursors, part_states } = baseline;
        self.sections.annotations.states = part_states;
        let Sections { terrain, paint, annotations, balls, .. } = &self.sections;
        self.baseline = Some(Snapshot {
            header,
            settings,
            terrain: terrain.clone(),
            paint: paint.clone(),
            annotations: annotations.clone(),
            balls: balls.clone(),
            motion: Arc::default(),
            coverage: Coverage::default(),
            cursors,
        });
        self.compositor = Compositor::default();
    }

    fn apply_delta(&mut self, delta: Delta) -> Result<Snapshot, DecodeError> {
        // After an error there is nothing left to build on.
        let (baseline, last) = (self.baseline.take(), self.last.take());
        let mut new = baseline.or(last).ok_or(DecodeError::Malformed("a delta has no baseline"))?;
        let (header, old_balls) = (&mut new.header, new.balls.clone());
        header.sequence = header.sequence.wrapping_add(delta.sequences);
        header.tick = Tick(header.tick.0.wrapping_add(delta.ticks));
        header.micros = header.micros.wrapping_add(delta.micros);
        for change in delta.changes {
            match change {
                Change::Clients(clients) => header.clients = clients,
                Change::IsAtRest(is_at_rest) => header.is_at_rest = is_at_rest,
                Change::Settings(settings) => new.settings = settings,
                Change::Terrain(png) => self.sections.terrain = png.map(Arc::new),
                Change::Paint(tiles) => self.sections.repaint(&tiles)?,
                Change::Annotations(delta) => delta.apply(&mut self.sections.annotations),
                Change::BallList(delta) => new.balls = Arc::new(delta.apply(&old_balls)?),
                Change::Cursors(cursors) => new.cursors = cursors,
            }
        }
        self.sections.balls = new.balls.clone();
        new.annotations = self.sections.annotations.clone();
        (new.terrain, new.paint) = (self.sections.terrain.clone(), self.sections.paint.clone());
        new.annotations.check()?;
        let placed = new.cursors.iter().flat_map(|c| c.position).all(f32::is_finite);
        if !is_in_range(&new.settings) || new.cursors.len() > MAX_CURSORS || !placed {
            return Err(DecodeError::Malformed("a setting is out of range"));
        }

        let digest = match &delta.motion {
            MotionChange::Unchanged => self.compositor.finish_whole(None, &mut new)?,
            MotionChange::Whole(layer) => self.compositor.finish_whole(Some(layer), &mut new)?,
            MotionChange::Regions { newcomers } => {
                self.compositor.finish_regions(newcomers.as_ref(), &old_balls, &mut new)?;
                0
            }
        };
        delta.checksum.verify(digest ^ new.header.sequence)?;
        Ok(self.last.insert(new).clone())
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
        // While a preamble arrives row by row, old and new paint stand side by side.
        if self.marks > 2 * MAX_PAINT_MARKS {
            return Err(DecodeError::Malformed("too much paint"));
        }
        Ok(())
    }
}
