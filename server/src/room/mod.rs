//! A room that this process hosts: one sandbox, with the threads and files that belong to it.
//!
//! A room knows nothing of sockets, signals or other rooms.

mod autosave;
mod terrain_watcher;

use std::{path::PathBuf, sync::Arc, time::Instant};

use anyhow::Result;

pub use self::autosave::SaveTarget;
use self::{autosave::Autosave, terrain_watcher::TerrainWatcher};
use crate::{
    access::Policy,
    metrics::Metrics,
    pool::Pool,
    sandbox::Sandbox,
    session::{CloseReason, ReplyBudget, RoomHandle, RoomStatus},
    simulation::{Simulation, SimulationConfig, SimulationHandle},
    stream::{Feed, FeedReceiver},
};

pub struct RoomConfig {
    pub simulation: SimulationConfig,
    pub policy: Policy,
    pub save_target: Option<SaveTarget>,
    /// The file that the sandbox's terrain came from, whose edits are to show.
    pub terrain_file: Option<PathBuf>,
}

/// Dropping a room closes its connections and ends its threads, without a last save.
pub struct Room {
    handle: Arc<RoomHandle>,
    simulation: SimulationHandle,
    autosave: Option<Autosave>,
    _terrain_watcher: Option<TerrainWatcher>,
}

impl Room {
    /// Must be called within a Tokio runtime.
    pub fn open(
        sandbox: Sandbox,
        config: RoomConfig,
        reply_budget: Arc<ReplyBudget>,
        metrics: Arc<Metrics>,
        pool: &Pool,
    ) -> Self {
        let watched = config.terrain_file.zip(sandbox.png().map(|png| (**png).clone()));
        let air = sandbox.scene().air;
        let simulation = Simulation::new(sandbox, config.simulation);
        let status = Arc::new(RoomStatus::new(simulation.size(), Instant::now()));
        let feed = Feed::default();
        let simulation = SimulationHandle::start(
            simulation,
            config.policy,
            feed.clone(),
            status.clone(),
            metrics,
            pool,
            || {
                tracing::error!("the simulation crashed, so the server is stopping");
                std::process::exit(1)
            },
        );
        Self {
            handle: RoomHandle::new(simulation.clone(), feed, status, reply_budget),
            autosave: config.save_target.map(|target| Autosave::start(target, simulation.clone())),
            _terrain_watcher: watched
                .map(|(path, png)| TerrainWatcher::start(path, png, air, simulation.clone())),
            simulation,
        }
    }

    pub fn handle(&self) -> &Arc<RoomHandle> {
        &self.handle
    }

    /// Subscribes to the feed without joining. The first snapshot follows at once.
    pub fn subscribe(&self) -> FeedReceiver {
        let receiver = self.handle.feed.subscribe();
        self.simulation.wake();
        receiver
    }

    /// Saves for the last time. Close its connections first, so that no later command is lost.
    pub async fn close(mut self) -> Result<()> {
        match self.autosave.take() {
            Some(autosave) => autosave.finish().await,
            None => Ok(()),
        }
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        self.handle.disconnect_all(CloseReason::ServerStopping);
        self.simulation.stop();
    }
}

#[cfg(test)]
mod tests {
    use std::{num::NonZeroU32, time::Duration};

    use ballpit_physics::Workers;
    use ballpit_protocol::{Command, Request, Role, Scene, quantity::Seed};
    use tokio::time::timeout;

    use super::*;
    use crate::{
        sandbox::{DecodedScene, SandboxConfig},
        session::PlayerSession,
    };

    fn open() -> Room {
        let scene = DecodedScene::new(Scene::default(), None).unwrap();
        let sandbox = Sandbox::new(scene, Seed(1), SandboxConfig::new(Workers::new(1), 10));
        let (rate_limit, invites) = (NonZeroU32::MIN, Vec::new());
        let config = RoomConfig {
            simulation: SimulationConfig { paused: false, snapshot_hz: 60, rate_limit, invites },
            policy: Policy { own_user: true, tokens: Vec::new(), public: None },
            save_target: None,
            terrain_file: None,
        };
        Room::open(
            sandbox.unwrap(),
            config,
            Arc::new(ReplyBudget::new()),
            Arc::new(Metrics::new()),
            &Pool::new(1),
        )
    }

    async fn join(room: &Room) -> PlayerSession {
        PlayerSession::join(room.handle().clone(), None, Role::Host).await.unwrap()
    }

    #[tokio::test]
    async fn a_dropped_room_ends_its_threads_and_connections_while_another_goes_on() {
        let stats = || Request { command: Command::Stats, reference: None };
        let (dropped, kept) = (open(), open());
        let (stranded, served) = (join(&dropped).await, join(&kept).await);
        let (mut feed, disconnected) = (dropped.subscribe(), dropped.handle().disconnected());
        drop(dropped);

        assert_eq!(disconnected.await, CloseReason::ServerStopping);
        let refusal = stranded.execute(stats(), false).await.head;
        assert!(String::from_utf8_lossy(&refusal).contains("unavailable"));
        assert!(served.execute(stats(), false).await.accepted);
        // Both threads hold the feed, so it closes only once they have ended.
        drop(stranded);
        let closed = async { while feed.changed().await.is_ok() {} };
        timeout(Duration::from_secs(60), closed).await.expect("a thread is still running");
    }
}
