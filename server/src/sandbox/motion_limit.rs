//! Keeps players from making a world that is too slow for everyone.
//!
//! A command is quick, but the balls that it adds or speeds up cost time in every tick after it.

use ballpit_physics::{Ball, MotionCost, World};
use ballpit_protocol::{Refusal, Role, limits::MAX_PLAYERS_TRAVEL};
use glam::DVec2;

use super::{balls::Balls, tracked::Cached};

/// Where a host has gone beyond the limit, players may add up to this share.
const HEADROOM: f64 = 0.1;

/// A wall that moves at up to `speed`, within `reach` of `centre`.
pub struct Stirring {
    pub centre: DVec2,
    pub reach: f64,
    pub speed: f64,
}

#[derive(Clone)]
pub struct MotionLimit {
    /// The most [`MotionCost::travel`] that players may bring about.
    allowance: f64,
    /// Whether a host has changed the world since the allowance was last reviewed.
    pub host_has_acted: bool,
    cost: Cached<MotionCost>,
}

impl MotionLimit {
    /// For a world that has only the scene's own balls, which count as the host's doing.
    pub const fn new() -> Self {
        Self { allowance: MAX_PLAYERS_TRAVEL, host_has_acted: true, cost: Cached::EMPTY }
    }

    /// Calls `apply` if `role` may bring about `changes`. Each of those is a ball as it will be,
    /// with its slot unless it is new.
    pub fn guard<T>(
        &mut self,
        balls: &mut Balls,
        role: Role,
        changes: impl Iterator<Item = (Option<usize>, Ball)>,
        apply: impl FnOnce(&mut Balls) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let predicted = self.check(balls, role, |world, before| {
            let of = |ball: Ball| MotionCost::of(&ball, world.settings());
            changes.fold(before, |sum, (slot, ball)| {
                sum + (of(ball) - slot.map(|slot| of(world.ball(slot))).unwrap_or_default())
            })
        })?;
        let applied = apply(balls)?;
        // This spares the next command a pass over every ball.
        if let Some(cost) = predicted {
            self.cost.set(balls.world.revision(), cost);
        }
        Ok(applied)
    }

    /// Checks that pulling the ball in `slot` toward `target` cannot stir the others too much.
    pub fn check_grab(
        &mut self,
        balls: &Balls,
        role: Role,
        slot: usize,
        target: DVec2,
    ) -> Result<(), Refusal> {
        let (ball, settings) = (balls.world.ball(slot), balls.world.settings());
        let gain = MotionCost::of_pulled(&ball, target, settings) - MotionCost::of(&ball, settings);
        self.check(balls, role, |_, before| before + gain).map(drop)
    }

    /// Checks that the balls within reach of moving walls could all be struck by the fastest.
    pub fn check_stirring(
        &mut self,
        balls: &Balls,
        role: Role,
        walls: Vec<Stirring>,
    ) -> Result<(), Refusal> {
        let Some(&Stirring { centre, .. }) = walls.first() else { return Ok(()) };
        let reach =
            walls.iter().map(|it| it.centre.distance(centre) + it.reach).fold(0.0, f64::max);
        let speed = walls.iter().map(|it| it.speed).fold(0.0, f64::max);
        let predict = |world: &World, before| {
            let of = |ball: Ball| MotionCost::of(&ball, world.settings());
            world.within(centre, reach).into_iter().map(|slot| world.ball(slot)).fold(
                before,
                |sum, ball| {
                    let velocity = DVec2::X * ball.velocity.length().hypot(2.0 * speed);
                    sum + (of(Ball { velocity, ..ball }.capped()) - of(ball))
                },
            )
        };
        self.check(balls, role, predict).map(drop)
    }

    /// Whether the world has more motion than players may bring about.
    pub fn is_passed(&mut self, balls: &Balls) -> bool {
        let now = self.check(balls, Role::Player, |_, now| now);
        now.is_ok_and(|now| now.is_some_and(|now| now.travel() > self.allowance))
    }

    /// Refuses a player's change if it adds motion and leaves the world beyond the allowance.
    /// Returns the cost after the change, which is not worked out for a host.
    fn check(
        &mut self,
        Balls { world, .. }: &Balls,
        role: Role,
        predict: impl FnOnce(&World, MotionCost) -> MotionCost,
    ) -> Result<Option<MotionCost>, Refusal> {
        if role == Role::Host {
            self.host_has_acted = true;
            return Ok(None);
        }
        let before = *self.cost.get(world.revision(), |_| world.motion_cost());
        let travel = before.travel();
        if std::mem::take(&mut self.host_has_acted) && travel > self.allowance {
            // The headroom is at most the host's excess, or each of their clicks would add a tenth.
            self.allowance = travel + (HEADROOM * travel).min(travel - self.allowance);
        }

        let after = predict(world, before);
        if after.travel() > travel.max(self.allowance) {
            return Err(Refusal::limit(format!(
                "that would slow the world down for everyone: its balls could travel {:.0} of \
                 their radii a tick, and the limit for players is {:.0}; remove some, or use \
                 larger, lighter or slower ones",
                after.travel(),
                self.allowance
            )));
        }
        Ok(Some(after))
    }
}
