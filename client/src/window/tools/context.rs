//! What the tools work on, and finding what is under the pointer.

use std::sync::Arc;

use ballpit_protocol::{
    BallId, Command,
    ball::{Choice, SpawnGroup},
    command::Spawn,
    part::Part,
    stream::Snapshot,
    text::PartName,
};
use egui::{Pos2, Rect};

use super::{coordinates, part_shape::PartShape};
use crate::{
    session::Session,
    window::{batch::Capsule, camera::Camera, history::History, measurements::Subject},
};

/// This lasts for one frame.
pub struct ToolContext<'a> {
    pub session: &'a mut Session,
    pub history: &'a mut History,
    pub camera: &'a mut Camera,
    pub snapshot: &'a Snapshot,
    /// The balls as they are about to be drawn, in the order of `snapshot.balls`.
    pub balls: &'a mut [Capsule],
    /// What the inspector shows.
    pub selected: Option<&'a Subject>,
}

/// What is under the pointer, and the gap to it in px.
pub struct Hit<T> {
    pub found: T,
    pub gap: f32,
}

impl ToolContext<'_> {
    /// The ball whose edge is nearest to `at`, if that is within `reach` points.
    pub fn ball_near(&self, at: Pos2, reach: f32) -> Option<Hit<BallId>> {
        // `hypot`, and so `distance`, takes several times as long.
        let gaps = self.balls.iter().map(|ball| (ball.from - at).length_sq().sqrt() - ball.radius);
        let (index, gap) = gaps.enumerate().min_by(|a, b| a.1.total_cmp(&b.1))?;
        (gap * self.camera.scale() <= reach)
            .then(|| Hit { found: self.snapshot.balls[index].id, gap })
    }

    /// The nearest of the `wanted` parts, if that is within `reach` points.
    pub fn part_near(
        &self,
        at: Pos2,
        reach: f32,
        wanted: impl Fn(&Part) -> bool,
    ) -> Option<Hit<(Arc<Part>, PartShape)>> {
        let parts = self.snapshot.annotations.parts.iter().filter(|(_, part)| wanted(part));
        let shapes = parts.filter_map(|(&id, part)| {
            let shape = PartShape::of(id, part, self.snapshot, self.balls)?;
            Some((part, shape, shape.distance(at).max(0.0)))
        });
        let (part, shape, gap) = shapes.min_by(|a, b| a.2.total_cmp(&b.2))?;
        (gap * self.camera.scale() <= reach).then(|| Hit { found: (part.clone(), shape), gap })
    }

    /// The name of the smallest zone that `at` is in.
    pub fn zone_around(&self, at: Pos2) -> Option<PartName> {
        let zones = self.snapshot.annotations.parts.iter().filter_map(|(&id, part)| {
            match PartShape::of(id, part, self.snapshot, self.balls)? {
                PartShape::Frame([a, b]) => Some((&part.name, Rect::from_two_pos(a, b))),
                PartShape::Line { .. } | PartShape::Block(_) => None,
            }
        });
        let around = zones.filter(|(_, area)| area.contains(at));
        around.min_by(|a, b| a.1.area().total_cmp(&b.1.area())).map(|(name, _)| name.clone())
    }

    pub fn spawn(&mut self, at: Pos2, group: SpawnGroup) {
        let [x, y] =
            coordinates(self.camera.ball_bounds().clamp(at)).map(|px| Some(Choice::Value(px)));
        let spawn = Spawn::Group(Box::new(SpawnGroup { x, y, ..group }));
        self.history.record(self.session, Command::Spawn, spawn);
    }
}
