//! Groups the chains of the assemblies that are awake, and takes them through a span.
//!
//! The solver's velocities lag half a substep behind its positions. That would show in a pendulum's
//! energy whenever the substep changed, so those of linked balls are put back by half a kick at the
//! start of a span, and brought forward by half a kick at its end, as in velocity Verlet.

use std::{cmp::Reverse, ops::Range};

use fearless_simd::{dispatch, prelude::*, u32x8};

use super::chain::{self, Eliminated, End, Row};
use crate::{
    ball::specific_kinetic_energy,
    body::{Body, BodyStore},
    broad_phase::proxies::LANES,
    buffer::{at_least, fit, take_front},
    contact_solver::{
        body_state::{BodyState, SolverBodies},
        ends::Ends,
        energy::EnergyBalance,
    },
    parts::{
        Link, LinkEnd, Parts,
        link_graph::{LinkGraph, NO_NODE, Node, OVERFLOW, Step},
    },
    span::Span,
};

/// How many chains or assemblies make one job for a thread.
pub const JOB_LEN: usize = 128;

/// The links of one span. Nothing in it affects a later one.
#[derive(Default)]
pub struct LinkSolver {
    pub(super) substep: f32,
    /// One for each node of the graph. That of a sleeping ball means nothing.
    pub(super) ends: Vec<End>,
    /// The assemblies that are awake.
    pub(super) awake: Vec<AssemblyEnergy>,
    /// The indices of their chains: by colour, and then from the longest to the shortest.
    chains: Vec<usize>,
    groups: Vec<Group>,
    rows: Vec<Row>,
    scratch: Vec<Eliminated>,
}

/// Up to eight chains that are solved together, one in each lane of its rows.
struct Group {
    chains: Range<usize>,
    rows: Range<usize>,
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
    /// Makes and warm starts the links of the solver's `bodies`. Their contacts must have been
    /// warm started.
    pub fn prepare(
        &mut self,
        (span, substep): (&Span, f32),
        store: &BodyStore,
        bodies: &mut SolverBodies,
    ) {
        let graph = span.parts.graph();
        self.substep = substep;
        fit(&mut self.ends, graph.nodes.len());
        let assemblies = self.find_ends(graph, store, bodies);
        let energy = |&own: &usize| AssemblyEnergy::new(span, store, own, self.ends_in(span, own));
        self.awake = assemblies.iter().map(energy).collect();

        self.chains.clear();
        self.chains.extend(assemblies.iter().flat_map(|&own| graph.assemblies[own].chains.clone()));
        self.chains
            .sort_by_key(|&at| (graph.chains[at].colour, Reverse(graph.chains[at].steps.len())));
        self.make_groups(graph);
        self.fill_rows(span);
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

    /// Puts the chains of each colour into groups, in which the first is the longest.
    fn make_groups(&mut self, graph: &LinkGraph) {
        let (colour, mut rows, mut first) = (|at: usize| graph.chains[at].colour, 0, 0);
        self.groups.clear();
        for alike in self.chains.chunk_by(|&a, &b| colour(a) == colour(b) && colour(a) != OVERFLOW)
        {
            for chains in alike.chunks(LANES) {
                let len = graph.chains[chains[0]].steps.len() + 1;
                self.groups
                    .push(Group { chains: first..first + chains.len(), rows: rows..rows + len });
                (first, rows) = (first + chains.len(), rows + len);
                at_least(&mut self.scratch, len);
            }
        }
        fit(&mut self.rows, rows);
    }

    fn fill_rows(&mut self, span: &Span) {
        let mut all = std::mem::take(&mut self.rows);
        let mut rest = &mut all[..];
        let jobs = self.groups.chunks(JOB_LEN / LANES).map(|groups| {
            (groups, take_front(&mut rest, groups.iter().map(|group| group.rows.len()).sum()))
        });
        span.workers.each(jobs, |(groups, mut rows)| {
            for group in groups {
                self.fill_group(span, group, take_front(&mut rows, group.rows.len()));
            }
        });
        self.rows = all;
    }

    /// The steps of each chain of a `group`.
    fn steps_of<'a>(
        &'a self,
        graph: &'a LinkGraph,
        group: &Group,
    ) -> impl Iterator<Item = &'a [Step]> + use<'a> {
        self.chains[group.chains.clone()]
            .iter()
            .map(|&at| &graph.steps[graph.chains[at].steps.clone()])
    }

    fn fill_group(&self, span: &Span, group: &Group, rows: &mut [Row]) {
        let mut bodies = vec![[0; LANES]; rows.len()];
        rows.fill(Row::default());
        for (lane, steps) in self.steps_of(span.parts.graph(), group).enumerate() {
            for (at, step) in steps.iter().enumerate() {
                let link = &span.parts.links.items[step.link as usize];
                let ends = self.ends_of(link, step);
                [bodies[at][lane], bodies[at + 1][lane]] = [ends[0].body, ends[1].body];
                rows[at].set_mass(lane, &ends[0]);
                rows[at + 1].set_link(lane, link, &ends, self.substep.into());
            }
        }
        dispatch!(span.workers.simd, simd => for (row, bodies) in rows.iter_mut().zip(bodies) {
            row.ends = Ends::new([u32x8::splat(simd, 0), u32x8::load_array(simd, bodies)]);
        });
    }

    #[inline]
    pub(super) fn ends_of(&self, link: &Link, step: &Step) -> [End; 2] {
        step.nodes.map(|node| match link.ends {
            [LinkEnd::Point(position), _] | [_, LinkEnd::Point(position)] if node == NO_NODE => {
                End { position, ..End::default() }
            }
            _ => self.ends[node as usize],
        })
    }

    /// Solves every link once.
    pub fn solve(&mut self, span: &Span, states: &mut [BodyState]) {
        dispatch!(span.workers.simd, simd => for group in &self.groups {
            let rows = (&mut self.rows[group.rows.clone()], &mut self.scratch[..group.rows.len()]);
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
            chain::warm_start(simd, &mut self.rows[group.rows.clone()], states, time);
        });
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
        if self.groups.is_empty() {
            return;
        }
        let (per_substep, (graph, links)) =
            (f64::from(self.substep).recip(), parts.graph_and_links());
        for group in &self.groups {
            for (lane, steps) in self.steps_of(graph, group).enumerate() {
                for (step, row) in steps.iter().zip(&self.rows[group.rows.start + 1..]) {
                    links[step.link as usize].tension =
                        f64::from(row.lasting[lane]) * per_substep + 0.0;
                }
            }
        }
    }
}
