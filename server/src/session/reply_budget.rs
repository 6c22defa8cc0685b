//! Bounds the memory and the cores that the large replies to players and viewers take.

use std::{sync::Arc, time::Duration};

use ballpit_protocol::{ErrorCode, Refusal, cost::Cost};
use tokio::{
    sync::{Notify, OwnedSemaphorePermit, Semaphore, SemaphorePermit},
    time,
};

/// A reply up to this size is rendered on the spot, and counts against no budget.
const SMALL_REPLY_BYTES: usize = 128 << 10;
/// The memory for all larger replies, from when they are asked for until they are sent.
const BUDGET_KIB: u32 = 384 << 10;
/// How long a large reply waits for memory.
const WAIT: Duration = Duration::from_secs(5);
/// How long a client has to read a large reply, before another's need for its memory comes first.
const LEASE: Duration = Duration::from_secs(2);
/// How often a waiting reply tells the holders of expired leases about the shortage.
const SHORTAGE_INTERVAL: Duration = Duration::from_millis(100);

pub fn is_large(cost: Cost) -> bool {
    cost.reply_bytes > SMALL_REPLY_BYTES
}

pub struct ReplyBudget {
    /// One permit for each KiB.
    memory: Arc<Semaphore>,
    shortage: Notify,
    rendering: Semaphore,
}

impl ReplyBudget {
    pub fn new() -> Self {
        let memory = Arc::new(Semaphore::new(BUDGET_KIB as usize));
        Self { memory, shortage: Notify::new(), rendering: Semaphore::new(1) }
    }

    pub async fn reserve(&self, cost: Cost) -> Result<OwnedSemaphorePermit, Refusal> {
        let kib = u32::try_from(cost.reply_bytes >> 10).unwrap_or(u32::MAX).min(BUDGET_KIB / 2);
        let announce_shortage = async {
            loop {
                self.shortage.notify_waiters();
                time::sleep(SHORTAGE_INTERVAL).await;
            }
        };
        tokio::select! {
            biased;
            Ok(permit) = self.memory.clone().acquire_many_owned(kib) => Ok(permit),
            _ = time::timeout(WAIT, announce_shortage) => Err(Refusal::new(
                ErrorCode::RateLimited,
                "the server holds too many large replies: try again, or ask for fewer ids",
            )),
        }
    }

    /// Reads of many balls are rendered one at a time, so that they occupy one core at most.
    pub async fn permit_to_render(&self, cost: Cost) -> Option<SemaphorePermit<'_>> {
        if cost.render_time.is_zero() { None } else { self.rendering.acquire().await.ok() }
    }

    /// Ends when a reply that has been waiting for its reader must give up its memory.
    pub async fn lease_expired(&self) {
        time::sleep(LEASE).await;
        self.shortage.notified().await;
    }
}
