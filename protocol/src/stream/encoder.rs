//! Encodes the deltas that lead from what a client has to the newest capture.
//!
//! A layer's delta depends only on the layer that the client holds, its moment, and the precision
//! that is wanted. Each is encoded once and cached under that key. Clients that are sent the same
//! snapshots at the same precision hold equal layers after two of them, so they form a chain that
//! shares every delta. A client changes chains by a delta too.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex, OnceLock},
};

use super::{
    BallInfo, Packet, Poses, Precision, SnapshotHistory,
    annotations::AnnotationsDelta,
    ball_list::{BallListDelta, Matching, find},
    budget::{SMALL_WORLD, Work},
    capture::{Capture, select},
    history::has_same_terrain,
    layer::{Layer, LayerDelta, PackedPoses, Target},
    message::{
        self, BackdropMessage, Change, Checksum, Delta, MotionChange, NEWCOMER_PRECISION,
        PackedTiles, RegionDelta, RegionMessage, StreamMessage,
    },
    planes::SortedIds,
    regions::{MAX_REGIONS, RegionRange},
};

/// A paused world keeps one history for as long as its clients look around, so a cache is emptied
/// when it holds this many entries.
const MAX_CACHED: usize = 32;
const MAX_CACHED_REGIONS: usize = 12 * MAX_REGIONS;

/// What a client holds once it has decoded all that it was sent.
#[derive(Clone)]
pub struct Baseline {
    pub(super) capture: Arc<Capture>,
    /// There is none before the first snapshot.
    pub(super) whole: Option<Arc<SentLayer>>,
    /// The layer of each region, by its number. There are none while the whole world is sent.
    pub(super) regions: Vec<(u8, Arc<SentLayer>)>,
}

impl Baseline {
    pub fn sequence(&self) -> u64 {
        self.capture.header.sequence
    }
}

pub(super) struct SentLayer {
    pub layer: Layer,
    /// The moment that it shows.
    pub capture: Arc<Capture>,
    is_at_rest: bool,
}

/// What a client is to be sent next.
pub struct Plan(pub(super) Step);

pub(super) enum Step {
    /// All but the motion, less the sections that the client had by this sequence.
    Preamble {
        reached: Option<u64>,
    },
    Snapshot {
        baseline: Baseline,
        detail: Detail,
    },
}

/// Which layers a snapshot has.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Detail {
    pub precision: Precision,
    /// The regions to send. With none, it is the whole world.
    pub regions: Option<RegionRange>,
    /// Whether the whole world comes along with the regions, and how finely.
    pub backdrop: Option<Precision>,
}

impl Plan {
    /// Whether encoding it takes well under a millisecond.
    pub fn is_quick(&self, history: &SnapshotHistory) -> bool {
        history.is_quick(match &self.0 {
            Step::Preamble { .. } => None,
            Step::Snapshot { baseline, .. } => Some(baseline),
        })
    }
}

/// An encoded plan.
pub struct Encoded {
    pub packets: Vec<Packet>,
    /// What the client holds after them.
    pub baseline: Baseline,
    /// How many snapshots of the room this passes over.
    pub skipped: u64,
    pub(super) costs: Costs,
}

