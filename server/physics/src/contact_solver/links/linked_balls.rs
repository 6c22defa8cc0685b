//! The linked balls among the solver's bodies, as they were at the start of a span.

use std::ops::Range;

use super::chain::End;
use crate::{
    ball::specific_kinetic_energy,
    body::{Body, BodyStore},
    buffer::fit,
    contact_solver::body_state::SolverBodies,
    parts::{
        Link, LinkEnd,
        link_graph::{NO_NODE, Step},
    },
    span::Span,
};

#[derive(Default)]
pub struct LinkedBalls {
    pub bands: Vec<BandEnds>,
    /// For each node of the graph, its band and its place there. That of a sleeper means nothing.
    places: Vec<[u32; 2]>,
}

/// The linked balls of one band.
#[derive(Default)]
#[repr(align(128))] // Threads slow each other down if they write to one cache line.
pub struct BandEnds {
    pub ends: Vec<End>,
    nodes: Vec<u32>,
}

impl LinkedBalls {
    /// Finds them among `bodies`, which lie in these `bands` and hold all of an assembly or none of
    /// it. Returns their assemblies, ascending.
    pub fn find(
        &mut self,
        (span, store): (&Span, &BodyStore),
        bodies: &SolverBodies,
        bands: &[Range<usize>],
    ) -> Vec<usize> {
        let (graph, mut assemblies) = (span.parts.graph(), Vec::new());
        self.bands
            .resize_with(if graph.nodes.is_empty() { 0 } else { bands.len() }, BandEnds::default);
        span.workers.each(self.bands.iter_mut().zip(bands), |(BandEnds { ends, nodes }, band)| {
            ends.clear();
            nodes.clear();
            for body in band.start + 1..band.end {
                if let Some(node) = graph.node_of(bodies.infos[body].slot() as usize) {
                    let index = bodies.indices[body];
                    let Body { position, velocity, mass, .. } = store.bodies[index as usize];
                    ends.push(End {
                        body: body as u32,
                        index,
                        position,
                        velocity,
                        kinetic: kinetic(span, store, index as usize),
                        inverse_mass: mass.recip(),
                        degree: graph.nodes[node].degree.into(),
                    });
                    nodes.push(node as u32);
                }
            }
        });
        fit(&mut self.places, graph.nodes.len());
        for (BandEnds { nodes, .. }, band) in self.bands.iter().zip(0..) {
            for (node, place) in nodes.iter().map(|&node| node as usize).zip(0..) {
                self.places[node] = [band, place];
                let assembly = graph.nodes[node].assembly as usize;
                assemblies
                    .extend((graph.assemblies[assembly].nodes.start == node).then_some(assembly));
            }
        }
        assemblies.sort_unstable();
        assemblies
    }

    #[inline]
    fn get(&self, node: usize) -> &End {
        let [band, place] = self.places[node];
        &self.bands[band as usize].ends[place as usize]
    }

    /// The balls of an `assembly` that is awake.
    pub fn of_assembly(&self, span: &Span, assembly: usize) -> impl Iterator<Item = &End> + Clone {
        span.parts.graph().assemblies[assembly].nodes.clone().map(|node| self.get(node))
    }

    /// The band that has all the balls of these `steps`, if one does.
    pub fn band_of(&self, steps: &[Step]) -> Option<usize> {
        let nodes = steps.iter().flat_map(|step| step.nodes).filter(|&node| node != NO_NODE);
        let mut bands = nodes.map(|node| self.places[node as usize][0] as usize);
        bands.next().filter(|&first| bands.all(|band| band == first))
    }

    /// The two ends of a `link`, in the order in which a `step` takes them.
    #[inline]
    pub fn ends_of(&self, link: &Link, step: &Step) -> [End; 2] {
        step.nodes.map(|node| match link.ends {
            [LinkEnd::Point(position), _] | [_, LinkEnd::Point(position)] if node == NO_NODE => {
                End { position, ..End::default() }
            }
            _ => *self.get(node as usize),
        })
    }
}

/// The kinetic energy of a ball. Without friction its spin takes no part in the balance.
#[inline]
pub fn kinetic(span: &Span, store: &BodyStore, index: usize) -> f64 {
    let ball = store.ball(index);
    let rim_speed = if span.settings.has_friction() { ball.spin * ball.radius } else { 0.0 };
    ball.mass * specific_kinetic_energy(ball.velocity, rim_speed)
}
