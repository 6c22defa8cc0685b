//! A hierarchical uniform grid over some of a band's balls, built by a counting sort.
//!
//! It keeps the balls themselves in cell order, so that the balls of adjacent cells are one run of
//! memory. Within a cell they are in order of slot, so the order depends on the present state
//! alone, and a save needn't hold it. Balls of very different sizes, and the few that are far faster
//! than the rest, get levels of their own.

use std::{cell::Cell, hint::select_unpredictable, ops::Range};

use fearless_simd::{dispatch, f32x8, prelude::*, u32x8};

use super::{
    aabb::Aabb,
    level::{Extent, Level},
    proxies::LANES,
};
use crate::{
    body::{Body, BodyStore, Rotation},
    buffer::{at_least, fit},
};

/// Classes of radius, each four times the last, reach this far to either side of the typical one.
const SIZE_STEPS: usize = 5;
/// Each class of radius has a class for its usual balls, and one for its fast ones.
pub const CLASSES: usize = 2 * (2 * SIZE_STEPS + 1);
const USUAL: usize = 2 * SIZE_STEPS;

/// An amount for each level of a region.
pub type PerLevel = [f32; CLASSES];

/// Consecutive balls, and their cells.
#[derive(Clone, Default)]
#[repr(align(128))] // Threads slow each other down if they write to one cache line.
pub struct Region {
    pub balls: Range<usize>,
    /// The levels, in the order of their balls.
    pub levels: Vec<Level>,
    /// The slot of each ball.
    pub slots: Vec<u32>,
    /// Where its balls were before the sort.
    pub(super) sources: Vec<Range<u32>>,
    /// For each cell, the index of its first ball.
    pub(super) starts: Vec<u32>,
}

/// How a region's balls are divided into levels.
#[derive(Clone, Copy)]
pub(super) struct Classes {
    pub typical_radius: f32,
    /// A ball is fast if it has this speed, and also this many of its radii a second.
    pub fast: [f32; 2],
    /// The length of the span that the cells should suit.
    pub duration: f32,
}

/// The working memory of a sort, with an entry for each ball.
#[derive(Default)]
struct Scratch {
    positions: [Vec<f32>; 2],
    /// Its class, and then its cell.
    keys: Vec<u32>,
    /// Its slot above its index.
    names: Vec<u64>,
    /// Its cell above its name, in the new order.
    order: Vec<u128>,
}

thread_local! {
    /// A thread uses the same memory for one region after another, so it stays in the cache.
    static SCRATCH: Cell<Scratch> = Cell::default();
}

impl Region {
    /// Copies its balls `from` where they were into `bodies` and `rotations`, in cell order.
    pub(super) fn sort(
        &mut self,
        from: &BodyStore,
        (bodies, rotations): (&mut [Body], &mut [Rotation]),
        classes: Classes,
        simd: fearless_simd::Level,
    ) {
        let mut scratch = SCRATCH.take();
        fit(&mut self.slots, bodies.len());
        dispatch!(simd, simd => {
            let extents = self.classify(&from.bodies, classes, &mut scratch);
            let level_of = self.lay_out(&extents, classes.duration);
            self.find_cells(simd, &level_of, &mut scratch);
            let order = self.count_into_order(&mut scratch);
            order_within_cells(order);
            for ((body, slot), &entry) in bodies.iter_mut().zip(&mut self.slots).zip(&*order) {
                (*body, *slot) = (from.bodies[entry as u32 as usize], (entry >> 32) as u32);
            }
            for (rotation, &entry) in rotations.iter_mut().zip(&*order) {
                *rotation = from.rotations[entry as u32 as usize];
            }
        });
        SCRATCH.set(scratch);
    }

    /// Notes each ball's position, class and name, and measures each class.
    #[inline(always)]
    fn classify(
        &self,
        from: &[Body],
        classes: Classes,
        scratch: &mut Scratch,
    ) -> [Extent; CLASSES] {
        let Scratch { positions: [x, y], keys, names, .. } = scratch;
        let len = self.balls.len().next_multiple_of(LANES);
        let (x, y) = (at_least(x, len), at_least(y, len));
        let (keys, names) = (at_least(keys, len), at_least(names, len));
        // Scaled by this, radii from half to twice the typical one fall in the middle class.
        let scale = (2 << (2 * SIZE_STEPS)) as f32 / classes.typical_radius;
        // Nearly all balls are of the usual class, whose extent stays in registers.
        let (mut extents, mut usual, mut at) = ([Extent::default(); CLASSES], Extent::default(), 0);
        for source in &self.sources {
            for (body, index) in from[source.start as usize..].iter().zip(source.clone()) {
                let (centre, radius) = (body.position.as_vec2(), body.radius as f32);
                let speed_squared = body.velocity.length_squared() as f32;
                let [speed, for_size] = [classes.fast[0], classes.fast[1] * radius];
                let is_fast =
                    (speed_squared > speed * speed) & (speed_squared > for_size * for_size);
                // The exponent of a float is its logarithm, rounded down.
                let size = ((radius * scale).to_bits() >> 23).saturating_sub(127) & !1;
                let class = size as usize + usize::from(is_fast);
                if class == USUAL {
                    usual.include(centre, radius, speed_squared);
                } else {
                    extents[class].include(centre, radius, speed_squared);
                }
                (x[at], y[at], keys[at]) = (centre.x, centre.y, class as u32);
                names[at] = u64::from(body.slot) << 32 | u64::from(index);
                at += 1;
            }
        }
        let last = keys[at - 1];
        keys[at..].fill(last);
        extents[USUAL] = usual;
        extents
    }

