//! The People panel: who is here, and the links that let others in.

use std::time::Duration;

use ballpit_protocol::{Command, CommandKind, Role, command::Set, reply::Invite};
use egui::{
    Align, Color32, Label, Layout, Mesh, Rect, RichText, Sense, Ui, Vec2, emath::GuiRounding, vec2,
};
use egui_phosphor::regular as icon;
use qrcode::{EcLevel, QrCode};

use super::{
    UiState,
    theme::{self, ACCENT, BACKDROP},
    widgets::{Chip, chips, count, dot, note, section},
};
use crate::{
    session::Severity,
    window::{batch::color32, platform_request::PlatformRequest},
};

const REFRESH: Duration = Duration::from_secs(1);
/// Players beyond this many are only counted.
const MAX_LISTED: usize = 50;
/// The side of the QR code with its margin, in points.
const CODE_SIDE: f32 = 190.0;
/// The white margin that scanners need, in modules.
const QUIET_ZONE: usize = 3;
const PUBLIC_COMMAND: &str = "ballpit --bind 0.0.0.0:7878";

pub fn show(ui: &mut Ui, state: &mut UiState) {
    let UiState { session, queries, output, .. } = state;
    // A longer list costs the server more to write, so it is asked for less often.
    let slowdown =
        1 + queries.players.answer.as_ref().map_or(0, |list| list.players.len()) as u32 / 1_000;
    queries.players.poll(session, REFRESH * slowdown, &Command::Players);
    if session.denial(CommandKind::Invite).is_none() {
        section(ui, "Invite");
        queries.invites.poll(session, REFRESH, &Command::Invite(Default::default()));
        let copied = match queries.invites.answer.as_ref().map(|list| &list.invites[..]) {
            None => None,
            Some([]) => explain_closed(ui),
            Some(invites) => invite(ui, invites),
        };
        if let Some(text) = copied {
            output.platform_requests.push(PlatformRequest::Copy(text));
            session.notify(Severity::Info, "Copied");
        }
    }

    let players = queries.players.answer.as_ref().map_or(&[][..], |list| &list.players);
    let me = session.me().map(|me| me.id);
    section(ui, &count(players.len(), "person here", "people here"));
    let (own, others) = players.iter().partition::<Vec<_>, _>(|player| Some(player.id) == me);
    for player in own.into_iter().chain(others).take(MAX_LISTED) {
        ui.horizontal(|ui| {
            dot(ui, color32(player.color));
            ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
                let you = if Some(player.id) == me { "you, " } else { "" };
                note(ui, &format!("{you}{}", player.role));
                ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
                    ui.add(Label::new(&player.name).truncate());
                });
            });
        });
    }
    if players.len() > MAX_LISTED {
        note(ui, &format!("and {}", count(players.len() - MAX_LISTED, "other", "others")));
    }
    if let Some(settings) = &state.settings
        && state.session.denial(CommandKind::Set).is_none()
    {
        section(ui, "Players may");
        let kinds = CommandKind::switchable();
        let is_allowed = |kind: &CommandKind| settings.allow.contains(kind);
        if let Some(flipped) =
            chips(ui, 3, &kinds, |kind| Chip::new(kind.name()).on(is_allowed(&kind)))
        {
            let allow = kinds.into_iter().filter(|kind| is_allowed(kind) != (*kind == flipped));
            state
                .history
                .set(state.session, Set { allow: Some(allow.collect()), ..Set::default() });
        }
    }
}

/// For a server that only its own computer can join. Gives any text that the user wants copied.
fn explain_closed(ui: &mut Ui) -> Option<String> {
    ui.label(
        "Only this computer can join. For a link and a QR code that work on your network, \
         start Ballpit like this:",
    );
    theme::card().fill(BACKDROP).shadow(egui::Shadow::NONE).show(ui, |ui| {
        ui.set_width(ui.available_width());
        ui.label(RichText::new(PUBLIC_COMMAND).color(ACCENT));
    });
    copy_button(ui, "Copy the command", PUBLIC_COMMAND)
}

/// Gives the link, if the user wants it copied.
fn invite(ui: &mut Ui, invites: &[Invite]) -> Option<String> {
    let id = ui.id().with("invited role");
    let wanted = ui.data(|data| data.get_temp(id)).unwrap_or(Role::Player);
    let invite = invites.iter().find(|invite| invite.role == wanted).unwrap_or(&invites[0]);
    let roles: Vec<_> = invites.iter().map(|invite| invite.role).collect();
    if let Some(role) =
        chips(ui, roles.len(), &roles, |role| Chip::new(role.name()).on(role == invite.role))
    {
        ui.data_mut(|data| data.insert_temp(id, role));
    }
    ui.vertical_centered(|ui| {
        ui.add_space(4.0);
        qr_code(ui, &invite.url);
        ui.add(Label::new(RichText::new(&invite.url).small().weak()).truncate());
    });
    copy_button(ui, "Copy the link", &invite.url)
}

/// Gives `text` when it is clicked.
fn copy_button(ui: &mut Ui, title: &str, text: &str) -> Option<String> {
    chips(ui, 1, &[()], |()| Chip::with_icon(icon::COPY, title)).map(|()| text.to_owned())
}

fn qr_code(ui: &mut Ui, text: &str) {
    // Choosing the best mask takes too long to do in every frame.
    let modules = ui.data_mut(|data| {
        let encode =
            || QrCode::with_error_correction_level(text, EcLevel::L).map(QrCode::into_colors);
        data.get_temp_mut_or_insert_with(egui::Id::new(text), || encode().unwrap_or_default())
            .clone()
    });
    let width = modules.len().isqrt();
    if width == 0 {
        return;
    }
    // Whole physical pixels, so that the modules are crisp and all alike.
    let (across, density) = ((width + 2 * QUIET_ZONE) as f32, ui.pixels_per_point());
    let module = (CODE_SIDE / across * density).floor().max(1.0) / density;
    let (rect, _) = ui.allocate_exact_size(Vec2::splat(module * across), Sense::hover());
    let corner = rect.min.round_to_pixels(density) + Vec2::splat(module * QUIET_ZONE as f32);

    let mut mesh = Mesh::default();
    for (index, _) in modules.iter().enumerate().filter(|(_, color)| **color == qrcode::Color::Dark)
    {
        let offset = vec2((index % width) as f32, (index / width) as f32) * module;
        mesh.add_colored_rect(
            Rect::from_min_size(corner + offset, Vec2::splat(module)),
            Color32::BLACK,
        );
    }
    ui.painter().rect_filled(rect, theme::CORNER, Color32::WHITE);
    ui.painter().add(mesh);
}
