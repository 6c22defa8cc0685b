//! Contacts between balls and with the boundary, in batches of eight, and the stages of solving a batch.

use fearless_simd::{f32x4, f32x8, prelude::*};
use glam::Vec2;

use super::{
    body_state::{BodyState, Lanes, Vectors, spread, to_columns, transpose, vector},
    constraint::{NormalConstraints, NormalImpulses, Params, Pass},
    ends::Ends,
};
use crate::{
    broad_phase::proxies::Points,
    contact_cache::ContactKey,
    tolerances::{GLANCING_SLOPE, GLANCING_SPEED},
};

/// The distance, in px, that a segment reports for a ball which it doesn't act on.
const OUT_OF_REACH: f32 = 1e6;

/// Eight contacts, no two of which share a ball. Normals point from the first end to the second.
pub trait Batch {
    /// Whether both ends are balls. If not, the first is the boundary, which is body 0.
    const IS_PAIR: bool;
    /// The solver's indices of the bodies at either end.
    fn ends(&self) -> &Ends;
    fn normal(&self) -> &NormalConstraints;
    /// Whether the contact in `lane` is with a segment that stands for a curve.
    fn is_curved(&self, lane: usize) -> bool;
    /// The velocity of the boundary at the contact in `lane`.
    fn surface_velocity(&self, _lane: usize) -> Vec2 {
        Vec2::ZERO
    }
    /// Their offsets and relative velocities, each as x and y.
    fn gather<S: Simd>(&self, simd: S, states: &[BodyState]) -> Vectors<S>;
    /// The narrow phase: turns offsets into normals, and returns the distances.
    fn measure<S: Simd>(&self, x: &mut f32x8<S>, y: &mut f32x8<S>) -> f32x8<S>;
    /// Takes normals and relative velocities. Returns the changes to those velocities and the next
    /// warm start, each as x and y, and their parts along the normals.
    fn solve<S: Simd>(
        &mut self,
        motion: Vectors<S>,
        distance: f32x8<S>,
        states: &[BodyState],
        params: &Params,
    ) -> (Vectors<S>, NormalImpulses<S>);
    /// Shares those changes out between the balls.
    fn scatter<S: Simd>(&mut self, changes: &Vectors<S>, states: &mut [BodyState]);
}

/// Contacts between two balls.
#[repr(C, align(32))]
pub struct PairBatch {
    /// Each ball's share of a change in relative velocity, negative for the first.
    pub shares: [Lanes; 2],
    /// The vector from the first ball to the second at the start of the span, as x and y.
    pub offset: [Lanes; 2],
    pub normal: NormalConstraints,
    /// The smaller ball, then the larger.
    pub ends: Ends,
}

/// Contacts of a ball with a wall or a segment of terrain.
#[derive(Default)]
#[repr(align(32))]
pub struct BoundaryBatch {
    pub ends: Ends,
    pub keys: Lanes<ContactKey>,
    /// The vector from the start of the segment to the ball at the start of the span.
    pub offset: [Lanes; 2],
    /// The directions of the segment and of the one before it.
    pub along: [Lanes; 2],
    pub before: [Lanes; 2],
    pub length: Lanes,
    /// How far behind the face it still acts: not at all for terrain, which has another side.
    pub thickness: Lanes,
    /// The steepest slope at which a ball follows the segment without loss, or 0 if it is exact.
    pub glancing: Lanes,
    /// The ball's velocity after the last substep.
    pub last_velocity: [Lanes; 2],
    pub normal: NormalConstraints,
    /// The sum of all normal impulses in this span.
    pub total: Lanes,
}

impl Batch for PairBatch {
    const IS_PAIR: bool = true;

    #[inline(always)]
    fn ends(&self) -> &Ends {
        &self.ends
    }

    fn normal(&self) -> &NormalConstraints {
        &self.normal
    }

    fn is_curved(&self, _: usize) -> bool {
        false
    }

