//! The window's behaviour with no screen and no server: input goes in, commands and shapes come out.

mod drawing_parts;
mod hosting;
mod keys;
mod panels;
mod parts;
mod tools;
mod undo;
mod world;

use std::{collections::VecDeque, sync::Arc, time::Duration};

use ballpit_protocol::{
    CommandKind, Role,
    stream::{RoomSettings, Snapshot},
};
use egui::{
    Event, Key, Modifiers, PointerButton, Pos2, RawInput, Rect, Shape, TouchDeviceId, TouchPhase,
    Vec2, epaint::Primitive, pos2, vec2,
};
use serde_json::{Value, json};

use super::{
    App, Batch,
    action::Action,
    batch::{Capsule, Shading},
    panel::Panel,
    platform_request::{PlatformEvent, PlatformRequest},
    tools::Tool,
    ui::Focus,
};
use crate::{
    fixture::{join, paused, player, received, reply, snapshot},
    session::{Disconnect, LinkEvent},
};

const BALL: Pos2 = pos2(400.0, 300.0);
const EMPTY: Pos2 = pos2(800.0, 200.0);
const FRAME: Duration = Duration::from_millis(16);
const ROUND_TRIP: Duration = Duration::from_millis(150);
const NOTHING: [Value; 0] = [];

/// A window on a world, whose server does not answer unless a test does.
struct Window {
    app: App,
    world: Snapshot,
    screen: Vec2,
    frame_time: Duration,
    now: Duration,
    sent: Vec<Value>,
    unanswered: VecDeque<Value>,
    platform_requests: Vec<PlatformRequest>,
    /// What the last frame drew.
    drawn: Vec<(Shading, Capsule)>,
    texts: Vec<(String, Rect)>,
    shapes: Vec<Shape>,
}

impl Window {
    /// The world has one ball.
    fn new(role: Role) -> Self {
        Self::with(role, snapshot(0, &[[BALL.x.into(), BALL.y.into()]]))
    }

    fn with(role: Role, world: Snapshot) -> Self {
        let mut app = App::default();
        join(&mut app.session, role, world.clone(), ROUND_TRIP);
        let (sent, unanswered, platform_requests, drawn, texts, shapes) = Default::default();
        let (screen, frame_time, now) = (vec2(1280.0, 800.0), FRAME, ROUND_TRIP);
        let mut window = Self {
            app,
            world,
            screen,
            frame_time,
            now,
            sent,
            unanswered,
            platform_requests,
            drawn,
            texts,
            shapes,
        };
        window.wait(3 * FRAME);
        window
    }

    fn frame(&mut self, events: impl IntoIterator<Item = Event>) {
        self.now += self.frame_time;
        let screen_rect = Some(Rect::from_min_size(Pos2::ZERO, self.screen));
        let input = RawInput { screen_rect, events: Vec::from_iter(events), ..RawInput::default() };
        (self.drawn, self.texts, self.shapes) = Default::default();
        let output = self.app.frame(input, self.now);
        self.platform_requests.extend(output.platform_requests);
        for clipped in output.primitives {
            if let Primitive::Callback(callback) = &clipped.primitive
                && let Some(Batch::Capsules { capsules, shading }) = Batch::of(callback)
            {
                self.drawn.extend(capsules.iter().map(|&capsule| (*shading, capsule)));
            }
        }
        for clipped in output.shapes {
            if let Shape::Text(text) = &clipped.shape
                && clipped.clip_rect.contains(text.visual_bounding_rect().center())
            {
                self.texts.push((text.galley.text().into(), text.visual_bounding_rect()));
            }
            self.shapes.push(clipped.shape);
        }
        for text in self.app.session.take_outbox() {
            self.sent.push(serde_json::from_str(&text).unwrap());
            self.unanswered.extend(self.sent.last().cloned());
        }
    }

    fn wait(&mut self, time: Duration) {
        let until = self.now + time;
        while self.now < until {
            self.frame([]);
        }
    }

    /// Has the server send the world after `change`.
    fn change_world(&mut self, change: impl FnOnce(&mut Snapshot)) {
        change(&mut self.world);
        self.app.session.handle(received(self.world.clone(), self.now));
        self.wait(2 * FRAME);
    }

    fn change_settings(&mut self, change: impl FnOnce(&mut RoomSettings)) {
        self.change_world(|world| change(Arc::make_mut(&mut world.settings)));
    }

    /// Presses and releases each of these keys, and waits until the camera has made room for any
    /// panel.
    fn keys(&mut self, names: &str) {
        for name in names.split(' ') {
            let events = stroke(name);
            self.frame(events);
            self.frame([]);
        }
        self.settle();
    }

    fn settle(&mut self) {
        let frame_time = std::mem::replace(&mut self.frame_time, 10 * FRAME);
        self.wait(40 * FRAME);
        self.frame_time = frame_time;
        self.change_world(|_| {});
    }

    fn on_screen(&self, at: Pos2) -> Pos2 {
        self.app.camera.to_screen() * at
    }

    fn button(&self, at: Pos2, pressed: bool) -> Event {
        button(self.on_screen(at), pressed)
    }

