//! What a room last reported about itself, for threads that cannot wait to ask it.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use ballpit_protocol::cost::RoomSize;

use crate::lock::lock;

/// A room that has not reported for this long has stopped.
const STOPPED_AFTER: Duration = Duration::from_secs(5);

pub struct RoomStatus {
    size: Mutex<RoomSize>,
    generation: AtomicU64,
    alive_at: Mutex<Instant>,
}

impl RoomStatus {
    pub fn new(size: RoomSize, now: Instant) -> Self {
        Self { size: Mutex::new(size), generation: AtomicU64::new(0), alive_at: Mutex::new(now) }
    }

    pub fn size(&self) -> RoomSize {
        *lock(&self.size)
    }

    pub fn set_size(&self, size: RoomSize) {
        *lock(&self.size) = size;
    }

    /// This rises whenever anything in a room that this process hosts may have changed.
    pub fn generation(&self) -> u64 {
        self.generation.load(Relaxed)
    }

    pub fn set_generation(&self, generation: u64) {
        self.generation.store(generation, Relaxed);
    }

    pub fn mark_alive(&self, now: Instant) {
        *lock(&self.alive_at) = now;
    }

    pub fn is_alive(&self, now: Instant) -> bool {
        now < *lock(&self.alive_at) + STOPPED_AFTER
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_room_that_stops_reporting_is_unhealthy_until_it_reports_again() {
        let start = Instant::now();
        let (status, later) = (RoomStatus::new(RoomSize::default(), start), start + STOPPED_AFTER);
        assert!(status.is_alive(start) && !status.is_alive(later));
        status.mark_alive(later);
        assert!(status.is_alive(later));
    }
}
