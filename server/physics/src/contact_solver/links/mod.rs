//! Rods, ropes and springs in the contact solver. They are solved after the contacts of a substep.
//!
//! The solver's velocities lag half a substep behind its positions. That would show in a pendulum's
//! energy whenever the substep changed, so those of linked balls are put back by half a kick at the
//! start of a span, and brought forward by half a kick at its end, as in velocity Verlet.

mod chain;
mod energy;

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*, u32x8};

use self::{
    chain::{Eliminated, End, Row},
    energy::AssemblyEnergy,
};
use super::{
    blow::Tether,
    body_state::{BodyState, SolverBodies},
    ends::Ends,
};
use crate::{
    body::{Body, BodyStore},
    broad_phase::proxies::LANES,
    parts::{
        Link, LinkEnd, LinkKind,
        link_graph::{Chain, LinkGraph, NO_NODE, OVERFLOW, Step},
    },
    span::Span,
};

/// The links of one span. Nothing in it affects a later one.
#[derive(Default)]
pub struct LinkSolver {
    substep: f32,
    /// One for each node of the graph. That of a sleeping ball is a blank.
    ends: Vec<End>,
    /// The assemblies that are awake.
    awake: Vec<AssemblyEnergy>,
    /// The rows of each group of up to eight chains.
    groups: Vec<Range<usize>>,
    rows: Vec<Row>,
    scratch: Vec<Eliminated>,
    /// Each link that is solved, with its row times the number of lanes, plus its lane.
    places: Vec<[u32; 2]>,
}

impl LinkSolver {
    /// Makes and warm starts the links of the solver's `bodies`. Their contacts must
    /// have been warm started.
    pub fn prepare(
        &mut self,
        (span, substep): (&Span, f32),
        store: &BodyStore,
        bodies: &mut SolverBodies,
    ) {
        let graph = span.parts.graph();
        self.substep = substep;
        self.ends.clear();
        self.ends.resize(graph.nodes.len(), End::default());
        if !graph.nodes.is_empty() {
            self.find_ends(graph, store, bodies);
        }
        let is_awake: Vec<_> = (graph.assemblies.iter())
            .map(|assembly| self.ends[assembly.nodes.clone()].iter().all(|end| end.body != 0))
            .collect();
        self.awake.clear();
        for assembly in (0..is_awake.len()).filter(|&assembly| is_awake[assembly]) {
            self.awake.push(AssemblyEnergy::new(
                span,
                store,
                assembly,
                self.ends_in(span, assembly),
            ));
        }

        self.groups.clear();
        self.rows.clear();
        self.places.clear();
        let chains: Vec<_> = graph.chains.iter().filter(|chain| is_awake[chain.assembly]).collect();
        for colour in chains.chunk_by(|a, b| a.colour == b.colour && a.colour != OVERFLOW) {
            colour.chunks(LANES).for_each(|chains| self.add_group(span, graph, chains));
        }
        self.synchronize(span, bodies.states, 0.0, -0.5);
    }

    fn find_ends(&mut self, graph: &LinkGraph, store: &BodyStore, bodies: &SolverBodies) {
        let all = bodies.infos.iter().zip(&*bodies.indices).zip(0..);
        for ((info, &index), body) in all.filter(|((info, _), _)| info.radius() > 0.0) {
            if let Some(node) = graph.node_of(info.slot() as usize) {
                let Body { position, velocity, mass, .. } = store.bodies[index as usize];
                let (inverse_mass, degree) = (mass.recip(), graph.nodes[node].degree.into());
                self.ends[node] = End { body, index, position, velocity, inverse_mass, degree };
            }
        }
    }

    /// The balls of an assembly.
    fn ends_in(&self, span: &Span, assembly: usize) -> &[End] {
        &self.ends[span.parts.graph().assemblies[assembly].nodes.clone()]
    }

