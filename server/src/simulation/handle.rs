//! The way into the simulation's thread. The slow part of a command is done before it gets there.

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
    critical_thread,
    metrics::Metrics,
    session::{Authority, Envelope, RoomMessage, RoomStatus},
    stream::{EncoderThread, Feed},
};

#[derive(Clone)]
pub struct SimulationHandle {
    jobs: mpsc::Sender<Job>,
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
    ) -> Self {
        let (jobs, queue) = mpsc::channel();
        let tick_loop = TickLoop::new(simulation, EncoderThread::start(feed), status, metrics);
        critical_thread::spawn("simulation", move || tick_loop.run(&queue));
        Self { jobs, policy: Arc::new(policy), preparing: Arc::new(Semaphore::new(1)) }
    }

    /// After the stop, a job is dropped, and so is any reply channel in it.
    fn post(&self, job: impl FnOnce(&mut TickLoop) + Send + 'static) {
        let _ = self.jobs.send(Box::new(job));
    }

    /// Calls `function` between two ticks. The receiver fails if the simulation has stopped.
    pub fn call<T: Send + 'static>(
        &self,
        function: impl FnOnce(&mut Simulation) -> T + Send + 'static,
    ) -> oneshot::Receiver<T> {
        let (reply, result) = oneshot::channel();
        self.post(|tick_loop| drop(reply.send(function(&mut tick_loop.simulation))));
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
