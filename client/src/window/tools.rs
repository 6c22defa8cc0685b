//! What the pointer does to the world: presses, drags and releases become commands.

mod ball_eraser;
mod build;
mod context;
mod feedback;
mod geometry;
mod grab;
mod key_pointer;
mod options;
pub mod part_shape;
mod pointer;
mod stroke;
mod throw;

use std::{mem, time::Duration};

use ballpit_protocol::{
    BallId, Command, CommandKind,
    ball::{Choice, SpawnGroup},
    command::{self, Explode},
    part::PartKind,
    quantity::{Reach, Speed},
};
use egui::{Context, Event, PointerButton, Pos2, Vec2};

use self::{
    ball_eraser::BallEraser,
    build::{Builder, PartDrag, Spot},
    geometry::{aimed_velocity, coordinates, distance_to_line, snap_to_axes},
    grab::GrabPrediction,
    pointer::{Pointer, PointerEvent},
    stroke::StrokePrediction,
    throw::PointerPath,
};
pub use self::{
    build::instruction,
    context::ToolContext,
    feedback::draw_selection,
    options::{BRUSH_COLORS, Tool, ToolOptions},
};
use super::{measurements::Subject, units::Units};
use crate::session::{RequestId, Severity};

/// The least time between the commands of a drag. Together with cursor updates and the panels'
/// queries, that is about half of a player's rate limit.
const DRAG_PERIOD: Duration = Duration::from_millis(12);
const POUR_PERIOD: Duration = Duration::from_millis(30);
const CURSOR_PERIOD: Duration = Duration::from_millis(45);
/// A press that stays still for this long is not a click: it grabs a ball, or else pours.
const GRAB_AFTER: Duration = Duration::from_millis(220);
const POUR_AFTER: Duration = Duration::from_millis(400);

#[derive(Default)]
enum Gesture {
    #[default]
    None,
    /// A press that is not yet known to be a click or a drag.
    Pressed(Press),
    Grabbing,
    Aiming(Pos2),
    Pouring,
    Painting,
    ErasingBalls,
    Panning,
    Placing(Spot),
    Moving(PartDrag),
}

#[derive(Clone)]
struct Press {
    tool: Tool,
    /// Where it began, in the world.
    origin: Pos2,
    since: Duration,
    target: Target,
}

/// What a press takes hold of.
#[derive(Clone, Default)]
enum Target {
    #[default]
    Nothing,
    Ball(BallId),
    Part(PartDrag),
}

impl Target {
    fn ball(&self) -> Option<BallId> {
        if let Self::Ball(id) = self { Some(*id) } else { None }
    }
}

#[derive(Default)]
pub struct Tools {
    pub options: ToolOptions,
    pointer: Pointer,
    gesture: Gesture,
    /// Where the pointer has been during this gesture, in the world.
    path: PointerPath,
    last_frame: Duration,
    /// Where the others were last told that the pointer is.
    sent_cursor: Option<Pos2>,
    /// What a press would take.
    hovered: Target,
    grab: Option<GrabPrediction>,
    stroke: StrokePrediction,
    eraser: BallEraser,
    builder: Builder,
    /// The centre, radius and time of the last explosion.
    blast: Option<(Pos2, f32, Duration)>,
    inspect: Option<Inspection>,
}

/// What the user has asked to see in the inspector.
pub struct Inspection {
    pub subject: Subject,
    /// A text that has just been placed is no use until it has been typed.
    pub is_new_text: bool,
}

impl Tools {
    /// Stops showing the unconfirmed strokes from the request `since` on, or all, as they are about to
    /// be void.
    pub fn forget_strokes(&mut self, since: Option<RequestId>) {
        if !matches!(self.gesture, Gesture::Painting) {
            self.stroke.forget(since);
        }
    }

    pub fn is_busy(&self) -> bool {
        self.pointer.button.is_some()
    }

