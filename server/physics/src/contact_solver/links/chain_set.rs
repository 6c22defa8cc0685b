//! The chains that one thread solves, in groups of eight.

use std::{cmp::Reverse, ops::Range};

use fearless_simd::{dispatch, prelude::*, u32x8};

use super::{
    chain::{self, Eliminated, End, Row},
    linked_balls::LinkedBalls,
};
use crate::{
    broad_phase::proxies::LANES,
    buffer::{at_least, fit},
    contact_solver::{body_state::BodyState, ends::Ends},
    parts::{
        Parts,
        link_graph::{LinkGraph, OVERFLOW, Step},
    },
    span::Span,
};

/// The chains within one band, or else those that cross a seam.
#[derive(Default)]
#[repr(align(128))] // Threads slow each other down if they write to one cache line.
pub struct ChainSet {
    /// The solver's bodies that it may use, of which the first is a blank.
    pub bodies: Range<usize>,
    /// The indices of its chains. Once prepared, they are by colour, and then from the longest to
    /// the shortest.
    pub chains: Vec<usize>,
    groups: Vec<Group>,
    rows: Vec<Row>,
    scratch: Vec<Eliminated>,
}

/// Up to eight chains that are solved together, one in each lane of its rows.
struct Group {
    chains: Range<usize>,
    rows: Range<usize>,
}

impl Group {
    /// The steps of each of its chains, given the `chains` of its set.
    fn steps<'a>(
        &self,
        graph: &'a LinkGraph,
        chains: &'a [usize],
    ) -> impl Iterator<Item = &'a [Step]> + use<'a> {
        chains[self.chains.clone()].iter().map(|&at| &graph.steps[graph.chains[at].steps.clone()])
    }
}

impl ChainSet {
    /// Makes the rows of its chains.
    pub fn prepare(&mut self, span: &Span, balls: &LinkedBalls, substep: f32) {
        let (graph, mut bodies) = (span.parts.graph(), Vec::new());
        self.make_groups(graph);
        // The body of a point is 0, and so becomes this set's blank.
        let local = |end: &End| end.body.saturating_sub(self.bodies.start as u32);
        for group in &self.groups {
            let rows = &mut self.rows[group.rows.clone()];
            rows.fill(Row::default());
            bodies.clear();
            bodies.resize(rows.len(), [0; LANES]);
            for (lane, steps) in group.steps(graph, &self.chains).enumerate() {
                for (at, step) in steps.iter().enumerate() {
                    let link = &span.parts.links.items[step.link as usize];
                    let ends = balls.ends_of(link, step);
                    [bodies[at][lane], bodies[at + 1][lane]] = ends.each_ref().map(local);
                    rows[at].set_mass(lane, &ends[0]);
                    rows[at + 1].set_link(lane, link, &ends, substep.into());
                }
            }
            dispatch!(span.workers.simd, simd => for (row, &bodies) in rows.iter_mut().zip(&bodies) {
                row.ends = Ends::new([u32x8::splat(simd, 0), u32x8::load_array(simd, bodies)]);
            });
        }
    }

    /// Puts the chains of each colour into groups, in which the first is the longest.
    fn make_groups(&mut self, graph: &LinkGraph) {
        let (colour, mut rows, mut first) = (|at: usize| graph.chains[at].colour, 0, 0);
        self.chains.sort_by_key(|&at| (colour(at), Reverse(graph.chains[at].steps.len())));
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

    /// Solves every link once. `states` are those of its own bodies.
    pub fn solve(&mut self, span: &Span, states: &mut [BodyState], substep: f32) {
        dispatch!(span.workers.simd, simd => for group in &self.groups {
            let rows = (&mut self.rows[group.rows.clone()], &mut self.scratch[..group.rows.len()]);
            chain::solve(simd, rows, states, substep);
        });
    }

    /// See [`chain::warm_start`].
    pub fn warm_start(&mut self, span: &Span, states: &mut [BodyState], time: f32) {
        dispatch!(span.workers.simd, simd => for group in &self.groups {
            chain::warm_start(simd, &mut self.rows[group.rows.clone()], states, time);
        });
    }

    /// Gives its links their tensions.
    pub fn store_tensions(&self, parts: &mut Parts, substep: f32) {
        let (per_substep, (graph, links)) = (f64::from(substep).recip(), parts.graph_and_links());
        for group in &self.groups {
            for (lane, steps) in group.steps(graph, &self.chains).enumerate() {
                for (step, row) in steps.iter().zip(&self.rows[group.rows.start + 1..]) {
                    links[step.link as usize].tension =
                        f64::from(row.lasting[lane]) * per_substep + 0.0;
                }
            }
        }
    }
}
