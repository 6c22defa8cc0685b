//! One frame of the window: from input and the session's state to commands and shapes.

mod perform;

use std::{collections::BTreeSet, mem, path::PathBuf, sync::Arc, time::Duration};

use ballpit_protocol::{
    Command, Role,
    command::Load,
    identity::RoomName,
    scene::{Overlay, Top},
    stream::{Area, RoomSettings, Snapshot, View},
};
use egui::{
    ClippedPrimitive, Context, CursorIcon, Event, Key, OutputCommand, RawInput, Rect,
    TexturesDelta, Vec2,
};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    action::Action,
    batch::Capsule,
    camera::Camera,
    files::NewFile,
    history::History,
    measurements::{Measurements, Subject},
    panel::Panel,
    platform_request::{PlatformEvent, PlatformRequest},
    tools::{Inspection, Tool, ToolContext, Tools},
    trails::Trails,
    ui::{self, Focus, Form, Layout, LayoutNeeds, Offer, PanelQueries, UiOutput, UiState, theme},
    velocities::PausedVelocities,
    world::{self, WorldPainter},
};
use crate::session::{ConnectionStatus, RequestId, RequestStatus, Session, Severity};

pub struct App {
    pub session: Session,
    pub(super) camera: Camera,
    pub(super) tools: Tools,
    pub(super) panel: Option<Panel>,
    /// A scene file of recovered work, until the user has restored or dismissed it.
    pub(super) recovered: Option<PathBuf>,
    pub(super) measurements: Measurements,
    pub(super) context: Context,
    room: RoomName,
    history: History,
    overlays: BTreeSet<Overlay>,
    /// What the inspector shows, while it is open.
    selected: Option<Subject>,
    trails: Trails,
    paused_velocities: PausedVelocities,
    queries: PanelQueries,
    form: Form,
    /// The name of the file that is being read, and its `load` once that has been sent.
    loading: Option<(String, Option<RequestId>)>,
    saving: Option<RequestId>,
    /// The name that the user has asked for, which is remembered only if the server takes it.
    renaming: Option<(RequestId, String)>,
    wants_picture: bool,
    platform_requests: Vec<PlatformRequest>,
    /// Input that waits for the next frame.
    deferred: Vec<Event>,
    world: WorldPainter,
    /// The snapshot and the role of the last frame, to tell what has changed.
    previous: Option<Snapshot>,
    previous_role: Option<Role>,
    last_activity: Duration,
}

/// What to put on the screen.
pub struct FrameOutput {
    /// The shapes, back to front. A callback among them is a [`super::Batch`].
    pub primitives: Vec<ClippedPrimitive>,
    /// The same before they became triangles, in which tests find the controls by their text.
    #[cfg(test)]
    pub(super) shapes: Vec<egui::epaint::ClippedShape>,
    pub(super) textures: TexturesDelta,
    pub(super) pixels_per_point: f32,
    pub(super) cursor: CursorIcon,
    #[cfg_attr(not(target_arch = "wasm32"), allow(dead_code, reason = "only a page can be left"))]
    pub(super) focus: Focus,
    /// The part of the screen to save as a picture, once it is drawn.
    pub(super) capture: Option<Rect>,
    pub(super) platform_requests: Vec<PlatformRequest>,
    /// How long it is since anything moved, or the user did anything.
    pub(super) idle_for: Duration,
}

impl Default for App {
    fn default() -> Self {
        let context = Context::default();
        theme::install(&context);
        Self {
            session: Session::default(),
            camera: Camera::new(Vec2::splat(1.0), Top::Closed),
            tools: Tools::default(),
            panel: None,
            recovered: None,
            measurements: Measurements::default(),
            context,
            room: RoomName::main(),
            history: History::default(),
            overlays: BTreeSet::new(),
            selected: None,
            trails: Trails::default(),
            paused_velocities: PausedVelocities::default(),
            queries: PanelQueries::default(),
            form: Form::default(),
            loading: None,
            saving: None,
            renaming: None,
            wants_picture: false,
            platform_requests: Vec::new(),
            deferred: Vec::new(),
            world: WorldPainter::default(),
            previous: None,
            previous_role: None,
            last_activity: Duration::ZERO,
        }
    }
}

