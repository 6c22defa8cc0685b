//! The fixed-step loop. It ticks on time, runs commands between ticks, and hands snapshots to the
//! feed.

use std::{
    sync::{Arc, mpsc::Receiver},
    time::{Duration, Instant},
};

use ballpit_physics::TICK;
use ballpit_protocol::{Command, CommandKind, ErrorCode, Refusal, Role, cost::Cost};
use tokio::sync::OwnedSemaphorePermit;

use super::{
    admin::AdminRequest,
    caller::Caller,
    handlers::{Completion, Handler},
    load_meter::LoadMeter,
    scheduler::{Lane, Scheduler},
    state::Simulation,
};
use crate::{
    pool::{Next, Task},
    session::{Envelope, RoomStatus, SharedBody, share},
    stream::Feed,
};

/// When ticks are overdue, commands still get this long between two of them, or a tenth of a
/// tick's time if that is more.
const COMMAND_SLICE: Duration = Duration::from_millis(2);
/// Within that slice, how long to wait for the next command of a connection that was just answered.
const FOLLOW_UP: Duration = Duration::from_micros(300);
/// After running commands for this long, the loop lets other rooms have its thread.
const QUANTUM: Duration = Duration::from_millis(1);
/// How often `main` reports that it is alive while it is paused.
const HEARTBEAT: Duration = Duration::from_secs(1);
/// A player's command with more work than this, about a quarter of a millisecond, is rationed.
const LIGHT_WORK: usize = 1_000;
/// A read that takes longer than this to render is rationed, and shares its reply.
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
    generation: u64,
    made: Instant,
    body: SharedBody,
}

impl SharedRead {
    fn answers(&self, envelope: &Envelope<Prepared>, simulation: &Simulation) -> bool {
        self.generation == simulation.generation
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
    jobs: Receiver<Job>,
    /// Until then, waiting jobs come before an overdue tick.
    slice_ends: Instant,
    /// Until then, an overdue tick waits for the next command of a connection that was answered.
    linger_until: Instant,
    scheduler: Scheduler<Envelope<Prepared>>,
    last_read: Option<SharedRead>,
    /// The share of its period that the last tick took.
    load: f64,
    load_meter: LoadMeter,
    /// [`Simulation::generation`] when the last snapshot was taken.
    published: u64,
    feed: Feed,
    status: Arc<RoomStatus>,
}

impl Task for TickLoop {
    fn run(&mut self) -> Next {
        let start = Instant::now();
        let (mut now, mut has_advanced) = (start, false);
        self.status.mark_alive(now);
        while !self.is_stopped {
            let due = self.next_deadline(now);
            let is_slice_over = due.is_some_and(|due| now >= due.max(self.slice_ends));
            if now > start + QUANTUM {
                return Next::At(now);
            } else if is_slice_over || !self.run_command(now) {
                let due = due.map(|due| due.max(self.linger_until.min(self.slice_ends)));
                if has_advanced || due.is_none_or(|due| due > now) {
                    return self.sleep_until(due, now);
                }
                self.advance(now);
                has_advanced = true;
            }
            now = Instant::now();
        }
        Next::Never
    }
}

impl TickLoop {
    pub fn new(
        simulation: Simulation,
        jobs: Receiver<Job>,
        feed: Feed,
        status: Arc<RoomStatus>,
    ) -> Self {
        let now = Instant::now();
        Self {
            simulation,
            is_stopped: false,
            jobs,
            slice_ends: now,
            linger_until: now,
            scheduler: Scheduler::new(now),
            last_read: None,
            load: 0.0,
            load_meter: LoadMeter::default(),
            published: 0,
            feed,
            status,
        }
    }

    /// Runs a job or a rationed command, if there is one.
    fn run_command(&mut self, now: Instant) -> bool {
        if let Some((lane, envelope)) = self.scheduler.pop(now) {
            self.execute_rationed(lane, envelope, now);
        } else if let Ok(job) = self.jobs.try_recv() {
            job(self);
            let is_stepping = self.simulation.stepping_since().is_some();
            self.linger_until = if is_stepping { now } else { Instant::now() + FOLLOW_UP };
        } else {
            return false;
        }
        true
    }

