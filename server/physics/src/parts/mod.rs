//! What a world holds besides balls and terrain: links, walls and zones.
//!
//! A part is a plain value that holds its whole state. The contact solver moves linked balls, the
//! boundary holds each wall as a [`Capsule`](crate::capsule::Capsule), and `world/parts` ties them
//! to a step.

mod link;
pub mod link_graph;
mod table;
mod wall;
pub mod zone;

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use glam::DVec2;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use self::link_graph::LinkGraph;
pub use self::{
    link::{Link, LinkEnd, LinkKind},
    table::{PartId, Table},
    wall::Wall,
    zone::{Zone, ZoneContents},
};
use crate::{body::Totals, capsule_tree::Capsules};

/// A part as it stands, with its readings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// A rod, rope or spring.
    Link(Link),
    /// A wall that may move.
    Wall(Wall),
    /// A box that counts balls.
    Zone(Zone),
}

/// For some ids, the part that is to stand under each, if any.
pub type PartChanges = BTreeMap<PartId, Option<Part>>;

/// All the parts of a world.
#[derive(Clone, Default)]
pub struct Parts {
    /// These can be many, so copies share them until they change.
    pub links: Arc<Table<Link>>,
    pub walls: Table<Wall>,
    pub zones: Table<Zone>,
    /// It is worked out when it is first needed, so that a run of edits pays for it once.
    graph: Arc<OnceLock<LinkGraph>>,
}

impl Parts {
    /// Takes parts in any order. Of two with one id, the later counts.
    pub fn new(parts: impl IntoIterator<Item = (PartId, Part)>) -> Self {
        Self::default().with(&parts.into_iter().map(|(id, part)| (id, Some(part))).collect())
    }

    /// These parts after `changes`.
    pub fn with(&self, changes: &PartChanges) -> Self {
        let (mut links, mut walls, mut zones) = (Vec::new(), Vec::new(), Vec::new());
        // A part that changes its kind leaves one table and joins another.
        for (&id, &part) in changes {
            links.push((id, if let Some(Part::Link(link)) = part { Some(link) } else { None }));
            walls.push((id, if let Some(Part::Wall(wall)) = part { Some(wall) } else { None }));
            zones.push((id, if let Some(Part::Zone(zone)) = part { Some(zone) } else { None }));
        }
        let (links, graph) = match self.links.with(links.into_iter()) {
            Some(links) => (Arc::new(links), Arc::default()),
            None => (self.links.clone(), self.graph.clone()),
        };
        let walls = self.walls.with(walls.into_iter()).unwrap_or_else(|| self.walls.clone());
        let zones = self.zones.with(zones.into_iter()).unwrap_or_else(|| self.zones.clone());
        Self { links, walls, zones, graph }
    }

    pub fn get(&self, id: PartId) -> Option<Part> {
        (self.links.get(id).map(Part::Link))
            .or_else(|| self.walls.get(id).map(Part::Wall))
            .or_else(|| self.zones.get(id).map(Part::Zone))
    }

    /// Every part, in order of id.
    pub fn iter(&self) -> impl Iterator<Item = (PartId, Part)> + use<> {
        let mut all: Vec<_> = self.links.iter().map(|(id, link)| (id, Part::Link(link))).collect();
        all.extend(self.walls.iter().map(|(id, wall)| (id, Part::Wall(wall))));
        all.extend(self.zones.iter().map(|(id, zone)| (id, Part::Zone(zone))));
        all.sort_by_key(|&(id, _)| id);
        all.into_iter()
    }

    /// The shapes of the walls, standing still.
    pub fn capsules(&self) -> Capsules {
        Capsules::new(self.walls.items.iter().map(Wall::capsule).collect())
    }

    /// About how much of the heap a clone takes.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.links.items[..])
            + 2 * size_of_val(&self.walls.items[..])
            + size_of_val(&self.zones.items[..])
    }

    pub fn graph(&self) -> &LinkGraph {
        self.graph.get_or_init(|| LinkGraph::new(&self.links.items))
    }

    /// The graph, and the links for their tensions to be changed.
    pub fn graph_and_links(&mut self) -> (&LinkGraph, &mut [Link]) {
        let links = &mut Arc::make_mut(&mut self.links).items;
        (self.graph.get_or_init(|| LinkGraph::new(links)), links)
    }

    /// Moves each link to the `new_slot` of its balls, and drops it if one of them has none.
    pub fn renumber(&mut self, new_slot: impl Fn(usize) -> Option<usize>) {
        let renumbered = |link: &Link| link.renumbered(&new_slot);
        if self.links.items.iter().all(|link| renumbered(link) == Some(*link)) {
            return;
        }
        let kept = self.links.iter().filter_map(|(id, link)| Some((id, renumbered(&link)?)));
        (self.links, self.graph) = (Arc::new(kept.collect()), Arc::default());
    }

    /// Adds the energy in the springs to `totals`, given the position of the ball in each slot.
    pub fn add_to(&self, totals: Totals, position: impl Fn(usize) -> DVec2) -> Totals {
        let stored =
            self.links.items.iter().map(|link| link.energy_between(link.positions(&position)));
        Totals { potential_energy: totals.potential_energy + stored.sum::<f64>(), ..totals }
    }

    /// Mixes all that shapes the balls' future into `seed`. With no links or walls that is nothing.
    pub fn hash(&self, seed: u64) -> u64 {
        let links = self.links.items.iter().flat_map(Link::numbers);
        let numbers = links.chain(self.walls.items.iter().flat_map(Wall::numbers));
        let bytes: Vec<_> = numbers.flat_map(|number| (number + 0.0).to_le_bytes()).collect();
        if bytes.is_empty() { seed } else { xxh3_64_with_seed(&bytes, seed) }
    }
}
