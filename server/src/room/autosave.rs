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
    /// Takes what the user has built. A `save` command does not excuse that, since only its sender
    /// knows whether a file came of it.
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
    /// The number of the scene, and of the user's edits in it.
    work: (u64, u64),
}

impl Saver {
    async fn save(&mut self, is_last: bool) -> Result<()> {
        let progress = |sim: &mut Simulation| Progress {
            revision: sim.sandbox.revision(),
            work: (sim.sandbox.loads(), sim.user_edits),
        };
        let now = self.simulation.call(progress).await?;
        let is_due = match self.target {
            SaveTarget::State(_) => self.written.is_none_or(|old| old.revision != now.revision),
            SaveTarget::Recovery(_) => {
                now.work.1 > 0 && (is_last || self.written.is_none_or(|old| old.work != now.work))
            }
        };
        if is_due {
            let scene = self.simulation.call(|sim| sim.sandbox.save()).await?;
            task::block_in_place(|| match &mut self.target {
                SaveTarget::State(file) => file.write(&scene()),
                SaveTarget::Recovery(recovery) => recovery.write(&scene()),
            })?;
            self.written = Some(now);
        }
        if let (true, SaveTarget::Recovery(Recovery(Some(file)))) = (is_last, &self.target) {
            tracing::info!("your unsaved work is kept in {}", file.path().display());
        }
        Ok(())
    }
}
