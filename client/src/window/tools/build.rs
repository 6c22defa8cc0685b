//! The Build tool: a drag makes a part, or moves one that is there.

use std::{sync::Arc, time::Duration};

use ballpit_protocol::{
    BallId, Command, CommandKind,
    ball::{BallFields, Choice, SpawnGroup},
    command::{Build, Get},
    part::{Anchor, Design, End, Extent, Link, LinkKind, Part, PartFields, PartKind, PartList},
    quantity::{Keep, Rate, Reach, Stiffness},
    text::{Caption, PartName},
};
use egui::{Pos2, Vec2};
use serde::Deserialize;

use super::{
    ToolContext, aimed_velocity, coordinates,
    part_shape::{PartShape, pair, zone_between},
    snap_to_axes,
};
use crate::{
    session::{RequestId, RequestStatus, Severity},
    window::units::{Units, rounded},
};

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
    /// The stream has no masses, so a spring waits here for the `get` that gives its balls'.
    springs: Vec<(RequestId, PartFields)>,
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
        if kind == PartKind::Spring {
            let ids = Some(ends.iter().filter_map(|end| end.ball).collect());
            let request = ctx.session.send(&Command::Get(Get { ids, ..Get::default() }))?;
            self.springs.push((request, part));
            return Some(name);
        }
        build(part, true, ctx).then_some(name)
    }

    /// Gives each waiting spring a stiffness that suits its lighter ball, and builds it. That waits
    /// while the user `is_busy` with another gesture, which would be cut into two steps.
    pub fn finish_springs(&mut self, is_busy: bool, ctx: &mut ToolContext) {
        #[derive(Deserialize)]
        struct Balls {
            balls: Vec<BallFields>,
        }
        self.springs.retain_mut(|(request, spring)| {
            if let Some(Balls { balls }) = ctx.session.reply(*request) {
                let mass = balls.iter().filter_map(|ball| Some(ball.mass?.0)).reduce(f64::min);
                let (least, most) = Stiffness::RANGE.into_inner();
                let stiffness = |mass| rounded(STIFFNESS_PER_MASS * mass, 2).clamp(least, most);
                spring.stiffness = mass.map(stiffness).map(Stiffness);
            }
            if spring.stiffness.is_none() {
                return ctx.session.request_status(*request) == RequestStatus::Pending;
            }
            if !is_busy {
                let parts = PartList(vec![spring.clone()]);
                ctx.history.record_step(ctx.session, Command::Build, Build { parts, new: true });
            }
            is_busy
        });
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
            let mass = Units::of(&ctx.snapshot.settings).usual_mass().map(Choice::Value);
            let spawn = Arc::new(SpawnGroup { x, y, mass, ..aimed_velocity(to - from) });
            Some(PartFields { rate: Some(RATE), keep: Some(KEEP), spawn: Some(spawn), ..blank })
        }
        PartKind::Text => {
            let [x, y] = coordinates(end.at).map(|at| Some(Extent::At(at)));
            Some(PartFields { x, y, text: Caption::try_from("Text".to_owned()).ok(), ..blank })
        }
        PartKind::Rod | PartKind::Rope | PartKind::Spring => {
            index(start).or(index(end)).filter(|_| start.ball != end.ball)?;
            let [a, b] = [(start, from), (end, to)]
                .map(|(spot, at)| Some(spot.ball.map_or(End::Point(pair(at)), End::Ball)));
            Some(PartFields { a, b, ..blank })
        }
    }
}

fn build(part: PartFields, new: bool, ctx: &mut ToolContext) -> bool {
    ctx.history
        .record(ctx.session, Command::Build, Build { parts: PartList(vec![part]), new })
        .is_some()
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

    /// How far a rod's fixed end then is from its ball, which stays.
    fn rod_length(&self, to: Pos2) -> Option<Reach> {
        let Design::Link(link @ Link { kind: LinkKind::Rod, .. }) = &self.part.design else {
            return None;
        };
        let ball = link.ends.iter().position(|end| matches!(end, Anchor::Ball(_)))?;
        let length = self.shape.handles()[ball].distance(self.shape_at(to).handles()[1 - ball]);
        Some(Reach(length.into()))
    }

    pub fn send(&mut self, to: Pos2, is_last: bool, ctx: &mut ToolContext) {
        if self.offset(to) != self.sent
            && (is_last || ctx.session.is_due(CommandKind::Build, MOVE_PERIOD))
            && let Some(mut change) = self.shape_at(to).to_change(&self.part)
        {
            self.sent = self.offset(to);
            // While time runs, a rod's fixed end pulls its ball along. Until then it cannot.
            change.length = self.rod_length(to).filter(|_| ctx.session.is_paused());
            build(change, false, ctx);
        }
    }
}
