//! The broad phase's stand-ins for the balls: circles, as columns of `f32`.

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

/// A proxy for each ball of a region. Each column has a vector's worth of padding at its end.
///
/// The `N` columns are x, y and radius, and then the velocity if the proxies move.
pub struct Proxies<const N: usize> {
    first: usize,
    /// The length of a column.
    stride: usize,
    values: Vec<f32>,
}

pub type StillProxies = Proxies<3>;
pub type MovingProxies = Proxies<5>;

impl<const N: usize> Default for Proxies<N> {
    fn default() -> Self {
        Self { first: 0, stride: 0, values: Vec::new() }
    }
}

impl<const N: usize> Proxies<N> {
    /// Makes room for a proxy for each of `balls`.
    pub fn resize(&mut self, balls: &Range<usize>) {
        (self.first, self.stride) = (balls.start, balls.len() + LANES);
        fit(&mut self.values, N * self.stride);
    }

    #[inline(always)]
    pub fn set(&mut self, ball: usize, proxy: Proxy) {
        let Proxy { origin, velocity, radius } = proxy;
        let values = [origin.x, origin.y, radius, velocity.x, velocity.y];
        let (own, stride) = (&mut self.values[ball - self.first..], self.stride);
        for (column, &value) in values[..N].iter().enumerate() {
            own[column * stride] = value;
        }
    }

    /// Adds to the radius of a proxy.
    #[inline(always)]
    pub fn widen(&mut self, ball: usize, by: f32) {
        self.values[2 * self.stride + ball - self.first] += by;
    }

    /// The index of the first ball, and the columns.
    #[inline(always)]
    pub fn columns(&self) -> (usize, [&[f32]; N]) {
        // Lengths that are visibly equal save the callers a bounds check for each column.
        let stride = self.stride;
        (self.first, std::array::from_fn(|column| &self.values[column * stride..][..stride]))
    }

    /// The least and greatest x and y of all that comes within `margin` of the proxies of eight
    /// `balls` during `times`.
    #[inline(always)]
    pub fn bounds<S: Simd>(&self, balls: u32x8<S>, times: [f32; 2], margin: f32) -> [Points<S>; 2] {
        let (simd, (first, columns)) = (balls.simd, self.columns());
        let start = balls[0] as usize - first;
        let lanes = u32x8::from_fn(simd, |lane| lane as u32);
        let mut values = [f32x8::splat(simd, 0.0); 5];
        // Most searches are for consecutive balls, which need no gather.
        if balls.simd_eq(lanes + balls[0]).all_true() {
            for (values, column) in values.iter_mut().zip(columns) {
                *values = f32x8::from_slice(simd, &column[start..start + LANES]);
            }
        } else {
            let places = (balls - first as u32).to_array();
            for (values, column) in values.iter_mut().zip(columns) {
                *values = f32x8::from_fn(simd, |lane| column[places[lane] as usize]);
            }
        }
        let [x, y, radius, vx, vy] = values;
        let (middle, half) = ((times[0] + times[1]) * 0.5, (times[1] - times[0]) * 0.5);
        let (x, y, radius) = (x + vx * middle, y + vy * middle, radius + margin);
        let (wide, high) = (vx.abs() * half + radius, vy.abs() * half + radius);
        [[x - wide, y - high], [x + wide, y + high]]
    }
}
