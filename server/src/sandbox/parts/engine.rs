//! Converts between parts as users know them and the engine's links, walls and zones.
//!
//! The engine holds all of such a part's state, so the part *as it stands* is read from there.

use ballpit_physics::{self as physics, LinkEnd};
use ballpit_protocol::{
    BallId,
    identity::PartId,
    part::{Anchor, Design, Link, LinkKind, Part, PartFields, PartProgress, Wall},
    quantity::{Coordinate, Pair},
};
use glam::DVec2;

/// The engine goes by the order of its ids, which is the order in which parts were built.
pub fn id(id: PartId) -> physics::PartId {
    physics::PartId(id.0 as u32)
}

/// Gives none for a part that the engine has no use for. The readings of the part that stands there
/// `now` carry on, and so does a wall's way to the same place.
pub fn to_engine(
    design: &Design,
    now: Option<physics::Part>,
    slot: impl Fn(BallId) -> Option<usize>,
) -> Option<physics::Part> {
    Some(match design {
        Design::Zone(zone) => {
            let entered = if let Some(physics::Part::Zone(now)) = now { now.entered } else { 0 };
            let (min, max, drain) = (zone.min.into(), zone.max.into(), zone.drain);
            physics::Part::Zone(physics::Zone { min, max, drain, entered })
        }
        &Design::Wall(Wall { from, to, radius, velocity, range, travelled, spin }) => {
            let now =
                if let Some(physics::Part::Wall(now)) = now { now } else { Default::default() };
            let wanted = [from, to].map(DVec2::from);
            let (ends, goal) =
                if now.goal == Some(wanted) { (now.ends, now.goal) } else { (wanted, None) };
            let (velocity, range) = (velocity.into(), (range > 0.0).then_some(range));
            physics::Part::Wall(physics::Wall {
                ends,
                goal,
                radius,
                velocity,
                range,
                travelled,
                spin,
                ..now
            })
        }
        &Design::Link(Link { ends, length, kind }) => {
            let [a, b] = ends.map(|end| match end {
                Anchor::Ball(id) => slot(id).map(LinkEnd::Ball),
                Anchor::Point(point) => Some(LinkEnd::Point(point.into())),
            });
            let kind = match kind {
                LinkKind::Rod => physics::LinkKind::Rod,
                LinkKind::Rope => physics::LinkKind::Rope,
                LinkKind::Spring { stiffness, damping } => {
                    physics::LinkKind::Spring { stiffness, damping }
                }
            };
            let tension = if let Some(physics::Part::Link(now)) = now { now.tension } else { 0.0 };
            physics::Part::Link(physics::Link { ends: [a?, b?], length: length?, kind, tension })
        }
        Design::Emitter(_) | Design::Text(_) => return None,
    })
}

/// `part` as it stands `now`, if that is not as it was built. A wall that is being dragged counts
/// as being where it is going.
pub fn moved(part: &Part, now: Option<physics::Part>) -> Option<Part> {
    let (&Design::Wall(built), Some(physics::Part::Wall(now))) = (&part.design, now) else {
        return None;
    };
    let [from, to] = within_range(now.goal.unwrap_or(now.ends));
    let wall = Wall { from, to, velocity: now.velocity.into(), travelled: now.travelled, ..built };
    (wall != built).then(|| Part { design: Design::Wall(wall), ..part.clone() })
}

/// A wall may swing or slide far out of the world, and what is written of it must still be read.
pub fn within_range(ends: [DVec2; 2]) -> [[f64; 2]; 2] {
    let (min, max) = Coordinate::RANGE.into_inner();
    ends.map(|end| end.clamp(DVec2::splat(min), DVec2::splat(max)).into())
}

/// Gives a new `part` the readings and the progress that a saved file has for it.
pub fn resume(part: &mut physics::Part, saved: &PartFields, progress: Option<&PartProgress>) {
    match part {
        physics::Part::Zone(zone) => zone.entered = saved.entered.map_or(0, |count| count.0),
        physics::Part::Link(link) => link.tension = saved.tension.map_or(0.0, |force| force.0),
        physics::Part::Wall(wall) => {
            wall.impulse = saved.impulse.map_or(DVec2::ZERO, |Pair([x, y])| DVec2::new(x.0, y.0));
            if let Some(Pair(ends)) = progress.and_then(|progress| progress.ends) {
                (wall.goal, wall.ends) =
                    (Some(wall.ends), ends.map(|Pair([x, y])| DVec2::new(x.0, y.0)));
            }
        }
    }
}
