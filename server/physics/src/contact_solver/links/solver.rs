//! Shares the chains of the assemblies that are awake out among the bands, and takes them through a span.
//!
//! The solver's velocities lag half a substep behind its positions. That would show in a pendulum's
//! energy whenever the substep changed, so those of linked balls are put back by half a kick at the
//! start of a span, and brought forward by half a kick at its end, as in velocity Verlet.

use std::ops::Range;

use super::{chain::End, chain_set::ChainSet};
use crate::{
    ball::specific_kinetic_energy,
    body::{Body, BodyStore},
    buffer::{fit, take_front},
    contact_solver::{
        body_state::{BodyState, SolverBodies},
        energy::EnergyBalance,
    },
    parts::{
        Parts,
        link_graph::{LinkGraph, NO_NODE, Node},
    },
    span::Span,
};

/// The links of one span. Nothing in it affects a later one.
#[derive(Default)]
pub struct LinkSolver {
    pub(super) substep: f32,
    /// One for each node of the graph. That of a sleeping ball means nothing.
    pub(super) ends: Vec<End>,
    /// The assemblies that are awake.
    pub(super) awake: Vec<AssemblyEnergy>,
    bands: Vec<ChainSet>,
    seams: ChainSet,
}

/// What became of the energy of one assembly in a span.
#[derive(Clone, Copy, Default)]
pub struct AssemblyEnergy {
    pub assembly: usize,
    /// Its kinetic energy at the start.
    pub kinetic: f64,
    /// Its part of the solver's balance, in real masses, unless it has kept its energy.
    pub balance: Option<EnergyBalance>,
}

impl AssemblyEnergy {
    fn new(span: &Span, store: &BodyStore, assembly: usize, ends: &[End]) -> Self {
        let kinetic = ends.iter().map(|end| kinetic(span, store, end.index as usize));
        Self { assembly, kinetic: kinetic.sum(), balance: None }
    }
}

/// The kinetic energy of a ball. Without friction its spin takes no part in the balance.
#[inline]
pub fn kinetic(span: &Span, store: &BodyStore, index: usize) -> f64 {
    let ball = store.ball(index);
    let rim_speed = if span.settings.has_friction() { ball.spin * ball.radius } else { 0.0 };
    ball.mass * specific_kinetic_energy(ball.velocity, rim_speed)
}

impl LinkSolver {
    /// Makes and warm starts the links of the solver's `bodies`, which lie in these `bands`. Their
    /// contacts must have been warm started.
    pub fn prepare(
        &mut self,
        (span, substep): (&Span, f32),
        store: &BodyStore,
        (bodies, bands): (&mut SolverBodies, impl ExactSizeIterator<Item = Range<usize>>),
    ) {
        let graph = span.parts.graph();
        self.substep = substep;
        fit(&mut self.ends, graph.nodes.len());
        let assemblies = self.find_ends(graph, store, bodies);
        let energy = |&own: &usize| AssemblyEnergy::new(span, store, own, self.ends_in(span, own));
        self.awake = assemblies.iter().map(energy).collect();

        self.bands.resize_with(bands.len(), ChainSet::default);
        let sets = self.bands.iter_mut().zip(bands);
        for (set, bodies) in sets.chain([(&mut self.seams, 0..bodies.states.len())]) {
            set.bodies = bodies;
            set.chains.clear();
        }
        for chain in assemblies.iter().flat_map(|&own| graph.assemblies[own].chains.clone()) {
            self.set_for(graph, chain).chains.push(chain);
        }
        let sets = self.bands.iter_mut().chain([&mut self.seams]);
        let jobs = sets.filter(|set| !set.chains.is_empty());
        span.workers.each(jobs, |set| set.prepare(span, &self.ends, substep));
        self.synchronize(span, bodies.states, 0.0, -0.5);
    }

