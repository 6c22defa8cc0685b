//! The way into a simulation. The slow part of a command is done before it gets there.

use std::sync::{Arc, mpsc};

use ballpit_protocol::Role;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, oneshot},
    task,
};

use super::{
    handlers,
    state::Simulation,
    tick_loop::{Job, Prepared, TickLoop, is_costly_read},
};
use crate::{
    access::Policy,
    metrics::Metrics,
    pool::{Pool, TaskHandle},
    session::{Authority, Envelope, RoomMessage, RoomStatus},
    stream::{EncoderHandle, Feed},
};

#[derive(Clone)]
pub struct SimulationHandle {
    jobs: mpsc::Sender<Job>,
    task: TaskHandle,
    policy: Arc<Policy>,
    /// Players' commands that are slow to prepare go one at a time, from then until they have applied.
    /// That bounds their time and their memory.
    preparing: Arc<Semaphore>,
}

impl SimulationHandle {
    pub fn start(
        simulation: Simulation,
        policy: Policy,
        feed: Feed,
        status: Arc<RoomStatus>,
        metrics: Arc<Metrics>,
        pool: &Pool,
        on_panic: impl FnOnce() + Clone + Send + 'static,
    ) -> Self {
        let (jobs, queue) = mpsc::channel();
        let encoder = EncoderHandle::start(pool, feed, on_panic.clone());
        let task = pool.spawn(TickLoop::new(simulation, queue, encoder, status, metrics), on_panic);
        task.wake();
        Self { jobs, task, policy: Arc::new(policy), preparing: Arc::new(Semaphore::new(1)) }
    }

    /// After the stop, a job is dropped, and so is any reply channel in it.
    fn post(&self, job: impl FnOnce(&mut TickLoop) + Send + 'static) {
        let _ = self.jobs.send(Box::new(job));
        self.task.wake();
    }

    /// Calls `function` between two ticks. The receiver fails if the simulation has stopped.
    pub fn call<T: Send + 'static>(
        &self,
        function: impl FnOnce(&mut Simulation) -> T + Send + 'static,
    ) -> oneshot::Receiver<T> {
        let (reply, result) = oneshot::channel();
        self.post(|tick_loop| {
            let value = function(&mut tick_loop.simulation);
            tick_loop.publish_size();
            drop(reply.send(value));
        });
        result
    }

    /// Makes a paused simulation notice that its feed has a new subscriber.
    pub fn wake(&self) {
        self.post(|_| {});
    }

    pub fn stop(&self) {
        self.post(|tick_loop| tick_loop.is_stopped = true);
    }

    fn submit(&self, envelope: Envelope) {
        if !envelope.cost.is_slow_to_prepare {
            return self.prepare(envelope, None);
        }
        let handle = self.clone();
        tokio::spawn(async move {
            let permit = match envelope.role {
                Role::Host => None,
                _ => handle.preparing.clone().acquire_owned().await.ok(),
            };
            task::spawn_blocking(move || handle.prepare(envelope, permit)).await
        });
    }

    fn prepare(&self, envelope: Envelope, permit: Option<OwnedSemaphorePermit>) {
        let read = is_costly_read(envelope.cost).then(|| envelope.command.clone());
        let prepare =
            |command| Ok(Prepared { handler: handlers::prepare(command)?, read, _permit: permit });
        if let Some(envelope) = envelope.try_map(prepare) {
            self.post(|tick_loop| tick_loop.schedule(envelope));
        }
    }
}

impl Authority for SimulationHandle {
    fn send(&self, message: RoomMessage) {
        match message {
            RoomMessage::Admit { credentials, reply } => {
                drop(reply.send(self.policy.admit(&credentials)))
            }
            RoomMessage::Join { name, role, reply } => {
                self.post(move |TickLoop { simulation, .. }| {
                    if let Err(unwanted) = reply.send(simulation.join(name, role)) {
                        simulation.leave(unwanted.player.id);
                    }
                })
            }
            RoomMessage::Command(envelope) => self.submit(*envelope),
            RoomMessage::Interrupt(player) => self.post(move |it| it.simulation.interrupt(player)),
            RoomMessage::Leave(player) => self.post(move |it| it.simulation.leave(player)),
        }
    }
}
