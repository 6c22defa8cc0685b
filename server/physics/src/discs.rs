//! Moving discs as columns of `f32`, for sifting a run of the grid eight balls at a time.
//!
//! The sieve only ever errs toward "maybe": what passes it is then tested in `f64`.

use std::ops::Range;

use fearless_simd::{f32x8, prelude::*};
use glam::Vec2;

use crate::tolerances::ROUNDING;

/// Every vector has eight lanes on every processor, so that all of them compute the same bits.
pub const LANES: usize = 8;

/// A disc that is at `origin + velocity·t`.
#[derive(Clone, Copy)]
pub struct Disc {
    pub origin: Vec2,
    pub velocity: Vec2,
    pub radius: f32,
}

/// One disc for each ball, in cell order.
#[derive(Default)]
pub struct Discs([Vec<f32>; 5]);

/// Consecutive discs, addressed by their index among all. It always spans a full vector.
pub struct Columns<T> {
    first: usize,
    columns: [T; 5],
}

impl Discs {
    /// Makes room for `len` discs, and returns them all.
    pub fn resize(&mut self, len: usize) -> Columns<&mut [f32]> {
        let columns = self.0.each_mut().map(|column| {
            column.resize(len + LANES, 0.0);
            &mut column[..]
        });
        Columns { first: 0, columns }
    }
}

impl Columns<&mut [f32]> {
    /// Cuts the discs in `range`, which must run to the last, into bands of `len`.
    pub fn bands(
        &mut self,
        range: Range<usize>,
        len: usize,
    ) -> impl Iterator<Item = Columns<&mut [f32]>> {
        let mut rest = self.columns.each_mut().map(|column| &mut column[range.start..]);
        range.clone().step_by(len).map(move |first| {
            let columns = rest.each_mut().map(|rest| {
                let own = if first + len < range.end { len } else { rest.len() };
                rest.split_off_mut(..own).unwrap_or_default()
            });
            Columns { first, columns }
        })
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, disc: Disc) {
        let Disc { origin, velocity, radius } = disc;
        let values = [origin.x, origin.y, velocity.x, velocity.y, radius];
        for (column, value) in self.columns.iter_mut().zip(values) {
            column[index - self.first] = value;
        }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Disc {
        let at = |column: usize| self.columns[column][index - self.first];
        Disc { origin: Vec2::new(at(0), at(1)), velocity: Vec2::new(at(2), at(3)), radius: at(4) }
    }

    /// Appends to `found` the discs of `run` that may touch `disc` during `times`.
    #[inline(always)]
    pub fn sift<S: Simd>(
        &self,
        simd: S,
        run: Range<usize>,
        disc: &Disc,
        times: [f32; 2],
        found: &mut Vec<u32>,
    ) {
        let len = self.columns[0].len();
        let mut next = run.start;
        while next < run.end {
            // Near the end, the vector starts early and its first lanes are dropped.
            let at = (next - self.first).min(len - LANES);
            let [x, y, vx, vy, radius] = &self.columns;
            let x = f32x8::from_slice(simd, &x[at..at + LANES]) - disc.origin.x;
            let y = f32x8::from_slice(simd, &y[at..at + LANES]) - disc.origin.y;
            let vx = f32x8::from_slice(simd, &vx[at..at + LANES]) - disc.velocity.x;
            let vy = f32x8::from_slice(simd, &vy[at..at + LANES]) - disc.velocity.y;
            let reach = f32x8::from_slice(simd, &radius[at..at + LANES]) + (disc.radius + ROUNDING);

            let nearest = -(x * vx + y * vy) / (vx * vx + vy * vy + 1e-12);
            let time = nearest.max(times[0]).min(times[1]);
            let (x, y) = (x + vx * time, y + vy * time);
            let near = (x * x + y * y).simd_lt(reach * reach).to_bitmask() as u32;

            let wanted = (1 << (run.end - next).min(LANES)) - 1;
            let mut lanes = (near >> (next - self.first - at)) & wanted;
            while lanes != 0 {
                found.push(next as u32 + lanes.trailing_zeros());
                lanes &= lanes - 1;
            }
            next += LANES;
        }
    }
}
