//! The one thread that owns the world. It ticks on time, applies commands between ticks, and
//! hands a view of the world to the feed.

mod clock;
mod commands;
mod fairness;
mod guests;
mod handle;

use std::{
    collections::VecDeque,
    num::NonZeroU32,
    sync::{
        Arc,
        mpsc::{Receiver, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use ballpit_protocol::{
    CommandKind, PlayerId, Refusal, Role, Scene, Tick,
    command::Ref,
    quantity::TimeScale,
    reply::{Body, Invite},
    scene::State,
    stream::{RawSnapshot, RoomSettings},
};
use tokio::sync::oneshot;

pub use self::handle::Handle;
use self::{
    clock::{Clock, StepTimes},
    commands::Job,
    fairness::Backlog,
    guests::Guests,
};
use crate::{
    authority::{Answer, Joined},
    feed::Press,
    metrics::Metrics,
    sandbox::{Landscape, Later, Sandbox},
};

/// When ticks are overdue, commands still get this long between two of them, or a tenth of a
/// tick's time if that is more.
const COMMAND_SLICE: Duration = Duration::from_millis(2);
/// Within that slice, how long to wait for the next command of a connection that was just answered.
const FOLLOW_UP: Duration = Duration::from_micros(300);
/// How often a paused simulation shows that it is alive.
const HEARTBEAT: Duration = Duration::from_secs(1);

enum Message {
    Join {
        name: Option<String>,
        role: Role,
        reply: oneshot::Sender<Joined>,
    },
    Job(Job),
    Abandon(PlayerId),
    Leave(PlayerId),
    /// An edit of the image that the first scene was started on.
    Landscape {
        landscape: Landscape,
        reply: oneshot::Sender<Result<(), Refusal>>,
    },
    /// Asks for the scene and its revision, unless that is still `since`.
    Checkpoint {
        since: Option<u64>,
        reply: oneshot::Sender<Option<(u64, Later<Scene>)>>,
    },
}

pub struct Setup {
    pub sandbox: Sandbox,
    /// Without its balls and paint, which the sandbox has.
    pub state: State,
    pub paused: bool,
    pub snapshot_hz: u32,
    pub rate_limit: NonZeroU32,
    pub invites: Vec<Invite>,
    pub press: Press,
    pub metrics: Arc<Metrics>,
}

struct Simulation {
    sandbox: Sandbox,
    tick: Tick,
    /// Counts `load`s.
    scene: u64,
    allow: Vec<CommandKind>,
    rate_limit: NonZeroU32,
    invites: Vec<Invite>,
    clock: Clock,
    step_times: StepTimes,
    /// The `step` commands under way. The first is running.
    steps: VecDeque<Stepping>,
    guests: Guests,
    backlog: Backlog<Job>,
    press: Press,
    /// Whether anything has changed since the last view.
    unpublished: bool,
    metrics: Arc<Metrics>,
}

struct Stepping {
    player: PlayerId,
    ticks: u64,
    done: u64,
    begun: Instant,
    reference: Option<Ref>,
    reply: oneshot::Sender<Answer>,
}

impl Simulation {
    fn new(setup: Setup) -> Self {
        let Setup { sandbox, state, paused, snapshot_hz, rate_limit, invites, press, metrics } =
            setup;
        let now = Instant::now();
        let mut simulation = Self {
            sandbox,
            tick: Tick(0),
            scene: 0,
            allow: CommandKind::switchable(),
            rate_limit,
            invites,
            clock: Clock::new(now, snapshot_hz, paused),
            step_times: StepTimes::default(),
            steps: VecDeque::new(),
            guests: Guests::default(),
            backlog: Backlog::new(now),
            press,
            unpublished: true,
            metrics,
        };
        simulation.configure(state.time_scale, state.allow);
        simulation
    }

    /// Runs until every [`Handle`] is gone.
    fn run(mut self, inbox: &Receiver<Message>) {
        let mut slice = Duration::ZERO;
        loop {
            self.metrics.report(self.sandbox.len(), self.sandbox.scenery_bytes());
            if self.serve_until_due(inbox, slice).is_err() {
                return;
            }
            let now = Instant::now();
            let due = self.clock.take_tick(now);
            if due.is_some() || !self.steps.is_empty() {
                self.advance();
                self.metrics.overruns.inc_by(self.clock.is_behind(Instant::now()).into());
            }
            slice = COMMAND_SLICE.max(now.elapsed() / 10);
            if self.wants_view() {
                self.publish_if_due(due);
            }
        }
    }

    /// Handles messages until there is a tick to run or a view to publish. However late those
    /// are, messages that are waiting get `slice`.
    fn serve_until_due(
        &mut self,
        inbox: &Receiver<Message>,
        slice: Duration,
    ) -> Result<(), RecvTimeoutError> {
        let start = Instant::now();
        let mut linger_until = start;
        loop {
            let now = Instant::now();
            let due = self.next_duty(start);
            if now >= due.max(start + slice) {
                return Ok(());
            }
            if let Some(job) = self.backlog.next(now) {
                self.run_job(job);
                self.backlog.charge(now.elapsed());
                continue;
            }
            let wake =
                due.max(linger_until).min(self.backlog.ready_at().unwrap_or(start + HEARTBEAT));
            match inbox.recv_timeout(wake.saturating_duration_since(now)) {
                Ok(message) => self.handle(message),
                Err(RecvTimeoutError::Timeout) if Instant::now() >= due => return Ok(()),
                Err(RecvTimeoutError::Timeout) => continue,
                Err(gone) => return Err(gone),
            }
            if self.steps.is_empty() {
                linger_until = Instant::now() + FOLLOW_UP;
            }
        }
    }

    fn next_duty(&self, since: Instant) -> Instant {
        let stepping = (!self.steps.is_empty()).then_some(since);
        let view = self.wants_view().then(|| self.clock.view_between_ticks()).flatten();
        [stepping, self.clock.next_tick(), view]
            .into_iter()
            .flatten()
            .fold(since + HEARTBEAT, Instant::min)
    }

    /// A short `step` shows as one snapshot, at its end.
    fn wants_view(&self) -> bool {
        let mid_step = |step: &Stepping| step.begun.elapsed() < self.clock.view_interval();
        self.unpublished && self.press.is_watched() && !self.steps.front().is_some_and(mid_step)
    }

    fn handle(&mut self, message: Message) {
        match message {
            Message::Join { name, role, reply } => {
                let player = self.guests.join(name, role);
                let id = player.id;
                self.unpublished = true;
                let (not_before, rate_limit) = (self.clock.last_stamp() + 1, self.rate_limit);
                if reply.send(Joined { player, not_before, rate_limit }).is_err() {
                    self.guests.leave(id);
                }
            }
            Message::Job(job) => self.schedule(job),
            Message::Abandon(player) => self.abandon(player),
            Message::Leave(player) => {
                self.abandon(player);
                self.sandbox.forget(player);
                self.guests.leave(player);
            }
            Message::Landscape { landscape, reply } => {
                self.unpublished = true;
                let _ = reply.send(match self.scene {
                    0 => self.sandbox.set_landscape(landscape),
                    _ => Err(Refusal::invalid("another scene has been loaded since")),
                });
            }
            Message::Checkpoint { since, reply } => {
                let revision = self.sandbox.revision();
                let _ = reply.send((since != Some(revision)).then(|| (revision, self.save())));
            }
        }
    }

    fn abandon(&mut self, player: PlayerId) {
        self.unpublished = true;
        self.guests.release(player);
        self.end_steps(|step| step.player == player);
    }

    fn configure(&mut self, time_scale: Option<TimeScale>, allow: Option<Vec<CommandKind>>) {
        if let Some(time_scale) = time_scale {
            self.clock.set_time_scale(time_scale, Instant::now());
        }
        if let Some(allow) = allow {
            self.allow =
                CommandKind::switchable().into_iter().filter(|v| allow.contains(v)).collect();
            self.guests.release_unless(|role, _| CommandKind::Grab.permit(role, &allow).is_ok());
        }
    }

    fn save(&mut self) -> Later<Scene> {
        let allow = Some(self.allow.clone()).filter(|allow| *allow != CommandKind::switchable());
        let time_scale = Some(self.clock.time_scale());
        self.sandbox.save(State { time_scale, allow, ..State::default() })
    }

    fn advance(&mut self) {
        let start = Instant::now();
        self.sandbox.step(self.guests.grabs());
        let took = start.elapsed();
        self.step_times.record(took);
        self.metrics.tick_seconds.observe(took.as_secs_f64());
        self.tick.0 += 1;
        self.unpublished = true;
        if let Some(step) = self.steps.front_mut() {
            step.done += 1;
            self.end_steps(|step| step.done == step.ticks);
        }
    }

    fn end_steps(&mut self, ends: impl Fn(&Stepping) -> bool) {
        while let Some(step) = self.steps.iter().position(&ends).and_then(|i| self.steps.remove(i))
        {
            let body = match step.ticks - step.done {
                0 => Body::Done {},
                _ => Body::Cancelled { cancelled_after: step.done },
            };
            let _ = step.reply.send(self.accepted(step.reference, Box::new(|| body)));
        }
    }

    /// `tick_due` is when the tick that has just run was due, if one has.
    fn publish_if_due(&mut self, tick_due: Option<Instant>) {
        let Some(micros) = self.clock.take_view(tick_due, Instant::now()) else { return };
        self.unpublished = false;
        let scene = self.sandbox.scene();
        let settings = RoomSettings {
            scene: self.scene,
            size: self.sandbox.size().into(),
            top: scene.top,
            gravity: scene.gravity.0,
            restitution: scene.restitution.0,
            collision: scene.collision,
            background: scene.background,
            view: scene.view.clone(),
            time_scale: self.clock.time_scale().0,
            paused: self.clock.is_paused(),
            allow: self.allow.clone(),
            interval_micros: self.clock.view_interval().as_micros() as u32,
        };
        self.press.submit(RawSnapshot {
            tick: self.tick,
            micros,
            clients: self.guests.len() as u32,
            settings: Arc::new(settings),
            terrain: self.sandbox.terrain().cloned(),
            paint: self.sandbox.paint().clone(),
            balls: self.sandbox.balls().clone(),
            poses: self.sandbox.poses(),
            cursors: Arc::new(self.guests.cursors()),
        });
    }
}
