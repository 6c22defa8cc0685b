//! Islands that have come to rest fall asleep, and then cost nothing.
//!
//! An island sleeps and wakes as a whole, so no ball ever rests on one that can't give way.

use glam::DVec2;

use super::{cache::ContactCache, union_find::UnionFind};
use crate::{
    body::{Body, BodyStore, Mode},
    boundary::{Boundary, PerWall},
    settings::Settings,
    span::Span,
    tolerances::{
        ACTIVITY_TIME, RATTLER_BALLS, RATTLER_CAGE, RATTLER_SPEED, RESTING_OVERLAP, SLEEP_DRIFT,
        SLEEP_PEAK, SLEEP_SPEED_TIME, STOP_SPEED,
    },
};

/// The activity of a ball that keeps moving at the sleep speed. The scale ends at 16 times that
/// speed.
const SLEEP_ACTIVITY: f64 = 256.0;
const RATTLER_ACTIVITY: f64 = RATTLER_SPEED * RATTLER_SPEED * SLEEP_ACTIVITY;

fn sleep_speed_squared(span: &Span) -> f64 {
    (span.settings.gravity * SLEEP_SPEED_TIME).length_squared() + STOP_SPEED * STOP_SPEED
}

/// Keeps each ball's activity as an exponential moving average.
pub struct ActivityMeter {
    scale: f64,
    weight: f64,
}

impl ActivityMeter {
    pub fn new(span: &Span) -> Self {
        Self {
            scale: 2.0 * SLEEP_ACTIVITY / sleep_speed_squared(span),
            weight: span.duration / ACTIVITY_TIME,
        }
    }

    /// Takes in a span that the ball began with this `kinetic` energy for each unit of its mass.
    #[inline]
    pub fn update(&self, body: &mut Body, kinetic: f64) {
        let now = f64::from((kinetic * self.scale) as u16);
        body.activity = (now * self.weight + f64::from(body.activity) * (1.0 - self.weight)) as u16;
    }
}

/// Sums over the balls of an island.
#[derive(Clone, Copy, Default)]
struct Island {
    balls: f64,
    velocity: DVec2,
    activity: f64,
    /// Whether any one ball is too fast to sleep, or has a spin that nothing will stop.
    is_restless: bool,
}

/// Puts to sleep each island that is slow on average, has no restless ball, and isn't sliding as a
/// whole. `pairs` and `solver_index` are those of the last span, which had `solver_len` bodies.
pub fn update_sleep(
    span: &Span,
    store: &mut BodyStore,
    cache: &mut ContactCache,
    (solver_index, solver_len): (&[u32], usize),
    pairs: impl Iterator<Item = [u32; 2]>,
) {
    let BodyStore { bodies, rotations, .. } = store;
    let solved =
        || solver_index.iter().map(|&own| own as usize).enumerate().filter(|&(_, own)| own != 0);
    if solved().all(|(ball, _)| f64::from(bodies[ball].activity) > RATTLER_ACTIVITY) {
        return;
    }
    let mut forest = UnionFind::default();
    forest.reset(solver_len);
    pairs.for_each(|[a, b]| forest.join(a as usize, b as usize));
    let spins_freely = |ball: usize| {
        !span.settings.has_friction() && rotations.get(ball).is_some_and(|own| own.spin != 0.0)
    };
    let mut islands = vec![Island::default(); solver_len];
    for (ball, own) in solved() {
        let (body, island) = (&bodies[ball], &mut islands[forest.root(own)]);
        island.balls += 1.0;
        island.velocity += body.velocity;
        island.activity += f64::from(body.activity);
        island.is_restless |= f64::from(body.activity) > SLEEP_PEAK * SLEEP_PEAK * SLEEP_ACTIVITY
            || spins_freely(ball);
    }
    let drift = sleep_speed_squared(span) * SLEEP_DRIFT * SLEEP_DRIFT;
    for (ball, own) in solved() {
        let Island { balls, velocity, activity, is_restless } = islands[forest.root(own)];
        let is_still =
            activity < SLEEP_ACTIVITY * balls && velocity.length_squared() < drift * balls * balls;
        let rattles = || {
            balls <= RATTLER_BALLS && activity < RATTLER_ACTIVITY && is_caged(span, bodies, ball)
        };
        if !is_restless && (is_still || rattles()) {
            let slot = bodies[ball].slot;
            (bodies[ball].mode, bodies[ball].velocity) = (Mode::Asleep, DVec2::ZERO);
            rotations.get_mut(ball).into_iter().for_each(|rotation| rotation.spin = 0.0);
            cache.set_dormant(slot, bodies.len(), cache.contacts(slot));
        }
    }
}

/// Whether a ball lies loose in a gap among sleepers, all of which its slow rattling would wake.
fn is_caged(span: &Span, bodies: &[Body], index: usize) -> bool {
    let Body { position, radius, .. } = bodies[index];
    let near = span.grid.near(position.as_vec2(), 2.0 * radius as f32).map(|other| &bodies[other]);
    let sleepers = near.filter(|other| {
        other.mode == Mode::Asleep
            && other.position.distance(position) < other.radius + 2.0 * radius
    });
    sleepers.count() >= RATTLER_CAGE
}

/// The force with which sleeping balls press on each wall.
pub fn sleeping_load(
    bodies: &[Body],
    cache: &ContactCache,
    boundary: &Boundary,
    settings: &Settings,
) -> PerWall {
    let (mut total, mut weight) = ([0.0; 4], DVec2::ZERO);
    for body in bodies.iter().filter(|body| body.mode == Mode::Asleep) {
        weight += settings.gravity * body.mass;
        if boundary.clamp(body.position, (1.0 + RESTING_OVERLAP) * body.radius) != body.position {
            for contact in cache.contacts(body.slot) {
                if let Some(wall) = contact.key.as_wall() {
                    total[wall] += body.mass * f64::from(contact.load);
                }
            }
        }
    }
    // Sleep freezes the loads in mid-tremble. If only the walls' normal forces bear the weight,
    // they must balance it exactly.
    if boundary.terrain.is_empty() && settings.friction == 0.0 {
        for (walls, weight) in total.chunks_exact_mut(2).zip(weight.to_array()) {
            let both = walls[0].min(walls[1]);
            walls.copy_from_slice(&[both - weight.min(0.0), both + weight.max(0.0)]);
        }
    }
    total
}
