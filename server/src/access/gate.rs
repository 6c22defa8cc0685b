//! The `Origin` and `Host` checks, which keep other web pages from driving a sandbox.

use std::net::IpAddr;

use axum::http::{HeaderMap, header};
use url::{Host, Url};

use super::Denial;
use crate::options::AccessOptions;

pub struct Gate {
    /// Whether being on this machine is all that it takes to get in.
    local_only: bool,
    /// If so, a request from this machine may be anybody's.
    behind_proxy: bool,
    origins: Vec<String>,
}

impl Gate {
    pub fn new(options: &AccessOptions, local_only: bool) -> Self {
        let public = options.public_url.iter().map(|url| url.origin().ascii_serialization());
        Self {
            local_only,
            behind_proxy: options.public_url.is_some(),
            origins: public.chain(options.allow_origin.iter().cloned()).collect(),
        }
    }

    /// Lets a request through, and says whether it is local in the sense of [`super::Visitor`].
    pub fn check(&self, headers: &HeaderMap, peer: IpAddr) -> Result<bool, Denial> {
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
        let dialled = host.and_then(|host| Url::parse(&format!("http://{host}")).ok());
        let proxied = ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip"]
            .iter()
            .any(|name| headers.contains_key(*name));
        let direct = !proxied && dialled.as_ref().is_some_and(is_loopback);
        if self.local_only && !direct {
            return Err(Denial::new(
                403,
                "this server admits only its own machine, by the name localhost or 127.0.0.1. \
                 Behind a proxy or tunnel, start it with --public-url",
            ));
        }

        let origins = headers.get_all(header::ORIGIN).iter();
        let is_own = |origin: &str| {
            Url::parse(origin).ok().zip(dialled.as_ref()).is_some_and(|(a, b)| same_site(&a, b))
        };
        let foreign: Vec<&str> =
            origins.map(|origin| origin.to_str().unwrap_or("")).filter(|o| !is_own(o)).collect();
        if !foreign.iter().all(|origin| self.origins.iter().any(|a| a.eq_ignore_ascii_case(origin)))
        {
            return Err(Denial::new(
                403,
                "that Origin is not this server's own. Behind a proxy or tunnel, start it with \
                 --public-url; for a page elsewhere, with --allow-origin",
            ));
        }
        Ok(direct && foreign.is_empty() && !self.behind_proxy && peer.to_canonical().is_loopback())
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

/// Loopback goes by several names.
fn same_site(a: &Url, b: &Url) -> bool {
    let same_host = a.host() == b.host() || (is_loopback(a) && is_loopback(b));
    same_host && a.scheme() == b.scheme() && a.port() == b.port()
}