    /// Takes a frame's input, with its keys if `has_keys`. Gives what the user asked to inspect.
    pub fn update(
        &mut self,
        context: &Context,
        events: &[Event],
        has_keys: bool,
        ctx: &mut ToolContext,
    ) -> Option<Inspection> {
        let mut all = Vec::with_capacity(events.len());
        for event in events {
            let is_press = matches!(event, Event::Key { pressed: true, .. });
            let Pointer { keys, position, .. } = &mut self.pointer;
            let translated =
                (has_keys || !is_press).then(|| keys.translate(event, *position, ctx.camera));
            all.push(translated.flatten().unwrap_or_else(|| event.clone()));
        }
        all.extend(
            context.input(|it| has_keys.then(|| self.pointer.keys.glide(it, ctx.camera))).flatten(),
        );

        // Events are taken one by one, so that a slow frame loses no part of a quick gesture.
        let now = ctx.session.now();
        let times = pointer::event_times(&all, mem::replace(&mut self.last_frame, now), now);
        for (event, time) in all.iter().zip(times) {
            for event in self.pointer.interpret(context, event) {
                self.handle(event, time, ctx);
            }
        }
        self.pointer.zoom_and_pan(context, ctx.camera);
        self.update_gesture(ctx);
        self.send_cursor(ctx);
        self.inspect.take()
    }

    /// Where the pointer is in the world.
    fn at(&self, ctx: &ToolContext) -> Option<Pos2> {
        self.pointer.position.map(|pos| ctx.camera.to_world(pos))
    }

    fn handle(&mut self, event: PointerEvent, time: Duration, ctx: &mut ToolContext) {
        match event {
            PointerEvent::Press(pos, button) => {
                self.path = PointerPath::default();
                self.path.record(time, ctx.camera.to_world(pos));
                self.press(ctx.camera.to_world(pos), button, ctx);
            }
            PointerEvent::Drag { to, by } => {
                self.path.record(time, ctx.camera.to_world(to));
                self.drag(to, by, ctx);
            }
            PointerEvent::Release => self.release(ctx),
            PointerEvent::Cancel => self.end_gesture(Vec2::ZERO, ctx),
        }
    }

    /// What a press of `tool` at `at` would take hold of.
    fn target(&self, tool: Tool, at: Pos2, ctx: &ToolContext) -> Target {
        let reach = self.pointer.tolerance().pick_radius;
        let links = tool == Tool::Build && build::is_link(self.options.part);
        let takes_balls = links || matches!(tool, Tool::Grab | Tool::Inspect);
        let ball = takes_balls.then(|| ctx.ball_near(at, reach)).flatten();
        let part = match tool {
            Tool::Build | Tool::Inspect => ctx.part_near(at, reach, |_| true),
            Tool::Grab => ctx.part_near(at, reach, |part| part.design.kind() == PartKind::Wall),
            _ => None,
        };
        match (ball, part) {
            (Some(ball), part)
                if part.as_ref().is_none_or(|part| ball.gap <= part.gap || links) =>
            {
                Target::Ball(ball.found)
            }
            (_, Some(context::Hit { found: (part, shape), .. })) => {
                let is_near = |handle: &Pos2| handle.distance(at) * ctx.camera.scale() <= reach;
                let handle =
                    shape.handles().iter().position(is_near).filter(|_| tool == Tool::Build);
                // A new part may start where another ends, unless that one is being edited.
                let is_selected = ctx.selected == Some(&Subject::Part(part.name.clone()));
                if handle.is_some() && !is_selected {
                    return Target::Nothing;
                }
                Target::Part(PartDrag { part, shape, origin: at, handle, sent: Vec2::ZERO })
            }
            _ => Target::Nothing,
        }
    }

    fn press(&mut self, origin: Pos2, button: PointerButton, ctx: &mut ToolContext) {
        let mut tool =
            if button == PointerButton::Primary { self.options.tool } else { Tool::Inspect };
        let mut target = self.target(tool, origin, ctx);
        let spawns = matches!((tool, &target), (Tool::Grab | Tool::Spawn, Target::Nothing));
        let kind = match target {
            _ if spawns => CommandKind::Spawn,
            Target::Part(_) => CommandKind::Build,
            _ => self.options.kind(tool),
        };
        let is_outside = spawns && !ctx.camera.ball_bounds().contains(origin);
        let denial = ctx.session.denial(kind).filter(|_| !is_outside && tool != Tool::Inspect);
        if is_outside || denial.is_some() {
            denial.into_iter().for_each(|denial| ctx.session.notify(Severity::Warning, denial));
            (tool, target) = (Tool::Inspect, self.target(Tool::Inspect, origin, ctx));
        }
        let press = Press { tool, origin, since: ctx.session.now(), target };
        self.options.count_press();
        ctx.history.begin_step();
        // With these tools a click is only a short drag. A finger, though, may be the start of a
        // pinch.
        if tool.has_size() && !self.pointer.is_finger {
            self.begin_drag(press, ctx);
        } else {
            self.gesture = Gesture::Pressed(press);
        }
    }

