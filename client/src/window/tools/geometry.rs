//! From the pointer's places to the numbers of commands.

use ballpit_protocol::{
    ball::{Choice, SpawnGroup},
    quantity::{Coordinate, Velocity},
};
use egui::{Pos2, Vec2, vec2};

/// An aimed ball's speed for each px of its arrow, in 1/s: it covers the arrow in a quarter second.
pub const AIM_RATE: f32 = 4.0;
/// A line whose slope is within this of an axis snaps to it. That is about five degrees.
const SNAP_SLOPE: f32 = 0.09;

/// Rounds to a sixteenth of a px, which is finer than the stream and short in JSON.
pub fn coordinates(at: Pos2) -> [Coordinate; 2] {
    let (least, most) = Coordinate::RANGE.into_inner();
    [at.x, at.y].map(|px| Coordinate(((f64::from(px) * 16.0).round() / 16.0).clamp(least, most)))
}

pub fn snap_to_axes(line: Vec2) -> Vec2 {
    let keep = |own: f32, other: f32| if own.abs() < SNAP_SLOPE * other.abs() { 0.0 } else { own };
    vec2(keep(line.x, line.y), keep(line.y, line.x))
}

/// A group with only the velocity that this arrow stands for.
pub fn aimed_velocity(arrow: Vec2) -> SpawnGroup {
    let speed = |px: f32| Velocity((f64::from(px * AIM_RATE) * 100.0).round() / 100.0);
    let [vx, vy] = [arrow.x, arrow.y].map(|px| Some(Choice::Value(speed(px))));
    SpawnGroup { vx, vy, ..SpawnGroup::default() }
}

pub fn distance_to_line(point: Pos2, [from, to]: [Pos2; 2]) -> f32 {
    let along = (point - from).dot(to - from) / (to - from).length_sq().max(f32::MIN_POSITIVE);
    point.distance(from.lerp(to, along.clamp(0.0, 1.0)))
}
