//! The browser client, gzipped, as the server serves it.
//!
//! By default it is the bundle that is committed in `src/page/`, so that no build needs the wasm
//! target. `.ci/bundle` refreshes that. With the `web` feature, `build.rs` builds it from source.

use ballpit_server::PageFile;

macro_rules! embed {
    ($path:literal, $name:literal, $content_type:literal) => {
        PageFile {
            path: $path,
            content_type: $content_type,
            gzipped: include_bytes!(concat!(env!("BALLPIT_PAGE_DIR"), "/", $name, ".gz")),
        }
    };
}

pub const FILES: &[PageFile] = &[
    embed!("/", "index.html", "text/html; charset=utf-8"),
    embed!("/ballpit.js", "ballpit.js", "text/javascript; charset=utf-8"),
    embed!("/gl.js", "gl.js", "text/javascript; charset=utf-8"),
    embed!("/ballpit.wasm", "ballpit.wasm", "application/wasm"),
];
