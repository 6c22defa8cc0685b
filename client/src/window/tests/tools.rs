//! The tools for balls and terrain.

use super::*;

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
        window.keys(tool);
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
    assert_eq!(
        window.commands(),
        [json!({"cmd": "grab", "id": 0, "x": to.x, "y": to.y, "undoable": true})]
    );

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
    // The server has the grab before time runs, however slow the link is.
    assert_eq!(window.kinds(), ["grab", "edit", "grab"]);
}

#[test]
fn a_ball_that_another_holds_slips_out_of_the_hand() {
    let mut window = Window::new(Role::Player);
    window.press(BALL);
    window.move_to(EMPTY);
    window.serve(|_| json!({"error": {"code": "forbidden", "message": "another player holds it"}}));
    window.assert_ball_drawn_at(BALL);
}

#[test]
fn a_stroke_shows_at_once_and_until_the_server_has_painted_it() {
    let mut window = Window::new(Role::Player);
    let [bend, end] = [EMPTY + vec2(50.0, 0.0), EMPTY + vec2(50.0, 70.0)];
    window.keys("d");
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
    window.accept();
    window.wait(Duration::from_millis(300));
    assert!(window.capsules(Shading::Flat).is_empty());
}

#[test]
fn two_fingers_zoom_and_leave_no_mark() {
    let mut window = Window::new(Role::Player);
    window.keys("d");
    let (fitted, middle) = (window.app.camera.scale(), window.app.camera.to_screen() * EMPTY);
    let touch = |id, phase, x| touch(id, phase, middle + vec2(x, 0.0));
    let press = window.button(EMPTY, true);
    window.frame([touch(0, TouchPhase::Start, 0.0), press]);
    window.frame([touch(1, TouchPhase::Start, 50.0)]);
    window.frame([]);
    window.frame([touch(1, TouchPhase::Move, 100.0)]);
    window.release(EMPTY);
    assert!((window.app.camera.scale() / fitted - 2.0).abs() < 1e-3);
    assert_eq!(window.commands(), NOTHING);
}

#[test]
fn a_viewer_can_only_look_and_is_told_why() {
    let mut window = Window::new(Role::Viewer);
    window.keys("d");
    let notice = window.app.session.notices.showing(window.now).next().unwrap();
    assert_eq!(notice.text, "paint needs the player role, and you are a viewer");

    window.press(BALL);
    window.release(BALL);
    window.wait(5 * FRAME);
    assert_eq!(window.app.panel, Some(Panel::Inspector));
    assert_eq!(window.sent, [json!({"cmd": "get", "ids": [0]})]);
}

#[test]
fn the_spawn_tool_has_a_size_a_mass_and_a_colour_and_its_aim_snaps_to_the_axes() {
    let mut window = Window::new(Role::Player);
    window.change_settings(|settings| settings.pixels_per_meter = Some(100.0));
    window.keys("S");
    window.retype("auto", "0,3");
    window.retype("1", "2000");
    window.click(egui_phosphor::regular::PALETTE);
    window.click_at(window.find("Auto").center() - vec2(50.0, 0.0));
    window.drag(EMPTY, EMPTY + vec2(-100.0, 5.0));
    let ball = json!({"radius": 30.0, "mass": 2000.0, "color": "#3d5a98", "vx": -400.0, "vy": 0.0});
    let [spawn] = &window.commands()[..] else { panic!("{:?}", window.sent) };
    ball.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(spawn[key], *value));
}

#[test]
fn the_eraser_takes_every_ball_on_its_path_however_short_the_tap_or_fast_the_sweep() {
    let row: Vec<_> = (0..20).map(|index| [100.0 + 50.0 * f64::from(index), 300.0]).collect();
    for (from, to, count) in [(100.0, 100.0, 1), (100.0, 1_050.0, 20)] {
        let mut window =
            Window::with(Role::Player, snapshot(0, &[&row[..], &[[500.0, 400.0]]].concat()));
        window.keys("E");
        window.click("Balls");
        window
            .frame([window.button(pos2(from, 300.0), true), window.button(pos2(to, 300.0), false)]);
        window.wait(5 * FRAME);
        assert_eq!(window.commands(), [json!({"cmd": "remove", "ids": Vec::from_iter(0..count)})]);
    }
}