    fn drag(&mut self, to: Pos2, mut by: Vec2, ctx: &mut ToolContext) {
        if let Gesture::Pressed(press) = &self.gesture {
            by = to - ctx.camera.to_screen() * press.origin;
            if by.length() > self.pointer.tolerance().drag_threshold {
                self.begin_drag(press.clone(), ctx);
            }
        }
        match self.gesture {
            Gesture::Painting => self.stroke.extend(ctx.camera.to_world(to)),
            Gesture::ErasingBalls => self.eraser.extend(ctx.camera.to_world(to)),
            Gesture::Panning => ctx.camera.pan(by),
            _ => {}
        }
    }

    /// Turns a press into the drag of its tool.
    fn begin_drag(&mut self, Press { tool, origin, target, .. }: Press, ctx: &mut ToolContext) {
        self.gesture = match (tool, target) {
            (Tool::Grab, Target::Ball(ball)) => {
                self.grab = Some(GrabPrediction::new(ball, ctx.session.now()));
                Gesture::Grabbing
            }
            (Tool::Grab | Tool::Build, Target::Part(drag)) => Gesture::Moving(drag),
            (Tool::Grab | Tool::Spawn, _) => Gesture::Aiming(origin),
            (Tool::Erase, _) if self.options.erases_balls => {
                self.eraser.extend(origin);
                Gesture::ErasingBalls
            }
            (Tool::Draw | Tool::Erase, _) => {
                if origin.y < 0.0 && ctx.camera.ball_bounds().contains(origin) {
                    ctx.session.notify(Severity::Warning, "terrain stays below the dashed line");
                }
                self.stroke.begin(origin, self.options.brush(ctx.camera));
                Gesture::Painting
            }
            (Tool::Explode, _) => {
                self.explode(origin, ctx);
                Gesture::None
            }
            (Tool::Inspect, _) => Gesture::Panning,
            (Tool::Build, target) => Gesture::Placing(Spot { at: origin, ball: target.ball() }),
        };
    }

    fn release(&mut self, ctx: &mut ToolContext) {
        let inspect = |subject| Inspection { subject, is_new_text: false };
        if let Gesture::Pressed(press) = &self.gesture {
            match (press.tool, &press.target) {
                (Tool::Grab | Tool::Spawn, _) => {
                    self.spawn(press.origin, SpawnGroup::default(), ctx);
                }
                (Tool::Inspect | Tool::Build, Target::Part(drag)) => {
                    self.inspect = Some(inspect(Subject::Part(drag.part.name.clone())));
                }
                (Tool::Inspect, target) => {
                    let zone = || ctx.zone_around(press.origin).map(Subject::Part);
                    self.inspect = target.ball().map(Subject::Ball).or_else(zone).map(inspect);
                }
                _ => {
                    self.pointer.position = Some(ctx.camera.to_screen() * press.origin);
                    self.begin_drag(press.clone(), ctx);
                }
            }
        }
        match (&self.gesture, self.at(ctx)) {
            (&Gesture::Aiming(origin), Some(at)) => {
                self.spawn(origin, aimed_velocity(snap_to_axes(at - origin)), ctx);
            }
            (&Gesture::Placing(start), Some(at)) => {
                let at =
                    if at.distance(start.at) * ctx.camera.scale() < 1.0 { start.at } else { at };
                let (kind, ball) = (self.options.part, self.target(Tool::Build, at, ctx).ball());
                let name = self.builder.place(kind, [start, Spot { at, ball }], ctx);
                let text = name.filter(|_| kind == PartKind::Text).map(Subject::Part);
                self.inspect = text.map(|subject| Inspection { subject, is_new_text: true });
            }
            _ => {}
        }
        self.end_gesture(self.path.throw(), ctx);
    }

