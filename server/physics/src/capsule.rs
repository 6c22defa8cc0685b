//! The shape of a built wall during one span, and a moving ball's time of impact with it.

use glam::DVec2;

use crate::{
    parabola::{Parabola, advance_conservatively},
    tolerances::{HARD_CORE, MIN_IMPACT_SPEED},
};

/// The points within `radius` of a segment whose ends move in straight lines. Times count from the
/// start of the span.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Capsule {
    pub ends: [DVec2; 2],
    pub velocities: [DVec2; 2],
    pub radius: f64,
    /// How fast its surface turns about the segment, in rad/s. Only friction feels this.
    pub spin: f64,
}

/// The place on a capsule's surface that is nearest to some point.
#[derive(Clone, Copy)]
pub struct Nearest {
    /// The direction out of the capsule.
    pub normal: DVec2,
    /// How far outside the point is.
    pub distance: f64,
    /// The velocity of the surface.
    pub velocity: DVec2,
}

impl Nearest {
    /// Whether the surface is moving toward the point.
    pub fn approaches(&self) -> bool {
        self.velocity.dot(self.normal) > MIN_IMPACT_SPEED
    }

    /// Whether it approaches a ball of this `radius` at the point, and is near enough to squeeze
    /// it.
    pub fn presses(&self, radius: f64) -> bool {
        self.approaches() && self.distance < radius * (2.0 - HARD_CORE)
    }
}

impl Capsule {
    pub fn is_still(&self) -> bool {
        self.velocities == [DVec2::ZERO; 2] && self.spin == 0.0
    }

    /// The speed of its faster end.
    pub fn speed(&self) -> f64 {
        self.velocities[0].length_squared().max(self.velocities[1].length_squared()).sqrt()
    }

    fn ends_at(&self, time: f64) -> [DVec2; 2] {
        [0, 1].map(|end| self.ends[end] + self.velocities[end] * time)
    }

    pub fn nearest(&self, point: DVec2, time: f64) -> Nearest {
        let [a, b] = self.ends_at(time);
        let share = (point - a).dot(b - a) / (b - a).length_squared().max(f64::MIN_POSITIVE);
        let share = share.clamp(0.0, 1.0);
        let offset = point - a - (b - a) * share;
        let normal = offset
            .try_normalize()
            .or_else(|| (a - b).perp().try_normalize())
            .unwrap_or(DVec2::NEG_Y);
        let [from, to] = self.velocities;
        let velocity = from + (to - from) * share + normal.perp() * (self.spin * self.radius);
        Nearest { normal, distance: offset.dot(normal) - self.radius, velocity }
    }

    /// The centres and the radius of some discs that cover all within `margin` of it at the start.
    pub fn cover(&self, margin: f64) -> impl Iterator<Item = (DVec2, f64)> + use<> {
        let ([a, b], reach) = (self.ends, self.radius + margin);
        let count = (a.distance(b) / (2.0 * reach).max(48.0)).ceil().clamp(1.0, 256.0);
        let radius = reach + a.distance(b) / (2.0 * count);
        (0..count as u32).map(move |disc| (a.lerp(b, (f64::from(disc) + 0.5) / count), radius))
    }

    /// How long after `from` a ball on `path` first touches it, if less than `limit`, and the
    /// normal there. This is conservative advancement, which never steps past a hit.
    pub fn time_of_impact(
        &self,
        path: &Parabola,
        radius: f64,
        [from, limit]: [f64; 2],
    ) -> Option<(f64, DVec2)> {
        let mut normal = DVec2::ZERO;
        let time = advance_conservatively(limit, |time| {
            let (now, capsule) =
                (path.after(time), Self { ends: self.ends_at(from + time), ..*self });
            normal = capsule.nearest(now.position, 0.0).normal;
            let mut wait = capsule.time_to_tangent(&now, radius, normal, Turning::default());
            if self.velocities[0] != self.velocities[1] {
                let turning = capsule.turning(limit - time);
                wait = turning.map_or(wait, |turning| {
                    wait.max(capsule.time_to_tangent(&now, radius, normal, turning))
                });
            }
            wait
        })?;
        Some((time, normal))
    }

    /// The least time in which a ball could reach the capsule's tangent with this `normal`, which
    /// keeps behind the ball however it turns. One that turns with the capsule converges fastest.
    fn time_to_tangent(
        &self,
        path: &Parabola,
        radius: f64,
        normal: DVec2,
        turning: Turning,
    ) -> f64 {
        let Turning { rate, most, horizon } = turning;
        let time = |end: usize| {
            let (offset, velocity) =
                (path.position - self.ends[end], path.velocity - self.velocities[end]);
            let (mut acceleration, gap) =
                (path.acceleration, offset.dot(normal) - self.radius - radius);
            if most > 0.0 {
                // These bound the terms that turning adds to the second derivative of the gap.
                let gain = acceleration.length() * horizon;
                let speed = velocity.length() + gain;
                let farthest = offset.length() + speed * horizon;
                acceleration -= normal * (most * (gain + 2.0 * speed + 3.0 * most * farthest));
            }
            let velocity = velocity - offset.perp() * rate;
            Parabola { position: offset, velocity, acceleration }.time_to_plane(normal, gap)
        };
        time(0).min(time(1))
    }

    /// How its direction changes within `horizon` seconds, unless it may shrink to a point.
    fn turning(&self, horizon: f64) -> Option<Turning> {
        let (along, change) =
            (self.ends[1] - self.ends[0], self.velocities[1] - self.velocities[0]);
        let shortest = along.length() - change.length() * horizon;
        (shortest > 0.0).then(|| Turning {
            rate: along.perp_dot(change) / along.length_squared(),
            most: change.length() / shortest,
            horizon,
        })
    }
}

/// How a direction turns. The default doesn't.
#[derive(Clone, Copy, Default)]
struct Turning {
    /// Its present angular velocity.
    rate: f64,
    /// A bound on that for the next `horizon` seconds.
    most: f64,
    horizon: f64,
}
