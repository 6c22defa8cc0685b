//! The server's end of the chain.

use std::{borrow::Cow, sync::Arc};

use bytes::Bytes;

use super::{
    Cursor, Flags, Head, Look, Motion, Packet, Picture, Stage,
    message::{Change, Delta, Message, PackedTiles},
    motion::MotionDelta,
    picture::Digest,
    roster::{RosterDelta, carry_over},
};
use crate::{Tick, paint::Paint};

/// The world at one moment, as the simulation hands it over. A part that has not changed should
/// be the same allocation as last time. Any view may be dropped in favour of a later one.
pub struct View {
    pub tick: Tick,
    pub micros: u64,
    pub clients: u32,
    pub stage: Arc<Stage>,
    pub terrain: Option<Arc<Bytes>>,
    pub paint: Paint,
    pub roster: Arc<Vec<Look>>,
    pub sighting: Arc<Sighting>,
    pub cursors: Arc<Vec<Cursor>>,
}

/// One entry for each ball of the roster.
#[derive(Clone, Default)]
pub struct Sighting {
    /// From [`super::quantise`].
    pub positions: Vec<[i32; 2]>,
    pub flags: Vec<Flags>,
}

#[derive(Default)]
pub struct Encoder {
    last: Option<Last>,
}

struct Last {
    picture: Picture,
    digest: Digest,
    sighting: Arc<Sighting>,
    /// Every stride is zero.
    settled: bool,
}

impl Encoder {
    /// The next picture, and the delta that leads to it from the one before, if there was one.
    pub fn encode(&mut self, view: View) -> (Picture, Option<Packet>) {
        let last = self.last.take();
        let old = last.as_ref().map(|last| &last.picture);
        let head = Head {
            sequence: old.map_or(0, |old| old.head.sequence + 1),
            tick: view.tick,
            micros: view.micros,
            clients: view.clients,
        };
        let (motion, motion_delta) = advance(last.as_ref(), &view);
        let settled = match (&last, &motion_delta) {
            (Some(last), None) => last.settled,
            _ => motion.strides.iter().all(|stride| *stride == [0; 2]),
        };
        let View { stage, terrain, paint, roster, sighting, cursors, .. } = view;
        let picture = Picture { head, stage, terrain, paint, roster, motion, cursors };
        let digest = picture.digest(last.as_ref().map(|last| (&last.picture, last.digest)));

        let packet = old.map(|old| {
            Packet::new(&Message::Delta(Box::new(Delta {
                sequence: head.sequence,
                ticks: head.tick.0.wrapping_sub(old.head.tick.0),
                micros: head.micros.wrapping_sub(old.head.micros),
                changes: changes(old, &picture),
                motion: motion_delta,
                checksum: digest.checksum(),
            })))
        });
        self.last = Some(Last { picture: picture.clone(), digest, sighting, settled });
        (picture, packet)
    }
}

fn advance(last: Option<&Last>, view: &View) -> (Arc<Motion>, Option<MotionDelta>) {
    let Sighting { positions, flags } = &*view.sighting;
    let Some(Last { picture: old, sighting, settled, .. }) = last else {
        let (positions, flags) = (positions.clone(), flags.clone());
        let strides = vec![[0; 2]; positions.len()];
        return (Arc::new(Motion { positions, strides, flags, ticks: 0 }), None);
    };
    let ticks = u32::try_from(view.tick.0 - old.head.tick.0).unwrap_or(u32::MAX);
    let before = if Arc::ptr_eq(&old.roster, &view.roster) {
        let unmoved = Arc::ptr_eq(sighting, &view.sighting)
            || (*positions == sighting.positions && *flags == sighting.flags);
        // During a pause the strides stay, as what the balls were doing.
        if unmoved && (*settled || ticks == 0) {
            return (old.motion.clone(), None);
        }
        Cow::Borrowed(&*old.motion)
    } else {
        Cow::Owned(carry_over(&old.motion, &old.roster, &view.roster))
    };
    let motion = before.then(positions.clone(), flags.clone(), ticks);
    let delta = MotionDelta::between(&before, &motion, view.stage.gravity);
    (Arc::new(motion), Some(delta))
}

fn changes(old: &Picture, new: &Picture) -> Vec<Change> {
    let repainted = new.paint.changed_since(&old.paint);
    let tiles: Vec<_> = repainted.into_iter().map(|key| (key, new.paint.marks(key))).collect();
    let changes = [
        (old.head.clients != new.head.clients).then_some(Change::Clients(new.head.clients)),
        (old.stage != new.stage).then(|| Change::Stage(new.stage.clone())),
        (old.terrain.as_ref().map(Arc::as_ptr) != new.terrain.as_ref().map(Arc::as_ptr))
            .then(|| Change::Terrain(new.terrain.as_deref().cloned())),
        (!tiles.is_empty()).then(|| Change::Paint(PackedTiles::pack(&tiles))),
        (!Arc::ptr_eq(&old.roster, &new.roster))
            .then(|| Change::Roster(Box::new(RosterDelta::between(&old.roster, &new.roster)))),
        (old.cursors != new.cursors).then(|| Change::Cursors(new.cursors.clone())),
    ];
    changes.into_iter().flatten().collect()
}
