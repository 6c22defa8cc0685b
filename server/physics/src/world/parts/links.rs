//! Keeps linked balls in the contact solver, and the balls of an assembly awake together.

use std::{collections::BTreeSet, mem::replace};

use crate::{
    body::Mode,
    parts::{Link, PartId, Table},
    world::state::World,
};

impl World {
    /// Gives a spring the tension of Hooke's law, which it then has even before the next step.
    pub(super) fn tensioned(&self, link: Link) -> Link {
        let force = link.force_between(link.positions(|slot| self.ball(slot).position));
        Link { tension: force.unwrap_or(link.tension), ..link }
    }

    /// Wakes the balls of those links with these `ids` that differ from the `old` ones.
    pub(super) fn wake_for_links(&mut self, old: &Table<Link>, ids: impl Iterator<Item = PartId>) {
        let pairs = ids.map(|id| [old.get(id), self.parts.links.get(id)]);
        let changed = pairs.filter(|[old, new]| old != new).flatten().flatten();
        self.wake_all(changed.flat_map(|link| link.slots()).collect());
    }

    /// Drops the links of the balls in `slots`, and wakes the balls at their other ends.
    pub(in crate::world) fn unlink(&mut self, slots: &[usize]) {
        let graph = self.parts.graph();
        let linked: BTreeSet<_> =
            slots.iter().filter(|&&slot| graph.node_of(slot).is_some()).collect();
        if !linked.is_empty() {
            let is_tied = |(_, link): &(_, Link)| link.slots().any(|slot| linked.contains(&slot));
            let ids: Vec<_> = self.parts.links.iter().filter(is_tied).map(|(id, _)| id).collect();
            self.remove_parts(&ids);
        }
    }

    /// Hands each assembly that has a ball awake to the contact solver, just before a sort.
    pub(in crate::world) fn hand_over_linked(&mut self) {
        loop {
            let (graph, table, mut asleep) = (self.parts.graph(), &mut self.table, Vec::new());
            let mut is_seen = vec![false; graph.assemblies.len()];
            let awake = table.awake_among(&graph.linked).filter_map(|slot| graph.assembly_of(slot));
            let awake: Vec<_> = awake.filter(|&own| !replace(&mut is_seen[own], true)).collect();
            for slots in awake.into_iter().map(|assembly| graph.slots(assembly)) {
                for slot in slots {
                    match table.places.awake_index(slot).map(|at| &mut table.awake.bodies[at].mode)
                    {
                        Some(mode @ Mode::Ballistic) => *mode = Mode::ColdContact,
                        Some(_) => {}
                        None => asleep.push(slot as u32),
                    }
                }
            }
            if asleep.is_empty() {
                return;
            }
            // Their islands may hold balls of further assemblies.
            self.wake_islands(asleep);
        }
    }
}
