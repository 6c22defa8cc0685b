//! What stays as it is when a scene is loaded, unless the scene's `state` says otherwise.

use ballpit_physics::Workers;
use ballpit_protocol::{CommandKind, Refusal, quantity::TimeScale};

#[derive(Clone)]
pub struct SandboxConfig {
    pub workers: Workers,
    pub max_balls: usize,
    pub time_scale: TimeScale,
    /// The commands that players may use.
    pub allow: Vec<CommandKind>,
}

impl SandboxConfig {
    pub fn new(workers: Workers, max_balls: usize) -> Self {
        Self { workers, max_balls, time_scale: TimeScale(1.0), allow: CommandKind::switchable() }
    }

    pub fn set(&mut self, time_scale: Option<TimeScale>, allow: Option<&[CommandKind]>) {
        self.time_scale = time_scale.unwrap_or(self.time_scale);
        if let Some(allow) = allow {
            self.allow = CommandKind::switchable();
            self.allow.retain(|kind| allow.contains(kind));
        }
    }

    pub fn check_count(&self, balls: u64) -> Result<(), Refusal> {
        let most = self.max_balls;
        if balls > most as u64 {
            return Err(Refusal::limit(format!(
                "that would make {balls} balls, and this server's limit is {most} (--max-balls)"
            )));
        }
        Ok(())
    }
}
