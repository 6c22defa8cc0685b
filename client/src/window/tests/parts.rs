//! Building, moving and editing parts.

use ballpit_protocol::{identity::PartId, part::PartFields};

use super::*;

fn with_part(role: Role, part: &Value) -> Window {
    let mut window = Window::new(role);
    let part = serde_json::from_value::<PartFields>(part.clone()).unwrap().to_part(None).unwrap();
    window.change_world(|world| {
        world.annotations.parts = Arc::new([(PartId(1), part.into())].into())
    });
    window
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
        (Spring, json!({"a": 0, "b": level, "stiffness": 4000.0})),
        (Text, json!({"x": 600.0, "y": 309.0, "text": "Text"})),
    ] {
        let mut window = Window::new(Role::Player);
        window.keys("B");
        window.app.tools.options.choose_part(kind);
        window.drag(BALL, end);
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
