//! The links that let others in, each with its QR code.

use std::time::Duration;

use ballpit_protocol::{
    Command, Role,
    command::{InviteOptions, Share},
    reply::Invite,
};
use egui::{Color32, Label, Mesh, Rect, RichText, Sense, Ui, Vec2, emath::GuiRounding, vec2};
use egui_phosphor::regular as icon;
use qrcode::{EcLevel, QrCode};

use crate::{
    session::Severity,
    window::{
        platform_request::PlatformRequest,
        ui::{
            UiState, theme,
            widgets::{Chip, chips, confirmed_chip, note},
        },
    },
};

const REFRESH: Duration = Duration::from_secs(1);
/// The side of the QR code with its margin, in points.
const CODE_SIDE: f32 = 190.0;
/// The white margin that scanners need, in modules.
const QUIET_ZONE: usize = 3;

pub fn show(ui: &mut Ui, UiState { session, queries, output, .. }: &mut UiState) {
    let (query, width) = (&mut queries.invites, ui.available_width());
    query.poll(session, REFRESH, &Command::Invite(InviteOptions::default()));
    let Some(list) = &query.answer else { return };
    // Those who may list the rooms are the hosts of the first, and only they may share the server.
    let may_share = queries.rooms.answer.is_some();
    let mut command = None;
    if list.shared == Some(false) {
        ui.label("Only this computer can join.");
        if may_share {
            let share = Chip::with_icon(icon::WIFI_HIGH, "Let others in").on(true);
            command = share.show(ui, width).then(|| Command::Share(Share::default()));
            let promise =
                "You get a link and a QR code for your local network. Nobody gets in without one.";
            note(ui, promise);
        }
    }
    if let Some(invite) = choose(ui, &list.invites) {
        ui.vertical_centered(|ui| {
            note(ui, powers(invite.role));
            // A phone could not follow a link to this computer's loopback address.
            if list.shared != Some(false) {
                qr_code(ui, &invite.url);
            }
            ui.add(Label::new(RichText::new(&invite.url).small().weak()).truncate());
        });
        if Chip::with_icon(icon::COPY, "Copy the link").show(ui, width) {
            output.platform_requests.push(PlatformRequest::Copy(invite.url.clone()));
            session.notify(Severity::Info, "Copied");
        }
        let renew = Chip::with_icon(icon::ARROWS_CLOCKWISE, "Make new links");
        let renew = renew.hint("The old links stop working. Those who are here stay.");
        if confirmed_chip(ui, "renew", renew, width) {
            command = Some(Command::Invite(InviteOptions { renew: Some(true) }));
        }
    }
    if list.shared == Some(true) && may_share {
        let stop = Chip::with_icon(icon::WIFI_SLASH, "Stop letting others in");
        if confirmed_chip(ui, "stop sharing", stop, width) {
            command = Some(Command::Share(Share { stop: Some(true), ..Share::default() }));
        }
        note(ui, "Nobody can then join any room from another device. Those who are here stay.");
    }
    command.inspect(|command| query.ask(session, command));
}

fn powers(role: Role) -> &'static str {
    match role {
        Role::Viewer => "A viewer watches and measures.",
        Role::Player => "A player throws, draws and builds.",
        Role::Host => "A host can do all that you can.",
    }
}

/// Lets the user choose among the roles, and gives the invite for that one.
fn choose<'a>(ui: &mut Ui, invites: &'a [Invite]) -> Option<&'a Invite> {
    let id = ui.id().with("invited role");
    let wanted = ui.data(|data| data.get_temp(id)).unwrap_or(Role::Player);
    let invite = invites.iter().find(|invite| invite.role == wanted).or(invites.first())?;
    let roles: Vec<_> = invites.iter().map(|invite| invite.role).collect();
    if let Some(role) =
        chips(ui, roles.len(), &roles, |role| Chip::new(role.name()).on(role == invite.role))
    {
        ui.data_mut(|data| data.insert_temp(id, role));
    }
    Some(invite)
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
