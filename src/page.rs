//! The browser client, as `build.rs` left it. Empty without the `web` feature.

use ballpit_server::PageFile;

#[cfg(feature = "web")]
pub const FILES: &[PageFile] = {
    macro_rules! embed {
        ($path:literal, $name:literal, $content_type:literal) => {
            PageFile {
                path: $path,
                content_type: $content_type,
                gzipped: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".gz")),
            }
        };
    }
    &[
        embed!("/", "index.html", "text/html; charset=utf-8"),
        embed!("/ballpit.js", "ballpit.js", "text/javascript; charset=utf-8"),
        embed!("/gl.js", "gl.js", "text/javascript; charset=utf-8"),
        embed!("/ballpit.wasm", "ballpit.wasm", "application/wasm"),
    ]
};

#[cfg(not(feature = "web"))]
pub const FILES: &[PageFile] = &[];
