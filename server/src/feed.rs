//! The feed: the newest edition of the stream, which every connection reads from.

use std::sync::{Arc, Condvar, Mutex};

use ballpit_protocol::stream::{Packet, RawSnapshot, SnapshotEncoder, SnapshotHistory};
use tokio::{
    sync::{self, watch},
    task,
};

use crate::vital;

/// Empty until the first snapshot. While nobody subscribes, none are made, and what is here ages.
pub type Feed = watch::Sender<Option<Arc<SnapshotHistory>>>;
pub type Editions = watch::Receiver<Option<Arc<SnapshotHistory>>>;

/// Encodes views into the feed, on a thread of its own. If that falls behind, it skips views.
pub struct Press {
    feed: Feed,
    tray: Arc<(Mutex<Option<RawSnapshot>>, Condvar)>,
}

impl Press {
    pub fn start(feed: Feed) -> Self {
        let press = Self { feed: feed.clone(), tray: Arc::default() };
        let tray = press.tray.clone();
        vital::spawn("encoder", move || {
            let (mut encoder, (slot, filled)) = (SnapshotEncoder::default(), &*tray);
            loop {
                let waiting = filled.wait_while(slot.lock().expect(UNPOISONED), |v| v.is_none());
                let view = waiting.expect(UNPOISONED).take().expect("it was waited for");
                let (snapshot, delta) = encoder.encode(view);
                let edition = SnapshotHistory::new(feed.borrow().as_deref(), snapshot, delta);
                feed.send_replace(Some(Arc::new(edition)));
            }
        });
        press
    }

    pub fn is_watched(&self) -> bool {
        self.feed.receiver_count() > 0
    }

    pub fn submit(&self, view: RawSnapshot) {
        let (slot, filled) = &*self.tray;
        *slot.lock().expect(UNPOISONED) = Some(view);
        filled.notify_one();
    }
}

pub const UNPOISONED: &str = "nothing panics while holding this lock";

/// Encodes keyframes where they hold up nobody else, one at a time: those who ask at once mostly
/// want the same, and a thread for each would only wait for the first.
#[derive(Default)]
pub struct Keyframes(sync::Mutex<()>);

impl Keyframes {
    /// For a reader that has `reached` a sequence.
    pub async fn make(&self, edition: Arc<SnapshotHistory>, reached: Option<u64>) -> Vec<Packet> {
        /// Up to this many balls take well under a millisecond.
        const QUICK: usize = 2_000;
        let snapshot = edition.snapshot();
        if snapshot.balls.len() <= QUICK && snapshot.terrain.is_none() && snapshot.paint.is_empty()
        {
            return edition.keyframe(reached);
        }
        let _turn = self.0.lock().await;
        task::spawn_blocking(move || edition.keyframe(reached)).await.unwrap_or_default()
    }
}