/// What the parts of a snapshot took, for predicting those of the next.
#[derive(Default)]
pub(super) struct Costs {
    /// These are of the layers that moved on at the precision which they had.
    pub whole: Option<Cost>,
    pub regions: Option<Cost>,
    /// The bytes that were not motion.
    pub other_bytes: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Cost {
    pub bytes: usize,
    pub balls: usize,
    pub precision: Precision,
    /// The time that the balls had to move in, in µs.
    pub micros: u64,
}

#[derive(Default)]
pub(super) struct DeltaCache {
    /// By the baseline's sequence, and the whole world's layer unless regions are sent.
    deltas: Memo<(u64, Option<LayerKey>), Piece>,
    backdrops: Memo<LayerKey, Piece>,
    /// By the region's number and the baseline's sequence, here and below.
    regions: Memo<(u8, u64, LayerKey), Piece>,
    members: Memo<(u8, u64), Members>,
}

/// The digest and the sequence of the layer that a client holds, and the precision that it wants.
type LayerKey = (Option<(u64, u64)>, Precision);

fn layer_key(old: Option<&SentLayer>, precision: Precision) -> LayerKey {
    (old.map(|old| (old.layer.digest, old.capture.header.sequence)), precision)
}

/// One message, and the layer that it leads to.
struct Piece {
    packet: Packet,
    layer: Option<Arc<SentLayer>>,
    cost: Option<Cost>,
    /// The bytes of the message that are not motion.
    other_bytes: usize,
}

/// The balls that touched a region at either end of a delta. So a ball glides in from its place
/// outside, and is seen all the way out.
struct Members {
    indices: Vec<u32>,
    balls: Arc<Vec<BallInfo>>,
    poses: Poses,
}

/// Values that are made once, by the first thread that wants them.
struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<Arc<V>>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> Memo<K, V> {
    /// It forgets everything rather than hold more than `limit` values.
    fn get(&self, key: K, limit: usize, make: impl FnOnce() -> V) -> Arc<V> {
        let mut cells = self.0.lock().expect("nothing panics with this lock");
        if cells.len() >= limit && !cells.contains_key(&key) {
            cells.clear();
        }
        let cell = cells.entry(key).or_default().clone();
        drop(cells);
        cell.get_or_init(|| Arc::new(make())).clone()
    }
}

impl SnapshotHistory {
    /// Whether encoding from `baseline`, or from nothing, takes well under a millisecond.
    pub fn is_quick(&self, baseline: Option<&Baseline>) -> bool {
        let new = &self.capture.raw;
        match baseline.map(|baseline| &baseline.capture.raw) {
            _ if new.balls.len() > SMALL_WORLD => false,
            None => new.terrain.is_none() && new.paint.is_empty(),
            Some(old) => old.settings.scene == new.settings.scene && has_same_terrain(old, new),
        }
    }

    /// Every ball in full, for a receiver that is not paced. Without a baseline it is a keyframe:
    /// a preamble and a first snapshot.
    pub fn full_stream(&self, baseline: Option<Baseline>) -> Encoded {
        let Some(baseline) = baseline else {
            let preamble = self.encode(Plan(Step::Preamble { reached: None }));
            let first = self.full_stream(Some(preamble.baseline));
            return Encoded { packets: [preamble.packets, first.packets].concat(), ..first };
        };
        self.encode(Plan(Step::Snapshot { baseline, detail: Detail::default() }))
    }

    /// Encodes what no other client has needed yet, which takes milliseconds for a large world.
    pub fn encode(&self, plan: Plan) -> Encoded {
        let capture = self.capture.clone();
        let skipped_since = |sequence: u64| capture.header.sequence.saturating_sub(sequence + 1);
        let (skipped, mut costs) = (0, Costs::default());
        let (old, Detail { precision, regions: range, backdrop }) = match plan.0 {
            Step::Snapshot { baseline, detail } => (baseline, detail),
            Step::Preamble { reached } => {
                let skipped = reached.map_or(skipped, skipped_since);
                let baseline = Baseline { capture, whole: None, regions: Vec::new() };
                return Encoded { packets: self.preamble(reached), baseline, skipped, costs };
            }
        };

        let (mut packets, mut whole, mut regions) = (Vec::new(), old.whole.clone(), Vec::new());
        if let Some(precision) = backdrop {
            let key = layer_key(whole.as_deref(), precision);
            let encode = || self.encode_backdrop(whole.as_deref(), precision);
            let piece = self.deltas.backdrops.get(key, MAX_CACHED, encode);
            packets.push(piece.packet.clone());
            (whole, costs.whole) = (piece.layer.clone(), piece.cost);
        }
        for number in range.into_iter().flat_map(|range| capture.grid().numbers(range)) {
            let held = old.regions.iter().find(|(held, _)| *held == number);
            let held = held.map(|(_, layer)| &**layer);
            let key = (number, old.sequence(), layer_key(held, precision));
            let encode = || self.encode_region(number, &old.capture, held, precision);
            let piece = self.deltas.regions.get(key, MAX_CACHED_REGIONS, encode);
            packets.push(piece.packet.clone());
            regions.extend(piece.layer.clone().map(|layer| (number, layer)));
            if let Some(cost) = piece.cost {
                let sum = costs.regions.get_or_insert(Cost { bytes: 0, balls: 0, ..cost });
                (sum.bytes, sum.balls) = (sum.bytes + cost.bytes, sum.balls + cost.balls);
            }
        }
        let inline = range.is_none().then_some((old.whole.as_deref(), precision));
        let key = (old.sequence(), inline.map(|(held, precision)| layer_key(held, precision)));
        let piece =
            self.deltas.deltas.get(key, MAX_CACHED, || self.encode_delta(&old.capture, inline));
        packets.push(piece.packet.clone());
        (costs.whole, costs.other_bytes) = (piece.cost.or(costs.whole), piece.other_bytes);

        let skipped = skipped_since(old.sequence());
        let baseline = Baseline { capture, whole: piece.layer.clone().or(whole), regions };
        Encoded { packets, baseline, skipped, costs }
    }

