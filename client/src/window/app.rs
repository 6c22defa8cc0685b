//! One frame of the window: from input and the session's state to commands and shapes.

use std::{collections::BTreeSet, mem, sync::Arc, time::Duration};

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
    tools::{Toolbox, Workbench},
    ui::{self, Layout, Panel, theme},
    world::{self, World},
};
use crate::session::Session;

/// What one press of a bracket key does to the brush.
const BRUSH_STEP: f32 = 1.25;

pub struct App {
    pub session: Session,
    pub(super) camera: Camera,
    pub(super) tools: Toolbox,
    pub(super) overlays: BTreeSet<Overlay>,
    pub(super) panel: Option<Panel>,
    pub(super) errands: Vec<Errand>,
    context: Context,
    world: World,
    /// The snapshot of the last frame, to tell what has changed.
    seen: Option<Snapshot>,
    last_stir: Duration,
}

/// What to put on the screen.
pub struct Frame {
    /// Back to front. A callback among them is a [`super::Batch`].
    pub primitives: Vec<ClippedPrimitive>,
    pub(super) textures: TexturesDelta,
    pub(super) pixels_per_point: f32,
    pub(super) cursor: CursorIcon,
    pub(super) errands: Vec<Errand>,
    /// How long it is since anything moved, or the user did anything.
    pub(super) still_for: Duration,
}

/// What only the platform can do.
pub(super) enum Errand {
    Copy(String),
    /// The text of a scene file.
    Save(String),
    /// Ask the user for a name, and join again under it.
    #[cfg(target_arch = "wasm32")]
    Rename,
}

impl Default for App {
    fn default() -> Self {
        let context = Context::default();
        theme::install(&context);
        Self {
            session: Session::default(),
            camera: Camera::new(Vec2::splat(1.0), Top::Closed),
            tools: Toolbox::default(),
            overlays: BTreeSet::new(),
            panel: None,
            errands: Vec::new(),
            context,
            world: World::default(),
            seen: None,
            last_stir: Duration::ZERO,
        }
    }
}

impl App {
    /// `now` is on the clock of the session's events.
    pub fn frame(&mut self, mut input: RawInput, now: Duration) -> Frame {
        input.time = Some(now.as_secs_f64());
        self.session.advance(now);
        if !input.events.is_empty() || self.tools.is_busy() {
            self.last_stir = now;
        }
        let context = self.context.clone();
        let output = context.run(input, |context| self.show(context));

        self.errands.extend(self.session.readings.saved.take().map(Errand::Save));
        Frame {
            primitives: context.tessellate(output.shapes, output.pixels_per_point),
            textures: output.textures_delta,
            pixels_per_point: output.pixels_per_point,
            cursor: output.platform_output.cursor_icon,
            errands: mem::take(&mut self.errands),
            still_for: now - self.last_stir,
        }
    }

    fn show(&mut self, context: &Context) {
        self.notice_changes();
        let (screen, shape) = (context.content_rect(), self.camera.world().size());
        let layout = Layout::new(screen, shape, self.panel.is_some(), &self.overlays);
        let (events, seconds) = context.input(|input| (input.events.clone(), input.unstable_dt));
        self.camera.follow(layout.world, seconds);
        self.take_keys(context, &events);

        let mut balls = world::balls(&self.session, &self.overlays);
        let Self { session, camera, tools, .. } = self;
        if let Some(snapshot) = session.playback().moment().map(|moment| moment.snapshot().clone())
        {
            let mut bench = Workbench { session, camera, snapshot: &snapshot, balls: &mut balls };
            if let Some(ball) = tools.work(context, &events, &mut bench) {
                self.panel = Some(Panel::Ball(ball));
            }
        }
        let view = world::View {
            session: &self.session,
            camera: &self.camera,
            tools: &self.tools,
            overlays: &self.overlays,
            inspected: self.panel.and_then(Panel::ball),
            frame: layout.world,
        };
        self.world.draw(context, &view, balls);
        ui::show(context, self, &layout);
    }

    /// Starts afresh on a new scene, and keeps track of whether anything moves.
    fn notice_changes(&mut self) {
        let Some(snapshot) = self.session.snapshot().cloned() else { return };
        let seen = self.seen.replace(snapshot.clone());
        // A server that has restarted counts its scenes from zero again.
        let identity = |settings: &RoomSettings| {
            (settings.scene, settings.size, settings.top, settings.view.clone())
        };
        if seen.as_ref().is_none_or(|seen| identity(&seen.settings) != identity(&snapshot.settings))
        {
            self.overlays = snapshot.settings.view.iter().copied().collect();
            let size = snapshot.settings.size.map(|side| side as f32);
            self.camera = Camera::new(size.into(), snapshot.settings.top);
        }
        let same = seen.is_some_and(|seen| {
            Arc::ptr_eq(&seen.motion, &snapshot.motion)
                && seen.cursors == snapshot.cursors
                && snapshot.paint.changed_since(&seen.paint).is_empty()
        });
        if !same {
            self.last_stir = self.session.now();
        }
    }

    fn take_keys(&mut self, context: &Context, events: &[Event]) {
        // Enter and Space belong to a control that Tab has led to.
        let focused = context.wants_keyboard_input();
        for event in events.iter().filter(|event| !focused || matches!(event, Event::Text(_))) {
            if let Some(action) = Action::of(event, self.is_paused()) {
                self.perform(action);
            }
        }
    }

    pub(super) fn is_paused(&self) -> bool {
        self.session.settings().is_some_and(|settings| settings.paused)
    }

    /// Why the user may not do this now.
    pub(super) fn obstacle(&self, action: Action) -> Option<String> {
        self.session.obstacle(action.kind()?)
    }

    pub(super) fn perform(&mut self, action: Action) {
        let command = match action {
            Action::Use(tool) => return self.tools.pick(tool, &mut self.session),
            Action::Undo => return self.tools.undo(&mut self.session),
            Action::Spawn => Command::Spawn(Spawn::Group(Box::default())),
            Action::Energize => Command::Energize(Default::default()),
            Action::Reset => Command::Reset(Default::default()),
            Action::Pause => Command::Pause,
            Action::Resume => Command::Resume,
            Action::Step => Command::Step(Default::default()),
            Action::Fit => return self.camera.fit(),
            Action::Smaller => return self.tools.kit.resize(1.0 / BRUSH_STEP),
            Action::Larger => return self.tools.kit.resize(BRUSH_STEP),
            Action::Toggle(overlay) => return self.overlays = &self.overlays ^ &[overlay].into(),
            Action::Open(panel) => {
                return self.panel = (self.panel != Some(panel)).then_some(panel);
            }
            Action::Close => return self.panel = None,
        };
        self.session.send(&command);
    }
}
