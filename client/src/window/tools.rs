//! What the pointer does to the world: presses, drags and releases become commands.

mod feedback;
mod grab;
mod options;
mod stroke;

use std::{mem, time::Duration};

use ballpit_protocol::{
    BallId, Command, CommandKind,
    ball::{Choice, SpawnGroup},
    command::{Explode, Pointer, Remove, Spawn},
    quantity::{Coordinate, Reach, Speed, Velocity},
    stream::Snapshot,
};
use egui::{Context, Event, Order, PointerButton, Pos2, Vec2};

pub use self::options::{BRUSH_COLORS, Tool, ToolOptions};
use self::{grab::GrabPrediction, stroke::StrokePrediction};
use super::{batch::Capsule, camera::Camera};
use crate::session::{Session, Severity};

/// The least time between the commands of a drag. Together with cursor updates and the panels'
/// queries, that is about half of a player's rate limit.
const DRAG_PERIOD: Duration = Duration::from_millis(12);
const POUR_PERIOD: Duration = Duration::from_millis(30);
const CURSOR_PERIOD: Duration = Duration::from_millis(45);
/// A press that stays still for this long is not a click: it grabs a ball, or else pours.
const GRAB_AFTER: Duration = Duration::from_millis(220);
const POUR_AFTER: Duration = Duration::from_millis(400);
/// How far a click may move before it is a drag, and how far beside a ball it may land, in points.
const MOUSE: PointerTolerance = PointerTolerance { drag_threshold: 4.0, pick_radius: 10.0 };
const FINGER: PointerTolerance = PointerTolerance { drag_threshold: 8.0, pick_radius: 20.0 };
/// An aimed ball's speed for each px of its arrow, in 1/s: it covers the arrow in a quarter second.
const AIM_RATE: f32 = 4.0;
/// Scrolling by this many points doubles the zoom.
const SCROLL_PER_DOUBLING: f32 = 180.0;

#[derive(Clone, Copy)]
struct PointerTolerance {
    drag_threshold: f32,
    pick_radius: f32,
}

/// What the tools work on, for one frame.
pub struct ToolContext<'a> {
    pub session: &'a mut Session,
    pub camera: &'a mut Camera,
    pub snapshot: &'a Snapshot,
    /// The balls as they are about to be drawn, in the order of `snapshot.balls`.
    pub balls: &'a mut [Capsule],
}

impl ToolContext<'_> {
    /// The ball whose edge is nearest to `at`, if that is within `pick_radius` points.
    fn ball_near(&self, at: Pos2, pick_radius: f32) -> Option<BallId> {
        // `hypot`, and so `distance`, takes several times as long.
        let gaps = self.balls.iter().map(|ball| (ball.from - at).length_sq().sqrt() - ball.radius);
        let (index, gap) = gaps.enumerate().min_by(|a, b| a.1.total_cmp(&b.1))?;
        (gap * self.camera.scale() <= pick_radius).then(|| self.snapshot.balls[index].id)
    }

    fn spawn(&mut self, at: Pos2, group: SpawnGroup) {
        let [x, y] =
            coordinates(self.camera.ball_bounds().clamp(at)).map(|px| Some(Choice::Value(px)));
        self.session
            .send(&Command::Spawn(Spawn::Group(Box::new(SpawnGroup { x, y, ..group })).into()));
    }
}

#[derive(Default)]
enum Gesture {
    #[default]
    None,
    /// A press that is not yet known to be a click or a drag.
    Pressed(Press),
    Grabbing,
    Aiming {
        origin: Pos2,
    },
    Pouring,
    Painting,
    ErasingBalls,
    Panning,
}

#[derive(Clone, Copy)]
struct Press {
    tool: Tool,
    /// Where it began, in the world.
    origin: Pos2,
    since: Duration,
    ball: Option<BallId>,
}

