//! Who is in the room, and where they point.

use std::collections::{BTreeMap, VecDeque};

use ballpit_protocol::{
    BallId, Color, PlayerId, Role, identity::Player, limits::MAX_CURSORS, stream::Cursor,
};

#[derive(Default)]
pub struct Players {
    present: BTreeMap<PlayerId, Player>,
    /// How many have ever joined.
    joined: u64,
    /// The cursor that moved most recently is last.
    cursors: VecDeque<(PlayerId, [f32; 2])>,
}

impl Players {
    pub fn join(&mut self, name: Option<String>, role: Role) -> Player {
        let color = Color::PALETTE[self.joined as usize % Color::PALETTE.len()];
        self.joined += 1;
        let id = PlayerId(self.joined);
        let name = name.unwrap_or_else(|| format!("Guest {id}"));
        self.present.entry(id).or_insert(Player { id, name, role, color }).clone()
    }

    pub fn leave(&mut self, player: PlayerId) {
        self.set_cursor(player, None);
        self.present.remove(&player);
    }

    pub fn len(&self) -> usize {
        self.present.len()
    }

    /// Someone who has left may do no more than a viewer.
    pub fn role(&self, player: PlayerId) -> Role {
        self.present.get(&player).map_or(Role::Viewer, |player| player.role)
    }

    pub fn list(&self) -> Vec<Player> {
        self.present.values().cloned().collect()
    }

    pub fn set_cursor(&mut self, player: PlayerId, position: Option<[f32; 2]>) {
        self.cursors.retain(|(owner, _)| *owner != player);
        self.cursors.extend(position.map(|position| (player, position)));
        if self.cursors.len() > MAX_CURSORS {
            self.cursors.pop_front();
        }
    }

    pub fn cursors(&self, held_by: impl Fn(PlayerId) -> Option<BallId>) -> Vec<Cursor> {
        let cursor = |&(player, position): &(PlayerId, [f32; 2])| {
            let Player { name, color, .. } = self.present.get(&player)?.clone();
            Some(Cursor { player, name, color, position, holding: held_by(player) })
        };
        self.cursors.iter().filter_map(cursor).collect()
    }
}
