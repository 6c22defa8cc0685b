//! The balls as the contact solver holds them, and how eight at a time get in and out of vectors.
//!
//! Positions count from the start of the span, so `f32` is enough for any size of world.

use fearless_simd::{f32x4, f32x8, prelude::*};
use glam::Vec2;

use crate::{
    body::{Body, Mode},
    broad_phase::proxies::LANES,
    buffer::take_front,
    settings::Settings,
};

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
}

impl SolverBodies<'_> {
    /// Splits off the first `len`.
    pub fn take_front(&mut self, len: usize) -> Self {
        Self {
            states: take_front(&mut self.states, len),
            spins: take_front(&mut self.spins, len),
            infos: take_front(&mut self.infos, len),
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

/// A ball's rotation, measured along its rim so that it is in px like the rest.
#[derive(Clone, Copy, Default)]
pub struct SpinState {
    /// Spin times radius.
    pub rim_speed: f32,
    /// The change of `rim_speed` that is due in the next substep.
    pub warm_start: f32,
    /// The angle turned since the span began, times radius.
    pub rim_shift: f32,
}

impl SpinState {
    /// Turns for `time`, and takes the warm start that is due.
    #[inline(always)]
    pub fn integrate(&mut self, time: f32) {
        self.rim_shift += self.rim_speed * time;
        self.rim_speed += std::mem::take(&mut self.warm_start);
    }
}

/// What contacts need to know of a ball, apart from its motion.
#[derive(Clone, Copy, Default)]
pub struct BodyInfo {
    /// Its x and y rounded to `f32`, then what that left out.
    pub position: [f32; 4],
    /// Its radius, its effective mass, 1 unless it is held, and padding for a vector.
    pub traits: [f32; 4],
    pub slot: u32,
    /// Its index among the world's bodies.
    pub index: u32,
    /// Its row in the contact cache.
    pub row: u32,
    /// Whether its contacts have no cached impulses, and estimate them from their overlaps.
    pub is_cold: bool,
    /// Whether it still has a contact at the end of the span.
    pub is_touching: bool,
}

impl BodyInfo {
    #[inline]
    pub fn new(body: &Body, index: usize, row: u32, held: bool, settings: &Settings) -> Self {
        let rounded = body.position.as_vec2();
        let rest = (body.position - rounded.as_dvec2()).as_vec2();
        let mass = settings.collision.effective_mass(body.mass);
        Self {
            position: [rounded.x, rounded.y, rest.x, rest.y],
            traits: [body.radius as f32, mass as f32, (!held).into(), 0.0],
            slot: body.slot,
            index: index as u32,
            row,
            is_cold: body.mode == Mode::ColdContact,
            is_touching: false,
        }
    }

    pub fn radius(&self) -> f32 {
        self.traits[0]
    }

    pub fn mass(&self) -> f32 {
        self.traits[1]
    }
}

#[inline(always)]
pub fn lookup<'a>(infos: &'a [BodyInfo], bodies: &Lanes<u32>) -> Lanes<&'a BodyInfo> {
    std::array::from_fn(|lane| &infos[bodies[lane] as usize])
}

#[inline(always)]
pub fn vector<S: Simd>(simd: S, lanes: &Lanes) -> f32x8<S> {
    f32x8::load_array_ref(simd, lanes)
}

/// Turns four values for each lane into a vector for each value.
#[inline(always)]
pub fn to_columns<S: Simd>(row: impl Fn(usize) -> f32x4<S>) -> Vectors<S> {
    let (even_low, odd_low) = row(0).combine(row(1)).deinterleave(row(2).combine(row(3)));
    let (even_high, odd_high) = row(4).combine(row(5)).deinterleave(row(6).combine(row(7)));
    let ((a, c), (b, d)) = (even_low.deinterleave(even_high), odd_low.deinterleave(odd_high));
    [a, b, c, d]
}

/// The inverse of [`to_columns`].
#[inline(always)]
pub fn to_rows<S: Simd>(&[a, b, c, d]: &Vectors<S>) -> [f32x4<S>; LANES] {
    let ((even_low, even_high), (odd_low, odd_high)) = (a.interleave(c), b.interleave(d));
    let ((a, b), (c, d)) = (even_low.interleave(odd_low), even_high.interleave(odd_high));
    let (a, b, c, d) = (a.split(), b.split(), c.split(), d.split());
    [a.0, a.1, b.0, b.1, c.0, c.1, d.0, d.1]
}