impl App {
    /// Forgets the room that was shown. The session's events now come from this one.
    pub(super) fn enter_room(&mut self, room: RoomName) {
        let (context, world) = (self.context.clone(), mem::take(&mut self.world));
        let (panel, recovered) = (self.panel, self.recovered.take());
        *self = Self { room, context, world, panel, recovered, ..Self::default() };
    }

    pub(super) fn handle(&mut self, event: PlatformEvent) {
        self.last_activity = self.session.now();
        match event {
            PlatformEvent::Reading(name) => self.loading = Some((name, None)),
            PlatformEvent::Read(Ok(scene)) => {
                let name = self.loading.take().map_or("the scene".into(), |(name, _)| name);
                let load = Command::Load(Load::Scene { scene });
                let request =
                    self.history.replace(&mut self.session, &load, Some(format!("Loaded {name}")));
                self.loading = request.map(|request| (name, Some(request)));
            }
            PlatformEvent::Read(Err(refusal)) => {
                self.loading = None;
                self.session.notify(Severity::Warning, refusal);
            }
            PlatformEvent::Saved(Ok(place)) => {
                self.session.notify(Severity::Info, format!("Saved {place}"));
            }
            PlatformEvent::Saved(Err(reason)) => {
                self.session.notify(Severity::Warning, format!("cannot save: {reason}"));
            }
            PlatformEvent::Pasted(text) => self.deferred.push(Event::Paste(text)),
            PlatformEvent::Answered(text) => self.form.answer = Some(text),
        }
    }

    /// `now` is on the clock of the session's events.
    pub fn frame(&mut self, mut input: RawInput, now: Duration) -> FrameOutput {
        input.time = Some(now.as_secs_f64());
        input.events.splice(..0, mem::take(&mut self.deferred));
        self.defer_input(&mut input.events, now);
        self.session.advance(now);
        if !input.events.is_empty() || self.tools.is_busy() {
            self.last_activity = now;
        }
        self.finish_requests();
        let (context, is_picture) = (self.context.clone(), mem::take(&mut self.wants_picture));
        // egui moves the focus as it reads the keys, which were meant for where it was.
        let focus = Focus::of(&context);
        let output = context.run(input, |context| self.show(context, focus, is_picture));

        for command in output.platform_output.commands {
            if let OutputCommand::CopyText(text) = command {
                self.platform_requests.push(PlatformRequest::Copy(text));
            }
        }
        let shown = self.camera.to_screen() * self.camera.ball_bounds();
        FrameOutput {
            #[cfg(test)]
            shapes: output.shapes.clone(),
            primitives: context.tessellate(output.shapes, output.pixels_per_point),
            textures: output.textures_delta,
            pixels_per_point: output.pixels_per_point,
            cursor: output.platform_output.cursor_icon,
            focus: Focus::of(&context),
            capture: is_picture.then(|| shown.intersect(self.camera.viewport())),
            platform_requests: mem::take(&mut self.platform_requests),
            idle_for: now.saturating_sub(self.last_activity),
        }
    }

    /// Keeps for a later frame the events whose field or value is not there yet.
    fn defer_input(&mut self, events: &mut Vec<Event>, now: Duration) {
        let held = self.form.hold_keys(events, now);
        let keys = ui::defer_keys_after_focus_change(events);
        self.deferred = [ui::defer_press_after_typing(&self.context, events), keys, held].concat();
    }

