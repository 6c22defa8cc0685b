//! Zones, and when a path enters one.

use glam::DVec2;

use crate::{ball::Ball, parabola::Parabola};

/// A box that counts the balls whose centres enter it. Its edges count as inside, so one of no
/// width is a finish line.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Zone {
    /// The corner at the top left.
    pub min: DVec2,
    /// The corner at the bottom right.
    pub max: DVec2,
    /// Whether it takes every ball that is inside. See [`World::drained`](crate::World::drained).
    pub drain: bool,
    /// How many times a ball has entered.
    pub entered: u64,
}

/// The balls that are inside a zone.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ZoneContents {
    /// How many they are.
    pub inside: usize,
    /// Their kinetic energy, that of their spin included.
    pub kinetic_energy: f64,
}

/// A piece of a ball's path that has no impact in it.
#[derive(Clone, Copy)]
pub struct Piece {
    pub path: Parabola,
    /// When it begins and ends.
    pub times: [f64; 2],
    /// Where it ends, which is bit for bit where the next piece begins. So however the times round,
    /// one crossing is never seen by two pieces, or by none.
    pub end: DVec2,
}

impl Piece {
    pub fn straight([position, end]: [DVec2; 2], times: [f64; 2]) -> Self {
        let velocity = (end - position) / (times[1] - times[0]);
        Self { path: Parabola { position, velocity, acceleration: DVec2::ZERO }, times, end }
    }

    /// Cuts it where it turns back along either axis.
    fn for_each_monotonic(mut self, mut visit: impl FnMut(&Self)) {
        let turns = -self.path.velocity / self.path.acceleration + self.times[0];
        for time in if turns.y < turns.x { [turns.y, turns.x] } else { [turns.x, turns.y] } {
            if self.times[0] < time && time < self.times[1] {
                let path = self.path.after(time - self.times[0]);
                visit(&Self { times: [self.times[0], time], end: path.position, ..self });
                (self.path, self.times[0]) = (path, time);
            }
        }
        visit(&self);
    }

    /// When a monotonic piece is at `level` along `axis`, or else is nearest to it.
    fn time_at(&self, axis: usize, level: f64) -> f64 {
        let (from, to) = (self.path.position[axis], self.end[axis]);
        let sign = if to < from { -1.0 } else { 1.0 };
        let (distance, speed) = (sign * (level - from), sign * self.path.velocity[axis]);
        if sign * (level - to) > 0.0 {
            return self.times[1];
        } else if distance <= 0.0 {
            return self.times[0];
        }
        let last_speed_squared =
            speed * speed + 2.0 * sign * self.path.acceleration[axis] * distance;
        let time = 2.0 * distance / (speed.max(0.0) + last_speed_squared.max(0.0).sqrt());
        (self.times[0] + time).min(self.times[1])
    }
}

impl Zone {
    /// Whether a ball with its centre at `point` is inside.
    #[inline]
    pub fn contains(&self, point: DVec2) -> bool {
        (point.cmpge(self.min) & point.cmple(self.max)).all()
    }

    /// Sums up those of `balls` that are inside. The sum is in fixed point, so that it doesn't
    /// depend on their order.
    pub(crate) fn contents(&self, balls: impl Iterator<Item = Ball>) -> ZoneContents {
        const SCALE: f64 = (1_u64 << 44) as f64;
        let (mut inside, mut energy) = (0, 0_u128);
        for ball in balls.filter(|ball| self.contains(ball.position)) {
            inside += 1;
            energy = energy.saturating_add((ball.kinetic_energy() * SCALE) as u128);
        }
        ZoneContents { inside, kinetic_energy: energy as f64 / SCALE }
    }

    /// Calls `visit` with each time at which `piece` enters.
    #[inline]
    pub(crate) fn for_each_entry(&self, piece: &Piece, mut visit: impl FnMut(f64)) {
        let (start, duration) = (piece.path.position, piece.times[1] - piece.times[0]);
        let sag = piece.path.acceleration.abs() * (duration * duration / 8.0);
        let (min, max) = (start.min(piece.end) - sag, start.max(piece.end) + sag);
        if self.has_edge_in([min, max]) {
            piece.for_each_monotonic(|piece| self.entry(piece).into_iter().for_each(&mut visit));
        }
    }

    /// Whether some of its edge is in the box with these corners.
    #[inline]
    pub(crate) fn has_edge_in(&self, [min, max]: [DVec2; 2]) -> bool {
        self.meets(min, max) & !(self.contains(min) & self.contains(max))
    }

    #[inline]
    fn meets(&self, min: DVec2, max: DVec2) -> bool {
        (max.cmpge(self.min) & min.cmple(self.max)).all()
    }

    /// When a monotonic piece enters, by the slab method.
    fn entry(&self, piece: &Piece) -> Option<f64> {
        let (start, end) = (piece.path.position, piece.end);
        if self.contains(start) || !self.meets(start.min(end), start.max(end)) {
            return None;
        }
        let [x, y] = [0, 1].map(|axis| {
            let [a, b] = [self.min, self.max].map(|corner| piece.time_at(axis, corner[axis]));
            if start[axis] == end[axis] { piece.times } else { [a.min(b), a.max(b)] }
        });
        let (enters, leaves) = (x[0].max(y[0]), x[1].min(y[1]));
        (enters <= leaves || self.contains(end)).then_some(enters)
    }
}
