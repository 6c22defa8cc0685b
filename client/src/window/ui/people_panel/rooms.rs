//! The server's rooms, for a host of the first.

use ballpit_protocol::{
    Command,
    command::{CloseRoom, OpenRoom},
    identity::RoomName,
};
use egui::Ui;
use egui_phosphor::regular as icon;

use crate::window::{
    platform_request::PlatformRequest,
    ui::{
        UiState,
        widgets::{Chip, confirmed_chip, count, expanding_row, list_row, note, section},
    },
};

pub fn show(ui: &mut Ui, UiState { session, queries, form, room, output, .. }: &mut UiState) {
    let Some(list) = &queries.rooms.answer else { return };
    let typed: Option<String> = form.text(ui, "New room", "");
    let name = typed.map(|typed| typed.trim().to_lowercase().replace(' ', "-").parse::<RoomName>());
    if let Some(name) = name.and_then(|name| form.check("A room's name", name)) {
        session.send(&Command::OpenRoom(OpenRoom::named(name)));
    }
    note(ui, "Type a name to open a copy of this room. Visit it for its own invite links.");

    section(ui, &count(list.rooms.len(), "room", "rooms"));
    for listed in &list.rooms {
        let (name, title) = (&listed.name, listed.name.to_string());
        let people = count(listed.clients, "person", "people");
        if name == *room {
            list_row(ui, None, &title, &format!("you are here, {people}"), true);
            continue;
        }
        let detail = format!("{}, {people}", count(listed.balls, "ball", "balls"));
        if expanding_row(ui, name, None, &title, &detail) {
            let width = (ui.available_width() - ui.spacing().item_spacing.x) / 2.0;
            ui.horizontal(|ui| {
                if Chip::with_icon(icon::SIGN_IN, "Visit").show(ui, width) {
                    output.platform_requests.push(PlatformRequest::Visit(name.clone()));
                }
                if !name.is_main()
                    && confirmed_chip(ui, name, Chip::with_icon(icon::X, "Close"), width)
                {
                    session
                        .send(&Command::CloseRoom(CloseRoom { name: name.clone(), discard: None }));
                }
            });
        }
    }
}
