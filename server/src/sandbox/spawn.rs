//! New balls: fills in defaults, checks positions and draws what is random.

use std::{array, f64::consts::TAU};

use ballpit_physics::{Ball, Placement, Settings};
use ballpit_protocol::{
    Color, Refusal,
    ball::{Choice, ExactBall, SpawnGroup},
    limits::MAX_WORLD_SIDE,
    quantity::{Angle, Coordinate, Count, Drag, Mass, Radius, Speed, Spin, Velocity},
    rows::BallRow,
    text::Label,
};
use glam::DVec2;
use rand::{RngExt, seq::IndexedRandom};
use rand_pcg::Pcg64Mcg;

use super::convert::to_ball;

/// The radius in px, where neither the command nor the scene gives one.
const DEFAULT_RADIUS: f64 = 8.0;

/// Balls on their way into the world.
#[derive(Default)]
pub struct NewBalls {
    pub placements: Vec<Placement>,
    pub colors: Vec<Color>,
    /// Each label comes with the index of its ball.
    pub labels: Vec<(usize, Label)>,
}

impl NewBalls {
    /// The `exact` balls, followed by those that are drawn from `groups`.
    pub fn draw(
        exact: &[ExactBall],
        groups: &[SpawnGroup],
        settings: &Settings,
        random: &mut Pcg64Mcg,
    ) -> Result<Self, Refusal> {
        for (index, ExactBall(fields)) in exact.iter().enumerate() {
            let check = |axis, at: Option<Coordinate>| {
                at.map_or(Ok(()), |at| check_coordinate(axis, at.0, settings))
            };
            (check(0, fields.x).and_then(|()| check(1, fields.y)))
                .map_err(|refusal| Refusal::invalid(format!("balls[{index}].{refusal}")))?;
        }
        let mut new = Self::unchecked(exact, random);
        for (index, group) in groups.iter().enumerate() {
            let locate = |refusal: Refusal| match groups {
                [_] => refusal,
                _ => Refusal::invalid(format!("spawn[{index}].{refusal}")),
            };
            for _ in 0..group.count() {
                let (left, right) = interval(0, &group.x, settings, random).map_err(locate)?;
                let (top, bottom) = interval(1, &group.y, settings, random).map_err(locate)?;
                new.push_drawn(group, [DVec2::new(left, top), DVec2::new(right, bottom)], random);
            }
        }
        Ok(new)
    }

    /// The `exact` balls, wherever they are. A saved ball may be pressed a little into a wall.
    pub fn unchecked(exact: &[ExactBall], random: &Pcg64Mcg) -> Self {
        let mut new = Self::default();
        for ExactBall(fields) in exact {
            let radius = fields.radius.map_or(DEFAULT_RADIUS, |radius| radius.0);
            let mut row = BallRow { radius, mass: radius * radius, ..BallRow::default() };
            row.overwrite(&BallRow::new(row.id, fields));
            new.label_next(fields.label.as_ref());
            new.push(to_ball(&row), None, fields.color, random);
        }
        new
    }

    pub fn label_next(&mut self, label: Option<&Label>) {
        let label = label.filter(|label| !label.is_empty());
        self.labels.extend(label.map(|label| (self.placements.len(), label.clone())));
    }

    /// A default colour does not advance the generator, so that giving one changes no position.
    fn push(
        &mut self,
        ball: Ball,
        region: Option<[DVec2; 2]>,
        color: Option<Color>,
        random: &Pcg64Mcg,
    ) {
        let index = random.clone().random::<u32>() as usize + self.colors.len();
        self.colors.push(color.unwrap_or(Color::PALETTE[index % Color::PALETTE.len()]));
        self.placements.push(Placement { ball, region });
    }