#[derive(Default)]
pub struct Tools {
    pub options: ToolOptions,
    gesture: Gesture,
    /// The button that the gesture began with.
    button: Option<PointerButton>,
    /// Where the pointer is on the screen, while it is over the world or in a gesture.
    pointer: Option<Pos2>,
    by_touch: bool,
    /// Where the others were last told that the pointer is.
    sent_cursor: Option<Pos2>,
    /// The ball that a press would take.
    hovered: Option<BallId>,
    grab: Option<GrabPrediction>,
    stroke: StrokePrediction,
    /// The centre, radius and time of the last explosion.
    blast: Option<(Pos2, f32, Duration)>,
    inspect: Option<BallId>,
}

impl Tools {
    pub fn pick(&mut self, tool: Tool, session: &mut Session) {
        match session.denial(tool.kind()) {
            Some(denial) => session.notify(Severity::Warning, denial),
            None => self.options.tool = tool,
        }
    }

    pub fn undo(&mut self, session: &mut Session) {
        // In the middle of a stroke, the rest of it would join the one before.
        if !matches!(self.gesture, Gesture::Painting) {
            self.stroke = StrokePrediction::default();
            session.send(&Command::Undo(Default::default()));
        }
    }

    pub fn is_busy(&self) -> bool {
        self.button.is_some()
    }

    /// Takes a frame's input. Gives a ball if the user asked to inspect it.
    pub fn update(
        &mut self,
        context: &Context,
        events: &[Event],
        ctx: &mut ToolContext,
    ) -> Option<BallId> {
        let allowed = |tool: &Tool| ctx.session.denial(tool.kind()).is_none();
        if !allowed(&self.options.tool)
            && let Some(tool) = Tool::ALL.into_iter().find(allowed)
        {
            self.options.tool = tool;
        }
        // Events are taken one by one, so that a slow frame loses no part of a quick stroke.
        for event in events {
            self.handle_event(context, event, ctx);
        }
        self.zoom_and_pan(context, ctx);
        self.update_gesture(ctx);
        self.send_cursor(ctx);
        self.inspect.take()
    }

    fn handle_event(&mut self, context: &Context, event: &Event, ctx: &mut ToolContext) {
        let over_world =
            |pos| context.layer_id_at(pos).is_none_or(|layer| layer.order == Order::Background);
        match *event {
            Event::PointerMoved(pos) if self.is_busy() => self.drag(pos, ctx),
            Event::PointerMoved(pos) => self.pointer = over_world(pos).then_some(pos),
            Event::PointerButton { pos, button, pressed: true, .. }
                if !self.is_busy() && over_world(pos) =>
            {
                self.press(pos, button, ctx);
            }
            Event::PointerButton { pos, button, pressed: false, .. }
                if self.button == Some(button) =>
            {
                self.drag(pos, ctx);
                self.release(ctx);
            }
            Event::PointerGone => {
                self.end_gesture(ctx);
                (self.pointer, self.by_touch) = (None, false);
            }
            Event::Touch { phase: egui::TouchPhase::Start, .. } => {
                // A second finger makes it a pinch.
                self.end_gesture(ctx);
                self.by_touch = true;
            }
            Event::Touch { phase: egui::TouchPhase::Cancel, .. } => self.end_gesture(ctx),
            _ => {}
        }
    }

    fn tolerance(&self) -> PointerTolerance {
        if self.by_touch { FINGER } else { MOUSE }
    }

    fn press(&mut self, pos: Pos2, button: PointerButton, ctx: &mut ToolContext) {
        let origin = ctx.camera.to_world(pos);
        let ball = ctx.ball_near(origin, self.tolerance().pick_radius);
        let is_outside = ball.is_none() && !ctx.camera.ball_bounds().contains(origin);
        let tool = match self.options.tool {
            _ if button != PointerButton::Primary => Tool::Inspect,
            Tool::Grab | Tool::Spawn if is_outside => Tool::Inspect,
            tool => tool,
        };
        let press = Press { tool, origin, since: ctx.session.now(), ball };
        (self.gesture, self.button, self.pointer) =
            (Gesture::Pressed(press), Some(button), Some(pos));
        self.options.count_press();
        // With these tools a click is only a short drag. A finger, though, may be the start of a
        // pinch.
        if tool.has_size() && !self.by_touch {
            self.begin_drag(press, ctx);
        }
    }

