//! A ball's path through one span.
//!
//! Every ball falls alike, so paths are kept in the falling frame, where they are straight lines
//! and the time at which two balls meet is the root of a quadratic.

use glam::DVec2;

use crate::{
    ball::{Ball, Body, Decay, Phase, capped},
    discs::Disc,
    enclosure::Arc,
    span::Span,
    tolerances::STANDSTILL,
};

/// One straight leg of a path: from `since` on, the ball is at `origin + velocity·t + g·t²/2`.
#[derive(Clone, Copy, Default)]
pub struct Leg {
    pub origin: DVec2,
    pub velocity: DVec2,
    pub since: f64,
    /// The [`Turn`] that began it, counted from 1 in its band's log. The first leg has 0.
    pub turn: u32,
    /// Changes whenever the path does, which voids the impacts predicted for it.
    pub version: u16,
    /// How many impacts were with something no smaller than this ball.
    pub impacts: u8,
    /// Whether any impact so far was with a wall.
    pub hit_wall: bool,
}

/// What a ball hit.
#[derive(Clone, Copy)]
pub enum Obstacle {
    Ball(u32),
    Wall(u8),
    Terrain,
}

/// One ball's side of an impact, with what it takes to undo it.
pub struct Turn {
    pub before: Leg,
    pub time: f64,
    pub ball: u32,
    /// `None` once the impact has been undone.
    pub obstacle: Option<Obstacle>,
    /// The change in the ball's velocity.
    pub kick: DVec2,
}

impl Turn {
    /// At most how far apart the legs before and after it are, between `from` and its own time.
    #[inline]
    pub fn swerve(&self, from: f64) -> f64 {
        self.kick.abs().element_sum() * (self.time - from)
    }
}

impl Leg {
    /// The first leg. With drag it is the parabola that ends where the true path does.
    #[inline]
    pub fn first(body: &Body, span: &Span) -> Self {
        let fall = span.settings.gravity * span.duration;
        let mut velocity = body.ball.velocity;
        if body.phase != Phase::Flying {
            velocity -= fall * 0.5;
        } else if body.ball.drag > 0.0 {
            let decay = Decay::new(body.ball.drag, span.duration);
            velocity = velocity * decay.mean + fall * (decay.fall - 0.5);
        }
        Self { origin: body.ball.position, velocity, ..Self::default() }
    }

    /// Moves `ball` to the end of the span, of which this is its last leg.
    #[inline]
    pub fn finish(&self, ball: &mut Ball, span: &Span) {
        let gravity = span.settings.gravity;
        let Arc { position, mut velocity, .. } = self.arc(gravity, span.duration);
        if ball.drag > 0.0 {
            let (decay, fall) = (Decay::new(ball.drag, span.duration), gravity * span.duration);
            let coasting = velocity - fall * (decay.fall + 0.5);
            let dragged = coasting * (decay.kept / decay.mean) + fall * decay.mean;
            // After a bounce the correction for gravity could add speed, so it is left out.
            velocity = if self.turn == 0 { dragged } else { velocity * (decay.kept / decay.mean) };
            if gravity == DVec2::ZERO && velocity.length_squared() < STANDSTILL * STANDSTILL {
                velocity = DVec2::ZERO;
            }
        }
        (ball.position, ball.velocity) = (position, capped(velocity));
    }

    /// The turns that led to this leg, last first, from its band's `log`.
    #[inline]
    pub fn turns<'a>(&self, log: &'a [Turn]) -> impl Iterator<Item = &'a Turn> + use<'a> {
        let that_began = |leg: &Self| log.get((leg.turn as usize).wrapping_sub(1));
        std::iter::successors(that_began(self), move |turn| that_began(&turn.before))
    }

    /// Where the ball is at `time`, in the falling frame.
    #[inline]
    pub fn at(&self, time: f64) -> DVec2 {
        self.origin + self.velocity * time
    }

    /// The true path from `time` on.
    #[inline]
    pub fn arc(&self, gravity: DVec2, time: f64) -> Arc {
        Arc { position: self.origin, velocity: self.velocity, acceleration: gravity }.after(time)
    }

    #[inline]
    pub fn disc(&self, radius: f64) -> Disc {
        let (origin, velocity) = (self.origin.as_vec2(), self.velocity.as_vec2());
        Disc { origin, velocity, radius: radius as f32 }
    }

    /// The first time from `from` on at which two closing balls are within `reach`, or infinity.
    #[inline]
    pub fn meeting(&self, other: &Self, reach: f64, from: f64) -> f64 {
        let (offset, velocity) = (other.at(from) - self.at(from), other.velocity - self.velocity);
        let closing = -offset.dot(velocity);
        let clearance = offset.length_squared() - reach * reach;
        let clearance = if clearance > 0.0 { clearance } else { 0.0 };
        let discriminant = closing * closing - velocity.length_squared() * clearance;
        // Rounding leaves balls that have just stuck together closing at a speed of almost nothing.
        if closing > 1e-7 && discriminant > 0.0 {
            from + clearance / (closing + discriminant.sqrt())
        } else {
            f64::INFINITY
        }
    }
}
