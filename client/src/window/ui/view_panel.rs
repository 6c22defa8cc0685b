//! The View panel: a switch for each overlay.

use ballpit_protocol::scene::Overlay;
use egui::{Align2, CursorIcon, Rect, Sense, Ui, lerp, pos2, vec2};

use super::{
    UiState,
    theme::{self, ACCENT, BACKDROP, CORNER, HOVERED, MUTED, RAISED, TEXT},
    widgets::{action_chips, note},
};
use crate::window::action::Action;

pub fn show(ui: &mut Ui, state: &mut UiState) {
    for &overlay in Overlay::ALL {
        let action = Action::Toggle(overlay);
        if switch(ui, action, state.overlays.contains(&overlay)) {
            state.output.actions.push(action);
        }
    }
    note(ui, "To plot one ball or a part's reading, inspect it.");
    action_chips(ui, state, &[Action::Fit, Action::SavePicture]);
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
    response.on_hover_cursor(CursorIcon::PointingHand).clicked()
}
