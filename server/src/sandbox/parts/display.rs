//! What windows are shown of the walls and zones: where each wall is, and one reading of each zone.

use std::{collections::BTreeMap, sync::Arc};

use ballpit_physics::{self as physics, World};
use ballpit_protocol::{
    identity::PartId,
    part::{Design, Show},
    stream::{PartState, Table},
};

use super::{Parts, engine};
use crate::sandbox::tracked::Tracked;

/// Counting what is inside zones takes as long as there are balls in them. A snapshot of a running
/// world may spend this many on it, so that in a large one the zones take turns.
const BALLS_PER_SNAPSHOT: usize = 10_000;
/// A paused world has no later snapshot to catch up in.
const BALLS_WHILE_PAUSED: usize = 2_000_000;

#[derive(Clone, Default)]
pub struct PartDisplay {
    states: Table<PartId, PartState>,
    /// The revision of the world at which each zone's balls were last counted.
    counted: BTreeMap<PartId, u64>,
    /// How many balls have been counted beyond what earlier snapshots could spend.
    debt: usize,
}

impl PartDisplay {
    /// Gives the same allocation as last time if nothing has changed.
    pub fn update(
        &mut self,
        parts: &Parts,
        world: &Tracked<World>,
        is_paused: bool,
    ) -> Table<PartId, PartState> {
        let (mut states, mut to_count) = (BTreeMap::new(), Vec::new());
        for &id in parts.zones.keys().chain(parts.walls.iter()) {
            let state = match (&parts.built[&id].design, world.part(engine::id(id))) {
                (_, Some(physics::Part::Wall(wall))) => {
                    PartState::Ends(wall.ends.map(|end| end.as_vec2().into()))
                }
                (Design::Zone(design), Some(physics::Part::Zone(zone))) => match design.show {
                    Show::Entered => PartState::Count(zone.entered),
                    Show::Order => PartState::Order(parts.zones[&id].clone()),
                    Show::Inside | Show::KineticEnergy => {
                        to_count.push((self.counted.get(&id).copied(), id, design.show, zone));
                        let Some(last) = self.states.get(&id) else { continue };
                        last.clone()
                    }
                    Show::Name | Show::Nothing => continue,
                },
                _ => continue,
            };
            states.insert(id, state);
        }

        self.debt = if is_paused { 0 } else { self.debt.saturating_sub(BALLS_PER_SNAPSHOT) };
        let budget = if is_paused { BALLS_WHILE_PAUSED } else { BALLS_PER_SNAPSHOT };
        to_count.sort_by_key(|&(counted, ..)| counted);
        self.counted.clear();
        for (mut counted, id, show, zone) in to_count {
            if counted != Some(world.revision()) && self.debt < budget {
                let contents = world.zone_contents(&zone);
                (counted, self.debt) = (Some(world.revision()), self.debt + contents.inside);
                let energy =
                    (show == Show::KineticEnergy).then_some(contents.kinetic_energy as f32);
                states.insert(
                    id,
                    energy.map_or(PartState::Count(contents.inside as u64), PartState::Energy),
                );
            }
            self.counted.extend(counted.map(|revision| (id, revision)));
        }
        if *self.states != states {
            self.states = Arc::new(states);
        }
        self.states.clone()
    }
}
