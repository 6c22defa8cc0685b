//! One room: a simulation, its gate and its saves.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;
use ballpit_protocol::identity::RoomName;
use tokio::sync::Mutex;

use super::{
    autosave::{Autosave, SaveTarget},
    record::RoomRecord,
    terrain_watcher::TerrainWatcher,
};
use crate::{
    access::{Gate, Policy, SavedGate},
    sandbox::Sandbox,
    session::{CloseReason, RoomHandle},
    simulation::{Services, Simulation, SimulationHandle},
    storage::{Recovery, StateFile},
};

pub struct RoomConfig {
    pub name: RoomName,
    pub gate: Arc<Gate>,
    pub paused: bool,
    pub autosave: Option<Autosave>,
    /// Whether the sandbox is just as the autosave's target has it.
    pub is_saved: bool,
    /// The file that the sandbox's terrain came from, whose edits are to show.
    pub terrain_file: Option<PathBuf>,
}

impl RoomConfig {
    /// For `main` with no state file.
    pub fn main(policy: Policy, paused: bool, keeps_unsaved_work: bool) -> Self {
        let target = keeps_unsaved_work.then(|| SaveTarget::Recovery(Recovery::default()));
        Self {
            name: RoomName::main(),
            gate: Gate::new(policy, SavedGate::default(), None),
            paused,
            autosave: target.map(|target| Autosave::new(target, RoomRecord::default())),
            is_saved: false,
            terrain_file: None,
        }
    }

    /// For `main` with a state file. Its record counts only if the sandbox `is_restored` too.
    pub fn kept_main(
        policy: Policy,
        started_paused: bool,
        file: StateFile,
        record_path: Option<PathBuf>,
        is_restored: bool,
    ) -> Self {
        let found = record_path.as_deref().map(RoomRecord::read).transpose();
        let found = found.inspect_err(|error| tracing::warn!("main forgets its people: {error:#}"));
        let found = found.ok().flatten().unwrap_or_default();
        let record = if is_restored { found.clone() } else { RoomRecord::default() };
        let target = SaveTarget::State { file, record_path, started_paused };
        Self {
            gate: Gate::new(policy.clone(), record.people, None),
            autosave: Some(Autosave::new(target, found)),
            ..Self::main(policy, started_paused || record.paused, false)
        }
    }
}

/// Dropping a room closes its connections and ends its tasks, without a last save.
pub struct Room {
    pub handle: Arc<RoomHandle>,
    pub gate: Arc<Gate>,
    pub(super) simulation: SimulationHandle,
    /// It is taken away by the last save.
    autosave: Mutex<Option<Autosave>>,
    _terrain_watcher: Option<TerrainWatcher>,
}

impl Room {
    /// Must be called within a Tokio runtime.
    pub(super) fn open(
        sandbox: Sandbox,
        config: RoomConfig,
        services: &Arc<Services>,
        on_panic: impl FnOnce() + Clone + Send + 'static,
    ) -> Self {
        let RoomConfig { name, gate, paused, mut autosave, is_saved, terrain_file } = config;
        let watched = terrain_file.zip(sandbox.png().map(|png| (**png).clone()));
        let air = sandbox.scene().air;
        let mut simulation = Simulation::new(name, sandbox, gate.clone(), paused, services.clone());
        if let Some(autosave) = autosave.as_mut().filter(|_| is_saved) {
            autosave.mark_saved(&mut simulation);
        }
        let (simulation, handle) = SimulationHandle::start(simulation, on_panic);
        Self {
            handle,
            gate,
            autosave: Mutex::new(autosave),
            _terrain_watcher: watched
                .map(|(path, png)| TerrainWatcher::start(path, png, air, simulation.clone())),
            simulation,
        }
    }

    pub async fn save(&self) -> Result<()> {
        match &mut *self.autosave.lock().await {
            Some(autosave) => autosave.save(&self.simulation, &self.gate, false).await,
            None => Ok(()),
        }
    }

    /// This does not wake a room that nobody has touched.
    pub(super) async fn save_if_changed(&self) -> Result<()> {
        let is_stale = |autosave: &Autosave| !autosave.is_current(self.handle.status.generation());
        let is_stale = self.autosave.lock().await.as_ref().is_some_and(is_stale);
        if is_stale { self.save().await } else { Ok(()) }
    }

    /// Close the connections first, so that no later command is lost.
    pub(super) async fn save_last(&self) -> Result<()> {
        match self.stop_saving().await {
            Some(mut autosave) => autosave.save(&self.simulation, &self.gate, true).await,
            None => Ok(()),
        }
    }

    /// Waits for a save that is under way.
    pub(super) async fn stop_saving(&self) -> Option<Autosave> {
        self.autosave.lock().await.take()
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        self.handle.disconnect_all(CloseReason::RoomClosed);
        self.simulation.stop();
    }
}
