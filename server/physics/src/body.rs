//! The balls as the engine stores them: in the broad phase's cell order, with their solver state.

use glam::DVec2;

use crate::{
    ball::{Ball, capped, capped_spin},
    buffer::{fit, push},
};

/// Which solver moves a ball.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// It has no lasting contact, so the event solver moves it.
    #[default]
    Ballistic,
    /// The contact solver moves it, and has its impulses in the contact cache.
    InContact,
    /// The contact solver moves it, but has no cached impulses, and estimates them from overlaps.
    ColdContact,
    /// Its whole island is at rest, and nothing moves it until something comes near.
    Asleep,
}

/// The fields of a [`Ball`] that every world needs, and its solver state. It fills one cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Body {
    pub position: DVec2,
    pub velocity: DVec2,
    pub radius: f64,
    pub mass: f64,
    pub drag: f64,
    pub slot: u32,
    pub mode: Mode,
    /// Whether a grab pulls it. This is set only during a step.
    pub is_held: bool,
    /// A running mean of its squared speed, on the scale by which sleep is judged.
    pub activity: u16,
}

impl Body {
    /// Hands this ball to the contact solver, and keeps it from sleeping for a while.
    pub fn force_contact(&mut self) {
        self.keep_awake();
        if self.mode == Mode::Ballistic {
            self.mode = Mode::ColdContact;
        }
    }

    /// Keeps this ball, which must be awake, from sleeping for a while.
    pub fn keep_awake(&mut self) {
        self.activity = u16::MAX;
    }
}

/// The fields of a [`Ball`] that only a world with friction or spin needs.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Rotation {
    pub angle: f64,
    pub spin: f64,
}

/// Sums over all balls.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    /// Σ m·v²/2 + Σ m·r²·spin²/4.
    pub kinetic_energy: f64,
    /// It is zero for a centre at the walls that gravity points to.
    pub potential_energy: f64,
    /// Σ m·v.
    pub momentum: DVec2,
}

/// Some balls, by index.
#[derive(Clone, Default)]
pub struct BodyStore {
    pub bodies: Vec<Body>,
    /// One for each body, or none while there is neither friction nor a ball that has turned.
    pub rotations: Vec<Rotation>,
}

impl BodyStore {
    pub fn len(&self) -> usize {
        self.bodies.len()
    }

    #[inline]
    pub fn ball(&self, index: usize) -> Ball {
        let Body { position, velocity, radius, mass, drag, .. } = self.bodies[index];
        let Rotation { angle, spin } = self.rotations.get(index).copied().unwrap_or_default();
        Ball { position, velocity, radius, mass, drag, angle, spin }
    }

    /// Every ball, in order of index.
    pub fn balls(&self) -> impl Iterator<Item = Ball> {
        (0..self.len()).map(|index| self.ball(index))
    }

    /// Overwrites the ball at `index`, slowed to the speed limits, and keeps its solver state.
    pub fn set_ball(&mut self, index: usize, ball: &Ball) {
        let Ball { position, velocity, radius, mass, drag, angle, spin } = *ball;
        let (body, velocity) = (&mut self.bodies[index], capped(velocity));
        *body = Body { position, velocity, radius, mass, drag, ..*body };
        self.set_rotation(index, Rotation { angle, spin: capped_spin(spin, radius) });
    }

    fn set_rotation(&mut self, index: usize, rotation: Rotation) {
        if rotation != Rotation::default() || !self.rotations.is_empty() {
            self.rotations.resize(self.len(), Rotation::default());
            self.rotations[index] = rotation;
        }
    }

    pub fn push(&mut self, body: Body, rotation: Rotation) {
        push(&mut self.bodies, body);
        self.set_rotation(self.len() - 1, rotation);
    }

    /// Takes out the ball at `index`. The last one takes its place.
    pub fn swap_remove(&mut self, index: usize) -> (Body, Rotation) {
        let rotation = (!self.rotations.is_empty()).then(|| self.rotations.swap_remove(index));
        (self.bodies.swap_remove(index), rotation.unwrap_or_default())
    }

    /// Gives every body a rotation.
    pub fn allocate_rotations(&mut self) {
        fit(&mut self.rotations, self.bodies.len());
    }

    pub fn has_rotation(&self) -> bool {
        self.rotations.iter().any(|rotation| *rotation != Rotation::default())
    }

    /// Like `clone_from`, but sure to reuse this store's memory.
    pub fn copy_from(&mut self, other: &Self) {
        self.bodies.clone_from(&other.bodies);
        self.rotations.clone_from(&other.rotations);
    }

    /// The heap that a clone takes.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.bodies[..]) + size_of_val(&self.rotations[..])
    }
}
