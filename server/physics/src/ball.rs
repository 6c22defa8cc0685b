//! A ball, and what the engine keeps beside it.

use glam::DVec2;

use crate::tolerances::MAX_SPEED;

/// A ball's whole state.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Ball {
    /// Of its centre.
    pub position: DVec2,
    /// In px/s.
    pub velocity: DVec2,
    /// In px.
    pub radius: f64,
    /// In any unit that all balls share.
    pub mass: f64,
    /// Speed decays as e^(−drag·t).
    pub drag: f64,
}

impl Ball {
    pub(crate) fn area(&self) -> f64 {
        std::f64::consts::PI * self.radius * self.radius
    }
}

/// `velocity`, slowed to the speed limit.
#[inline]
pub fn capped(velocity: DVec2) -> DVec2 {
    #[cold]
    fn slowed(velocity: DVec2) -> DVec2 {
        velocity.clamp_length_max(MAX_SPEED)
    }
    // Slowing can round to just over the limit. The margin leaves such a velocity as it is.
    let limit = MAX_SPEED * MAX_SPEED * (1.0 + 1e-14);
    if velocity.length_squared() > limit { slowed(velocity) } else { velocity }
}

/// Which part of the engine moves a ball.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    /// It leans on nothing, so it follows a parabola from one impact to the next.
    #[default]
    Flying,
    /// It presses on something, or is held, so the crowd solver moves it.
    Pressed,
    /// It is pressed, but comes from a saved state, so its loads must be read from its overlaps.
    Restored,
    /// Its whole island is still, and nothing moves it until something comes near.
    Asleep,
}

/// A ball in the world's cell order. It fills one cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Body {
    pub ball: Ball,
    pub slot: u32,
    pub phase: Phase,
    /// A running mean of its squared speed, on the scale by which sleep is judged.
    pub unrest: u16,
}

impl Body {
    /// Hands this ball to the crowd solver, and keeps it from sleeping for a while.
    pub fn press(&mut self) {
        (self.phase, self.unrest) = (Phase::Pressed, u16::MAX);
    }

    /// Makes the next step look at this ball, and so at all that it touches.
    pub fn wake(&mut self) {
        self.unrest = u16::MAX;
        if self.phase == Phase::Asleep {
            self.phase = Phase::Pressed;
        }
    }
}

/// The exact effect of drag over some time `t`, under a steady acceleration `a`.
#[derive(Clone, Copy)]
pub struct Decay {
    /// The share of its velocity that a ball keeps.
    pub kept: f64,
    /// The mean of `kept` over the time: the ball gains `mean·a·t`, and coasts `mean·v·t`.
    pub mean: f64,
    /// The ball falls `fall·a·t²`.
    pub fall: f64,
}

impl Decay {
    pub fn new(drag: f64, time: f64) -> Self {
        let x = drag * time;
        // The closed forms cancel badly near zero, where their series are exact enough.
        let fall = if x < 1e-3 {
            0.5 - x * (1.0 / 6.0 - x * (1.0 / 24.0))
        } else {
            (x + (-x).exp_m1()) / (x * x)
        };
        let mean = 1.0 - x * fall;
        Self { kept: (1.0 - x * mean).max(0.0), mean, fall }
    }
}
