//! What commands act on: the sandbox, its players and its clock.

use std::{
    collections::VecDeque,
    fmt::Display,
    sync::Arc,
    time::{Duration, Instant},
};

use ballpit_physics::TICK;
use ballpit_protocol::{
    CommandKind, PlayerId, Refusal,
    command::{Get, Step},
    cost::{Cost, RoomSize},
    event::{WorldEvent, WorldEventKind},
    identity::RoomName,
    limits::TICKS_PER_SECOND,
    reply::{ReplyBody, Stats},
    stream::{RawSnapshot, RoomSettings},
};
use tokio::sync::watch;

use super::{
    caller::Caller, clock::Clock, listeners::Listeners, players::Players, services::Services,
    step_times::StepTimes,
};
use crate::{
    access::Gate,
    history::Timeline,
    sandbox::{ImageLayer, Report, Sandbox},
    session::{ConnectionId, JoinRequest, Joined, Responder, Standing, share},
};

pub struct Simulation {
    pub name: RoomName,
    pub sandbox: Timeline,
    pub players: Players,
    pub listeners: Listeners,
    pub clock: Clock,
    pub services: Arc<Services>,
    /// This rises whenever anything that a snapshot or a reply shows may have changed, be it only
    /// the tick or a pointer. What a saved file holds has [`Sandbox::revision`] instead.
    pub generation: u64,
    /// How many commands have built something in this scene, as opposed to playing with it.
    pub user_edits: u64,
    /// While this is true commands are refused, so that the room's last save misses none.
    pub is_closing: bool,
    step_times: StepTimes,
    /// The simulated time that ticks have fallen short by, in storms that slow the engine's time.
    slowed_seconds: f64,
    /// The `step` commands that are under way. The first is running.
    steps: VecDeque<PendingStep>,
}

struct PendingStep {
    connection: ConnectionId,
    ticks: u64,
    done: u64,
    /// What the reply lists after the last tick.
    reading: Option<Get>,
    cost: Cost,
    started: Instant,
    responder: Responder,
}

impl Simulation {
    pub fn new(
        name: RoomName,
        sandbox: Sandbox,
        gate: Arc<Gate>,
        paused: bool,
        services: Arc<Services>,
    ) -> Self {
        let mut simulation = Self {
            name,
            sandbox: Timeline::new(sandbox, services.history.clone()),
            players: Players::new(gate),
            clock: Clock::new(Instant::now(), services.snapshot_hz, paused),
            listeners: Listeners::default(),
            services,
            generation: 1,
            user_edits: 0,
            is_closing: false,
            step_times: StepTimes::default(),
            slowed_seconds: 0.0,
            steps: VecDeque::new(),
        };
        simulation.apply_sandbox_config();
        simulation
    }

    /// An empty room does not tick, unless it is `main`.
    pub fn is_idle(&self) -> bool {
        self.players.connections() == 0 && !self.name.is_main()
    }

    pub fn log(&self, player: PlayerId, deed: impl Display) {
        tracing::info!("{}: {} {deed}", self.name, self.players.label(player));
    }

    pub fn join(&mut self, request: JoinRequest) -> Option<(Joined, watch::Receiver<Standing>)> {
        if self.is_idle() {
            self.clock.skip_to(Instant::now());
        }
        let (connection, standing) = self.players.join(request)?;
        let player = standing.borrow().player.id;
        self.log(player, "joined");
        // The player's earlier connection may be a dead link that has yet to time out.
        self.stop_pointing(player);
        let (not_before, rate_limit) = (self.clock.last_stamp() + 1, self.services.rate_limit);
        Some((Joined { connection, not_before, rate_limit }, standing))
    }

    /// Ends a connection's grab and its `step`.
    pub fn interrupt(&mut self, connection: ConnectionId) {
        let player = self.players.player_of(connection);
        if let Some(player) = player.filter(|&player| self.players.is_pointing(player, connection))
        {
            self.stop_pointing(player);
        }
        self.end_steps_of(&[connection]);
    }

    pub fn leave(&mut self, connection: ConnectionId) {
        self.listeners.remove(connection);
        let Some(player) = self.players.player_of(connection) else { return };
        self.interrupt(connection);
        self.log(player, "left");
        self.players.leave(connection);
        self.generation += 1;
    }

    fn stop_pointing(&mut self, player: PlayerId) {
        self.generation += 1;
        self.release(player);
        self.players.set_cursor(player, None);
    }

    pub fn release(&mut self, player: PlayerId) {
        if self.sandbox.grabs.held_by(player).is_some() {
            self.sandbox.change(0, move |sandbox| sandbox.grabs.release(player));
        }
    }

    /// Notes that the caller has built something, which counts as unsaved work.
    pub fn note_work(&mut self, by: Caller) {
        self.user_edits += 1;
        self.players.gate.roster().note_work(by.player);
    }

    /// Brings the clock and the grabs into line with the sandbox's `time_scale` and `allow`.
    pub fn apply_sandbox_config(&mut self) {
        let config = self.sandbox.config().clone();
        self.clock.set_time_scale(config.time_scale, Instant::now());
        for holder in self.sandbox.grabs.holders() {
            if CommandKind::Grab.permit(self.players.role(holder), &config.allow).is_err() {
                self.release(holder);
            }
        }
    }

    /// Shows an edit of the image that the first scene was started on.
    pub fn reload_image(&mut self, image: ImageLayer) -> Result<(), Refusal> {
        if self.sandbox.loads() > 0 {
            return Err(Refusal::invalid("another scene has been loaded since"));
        }
        self.generation += 1;
        self.sandbox.replace(|sandbox| sandbox.set_image(image))
    }

