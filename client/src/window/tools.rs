//! What the pointer does to the world: presses, drags and releases become commands.

mod hold;
mod kit;
mod marks;
mod sketch;

use std::{mem, time::Duration};

use ballpit_protocol::{
    BallId, Command, CommandKind,
    ball::{Choice, SpawnGroup},
    command::{Explode, Pointer, Remove, Spawn},
    quantity::{Coordinate, Reach, Speed, Velocity},
    stream::Snapshot,
};
use egui::{Context, Event, Order, PointerButton, Pos2, Vec2};

pub use self::kit::{INKS, Kit, Tool};
use self::{hold::Hold, sketch::Sketch};
use super::{camera::Camera, paint::Capsule};
use crate::session::{Session, Tone};

/// The least time between the commands of a drag. With the pointer's and the panels' own, that
/// is about half of what a player may send.
const DRAG_PERIOD: Duration = Duration::from_millis(12);
const POUR_PERIOD: Duration = Duration::from_millis(30);
const CURSOR_PERIOD: Duration = Duration::from_millis(45);
/// A press that stays put for this long is no click: it takes hold of a ball, or else pours.
const HOLD_AFTER: Duration = Duration::from_millis(220);
const POUR_AFTER: Duration = Duration::from_millis(400);
/// In points: how far a click may wander, and how far beside a ball it may land.
const MOUSE: Precision = Precision { wander: 4.0, miss: 10.0 };
const FINGER: Precision = Precision { wander: 8.0, miss: 20.0 };
/// In 1/s: an aimed ball covers the length of its arrow in a quarter of a second.
const AIM_RATE: f32 = 4.0;
/// Scrolling by this many points doubles the zoom.
const SCROLL_PER_DOUBLING: f32 = 180.0;

#[derive(Clone, Copy)]
struct Precision {
    wander: f32,
    miss: f32,
}

/// What the tools work on, for one frame.
pub struct Workbench<'a> {
    pub session: &'a mut Session,
    pub camera: &'a mut Camera,
    pub snapshot: &'a Snapshot,
    /// As they are about to be drawn, in the order of the snapshot's roster.
    pub balls: &'a mut [Capsule],
}

impl Workbench<'_> {
    /// The ball whose edge is nearest to `at`, if that is within `miss` points.
    fn ball_near(&self, at: Pos2, miss: f32) -> Option<BallId> {
        // `hypot`, and so `distance`, takes several times as long.
        let gaps = self.balls.iter().map(|ball| (ball.from - at).length_sq().sqrt() - ball.radius);
        let (index, gap) = gaps.enumerate().min_by(|a, b| a.1.total_cmp(&b.1))?;
        (gap * self.camera.scale() <= miss).then(|| self.snapshot.balls[index].id)
    }

    fn spawn(&mut self, at: Pos2, group: SpawnGroup) {
        let [x, y] = coordinates(self.camera.air().clamp(at)).map(|px| Some(Choice::Value(px)));
        self.session.send(&Command::Spawn(Spawn::Group(Box::new(SpawnGroup { x, y, ..group }))));
    }
}

#[derive(Default)]
enum Gesture {
    #[default]
    None,
    /// Not yet known to be a click or a drag.
    Pressed(Press),
    Holding,
    Aiming {
        origin: Pos2,
    },
    Pouring,
    Painting,
    /// Erasing balls.
    Sweeping,
    Panning,
}

#[derive(Clone, Copy)]
struct Press {
    tool: Tool,
    /// In the world.
    origin: Pos2,
    since: Duration,
    ball: Option<BallId>,
}

#[derive(Default)]
pub struct Toolbox {
    pub kit: Kit,
    gesture: Gesture,
    /// The button that the gesture began with.
    button: Option<PointerButton>,
    /// On the screen, while it is over the world or in a gesture.
    pointer: Option<Pos2>,
    by_touch: bool,
    /// Where the others were last told that the pointer is.
    shared: Option<Pos2>,
    /// The ball that a press would take.
    hovered: Option<BallId>,
    hold: Option<Hold>,
    sketch: Sketch,
    /// The last explosion: where, how far, and when.
    blast: Option<(Pos2, f32, Duration)>,
    inspect: Option<BallId>,
}

impl Toolbox {
    pub fn pick(&mut self, tool: Tool, session: &mut Session) {
        match session.obstacle(tool.kind()) {
            Some(obstacle) => session.notify(Tone::Trouble, obstacle),
            None => self.kit.tool = tool,
        }
    }

    pub fn undo(&mut self, session: &mut Session) {
        // In the middle of a stroke, the rest of it would join the one before.
        if !matches!(self.gesture, Gesture::Painting) {
            self.sketch = Sketch::default();
            session.send(&Command::Undo);
        }
    }

    pub fn is_busy(&self) -> bool {
        self.button.is_some()
    }

