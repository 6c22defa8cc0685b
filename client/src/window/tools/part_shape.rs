//! Where a part is, so that it can be picked, marked and moved.

use std::sync::Arc;

use ballpit_protocol::{
    ball::{Choice, SpawnGroup},
    identity::PartId,
    part::{Anchor, Design, End, Extent, Part, PartFields},
    quantity::{Coordinate, Pair},
    stream::{PartState, Snapshot},
};
use egui::{Pos2, Rect, Vec2, pos2, vec2};

use super::{coordinates, distance_to_line};
use crate::window::batch::Capsule;

/// How wide a character of a text is on average, as a share of its size.
const CHARACTER_WIDTH: f32 = 0.55;

/// A part's present place, in px.
#[derive(Clone, Copy, Debug)]
pub enum PartShape {
    /// A zone, by two opposite corners.
    Frame([Pos2; 2]),
    /// A wall or a link.
    Line { ends: [Pos2; 2], radius: f32 },
    /// An emitter or a text, which moves only as a whole.
    Block(Rect),
}

impl PartShape {
    /// An emitter whose balls may appear anywhere has no place.
    pub fn of(id: PartId, part: &Part, snapshot: &Snapshot, balls: &[Capsule]) -> Option<Self> {
        let point = |[x, y]: [f64; 2]| pos2(x as f32, y as f32);
        Some(match &part.design {
            Design::Zone(zone) => Self::Frame([zone.min, zone.max].map(point)),
            Design::Wall(wall) => {
                let ends = match snapshot.annotations.states.get(&id) {
                    Some(PartState::Ends(ends)) => ends.map(Pos2::from),
                    _ => [wall.from, wall.to].map(point),
                };
                Self::Line { ends, radius: wall.radius as f32 }
            }
            Design::Link(link) => {
                let [a, b] = link.ends.map(|end| match end {
                    Anchor::Ball(id) => snapshot.index_of(id).map(|index| balls[index].from),
                    Anchor::Point(at) => Some(point(at)),
                });
                Self::Line { ends: [a?, b?], radius: 0.0 }
            }
            Design::Emitter(emitter) => {
                let [x, y] = [&emitter.spawn.x, &emitter.spawn.y].map(|it| it.as_ref().map(span));
                Self::Block(Rect::from_x_y_ranges(x?, y?))
            }
            Design::Text(text) => {
                let widest = text.text.lines().map(|line| line.chars().count()).max().unwrap_or(1);
                let cells = vec2(CHARACTER_WIDTH * widest as f32, text.text.lines().count() as f32);
                Self::Block(Rect::from_center_size(point(text.position), cells * text.size as f32))
            }
        })
    }

    /// How far `at` is from it. The inside of a zone is free for other things.
    pub fn distance(self, at: Pos2) -> f32 {
        match self {
            Self::Frame([a, b]) => Rect::from_two_pos(a, b).signed_distance_to_pos(at).abs(),
            Self::Line { ends, radius } => distance_to_line(at, ends) - radius,
            Self::Block(rect) => rect.distance_to_pos(at),
        }
    }

    /// The points that can be dragged one by one.
    pub fn handles(&self) -> &[Pos2] {
        match self {
            Self::Frame(ends) | Self::Line { ends, .. } => ends,
            Self::Block(_) => &[],
        }
    }

    /// The shape with one handle moved, or else all of it.
    pub fn moved(mut self, handle: Option<usize>, by: Vec2) -> Self {
        match (&mut self, handle) {
            (Self::Block(rect), _) => *rect = rect.translate(by),
            (Self::Frame(ends) | Self::Line { ends, .. }, Some(handle)) => ends[handle] += by,
            (Self::Frame(ends) | Self::Line { ends, .. }, None) => *ends = ends.map(|end| end + by),
        }
        self
    }

    /// The change that gives `part` this shape, if it can have it. A link's balls stay.
    pub fn to_change(self, part: &Part) -> Option<PartFields> {
        let named = PartFields::named(part.name.clone());
        Some(match (self, &part.design) {
            (Self::Frame(corners), _) => zone_between(corners, named)?,
            (Self::Line { ends, .. }, Design::Link(link)) => {
                let [a, b] = [0, 1].map(|end| {
                    matches!(link.ends[end], Anchor::Point(_)).then(|| End::Point(pair(ends[end])))
                });
                a.or(b).map(|_| PartFields { a, b, ..named })?
            }
            (Self::Line { ends: [from, to], .. }, _) => {
                PartFields { from: Some(pair(from)), to: Some(pair(to)), ..named }
            }
            (Self::Block(rect), Design::Emitter(emitter)) => {
                let [min, max] = [rect.min, rect.max].map(coordinates);
                let [x, y] = [0, 1].map(|axis| match (min[axis], max[axis]) {
                    (min, max) if min == max => Some(Choice::Value(min)),
                    (min, max) => Some(Choice::Range(min, max)),
                });
                let spawn = SpawnGroup { x, y, ..SpawnGroup::clone(&emitter.spawn) };
                PartFields { spawn: Some(Arc::new(spawn)), ..named }
            }
            (Self::Block(rect), _) => {
                let [x, y] = coordinates(rect.center()).map(|at| Some(Extent::At(at)));
                PartFields { x, y, ..named }
            }
        })
    }
}

/// A zone may be a line, but not a point.
pub fn zone_between([a, b]: [Pos2; 2], rest: PartFields) -> Option<PartFields> {
    let [min, max] = [a.min(b), a.max(b)].map(coordinates);
    let [x, y] = [0, 1].map(|axis| Some(Extent::Between(Pair([min[axis], max[axis]]))));
    (min != max).then_some(PartFields { x, y, ..rest })
}

pub fn pair(at: Pos2) -> Pair<Coordinate> {
    Pair(coordinates(at))
}

fn span(choice: &Choice<Coordinate>) -> egui::Rangef {
    let values = choice.written();
    let values = values.iter().map(|value| value.0 as f32);
    (values.clone().fold(f32::MAX, f32::min)..=values.fold(f32::MIN, f32::max)).into()
}
