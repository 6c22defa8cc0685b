//! The Help panel: every gesture and key.

use egui::Ui;

use super::{
    UiState, bars,
    widgets::{action_chips, keycap, row, section, value_row},
};
use crate::window::{action::Action, panel::Panel};

const GESTURES: [(&str, &str); 7] = [
    ("Add a ball", "click or tap"),
    ("Throw a ball", "drag it, let go"),
    ("Pour balls", "hold on empty space"),
    ("Push a wall", "drag it with Grab"),
    ("Inspect", "right-click, or the lens"),
    ("Zoom", "scroll or pinch"),
    ("Pan", "right-drag, two fingers"),
];
const KEYBOARD_ONLY: [(&str, &str); 6] = [
    ("Move the pointer", "Arrows"),
    ("Press it", "A"),
    ("Pan", "Shift+arrows"),
    ("Zoom", "Shift+PgUp, PgDn"),
    ("Scroll a panel", "PgUp, PgDn"),
    ("Visit the controls", "Tab"),
];

pub fn show(ui: &mut Ui, state: &mut UiState) {
    ui.spacing_mut().item_spacing.y = 4.0;
    section(ui, "Mouse and touch");
    for (what, how) in GESTURES {
        value_row(ui, what, how);
    }
    // A narrow top bar has no room for this button.
    if ui.ctx().content_rect().width() < bars::COMPLETE {
        action_chips(ui, state, &[Action::Open(Panel::Network)]);
    }
    for (heading, actions) in Action::shortcuts(state.is_paused()) {
        section(ui, heading);
        for label in actions.into_iter().map(Action::label) {
            row(ui, &format!("{}   {}", label.icon, label.title), |ui| keycap(ui, label.key));
        }
    }
    section(ui, "Without a mouse");
    for (what, keys) in KEYBOARD_ONLY {
        row(ui, what, |ui| keycap(ui, keys));
    }
}
