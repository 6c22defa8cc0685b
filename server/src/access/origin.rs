//! The `Origin` and `Host` checks, which keep other web pages from driving a sandbox by
//! cross-site requests or DNS rebinding.

use axum::http::{HeaderMap, header};
use url::{Host, Url};

use super::{options::AccessOptions, policy::Denial};

pub struct OriginCheck {
    /// Whether the server is for its own user alone.
    is_private: bool,
    /// Behind a proxy, a request from this machine may be anybody's.
    is_behind_proxy: bool,
    allowed: Vec<String>,
}

impl OriginCheck {
    pub fn new(options: &AccessOptions, is_private: bool) -> Self {
        let public = options.public_url.iter().map(|url| url.origin().ascii_serialization());
        Self {
            is_private,
            is_behind_proxy: options.public_url.is_some(),
            allowed: public.chain(options.allow_origin.iter().cloned()).collect(),
        }
    }

    /// For the socket that `share` opens, on which no request counts as direct.
    pub fn for_sharing(options: &AccessOptions) -> Self {
        Self { is_behind_proxy: true, ..Self::new(options, false) }
    }

    /// Lets a request through, and says whether it is direct: addressed to loopback, with no sign
    /// of a proxy or of a foreign page.
    pub fn check(&self, headers: &HeaderMap) -> Result<bool, Denial> {
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
        let requested = host.and_then(|host| Url::parse(&format!("http://{host}")).ok());
        let proxied = headers.keys().map(|name| name.as_str()).any(|name| {
            matches!(name, "via" | "forwarded" | "x-real-ip") || name.starts_with("x-forwarded-")
        });
        let direct = !proxied && requested.as_ref().is_some_and(is_loopback);
        if self.is_private && !direct {
            return Err(Denial::new(
                403,
                "this server admits only its own machine, by the name localhost or 127.0.0.1. \
                 Behind a proxy or tunnel, start it with --public-url",
            ));
        }

        let origins = headers.get_all(header::ORIGIN).iter();
        let is_own = |origin: &str| {
            Url::parse(origin).ok().zip(requested.as_ref()).is_some_and(|(a, b)| same_site(&a, b))
        };
        let foreign: Vec<&str> =
            origins.map(|origin| origin.to_str().unwrap_or("")).filter(|o| !is_own(o)).collect();
        if !foreign.iter().all(|origin| self.allowed.iter().any(|a| a.eq_ignore_ascii_case(origin)))
        {
            return Err(Denial::new(
                403,
                "that Origin is not this server's own. Behind a proxy or tunnel, start it with \
                 --public-url; for a page elsewhere, with --allow-origin",
            ));
        }
        Ok(direct && foreign.is_empty() && !self.is_behind_proxy)
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// All the names of loopback count as one host.
fn same_site(a: &Url, b: &Url) -> bool {
    let same_host = a.host() == b.host() || (is_loopback(a) && is_loopback(b));
    same_host && a.scheme() == b.scheme() && a.port() == b.port()
}
