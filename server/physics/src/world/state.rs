//! The world's state, and the ways to read it.

use std::ops::Add;

use glam::DVec2;

use super::{drive::Drive, report::Report, solver_state::Pacing};
use crate::{
    ball::Ball,
    ball_table::BallTable,
    body::{Body, Totals},
    boundary::{Boundary, PerWall, WallImpulse},
    broad_phase::{grid::Grid, spatial_hash::SpatialHash},
    contact_solver::{ContactSolver, EnergyCorrection},
    event_solver::EventSolver,
    motion_cost::MotionCost,
    parts::Parts,
    settings::Settings,
    terrain::Tile,
    workers::Workers,
};

/// Balls among walls and terrain.
///
/// A ball is addressed by its *slot*. Slots are in order of insertion, and a removal leaves a gap
/// until [`Self::close_gaps`]. A ball that nothing has moved reads back bit for bit. A clone has the
/// same future, and none of the solvers' working memory.
pub struct World {
    pub(super) settings: Settings,
    pub(super) boundary: Boundary,
    pub(super) workers: Workers,
    pub(super) table: BallTable,
    /// The area of all balls.
    pub(super) area: f64,
    pub(super) grid: Grid,
    /// How far along an axis a ball may be from where the grid has it, unless it is in `unsorted`.
    pub(super) drift: f64,
    /// The awake balls whose index, size or position has been edited since the grid was sorted.
    pub(super) unsorted: SpatialHash,
    pub(super) events: EventSolver,
    pub(super) contacts: ContactSolver,
    pub(super) parts: Parts,
    pub(super) drive: Drive,
    pub(super) report: Report,
    /// See [`Span::pulls`](crate::span::Span::pulls). This is empty between steps.
    pub(super) pulls: Vec<(usize, DVec2)>,
    pub(super) pacing: Pacing,
    pub(super) wall_impulse: PerWall,
    /// While the world is at rest, the force on each wall.
    pub(super) rest: Option<PerWall>,
}

impl Clone for World {
    fn clone(&self) -> Self {
        Self {
            boundary: self.boundary.clone(),
            workers: self.workers.clone(),
            table: self.table.clone(),
            grid: self.grid.without_scratch(),
            unsorted: self.unsorted.clone(),
            events: EventSolver::default(),
            pulls: Vec::new(),
            contacts: self.contacts.emptied(),
            parts: self.parts.clone(),
            drive: Drive::default(),
            report: self.report.emptied(),
            ..*self
        }
    }
}

