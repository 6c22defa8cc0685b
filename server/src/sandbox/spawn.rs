//! New balls: fills in defaults, draws what is random, and hands them to the world.

use std::{array, f64::consts::TAU, sync::Arc};

use ballpit_physics::{Ball, Placement};
use ballpit_protocol::{
    BallId, Color, Refusal, Role,
    ball::{Choice, ExactBall, SpawnGroup},
    command::Spawn,
    limits::MAX_WORLD_SIDE,
    quantity::{Coordinate, Count, Drag, Mass, Radius, Seed, Speed, Velocity},
};
use glam::DVec2;
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg64Mcg;

use super::{Sandbox, balls::changed, no_room, restraint::Restraint};

/// In px, where neither the command nor the scene gives one.
const DEFAULT_RADIUS: f64 = 8.0;

/// Balls on their way into the world, and the generator as it stands after drawing them.
pub struct Batch {
    pub placements: Vec<Placement>,
    pub colors: Vec<Color>,
    random: Pcg64Mcg,
}

impl Sandbox {
    pub fn spawn(&mut self, spawn: &Spawn, role: Role) -> Result<Vec<BallId>, Refusal> {
        let random = self.random.clone();
        let mut batch = match spawn {
            Spawn::Exact { balls } => self.draw(balls, &[], self.len(), random)?,
            Spawn::Group(group) => self.draw(&[], &[self.complete(group)], self.len(), random)?,
        };
        let expected = batch.placements.iter().map(|&Placement { ball, region }| {
            let position = region.map_or(ball.position, |[min, max]| min.midpoint(max));
            (None, Ball { position, ..ball })
        });
        let forecast = self.restrain(role, expected)?;
        self.world.add(&batch.placements, batch.random.random()).map_err(no_room)?;
        self.random = batch.random.clone();
        let ids = self.enrol(&batch);
        self.record_change(forecast);
        Ok(ids)
    }

    pub fn reset(&mut self, seed: Option<Seed>) -> Result<Vec<BallId>, Refusal> {
        let random = Pcg64Mcg::seed_from_u64(seed.unwrap_or_else(|| self.fresh_seed()).0);
        let mut batch = self.draw(&self.scene.balls, &self.scene.spawn, 0, random)?;
        self.world.replace(&batch.placements, batch.random.random()).map_err(no_room)?;
        self.random = batch.random.clone();
        (self.balls, self.jumps) = (Arc::default(), Vec::new());
        self.restraint = Restraint::default();
        Ok(self.enrol(&batch))
    }

    /// Fills an empty world with saved balls, exactly as they were.
    pub(super) fn restore(&mut self, saved: &[ExactBall]) -> Result<(), Refusal> {
        self.check_count(saved.len() as u64)?;
        let mut batch = Batch::new(self.random.clone());
        saved.iter().for_each(|ball| batch.push_exact(ball));
        let balls: Vec<Ball> = batch.placements.iter().map(|placement| placement.ball).collect();
        self.world.restore(&balls).map_err(no_room)?;
        self.enrol(&batch);
        Ok(())
    }

    /// How many balls `reset` places.
    pub fn scene_balls(&self) -> u64 {
        total(&self.scene.balls, &self.scene.spawn)
    }

    /// A group that says nothing is the scene's first; one that gives no size looks like it.
    fn complete(&self, group: &SpawnGroup) -> SpawnGroup {
        let model = self.scene.spawn.first().cloned().unwrap_or_default();
        if *group == SpawnGroup::default() {
            return SpawnGroup { count: Some(Count(1)), ..model };
        }
        let mut group = group.clone();
        group.color = group.color.or(model.color);
        if group.radius.is_none() {
            group.radius = model.radius;
            group.mass = group.mass.or(model.mass);
            group.drag = group.drag.or(model.drag);
        }
        group
    }

    fn draw(
        &self,
        exact: &[ExactBall],
        groups: &[SpawnGroup],
        existing: usize,
        random: Pcg64Mcg,
    ) -> Result<Batch, Refusal> {
        self.check_count(total(exact, groups).saturating_add(existing as u64))?;
        let mut batch = Batch::new(random);
        for (index, ball) in exact.iter().enumerate() {
            self.check_position(ball.0.x, ball.0.y)
                .map_err(|refusal| Refusal::invalid(format!("balls[{index}].{refusal}")))?;
            batch.push_exact(ball);
        }
        for (index, group) in groups.iter().enumerate() {
            let place = |refusal: Refusal| match groups {
                [_] => refusal,
                _ => Refusal::invalid(format!("spawn[{index}].{refusal}")),
            };
            for _ in 0..group.count() {
                let (left, right) = self.interval(0, &group.x, &mut batch.random).map_err(place)?;
                let (top, bottom) = self.interval(1, &group.y, &mut batch.random).map_err(place)?;
                batch.push_drawn(group, [DVec2::new(left, top), DVec2::new(right, bottom)]);
            }
        }
        Ok(batch)
    }

    fn check_count(&self, count: u64) -> Result<(), Refusal> {
        let most = self.rules.max_balls;
        if count > most as u64 {
            return Err(Refusal::limit(format!(
                "that would make {count} balls, and this server's limit is {most} (--max-balls)"
            )));
        }
        Ok(())
    }

