//! Pixel terrain: a bit mask in tiles, and each tile's contour.

mod contour;

use std::{
    ops::RangeInclusive,
    sync::{Arc, OnceLock},
};

use glam::{DVec2, IVec2};
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use self::contour::Segment;
use self::contour::{Pixels, TILE};
use crate::tolerances::CONTOUR_OVERHANG;

/// The most tiles along a side.
const MAX_TILES: usize = 256;

/// A square of 32 × 32 pixels of terrain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    /// Its column among the tiles, below 256.
    pub x: u32,
    /// Its row among the tiles, below 256.
    pub y: u32,
    /// Bit `i` of `rows[j]` is set if the pixel (32x + i, 32y + j) is solid.
    pub rows: [u32; 32],
}

impl Tile {
    /// The centre and radius of a disc that holds all the surface which these pixels can shape.
    pub(crate) fn influence(&self) -> (DVec2, f64) {
        let centre = (DVec2::new(self.x.into(), self.y.into()) + 0.5) * f64::from(TILE);
        (centre, f64::from(TILE) * 0.71 + contour::INFLUENCE as f64)
    }

    /// A hash of its place and its pixels, which is zero if it has none.
    fn hash(&self) -> u64 {
        let place = u64::from(self.x) << 32 | u64::from(self.y);
        let hash = xxh3_64_with_seed(self.rows.map(u32::to_le_bytes).as_flattened(), place);
        if self.rows == [0; 32] { 0 } else { hash }
    }
}

/// A set of tiles, with one bit to mark each. It takes no memory until one is marked.
#[derive(Clone, Default)]
pub struct TileSet(Vec<[u64; MAX_TILES / 64]>);

impl TileSet {
    fn set(&mut self, x: usize, y: usize, marked: bool) {
        if self.0.len() <= y {
            self.0.resize(y + 1, Default::default());
        }
        let word = &mut self.0[y][x / 64];
        *word = *word & !(1 << (x % 64)) | u64::from(marked) << (x % 64);
    }

    #[inline]
    fn has(&self, x: usize, y: usize) -> bool {
        let word = self.0.get(y).and_then(|row| row.get(x / 64));
        word.is_some_and(|word| word >> (x % 64) & 1 == 1)
    }

    /// Whether `point` is on a marked tile.
    #[inline]
    pub fn is_on(&self, point: DVec2) -> bool {
        let [x, y] = (point / f64::from(TILE)).to_array().map(|at| at as i32 as usize);
        self.has(x, y) && point.y >= 0.0
    }

    /// The marked tiles that a box touches.
    #[inline]
    fn marked(&self, min: DVec2, max: DVec2) -> impl Iterator<Item = (usize, usize)> {
        let (columns, rows) = (tiles(min.x, max.x, MAX_TILES), tiles(min.y, max.y, self.0.len()));
        rows.flat_map(move |y| columns.clone().map(move |x| (x as usize, y as usize)))
            .filter(|&(x, y)| self.has(x, y))
    }

    /// Whether the bounding box of a ball touches a marked tile.
    #[inline(always)]
    pub fn is_near(&self, centre: DVec2, radius: f64) -> bool {
        !self.0.is_empty() && self.touches(centre - radius, centre + radius)
    }

    fn touches(&self, min: DVec2, max: DVec2) -> bool {
        self.marked(min, max).next().is_some()
    }
}

/// Those of the first `count` tiles along an axis that the interval touches.
#[inline]
fn tiles(min: f64, max: f64, count: usize) -> RangeInclusive<i32> {
    // Shifted to be positive, a cast rounds down.
    let tile = |at: f64| (at / f64::from(TILE) + 4096.0) as i32 - 4096;
    tile(min).max(0)..=tile(max).min(count as i32 - 1)
}

/// A tile with a solid pixel.
#[derive(Clone)]
struct SolidTile {
    rows: [u32; 32],
    /// It is traced when a ball first comes near, so that painting costs little.
    contour: OnceLock<Box<[Segment]>>,
}

/// All the solid pixels of a world. Clones share the tiles that neither has changed.
#[derive(Clone)]
pub struct Terrain {
    /// The first and last pixel within the walls.
    bounds: [IVec2; 2],
    /// The tiles by row, then column. Each list is only as long as it needs to be.
    solid_tiles: Vec<Arc<Vec<Option<Arc<SolidTile>>>>>,
    /// The tiles that hold a solid pixel.
    pub occupied: TileSet,
    /// The tiles that hold no air.
    pub full: TileSet,
    pub solid_pixels: u64,
    /// A hash of all pixels: the exclusive or of the tiles' hashes.
    pub hash: u64,
}

