//! The bars, panels and charts.

use super::*;

#[test]
fn a_click_on_the_toolbar_picks_a_tool_and_does_not_reach_the_world() {
    let mut window = Window::new(Role::Player);
    window.app.camera.zoom(3.0, pos2(640.0, 400.0));
    window.click(Action::Use(Tool::Draw).label().icon);
    assert_eq!((window.app.tools.options.tool, window.commands()), (Tool::Draw, vec![]));
}

#[test]
fn the_server_is_asked_for_stats_only_while_they_show() {
    let mut window = Window::new(Role::Host);
    window.wait(Duration::from_millis(700));
    assert_eq!(window.sent, NOTHING);
    window.keys("6");
    window.wait(Duration::from_millis(700));
    assert_eq!(window.sent, [json!({"cmd": "stats"})]);
}

#[test]
fn a_window_that_is_squeezed_to_nothing_survives() {
    let mut window = Window::new(Role::Host);
    for (keys, size) in ["56h", "v", "u", "n", "?", "3d", "s", "b"]
        .into_iter()
        .flat_map(|keys| [0.0, 30.0, 200.0].map(|size| (keys, size)))
    {
        let events = keys.chars().flat_map(|key| stroke(&key.to_string())).collect();
        let screen_rect = Some(Rect::from_min_size(Pos2::ZERO, vec2(size, size)));
        window.app.frame(RawInput { screen_rect, events, ..RawInput::default() }, window.now);
    }
    window.wait(Duration::from_secs(1));
    window.assert_ball_drawn_at(BALL);
}

fn physics_tab(role: Role) -> Window {
    let mut window = Window::new(role);
    window.change_settings(|settings| {
        (settings.restitution, settings.gravity) = (0.999, [7.0, 500.0])
    });
    window.keys("H");
    window.click("Physics");
    window
}

#[test]
fn the_laws_show_their_true_values_and_take_any_that_is_typed() {
    let mut window = physics_tab(Role::Host);
    assert!(window.shows("0.999"));
    window.retype("500", "36");
    window.retype("0", "0.3");
    window.retype("7", "much");
    let sets =
        [json!({"cmd": "set", "gravity": [7.0, 36.0]}), json!({"cmd": "set", "friction": 0.3})];
    assert_eq!(window.commands(), sets);
    assert!(window.shows("type a number"));
}

#[test]
fn a_finger_that_swipes_up_from_a_slider_scrolls_and_one_that_goes_along_it_slides() {
    for (step, slides) in [(vec2(1.0, -12.0), false), (vec2(-12.0, 1.0), true)] {
        let mut window = physics_tab(Role::Host);
        window.screen = vec2(390.0, 560.0);
        window.frame([touch(0, TouchPhase::Cancel, Pos2::ZERO)]);
        window.settle();
        let title = window.find("Restitution");
        let mut at = title.center() + vec2(150.0, 26.0);
        window.frame([touch(0, TouchPhase::Start, at), Event::PointerMoved(at), button(at, true)]);
        for _ in 0..5 {
            at += step;
            window.frame([touch(0, TouchPhase::Move, at), Event::PointerMoved(at)]);
        }
        window.frame([touch(0, TouchPhase::End, at), button(at, false), Event::PointerGone]);
        let has_scrolled = window.find("Restitution").top() < title.top() - 30.0;
        assert_eq!((!window.commands().is_empty(), !has_scrolled), (slides, slides));
    }
}

#[test]
fn the_wheel_and_a_pinch_over_a_panel_leave_the_world_alone() {
    let mut window = Window::new(Role::Host);
    let at = pos2(1_100.0, 400.0);
    window.frame([Event::PointerMoved(at)]);
    window.keys("?");
    let (unit, modifiers) = (egui::MouseWheelUnit::Point, Modifiers::NONE);
    window.frame([Event::MouseWheel { unit, delta: vec2(0.0, -100.0), modifiers }]);
    window.frame([
        touch(0, TouchPhase::Start, at),
        touch(1, TouchPhase::Start, at + vec2(0.0, 40.0)),
    ]);
    window.frame([]);
    window.frame([touch(1, TouchPhase::Move, at + vec2(0.0, 140.0))]);
    window.wait(10 * FRAME);
    assert!(window.app.camera.is_fitted());
}

#[test]
fn on_a_slow_link_two_switches_in_a_row_both_stay_off() {
    let mut window = Window::new(Role::Host);
    window.keys("U");
    window.click("Rules");
    window.click("Explode");
    window.click("Paint");
    let allowed = window.commands()[1]["allow"].as_array().unwrap().clone();
    assert_eq!(allowed.len(), CommandKind::switchable().len() - 2);
}

fn inspecting(role: Role) -> Window {
    let mut window = Window::new(role);
    window.change_settings(|settings| settings.pixels_per_meter = Some(10.0));
    window.keys("I");
    window.drag(BALL, BALL);
    window.settle();
    window.serve(|_| ball_reply());
    window
}

