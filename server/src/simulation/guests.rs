//! Who is here, where they point, and which balls they hold.

use std::collections::{BTreeMap, VecDeque};

use ballpit_protocol::{
    BallId, Color, ErrorCode, PlayerId, Refusal, Role, identity::Player, limits::MAX_CURSORS,
    stream::Cursor,
};
use glam::DVec2;

#[derive(Default)]
pub struct Guests {
    players: BTreeMap<PlayerId, Player>,
    joined: u64,
    /// By ball, so that their order does not depend on who connected first.
    grabs: BTreeMap<BallId, (PlayerId, DVec2)>,
    /// The most recently moved is last.
    pointers: VecDeque<(PlayerId, [f32; 2])>,
}

impl Guests {
    pub fn join(&mut self, name: Option<String>, role: Role) -> Player {
        let color = Color::PALETTE[self.joined as usize % Color::PALETTE.len()];
        self.joined += 1;
        let id = PlayerId(self.joined);
        let name = name.unwrap_or_else(|| format!("Guest {id}"));
        self.players.entry(id).or_insert(Player { id, name, role, color }).clone()
    }

    pub fn leave(&mut self, player: PlayerId) {
        self.release(player);
        self.point(player, None);
        self.players.remove(&player);
    }

    pub fn len(&self) -> usize {
        self.players.len()
    }

    /// Someone who has left may do no more than a viewer.
    pub fn role(&self, player: PlayerId) -> Role {
        self.players.get(&player).map_or(Role::Viewer, |player| player.role)
    }

    pub fn players(&self) -> Vec<Player> {
        self.players.values().cloned().collect()
    }

    /// A player holds one ball at a time.
    pub fn grab(&mut self, player: PlayerId, ball: BallId, to: DVec2) -> Result<(), Refusal> {
        if self.grabs.get(&ball).is_some_and(|&(holder, _)| holder != player) {
            let message = format!("somebody else is holding ball {ball}");
            return Err(Refusal::new(ErrorCode::Forbidden, message));
        }
        self.release(player);
        self.grabs.insert(ball, (player, to));
        Ok(())
    }

    pub fn release(&mut self, player: PlayerId) {
        self.grabs.retain(|_, (holder, _)| *holder != player);
    }

    /// Ends each grab for which `keep`, given the holder's role and the ball, says no.
    pub fn release_unless(&mut self, keep: impl Fn(Role, BallId) -> bool) {
        let players = &self.players;
        self.grabs.retain(|&ball, (by, _)| players.get(by).is_some_and(|by| keep(by.role, ball)));
    }

    pub fn grabs(&self) -> impl Iterator<Item = (BallId, DVec2)> {
        self.grabs.iter().map(|(&ball, &(_, to))| (ball, to))
    }

    pub fn point(&mut self, player: PlayerId, at: Option<[f32; 2]>) {
        self.pointers.retain(|(owner, _)| *owner != player);
        self.pointers.extend(at.map(|at| (player, at)));
        if self.pointers.len() > MAX_CURSORS {
            self.pointers.pop_front();
        }
    }

    pub fn cursors(&self) -> Vec<Cursor> {
        let cursor = |&(player, position): &(PlayerId, [f32; 2])| {
            let Player { name, color, .. } = self.players.get(&player)?.clone();
            let holding = self.grabs.iter().find(|(_, (holder, _))| *holder == player);
            Some(Cursor { player, name, color, position, holding: holding.map(|(&id, _)| id) })
        };
        self.pointers.iter().filter_map(cursor).collect()
    }
}
