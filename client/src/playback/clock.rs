//! Where the playhead should be on the server's clock. All times are in seconds.

/// The exponential moving averages span this long, at any rate of snapshots. The estimator is the
/// one that TCP uses for its round trip: a mean and a mean deviation.
const AVERAGING: f64 = 0.53;
const MAX_GAIN: f64 = 0.3;
/// The delay is one interval between snapshots, plus this for a snapshot that is sent late.
const SLACK: f64 = 0.012;
/// The delay also includes this many mean deviations, which covers nearly every late arrival.
const DEVIATIONS: f64 = 4.0;
const MAX_JITTER_MARGIN: f64 = 0.25;
/// The playhead closes the gap to its target over about this long.
const SETTLING: f64 = 0.5;
/// The most that playback speeds up or slows down by. With a clock that is 1% off, the total stays
/// under 5%.
const MAX_DRIFT: f64 = 0.035;
/// When the rate has fallen so far that the playhead would pass each snapshot before the next one
/// came, playback slows by up to this much.
const MAX_BRAKING: f64 = 0.25;
/// A playhead that is further behind than this jumps to its target.
const MAX_BEHIND: f64 = 0.2;
/// A snapshot this much later than usual is the backlog of a stall, and says nothing of the link.
const STALE: f64 = 0.3;
/// If every snapshot is stale for this long, the latency of the link itself has changed.
const STALE_FOR: f64 = 1.0;
/// A longer gap between snapshots is an outage, not a rate.
const MAX_GAP: f64 = 1.0;

#[derive(Default)]
pub(super) struct PlaybackClock {
    /// Arrival minus the server's time: the link's latency plus the offset between the clocks.
    transit: Option<f64>,
    /// The mean deviation of `transit`.
    jitter: f64,
    stale_since: Option<f64>,
    /// The time between snapshots: as the server states it, and as measured, which is longer for a
    /// slow client.
    interval: f64,
    gap: f64,
    playhead: f64,
    /// When the playhead was last moved.
    moved: Option<f64>,
}

impl PlaybackClock {
    /// Takes in a snapshot that was due at `time` on the server's clock.
    pub fn observe(&mut self, time: f64, arrived: f64, interval: f64) {
        if self.interval != interval {
            (self.interval, self.gap) = (interval, interval);
        }
        // Once a backlog has begun, snapshots count as stale until they are on time again.
        let tolerance = if self.stale_since.is_some() { self.delay() } else { STALE };
        let gain = gain(self.gap);
        let transit = self.transit.get_or_insert(arrived - time);
        let lateness = arrived - time - *transit;
        if (-STALE..=tolerance).contains(&lateness) {
            *transit += gain * lateness;
            self.jitter += gain * (lateness.abs() - self.jitter);
            self.stale_since = None;
        } else if lateness < 0.0 || arrived - *self.stale_since.get_or_insert(arrived) > STALE_FOR {
            *transit += lateness;
        }
    }

    pub fn observe_gap(&mut self, gap: f64) {
        let gap = gap.clamp(0.0, MAX_GAP);
        self.gap += gain(gap) * (gap - self.gap);
    }

    /// Moves the playhead, but not past `limit`.
    pub fn advance(&mut self, now: f64, limit: f64) {
        let Some(transit) = self.transit else { return };
        let target = now - transit - self.delay();
        let Some(elapsed) = self.moved.replace(now).map(|moved| now - moved) else {
            self.playhead = target.min(limit);
            return;
        };
        let behind = target - (self.playhead + elapsed);
        let next = if behind > MAX_BEHIND {
            target
        } else {
            let is_starving = self.playhead + elapsed > now - transit - self.gap + self.interval;
            let slowest = if is_starving { -MAX_BRAKING } else { -MAX_DRIFT };
            self.playhead + elapsed * (1.0 + (behind / SETTLING).clamp(slowest, MAX_DRIFT))
        };
        self.playhead = next.min(limit).max(self.playhead);
    }

    pub fn playhead(&self) -> f64 {
        self.playhead
    }

    pub fn delay(&self) -> f64 {
        self.interval.max(self.gap) + SLACK + (DEVIATIONS * self.jitter).min(MAX_JITTER_MARGIN)
    }

    pub fn jitter(&self) -> f64 {
        self.jitter
    }
}

/// The weight in a moving average of a sample that comes `gap` after the last.
fn gain(gap: f64) -> f64 {
    (gap / AVERAGING).min(MAX_GAIN)
}
