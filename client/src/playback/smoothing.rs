//! Hides the moment when a ball's coarse position is replaced by a better one.
//!
//! This is visual error smoothing. The ball is drawn at its new position plus an offset, which
//! starts as the whole correction and decays, so it glides there.

use std::sync::Arc;

use ballpit_protocol::stream::{Area, Snapshot};

use super::interpolation::{Interpolation, Seams, earlier_index_finder, pixels};

/// The time constant of the decay, in seconds.
const DECAY: f64 = 0.12;
/// After this many seconds, less than a thousandth of an offset is left.
const FADED: f64 = 0.85;

/// Times are in seconds.
#[derive(Default)]
pub(super) struct Smoothing {
    /// The snapshot that was last drawn toward.
    shown: Option<Snapshot>,
    /// One for each of its balls in px, as they stood at `updated`. There are none once faded.
    offsets: Vec<[f32; 2]>,
    updated: f64,
    last_correction: f64,
    weight: f32,
}

impl Smoothing {
    /// Starts a frame that draws `pair`. `visible` is the part of the world on the screen.
    pub fn advance(&mut self, pair: Interpolation, now: f64, visible: Option<Area>) {
        if now > self.last_correction + FADED {
            self.offsets = Vec::new();
        }
        self.weight = ((self.updated - now) / DECAY).exp() as f32;
        let Some(shown) = self.shown.replace(pair.to.clone()) else { return };
        let seams = Seams::between(&shown, pair.to);
        if Arc::ptr_eq(&shown.motion, &pair.to.motion)
            || seams.is_empty() && self.offsets.is_empty()
        {
            return;
        }

        let (to, own_seams) = (pair.to, Seams::between(pair.from, pair.to));
        let mut find_earlier = earlier_index_finder(&shown);
        let offset = |index: usize| {
            let was = find_earlier(to.balls[index].id, to.motion.flags[index])?;
            let [dx, dy] = self.offsets.get(was).unwrap_or(&[0.0; 2]);
            let left = [dx * self.weight, dy * self.weight];
            if !seams.has(was, index) {
                return Some(left);
            }
            let [x, y] = pixels(shown.motion.positions[was]);
            let drawn = [x + left[0], y + left[1]];
            // A ball that nobody saw in its wrong place should come into view in its right one.
            let is_seen = visible.is_none_or(|area| area.contains(drawn));
            let [x, y] = own_seams.start(index);
            (is_seen || to.coverage.is_stand_in(index)).then_some([drawn[0] - x, drawn[1] - y])
        };
        self.offsets = (0..to.balls.len()).map(offset).map(Option::unwrap_or_default).collect();
        (self.updated, self.weight) = (now, 1.0);
        if !seams.is_empty() {
            self.last_correction = now;
        }
    }

    pub fn apply<'a>(&'a self, pair: Interpolation<'a>) -> Interpolation<'a> {
        let is_current = |shown: &Snapshot| Arc::ptr_eq(&shown.motion, &pair.to.motion);
        match self.shown.as_ref().is_some_and(is_current) {
            true => Interpolation { offsets: &self.offsets, weight: self.weight, ..pair },
            false => pair,
        }
    }
}
