//! Sends each new snapshot to every client of a room's stream.
//!
//! One loop serves thousands of them. Waking a task for each would cost a third as much again as
//! the sending itself.

use std::{
    sync::{
        Arc, Weak,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

use ballpit_protocol::stream::SnapshotHistory;
use tokio::{runtime::Handle, sync::mpsc, task};

use super::writer::Writer;
use crate::stream::Feed;

/// This many clients, about a millisecond's worth, are served before other tasks get a turn.
const CLIENTS_PER_BATCH: usize = 128;

pub struct Broadcaster {
    /// Each shard has a loop of its own, so that a large machine can use its cores.
    shards: Vec<mpsc::UnboundedSender<Weak<Writer>>>,
    added: AtomicUsize,
}

impl Broadcaster {
    pub fn start(feed: &Feed) -> Self {
        let shard = |_| {
            let (shard, newcomers) = mpsc::unbounded_channel();
            tokio::spawn(run_shard(feed.clone(), newcomers));
            shard
        };
        let cores = Handle::current().metrics().num_workers();
        Self { shards: (0..cores.div_ceil(2)).map(shard).collect(), added: 0.into() }
    }

    /// The client is served until its writer is dropped.
    pub fn add(&self, writer: &Arc<Writer>) {
        let shard = self.added.fetch_add(1, Relaxed) % self.shards.len();
        let _ = self.shards[shard].send(Arc::downgrade(writer));
    }
}

async fn run_shard(feed: Feed, mut newcomers: mpsc::UnboundedReceiver<Weak<Writer>>) {
    while let Some(first) = newcomers.recv().await {
        // It subscribes only while it has clients, since a subscriber keeps snapshots coming.
        let (mut clients, mut snapshots) = (vec![first], feed.subscribe());
        snapshots.mark_changed();
        while !clients.is_empty() {
            tokio::select! {
                biased;
                newcomer = newcomers.recv() => match newcomer {
                    Some(newcomer) => clients.push(newcomer),
                    None => return,
                },
                _ = snapshots.changed() => {
                    let Some(history) = snapshots.borrow_and_update().clone() else { continue };
                    broadcast(history, &clients).await;
                    clients.retain(|writer| writer.strong_count() > 0);
                }
            }
        }
    }
}

async fn broadcast(history: Arc<SnapshotHistory>, clients: &[Weak<Writer>]) {
    let mut slow = Vec::new();
    for (index, batch) in clients.chunks(CLIENTS_PER_BATCH).enumerate() {
        if index > 0 {
            task::yield_now().await;
        }
        let now = Instant::now();
        for writer in batch.iter().filter_map(Weak::upgrade) {
            slow.extend(writer.send_snapshot(&history, now).map(|plan| (writer, plan)));
        }
    }
    // A large world's clients all go to one blocking thread. The first to want a delta encodes it.
    if !slow.is_empty() {
        let send = move || {
            slow.into_iter().for_each(|(writer, plan)| writer.send_encoded(history.encode(plan)));
        };
        let _ = task::spawn_blocking(send).await;
    }
}
