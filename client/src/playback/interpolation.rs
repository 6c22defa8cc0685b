//! The balls between two snapshots.

use std::f32::consts::TAU;

use ballpit_protocol::{
    BallId,
    stream::{BallInfo, Flags, STEPS_PER_PIXEL, STEPS_PER_TURN, Snapshot},
};

/// The world between two snapshots.
#[derive(Clone, Copy)]
pub struct Interpolation<'a> {
    pub(super) from: &'a Snapshot,
    pub(super) to: &'a Snapshot,
    /// This is 0 at `from` and 1 at `to`. It passes 1 while the next snapshot is late.
    pub(super) blend: f32,
    /// What [`super::smoothing`] adds to each ball's position, once it is multiplied by `weight`.
    pub(super) offsets: &'a [[f32; 2]],
    pub(super) weight: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct InterpolatedBall {
    pub info: BallInfo,
    /// The centre, in px.
    pub position: [f32; 2],
    pub flags: Flags,
}

impl<'a> Interpolation<'a> {
    pub(super) fn new(from: &'a Snapshot, to: &'a Snapshot, blend: f32) -> Self {
        Self { from, to, blend, offsets: &[], weight: 0.0 }
    }

    /// The snapshot whose balls these are.
    pub fn snapshot(self) -> &'a Snapshot {
        self.to
    }

    /// The balls, in the order of [`Self::snapshot`]. One that is new or has jumped is not
    /// interpolated.
    pub fn balls(self) -> impl ExactSizeIterator<Item = InterpolatedBall> + 'a {
        let Self { from, to, blend, offsets, weight } = self;
        let (mut find_earlier, seams) = (earlier_index_finder(from), Seams::between(from, to));
        let balls = to.balls.iter().zip(&to.motion.positions).zip(&to.motion.flags);
        balls.enumerate().map(move |(index, ((&info, &end), &flags))| {
            let [x0, y0] = match find_earlier(info.id, flags) {
                None => pixels(end),
                Some(was) if seams.has(was, index) => seams.start(index),
                Some(was) => pixels(from.motion.positions[was]),
            };
            let ([x1, y1], [dx, dy]) = (pixels(end), offsets.get(index).unwrap_or(&[0.0; 2]));
            let position =
                [x0 + (x1 - x0) * blend + dx * weight, y0 + (y1 - y0) * blend + dy * weight];
            InterpolatedBall { info, position, flags }
        })
    }

    /// Each ball's angle in the order of [`Self::balls`], in radians within one turn of zero. There
    /// are none if no ball has an angle or a spin.
    pub fn angles(self) -> impl ExactSizeIterator<Item = f32> + 'a {
        let Self { from, to, blend, .. } = self;
        let (mut find_earlier, seams) = (earlier_index_finder(from), Seams::between(from, to));
        let balls = to.balls.iter().zip(&to.motion.rotation.angles).zip(&to.motion.flags);
        balls.enumerate().map(move |(index, ((info, &end), &flags))| {
            let earlier = find_earlier(info.id, flags).filter(|&was| !seams.has(was, index));
            let start = earlier.map_or(end, |was| from.motion.rotation.angle(was));
            // The stream keeps whole turns, so this is the real way round, and not the shortest.
            let turned = f64::from(end.wrapping_sub(start)) * f64::from(blend);
            let steps = (i64::from(start) + turned as i64) % STEPS_PER_TURN as i64;
            steps as f32 * (TAU / STEPS_PER_TURN as f32)
        })
    }
}

/// The balls whose positions in two snapshots differ by more than their motion: those that are
/// stand-ins in either, and all balls when a still world changes its precision.
#[derive(Clone, Copy)]
pub(super) struct Seams<'a> {
    stand_ins: [&'a [bool]; 2],
    is_everywhere: bool,
    to: &'a Snapshot,
    /// How much of the later snapshot's displacements falls between the two.
    share: f32,
}

impl<'a> Seams<'a> {
    pub fn between(from: &'a Snapshot, to: &'a Snapshot) -> Self {
        let ticks = to.header.tick.0.saturating_sub(from.header.tick.0);
        Self {
            stand_ins: [&from.coverage.stand_ins, &to.coverage.stand_ins],
            is_everywhere: to.motion.ticks == 0 && from.coverage.precision != to.coverage.precision,
            to,
            share: (ticks as f32 / to.motion.ticks.max(1) as f32).min(1.0),
        }
    }

    pub fn is_empty(self) -> bool {
        !self.is_everywhere && self.stand_ins.iter().all(|list| list.is_empty())
    }

    /// Whether the ball with these indices in the two snapshots is one of them.
    pub fn has(self, was: usize, index: usize) -> bool {
        let [before, after] = self.stand_ins;
        self.is_everywhere || before.get(was) == Some(&true) || after.get(index) == Some(&true)
    }

    /// Where such a ball came from, going by the later snapshot alone, in px.
    pub fn start(self, index: usize) -> [f32; 2] {
        let motion = &self.to.motion;
        let ([x, y], [dx, dy]) =
            (pixels(motion.positions[index]), pixels(motion.displacements[index]));
        [x - dx * self.share, y - dy * self.share]
    }
}

pub(super) fn pixels([x, y]: [i32; 2]) -> [f32; 2] {
    [x as f32 / STEPS_PER_PIXEL as f32, y as f32 / STEPS_PER_PIXEL as f32]
}

/// Gives a function that finds a ball's index in `from`, unless the ball is new or has jumped. It
/// merges the two lists, so it must be called in id order.
pub(super) fn earlier_index_finder(from: &Snapshot) -> impl FnMut(BallId, Flags) -> Option<usize> {
    let mut index = 0;
    move |id, flags| {
        while from.balls.get(index).is_some_and(|old| old.id < id) {
            index += 1;
        }
        let is_continuous = from.balls.get(index).is_some_and(|old| old.id == id)
            && !flags.jumped_since(from.motion.flags[index]);
        is_continuous.then_some(index)
    }
}