    pub(super) fn check_position(
        &self,
        x: Option<Coordinate>,
        y: Option<Coordinate>,
    ) -> Result<(), Refusal> {
        let mut given = [x, y].into_iter().enumerate().filter_map(|(axis, at)| Some((axis, at?.0)));
        given.try_for_each(|(axis, at)| self.check_interval(axis, at, at))
    }

    /// From wall to wall.
    fn extent(&self, axis: usize) -> (f64, f64) {
        let sky = axis == 1 && self.world.settings().open_top;
        (if sky { -MAX_WORLD_SIDE } else { 0.0 }, self.size()[axis])
    }

    /// Some of `low..=high` must lie within the world.
    fn check_interval(&self, axis: usize, low: f64, high: f64) -> Result<(), Refusal> {
        let (min, max) = self.extent(axis);
        if high >= min && low <= max {
            return Ok(());
        }
        let got = if low == high { low.to_string() } else { format!("[{low}, {high}]") };
        let name = ["x", "y"][axis];
        Err(Refusal::invalid(format!("{name} must be between {min} and {max}, got {got}")))
    }

    /// Where along one axis a ball of a group may land.
    fn interval(
        &self,
        axis: usize,
        choice: &Option<Choice<Coordinate>>,
        random: &mut Pcg64Mcg,
    ) -> Result<(f64, f64), Refusal> {
        let (low, high) = match choice {
            None => (0.0, self.size()[axis]),
            Some(Choice::Range(low, high)) => (low.0, high.0),
            Some(choice) => [pick(choice, random).0; 2].into(),
        };
        self.check_interval(axis, low, high)?;
        let (min, max) = self.extent(axis);
        Ok((low.max(min), high.min(max)))
    }
}

fn total(exact: &[ExactBall], groups: &[SpawnGroup]) -> u64 {
    groups.iter().map(SpawnGroup::count).fold(exact.len() as u64, u64::saturating_add)
}

impl Batch {
    fn new(random: Pcg64Mcg) -> Self {
        Self { placements: Vec::new(), colors: Vec::new(), random }
    }

    /// A default colour only peeks at the generator, so that giving one changes no position.
    fn push(&mut self, ball: Ball, region: Option<[DVec2; 2]>, color: Option<Color>) {
        let turn = self.random.clone().random::<u32>() as usize + self.colors.len();
        self.colors.push(color.unwrap_or(Color::PALETTE[turn % Color::PALETTE.len()]));
        self.placements.push(Placement { ball, region });
    }

    fn push_exact(&mut self, ExactBall(fields): &ExactBall) {
        let radius = fields.radius.map_or(DEFAULT_RADIUS, |radius| radius.0);
        let (position, velocity) = (DVec2::ZERO, DVec2::ZERO);
        let default = Ball { position, velocity, radius, mass: radius * radius, drag: 0.0 };
        self.push(changed(default, fields), None, fields.color);
    }

    fn push_drawn(&mut self, group: &SpawnGroup, [min, max]: [DVec2; 2]) {
        let random = &mut self.random;
        let radius = group.radius.as_ref().map_or(DEFAULT_RADIUS, |c| pick(c, random).0);
        let mass = group.mass.as_ref().map_or(radius * radius, |c| pick(c, random).0);
        let drag = group.drag.as_ref().map_or(0.0, |c| pick(c, random).0);
        let drift = [&group.vx, &group.vy].map(|v| v.as_ref().map_or(0.0, |c| pick(c, random).0));
        let heading = group.speed.as_ref().map_or(DVec2::ZERO, |speed| {
            DVec2::from_angle(random.random_range(0.0..TAU)) * pick(speed, random).0
        });
        let color = group.color.as_ref().map(|color| pick(color, random));
        let velocity = super::balls::within_speed_limit(DVec2::from(drift) + heading);
        let ball = Ball { position: min, velocity, radius, mass, drag };
        self.push(ball, (min != max).then_some([min, max]), color);
    }
}

fn pick<T: Blend>(choice: &Choice<T>, random: &mut Pcg64Mcg) -> T {
    match choice {
        Choice::Value(value) => *value,
        Choice::Range(min, max) => min.blend(*max, random.random()),
        Choice::OneOf { one_of } => *one_of.choose(random).expect("parsing refuses an empty list"),
    }
}

trait Blend: Copy {
    /// The value that lies `share` of the way to `other`.
    fn blend(self, other: Self, share: f64) -> Self;
}

macro_rules! blend_linearly {
    ($($type:ident),+) => {$(
        impl Blend for $type {
            fn blend(self, other: Self, share: f64) -> Self {
                Self(self.0 + (other.0 - self.0) * share)
            }
        }
    )+};
}

blend_linearly!(Coordinate, Velocity, Speed, Radius, Mass, Drag);

impl Blend for Color {
    fn blend(self, other: Self, share: f64) -> Self {
        let [from, to] = [self, other].map(|color| color.rgb().map(f64::from));
        Self::from_rgb(array::from_fn(|i| (from[i] + (to[i] - from[i]) * share).round() as u8))
    }
}
