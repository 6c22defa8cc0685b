//! How the links join the balls.
//!
//! An *assembly* is a connected group of linked balls. Its links are cut into *chains*: paths that
//! meet no ball twice, and whose tensions can therefore be solved exactly in linear time.

use std::ops::Range;

use super::link::{Link, LinkKind};

/// The colour of chains for which no other is left. They may share balls with each other.
pub const OVERFLOW: u32 = u64::BITS;

/// Stands for a point among nodes, and for a ball with no link.
pub const NO_NODE: u32 = u32::MAX;

/// The linked balls, which are its *nodes*, and their chains.
#[derive(Default)]
pub struct LinkGraph {
    /// Those of one assembly are consecutive.
    pub nodes: Vec<Node>,
    pub assemblies: Vec<Assembly>,
    /// Those of one assembly are consecutive.
    pub chains: Vec<Chain>,
    pub steps: Vec<Step>,
    pub has_springs: bool,
    /// A bit for each slot, which is set if its ball has a link.
    pub linked: Vec<u64>,
    /// For each slot up to the last that has a link, its node.
    node_of: Vec<u32>,
}

pub struct Node {
    pub slot: u32,
    pub assembly: u32,
    /// How many links it has.
    pub degree: u32,
    /// For its first two links, the other ball's slot, and the length if it is a rod, or else 0.
    pub rods: [(u32, f32); 2],
}

pub struct Assembly {
    pub nodes: Range<usize>,
    pub steps: Range<usize>,
    pub chains: Range<usize>,
}

pub struct Chain {
    pub steps: Range<usize>,
    /// No two chains of one colour share a ball.
    pub colour: u32,
}

/// A link in its place in a chain.
#[derive(Clone, Copy)]
pub struct Step {
    pub link: u32,
    /// The nodes at its ends, in the order of the chain.
    pub nodes: [u32; 2],
}

impl LinkGraph {
    /// The result follows from the order of `links`, and not from the numbers of the slots.
    pub fn new(links: &[Link]) -> Self {
        let slots = links.iter().flat_map(Link::slots).max().map_or(0, |last| last + 1);
        let has_springs = links.iter().any(|link| matches!(link.kind, LinkKind::Spring { .. }));
        let (node_of, linked) = (vec![NO_NODE; slots], vec![0; slots.div_ceil(64)]);
        let mut graph = Self { node_of, linked, has_springs, ..Self::default() };
        let (mut cutter, mut colours) = (Cutter::new(links, slots), Vec::new());
        for slot in links.iter().flat_map(Link::slots) {
            if graph.node_of[slot] != NO_NODE {
                continue;
            }
            let nodes = graph.add_nodes(slot, &cutter);
            let (first_step, first_chain) = (graph.steps.len(), graph.chains.len());
            colours.resize(nodes.end, 0);
            for node in nodes.clone() {
                while let Some(steps) = cutter.cut(node as u32, &mut graph) {
                    let colour = take_colour(&graph.steps[steps.clone()], &mut colours);
                    graph.chains.push(Chain { steps, colour });
                }
            }
            let (steps, chains) = (first_step..graph.steps.len(), first_chain..graph.chains.len());
            graph.assemblies.push(Assembly { nodes, steps, chains });
        }
        graph
    }

    /// The node of the ball in `slot`, if it has a link.
    #[inline]
    pub fn node_of(&self, slot: usize) -> Option<usize> {
        self.node_of.get(slot).filter(|&&node| node != NO_NODE).map(|&node| node as usize)
    }

    /// The number of the assembly that the ball in `slot` belongs to, if it has a link.
    pub fn assembly_of(&self, slot: usize) -> Option<usize> {
        self.node_of(slot).map(|node| self.nodes[node].assembly as usize)
    }

    /// The slots of the balls of an assembly.
    pub fn slots(&self, assembly: usize) -> impl Iterator<Item = usize> + Clone {
        self.nodes[self.assemblies[assembly].nodes.clone()].iter().map(|node| node.slot as usize)
    }

    /// Adds the assembly of the ball in `slot` by a breadth-first search.
    fn add_nodes(&mut self, slot: usize, cutter: &Cutter) -> Range<usize> {
        let (first, assembly) = (self.nodes.len(), self.assemblies.len() as u32);
        let add = |graph: &mut Self, slot: usize| {
            if graph.node_of[slot] == NO_NODE {
                let own = &cutter.ends[cutter.ends_at(slot)];
                graph.node_of[slot] = graph.nodes.len() as u32;
                graph.linked[slot / 64] |= 1 << (slot % 64);
                let rod = |end: &End| Some((end.other? as u32, end.rod_length));
                let rods = [0, 1].map(|at| own.get(at).and_then(rod).unwrap_or_default());
                let (slot, degree) = (slot as u32, own.len() as u32);
                graph.nodes.push(Node { slot, assembly, degree, rods });
            }
        };
        add(self, slot);
        let mut next = first;
        while let Some(node) = self.nodes.get(next) {
            let own = &cutter.ends[cutter.ends_at(node.slot as usize)];
            own.iter().filter_map(|end| end.other).for_each(|other| add(self, other));
            next += 1;
        }
        first..self.nodes.len()
    }
}

