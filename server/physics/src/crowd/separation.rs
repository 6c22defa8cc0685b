//! A last resort at the end of a tick: moves apart the few balls that a violent blow has left deep
//! in each other. It changes no velocity, so nothing flies apart.

use std::collections::{HashMap, VecDeque};

use glam::DVec2;

use crate::{
    ball::{Ball, Body},
    span::Span,
    tolerances::JAMMED,
};

/// Separates the `pending` balls from their neighbours, and those from theirs. `drift` is how far a
/// ball may be from where the grid has it. Returns how much that has grown.
pub fn separate(span: &Span, bodies: &mut [Body], mut pending: VecDeque<usize>, drift: f64) -> f64 {
    // No ball ends up farther than this from where it was, so that the search holds.
    let tether = span.typical.radius;
    let mut anchors = HashMap::new();
    for _ in 0..2048 + bodies.len() / 4 {
        let Some(a) = pending.pop_front() else { break };
        let Ball { position, radius, .. } = bodies[a].ball;
        for b in span.grid.near(position.as_vec2(), (radius + drift + tether) as f32) {
            let Some(shifts) = shifts(span, &bodies[a].ball, &bodies[b].ball).filter(|_| a != b)
            else {
                continue;
            };
            for (index, shift) in [a, b].into_iter().zip(shifts) {
                let Ball { position, radius, .. } = bodies[index].ball;
                let anchor = *anchors.entry(index).or_insert(position);
                let shift =
                    anchor + (position + shift - anchor).clamp_length_max(tether) - position;
                bodies[index].ball.position = span.enclosure.shove(position, shift, radius).0;
                bodies[index].press();
                if shift.length() > 0.005 * radius.min(tether) {
                    pending.push_back(index);
                }
            }
        }
    }
    if anchors.is_empty() { 0.0 } else { tether }
}

/// How to move two balls, if they are jammed.
#[inline]
fn shifts(span: &Span, a: &Ball, b: &Ball) -> Option<[DVec2; 2]> {
    let allowed = f64::from(JAMMED) * a.radius.min(b.radius);
    let (offset, touching) = (b.position - a.position, a.radius + b.radius);
    if offset.length_squared() >= (touching - allowed).powi(2) {
        return None;
    }
    // Going a little further than needed keeps the same pair from coming back at once.
    let way = offset.try_normalize().unwrap_or(DVec2::X);
    let push = way * (touching - 0.7 * allowed - offset.length());
    // A light ball is usually wedged, so a heavy one gives way too, unless it is over a thousand
    // times heavier: lifting that could add more energy than the blow has taken.
    let shares = span.settings.collision.shares(a.mass, b.mass);
    let [share_a, share_b] = if shares[0] * shares[1] > 9e-4 { [0.5; 2] } else { shares };
    Some([push * -share_a, push * share_b])
}
