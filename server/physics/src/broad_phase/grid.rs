//! A hierarchical uniform grid, built by a counting sort. It keeps the balls themselves in cell
//! order, so that the balls of adjacent cells are one run of memory. Within a cell they are in
//! order of slot, so the order depends on the present state alone, and a save needn't hold it.
//!
//! Balls of very different sizes, and the few that are far faster than the rest, get levels of
//! their own. A level has at most a few cells a ball: where its balls are spread wider than that,
//! distant rows share cells.

use std::{hint::select_unpredictable, ops::Range};

use fearless_simd::{dispatch, f32x8, i32x8, prelude::*, u32x8};
use glam::{Vec2, Vec2Swizzles, Vec4, Vec4Swizzles};

use super::proxies::{LANES, Points};
use crate::{
    body::{Body, BodyStore, Mode, Rotation, TypicalBall},
    buffer::{fit, optional_chunks},
    tolerances::SEARCH_PADDING,
    workers::{Workers, band_len},
};

/// Classes of radius, each four times the last, reach this far to either side of the typical one.
const SIZE_STEPS: usize = 5;
/// The class of the balls that are far faster than the rest.
const FAST: usize = 2 * SIZE_STEPS + 1;
pub const CLASSES: usize = FAST + 1;
const CELLS_PER_BALL: usize = 4;

/// Where every ball was at the last sort.
#[derive(Default)]
pub struct Grid {
    /// The levels, in the order of their balls. The last is the main level, with the most balls.
    pub levels: Vec<Level>,
    pub modes: ModeCounts,
    /// For each cell, the index of its first ball.
    starts: Vec<u32>,
    keys: Vec<u32>,
    order: Vec<u32>,
    /// The arrays that the next sort fills, and then swaps with the world's.
    spare: Vec<Body>,
    spare_rotations: Vec<Rotation>,
}

/// How many balls were in each mode at the last sort.
#[derive(Clone, Copy, Default)]
pub struct ModeCounts([usize; 4]);

impl ModeCounts {
    pub fn of(self, mode: Mode) -> usize {
        self.0[mode as usize]
    }

    pub fn all_ballistic(self) -> bool {
        self.of(Mode::Ballistic) == self.0.iter().sum()
    }
}

/// The cells of one class of balls.
#[derive(Clone, Default)]
pub struct Level {
    pub balls: Range<usize>,
    /// How many of its balls make one band.
    pub band_len: usize,
    /// The largest radius among its balls.
    pub radius: f32,
    /// The highest speed among its balls.
    pub speed: f32,
    min: Vec2,
    max: Vec2,
    /// Rows run along the shorter side, which keeps the seams between bands short.
    transposed: bool,
    cells_per_px: Vec2,
    /// The last column and row.
    last: Vec2,
    first_cell: u32,
    cells: u32,
    stride: u32,
    /// Masks the start of a row, which folds distant rows together. All ones if nothing folds.
    fold: u32,
}

/// The extent of some balls.
#[derive(Clone, Copy)]
struct Extent {
    count: usize,
    /// The greatest x, y, −x and −y.
    edges: Vec4,
    /// The greatest radius and squared speed, and two spare lanes.
    most: Vec4,
}

impl Extent {
    const EMPTY: Self = Self { count: 0, edges: Vec4::MIN, most: Vec4::ZERO };

    #[inline]
    fn of(ball: &Body) -> Self {
        let at = ball.position.as_vec2();
        let most = Vec4::new(ball.radius as f32, ball.velocity.length_squared() as f32, 0.0, 0.0);
        Self { count: 1, edges: Vec4::from((at, -at)), most }
    }

    #[inline]
    fn include(&mut self, other: &Self) {
        self.count += other.count;
        self.edges = self.edges.max(other.edges);
        self.most = self.most.max(other.most);
    }
}

