//! The balls as the contact solver holds them, and how eight at a time get in and out of vectors.
//!
//! Positions count from the start of the span, so `f32` is enough for any size of world.

use fearless_simd::{f32x4, f32x8, mask32x8, prelude::*, u32x8};
use glam::{DVec2, Vec2};

use super::ends::Items;
use crate::{body::Body, broad_phase::proxies::LANES, buffer::take_front, settings::Settings};

/// One value for each of eight contacts.
pub type Lanes<T = f32> = [T; LANES];

/// Four vectors, which are the transpose of four values for each lane.
pub type Vectors<S> = [f32x8<S>; 4];

/// The parallel arrays of some of the solver's balls. Index 0 is a blank, which stands for the
/// boundary and fills unused lanes.
pub struct SolverBodies<'a> {
    pub states: &'a mut [BodyState],
    /// This is empty in a world without friction.
    pub spins: &'a mut [SpinState],
    pub infos: &'a mut [BodyInfo],
    /// Each one's index among the world's bodies.
    pub indices: &'a mut [u32],
}

impl SolverBodies<'_> {
    /// Splits off the first `len`.
    pub fn take_front(&mut self, len: usize) -> Self {
        Self {
            states: take_front(&mut self.states, len),
            spins: take_front(&mut self.spins, len),
            infos: take_front(&mut self.infos, len),
            indices: take_front(&mut self.indices, len),
        }
    }
}

/// A ball's shift since the span began, its velocity, and its *kicks* in the next substep and in
/// this one, each as x then y. A kick is the change of velocity from gravity and the warm start.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct BodyState([f32; 8]);

impl BodyState {
    pub fn new(velocity: Vec2, fall: Vec2) -> Self {
        Self([0.0, 0.0, velocity.x, velocity.y, fall.x, fall.y, 0.0, 0.0])
    }

    pub fn velocity(&self) -> Vec2 {
        Vec2::new(self.0[2], self.0[3])
    }

    pub fn set_velocity(&mut self, velocity: Vec2) {
        velocity.write_to_slice(&mut self.0[2..]);
    }

    /// How far it has come, once it has coasted for `time` more.
    pub fn shift(&self, time: f32) -> Vec2 {
        Vec2::new(self.0[0], self.0[1]) + self.velocity() * time
    }

    /// Adds a `share` of the next kick to its velocity, but keeps where it will be after `time`.
    pub fn anticipate_kick(&mut self, share: f32, time: f32) {
        let change = Vec2::new(self.0[4], self.0[5]) * share;
        (self.shift(0.0) - change * time).write_to_slice(&mut self.0);
        self.set_velocity(self.velocity() + change);
    }

    /// Semi-implicit Euler: coasts for `time`, and then takes its drag and the kick that is due.
    #[inline(always)]
    pub fn integrate<S: Simd>(&mut self, simd: S, time: f32, Forces { fall, kept }: &Forces) {
        let [now, change, kicks] = [0, 2, 4].map(|at| f32x4::from_slice(simd, &self.0[at..at + 4]));
        let scale = f32x4::from_slice(simd, &[1.0, 1.0, *kept, *kept]);
        let rate = f32x4::from_slice(simd, &[time, time, 1.0, 1.0]);
        (now * scale + change * rate).store_slice(&mut self.0[..4]);
        self.0[4..].copy_from_slice(&[fall.x, fall.y, kicks[0], kicks[1]]);
    }

