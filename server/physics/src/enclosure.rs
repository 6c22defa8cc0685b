//! Everything that doesn't move: four walls and the terrain.

use glam::DVec2;

use crate::{
    settings::Settings,
    terrain::{Segment, Terrain},
    tolerances::{CORE, HEADROOM},
};

/// The momentum that each wall has taken since the world began. None is negative.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WallImpulse {
    /// The wall at x = 0.
    pub left: f64,
    /// The wall at x = width.
    pub right: f64,
    /// The wall at y = 0, or the ceiling far above an open top.
    pub top: f64,
    /// The wall at y = height.
    pub bottom: f64,
}

/// An amount for each wall, in the order of [`WALL_NORMALS`].
pub type PerWall = [f64; 4];

/// The inward normals of the left, right, top and bottom walls.
pub const WALL_NORMALS: [DVec2; 4] = [DVec2::X, DVec2::NEG_X, DVec2::Y, DVec2::NEG_Y];

/// A path under steady acceleration.
#[derive(Clone, Copy)]
pub struct Arc {
    pub position: DVec2,
    pub velocity: DVec2,
    pub acceleration: DVec2,
}

impl Arc {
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
    fn time_to_plane(&self, normal: DVec2, gap: f64) -> f64 {
        let (speed, pull) = (self.velocity.dot(normal), self.acceleration.dot(normal));
        let gap = gap.max(0.0);
        let root = (speed * speed - 2.0 * pull * gap).sqrt();
        // Each form of the root avoids cancellation on its side. A miss makes `root` NaN.
        if speed < -1e-9 && root >= 0.0 {
            2.0 * gap / (root - speed)
        } else if pull < -1e-9 {
            (speed + root).max(0.0) / -pull
        } else {
            f64::INFINITY
        }
    }

    /// When a ball on this path first touches `segment`, if before `limit`, and the normal there.
    ///
    /// A segment lies behind its tangent at the nearest point, so advancing to that plane never
    /// skips a hit. One advance is exact for a face, and a few converge on an end.
    fn time_to_segment(&self, segment: &Segment, radius: f64, limit: f64) -> Option<(f64, DVec2)> {
        let mut time = 0.0;
        let mut normal = segment.normal();
        for _ in 0..24 {
            let now = self.after(time);
            let offset = segment.offset(now.position);
            let distance = offset.length();
            normal = if distance > 0.0 { offset / distance } else { normal };
            let wait = now.time_to_plane(normal, distance - radius);
            time += wait;
            if time >= limit {
                return None;
            }
            if wait < 1e-11 {
                break;
            }
        }
        Some((time, normal))
    }
}

/// Where a path meets the enclosure.
#[derive(Clone, Copy)]
pub struct Hit {
    pub time: f64,
    pub normal: DVec2,
    /// Which wall, unless it is terrain.
    pub wall: Option<u8>,
}

/// The walls and the terrain.
pub struct Enclosure {
    pub min: DVec2,
    pub max: DVec2,
    pub terrain: Terrain,
}

impl Enclosure {
    pub fn new(settings: &Settings) -> Self {
        let top = if settings.open_top { -HEADROOM } else { 0.0 };
        Self { min: DVec2::new(0.0, top), max: settings.size, terrain: Terrain::default() }
    }

    /// The area of the scene that isn't terrain.
    pub fn air(&self) -> f64 {
        self.max.x * self.max.y - self.terrain.solid_pixels as f64
    }

    /// How far inside each wall `point` is.
    #[inline]
    pub fn wall_distances(&self, point: DVec2) -> PerWall {
        let (low, high) = (point - self.min, self.max - point);
        [low.x, high.x, low.y, high.y]
    }

    /// The point nearest to `centre` that is at least `margin` inside the walls.
    #[inline]
    pub fn clamp(&self, centre: DVec2, margin: f64) -> DVec2 {
        centre.max(self.min + margin).min(self.max - margin)
    }

    /// What a ball on `arc` first touches, if that is within `limit` seconds.
    #[inline(always)]
    pub fn first_hit(&self, arc: &Arc, radius: f64, limit: f64) -> Option<Hit> {
        let end = arc.after(limit).position;
        let margin = arc.acceleration.abs() * (limit * limit / 8.0) + radius;
        let (min, max) = (arc.position.min(end) - margin, arc.position.max(end) + margin);
        let inside = min.cmpgt(self.min).all() && max.cmplt(self.max).all();
        if inside && self.terrain.is_empty() {
            return None;
        }
        self.first_hit_within(arc, radius, limit, [min, max])
    }

    fn first_hit_within(
        &self,
        arc: &Arc,
        radius: f64,
        mut limit: f64,
        [min, max]: [DVec2; 2],
    ) -> Option<Hit> {
        let mut first = None;
        let (low, high) = (min - self.min, self.max - max);
        for (wall, room) in [low.x, high.x, low.y, high.y].into_iter().enumerate() {
            if room <= 0.0 {
                let (normal, distance) = (WALL_NORMALS[wall], self.wall_distances(arc.position));
                let time = arc.time_to_plane(normal, distance[wall] - radius);
                if time < limit {
                    (limit, first) = (time, Some(Hit { time, normal, wall: Some(wall as u8) }));
                }
            }
        }
        self.terrain.segments(min, max).for_each(|segment| {
            if let Some((time, normal)) = arc.time_to_segment(segment, radius, limit) {
                (limit, first) = (time, Some(Hit { time, normal, wall: None }));
            }
        });
        first
    }

    /// Where a ball pushed straight by `shift` ends up, if its core stops at walls and terrain, and
    /// the normal of what stopped it. This is what no load and no speed can get past.
    #[inline]
    pub fn shove(&self, from: DVec2, shift: DVec2, radius: f64) -> (DVec2, Option<DVec2>) {
        let path = Arc { position: from, velocity: shift, acceleration: DVec2::ZERO };
        match self.first_hit(&path, radius * CORE, 1.0) {
            Some(hit) => (from + shift * hit.time, Some(hit.normal)),
            None => (from + shift, None),
        }
    }

    /// The shortest move that frees a ball from the piece of terrain that it overlaps most.
    pub fn terrain_overlap(&self, centre: DVec2, radius: f64) -> DVec2 {
        let nearest = self
            .terrain
            .segments(centre - radius, centre + radius)
            .map(|segment| (segment.offset(centre).length(), segment))
            .min_by(|a, b| a.0.total_cmp(&b.0));
        nearest.map_or(DVec2::ZERO, |(distance, segment)| {
            let way = segment.offset(centre).try_normalize().unwrap_or(segment.normal());
            way * (radius - distance).max(0.0)
        })
    }
}
