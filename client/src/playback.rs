//! Snapshot interpolation: a jitter buffer that turns uneven arrivals into smooth motion.
//!
//! The playhead runs on the server's clock, just far enough behind the newest snapshot that the
//! next has usually arrived when it is needed. It never runs backward. There is no I/O here:
//! every time is an argument, measured from any fixed moment on a steady clock.

mod clock;
#[cfg(test)]
mod tests;

use std::{collections::VecDeque, f32::consts::TAU, time::Duration};

use ballpit_protocol::{
    BallId,
    stream::{BallInfo, Flags, STEPS_PER_PIXEL, STEPS_PER_TURN, Snapshot},
};

use self::clock::PlaybackClock;

/// The longest extrapolation, in seconds. With more, balls are seen to pass through walls.
const MAX_EXTRAPOLATION: f64 = 0.1;
/// This many snapshots cover the longest delay at the highest rate. Beyond it, the oldest go.
const MAX_BUFFERED: usize = 64;

#[derive(Default)]
pub struct Playback {
    clock: PlaybackClock,
    /// One snapshot for each tick that was seen, oldest first.
    buffer: VecDeque<BufferedSnapshot>,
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
        self.clock.observe(time, arrived.as_secs_f64(), interval);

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
                if let Some(last) = last.filter(|last| !last.snapshot.settings.paused) {
                    self.clock.observe_gap(time - last.time);
                }
                self.buffer.push_back(BufferedSnapshot { time, snapshot });
            }
        }
        if self.buffer.len() > MAX_BUFFERED {
            self.buffer.pop_front();
        }
    }

    /// Moves the playhead on to `now`.
    pub fn advance(&mut self, now: Duration) {
        let Some(newest) = self.buffer.back() else { return };
        // No snapshots are due during a pause, so none is waited for.
        let extrapolation =
            if newest.snapshot.settings.paused { f64::INFINITY } else { MAX_EXTRAPOLATION };
        self.clock.advance(now.as_secs_f64(), newest.time + extrapolation);
        while self.buffer.len() > 2 && self.buffer[1].time <= self.clock.playhead() {
            self.buffer.pop_front();
        }
    }

    /// The two snapshots that the playhead lies between.
    pub fn interpolation(&self) -> Option<Interpolation<'_>> {
        let from = self.buffer.front()?;
        let to = self.buffer.get(1).unwrap_or(from);
        let span = to.time - from.time;
        let blend = if span > 0.0 { (self.clock.playhead() - from.time) / span } else { 1.0 };
        let most = if to.snapshot.settings.paused { 1.0 } else { f64::MAX };
        Some(Interpolation {
            from: &from.snapshot,
            to: &to.snapshot,
            blend: blend.clamp(0.0, most) as f32,
        })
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

/// The world between two snapshots.
#[derive(Clone, Copy)]
pub struct Interpolation<'a> {
    from: &'a Snapshot,
    to: &'a Snapshot,
    /// This is 0 at `from` and 1 at `to`. It passes 1 while the next snapshot is late.
    blend: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct InterpolatedBall {
    pub info: BallInfo,
    /// The centre, in px.
    pub position: [f32; 2],
    pub flags: Flags,
}

impl<'a> Interpolation<'a> {
    /// The snapshot whose balls these are.
    pub fn snapshot(self) -> &'a Snapshot {
        self.to
    }

    /// The balls, in the order of [`Self::snapshot`]. One that is new or has jumped is not
    /// interpolated.
    pub fn balls(self) -> impl ExactSizeIterator<Item = InterpolatedBall> + 'a {
        let Self { from, to, blend } = self;
        let pixels = |steps: [i32; 2]| steps.map(|steps| steps as f32 / STEPS_PER_PIXEL as f32);
        let mut find_earlier = self.earlier_index_finder();
        let balls = to.balls.iter().zip(&to.motion.positions).zip(&to.motion.flags);
        balls.map(move |((&info, &end), &flags)| {
            let start = find_earlier(info.id, flags).map_or(end, |at| from.motion.positions[at]);
            let ([x0, y0], [x1, y1]) = (pixels(start), pixels(end));
            let position = [x0 + (x1 - x0) * blend, y0 + (y1 - y0) * blend];
            InterpolatedBall { info, position, flags }
        })
    }

    /// Each ball's angle in the order of [`Self::balls`], in radians within one turn of zero. There
    /// are none if no ball has an angle or a spin.
    pub fn angles(self) -> impl ExactSizeIterator<Item = f32> + 'a {
        let Self { from, to, blend } = self;
        let mut find_earlier = self.earlier_index_finder();
        let balls = to.balls.iter().zip(&to.motion.rotation.angles).zip(&to.motion.flags);
        balls.map(move |((info, &end), &flags)| {
            let start =
                find_earlier(info.id, flags).map_or(end, |at| from.motion.rotation.angle(at));
            // The stream keeps whole turns, so this is the real way round, and not the shortest.
            let turned = f64::from(end.wrapping_sub(start)) * f64::from(blend);
            let steps = (i64::from(start) + turned as i64) % STEPS_PER_TURN as i64;
            steps as f32 * (TAU / STEPS_PER_TURN as f32)
        })
    }

    /// Gives a function that finds a ball's index in `from`, unless the ball is new or has jumped.
    /// It merges the two lists, so it must be called in id order.
    fn earlier_index_finder(self) -> impl FnMut(BallId, Flags) -> Option<usize> + 'a {
        let (from, mut index) = (self.from, 0);
        move |id, flags| {
            while from.balls.get(index).is_some_and(|old| old.id < id) {
                index += 1;
            }
            let is_continuous = from.balls.get(index).is_some_and(|old| old.id == id)
                && !flags.jumped_since(from.motion.flags[index]);
            is_continuous.then_some(index)
        }
    }
}