    /// Its kicks in the next substep and in this one.
    #[inline(always)]
    pub fn kicks<S: Simd>(&self, simd: S) -> f32x4<S> {
        f32x4::from_slice(simd, &self.0[4..])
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

/// What acts on a ball in every substep, apart from its contacts.
#[derive(Clone, Copy, Default)]
pub struct Forces {
    /// The velocity that gravity or a grab gives it.
    pub fall: Vec2,
    /// The share of its velocity that drag leaves it.
    pub kept: f32,
}

/// A ball's rotation, measured along its rim so that it is in px like the rest: its spin times its
/// radius, the change of that which is due in the next substep, the angle that it has turned since
/// the span began times its radius, and padding for a vector.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
pub struct SpinState([f32; 4]);

impl SpinState {
    #[inline(always)]
    pub fn rim_speed(&self) -> f32 {
        self.0[0]
    }

    pub fn set_rim_speed(&mut self, speed: f32) {
        self.0[0] = speed;
    }

    /// How far its rim has come, once it has turned for `time` more.
    pub fn rim_shift(&self, time: f32) -> f32 {
        self.0[2] + self.0[0] * time
    }

    /// Turns for `time`, and takes the warm start that is due.
    #[inline(always)]
    pub fn integrate(&mut self, time: f32) {
        self.0 = [self.0[0] + self.0[1], 0.0, self.rim_shift(time), 0.0];
    }

    #[inline(always)]
    pub fn apply<S: Simd>(&mut self, change: f32x4<S>) {
        self.0 = (f32x4::load_array(change.simd, self.0) + change).to_array();
    }
}

/// What contacts need to know of a ball, apart from its motion: its x and y rounded to `f32`, what
/// that left out, its radius and effective mass, and the bits of its slot and of its cached row.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct BodyInfo([f32; 8]);

impl BodyInfo {
    /// The row of a ball that has no cached impulses, and estimates them from its overlaps.
    pub const COLD: u32 = u32::MAX;

    #[inline]
    pub fn new(body: &Body, row: u32, settings: &Settings) -> Self {
        let rounded = body.position.as_vec2();
        let rest = (body.position - rounded.as_dvec2()).as_vec2();
        let (radius, mass) =
            (body.radius as f32, settings.collision.effective_mass(body.mass) as f32);
        let [slot, row] = [body.slot, row].map(f32::from_bits);
        Self([rounded.x, rounded.y, rest.x, rest.y, radius, mass, slot, row])
    }

    /// Its rounded position, and what that left out.
    #[inline(always)]
    pub fn position<S: Simd>(&self, simd: S) -> f32x4<S> {
        f32x4::from_slice(simd, &self.0[..4])
    }

    /// Where it was at the start of the span.
    pub fn start(&self) -> DVec2 {
        let [x, y, rest_x, rest_y, ..] = self.0.map(f64::from);
        DVec2::new(x + rest_x, y + rest_y)
    }

    #[inline(always)]
    pub fn radius(&self) -> f32 {
        self.0[4]
    }

    pub fn mass(&self) -> f32 {
        self.0[5]
    }

    #[inline(always)]
    pub fn slot(&self) -> u32 {
        self.0[6].to_bits()
    }
}

/// The infos of eight balls, apart from their positions.
#[derive(Clone, Copy)]
pub struct Traits<S: Simd> {
    pub radius: f32x8<S>,
    pub mass: f32x8<S>,
    pub slot: u32x8<S>,
    pub row: u32x8<S>,
}

impl<S: Simd> Traits<S> {
    /// Those at one `end` of eight contacts.
    #[inline(always)]
    pub fn gather(simd: S, infos: &Items<BodyInfo>, end: usize) -> Self {
        let [radius, mass, slot, row] = to_columns(
            #[inline(always)]
            |lane| f32x4::from_slice(simd, &infos.get(end, lane).0[4..]),
        );
        Self { radius, mass, slot: slot.bitcast(), row: row.bitcast() }
    }

    /// Those of `other` in the lanes that `mask` selects, and its own in the rest.
    #[inline(always)]
    pub fn or(self, other: Self, mask: mask32x8<S>) -> Self {
        Self {
            radius: mask.select(other.radius, self.radius),
            mass: mask.select(other.mass, self.mass),
            slot: mask.select(other.slot, self.slot),
            row: mask.select(other.row, self.row),
        }
    }
}

#[inline(always)]
pub fn vector<S: Simd>(simd: S, lanes: &Lanes) -> f32x8<S> {
    f32x8::load_array_ref(simd, lanes)
}

/// Writes one lane of the `columns` for x and y.
pub fn set_lane(columns: &mut [Lanes; 2], lane: usize, vector: DVec2) {
    (columns[0][lane], columns[1][lane]) = (vector.x as f32, vector.y as f32);
}

/// Turns four values for each lane into a vector for each value.
#[inline(always)]
pub fn to_columns<S: Simd>(row: impl Fn(usize) -> f32x4<S>) -> Vectors<S> {
    transpose([
        row(0).combine(row(4)),
        row(1).combine(row(5)),
        row(2).combine(row(6)),
        row(3).combine(row(7)),
    ])
}

/// Transposes the first halves of four vectors, and their second halves.
#[inline(always)]
pub fn transpose<S: Simd>([a, b, c, d]: Vectors<S>) -> Vectors<S> {
    let (low, high) = ([0, 1, 4, 5], [2, 3, 6, 7]);
    let (even, odd) = ([0, 2, 4, 6], [1, 3, 5, 7]);
    let [ab_low, ab_high] = [shuffle(a, b, low), shuffle(a, b, high)];
    let [cd_low, cd_high] = [shuffle(c, d, low), shuffle(c, d, high)];
    [
        shuffle(ab_low, cd_low, even),
        shuffle(ab_low, cd_low, odd),
        shuffle(ab_high, cd_high, even),
        shuffle(ab_high, cd_high, odd),
    ]
}

/// Picks values for each half of a vector from the same halves of `a`, numbered 0 to 3, and of `b`,
/// numbered 4 to 7. With constant `picks` that is one instruction, and far faster than any that
/// crosses between the halves.
#[inline(always)]
fn shuffle<S: Simd>(a: f32x8<S>, b: f32x8<S>, picks: [u32; 4]) -> f32x8<S> {
    let picks = u32x8::from_fn(
        a.simd,
        #[inline(always)]
        |lane| picks[lane % 4],
    );
    let bytes = ((picks & 3) * 0x0404_0404 + 0x0302_0100).to_bytes();
    picks.simd_ge(4).select(b.swizzle_dyn_within_blocks(bytes), a.swizzle_dyn_within_blocks(bytes))
}

/// Spreads each value of each half of a vector over that half.
#[inline(always)]
pub fn spread<S: Simd>(a: f32x8<S>) -> Vectors<S> {
    [shuffle(a, a, [0; 4]), shuffle(a, a, [1; 4]), shuffle(a, a, [2; 4]), shuffle(a, a, [3; 4])]
}
