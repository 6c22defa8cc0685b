//! All the capsules of a world, in a bounding volume hierarchy.

use glam::DVec2;

use crate::{
    broad_phase::aabb::Aabb, capsule::Capsule, parabola::Parabola, tolerances::SEARCH_PADDING,
};

/// A capsule for each built wall, in the same order. Between spans they all stand still.
#[derive(Clone, Default)]
pub struct Capsules {
    all: Vec<Capsule>,
    /// A balanced tree, in which the root of each range of nodes is in its middle.
    nodes: Vec<Node>,
}

#[derive(Clone, Copy, Default)]
struct Node {
    capsule: usize,
    /// How far its capsule moves in the span.
    travel: f64,
    /// Boxes that hold its capsule, and its whole subtree, throughout the span.
    own: Aabb,
    bounds: Aabb,
}

impl Capsules {
    /// Takes capsules that stand still.
    pub fn new(all: Vec<Capsule>) -> Self {
        let mut nodes: Vec<_> =
            (0..all.len()).map(|capsule| Node { capsule, ..Node::default() }).collect();
        split(&mut nodes, &all);
        refit(&mut nodes, &all, 0.0);
        Self { all, nodes }
    }

    #[inline]
    pub fn all(&self) -> &[Capsule] {
        &self.all
    }

    /// Replaces the capsules with these indices, for a span of `duration`.
    pub fn set(&mut self, capsules: impl Iterator<Item = (usize, Capsule)>, duration: f64) {
        capsules.for_each(|(index, capsule)| self.all[index] = capsule);
        refit(&mut self.nodes, &self.all, duration);
    }

    /// Whether any may be in `area` during the span.
    #[inline(always)]
    pub fn may_touch(&self, area: Aabb) -> bool {
        self.nodes.get(self.nodes.len() / 2).is_some_and(|root| root.bounds.touches(area))
    }

    /// Whether the square that reaches this far around `centre` is free of them all in the span.
    #[inline(always)]
    pub fn is_clear(&self, centre: DVec2, reach: f64) -> bool {
        self.all.is_empty() || !self.any_near(centre, reach * std::f64::consts::SQRT_2, |_| true)
    }

    /// The indices of those that may come within `reach` of `centre` in the span. They are
    /// ascending, so that no result depends on the shape of the tree.
    pub fn near(&self, centre: DVec2, reach: f64) -> Vec<usize> {
        let mut found = Vec::new();
        self.any_near(centre, reach, |index| {
            found.push(index);
            false
        });
        found.sort_unstable();
        found
    }

    /// Calls `visit` with the index of each of those, until it returns true.
    #[inline(always)]
    fn any_near(&self, centre: DVec2, reach: f64, mut visit: impl FnMut(usize) -> bool) -> bool {
        let area = Aabb::around(centre, reach);
        self.may_touch(area)
            && search(&self.nodes, area, &mut |node: &Node| {
                self.all[node.capsule].nearest(centre, 0.0).distance <= reach + node.travel
                    && visit(node.capsule)
            })
    }

    /// Which of those that are `wanted` a ball on `path` first touches, if that is within `limit`
    /// seconds: its index, the time and the normal. The path starts at the time `from`.
    pub fn first_hit(
        &self,
        path: &Parabola,
        radius: f64,
        [from, limit]: [f64; 2],
        wanted: impl Fn(&Capsule) -> bool,
    ) -> Option<(usize, f64, DVec2)> {
        if self.all.is_empty() {
            return None;
        }
        let travel = (path.velocity.length() + path.acceleration.length() * limit / 2.0) * limit;
        let near = self.near(path.position, radius + travel).into_iter();
        let hits = near.filter(|&index| wanted(&self.all[index])).filter_map(|index| {
            let (time, normal) = self.all[index].time_of_impact(path, radius, [from, limit])?;
            Some((index, time, normal))
        });
        hits.min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The shortest move that frees a ball from each one that it overlaps at `time`.
    pub fn push_outs(&self, centre: DVec2, radius: f64, time: f64) -> impl Iterator<Item = DVec2> {
        let nearest = self.near(centre, radius).into_iter();
        let nearest = nearest.map(move |index| self.all[index].nearest(centre, time));
        nearest
            .filter(move |nearest| nearest.distance < radius)
            .map(move |nearest| nearest.normal * (radius - nearest.distance))
    }
}

/// Calls `visit` with each of the nodes whose own box touches `area`, until it returns true.
fn search(nodes: &[Node], area: Aabb, visit: &mut impl FnMut(&Node) -> bool) -> bool {
    let (before, rest) = nodes.split_at(nodes.len() / 2);
    let Some((node, after)) = rest.split_first() else { return false };
    let reaches =
        |nodes: &[Node]| nodes.get(nodes.len() / 2).is_some_and(|root| root.bounds.touches(area));
    node.own.touches(area) && visit(node)
        || reaches(before) && search(before, area, visit)
        || reaches(after) && search(after, area, visit)
}

/// Orders the nodes by median splits along the axis on which they are spread wider.
fn split(nodes: &mut [Node], capsules: &[Capsule]) {
    if nodes.len() > 1 {
        let middle = |node: &Node| capsules[node.capsule].ends.iter().sum::<DVec2>();
        let spread = nodes.iter().map(middle).fold(DVec2::MIN, DVec2::max)
            - nodes.iter().map(middle).fold(DVec2::MAX, DVec2::min);
        let axis = usize::from(spread.y > spread.x);
        let (before, _, after) = nodes.select_nth_unstable_by(nodes.len() / 2, |a, b| {
            middle(a)[axis].total_cmp(&middle(b)[axis])
        });
        split(before, capsules);
        split(after, capsules);
    }
}

/// Gives the nodes their bounds for a span of `duration`, and returns those of the root.
fn refit(nodes: &mut [Node], capsules: &[Capsule], duration: f64) -> Aabb {
    let (before, rest) = nodes.split_at_mut(nodes.len() / 2);
    let Some((node, after)) = rest.split_first_mut() else { return Aabb::EMPTY };
    let capsule = &capsules[node.capsule];
    node.travel = capsule.speed() * duration;
    node.own =
        Aabb::spanning(capsule.ends).grown((capsule.radius + node.travel) as f32 + SEARCH_PADDING);
    let [before, after] = [before, after].map(|nodes| refit(nodes, capsules, duration));
    node.bounds = node.own.union(before).union(after);
    node.bounds
}