#[test]
fn the_eraser_tries_again_without_a_ball_that_had_just_gone() {
    let mut window = Window::with(Role::Player, snapshot(0, &[[400.0, 300.0], [420.0, 300.0]]));
    window.keys("E");
    window.click("Balls");
    window.drag(pos2(410.0, 300.0), pos2(410.0, 300.0));
    window.change_world(|world| *world = snapshot(0, &[[400.0, 300.0]]));
    window.serve(|_| json!({"error": {"code": "not_found", "message": "no ball 1"}}));
    assert_eq!(
        Vec::from_iter(window.commands().iter().map(|it| &it["ids"])),
        [&json!([0, 1]), &json!([0])]
    );
}

#[test]
fn a_tool_that_is_switched_off_stays_chosen_and_says_why() {
    for (keys, kind) in
        [("G", CommandKind::Spawn), ("D", CommandKind::Paint), ("E", CommandKind::Remove)]
    {
        let mut window = Window::new(Role::Player);
        window.keys(keys);
        let tool = window.app.tools.options.tool;
        window.app.tools.options.erases_balls = true;
        window.change_settings(|settings| settings.allow.retain(|&allowed| allowed != kind));
        window.drag(EMPTY, EMPTY);
        assert_eq!((window.commands(), window.app.tools.options.tool), (vec![], tool));
        assert!(window.shows(&format!("switched off {kind} for players")));
        assert_eq!(Action::Use(tool).denial(&window.app.session).is_some(), tool == Tool::Draw);
    }
}

#[test]
fn a_stroke_that_was_lost_with_the_link_stays_and_is_sent_on_reconnecting() {
    let (last, points) =
        (BALL + vec2(0.0, 50.0), json!([[800.0, 200.0], [400.0, 300.0], [400.0, 350.0]]));
    for is_released_first in [true, false] {
        let mut window = Window::new(Role::Player);
        window.keys("D");
        window.press(EMPTY);
        window.move_to(BALL);
        if is_released_first {
            window.release(last);
        }
        window.disconnect(Disconnect::closed(""));
        window.release(last);
        window.wait(Duration::from_secs(1));
        assert!(!window.capsules(Shading::Flat).is_empty());

        window.reconnect(Role::Player);
        let [stroke] = &window.commands()[..] else { panic!("{:?}", window.sent) };
        assert_eq!(stroke["points"], points);
    }
}

#[test]
fn a_long_stroke_on_a_silent_link_is_sent_whole_and_one_that_was_undone_is_not() {
    let mut window = Window::new(Role::Player);
    let at = |step: u16| EMPTY + vec2(f32::from(step % 100), f32::from(step / 100));
    window.keys("D");
    window.drag(BALL, BALL);
    window.drag(EMPTY, EMPTY);
    window.keys("Z");
    window.frame_time = 4 * FRAME;
    window.press(at(1));
    (2..700).for_each(|step| window.move_to(at(step)));
    window.release(at(700));
    window.disconnect(Disconnect::closed(""));
    window.reconnect(Role::Player);
    window.wait(4 * FRAME);
    let [dot, stroke] = &window.commands()[..] else { panic!("{:?}", window.kinds()) };
    assert_eq!(dot["points"], json!([[BALL.x, BALL.y]]));
    assert_eq!(stroke["points"].as_array().unwrap().len(), 700);
}

#[test]
fn a_throw_has_the_hands_speed_at_any_frame_rate_and_after_a_short_stop() {
    for (frame, stop, throws) in [(16, 0, true), (16, 60, true), (125, 0, true), (16, 200, false)] {
        let mut window = Window::new(Role::Player);
        window.frame_time = Duration::from_millis(frame);
        window.press(BALL);
        // A mouse that reports about every 8 ms crosses 1,000 px a second.
        let (mut at, reports) = (BALL, frame / 8);
        for _ in 0..375 / frame {
            let report = |_| {
                at.x += frame as f32 / reports as f32;
                Event::PointerMoved(window.on_screen(at))
            };
            window.frame(Vec::from_iter((0..reports).map(report)));
        }
        window.wait(Duration::from_millis(stop));
        window.release(at);
        let release = window.commands().pop().unwrap();
        let speed = release["vx"].as_f64();
        assert_eq!((release["cmd"].as_str(), speed.is_some()), (Some("release"), throws));
        assert!(speed.is_none_or(|speed| (600.0..1_050.0).contains(&speed)), "{frame}: {release}");
    }
}
