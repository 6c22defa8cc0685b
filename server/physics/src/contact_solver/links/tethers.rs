//! What rods and ropes mean for contacts: a blow can't stretch one, and a rod holds its balls
//! apart.

use std::ops::Range;

use glam::Vec2;

use super::solver::LinkSolver;
use crate::{contact_solver::body_state::BodyInfo, parts::LinkKind, span::Span};

/// A rod or rope, as a blow sees it.
pub struct Tether {
    /// The indices of its bodies, with 0 for a point.
    pub ends: [u32; 2],
    /// The vector from its first end to its second at the start of the span.
    pub offset: Vec2,
    /// It is slack below this, if it is a rope.
    pub rope_length: Option<f32>,
}

/// The rods and ropes among some consecutive `bodies` of the solver.
pub struct Tethers<'a> {
    links: &'a LinkSolver,
    bodies: Range<usize>,
}

impl LinkSolver {
    pub fn tethers(&self, bodies: Range<usize>) -> Tethers<'_> {
        Tethers { links: self, bodies }
    }
}

impl Tethers<'_> {
    /// Those of one `assembly`, with indices that count from the first of the bodies.
    pub fn of(&self, span: &Span, assembly: usize) -> impl Iterator<Item = Tether> {
        let (graph, links) = (span.parts.graph(), &span.parts.links.items);
        let steps = &graph.steps[graph.assemblies[assembly].steps.clone()];
        let is_awake = self.links.awake.binary_search_by_key(&assembly, |own| own.assembly).is_ok();
        steps.iter().filter(move |_| is_awake).filter_map(|step| {
            let link = &links[step.link as usize];
            let [a, b] = self.links.balls.ends_of(link, step);
            let is_here = |body: u32| body == 0 || self.bodies.contains(&(body as usize));
            let is_rigid = !matches!(link.kind, LinkKind::Spring { .. });
            (is_rigid && is_here(a.body) && is_here(b.body)).then(|| Tether {
                ends: [a.body, b.body].map(|body| body.saturating_sub(self.bodies.start as u32)),
                offset: (b.position - a.position).as_vec2(),
                rope_length: (link.kind == LinkKind::Rope).then_some(link.length as f32),
            })
        })
    }
}

/// Drops the `pairs` of neighbours in a chain that a rod keeps from touching.
pub fn drop_pairs_held_apart(span: &Span, infos: &[BodyInfo], pairs: &mut Vec<[u32; 2]>) {
    let graph = span.parts.graph();
    if !graph.nodes.is_empty() {
        pairs.retain(|pair| {
            let [a, b] = pair.map(|body| &infos[body as usize]);
            let rods = graph.node_of(a.slot() as usize).map(|node| graph.nodes[node].rods);
            let mut rods = rods.into_iter().flatten();
            !rods.any(|(other, length)| other == b.slot() && length >= a.radius() + b.radius())
        });
    }
}
