//! Shares the chains of the assemblies that are awake out among the bands, and takes them through a span.
//!
//! The solver's velocities lag half a substep behind its positions. That would show in a pendulum's
//! energy whenever the substep changed, so those of linked balls are put back by half a kick at the
//! start of a span, and brought forward by half a kick at its end, as in velocity Verlet.

use std::ops::Range;

use super::{chain_set::ChainSet, linked_balls::LinkedBalls};
use crate::{
    body::BodyStore,
    buffer::take_front,
    contact_solver::{
        body_state::{BodyState, SolverBodies},
        energy::EnergyBalance,
    },
    parts::Parts,
    span::Span,
};

/// The links of one span. Nothing in it affects a later one.
#[derive(Default)]
pub struct LinkSolver {
    pub(super) substep: f32,
    pub(super) balls: LinkedBalls,
    /// The assemblies that are awake, ascending.
    pub(super) awake: Vec<AssemblyEnergy>,
    bands: Vec<ChainSet>,
    seams: ChainSet,
}

/// What became of the energy of one assembly in a span.
#[derive(Clone, Copy, Default)]
pub struct AssemblyEnergy {
    pub assembly: usize,
    /// Its part of the solver's balance, in real masses, unless it has kept its energy.
    pub balance: Option<EnergyBalance>,
}

impl LinkSolver {
    /// Makes and warm starts the links of the solver's `bodies`, which lie in these `bands`. Their
    /// contacts must have been warm started.
    pub fn prepare(
        &mut self,
        (span, substep): (&Span, f32),
        store: &BodyStore,
        (bodies, bands): (&mut SolverBodies, &[Range<usize>]),
    ) {
        let (graph, assemblies) =
            (span.parts.graph(), self.balls.find((span, store), bodies, bands));
        self.substep = substep;
        self.awake =
            assemblies.iter().map(|&assembly| AssemblyEnergy { assembly, balance: None }).collect();
        if assemblies.is_empty() {
            return (self.bands, self.seams) = Default::default();
        }

        self.bands.resize_with(bands.len(), ChainSet::default);
        let sets = self.bands.iter_mut().zip(bands.iter().cloned());
        for (set, bodies) in sets.chain([(&mut self.seams, 0..bodies.states.len())]) {
            set.bodies = bodies;
            set.chains.clear();
        }
        for chain in assemblies.iter().flat_map(|&own| graph.assemblies[own].chains.clone()) {
            let band = self.balls.band_of(&graph.steps[graph.chains[chain].steps.clone()]);
            band.map_or(&mut self.seams, |band| &mut self.bands[band]).chains.push(chain);
        }
        let sets = self.bands.iter_mut().chain([&mut self.seams]);
        span.workers.each(sets, |set| set.prepare(span, &self.balls, substep));
        self.synchronize(span, bodies.states, 0.0, -0.5);
    }

    /// Solves every link once: those within the bands in parallel, and then those across the seams.
    pub fn solve(&mut self, span: &Span, states: &mut [BodyState]) {
        if !self.awake.is_empty() {
            let jobs = split(&mut self.bands, states).filter(|(set, _)| !set.chains.is_empty());
            span.workers.each(jobs, |(set, states)| set.solve(span, states, self.substep));
            self.seams.solve(span, states, self.substep);
        }
    }

    /// Ends the span, after its last substep.
    pub fn finish(&mut self, span: &Span, states: &mut [BodyState]) {
        self.synchronize(span, states, self.substep, 0.5);
    }

    /// Gives each linked ball this `share` of the kick that is due after it has coasted for `time`.
    fn synchronize(&mut self, span: &Span, states: &mut [BodyState], time: f32, share: f32) {
        self.seams.warm_start(span, states, time);
        let jobs = split(&mut self.bands, states).zip(&self.balls.bands);
        span.workers.each(jobs, |((set, states), balls)| {
            set.warm_start(span, states, time);
            for end in &balls.ends {
                states[end.body as usize - set.bodies.start].anticipate_kick(share, time);
            }
        });
    }

    /// Pairs of the solver's bodies that join each assembly into one island.
    pub fn pairs(&self, span: &Span) -> impl Iterator<Item = [u32; 2]> {
        let ends = self.awake.iter().map(|own| self.balls.of_assembly(span, own.assembly));
        ends.flat_map(|ends| ends.clone().zip(ends.skip(1))).map(|(a, b)| [a.body, b.body])
    }

    /// Gives the links that were solved their tensions.
    pub fn store_tensions(&self, parts: &mut Parts) {
        for set in self.bands.iter().chain([&self.seams]).filter(|set| !set.chains.is_empty()) {
            set.store_tensions(parts, self.substep);
        }
    }
}

/// Each of the bands' `sets` with the states of its own bodies.
fn split<'a>(
    sets: &'a mut [ChainSet],
    mut states: &'a mut [BodyState],
) -> impl Iterator<Item = (&'a mut ChainSet, &'a mut [BodyState])> {
    sets.iter_mut().map(move |set| {
        let own = take_front(&mut states, set.bodies.len());
        (set, own)
    })
}
