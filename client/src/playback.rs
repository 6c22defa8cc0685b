//! Turns snapshots that arrive unevenly into smooth motion.
//!
//! The playhead runs on the server's clock, just far enough behind the newest snapshot that the
//! next has usually arrived when it is needed. It never runs backward. There is no I/O here:
//! every time is an argument, measured from any fixed moment on a steady clock.

mod clock;
#[cfg(test)]
mod tests;

use std::{collections::VecDeque, time::Duration};

use ballpit_protocol::stream::{BallInfo, Flags, STEPS_PER_PIXEL, Snapshot};

use self::clock::Clock;

/// In seconds. Balls that fly on unguided for longer are seen to pass through walls.
const MAX_EXTRAPOLATION: f64 = 0.1;
/// Enough for the longest delay at the highest rate. Beyond it, the oldest are dropped.
const MAX_FRAMES: usize = 64;

#[derive(Default)]
pub struct Playback {
    clock: Clock,
    /// One for each tick that was seen, oldest first.
    frames: VecDeque<Frame>,
}

struct Frame {
    /// In seconds on the server's clock.
    time: f64,
    snapshot: Snapshot,
}

impl Playback {
    pub fn push(&mut self, snapshot: Snapshot, arrived: Duration) {
        let time = snapshot.header.micros as f64 / 1e6;
        let interval = f64::from(snapshot.settings.interval_micros) / 1e6;
        self.clock.observe(time, arrived.as_secs_f64(), interval);

        // Nothing glides from one scene to the next, or across the length of a pause.
        if self.newest().is_some_and(|newest| {
            let resumed = newest.settings.paused && !snapshot.settings.paused;
            resumed || newest.settings.scene != snapshot.settings.scene
        }) {
            self.frames.clear();
        }
        match self.frames.back_mut() {
            // An edit between two ticks takes no time, and shows as soon as its tick does.
            Some(last) if last.snapshot.header.tick == snapshot.header.tick => {
                last.snapshot = snapshot
            }
            last => {
                if let Some(last) = last.filter(|last| !last.snapshot.settings.paused) {
                    self.clock.observe_gap(time - last.time);
                }
                self.frames.push_back(Frame { time, snapshot });
            }
        }
        if self.frames.len() > MAX_FRAMES {
            self.frames.pop_front();
        }
    }

    /// Moves the playhead on to `now`.
    pub fn advance(&mut self, now: Duration) {
        let Some(newest) = self.frames.back() else { return };
        // No snapshots are due during a pause, so none is waited for.
        let overrun =
            if newest.snapshot.settings.paused { f64::INFINITY } else { MAX_EXTRAPOLATION };
        self.clock.advance(now.as_secs_f64(), newest.time + overrun);
        while self.frames.len() > 2 && self.frames[1].time <= self.clock.playhead() {
            self.frames.pop_front();
        }
    }

    /// What the playhead is on.
    pub fn moment(&self) -> Option<Moment<'_>> {
        let from = self.frames.front()?;
        let to = self.frames.get(1).unwrap_or(from);
        let span = to.time - from.time;
        let blend = if span > 0.0 { (self.clock.playhead() - from.time) / span } else { 1.0 };
        let most = if to.snapshot.settings.paused { 1.0 } else { f64::MAX };
        Some(Moment {
            from: &from.snapshot,
            to: &to.snapshot,
            blend: blend.clamp(0.0, most) as f32,
        })
    }

    /// For all that does not move smoothly, and so need not wait: settings, paint and cursors.
    pub fn newest(&self) -> Option<&Snapshot> {
        self.frames.back().map(|frame| &frame.snapshot)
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

/// The world between two snapshots.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    from: &'a Snapshot,
    to: &'a Snapshot,
    /// 0 at `from` and 1 at `to`; more while the next snapshot is late.
    blend: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct Ball {
    pub look: BallInfo,
    /// In px.
    pub position: [f32; 2],
    pub flags: Flags,
}

impl<'a> Moment<'a> {
    /// The snapshot whose balls these are.
    pub fn snapshot(self) -> &'a Snapshot {
        self.to
    }

    /// In the order of the snapshot's roster. A ball that is new, or has jumped, is where it landed.
    pub fn balls(self) -> impl ExactSizeIterator<Item = Ball> + 'a {
        let Self { from, to, blend } = self;
        let pixels = |steps: [i32; 2]| steps.map(|steps| steps as f32 / STEPS_PER_PIXEL as f32);
        let mut earlier = 0;
        let balls = to.balls.iter().zip(&to.motion.positions).zip(&to.motion.flags);
        balls.map(move |((&look, &end), &flags)| {
            while from.balls.get(earlier).is_some_and(|old| old.id < look.id) {
                earlier += 1;
            }
            let glided = from.balls.get(earlier).is_some_and(|old| old.id == look.id)
                && !flags.jumped_since(from.motion.flags[earlier]);
            let start = if glided { from.motion.positions[earlier] } else { end };
            let ([x0, y0], [x1, y1]) = (pixels(start), pixels(end));
            Ball { look, position: [x0 + (x1 - x0) * blend, y0 + (y1 - y0) * blend], flags }
        })
    }
}
