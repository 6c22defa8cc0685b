//! Who holds which ball, and toward which point they pull it.

use std::collections::BTreeMap;

use ballpit_protocol::{BallId, ErrorCode, PlayerId, Refusal};
use glam::DVec2;

/// Keyed by ball, so that the order of the pulls does not depend on who connected first.
#[derive(Clone, Default)]
pub struct Grabs(BTreeMap<BallId, (PlayerId, DVec2)>);

impl Grabs {
    /// A ball has one holder, and a player holds one ball.
    pub fn insert(&mut self, player: PlayerId, ball: BallId, target: DVec2) -> Result<(), Refusal> {
        if self.0.get(&ball).is_some_and(|&(holder, _)| holder != player) {
            let message = format!("somebody else is holding ball {ball}");
            return Err(Refusal::new(ErrorCode::Forbidden, message));
        }
        self.release(player);
        self.0.insert(ball, (player, target));
        Ok(())
    }

    pub fn release(&mut self, player: PlayerId) {
        self.retain(|holder, _| holder != player);
    }

    pub fn retain(&mut self, keep: impl Fn(PlayerId, BallId) -> bool) {
        self.0.retain(|&ball, &mut (holder, _)| keep(holder, ball));
    }

    pub fn held_by(&self, player: PlayerId) -> Option<BallId> {
        self.0.iter().find(|(_, (holder, _))| *holder == player).map(|(&ball, _)| ball)
    }

    pub fn holders(&self) -> Vec<PlayerId> {
        self.0.values().map(|&(holder, _)| holder).collect()
    }

    pub fn targets(&self) -> impl Iterator<Item = (BallId, DVec2)> {
        self.0.iter().map(|(&ball, &(_, target))| (ball, target))
    }
}
