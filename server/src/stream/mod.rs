//! The way out: snapshots are encoded once, into a feed from which every client is served.

mod encoder_thread;
mod feed;

pub use self::{
    encoder_thread::EncoderThread,
    feed::{Feed, FeedReceiver, KeyframeEncoder},
};
