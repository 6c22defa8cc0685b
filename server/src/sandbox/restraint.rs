//! Keeps players from making a world that is too slow for everyone.
//!
//! A command is quick, but the balls that it adds or speeds up cost time in every tick after it.

use ballpit_physics::{Ball, Liveliness};
use ballpit_protocol::{Refusal, Role, limits::MAX_PLAYERS_TRAVEL};

use super::Sandbox;

/// What the world's liveliness will be after a change, if anybody needed to know.
#[must_use = "pass it to `record_change` once the change is made"]
pub struct Forecast(Option<Liveliness>);

impl Sandbox {
    /// Refuses a player's change if it adds to a world that it leaves beyond the limit. Each of
    /// `changes` is a ball as it will be, with its slot unless it is new.
    pub(super) fn restrain(
        &mut self,
        role: Role,
        changes: impl Iterator<Item = (Option<usize>, Ball)>,
    ) -> Result<Forecast, Refusal> {
        if role == Role::Host {
            return Ok(Forecast(None));
        }
        let before = self.liveliness();
        let of = |ball: Ball| Liveliness::of(&ball, self.world.settings());
        let after = changes.fold(before, |sum, (slot, ball)| {
            sum + (of(ball) - slot.map(|slot| of(self.world.ball(slot))).unwrap_or_default())
        });
        if after.travel() > before.travel() {
            check(after)?;
        }
        Ok(Forecast(Some(after)))
    }

    /// A held ball can stir the others up, so a player's pull ends at the limit too.
    pub fn restrain_grab(&mut self, role: Role) -> Result<(), Refusal> {
        if role == Role::Host { Ok(()) } else { check(self.liveliness()) }
    }

    pub(super) fn record_change(&mut self, Forecast(liveliness): Forecast) {
        self.revision += 1;
        self.liveliness = liveliness.map(|liveliness| (self.revision, liveliness));
    }

    fn liveliness(&mut self) -> Liveliness {
        self.liveliness.take_if(|(revision, _)| *revision != self.revision);
        self.liveliness.get_or_insert_with(|| (self.revision, self.world.liveliness())).1
    }
}

fn check(liveliness: Liveliness) -> Result<(), Refusal> {
    let travel = liveliness.travel();
    if travel <= MAX_PLAYERS_TRAVEL {
        return Ok(());
    }
    Err(Refusal::limit(format!(
        "that would slow the world down for everyone: its balls could travel {travel:.0} of their \
         radii a tick, and the limit for players is {MAX_PLAYERS_TRAVEL}; use fewer, larger or \
         slower balls"
    )))
}