    fn press(&mut self, at: Pos2) {
        self.frame([self.button(at, true)]);
    }

    fn move_to(&mut self, at: Pos2) {
        self.frame([Event::PointerMoved(self.on_screen(at))]);
    }

    fn release(&mut self, at: Pos2) {
        self.frame([self.button(at, false)]);
    }

    fn drag(&mut self, from: Pos2, to: Pos2) {
        self.press(from);
        self.release(to);
    }

    /// Where the first text that ends like this is on the screen.
    #[track_caller]
    fn find(&self, text: &str) -> Rect {
        let found = self.texts.iter().find(|(shown, _)| shown.ends_with(text));
        found.unwrap_or_else(|| panic!("no {text:?} among {:?}", self.texts)).1
    }

    fn shows(&self, text: &str) -> bool {
        self.texts.iter().any(|(shown, _)| shown.contains(text))
    }

    fn click_at(&mut self, at: Pos2) {
        self.frame([Event::PointerMoved(at), button(at, true)]);
        self.frame([button(at, false)]);
        self.wait(2 * FRAME);
    }

    #[track_caller]
    fn click(&mut self, text: &str) {
        self.click_at(self.find(text).center());
    }

    /// Types into the field that shows `old`, all within one frame of the click.
    #[track_caller]
    fn retype(&mut self, old: &str, new: &str) {
        let at = self.texts.iter().find(|(shown, _)| shown == old).expect(old).1.center();
        self.frame([Event::PointerMoved(at)]);
        let click = [button(at, true), button(at, false), Event::Text(new.into())];
        self.frame(click.into_iter().chain(stroke("Enter")));
        self.wait(4 * FRAME);
    }

    /// Accepts every command that awaits a reply, with the fields that `body` gives for it.
    fn serve(&mut self, body: impl Fn(&Value) -> Value) {
        for command in std::mem::take(&mut self.unanswered) {
            let mut fields = body(&command);
            fields["ok"] = fields["error"].is_null().into();
            fields["tick"] = (self.now.as_millis() as u64 / 16).into();
            self.app.session.handle(reply(&fields.to_string(), self.now));
        }
        self.wait(2 * FRAME);
    }

    fn disconnect(&mut self, disconnect: Disconnect) {
        self.unanswered.clear();
        self.app.session.handle(LinkEvent::Disconnected(disconnect));
        self.wait(3 * FRAME);
    }

    /// Also forgets what was sent before.
    fn reconnect(&mut self, role: Role) {
        self.sent.clear();
        self.app.session.handle(LinkEvent::Welcome(player(role)));
        self.change_world(|_| {});
    }

    fn accept(&mut self) {
        self.serve(|_| json!({"ids": []}));
    }

    /// What was sent to change something.
    fn commands(&self) -> Vec<Value> {
        let is_change = |command: &&Value| {
            let queries = ["cursor", "get", "parts", "stats", "players", "rooms", "history"];
            !queries.iter().any(|query| command["cmd"] == *query)
                && **command != json!({"cmd": "invite"})
        };
        self.sent.iter().filter(is_change).cloned().collect()
    }

    fn kinds(&self) -> Vec<Value> {
        self.commands().iter().map(|command| command["cmd"].clone()).collect()
    }

    fn capsules(&self, shading: Shading) -> Vec<Capsule> {
        self.drawn.iter().filter(|drawn| drawn.0 == shading).map(|drawn| drawn.1).collect()
    }

    #[track_caller]
    fn assert_ball_drawn_at(&self, expected: Pos2) {
        let drawn = self.capsules(Shading::Shaded)[0].from;
        assert!(drawn.distance(expected) < 0.01, "drawn at {drawn}, not {expected}");
    }
}

fn button(pos: Pos2, pressed: bool) -> Event {
    let (button, modifiers) = (PointerButton::Primary, Modifiers::NONE);
    Event::PointerButton { pos, button, pressed, modifiers }
}

fn touch(id: u64, phase: TouchPhase, pos: Pos2) -> Event {
    Event::Touch { device_id: TouchDeviceId(0), id: id.into(), phase, pos, force: None }
}

/// `name` is like `Z`, or `Ctrl+Shift+Z`.
fn key(name: &str, pressed: bool) -> Event {
    let key = Key::from_name(name.rsplit('+').next().unwrap()).expect(name);
    let (command, shift) = (name.contains("Ctrl+"), name.contains("Shift+"));
    let modifiers = Modifiers { command, shift, ..Modifiers::NONE };
    Event::Key { key, physical_key: None, pressed, repeat: false, modifiers }
}

fn stroke(name: &str) -> [Event; 2] {
    [key(name, true), key(name, false)]
}

/// The reply to `get` for the world's one ball.
fn ball_reply() -> Value {
    json!({"balls": [{
        "id": 0, "x": BALL.x, "y": BALL.y, "vx": 30, "vy": -40, "angle": 0, "spin": 0.5,
        "radius": 10, "mass": 7, "drag": 0.25, "color": "#e4572e", "near_terrain": false,
    }]})
}

fn refusal(code: &str) -> Value {
    json!({"error": {"code": code, "message": "no"}})
}
