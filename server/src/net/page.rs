//! Serves the browser client's files, which are built into the binary compressed.

use std::{io::Read, sync::OnceLock};

use axum::{
    http::{HeaderMap, HeaderName, StatusCode, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use flate2::read::GzDecoder;
use xxhash_rust::xxh3::xxh3_64;

/// One file of the browser client.
pub struct PageFile {
    /// It starts with a slash.
    pub path: &'static str,
    pub content_type: &'static str,
    pub gzipped: &'static [u8],
}

/// A [`PageFile`], with what is worked out from it on first use.
pub struct ServedFile {
    file: &'static PageFile,
    hash: OnceLock<u64>,
    plain: OnceLock<Bytes>,
}

impl ServedFile {
    pub fn new(file: &'static PageFile) -> Self {
        Self { file, hash: OnceLock::new(), plain: OnceLock::new() }
    }

    /// Browsers must check that their copy is current, as a page from another release cannot join.
    pub fn respond(&self, request: &HeaderMap) -> Response {
        let PageFile { content_type, gzipped, .. } = *self.file;
        let gzip = accepts_gzip(request);
        let hash = self.hash.get_or_init(|| xxh3_64(gzipped));
        let tag = format!("\"{hash:x}{}\"", if gzip { "-gzip" } else { "" });
        // RFC 9110 asks for the weak comparison here, and proxies do weaken tags.
        let is_current = |held: &str| held == "*" || held.trim_start_matches("W/") == tag;
        let is_cached = list(request, header::IF_NONE_MATCH).any(is_current);
        let caching = [
            (header::ETAG, tag.as_str()),
            (header::CACHE_CONTROL, "no-cache"),
            (header::VARY, "Accept-Encoding"),
        ];
        if is_cached {
            return (StatusCode::NOT_MODIFIED, caching).into_response();
        }
        let body = if gzip { Bytes::from_static(gzipped) } else { self.plain() };
        let encoding = gzip.then_some([(header::CONTENT_ENCODING, "gzip")]);
        (caching, [(header::CONTENT_TYPE, content_type)], encoding, body).into_response()
    }

    fn plain(&self) -> Bytes {
        let inflate = || {
            let mut plain = Vec::new();
            GzDecoder::new(self.file.gzipped).read_to_end(&mut plain).expect("the build made it");
            plain.into()
        };
        self.plain.get_or_init(inflate).clone()
    }
}

fn accepts_gzip(request: &HeaderMap) -> bool {
    let accepts = |wanted: &str| {
        list(request, header::ACCEPT_ENCODING).find_map(|item| {
            let (coding, weight) = item.split_once(';').unwrap_or((item, ""));
            let weight = weight.trim().trim_start_matches(['q', 'Q', '=']);
            coding.trim().eq_ignore_ascii_case(wanted).then(|| weight.parse() != Ok(0.0))
        })
    };
    accepts("gzip").or_else(|| accepts("*")).unwrap_or(false)
}

/// The items of a header that is a comma-separated list.
pub fn list(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let lines = headers.get_all(name).into_iter();
    lines.flat_map(|line| line.to_str().unwrap_or("").split(',')).map(str::trim)
}