    /// Takes a frame's input. Gives a ball if the user asked to inspect it.
    pub fn work(
        &mut self,
        context: &Context,
        events: &[Event],
        bench: &mut Workbench,
    ) -> Option<BallId> {
        let allowed = |tool: &Tool| bench.session.obstacle(tool.kind()).is_none();
        if !allowed(&self.kit.tool)
            && let Some(tool) = Tool::ALL.into_iter().find(allowed)
        {
            self.kit.tool = tool;
        }
        // One by one, so that a slow frame loses no part of a quick stroke.
        for event in events {
            self.take(context, event, bench);
        }
        self.steer(context, bench);
        self.carry_on(bench);
        self.share_pointer(bench);
        self.inspect.take()
    }

    fn take(&mut self, context: &Context, event: &Event, bench: &mut Workbench) {
        let over_world =
            |pos| context.layer_id_at(pos).is_none_or(|layer| layer.order == Order::Background);
        match *event {
            Event::PointerMoved(pos) if self.is_busy() => self.drag(pos, bench),
            Event::PointerMoved(pos) => self.pointer = over_world(pos).then_some(pos),
            Event::PointerButton { pos, button, pressed: true, .. }
                if !self.is_busy() && over_world(pos) =>
            {
                self.press(pos, button, bench);
            }
            Event::PointerButton { pos, button, pressed: false, .. }
                if self.button == Some(button) =>
            {
                self.drag(pos, bench);
                self.release(bench);
            }
            Event::PointerGone => {
                self.abandon(bench);
                (self.pointer, self.by_touch) = (None, false);
            }
            Event::Touch { phase: egui::TouchPhase::Start, .. } => {
                // A second finger makes it a pinch.
                self.abandon(bench);
                self.by_touch = true;
            }
            Event::Touch { phase: egui::TouchPhase::Cancel, .. } => self.abandon(bench),
            _ => {}
        }
    }

    fn precision(&self) -> Precision {
        if self.by_touch { FINGER } else { MOUSE }
    }

    fn press(&mut self, pos: Pos2, button: PointerButton, bench: &mut Workbench) {
        let origin = bench.camera.to_world(pos);
        let ball = bench.ball_near(origin, self.precision().miss);
        let beside = ball.is_none() && !bench.camera.air().contains(origin);
        let tool = match self.kit.tool {
            _ if button != PointerButton::Primary => Tool::Inspect,
            Tool::Hand | Tool::Spawn if beside => Tool::Inspect,
            tool => tool,
        };
        let press = Press { tool, origin, since: bench.session.now(), ball };
        (self.gesture, self.button, self.pointer) =
            (Gesture::Pressed(press), Some(button), Some(pos));
        self.kit.count_press();
        // With these a click is only a short drag. A finger, though, may be the start of a pinch.
        if tool.has_size() && !self.by_touch {
            self.begin(press, bench);
        }
    }

    fn drag(&mut self, pos: Pos2, bench: &mut Workbench) {
        let mut moved = pos - self.pointer.replace(pos).unwrap_or(pos);
        if let Gesture::Pressed(press) = self.gesture {
            moved = pos - bench.camera.to_screen() * press.origin;
            if moved.length() > self.precision().wander {
                self.begin(press, bench);
            }
        }
        match self.gesture {
            Gesture::Painting => self.sketch.extend(bench.camera.to_world(pos)),
            Gesture::Panning => bench.camera.pan(moved),
            _ => {}
        }
    }

    /// Turns a press into the drag of its tool.
    fn begin(&mut self, Press { tool, origin, ball, .. }: Press, bench: &mut Workbench) {
        self.gesture = match (tool, ball) {
            (Tool::Hand, Some(ball)) => {
                self.hold = Some(Hold::new(ball, bench.session.now()));
                Gesture::Holding
            }
            (Tool::Hand | Tool::Spawn, _) => Gesture::Aiming { origin },
            (Tool::Erase, _) if self.kit.erases_balls => Gesture::Sweeping,
            (Tool::Draw | Tool::Erase, _) => {
                if origin.y < 0.0 && bench.camera.air().contains(origin) {
                    bench.session.notify(Tone::Trouble, "ground stays below the dashed line");
                }
                self.sketch.begin(origin, self.kit.brush(bench.camera));
                Gesture::Painting
            }
            (Tool::Explode, _) => {
                self.explode(origin, bench);
                Gesture::None
            }
            (Tool::Inspect, _) => Gesture::Panning,
        };
    }

    fn release(&mut self, bench: &mut Workbench) {
        match self.gesture {
            Gesture::Pressed(Press { tool: Tool::Hand | Tool::Spawn, origin, .. }) => {
                bench.spawn(origin, SpawnGroup::default());
            }
            Gesture::Pressed(Press { tool: Tool::Inspect, ball, .. }) => self.inspect = ball,
            Gesture::Pressed(press) => {
                self.begin(press, bench);
                self.carry_on(bench);
            }
            Gesture::Aiming { origin } => {
                let aim = self.pointer.map_or(origin, |pos| bench.camera.to_world(pos)) - origin;
                let [vx, vy] =
                    [aim.x, aim.y].map(|px| Some(Choice::Value(Velocity((px * AIM_RATE).into()))));
                bench.spawn(origin, SpawnGroup { vx, vy, ..SpawnGroup::default() });
            }
            _ => {}
        }
        self.abandon(bench);
    }

