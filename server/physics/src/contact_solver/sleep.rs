//! Islands that have come to rest fall asleep, and then cost nothing.
//!
//! An island sleeps and wakes as a whole, so no ball ever rests on one that can't give way.

use glam::Vec2;

use super::union_find::UnionFind;
use crate::{
    body::{Body, BodyStore},
    span::Span,
    tolerances::{
        ACTIVITY_TIME, RATTLER_BALLS, RATTLER_CAGE, RATTLER_SPEED, SLEEP_DRIFT, SLEEP_PEAK,
        SLEEP_SPEED_TIME, STOP_SPEED,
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
    balls: f32,
    velocity: Vec2,
    activity: f32,
    /// Whether any one ball is too fast to sleep, or has a spin that nothing will stop.
    is_restless: bool,
}

/// The indices, ascending, of the balls whose island is slow on average, has no restless ball, and
/// isn't sliding as a whole. `solved` has each ball of the last span, as its index in the solver and
/// in the world, and `pairs` are of the former.
pub fn find_resting(
    span: &Span,
    BodyStore { bodies, rotations }: &BodyStore,
    (solved, solver_len): (impl Iterator<Item = (usize, usize)> + Clone, usize),
    pairs: impl Iterator<Item = [u32; 2]>,
) -> Vec<usize> {
    if solved.clone().all(|(_, ball)| f64::from(bodies[ball].activity) > RATTLER_ACTIVITY) {
        return Vec::new();
    }
    let mut forest = UnionFind::new(solver_len);
    pairs.for_each(|[a, b]| forest.join(a as usize, b as usize));
    let (island_of, count) = forest.into_labels();
    let spins_freely = |ball: usize| {
        !span.settings.has_friction() && rotations.get(ball).is_some_and(|own| own.spin != 0.0)
    };
    let mut islands = vec![Island::default(); count];
    for (own, ball) in solved.clone() {
        let (body, island) = (&bodies[ball], &mut islands[island_of[own] as usize]);
        island.balls += 1.0;
        island.velocity += body.velocity.as_vec2();
        island.activity += f32::from(body.activity);
        island.is_restless |= f64::from(body.activity) > SLEEP_PEAK * SLEEP_PEAK * SLEEP_ACTIVITY
            || spins_freely(ball);
    }

    let drift = (sleep_speed_squared(span) * SLEEP_DRIFT * SLEEP_DRIFT) as f32;
    let (mut is_resting, mut loose) = (vec![false; bodies.len()], Vec::new());
    for (own, ball) in solved {
        let Island { balls, velocity, activity, is_restless } = islands[island_of[own] as usize];
        let is_still = activity < SLEEP_ACTIVITY as f32 * balls
            && velocity.length_squared() < drift * balls * balls;
        is_resting[ball] = is_still && !is_restless;
        if !is_still && !is_restless && balls <= RATTLER_BALLS && activity < RATTLER_ACTIVITY as f32
        {
            loose.push(ball);
        }
    }
    for ball in loose {
        is_resting[ball] = is_caged(span, bodies, &is_resting, ball);
    }
    (0..bodies.len()).filter(|&ball| is_resting[ball]).collect()
}

/// Whether a ball lies loose in a gap among sleepers, all of which its slow rattling would wake.
fn is_caged(span: &Span, bodies: &[Body], is_resting: &[bool], index: usize) -> bool {
    let (Body { position, radius, .. }, mut asleep) = (bodies[index], Vec::new());
    span.sleepers.swept_by([position; 2], 2.0 * radius, &mut asleep);
    asleep.sort_unstable();
    asleep.dedup();
    let resting = span.grid.near(position, 2.0 * radius).filter(|&other| {
        is_resting[other]
            && bodies[other].position.distance(position) < bodies[other].radius + 2.0 * radius
    });
    asleep.len() + resting.count() >= RATTLER_CAGE
}
