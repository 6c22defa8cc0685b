//! The neighbour grid. It keeps the balls themselves in cell order, so that the balls of adjacent
//! cells are one run of memory.
//!
//! Balls of very different sizes, and the few that are far faster than the rest, get levels of
//! their own. A level has at most a few cells a ball: where its balls are spread wider than that,
//! distant rows share cells.

use std::ops::Range;

use glam::{UVec2, Vec2, Vec2Swizzles};

use crate::{
    ball::{Body, Phase},
    span::Typical,
    tolerances::ROUNDING,
    workers::{Workers, band_len},
};

/// Classes of radius, each four times the last, reach this far to either side of the typical one.
const SIZE_STEPS: usize = 5;
const FAST: usize = 2 * SIZE_STEPS + 1;
const CLASSES: usize = FAST + 1;
const CELLS_PER_BALL: usize = 4;

/// Where every ball was at the last sort.
#[derive(Default)]
pub struct Grid {
    /// In the balls' order. The last is the main level, with the most balls.
    pub levels: Vec<Level>,
    pub census: Census,
    /// For each cell, the index of its first ball.
    starts: Vec<u32>,
    keys: Vec<u32>,
    order: Vec<u32>,
    spare: Vec<Body>,
}

/// How many balls were in each phase at the last sort.
#[derive(Clone, Copy, Default)]
pub struct Census([usize; 3]);

impl Census {
    pub fn of(self, phase: Phase) -> usize {
        self.0[phase as usize]
    }
}

/// The cells of one class of balls.
#[derive(Clone, Default)]
pub struct Level {
    pub balls: Range<usize>,
    /// The largest among its balls.
    pub radius: f32,
    /// The highest among its balls.
    pub speed: f32,
    min: Vec2,
    max: Vec2,
    /// Rows run along the shorter side, which keeps the seams between bands short.
    transposed: bool,
    cells_per_px: Vec2,
    /// The last column and row.
    last: Vec2,
    first_cell: u32,
    stride: u32,
    /// Masks the start of a row, which folds distant rows together. All ones if nothing folds.
    fold: u32,
}

/// The extent of some balls.
#[derive(Clone, Copy)]
struct Extent {
    count: usize,
    min: Vec2,
    max: Vec2,
    radius: f32,
    speed_squared: f32,
}

impl Extent {
    const EMPTY: Self =
        Self { count: 0, min: Vec2::MAX, max: Vec2::MIN, radius: 0.0, speed_squared: 0.0 };

    fn of(body: &Body) -> Self {
        let at = body.ball.position.as_vec2();
        let speed_squared = body.ball.velocity.length_squared() as f32;
        Self { count: 1, min: at, max: at, radius: body.ball.radius as f32, speed_squared }
    }

    fn include(&mut self, other: &Self) {
        self.count += other.count;
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
        self.radius = self.radius.max(other.radius);
        self.speed_squared = self.speed_squared.max(other.speed_squared);
    }
}

impl Level {
    /// Lays cells over `extent` for a span of `duration`, and says how many there are.
    fn new(extent: &Extent, duration: f32, first_ball: usize, first_cell: u32) -> (Self, u32) {
        let (size, speed) = (extent.max - extent.min, extent.speed_squared.sqrt());
        let transposed = size.x > size.y;
        let size = if transposed { size.yx() } else { size };
        let budget = (extent.count * CELLS_PER_BALL).next_power_of_two() as u32;

        // Most searches then cover three rows, and each row's run fills about one vector.
        let height = 2.4 * extent.radius + speed * duration;
        let widest = size.x * 16.0 / budget as f32;
        let cell = Vec2::new(height * 0.5, height).max(Vec2::splat(widest));
        let last = (size / cell).floor();
        let (columns, rows) = (last.x as u32 + 1, last.y as u32 + 1);
        let (stride, fold, cells) = if u64::from(columns) * u64::from(rows) <= u64::from(budget) {
            (columns, u32::MAX, columns * rows)
        } else {
            // Each fold shifts by the golden section of a row, so a cluster doesn't land on itself.
            let rows_per_fold = (budget / columns).max(2) as f32 - 0.618;
            (columns.max((budget as f32 / rows_per_fold) as u32), budget - 1, budget + columns)
        };
        let level = Self {
            balls: first_ball..first_ball + extent.count,
            radius: extent.radius,
            speed,
            min: extent.min,
            max: extent.max,
            transposed,
            cells_per_px: cell.recip(),
            last,
            first_cell,
            stride,
            fold,
        };
        (level, cells)
    }

    /// The column and row nearest to `point`.
    #[inline(always)]
    fn cell(&self, point: Vec2) -> UVec2 {
        let offset = point - self.min;
        let offset = if self.transposed { offset.yx() } else { offset };
        (offset * self.cells_per_px).max(Vec2::ZERO).min(self.last).as_uvec2()
    }

