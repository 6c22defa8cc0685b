//! A room's newest snapshot, for all who follow it.

use std::{sync::Arc, time::Duration};

use ballpit_protocol::stream::{RawSnapshot, Snapshot, SnapshotHistory};
use tokio::{sync::watch, time};

/// It is empty until the first snapshot. While nobody subscribes, no snapshots are made.
#[derive(Clone, Default)]
pub struct Feed(watch::Sender<Option<Arc<SnapshotHistory>>>);
pub type FeedReceiver = watch::Receiver<Option<Arc<SnapshotHistory>>>;

impl Feed {
    /// This encodes nothing, so the simulation can afford it. Nobody is woken for a world at rest.
    pub fn publish(&self, raw: RawSnapshot) {
        let history = SnapshotHistory::next(self.0.borrow().as_deref(), raw);
        if let Some(history) = history {
            self.0.send_replace(Some(Arc::new(history)));
        }
    }

    /// Passes on a snapshot of the host's full stream.
    pub fn relay(&self, snapshot: Snapshot) {
        let history = SnapshotHistory::relayed(self.0.borrow().as_deref(), snapshot);
        self.0.send_replace(Some(Arc::new(history)));
    }

    pub fn clear(&self) {
        self.0.send_replace(None);
    }

    pub fn subscribe(&self) -> FeedReceiver {
        self.0.subscribe()
    }

    pub fn has_subscribers(&self) -> bool {
        self.0.receiver_count() > 0
    }
}

/// Ends at the next snapshot, or when one would have come if the world were not at rest.
pub async fn next_change(feed: &mut FeedReceiver) {
    let resting = feed
        .borrow()
        .as_ref()
        .filter(|it| it.header().is_at_rest)
        .map(|history| Duration::from_micros(history.settings().interval_micros.into()));
    match resting {
        Some(interval) => drop(time::timeout(interval, feed.changed()).await),
        None => drop(feed.changed().await),
    }
}
