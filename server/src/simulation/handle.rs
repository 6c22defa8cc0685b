//! The way into a simulation. The slow part of a command is done before it gets there.

use std::{
    sync::{Arc, mpsc},
    time::Instant,
};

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
    access::Gate,
    pool::TaskHandle,
    session::{Authority, Envelope, RoomHandle, RoomMessage, RoomStatus},
    stream::Feed,
};

#[derive(Clone)]
pub struct SimulationHandle {
    jobs: mpsc::Sender<Job>,
    task: TaskHandle,
    gate: Arc<Gate>,
    /// Players' commands that are slow to prepare go one at a time, from then until they have applied.
    /// That bounds their time and their memory.
    preparing: Arc<Semaphore>,
}

impl SimulationHandle {
    /// Also returns the room as its clients see it.
    pub fn start(
        simulation: Simulation,
        on_panic: impl FnOnce() + Send + 'static,
    ) -> (Self, Arc<RoomHandle>) {
        let (services, gate) = (simulation.services.clone(), simulation.players.gate.clone());
        let status = Arc::new(RoomStatus::new(simulation.size(), Instant::now()));
        let (feed, (jobs, queue)) = (Feed::default(), mpsc::channel());
        let tick_loop = TickLoop::new(simulation, queue, feed.clone(), status.clone());
        let task = services.pool.spawn(tick_loop, on_panic);
        task.wake();
        let handle = Self { jobs, task, gate, preparing: Arc::new(Semaphore::new(1)) };
        (handle.clone(), RoomHandle::new(handle, feed, status, services.reply_budget.clone()))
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
            tick_loop.publish_status();
            drop(reply.send(value));
        });
        result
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
                drop(reply.send(self.gate.admit(&credentials)))
            }
            RoomMessage::Join { request, reply } => drop(self.call(|sim| {
                if let Some(Err((unwanted, _))) = sim.join(request).map(|it| reply.send(it)) {
                    sim.leave(unwanted.connection);
                }
            })),
            RoomMessage::Command(envelope) => self.submit(*envelope),
            RoomMessage::Interrupt(connection) => {
                drop(self.call(move |it| it.interrupt(connection)))
            }
            RoomMessage::Leave(connection) => drop(self.call(move |it| it.leave(connection))),
        }
    }
}