impl Level {
    /// Lays cells over `extent` for a span of `duration`.
    fn new(extent: &Extent, duration: f32, first_ball: usize, first_cell: u32) -> Self {
        let (min, max) = (-extent.edges.zw(), extent.edges.xy());
        let (size, radius, speed) = (max - min, extent.most.x, extent.most.y.sqrt());
        let transposed = size.x > size.y;
        let size = if transposed { size.yx() } else { size };
        let budget = (extent.count * CELLS_PER_BALL).next_power_of_two() as u32;

        // Most searches then cover three rows, and each row's run fills about one vector.
        let height = 2.2 * radius + 1.1 * speed * duration;
        let widest = size.x * 16.0 / budget as f32;
        let cell = Vec2::new(height * 0.4, height).max(Vec2::splat(widest));
        let last = (size / cell).floor();
        let (columns, rows) = (last.x as u32 + 1, last.y as u32 + 1);
        let (stride, fold, cells) = if u64::from(columns) * u64::from(rows) <= u64::from(budget) {
            (columns, u32::MAX, columns * rows)
        } else {
            // Each fold shifts by the golden section of a row, so a cluster doesn't land on itself.
            let rows_per_fold = (budget / columns).max(2) as f32 - 0.618;
            (columns.max((budget as f32 / rows_per_fold) as u32), budget - 1, budget + columns)
        };
        Self {
            balls: first_ball..first_ball + extent.count,
            band_len: band_len(extent.count),
            radius,
            speed,
            min,
            max,
            transposed,
            cells_per_px: cell.recip(),
            last,
            first_cell,
            cells,
            stride,
            fold,
        }
    }

    /// The column and row of the cell nearest to each point.
    #[inline(always)]
    fn nearest_cells<S: Simd>(&self, [x, y]: Points<S>) -> [u32x8<S>; 2] {
        let (x, y) = (x - self.min.x, y - self.min.y);
        let (along, across) = if self.transposed { (y, x) } else { (x, y) };
        let column: i32x8<S> = (along * self.cells_per_px.x).max(0.0).min(self.last.x).to_int();
        let row: i32x8<S> = (across * self.cells_per_px.y).max(0.0).min(self.last.y).to_int();
        [column.cast_unsigned(), row.cast_unsigned()]
    }

    #[inline(always)]
    fn keys<S: Simd>(&self, columns: u32x8<S>, rows: u32x8<S>) -> u32x8<S> {
        ((rows * self.stride) & self.fold) + columns + self.first_cell
    }

    /// For each of eight boxes, the cells of every ball that touched it when it was sorted.
    #[inline(always)]
    pub fn block<S: Simd>(&self, min: Points<S>, max: Points<S>) -> Block<S> {
        let margin = self.radius + SEARCH_PADDING;
        let (min, max) = ([min[0] - margin, min[1] - margin], [max[0] + margin, max[1] + margin]);
        let ([left, top], [right, bottom]) = (self.nearest_cells(min), self.nearest_cells(max));
        let meets = min[0].simd_le(self.max.x)
            & min[1].simd_le(self.max.y)
            & max[0].simd_ge(self.min.x)
            & max[1].simd_ge(self.min.y);
        let rows = meets.select(bottom + 1 - top, u32x8::splat(top.simd, 0));
        let mut block = Block { rows, top, bottom, left, end: right + 1 };
        if self.fold != u32::MAX {
            for lane in 0..LANES {
                if self.may_repeat(block.end[lane] - left[lane], rows[lane]) {
                    // All the cells stand in for it, as one long row.
                    (block.rows[lane], block.top[lane], block.bottom[lane]) = (1, 0, 0);
                    (block.left[lane], block.end[lane]) = (0, self.cells);
                }
            }
        }
        block
    }

    /// Whether a block of cells could meet itself through the folds.
    fn may_repeat(&self, columns: u32, rows: u32) -> bool {
        let folds = u64::from(rows) * u64::from(self.stride) / (u64::from(self.fold) + 1);
        folds > 0
            && (0..rows).skip(1).any(|row| {
                let shift = row.wrapping_mul(self.stride) & self.fold;
                shift < columns || self.fold - shift < columns
            })
    }
}

