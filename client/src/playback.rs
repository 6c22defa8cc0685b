//! Snapshot interpolation: a jitter buffer that turns uneven arrivals into smooth motion.
//!
//! The playhead runs on the server's clock, just far enough behind the newest snapshot that the
//! next has usually arrived when it is needed. It never runs backward. There is no I/O here:
//! every time is an argument, measured from any fixed moment on a steady clock.

mod clock;
mod interpolation;
mod smoothing;
#[cfg(test)]
mod tests;
mod walls;

use std::{collections::VecDeque, time::Duration};

use ballpit_protocol::stream::{Area, Snapshot};

pub use self::interpolation::{InterpolatedBall, Interpolation};
use self::{clock::PlaybackClock, smoothing::Smoothing};

/// The longest extrapolation, in seconds. With more, balls are seen to pass through walls.
const MAX_EXTRAPOLATION: f64 = 0.1;
/// This many snapshots cover the longest delay at the highest rate. Beyond it, the oldest go.
const MAX_BUFFERED: usize = 64;

#[derive(Default)]
pub struct Playback {
    clock: PlaybackClock,
    /// One snapshot for each tick that was seen, oldest first.
    buffer: VecDeque<BufferedSnapshot>,
    smoothing: Smoothing,
}

struct BufferedSnapshot {
    /// When it was due, in seconds on the server's clock.
    time: f64,
    snapshot: Snapshot,
}

impl Playback {
    pub fn push(&mut self, snapshot: Snapshot, arrived: Duration) {
        let time = snapshot.header.micros as f64 / 1e6;
        let interval = f64::from(snapshot.settings.interval_micros) / 1e6;
        // A still world's snapshot comes again for each new view, long after it was due.
        if self.newest().is_none_or(|newest| newest.header.micros != snapshot.header.micros) {
            self.clock.observe(time, arrived.as_secs_f64(), interval);
        }

        // Nothing is interpolated from one scene to the next, or across a pause.
        if self.newest().is_some_and(|newest| {
            let resumed = newest.settings.paused && !snapshot.settings.paused;
            resumed || newest.settings.scene != snapshot.settings.scene
        }) {
            self.buffer.clear();
        }
        match self.buffer.back_mut() {
            // An edit between two ticks takes no time, and shows as soon as its tick does.
            Some(last) if last.snapshot.header.tick == snapshot.header.tick => {
                last.snapshot = snapshot
            }
            last => {
                match last {
                    Some(last) if !is_still(&last.snapshot) => {
                        self.clock.observe_gap(time - last.time)
                    }
                    // The world stayed at rest until one interval ago.
                    Some(last)
                        if last.snapshot.header.is_at_rest && last.time < time - interval =>
                    {
                        let snapshot = last.snapshot.clone();
                        self.buffer.push_back(BufferedSnapshot { time: time - interval, snapshot });
                    }
                    _ => {}
                }
                self.buffer.push_back(BufferedSnapshot { time, snapshot });
            }
        }
        while self.buffer.len() > MAX_BUFFERED {
            self.buffer.pop_front();
        }
    }

    /// Moves the playhead on to `now`. `visible` is what the window shows, unless that is all.
    pub fn advance(&mut self, now: Duration, visible: Option<Area>) {
        let Some(newest) = self.buffer.back() else { return };
        let extrapolation =
            if is_still(&newest.snapshot) { f64::INFINITY } else { MAX_EXTRAPOLATION };
        self.clock.advance(now.as_secs_f64(), newest.time + extrapolation);
        while self.buffer.len() > 2 && self.buffer[1].time <= self.clock.playhead() {
            self.buffer.pop_front();
        }
        if let Some(pair) = pair(&self.buffer, self.clock.playhead()) {
            self.smoothing.advance(pair, now.as_secs_f64(), visible);
        }
    }

    /// The world at the playhead.
    pub fn interpolation(&self) -> Option<Interpolation<'_>> {
        pair(&self.buffer, self.clock.playhead()).map(|pair| self.smoothing.apply(pair))
    }

    /// The newest snapshot. Settings, paint and cursors are not interpolated, so they come from
    /// here.
    pub fn newest(&self) -> Option<&Snapshot> {
        self.buffer.back().map(|newest| &newest.snapshot)
    }

    /// How long a snapshot waits, on average, between arriving and being shown.
    pub fn delay(&self) -> Duration {
        Duration::from_secs_f64(self.clock.delay())
    }

    /// How much earlier or later than usual a snapshot arrives, on average.
    pub fn jitter(&self) -> Duration {
        Duration::from_secs_f64(self.clock.jitter())
    }
}

/// Whether no snapshot is due after this one, because the world is paused or at rest.
fn is_still(snapshot: &Snapshot) -> bool {
    snapshot.settings.paused || snapshot.header.is_at_rest
}

/// The two snapshots that `playhead` lies between.
fn pair(buffer: &VecDeque<BufferedSnapshot>, playhead: f64) -> Option<Interpolation<'_>> {
    let from = buffer.front()?;
    let to = buffer.get(1).unwrap_or(from);
    let span = to.time - from.time;
    let blend = if span > 0.0 { (playhead - from.time) / span } else { 1.0 };
    let most = if is_still(&to.snapshot) { 1.0 } else { f64::MAX };
    Some(Interpolation::new(&from.snapshot, &to.snapshot, blend.clamp(0.0, most) as f32))
}