impl World {
    /// The share of the air that balls may cover.
    pub const MAX_FILL: f64 = crate::tolerances::MAX_FILL;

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
            table: BallTable::default(),
            area: 0.0,
            grid: Grid::default(),
            drift: 0.0,
            unsorted: SpatialHash::default(),
            events: EventSolver::default(),
            pulls: Vec::new(),
            contacts: ContactSolver::default(),
            parts: Parts::default(),
            drive: Drive::default(),
            report: Report::default(),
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
        self.table.len()
    }

    /// The area of all balls, which may be up to [`Self::MAX_FILL`] of [`Self::air`].
    pub fn covered_area(&self) -> f64 {
        self.area
    }

    /// The area between the walls that is not terrain.
    pub fn air(&self) -> f64 {
        self.boundary.air()
    }

    /// Whether there are no balls.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The slots that have a ball, ascending.
    pub fn slots(&self) -> impl Iterator<Item = usize> {
        self.table.slots()
    }

    /// Whether `slot` has a ball.
    #[inline]
    pub fn contains(&self, slot: usize) -> bool {
        self.table.contains(slot)
    }

    /// How many slots have lost their ball since the gaps were last closed.
    pub fn gaps(&self) -> usize {
        self.table.next_slot() - self.len()
    }

    /// About how much of the heap a clone takes, apart from the terrain, which it shares.
    pub fn bytes(&self) -> usize {
        self.table.bytes() + self.grid.bytes() + self.unsorted.bytes() + self.parts.bytes()
    }

    /// The ball in `slot`, which must have one.
    #[inline]
    pub fn ball(&self, slot: usize) -> Ball {
        self.table.ball(slot)
    }

    /// Whether the ball's bounding box touches a tile that holds a solid pixel.
    pub fn near_terrain(&self, slot: usize) -> bool {
        let body = self.table.body(slot);
        self.boundary.terrain.occupied.is_near(body.position, body.radius)
    }

    /// The slots of the balls that touch a disc, ascending.
    pub fn within(&self, centre: DVec2, radius: f64) -> Vec<usize> {
        let mut slots: Vec<_> =
            self.touching(centre, radius).map(|body| body.slot as usize).collect();
        slots.sort_unstable();
        slots.dedup();
        slots
    }

    /// Whether a disc has its centre in the air, and touches no ball, terrain or built wall.
    pub fn is_free(&self, centre: DVec2, radius: f64) -> bool {
        self.boundary.is_in_air(centre)
            && !self.boundary.terrain.overlaps(centre, radius)
            && self.boundary.capsules.push_outs(centre, radius, 0.0).next().is_none()
            && self.touching(centre, radius).next().is_none()
    }

    /// The balls that touch a disc. An unsorted ball may come more than once.
    pub(super) fn touching(&self, centre: DVec2, radius: f64) -> impl Iterator<Item = &Body> {
        self.near(centre, radius).filter(move |body| {
            body.position.distance_squared(centre)
                <= (radius + body.radius) * (radius + body.radius)
        })
    }

    /// Candidates from the broad phase: a superset of the balls that touch a disc.
    pub(super) fn near(&self, centre: DVec2, radius: f64) -> impl Iterator<Item = &Body> {
        let (table, mut slots) = (&self.table, Vec::new());
        for hash in [&self.unsorted, &table.sleepers.hash] {
            hash.for_each_near(centre, radius, |ball| slots.push(ball.slot as usize));
        }
        // Since the sort, balls may have gone.
        let sorted = self.grid.near(centre, radius + self.drift);
        let others = slots.into_iter().filter(|&slot| table.contains(slot));
        sorted
            .filter_map(|index| table.awake.bodies.get(index))
            .chain(others.map(|slot| table.body(slot)))
    }

    /// Whether a step without grabs would change no ball. Such a step costs next to nothing.
    pub fn is_at_rest(&self) -> bool {
        self.rest.is_some()
    }

    pub(super) fn sleeping_load(&self) -> PerWall {
        self.table.sleepers.load(&self.boundary, &self.settings)
    }

    /// Whether any ball has an angle or a spin. It costs nothing in a world that never had either
    /// nor friction, and otherwise stops at the first such ball.
    pub fn has_rotation(&self) -> bool {
        self.table.has_rotation()
    }

    /// Calls `visit` with each ball's slot, position and [`Self::near_terrain`], in any order.
    pub fn for_each_position(&self, mut visit: impl FnMut(usize, DVec2, bool)) {
        let occupied = &self.boundary.terrain.occupied;
        for store in self.table.stores() {
            for body in &store.bodies {
                visit(
                    body.slot as usize,
                    body.position,
                    occupied.is_near(body.position, body.radius),
                );
            }
        }
    }

    /// Calls `visit` with each ball's slot and angle, in any order. It may skip those of angle 0.
    pub fn for_each_angle(&self, mut visit: impl FnMut(usize, f64)) {
        for store in self.table.stores() {
            for (body, rotation) in store.bodies.iter().zip(&store.rotations) {
                visit(body.slot as usize, rotation.angle);
            }
        }
    }

    /// Energy and momentum.
    pub fn totals(&self) -> Totals {
        self.parts.add_to(self.table.totals(&self.settings), |slot| self.table.body(slot).position)
    }

    /// The estimated cost of moving all balls.
    pub fn motion_cost(&self) -> MotionCost {
        let each = self.table.balls().map(|ball| MotionCost::of(&ball, &self.settings));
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
        self.table.hash()
    }
}
