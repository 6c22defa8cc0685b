//! Completes and checks a part, whether a scene or `build` gives it.

use ballpit_protocol::{
    BallId, Refusal,
    ball::SpawnGroup,
    part::{Anchor, Design, Link, PartFields},
    quantity::Reach,
};
use glam::DVec2;

use crate::sandbox::{balls::Balls, spawn};

/// Gives a link that has no length the distance between its ends.
pub fn measure(design: &mut Design, position: impl Fn(BallId) -> DVec2) {
    if let Design::Link(Link { ends, length: length @ None, .. }) = design {
        let [a, b] = ends.map(|end| match end {
            Anchor::Ball(id) => position(id),
            Anchor::Point(point) => point.into(),
        });
        *length = Some(a.distance(b).min(*Reach::RANGE.end()));
    }
}

pub fn check_emitter(group: &SpawnGroup, balls: &Balls) -> Result<(), Refusal> {
    spawn::check_region(group, balls.world.settings())
        .map_err(|refusal| Refusal::invalid(format!("spawn.{refusal}")))
}

/// Says which part of a list a refusal is about.
pub fn about(index: usize, fields: &PartFields, refusal: Refusal) -> Refusal {
    Refusal::new(refusal.code, format!("parts[{index}] (\"{}\"): {}", fields.name, refusal.message))
}
