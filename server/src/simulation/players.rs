//! Who is connected to the room, and where they point.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use ballpit_protocol::{
    BallId, PlayerId, Role, identity::Player, limits::MAX_CURSORS, stream::Cursor,
};
use tokio::sync::watch;

use crate::{
    access::{Gate, Member},
    session::{ConnectionId, JoinRequest, Standing},
};

pub struct Players {
    pub gate: Arc<Gate>,
    connections: HashMap<ConnectionId, PlayerId>,
    present: HashMap<PlayerId, Presence>,
    last_connection: u64,
    /// The cursor that moved most recently is last.
    cursors: VecDeque<(PlayerId, [f32; 2])>,
}

struct Presence {
    /// All of the player's connections follow this.
    standing: watch::Sender<Standing>,
    connections: usize,
    /// The connection that last grabbed or pointed. Those end when it does.
    pointing: Option<ConnectionId>,
}

impl Players {
    pub fn new(gate: Arc<Gate>) -> Self {
        let (connections, present, cursors) = Default::default();
        Self { gate, connections, present, last_connection: 0, cursors }
    }

    pub fn join(
        &mut self,
        JoinRequest { admission, name }: JoinRequest,
    ) -> Option<(ConnectionId, watch::Receiver<Standing>)> {
        let id = self.gate.roster().join(admission, name)?;
        self.announce(id);
        let standing = Standing { player: self.describe(id)?, is_kicked: false };
        let presence = self.present.entry(id).or_insert_with(|| Presence {
            standing: watch::Sender::new(standing),
            connections: 0,
            pointing: None,
        });
        (presence.connections, presence.pointing) = (presence.connections + 1, None);
        let standing = presence.standing.subscribe();
        self.last_connection += 1;
        let connection = ConnectionId(self.last_connection);
        self.connections.insert(connection, id);
        Some((connection, standing))
    }

    pub fn leave(&mut self, connection: ConnectionId) {
        let Some(id) = self.connections.remove(&connection) else { return };
        let presence = self.present.get_mut(&id).expect("a connection's player is present");
        presence.connections -= 1;
        if presence.connections == 0 {
            self.present.remove(&id);
            self.gate.roster().leave(id);
        }
    }

    /// Tells a player's connections how the roster now has them. If they are a host, so it does for
    /// anyone who thereby loses a name.
    pub fn announce(&self, id: PlayerId) {
        let mut roster = self.gate.roster();
        for id in roster.reserve_name(id).into_iter().chain([id]) {
            if let (Some(presence), Ok(member)) = (self.present.get(&id), roster.member(id)) {
                let new = Standing { player: member.player(), is_kicked: member.is_kicked() };
                presence.standing.send_if_modified(|old| std::mem::replace(old, new) != *old);
            }
        }
    }

    pub fn connections(&self) -> usize {
        self.connections.len()
    }

    pub fn connections_of(&self, player: PlayerId) -> Vec<ConnectionId> {
        self.connections.iter().filter(|(_, id)| **id == player).map(|(&own, _)| own).collect()
    }

    pub fn player_of(&self, connection: ConnectionId) -> Option<PlayerId> {
        self.connections.get(&connection).copied()
    }

    /// Someone who has left may do no more than a viewer.
    pub fn role(&self, player: PlayerId) -> Role {
        self.present.get(&player).map_or(Role::Viewer, |it| it.standing.borrow().player.role)
    }

    pub fn describe(&self, player: PlayerId) -> Option<Player> {
        self.gate.roster().member(player).ok().map(Member::player)
    }

    /// Names a player in the log. The quotes and escapes keep a name from forging a line.
    pub fn label(&self, player: PlayerId) -> String {
        match self.describe(player) {
            Some(Player { id, name, role, .. }) => format!("{name:?} (id {id}, {role})"),
            None => format!("id {player}"),
        }
    }

    pub fn note_pointing(&mut self, player: PlayerId, connection: ConnectionId) {
        self.present.entry(player).and_modify(|presence| presence.pointing = Some(connection));
    }

    pub fn is_pointing(&self, player: PlayerId, connection: ConnectionId) -> bool {
        self.present.get(&player).is_some_and(|presence| presence.pointing == Some(connection))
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
            let Player { name, color, .. } =
                self.present.get(&player)?.standing.borrow().player.clone();
            Some(Cursor { player, name, color, position, holding: held_by(player) })
        };
        self.cursors.iter().filter_map(cursor).collect()
    }
}
