//! Position correction at the end of a tick: moves apart the few balls that a violent blow has left
//! deep in each other. It changes no velocity, so nothing flies apart.

use std::collections::{HashMap, VecDeque};

use glam::DVec2;

use crate::{
    body::Body,
    span::Span,
    tolerances::{
        DEPENETRATED_OVERLAP, DEPENETRATION_MASS_RATIO, DEPENETRATION_SLOP, DEPENETRATION_WORK,
        MAX_OVERLAP,
    },
};

/// Separates the `pending` balls from their neighbours, and those from theirs. `drift` is how far a
/// ball may be from where the grid has it. Returns how much that has grown.
pub fn depenetrate(
    span: &Span,
    bodies: &mut [Body],
    mut pending: VecDeque<usize>,
    drift: f64,
) -> f64 {
    // No ball ends up farther than this from where it was, so that the search holds.
    let reach = span.typical.radius;
    let mut anchors = HashMap::new();
    for _ in 0..bodies.len() / DEPENETRATION_WORK[0] + DEPENETRATION_WORK[1] {
        let Some(a) = pending.pop_front() else { break };
        let Body { position, radius, .. } = bodies[a];
        for b in span.grid.near(position, radius + drift + reach) {
            let Some(shifts) = shifts(span, &bodies[a], &bodies[b]).filter(|_| a != b) else {
                continue;
            };
            let parting =
                (bodies[b].velocity - bodies[a].velocity).dot(shifts[1].normalize_or_zero());
            let lingers =
                parting.max(-span.settings.restitution * parting) <= span.settings.leaving_speed();
            for (index, shift) in [a, b].into_iter().zip(shifts) {
                let Body { position, radius, .. } = bodies[index];
                let anchor = *anchors.entry(index).or_insert(position);
                let shift = anchor + (position + shift - anchor).clamp_length_max(reach) - position;
                bodies[index].position = span.boundary.slide(position, shift, radius).0;
                if lingers {
                    bodies[index].force_contact()
                } else {
                    bodies[index].keep_awake()
                }
                if shift.length() > DEPENETRATION_SLOP * radius.min(reach) {
                    pending.push_back(index);
                }
            }
        }
    }
    if anchors.is_empty() { 0.0 } else { reach }
}

/// How to move two balls, if they overlap too far.
#[inline]
fn shifts(span: &Span, a: &Body, b: &Body) -> Option<[DVec2; 2]> {
    let allowed = f64::from(MAX_OVERLAP) * a.radius.min(b.radius);
    let (offset, touching) = (b.position - a.position, a.radius + b.radius);
    if offset.length_squared() >= (touching - allowed).powi(2) {
        return None;
    }
    let way = offset.try_normalize().unwrap_or(DVec2::X);
    let push = way * (touching - DEPENETRATED_OVERLAP * a.radius.min(b.radius) - offset.length());
    let shares = span.settings.collision.shares(a.mass, b.mass);
    let [share_a, share_b] =
        if shares[0] * shares[1] * DEPENETRATION_MASS_RATIO > 1.0 { [0.5; 2] } else { shares };
    Some([push * -share_a, push * share_b])
}
