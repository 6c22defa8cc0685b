//! The balls as the solver holds them, and how eight at a time get in and out of vectors.

use fearless_simd::{f32x4, f32x8, prelude::*};
use glam::Vec2;

use crate::discs::LANES;

/// A ball in the solver: its shift since the span began, its velocity, the kick due in the next
/// substep, and gravity's part of every kick, each as x then y.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct Mover([f32; 8]);

impl Mover {
    pub fn new(velocity: Vec2, fall: Vec2) -> Self {
        Self([0.0, 0.0, velocity.x, velocity.y, fall.x, fall.y, fall.x, fall.y])
    }

    pub fn velocity(&self) -> Vec2 {
        Vec2::new(self.0[2], self.0[3])
    }

    /// How far it has come, once it has coasted for `time` more.
    pub fn shift(&self, time: f32) -> Vec2 {
        Vec2::new(self.0[0], self.0[1]) + self.velocity() * time
    }

    /// Coasts for `time`, keeps the share `kept` of its velocity, and takes the kick that is due.
    #[inline(always)]
    pub fn advance<S: Simd>(&mut self, simd: S, time: f32, kept: f32) {
        let [now, change, next] = [0, 2, 4].map(|at| f32x4::from_slice(simd, &self.0[at..at + 4]));
        let scale = f32x4::from_slice(simd, &[1.0, 1.0, kept, kept]);
        let rate = f32x4::from_slice(simd, &[time, time, 1.0, 1.0]);
        (now * scale + change * rate).store_slice(&mut self.0[..4]);
        self.0[4..6].copy_from_slice(&next.as_slice()[2..]);
    }

    /// Its shift and velocity.
    #[inline(always)]
    pub fn motion<S: Simd>(&self, simd: S) -> f32x4<S> {
        f32x4::from_slice(simd, &self.0[..4])
    }

    /// Adds to its velocity and to its next kick.
    #[inline(always)]
    pub fn apply<S: Simd>(&mut self, change: f32x4<S>) {
        let values = &mut self.0[2..6];
        (f32x4::from_slice(change.simd, values) + change).store_slice(values);
    }
}

/// Turns four values for each lane into a vector for each value.
#[inline(always)]
pub fn to_columns<S: Simd>(row: impl Fn(usize) -> f32x4<S>) -> [f32x8<S>; 4] {
    let (even_low, odd_low) = row(0).combine(row(1)).deinterleave(row(2).combine(row(3)));
    let (even_high, odd_high) = row(4).combine(row(5)).deinterleave(row(6).combine(row(7)));
    let ((a, c), (b, d)) = (even_low.deinterleave(even_high), odd_low.deinterleave(odd_high));
    [a, b, c, d]
}

/// The inverse of [`to_columns`].
#[inline(always)]
pub fn to_rows<S: Simd>(&[a, b, c, d]: &[f32x8<S>; 4]) -> [f32x4<S>; LANES] {
    let ((even_low, even_high), (odd_low, odd_high)) = (a.interleave(c), b.interleave(d));
    let ((a, b), (c, d)) = (even_low.interleave(odd_low), even_high.interleave(odd_high));
    let (a, b, c, d) = (a.split(), b.split(), c.split(), d.split());
    [a.0, a.1, b.0, b.1, c.0, c.1, d.0, d.1]
}
