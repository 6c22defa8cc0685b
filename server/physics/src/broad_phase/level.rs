//! One level of a grid: uniform cells over some balls of about one size and speed.
//!
//! A level has at most a few cells a ball. Where its balls are spread wider than that, distant rows
//! share cells.

use std::ops::Range;

use fearless_simd::{f32x8, i32x8, prelude::*, u32x8};
use glam::{Vec2, Vec2Swizzles, Vec4};

use super::{
    aabb::Aabb,
    proxies::{LANES, Points},
};
use crate::tolerances::SEARCH_PADDING;

const CELLS_PER_BALL: usize = 4;

/// The cells of one class of balls.
#[derive(Clone, Default)]
pub struct Level {
    pub balls: Range<usize>,
    /// The largest radius among its balls.
    pub radius: f32,
    centres: Aabb,
    /// The corners of `centres`.
    min: Vec2,
    max: Vec2,
    /// Rows run along the shorter side, so that the balls of adjacent rows are close in memory.
    transposed: bool,
    cells_per_px: Vec2,
    /// The last column and row.
    last: Vec2,
    first_cell: u32,
    pub(super) cells: u32,
    stride: u32,
    /// Masks the start of a row, which folds distant rows together. All ones if nothing folds.
    fold: u32,
}

/// The extent of some balls.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    pub count: usize,
    centres: Aabb,
    /// The greatest radius and squared speed, and two spare lanes.
    most: Vec4,
}

impl Extent {
    #[inline(always)]
    pub fn include(&mut self, centre: Vec2, radius: f32, speed_squared: f32) {
        self.count += 1;
        self.centres = self.centres.union(Aabb::point(centre));
        self.most = self.most.max(Vec4::new(radius, speed_squared, 0.0, 0.0));
    }
}

impl Level {
    /// Lays cells over `extent` for a span of `duration`.
    pub(super) fn new(extent: &Extent, duration: f32, first_ball: usize, first_cell: u32) -> Self {
        let (min, max) = (extent.centres.min(), extent.centres.max());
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
            radius,
            centres: extent.centres,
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

    /// How far each point is from the first cell: along the rows, and across them.
    #[inline(always)]
    fn offsets<S: Simd>(&self, [x, y]: Points<S>) -> Points<S> {
        let (x, y) = (x - self.min.x, y - self.min.y);
        if self.transposed { [y, x] } else { [x, y] }
    }

    /// The column that is nearest to each offset along the rows.
    #[inline(always)]
    fn columns<S: Simd>(&self, along: f32x8<S>) -> u32x8<S> {
        let column: i32x8<S> = (along * self.cells_per_px.x).max(0.0).min(self.last.x).to_int();
        column.cast_unsigned()
    }

    /// The column and row of the cell nearest to each point.
    #[inline(always)]
    fn nearest_cells<S: Simd>(&self, points: Points<S>) -> [u32x8<S>; 2] {
        let [along, across] = self.offsets(points);
        let row: i32x8<S> = (across * self.cells_per_px.y).max(0.0).min(self.last.y).to_int();
        [self.columns(along), row.cast_unsigned()]
    }

    /// The cell of each point.
    #[inline(always)]
    pub(super) fn cells_of<S: Simd>(&self, points: Points<S>) -> u32x8<S> {
        let [columns, rows] = self.nearest_cells(points);
        self.keys(columns, rows)
    }

    /// The cells at which one `row` of each rectangle starts and ends.
    #[inline(always)]
    pub(super) fn row<S: Simd>(&self, block: &Block<S>, row: u32) -> [u32x8<S>; 2] {
        [self.keys(block.left, block.top + row), self.keys(block.end, block.top + row)]
    }

    /// The cells at which eight `rows` of the rectangle in one `lane` start and end, without those
    /// whose balls can't touch that lane's disc. The corners of the box around a giant hold far
    /// more balls than lie along its rim.
    #[inline(always)]
    pub(super) fn chords<S: Simd>(
        &self,
        (block, lane): (&Block<S>, usize),
        (centres, radii): (Points<S>, f32x8<S>),
        rows: u32x8<S>,
    ) -> [u32x8<S>; 2] {
        let [along, across] = self.offsets(centres).map(|offsets| offsets[lane]);
        let (rows, height) = (rows + block.top[lane], self.cells_per_px.y.recip());
        // The padding is twice the usual, for the rounding of the rows.
        let reach = radii[lane] + self.radius + 2.0 * SEARCH_PADDING;
        let middle = (rows.to_float::<f32x8<S>>() + 0.5) * height;
        let distance = ((middle - across).abs() - height * 0.5).max(0.0);
        let half = ((-distance + reach) * (distance + reach)).max(0.0).sqrt();
        let left = self.columns(-half + along).max(block.left[lane]);
        let end = (self.columns(half + along) + 1).min(block.end[lane]);
        [self.keys(left, rows), self.keys(end, rows)]
    }

    /// Drops the rows of each rectangle that come before that of each point.
    #[inline(always)]
    pub(super) fn drop_rows_before<S: Simd>(&self, block: &mut Block<S>, points: Points<S>) {
        if self.fold == u32::MAX {
            let dropped = (self.nearest_cells(points)[1] - block.top).min(block.rows);
            (block.top, block.rows) = (block.top + dropped, block.rows - dropped);
        }
    }

    /// Holds its balls for as long as none is more than `travel` from where it was sorted.
    #[inline]
    pub fn bounds(&self, travel: f32) -> Aabb {
        self.centres.grown(self.radius + travel + SEARCH_PADDING)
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
        let mut block = Block { rows, top, left, end: right + 1 };
        if self.fold != u32::MAX {
            for lane in 0..LANES {
                if self.may_repeat(block.end[lane] - left[lane], rows[lane]) {
                    // All the cells stand in for it, as one long row.
                    (block.rows[lane], block.top[lane]) = (1, 0);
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

/// Eight rectangles of cells. No cell is in one of them twice.
pub struct Block<S: Simd> {
    /// How many rows each has.
    pub rows: u32x8<S>,
    top: u32x8<S>,
    left: u32x8<S>,
    /// One past the last column.
    end: u32x8<S>,
}
