//! A ball, and what the engine keeps beside it.

use glam::DVec2;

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

/// Which part of the engine moves a ball.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    /// It leans on nothing, so it follows a parabola from one impact to the next.
    #[default]
    Flying,
    /// It presses on something, or is held, so the crowd solver moves it.
    Pressed,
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
    /// Ticks for which it has hardly moved.
    pub calm: u8,
}

impl Body {
    /// Makes the next step look at this ball, and so at all that it touches.
    pub fn wake(&mut self) {
        self.calm = 0;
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