    fn drag(&mut self, pos: Pos2, ctx: &mut ToolContext) {
        let mut moved = pos - self.pointer.replace(pos).unwrap_or(pos);
        if let Gesture::Pressed(press) = self.gesture {
            moved = pos - ctx.camera.to_screen() * press.origin;
            if moved.length() > self.tolerance().drag_threshold {
                self.begin_drag(press, ctx);
            }
        }
        match self.gesture {
            Gesture::Painting => self.stroke.extend(ctx.camera.to_world(pos)),
            Gesture::Panning => ctx.camera.pan(moved),
            _ => {}
        }
    }

    /// Turns a press into the drag of its tool.
    fn begin_drag(&mut self, Press { tool, origin, ball, .. }: Press, ctx: &mut ToolContext) {
        self.gesture = match (tool, ball) {
            (Tool::Grab, Some(ball)) => {
                self.grab = Some(GrabPrediction::new(ball, ctx.session.now()));
                Gesture::Grabbing
            }
            (Tool::Grab | Tool::Spawn, _) => Gesture::Aiming { origin },
            (Tool::Erase, _) if self.options.erases_balls => Gesture::ErasingBalls,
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
        };
    }

    fn release(&mut self, ctx: &mut ToolContext) {
        match self.gesture {
            Gesture::Pressed(Press { tool: Tool::Grab | Tool::Spawn, origin, .. }) => {
                ctx.spawn(origin, SpawnGroup::default());
            }
            Gesture::Pressed(Press { tool: Tool::Inspect, ball, .. }) => self.inspect = ball,
            Gesture::Pressed(press) => {
                self.begin_drag(press, ctx);
                self.update_gesture(ctx);
            }
            Gesture::Aiming { origin } => {
                let aim = self.pointer.map_or(origin, |pos| ctx.camera.to_world(pos)) - origin;
                let [vx, vy] =
                    [aim.x, aim.y].map(|px| Some(Choice::Value(Velocity((px * AIM_RATE).into()))));
                ctx.spawn(origin, SpawnGroup { vx, vy, ..SpawnGroup::default() });
            }
            _ => {}
        }
        self.end_gesture(ctx);
    }

    /// Ends the gesture, and starts nothing more.
    fn end_gesture(&mut self, ctx: &mut ToolContext) {
        self.button = None;
        match mem::take(&mut self.gesture) {
            Gesture::Grabbing => {
                if let Some((grab, pos)) = self.grab.as_mut().zip(self.pointer) {
                    grab.release(ctx.camera.to_world(pos), ctx);
                }
                // This is sent even after a refusal, since a later `grab` of the drag may have been
                // accepted.
                if ctx.session.denial(CommandKind::Release).is_none() {
                    ctx.session.send(&Command::Release);
                }
            }
            Gesture::Painting => self.stroke.send(ctx.session),
            _ => {}
        }
    }