    /// Makes a level with empty cells for each class in use, and says which class has which.
    fn lay_out(&mut self, extents: &[Extent; CLASSES], duration: f32) -> [u8; CLASSES] {
        let (mut level_of, mut balls, mut cells) = ([0; CLASSES], self.balls.start, 0);
        for (extent, index) in extents.iter().zip(&mut level_of).filter(|(own, _)| own.count > 0) {
            let level = Level::new(extent, duration, balls, cells);
            (*index, balls, cells) =
                (self.levels.len() as u8, level.balls.end, cells + level.cells);
            self.levels.push(level);
        }
        fit(&mut self.starts, cells as usize + 2);
        self.starts.fill(0);
        level_of
    }

    /// Replaces each ball's class by its cell.
    #[inline(always)]
    fn find_cells<S: Simd>(&self, simd: S, level_of: &[u8; CLASSES], scratch: &mut Scratch) {
        let Scratch { positions: [x, y], keys, .. } = scratch;
        let keys = keys[..self.balls.len().next_multiple_of(LANES)].as_chunks_mut::<LANES>().0;
        for ((keys, x), y) in keys.iter_mut().zip(x.as_chunks().0).zip(y.as_chunks().0) {
            let points = [f32x8::load_array_ref(simd, x), f32x8::load_array_ref(simd, y)];
            let classes = u32x8::load_array_ref(simd, keys);
            let (mut cells, mut left) = (classes, u8::MAX);
            // Neighbours are nearly always of one class, so this seldom runs twice.
            while left != 0 {
                let class = keys[left.trailing_zeros() as usize];
                let (level, alike) = (level_of[class as usize], classes.simd_eq(class));
                cells = alike.select(self.levels[usize::from(level)].cells_of(points), cells);
                left &= !(alike.to_bitmask() as u8);
            }
            *keys = cells.to_array();
        }
    }

    /// A counting sort of the keys, which fills `starts`.
    #[inline(always)]
    fn count_into_order<'a>(&mut self, scratch: &'a mut Scratch) -> &'a mut [u128] {
        let (keys, first) = (&scratch.keys[..self.balls.len()], self.balls.start);
        let (starts, order) = (&mut self.starts[..], at_least(&mut scratch.order, keys.len()));
        for &key in keys {
            starts[key as usize + 1] += 1;
        }
        let mut total = first as u32;
        for start in &mut *starts {
            total += std::mem::replace(start, total);
        }
        for (&key, &name) in keys.iter().zip(&scratch.names) {
            let next = &mut starts[key as usize + 1];
            order[*next as usize - first] = u128::from(key) << 64 | u128::from(name);
            *next += 1;
        }
        order
    }

    pub fn bytes(&self) -> usize {
        let arrays = size_of_val(&self.slots[..]) + size_of_val(&self.starts[..]);
        size_of::<Self>() + size_of_val(&self.levels[..]) + size_of_val(&self.sources[..]) + arrays
    }

    /// Holds its balls while those of each level stay within its `travel` of where they were sorted.
    pub fn bounds(&self, travel: &PerLevel) -> Aabb {
        let levels = self.levels.iter().zip(travel).map(|(level, &travel)| level.bounds(travel));
        levels.fold(Aabb::EMPTY, Aabb::union)
    }

    /// Adds to `found` a superset of the balls of `level` that touched `area` when they were sorted.
    pub fn touching(&self, level: &Level, area: Aabb, found: &mut Vec<u32>) {
        let bounds = level.bounds(0.0);
        if area.contains(bounds) {
            found.extend(level.balls.start as u32..level.balls.end as u32);
        } else if area.touches(bounds) {
            dispatch!(fearless_simd::Level::baseline(), simd => {
                let corners = [area.min(), area.max()];
                let [min, max] = corners.map(|at| at.to_array().map(|at| f32x8::splat(simd, at)));
                let block = level.block(min, max);
                for row in 0..block.rows[0] {
                    let [start, end] = level.row(&block, row).map(|cells| cells[0] as usize);
                    found.extend(self.starts[start]..self.starts[end]);
                }
            });
        }
    }
}

/// Finishes a sort in which few entries are out of order, and none by far. One pass of a bubble
/// sort, which needs no branch, mends most, and an insertion sort the rest.
#[inline(always)]
fn order_within_cells(order: &mut [u128]) {
    let (mut held, mut highest) = (order[0], 0);
    for mut at in 0..order.len() {
        let next = order.get(at + 1).copied().unwrap_or(u128::MAX);
        let own = select_unpredictable(held < next, held, next);
        held = select_unpredictable(held < next, next, held);
        if own < highest {
            while at > 0 && order[at - 1] > own {
                order[at] = order[at - 1];
                at -= 1;
            }
        } else {
            highest = own;
        }
        order[at] = own;
    }
}
