//! Turns the staircase between solid and air into smooth line segments.
//!
//! A walk along the pixel edges is redrawn through the middle of each straight run, which makes an
//! even staircase a straight slope, and is then filtered to iron out uneven steps. Square corners
//! stay where they are. A point depends only on the walk near it, so adjacent tiles join exactly.

use glam::{DVec2, IVec2};

use crate::tolerances::{CONTOUR_CORNER, CONTOUR_FILTERS, CONTOUR_FLATNESS, CONTOUR_RAMP};

/// A tile's side, in px.
pub const TILE: i32 = 32;
/// A pixel shapes the surface no farther away than this, in px.
pub const INFLUENCE: usize =
    2 * CONTOUR_RAMP + CONTOUR_CORNER + CONTOUR_FILTERS[0].0 + CONTOUR_FILTERS[1].0 + 2;

/// The pixels that a contour is traced from.
pub trait Pixels {
    fn is_solid(&self, pixel: IVec2) -> bool;
    /// The pixel within the walls that is nearest to `pixel`.
    fn nearest(&self, pixel: IVec2) -> IVec2;
}

/// A straight piece of surface. Going along it on the screen, air is on the left.
#[derive(Clone, Copy)]
pub struct Segment {
    pub start: DVec2,
    /// Its direction, as a unit vector.
    pub along: DVec2,
    pub length: f64,
    /// The direction of the segment that ends at `start`, which does the job of a ghost vertex.
    pub before: DVec2,
}

impl Segment {
    /// The direction toward the air.
    pub fn normal(&self) -> DVec2 {
        -self.along.perp()
    }

    /// Whether it only approximates the surface that was drawn. Level and upright ones are exact.
    pub fn is_curved(&self) -> bool {
        self.along.x != 0.0 && self.along.y != 0.0
    }

    /// The shortest move that frees a ball from the segment, if they overlap.
    #[inline]
    pub fn push_out(&self, centre: DVec2, radius: f64) -> Option<DVec2> {
        let offset = self.offset(centre);
        (offset.length_squared() < radius * radius)
            .then(|| offset.try_normalize().unwrap_or(self.normal()) * radius - offset)
    }

    /// The vector from the nearest point of the segment to `point`.
    #[inline]
    pub fn offset(&self, point: DVec2) -> DVec2 {
        let offset = point - self.start;
        offset - self.along * offset.dot(self.along).max(0.0).min(self.length)
    }
}

/// One side of a solid pixel that faces air, in the clockwise direction.
#[derive(Clone, Copy, PartialEq)]
struct Edge {
    pixel: IVec2,
    heading: IVec2,
}

impl Edge {
    fn outward(self) -> IVec2 {
        -self.heading.perp()
    }

    fn start(self) -> DVec2 {
        self.pixel.as_dvec2() + 0.5 + (self.outward() - self.heading).as_dvec2() * 0.5
    }

    /// The next edge of the walk, or with a `way` of −1 the one before. Pixels that share only a
    /// corner are joined.
    fn step(self, terrain: &impl Pixels, way: i32) -> Self {
        let ahead = self.pixel + self.heading * way;
        if terrain.is_solid(ahead + self.outward()) {
            Self { pixel: ahead + self.outward(), heading: self.outward() * way }
        } else if terrain.is_solid(ahead) {
            Self { pixel: ahead, ..self }
        } else {
            Self { heading: -self.outward() * way, ..self }
        }
    }
}

/// The surface of the solid pixels `rows` of `tile`.
pub fn trace(terrain: &impl Pixels, tile: IVec2, rows: &[u32; 32]) -> Box<[Segment]> {
    let origin = tile * TILE;
    // A tile at a wall also owns the first pixel behind it.
    let is_own = |Edge { pixel, .. }: Edge| {
        let inside = terrain.nearest(pixel);
        inside >> TILE.ilog2() == tile && (pixel - inside).abs().max_element() <= 1
    };
    let mut seen = [[0_u8; 34]; 34];
    let mut first_visit = |edge: Edge| {
        let (at, side) = (edge.pixel - origin + 1, 1 << (edge.heading.x + 2 * edge.heading.y + 2));
        let sides = &mut seen[at.y as usize][at.x as usize];
        std::mem::replace(sides, *sides | side) & side == 0
    };

    let mut segments = Vec::new();
    let pixels = (0..TILE * TILE).map(|index| IVec2::new(index % TILE, index / TILE));
    let is_solid = |at: &IVec2| rows[at.y as usize] >> at.x & 1 == 1;
    for at in pixels.filter(is_solid).filter(|&at| terrain.nearest(origin + at) == origin + at) {
        for heading in [IVec2::X, IVec2::Y, -IVec2::X, -IVec2::Y] {
            let edge = Edge { pixel: origin + at, heading };
            if terrain.is_solid(edge.pixel + edge.outward()) || !first_visit(edge) {
                continue;
            }
            let walk = |from: Edge, way| {
                std::iter::successors(Some(from), move |edge| Some(edge.step(terrain, way)))
            };
            let mut claim = |way| {
                let own = walk(edge, way).skip(1);
                own.take_while(|&edge| is_own(edge) && first_visit(edge)).count()
            };
            let (behind, ahead) = (claim(-1), claim(1));
            let first = walk(edge, -1).nth(behind + INFLUENCE).unwrap_or(edge);
            let edges: Vec<_> = walk(first, 1).take(behind + 1 + ahead + 2 * INFLUENCE).collect();
            join(&smooth(&edges), &mut segments);
        }
    }
    segments.into()
}

