//! A calendar queue of predicted impacts: one unsorted bucket for each slice of the span.

use glam::DVec2;

use super::trajectory::Obstacle;
use crate::tolerances::SIMULTANEOUS;

/// Buckets in a span: for a band, and for a seam, whose impacts are far apart. More mean less to
/// undo, and fewer mean more to predict at once.
const BUCKETS: [usize; 2] = [32, 4];

/// A predicted impact.
#[derive(Clone, Copy)]
pub struct Event {
    pub time: f64,
    pub ball: u32,
    pub obstacle: Obstacle,
    /// The versions of the two paths when this was predicted. It is stale once either has changed.
    pub versions: [u16; 2],
    /// The normal of the boundary, if that is the obstacle.
    pub normal: DVec2,
}

#[derive(Default)]
pub struct EventQueue {
    buckets: [Vec<Event>; BUCKETS[0]],
    /// How many of them are in use.
    pub len: usize,
    buckets_per_second: f64,
    /// The bucket that is being played. Rounding may put an event in an earlier one.
    current: usize,
}

/// The events that were taken from one bucket, in order of time.
#[derive(Default)]
pub struct DueEvents {
    events: Vec<Event>,
    /// Plain integers sort faster. Each has a rounded time in its upper half, and an index below.
    order: Vec<u64>,
    steps_per_second: f64,
}

impl EventQueue {
    /// Begins a pass over a span of `duration`.
    pub fn start(&mut self, is_seam: bool, duration: f64) {
        let len = BUCKETS[usize::from(is_seam)];
        debug_assert!(self.buckets.iter().all(Vec::is_empty));
        (self.len, self.buckets_per_second, self.current) = (len, len as f64 / duration, 0);
    }

    #[inline(always)]
    pub fn push(&mut self, event: Event) {
        let bucket = (event.time * self.buckets_per_second) as u32;
        self.buckets[(bucket as usize).max(self.current).min(self.len - 1)].push(event);
    }

    /// Moves the events of a `bucket` to `due`, and says whether there were any.
    pub fn take(&mut self, bucket: usize, due: &mut DueEvents) -> bool {
        self.current = bucket;
        due.events.clear();
        std::mem::swap(&mut due.events, &mut self.buckets[bucket]);
        !due.events.is_empty()
    }

    pub fn clear(&mut self) {
        self.buckets.iter_mut().for_each(Vec::clear);
    }
}

impl DueEvents {
    /// Orders the events that are valid. Returns a time no later than the first, if there is one.
    #[inline(always)]
    pub fn sort(&mut self, duration: f64, is_valid: impl Fn(&Event) -> bool) -> Option<f64> {
        self.steps_per_second = f64::from(u32::MAX) / duration;
        let key = |(event, index): (&Event, u64)| {
            u64::from((event.time * self.steps_per_second) as u32) << 32 | index
        };
        self.order.clear();
        self.order
            .extend(self.events.iter().zip(0..).filter(|(event, _)| is_valid(event)).map(key));
        self.order.sort_unstable();
        self.order.first().map(|first| (first >> 32) as f64 / self.steps_per_second)
    }

    /// The events, in groups that are simultaneous. Nearly every group has only one.
    #[inline(always)]
    pub fn groups(&self) -> impl Iterator<Item = impl ExactSizeIterator<Item = &Event>> {
        let window = (SIMULTANEOUS * self.steps_per_second) as u64;
        let groups = self.order.chunk_by(move |a, b| (b >> 32) - (a >> 32) <= window);
        groups.map(|keys| keys.iter().map(|&key| &self.events[key as u32 as usize]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_that_rounds_into_a_past_bucket_is_played_with_the_present_one() {
        let (mut queue, mut due) = (EventQueue::default(), DueEvents::default());
        queue.start(true, 1.0);
        assert!(!queue.take(2, &mut due));
        let (time, obstacle) = (0.5_f64.next_down(), Obstacle::Ball(1));
        queue.push(Event { time, ball: 0, obstacle, versions: [0; 2], normal: DVec2::ZERO });
        assert!(queue.take(2, &mut due));
    }
}
