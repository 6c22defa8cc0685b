//! Encodes snapshots into the feed, beside the simulation and not as part of its tick.

use std::sync::{Arc, Mutex};

use ballpit_protocol::stream::{RawSnapshot, SnapshotEncoder};

use super::feed::Feed;
use crate::{
    lock::lock,
    pool::{Next, Pool, Task, TaskHandle},
};

/// If the task falls behind, it skips to the newest snapshot. It ends when this is dropped.
pub struct EncoderHandle {
    feed: Feed,
    pending: Arc<Mutex<Option<RawSnapshot>>>,
    task: TaskHandle,
}

impl EncoderHandle {
    pub fn start(pool: &Pool, feed: Feed, on_panic: impl FnOnce() + Send + 'static) -> Self {
        let (encoder, pending) = (SnapshotEncoder::default(), Arc::default());
        let task = EncoderTask { encoder, feed: feed.clone(), pending: Arc::clone(&pending) };
        Self { feed, pending, task: pool.spawn(task, on_panic) }
    }

    pub fn has_subscribers(&self) -> bool {
        self.feed.has_subscribers()
    }

    pub fn submit(&self, raw: RawSnapshot) {
        *lock(&self.pending) = Some(raw);
        self.task.wake();
    }
}

struct EncoderTask {
    encoder: SnapshotEncoder,
    feed: Feed,
    pending: Arc<Mutex<Option<RawSnapshot>>>,
}

impl Task for EncoderTask {
    fn run(&mut self) -> Next {
        let pending = lock(&self.pending).take();
        if let Some(raw) = pending {
            let (snapshot, delta) = self.encoder.encode(raw);
            self.feed.publish(snapshot, delta);
        }
        Next::WhenWoken
    }
}
