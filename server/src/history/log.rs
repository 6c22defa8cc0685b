//! The ticks and changes that led to the present, in segments that each start at a checkpoint.
//!
//! The segments form a tree, because a rewind starts a branch and can itself be taken back.

use std::{
    collections::{BTreeMap, BTreeSet},
    iter,
    sync::Arc,
    time::Duration,
};

use super::{
    budget::{Account, Charge},
    checkpoint::Checkpoint,
};
use crate::sandbox::{Report, Sandbox};

/// To save memory, checkpoints are dropped until a replay would take this long.
const LONGEST_REPLAY: Duration = Duration::from_secs(5);

pub type Change = Arc<dyn Fn(&mut Sandbox) + Send + Sync>;
type SegmentId = u64;

/// The moment just after this many ticks of a segment.
#[derive(Clone, Copy)]
pub struct Position {
    segment: SegmentId,
    ticks: u64,
}

struct Segment {
    /// Only a continuation can be without one.
    checkpoint: Option<Arc<Checkpoint>>,
    /// The last tick before the segment.
    parent: Option<Position>,
    /// Whether it starts just as its parent ends, with no `load` or `rewind` between them.
    is_continuation: bool,
    ticks: u64,
    /// Each change, with how many of the ticks came before it.
    changes: Vec<(u64, Change)>,
    /// For the changes.
    charge: Charge,
    /// How long the ticks and changes took, which is how long they take again.
    replay_time: Duration,
}

#[derive(Default)]
pub struct Log {
    segments: BTreeMap<SegmentId, Segment>,
    /// The segment that is being written. While there is none, nothing is logged.
    open: Option<SegmentId>,
    /// The last tick before the present.
    head: Option<Position>,
    next_id: SegmentId,
}

/// All that is needed to rebuild a past sandbox, without the log.
pub struct Replay {
    pub checkpoint: Arc<Checkpoint>,
    changes: Vec<(u64, Change)>,
    ticks: u64,
    /// The last tick before the sandbox that it gives.
    pub position: Option<Position>,
}

impl Replay {
    pub fn of(checkpoint: Arc<Checkpoint>, position: Option<Position>) -> Self {
        Self { checkpoint, changes: Vec::new(), ticks: 0, position }
    }

    pub fn run(&self) -> Sandbox {
        let mut sandbox = self.checkpoint.sandbox.clone();
        let mut changes = self.changes.iter().peekable();
        for tick in 0..=self.ticks {
            if tick > 0 {
                sandbox.step(&mut Report::default());
            }
            while let Some((_, change)) = changes.next_if(|(after, _)| *after == tick) {
                change(&mut sandbox);
            }
        }
        sandbox
    }
}

/// Writing.
impl Log {
    pub fn start_segment(&mut self, checkpoint: Arc<Checkpoint>, account: &Account) {
        let segment = Segment {
            checkpoint: Some(checkpoint),
            parent: self.head,
            is_continuation: self.head.is_some_and(|head| Some(head.segment) == self.open),
            ticks: 0,
            changes: Vec::new(),
            charge: Charge::new(account, size_of::<Segment>()),
            replay_time: Duration::ZERO,
        };
        self.segments.insert(self.next_id, segment);
        self.open = Some(self.next_id);
        self.next_id += 1;
    }

    /// The sandbox has been replaced by one whose last tick was `head`.
    pub fn jump(&mut self, head: Option<Position>) {
        (self.open, self.head) = (None, head);
    }

    fn open_segment(&mut self) -> Option<&mut Segment> {
        self.segments.get_mut(&self.open?)
    }

    pub fn push_tick(&mut self, took: Duration) {
        let ticks = self.open_segment().map(|segment| {
            segment.ticks += 1;
            segment.replay_time += took;
            segment.ticks
        });
        self.head = self.open.zip(ticks).map(|(segment, ticks)| Position { segment, ticks });
    }

    pub fn push_change(&mut self, change: Change, bytes: usize, took: Duration) {
        if let Some(segment) = self.open_segment() {
            segment.changes.push((segment.ticks, change));
            segment.charge.set(segment.charge.bytes() + bytes);
            segment.replay_time += took;
        }
    }
}

/// Reading.
impl Log {
    pub fn head(&self) -> Option<Position> {
        self.head
    }

