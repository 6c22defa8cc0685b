//! The side effects that a frame asks of the desktop or the browser.

use std::path::PathBuf;

#[derive(Debug, PartialEq)]
pub enum PlatformRequest {
    /// Put this text on the clipboard.
    Copy(String),
    /// Write this text to a new scene file.
    Save(String),
    /// Load this scene file, as if it had been dropped on the window.
    Load(PathBuf),
    /// Ask the user for a name, and join again under it.
    #[cfg(target_arch = "wasm32")]
    Rename,
}
