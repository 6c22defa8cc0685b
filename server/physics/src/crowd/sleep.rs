//! Islands that have come to rest fall asleep, and then cost nothing.
//!
//! An island sleeps and wakes as a whole, so no ball ever leans on one that can't give way.

use glam::DVec2;

use super::{Crowd, islands::Islands};
use crate::{
    ball::{Ball, Body, Phase},
    enclosure::{Enclosure, PerWall},
    span::Span,
    tolerances::{CALM_TIME, SEA_BALLS, SEA_SPEED, SLIDING, STANDSTILL, UNREST_TIME},
};

/// The unrest of a ball that keeps moving at the calm speed. The scale ends at 16 times that speed.
const CALM: f64 = 256.0;
const SLOSHING: f64 = SEA_SPEED * SEA_SPEED * CALM;

/// The square of the calm speed.
#[inline]
fn calm_speed_squared(span: &Span) -> f64 {
    span.settings.gravity.length_squared() * CALM_TIME.powi(2) + STANDSTILL * STANDSTILL
}

/// Returns a function that updates a ball's unrest at the end of `span`.
pub fn unrest_meter(span: &Span) -> impl Fn(&mut Body) + use<> {
    let (scale, weight) = (CALM / calm_speed_squared(span), span.duration / UNREST_TIME);
    move |body| {
        let now = f64::from((body.ball.velocity.length_squared() * scale) as u16);
        body.unrest = (now * weight + f64::from(body.unrest) * (1.0 - weight)) as u16;
    }
}

/// Sums over the balls of an island.
#[derive(Clone, Copy, Default)]
struct Island {
    balls: f64,
    velocity: DVec2,
    unrest: f64,
    /// Whether any ball has been near the end of the scale.
    stirring: bool,
}

impl Crowd {
    /// Puts to sleep each island of the last span that is calm on average, has no lively ball, and
    /// isn't sliding as a whole. Brakes the large ones that are nearly so.
    pub fn lull(&mut self, span: &Span, bodies: &mut [Body]) {
        for &ball in self.outcomes().flat_map(|outcome| &outcome.sagging) {
            bodies[ball as usize].wake();
        }
        let movers = || self.mover_of.iter().enumerate().filter(|&(_, &mover)| mover != 0);
        if movers().all(|(ball, _)| f64::from(bodies[ball].unrest) > 16.0 * CALM) {
            return;
        }
        let mut islands = Islands::default();
        islands.reset(self.movers.len());
        for (band, found) in self.bands.iter().zip(&self.roster.bands) {
            let inside =
                found.pairs.iter().map(|pair| pair.map(|end| end + band.movers.start as u32));
            for [a, b] in inside.chain(band.crossing.iter().copied()) {
                islands.join(a as usize, b as usize);
            }
        }
        let mut sums = vec![Island::default(); self.movers.len()];
        for (ball, &mover) in movers() {
            let (body, island) = (&bodies[ball], &mut sums[islands.root(mover as usize)]);
            island.balls += 1.0;
            island.velocity += body.ball.velocity;
            island.unrest += f64::from(body.unrest);
            island.stirring |= body.unrest > u16::MAX / 4 * 3;
        }
        let sliding = calm_speed_squared(span) * SLIDING * SLIDING;
        for (ball, &mover) in movers() {
            let Island { balls, velocity, unrest, stirring } = sums[islands.root(mover as usize)];
            let is_calm = unrest < CALM * balls
                && !stirring
                && velocity.length_squared() < sliding * balls * balls;
            if is_calm || balls < 4.0 && unrest < 16.0 * CALM && is_caged(span, bodies, ball) {
                (bodies[ball].phase, bodies[ball].ball.velocity) = (Phase::Asleep, DVec2::ZERO);
                self.ledger.put_away(bodies[ball].slot);
            } else if balls >= SEA_BALLS && unrest < SLOSHING * balls {
                // One that has been thrown in is left alone.
                let sloshes = f64::from(bodies[ball].unrest) < 4.0 * SLOSHING;
                bodies[ball].ball.velocity *= if sloshes { 0.5 } else { 1.0 };
            }
        }
    }

    /// The force with which sleeping balls press on each wall.
    pub fn sleeping_load(&self, bodies: &[Body], enclosure: &Enclosure, gravity: DVec2) -> PerWall {
        let (mut total, mut weight) = ([0.0; 4], DVec2::ZERO);
        for Body { ball, slot, .. } in bodies.iter().filter(|body| body.phase == Phase::Asleep) {
            weight += gravity * ball.mass;
            if enclosure.clamp(ball.position, 1.1 * ball.radius) != ball.position {
                for (wall, load) in self.ledger.supports(self.ledger.row(*slot)).wall_loads() {
                    total[wall] += ball.mass * f64::from(load);
                }
            }
        }
        // Sleep freezes the loads in mid-tremble. If the walls bear all, they must balance exactly.
        if enclosure.terrain.is_empty() {
            for (walls, weight) in total.chunks_exact_mut(2).zip(weight.to_array()) {
                let both = walls[0].min(walls[1]);
                walls.copy_from_slice(&[both - weight.min(0.0), both + weight.max(0.0)]);
            }
        }
        total
    }
}

/// Whether a ball lies loose in a gap among sleepers, all of which its slow rattling would wake.
fn is_caged(span: &Span, bodies: &[Body], index: usize) -> bool {
    let Ball { position, radius, .. } = bodies[index].ball;
    let near = span.grid.near(position.as_vec2(), 2.0 * radius as f32).map(|other| &bodies[other]);
    let bars = near.filter(|Body { ball, phase, .. }| {
        *phase == Phase::Asleep && ball.position.distance(position) < ball.radius + 2.0 * radius
    });
    bars.count() >= 3
}