    /// Pauses, and responds once the ticks have run or the step is cancelled.
    pub fn begin_step(&mut self, connection: ConnectionId, step: &Step, responder: Responder) {
        self.clock.pause();
        let started = Instant::now();
        let (ticks, reading) = (step.ticks.map_or(1, |ticks| ticks.0), step.reading());
        let cost = step.cost(&self.size());
        self.steps.push_back(PendingStep {
            connection,
            ticks,
            done: 0,
            reading,
            cost,
            started,
            responder,
        });
    }

    /// When the `step` that is running began, if there is one.
    pub fn stepping_since(&self) -> Option<Instant> {
        self.steps.front().map(|step| step.started)
    }

    pub fn cancel_steps(&mut self) {
        self.end_steps(|_| true);
    }

    pub fn end_steps_of(&mut self, connections: &[ConnectionId]) {
        self.end_steps(|step| connections.contains(&step.connection));
    }

    fn end_steps(&mut self, ends: impl Fn(&PendingStep) -> bool) {
        while let Some(step) = self.steps.iter().position(&ends).and_then(|i| self.steps.remove(i))
        {
            let outcome = match (step.ticks - step.done, &step.reading) {
                (0, None) => Ok(ReplyBody::Done {}),
                (0, Some(reading)) => self.sandbox.for_reading().get(reading, true),
                _ => Ok(ReplyBody::Cancelled { cancelled_after: step.done }),
            };
            match outcome {
                Ok(body) => {
                    step.responder.accept(self.sandbox.tick(), share(Box::new(|| body), step.cost))
                }
                Err(refusal) => step.responder.refuse(refusal),
            }
        }
    }

    /// Runs one tick, and returns how long the physics took.
    pub fn advance(&mut self) -> Duration {
        let (wants, began) = (|kind| self.listeners.wants(kind), self.time());
        let (wants_zones, wants_impacts) =
            (wants(WorldEventKind::Zone), wants(WorldEventKind::Impact));
        let mut report = Report { wants_zones, wants_impacts, events: Vec::new() };
        let (seconds, took) = self.sandbox.step(&mut report);
        self.slowed_seconds += TICK - seconds;
        self.step_times.record(took);
        self.publish_events(report.events, began);
        self.generation += 1;
        if let Some(step) = self.steps.front_mut() {
            step.done += 1;
            self.end_steps(|step| step.done == step.ticks);
        }
        took
    }

    /// `events` are those of the tick that has just ended, which `began` at that time.
    fn publish_events(&mut self, mut events: Vec<WorldEvent>, began: f64) {
        if !events.is_empty() {
            // Rounding must not put one after an event of the next tick.
            let ended = self.time();
            events
                .iter_mut()
                .filter_map(WorldEvent::time_mut)
                .for_each(|time| *time = ended.min(began + *time));
            self.listeners.publish(&events, self.steps.front().map(|step| step.connection));
        }
    }

    /// Keeps players from slowing the world, whose ticks take this share of their time.
    pub fn adapt_to_load(&mut self, load: f64) {
        if self.sandbox.minds_load(load)
            && let Some(relief) = self.sandbox.change(0, move |sandbox| sandbox.adapt_to_load(load))
        {
            tracing::info!(
                "{}: ticks took {load:.1} times their time, so the balls were slowed to {:.0}%, and \
                 {} of the players' were removed",
                self.name,
                100.0 * relief.speed,
                relief.removed
            );
        }
    }

    pub fn size(&self) -> RoomSize {
        self.sandbox.size(self.players.connections())
    }

    fn time(&self) -> f64 {
        self.sandbox.tick().0 as f64 / f64::from(TICKS_PER_SECOND) - self.slowed_seconds
    }

    pub fn stats(&mut self) -> impl FnOnce() -> Stats + use<> {
        let physical = self.sandbox.for_reading().stats();
        let time = self.time();
        let (clients, paused) = (self.players.connections(), self.clock.is_paused());
        let step_ms = self.step_times.summary();
        move || Stats { time, clients, paused, step_ms, ..physical() }
    }

    /// `micros` is the snapshot's timestamp.
    pub fn take_snapshot(&mut self, micros: u64) -> RawSnapshot {
        let Self { sandbox, clock, players, .. } = self;
        let scene = sandbox.scene();
        let settings = RoomSettings {
            scene: sandbox.loads(),
            preset: sandbox.preset(),
            size: sandbox.settings().size.into(),
            top: scene.top,
            gravity: scene.gravity.0,
            restitution: scene.restitution.0,
            friction: scene.friction.0,
            rolling_friction: scene.rolling_friction.0,
            collision: scene.collision,
            background: scene.background,
            air: sandbox.air(),
            pixels_per_meter: scene.pixels_per_meter.map(|scale| scale.0),
            view: scene.view.clone(),
            time_scale: sandbox.config().time_scale.0,
            paused: clock.is_paused(),
            locked: players.gate.roster().is_locked(),
            allow: sandbox.config().allow.clone(),
            interval_micros: clock.snapshot_interval().as_micros() as u32,
        };
        RawSnapshot {
            tick: sandbox.tick(),
            micros,
            clients: players.connections() as u32,
            settings: Arc::new(settings),
            terrain: sandbox.png().cloned(),
            paint: sandbox.paint().clone(),
            annotations: sandbox.for_reading().annotations(clock.is_paused()),
            balls: sandbox.balls.infos().clone(),
            poses: sandbox.for_reading().balls.poses(),
            cursors: Arc::new(players.cursors(|player| sandbox.grabs.held_by(player))),
        }
    }
}
