//! Turns snapshots that arrive unevenly into smooth motion.
//!
//! The playhead runs on the server's clock, just far enough behind the newest snapshot that the
//! next has usually arrived when it is needed. It never runs backward. There is no I/O here:
//! every time is an argument, measured from any fixed moment on a steady clock.

mod clock;
#[cfg(test)]
mod tests;

use std::{collections::VecDeque, time::Duration};

use ballpit_protocol::stream::{Flags, Look, Picture, STEPS_PER_PIXEL};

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
    picture: Picture,
}

impl Playback {
    pub fn push(&mut self, picture: Picture, arrived: Duration) {
        let time = picture.head.micros as f64 / 1e6;
        let interval = f64::from(picture.stage.interval_micros) / 1e6;
        self.clock.observe(time, arrived.as_secs_f64(), interval);

        // Nothing glides from one scene to the next, or across the length of a pause.
        if self.newest().is_some_and(|newest| {
            let resumed = newest.stage.paused && !picture.stage.paused;
            resumed || newest.stage.scene != picture.stage.scene
        }) {
            self.frames.clear();
        }
        match self.frames.back_mut() {
            // An edit between two ticks takes no time, and shows as soon as its tick does.
            Some(last) if last.picture.head.tick == picture.head.tick => last.picture = picture,
            last => {
                if let Some(last) = last.filter(|last| !last.picture.stage.paused) {
                    self.clock.observe_gap(time - last.time);
                }
                self.frames.push_back(Frame { time, picture });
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
        let overrun = if newest.picture.stage.paused { f64::INFINITY } else { MAX_EXTRAPOLATION };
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
        let most = if to.picture.stage.paused { 1.0 } else { f64::MAX };
        Some(Moment { from: &from.picture, to: &to.picture, blend: blend.clamp(0.0, most) as f32 })
    }

    /// For all that does not move smoothly, and so need not wait: settings, paint and cursors.
    pub fn newest(&self) -> Option<&Picture> {
        self.frames.back().map(|frame| &frame.picture)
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

/// The world between two pictures.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    from: &'a Picture,
    to: &'a Picture,
    /// 0 at `from` and 1 at `to`; more while the next picture is late.
    blend: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct Ball {
    pub look: Look,
    /// In px.
    pub position: [f32; 2],
    pub flags: Flags,
}

impl<'a> Moment<'a> {
    /// The picture whose balls these are.
    pub fn picture(self) -> &'a Picture {
        self.to
    }

    /// In the order of the picture's roster. A ball that is new, or has jumped, is where it landed.
    pub fn balls(self) -> impl ExactSizeIterator<Item = Ball> + 'a {
        let Self { from, to, blend } = self;
        let pixels = |steps: [i32; 2]| steps.map(|steps| steps as f32 / STEPS_PER_PIXEL as f32);
        let mut earlier = 0;
        let balls = to.roster.iter().zip(&to.motion.positions).zip(&to.motion.flags);
        balls.map(move |((&look, &end), &flags)| {
            while from.roster.get(earlier).is_some_and(|old| old.id < look.id) {
                earlier += 1;
            }
            let glided = from.roster.get(earlier).is_some_and(|old| old.id == look.id)
                && !flags.jumped_since(from.motion.flags[earlier]);
            let start = if glided { from.motion.positions[earlier] } else { end };
            let ([x0, y0], [x1, y1]) = (pixels(start), pixels(end));
            Ball { look, position: [x0 + (x1 - x0) * blend, y0 + (y1 - y0) * blend], flags }
        })
    }
}