    #[inline(always)]
    fn gather<S: Simd>(&self, simd: S, states: &[BodyState]) -> Vectors<S> {
        let [x, y, vx, vy] = differences(
            &self.ends,
            states,
            #[inline(always)]
            |state| state.motion(simd),
        );
        [x + vector(simd, &self.offset[0]), y + vector(simd, &self.offset[1]), vx, vy]
    }

    #[inline(always)]
    fn measure<S: Simd>(&self, x: &mut f32x8<S>, y: &mut f32x8<S>) -> f32x8<S> {
        let distance;
        (distance, *x, *y) = polar(*x, *y);
        distance
    }

    #[inline(always)]
    fn solve<S: Simd>(
        &mut self,
        [nx, ny, vx, vy]: Vectors<S>,
        distance: f32x8<S>,
        states: &[BodyState],
        params: &Params,
    ) -> (Vectors<S>, NormalImpulses<S>) {
        let normal = self.normal.solve(
            (distance, vx * nx + vy * ny),
            #[inline(always)]
            || kick_along([nx, ny], &self.ends, states),
            params,
        );
        let (mut dx, mut dy) = (nx * normal.change, ny * normal.change);
        if params.swaps && params.pass == Pass::BounceImpacts {
            let reversal = (vy * nx - vx * ny) * -2.0;
            dx = normal.impacts.select(dx - ny * reversal, dx);
            dy = normal.impacts.select(dy + nx * reversal, dy);
        }
        ([dx, dy, nx * normal.lasting, ny * normal.lasting], normal)
    }

    #[inline(always)]
    fn scatter<S: Simd>(&mut self, changes: &Vectors<S>, states: &mut [BodyState]) {
        let (mut states, rows) = (self.ends.of_mut(states), transpose(*changes));
        for (end, shares) in self.shares.iter().enumerate() {
            let shares = spread(vector(changes[0].simd, shares));
            for (lane, &row) in rows.iter().enumerate() {
                let (low, high) = (row * shares[lane]).split();
                states.get(end, lane).apply(low);
                states.get(end, lane + 4).apply(high);
            }
        }
    }
}

impl Batch for BoundaryBatch {
    const IS_PAIR: bool = false;

    #[inline(always)]
    fn ends(&self) -> &Ends {
        &self.ends
    }

    fn normal(&self) -> &NormalConstraints {
        &self.normal
    }

    fn is_curved(&self, lane: usize) -> bool {
        self.glancing[lane] > 0.0
    }

    #[inline(always)]
    fn gather<S: Simd>(&self, simd: S, states: &[BodyState]) -> Vectors<S> {
        let [x, y, vx, vy] = gather_second(simd, &self.ends, states);
        [x + vector(simd, &self.offset[0]), y + vector(simd, &self.offset[1]), vx, vy]
    }

    /// A segment acts only on its face and on the wedge outside its first corner, which are its
    /// Voronoi regions. So a sliding ball meets no ghost collisions at the joints.
    #[inline(always)]
    fn measure<S: Simd>(&self, x: &mut f32x8<S>, y: &mut f32x8<S>) -> f32x8<S> {
        let simd = x.simd;
        let (tx, ty) = (vector(simd, &self.along[0]), vector(simd, &self.along[1]));
        let (along, height) = (*x * tx + *y * ty, *x * ty - *y * tx);
        let past_before = *x * vector(simd, &self.before[0]) + *y * vector(simd, &self.before[1]);
        let at_corner = along.simd_lt(0.0);
        let over_face = along.simd_le(vector(simd, &self.length))
            & height.simd_gt(-vector(simd, &self.thickness));
        let acts = at_corner & past_before.simd_ge(0.0) | !at_corner & over_face;

        let (from_corner, cx, cy) = polar(*x, *y);
        (*x, *y) = (at_corner.select(cx, ty), at_corner.select(cy, -tx));
        acts.select(at_corner.select(from_corner, height), f32x8::splat(simd, OUT_OF_REACH))
    }