impl Grid {
    /// Puts the bodies in cell order, with cells that suit a span of `duration`.
    pub fn sort(
        &mut self,
        store: &mut BodyStore,
        typical: TypicalBall,
        duration: f64,
        workers: &Workers,
    ) {
        let bodies = &store.bodies;
        let band = band_len(bodies.len());
        fit(&mut self.keys, bodies.len());
        let extents = self.classify(bodies, typical, duration, workers);
        let level_of = self.lay_out(&extents, duration as f32);
        let levels = &self.levels;
        workers.each(bodies.chunks(band).zip(self.keys.chunks_mut(band)), |(bodies, keys)| {
            dispatch!(workers.simd, simd => {
                for (bodies, keys) in bodies.chunks(LANES).zip(keys.chunks_mut(LANES)) {
                    let position = |lane: usize| bodies[lane.min(bodies.len() - 1)].position;
                    let x = f32x8::from_fn(simd, |lane| position(lane).x as f32);
                    let y = f32x8::from_fn(simd, |lane| position(lane).y as f32);
                    // Neighbours are nearly always of one class, so this seldom runs twice.
                    let (mut class, mut found) = (u32::MAX, [0; LANES]);
                    for (lane, key) in keys.iter_mut().enumerate() {
                        if class != *key {
                            let level = &levels[level_of[*key as usize]];
                            let [columns, rows] = level.nearest_cells([x, y]);
                            (class, found) = (*key, level.keys(columns, rows).to_array());
                        }
                        *key = found[lane];
                    }
                }
            });
        });
        self.count_into_order();
        self.permute(store, workers);
    }

    /// Moves the bodies into `order`, after putting each cell's entries in order of slot.
    fn permute(&mut self, store: &mut BodyStore, workers: &Workers) {
        let BodyStore { bodies, rotations, index_of } = store;
        let (band, keys) = (band_len(bodies.len()), &self.keys);
        let rank = |index: u32| {
            u64::from(keys[index as usize]) << 32 | u64::from(bodies[index as usize].slot)
        };
        // A cell that two bands share can't be sorted by either.
        for seam in (band..bodies.len()).step_by(band) {
            let key = keys[self.order[seam] as usize] as usize;
            let cell = self.starts[key] as usize..self.starts[key + 1] as usize;
            self.order[cell].sort_unstable_by_key(|&index| rank(index));
        }
        fit(&mut self.spare, bodies.len());
        fit(&mut self.spare_rotations, rotations.len());
        let jobs = (self.order.chunks_mut(band).zip(self.spare.chunks_mut(band)))
            .zip(optional_chunks(&mut self.spare_rotations, band).zip((0..).step_by(band)));
        workers.each(jobs, |((order, sorted), (sorted_rotations, first))| {
            // Few entries are out of order, and none by far. One pass of a bubble sort, which needs
            // no branch, mends most, and an insertion sort the rest. Each entry of `order` turns
            // from an index into a slot as it is placed.
            let (mut held, mut highest) = ((order[0], rank(order[0])), 0);
            for mut at in 0..order.len() {
                let next = order.get(at + 1).map_or((0, u64::MAX), |&index| (index, rank(index)));
                let in_order = held.1 < next.1;
                let (index, own) = select_unpredictable(in_order, held, next);
                held = select_unpredictable(in_order, next, held);
                let body = &bodies[index as usize];
                if own < highest {
                    let cell = self.starts[keys[index as usize] as usize] as usize;
                    while at > cell.saturating_sub(first) && order[at - 1] > body.slot {
                        (order[at], sorted[at]) = (order[at - 1], sorted[at - 1]);
                        at -= 1;
                    }
                }
                (order[at], sorted[at], highest) = (body.slot, *body, highest.max(own));
            }
            for (rotation, &slot) in sorted_rotations.iter_mut().zip(&*order) {
                *rotation = rotations[index_of[slot as usize] as usize];
            }
        });
        self.order.iter().zip(0..).for_each(|(&slot, index)| index_of[slot as usize] = index);
        std::mem::swap(bodies, &mut self.spare);
        std::mem::swap(rotations, &mut self.spare_rotations);
    }

