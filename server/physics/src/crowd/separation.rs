//! A last resort at the end of a tick: moves apart the few balls that a violent blow has left deep
//! in each other. It changes no velocity, so nothing flies apart.

use std::collections::VecDeque;

use glam::DVec2;

use crate::{ball::Body, span::Span, tolerances::JAMMED};

/// Separates the `pending` balls from their neighbours, and those from theirs. `drift` is how far a ball
/// may be from where the grid has it. Returns how much that has grown.
pub fn separate(span: &Span, bodies: &mut [Body], mut pending: VecDeque<usize>, drift: f64) -> f64 {
    // Each ball's moves add up to at most a typical radius, so that the search holds.
    let mut allowance = std::collections::HashMap::new();
    let extra = span.typical.radius;
    for _ in 0..2048 + bodies.len() / 4 {
        let Some(a) = pending.pop_front() else { break };
        let reach = bodies[a].ball.radius + drift + extra;
        for b in span.grid.near(bodies[a].ball.position.as_vec2(), reach as f32).filter(|&b| b != a)
        {
            let (ball_a, ball_b) = (&bodies[a].ball, &bodies[b].ball);
            let allowed = f64::from(JAMMED) * ball_a.radius.min(ball_b.radius);
            let (offset, apart) =
                (ball_b.position - ball_a.position, ball_a.radius + ball_b.radius);
            if offset.length_squared() >= (apart - allowed).powi(2) {
                continue;
            }
            // Going a little further than needed keeps the same pair from coming back at once.
            let way = offset.try_normalize().unwrap_or(DVec2::X);
            let push = way * (apart - 0.7 * allowed - offset.length());
            // A light ball is usually wedged, so a heavy one gives way too, unless it is so heavy
            // that lifting it would add more energy than the blow has taken.
            let shares = span.settings.collision.shares(ball_a.mass, ball_b.mass);
            let [share_a, share_b] = if shares[0] * shares[1] > 1e-3 { [0.5; 2] } else { shares };
            let shifts = [(a, push * -share_a), (b, push * share_b)];
            let left = |ball| allowance.get(&ball).map_or(extra, |&left: &f64| left.max(0.0));
            let scale = shifts
                .map(|(ball, shift)| left(ball) / shift.length())
                .into_iter()
                .fold(1.0, f64::min);
            for (index, shift) in shifts.map(|(ball, shift)| (ball, shift * scale)) {
                let body = &mut bodies[index];
                body.ball.position =
                    span.enclosure.shove(body.ball.position, shift, body.ball.radius).0;
                body.press();
                *allowance.entry(index).or_insert(extra) -= shift.length();
                if shift.length() > 0.02 * allowed {
                    pending.push_back(index);
                }
            }
        }
    }
    if allowance.is_empty() { 0.0 } else { extra }
}
