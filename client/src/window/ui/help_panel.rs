//! The Help panel: every gesture and key.

use egui::Ui;

use super::widgets::{keycap, row, section, value_row};
use crate::window::action::Action;

const GESTURES: [(&str, &str); 6] = [
    ("Add a ball", "click or tap"),
    ("Throw a ball", "drag it, let go"),
    ("Pour balls", "hold on empty space"),
    ("Inspect a ball", "right-click"),
    ("Zoom", "scroll or pinch"),
    ("Pan", "right-drag, two fingers"),
];

pub fn show(ui: &mut Ui, paused: bool) {
    ui.spacing_mut().item_spacing.y = 4.0;
    section(ui, "Mouse and touch");
    for (what, how) in GESTURES {
        value_row(ui, what, how);
    }
    for (heading, actions) in Action::shortcuts(paused) {
        section(ui, heading);
        for label in actions.into_iter().map(Action::label) {
            row(ui, &format!("{}   {}", label.icon, label.title), |ui| keycap(ui, label.key));
        }
    }
}
