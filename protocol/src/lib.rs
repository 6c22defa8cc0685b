//! Everything that crosses Ballpit's wire: commands, replies, scenes and the snapshot stream.
//!
//! Input is checked here, once, as it is parsed. This crate does no I/O and reads no clock.
//! Start at [`command`] for the JSON interface and at [`stream`] for the binary one.

pub mod air;
pub mod ball;
pub mod changes;
pub mod color;
pub mod command;
pub mod cost;
pub mod event;
pub mod identity;
pub mod image;
pub mod limits;
pub mod npy;
pub mod paint;
mod parse;
pub mod part;
pub mod quantity;
pub mod refusal;
pub mod reply;
pub mod rows;
pub mod scene;
pub mod scene_file;
pub mod schema;
pub mod stream;
pub mod text;
pub mod throttle;
mod words;

pub use color::Color;
pub use command::{Command, CommandKind, Request};
pub use identity::{BallId, PlayerId, Role, Tick};
pub use refusal::{ErrorCode, Refusal};
pub use scene::{Preset, Scene};
