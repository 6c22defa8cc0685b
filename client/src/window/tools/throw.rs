//! How fast the hand was moving when it let go.
//!
//! The server's ball cannot tell: at a low frame rate it reaches each target and waits there, and
//! a hand often stops just before the button comes up.

use std::{collections::VecDeque, time::Duration};

use egui::{Pos2, Vec2};

/// A velocity is the mean over this long.
const WINDOW: Duration = Duration::from_millis(50);
/// A hand that has been still for this long puts the ball down.
const MEMORY: Duration = Duration::from_millis(110);
/// A hand that has fallen below this share of its top speed is stopping, and no longer throwing.
const STOPPING: f32 = 0.6;

/// Where the pointer has lately been, oldest first.
#[derive(Default)]
pub struct PointerPath(VecDeque<(Duration, Pos2)>);

impl PointerPath {
    pub fn record(&mut self, time: Duration, at: Pos2) {
        while self.0.get(1).is_some_and(|&(next, _)| next + MEMORY + WINDOW < time) {
            self.0.pop_front();
        }
        self.0.push_back((time, at));
    }

    fn position(&self, time: Duration) -> Pos2 {
        let next = self.0.partition_point(|&(sampled, _)| sampled <= time);
        let (start, from) = self.0[next.saturating_sub(1)];
        match self.0.get(next).filter(|_| next > 0) {
            Some(&(end, to)) => from.lerp(to, (time - start).div_duration_f32(end - start)),
            None => from,
        }
    }

    /// The velocity of a throw at the end of the path, in its unit a second.
    pub fn throw(&self) -> Vec2 {
        let Some(&(end, _)) = self.0.back() else { return Vec2::ZERO };
        let recent = self.0.iter().rev().take_while(|&&(time, _)| end < time + MEMORY);
        let velocities: Vec<_> = recent
            .map(|&(time, at)| at - self.position(time.saturating_sub(WINDOW)))
            .map(|moved| moved / WINDOW.as_secs_f32())
            .collect();
        let top = velocities.iter().map(|velocity| velocity.length()).fold(0.0, f32::max);
        velocities.into_iter().find(|it| it.length() >= STOPPING * top).unwrap_or_default()
    }
}