    #[inline(always)]
    fn solve<S: Simd>(
        &mut self,
        [nx, ny, vx, vy]: Vectors<S>,
        distance: f32x8<S>,
        states: &[BodyState],
        params: &Params,
    ) -> (Vectors<S>, NormalImpulses<S>) {
        let (simd, parting) = (nx.simd, vx * nx + vy * ny);
        let normal = self.normal.solve(
            (distance, parting),
            #[inline(always)]
            || kick_along([nx, ny], &self.ends, states),
            params,
        );
        self.total = (vector(simd, &self.total) + normal.total).to_array();

        // A smooth curve does no work on a ball that follows it, so whatever work a segment does
        // is made up for along the surface.
        let before =
            vector(simd, &self.last_velocity[0]) * nx + vector(simd, &self.last_velocity[1]) * ny;
        let (after, along) = (parting + normal.change, vy * nx - vx * ny);
        let follows =
            before.abs().max(after.abs()).simd_lt(along.abs() * vector(simd, &self.glancing))
                & along.abs().simd_gt(GLANCING_SPEED * params.impact_speed);
        let turn =
            follows.select(normal.total * (before + after) * -0.5 / along, f32x8::splat(simd, 0.0));

        let (dx, dy) = (nx * normal.change - ny * turn, ny * normal.change + nx * turn);
        self.last_velocity = [(vx + dx).to_array(), (vy + dy).to_array()];
        ([dx, dy, nx * normal.lasting, ny * normal.lasting], normal)
    }

    #[inline(always)]
    fn scatter<S: Simd>(&mut self, changes: &Vectors<S>, states: &mut [BodyState]) {
        scatter_second(changes, &self.ends, states);
    }
}

impl BoundaryBatch {
    pub fn set_curved(&mut self, lane: usize, curved: bool) {
        self.glancing[lane] = if curved { GLANCING_SLOPE as f32 } else { 0.0 };
    }
}

/// The shifts and velocities of the balls at the second of some `ends`, each as x and y.
#[inline(always)]
pub fn gather_second<S: Simd>(simd: S, ends: &Ends, states: &[BodyState]) -> Vectors<S> {
    let states = ends.of(states);
    to_columns(
        #[inline(always)]
        |lane| states.get(1, lane).motion(simd),
    )
}

/// Adds `changes` to their velocities and to their next kicks.
#[inline(always)]
pub fn scatter_second<S: Simd>(changes: &Vectors<S>, ends: &Ends, states: &mut [BodyState]) {
    let mut states = ends.of_mut(states);
    for (lane, row) in transpose(*changes).into_iter().enumerate() {
        let (low, high) = row.split();
        states.get(1, lane).apply(low);
        states.get(1, lane + 4).apply(high);
    }
}

/// How much faster this substep's kicks have made the `ends` of eight contacts part.
#[inline(always)]
pub fn kick_along<S: Simd>([nx, ny]: Points<S>, ends: &Ends, states: &[BodyState]) -> f32x8<S> {
    let [_, _, x, y] = differences(
        ends,
        states,
        #[inline(always)]
        |state| state.kicks(nx.simd),
    );
    x * nx + y * ny
}

/// For each of the four values that `read` reads, that of the second end less that of the first.
#[inline(always)]
pub fn differences<S: Simd, T>(
    ends: &Ends,
    items: &[T],
    read: impl Fn(&T) -> f32x4<S>,
) -> Vectors<S> {
    let items = ends.of(items);
    to_columns(
        #[inline(always)]
        |lane| read(items.get(1, lane)) - read(items.get(0, lane)),
    )
}

/// The length and direction of a vector. One of no length has no direction.
#[inline(always)]
pub fn polar<S: Simd>(x: f32x8<S>, y: f32x8<S>) -> (f32x8<S>, f32x8<S>, f32x8<S>) {
    let length = (x * x + y * y).max(1e-30).sqrt();
    let inverse = f32x8::splat(x.simd, 1.0) / length;
    (length, x * inverse, y * inverse)
}
