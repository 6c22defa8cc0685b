//! A ball's path through one span.
//!
//! Every ball falls alike, so paths are kept in the falling frame. There they are straight lines,
//! and the time of impact of two balls is the root of a quadratic.

use glam::DVec2;

use crate::{
    ball::capped,
    body::Body,
    boundary::Surface,
    broad_phase::proxies::Proxy,
    buffer::reserve,
    drag::Decay,
    parabola::Parabola,
    span::Span,
    tolerances::{MIN_CLOSING, STOP_SPEED},
};

/// One straight leg of a path: from `since` on, the ball is at `origin + velocity·t + g·t²/2`.
#[derive(Clone, Copy, Default)]
pub struct Leg {
    pub origin: DVec2,
    pub velocity: DVec2,
    pub since: f64,
    /// The [`Deflection`] that began it, counted from 1 in its band's log. The first leg has 0.
    pub deflection: u32,
    /// Changes whenever the path does, which invalidates the events predicted for it.
    pub version: u16,
    /// How many impacts so far were with something no smaller than this ball.
    pub impacts: u8,
    /// Whether any impact so far was with a wall.
    pub hit_wall: bool,
}

/// What a ball hit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    Ball(u32),
    Boundary(Surface),
}

/// One ball's side of an impact, with what it takes to undo it.
#[derive(Clone, Copy)]
pub struct Deflection {
    pub before: Leg,
    pub time: f64,
    pub ball: u32,
    /// This is `None` once the impact has been undone.
    pub obstacle: Option<Obstacle>,
    /// The change in the ball's velocity.
    pub kick: DVec2,
    /// At most how far the earlier legs stray from the one that it begins: from the time at which it
    /// was played on, and in the whole span.
    pub deviations: [f32; 2],
}

/// The deflections of one band's balls. Each links to the leg before it, so paths are linked lists.
#[derive(Default)]
pub struct Log {
    pub deflections: Vec<Deflection>,
    /// For each deflection, the spin that its ball has gained in the span by then. This is empty in a
    /// world without friction.
    pub spin_gains: Vec<f64>,
    /// The indices of the deflections at the boundary.
    pub at_boundary: Vec<u32>,
    /// How many of the others have been undone.
    pub undone_at_ball: usize,
}

impl Log {
    /// Empties it, and keeps room for about as many deflections as it had.
    pub fn clear(&mut self) {
        let len = self.deflections.len();
        self.deflections.clear();
        self.spin_gains.clear();
        self.at_boundary.clear();
        self.undone_at_ball = 0;
        reserve(&mut self.deflections, len + len / 8);
    }

    /// The spin that a ball has gained in the span by the time it is on `leg`.
    #[inline]
    pub fn spin_gain(&self, leg: &Leg) -> f64 {
        self.history(leg).next().map_or(0.0, |(_, gain)| gain)
    }

    /// The deflections that led to `leg`, last first, each with the spin gained by then.
    #[inline]
    pub fn history(&self, leg: &Leg) -> impl Iterator<Item = (&Deflection, f64)> + use<'_> {
        let start_of = |leg: &Leg| (leg.deflection as usize).checked_sub(1);
        std::iter::successors(start_of(leg), move |&at| start_of(&self.deflections[at].before))
            .map(|at| (&self.deflections[at], self.spin_gains.get(at).copied().unwrap_or(0.0)))
    }
}

/// The velocity that makes up, over a span, for how far a ball's own acceleration takes it from
/// the falling frame.
fn head_start(body: &Body, span: &Span) -> DVec2 {
    let fall = Decay::new(body.drag, span.duration).fall;
    (span.acceleration(body) * fall - span.settings.gravity * 0.5) * span.duration
}

impl Leg {
    /// The first leg. With drag or a grab it is the parabola that ends where the true path does.
    #[inline]
    pub fn first(body: &Body, span: &Span) -> Self {
        let mut velocity = body.velocity;
        if (body.drag > 0.0) | body.is_held {
            velocity =
                velocity * Decay::new(body.drag, span.duration).mean + head_start(body, span);
        }
        Self { origin: body.position, velocity, ..Self::default() }
    }

    /// Moves `body` to the end of the span, of which this is its last leg.
    #[inline]
    pub fn finish(&self, body: &mut Body, span: &Span) {
        let gravity = span.settings.gravity;
        let Parabola { position, mut velocity, .. } = self.parabola(gravity, span.duration);
        if (body.drag > 0.0) | body.is_held {
            let decay = Decay::new(body.drag, span.duration);
            // After a bounce the correction for gravity could add speed, so it is left out.
            if self.deflection == 0 || body.is_held {
                let coasting = velocity - gravity * span.duration - head_start(body, span);
                let gained = span.acceleration(body) * (span.duration * decay.mean);
                velocity = coasting * (decay.kept / decay.mean) + gained;
            } else {
                velocity *= decay.kept / decay.mean;
            }
            if gravity == DVec2::ZERO && velocity.length_squared() < STOP_SPEED * STOP_SPEED {
                velocity = DVec2::ZERO;
            }
        }
        (body.position, body.velocity) = (position, capped(velocity));
    }

    /// Where the ball is at `time`, in the falling frame.
    #[inline]
    pub fn at(&self, time: f64) -> DVec2 {
        self.origin + self.velocity * time
    }

    /// The true path from `time` on.
    #[inline]
    pub fn parabola(&self, gravity: DVec2, time: f64) -> Parabola {
        Parabola { position: self.origin, velocity: self.velocity, acceleration: gravity }
            .after(time)
    }

    #[inline]
    pub fn proxy(&self, radius: f64) -> Proxy {
        let (origin, velocity) = (self.origin.as_vec2(), self.velocity.as_vec2());
        Proxy { origin, velocity, radius: radius as f32 }
    }

    /// The first time from `from` on at which two closing balls are within `reach`, or infinity.
    #[inline]
    pub fn time_of_impact(&self, other: &Self, reach: f64, from: f64) -> f64 {
        let (offset, velocity) = (other.at(from) - self.at(from), other.velocity - self.velocity);
        let closing = -offset.dot(velocity);
        let clearance = offset.length_squared() - reach * reach;
        let clearance = if clearance > 0.0 { clearance } else { 0.0 };
        let discriminant = closing * closing - velocity.length_squared() * clearance;
        if closing > MIN_CLOSING && discriminant > 0.0 {
            from + clearance / (closing + discriminant.sqrt())
        } else {
            f64::INFINITY
        }
    }
}