    /// Ends the gesture, and starts nothing more.
    fn abandon(&mut self, bench: &mut Workbench) {
        self.button = None;
        match mem::take(&mut self.gesture) {
            Gesture::Holding => {
                if let Some((hold, pos)) = self.hold.as_mut().zip(self.pointer) {
                    hold.let_go(bench.camera.to_world(pos), bench);
                }
                // Also after a refusal: a later `grab` of the same drag may have got through.
                if bench.session.obstacle(CommandKind::Release).is_none() {
                    bench.session.send(&Command::Release);
                }
            }
            Gesture::Painting => self.sketch.send(bench.session),
            _ => {}
        }
    }

    /// Does what a gesture does with each frame, whether the pointer has moved or not.
    fn carry_on(&mut self, bench: &mut Workbench) {
        let at = self.pointer.map(|pos| bench.camera.to_world(pos));
        if let Gesture::Pressed(press) = self.gesture {
            let held = bench.session.now() - press.since;
            match (press.tool, press.ball) {
                (Tool::Hand, Some(_)) | (Tool::Draw | Tool::Erase, _) if held >= HOLD_AFTER => {
                    self.begin(press, bench);
                }
                (Tool::Hand | Tool::Spawn, _) if held >= POUR_AFTER => {
                    self.gesture = Gesture::Pouring
                }
                _ => {}
            }
        }
        let is_due = |verb, period| bench.session.is_due(verb, period);
        match (&self.gesture, at) {
            (Gesture::Painting, _) if is_due(CommandKind::Paint, DRAG_PERIOD) => {
                self.sketch.send(bench.session)
            }
            (Gesture::Pouring, Some(at)) if is_due(CommandKind::Spawn, POUR_PERIOD) => {
                let scatter = f64::from(bench.camera.world().height()).min(10_000.0) / 6.0;
                let speed = Some(Choice::Range(Speed(0.0), Speed(scatter)));
                bench.spawn(at, SpawnGroup { speed, ..SpawnGroup::default() });
            }
            (Gesture::Sweeping, Some(at)) if is_due(CommandKind::Remove, DRAG_PERIOD) => {
                let ([x, y], reach) = (coordinates(at), self.kit.reach(bench.camera));
                bench.session.send(&Command::Remove(Remove::Within {
                    x,
                    y,
                    radius: Reach(reach.into()),
                }));
            }
            _ => {}
        }
        self.hold.take_if(|hold| !hold.carry(at, bench));
        self.sketch.forget_what_shows(bench.session);
        self.hovered = match (&self.gesture, self.kit.tool) {
            (Gesture::Pressed(Press { tool: Tool::Hand | Tool::Inspect, ball, .. }), _) => *ball,
            (Gesture::None, Tool::Hand | Tool::Inspect) => {
                at.and_then(|at| bench.ball_near(at, self.precision().miss))
            }
            _ => None,
        };
    }

    fn explode(&mut self, at: Pos2, bench: &mut Workbench) {
        let ([x, y], reach) = (coordinates(at), self.kit.reach(bench.camera));
        // A fixed multiple of the reach looks the same in a world of any size.
        let speed = Speed(f64::from(7.0 * reach).min(*Speed::RANGE.end()));
        let explode = Explode { x, y, radius: Reach(reach.into()), speed };
        if bench.session.send(&Command::Explode(explode)).is_some() {
            self.blast = Some((at, reach, bench.session.now()));
        }
    }

    /// Zooms with the wheel, and zooms and pans with two fingers.
    fn steer(&self, context: &Context, bench: &mut Workbench) {
        let (scroll, pinch) =
            context.input(|input| (input.smooth_scroll_delta, input.multi_touch()));
        if let Some(pinch) = pinch {
            bench.camera.pan(pinch.translation_delta);
            bench.camera.zoom(pinch.zoom_delta, pinch.center_pos);
        } else if let Some(pointer) = self.pointer.filter(|_| scroll != Vec2::ZERO) {
            bench.camera.pan(scroll * Vec2::X);
            bench.camera.zoom((scroll.y / SCROLL_PER_DOUBLING).exp2(), pointer);
        }
    }

    fn share_pointer(&mut self, bench: &mut Workbench) {
        let at = self.pointer.map(|pos| bench.camera.to_world(pos).round());
        let at = at.filter(|&at| self.is_busy() || bench.camera.air().contains(at));
        if at != self.shared && bench.session.is_due(CommandKind::Cursor, CURSOR_PERIOD) {
            let (x, y) = at.map(|at| coordinates(at).into()).unzip();
            bench.session.send(&Command::Cursor(Pointer { x, y }));
            self.shared = at;
        }
    }
}

/// To a sixteenth of a px, which is finer than the stream and short in JSON.
fn coordinates(at: Pos2) -> [Coordinate; 2] {
    let (least, most) = Coordinate::RANGE.into_inner();
    [at.x, at.y].map(|px| Coordinate(((f64::from(px) * 16.0).round() / 16.0).clamp(least, most)))
}
