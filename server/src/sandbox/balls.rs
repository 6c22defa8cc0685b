//! The commands that change balls which already exist.

use std::{collections::BTreeMap, f64::consts::TAU, sync::Arc};

use ballpit_physics::Ball;
use ballpit_protocol::{
    BallId, Color, Refusal, Role,
    ball::BallFields,
    command::{Edit, Energize, Explode, Remove},
    limits::MAX_SPEED,
    stream::BallInfo,
};
use glam::DVec2;
use rand::RngExt;

use super::{Sandbox, no_room};

/// In radians, how far a kick may stray from straight up, so that it doesn't just repeat.
const KICK_SPREAD: f64 = 0.3;
/// The share of the world's height that a kick of no given speed would lift a ball.
const KICK_HEIGHT: f64 = 0.7;
/// In px/s, the least such kick, and the usual one without gravity.
const KICK_SPEED: f64 = 300.0;
/// Such a kick also leaves a ball at least this many times as fast as it was.
const KICK_GAIN: f64 = 1.25;

impl Sandbox {
    pub fn remove(&mut self, remove: &Remove) -> Result<Vec<BallId>, Refusal> {
        let slots = match remove {
            Remove::Ids { ids } => self.slots(ids)?,
            Remove::All { .. } => (0..self.len()).collect(),
            Remove::Within { x, y, radius } => self.world.within(DVec2::new(x.0, y.0), radius.0),
        };
        let ids = self.ids(slots.iter().copied());
        if !slots.is_empty() {
            self.world.remove(&slots);
            self.balls = Arc::new(without_slots(&self.balls, &slots));
            self.jumps = without_slots(&self.jumps, &slots);
            self.revision += 1;
        }
        Ok(ids)
    }

    pub fn edit(&mut self, edit: &Edit, role: Role) -> Result<(), Refusal> {
        let changes: Vec<(BallId, &BallFields)> = match edit {
            Edit::Each { balls } => balls.iter().filter_map(|b| Some((b.id?, b))).collect(),
            Edit::Alike { ids, change } => ids.iter().map(|&id| (id, change)).collect(),
        };
        let mut edited: BTreeMap<usize, (Ball, Color)> = BTreeMap::new();
        for (id, change) in changes {
            self.check_position(change.x, change.y)?;
            let slot = self.slot(id)?;
            let current = (self.world.ball(slot), self.balls[slot].color);
            let (ball, color) = edited.entry(slot).or_insert(current);
            (*ball, *color) = (changed(*ball, change), change.color.unwrap_or(*color));
        }

        let balls: Vec<_> = edited.iter().map(|(&slot, &(ball, _))| (slot, ball)).collect();
        let was: Vec<_> = edited.keys().map(|&slot| self.world.ball(slot).position).collect();
        let forecast = self.restrain(role, balls.iter().map(|&(slot, ball)| (Some(slot), ball)))?;
        self.world.edit(&balls).map_err(no_room)?;
        for ((slot, (ball, color)), was) in edited.into_iter().zip(was) {
            self.jumps[slot] = self.jumps[slot].wrapping_add(u8::from(ball.position != was));
            let look = BallInfo::new(self.balls[slot].id, ball.radius, color);
            if look != self.balls[slot] {
                Arc::make_mut(&mut self.balls)[slot] = look;
            }
        }
        self.record_change(forecast);
        Ok(())
    }

    pub fn energize(&mut self, energize: &Energize, role: Role) -> Result<Vec<BallId>, Refusal> {
        let slots = match &energize.ids {
            Some(ids) => self.slots(ids)?,
            None if energize.all == Some(true) || self.len() == 0 => (0..self.len()).collect(),
            None => vec![self.random.random_range(0..self.len())],
        };
        let gravity = self.world.settings().gravity;
        let (up, spread) =
            (-gravity).try_normalize().map_or((DVec2::X, TAU / 2.0), |up| (up, KICK_SPREAD));
        let lift = (2.0 * KICK_HEIGHT * gravity.abs().dot(self.size())).sqrt().max(KICK_SPEED);
        let mut random = self.random.clone();
        let ids = self.set_velocities(slots, role, |ball| {
            let usual = lift.max(KICK_GAIN * ball.velocity.length());
            let heading = DVec2::from_angle(random.random_range(-spread..spread)).rotate(up);
            heading * energize.speed.map_or(usual, |speed| speed.0)
        })?;
        self.random = random;
        Ok(ids)
    }

    pub fn explode(&mut self, blast: &Explode, role: Role) -> Result<Vec<BallId>, Refusal> {
        let centre = DVec2::new(blast.x.0, blast.y.0);
        self.set_velocities(self.world.within(centre, blast.radius.0), role, |ball| {
            let away = ball.position - centre;
            let strength = 1.0 - 0.5 * (away.length() / blast.radius.0).min(1.0);
            ball.velocity + away.try_normalize().unwrap_or(DVec2::NEG_Y) * blast.speed.0 * strength
        })
    }

    fn set_velocities(
        &mut self,
        slots: Vec<usize>,
        role: Role,
        mut velocity: impl FnMut(&Ball) -> DVec2,
    ) -> Result<Vec<BallId>, Refusal> {
        // Balls lie in no order of slots, and a short loop lets the processor fetch many at once.
        let mut balls: Vec<Ball> = slots.iter().map(|&slot| self.world.ball(slot)).collect();
        balls.iter_mut().for_each(|ball| ball.velocity = within_speed_limit(velocity(ball)));
        let changes = slots.iter().copied().zip(balls.iter().copied());
        let forecast =
            self.restrain(role, changes.clone().map(|(slot, ball)| (Some(slot), ball)))?;
        changes.for_each(|(slot, ball)| self.world.set_velocity(slot, ball.velocity));
        self.record_change(forecast);
        Ok(self.ids(slots))
    }
}

/// `ball`, with the properties that `fields` gives.
pub fn changed(ball: Ball, fields: &BallFields) -> Ball {
    let Ball { position, velocity, radius, mass, drag } = ball;
    let BallFields { x, y, vx, vy, .. } = fields;
    let velocity = DVec2::new(vx.map_or(velocity.x, |v| v.0), vy.map_or(velocity.y, |v| v.0));
    Ball {
        position: DVec2::new(x.map_or(position.x, |x| x.0), y.map_or(position.y, |y| y.0)),
        velocity: within_speed_limit(velocity),
        radius: fields.radius.map_or(radius, |radius| radius.0),
        mass: fields.mass.map_or(mass, |mass| mass.0),
        drag: fields.drag.map_or(drag, |drag| drag.0),
    }
}

/// A velocity that was slowed to the limit may exceed it by rounding, and is left as it is, so
/// that it loads bit for bit.
pub fn within_speed_limit(velocity: DVec2) -> DVec2 {
    let too_fast = velocity.length() > MAX_SPEED * (1.0 + 1e-9);
    if too_fast { velocity.normalize() * MAX_SPEED } else { velocity }
}

/// `slots` is ascending.
fn without_slots<T: Copy>(items: &[T], slots: &[usize]) -> Vec<T> {
    let mut kept = Vec::with_capacity(items.len() - slots.len());
    let mut next = 0;
    for &slot in slots {
        kept.extend_from_slice(&items[next..slot]);
        next = slot + 1;
    }
    kept.extend_from_slice(&items[next..]);
    kept
}
