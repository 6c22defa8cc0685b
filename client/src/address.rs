//! Where a server is, from whatever the user typed or pasted.

use std::{
    fmt,
    fs::{self, File, TryLockError},
    str::FromStr,
};

use ballpit_protocol::{
    identity::{LocalHostFile, RoomName},
    limits::DEFAULT_PORT,
};
use etcetera::BaseStrategy;
use url::Url;

pub const DEFAULT_URL: &str = "ws://127.0.0.1:7878/ws";

/// A server's address, with a token and a name. `Display` leaves the token out, so it is safe to
/// show and to log.
#[derive(Clone)]
pub struct Address {
    /// `ws` or `wss`, ending in `/ws`, with no query.
    url: Url,
    pub token: Option<String>,
    pub name: Option<String>,
    /// The secret by which the server knows a player who comes back.
    pub key: Option<String>,
}

impl FromStr for Address {
    type Err = String;

    /// Takes `host`, `host:port`, an `http(s)://` or `ws(s)://` URL, or an invite link.
    fn from_str(text: &str) -> Result<Self, String> {
        let advice = "write host, host:port, a ws:// or http:// URL, or paste an invite link";
        let text = text.trim();
        let bare = !text.contains("://");
        // A made-up scheme has no default port, so a typed `:80` can be told from no port.
        let parsed = if bare { Url::parse(&format!("bare://{text}")) } else { Url::parse(text) };
        let given = parsed.map_err(|error| format!("{error}: {advice}"))?;
        let scheme = match given.scheme() {
            "bare" | "http" | "ws" => "ws",
            "https" | "wss" => "wss",
            other => return Err(format!("cannot speak {other}: {advice}")),
        };
        let host = given.host_str().ok_or_else(|| format!("no host: {advice}"))?;
        let port = given.port_or_known_default().unwrap_or(DEFAULT_PORT);
        let path = given.path().trim_end_matches('/');
        let folder = path.strip_suffix("/ws").unwrap_or(path);
        let url = Url::parse(&format!("{scheme}://{host}:{port}{folder}/ws"))
            .map_err(|error| format!("{error}: {advice}"))?;

        let parameter = |key: &str| {
            given.query_pairs().find(|(name, _)| name == key).map(|(_, value)| value.into_owned())
        };
        Ok(Self { url, token: parameter("token"), name: parameter("name"), key: parameter("key") })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.url.fmt(f)
    }
}

impl Address {
    /// The same server and credentials, in another of its rooms.
    pub fn in_room(&self, room: &RoomName) -> Self {
        let mut address = self.clone();
        address.url.set_path(&format!("{}{}ws", self.split_path().0, room.folder()));
        address
    }

    /// The URL to request. The token goes in a header instead.
    pub(crate) fn request_url(&self) -> Url {
        let mut url = self.url.clone();
        for (parameter, value) in [("name", &self.name), ("key", &self.key)] {
            value.iter().for_each(|value| _ = url.query_pairs_mut().append_pair(parameter, value));
        }
        url
    }

    /// The server's own path, and the room that this leads to.
    pub(crate) fn split_path(&self) -> (&str, RoomName) {
        RoomName::of_folder(self.url.path().strip_suffix("ws").unwrap_or("/"))
    }

    /// The `Origin` that a page served from this address would send.
    pub(crate) fn origin(&self) -> String {
        self.url.origin().ascii_serialization().replacen("ws", "http", 1)
    }

    /// The local address and host token of the user's own running server, if this address leads
    /// there and has no token.
    pub(crate) fn as_owner(&self) -> Option<Self> {
        let port = self.url.port_or_known_default().filter(|_| self.token.is_none())?;
        let path =
            etcetera::choose_base_strategy().ok()?.config_dir().join(LocalHostFile::path(port));
        // A file that is not locked was left by a dead server, and whoever has the port now must
        // not be sent its token.
        let lock = File::open(path.with_added_extension("lock")).ok()?;
        if !matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)) {
            return None;
        }
        let host_file: LocalHostFile = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
        host_file.hosts.iter().find(|own| Some(own.as_str()) == self.url.host_str())?;
        let mut owner = Self { token: Some(host_file.token), ..self.clone() };
        owner.url.set_host(Some(host_file.hosts.first()?)).ok()?;
        Some(owner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_write_an_address_leads_to_its_socket() {
        for (typed, socket) in [
            ("pit.example", "ws://pit.example:7878/ws"),
            (" Pit.Example:80 ", "ws://pit.example/ws"),
            ("localhost:9000", "ws://localhost:9000/ws"),
            ("[::1]:9000", "ws://[::1]:9000/ws"),
            ("http://10.0.0.2:7878/", "ws://10.0.0.2:7878/ws"),
            ("https://pit.example/pit/?token=abc", "wss://pit.example/pit/ws"),
            ("wss://pit.example/pit/ws", "wss://pit.example/pit/ws"),
            (DEFAULT_URL, DEFAULT_URL),
        ] {
            assert_eq!(typed.parse::<Address>().unwrap().to_string(), socket);
        }
    }

    #[test]
    fn any_room_is_reached_from_any_other() {
        for from in ["ws://pit.example/pit/", "ws://pit.example/pit/r/a/"] {
            let to = |room: &str| from.parse::<Address>().unwrap().in_room(&room.parse().unwrap());
            assert_eq!(to("b").to_string(), "ws://pit.example/pit/r/b/ws");
            assert_eq!(to("main").to_string(), "ws://pit.example/pit/ws");
        }
    }

    #[test]
    fn an_invite_link_carries_its_token_and_the_origin_is_the_page() {
        let address: Address = "https://pit.example/pit/?token=a%2Bb".parse().unwrap();
        assert_eq!(address.token.as_deref(), Some("a+b"));
        assert_eq!(address.origin(), "https://pit.example");
    }
}
