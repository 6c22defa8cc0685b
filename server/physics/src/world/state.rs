//! The world's state, and the ways to read it.

use std::ops::Add;

use glam::DVec2;

use super::solver_state::Pacing;
use crate::{
    ball::Ball,
    body::{BodyStore, Totals, TypicalBall},
    boundary::{Boundary, PerWall, WallImpulse},
    broad_phase::{grid::Grid, proxies::Proxies},
    contact_solver::{ContactSolver, EnergyCorrection, sleeping_load},
    event_solver::EventSolver,
    motion_cost::MotionCost,
    settings::Settings,
    terrain::Tile,
    workers::Workers,
};

/// Balls among walls and terrain.
///
/// A ball is addressed by its *slot*: its index in order of insertion. Removal closes the gaps and
/// keeps the order. A ball that nothing has moved reads back bit for bit.
pub struct World {
    pub(super) settings: Settings,
    pub(super) boundary: Boundary,
    pub(super) workers: Workers,
    pub(super) store: BodyStore,
    /// The area of all balls.
    pub(super) area: f64,
    pub(super) grid: Grid,
    /// How far along an axis a ball may be from where the grid has it, unless it is in `unsorted`.
    pub(super) drift: f64,
    /// Indices whose ball was added, replaced, resized or put elsewhere since the grid was sorted.
    pub(super) unsorted: Vec<u32>,
    pub(super) proxies: Proxies,
    pub(super) events: EventSolver,
    pub(super) contacts: ContactSolver,
    pub(super) pacing: Pacing,
    pub(super) wall_impulse: PerWall,
    /// While the world is at rest, the force on each wall.
    pub(super) rest: Option<PerWall>,
}

impl World {
    /// A world with no balls.
    pub fn new(settings: Settings, tiles: &[Tile], workers: Workers) -> Self {
        let mut boundary = Boundary::new(&settings);
        for tile in tiles {
            boundary.terrain.replace(tile);
        }
        Self {
            settings,
            boundary,
            workers,
            store: BodyStore::default(),
            area: 0.0,
            grid: Grid::default(),
            drift: 0.0,
            unsorted: Vec::new(),
            proxies: Proxies::default(),
            events: EventSolver::default(),
            contacts: ContactSolver::default(),
            pacing: Pacing::default(),
            wall_impulse: PerWall::default(),
            rest: Some(PerWall::default()),
        }
    }

    /// Its present settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The number of balls.
    pub fn len(&self) -> usize {
        self.store.len()
    }

    /// Whether there are no balls.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The ball in `slot`, which must be below [`Self::len`].
    pub fn ball(&self, slot: usize) -> Ball {
        self.store.ball(slot)
    }

    /// Whether the ball's bounding box touches a tile that holds a solid pixel.
    pub fn near_terrain(&self, slot: usize) -> bool {
        let body = self.store.body(slot);
        self.boundary.terrain.occupied.is_near(body.position, body.radius)
    }

    /// The slots of the balls that touch a disc, ascending.
    pub fn within(&self, centre: DVec2, radius: f64) -> Vec<usize> {
        let touching = self.touching(centre, radius);
        let mut slots: Vec<_> =
            touching.map(|index| self.store.bodies[index].slot as usize).collect();
        slots.sort_unstable();
        slots.dedup();
        slots
    }

    /// The indices of the balls that touch a disc. An unsorted ball may come more than once.
    pub(super) fn touching(&self, centre: DVec2, radius: f64) -> impl Iterator<Item = usize> {
        self.near(centre, radius).filter(move |&index| {
            let body = &self.store.bodies[index];
            body.position.distance_squared(centre)
                <= (radius + body.radius) * (radius + body.radius)
        })
    }

    /// Candidates from the grid: a superset of the indices of the balls that touch a disc.
    pub(super) fn near(&self, centre: DVec2, radius: f64) -> impl Iterator<Item = usize> {
        let sorted = self.grid.near(centre.as_vec2(), (radius + self.drift) as f32);
        let unsorted = self.unsorted.iter().map(|&index| index as usize);
        // Since the sort, removals may have shortened the list.
        sorted.chain(unsorted).filter(|&index| index < self.len())
    }

    /// Brings the grid up to date, with cells that suit a span of `duration`.
    pub(super) fn sort(&mut self, typical: TypicalBall, duration: f64) {
        self.grid.sort(&mut self.store, typical, duration, &self.workers);
        self.drift = 0.0;
        self.unsorted.clear();
    }

    /// Whether a step without grabs would change no ball. Such a step costs next to nothing.
    pub fn is_at_rest(&self) -> bool {
        self.rest.is_some()
    }

    pub(super) fn sleeping_load(&self) -> PerWall {
        sleeping_load(&self.store.bodies, &self.contacts.cache, &self.boundary, &self.settings)
    }

    /// Whether any ball has an angle or a spin. It costs nothing in a world that never had either
    /// nor friction, and otherwise stops at the first such ball.
    pub fn has_rotation(&self) -> bool {
        self.store.has_rotation()
    }

    /// Calls `visit` with each ball's slot, position and [`Self::near_terrain`], in any order.
    pub fn for_each_position(&self, mut visit: impl FnMut(usize, DVec2, bool)) {
        let occupied = &self.boundary.terrain.occupied;
        for body in &self.store.bodies {
            visit(body.slot as usize, body.position, occupied.is_near(body.position, body.radius));
        }
    }

    /// Calls `visit` with each ball's slot and angle, in any order. It may skip those of angle 0.
    pub fn for_each_angle(&self, mut visit: impl FnMut(usize, f64)) {
        for (body, rotation) in self.store.bodies.iter().zip(&self.store.rotations) {
            visit(body.slot as usize, rotation.angle);
        }
    }

    /// Energy and momentum.
    pub fn totals(&self) -> Totals {
        self.store.totals(&self.settings)
    }

    /// The estimated cost of moving all balls.
    pub fn motion_cost(&self) -> MotionCost {
        let each = self.store.balls().map(|ball| MotionCost::of(&ball, &self.settings));
        each.fold(MotionCost::default(), Add::add)
    }

    /// The normal impulse that the walls have taken, the weight of resting balls included.
    pub fn wall_impulse(&self) -> WallImpulse {
        let [left, right, top, bottom] = self.wall_impulse;
        WallImpulse { left, right, top, bottom }
    }

    /// How much energy the engine has had to correct.
    pub fn energy_correction(&self) -> EnergyCorrection {
        self.contacts.correction
    }

    /// A hash of every ball, in slot order. Angles and spins count only if some ball has one.
    pub fn hash(&self) -> u64 {
        self.store.hash()
    }
}
