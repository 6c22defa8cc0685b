//! Who is here, the user's own name, and what a host can do about the others.

use std::time::Duration;

use ballpit_protocol::{
    Command, PlayerId, Role,
    command::{Kick, Rename, SetRole, Undo},
    identity::Player,
    text::Name,
};
use egui::Ui;
use egui_phosphor::regular as icon;

use crate::{
    session::Session,
    window::{
        batch::color32,
        history::History,
        ui::{
            UiState,
            widgets::{Chip, chips, count, expanding_row, list_row, note, section},
        },
    },
};

const REFRESH: Duration = Duration::from_secs(1);
/// Players beyond this many are only counted.
const MAX_LISTED: usize = 100;

pub fn show(ui: &mut Ui, UiState { session, history, queries, form, output, .. }: &mut UiState) {
    let Some(me) = session.me().cloned() else { return };
    if let Some(name) = form.text::<Name>(ui, "Your name", &me.name) {
        let text = name.to_string();
        output.renaming = session.send(&Command::Rename(Rename { name })).map(|it| (it, text));
    }
    // A longer list costs the server more to write, so it is asked for less often.
    let present = queries.players.answer.as_ref().map_or(0, |list| list.players.len());
    queries.players.poll(session, REFRESH * (1 + present as u32 / 1_000), &Command::Players);
    let Some(list) = &queries.players.answer else { return };

    section(ui, &count(list.players.len(), "person here", "people here"));
    list_row(ui, Some(color32(me.color)), &me.name, &format!("you, {}", me.role), false);
    let mut row = |ui: &mut Ui, player: &Player, is_here| {
        let (color, role) = (Some(color32(player.color)), player.role.name());
        if me.role != Role::Host {
            list_row(ui, color, &player.name, role, false);
        } else if expanding_row(ui, player.id, color, &player.name, role) {
            moderate(ui, session, history, player, is_here);
        }
    };
    let others = list.players.iter().filter(|player| player.id != me.id);
    others.take(MAX_LISTED).for_each(|player| row(ui, player, true));
    if let Some(more @ 1..) = list.players.len().checked_sub(MAX_LISTED + 1) {
        note(ui, &format!("and {}", count(more, "other", "others")));
    }
    if !list.left.is_empty() {
        section(ui, "Have left");
    }
    list.left.iter().take(MAX_LISTED).for_each(|player| row(ui, player, false));
}

fn moderate(ui: &mut Ui, session: &mut Session, history: &mut History, of: &Player, is_here: bool) {
    let player: PlayerId = of.id;
    let describe = |role: Role| Chip::new(role.name()).on(role == of.role);
    if let Some(role) = chips(ui, Role::ALL.len(), Role::ALL, describe) {
        session.send(&Command::SetRole(SetRole { player, role }));
    }
    if !is_here {
        note(ui, "Giving a role to somebody who was removed lets them come back.");
    }
    let describe = |kicks| match kicks {
        true => Chip::with_icon(icon::USER_MINUS, "Remove")
            .hint("Closes their window's link, and keeps them out"),
        false => Chip::with_icon(icon::ARROW_U_UP_LEFT, "Undo their work")
            .hint("All of their paint, parts and balls"),
    };
    match chips(ui, 2, &[false, true], describe) {
        Some(true) => _ = session.send(&Command::Kick(Kick { player })),
        Some(false) => {
            let undo = Command::Undo(Undo { balls: None, player: Some(player) });
            history.replace(session, &undo, Some(format!("Undid {}", of.name)));
        }
        None => {}
    }
    ui.add_space(6.0);
}
