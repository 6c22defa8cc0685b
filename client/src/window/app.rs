//! One frame of the window: from input and the session's state to commands and shapes.

use std::{
    collections::BTreeSet,
    mem,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use ballpit_protocol::{
    Command,
    command::Spawn,
    scene::{Overlay, Top},
    stream::{RoomSettings, Snapshot},
};
use egui::{ClippedPrimitive, Context, CursorIcon, Event, RawInput, TexturesDelta, Vec2};

use super::{
    action::Action,
    camera::Camera,
    panel::Panel,
    platform_request::PlatformRequest,
    tools::{ToolContext, Tools},
    ui::{self, Layout, UiState, theme},
    world::{self, WorldPainter},
};
use crate::session::Session;

/// The factor by which one press of a bracket key resizes the brush.
const BRUSH_STEP: f32 = 1.25;

pub struct App {
    pub session: Session,
    pub(super) camera: Camera,
    pub(super) tools: Tools,
    overlays: BTreeSet<Overlay>,
    pub(super) panel: Option<Panel>,
    /// A scene file of recovered work, until the user has restored or dismissed it.
    pub(super) recovered: Option<PathBuf>,
    platform_requests: Vec<PlatformRequest>,
    context: Context,
    world: WorldPainter,
    /// The snapshot of the last frame, to tell what has changed.
    previous: Option<Snapshot>,
    last_activity: Duration,
}

/// What to put on the screen.
pub struct FrameOutput {
    /// The shapes, back to front. A callback among them is a [`super::Batch`].
    pub primitives: Vec<ClippedPrimitive>,
    pub(super) textures: TexturesDelta,
    pub(super) pixels_per_point: f32,
    pub(super) cursor: CursorIcon,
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
            overlays: BTreeSet::new(),
            panel: None,
            recovered: None,
            platform_requests: Vec::new(),
            context,
            world: WorldPainter::default(),
            previous: None,
            last_activity: Duration::ZERO,
        }
    }
}

impl App {
    /// `now` is on the clock of the session's events.
    pub fn frame(&mut self, mut input: RawInput, now: Duration) -> FrameOutput {
        input.time = Some(now.as_secs_f64());
        self.session.advance(now);
        if !input.events.is_empty() || self.tools.is_busy() {
            self.last_activity = now;
        }
        let context = self.context.clone();
        let output = context.run(input, |context| self.show(context));

        self.platform_requests.extend(self.session.results.saved.take().map(PlatformRequest::Save));
        FrameOutput {
            primitives: context.tessellate(output.shapes, output.pixels_per_point),
            textures: output.textures_delta,
            pixels_per_point: output.pixels_per_point,
            cursor: output.platform_output.cursor_icon,
            platform_requests: mem::take(&mut self.platform_requests),
            idle_for: now - self.last_activity,
        }
    }

    fn show(&mut self, context: &Context) {
        self.track_changes();
        let (screen, shape) = (context.content_rect(), self.camera.world().size());
        let layout = Layout::new(screen, shape, self.panel.is_some(), &self.overlays);
        let (events, seconds) = context.input(|input| (input.events.clone(), input.unstable_dt));
        self.camera.follow(layout.world, seconds);
        self.handle_keys(context, &events);

        let mut balls = world::balls(&self.session, &self.overlays);
        let Self { session, camera, tools, .. } = self;
        if let Some(snapshot) =
            session.playback().interpolation().map(|interpolation| interpolation.snapshot().clone())
        {
            let mut ctx = ToolContext { session, camera, snapshot: &snapshot, balls: &mut balls };
            if let Some(ball) = tools.update(context, &events, &mut ctx) {
                self.panel = Some(Panel::Inspector(ball));
            }
        }
        let view = world::WorldView {
            session: &self.session,
            camera: &self.camera,
            tools: &self.tools,
            overlays: &self.overlays,
            inspected: self.panel.and_then(Panel::ball),
            viewport: layout.world,
        };
        self.world.draw(context, &view, balls);

        let recovered = self.recovery_offer().map(Path::to_owned);
        let state = UiState {
            is_dragging: self.tools.is_busy(),
            session: &mut self.session,
            tool_options: &mut self.tools.options,
            overlays: &self.overlays,
            panel: self.panel,
            world: self.camera.to_screen() * self.camera.world(),
            recovered: recovered.as_deref(),
        };
        let output = ui::show(context, &layout, state);
        self.platform_requests.extend(output.platform_requests);
        output.actions.into_iter().for_each(|action| self.perform(action));
    }

    /// Resets the camera and the overlays on a new scene, and notes when anything last moved.
    fn track_changes(&mut self) {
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
        }
        let same = previous.is_some_and(|previous| {
            Arc::ptr_eq(&previous.motion, &snapshot.motion)
                && previous.cursors == snapshot.cursors
                && snapshot.paint.changed_since(&previous.paint).is_empty()
        });
        if !same {
            self.last_activity = self.session.now();
        }
    }

    fn handle_keys(&mut self, context: &Context, events: &[Event]) {
        // While a control has the keyboard focus, Enter and Space belong to it.
        let focused = context.wants_keyboard_input();
        for event in events.iter().filter(|event| !focused || matches!(event, Event::Text(_))) {
            if let Some(action) = Action::from_key(event, self.session.is_paused()) {
                self.perform(action);
            }
        }
    }

    /// The file of recovered work, unless the offer was answered or there is no server to load it.
    fn recovery_offer(&self) -> Option<&Path> {
        self.recovered.as_deref().filter(|_| self.session.is_current())
    }

    fn perform(&mut self, action: Action) {
        let command = match action {
            Action::Use(tool) => return self.tools.pick(tool, &mut self.session),
            Action::Undo => return self.tools.undo(&mut self.session),
            Action::Spawn => Command::Spawn(Spawn::Group(Box::default()).into()),
            Action::Energize => Command::Energize(Default::default()),
            Action::Reset => Command::Reset(Default::default()),
            Action::Pause => Command::Pause,
            Action::Resume => Command::Resume,
            Action::Step => Command::Step(Default::default()),
            Action::Fit => return self.camera.fit(),
            Action::Smaller => return self.tools.options.resize(1.0 / BRUSH_STEP),
            Action::Larger => return self.tools.options.resize(BRUSH_STEP),
            Action::Toggle(overlay) => return self.overlays = &self.overlays ^ &[overlay].into(),
            Action::Open(panel) => {
                return self.panel = (self.panel != Some(panel)).then_some(panel);
            }
            Action::Close if self.panel.is_some() => return self.panel = None,
            Action::Close | Action::DismissRecovery | Action::Restore
                if self.recovery_offer().is_none() =>
            {
                return;
            }
            Action::Close | Action::DismissRecovery => return self.recovered = None,
            Action::Restore => {
                return self
                    .platform_requests
                    .extend(self.recovered.take().map(PlatformRequest::Load));
            }
        };
        self.session.send(&command);
    }
}