    /// Does what waits for a reply.
    fn finish_requests(&mut self) {
        #[derive(Deserialize)]
        struct Saved<'a> {
            #[serde(borrow)]
            scene: &'a RawValue,
        }
        if let Some(Saved { scene }) = self.saving.and_then(|request| self.session.reply(request)) {
            let file = NewFile { name: "ballpit.json".into(), bytes: format!("{scene}\n").into() };
            self.platform_requests.push(PlatformRequest::Save(file));
        }
        let is_over = |request| self.session.request_status(request) != RequestStatus::Pending;
        self.loading.take_if(|(_, request)| request.is_some_and(is_over));
        self.saving.take_if(|request| is_over(*request));
        if let Some((request, name)) = self.renaming.take_if(|(request, _)| is_over(*request))
            && !self.session.request_status(request).has_failed()
        {
            self.platform_requests.push(PlatformRequest::RememberName(name));
        }
        self.history.advance(&mut self.session);
    }

    fn show(&mut self, context: &Context, focus: Focus, is_picture: bool) {
        self.track_changes();
        let (events, seconds) = context.input(|input| (input.events.clone(), input.unstable_dt));
        self.handle_keys(&events, focus);
        self.selected.take_if(|_| self.panel != Some(Panel::Inspector));
        let charts = ui::charts(&self.overlays, &self.measurements);
        let needs = LayoutNeeds {
            shape: self.camera.world().size(),
            panel: self.panel.is_some(),
            tray: self.tools.options.tool.has_options(),
            charts: charts.len(),
        };
        let layout = Layout::new(context.content_rect(), needs);
        self.camera.ease(layout.world, seconds);

        let mut balls = world::balls(&self.session, &self.overlays);
        self.use_tools(context, &events, focus, &mut balls);
        self.report_view(context, &balls);
        let view = world::WorldView {
            session: &self.session,
            camera: &self.camera,
            tools: &self.tools,
            overlays: &self.overlays,
            selected: self.selected.as_ref(),
            measurements: &self.measurements,
            trails: &self.trails,
            paused_velocities: &self.paused_velocities,
            is_picture,
            viewport: layout.world,
        };
        self.world.draw(context, &view, balls);

        self.measurements.poll_subjects(&mut self.session, self.selected.as_ref());
        let state = UiState {
            settings: self.history.settings.current(&self.session),
            offer: self.offer(),
            busy_with: match (&self.loading, self.saving) {
                (Some((name, _)), _) => Some(format!("Loading {name}…")),
                (None, saving) => saving.map(|_| "Saving…".into()),
            },
            session: &mut self.session,
            history: &mut self.history,
            measurements: &mut self.measurements,
            queries: &mut self.queries,
            form: &mut self.form,
            tool_options: &mut self.tools.options,
            overlays: &self.overlays,
            charts: &charts,
            panel: self.panel,
            selected: self.selected.as_ref(),
            trails: &self.trails,
            camera: &self.camera,
            room: &self.room,
            is_picture,
            output: UiOutput::default(),
        };
        let output = ui::show(context, &layout, state);
        self.platform_requests.extend(output.platform_requests);
        self.renaming = output.renaming.or(self.renaming.take());
        self.selected = output.selected.or(self.selected.take());
        output.actions.into_iter().for_each(|action| self.perform(action));
    }

    fn use_tools(
        &mut self,
        context: &Context,
        events: &[Event],
        focus: Focus,
        balls: &mut [Capsule],
    ) {
        let Self { session, history, camera, tools, selected, .. } = self;
        let Some(snapshot) = session.playback().interpolation().map(|it| it.snapshot().clone())
        else {
            return;
        };
        let (snapshot, selected) = (&snapshot, selected.as_ref());
        let mut ctx = ToolContext { session, history, camera, snapshot, balls, selected };
        let has_keys = matches!(focus, Focus::None | Focus::World);
        if let Some(Inspection { subject, is_new_text }) =
            tools.update(context, events, has_keys, &mut ctx)
        {
            if is_new_text {
                self.form.await_field(ui::TEXT_FIELD, self.session.now());
            }
            (self.panel, self.selected) = (Some(Panel::Inspector), Some(subject));
        }
        self.trails.extend(snapshot, balls, self.camera.scale());
        match self.camera.following.and_then(|ball| snapshot.index_of(ball)) {
            // The pointer would chase a ball that it holds.
            Some(_) if self.tools.is_busy() => {}
            Some(index) => self.camera.look_at(balls[index].from),
            None => self.camera.following = None,
        }
    }

    /// Tells the server which part of the world shows, and asks for what the arrows there need.
    fn report_view(&mut self, context: &Context, balls: &[Capsule]) {
        let screen = context.content_rect();
        let visible = self.camera.to_screen().inverse() * screen;
        let area = self
            .previous
            .as_ref()
            .map(|_| Area { min: visible.min.into(), max: visible.max.into() });
        let pixels = <[f32; 2]>::from(screen.size() * context.pixels_per_point());
        self.session.set_view(View { screen: pixels.map(|side| side.round() as u32), area });
        if self.session.is_paused() && self.overlays.contains(&Overlay::Velocity) {
            self.paused_velocities.poll(&mut self.session, balls, visible);
        } else {
            self.paused_velocities = PausedVelocities::default();
        }
    }

    /// Starts afresh on a new scene or role, and notes when anything last moved.
    fn track_changes(&mut self) {
        let role = self.session.me().map(|me| me.role).or(self.previous_role);
        let was_viewer = mem::replace(&mut self.previous_role, role) == Some(Role::Viewer);
        if was_viewer != (role == Some(Role::Viewer)) {
            self.tools.options.tool = if was_viewer { Tool::Grab } else { Tool::Inspect };
        }

        let Some(snapshot) = self.session.snapshot().cloned() else { return };
        let previous = self.previous.replace(snapshot.clone());
        // A server that has restarted counts its scenes from zero again.
        let identity = |settings: &RoomSettings| {
            (settings.scene, settings.size, settings.top, settings.view.clone())
        };
        if previous
            .as_ref()
            .is_none_or(|previous| identity(&previous.settings) != identity(&snapshot.settings))
        {
            self.overlays = snapshot.settings.view.iter().copied().collect();
            let size = snapshot.settings.size.map(|side| side as f32);
            self.camera = Camera::new(size.into(), snapshot.settings.top);
            self.measurements = Measurements::default();
            self.panel.take_if(|panel| *panel == Panel::Inspector);
            self.tools.forget_strokes(None);
        }
        let same = previous.is_some_and(|previous| {
            Arc::ptr_eq(&previous.motion, &snapshot.motion)
                && previous.cursors == snapshot.cursors
                && Arc::ptr_eq(&previous.annotations.states, &snapshot.annotations.states)
                && snapshot.paint.changed_since(&previous.paint).is_empty()
        });
        if !same {
            self.last_activity = self.session.now();
        }
    }

    fn handle_keys(&mut self, events: &[Event], focus: Focus) {
        for event in events {
            let &Event::Key { key, pressed: true, modifiers, .. } = event else { continue };
            match (focus, key) {
                (Focus::Text, Key::V) if modifiers.command => {
                    self.platform_requests.push(PlatformRequest::Paste);
                }
                (Focus::Text, Key::C) if modifiers.command => self.deferred.push(Event::Copy),
                (Focus::Text, Key::X) if modifiers.command => self.deferred.push(Event::Cut),
                (Focus::Text, Key::O | Key::S) if modifiers.command => self.perform_key(event),
                (Focus::Text, _) | (Focus::Control, Key::Enter | Key::Space) => {}
                _ => self.perform_key(event),
            }
        }
    }

    fn perform_key(&mut self, event: &Event) {
        let is_paused = self.history.settings.current(&self.session).is_some_and(|it| it.paused);
        Action::from_key(event, is_paused).into_iter().for_each(|action| self.perform(action));
    }

    fn offer(&self) -> Option<Offer> {
        if !self.session.is_current() {
            let is_shut_out =
                matches!(self.session.status(), ConnectionStatus::Offline(it) if it.permanent);
            let may_leave = !self.room.is_main() && self.queries.is_host_of_main();
            return (is_shut_out && may_leave).then_some(Offer::Leave);
        }
        let take_back = self.history.offer(&self.session).map(|done| Offer::TakeBack(done.into()));
        take_back.or(self.recovered.clone().filter(|_| self.room.is_main()).map(Offer::Restore))
    }
}
