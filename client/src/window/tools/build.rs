//! The Build tool: a drag makes a part, or moves one that is there.

use std::{sync::Arc, time::Duration};

use ballpit_protocol::{
    BallId, Command, CommandKind,
    ball::{Choice, SpawnGroup},
    command::Build,
    part::{End, Extent, Part, PartFields, PartKind, PartList},
    quantity::{Keep, Rate, Stiffness},
    text::{Caption, PartName},
};
use egui::{Pos2, Vec2};

use super::{
    ToolContext, aimed_velocity, coordinates,
    part_shape::{PartShape, pair, zone_between},
    snap_to_axes,
};
use crate::{session::Severity, window::units::rounded};

const MOVE_PERIOD: Duration = Duration::from_millis(30);
/// A new emitter makes this many balls a second, and keeps this many.
const RATE: Rate = Rate(5.0);
const KEEP: Keep = Keep(200);
/// A new spring's stiffness for each unit of its ball's mass, in 1/s². It swings once a second.
const STIFFNESS_PER_MASS: f64 = 40.0;

/// Where a drag began or ended.
#[derive(Clone, Copy)]
pub struct Spot {
    pub at: Pos2,
    pub ball: Option<BallId>,
}

pub fn is_link(kind: PartKind) -> bool {
    matches!(kind, PartKind::Rod | PartKind::Rope | PartKind::Spring)
}

/// How a part of this kind is made.
pub fn instruction(kind: PartKind) -> &'static str {
    match kind {
        PartKind::Wall => "Drag from one end of the wall to the other.",
        PartKind::Zone => "Drag across a zone, which counts or drains balls.",
        PartKind::Emitter => "Click for an emitter of balls, or drag to aim it.",
        PartKind::Rod => "Drag a rod from a ball to a point or another ball.",
        PartKind::Rope => "Drag a rope from a ball to a point or another ball.",
        PartKind::Spring => "Drag a spring from a ball to a point or another ball.",
        PartKind::Text => "Click where the text goes.",
    }
}

/// Where a part of this kind ends if the pointer is at `to`.
pub fn snapped_end(kind: PartKind, from: Pos2, to: Pos2) -> Pos2 {
    if kind == PartKind::Zone { to } else { from + snap_to_axes(to - from) }
}

#[derive(Default)]
pub struct Builder {
    /// The number in the last name that was given to each kind. That part may not show yet.
    numbers: [u32; PartKind::ALL.len()],
}

impl Builder {
    /// Gives the new part's name, or else tells the user how to make one.
    pub fn place(
        &mut self,
        kind: PartKind,
        ends: [Spot; 2],
        ctx: &mut ToolContext,
    ) -> Option<PartName> {
        let parts = &ctx.snapshot.annotations.parts;
        let number = (self.numbers[kind as usize] + 1..).find(|number| {
            let name = format!("{kind} {number}");
            parts.values().all(|part| *part.name != name)
        })?;
        let name = PartName::try_from(format!("{kind} {number}")).ok()?;
        let blank = PartFields { kind: Some(kind), ..PartFields::named(name.clone()) };
        let Some(part) = design(kind, ends, blank, ctx) else {
            ctx.session.notify(Severity::Warning, instruction(kind));
            return None;
        };
        self.numbers[kind as usize] = number;
        build(part, ctx).then_some(name)
    }
}

fn design(
    kind: PartKind,
    [start, end]: [Spot; 2],
    blank: PartFields,
    ctx: &ToolContext,
) -> Option<PartFields> {
    let index = |spot: Spot| ctx.snapshot.index_of(spot.ball.filter(|_| is_link(kind))?);
    let from = index(start).map_or(start.at, |index| ctx.balls[index].from);
    let to = snapped_end(kind, from, end.at);
    match kind {
        PartKind::Wall => {
            (from != to).then(|| PartFields { from: Some(pair(from)), to: Some(pair(to)), ..blank })
        }
        PartKind::Zone => zone_between([from, to], blank),
        PartKind::Emitter => {
            let [x, y] = coordinates(from).map(|at| Some(Choice::Value(at)));
            let spawn = Arc::new(SpawnGroup { x, y, ..aimed_velocity(to - from) });
            Some(PartFields { rate: Some(RATE), keep: Some(KEEP), spawn: Some(spawn), ..blank })
        }
        PartKind::Text => {
            let [x, y] = coordinates(end.at).map(|at| Some(Extent::At(at)));
            Some(PartFields { x, y, text: Caption::try_from("Text".to_owned()).ok(), ..blank })
        }
        PartKind::Rod | PartKind::Rope | PartKind::Spring => {
            let bob = index(start).or(index(end)).filter(|_| start.ball != end.ball)?;
            let [a, b] = [(start, from), (end, to)]
                .map(|(spot, at)| Some(spot.ball.map_or(End::Point(pair(at)), End::Ball)));
            // The stream has no masses, and a ball's is its radius squared unless it was given one.
            let mass = f64::from(ctx.balls[bob].radius).powi(2);
            let stiffness = Stiffness(rounded(STIFFNESS_PER_MASS * mass, 2));
            let stiffness = (kind == PartKind::Spring).then_some(stiffness);
            Some(PartFields { a, b, stiffness, ..blank })
        }
    }
}

fn build(part: PartFields, ctx: &mut ToolContext) -> bool {
    ctx.history.record(ctx.session, Command::Build, Build { parts: PartList(vec![part]) }).is_some()
}

/// A part in the hand.
#[derive(Clone)]
pub struct PartDrag {
    pub part: Arc<Part>,
    /// Its shape when it was taken, where it was taken, and by which handle.
    pub shape: PartShape,
    pub origin: Pos2,
    pub handle: Option<usize>,
    /// How far the server has been told that it moved.
    pub sent: Vec2,
}

impl PartDrag {
    /// How far it moves for the pointer at `to`. An end snaps to the other end's row and column,
    /// and a whole part to its own.
    fn offset(&self, to: Pos2) -> Vec2 {
        match (self.shape, self.handle) {
            (PartShape::Line { ends, .. }, Some(handle)) => {
                let other = ends[1 - handle];
                other + snap_to_axes(ends[handle] + (to - self.origin) - other) - ends[handle]
            }
            (_, None) => snap_to_axes(to - self.origin),
            _ => to - self.origin,
        }
    }

    pub fn shape_at(&self, to: Pos2) -> PartShape {
        self.shape.moved(self.handle, self.offset(to))
    }

    pub fn send(&mut self, to: Pos2, is_last: bool, ctx: &mut ToolContext) {
        if self.offset(to) != self.sent
            && (is_last || ctx.session.is_due(CommandKind::Build, MOVE_PERIOD))
            && let Some(change) = self.shape_at(to).to_change(&self.part)
        {
            self.sent = self.offset(to);
            build(change, ctx);
        }
    }
}
