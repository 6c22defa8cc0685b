//! Building, moving and editing parts.

use ballpit_protocol::{identity::PartId, part::PartFields};

use super::*;

fn with_part(role: Role, part: &Value) -> Window {
    let mut window = Window::new(role);
    put_part(&mut window, part);
    window
}

fn put_part(window: &mut Window, part: &Value) {
    let part = serde_json::from_value::<PartFields>(part.clone()).unwrap().to_part(None).unwrap();
    window.change_world(|world| {
        world.annotations.parts = Arc::new([(PartId(1), part.into())].into())
    });
}

fn wall() -> Value {
    json!({"name": "piston", "kind": "wall", "from": [900, 100], "to": [900, 500], "range": 55})
}

fn built(window: &Window) -> Vec<Value> {
    window.commands().iter().map(|command| command["parts"][0].clone()).collect()
}

#[test]
fn each_kind_of_part_is_made_by_one_drag_and_a_line_snaps_to_the_axes() {
    use ballpit_protocol::part::PartKind::*;

    let end = BALL + vec2(200.0, 9.0);
    let level = json!([600.0, 300.0]);
    for (kind, expected) in [
        (Wall, json!({"from": [400.0, 300.0], "to": level})),
        (Zone, json!({"x": [400.0, 600.0], "y": [300.0, 309.0]})),
        (Emitter, json!({"spawn": {"x": 400.0, "y": 300.0, "vx": 800.0, "vy": 0.0}})),
        (Rod, json!({"a": 0, "b": level})),
        (Rope, json!({"a": 0, "b": level})),
        (Spring, json!({"a": 0, "b": level, "stiffness": 280.0})),
        (Text, json!({"x": 600.0, "y": 309.0, "text": "Text"})),
    ] {
        let mut window = Window::new(Role::Player);
        window.keys("B");
        window.app.tools.options.choose_part(kind);
        window.drag(BALL, end);
        // A spring is 40 times as stiff as its ball is heavy, and the server says that that is 7.
        window.serve(|_| ball_reply());
        let [part] = &built(&window)[..] else { panic!("{kind}: {:?}", window.sent) };
        assert_eq!(part["name"], format!("{kind} 1"));
        expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(part[key], *value));
        serde_json::from_value::<PartFields>(part.clone()).unwrap().to_part(None).unwrap();
        assert_eq!(window.app.panel == Some(Panel::Inspector), kind == Text);
    }
}

#[test]
fn parts_made_before_the_server_has_answered_get_different_names() {
    let mut window = Window::new(Role::Player);
    window.keys("B");
    (0..2).for_each(|_| window.drag(EMPTY, BALL));
    assert_eq!(
        Vec::from_iter(built(&window).iter().map(|part| &part["name"])),
        ["wall 1", "wall 2"]
    );
}

#[test]
fn a_link_without_a_ball_is_explained_and_not_sent() {
    let mut window = Window::new(Role::Player);
    window.keys("B");
    window.app.tools.options.choose_part(ballpit_protocol::part::PartKind::Rod);
    window.drag(EMPTY, EMPTY + vec2(0.0, 100.0));
    window.frame([]);
    assert!(window.commands().is_empty() && window.shows("from a ball"));
}

#[test]
fn the_grab_tool_pushes_a_wall_like_a_piston_in_one_step() {
    let mut window = with_part(Role::Player, &wall());
    window.press(pos2(900.0, 300.0));
    for x in [850.0, 800.0] {
        window.move_to(pos2(x, 303.0));
        window.wait(3 * FRAME);
    }
    window.release(pos2(800.0, 303.0));
    let at = |x| json!({"name": "piston", "from": [x, 100.0], "to": [x, 500.0]});
    assert_eq!(built(&window), [at(850.0), at(800.0)]);
    assert_eq!(window.commands()[1]["extend"], true);
}

#[test]
fn a_part_that_is_clicked_can_be_typed_into_reshaped_and_removed() {
    let mut window = with_part(Role::Player, &wall());
    window.keys("B");
    window.drag(pos2(900.0, 300.0), pos2(900.0, 300.0));
    window.settle();
    window.serve(|_| json!({"parts": [wall()]}));
    window.retype("55", "80");
    window.retype("500", "1e9");
    assert!(window.shows("To: must be between"));
    window.drag(pos2(900.0, 500.0), pos2(700.0, 400.0));
    window.keys("Delete");
    let turned = json!({"name": "piston", "from": [900.0, 100.0], "to": [700.0, 400.0]});
    assert_eq!(built(&window), [json!({"name": "piston", "range": 80.0}), turned, json!("piston")]);
    assert_eq!(window.kinds(), ["build", "build", "remove"]);
}

fn placing_a_text() -> Window {
    let mut window = Window::new(Role::Host);
    window.keys("B");
    window.app.tools.options.choose_part(ballpit_protocol::part::PartKind::Text);
    window.drag(EMPTY, EMPTY);
    for (name, text) in [("P", "P"), ("Space", " "), ("Z", "z")] {
        window.frame([key(name, true), Event::Text(text.into()), key(name, false)]);
    }
    window.frame(stroke("Enter"));
    window
}

