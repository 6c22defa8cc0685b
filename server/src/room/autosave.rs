//! Saves a room every few seconds while it changes, and once more when it closes.

use std::time::Duration;

use anyhow::Result;
use tokio::{
    sync::oneshot,
    task::{self, JoinHandle},
    time,
};

use crate::{
    sandbox::Revision,
    simulation::{Simulation, SimulationHandle},
    storage::{Recovery, StateFile},
};

const INTERVAL: Duration = Duration::from_secs(5);

pub enum SaveTarget {
    /// Takes every change, motion included.
    State(StateFile),
    /// Takes only work that the user has not saved.
    Recovery(Recovery),
}

/// It stops when it is dropped.
pub struct Autosave {
    finish: oneshot::Sender<()>,
    task: JoinHandle<Result<()>>,
}

impl Autosave {
    pub fn start(target: SaveTarget, simulation: SimulationHandle) -> Self {
        let (finish, mut finishing) = oneshot::channel();
        let mut saver = Saver { target, simulation, written: None };
        let task = tokio::spawn(async move {
            let mut timer = time::interval(INTERVAL);
            timer.set_missed_tick_behavior(time::MissedTickBehavior::Delay);
            loop {
                tokio::select! {
                    asked = &mut finishing => match asked {
                        Ok(()) => return saver.save(true).await,
                        Err(_dropped) => return Ok(()),
                    },
                    _ = timer.tick() => if let Err(error) = saver.save(false).await {
                        tracing::error!("{error:#}; trying again in 5 s");
                    },
                }
            }
        });
        Self { finish, task }
    }

    /// Makes the last save, which is the only one that must succeed.
    pub async fn finish(self) -> Result<()> {
        let _ = self.finish.send(());
        self.task.await?
    }
}

struct Saver {
    target: SaveTarget,
    simulation: SimulationHandle,
    written: Option<Progress>,
}

/// How far a simulation has come.
#[derive(Clone, Copy)]
struct Progress {
    revision: Revision,
    /// The number of the last edit, unless the user has saved it.
    unsaved_edit: Option<u64>,
}

impl Progress {
    fn of(sim: &Simulation) -> Self {
        let unsaved_edit = Some(sim.edits).filter(|&edits| edits != sim.saved_edits);
        Self { revision: sim.sandbox.revision(), unsaved_edit }
    }
}

impl Saver {
    async fn save(&mut self, is_last: bool) -> Result<()> {
        let now = self.simulation.call(|sim| Progress::of(sim)).await?;
        let is_due = match &mut self.target {
            SaveTarget::State(_) => self.written.is_none_or(|old| old.revision != now.revision),
            SaveTarget::Recovery(recovery) if now.unsaved_edit.is_none() => {
                recovery.discard();
                false
            }
            SaveTarget::Recovery(_) => {
                is_last || self.written.is_none_or(|old| old.unsaved_edit != now.unsaved_edit)
            }
        };
        if !is_due {
            return Ok(());
        }
        let scene = self.simulation.call(|sim| sim.sandbox.save()).await?;
        task::block_in_place(|| match &mut self.target {
            SaveTarget::State(file) => file.write(&scene()),
            SaveTarget::Recovery(recovery) => recovery.write(&scene()).map(|path| {
                if is_last {
                    tracing::info!("your unsaved work is kept in {}", path.display());
                }
            }),
        })?;
        self.written = Some(now);
        Ok(())
    }
}
