//! A room's newest snapshot, with the deltas that lead to it.

use std::sync::Arc;

use ballpit_protocol::stream::{Packet, Snapshot, SnapshotHistory};
use tokio::{
    sync::{Mutex, watch},
    task,
};

/// It is empty until the first snapshot. While nobody subscribes, no snapshots are made.
#[derive(Clone, Default)]
pub struct Feed(watch::Sender<Option<Arc<SnapshotHistory>>>);
pub type FeedReceiver = watch::Receiver<Option<Arc<SnapshotHistory>>>;

impl Feed {
    /// `delta` leads from the last snapshot to this one.
    pub fn publish(&self, snapshot: Snapshot, delta: Option<Packet>) {
        let history = SnapshotHistory::new(self.0.borrow().as_deref(), snapshot, delta);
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

/// Encodes large keyframes on a blocking thread, one at a time. Those who ask at once mostly want
/// the same one, and a thread for each would only wait for the first.
#[derive(Default)]
pub struct KeyframeEncoder(Mutex<()>);

impl KeyframeEncoder {
    pub async fn encode(
        &self,
        history: Arc<SnapshotHistory>,
        baseline: Option<u64>,
    ) -> Vec<Packet> {
        /// Up to this many balls take well under a millisecond.
        const QUICK: usize = 2_000;
        let Snapshot { balls, terrain, paint, .. } = history.snapshot();
        if balls.len() <= QUICK && terrain.is_none() && paint.is_empty() {
            return history.keyframe(baseline);
        }
        let _exclusive = self.0.lock().await;
        task::spawn_blocking(move || history.keyframe(baseline)).await.unwrap_or_default()
    }
}