    /// Adds up to eight chains, of which the first is the longest.
    fn add_group(&mut self, span: &Span, graph: &LinkGraph, chains: &[&Chain]) {
        let (first, len) = (self.rows.len(), chains[0].steps.len() + 1);
        self.groups.push(first..first + len);
        self.rows.resize(first + len, Row::default());
        self.scratch.resize(self.scratch.len().max(len), Eliminated::default());
        for (lane, chain) in chains.iter().enumerate() {
            for (step, row) in graph.steps[chain.steps.clone()].iter().zip(first + 1..) {
                let link = &span.parts.links.items[step.link as usize];
                let ends = self.ends_of(link, step);
                if row == first + 1 {
                    self.rows[first].set_mass(lane, &ends[0]);
                }
                self.rows[row].set_link(lane, link, &ends, self.substep.into());
                self.places.push([step.link, (row * LANES + lane) as u32]);
            }
        }
        dispatch!(span.workers.simd, simd => for (at, row) in self.rows[first..].iter_mut().enumerate() {
            let bodies = u32x8::from_fn(simd, |lane| {
                let steps = chains.get(lane).map_or(&[][..], |own| &graph.steps[own.steps.clone()]);
                let node = steps.get(at.saturating_sub(1)).map_or(NO_NODE, |own| own.nodes[at.min(1)]);
                self.ends.get(node as usize).map_or(0, |end| end.body)
            });
            row.ends = Ends::new([u32x8::splat(simd, 0), bodies]);
        });
    }

    #[inline]
    fn ends_of(&self, link: &Link, step: &Step) -> [End; 2] {
        step.nodes.map(|node| match link.ends {
            [LinkEnd::Point(position), _] | [_, LinkEnd::Point(position)] if node == NO_NODE => {
                End { position, ..End::default() }
            }
            _ => self.ends[node as usize],
        })
    }

    /// The rods and ropes, by assembly, with the solver's indices of their balls.
    pub fn tethers(&self, span: &Span) -> impl Iterator<Item = Tether> {
        let (graph, links) = (span.parts.graph(), &span.parts.links.items);
        self.awake.iter().flat_map(move |&AssemblyEnergy { assembly, .. }| {
            graph.steps[graph.assemblies[assembly].steps.clone()].iter().filter_map(move |step| {
                let link = &links[step.link as usize];
                let [a, b] = self.ends_of(link, step);
                (!matches!(link.kind, LinkKind::Spring { .. })).then(|| Tether {
                    assembly: assembly as u32,
                    ends: [a.body, b.body],
                    offset: (b.position - a.position).as_vec2(),
                    rope_length: (link.kind == LinkKind::Rope).then_some(link.length as f32),
                })
            })
        })
    }

    /// Solves every link once.
    pub fn solve(&mut self, span: &Span, states: &mut [BodyState]) {
        dispatch!(span.workers.simd, simd => for group in &self.groups {
            let rows = (&mut self.rows[group.clone()], &mut self.scratch[..group.len()]);
            chain::solve(simd, rows, states, self.substep);
        });
    }

    /// Ends the span, after its last substep.
    pub fn finish(&mut self, span: &Span, states: &mut [BodyState]) {
        self.synchronize(span, states, self.substep, 0.5);
    }

    /// Gives each linked ball this `share` of the kick that is due after it has coasted for `time`.
    fn synchronize(&mut self, span: &Span, states: &mut [BodyState], time: f32, share: f32) {
        dispatch!(span.workers.simd, simd => for group in &self.groups {
            chain::warm_start(simd, &mut self.rows[group.clone()], states, time);
        });
        for end in self.ends.iter().filter(|end| end.body != 0) {
            states[end.body as usize].anticipate_kick(share, time);
        }
    }

    /// Pairs of the solver's bodies that join each assembly into one island.
    pub fn pairs(&self, span: &Span) -> impl Iterator<Item = [u32; 2]> {
        let ends = self.awake.iter().map(|own| self.ends_in(span, own.assembly));
        ends.flat_map(|ends| ends.iter().map(|end| [ends[0].body, end.body]))
    }

    /// Gives the `links` that were solved their tensions.
    pub fn store_tensions(&self, links: &mut [Link]) {
        let per_substep = f64::from(self.substep).recip();
        for &[link, place] in &self.places {
            let impulse = self.rows[place as usize / LANES].lasting[place as usize % LANES];
            links[link as usize].tension = f64::from(impulse) * per_substep + 0.0;
        }
    }
}