    fn push_drawn(&mut self, group: &SpawnGroup, [min, max]: [DVec2; 2], random: &mut Pcg64Mcg) {
        let radius = group.radius.as_ref().map_or(DEFAULT_RADIUS, |c| pick(c, random).0);
        let mass = group.mass.as_ref().map_or(radius * radius, |c| pick(c, random).0);
        let drag = group.drag.as_ref().map_or(0.0, |c| pick(c, random).0);
        let drift = [&group.vx, &group.vy].map(|v| v.as_ref().map_or(0.0, |c| pick(c, random).0));
        let heading = group.speed.as_ref().map_or(DVec2::ZERO, |speed| {
            DVec2::from_angle(random.random_range(0.0..TAU)) * pick(speed, random).0
        });
        let color = group.color.as_ref().map(|color| pick(color, random));
        let angle = group.angle.as_ref().map_or(0.0, |c| pick(c, random).0);
        let spin = group.spin.as_ref().map_or(0.0, |c| pick(c, random).0);
        let velocity = DVec2::from(drift) + heading;
        let ball = Ball { position: min, velocity, angle, spin, radius, mass, drag }.capped();
        self.label_next(group.label.as_ref());
        self.push(ball, (min != max).then_some([min, max]), color, random);
    }

    pub fn truncate(&mut self, count: usize) {
        self.placements.truncate(count);
        self.colors.truncate(count);
        self.labels.retain(|&(index, _)| index < count);
    }

    /// Each ball, at the middle of the region in which it will land.
    pub fn expected(&self) -> impl Iterator<Item = Ball> {
        self.placements.iter().map(|&Placement { ball, region }| Ball {
            position: region.map_or(ball.position, |[min, max]| min.midpoint(max)),
            ..ball
        })
    }
}

/// How many balls [`NewBalls::draw`] would make.
pub fn count(exact: &[ExactBall], groups: &[SpawnGroup]) -> u64 {
    groups.iter().map(SpawnGroup::count).fold(exact.len() as u64, u64::saturating_add)
}

/// Fills in a `spawn` command's group from the scene's first. An empty group makes one of the
/// scene's balls, and a group with no radius makes balls that look like them.
pub fn with_defaults(group: &SpawnGroup, scene_groups: &[SpawnGroup]) -> SpawnGroup {
    let model = scene_groups.first().cloned().unwrap_or_default();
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

/// Refuses a coordinate that lies outside the world. The `axis` is 0 for x, and 1 for y.
pub fn check_coordinate(axis: usize, at: f64, settings: &Settings) -> Result<(), Refusal> {
    clip(axis, at, at, settings).map(drop)
}

/// Refuses a group of which some balls could only land outside the world.
pub fn check_region(group: &SpawnGroup, settings: &Settings) -> Result<(), Refusal> {
    [&group.x, &group.y].into_iter().enumerate().try_for_each(|(axis, choice)| {
        let check =
            |low: &Coordinate, high: &Coordinate| clip(axis, low.0, high.0, settings).map(drop);
        match choice {
            None => Ok(()),
            Some(Choice::Value(at)) => check(at, at),
            Some(Choice::Range(low, high)) => check(low, high),
            Some(Choice::OneOf { one_of }) => one_of.iter().try_for_each(|at| check(at, at)),
        }
    })
}

/// Where along one axis a ball of a group may land.
fn interval(
    axis: usize,
    choice: &Option<Choice<Coordinate>>,
    settings: &Settings,
    random: &mut Pcg64Mcg,
) -> Result<(f64, f64), Refusal> {
    let (low, high) = match choice {
        None => (0.0, settings.size[axis]),
        Some(Choice::Range(low, high)) => (low.0, high.0),
        Some(choice) => [pick(choice, random).0; 2].into(),
    };
    clip(axis, low, high, settings)
}

/// The part of `low..=high` that lies between the walls. There must be some.
fn clip(axis: usize, low: f64, high: f64, settings: &Settings) -> Result<(f64, f64), Refusal> {
    let min = if axis == 1 && settings.open_top { -MAX_WORLD_SIDE } else { 0.0 };
    let max = settings.size[axis];
    if high >= min && low <= max {
        return Ok((low.max(min), high.min(max)));
    }
    let got = if low == high { low.to_string() } else { format!("[{low}, {high}]") };
    let name = ["x", "y"][axis];
    Err(Refusal::invalid(format!("{name} must be between {min} and {max}, got {got}")))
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

blend_linearly!(Coordinate, Velocity, Speed, Angle, Spin, Radius, Mass, Drag);

impl Blend for Color {
    fn blend(self, other: Self, share: f64) -> Self {
        let [from, to] = [self, other].map(|color| color.rgb().map(f64::from));
        Self::from_rgb(array::from_fn(|i| (from[i] + (to[i] - from[i]) * share).round() as u8))
    }
}
