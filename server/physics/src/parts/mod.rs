//! What a world holds besides balls and terrain: links, walls and zones.
//!
//! A part is a plain value that holds its whole state. The contact solver moves linked balls, the
//! boundary holds each wall as a [`Capsule`](crate::capsule::Capsule), and `world/parts` ties them
//! to a step.

mod link;
pub mod link_graph;
mod wall;
pub mod zone;

use std::sync::{Arc, OnceLock};

use glam::DVec2;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use self::link_graph::LinkGraph;
pub use self::{
    link::{Link, LinkEnd, LinkKind},
    wall::Wall,
    zone::{Zone, ZoneContents},
};
use crate::{body::Totals, capsule::Capsules};

/// Names a part. The caller chooses it, and only the order of the ids shapes a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartId(pub u32);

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

/// The parts of one kind, in order of id.
#[derive(Clone)]
pub struct Table<T> {
    pub ids: Vec<PartId>,
    pub items: Vec<T>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { ids: Vec::new(), items: Vec::new() }
    }
}

impl<T: Copy + PartialEq> Table<T> {
    pub fn index(&self, id: PartId) -> Option<usize> {
        self.ids.binary_search(&id).ok()
    }

    pub fn get(&self, id: PartId) -> Option<T> {
        self.index(id).map(|index| self.items[index])
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (PartId, T)> {
        self.ids.iter().copied().zip(self.items.iter().copied())
    }

    /// Its parts that `other` doesn't have as they are, each with what that has under the same id.
    pub fn changes(&self, other: &Self) -> impl Iterator<Item = (T, Option<T>)> {
        let pairs = self.iter().map(|(id, own)| (own, other.get(id)));
        pairs.filter(|&(own, other)| other != Some(own))
    }

    fn push(&mut self, id: PartId, item: T) {
        self.ids.push(id);
        self.items.push(item);
    }
}

/// All the parts of a world.
#[derive(Clone, Default)]
pub struct Parts {
    pub links: Table<Link>,
    pub walls: Table<Wall>,
    pub zones: Table<Zone>,
    /// It is worked out when it is first needed, so that a run of edits pays for it once.
    graph: Arc<OnceLock<LinkGraph>>,
}

impl Parts {
    /// Takes parts in any order. Of two with one id, the later counts.
    pub fn new(parts: impl IntoIterator<Item = (PartId, Part)>) -> Self {
        let (mut parts, mut all) = (Vec::from_iter(parts), Self::default());
        parts.sort_by_key(|&(id, _)| id);
        for same in parts.chunk_by(|a, b| a.0 == b.0) {
            match same[same.len() - 1] {
                (id, Part::Link(link)) => all.links.push(id, link),
                (id, Part::Wall(wall)) => all.walls.push(id, wall),
                (id, Part::Zone(zone)) => all.zones.push(id, zone),
            }
        }
        all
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
        (self.graph.get_or_init(|| LinkGraph::new(&self.links.items)), &mut self.links.items)
    }

    /// Moves each link to the `new_slot` of its balls, and drops it if one of them has none.
    pub fn renumber(&mut self, new_slot: impl Fn(usize) -> Option<usize>) {
        let renumbered = |link: &Link| link.renumbered(&new_slot);
        if self.links.items.iter().all(|link| renumbered(link) == Some(*link)) {
            return;
        }
        for (id, link) in std::mem::take(&mut self.links).iter() {
            renumbered(&link).into_iter().for_each(|link| self.links.push(id, link));
        }
        self.graph = Arc::default();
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
