//! The window's behaviour with no screen and no server: input goes in, commands and shapes come out.

use std::{f64::consts::FRAC_PI_2, time::Duration};

use ballpit_protocol::{BallId, Color, Role, stream::BallInfo};
use egui::{
    Event, Key, Modifiers, PointerButton, Pos2, RawInput, Rect, TouchDeviceId, TouchPhase,
    epaint::Primitive, pos2, vec2,
};
use serde_json::{Value, json};

use super::{
    App, Batch,
    batch::{Capsule, Shading},
    panel::Panel,
    platform_request::PlatformRequest,
    tools::Tool,
};
use crate::fixture::{join, paused, received, reply, snapshot, turned};

const BALL: Pos2 = pos2(400.0, 300.0);
const EMPTY: Pos2 = pos2(800.0, 200.0);
const FRAME: Duration = Duration::from_millis(16);
const ROUND_TRIP: Duration = Duration::from_millis(150);

/// A window on a world with one ball, whose server does not answer unless a test does.
struct Window {
    app: App,
    now: Duration,
    sent: Vec<Value>,
    platform_requests: Vec<PlatformRequest>,
    drawn: Vec<(Shading, Capsule)>,
}

impl Window {
    fn new(role: Role) -> Self {
        let mut app = App::default();
        join(&mut app.session, role, snapshot(0, &[[BALL.x.into(), BALL.y.into()]]), ROUND_TRIP);
        let mut window = Self {
            app,
            now: ROUND_TRIP,
            sent: Vec::new(),
            platform_requests: Vec::new(),
            drawn: Vec::new(),
        };
        window.wait(3 * FRAME);
        window
    }

    fn frame(&mut self, events: impl IntoIterator<Item = Event>) {
        self.now += FRAME;
        let screen_rect = Some(Rect::from_min_size(Pos2::ZERO, vec2(1280.0, 800.0)));
        let input = RawInput { screen_rect, events: Vec::from_iter(events), ..RawInput::default() };
        self.drawn.clear();
        let output = self.app.frame(input, self.now);
        self.platform_requests.extend(output.platform_requests);
        for clipped in output.primitives {
            if let Primitive::Callback(callback) = &clipped.primitive
                && let Some(Batch::Capsules { capsules, shading }) = Batch::of(callback)
            {
                self.drawn.extend(capsules.iter().map(|&capsule| (*shading, capsule)));
            }
        }
        let sent = self.app.session.take_outbox();
        self.sent.extend(sent.iter().map(|text| serde_json::from_str::<Value>(text).unwrap()));
    }

    fn wait(&mut self, time: Duration) {
        let until = self.now + time;
        while self.now < until {
            self.frame([]);
        }
    }

    fn type_text(&mut self, text: &str) {
        self.frame([Event::Text(text.into())]);
    }

    fn button(&self, at: Pos2, button: PointerButton, pressed: bool) -> Event {
        let pos = self.app.camera.to_screen() * at;
        Event::PointerButton { pos, button, pressed, modifiers: Modifiers::NONE }
    }

    fn press(&mut self, at: Pos2) {
        self.frame([self.button(at, PointerButton::Primary, true)]);
    }

    fn move_to(&mut self, at: Pos2) {
        self.frame([Event::PointerMoved(self.app.camera.to_screen() * at)]);
    }

    fn release(&mut self, at: Pos2) {
        self.frame([self.button(at, PointerButton::Primary, false)]);
    }

    /// Gives the same answer to every command that was sent.
    fn answer(&mut self, text: &str) {
        self.sent.iter().for_each(|_| self.app.session.handle(reply(text, self.now)));
    }

