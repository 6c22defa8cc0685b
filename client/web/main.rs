//! The browser client. The root package's `build.rs` compiles it and embeds it with its page.

fn main() {
    #[cfg(target_arch = "wasm32")]
    ballpit_client::window::open();
}
