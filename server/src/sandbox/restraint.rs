//! Keeps players from making a world that is too slow for everyone.
//!
//! A command is quick, but the balls that it adds or speeds up cost time in every tick after it.

use ballpit_physics::{Ball, Liveliness};
use ballpit_protocol::{BallId, Refusal, Role, limits::MAX_PLAYERS_TRAVEL};
use glam::DVec2;

use super::Sandbox;

/// Where a host has gone beyond the limit, players may add up to this share.
const HEADROOM: f64 = 0.1;

pub struct Restraint {
    /// The most [`Liveliness::travel`] that players may bring about.
    allowance: f64,
    /// Whether the host has had a hand in the world since that was last looked at.
    pub host_has_acted: bool,
    /// With the revision that it shows.
    liveliness: Option<(u64, Liveliness)>,
}

/// For a scene's own balls, which are the host's doing.
impl Default for Restraint {
    fn default() -> Self {
        Self { allowance: MAX_PLAYERS_TRAVEL, host_has_acted: true, liveliness: None }
    }
}

/// What the world's liveliness will be after a change, if anybody needed to know.
#[must_use = "pass it to `record_change` once the change is made"]
pub struct Forecast(Option<Liveliness>);

impl Sandbox {
    /// Each of `changes` is a ball as it will be, with its slot unless it is new.
    pub(super) fn restrain(
        &mut self,
        role: Role,
        changes: impl Iterator<Item = (Option<usize>, Ball)>,
    ) -> Result<Forecast, Refusal> {
        self.forecast(role, |Self { world, .. }, before| {
            let of = |ball: Ball| Liveliness::of(&ball, world.settings());
            changes.fold(before, |sum, (slot, ball)| {
                sum + (of(ball) - slot.map(|slot| of(world.ball(slot))).unwrap_or_default())
            })
        })
    }

    /// Checks that a ball exists, and that pulling it `to` a point can't stir the others too much.
    pub fn permit_grab(&mut self, id: BallId, to: DVec2, role: Role) -> Result<(), Refusal> {
        let (ball, laws) = (self.world.ball(self.slot(id)?), self.world.settings());
        let gain = Liveliness::of_pulled(&ball, to, laws) - Liveliness::of(&ball, laws);
        self.forecast(role, |_, before| before + gain).map(drop)
    }

    pub(super) fn record_change(&mut self, Forecast(liveliness): Forecast) {
        self.revision += 1;
        self.restraint.liveliness = liveliness.map(|liveliness| (self.revision, liveliness));
    }

    /// Refuses a player's `change` if it adds to a world that it leaves beyond the allowance.
    fn forecast(
        &mut self,
        role: Role,
        change: impl FnOnce(&Self, Liveliness) -> Liveliness,
    ) -> Result<Forecast, Refusal> {
        let Restraint { allowance, host_has_acted, liveliness } = &mut self.restraint;
        if role == Role::Host {
            *host_has_acted = true;
            return Ok(Forecast(None));
        }
        liveliness.take_if(|(revision, _)| *revision != self.revision);
        let before = liveliness.get_or_insert_with(|| (self.revision, self.world.liveliness())).1;
        let travel = before.travel();
        if std::mem::take(host_has_acted) && travel > *allowance {
            // No more than the host went over by, or each click of the host's would buy a tenth.
            *allowance = travel + (HEADROOM * travel).min(travel - *allowance);
        }

        let (allowance, after) = (*allowance, change(self, before));
        if after.travel() > travel.max(allowance) {
            return Err(Refusal::limit(format!(
                "that would slow the world down for everyone: its balls could travel {:.0} of \
                 their radii a tick, and the limit for players is {allowance:.0}; remove some, or \
                 use larger, lighter or slower ones",
                after.travel()
            )));
        }
        Ok(Forecast(Some(after)))
    }
}
