//! The panels that list actions: the overlays with their switches, and the help.

use ballpit_protocol::scene::Overlay;
use egui::{Align2, CursorIcon, Rect, Sense, Ui, lerp, pos2, vec2};

use super::{
    theme::{self, ACCENT, BACKDROP, CORNER, HOVERED, MUTED, RAISED, TEXT},
    widgets::{figure, focus_ring, keycap, row, section},
};
use crate::window::{App, action::Action};

const GESTURES: [(&str, &str); 6] = [
    ("Add a ball", "click or tap"),
    ("Throw a ball", "drag it, let go"),
    ("Pour balls", "hold on empty space"),
    ("Inspect a ball", "right-click"),
    ("Zoom", "scroll or pinch"),
    ("Pan", "right-drag, two fingers"),
];

pub fn overlays(ui: &mut Ui, app: &mut App) {
    for &overlay in Overlay::ALL {
        let action = Action::Toggle(overlay);
        if switch(ui, action, app.overlays.contains(&overlay)) {
            app.perform(action);
        }
    }
}

/// A whole row that can be clicked, with a switch at its end.
fn switch(ui: &mut Ui, action: Action, is_on: bool) -> bool {
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 48.0), Sense::click());
    let (label, painter) = (action.label(), ui.painter());
    if response.hovered() {
        painter.rect_filled(rect, CORNER, RAISED);
    }
    let left = |x, y| rect.left_center() + vec2(x, y);
    let color = if is_on { ACCENT } else { MUTED };
    painter.text(left(18.0, 0.0), Align2::CENTER_CENTER, label.icon, theme::icon_font(20.0), color);
    painter.text(left(38.0, 0.0), Align2::LEFT_BOTTOM, label.title, theme::BODY, TEXT);
    painter.text(left(38.0, 2.0), Align2::LEFT_TOP, label.hint, theme::SMALL, MUTED);

    let track = Rect::from_center_size(rect.right_center() - vec2(24.0, 0.0), vec2(34.0, 20.0));
    let travel = ui.ctx().animate_bool(response.id, is_on);
    let knob = pos2(lerp(track.left() + 10.0..=track.right() - 10.0, travel), track.center().y);
    painter.rect_filled(track, 10, HOVERED.lerp_to_gamma(ACCENT, travel));
    painter.circle_filled(knob, 7.0, MUTED.lerp_to_gamma(BACKDROP, travel));
    focus_ring(ui, &response);
    response.on_hover_cursor(CursorIcon::PointingHand).clicked()
}

pub fn help(ui: &mut Ui, app: &App) {
    ui.spacing_mut().item_spacing.y = 4.0;
    section(ui, "Mouse and touch");
    for (what, how) in GESTURES {
        figure(ui, what, how);
    }
    for (heading, actions) in Action::shortcuts(app.is_paused()) {
        section(ui, heading);
        for label in actions.into_iter().map(Action::label) {
            row(ui, &format!("{}   {}", label.icon, label.title), |ui| keycap(ui, label.key));
        }
    }
}
