//! What can be read off a ball or a part.

use ballpit_protocol::{ball::BallFields, part::PartFields};

use crate::window::units::Dimension;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantity {
    X,
    Y,
    Speed,
    VelocityX,
    VelocityY,
    Spin,
    MomentumX,
    MomentumY,
    Inside,
    Entered,
    KineticEnergy,
    Emitted,
    ImpulseX,
    ImpulseY,
    Tension,
}

/// A ball or a part, as the server has described it.
#[derive(Clone, Copy)]
pub enum Reading<'a> {
    Ball(&'a BallFields),
    Part(&'a PartFields),
}

impl Quantity {
    #[rustfmt::skip]
    pub const ALL: [Self; 15] = [
        Self::X, Self::Y, Self::Speed, Self::VelocityX, Self::VelocityY, Self::Spin,
        Self::MomentumX, Self::MomentumY, Self::Inside, Self::Entered, Self::KineticEnergy,
        Self::Emitted, Self::ImpulseX, Self::ImpulseY, Self::Tension,
    ];

    pub fn label(self) -> (&'static str, Dimension) {
        match self {
            Self::X => ("Position x", Dimension::Length),
            Self::Y => ("Position y", Dimension::Length),
            Self::Speed => ("Speed", Dimension::Speed),
            Self::VelocityX => ("Velocity x", Dimension::Speed),
            Self::VelocityY => ("Velocity y", Dimension::Speed),
            Self::Spin => ("Spin", Dimension::Spin),
            Self::MomentumX => ("Momentum x", Dimension::Momentum),
            Self::MomentumY => ("Momentum y", Dimension::Momentum),
            Self::Inside => ("Inside", Dimension::None),
            Self::Entered => ("Entered", Dimension::None),
            Self::KineticEnergy => ("Kinetic energy", Dimension::Energy),
            Self::Emitted => ("Emitted", Dimension::None),
            Self::ImpulseX => ("Impulse x", Dimension::Momentum),
            Self::ImpulseY => ("Impulse y", Dimension::Momentum),
            Self::Tension => ("Tension", Dimension::Force),
        }
    }

    /// Its value in the server's units, if the ball or part has such a quantity.
    pub fn of(self, reading: Reading) -> Option<f64> {
        use Reading::{Ball, Part};

        Some(match (self, reading) {
            (Self::X, Ball(ball)) => ball.x?.0,
            (Self::Y, Ball(ball)) => ball.y?.0,
            (Self::Speed, Ball(ball)) => ball.vx?.0.hypot(ball.vy?.0),
            (Self::VelocityX, Ball(ball)) => ball.vx?.0,
            (Self::VelocityY, Ball(ball)) => ball.vy?.0,
            (Self::Spin, Ball(ball)) => ball.spin?.0,
            (Self::MomentumX, Ball(ball)) => ball.mass?.0 * ball.vx?.0,
            (Self::MomentumY, Ball(ball)) => ball.mass?.0 * ball.vy?.0,
            (Self::KineticEnergy, Ball(ball)) => {
                let (speed, rim_speed) = (Self::Speed.of(reading)?, ball.spin?.0 * ball.radius?.0);
                ball.mass?.0 * (0.5 * speed * speed + 0.25 * rim_speed * rim_speed)
            }
            (Self::KineticEnergy, Part(part)) => part.kinetic_energy?.0,
            (Self::Inside, Part(part)) => part.inside?.0 as f64,
            (Self::Entered, Part(part)) => part.entered?.0 as f64,
            (Self::Emitted, Part(part)) => part.emitted?.0 as f64,
            (Self::ImpulseX, Part(part)) => part.impulse?.0[0].0,
            (Self::ImpulseY, Part(part)) => part.impulse?.0[1].0,
            (Self::Tension, Part(part)) => part.tension?.0,
            _ => return None,
        })
    }
}