#[test]
fn the_inspector_shows_and_takes_a_balls_numbers_in_the_scenes_units() {
    let mut window = inspecting(Role::Player);
    // ½ × 7 kg × (5 m/s)², and ¼ × 7 kg × (1 m × 0.5 rad/s)².
    assert!(window.shows("87.9375 J") && window.shows("kg·m/s"));
    for (old, new) in [("40", "12.5"), ("21", "70"), ("5", "10"), ("0.5", "-2"), ("7", "1e3")] {
        window.retype(old, new);
    }
    let changes = [
        json!({"x": 125.0}),
        json!({"vx": 100.0}),
        json!({"vx": 60.0, "vy": -80.0}),
        json!({"spin": -2.0}),
        json!({"mass": 1000.0}),
    ];
    let edit = |mut change: Value| {
        (change["cmd"], change["ids"]) = (json!("edit"), json!([0]));
        change
    };
    assert_eq!(window.commands(), changes.map(edit));
}

#[test]
fn a_finger_types_into_the_systems_box() {
    let mut window = inspecting(Role::Player);
    let at = window.find("0.25").center();
    window.frame([touch(0, TouchPhase::Start, at), touch(0, TouchPhase::End, at)]);
    window.frame([touch(0, TouchPhase::Start, at), Event::PointerMoved(at), button(at, true)]);
    window.frame([touch(0, TouchPhase::End, at), button(at, false), Event::PointerGone]);
    let prompt = PlatformRequest::Prompt { title: "Drag (1/s)".into(), text: "0.25".into() };
    assert_eq!(window.platform_requests, [prompt]);
    window.app.handle(PlatformEvent::Answered("2".into()));
    window.wait(2 * FRAME);
    assert_eq!(window.commands(), [json!({"cmd": "edit", "ids": [0], "drag": 2.0})]);
}

#[test]
fn a_balls_quantity_is_plotted_with_its_unit_and_saved_as_csv() {
    let mut window = inspecting(Role::Viewer);
    window.click("Momentum y");
    window.keys("Escape");
    (0..3).for_each(|_| window.serve(|_| ball_reply()));
    assert!(window.shows("Ball 0: -28.0") && window.shows("kg·m/s"));
    window.click(egui_phosphor::regular::DOWNLOAD_SIMPLE);
    let [PlatformRequest::Save(file)] = &window.platform_requests[..] else { panic!() };
    let text = String::from_utf8_lossy(&file.bytes);
    let lines: Vec<_> = text.lines().collect();
    assert_eq!(lines[..2], ["\u{feff}time (s),\"Ball 0 (kg·m/s)\"", "0.0000,-28"]);
    assert_eq!((file.name.as_str(), lines.len()), ("momentum-y.csv", 4));
}

#[test]
fn a_negative_energy_is_charted_as_it_is() {
    let mut window = Window::new(Role::Viewer);
    window.keys("6");
    let zeros = json!({"left": 0, "right": 0, "top": 0, "bottom": 0});
    window.serve(|_| {
        json!({
            "time": 1, "elapsed": 1, "impacts": 0, "balls": 1, "clients": 1, "paused": false,
            "kinetic_energy": 9e6, "potential_energy": -8e6, "momentum": [0, 0], "hash": "",
            "wall_impulse": zeros, "step_ms": {"mean": 0, "p99": 0},
            "speeds": {"bin_width": 1, "counts": [], "expected": []},
        })
    });
    for text in ["Kinetic: 9.00 M", "Potential: -8.00 M", "Total: 1.00 M", "-10M"] {
        assert!(window.shows(text), "{text}: {:?}", window.texts);
    }
}

#[test]
fn a_notice_shows_from_choosing_a_file_until_the_server_has_loaded_it() {
    let mut window = Window::new(Role::Host);
    window.click("Open");
    assert_eq!(window.platform_requests, [PlatformRequest::Open]);
    for event in
        [PlatformEvent::Reading("big.json".into()), PlatformEvent::Read(Ok(Box::default()))]
    {
        window.app.handle(event);
        window.wait(Duration::from_secs(3));
        assert!(window.shows("Loading big.json…"));
    }
    window.accept();
    assert!(window.kinds() == ["load"] && !window.shows("Loading"));
}

#[test]
fn a_number_that_is_typed_applies_before_the_click_that_leaves_its_field() {
    let leave = |window: &mut Window, field: &str, typed: &str| {
        window.click(field);
        let click = [window.button(EMPTY, true), window.button(EMPTY, false)];
        window.frame([Event::Text(typed.into())].into_iter().chain(click));
        window.wait(4 * FRAME);
    };
    let mut window = Window::new(Role::Player);
    window.keys("S");
    leave(&mut window, "auto", "33");
    assert_eq!(window.commands()[0]["radius"], 33.0);

    let mut window = inspecting(Role::Player);
    window.change_world(|world| {
        let other = snapshot(0, &[BALL, EMPTY].map(|at| [at.x.into(), at.y.into()]));
        (world.balls, world.motion) = (other.balls, other.motion);
    });
    leave(&mut window, "0.25", "2");
    assert_eq!(window.commands(), [json!({"cmd": "edit", "ids": [0], "drag": 2.0})]);
    assert!(window.shows("Ball 1"));
}

#[test]
fn with_metres_a_ball_of_a_chosen_size_weighs_a_kilogram() {
    for (pixels_per_meter, mass) in [(None, json!(null)), (Some(100.0), json!(1.0))] {
        let mut window = Window::new(Role::Player);
        window.change_settings(|settings| settings.pixels_per_meter = pixels_per_meter);
        window.keys("S");
        window.drag(EMPTY, EMPTY);
        window.retype("auto", "0.5");
        window.drag(EMPTY, EMPTY);
        assert_eq!(
            [0, 1].map(|index| window.commands()[index]["mass"].take()),
            [json!(null), mass]
        );
    }
}
