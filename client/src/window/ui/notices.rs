//! What the user is told in passing: the state of the connection and of time, hints, and notices.

use egui::{Align2, Color32, Context, LayerId, Order, Painter, Pos2, Rangef, Rect, Vec2, vec2};
use egui_phosphor::regular as icon;

use super::{
    Layout,
    layout::GAP,
    theme::{self, ACCENT, BLUE, GREEN, RED, SURFACE, TEXT},
    widgets::sentence,
};
use crate::{
    session::{Status, Tone},
    window::{App, action::Action},
};

/// In seconds, at the end of a notice's time.
const FADE: f32 = 0.25;
/// A world that fills less than this of an upright screen's height is better seen sideways.
const CRAMPED: f32 = 0.4;
/// In points.
const TEXT_WIDTH: Rangef = Rangef { min: 140.0, max: 440.0 };
/// In points, what a notice adds to its text: the icon and the padding.
const MARGINS: Vec2 = vec2(54.0, 18.0);

/// None of it takes clicks, so the world below stays within reach.
pub fn show(context: &Context, app: &App, layout: &Layout) {
    let App { session, tools, camera, .. } = app;
    let painter = context.layer_painter(LayerId::new(Order::Foreground, "notices".into()));
    let width = TEXT_WIDTH.clamp(layout.world.width() - MARGINS.x - 2.0 * GAP);
    let mut stack = Stack { painter, next: layout.notices, width };
    if session.snapshot().is_none() {
        stack.next = layout.world.center() - vec2(0.0, 40.0);
    }
    match (session.status(), session.settings()) {
        (Status::Offline(loss), _) => {
            let reason = sentence(&loss.reason);
            let next = if loss.lasting { "" } else { "\nTrying again…" };
            stack.add(icon::PLUGS, RED, &format!("{reason}{next}"), 1.0);
        }
        (_, None) => stack.add(icon::PLUGS_CONNECTED, ACCENT, "Connecting…", 1.0),
        _ if session.is_stalled() => {
            stack.add(icon::HOURGLASS, ACCENT, "Waiting for the server…", 1.0)
        }
        (_, Some(settings)) if settings.paused => stack.add(icon::PAUSE, BLUE, "Paused", 1.0),
        (_, Some(settings)) if settings.time_scale != 1.0 => {
            stack.add(icon::TIMER, BLUE, &format!("Speed {}×", settings.time_scale), 1.0);
        }
        _ => {}
    }
    if session.is_current() && tools.kit.needs_hint() && !layout.is_dock_covered {
        let label = Action::Use(tools.kit.tool).label();
        stack.add(label.icon, ACCENT, label.hint, 1.0);
        if (camera.to_screen() * camera.world()).height() < CRAMPED * layout.world.height()
            && layout.world.aspect_ratio() < 1.0
        {
            stack.add(icon::DEVICE_ROTATE, ACCENT, "Turn or pinch for a closer look.", 1.0);
        }
    }
    for notice in session.notices.showing(session.now()) {
        let (icon, color) = match notice.tone {
            Tone::News => (icon::CHECK_CIRCLE, GREEN),
            Tone::Trouble => (icon::WARNING_CIRCLE, ACCENT),
        };
        let opacity = ((notice.until - session.now()).as_secs_f32() / FADE).min(1.0);
        stack.add(icon, color, &sentence(&notice.text), opacity);
    }
}

struct Stack {
    painter: Painter,
    /// The middle of the next one's top edge.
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
