//! All that one room keeps of its past. Any room may shrink it, when memory runs short.

use std::sync::{Arc, Mutex};

use ballpit_protocol::reply::MarkReason;

use super::{
    budget::{Account, Shrink},
    checkpoint::Checkpoint,
    log::{Log, Position},
    marks::Marks,
};
use crate::lock::lock;

/// The ticks before this many of the latest rewinds stay in reach, for when one is taken back.
const KEPT_BRANCHES: usize = 2;

#[derive(Clone)]
pub struct Moment {
    pub checkpoint: Arc<Checkpoint>,
    /// The last tick before it.
    pub position: Option<Position>,
}

pub struct Past {
    pub log: Log,
    pub marks: Marks<Moment>,
    pub account: Account,
}

impl Past {
    pub fn new(account: Account) -> Self {
        Self { log: Log::default(), marks: Marks::new(), account }
    }

    /// Also forgets what lies more than `reach` ticks back.
    pub fn start_segment(&mut self, checkpoint: Arc<Checkpoint>, reach: u64) {
        self.log.start_segment(checkpoint, &self.account);
        let rewinds = self.marks.iter().rev().filter(|it| it.occasion.reason == MarkReason::Rewind);
        self.log.trim(reach, rewinds.take(KEPT_BRANCHES).map(|mark| mark.content.position));
    }
}

impl Shrink for Mutex<Past> {
    /// A slower replay is the smallest loss. After that, the log and the marks get half each.
    fn shrink(&self) -> bool {
        let Past { log, marks, .. } = &mut *lock(self);
        let bytes = |moment: &Moment| moment.checkpoint.bytes();
        let of_marks: usize = marks.iter().map(|mark| bytes(&mark.content)).sum();
        log.thin()
            || if log.bytes() >= of_marks { log.drop_oldest() } else { marks.drop_least(bytes) }
    }
}