/// The smoothed start of each edge that belongs to the tile, and of one more at either end.
fn smooth(edges: &[Edge]) -> Vec<DVec2> {
    let (mut points, corners) = straighten(edges);
    for (reach, most) in CONTOUR_FILTERS {
        points = filter(&points, &corners, reach, most);
    }
    points[INFLUENCE - 1..=edges.len() - INFLUENCE].to_vec()
}

/// Moves each point by up to `most` toward a weighted mean of those within `reach` of it. The
/// weights are a fourth-order triweight kernel, which leaves a parabola as it is, so curves don't
/// shrink.
fn filter(points: &[DVec2], corners: &[bool], reach: usize, most: f64) -> Vec<DVec2> {
    let weight = |distance: usize| {
        let share = distance as f64 / (reach + 1) as f64;
        let (square, rest) = (share * share, 1.0 - share * share);
        rest * rest * rest * (3.0 - 11.0 * square) * 315.0 / 512.0 / (reach + 1) as f64
    };
    let weights: Vec<_> = (0..=reach).map(weight).collect();
    let mut filtered = points.to_vec();
    for index in (reach..points.len() - reach).filter(|&index| !corners[index]) {
        let mut shift = DVec2::ZERO;
        for way in [-1, 1] {
            let (mut at, mut step, mut offset) = (index, DVec2::ZERO, DVec2::ZERO);
            for weight in &weights[1..] {
                // Past a corner the line is taken to go straight on, so a straight one stays put.
                if !corners[at] {
                    let next = at.wrapping_add_signed(way);
                    (step, at) = (points[next] - points[at], next);
                }
                offset += step;
                shift += offset * *weight;
            }
        }
        // A shift along the line changes nothing, and mustn't use up the allowance.
        let along = (points[index + 1] - points[index - 1]).normalize_or_zero();
        filtered[index] += along.perp() * along.perp_dot(shift).clamp(-most, most);
    }
    filtered
}

/// Moves the start of each edge onto the line through the middles of the runs, and marks corners.
fn straighten(edges: &[Edge]) -> (Vec<DVec2>, Vec<bool>) {
    let runs: Vec<_> = edges.chunk_by(|a, b| a.heading == b.heading).collect();
    let is_long = |run: usize| runs.get(run).is_some_and(|run| run.len() >= CONTOUR_CORNER);
    // The narrow end of a long bar or slot is square too.
    let is_tip = |run: usize| {
        is_long(run.wrapping_sub(1))
            && is_long(run + 1)
            && runs[run - 1][0].heading != runs[run + 1][0].heading
    };
    let mut points: Vec<_> = edges.iter().map(|edge| edge.start()).collect();
    let mut corners = vec![false; edges.len()];
    let mut turn = 0;
    for (index, pair) in runs.windows(2).enumerate() {
        turn += pair[0].len();
        corners[turn] = is_long(index) && is_long(index + 1) || is_tip(index) || is_tip(index + 1);
        if corners[turn] {
            continue;
        }
        let [back, on] =
            [pair[0], pair[1]].map(|run| (run.len() as f64 / 2.0).min(CONTOUR_RAMP as f64));
        let from = edges[turn].start() - pair[0][0].heading.as_dvec2() * back;
        let to = edges[turn].start() + pair[1][0].heading.as_dvec2() * on;
        let between = turn - (back - 0.5) as usize..=turn + (on - 0.5) as usize;
        for (at, point) in between.clone().zip(&mut points[between]) {
            *point = from.lerp(to, (at as f64 - turn as f64 + back) / (back + on));
        }
    }
    (points, corners)
}

/// Joins `points` from the second on with as few segments as will do. The last edge stays a segment
/// of its own, so that the next tile can know its direction.
fn join(points: &[DVec2], segments: &mut Vec<Segment>) {
    let mut before = (points[1] - points[0]).normalize_or_zero();
    let mut first = 1;
    while first + 1 < points.len() {
        let start = points[first];
        let is_flat = |&last: &usize| {
            let (along, between) = ((points[last] - start).normalize_or_zero(), first + 1..last);
            between.into_iter().all(|at| {
                along.perp_dot(points[at] - start).abs() < CONTOUR_FLATNESS
                    && along.dot(points[at + 1] - points[at]) > 0.0
            })
        };
        first = (first + 2..points.len() - 1).take_while(is_flat).last().unwrap_or(first + 1);
        let length = start.distance(points[first]);
        if length > 0.0 {
            let along = (points[first] - start) / length;
            segments.push(Segment { start, along, length, before });
            before = along;
        }
    }
}
