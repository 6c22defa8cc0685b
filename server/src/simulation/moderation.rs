//! What hosts and players do to people: names, roles, kicks and the lock.

use ballpit_protocol::{
    ErrorCode, PlayerId, Refusal, Role, command::SetRole, limits::MAX_LISTED_ABSENT,
    reply::PlayerList,
};

use super::{caller::Caller, state::Simulation};
use crate::access::Digest;

impl Simulation {
    pub fn list_players(&self, by: Caller) -> PlayerList {
        let roster = self.players.gate.roster();
        let most = if by.role == Role::Host { MAX_LISTED_ABSENT } else { 0 };
        PlayerList {
            players: roster.present().collect(),
            left: roster.departed().take(most).collect(),
        }
    }

    pub fn rename(&mut self, by: Caller, name: &str) -> Result<(), Refusal> {
        if name.is_empty() {
            return Err(Refusal::invalid("name must not be blank"));
        }
        self.players.gate.roster().rename(by.player, name)?;
        self.players.announce(by.player);
        self.generation += 1;
        Ok(())
    }

    pub fn set_role(
        &mut self,
        by: Caller,
        SetRole { player, role }: SetRole,
    ) -> Result<(), Refusal> {
        self.check_authority_over(by, player)?;
        let target = self.players.label(player);
        self.players.gate.roster().set_role(player, role)?;
        self.log(by.player, format_args!("sent set_role, to make {target} a {role}"));
        self.apply_role(player);
        Ok(())
    }

    pub fn end_visit_as_host(&mut self, key: &Digest) {
        let visitor = self.players.gate.roster().end_visit_as_host(key);
        visitor.into_iter().for_each(|player| self.apply_role(player));
    }

    /// Tells a player of their new role, and ends what that no longer allows.
    fn apply_role(&mut self, player: PlayerId) {
        self.generation += 1;
        self.players.announce(player);
        let role = self.players.role(player);
        if role < Role::Host {
            let connections = self.players.connections_of(player);
            self.end_steps_of(&connections);
        }
        if role == Role::Viewer {
            self.players.set_cursor(player, None);
        }
        self.apply_sandbox_config();
    }

    /// The key of `player`, if this room is `main` and that key is not a host's in it.
    pub fn demoted_key(&self, player: PlayerId) -> Option<Digest> {
        let roster = self.players.gate.roster();
        let member = roster.member(player).ok().filter(|_| self.name.is_main())?;
        member.key().filter(|_| member.is_kicked() || member.role() < Role::Host).cloned()
    }

    pub fn kick(&mut self, by: Caller, player: PlayerId) -> Result<(), Refusal> {
        self.check_authority_over(by, player)?;
        self.players.gate.roster().kick(player)?;
        self.log(by.player, format_args!("kicked {}", self.players.label(player)));
        self.players.announce(player);
        self.players.connections_of(player).into_iter().for_each(|own| self.leave(own));
        Ok(())
    }

    pub fn set_locked(&mut self, by: Caller, is_locked: bool) {
        let released = self.players.gate.roster().set_locked(is_locked);
        released.into_iter().for_each(|player| self.players.announce(player));
        self.log(by.player, if is_locked { "locked the room" } else { "unlocked the room" });
    }

    /// Whether the caller is a host of `main`, wherever they are now.
    pub fn is_server_host(&self, by: Caller) -> bool {
        let roster = self.players.gate.roster();
        let is_visiting = roster.member(by.player).is_ok_and(|member| member.is_visiting_host());
        by.role == Role::Host && (self.name.is_main() || is_visiting)
    }

    /// No host can lock themselves out, and a room's own host cannot lock out a host of `main`.
    fn check_authority_over(&self, by: Caller, player: PlayerId) -> Result<(), Refusal> {
        let is_visiting_host = self.players.gate.roster().member(player)?.is_visiting_host();
        if player == by.player {
            Err(Refusal::invalid(format!("player {player} is you: only another host can do that")))
        } else if is_visiting_host && !self.is_server_host(by) {
            Err(Refusal::new(ErrorCode::Forbidden, "a host of main is a host in every room"))
        } else {
            Ok(())
        }
    }
}
