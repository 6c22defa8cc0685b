//! The way out: snapshots are encoded once, into a feed from which every client is served.

mod encoder_task;
mod feed;

pub use self::{
    encoder_task::EncoderHandle,
    feed::{Feed, FeedReceiver, KeyframeEncoder},
};
