//! A ball's path through one span.
//!
//! Every ball falls alike, so paths are kept in the falling frame. There they are straight lines,
//! and the time of impact of two balls is the root of a quadratic.

use glam::DVec2;

use crate::{
    ball::capped,
    body::Body,
    boundary::{Parabola, Surface},
    broad_phase::proxies::Proxy,
    buffer::reserve,
    drag::Decay,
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
pub struct Deflection {
    pub before: Leg,
    pub time: f64,
    pub ball: u32,
    /// This is `None` once the impact has been undone.
    pub obstacle: Option<Obstacle>,
    /// The change in the ball's velocity.
    pub kick: DVec2,
}

impl Deflection {
    /// At most how far apart the legs before and after it are, between `from` and its own time.
    #[inline]
    pub fn deviation(&self, from: f64) -> f64 {
        self.kick.abs().element_sum() * (self.time - from)
    }
}

/// The deflections of one band's balls. Each links to the leg before it, so paths are linked lists.
#[derive(Default)]
pub struct Log {
    pub deflections: Vec<Deflection>,
    /// The change of spin in each deflection. This is empty in a world without friction.
    pub spin_kicks: Vec<f64>,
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
        self.spin_kicks.clear();
        self.at_boundary.clear();
        self.undone_at_ball = 0;
        reserve(&mut self.deflections, len + len / 8);
    }

    /// The deflections that led to `leg`, last first, each with its change of spin.
    #[inline]
    pub fn history(&self, leg: &Leg) -> impl Iterator<Item = (&Deflection, f64)> + use<'_> {
        let start_of = |leg: &Leg| (leg.deflection as usize).checked_sub(1);
        std::iter::successors(start_of(leg), move |&at| start_of(&self.deflections[at].before))
            .map(|at| (&self.deflections[at], self.spin_kicks.get(at).copied().unwrap_or(0.0)))
    }
}

impl Leg {
    /// The first leg. With drag it is the parabola that ends where the true path does.
    #[inline]
    pub fn first(body: &Body, span: &Span) -> Self {
        let fall = span.settings.gravity * span.duration;
        let mut velocity = body.velocity;
        if body.drag > 0.0 {
            let decay = Decay::new(body.drag, span.duration);
            velocity = velocity * decay.mean + fall * (decay.fall - 0.5);
        }
        Self { origin: body.position, velocity, ..Self::default() }
    }

    /// Moves `body` to the end of the span, of which this is its last leg.
    #[inline]
    pub fn finish(&self, body: &mut Body, span: &Span) {
        let gravity = span.settings.gravity;
        let Parabola { position, mut velocity, .. } = self.parabola(gravity, span.duration);
        if body.drag > 0.0 {
            let (decay, fall) = (Decay::new(body.drag, span.duration), gravity * span.duration);
            let coasting = velocity - fall * (decay.fall + 0.5);
            let dragged = coasting * (decay.kept / decay.mean) + fall * decay.mean;
            // After a bounce the correction for gravity could add speed, so it is left out.
            velocity =
                if self.deflection == 0 { dragged } else { velocity * (decay.kept / decay.mean) };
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
