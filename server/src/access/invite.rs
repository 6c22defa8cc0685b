//! Invite links, and what a server prints when it starts.

use std::{
    io::{self, IsTerminal, Write},
    net::{IpAddr, SocketAddr},
};

use ballpit_protocol::{Role, identity::RoomName, reply::Invite};
use qrcode::{EcLevel, QrCode, render::unicode::Dense1x2};
use url::Url;

/// The address at which others reach the server's page.
pub fn base_url(bound: SocketAddr, public_url: Option<&Url>) -> Url {
    let own = || Url::parse(&format!("http://{}/", outward_address(bound)));
    public_url.cloned().unwrap_or_else(|| own().expect("an address and a port make a URL"))
}

/// A link to `room` for each token.
pub fn links(tokens: &[(Role, String)], base_url: &Url, room: &RoomName) -> Vec<Invite> {
    let invite = |(role, token): &(Role, String)| {
        let mut url = base_url.clone();
        url.set_path(&format!("{}{}", base_url.path(), room.folder()));
        url.query_pairs_mut().append_pair("token", token);
        Invite { role: *role, url: url.into() }
    };
    tokens.iter().map(invite).collect()
}

/// A server that listens on every interface is given its likeliest address on the local network.
pub fn outward_address(bound: SocketAddr) -> SocketAddr {
    if !bound.ip().is_unspecified() {
        return SocketAddr::new(bound.ip(), bound.port());
    }
    let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    let usable = interfaces.iter().filter(|i| i.ip().is_ipv4() || bound.is_ipv6());
    let best = usable.min_by_key(|interface| {
        // Container bridges take their addresses from 172.16.0.0/12, and lead nowhere.
        let bridge =
            matches!(interface.ip(), IpAddr::V4(v4) if v4.is_private() && v4.octets()[0] == 172);
        let unreachable = interface.is_loopback() || interface.is_link_local();
        (unreachable, !interface.is_oper_up(), bridge, interface.ip().is_ipv6())
    });
    SocketAddr::new(best.map_or([127, 0, 0, 1].into(), |interface| interface.ip()), bound.port())
}

/// Prints to standard output, never to the log. A reader may well take the first line and leave.
pub fn announce(bound: SocketAddr, invites: &[Invite], is_private: bool) {
    let mut text = format!("listening on ws://{bound}/ws\n");
    for Invite { role, url } in invites {
        let label =
            if is_private { "open as host:".to_owned() } else { format!("invite a {role}:") };
        text += &format!("{label:16} {url}\n");
    }
    // The host's link gets none, because a code on a screen can be scanned from across the room.
    if let Some(invite) = invites.iter().find(|invite| invite.role < Role::Host)
        && let Ok(code) = QrCode::with_error_correction_level(&invite.url, EcLevel::L)
    {
        let drawing = code.render().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build();
        let [white_on_black, plain] =
            if io::stdout().is_terminal() { ["\x1b[97;40m", "\x1b[0m"] } else { ["", ""] };
        text += &format!("scan to join as a {}:\n", invite.role);
        text.extend(drawing.lines().map(|line| format!("{white_on_black}{line}{plain}\n")));
    }
    let _ = io::stdout().write_all(text.as_bytes());
}
