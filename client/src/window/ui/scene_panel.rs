//! The Scene panel: presets, the laws of physics, and time.

use ballpit_protocol::{
    Command, CommandKind,
    command::{Load, Set},
    quantity::{Friction, Gravity, Restitution, RollingFriction, TimeScale},
    scene::Collision,
    stream::RoomSettings,
};
use egui::Ui;

use super::{
    Form, UiState, presets,
    slider::slider,
    timeline,
    widgets::{Chip, action_chips, chips, locked, note, section, sentence, tabs},
};
use crate::window::{
    action::Action,
    units::{Dimension, rounded},
};

const SPEEDS: [f64; 5] = [0.1, 0.25, 0.5, 1.0, 2.0];
/// A slider has this many steps.
const STEPS: f64 = 50.0;

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    Presets,
    Physics,
    Time,
}

pub fn show(ui: &mut Ui, state: &mut UiState) {
    let Some(settings) = state.settings.clone() else { return };
    let tab =
        tabs(ui, &[(Tab::Presets, "Presets"), (Tab::Physics, "Physics"), (Tab::Time, "Time")]);
    let denial = state.session.denial(CommandKind::Set).map(|denial| {
        let explain = |role| format!("only a host can change these, and you are a {role}");
        state.session.me().map_or(denial, |me| explain(me.role))
    });
    locked(ui, denial, |ui| {
        let set = match tab {
            Tab::Presets => return choose_preset(ui, state, &settings),
            Tab::Physics => laws(ui, state.form, &settings),
            Tab::Time => time(ui, state, &settings),
        };
        if set != Set::default() {
            state.history.set(state.session, set);
        }
    });
}

fn choose_preset(ui: &mut Ui, state: &mut UiState, settings: &RoomSettings) {
    if let Some(preset) = presets::gallery(ui, settings.preset) {
        let done = format!("Loaded {}", sentence(preset.name()));
        state.history.replace(state.session, &Command::Load(Load::Preset { preset }), Some(done));
    }
    if let Some(preset) = settings.preset {
        note(ui, &format!("{}.", preset.summary()));
    }
    action_chips(ui, state, &[Action::OpenFile, Action::ClearPaint]);
}

fn time(ui: &mut Ui, state: &mut UiState, settings: &RoomSettings) -> Set {
    action_chips(ui, state, &[Action::pause_or_resume(settings.paused), Action::Step]);
    section(ui, "Speed");
    let describe = |speed: f64| Chip::new(&format!("{speed}×")).on(speed == settings.time_scale);
    let time_scale = chips(ui, SPEEDS.len(), &SPEEDS, describe).map(TimeScale);
    timeline::show(ui, state);
    Set { time_scale, ..Set::default() }
}

/// Gives what the user has just changed.
fn laws(ui: &mut Ui, form: &mut Form, settings: &RoomSettings) -> Set {
    // With metres, gravity's sliders reach twice the Earth's.
    let pull = settings.pixels_per_meter.map_or(2_000.0, |scale| 20.0 * scale);
    let mut law = |title, value: f64, [least, most]: [f64; 2], dimension| {
        let typed = form.number(ui, title, value, dimension);
        ui.add_space(-6.0);
        let slid = slider(ui, ui.available_width(), ((value - least) / (most - least)) as f32);
        let snap = |share| least + (f64::from(share) * STEPS).round() / STEPS * (most - least);
        typed.or(slid.map(|share| rounded(snap(share), 6))).filter(|&new| new != value)
    };
    let [x, y] = settings.gravity;
    let down = law("Gravity", y, [-pull / 4.0, pull], Dimension::Acceleration).map(|y| [x, y]);
    let across = law("Sideways", x, [-pull / 2.0, pull / 2.0], Dimension::Acceleration);
    let restitution = law("Restitution", settings.restitution, [0.0, 1.0], Dimension::None);
    let friction = law("Friction", settings.friction, [0.0, 1.0], Dimension::None);
    let rolling = law("Rolling friction", settings.rolling_friction, [0.0, 0.5], Dimension::None);

    section(ui, "Collisions");
    let collision = chips(ui, 2, Collision::ALL, |collision| {
        let hint = match collision {
            Collision::Momentum => "Balls bounce by their masses, along the line between them",
            Collision::Swap => "Balls that meet exchange their whole velocities",
        };
        Chip::new(collision.name()).hint(hint).on(collision == settings.collision)
    });
    Set {
        gravity: down.or(across.map(|x| [x, y])).map(Gravity),
        restitution: restitution.map(Restitution),
        friction: friction.map(Friction),
        rolling_friction: rolling.map(RollingFriction),
        collision,
        ..Set::default()
    }
}