    /// `inline` is the whole world's layer and its next precision, unless regions are sent.
    fn encode_delta(
        &self,
        from: &Capture,
        inline: Option<(Option<&SentLayer>, Precision)>,
    ) -> Piece {
        let (old, new) = (from.header, self.capture.header);
        let (layer, motion) = match inline {
            None => (None, MotionChange::Regions { newcomers: self.newcomers(from) }),
            Some((held, precision)) => match self.unchanged(held, precision) {
                Some(layer) => (Some(layer), MotionChange::Unchanged),
                None => {
                    let (layer, delta) = self.encode_whole(held, precision);
                    (Some(layer), MotionChange::Whole(delta))
                }
            },
        };
        let changes = changes(from, &self.capture);
        let other_bytes = message::size_of(&changes);
        let packet = Packet::new(&StreamMessage::Delta(Box::new(Delta {
            sequences: new.sequence.wrapping_sub(old.sequence),
            ticks: new.tick.0.wrapping_sub(old.tick.0),
            micros: new.micros.wrapping_sub(old.micros),
            changes,
            motion,
            checksum: Checksum::of(new.sequence ^ layer.as_ref().map_or(0, |it| it.layer.digest)),
        })));
        Piece::new(packet, inline.and_then(|(held, _)| held), layer, other_bytes)
    }

    fn newcomers(&self, from: &Capture) -> Option<PackedPoses> {
        let (old, new) = (&from.raw, &self.capture.raw);
        if Arc::ptr_eq(&old.balls, &new.balls) {
            return None;
        }
        let added = Matching::between(&old.balls, &new.balls).added();
        Some(PackedPoses::pack(&new.balls, &added, &new.poses.select(&added), NEWCOMER_PRECISION))
    }

    fn encode_backdrop(&self, held: Option<&SentLayer>, precision: Precision) -> Piece {
        let (sent, delta) = self.encode_whole(held, precision);
        let message = BackdropMessage { delta, checksum: Checksum::of(sent.layer.digest) };
        Piece::new(Packet::new(&StreamMessage::Backdrop(Box::new(message))), held, Some(sent), 0)
    }

    fn encode_whole(
        &self,
        held: Option<&SentLayer>,
        precision: Precision,
    ) -> (SentLayer, LayerDelta) {
        let raw = &self.capture.raw;
        self.budget.spend(Work::Whole, raw.balls.len());
        let start = self.previous.as_deref().unwrap_or(&self.capture);
        let from = held.map_or(start, |held| &held.capture);
        let target = self.target(from, &raw.balls, &raw.poses, precision);
        self.advance(held, Target { origin: target.origin.filter(|_| held.is_none()), ..target })
    }

    fn encode_region(
        &self,
        number: u8,
        from: &Capture,
        held: Option<&SentLayer>,
        precision: Precision,
    ) -> Piece {
        let (sent, change) = match self.unchanged(held, precision) {
            Some(sent) => (sent, None),
            None => {
                let key = (number, from.header.sequence);
                let members = &self.deltas.members;
                let members = members.get(key, MAX_CACHED_REGIONS, || self.members(number, from));
                let Members { indices, balls, poses } = &*members;
                self.budget.spend(Work::Region, balls.len());
                let matching = Matching::between(held.map_or(&[], |held| &held.layer.balls), balls);
                let (sent, layer) = self.advance(held, self.target(from, balls, poses, precision));
                let removed = SortedIds::pack_indices(&matching.removed());
                let added = SortedIds::pack_indices(&select(indices, &matching.added()));
                (sent, Some(RegionDelta { removed, added, layer }))
            }
        };
        let message = RegionMessage { number, change, checksum: Checksum::of(sent.layer.digest) };
        Piece::new(Packet::new(&StreamMessage::Region(Box::new(message))), held, Some(sent), 0)
    }

    fn members(&self, number: u8, from: &Capture) -> Members {
        let (old, new) = (&from.raw, &self.capture.raw);
        let indices = if Arc::ptr_eq(&old.balls, &new.balls) {
            union(from.balls_in(number).iter().copied(), self.capture.balls_in(number))
        } else {
            let mut finder = find(&new.balls);
            let ids = from.balls_in(number).iter().map(|&index| old.balls[index as usize].id);
            union(ids.filter_map(|id| Some(finder(id)? as u32)), self.capture.balls_in(number))
        };
        let (balls, poses) = (Arc::new(select(&new.balls, &indices)), new.poses.select(&indices));
        self.budget.spend(Work::Members, balls.len());
        Members { indices, balls, poses }
    }

