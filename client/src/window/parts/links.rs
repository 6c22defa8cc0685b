//! The capsules of a link: a rod is straight, a slack rope sags, and a spring has coils.

use ballpit_protocol::part::{Anchor, Link, LinkKind};
use egui::{Color32, Pos2, Rect, Vec2};

use crate::window::{batch::Capsule, world::Markers};

/// Half the thickness of a rod, of a rope or a spring's wire, and of a fixed end, in px.
const ROD: f32 = 1.8;
const WIRE: f32 = 1.0;
const PIVOT: f32 = 4.5;
/// Half the width of a spring, and the length of each half coil while it is at rest, in px.
const COIL_WIDTH: f32 = 7.0;
const COIL_PITCH: f32 = 6.0;
const MAX_HALF_COILS: f32 = 40.0;
const ROPE_PIECES: u8 = 12;
/// A link that is shorter than this on the screen, in points, is only a line.
const LEAST_DETAILED: f32 = 12.0;

pub fn add(
    capsules: &mut Vec<Capsule>,
    markers: &Markers,
    link: &Link,
    ends: [Pos2; 2],
    color: Color32,
) {
    let ([a, b], camera) = (ends, markers.camera);
    let (distance, length) = (a.distance(b), link.length.unwrap_or_default() as f32);
    let bounds = Rect::from_two_pos(a, b).expand(length / 2.0 + COIL_WIDTH);
    if !camera
        .viewport()
        .expand(camera.viewport().size().max_elem())
        .intersects(camera.to_screen() * bounds)
    {
        return;
    }
    let mut line = |points: &[Pos2], radius| {
        capsules.extend(points.windows(2).map(|it| Capsule {
            from: it[0],
            to: it[1],
            radius,
            color,
        }));
    };
    let is_detailed = distance.max(length) * camera.scale() > LEAST_DETAILED;
    match link.kind {
        LinkKind::Rod => line(&ends, ROD),
        LinkKind::Rope if is_detailed && distance < length => {
            let gravity = Vec2::from(markers.snapshot.settings.gravity.map(|along| along as f32));
            line(&sagging(ends, length, gravity), WIRE);
        }
        LinkKind::Spring { .. } if is_detailed => {
            let hidden = link.ends.map(|end| match end {
                Anchor::Ball(id) => {
                    markers.snapshot.index_of(id).map_or(0.0, |at| markers.balls[at].radius)
                }
                Anchor::Point(_) => PIVOT,
            });
            line(&coiled(ends, hidden, length), WIRE);
        }
        LinkKind::Rope | LinkKind::Spring { .. } => line(&ends, WIRE),
    }
    for (end, at) in link.ends.iter().zip(ends) {
        if let Anchor::Point(_) = end {
            let pivot = Capsule { from: at, to: at, radius: PIVOT, color };
            let dark = color.lerp_to_gamma(Color32::BLACK, 0.55);
            capsules.extend([pivot, Capsule { radius: ROD, color: dark, ..pivot }]);
        }
    }
}

/// A parabola that is about as long as the rope. Without gravity it bows to one side.
fn sagging([a, b]: [Pos2; 2], length: f32, gravity: Vec2) -> Vec<Pos2> {
    let down =
        if gravity == Vec2::ZERO { (b - a).normalized().rot90() } else { gravity.normalized() };
    // That is the depth of two straight halves, which a curve reaches about nine tenths of.
    let depth = 0.45 * (length * length - a.distance_sq(b)).sqrt();
    let point = |share: f32| a.lerp(b, share) + down * 4.0 * depth * share * (1.0 - share);
    (0..=ROPE_PIECES).map(|piece| point(f32::from(piece) / f32::from(ROPE_PIECES))).collect()
}

/// A zigzag between two straight leads, each of which reaches a little past what `hidden` px of its
/// end are covered by. It keeps its number of coils as it stretches.
fn coiled([a, b]: [Pos2; 2], hidden: [f32; 2], length: f32) -> Vec<Pos2> {
    let (along, most) = ((b - a).normalized(), 0.4 * a.distance(b));
    let leads = hidden.map(|hidden| (hidden + COIL_PITCH).min(most));
    let (start, end) = (a + along * leads[0], b - along * leads[1]);
    let count = ((length - hidden[0] - hidden[1]) / COIL_PITCH).round().clamp(10.0, MAX_HALF_COILS);
    let corners = (0..count as u8).map(|corner| {
        let side = if corner % 2 == 0 { COIL_WIDTH } else { -COIL_WIDTH };
        start.lerp(end, (f32::from(corner) + 0.5) / count) + along.rot90() * side
    });
    [a, start].into_iter().chain(corners).chain([end, b]).collect()
}

#[cfg(test)]
mod tests {
    use egui::{pos2, vec2};

    use super::*;

    #[test]
    fn a_slack_rope_is_drawn_about_as_long_as_it_is() {
        for distance in [5.0, 40.0, 70.0, 99.0] {
            let points = sagging([Pos2::ZERO, pos2(distance, 0.0)], 100.0, vec2(0.0, 9.0));
            let drawn: f32 = points.windows(2).map(|it| it[0].distance(it[1])).sum();
            assert!((drawn - 100.0).abs() < 10.0 && points[6].y > 0.0, "{drawn} at {distance}");
        }
    }
}
