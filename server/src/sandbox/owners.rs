//! Who made which ball. The scene's own balls are nobody's.

use std::{collections::BTreeMap, sync::Arc};

use ballpit_protocol::{BallId, PlayerId};

#[derive(Clone, Default)]
pub struct Owners {
    /// Runs of consecutive ids, each by its first. A run goes with the last of its balls.
    runs: Arc<BTreeMap<BallId, Run>>,
    counts: BTreeMap<PlayerId, usize>,
}

#[derive(Clone, Copy)]
struct Run {
    owner: PlayerId,
    last: BallId,
    alive: usize,
}

impl Owners {
    fn run(&self, id: BallId) -> Option<(BallId, Run)> {
        let (&first, &run) = self.runs.range(..=id).next_back()?;
        (id <= run.last).then_some((first, run))
    }

    /// Who made the ball with this id, which must be in the world.
    pub fn of(&self, id: BallId) -> Option<PlayerId> {
        self.run(id).map(|(_, run)| run.owner)
    }

    pub fn count(&self, owner: PlayerId) -> usize {
        self.counts.get(&owner).copied().unwrap_or(0)
    }

    /// `ids` are consecutive, and higher than any before.
    pub fn add(&mut self, ids: &[BallId], owner: PlayerId) {
        let (Some(&first), Some(&last)) = (ids.first(), ids.last()) else { return };
        *self.counts.entry(owner).or_default() += ids.len();
        let runs = Arc::make_mut(&mut self.runs);
        match runs.values_mut().next_back() {
            Some(run) if run.owner == owner && run.last.0 + 1 == first.0 => {
                (run.last, run.alive) = (last, run.alive + ids.len());
            }
            _ => drop(runs.insert(first, Run { owner, last, alive: ids.len() })),
        }
    }

    /// `ids` are ascending, and were all in the world.
    pub fn remove(&mut self, mut ids: &[BallId]) {
        while let Some(&id) = ids.first().filter(|_| !self.runs.is_empty()) {
            let Some((first, run)) = self.run(id) else {
                ids = &ids[1..];
                continue;
            };
            let gone = ids.partition_point(|&id| id <= run.last);
            ids = &ids[gone..];
            match run.alive - gone {
                0 => Arc::make_mut(&mut self.runs).remove(&first),
                alive => Arc::make_mut(&mut self.runs).insert(first, Run { alive, ..run }),
            };
            match self.count(run.owner) - gone {
                0 => self.counts.remove(&run.owner),
                left => self.counts.insert(run.owner, left),
            };
        }
    }
}
