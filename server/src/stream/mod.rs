//! The way out: a room's snapshots go into a feed, and are encoded as its clients want them.

mod encoder;
mod feed;

pub use self::{
    encoder::Encoder,
    feed::{Feed, FeedReceiver, next_change},
};
