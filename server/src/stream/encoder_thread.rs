//! Encodes snapshots into the feed, so that the simulation's thread does not have to.

use std::sync::{Arc, Mutex, mpsc};

use ballpit_protocol::stream::{RawSnapshot, SnapshotEncoder};

use super::feed::Feed;
use crate::critical_thread::{self, UNPOISONED};

/// If the thread falls behind, it skips to the newest snapshot. It ends when this is dropped.
pub struct EncoderThread {
    feed: Feed,
    pending: Arc<Mutex<Option<RawSnapshot>>>,
    wake: mpsc::SyncSender<()>,
}

impl EncoderThread {
    pub fn start(feed: Feed) -> Self {
        let (wake, wakes) = mpsc::sync_channel(1);
        let thread = Self { feed: feed.clone(), pending: Arc::default(), wake };
        let pending = thread.pending.clone();
        critical_thread::spawn("encoder", move || {
            let mut encoder = SnapshotEncoder::default();
            for raw in wakes.iter().filter_map(|()| pending.lock().expect(UNPOISONED).take()) {
                let (snapshot, delta) = encoder.encode(raw);
                feed.publish(snapshot, delta);
            }
        });
        thread
    }

    pub fn has_subscribers(&self) -> bool {
        self.feed.has_subscribers()
    }

    pub fn submit(&self, raw: RawSnapshot) {
        *self.pending.lock().expect(UNPOISONED) = Some(raw);
        // If the channel is full, the thread is already due to look.
        let _ = self.wake.try_send(());
    }
}
