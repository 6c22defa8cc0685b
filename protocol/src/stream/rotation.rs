//! How far the balls have turned, and the predictive coding that says so in few bits.
//!
//! Angles keep their whole turns, so the difference between any two snapshots says which way a ball
//! turned and how often. Each ball's angle is rounded to its own grid, which is coarser the smaller
//! the ball is. A delta holds each ball's residual from turning on as it last did.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};

use super::{
    BallInfo, DecodeError, Motion, Precision,
    planes::{BytePlanes, unzigzag, zigzag},
};

const TURN_BITS: u32 = 16;
/// An angle's unit. An `i32` of these wraps round after 65,536 turns.
pub const STEPS_PER_TURN: f64 = (1 << TURN_BITS) as f64;
/// A ball's grid has at least this many points for each px of its radius. That is over 4 × 2π, so
/// they are at most 1/4 px apart on its rim. A coarser precision thins them out alike.
const GRID_POINTS_PER_PIXEL: u64 = 26;

/// Converts an angle for [`super::Poses::angles`]. `radians` must include the whole turns.
pub fn quantise_angle(radians: f64) -> i32 {
    // The cast to `i32` wraps, as the stream's arithmetic does.
    (radians * (STEPS_PER_TURN / TAU)).round() as i64 as i32
}

/// The angles that one ball can have in a snapshot: the multiples of 2^`shift` steps.
#[derive(Clone, Copy)]
struct Grid {
    shift: u32,
}

impl Grid {
    /// This uses only integers, so that both ends agree.
    fn of(ball: &BallInfo, precision: Precision) -> Self {
        let points = ball.scaled_radius(GRID_POINTS_PER_PIXEL) >> precision.shift();
        let points = points.next_power_of_two();
        Self { shift: TURN_BITS.saturating_sub(points.trailing_zeros()) }
    }

    /// The index of the nearest grid point.
    fn index(self, steps: i32) -> i32 {
        steps.wrapping_add(1 << self.shift >> 1) >> self.shift
    }

    fn steps(self, index: i32) -> i32 {
        index << self.shift
    }

    fn round(self, steps: i32) -> i32 {
        self.steps(self.index(steps))
    }
}

/// Each list has one entry for each ball, or none if no ball has an angle or a spin.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rotation {
    /// Angles in steps, clockwise on the screen. See [`STEPS_PER_TURN`].
    pub angles: Vec<i32>,
    /// How far each ball turned in the last [`Motion::ticks`], in steps. It is zero after a jump.
    pub turned: Vec<i32>,
}

impl Rotation {
    pub fn is_empty(&self) -> bool {
        self.angles.is_empty()
    }

    /// A ball's angle in steps, which is zero in a world with no rotation.
    pub fn angle(&self, index: usize) -> i32 {
        self.angles.get(index).copied().unwrap_or(0)
    }

    /// Gives each of `count` balls an angle of zero, unless they have angles already.
    pub(super) fn fill(&mut self, count: usize) {
        self.angles.resize(count, 0);
        self.turned.resize(count, 0);
    }

    /// The rotation that takes each of `balls` from `old` to `angles`, rounded to its grid. `new`
    /// says which have jumped.
    pub(super) fn between(
        old: &Motion,
        new: &Motion,
        balls: &[BallInfo],
        precision: Precision,
        angles: &[i32],
    ) -> Self {
        let ball = |(index, (ball, &angle))| {
            let grid = Grid::of(ball, precision);
            let (from, to) = (grid.round(old.rotation.angle(index)), grid.round(angle));
            let has_jumped = new.flags[index].jumped_since(old.flags[index]);
            (to, if has_jumped || new.ticks == 0 { 0 } else { to.wrapping_sub(from) })
        };
        let (angles, turned) = balls.iter().zip(angles).enumerate().map(ball).unzip();
        Self { angles, turned }
    }
}

/// Where the ball at `index` will be if it turns on as it last did, as a point of its `grid`.
fn predict(old: &Motion, new: &Motion, index: usize, grid: Grid) -> i32 {
    let last = old.rotation.turned.get(index).copied().unwrap_or(0);
    // A ball that last moved by one grid point is turning slowly, and most likely stays there.
    let next = if old.ticks == 0 || grid.index(last).unsigned_abs() <= 1 {
        0
    } else if old.ticks == new.ticks {
        last
    } else {
        (i64::from(last) * i64::from(new.ticks) / i64::from(old.ticks)) as i32
    };
    grid.round(old.rotation.angle(index).wrapping_add(next))
}

/// One angle for each ball, as a point of that ball's grid.
#[derive(Serialize, Deserialize)]
pub(super) struct PackedAngles(BytePlanes);

impl PackedAngles {
    /// Gives none if there are no `angles`.
    pub fn pack(angles: &[i32], balls: &[BallInfo], precision: Precision) -> Option<Self> {
        let point = |(&angle, ball)| zigzag(Grid::of(ball, precision).index(angle)).into();
        (!angles.is_empty()).then(|| Self(BytePlanes::pack(angles.iter().zip(balls).map(point))))
    }

    pub fn unpack(
        &self,
        balls: &[BallInfo],
        precision: Precision,
    ) -> Result<Vec<i32>, DecodeError> {
        let angle = |(point, ball)| Grid::of(ball, precision).steps(unzigzag(point as u32));
        Ok(self.0.unpack(balls.len())?.into_iter().zip(balls).map(angle).collect())
    }
}

/// Each ball's residual from its prediction.
#[derive(Serialize, Deserialize)]
pub(super) struct RotationDelta(PackedAngles);

impl RotationDelta {
    /// `old` and `new` both hold `balls`. Gives none if `new` has no rotation.
    pub fn between(
        old: &Motion,
        new: &Motion,
        balls: &[BallInfo],
        precision: Precision,
    ) -> Option<Self> {
        let residual = |(index, (angle, ball)): (usize, (&i32, _))| {
            angle.wrapping_sub(predict(old, new, index, Grid::of(ball, precision)))
        };
        let residuals: Vec<i32> =
            new.rotation.angles.iter().zip(balls).enumerate().map(residual).collect();
        PackedAngles::pack(&residuals, balls, precision).map(Self)
    }

    /// Gives the rotation that `new` still lacks.
    pub fn apply(
        &self,
        old: &Motion,
        new: &Motion,
        balls: &[BallInfo],
        precision: Precision,
    ) -> Result<Rotation, DecodeError> {
        let mut angles = self.0.unpack(balls, precision)?;
        for (index, (angle, ball)) in angles.iter_mut().zip(balls).enumerate() {
            *angle = angle.wrapping_add(predict(old, new, index, Grid::of(ball, precision)));
        }
        Ok(Rotation::between(old, new, balls, precision, &angles))
    }
}
