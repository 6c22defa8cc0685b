//! What a frame asks of the desktop or the browser, and what they report back.

use std::path::PathBuf;

use ballpit_protocol::{Refusal, Scene, identity::RoomName};

use super::files::NewFile;

#[derive(Debug, PartialEq)]
pub enum PlatformRequest {
    /// Put this text on the clipboard.
    Copy(String),
    /// Report the clipboard's text.
    Paste,
    /// Let the user choose a scene file, and load it.
    Open,
    /// Load this scene file, as if it had been dropped on the window.
    Load(PathBuf),
    /// Let the user keep this file.
    Save(NewFile),
    /// Join under this name from now on.
    RememberName(String),
    /// Leave this room for another of the same server.
    Visit(RoomName),
    /// Ask for a line of text in the system's own box, which brings up a phone's keyboard.
    Prompt { title: String, text: String },
}

pub enum PlatformEvent {
    /// The file of this name is being read.
    Reading(String),
    Read(Result<Box<Scene>, Refusal>),
    /// Where a file went, or why it could not be written.
    Saved(Result<String, String>),
    Pasted(String),
    /// The answer to a prompt.
    #[cfg_attr(not(target_arch = "wasm32"), allow(dead_code, reason = "only a page prompts"))]
    Answered(String),
}
