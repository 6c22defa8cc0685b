//! A ball's path between two impacts, and when it meets a plane or a segment.

use glam::DVec2;

use crate::{
    terrain::Segment,
    tolerances::{ADVANCEMENT_STEPS, MIN_APPROACH, TIME_PRECISION},
};

/// A path under steady acceleration.
#[derive(Clone, Copy)]
pub struct Parabola {
    pub position: DVec2,
    pub velocity: DVec2,
    pub acceleration: DVec2,
}

impl Parabola {
    /// The same path, from `time` on.
    #[inline]
    pub fn after(&self, time: f64) -> Self {
        Self {
            position: self.position + (self.velocity + self.acceleration * (0.5 * time)) * time,
            velocity: self.velocity + self.acceleration * time,
            ..*self
        }
    }

    /// When the path first closes a `gap` to a plane with this `normal`, or infinity.
    pub fn time_to_plane(&self, normal: DVec2, gap: f64) -> f64 {
        let (speed, pull) = (self.velocity.dot(normal), self.acceleration.dot(normal));
        let gap = gap.max(0.0);
        let root = (speed * speed - 2.0 * pull * gap).sqrt();
        // Each form of the root avoids cancellation on its side. A miss makes `root` NaN.
        if speed < -MIN_APPROACH && root >= 0.0 {
            2.0 * gap / (root - speed)
        } else if pull < -MIN_APPROACH {
            (speed + root).max(0.0) / -pull
        } else {
            f64::INFINITY
        }
    }

    /// When a ball on this path first touches `segment`, if before `limit`, and the normal there.
    ///
    /// This is conservative advancement. A segment lies behind its tangent at the nearest point, so
    /// advancing to that plane never skips a hit. One step is exact for a face, and a few converge
    /// on an end.
    pub fn time_to_segment(
        &self,
        segment: &Segment,
        radius: f64,
        limit: f64,
    ) -> Option<(f64, DVec2)> {
        let mut normal = segment.normal();
        let time = advance_conservatively(limit, |time| {
            let now = self.after(time);
            let offset = segment.offset(now.position);
            let distance = offset.length();
            normal = if distance > 0.0 { offset / distance } else { normal };
            now.time_to_plane(normal, distance - radius)
        })?;
        Some((time, normal))
    }
}

/// Finds a time of impact before `limit` by conservative advancement. `wait` gives, from any time,
/// how long it is sure to be until the impact.
#[inline(always)]
pub fn advance_conservatively(limit: f64, mut wait: impl FnMut(f64) -> f64) -> Option<f64> {
    let mut time = 0.0;
    for _ in 0..ADVANCEMENT_STEPS {
        let wait = wait(time);
        time += wait;
        if time >= limit {
            return None;
        }
        if wait < TIME_PRECISION {
            break;
        }
    }
    Some(time)
}
