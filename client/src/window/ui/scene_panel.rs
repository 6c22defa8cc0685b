//! The Scene panel: presets, time, physics, and what players may do.

use ballpit_protocol::{
    Command, CommandKind, Preset,
    command::{Load, Set},
    quantity::{Gravity, Restitution, TimeScale},
    scene::Collision,
    stream::RoomSettings,
};
use egui::{RichText, Ui};
use egui_phosphor::regular as icon;

use super::{
    theme::ACCENT,
    widgets::{Chip, chips, note, section, sentence, setting},
};
use crate::{session::Session, window::action::Action};

const SPEEDS: [f64; 5] = [0.1, 0.25, 0.5, 1.0, 2.0];

/// Gives the action whose button was clicked.
pub fn show(ui: &mut Ui, session: &mut Session) -> Option<Action> {
    let settings = session.settings().cloned()?;
    let mut clicked = None;
    let denial = session.denial(CommandKind::Set);
    if let Some(denial) = &denial {
        let text = session.me().map_or(sentence(denial), |me| {
            format!("Only a host can change these, and you are a {}.", me.role)
        });
        ui.label(RichText::new(format!("{}  {text}", icon::LOCK_SIMPLE)).small().color(ACCENT));
    }
    ui.add_enabled_ui(denial.is_none(), |ui| {
        section(ui, "Presets");
        let describe = |preset: Preset| Chip::new(preset.name()).hint(preset.summary());
        if let Some(preset) = chips(ui, 3, Preset::ALL, describe) {
            session.send(&Command::Load(Load::Preset { preset }));
        }

        section(ui, "Time");
        let describe = |action: Action| Chip::with_icon(action.label().icon, action.label().title);
        clicked = chips(ui, 2, &[Action::pause_or_resume(settings.paused), Action::Step], describe);
        let set = edit_settings(ui, &settings);
        if set != Set::default() {
            session.send(&Command::Set(set));
        }
    });

    section(ui, "This sandbox");
    let describe = |command: &Command| match command {
        Command::Save => Chip::with_icon(icon::DOWNLOAD_SIMPLE, "Save scene"),
        _ => Chip::with_icon(icon::BROOM, "Clear paint"),
    };
    let commands = [&Command::Save, &Command::ClearPaint];
    if let Some(command) = chips(ui, 2, &commands[..1 + usize::from(denial.is_none())], describe) {
        session.send(command);
    }
    if denial.is_none() {
        note(ui, "To load a PNG or a scene file, drop it here.");
    }
    clicked
}

/// Shows the controls of the settings, and gives what the user has just changed.
fn edit_settings(ui: &mut Ui, settings: &RoomSettings) -> Set {
    let describe = |speed: f64| Chip::new(&format!("{speed}×")).on(speed == settings.time_scale);
    let time_scale = chips(ui, SPEEDS.len(), &SPEEDS, describe).map(TimeScale);

    section(ui, "Physics");
    let [x, y] = settings.gravity;
    let pull = |value: f64| format!("{value:.0} px/s²");
    let down = setting(ui, "Gravity", y, (-500.0..=2_000.0, 50.0), pull).map(|y| [x, y]);
    let across = setting(ui, "Sideways", x, (-1_000.0..=1_000.0, 50.0), pull).map(|x| [x, y]);
    let restitution =
        setting(ui, "Restitution", settings.restitution, (0.0..=1.0, 0.01), |e| format!("{e:.2}"));
    let collision = chips(ui, 2, Collision::ALL, |collision| {
        let hint = match collision {
            Collision::Momentum => "Balls bounce by their masses, along the line between them",
            Collision::Swap => "Balls that meet exchange their whole velocities",
        };
        Chip::new(collision.name()).hint(hint).on(collision == settings.collision)
    });

    section(ui, "Players may");
    let kinds = CommandKind::switchable();
    let flipped =
        chips(ui, 3, &kinds, |kind| Chip::new(kind.name()).on(settings.allow.contains(&kind)));
    let allow = flipped.map(|flipped| {
        kinds
            .into_iter()
            .filter(|kind| settings.allow.contains(kind) != (*kind == flipped))
            .collect()
    });

    let (gravity, restitution) = (down.or(across).map(Gravity), restitution.map(Restitution));
    Set { gravity, restitution, collision, time_scale, allow, ..Set::default() }
}
