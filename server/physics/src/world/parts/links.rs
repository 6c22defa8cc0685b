//! Keeps linked balls in the contact solver, and the balls of an assembly awake together.

use std::collections::BTreeSet;

use crate::{
    body::Mode,
    parts::{Link, Table},
    world::World,
};

impl World {
    /// Gives a spring the tension of Hooke's law, which it then has even before the next step.
    pub(super) fn tensioned(&self, link: Link) -> Link {
        let force = link.force_between(link.positions(|slot| self.ball(slot).position));
        Link { tension: force.unwrap_or(link.tension), ..link }
    }

    /// Wakes the balls of the links that differ from the `old` ones.
    pub(super) fn wake_for_links(&mut self, old: &Table<Link>) {
        let changed = old.changes(&self.parts.links).chain(self.parts.links.changes(old));
        self.wake_all(changed.flat_map(|(link, _)| link.slots()).collect());
    }

    /// Drops the links of the balls in `slots`, and wakes the balls at their other ends.
    pub(in crate::world) fn unlink(&mut self, slots: &[usize]) {
        let graph = self.parts.graph();
        let linked: BTreeSet<_> =
            slots.iter().filter(|&&slot| graph.node_of(slot).is_some()).collect();
        if !linked.is_empty() {
            let old = self.parts.links.clone();
            self.parts.renumber(|slot| Some(slot).filter(|slot| !linked.contains(slot)));
            self.wake_for_links(&old);
        }
    }

    /// Hands each assembly that has a ball awake to the contact solver, just before a sort.
    pub(in crate::world) fn hand_over_linked(&mut self) {
        loop {
            let (graph, table, mut asleep) = (self.parts.graph(), &mut self.table, Vec::new());
            for slots in (0..graph.assemblies.len()).map(|assembly| graph.slots(assembly)) {
                if slots.clone().all(|slot| table.places.awake_index(slot).is_none()) {
                    continue;
                }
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
