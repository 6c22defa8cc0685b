//! Offers each new edition to every client of the stream.
//!
//! One loop serves thousands of them: waking a task for each would cost a third as much again as
//! the sending itself.

use std::{
    num::NonZeroUsize,
    sync::{
        Arc, Weak,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use ballpit_protocol::stream::SnapshotHistory;
use tokio::{sync::mpsc, task, time::Instant};

use super::wire::{Offer, Wire};
use crate::feed::Feed;

/// Clients that are served before other tasks get a turn: about a millisecond's worth.
const TURN: usize = 128;

pub struct Audience {
    /// Each has a loop of its own, so that a large machine can use its cores.
    sections: Vec<mpsc::UnboundedSender<Weak<Wire>>>,
    arrivals: AtomicUsize,
}

impl Audience {
    pub fn start(feed: &Feed) -> Self {
        let section = |_| {
            let (door, arrivals) = mpsc::unbounded_channel();
            tokio::spawn(serve(feed.clone(), arrivals));
            door
        };
        let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
        Self { sections: (0..cores.div_ceil(2)).map(section).collect(), arrivals: 0.into() }
    }

    /// It stays until the wire is dropped.
    pub(super) fn admit(&self, wire: &Arc<Wire>) {
        let section = self.arrivals.fetch_add(1, Relaxed) % self.sections.len();
        let _ = self.sections[section].send(Arc::downgrade(wire));
    }
}

async fn serve(feed: Feed, mut arrivals: mpsc::UnboundedReceiver<Weak<Wire>>) {
    let mut members: Vec<Weak<Wire>> = Vec::new();
    // Only while somebody is here, since a subscriber keeps the server making snapshots.
    while let Some(first) = arrivals.recv().await {
        let mut editions = feed.subscribe();
        editions.mark_changed();
        members.push(first);
        while !members.is_empty() && editions.changed().await.is_ok() {
            let Some(edition) = editions.borrow_and_update().clone() else { continue };
            members.extend(std::iter::from_fn(|| arrivals.try_recv().ok()));
            offer(&edition, &mut members).await;
        }
    }
}

/// Also forgets those who have left.
async fn offer(edition: &SnapshotHistory, members: &mut Vec<Weak<Wire>>) {
    for (index, turn) in members.chunks(TURN).enumerate() {
        if index > 0 {
            task::yield_now().await;
        }
        let now = Instant::now();
        for wire in turn.iter().filter_map(Weak::upgrade) {
            if let Offer::NeedsKeyframe(_) = wire.offer(edition, now) {
                wire.nudge.notify_one();
            }
        }
    }
    members.retain(|wire| wire.strong_count() > 0);
}
