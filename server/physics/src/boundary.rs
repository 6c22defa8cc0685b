//! The static geometry: four walls and the terrain, and a moving ball's time of impact with them.

use glam::DVec2;

use crate::{
    broad_phase::aabb::Aabb,
    capsule::Capsule,
    capsule_tree::Capsules,
    parabola::Parabola,
    settings::Settings,
    terrain::Terrain,
    tolerances::{CONTOUR_OVERHANG, HARD_CORE, HEADROOM},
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

/// Adds `amounts`, times `factor`, to `totals`.
pub fn add_per_wall(totals: &mut PerWall, amounts: PerWall, factor: f64) {
    totals.iter_mut().zip(amounts).for_each(|(total, amount)| *total += amount * factor);
}

/// The inward normals of the left, right, top and bottom walls.
pub const WALL_NORMALS: [DVec2; 4] = [DVec2::X, DVec2::NEG_X, DVec2::Y, DVec2::NEG_Y];

/// Where a path meets the boundary.
#[derive(Clone, Copy)]
pub struct Hit {
    pub time: f64,
    pub normal: DVec2,
    pub surface: Surface,
}

/// A part of the boundary.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Surface {
    /// One of the walls, in the order of [`WALL_NORMALS`].
    Wall(u8),
    /// A segment of terrain. See [`Segment::is_curved`](crate::terrain::Segment::is_curved).
    Terrain { curved: bool },
    /// A built wall, by its index.
    Capsule(u16),
}

/// The walls and the terrain.
#[derive(Clone)]
pub struct Boundary {
    pub min: DVec2,
    pub max: DVec2,
    pub terrain: Terrain,
    pub capsules: Capsules,
}

impl Boundary {
    pub fn new(settings: &Settings) -> Self {
        let top = if settings.open_top { -HEADROOM } else { 0.0 };
        let (min, max) = (DVec2::new(0.0, top), settings.size);
        Self { min, max, terrain: Terrain::new(min, max), capsules: Capsules::default() }
    }

    /// The area of the scene that isn't terrain.
    pub fn air(&self) -> f64 {
        self.max.x * self.max.y - self.terrain.solid_pixels as f64
    }

    /// Whether `point` is between the walls and outside the terrain.
    pub fn is_in_air(&self, point: DVec2) -> bool {
        self.clamp(point, 0.0) == point && !self.terrain.contains(point)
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

    /// Whether the square that reaches this far around `centre` is surely free of walls and
    /// terrain.
    #[inline(always)]
    pub fn is_clear(&self, centre: DVec2, reach: f64) -> bool {
        ((centre - reach).cmpgt(self.min) & (centre + reach).cmplt(self.max)).all()
            && !self.terrain.occupied.is_near(centre, reach + CONTOUR_OVERHANG)
            && self.capsules.is_clear(centre, reach)
    }

    /// Whether there may be a wall or terrain in `area`.
    #[inline]
    pub fn may_touch(&self, area: Aabb) -> bool {
        let (min, max) = (area.min().as_dvec2(), area.max().as_dvec2());
        !(min.cmpgt(self.min) & max.cmplt(self.max)).all()
            || !self.terrain.is_empty()
            || self.capsules.may_touch(area)
    }

    /// How deep a ball is in a built wall at `time`, as a share of its radius.
    /// If it is deeper in the boundary across from that wall, this is the mean of the two depths.
    pub fn squeeze(&self, capsule: &Capsule, centre: DVec2, radius: f64, time: f64) -> f64 {
        let nearest = capsule.nearest(centre, time);
        let segments = self.terrain.segments(centre - radius, centre + radius);
        let ways = segments.filter_map(|segment| segment.push_out(centre, radius));
        let ways = ways
            .chain(self.capsules.push_outs(centre, radius, time))
            .chain([self.clamp(centre, radius) - centre]);
        let (depth, across) = (
            radius - nearest.distance,
            ways.map(|way| -way.dot(nearest.normal)).fold(0.0, f64::max),
        );
        depth.max((depth + across) / 2.0) / radius
    }

    /// The normal of a `surface` where a ball touches it at `time`.
    pub fn normal(&self, surface: Surface, centre: DVec2, radius: f64, time: f64) -> DVec2 {
        match surface {
            Surface::Wall(wall) => WALL_NORMALS[usize::from(wall)],
            Surface::Capsule(at) => {
                self.capsules.all()[usize::from(at)].nearest(centre, time).normal
            }
            Surface::Terrain { .. } => {
                let reach = radius + CONTOUR_OVERHANG;
                let segments = self.terrain.segments(centre - reach, centre + reach);
                let offsets = segments.map(|segment| segment.offset(centre));
                let nearest = offsets.min_by(|a, b| a.length().total_cmp(&b.length()));
                nearest.unwrap_or_default().normalize_or_zero()
            }
        }
    }

    /// What a ball first touches on a `path` that starts at the time `from`, if that is within
    /// `limit` seconds. Of the built walls, only those that are `wanted` count.
    pub fn first_hit(
        &self,
        path: &Parabola,
        radius: f64,
        [from, mut limit]: [f64; 2],
        wanted: impl Fn(&Capsule) -> bool,
    ) -> Option<Hit> {
        let end = path.after(limit).position;
        let margin = path.acceleration.abs() * (limit * limit / 8.0) + radius;
        let (min, max) = (path.position.min(end) - margin, path.position.max(end) + margin);
        let mut first = None;
        let (low, high) = (min - self.min, self.max - max);
        for (wall, room) in [low.x, high.x, low.y, high.y].into_iter().enumerate() {
            if room <= 0.0 {
                let (normal, distance) = (WALL_NORMALS[wall], self.wall_distances(path.position));
                let time = path.time_to_plane(normal, distance[wall] - radius);
                if time < limit {
                    (limit, first) =
                        (time, Some(Hit { time, normal, surface: Surface::Wall(wall as u8) }));
                }
            }
        }
        self.terrain.segments(min, max).for_each(|segment| {
            if let Some((time, normal)) = path.time_to_segment(segment, radius, limit) {
                let surface = Surface::Terrain { curved: segment.is_curved() };
                (limit, first) = (time, Some(Hit { time, normal, surface }));
            }
        });
        let built = self.capsules.first_hit(path, radius, [from, limit], wanted);
        built.map_or(first, |(index, time, normal)| {
            Some(Hit { time, normal, surface: Surface::Capsule(index as u16) })
        })
    }

    /// Moves a ball's hard core by `shift`, sliding along walls and terrain, so that no load and no
    /// speed gets it through them. Returns where it ends, and the normal of the last surface it
    /// met.
    #[inline(always)]
    pub fn slide(&self, from: DVec2, shift: DVec2, radius: f64) -> (DVec2, Option<DVec2>) {
        if self.is_clear(from, radius + shift.abs().element_sum()) {
            (from + shift, None)
        } else {
            self.slide_along(from, shift, radius)
        }
    }

    fn slide_along(&self, from: DVec2, shift: DVec2, radius: f64) -> (DVec2, Option<DVec2>) {
        let mut path = Parabola { position: from, velocity: shift, acceleration: DVec2::ZERO };
        let mut met = None;
        for _ in 0..3 {
            let Some(hit) =
                self.first_hit(&path, radius * HARD_CORE, [0.0, 1.0], Capsule::is_still)
            else {
                return (path.position + path.velocity, met);
            };
            path.position += path.velocity * hit.time;
            path.velocity = path.velocity.reject_from_normalized(hit.normal) * (1.0 - hit.time);
            met = Some(hit.normal);
        }
        (path.position, met)
    }
}
