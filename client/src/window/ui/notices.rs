//! Draws the stack of notices: the state of the connection and of time, hints, and toasts.

use egui::{Align2, Color32, Context, LayerId, Order, Painter, Pos2, Rangef, Rect, Vec2, vec2};
use egui_phosphor::regular as icon;

use super::{
    Layout, UiState,
    bars::ROOMY,
    layout::GAP,
    theme::{self, ACCENT, BLUE, GREEN, RED, SURFACE, TEXT},
    tray::part_icon,
    widgets::sentence,
};
use crate::{
    session::{ConnectionStatus, Severity},
    window::{
        action::Action,
        tools::{Tool, instruction},
    },
};

/// How long a notice takes to fade out, in seconds.
const FADE: f32 = 0.25;
/// A world that fills less than this of an upright screen's height is better seen sideways.
const CRAMPED: f32 = 0.4;
/// The range of a notice's text width, in points.
const TEXT_WIDTH: Rangef = Rangef { min: 140.0, max: 440.0 };
/// What a notice adds to the size of its text for the icon and the padding, in points.
const MARGINS: Vec2 = vec2(54.0, 18.0);

/// The stack starts at `top`. Notices take no clicks, so the world below stays within reach.
pub fn show(context: &Context, layout: &Layout, top: Pos2, state: &UiState) {
    let (session, tool_options) = (&*state.session, &*state.tool_options);
    let world = state.camera.to_screen() * state.camera.world();
    let painter = context.layer_painter(LayerId::new(Order::Foreground, "notices".into()));
    let width = TEXT_WIDTH.clamp(layout.world.width() - MARGINS.x - 2.0 * GAP);
    let mut stack = Stack { painter, next: top, width };
    if session.snapshot().is_none() {
        stack.next = layout.world.center() - vec2(0.0, 40.0);
    }
    match (session.status(), &state.settings) {
        (ConnectionStatus::Offline(disconnect), _) => {
            let reason = sentence(&disconnect.reason);
            let next = if disconnect.permanent { "" } else { "\nTrying again…" };
            stack.add(icon::PLUGS, RED, &format!("{reason}{next}"), 1.0);
        }
        (_, None) => stack.add(icon::PLUGS_CONNECTED, ACCENT, "Connecting…", 1.0),
        _ if let Some(task) = &state.busy_with => stack.add(icon::HOURGLASS, ACCENT, task, 1.0),
        _ if session.is_stalled() => {
            stack.add(icon::HOURGLASS, ACCENT, "Waiting for the server…", 1.0)
        }
        (_, Some(settings)) if settings.paused => stack.add(icon::PAUSE, BLUE, "Paused", 1.0),
        (_, Some(settings)) if settings.time_scale != 1.0 => {
            stack.add(icon::TIMER, BLUE, &format!("Speed {}×", settings.time_scale), 1.0);
        }
        _ => {}
    }
    // A panel acts on this room, and a narrow top bar has no space to name it.
    if state.panel.is_some() && !state.room.is_main() && layout.top_bar.width() < ROOMY {
        stack.add(icon::DOOR_OPEN, BLUE, &format!("Room {}", state.room), 1.0);
    }
    if session.is_current()
        && tool_options.needs_hint()
        && state.panel.is_none()
        && state.offer.is_none()
    {
        let label = Action::Use(tool_options.tool).label();
        match (tool_options.tool, tool_options.part) {
            (Tool::Build, kind) => stack.add(part_icon(kind), ACCENT, instruction(kind), 1.0),
            _ => stack.add(label.icon, ACCENT, label.hint, 1.0),
        }
        if world.height() < CRAMPED * layout.world.height() && layout.world.aspect_ratio() < 1.0 {
            stack.add(icon::DEVICE_ROTATE, ACCENT, "Turn or pinch for a closer look.", 1.0);
        }
    }
    for notice in session.notices.showing(session.now()) {
        let (icon, color) = match notice.severity {
            Severity::Info => (icon::CHECK_CIRCLE, GREEN),
            Severity::Warning => (icon::WARNING_CIRCLE, ACCENT),
        };
        let opacity = ((notice.until - session.now()).as_secs_f32() / FADE).min(1.0);
        stack.add(icon, color, &sentence(&notice.text), opacity);
    }
}

struct Stack {
    painter: Painter,
    /// The middle of the next notice's top edge.
    next: Pos2,
    width: f32,
}

impl Stack {
    fn add(&mut self, icon: &str, color: Color32, text: &str, opacity: f32) {
        let Self { painter, next, width } = self;
        painter.set_opacity(opacity);
        let text = painter.layout(text.to_owned(), theme::BODY, TEXT, *width);
        let rect: Rect = Align2::CENTER_TOP.anchor_size(*next, text.size() + MARGINS);
        painter.add(theme::card().fill(SURFACE).inner_margin(0).paint(rect));
        let middle = rect.left_center() + vec2(21.0, 0.0);
        painter.text(middle, Align2::CENTER_CENTER, icon, theme::icon_font(18.0), color);
        painter.galley(rect.min + vec2(39.0, 9.0), text, TEXT);
        next.y = rect.bottom() + GAP;
    }
}
