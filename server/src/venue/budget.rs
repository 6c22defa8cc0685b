//! Bounds the memory and the cores that the large replies to players and viewers take.

use std::{sync::Arc, time::Duration};

use ballpit_protocol::{
    Command, ErrorCode, Refusal,
    command::{Energize, Get, Spawn},
    limits::MAX_BALLS,
    reply::BYTES_PER_BALL,
};
use tokio::{
    sync::{Notify, OwnedSemaphorePermit, Semaphore, SemaphorePermit},
    time,
};

use crate::{authority::Question, metrics::Metrics};

/// About the length of an id, and of a player, in JSON.
const BYTES_PER_ID: usize = 8;
const BYTES_PER_PLAYER: usize = 100;
/// A reply up to this size is written on the spot, and counts against no budget.
const SMALL_REPLY: usize = 128 << 10;
/// Of the larger ones, in KiB, from being asked for until they are sent.
const BUDGET: u32 = 384 << 10;
/// How long a large reply waits for room.
const WAIT: Duration = Duration::from_secs(5);
/// How long its reader has to take it, before another's need for that room comes first.
const LEASE: Duration = Duration::from_secs(2);
const SHORTAGE_BELL: Duration = Duration::from_millis(100);

/// What a reply will be like, judged before it is asked for.
#[derive(Clone, Copy)]
pub struct Estimate {
    /// Roughly, while it is made.
    bytes: usize,
    lists_balls: bool,
}

impl Estimate {
    pub fn of(question: &Question, metrics: &Metrics) -> Self {
        let all = metrics.balls.get() as usize;
        let rows = |get: &Get| (BYTES_PER_BALL * get.ids.as_ref().map_or(all, Vec::len), true);
        let ids = |count: usize| (BYTES_PER_ID * count, false);
        let (bytes, lists_balls) = match question {
            Question::Sample(get) => rows(get),
            Question::Command(request) => match &request.command {
                Command::Get(get) => rows(get),
                Command::Save => (BYTES_PER_BALL * all + metrics.scenery_bytes(), true),
                Command::Players => (BYTES_PER_PLAYER * metrics.clients.get() as usize, false),
                Command::Spawn(Spawn::Group(group)) => {
                    ids(group.count().min(MAX_BALLS as u64) as usize)
                }
                Command::Energize(Energize { all: Some(true), .. })
                | Command::Stats
                | Command::Reset(_)
                | Command::Remove(_)
                | Command::Explode(_) => ids(all),
                _ => ids(0),
            },
        };
        Self { bytes, lists_balls }
    }

    pub fn is_small(self) -> bool {
        self.bytes <= SMALL_REPLY
    }
}

pub struct ReplyBudget {
    room: Arc<Semaphore>,
    /// Rings for as long as somebody is waiting for room.
    shortage: Notify,
    desk: Semaphore,
}

impl ReplyBudget {
    pub fn new() -> Self {
        let room = Arc::new(Semaphore::new(BUDGET as usize));
        Self { room, shortage: Notify::new(), desk: Semaphore::new(1) }
    }

    pub async fn reserve(&self, estimate: Estimate) -> Result<OwnedSemaphorePermit, Refusal> {
        let share = u32::try_from(estimate.bytes >> 10).unwrap_or(u32::MAX).min(BUDGET / 2);
        let ringing = async {
            loop {
                self.shortage.notify_waiters();
                time::sleep(SHORTAGE_BELL).await;
            }
        };
        tokio::select! {
            biased;
            Ok(permit) = self.room.clone().acquire_many_owned(share) => Ok(permit),
            _ = time::timeout(WAIT, ringing) => Err(Refusal::new(
                ErrorCode::RateLimited,
                "the server holds too many large replies: try again, or ask for fewer ids",
            )),
        }
    }

    /// Long lists of balls are written one at a time, so that they occupy one core at most.
    pub async fn turn_to_write(&self, estimate: Estimate) -> Option<SemaphorePermit<'_>> {
        if estimate.lists_balls { self.desk.acquire().await.ok() } else { None }
    }

    /// Ends when a reply that has been waiting for its reader must give up its share.
    pub async fn lease_expires(&self) {
        time::sleep(LEASE).await;
        self.shortage.notified().await;
    }
}