    #[inline(always)]
    fn key(&self, column: u32, row: u32) -> u32 {
        self.first_cell + (row.wrapping_mul(self.stride) & self.fold) + column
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
    /// Puts `bodies` in cell order, with cells that suit a span of `duration`.
    pub fn sort(
        &mut self,
        bodies: &mut Vec<Body>,
        typical: Typical,
        duration: f64,
        workers: &Workers,
    ) {
        let band = band_len(bodies.len());
        self.keys.resize(bodies.len(), 0);
        let extents = self.classify(bodies, typical, duration, workers);
        let level_of = self.lay_out(&extents, duration as f32);
        let levels = &self.levels;
        workers.each(bodies.chunks(band).zip(self.keys.chunks_mut(band)), |(bodies, keys)| {
            for (body, key) in bodies.iter().zip(keys) {
                let level = &levels[level_of[*key as usize]];
                let cell = level.cell(body.ball.position.as_vec2());
                *key = level.key(cell.x, cell.y);
            }
        });
        self.count_into_order();
        self.spare.resize(bodies.len(), Body::default());
        workers.each(
            self.spare.chunks_mut(band).zip(self.order.chunks(band)),
            |(sorted, order)| {
                for (body, &from) in sorted.iter_mut().zip(order) {
                    *body = bodies[from as usize];
                }
            },
        );
        std::mem::swap(bodies, &mut self.spare);
    }

    /// Leaves each ball's class in `keys`, takes the census, and measures each class.
    fn classify(
        &mut self,
        bodies: &[Body],
        typical: Typical,
        duration: f64,
        workers: &Workers,
    ) -> [Extent; CLASSES] {
        let band = band_len(bodies.len());
        let fast = (4.0 * typical.speed).max(typical.radius / duration).powi(2) as f32;
        // Scaled by this, radii from half to twice the typical one fall in the middle class.
        let scale = (f64::from(2 << (2 * SIZE_STEPS)) / typical.radius) as f32;
        let mut parts = vec![([Extent::EMPTY; CLASSES], [0; 3]); bodies.len().div_ceil(band)];
        let jobs = bodies.chunks(band).zip(self.keys.chunks_mut(band)).zip(&mut parts);
        workers.each(jobs, |((bodies, classes), (extents, phases))| {
            for (body, class) in bodies.iter().zip(classes) {
                let own = Extent::of(body);
                let size = ((own.radius * scale) as u32 | 1).ilog2() / 2;
                *class = if own.speed_squared > fast { FAST as u32 } else { size };
                extents[*class as usize].include(&own);
                phases[body.phase as usize] += 1;
            }
        });
        let mut extents = [Extent::EMPTY; CLASSES];
        self.census = Census::default();
        for (part, phases) in &parts {
            extents.iter_mut().zip(part).for_each(|(all, part)| all.include(part));
            self.census.0.iter_mut().zip(phases).for_each(|(all, part)| *all += part);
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
            let (level, own_cells) = Level::new(&extents[class], duration, balls, cells);
            (balls, cells) = (level.balls.end, cells + own_cells);
            level_of[class] = self.levels.len();
            self.levels.push(level);
        }
        self.starts.clear();
        self.starts.resize(cells as usize + 2, 0);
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
        self.order.resize(self.keys.len(), 0);
        for (index, &key) in self.keys.iter().enumerate() {
            let next = &mut self.starts[key as usize + 1];
            self.order[*next as usize] = index as u32;
            *next += 1;
        }
    }

    /// Runs of indices that hold, once each, every ball of `level` that touched the box when it was
    /// sorted, among others.
    #[inline(always)]
    pub fn runs<'a>(&'a self, level: &'a Level, min: Vec2, max: Vec2) -> Runs<'a> {
        let margin = level.radius + ROUNDING;
        let (min, max) = (min - margin, max + margin);
        let (first, last) = (level.cell(min), level.cell(max));
        let mut runs = Runs {
            starts: &self.starts,
            level,
            columns: first.x..last.x + 1,
            rows: first.y..last.y + 1,
            whole: false,
        };
        if min.cmpgt(level.max).any() || max.cmplt(level.min).any() {
            runs.rows = 0..0;
        } else if level.fold != u32::MAX
            && level.may_repeat(last.x + 1 - first.x, last.y + 1 - first.y)
        {
            (runs.rows, runs.whole) = (0..1, true);
        }
        runs
    }

    /// Every ball that was within `reach` of `centre` when it was sorted, among others.
    pub fn near(&self, centre: Vec2, reach: f32) -> impl Iterator<Item = usize> {
        let runs = move |level| self.runs(level, centre - reach, centre + reach);
        self.levels.iter().flat_map(runs).flatten()
    }
}

/// The result of [`Grid::runs`].
pub struct Runs<'a> {
    starts: &'a [u32],
    level: &'a Level,
    columns: Range<u32>,
    rows: Range<u32>,
    /// Whether the search is so wide that the whole level stands in for it.
    whole: bool,
}

impl Iterator for Runs<'_> {
    type Item = Range<usize>;

    #[inline(always)]
    fn next(&mut self) -> Option<Range<usize>> {
        let row = self.rows.next()?;
        if self.whole {
            return Some(self.level.balls.clone());
        }
        let start = |column| self.starts[self.level.key(column, row) as usize] as usize;
        Some(start(self.columns.start)..start(self.columns.end))
    }
}