    /// The layer at the newest capture, if that is `held` as it stands. A pause keeps the
    /// displacements, so that velocity arrows still show.
    fn unchanged(&self, held: Option<&SentLayer>, precision: Precision) -> Option<SentLayer> {
        let SentLayer { layer, capture, is_at_rest } = held?;
        let is_unchanged = layer.precision == precision
            && capture.has_balls_of(&self.capture.raw)
            && (*is_at_rest || self.capture.ticks_since(capture) == 0);
        let (capture, is_at_rest) = (self.capture.clone(), *is_at_rest);
        is_unchanged.then(|| SentLayer { layer: layer.clone(), capture, is_at_rest })
    }

    fn target<'a>(
        &self,
        from: &'a Capture,
        balls: &'a Arc<Vec<BallInfo>>,
        poses: &'a Poses,
        precision: Precision,
    ) -> Target<'a> {
        let new = &self.capture;
        // If no ball has moved, a change of precision must not pass for motion.
        let ticks = if from.has_balls_of(&new.raw) { 0 } else { new.ticks_since(from) };
        let (gravity, origin) = (new.raw.settings.gravity, Some(&from.raw));
        Target { balls, poses, precision, ticks, gravity, origin }
    }

    fn advance(&self, held: Option<&SentLayer>, target: Target) -> (SentLayer, LayerDelta) {
        let (layer, delta) = match held {
            Some(held) => held.layer.encode(&target),
            None => Layer::empty(target.precision).encode(&target),
        };
        let is_at_rest = layer.motion.is_at_rest();
        (SentLayer { layer, capture: self.capture.clone(), is_at_rest }, delta)
    }
}

impl Piece {
    fn new(
        packet: Packet,
        old: Option<&SentLayer>,
        new: Option<SentLayer>,
        other_bytes: usize,
    ) -> Self {
        let cost = old.zip(new.as_ref()).and_then(|(old, new)| {
            let Layer { precision, balls, .. } = &new.layer;
            let (bytes, micros) =
                (packet.bytes() - other_bytes, new.capture.micros_since(&old.capture));
            let cost = Cost { bytes, balls: balls.len(), precision: *precision, micros };
            (old.layer.precision == *precision && micros > 0).then_some(cost)
        });
        Self { packet, layer: new.map(Arc::new), cost, other_bytes }
    }
}

/// Merges two rising lists, and keeps one of each index that both have.
fn union(first: impl Iterator<Item = u32>, mut second: &[u32]) -> Vec<u32> {
    let mut merged = Vec::with_capacity(second.len() + second.len() / 8);
    for index in first {
        while let [next, rest @ ..] = second
            && *next < index
        {
            merged.push(*next);
            second = rest;
        }
        second = second.strip_prefix(&[index]).unwrap_or(second);
        merged.push(index);
    }
    merged.extend(second);
    merged
}

/// All that differs between two captures, apart from the motion.
fn changes(from: &Capture, to: &Capture) -> Vec<Change> {
    let (old, new, is_at_rest) = (&from.raw, &to.raw, to.header.is_at_rest);
    let repainted = new.paint.changed_since(&old.paint);
    let tiles: Vec<_> = repainted.into_iter().map(|key| (key, new.paint.marks(key))).collect();
    let changes = [
        (old.clients != new.clients).then_some(Change::Clients(new.clients)),
        (from.header.is_at_rest != is_at_rest).then_some(Change::IsAtRest(is_at_rest)),
        (old.settings != new.settings).then(|| Change::Settings(new.settings.clone())),
        (!has_same_terrain(old, new)).then(|| Change::Terrain(new.terrain.as_deref().cloned())),
        (!tiles.is_empty()).then(|| Change::Paint(PackedTiles::pack(&tiles))),
        AnnotationsDelta::between(&old.annotations, &new.annotations).map(Change::Annotations),
        (!Arc::ptr_eq(&old.balls, &new.balls))
            .then(|| Change::BallList(Box::new(BallListDelta::between(&old.balls, &new.balls)))),
        (old.cursors != new.cursors).then(|| Change::Cursors(new.cursors.clone())),
    ];
    changes.into_iter().flatten().collect()
}
