//! Turns the staircase between solid and air into smooth line segments.
//!
//! A walk along the pixel edges is redrawn through the middle of each straight run, which makes an
//! even staircase a straight slope, and is then filtered to iron out uneven steps. Square corners
//! stay where they are. A point depends only on the walk near it, so adjacent tiles join exactly.

use glam::{DVec2, IVec2};

use super::{TILE, Terrain};

/// A lone step in a long flat run becomes a ramp of this length on either side, in px.
const RAMP: usize = 16;
/// A turn between two runs at least this long is a corner that someone meant, in px.
const CORNER: usize = 3;
/// The filter's weights, from the middle out. They leave a parabola as it is, so pegs don't shrink.
const FILTER: [f64; 9] = [0.178, 0.164, 0.127, 0.080, 0.038, 0.010, -0.002, -0.004, -0.002];
/// The most that the filter moves a point, in px, which keeps specks and thin lines solid.
const MAX_SHIFT: f64 = 0.3;
/// Points are dropped where that moves the surface by less than this, in px.
const FLATNESS: f64 = 0.03;
/// A pixel shapes the surface no farther away than this, in px.
pub const INFLUENCE: usize = 2 * RAMP + CORNER + FILTER.len() + 2;

/// A straight piece of surface. Going along it on the screen, air is on the left.
#[derive(Clone, Copy)]
pub struct Segment {
    pub start: DVec2,
    /// Its direction.
    pub along: DVec2,
    pub length: f64,
    /// The direction of the piece that ends at `start`.
    pub before: DVec2,
}

impl Segment {
    /// The direction toward the air.
    pub fn normal(&self) -> DVec2 {
        -self.along.perp()
    }

    /// From the nearest point of the segment to `point`.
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
    fn step(self, terrain: &Terrain, way: i32) -> Self {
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
pub fn trace(terrain: &Terrain, tile: IVec2, rows: &[u32; 32]) -> Box<[Segment]> {
    let origin = tile * TILE;
    let is_own = |edge: Edge| edge.pixel >> TILE.ilog2() == tile;
    let mut seen = [[0_u8; 32]; 32];
    let mut first_visit = |edge: Edge| {
        let (at, side) = (edge.pixel - origin, 1 << (edge.heading.x + 2 * edge.heading.y + 2));
        let sides = &mut seen[at.y as usize][at.x as usize];
        std::mem::replace(sides, *sides | side) & side == 0
    };

    let mut segments = Vec::new();
    let pixels = (0..TILE * TILE).map(|index| IVec2::new(index % TILE, index / TILE));
    for at in pixels.filter(|at| rows[at.y as usize] >> at.x & 1 == 1) {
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

/// A point for the start of each edge: those of the tile, and one more at either end.
fn smooth(edges: &[Edge]) -> Vec<DVec2> {
    let (points, corners) = straighten(edges);
    let filtered = |index: usize| {
        // At a corner the line is continued by its own mirror image, so a straight one stays put.
        let sample = |way: isize, distance: usize| {
            let at = |distance: usize| index.wrapping_add_signed(way * distance as isize);
            match (0..distance).find(|&nearer| corners[at(nearer)]) {
                Some(corner) => {
                    let mirrored = (2 * corner).saturating_sub(distance);
                    let slope = points[at(corner)] - points[at(mirrored)];
                    let stretch = (distance - corner) as f64 / (corner - mirrored).max(1) as f64;
                    points[at(corner)] + slope * stretch
                }
                None => points[at(distance)],
            }
        };
        let pull = |distance| sample(-1, distance) + sample(1, distance) - 2.0 * points[index];
        let shift: DVec2 =
            (1..FILTER.len()).map(|distance| pull(distance) * FILTER[distance]).sum();
        points[index] + shift.clamp_length_max(MAX_SHIFT)
    };
    (INFLUENCE - 1..=edges.len() - INFLUENCE).map(filtered).collect()
}

/// Moves the start of each edge onto the line through the middles of the runs, and marks corners.
fn straighten(edges: &[Edge]) -> (Vec<DVec2>, Vec<bool>) {
    let runs: Vec<_> = edges.chunk_by(|a, b| a.heading == b.heading).collect();
    let is_long = |run: usize| runs.get(run).is_some_and(|run| run.len() >= CORNER);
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
        let [back, on] = [pair[0], pair[1]].map(|run| (run.len() as f64 / 2.0).min(RAMP as f64));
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
                along.perp_dot(points[at] - start).abs() < FLATNESS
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