    /// What was sent, apart from where the pointer is.
    fn commands(&self) -> Vec<Value> {
        self.sent.iter().filter(|command| command["cmd"] != "cursor").cloned().collect()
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

fn key(key: Key) -> Event {
    Event::Key { key, physical_key: None, pressed: true, repeat: false, modifiers: Modifiers::NONE }
}

#[test]
fn a_click_spawns_at_the_pointer_even_on_a_ball() {
    for at in [EMPTY, BALL] {
        let mut window = Window::new(Role::Player);
        window.press(at);
        window.wait(Duration::from_millis(100));
        window.release(at);
        assert_eq!(window.commands(), [json!({"cmd": "spawn", "x": at.x, "y": at.y})]);
    }
}

#[test]
fn a_click_on_the_toolbar_picks_a_tool_and_does_not_reach_the_world() {
    let mut window = Window::new(Role::Player);
    window.app.camera.zoom(3.0, pos2(640.0, 400.0));
    let third_button = window.app.camera.to_world(pos2(576.0, 768.0));
    window.press(third_button);
    window.release(third_button);
    assert_eq!((window.app.tools.options.tool, window.commands()), (Tool::Draw, vec![]));
}

#[test]
fn holding_space_resets_once_and_holding_enter_keeps_kicking() {
    let mut window = Window::new(Role::Player);
    (0..2).for_each(|_| window.frame([key(Key::Space), key(Key::Enter)]));
    let kinds = ["reset", "energize", "energize"].map(|kind| json!({ "cmd": kind }));
    assert_eq!(window.commands(), kinds);
}

#[test]
fn a_drag_aims_a_new_ball_along_it() {
    let mut window = Window::new(Role::Player);
    window.press(EMPTY);
    window.release(EMPTY + vec2(100.0, -50.0));
    let [spawn] = &window.commands()[..] else { panic!("{:?}", window.sent) };
    let [x, vx, vy] = ["x", "vx", "vy"].map(|field| spawn[field].as_f64().unwrap());
    assert!(x == 800.0 && vx > 100.0 && (vx / vy + 2.0).abs() < 1e-3, "{spawn}");
}

#[test]
fn holding_pours_and_a_busy_hand_stays_well_within_the_rate_limit() {
    for (tool, start, kind) in [("s", EMPTY, "spawn"), ("d", EMPTY, "paint"), ("g", BALL, "grab")] {
        let mut window = Window::new(Role::Player);
        window.type_text(tool);
        window.press(start);
        window.wait(Duration::from_millis(500));
        window.sent.clear();
        // A second of a gaming mouse.
        for frame in 0..62 {
            let to_screen = window.app.camera.to_screen();
            let point = |step| to_screen * (start + vec2((16 * frame + step) as f32 / 4.0, 0.0));
            window.frame((0..16).map(point).map(Event::PointerMoved));
        }
        assert!(window.commands().iter().all(|command| command["cmd"] == kind));
        assert!(
            (20..=120).contains(&window.commands().len()) && window.sent.len() <= 120,
            "{kind}"
        );
    }
}

#[test]
fn a_held_ball_is_drawn_in_the_hand_before_the_server_has_answered() {
    let mut window = Window::new(Role::Player);
    let to = BALL + vec2(60.0, 0.0);
    window.press(BALL);
    window.move_to(to);
    window.assert_ball_drawn_at(to);
    assert_eq!(window.commands(), [json!({"cmd": "grab", "id": 0, "x": to.x, "y": to.y})]);

    // The server's ball has not budged, as if behind a wall, and the truth wins.
    window.wait(Duration::from_secs(1));
    window.assert_ball_drawn_at(BALL);
    window.release(to);
    assert_eq!(window.commands().last(), Some(&json!({"cmd": "release"})));
}

#[test]
fn a_ball_that_is_held_still_through_a_resume_stays_grabbed() {
    let mut window = Window::new(Role::Host);
    let world = snapshot(0, &[[BALL.x.into(), BALL.y.into()]]);
    window.app.session.handle(received(paused(world.clone()), window.now));
    window.press(BALL);
    window.move_to(EMPTY);
    window.app.session.handle(received(world, window.now));
    window.wait(3 * FRAME);
    let kinds: Vec<_> = window.commands().iter().map(|command| command["cmd"].clone()).collect();
    assert_eq!(kinds, ["edit", "grab"]);
}

#[test]
fn a_ball_that_another_holds_slips_out_of_the_hand() {
    let mut window = Window::new(Role::Player);
    window.press(BALL);
    window.move_to(EMPTY);
    window
        .answer(r#"{"ok":false,"error":{"code":"forbidden","message":"another player holds it"}}"#);
    window.frame([]);
    window.assert_ball_drawn_at(BALL);
}

#[test]
fn a_stroke_shows_at_once_and_until_the_server_has_painted_it() {
    let mut window = Window::new(Role::Player);
    let [bend, end] = [EMPTY + vec2(50.0, 0.0), EMPTY + vec2(50.0, 70.0)];
    window.type_text("d");
    window.press(EMPTY);
    window.move_to(bend);
    assert!(window.capsules(Shading::Flat).last().unwrap().to.distance(bend) < 0.01);
    window.release(end);

    let parts: Vec<_> =
        window.commands().iter().map(|c| json!([c["points"], c["extend"]])).collect();
    let line = |from: Pos2, to: Pos2| json!([[[from.x, from.y], [to.x, to.y]], true]);
    let dot = json!([[[EMPTY.x, EMPTY.y]], false]);
    assert_eq!(parts, [dot, line(EMPTY, bend), line(bend, end)]);

    window.wait(Duration::from_secs(2));
    assert!(!window.capsules(Shading::Flat).is_empty());
    window.answer(r#"{"ok":true,"tick":1}"#);
    window.wait(Duration::from_millis(300));
    assert!(window.capsules(Shading::Flat).is_empty());
}

#[test]
fn two_fingers_zoom_and_leave_no_mark() {
    let mut window = Window::new(Role::Player);
    window.type_text("d");
    let (fitted, middle) = (window.app.camera.scale(), window.app.camera.to_screen() * EMPTY);
    let touch = |id: u64, phase, x| {
        let pos = middle + vec2(x, 0.0);
        Event::Touch { device_id: TouchDeviceId(0), id: id.into(), phase, pos, force: None }
    };
    let press = window.button(EMPTY, PointerButton::Primary, true);
    window.frame([touch(0, TouchPhase::Start, 0.0), press]);
    window.frame([touch(1, TouchPhase::Start, 50.0)]);
    window.frame([]);
    window.frame([touch(1, TouchPhase::Move, 100.0)]);
    window.release(EMPTY);
    assert!((window.app.camera.scale() / fitted - 2.0).abs() < 1e-3);
    assert_eq!(window.commands(), [] as [Value; 0]);
}

#[test]
fn a_viewer_can_only_look_and_is_told_why() {
    let mut window = Window::new(Role::Viewer);
    window.type_text("d");
    let notice = window.app.session.notices.showing(window.now).next().unwrap();
    assert_eq!(notice.text, "paint needs the player role, and you are a viewer");

    window.press(BALL);
    window.release(BALL);
    window.wait(5 * FRAME);
    assert_eq!(window.app.panel, Some(Panel::Inspector(BallId(0))));
    assert_eq!(window.sent, [json!({"cmd": "get", "ids": [0]})]);
}

#[test]
fn the_server_is_asked_for_stats_only_while_they_show() {
    let mut window = Window::new(Role::Host);
    window.wait(Duration::from_millis(700));
    assert_eq!(window.sent, [] as [Value; 0]);
    window.type_text("6");
    window.wait(Duration::from_millis(700));
    assert_eq!(window.sent, [json!({"cmd": "stats"})]);
}

#[test]
fn a_window_that_is_squeezed_to_nothing_survives() {
    let mut window = Window::new(Role::Host);
    for (keys, size) in ["56h", "v", "u", "n", "?", "3d"]
        .into_iter()
        .flat_map(|keys| [0.0, 30.0, 200.0].map(|size| (keys, size)))
    {
        let events = keys.chars().map(|key| Event::Text(key.into())).collect();
        let screen_rect = Some(Rect::from_min_size(Pos2::ZERO, vec2(size, size)));
        window.app.frame(RawInput { screen_rect, events, ..RawInput::default() }, window.now);
    }
    window.wait(Duration::from_secs(1));
    window.assert_ball_drawn_at(BALL);
}

#[test]
fn recovered_work_is_restored_or_dismissed_from_the_keyboard() {
    let text = |text: &str| Event::Text(text.into());
    for (keys, restores) in [
        (vec![text("r"), text("r")], true),
        (vec![key(Key::Tab), key(Key::Enter)], true),
        (vec![key(Key::Tab), key(Key::Tab), key(Key::Space)], false),
        (vec![key(Key::Escape), text("r")], false),
        // Esc closes an open panel first.
        (vec![text("v"), key(Key::Escape), text("r")], true),
    ] {
        let mut window = Window::new(Role::Host);
        window.app.recovered = Some("kept.json".into());
        for event in keys.clone() {
            window.wait(2 * FRAME);
            window.frame([event]);
        }
        let load = restores.then(|| PlatformRequest::Load("kept.json".into()));
        assert_eq!(window.platform_requests, Vec::from_iter(load), "{keys:?}");
        assert_eq!((window.commands(), window.app.recovered), (vec![], None), "{keys:?}");
    }
}

#[test]
fn a_ball_has_a_mark_only_if_the_world_has_spin_and_the_ball_is_large_enough() {
    let mut window = Window::new(Role::Viewer);
    assert!(window.capsules(Shading::Flat).is_empty());

    let mut world = turned(snapshot(0, &[[BALL.x.into(), BALL.y.into()]]), &[FRAC_PI_2]);
    window.app.session.handle(received(world.clone(), window.now));
    window.frame([]);
    let [mark] = window.capsules(Shading::Flat)[..] else { panic!("{:?}", window.drawn) };
    let direction = (mark.to - BALL).normalized();
    assert!((direction - vec2(0.0, 1.0)).length() < 1e-3, "a quarter turn clockwise points down");

    world.balls = vec![BallInfo::new(BallId(0), 2.0, Color(0))].into();
    window.app.session.handle(received(world, window.now));
    window.frame([]);
    assert!(window.capsules(Shading::Flat).is_empty());
}
