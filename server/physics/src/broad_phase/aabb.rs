//! Axis-aligned bounding boxes, in `f32` like all of the broad phase.

use glam::{DVec2, Vec2, Vec4, Vec4Swizzles};

/// A box, as its greatest x, y, −x and −y, so that joining two is one vector instruction.
#[derive(Clone, Copy)]
pub struct Aabb(Vec4);

impl Default for Aabb {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Aabb {
    pub const EMPTY: Self = Self(Vec4::NEG_INFINITY);
    pub const EVERYTHING: Self = Self(Vec4::INFINITY);

    #[inline]
    pub fn point(point: Vec2) -> Self {
        Self(Vec4::from((point, -point)))
    }

    /// The box with these opposite corners.
    pub fn spanning([a, b]: [DVec2; 2]) -> Self {
        Self::point(a.as_vec2()).union(Self::point(b.as_vec2()))
    }

    /// The box around a disc.
    #[inline]
    pub fn around(centre: DVec2, radius: f64) -> Self {
        Self::point(centre.as_vec2()).grown(radius as f32)
    }

    pub fn min(self) -> Vec2 {
        -self.0.zw()
    }

    pub fn max(self) -> Vec2 {
        self.0.xy()
    }

    #[inline]
    pub fn grown(self, margin: f32) -> Self {
        Self(self.0 + margin)
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }

    #[inline]
    pub fn touches(self, other: Self) -> bool {
        self.0.cmpge(-other.0.zwxy()).all()
    }

    #[inline]
    pub fn contains(self, other: Self) -> bool {
        self.0.cmpge(other.0).all()
    }

    /// The part below `at` along `axis`, and the rest.
    pub fn split(self, axis: usize, at: f32) -> [Self; 2] {
        let (mut below, mut rest) = (self, self);
        (below.0[axis], rest.0[axis + 2]) = (at.next_down(), -at);
        [below, rest]
    }
}
