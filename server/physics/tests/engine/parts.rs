//! Short ways to build parts and to read them, and the scenes that the benchmarks share.

use ballpit_physics::{
    Ball, Link, LinkEnd, LinkKind, Part, PartId, Placement, Settings, Wall, Workers, World, Zone,
};
use glam::{DVec2, dvec2};

/// Adds `parts`, numbered from 0, or overwrites those that have these numbers.
pub fn build(world: &mut World, parts: impl IntoIterator<Item = Part>) {
    let parts: Vec<_> = (0..).map(PartId).zip(parts).collect();
    world.set_parts(&parts).expect("the parts should fit");
}

pub fn link(kind: LinkKind, ends: [LinkEnd; 2], length: f64) -> Part {
    Part::Link(Link { ends, length, kind, tension: 0.0 })
}

/// Links that join `pivot` to the first of `slots`, and each of those to the next.
pub fn chain(
    kind: LinkKind,
    pivot: DVec2,
    slots: std::ops::Range<usize>,
    length: f64,
) -> impl Iterator<Item = Part> {
    slots.clone().map(move |slot| {
        let from =
            if slot == slots.start { LinkEnd::Point(pivot) } else { LinkEnd::Ball(slot - 1) };
        link(kind, [from, LinkEnd::Ball(slot)], length)
    })
}

pub fn zone(x: [f64; 2], y: [f64; 2]) -> Zone {
    Zone { min: dvec2(x[0], y[0]), max: dvec2(x[1], y[1]), ..Zone::default() }
}

pub fn links(world: &World) -> Vec<Link> {
    world.parts().filter_map(|x| if let Part::Link(own) = x.1 { Some(own) } else { None }).collect()
}

pub fn walls(world: &World) -> Vec<Wall> {
    world.parts().filter_map(|x| if let Part::Wall(own) = x.1 { Some(own) } else { None }).collect()
}

pub fn zones(world: &World) -> Vec<Zone> {
    world.parts().filter_map(|x| if let Part::Zone(own) = x.1 { Some(own) } else { None }).collect()
}

/// How much longer than at rest the longest of `links` is, as a share of its length.
pub fn worst_stretch(links: &[Link], balls: &[Ball]) -> f64 {
    let stretch = |link: &Link| {
        let [a, b] = link.ends.map(|end| match end {
            LinkEnd::Ball(slot) => balls[slot].position,
            LinkEnd::Point(point) => point,
        });
        a.distance(b) / link.length - 1.0
    };
    links.iter().map(stretch).fold(0.0, f64::max)
}

/// `count` chains of ten balls on rods, each with room to swing, let go at up to a right angle.
pub fn hanging_chains(count: usize, workers: Workers) -> World {
    const LENGTH: f64 = 8.0;
    let (columns, cell) = (count.isqrt() + 1, dvec2(22.0, 12.0) * LENGTH);
    let size = cell * columns as f64;
    let settings =
        Settings { size, gravity: dvec2(0.0, 500.0), restitution: 0.3, ..Settings::default() };
    let (mut balls, mut parts) = (Vec::new(), Vec::new());
    for own in 0..count {
        let pivot = cell * dvec2((own % columns) as f64 + 0.5, (own / columns) as f64 + 0.1);
        let step =
            dvec2((own * 37 % 101) as f64 - 50.0, (own * 13 % 47) as f64).normalize() * LENGTH;
        parts.extend(chain(LinkKind::Rod, pivot, balls.len()..balls.len() + 10, LENGTH));
        balls.extend((1..=10).map(|place| {
            let position = pivot + step * f64::from(place);
            let ball = Ball { position, radius: 3.0, mass: 9.0, ..Ball::default() };
            Placement { ball, region: None }
        }));
    }
    let mut world = World::new(settings, &[], workers);
    world.add(&balls, 1).expect("the balls should fit");
    build(&mut world, parts);
    world
}
