//! The world: its state, and the ways to read it. `step` moves it and `edit` changes it.

mod edit;
mod record;
mod step;

use std::ops::Add;

use glam::DVec2;

use crate::{
    ball::{Ball, Body},
    crowd::Crowd,
    discs::Discs,
    enclosure::{Enclosure, PerWall, WallImpulse},
    flight::Flight,
    grid::Grid,
    liveliness::Liveliness,
    settings::Settings,
    terrain::Tile,
    workers::Workers,
};

pub use record::{BallsCopy, Totals};

/// Balls among walls and terrain.
///
/// A ball is addressed by its *slot*: its index in order of insertion. Removal closes the gaps and
/// keeps the order. A ball that nothing has moved reads back bit for bit.
pub struct World {
    settings: Settings,
    enclosure: Enclosure,
    workers: Workers,
    /// In the grid's order, followed by those added since it was sorted.
    bodies: Vec<Body>,
    /// For each slot, the index of its body.
    index_of: Vec<u32>,
    /// The area of all balls.
    area: f64,
    grid: Grid,
    /// How far along an axis a ball may be from where the grid has it, unless it is in `strays`.
    drift: f64,
    /// Indices whose ball was added, replaced, resized or put elsewhere since the grid was sorted.
    strays: Vec<u32>,
    discs: Discs,
    flight: Flight,
    crowd: Crowd,
    /// How many times a second balls changed course in the last span.
    turn_rate: f64,
    ticks: u64,
    impulse: PerWall,
    /// While the world is at rest, the force on each wall.
    rest: Option<PerWall>,
}

impl World {
    /// A world with no balls.
    pub fn new(settings: Settings, tiles: &[Tile], workers: Workers) -> Self {
        let mut enclosure = Enclosure::new(&settings);
        for tile in tiles {
            enclosure.terrain.replace(tile);
        }
        Self {
            settings,
            enclosure,
            workers,
            bodies: Vec::new(),
            index_of: Vec::new(),
            area: 0.0,
            grid: Grid::default(),
            drift: 0.0,
            strays: Vec::new(),
            discs: Discs::default(),
            flight: Flight::default(),
            crowd: Crowd::default(),
            turn_rate: 0.0,
            ticks: 0,
            impulse: PerWall::default(),
            rest: Some(PerWall::default()),
        }
    }

    /// Its shape and present laws.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The number of balls.
    pub fn len(&self) -> usize {
        self.bodies.len()
    }

    /// Whether there are no balls.
    pub fn is_empty(&self) -> bool {
        self.bodies.is_empty()
    }

    /// The ball in `slot`, which must be below [`Self::len`].
    pub fn ball(&self, slot: usize) -> Ball {
        self.bodies[self.index_of[slot] as usize].ball
    }

    /// Whether the ball's bounding box touches a tile that holds a solid pixel.
    pub fn near_terrain(&self, slot: usize) -> bool {
        self.enclosure.terrain.rough.is_near(self.ball(slot).position, self.ball(slot).radius)
    }

    /// The slots of the balls that touch a disc, ascending.
    pub fn within(&self, centre: DVec2, radius: f64) -> Vec<usize> {
        let touching = self.touching(centre, radius);
        let mut slots: Vec<_> = touching.map(|index| self.bodies[index].slot as usize).collect();
        slots.sort_unstable();
        slots.dedup();
        slots
    }

    /// The indices of the balls that touch a disc. A stray may come more than once.
    fn touching(&self, centre: DVec2, radius: f64) -> impl Iterator<Item = usize> {
        self.near(centre, radius).filter(move |&index| {
            let ball = &self.bodies[index].ball;
            ball.position.distance_squared(centre) <= (radius + ball.radius).powi(2)
        })
    }

    /// The same, among others.
    fn near(&self, centre: DVec2, radius: f64) -> impl Iterator<Item = usize> {
        let sorted = self.grid.near(centre.as_vec2(), (radius + self.drift) as f32);
        let strays = self.strays.iter().map(|&index| index as usize);
        // Since the sort, removals may have shortened the list.
        sorted.chain(strays).filter(|&index| index < self.len())
    }

    /// Whether a step without grabs would change no ball. Such a step costs next to nothing.
    pub fn is_at_rest(&self) -> bool {
        self.rest.is_some()
    }

    /// Calls `visit` with each ball's slot, position and [`Self::near_terrain`], in any order.
    pub fn for_each_position(&self, mut visit: impl FnMut(usize, DVec2, bool)) {
        let rough = &self.enclosure.terrain.rough;
        for Body { ball, slot, .. } in &self.bodies {
            visit(*slot as usize, ball.position, rough.is_near(ball.position, ball.radius));
        }
    }

    /// Overwrites `copy` with every ball, at the speed of memory.
    pub fn copy_into(&self, copy: &mut BallsCopy) {
        copy.overwrite(self);
    }

    /// Energy and momentum.
    pub fn totals(&self) -> Totals {
        Totals::of(&self.bodies, &self.settings)
    }

    /// Of all balls.
    pub fn liveliness(&self) -> Liveliness {
        let each = self.bodies.iter().map(|body| Liveliness::of(&body.ball, &self.settings));
        each.fold(Liveliness::default(), Add::add)
    }

    /// What the walls have taken, the weight of resting balls included.
    pub fn wall_impulse(&self) -> WallImpulse {
        let [left, right, top, bottom] = self.impulse;
        WallImpulse { left, right, top, bottom }
    }

    /// A hash of every ball, in slot order.
    pub fn hash(&self) -> u64 {
        record::hash(&self.bodies, &self.index_of)
    }
}