    /// Does the work that a gesture has in each frame, whether the pointer has moved or not.
    fn update_gesture(&mut self, ctx: &mut ToolContext) {
        let at = self.pointer.map(|pos| ctx.camera.to_world(pos));
        if let Gesture::Pressed(press) = self.gesture {
            let held = ctx.session.now() - press.since;
            match (press.tool, press.ball) {
                (Tool::Grab, Some(_)) | (Tool::Draw | Tool::Erase, _) if held >= GRAB_AFTER => {
                    self.begin_drag(press, ctx);
                }
                (Tool::Grab | Tool::Spawn, _) if held >= POUR_AFTER => {
                    self.gesture = Gesture::Pouring
                }
                _ => {}
            }
        }
        let is_due = |kind, period| ctx.session.is_due(kind, period);
        match (&self.gesture, at) {
            (Gesture::Painting, _) if is_due(CommandKind::Paint, DRAG_PERIOD) => {
                self.stroke.send(ctx.session)
            }
            (Gesture::Pouring, Some(at)) if is_due(CommandKind::Spawn, POUR_PERIOD) => {
                let scatter = f64::from(ctx.camera.world().height()).min(10_000.0) / 6.0;
                let speed = Some(Choice::Range(Speed(0.0), Speed(scatter)));
                ctx.spawn(at, SpawnGroup { speed, ..SpawnGroup::default() });
            }
            (Gesture::ErasingBalls, Some(at)) if is_due(CommandKind::Remove, DRAG_PERIOD) => {
                let ([x, y], radius) = (coordinates(at), self.options.radius(ctx.camera));
                ctx.session.send(&Command::Remove(
                    Remove::Within { x, y, radius: Reach(radius.into()) }.into(),
                ));
            }
            _ => {}
        }
        self.grab.take_if(|grab| !grab.update(at, ctx));
        self.stroke.drop_confirmed(ctx.session);
        self.hovered = match (&self.gesture, self.options.tool) {
            (Gesture::Pressed(Press { tool: Tool::Grab | Tool::Inspect, ball, .. }), _) => *ball,
            (Gesture::None, Tool::Grab | Tool::Inspect) => {
                at.and_then(|at| ctx.ball_near(at, self.tolerance().pick_radius))
            }
            _ => None,
        };
    }

    fn explode(&mut self, at: Pos2, ctx: &mut ToolContext) {
        let ([x, y], radius) = (coordinates(at), self.options.radius(ctx.camera));
        // A fixed multiple of the radius looks the same in a world of any size.
        let speed = Speed(f64::from(7.0 * radius).min(*Speed::RANGE.end()));
        let explode = Explode { x, y, radius: Reach(radius.into()), speed };
        if ctx.session.send(&Command::Explode(explode)).is_some() {
            self.blast = Some((at, radius, ctx.session.now()));
        }
    }

    /// Zooms with the wheel, and zooms and pans with two fingers.
    fn zoom_and_pan(&self, context: &Context, ctx: &mut ToolContext) {
        let (scroll, pinch) =
            context.input(|input| (input.smooth_scroll_delta, input.multi_touch()));
        if let Some(pinch) = pinch {
            ctx.camera.pan(pinch.translation_delta);
            ctx.camera.zoom(pinch.zoom_delta, pinch.center_pos);
        } else if let Some(pointer) = self.pointer.filter(|_| scroll != Vec2::ZERO) {
            ctx.camera.pan(scroll * Vec2::X);
            ctx.camera.zoom((scroll.y / SCROLL_PER_DOUBLING).exp2(), pointer);
        }
    }

    fn send_cursor(&mut self, ctx: &mut ToolContext) {
        let at = self.pointer.map(|pos| ctx.camera.to_world(pos).round());
        let at = at.filter(|&at| self.is_busy() || ctx.camera.ball_bounds().contains(at));
        if at != self.sent_cursor && ctx.session.is_due(CommandKind::Cursor, CURSOR_PERIOD) {
            let (x, y) = at.map(|at| coordinates(at).into()).unzip();
            ctx.session.send(&Command::Cursor(Pointer { x, y }));
            self.sent_cursor = at;
        }
    }
}

/// Rounds to a sixteenth of a px, which is finer than the stream and short in JSON.
fn coordinates(at: Pos2) -> [Coordinate; 2] {
    let (least, most) = Coordinate::RANGE.into_inner();
    [at.x, at.y].map(|px| Coordinate(((f64::from(px) * 16.0).round() / 16.0).clamp(least, most)))
}
