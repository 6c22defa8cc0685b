//! How fast each built wall may go in the present span.

use std::collections::{BTreeMap, BTreeSet};

use crate::{parts::Wall, tolerances::WALL_PACES};

/// How the walls move in the present span. Nothing in it outlasts the tick.
#[derive(Default)]
pub struct Drive {
    /// Whether a wall waits, or has been slowed.
    pub is_jammed: bool,
    /// The index of each wall that moves, and what it will be at the end.
    pub moves: Vec<(usize, Wall)>,
    /// How many attempts at this span have failed on them.
    attempts: usize,
    /// For each wall that has been blocked in those, how many of its paces it has given up.
    setbacks: BTreeMap<usize, usize>,
}

impl Drive {
    /// Notes that the walls with these indices were `blocked`.
    pub fn slow_down(&mut self, blocked: Vec<usize>, must_stop: bool) {
        self.attempts += 1;
        for wall in BTreeSet::from_iter(blocked) {
            *self.setbacks.entry(wall).or_default() += if must_stop { WALL_PACES.len() } else { 1 };
        }
    }

    /// Returns the moves. A wall that had to stop stays still for the rest of the tick, as trying
    /// again costs as much as a span.
    pub fn end_span(&mut self) -> Vec<(usize, Wall)> {
        self.attempts = 0;
        self.setbacks.retain(|_, given_up| *given_up >= WALL_PACES.len());
        std::mem::take(&mut self.moves)
    }

    /// Whether any wall has been slowed or stopped.
    pub fn has_setbacks(&self) -> bool {
        !self.setbacks.is_empty()
    }

    /// The share of its speed that a wall tries. If one after another is blocked, they all stop.
    pub fn pace(&self, wall: usize) -> f64 {
        let pace = WALL_PACES.get(self.setbacks.get(&wall).copied().unwrap_or(0));
        pace.filter(|_| self.attempts < 2 * WALL_PACES.len()).copied().unwrap_or(0.0)
    }
}
