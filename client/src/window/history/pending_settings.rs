//! The room's settings with the user's own changes on top, until the stream shows those.
//!
//! Without this, a second click on a slow link would start from the settings before the first.

use ballpit_protocol::{
    Command,
    command::Set,
    quantity::{Friction, Gravity, Restitution, RollingFriction, TimeScale},
    stream::RoomSettings,
};

use crate::session::{RequestId, Session};

#[derive(Default)]
pub struct PendingSettings(Vec<(RequestId, Command)>);

impl PendingSettings {
    /// Sends a `set`, a `pause` or a `resume`.
    pub fn send(&mut self, session: &mut Session, command: Command) -> Option<RequestId> {
        self.0.retain(|(request, _)| session.is_in_flight(*request));
        session.send(&command).inspect(|&request| self.0.push((request, command)))
    }

    pub fn current(&self, session: &Session) -> Option<RoomSettings> {
        let mut settings = RoomSettings::clone(session.settings()?);
        for (_, command) in self.0.iter().filter(|(request, _)| session.is_in_flight(*request)) {
            match command {
                Command::Set(set) => _ = exchange(set, &mut settings),
                other => settings.paused = *other == Command::Pause,
            }
        }
        Some(settings)
    }
}

/// Applies `set`, and gives the one that takes it back.
pub fn exchange(set: &Set, settings: &mut RoomSettings) -> Set {
    use std::mem::replace;

    Set {
        gravity: set.gravity.map(|new| Gravity(replace(&mut settings.gravity, new.0))),
        restitution: set
            .restitution
            .map(|new| Restitution(replace(&mut settings.restitution, new.0))),
        friction: set.friction.map(|new| Friction(replace(&mut settings.friction, new.0))),
        rolling_friction: set
            .rolling_friction
            .map(|new| RollingFriction(replace(&mut settings.rolling_friction, new.0))),
        collision: set.collision.map(|new| replace(&mut settings.collision, new)),
        time_scale: set.time_scale.map(|new| TimeScale(replace(&mut settings.time_scale, new.0))),
        allow: set.allow.clone().map(|new| replace(&mut settings.allow, new)),
        locked: set.locked.map(|new| replace(&mut settings.locked, new)),
    }
}
