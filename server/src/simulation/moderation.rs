//! What hosts and players do to people: names, roles, kicks and the lock.

use ballpit_protocol::{
    ErrorCode, PlayerId, Refusal, Role, command::SetRole, limits::MAX_LISTED_ABSENT,
    reply::PlayerList,
};

use super::{caller::Caller, state::Simulation};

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
        self.players.announce(player);
        if role < Role::Host {
            let connections = self.players.connections_of(player);
            self.end_steps_of(&connections);
        }
        if role == Role::Viewer {
            self.players.set_cursor(player, None);
        }
        self.apply_sandbox_config();
        Ok(())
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