/// Gives a chain the first colour that none of its nodes has, and marks that as `taken`.
fn take_colour(steps: &[Step], taken: &mut [u64]) -> u32 {
    let nodes = || steps.iter().flat_map(|step| step.nodes).filter(|&node| node != NO_NODE);
    let free = !nodes().fold(0, |all, node| all | taken[node as usize]);
    nodes().for_each(|node| taken[node as usize] |= free & free.wrapping_neg());
    free.trailing_zeros()
}

/// A link as one of its balls sees it.
#[derive(Clone, Default)]
struct End {
    other: Option<usize>,
    link: usize,
    rod_length: f32,
}

/// Cuts the links into chains, greedily.
struct Cutter {
    /// By slot. A ball's rigid links come first, so that a spring doesn't break their chain.
    ends: Vec<End>,
    /// For each slot, where its ends start.
    starts: Vec<u32>,
    is_used: Vec<bool>,
    /// For each node, how many of its first links are known to be used.
    skipped: Vec<usize>,
    /// For each node, the number of chains that there were when one last met it.
    met_by: Vec<usize>,
}

impl Cutter {
    /// Lists the ends by a counting sort. All the balls' slots are below `slots`.
    fn new(links: &[Link], slots: usize) -> Self {
        let (mut starts, mut total) = (vec![0; slots + 1], 0);
        links.iter().flat_map(Link::slots).for_each(|slot| starts[slot + 1] += 1);
        starts.iter_mut().for_each(|start| total += std::mem::replace(start, total));
        let mut ends = vec![End::default(); total as usize];
        let all = links.iter().enumerate();
        let is_spring = |(_, link): &(_, &Link)| matches!(link.kind, LinkKind::Spring { .. });
        let in_order = all.clone().filter(|link| !is_spring(link)).chain(all.filter(is_spring));
        for (link, &Link { ends: [a, b], kind, length, .. }) in in_order {
            let rod_length = if kind == LinkKind::Rod { length as f32 } else { 0.0 };
            for (own, other) in [(a, b), (b, a)] {
                let Some(next) = own.slot().map(|slot| &mut starts[slot + 1]) else { continue };
                ends[*next as usize] = End { other: other.slot(), link, rod_length };
                *next += 1;
            }
        }
        let (skipped, met_by) = (vec![0; ends.len()], vec![usize::MAX; ends.len()]);
        Self { ends, starts, is_used: vec![false; links.len()], skipped, met_by }
    }

    fn ends_at(&self, slot: usize) -> Range<usize> {
        self.starts[slot] as usize..self.starts[slot + 1] as usize
    }

    /// Adds the steps of a chain through `node`, unless all of its links are used.
    fn cut(&mut self, node: u32, graph: &mut LinkGraph) -> Option<Range<usize>> {
        let first = graph.steps.len();
        self.met_by[node as usize] = graph.chains.len();
        self.walk(node, graph);
        graph.steps[first..].reverse();
        graph.steps[first..].iter_mut().for_each(|step| step.nodes.reverse());
        self.walk(node, graph);
        Some(first..graph.steps.len()).filter(|steps| !steps.is_empty())
    }

    /// Follows unused links from `node` until it comes to a point or can go no farther.
    fn walk(&mut self, mut node: u32, graph: &mut LinkGraph) {
        while node != NO_NODE {
            let own = &self.ends[self.ends_at(graph.nodes[node as usize].slot as usize)];
            let skipped = &mut self.skipped[node as usize];
            *skipped += own[*skipped..].iter().take_while(|end| self.is_used[end.link]).count();
            // Looking at only a few keeps this linear where many links join the same two balls.
            let unused = own[*skipped..].iter().take(8).filter(|end| !self.is_used[end.link]);
            let next = unused
                .map(|end| (end.link, end.other.map_or(NO_NODE, |slot| graph.node_of[slot])))
                .find(|&(_, next)| self.met_by.get(next as usize) != Some(&graph.chains.len()));
            let Some((link, next)) = next else { return };
            self.is_used[link] = true;
            self.met_by.get_mut(next as usize).into_iter().for_each(|by| *by = graph.chains.len());
            graph.steps.push(Step { link: link as u32, nodes: [node, next] });
            node = next;
        }
    }
}
