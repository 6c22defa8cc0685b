//! Walls that users build, and how they move.

use glam::DVec2;

use crate::{
    capsule::Capsule,
    tolerances::{DRAG_SPEED, DRAG_TIME, MAX_SPEED, ROUNDING_OVERLAP, SPAN_TURN},
};

/// A line with round ends. It is kinematic: balls don't move it, but it waits rather than crush
/// one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Wall {
    /// Where its ends are now. If they are the same, it is a round peg.
    pub ends: [DVec2; 2],
    /// Half its thickness, in px.
    pub radius: f64,
    /// The velocity of its middle, in px/s, which is reversed whenever it turns back.
    pub velocity: DVec2,
    /// After how many px it turns back. With none, it stops when its middle is at the world's edge.
    pub range: Option<f64>,
    /// How far it has gone since it last turned back, in px.
    pub travelled: f64,
    /// Its angular velocity about its middle, in rad/s, clockwise on the screen.
    pub spin: f64,
    /// Where its ends are being dragged to. Until they get there, it has no other motion.
    pub goal: Option<[DVec2; 2]>,
    /// The momentum that balls have given it.
    pub impulse: DVec2,
}

impl Wall {
    /// A wall that stands still.
    pub fn new(ends: [DVec2; 2], radius: f64) -> Self {
        Self { ends, radius, ..Self::default() }
    }

    /// Its shape, standing still.
    pub(crate) fn capsule(&self) -> Capsule {
        Capsule { ends: self.ends, radius: self.radius, ..Capsule::default() }
    }

    /// Whether it moves unless something stops it.
    pub(crate) fn is_driven(&self) -> bool {
        self.velocity != DVec2::ZERO || self.spin != 0.0 || self.goal.is_some()
    }

    /// How fast its direction changes, in rad/s. A peg has none.
    pub(crate) fn turn_rate(&self) -> f64 {
        if self.ends[0] == self.ends[1] { 0.0 } else { self.spin.abs() }
    }

    /// The speed of its faster end, or somewhat more, in px/s.
    pub(crate) fn speed(&self) -> f64 {
        match self.goal {
            Some(goal) => (self.distance_to(goal) / DRAG_TIME).clamp(DRAG_SPEED[0], DRAG_SPEED[1]),
            None => {
                self.velocity.length() + self.spin.abs() * self.ends[0].distance(self.ends[1]) / 2.0
            }
        }
    }

    fn distance_to(&self, [a, b]: [DVec2; 2]) -> f64 {
        self.ends[0].distance(a).max(self.ends[1].distance(b))
    }

    /// The wall after a span of `duration` at the share `pace` of its speed, in a world with these
    /// `corners`, and the capsule that makes that move.
    pub(crate) fn moved(&self, duration: f64, pace: f64, corners: [DVec2; 2]) -> (Self, Capsule) {
        let mut time = duration * pace.min(MAX_SPEED / self.speed());
        let (mut after, mut spin) = (*self, 0.0);
        if let Some(goal) = self.goal {
            after.glide(goal, time);
        } else {
            time = time.min(SPAN_TURN[1] / self.turn_rate());
            after.turn(self.spin * time);
            let shift = match self.range {
                Some(range) => after.shuttle(range, time),
                None => self.velocity * time.min(self.time_to_leave(corners)),
            };
            (after.ends, spin) = (after.ends.map(|end| end + shift), self.spin * time / duration);
        }
        let velocities = [0, 1].map(|end| (after.ends[end] - self.ends[end]) / duration);
        (after, Capsule { velocities, spin, ..self.capsule() })
    }

    fn glide(&mut self, goal: [DVec2; 2], time: f64) {
        let share = self.speed() * time / self.distance_to(goal);
        if share < 1.0 {
            self.ends = [0, 1].map(|end| self.ends[end].lerp(goal[end], share));
        } else {
            (self.ends, self.goal) = (goal, None);
        }
    }

    fn turn(&mut self, angle: f64) {
        let [a, b] = self.ends;
        if angle != 0.0 && a != b {
            let (middle, half) = ((a + b) / 2.0, rotation(angle).rotate((b - a) / 2.0));
            self.ends = [middle - half, middle + half];
        }
    }

    /// Goes to and fro for `time`, and returns the net shift.
    fn shuttle(&mut self, range: f64, time: f64) -> DVec2 {
        let (direction, from) = (self.velocity.normalize_or_zero(), self.travelled.min(range));
        if direction == DVec2::ZERO || time == 0.0 {
            return DVec2::ZERO;
        }
        self.travelled = (from + self.velocity.length() * time) % (2.0 * range);
        if self.travelled < range {
            return direction * (self.travelled - from);
        }
        (self.travelled, self.velocity) = (self.travelled - range, -self.velocity);
        direction * (range - self.travelled - from)
    }

    /// When its middle would leave the box with these corners. Within rounding of that, it is 0.
    fn time_to_leave(&self, [min, max]: [DVec2; 2]) -> f64 {
        let middle = (self.ends[0] + self.ends[1]) / 2.0;
        let room = DVec2::select(self.velocity.cmpgt(DVec2::ZERO), max - middle, middle - min);
        let time = |axis: usize| match self.velocity[axis].abs() {
            0.0 => f64::INFINITY,
            speed if room[axis] > ROUNDING_OVERLAP => room[axis] / speed,
            _ => 0.0,
        };
        time(0).min(time(1))
    }

    /// Numbers that differ if the walls do in anything but their readings.
    pub(super) fn numbers(&self) -> [f64; 14] {
        let Self { ends: [a, b], radius, velocity: v, range, travelled, spin, goal, impulse: _ } =
            *self;
        let (range, [c, d]) = (range.unwrap_or(-1.0), goal.unwrap_or([DVec2::MAX; 2]));
        [a.x, a.y, b.x, b.y, radius, v.x, v.y, range, travelled, spin, c.x, c.y, d.x, d.y]
    }
}

/// The cosine and sine of an angle of at most [`SPAN_TURN`], by their series. The platform's would
/// round differently from one system to the next.
fn rotation(angle: f64) -> DVec2 {
    let series = |divisors: [f64; 5]| {
        divisors.iter().fold(1.0, |sum, divisor| 1.0 - angle * angle / divisor * sum)
    };
    DVec2::new(
        series([90.0, 56.0, 30.0, 12.0, 2.0]),
        angle * series([110.0, 72.0, 42.0, 20.0, 6.0]),
    )
}