    /// Ends the gesture, and starts nothing more. `throw` is the hand's velocity, in px/s.
    fn end_gesture(&mut self, throw: Vec2, ctx: &mut ToolContext) {
        match (mem::take(&mut self.gesture), self.at(ctx)) {
            (Gesture::Grabbing, at) => grab::release(self.grab.as_mut(), at, throw, ctx),
            (Gesture::Painting, _) => self.stroke.send(ctx),
            (Gesture::ErasingBalls, _) => {
                self.eraser.sweep(self.options.radius(ctx.camera), ctx);
                self.eraser.lift();
            }
            (Gesture::Moving(mut drag), Some(at)) => drag.send(at, true, ctx),
            _ => {}
        }
    }

    /// Does the work that a gesture has in each frame, whether the pointer has moved or not.
    fn update_gesture(&mut self, ctx: &mut ToolContext) {
        let (at, now) = (self.at(ctx), ctx.session.now());
        if let Gesture::Pressed(press) = &self.gesture {
            match (press.tool, &press.target) {
                (Tool::Grab, Target::Ball(_) | Target::Part(_)) | (Tool::Draw | Tool::Erase, _)
                    if now >= press.since + GRAB_AFTER =>
                {
                    self.begin_drag(press.clone(), ctx);
                }
                (Tool::Grab | Tool::Spawn, _) if now >= press.since + POUR_AFTER => {
                    self.gesture = Gesture::Pouring
                }
                _ => {}
            }
        }
        at.filter(|_| self.is_busy()).into_iter().for_each(|at| self.path.record(now, at));
        let is_due = |kind, period| ctx.session.is_due(kind, period);
        match (&mut self.gesture, at) {
            (Gesture::Painting, _) if is_due(CommandKind::Paint, DRAG_PERIOD) => {
                self.stroke.send(ctx)
            }
            (Gesture::Pouring, Some(at)) if is_due(CommandKind::Spawn, POUR_PERIOD) => {
                let scatter = f64::from(ctx.camera.world().height()).min(10_000.0) / 6.0;
                let speed = Some(Choice::Range(Speed(0.0), Speed(scatter)));
                self.spawn(at, SpawnGroup { speed, ..SpawnGroup::default() }, ctx);
            }
            (Gesture::ErasingBalls, _) => self.eraser.sweep(self.options.radius(ctx.camera), ctx),
            (Gesture::Moving(drag), Some(at)) => drag.send(at, false, ctx),
            _ => {}
        }
        self.eraser.send(ctx);
        self.builder.finish_springs(self.is_busy(), ctx);
        self.grab.take_if(|grab| !grab.update(at, ctx));
        self.stroke.reconcile(ctx, matches!(self.gesture, Gesture::None));
        self.hovered = match (&self.gesture, at) {
            (Gesture::Pressed(press), _) => press.target.clone(),
            (Gesture::None, Some(at)) => self.target(self.options.tool, at, ctx),
            (Gesture::Placing(_), Some(at)) => {
                self.target(Tool::Build, at, ctx).ball().map_or(Target::Nothing, Target::Ball)
            }
            _ => Target::Nothing,
        };
    }

    fn spawn(&self, at: Pos2, group: SpawnGroup, ctx: &mut ToolContext) {
        ctx.spawn(at, self.options.new_ball(group, Units::of(&ctx.snapshot.settings)));
    }

    fn explode(&mut self, at: Pos2, ctx: &mut ToolContext) {
        let ([x, y], radius) = (coordinates(at), self.options.radius(ctx.camera));
        // A fixed multiple of the radius looks the same in a world of any size.
        let speed = Speed(f64::from(7.0 * radius).min(*Speed::RANGE.end()));
        let explode = Explode { x, y, radius: Reach(radius.into()), speed, undoable: true };
        if ctx.history.record_with(ctx.session, |_| Command::Explode(explode)).is_some() {
            self.blast = Some((at, radius, ctx.session.now()));
        }
    }

    fn send_cursor(&mut self, ctx: &mut ToolContext) {
        let at = self.at(ctx).map(Pos2::round);
        let at = at.filter(|&at| self.is_busy() || ctx.camera.ball_bounds().contains(at));
        if at != self.sent_cursor && ctx.session.is_due(CommandKind::Cursor, CURSOR_PERIOD) {
            let (x, y) = at.map(|at| coordinates(at).into()).unzip();
            ctx.session.send(&Command::Cursor(command::Pointer { x, y }));
            self.sent_cursor = at;
        }
    }
}
