//! The broad phase's stand-ins for the balls: moving circles, as columns of `f32`.

use std::ops::Range;

use fearless_simd::{f32x8, prelude::*, u32x8};
use glam::Vec2;

use crate::buffer::fit;

/// Every vector has eight lanes on every processor, so that all of them compute the same bits.
pub const LANES: usize = 8;

/// Eight points, as x and y.
pub type Points<S> = [f32x8<S>; 2];

/// A circle that holds a ball, and is at `origin + velocity·t`.
#[derive(Clone, Copy)]
pub struct Proxy {
    pub origin: Vec2,
    pub velocity: Vec2,
    pub radius: f32,
}

/// One proxy for each ball, in cell order.
#[derive(Default)]
pub struct Proxies([Vec<f32>; 5]);

/// Consecutive proxies, addressed by their index among all. There is always a full vector of them.
pub struct Columns<T> {
    first: usize,
    columns: [T; 5],
}

impl Proxies {
    /// Makes room for `len` proxies, and returns them all.
    pub fn resize(&mut self, len: usize) -> Columns<&mut [f32]> {
        let columns = self.0.each_mut().map(|column| {
            fit(column, len + LANES);
            &mut column[..]
        });
        Columns { first: 0, columns }
    }
}

impl Columns<&mut [f32]> {
    /// Cuts the proxies in `range`, which must run to the last, into bands of `len`.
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
    pub fn set(&mut self, index: usize, proxy: Proxy) {
        let Proxy { origin, velocity, radius } = proxy;
        let values = [origin.x, origin.y, velocity.x, velocity.y, radius];
        for (column, value) in self.columns.iter_mut().zip(values) {
            column[index - self.first] = value;
        }
    }

    /// Adds to the radius of a proxy.
    #[inline(always)]
    pub fn widen(&mut self, index: usize, by: f32) {
        self.columns[4][index - self.first] += by;
    }

    /// The index of the first proxy, and the columns: x, y, their velocities, and radius.
    #[inline(always)]
    pub fn slices(&self) -> (usize, [&[f32]; 5]) {
        // Lengths that are visibly equal save the callers a bounds check for each column.
        let [x, y, vx, vy, radius] = &self.columns;
        let len = x.len();
        (self.first, [x, &y[..len], &vx[..len], &vy[..len], &radius[..len]])
    }

    /// The least and greatest x and y of all that comes within `margin` of each of eight proxies
    /// during `times`.
    #[inline(always)]
    pub fn bounds<S: Simd>(
        &self,
        indices: u32x8<S>,
        times: [f32; 2],
        margin: f32,
    ) -> [Points<S>; 2] {
        let (first, columns) = self.slices();
        let start = indices[0] as usize - first;
        let lanes = u32x8::from_fn(indices.simd, |lane| lane as u32);
        let mut values = [[0.0; LANES]; 5];
        // Most searches are for consecutive balls, which need no gather.
        if indices.simd_eq(lanes + indices[0]).all_true() {
            for (values, column) in values.iter_mut().zip(columns) {
                values.copy_from_slice(&column[start..start + LANES]);
            }
        } else {
            for (lane, &index) in indices.as_slice().iter().enumerate() {
                for (values, column) in values.iter_mut().zip(columns) {
                    values[lane] = column[index as usize - first];
                }
            }
        }
        let [x, y, vx, vy, radius] = values.map(|values| f32x8::load_array(indices.simd, values));
        let (middle, half) = ((times[0] + times[1]) * 0.5, (times[1] - times[0]) * 0.5);
        let (x, y, radius) = (x + vx * middle, y + vy * middle, radius + margin);
        let (wide, high) = (vx.abs() * half + radius, vy.abs() * half + radius);
        [[x - wide, y - high], [x + wide, y + high]]
    }
}
