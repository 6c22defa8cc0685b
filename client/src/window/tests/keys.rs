//! The keyboard: shortcuts, the focus, and playing with no mouse.

use super::*;

#[test]
fn holding_space_resets_once_and_holding_enter_keeps_kicking() {
    let mut window = Window::new(Role::Player);
    (0..2).for_each(|_| window.frame([key("Space", true), key("Enter", true)]));
    window.wait(2 * FRAME);
    assert_eq!(window.kinds(), ["reset", "energize", "energize"]);
}

#[test]
fn recovered_work_is_restored_or_dismissed_from_the_keyboard() {
    for (keys, restores) in [
        ("R R", true),
        ("Tab Enter", true),
        ("Tab Tab Space", false),
        ("Escape R", false),
        // Esc closes an open panel first.
        ("V Escape R", true),
    ] {
        let mut window = Window::new(Role::Host);
        window.app.recovered = Some("kept.json".into());
        window.wait(2 * FRAME);
        window.keys(keys);
        let load = restores.then(|| PlatformRequest::Load("kept.json".into()));
        assert_eq!(window.platform_requests, Vec::from_iter(load), "{keys:?}");
        assert_eq!((window.commands(), window.app.recovered), (vec![], None), "{keys:?}");
    }
}

#[test]
fn holding_p_pauses_once_and_a_second_press_resumes_before_the_server_has_answered() {
    let mut window = Window::new(Role::Host);
    (0..5).for_each(|_| window.frame([key("P", true)]));
    window.frame([key("P", false), key("P", true)]);
    assert_eq!(window.kinds(), ["pause", "resume"]);
}

#[test]
fn every_stop_of_tab_is_marked_and_the_last_is_the_world() {
    for panel in ["H", "V", "U", "?", "S"] {
        let mut window = Window::new(Role::Host);
        window.keys(panel);
        for stop in 0.. {
            window.frame(stroke("Tab"));
            window.frame([]);
            let ring = |shape: &Shape| matches!(shape, Shape::Rect(it) if it.stroke.color == crate::window::ui::theme::BLUE);
            assert!(window.shapes.iter().any(ring) && stop < 80, "{panel}, stop {stop}");
            if Focus::of(&window.app.context) == Focus::World {
                break;
            }
        }
    }
}

#[test]
fn a_control_with_the_focus_takes_only_enter_and_space_and_a_field_takes_all() {
    let mut window = Window::new(Role::Host);
    window.keys("Tab Space Ctrl+Z Plus");
    assert_eq!(window.kinds(), ["pause", "undo", "spawn"]);

    let mut window = Window::new(Role::Host);
    window.keys("S");
    window.click("auto");
    window.keys("1 Space P Escape");
    assert_eq!((window.commands(), window.app.tools.options.ball_radius), (vec![], None));
}

#[test]
fn page_down_scrolls_the_open_panel() {
    let mut window = Window::new(Role::Player);
    window.keys("?");
    assert!(window.shows("Throw a ball") && !window.shows("Visit the controls"));
    window.keys("PageDown PageDown PageDown");
    assert!(
        !window.shows("Throw a ball") && window.shows("Visit the controls"),
        "{:?}",
        window.texts
    );
}

#[test]
fn the_keyboard_alone_applies_a_tool_and_moves_the_view() {
    let mut window = Window::new(Role::Player);
    window.keys("D");
    let start = window.app.camera.to_world(window.app.camera.viewport().center());
    window.frame([key("A", true), key("ArrowRight", true)]);
    window.wait(Duration::from_millis(600));
    window.frame([key("ArrowRight", false), key("A", false)]);
    let strokes = window.commands();
    let ends =
        [&strokes[0], &strokes[strokes.len() - 1]].map(|it| it["points"].as_array().unwrap());
    let [first, last] = [&ends[0][0], ends[1].last().unwrap()].map(|it| it[0].as_f64().unwrap());
    assert!((first - f64::from(start.x)).abs() < 0.1 && last > first + 100.0, "{first} to {last}");

    let (before, scale) = (window.on_screen(BALL), window.app.camera.scale());
    window.keys("Shift+ArrowRight");
    assert!(window.on_screen(BALL).x < before.x - 30.0);
    window.keys("Shift+PageUp");
    assert!(window.app.camera.scale() > 1.2 * scale);
}
