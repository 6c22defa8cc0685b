//! The real window, under Xvfb. `.ci/web` installs what these need, and runs them.

use std::{f64::consts::FRAC_PI_2, fs};

use serde_json::{Value, json};

use crate::{
    harness::{Client, Home, Server, eventually, number, terrain},
    screen::{BACKGROUND, BLUE, Desktop, INK, RED, RED_BALL, scene},
};

/// Waits until the server's balls pass `test`.
#[track_caller]
fn balls_when(client: &mut Client, what: &str, test: impl Fn(&[Value]) -> bool) -> Vec<Value> {
    eventually(what, || Some(client.balls()).filter(|balls| test(balls)))
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only on Linux can a process be given no display")]
fn with_no_display_a_host_says_so_and_keeps_serving() {
    let home = Home::new();
    let server = Server::start(&mut home.ballpit(&["classic", "--bind", "127.0.0.1:0"]));
    let log = eventually("it says so", || Some(server.log()).filter(|l| l.contains("no display")));
    assert!(!log.contains("panicked"), "{log}");
    assert_eq!(server.client().balls().len(), 30);
    home.run(&["join", &server.url]).assert_failed(1, "no display");
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn one_command_hosts_and_draws_and_takes_the_three_keys() {
    let desktop = Desktop::new();
    let mut scene = scene();
    scene["terrain"] = "shelf.png".into();
    desktop.home.write("shelf.png", terrain(640, 360, |x, y| x / 100 == 4 && y / 40 == 5));
    desktop.home.write("scene.json", scene.to_string());
    let args = ["scene.json", "--paused", "--bind", "127.0.0.1:0"];
    let mut server = Server::start(&mut desktop.ballpit(&args));
    let mut client = server.client();

    let green = [78, 148, 42];
    let (inside, outside) =
        ([RED_BALL[0] - 14.0, RED_BALL[1] + 2.0], [RED_BALL[0] - 26.0, RED_BALL[1]]);
    let balls = [(RED_BALL, RED), (inside, RED), (outside, BACKGROUND), ([560.0, 60.0], BLUE)];
    desktop.wait_for("the balls show", &balls);
    desktop.wait_for("the terrain shows", &[([402.0, 202.0], green), ([398.0, 202.0], BACKGROUND)]);

    desktop.mouse(&[([300.0, 300.0], "key plus")]);
    balls_when(&mut client, "+ spawns", |balls| balls.len() == 3);
    desktop.xdotool("key Return");
    let before = balls_when(&mut client, "Enter energizes", |balls| {
        balls.iter().any(|ball| number(&ball["vx"]).hypot(number(&ball["vy"])) > 0.0)
    });
    desktop.xdotool("key space");
    balls_when(&mut client, "Space resets", |balls| {
        balls.len() == 2 && balls[0]["id"] != before[0]["id"]
    });

    server.process.signal("INT");
    assert!(server.process.wait().success(), "Ctrl-C also closes the window: {}", server.log());
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_click_spawns_at_the_pointer_also_after_a_resize() {
    let desktop = Desktop::new();
    let server = desktop.home.serve_scene(scene(), &[]);
    let (_window, mut client) = (desktop.join(&server, &[]), server.client());

    for (count, at) in [(3, [300.0, 200.0]), (4, [500.0, 250.0])] {
        desktop.mouse(&[(at, "click 1")]);
        let new =
            &balls_when(&mut client, "a ball is added", |balls| balls.len() == count)[count - 1];
        assert!((number(&new["x"]) - at[0]).hypot(number(&new["y"]) - at[1]) < 2.0, "{new}");
        desktop.wait_for("it shows", &[(at, BLUE)]);

        desktop.xdotool("search --name Ballpit windowsize 656 700");
        let fits = || desktop.screenshot().world().filter(|world| world.scale == 1.0);
        eventually("the world fits the narrower window", fits);
    }
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_dragged_ball_follows_the_pointer_over_a_bad_link_and_the_others_see_who_holds_it() {
    let desktop = Desktop::new();
    let server = desktop.home.serve_scene(scene(), &[]);
    let _window = desktop.join(&server, &["--name", "Tester", "--lag", "150", "--jitter", "30"]);
    let mut other = server.viewer();
    other.cmd("resume");

    desktop.mouse(&[(RED_BALL, "mousedown 1"), ([400.0, 250.0], "")]);
    balls_when(&mut other, "the ball has followed", |balls| {
        (number(&balls[0]["x"]) - 400.0).hypot(number(&balls[0]["y"]) - 250.0) < 3.0
    });
    other.snapshot(|snapshot| {
        snapshot
            .cursors
            .iter()
            .any(|c| c.name == "Tester" && c.holding == Some(snapshot.balls[0].id))
    });
    desktop.xdotool("mouseup 1");
    other.snapshot(|snapshot| snapshot.cursors.iter().all(|cursor| cursor.holding.is_none()));
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_stroke_shows_before_the_server_has_it_and_one_undo_takes_it_all_back() {
    let desktop = Desktop::new();
    let server = desktop.home.serve_scene(scene(), &[]);
    let (_window, mut other) = (desktop.join(&server, &[]), server.viewer());
    let (first, second) = ([300.0, 200.0], [400.0, 250.0]);

    server.process.signal("STOP");
    desktop.mouse(&[([200.0, 200.0], "key d mousedown 1"), ([400.0, 200.0], "")]);
    desktop.wait_for("the stroke shows", &[(first, INK)]);
    server.process.signal("CONT");
    desktop.mouse(&[([400.0, 300.0], "mouseup 1")]);
    other.snapshot(|snapshot| snapshot.paint.tiles().any(|(key, _)| key.y == 9));
    desktop.wait_for("all of it shows", &[(first, INK), (second, INK)]);

    desktop.xdotool("key ctrl+z");
    other.snapshot(|snapshot| snapshot.paint.tiles().next().is_none());
    desktop.wait_for("it is gone", &[(first, BACKGROUND), (second, BACKGROUND)]);
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_scene_starts_with_its_overlays_and_the_keys_switch_them() {
    let desktop = Desktop::new();
    let mut scene = scene();
    scene["view"] = json!(["outline", "tint"]);
    scene["terrain"] = "speck.png".into();
    desktop.home.write("speck.png", terrain(640, 360, |x, y| (x, y) == (190, 97)));
    let server = desktop.home.serve_scene(scene, &[]);
    let _window = desktop.join(&server, &[]);

    desktop
        .wait_for("the ball near terrain is white", &[(RED_BALL, [255; 3]), ([560.0, 60.0], BLUE)]);
    let black = || desktop.screenshot().count([0; 3]);
    let outlined = black();
    desktop.mouse(&[([300.0, 300.0], "key 1 2")]);
    desktop.wait_for("the tint is off", &[(RED_BALL, RED)]);
    eventually("the outlines are off", || (black() + 100 < outlined).then_some(()));
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn after_a_restart_the_window_reconnects_and_shows_only_the_new_world() {
    let desktop = Desktop::new();
    let server = desktop.home.serve_scene(scene(), &[]);
    let (_window, address) = (desktop.join(&server, &[]), server.address.clone());
    drop(server);
    eventually("the world is dimmed", || {
        (desktop.screenshot().count(BACKGROUND) == 0).then_some(())
    });

    let mut moved = scene();
    moved["balls"][0]["x"] = 400.into();
    let _server = desktop.home.serve_scene(moved, &["--bind", &address]);
    desktop.wait_for("the new world shows", &[([400.0, RED_BALL[1]], RED), (RED_BALL, BACKGROUND)]);
}

#[test]
#[cfg(unix)]
#[ignore = "needs Xvfb and xdotool"]
fn a_scene_and_a_picture_are_saved_where_the_user_chooses_and_the_scene_opens_again() {
    let desktop = Desktop::new();
    let server = desktop.home.serve_scene(scene(), &[]);
    let (_window, mut client) = (desktop.join(&server, &[]), server.client());
    let hash = client.cmd("stats")["hash"].take();
    let saved = |name| eventually(name, || fs::read(desktop.home.path(name)).ok());

    desktop.mouse(&[([300.0, 300.0], "key ctrl+s")]);
    assert!(saved("ballpit-1.json").starts_with(b"{"), "with no dialog, it is numbered");
    desktop.answer_dialogs("view");
    desktop.xdotool("key c");
    let picture = crate::screen::Screenshot::from_png(&saved("view.png"));
    assert!(picture.shows(&[(RED_BALL, RED), ([560.0, 60.0], BLUE)]));
    desktop.answer_dialogs("mine.toml");
    desktop.xdotool("key ctrl+s");
    saved("mine.toml");

    client.ok(json!({"cmd": "remove", "all": true}));
    desktop.xdotool("key ctrl+o");
    eventually("it is loaded", || (client.cmd("stats")["hash"] == hash).then_some(()));
    desktop.wait_for("it shows", &[(RED_BALL, RED)]);
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_drag_that_is_let_go_outside_the_window_ends() {
    let desktop = Desktop::new();
    let server = desktop.home.serve_scene(scene(), &[]);
    let (_window, mut other) = (desktop.join(&server, &[]), server.viewer());
    desktop.xdotool("search --name Ballpit windowsize 656 700");
    eventually("it is narrow", || desktop.screenshot().world().filter(|world| world.scale == 1.0));

    desktop.mouse(&[(RED_BALL, "mousedown 1"), ([400.0, 250.0], "")]);
    other.snapshot(|snapshot| snapshot.cursors.iter().any(|cursor| cursor.holding.is_some()));
    desktop.xdotool("mousemove 1000 400");
    other.snapshot(|snapshot| snapshot.cursors.iter().any(|cursor| cursor.position[0] > 900.0));
    desktop.xdotool("mouseup 1");
    other.snapshot(|snapshot| snapshot.cursors.iter().all(|cursor| cursor.holding.is_none()));
}

#[test]
#[ignore = "needs Xvfb, xdotool and setxkbmap"]
fn drawing_and_undoing_work_in_a_german_and_a_russian_layout() {
    // These are the X11 key codes of the places where a US keyboard has D, Y, Z and Control.
    for (layout, undo) in [("de", "key 37+29"), ("ru", "key 37+52")] {
        let desktop = Desktop::new();
        assert!(desktop.program("setxkbmap").arg(layout).status().unwrap().success());
        let server = desktop.home.serve_scene(scene(), &[]);
        let (_window, mut other) = (desktop.join(&server, &[]), server.viewer());
        desktop.mouse(&[([300.0, 200.0], "key 40 click 1")]);
        other.snapshot(|snapshot| snapshot.paint.tiles().next().is_some());
        desktop.xdotool(undo);
        other.snapshot(|snapshot| snapshot.paint.tiles().next().is_none());
    }
}

#[test]
#[ignore = "needs Xvfb and xdotool"]
fn a_window_that_is_opened_again_is_the_same_player_and_can_undo() {
    let desktop = Desktop::new();
    let server = desktop.home.serve_scene(scene(), &[]);
    let (window, mut client) = (desktop.join(&server, &[]), server.client());
    desktop.mouse(&[([300.0, 200.0], "click 1")]);
    balls_when(&mut client, "a ball is added", |balls| balls.len() == 3);
    drop(window);
    eventually("it has closed", || desktop.screenshot().world().is_none().then_some(()));

    let _window = desktop.join(&server, &[]);
    desktop.xdotool("key z");
    balls_when(&mut client, "it is taken back", |balls| balls.len() == 2);
}

/// Xlib calls `exit` when its display goes away, as macOS does for Cmd+Q.
#[test]
#[ignore = "needs Xvfb"]
fn a_host_saves_its_state_when_the_window_system_ends_the_process() {
    let mut desktop = Desktop::new();
    desktop.home.write("scene.json", scene().to_string());
    let args = ["scene.json", "--paused", "--state", "state.json", "--bind", "127.0.0.1:0"];
    let mut server = Server::start(&mut desktop.ballpit(&args));
    desktop.wait_for("the world shows", &[]);
    server.client().ok(json!({"cmd": "spawn", "x": 300, "y": 200}));

    desktop.kill_display();
    server.process.wait();
    let state: Value =
        serde_json::from_slice(&fs::read(desktop.home.path("state.json")).unwrap()).unwrap();
    assert_eq!(state["state"]["balls"][2]["x"], 300.0, "{}", server.log());
}

#[test]
#[ignore = "needs Xvfb"]
fn a_spinning_ball_is_drawn_turning_clockwise() {
    let (desktop, mut scene) = (Desktop::new(), scene());
    // A quarter of a turn takes it 60 ticks.
    scene["balls"][0]["spin"] = FRAC_PI_2.into();
    let server = desktop.home.serve_scene(scene, &[]);
    let _window = desktop.join(&server, &[]);
    let [x, y] = RED_BALL;
    let (right, below, mark) = ([x + 11.0, y], [x, y + 11.0], [252, 191, 191]);

    desktop.wait_for("the mark points to the right", &[(right, mark)]);
    server.client().step(60);
    desktop.wait_for("the mark points down", &[(below, mark), ([x + 7.0, y], RED)]);
}
