//! A copy of a world, for another thread to read or to save.

use std::{ops::Range, sync::OnceLock};

use super::{
    solver_state::{self, Scalars},
    state::World,
};
use crate::{
    ball::Ball,
    ball_table::BallTable,
    body::Totals,
    broad_phase::aabb::Aabb,
    parts::{Part, PartId, Parts, Zone, ZoneContents},
    settings::Settings,
    terrain::TileSet,
};

/// The balls of a world at one moment, with the state of its solvers. Its slots have no gaps.
#[derive(Clone, Default)]
pub struct WorldCopy {
    table: BallTable,
    /// For each of its own slots, that of the table. This is empty if they are the same.
    slots: Vec<u32>,
    /// Its links are in its own slots.
    parts: Parts,
    scalars: Scalars,
    occupied: TileSet,
    terrain_hash: u64,
    settings: Settings,
    runs: OnceLock<Vec<Run>>,
}

/// How many balls a run has at most.
const RUN_LEN: usize = 64;

/// Consecutive balls of one store. Those lie close together, as the stores are in cell order.
#[derive(Clone)]
struct Run {
    store: usize,
    balls: Range<usize>,
    centres: Aabb,
}

impl World {
    /// Overwrites `copy` with this world, at the speed of memory.
    pub fn copy_into(&self, copy: &mut WorldCopy) {
        copy.table.copy_from(&self.table);
        copy.slots.clear();
        copy.runs.take();
        copy.parts.clone_from(&self.parts);
        if self.gaps() > 0 {
            copy.slots.extend(self.slots().map(|slot| slot as u32));
            copy.parts.renumber(|slot| copy.slots.binary_search(&(slot as u32)).ok());
        }
        copy.scalars = Scalars {
            pacing: self.pacing,
            substep_rate: self.contacts.rate,
            blow_debt: self.contacts.blow_debt,
            is_at_rest: self.is_at_rest(),
        };
        copy.occupied.clone_from(&self.boundary.terrain.occupied);
        (copy.terrain_hash, copy.settings) = (self.boundary.terrain.hash, self.settings);
    }
}

impl WorldCopy {
    /// An empty copy with memory for `balls` already mapped. Mapping takes several times as long as
    /// copying, so this is best called away from the thread that steps the world.
    pub fn with_room_for(balls: usize) -> Self {
        Self { table: BallTable::with_room_for(balls), ..Self::default() }
    }

    #[inline]
    fn in_table(&self, slot: usize) -> usize {
        self.slots.get(slot).map_or(slot, |&slot| slot as usize)
    }

    /// The number of balls.
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Whether there are no balls.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// See [`World::ball`].
    #[inline]
    pub fn ball(&self, slot: usize) -> Ball {
        self.table.ball(self.in_table(slot))
    }

    /// Every ball, in no order, which is several times faster than by slot.
    pub fn balls(&self) -> impl Iterator<Item = Ball> {
        self.table.balls()
    }

    /// See [`World::near_terrain`].
    pub fn near_terrain(&self, slot: usize) -> bool {
        let body = self.table.body(self.in_table(slot));
        self.occupied.is_near(body.position, body.radius)
    }

    /// See [`World::has_rotation`].
    pub fn has_rotation(&self) -> bool {
        self.table.has_rotation()
    }

    /// See [`World::totals`].
    pub fn totals(&self) -> Totals {
        self.parts.add_to(self.table.totals(&self.settings), |slot| self.ball(slot).position)
    }

    /// See [`World::part`].
    pub fn part(&self, id: PartId) -> Option<Part> {
        self.parts.get(id)
    }

    /// See [`World::parts`].
    pub fn parts(&self) -> impl Iterator<Item = (PartId, Part)> + use<> {
        self.parts.iter()
    }

    /// See [`World::zone_contents`]. The first call looks at every ball, and later ones only at those
    /// near their zones.
    pub fn zone_contents(&self, zone: &Zone) -> ZoneContents {
        let (runs, area) = (self.runs.get_or_init(|| self.find_runs()), [zone.min, zone.max]);
        let near = runs.iter().filter(|run| run.centres.touches(Aabb::spanning(area)));
        let balls = |run: &Run| {
            let store = self.table.stores()[run.store];
            run.balls.clone().map(|index| store.ball(index))
        };
        zone.contents(near.flat_map(balls))
    }

    fn find_runs(&self) -> Vec<Run> {
        let mut runs = Vec::new();
        for (store, own) in self.table.stores().into_iter().enumerate() {
            for (bodies, first) in own.bodies.chunks(RUN_LEN).zip((0..).step_by(RUN_LEN)) {
                let centres = bodies.iter().map(|body| Aabb::point(body.position.as_vec2()));
                let centres = centres.fold(Aabb::EMPTY, Aabb::union);
                runs.push(Run { store, balls: first..first + bodies.len(), centres });
            }
        }
        runs
    }

    /// See [`World::hash`].
    pub fn hash(&self) -> u64 {
        self.table.hash()
    }

    /// Everything but the balls, parts, settings and terrain that the world's future depends on, as opaque
    /// bytes for [`World::restore`]. A gas takes a few dozen, and a pile about 20 for each ball, or
    /// 35 with friction.
    pub fn solver_state(&self) -> Vec<u8> {
        let fingerprint = solver_state::fingerprint(
            &self.table,
            &self.settings,
            self.parts.hash(self.terrain_hash),
        );
        solver_state::encode(fingerprint, self.scalars, &self.table)
    }
}