    /// Runs the tick and takes the snapshot, if they are due.
    fn advance(&mut self, now: Instant) {
        let sim = &mut self.simulation;
        let tick_due = if sim.is_idle() { None } else { sim.clock.take_tick(now) };
        if tick_due.is_some() || sim.stepping_since().is_some() {
            let took = sim.advance();
            self.load = took.div_duration_f64(sim.clock.period());
            sim.services.metrics.tick_seconds.observe(took.as_secs_f64());
            sim.services.metrics.overruns.inc_by(sim.clock.is_behind(now + took).into());
            // A host who speeds time up has asked for more than players can be held to.
            let period = sim.clock.period().max(Duration::from_secs_f64(TICK));
            if let Some(load) = tick_due.and_then(|_| self.load_meter.record(took, period)) {
                sim.adapt_to_load(load);
            }
            self.publish_status();
        }
        if self.wants_snapshot()
            && let Some(micros) = self.simulation.clock.take_snapshot(tick_due, Instant::now())
        {
            self.published = self.simulation.generation;
            self.feed.publish(self.simulation.take_snapshot(micros));
        }
        let end = Instant::now();
        self.slice_ends = end + COMMAND_SLICE.max((end - now) / 10);
    }

    /// When the next tick or snapshot is due.
    fn next_deadline(&self, now: Instant) -> Option<Instant> {
        let clock = &self.simulation.clock;
        let step = self.simulation.stepping_since().map(|_| now);
        let snapshot = clock.snapshot_between_ticks().filter(|_| self.wants_snapshot());
        [step, clock.next_tick().filter(|_| !self.simulation.is_idle()), snapshot]
            .into_iter()
            .flatten()
            .min()
    }

    /// `due` is the next tick or snapshot.
    fn sleep_until(&mut self, due: Option<Instant>, now: Instant) -> Next {
        // A large reply is not kept for long.
        self.last_read.take_if(|read| {
            read.generation != self.simulation.generation || now >= read.made + HEARTBEAT
        });
        let rationed = self.scheduler.next_ready().map(|(ready, _)| ready);
        let is_watched = self.simulation.name.is_main() || self.last_read.is_some();
        let wake =
            [due, rationed, is_watched.then_some(now + HEARTBEAT)].into_iter().flatten().min();
        wake.map_or(Next::WhenWoken, Next::At)
    }

    /// A short `step` shows as one snapshot, at its end.
    fn wants_snapshot(&self) -> bool {
        let sim = &self.simulation;
        let is_short = |started: Instant| started.elapsed() < sim.clock.snapshot_interval();
        sim.generation != self.published
            && self.feed.has_subscribers()
            && !sim.stepping_since().is_some_and(is_short)
    }

    /// Executes a command now, or leaves it to the scheduler.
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

    /// Executes a command that the scheduler has released, and every waiting read that is equal to it.
    fn execute_rationed(&mut self, lane: Lane, envelope: Envelope<Prepared>, now: Instant) {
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

    /// Tells other threads how the room stands.
    pub fn publish_status(&self) {
        self.status.set_generation(self.simulation.generation);
        self.status.set_size(self.simulation.size());
    }

    fn shared_body(&self, envelope: &Envelope<Prepared>) -> Option<&SharedBody> {
        let read = self.last_read.as_ref()?;
        read.answers(envelope, &self.simulation).then_some(&read.body)
    }

    fn execute(&mut self, envelope: Envelope<Prepared>) {
        if let Some(body) = self.shared_body(&envelope) {
            return envelope.responder.accept(self.simulation.sandbox.tick(), body.clone());
        }
        let Envelope { command: prepared, kind, cost, player, connection, responder, .. } =
            envelope;
        let sim = &mut self.simulation;
        if sim.is_closing {
            let message = "the room is closing, so the command was not applied";
            return responder.refuse(Refusal::new(ErrorCode::Unavailable, message));
        }
        // A connection that was kicked may still have a command on its way.
        let role =
            sim.players.player_of(connection).map_or(Role::Viewer, |id| sim.players.role(id));
        let caller = Caller {
            player,
            connection,
            role,
            is_subscription: responder.is_subscription,
            input_bytes: cost.input_bytes,
        };
        let permission = kind.permit(role, &sim.sandbox.config().allow);
        let outcome = permission.and_then(|()| (prepared.handler)(sim, caller));
        sim.generation += u64::from(outcome.is_ok() && kind.least_role() > Role::Viewer);
        // The sender's next command must be costed for the room as this one leaves it.
        self.publish_status();
        let sim = &mut self.simulation;
        match outcome {
            Ok(Completion::Reply(body)) => {
                let (body, generation) = (share(body, cost), sim.generation);
                responder.accept(sim.sandbox.tick(), body.clone());
                if let Some(command) = prepared.read {
                    let made = Instant::now();
                    self.last_read = Some(SharedRead { command, caller, generation, made, body });
                }
            }
            Ok(Completion::Step(step)) => sim.begin_step(connection, &step, responder),
            Ok(Completion::Admin(command)) => {
                let (room, tick, sender) =
                    (sim.name.clone(), sim.sandbox.tick(), sim.players.label(player));
                let _ = sim.services.admin.send(AdminRequest {
                    command,
                    room,
                    tick,
                    sender,
                    responder,
                });
            }
            Err(refusal) => responder.refuse(refusal),
        }
    }
}
