//! What can be taken away from a world: its totals, its hash, and a copy of its balls.

use glam::DVec2;
use xxhash_rust::xxh3::Xxh3Default;

use super::World;
use crate::{
    ball::{Ball, Body},
    settings::Settings,
    terrain::RoughMap,
};

/// Sums over all balls.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    /// Σ m·v²/2.
    pub kinetic_energy: f64,
    /// Zero for a centre at the walls that gravity points to.
    pub potential_energy: f64,
    /// Σ m·v.
    pub momentum: DVec2,
}

impl Totals {
    pub(super) fn of(bodies: &[Body], settings: &Settings) -> Self {
        let mut totals = Self::default();
        for Body { ball, .. } in bodies {
            totals.kinetic_energy += 0.5 * ball.mass * ball.velocity.length_squared();
            totals.potential_energy += ball.mass * settings.potential(ball.position);
            totals.momentum += ball.mass * ball.velocity;
        }
        totals
    }
}

pub fn hash(bodies: &[Body], index_of: &[u32]) -> u64 {
    let mut hasher = Xxh3Default::new();
    for &index in index_of {
        let Ball { position, velocity, radius, mass, drag } = bodies[index as usize].ball;
        let values = [position.x, position.y, velocity.x, velocity.y, radius, mass, drag];
        hasher.update(values.map(f64::to_le_bytes).as_flattened());
    }
    hasher.digest()
}

/// The balls of a world at one moment, for another thread to read at leisure.
#[derive(Clone, Default)]
pub struct BallsCopy {
    bodies: Vec<Body>,
    index_of: Vec<u32>,
    rough: RoughMap,
    settings: Settings,
}

impl BallsCopy {
    /// An empty copy with memory for `balls` already mapped. Mapping takes several times as long as
    /// copying, so this is best called away from the thread that steps the world.
    pub fn with_room_for(balls: usize) -> Self {
        let mut copy = Self::default();
        copy.bodies.resize(balls, Body::default());
        copy.index_of.resize(balls, u32::MAX);
        copy.bodies.clear();
        copy.index_of.clear();
        copy
    }

    pub(super) fn overwrite(&mut self, world: &World) {
        self.bodies.clone_from(&world.bodies);
        self.index_of.clone_from(&world.index_of);
        self.rough.clone_from(&world.enclosure.terrain.rough);
        self.settings = world.settings;
    }

    /// The number of balls.
    pub fn len(&self) -> usize {
        self.bodies.len()
    }

    /// Whether there are no balls.
    pub fn is_empty(&self) -> bool {
        self.bodies.is_empty()
    }

    /// See [`World::ball`].
    pub fn ball(&self, slot: usize) -> Ball {
        self.bodies[self.index_of[slot] as usize].ball
    }

    /// Every ball, in no order, which is several times faster than by slot.
    pub fn balls(&self) -> impl Iterator<Item = &Ball> {
        self.bodies.iter().map(|body| &body.ball)
    }

    /// See [`World::near_terrain`].
    pub fn near_terrain(&self, slot: usize) -> bool {
        self.rough.is_near(self.ball(slot).position, self.ball(slot).radius)
    }

    /// See [`World::totals`].
    pub fn totals(&self) -> Totals {
        Totals::of(&self.bodies, &self.settings)
    }

    /// See [`World::hash`].
    pub fn hash(&self) -> u64 {
        hash(&self.bodies, &self.index_of)
    }
}