impl Terrain {
    /// No terrain, between walls at `min` and `max`.
    pub fn new(min: DVec2, max: DVec2) -> Self {
        let bounds = [min.as_ivec2(), max.as_ivec2() - 1];
        let (occupied, full) = Default::default();
        Self { bounds, solid_tiles: Vec::new(), occupied, full, solid_pixels: 0, hash: 0 }
    }

    /// Replaces a tile, and returns what it was.
    pub fn replace(&mut self, tile: &Tile) -> Tile {
        let (x, y) = (tile.x as usize, tile.y as usize);
        let old = Tile {
            rows: self.solid_tile(x, y).map_or([0; 32], |solid_tile| solid_tile.rows),
            ..*tile
        };
        if old == *tile {
            return old;
        }
        let count = |tile: &Tile| tile.rows.iter().map(|row| u64::from(row.count_ones())).sum();
        let (before, after): (u64, u64) = (count(&old), count(tile));
        self.solid_pixels = self.solid_pixels - before + after;
        self.hash ^= old.hash() ^ tile.hash();
        self.occupied.set(x, y, after > 0);
        self.full.set(x, y, tile.rows == [u32::MAX; 32]);

        self.solid_tiles.resize_with(self.solid_tiles.len().max(y + 1), Arc::default);
        let row = Arc::make_mut(&mut self.solid_tiles[y]);
        row.resize_with(row.len().max(x + 1), || None);
        row[x] =
            (after > 0).then(|| Arc::new(SolidTile { rows: tile.rows, contour: OnceLock::new() }));

        let ring = contour::INFLUENCE.div_ceil(TILE as usize);
        for row in self.solid_tiles.iter_mut().take(y + ring + 1).skip(y.saturating_sub(ring)) {
            let near =
                Arc::make_mut(row).iter_mut().take(x + ring + 1).skip(x.saturating_sub(ring));
            for solid_tile in near.flatten() {
                Arc::make_mut(solid_tile).contour.take();
            }
        }
        old
    }

    fn solid_tile(&self, x: usize, y: usize) -> Option<&SolidTile> {
        self.solid_tiles.get(y)?.get(x)?.as_deref()
    }

    pub fn is_empty(&self) -> bool {
        self.solid_pixels == 0
    }

    /// Whether `point` is behind the surface.
    pub fn contains(&self, point: DVec2) -> bool {
        let solid = |point: DVec2| self.is_solid(point.floor().as_ivec2());
        if self.is_empty() || !solid(point) {
            return false;
        }
        // Smoothing shaves the corners off solid pixels, so near air the contour decides.
        let distance = |segment: &&Segment| segment.offset(point).length_squared();
        [DVec2::X, DVec2::Y, -DVec2::X, -DVec2::Y].into_iter().all(|step| solid(point + step))
            || self
                .segments(point - 1.0, point + 1.0)
                .min_by(|a, b| distance(a).total_cmp(&distance(b)))
                .is_none_or(|nearest| nearest.offset(point).dot(nearest.normal()) <= 0.0)
    }

    /// Whether a ball overlaps the surface.
    pub fn overlaps(&self, centre: DVec2, radius: f64) -> bool {
        self.segments(centre - radius, centre + radius)
            .any(|segment| segment.push_out(centre, radius).is_some())
    }

    /// The pieces of surface whose bounding boxes touch the box.
    #[inline]
    pub fn segments(&self, min: DVec2, max: DVec2) -> impl Iterator<Item = &Segment> {
        self.occupied
            .marked(min - CONTOUR_OVERHANG, max + CONTOUR_OVERHANG)
            .filter_map(|(x, y)| Some((IVec2::new(x as i32, y as i32), self.solid_tile(x, y)?)))
            .flat_map(|(tile, solid_tile)| {
                solid_tile
                    .contour
                    .get_or_init(|| contour::trace(self, tile, &solid_tile.rows))
                    .iter()
            })
            .filter(move |segment| {
                let (start, end) = (segment.start, segment.start + segment.along * segment.length);
                start.min(end).cmple(max).all() && start.max(end).cmpge(min).all()
            })
    }
}

impl Pixels for Terrain {
    fn nearest(&self, pixel: IVec2) -> IVec2 {
        pixel.min(self.bounds[1]).max(self.bounds[0])
    }

    /// Terrain carries on behind the walls, so that smoothing opens no gap where the two meet.
    fn is_solid(&self, pixel: IVec2) -> bool {
        let pixel = self.nearest(pixel);
        let (tile, within) = (pixel >> TILE.ilog2(), pixel & (TILE - 1));
        self.solid_tile(tile.x as usize, tile.y as usize)
            .is_some_and(|solid_tile| solid_tile.rows[within.y as usize] >> within.x & 1 == 1)
    }
}
