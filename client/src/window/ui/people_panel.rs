//! The People panel: who is here, and for a host the invites, the rules and the rooms.

mod invite;
mod players;
mod rooms;

use std::time::Duration;

use ballpit_protocol::{Command, CommandKind, command::Set};
use egui::Ui;
use egui_phosphor::regular as icon;

use super::{
    UiState,
    widgets::{Chip, chips, note, section, sentence, tabs},
};

const ROOMS_REFRESH: Duration = Duration::from_secs(1);

type Tab = fn(&mut Ui, &mut UiState);

pub fn show(ui: &mut Ui, state: &mut UiState) {
    if state.session.denial(CommandKind::Invite).is_some() {
        return players::show(ui, state);
    }
    // Only the server can say whether this host is one of the first room.
    state.queries.rooms.poll(state.session, ROOMS_REFRESH, &Command::Rooms);
    let all: [(Tab, &str); 4] = [
        (invite::show, "Invite"),
        (players::show, "Here"),
        (rules, "Rules"),
        (rooms::show, "Rooms"),
    ];
    let shown = all.len() - usize::from(!state.queries.is_host_of_main());
    tabs(ui, &all[..shown])(ui, state);
}

fn rules(ui: &mut Ui, UiState { session, history, settings, .. }: &mut UiState) {
    let Some(settings) = settings else { return };
    section(ui, "Players may");
    let kinds = CommandKind::switchable();
    let is_allowed = |kind: &CommandKind| settings.allow.contains(kind);
    let describe = |kind: CommandKind| {
        let mark = if is_allowed(&kind) { icon::CHECK } else { icon::PROHIBIT };
        Chip::with_icon(mark, &sentence(kind.name())).hint(meaning(kind)).on(is_allowed(&kind))
    };
    if let Some(flipped) = chips(ui, 2, &kinds, describe) {
        let allow = kinds.into_iter().filter(|kind| is_allowed(kind) != (*kind == flipped));
        history.set(session, Set { allow: Some(allow.collect()), ..Set::default() });
    }
    section(ui, "Newcomers");
    let lock = Chip::with_icon(icon::LOCK_SIMPLE, "Lock the room").on(settings.locked);
    if lock.show(ui, ui.available_width()) {
        history.set(session, Set { locked: Some(!settings.locked), ..Set::default() });
    }
    note(ui, "While it is locked, those who join can only watch.");
}

/// What a player does in the window with a command that can be switched off.
fn meaning(kind: CommandKind) -> &'static str {
    match kind {
        CommandKind::Spawn => "Add balls",
        CommandKind::Energize => "Kick a random ball",
        CommandKind::Reset => "Place the scene's balls again, for everyone",
        CommandKind::Remove => "Remove balls and parts",
        CommandKind::Edit => "Type a ball's numbers",
        CommandKind::Grab => "Hold and throw balls",
        CommandKind::Explode => "Blow balls apart",
        CommandKind::Paint => "Draw and erase terrain",
        CommandKind::Build => "Make, move and change parts",
        CommandKind::Undo => "Undo and redo their own work",
        _ => "",
    }
}
