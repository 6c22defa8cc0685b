//! Turns a stroke into the pixels that it covers, one scanline at a time.

use ballpit_protocol::{
    command::Stroke,
    limits::MAX_TERRAIN_SIDE,
    paint::{Ink, Mask, TILE, TileKey},
};
use glam::DVec2;

const COLUMNS: usize = (MAX_TERRAIN_SIDE / TILE) as usize;

/// A stroke, rasterised. It does not depend on the world, so it is made on another thread.
pub struct RasterStroke {
    pub ink: Ink,
    pub extend: bool,
    /// The bottom right corner of the box around its points.
    pub far_corner: DVec2,
    pub tiles: Vec<(TileKey, Mask)>,
}

impl RasterStroke {
    /// Covers each pixel whose centre is within the radius of the line through the points.
    pub fn new(stroke: &Stroke) -> Self {
        let radius = stroke.radius.0;
        let capsules = capsules(stroke);
        let bands = |capsule: &Capsule| {
            let rows = capsule.rows();
            rows.start / TILE as usize..rows.end.div_ceil(TILE as usize)
        };
        let first = capsules.iter().map(|capsule| bands(capsule).start).min().unwrap_or(0);
        let last = capsules.iter().map(|capsule| bands(capsule).end).max().unwrap_or(0);

        let mut tiles = Vec::new();
        let mut lines = [[0_u32; COLUMNS]; TILE as usize];
        for band in first..last {
            let top = band * TILE as usize;
            let (mut left, mut right) = (COLUMNS, 0);
            for capsule in &capsules {
                let rows = capsule.rows();
                for y in rows.start.max(top)..rows.end.min(top + TILE as usize) {
                    let [from, to] = capsule.span(y as f64 + 0.5, radius);
                    let pixels = pixels_between(from, to);
                    if !pixels.is_empty() {
                        (left, right) = (left.min(pixels.start / 32), right.max(pixels.end / 32));
                        fill(&mut lines[y - top], pixels);
                    }
                }
            }
            for column in left..COLUMNS.min(right + 1) {
                let mask: Mask = lines.each_mut().map(|line| std::mem::take(&mut line[column]));
                if mask != Mask::default() {
                    tiles.push((TileKey { y: band as u8, x: column as u8 }, mask));
                }
            }
        }
        Self {
            ink: if stroke.solid { Ink::Solid(stroke.color) } else { Ink::Erase },
            extend: stroke.extend,
            far_corner: capsules.iter().fold(DVec2::MIN, |far, c| far.max(c.from).max(c.to)),
            tiles,
        }
    }
}

/// The points within a radius of one segment.
struct Capsule {
    from: DVec2,
    to: DVec2,
    /// The offset from the segment to one of its straight edges.
    edge: DVec2,
    rows: [usize; 2],
}

fn capsules(stroke: &Stroke) -> Vec<Capsule> {
    let radius = stroke.radius.0;
    let points = || stroke.points.iter().map(|[x, y]| DVec2::new(x.0, y.0));
    // The last point pairs with itself, so that a single one makes a dot.
    let ends = points().zip(points().skip(1).chain(points().next_back()));
    ends.map(|(from, to)| {
        let rows = pixels_between(from.y.min(to.y) - radius, from.y.max(to.y) + radius);
        let edge = (to - from).normalize_or_zero().perp() * radius;
        Capsule { from, to, edge, rows: [rows.start, rows.end] }
    })
    .collect()
}

impl Capsule {
    fn rows(&self) -> std::ops::Range<usize> {
        self.rows[0]..self.rows[1]
    }

    /// Where the line at height `y` enters and leaves: on a round end or on a straight edge.
    fn span(&self, y: f64, radius: f64) -> [f64; 2] {
        let (mut left, mut right) = (f64::INFINITY, f64::NEG_INFINITY);
        for centre in [self.from, self.to] {
            let squared = radius * radius - (y - centre.y).powi(2);
            if squared >= 0.0 {
                let half = squared.sqrt();
                (left, right) = (left.min(centre.x - half), right.max(centre.x + half));
            }
        }
        let along = self.to - self.from;
        for start in [self.from + self.edge, self.from - self.edge] {
            let share = (y - start.y) / along.y;
            if (0.0..=1.0).contains(&share) {
                let x = start.x + share * along.x;
                (left, right) = (left.min(x), right.max(x));
            }
        }
        [left, right]
    }
}

/// The paintable pixels whose centres lie from `low` to `high`.
fn pixels_between(low: f64, high: f64) -> std::ops::Range<usize> {
    let pixel = |at: f64| (at as usize).min(MAX_TERRAIN_SIDE as usize);
    pixel((low - 0.5).ceil())..pixel(high + 0.5)
}

fn fill(line: &mut [u32], pixels: std::ops::Range<usize>) {
    let (first, last) = (pixels.start / 32, (pixels.end - 1) / 32);
    let (head, tail) = (u32::MAX << (pixels.start % 32), u32::MAX >> (31 - (pixels.end - 1) % 32));
    if first == last {
        line[first] |= head & tail;
    } else {
        line[first] |= head;
        line[first + 1..last].fill(u32::MAX);
        line[last] |= tail;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use ballpit_protocol::{
        Color,
        quantity::{Coordinate, Radius},
    };
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_stroke_covers_exactly_the_pixels_within_its_radius() {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for _ in 0..40 {
            let count = random.random_range(1..4);
            let mut coordinate = || random.random_range(-20.0..100.0);
            let points: Vec<_> =
                (0..count).map(|_| DVec2::new(coordinate(), coordinate())).collect();
            let radius = random.random_range(0.5..25.0);
            let raster = RasterStroke::new(&Stroke {
                points: points.iter().map(|p| [Coordinate(p.x), Coordinate(p.y)]).collect(),
                radius: Radius(radius),
                solid: true,
                color: Color(0),
                extend: false,
            });
            let tiles: HashMap<_, _> = raster.tiles.into_iter().collect();
            for (x, y) in (0..128_u8).flat_map(|x| (0..128_u8).map(move |y| (x, y))) {
                let centre = DVec2::new(x.into(), y.into()) + 0.5;
                let near_segment = points.windows(2).any(|ends| {
                    let along = ends[1] - ends[0];
                    let share = (centre - ends[0]).dot(along) / along.length_squared();
                    centre.distance(ends[0] + along * share.clamp(0.0, 1.0)) <= radius
                });
                let tile = tiles.get(&TileKey { y: y / 32, x: x / 32 });
                let painted = tile.is_some_and(|m| m[usize::from(y % 32)] >> (x % 32) & 1 == 1);
                assert_eq!(painted, near_segment || centre.distance(points[0]) <= radius);
            }
        }
    }
}
