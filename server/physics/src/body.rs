//! The balls as the engine stores them: in the broad phase's cell order, with their solver state.

use glam::DVec2;
use xxhash_rust::xxh3::Xxh3Default;

use crate::{
    ball::{Ball, capped, capped_spin},
    buffer::{fit, reserve},
    settings::Settings,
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
    /// A running mean of its squared speed, on the scale by which sleep is judged.
    pub activity: u16,
}

impl Body {
    /// Hands this ball to the contact solver, and keeps it from sleeping for a while.
    pub fn force_contact(&mut self) {
        self.wake();
        if self.mode == Mode::Ballistic {
            self.mode = Mode::ColdContact;
        }
    }

    /// Makes the next step look at this ball, and so at all that it touches.
    pub fn wake(&mut self) {
        self.activity = u16::MAX;
        if self.mode == Mode::Asleep {
            self.mode = Mode::InContact;
        }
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

/// All the balls of a world. A *slot* is a ball's place in the order of insertion, and an *index*
/// is its present place in `bodies`.
#[derive(Clone, Default)]
pub struct BodyStore {
    /// The balls in cell order, followed by those added since the last sort.
    pub bodies: Vec<Body>,
    /// One for each body, or none while the world has neither friction nor a ball that has turned.
    pub rotations: Vec<Rotation>,
    /// For each slot, the index of its body.
    pub index_of: Vec<u32>,
}

impl BodyStore {
    pub fn len(&self) -> usize {
        self.bodies.len()
    }

    pub fn index(&self, slot: usize) -> usize {
        self.index_of[slot] as usize
    }

    pub fn body(&self, slot: usize) -> &Body {
        &self.bodies[self.index(slot)]
    }

    pub fn body_mut(&mut self, slot: usize) -> &mut Body {
        &mut self.bodies[self.index_of[slot] as usize]
    }

    #[inline]
    pub fn ball_at(&self, index: usize) -> Ball {
        let Body { position, velocity, radius, mass, drag, .. } = self.bodies[index];
        let Rotation { angle, spin } = self.rotations.get(index).copied().unwrap_or_default();
        Ball { position, velocity, radius, mass, drag, angle, spin }
    }

    pub fn ball(&self, slot: usize) -> Ball {
        self.ball_at(self.index(slot))
    }

    /// Every ball, in order of index.
    pub fn balls(&self) -> impl Iterator<Item = Ball> {
        (0..self.len()).map(|index| self.ball_at(index))
    }

    /// Overwrites the ball at `index`, slowed to the speed limits, and keeps its solver state.
    pub fn set_ball_at(&mut self, index: usize, ball: &Ball) {
        let Ball { position, velocity, radius, mass, drag, angle, spin } = *ball;
        let (body, velocity) = (&mut self.bodies[index], capped(velocity));
        *body = Body { position, velocity, radius, mass, drag, ..*body };
        let rotation = Rotation { angle, spin: capped_spin(spin, radius) };
        if rotation != Rotation::default() || !self.rotations.is_empty() {
            self.allocate_rotations();
            self.rotations[index] = rotation;
        }
    }

    /// Gives each of `balls` the next slot.
    pub fn append(&mut self, balls: impl ExactSizeIterator<Item = Ball>) {
        reserve(&mut self.bodies, self.index_of.len() + balls.len());
        for (ball, slot) in balls.zip(self.len() as u32..) {
            self.bodies.push(Body { slot, activity: u16::MAX, ..Body::default() });
            self.index_of.push(slot);
            self.set_ball_at(slot as usize, &ball);
        }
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
        self.index_of.clone_from(&other.index_of);
    }

    pub fn totals(&self, settings: &Settings) -> Totals {
        let mut totals = Totals::default();
        for ball in self.balls() {
            totals.kinetic_energy += ball.kinetic_energy();
            totals.potential_energy += ball.mass * settings.potential(ball.position);
            totals.momentum += ball.mass * ball.velocity;
        }
        totals
    }

    /// Angles and spins count only if some ball has one.
    pub fn hash(&self) -> u64 {
        let (mut hasher, fields) = (Xxh3Default::new(), if self.has_rotation() { 9 } else { 7 });
        for slot in 0..self.len() {
            let Ball { position: at, velocity, radius, mass, drag, angle, spin } = self.ball(slot);
            // Adding zero turns −0 into 0, which is how a store without rotations reads.
            let (angle, spin) = (angle + 0.0, spin + 0.0);
            let values = [at.x, at.y, velocity.x, velocity.y, radius, mass, drag, angle, spin];
            hasher.update(values.map(f64::to_le_bytes)[..fields].as_flattened());
        }
        hasher.digest()
    }

    /// Whether the arrays agree with each other, and every ball is finite.
    pub fn is_consistent(&self) -> bool {
        let is_finite =
            |ball: Ball| (ball.position + ball.velocity + ball.angle + ball.spin).is_finite();
        self.index_of.len() == self.len()
            && (self.rotations.is_empty() || self.rotations.len() == self.len())
            && (0..self.len()).all(|slot| self.body(slot).slot as usize == slot)
            && self.balls().all(is_finite)
    }
}

/// What most balls are like, estimated from a sample. It steers cost, such as the size of cells.
#[derive(Clone, Copy)]
pub struct TypicalBall {
    /// The median radius.
    pub radius: f64,
    /// The root mean square speed.
    pub speed: f64,
    /// The share of the balls that the contact solver moves.
    pub in_contact: f64,
}

impl TypicalBall {
    /// Samples by slot, so that the result doesn't depend on the order of the bodies.
    pub fn of(store: &BodyStore) -> Self {
        const SAMPLES: usize = 128;
        let mut radii = [1.0; SAMPLES];
        let (mut count, mut squares, mut in_contact) = (0, 0.0, 0.0);
        for slot in (0..store.len()).step_by(store.len().div_ceil(SAMPLES).max(1)) {
            let body = store.body(slot);
            radii[count] = body.radius;
            count += 1;
            squares += body.velocity.length_squared();
            in_contact += f64::from(matches!(body.mode, Mode::InContact | Mode::ColdContact));
        }
        let radius = *radii[..count.max(1)].select_nth_unstable_by(count / 2, f64::total_cmp).1;
        let count = count.max(1) as f64;
        Self { radius, speed: (squares / count).sqrt(), in_contact: in_contact / count }
    }
}