#[test]
fn what_is_typed_right_after_placing_a_text_becomes_that_text_however_slow_the_link() {
    let mut window = placing_a_text();
    let text = built(&window).remove(0);
    window.wait(Duration::from_millis(600));
    put_part(&mut window, &text);
    window.serve(|_| json!({"parts": [text]}));
    window.wait(4 * FRAME);
    assert_eq!(built(&window)[1..], [json!({"name": "text 1", "text": "P z"})]);
}

#[test]
fn what_is_typed_for_a_text_that_never_comes_is_not_taken_for_shortcuts() {
    let mut window = placing_a_text();
    window.wait(Duration::from_secs(3));
    window.keys("Period");
    assert_eq!(window.kinds(), ["build", "step"]);
}

fn inspecting(part: &Value, at: Pos2) -> Window {
    let mut window = with_part(Role::Player, part);
    window.change_settings(|settings| settings.pixels_per_meter = Some(100.0));
    window.keys("I");
    window.drag(at, at);
    window.settle();
    window.serve(|_| json!({"parts": [part]}));
    window
}

#[test]
fn a_zone_is_inspected_from_inside_and_renamed_in_one_step() {
    let mut zone =
        json!({"name": "zone 1", "kind": "zone", "x": [600.0, 900.0], "y": [0.0, 500.0]});
    let mut window = inspecting(&zone, EMPTY);
    window.click_at(window.find("Name").center() + vec2(180.0, 0.0));
    window.frame([Event::Text("Goal".into())].into_iter().chain(stroke("Enter")));
    window.wait(2 * FRAME);
    zone["name"] = "Goal".into();
    let expected = [
        json!({"cmd": "remove", "parts": ["zone 1"]}),
        json!({"cmd": "build", "parts": [zone], "extend": true, "new": true}),
    ];
    assert_eq!(window.commands(), expected);
    assert!(window.shows("Goal"), "the inspector goes with it");
}

#[test]
fn a_links_reading_shows_beside_it_while_it_is_inspected_or_plotted() {
    let rod =
        json!({"name": "r", "kind": "rod", "a": 0, "b": [400, 100], "length": 200, "tension": 981});
    let shows_reading = |window: &Window| {
        let middle = window.on_screen(pos2(400.0, 200.0));
        window.texts.iter().any(|(text, at)| text == "9.81 N" && at.distance_to_pos(middle) < 40.0)
    };
    for is_plotted in [false, true] {
        let mut window = inspecting(&rod, pos2(400.0, 200.0));
        assert!(shows_reading(&window));
        if is_plotted {
            let (_, chip) = window.texts.iter().rfind(|(text, _)| text == "Tension").unwrap();
            window.click_at(chip.center());
        }
        window.keys("Escape");
        assert_eq!(shows_reading(&window), is_plotted);
    }
}

#[test]
fn an_emitters_number_that_is_emptied_is_left_to_the_scene_again() {
    let spawn = json!({"x": 800.0, "y": 200.0, "mass": 37.0});
    let emitter = json!({"name": "e", "kind": "emitter", "rate": 5, "spawn": spawn});
    let mut window = inspecting(&emitter, EMPTY);
    window.retype("37", "auto");
    assert_eq!(built(&window), [json!({"name": "e", "spawn": {"x": 800.0, "y": 200.0}})]);
}

fn pendulum(kind: &str, is_paused: bool) -> Window {
    let link = json!({"name": "p", "kind": kind, "a": 0, "b": [400, 100], "length": 200});
    let mut window = with_part(Role::Player, &link);
    window.change_settings(|settings| settings.paused = is_paused);
    window
}

#[test]
fn a_pendulum_that_is_pulled_aside_in_a_paused_world_keeps_its_length() {
    let (far, near) = (pos2(700.0, 500.0), pos2(460.0, 180.0));
    for (kind, hand, expected) in [
        ("rod", far, [520.0, 260.0]),
        ("rod", near, [520.0, 260.0]),
        ("rope", far, [520.0, 260.0]),
        ("rope", near, [460.0, 180.0]),
    ] {
        let mut window = pendulum(kind, true);
        window.drag(BALL, hand);
        let edit = window.commands().into_iter().rfind(|it| it["cmd"] == "edit").unwrap();
        assert_eq!([&edit["x"], &edit["y"]], expected, "{kind} to {hand}");
    }
}

#[test]
fn a_rods_fixed_end_changes_its_length_while_paused_and_else_pulls_the_ball() {
    for (is_paused, length) in [(true, json!(250.0)), (false, json!(null))] {
        let mut window = pendulum("rod", is_paused);
        window.keys("B");
        window.drag(pos2(400.0, 200.0), pos2(550.0, 200.0));
        let change = built(&window).remove(0);
        assert_eq!((&change["b"], &change["length"]), (&json!([550.0, 100.0]), &length));
    }
}

#[test]
fn a_part_that_goes_while_it_is_measured_gives_no_warning() {
    let mut window = inspecting(&wall(), pos2(900.0, 300.0));
    window.wait(10 * FRAME);
    assert!(window.unanswered.iter().any(|command| command["cmd"] == "parts"));
    window.serve(|command| match command["cmd"] == "parts" {
        true => json!({"error": {"code": "not_found", "message": "there is no part"}}),
        false => json!({}),
    });
    assert!(!window.shows("is no part"));
}
