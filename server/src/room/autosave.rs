//! Saves a room if it has changed since the last time.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use ballpit_protocol::identity::RoomName;
use tokio::task;

use super::record::RoomRecord;
use crate::{
    access::Gate,
    sandbox::Revision,
    simulation::{Simulation, SimulationHandle},
    storage::{Recovery, RoomFolder, StateFile},
};

pub enum SaveTarget {
    /// Takes every change of `main`, motion included.
    State {
        file: StateFile,
        record_path: Option<PathBuf>,
        /// Whether `--paused` was given. A pause that may be the flag's is not kept.
        started_paused: bool,
    },
    /// Takes every change of another room.
    Folder(Arc<RoomFolder>, RoomName),
    /// Takes what the user has built. A `save` command does not excuse that, since only its sender
    /// knows whether a file came of it.
    Recovery(Recovery),
}

pub struct Autosave {
    target: SaveTarget,
    written: Option<Progress>,
    record: RoomRecord,
    /// The simulation's generation at the last save. While that stands, it need not be woken.
    generation: Option<u64>,
}

/// How far a simulation has come.
#[derive(Clone, Copy)]
struct Progress {
    generation: u64,
    revision: Revision,
    /// The number of the scene, and of the user's edits in it.
    work: (u64, u64),
    is_paused: bool,
}

impl Progress {
    fn of(sim: &mut Simulation) -> Self {
        Self {
            generation: sim.generation,
            revision: sim.sandbox.revision(),
            work: (sim.sandbox.loads(), sim.user_edits),
            is_paused: sim.clock.is_paused(),
        }
    }
}

impl Autosave {
    /// `record` is what the target holds now.
    pub fn new(target: SaveTarget, record: RoomRecord) -> Self {
        Self { target, written: None, record, generation: None }
    }

    /// Notes that the target already holds the sandbox, which was just read from it.
    pub fn mark_saved(&mut self, simulation: &mut Simulation) {
        self.written = Some(Progress::of(simulation));
    }

    pub fn is_current(&self, generation: u64) -> bool {
        self.generation == Some(generation)
    }

    pub async fn save(
        &mut self,
        simulation: &SimulationHandle,
        gate: &Gate,
        is_last: bool,
    ) -> Result<()> {
        let stopped = "the room cannot be saved, as its simulation has stopped";
        let now = simulation.call(Progress::of).await.context(stopped)?;
        let is_due = match self.target {
            SaveTarget::State { .. } | SaveTarget::Folder(..) => {
                self.written.is_none_or(|old| old.revision != now.revision)
            }
            SaveTarget::Recovery(_) => {
                now.work.1 > 0 && (is_last || self.written.is_none_or(|old| old.work != now.work))
            }
        };
        let scene = match is_due {
            true => Some(
                simulation.call(|sim| sim.sandbox.for_reading().save()).await.context(stopped)?,
            ),
            false => None,
        };
        task::block_in_place(|| {
            self.save_record(gate, now.is_paused)?;
            match (scene, &mut self.target) {
                (None, _) => Ok(()),
                (Some(scene), SaveTarget::State { file, .. }) => file.write(&scene()),
                (Some(scene), SaveTarget::Folder(folder, name)) => folder.write(name, &scene()),
                (Some(scene), SaveTarget::Recovery(recovery)) => recovery.write(&scene()),
            }
        })?;
        self.written = if is_due { Some(now) } else { self.written };
        self.generation = Some(now.generation);
        if let (true, SaveTarget::Recovery(Recovery(Some(file)))) = (is_last, &self.target) {
            tracing::info!("your unsaved work is kept in {}", file.path().display());
        }
        Ok(())
    }

    fn save_record(&mut self, gate: &Gate, paused: bool) -> Result<()> {
        let mut record = RoomRecord { paused, people: gate.to_saved(), ..RoomRecord::default() };
        match &self.target {
            SaveTarget::Folder(folder, name) => {
                record.tokens.extend(gate.invite_tokens());
                if record != self.record {
                    record.write(&folder.private_path(name))?;
                }
            }
            SaveTarget::State { record_path: Some(path), started_paused, .. } => {
                record.paused &= !started_paused;
                // A server that was given its tokens needs no configuration folder to be of use.
                if record != self.record
                    && let Err(error) = record.write(path)
                {
                    tracing::warn!("people and the pause will not outlast a restart: {error:#}");
                }
            }
            SaveTarget::State { record_path: None, .. } | SaveTarget::Recovery(_) => {}
        }
        self.record = record;
        Ok(())
    }
}