    /// `from` and each earlier position at which a segment branched off, with their segments.
    fn ancestry(&self, from: Option<Position>) -> impl Iterator<Item = (Position, &Segment)> {
        let find =
            |position: Option<Position>| Some((position?, self.segments.get(&position?.segment)?));
        iter::successors(find(from), move |(_, segment)| find(segment.parent))
    }

    /// How many ticks can be rewound from `position`.
    pub fn reach(&self, from: Option<Position>) -> u64 {
        self.ancestry(from).map(|(position, _)| position.ticks).sum()
    }

    /// Leads to the moment just before the last `ticks` up to `from` began. There is at least one.
    pub fn replay(&self, from: Option<Position>, mut ticks: u64) -> Option<Replay> {
        let (target, last) = self.ancestry(from).find_map(|(position, segment)| {
            let left = position.ticks.checked_sub(ticks);
            ticks = ticks.saturating_sub(position.ticks);
            Some((Position { ticks: left?, ..position }, segment))
        })?;
        let checkpointed =
            self.ancestry(Some(target)).position(|(_, it)| it.checkpoint.is_some())?;
        let path: Vec<_> = self.ancestry(Some(target)).take(checkpointed + 1).collect();
        let position = if target.ticks > 0 { Some(target) } else { last.parent };
        let mut replay = Replay::of(path[checkpointed].1.checkpoint.clone()?, position);
        for (end, segment) in path.into_iter().rev() {
            let changes = segment.changes.iter().take_while(|(after, _)| *after <= end.ticks);
            replay.changes.extend(changes.map(|(after, it)| (replay.ticks + after, it.clone())));
            replay.ticks += end.ticks;
        }
        Some(replay)
    }

    pub fn bytes(&self) -> usize {
        let checkpoint = |it: &Segment| it.checkpoint.as_ref().map_or(0, |it| it.bytes());
        self.segments.values().map(|segment| segment.charge.bytes() + checkpoint(segment)).sum()
    }
}

/// Forgetting.
impl Log {
    /// Keeps only what it takes to go back `ticks` from the present, and from each of `branches`.
    pub fn trim(&mut self, ticks: u64, branches: impl Iterator<Item = Option<Position>>) {
        let mut needed = BTreeSet::from_iter(self.open);
        for from in branches.chain([self.head]) {
            let mut covered = 0;
            for (position, segment) in self.ancestry(from) {
                needed.insert(position.segment);
                covered += position.ticks;
                if covered >= ticks && segment.checkpoint.is_some() {
                    break;
                }
            }
        }
        self.segments.retain(|id, _| needed.contains(id));
    }

    /// Drops the checkpoint whose loss makes for the shortest replay, unless all would be too long.
    pub fn thin(&mut self) -> bool {
        // For each checkpoint, the time to replay from it to the next.
        let (mut spans, mut starts) = (BTreeMap::new(), BTreeMap::new());
        for (&id, segment) in &self.segments {
            let inherited = segment.parent.and_then(|parent| starts.get(&parent.segment).copied());
            let start = inherited.filter(|_| segment.checkpoint.is_none()).unwrap_or(id);
            starts.insert(id, start);
            *spans.entry(start).or_insert(Duration::ZERO) += segment.replay_time;
        }
        let joined = |(id, span): (&SegmentId, &Duration)| {
            let segment = &self.segments[id];
            let parent = segment.parent.filter(|_| segment.is_continuation)?;
            Some((*span + spans[starts.get(&parent.segment)?], *id))
        };
        // The newest checkpoint stays, as recent ticks are the likeliest to be wanted.
        let shortest = spans.iter().rev().skip(1).filter_map(joined).min();
        let shortest = shortest.filter(|&(time, _)| time <= LONGEST_REPLAY);
        shortest.and_then(|(_, id)| self.segments.get_mut(&id)?.checkpoint.take()).is_some()
    }

    /// Drops the oldest segment, with those that could only be replayed from it.
    pub fn drop_oldest(&mut self) -> bool {
        let Some((mut gone, _)) = self.segments.pop_first() else { return false };
        self.segments.retain(|&id, segment| {
            let follows = segment.parent.is_some_and(|parent| parent.segment == gone);
            let goes = follows && segment.checkpoint.is_none();
            gone = if goes { id } else { gone };
            !goes
        });
        true
    }
}
