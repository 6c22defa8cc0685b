//! The fixed-step loop. It ticks on time, runs commands between ticks, and hands snapshots to the
//! encoder.

use std::{
    ops::ControlFlow,
    sync::{
        Arc,
        mpsc::{Receiver, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use ballpit_protocol::{Command, CommandKind, Role, cost::Cost};
use tokio::sync::OwnedSemaphorePermit;

use super::{
    handlers::{Caller, Completion, Handler},
    scheduler::{Lane, Scheduler},
    state::Simulation,
};
use crate::{
    metrics::Metrics,
    session::{Envelope, RoomStatus, SharedBody, share},
    stream::EncoderThread,
};

/// When ticks are overdue, commands still get this long between two of them, or a tenth of a
/// tick's time if that is more.
const COMMAND_SLICE: Duration = Duration::from_millis(2);
/// Within that slice, how long to wait for the next command of a connection that was just answered.
const FOLLOW_UP: Duration = Duration::from_micros(300);
/// How often a paused simulation reports that it is alive.
const HEARTBEAT: Duration = Duration::from_secs(1);
/// A player's command with more work than this, about a quarter of a millisecond, waits its turn.
const LIGHT_WORK: usize = 1_000;
/// A read that takes longer than this to render waits its turn, and shares its reply.
const LIGHT_READ: Duration = Duration::from_millis(1);

pub fn is_costly_read(cost: Cost) -> bool {
    cost.render_time > LIGHT_READ
}

/// A command that is ready to run.
pub struct Prepared {
    pub handler: Handler,
    /// A costly read keeps its command, by which equal ones are known.
    pub read: Option<Command>,
    /// A player's command that was slow to prepare holds back the next such one until it has run.
    pub _permit: Option<OwnedSemaphorePermit>,
}

/// The reply to a costly read, which equal reads share until the simulation changes.
struct SharedRead {
    command: Command,
    caller: Caller,
    changes: u64,
    body: SharedBody,
}

impl SharedRead {
    fn answers(&self, envelope: &Envelope<Prepared>, simulation: &Simulation) -> bool {
        self.changes == simulation.changes
            && envelope.command.read.as_ref() == Some(&self.command)
            && envelope.responder.is_subscription == self.caller.is_subscription
            && (envelope.role == Role::Host) == (self.caller.role == Role::Host)
    }
}

/// Something that another thread wants done between two ticks.
pub type Job = Box<dyn FnOnce(&mut TickLoop) + Send>;

pub struct TickLoop {
    pub simulation: Simulation,
    /// Set this to end the loop.
    pub is_stopped: bool,
    scheduler: Scheduler<Envelope<Prepared>>,
    last_read: Option<SharedRead>,
    /// The share of its period that the last tick took.
    load: f64,
    /// [`Simulation::changes`] when the last snapshot was taken.
    published: u64,
    encoder: EncoderThread,
    status: Arc<RoomStatus>,
    metrics: Arc<Metrics>,
}

impl TickLoop {
    pub fn new(
        simulation: Simulation,
        encoder: EncoderThread,
        status: Arc<RoomStatus>,
        metrics: Arc<Metrics>,
    ) -> Self {
        let scheduler = Scheduler::new(Instant::now());
        Self {
            simulation,
            is_stopped: false,
            scheduler,
            last_read: None,
            load: 0.0,
            published: 0,
            encoder,
            status,
            metrics,
        }
    }

    /// Runs until it is stopped, or until nobody can send it jobs any more.
    pub fn run(mut self, jobs: &Receiver<Job>) {
        let mut slice = Duration::ZERO;
        while self.serve_until_due(jobs, slice).is_continue() {
            let now = Instant::now();
            self.status.mark_alive(now);
            // A large reply is not kept for long.
            self.last_read = None;
            let sim = &mut self.simulation;
            let tick_due = sim.clock.take_tick(now);
            if tick_due.is_some() || sim.stepping_since().is_some() {
                let took = sim.advance();
                self.load = took.div_duration_f64(sim.clock.period());
                self.metrics.tick_seconds.observe(took.as_secs_f64());
                self.metrics.overruns.inc_by(sim.clock.is_behind(Instant::now()).into());
            }
            slice = COMMAND_SLICE.max(now.elapsed() / 10);
            if self.wants_snapshot()
                && let Some(micros) = self.simulation.clock.take_snapshot(tick_due, Instant::now())
            {
                self.published = self.simulation.changes;
                self.encoder.submit(self.simulation.take_snapshot(micros));
            }
        }
    }

    /// Runs jobs until a tick or a snapshot is due. However late those are, jobs that are waiting
    /// get `slice`.
    fn serve_until_due(&mut self, jobs: &Receiver<Job>, slice: Duration) -> ControlFlow<()> {
        let start = Instant::now();
        let mut linger_until = start;
        while !self.is_stopped {
            let (now, due) = (Instant::now(), self.next_deadline(start));
            if now >= due.max(start + slice) {
                return ControlFlow::Continue(());
            }
            if let Some((lane, envelope)) = self.scheduler.pop(now) {
                self.execute_in_turn(lane, envelope, now);
                continue;
            }
            let next_turn =
                self.scheduler.next_turn().map_or(start + HEARTBEAT, |(ready, _)| ready);
            let wake = due.max(linger_until).min(next_turn);
            match jobs.recv_timeout(wake.saturating_duration_since(now)) {
                Ok(job) => job(self),
                Err(RecvTimeoutError::Timeout) if Instant::now() < due => continue,
                Err(RecvTimeoutError::Timeout) => return ControlFlow::Continue(()),
                Err(RecvTimeoutError::Disconnected) => break,
            }
            self.status.set_size(self.simulation.size());
            if self.simulation.stepping_since().is_none() {
                linger_until = Instant::now() + FOLLOW_UP;
            }
        }
        ControlFlow::Break(())
    }

    /// When the next tick, snapshot or heartbeat is due, for a wait that began at `start`.
    fn next_deadline(&self, start: Instant) -> Instant {
        let clock = &self.simulation.clock;
        let step = self.simulation.stepping_since().map(|_| start);
        let snapshot = clock.snapshot_between_ticks().filter(|_| self.wants_snapshot());
        [step, clock.next_tick(), snapshot]
            .into_iter()
            .flatten()
            .fold(start + HEARTBEAT, Instant::min)
    }

    /// A short `step` shows as one snapshot, at its end.
    fn wants_snapshot(&self) -> bool {
        let sim = &self.simulation;
        let is_short = |started: Instant| started.elapsed() < sim.clock.snapshot_interval();
        sim.changes != self.published
            && self.encoder.has_subscribers()
            && !sim.stepping_since().is_some_and(is_short)
    }

    /// Executes a command now, or leaves it for its turn.
    pub fn schedule(&mut self, envelope: Envelope<Prepared>) {
        let (player, is_host, now) = (envelope.player, envelope.role == Role::Host, Instant::now());
        if envelope.command.read.is_some() {
            if self.shared_body(&envelope).is_some() || is_host && self.simulation.clock.is_paused()
            {
                self.execute(envelope);
            } else {
                let lane = match (envelope.kind, is_host) {
                    (CommandKind::Stats, _) => Lane::Stats,
                    (_, true) => Lane::HostReads,
                    (_, false) => Lane::Reads,
                };
                self.scheduler.push(lane, envelope);
            }
        } else if is_host {
            self.execute(envelope);
        } else if envelope.cost.work > LIGHT_WORK || self.scheduler.is_on_probation(player, now) {
            self.scheduler.push(Lane::Commands, envelope);
        } else {
            self.execute(envelope);
            self.scheduler.charge_if_slow(player, now, now.elapsed());
        }
    }

    /// Executes a command whose turn has come, and every waiting read that is equal to it.
    fn execute_in_turn(&mut self, lane: Lane, envelope: Envelope<Prepared>, now: Instant) {
        let render_time = envelope.cost.render_time;
        self.last_read = None;
        self.execute(envelope);
        self.scheduler.charge(lane, now, now.elapsed());
        // A read that was refused, or a command that is no read, leaves nothing to render.
        if let Some(read) = &self.last_read {
            if !self.simulation.clock.is_paused() {
                self.scheduler.charge_rendering(lane, render_time, self.load);
            }
            let equal = self.scheduler.extract(lane, |other| read.answers(other, &self.simulation));
            equal.into_iter().for_each(|other| self.execute(other));
        }
    }

    fn shared_body(&self, envelope: &Envelope<Prepared>) -> Option<&SharedBody> {
        let read = self.last_read.as_ref()?;
        read.answers(envelope, &self.simulation).then_some(&read.body)
    }

    fn execute(&mut self, envelope: Envelope<Prepared>) {
        if let Some(body) = self.shared_body(&envelope) {
            return envelope.responder.accept(self.simulation.tick, body.clone());
        }
        let Envelope { command: prepared, kind, cost, player, responder, .. } = envelope;
        let sim = &mut self.simulation;
        let role = sim.players.role(player);
        let caller = Caller { player, role, is_subscription: responder.is_subscription };
        let permission = kind.permit(role, &sim.sandbox.config().allow);
        let outcome = permission.and_then(|()| (prepared.handler)(sim, caller));
        sim.changes += u64::from(outcome.is_ok() && kind.least_role() > Role::Viewer);
        // The sender's next command must be costed for the room as this one leaves it.
        self.status.set_size(sim.size());
        match outcome {
            Ok(Completion::Reply(body)) => {
                let (body, changes) = (share(body, cost), sim.changes);
                responder.accept(sim.tick, body.clone());
                if let Some(command) = prepared.read {
                    self.last_read = Some(SharedRead { command, caller, changes, body });
                }
            }
            Ok(Completion::Step(ticks)) => sim.begin_step(player, ticks, responder),
            Err(refusal) => responder.refuse(refusal),
        }
    }
}