    /// Leaves each ball's class in `keys`, counts the modes, and measures each class.
    fn classify(
        &mut self,
        bodies: &[Body],
        typical: TypicalBall,
        duration: f64,
        workers: &Workers,
    ) -> [Extent; CLASSES] {
        let band = band_len(bodies.len());
        let fast = (4.0 * typical.speed).max(typical.radius / duration).powi(2) as f32;
        // Scaled by this, radii from half to twice the typical one fall in the middle class.
        let scale = (f64::from(2 << (2 * SIZE_STEPS)) / typical.radius) as f32;
        let mut parts = vec![([Extent::EMPTY; CLASSES], [0; 4]); bodies.len().div_ceil(band)];
        let jobs = bodies.chunks(band).zip(self.keys.chunks_mut(band)).zip(&mut parts);
        workers.each(jobs, |((bodies, classes), (extents, modes))| {
            // Nearly all balls are of the middle class, whose extent stays in registers.
            let mut middle = Extent::EMPTY;
            for (body, class) in bodies.iter().zip(classes) {
                let own = Extent::of(body);
                let size = ((own.most.x * scale) as u32 | 1).ilog2() / 2;
                *class = if own.most.y > fast { FAST as u32 } else { size };
                if *class == SIZE_STEPS as u32 {
                    middle.include(&own);
                } else {
                    extents[*class as usize].include(&own);
                }
                modes[body.mode as usize] += 1;
            }
            extents[SIZE_STEPS] = middle;
        });
        let mut extents = [Extent::EMPTY; CLASSES];
        self.modes = ModeCounts::default();
        for (part, modes) in &parts {
            extents.iter_mut().zip(part).for_each(|(all, part)| all.include(part));
            self.modes.0.iter_mut().zip(modes).for_each(|(all, part)| *all += part);
        }
        extents
    }

    /// Makes a level with empty cells for each class in use, and says which class has which.
    fn lay_out(&mut self, extents: &[Extent; CLASSES], duration: f32) -> [usize; CLASSES] {
        let mut classes: [usize; CLASSES] = std::array::from_fn(|class| class);
        classes.sort_by_key(|&class| extents[class].count);
        let (mut level_of, mut balls, mut cells) = ([0; CLASSES], 0, 0);
        self.levels.clear();
        for class in classes.into_iter().filter(|&class| extents[class].count > 0) {
            let level = Level::new(&extents[class], duration, balls, cells);
            (balls, cells) = (level.balls.end, cells + level.cells);
            level_of[class] = self.levels.len();
            self.levels.push(level);
        }
        self.starts.clear();
        fit(&mut self.starts, cells as usize + 2);
        level_of
    }

    /// A stable counting sort of `keys`, which fills `starts` and `order`.
    fn count_into_order(&mut self) {
        for &key in &self.keys {
            self.starts[key as usize + 1] += 1;
        }
        let mut total = 0;
        for start in &mut self.starts {
            total += std::mem::replace(start, total);
        }
        fit(&mut self.order, self.keys.len());
        for (index, &key) in self.keys.iter().enumerate() {
            let next = &mut self.starts[key as usize + 1];
            self.order[*next as usize] = index as u32;
            *next += 1;
        }
    }

    /// The range of the balls in one `row` of each rectangle, or in its last if it has fewer rows.
    #[inline(always)]
    pub fn runs<S: Simd>(&self, level: &Level, block: &Block<S>, row: u32) -> [u32x8<S>; 2] {
        let rows = (block.top + row).min(block.bottom);
        let (left, end) = (level.keys(block.left, rows), level.keys(block.end, rows));
        let starts = &self.starts[..];
        [
            u32x8::from_fn(rows.simd, |lane| starts[left[lane] as usize]),
            u32x8::from_fn(rows.simd, |lane| starts[end[lane] as usize]),
        ]
    }

    /// A superset of the balls that were within `reach` of `centre` at the last sort.
    pub fn near(&self, centre: Vec2, reach: f32) -> impl Iterator<Item = usize> + use<> {
        let mut found = Vec::new();
        dispatch!(fearless_simd::Level::baseline(), simd => for level in &self.levels {
            let point = |point: Vec2| point.to_array().map(|at| f32x8::splat(simd, at));
            let block = level.block(point(centre - reach), point(centre + reach));
            let runs = (0..block.rows[0]).map(|row| self.runs(level, &block, row));
            found.extend(runs.map(|[start, end]| start[0] as usize..end[0] as usize));
        });
        found.into_iter().flatten()
    }
}

/// Eight rectangles of cells. No cell is in one of them twice.
pub struct Block<S: Simd> {
    /// How many rows each has.
    pub rows: u32x8<S>,
    top: u32x8<S>,
    bottom: u32x8<S>,
    left: u32x8<S>,
    /// One past the last column.
    end: u32x8<S>,
}
