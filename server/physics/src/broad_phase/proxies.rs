//! The broad phase's stand-ins for the balls: circles, as columns of `f32`.

use std::ops::Range;

use fearless_simd::f32x8;
use glam::Vec2;

use crate::buffer::{fit, take_front};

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

impl Proxy {
    #[inline(always)]
    fn values(self) -> [f32; 5] {
        [self.origin.x, self.origin.y, self.radius, self.velocity.x, self.velocity.y]
    }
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
    /// Makes room for a proxy for each of `balls`, and returns what sets the one at each place among
    /// those.
    #[inline(always)]
    pub fn rewrite(&mut self, balls: &Range<usize>) -> impl FnMut(usize, Proxy) {
        let stride = balls.len() + LANES;
        (self.first, self.stride) = (balls.start, stride);
        fit(&mut self.values, N * stride);
        let mut rest = &mut self.values[..];
        let mut columns: [_; N] =
            std::array::from_fn(|_| &mut take_front(&mut rest, stride)[..stride]);
        #[inline(always)]
        move |at, proxy| {
            for (column, value) in columns.iter_mut().zip(proxy.values()) {
                column[at] = value;
            }
        }
    }

    #[inline(always)]
    pub fn set(&mut self, ball: usize, proxy: Proxy) {
        let (own, stride) = (&mut self.values[ball - self.first..], self.stride);
        for (column, &value) in proxy.values()[..N].iter().enumerate() {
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
}