    /// Fills in the ends among `bodies`, which hold all of an assembly or none of it. Returns their
    /// assemblies, ascending.
    fn find_ends(
        &mut self,
        graph: &LinkGraph,
        store: &BodyStore,
        bodies: &SolverBodies,
    ) -> Vec<usize> {
        let mut assemblies = Vec::new();
        if graph.nodes.is_empty() {
            return assemblies;
        }
        let all = bodies.infos.iter().zip(&*bodies.indices).zip(0..);
        for ((info, &index), body) in all.filter(|((info, _), _)| info.radius() > 0.0) {
            if let Some(node) = graph.node_of(info.slot() as usize) {
                let Body { position, velocity, mass, .. } = store.bodies[index as usize];
                let Node { assembly, degree, .. } = graph.nodes[node];
                let (inverse_mass, degree) = (mass.recip(), degree.into());
                self.ends[node] = End { body, index, position, velocity, inverse_mass, degree };
                if graph.assemblies[assembly as usize].nodes.start == node {
                    assemblies.push(assembly as usize);
                }
            }
        }
        assemblies.sort_unstable();
        assemblies
    }

    /// The balls of all assemblies that are awake.
    pub(super) fn awake_ends<'a>(&'a self, span: &'a Span) -> impl Iterator<Item = &'a End> {
        self.awake.iter().flat_map(|own| self.ends_in(span, own.assembly))
    }

    /// The balls of an assembly.
    pub(super) fn ends_in(&self, span: &Span, assembly: usize) -> &[End] {
        &self.ends[span.parts.graph().assemblies[assembly].nodes.clone()]
    }

    /// The set of the band that has all the balls of a `chain`, or else that of the seams.
    fn set_for(&mut self, graph: &LinkGraph, chain: usize) -> &mut ChainSet {
        let nodes = graph.steps[graph.chains[chain].steps.clone()].iter().flat_map(|it| it.nodes);
        let mut bodies = nodes
            .filter(|&node| node != NO_NODE)
            .map(|node| self.ends[node as usize].body as usize);
        let first = bodies.next().unwrap_or_default();
        let band = self.bands.partition_point(|set| set.bodies.end <= first);
        let set = &mut self.bands[band];
        if bodies.all(|body| set.bodies.contains(&body)) { set } else { &mut self.seams }
    }

    /// Does `work` for each set that has chains, with the states of its bodies: for the bands in
    /// parallel, and then for the seams.
    fn for_each_set(
        &mut self,
        span: &Span,
        states: &mut [BodyState],
        work: impl Fn(&mut ChainSet, &mut [BodyState]) + Sync,
    ) {
        if self.awake.is_empty() {
            return;
        }
        let mut rest = &mut *states;
        let jobs = self.bands.iter_mut().map(|set| (take_front(&mut rest, set.bodies.len()), set));
        span.workers
            .each(jobs.filter(|(_, set)| !set.chains.is_empty()), |(own, set)| work(set, own));
        if !self.seams.chains.is_empty() {
            work(&mut self.seams, states);
        }
    }

    /// Solves every link once.
    pub fn solve(&mut self, span: &Span, states: &mut [BodyState]) {
        let substep = self.substep;
        self.for_each_set(span, states, |set, states| set.solve(span, states, substep));
    }

    /// Ends the span, after its last substep.
    pub fn finish(&mut self, span: &Span, states: &mut [BodyState]) {
        self.synchronize(span, states, self.substep, 0.5);
    }

    /// Gives each linked ball this `share` of the kick that is due after it has coasted for `time`.
    fn synchronize(&mut self, span: &Span, states: &mut [BodyState], time: f32, share: f32) {
        self.for_each_set(span, states, |set, states| set.warm_start(span, states, time));
        for end in self.awake_ends(span) {
            states[end.body as usize].anticipate_kick(share, time);
        }
    }

    /// Pairs of the solver's bodies that join each assembly into one island.
    pub fn pairs(&self, span: &Span) -> impl Iterator<Item = [u32; 2]> {
        let ends = self.awake.iter().map(|own| self.ends_in(span, own.assembly));
        ends.flat_map(|ends| ends.iter().map(|end| [ends[0].body, end.body]))
    }

    /// Gives the links that were solved their tensions.
    pub fn store_tensions(&self, parts: &mut Parts) {
        for set in self.bands.iter().chain([&self.seams]).filter(|set| !set.chains.is_empty()) {
            set.store_tensions(parts, self.substep);
        }
    }
}
