//! When each emitter's next ball is due, where it goes, and which balls are the emitter's.

use std::{
    collections::{BTreeMap, BTreeSet},
    f64::consts::TAU,
    sync::Arc,
};

use ballpit_physics::{Ball, Placement, Settings, World};
use ballpit_protocol::{
    BallId, Refusal, ball::SpawnGroup, identity::PartId, part::Emitter, quantity::Count,
};
use glam::DVec2;
use rand::RngExt;
use rand_pcg::Pcg64Mcg;

use crate::sandbox::spawn::NewBalls;

/// A ball tries this many spots in one tick before its emitter waits. If the emitter is one point,
/// each is this many of the ball's radii from it, so that a dense jet keeps up its rate.
const STRAYS: [f64; 12] = [0.0, 1.0, 1.0, 2.0, 2.0, 2.0, 2.5, 2.5, 3.0, 3.0, 3.0, 3.0];
/// This makes up for rounding, so that the sixth tick at 10 balls a second has a whole ball due.
const ROUNDING: f64 = 1e-9;

#[derive(Clone, Default)]
pub struct Emitters {
    states: BTreeMap<PartId, EmitterState>,
    /// The emitter of each ball that has one.
    sources: Arc<BTreeMap<BallId, PartId>>,
}

#[derive(Clone, Default)]
pub struct EmitterState {
    pub emitted: u64,
    /// How much of the next ball is due, from 0 to 1.
    pub due: f64,
    /// Those of its balls that are still there.
    pub balls: Arc<BTreeSet<BallId>>,
}

impl Emitters {
    pub fn get(&self, id: PartId) -> Option<&EmitterState> {
        self.states.get(&id)
    }

    pub fn ids(&self) -> Vec<PartId> {
        self.states.keys().copied().collect()
    }

    /// Starts an emitter, or with a `state` from a saved file, lets it carry on.
    pub fn insert(&mut self, id: PartId, state: EmitterState) {
        self.remove(id);
        for &ball in state.balls.iter() {
            Arc::make_mut(&mut self.sources).insert(ball, id);
        }
        self.states.insert(id, state);
    }

    /// Its balls stay.
    pub fn remove(&mut self, id: PartId) {
        for ball in self.states.remove(&id).unwrap_or_default().balls.iter() {
            Arc::make_mut(&mut self.sources).remove(ball);
        }
    }

    pub fn forget_balls(&mut self, ids: &[BallId]) {
        for ball in ids {
            if let Some(state) = self.sources.get(ball).and_then(|id| self.states.get_mut(id)) {
                Arc::make_mut(&mut state.balls).remove(ball);
                Arc::make_mut(&mut self.sources).remove(ball);
            }
        }
    }

    /// Lets `seconds` pass. Gives how many balls are due, and the oldest balls that make way.
    pub fn advance(&mut self, id: PartId, emitter: &Emitter, seconds: f64) -> (u64, Vec<BallId>) {
        let state = self.states.entry(id).or_default();
        state.due += emitter.rate * seconds;
        let count = if emitter.rate > 0.0 { (state.due + ROUNDING) as u64 } else { 0 };
        let count = count.min(emitter.keep);
        let excess = (state.balls.len() + count as usize).saturating_sub(emitter.keep as usize);
        (count, state.balls.iter().copied().take(excess).collect())
    }

    /// Notes the balls that were added after [`Self::advance`]. Those that found no room are not
    /// made up for later, but one stays due.
    pub fn settle(&mut self, id: PartId, added: &[BallId]) {
        let state = self.states.entry(id).or_default();
        state.emitted = state.emitted.saturating_add(added.len() as u64);
        state.due = (state.due - added.len() as f64).clamp(0.0, 1.0);
        for &ball in added {
            Arc::make_mut(&mut state.balls).insert(ball);
            Arc::make_mut(&mut self.sources).insert(ball, id);
        }
    }
}

/// Draws up to `count` balls from `group`, each on a free spot, and stops at the first that finds
/// none. The engine's own search is not used, as it tries far too long before it gives up.
pub fn draw(
    group: &SpawnGroup,
    count: u64,
    world: &World,
    random: &mut Pcg64Mcg,
) -> Result<NewBalls, Refusal> {
    let group = SpawnGroup { count: Some(Count(count)), ..group.clone() };
    let mut new = NewBalls::draw(&[], &[group], world.settings(), random)?;
    for index in 0..new.placements.len() {
        let Some(position) =
            find_spot(&new.placements[index], &new.placements[..index], world, random)
        else {
            new.truncate(index);
            break;
        };
        let ball = Ball { position, ..new.placements[index].ball };
        new.placements[index] = Placement { ball, region: None };
    }
    Ok(new)
}

fn find_spot(
    wanted: &Placement,
    placed: &[Placement],
    world: &World,
    random: &mut Pcg64Mcg,
) -> Option<DVec2> {
    let (&Settings { size, open_top, .. }, radius) = (world.settings(), wanted.ball.radius);
    let [min, max] = wanted.region.unwrap_or([wanted.ball.position; 2]);
    let corner = DVec2::new(radius, if open_top { f64::MIN } else { radius });
    let spot = |stray: f64| {
        let spot = if min == max {
            min + stray * radius * DVec2::from_angle(random.random_range(0.0..TAU))
        } else {
            min + (max - min) * DVec2::new(random.random(), random.random())
        };
        spot.min(size - radius).max(corner)
    };
    STRAYS.into_iter().map(spot).find(|&spot| {
        let touches = |Placement { ball, .. }: &Placement| {
            ball.position.distance(spot) < ball.radius + radius
        };
        world.is_free(spot, radius) && !placed.iter().any(touches)
    })
}
