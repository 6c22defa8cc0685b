//! Works out what changes make of some balls, and what would take them back.

use ballpit_physics::Ball;
use ballpit_protocol::{Color, Refusal, ball::Field, changes::BallChanges};

use super::balls::Balls;

/// Balls as an edit will leave them.
pub struct BallEdit {
    /// Each with its slot.
    pub balls: Vec<(usize, Ball)>,
    pub colors: Vec<Color>,
    /// The area that they gain.
    pub growth: f64,
    /// Whether only velocities differ.
    only_steers: bool,
}

impl BallEdit {
    /// Exchanges each value of `changes`, which must be sorted, for the one that the ball has now.
    pub fn exchange(changes: &mut BallChanges, now: &Balls) -> Result<Self, Refusal> {
        let slots = now.slots(&changes.ids)?;
        let mut balls: Vec<_> = slots.iter().map(|&slot| (slot, now.world.ball(slot))).collect();
        let mut colors: Vec<_> = slots.iter().map(|&slot| f64::from(now.color(slot).0)).collect();
        let (mut only_steers, before) = (true, area(&balls));
        for (field, values) in &mut changes.columns {
            let own = balls.iter_mut().map(|(_, ball)| ball);
            let are_equal = match field {
                Field::Vx => swap(values, own.map(|ball| &mut ball.velocity.x)),
                Field::Vy => swap(values, own.map(|ball| &mut ball.velocity.y)),
                Field::X => swap(values, own.map(|ball| &mut ball.position.x)),
                Field::Y => swap(values, own.map(|ball| &mut ball.position.y)),
                Field::Angle => swap(values, own.map(|ball| &mut ball.angle)),
                Field::Spin => swap(values, own.map(|ball| &mut ball.spin)),
                Field::Radius => swap(values, own.map(|ball| &mut ball.radius)),
                Field::Mass => swap(values, own.map(|ball| &mut ball.mass)),
                Field::Drag => swap(values, own.map(|ball| &mut ball.drag)),
                Field::Color => swap(values, colors.iter_mut()),
                Field::Id | Field::Label | Field::NearTerrain => true,
            };
            only_steers &= are_equal || matches!(field, Field::Vx | Field::Vy);
        }
        let growth = if only_steers { 0.0 } else { area(&balls) - before };
        let colors = colors.into_iter().map(|color| Color(color as u32)).collect();
        Ok(Self { balls, colors, growth, only_steers })
    }

    pub fn apply(&self, balls: &mut Balls) -> Result<(), Refusal> {
        if !self.only_steers {
            return balls.edit(&self.balls, &self.colors);
        }
        // Scripts do this to every ball in every tick, and it needs no search for room.
        let world = &mut *balls.world;
        self.balls.iter().for_each(|&(slot, ball)| world.set_velocity(slot, ball.velocity));
        Ok(())
    }
}

fn area(balls: &[(usize, Ball)]) -> f64 {
    std::f64::consts::PI * balls.iter().map(|(_, ball)| ball.radius * ball.radius).sum::<f64>()
}

/// Swaps each of `values` that is given with the ball's `own`. Says whether they were all equal.
fn swap<'a>(values: &mut [f64], own: impl Iterator<Item = &'a mut f64>) -> bool {
    let mut are_equal = true;
    for (value, own) in values.iter_mut().zip(own).filter(|(value, _)| !value.is_nan()) {
        are_equal &= value == own;
        std::mem::swap(value, own);
    }
    are_equal
}
