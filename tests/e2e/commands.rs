//! The JSON commands.

use ballpit_protocol::stream::STEPS_PER_TURN;
use serde_json::{Value, json};

use crate::harness::{Client, Home, Server, eventually, number};

/// A paused, empty, weightless and elastic box.
fn empty_box() -> (Server, Client) {
    let server = Home::new().serve_scene(json!({"gravity": [0, 0], "restitution": 1}), &[]);
    let client = server.client();
    (server, client)
}

fn spawn(client: &mut Client, balls: Value) -> Value {
    client.ok(json!({"cmd": "spawn", "balls": balls}))["ids"].take()
}

#[test]
fn replies_come_in_order_and_echo_any_ref() {
    let (_server, mut client) = empty_box();
    let refs = [json!(1), json!("a"), json!(null), json!({"deep": [1.5, true]})];
    for reference in &refs {
        client.send(json!({"cmd": "step", "ticks": 2, "ref": reference}));
        client.send(json!({"cmd": "nonsense", "ref": reference}));
    }
    for (round, reference) in refs.iter().enumerate() {
        assert_eq!(client.receive(), json!({"ok": true, "ref": reference, "tick": 2 * round + 2}));
        assert_eq!(client.receive().get("ref"), Some(reference));
    }
}

#[test]
fn a_refusal_names_the_field_and_changes_nothing() {
    let (_server, mut client) = empty_box();
    let id = spawn(&mut client, json!([{"x": 100, "y": 100}]))[0].take();
    let before = client.cmd("save");
    for (command, code, words) in [
        (
            json!({"cmd": "spawn", "radius": -1}),
            "invalid",
            "radius must be between 0.5 and 512, got -1",
        ),
        (json!({"cmd": "spawn", "raduis": 3}), "invalid", "did you mean \"radius\""),
        (json!({"cmd": "spawn", "radius": [7, 4]}), "invalid", "radius must be [min, max]"),
        (json!({"cmd": "spawn", "count": 1.5}), "invalid", "count must be a whole number"),
        (json!({"cmd": "spawn", "color": "red"}), "invalid", "color must be a colour like"),
        (json!({"cmd": "spawn", "x": 2000}), "invalid", "x must be between 0 and 1280"),
        (
            json!({"cmd": "spawn", "balls": [{"x": 1, "y": 1}, {"x": 1, "y": 1, "mass": 0}]}),
            "invalid",
            "balls[1].mass must be",
        ),
        (json!({"cmd": "spwan"}), "invalid", "did you mean \"spawn\""),
        (json!({"cmd": "pause", "now": true}), "invalid", "unknown field \"now\""),
        (json!({"cmd": "step", "ticks": 3601}), "invalid", "ticks must be between 1 and 3600"),
        (
            json!({"cmd": "set", "restitution": 0.5, "gravity": [0, 1e6]}),
            "invalid",
            "gravity must be at most 100000",
        ),
        (json!({"cmd": "set", "allow": ["load"]}), "invalid", "load is for hosts"),
        (json!({"cmd": "remove"}), "invalid", "remove takes one of"),
        (json!({"cmd": "remove", "ids": [id, 999]}), "not_found", "999"),
        (json!({"cmd": "edit", "balls": [{"id": id, "x": 5}, {"id": 999}]}), "not_found", "999"),
        (json!({"cmd": "get", "fields": ["speed"]}), "invalid", "fields[0] must be one of"),
        (json!({"cmd": "undo"}), "not_found", "no paint"),
        (json!({"cmd": "load", "scene": {"terrain": "map.png"}}), "invalid", "cannot name a file"),
        (json!({"cmd": "load", "scene": {"spawn": [{"count": 9, "radius": 400}]}}), "limit", "90%"),
        (json!({"cmd": "load", "scene": []}), "invalid", "an object"),
        (json!({"cmd": "load", "scene": {"state": []}}), "invalid", "an object"),
        (json!([1]), "invalid", "one JSON object"),
    ] {
        client.refused(command, code, words);
    }
    assert_eq!(client.cmd("save"), before);
}

#[test]
fn an_exact_ball_has_the_stated_defaults_and_is_valid_input() {
    let (_server, mut client) = empty_box();
    spawn(&mut client, json!([{"x": 100.1, "y": 200.2, "radius": 3, "color": "#AABBCC"}]));
    let mut expected = json!({
        "id": 1, "x": 100.1, "y": 200.2, "vx": 0.0, "vy": 0.0, "angle": 0.0, "spin": 0.0,
        "radius": 3.0, "mass": 9.0, "drag": 0.0, "color": "#aabbcc", "near_terrain": false,
    });
    assert_eq!(client.balls(), [expected.clone()]);

    client.ok(json!({"cmd": "remove", "all": true}));
    spawn(&mut client, json!([expected]));
    expected["id"] = json!(2);
    assert_eq!(client.balls(), [expected]);
}

#[test]
fn a_group_draws_each_field_from_its_choice() {
    let (_server, mut client) = empty_box();
    client.ok(json!({
        "cmd": "spawn", "count": 60, "x": [100, 300], "radius": {"one_of": [2, 3]}, "speed": 50,
        "drag": [0.1, 0.2],
    }));
    let balls = client.balls();
    assert_eq!(balls.len(), 60);
    for ball in &balls {
        assert!((100.0..=300.0).contains(&number(&ball["x"])));
        assert!((0.1..=0.2).contains(&number(&ball["drag"])));
        assert!((number(&ball["vx"]).hypot(number(&ball["vy"])) - 50.0).abs() < 1e-9);
    }
    assert!([2.0, 3.0].iter().all(|radius| balls.iter().any(|ball| ball["radius"] == *radius)));
}

#[test]
fn the_same_seed_and_commands_give_the_same_hash_at_any_thread_count() {
    let run = |threads, seed, with_refusal| {
        let server = Home::new().serve(&["--paused", "--seed", seed, "--threads", threads]);
        let mut client = server.client();
        if with_refusal {
            client.refused(
                json!({"cmd": "spawn", "count": 99, "radius": [300, 400]}),
                "limit",
                "90%",
            );
        }
        client.cmd("reset");
        client.ok(json!({"cmd": "spawn", "count": 6000, "radius": [1, 2], "speed": 100}));
        client.cmd("energize");
        client.step(30);
        client.cmd("stats")["hash"].take()
    };
    let hash = run("1", "7", false);
    assert_eq!(run("3", "7", true), hash);
    assert_ne!(run("1", "8", false), hash);
}

#[test]
fn ids_and_ticks_only_rise_and_a_pause_is_kept() {
    let server = Home::new().serve(&["classic", "--paused"]);
    let mut client = server.client();
    client.step(5);
    client.ok(json!({"cmd": "set", "restitution": 0.25}));
    let reset = client.cmd("reset");
    assert_eq!((&reset["ids"][0], &reset["tick"]), (&json!(31), &json!(5)));
    assert_eq!(client.cmd("save")["scene"]["restitution"], 0.25);
    let load = client.ok(json!({"cmd": "load", "preset": "gas"}));
    assert_eq!((&load["ids"][0], &load["tick"]), (&json!(61), &json!(5)));
    assert_eq!(client.cmd("stats")["paused"], true);

    client.cmd("resume");
    eventually("time moves", || (number(&client.cmd("stats")["tick"]) > 5.0).then_some(()));
}

#[test]
fn energize_kicks_against_gravity_and_explode_pushes_outward() {
    let (_server, mut client) = empty_box();
    let ids = spawn(
        &mut client,
        json!([{"x": 100, "y": 100}, {"x": 140, "y": 100}, {"x": 900, "y": 100}]),
    );
    let blast =
        client.ok(json!({"cmd": "explode", "x": 120, "y": 100, "radius": 50, "speed": 300}));
    assert_eq!(blast["ids"], json!([ids[0], ids[1]]));
    let vx: Vec<f64> = client.balls().iter().map(|ball| number(&ball["vx"])).collect();
    assert!(vx[0] < -150.0 && vx[1] > 150.0 && vx[2] == 0.0, "{vx:?}");

    client.ok(json!({"cmd": "set", "gravity": [500, 0]}));
    assert_eq!(client.cmd("energize")["ids"].as_array().unwrap().len(), 1);
    client.ok(json!({"cmd": "energize", "all": true, "speed": 200}));
    assert!(client.balls().iter().all(|ball| (-200.001..-180.0).contains(&number(&ball["vx"]))));

    let removed = client.ok(json!({"cmd": "remove", "x": 900, "y": 100, "radius": 20}));
    assert_eq!(removed["ids"], json!([ids[2]]));
}

#[test]
fn a_grabbed_ball_has_one_holder_and_can_be_thrown() {
    let (server, mut client) = empty_box();
    let id = spawn(&mut client, json!([{"x": 100, "y": 100}]))[0].take();
    let grab = |x: u32| json!({"cmd": "grab", "id": id, "x": x, "y": 100});
    for tick in 1..=30 {
        client.ok(grab(100 + 10 * tick));
        client.step(1);
    }
    let mut rival = server.client();
    rival.refused(grab(0), "forbidden", "holding");
    client.cmd("release");
    client.step(5);
    assert!((number(&client.balls()[0]["vx"]) - 600.0).abs() < 30.0);

    rival.ok(grab(0));
    drop(rival);
    eventually("the rival lets go", || (client.request(grab(0))["ok"] == true).then_some(()));
}

#[test]
fn stats_give_energy_momentum_and_wall_impulse() {
    let (_server, mut client) = empty_box();
    spawn(&mut client, json!([{"x": 1200, "y": 320, "vx": 300, "mass": 2}]));
    client.step(60);
    client.ok(json!({"cmd": "set", "gravity": [0, 10]}));
    let stats = client.cmd("stats");
    for (value, expected) in [
        (&stats["time"], 1.0),
        (&stats["kinetic_energy"], 90_000.0),
        (&stats["potential_energy"], 2.0 * 10.0 * 400.0),
        (&stats["momentum"][0], -600.0),
        (&stats["wall_impulse"]["right"], 1_200.0),
        (&stats["wall_impulse"]["left"], 0.0),
        (&stats["clients"], 1.0),
    ] {
        assert!((number(value) - expected).abs() < 1e-6, "{expected} in {stats}");
    }
}

#[test]
fn a_subscription_follows_changes_until_it_is_stopped() {
    let (server, mut client) = empty_box();
    let id = spawn(&mut client, json!([{"x": 100, "y": 100}, {"x": 200, "y": 100}]))[1].take();
    let mut observer = server.client();
    observer.ok(json!({"cmd": "subscribe", "hz": 100, "ids": [id], "fields": ["vx"]}));
    assert_eq!(observer.receive(), json!({"event": "snapshot", "tick": 0, "balls": [{"vx": 0.0}]}));
    client.ok(json!({"cmd": "edit", "ids": [id], "vx": 60}));
    assert_eq!(observer.receive()["balls"], json!([{"vx": 60.0}]));
    client.ok(json!({"cmd": "remove", "ids": [id]}));
    assert_eq!(observer.receive()["balls"], json!([]));

    observer.ok(json!({"cmd": "subscribe", "hz": 0}));
    client.step(1);
    assert_eq!(observer.cmd("stats")["tick"], 1);
}

#[test]
fn commands_from_a_client_that_leaves_at_once_still_apply() {
    let (server, mut client) = empty_box();
    let mut hasty = server.client();
    (0..3).for_each(|_| hasty.send(json!({"cmd": "spawn"})));
    hasty.socket.close(None).unwrap();
    eventually("they apply", || (client.cmd("stats")["balls"] == 3).then_some(()));
}

#[test]
fn a_sliding_ball_ends_up_rolling_at_two_thirds_of_its_speed_and_is_seen_to_turn() {
    let ball = json!({"x": 100, "y": 710, "vx": 300, "radius": 10, "mass": 2});
    let server = Home::new().serve_scene(json!({"balls": [ball]}), &[]);
    let (mut client, mut viewer) = (server.client(), server.viewer());
    assert!(viewer.snapshot(|_| true).motion.rotation.is_empty());
    assert_eq!(client.cmd("save")["scene"]["state"]["balls"][0].get("spin"), None);

    client.ok(json!({"cmd": "set", "friction": 0.5}));
    client.step(60);
    let ball = client.balls().remove(0);
    let energy = client.cmd("stats")["kinetic_energy"].take();
    for (value, expected) in [(&ball["vx"], 200.0), (&ball["spin"], 20.0), (&energy, 60_000.0)] {
        assert!((number(value) / expected - 1.0).abs() < 0.005, "{value} is not {expected}");
    }
    let shown = viewer.snapshot(|snapshot| snapshot.header.tick.0 == 60).motion.rotation.angles[0];
    let shown = f64::from(shown) / STEPS_PER_TURN * std::f64::consts::TAU;
    assert!((shown - number(&ball["angle"])).abs() < 0.025 && shown > 10.0);

    client.ok(json!({"cmd": "set", "rolling_friction": 0.2}));
    client.step(300);
    assert_eq!((&client.balls()[0]["vx"], &client.balls()[0]["spin"]), (&json!(0.0), &json!(0.0)));
    client.ok(json!({"cmd": "edit", "ids": [1], "angle": 1.5, "spin": -1e9}));
    assert_eq!(
        (&client.balls()[0]["angle"], &client.balls()[0]["spin"]),
        (&json!(1.5), &json!(-1e3))
    );
}

#[test]
fn a_newer_cursor_or_grab_replaces_a_waiting_one_and_each_gets_its_reply() {
    let (server, mut client) = empty_box();
    spawn(&mut client, json!([{"x": 100, "y": 100}, {"x": 300, "y": 100}]));
    let mut rival = server.client();
    rival.ok(json!({"cmd": "grab", "id": 2, "x": 300, "y": 100}));
    let mut commands = vec![json!({"cmd": "step", "ticks": 3_600})];
    for x in 0..100 {
        commands.push(json!({"cmd": "cursor", "x": x, "y": 7}));
        commands.push(json!({"cmd": "grab", "id": 1 + x % 2, "x": x, "y": 100}));
    }
    commands.push(json!({"cmd": "step", "ticks": 60}));
    for (index, command) in commands.iter_mut().enumerate() {
        command["ref"] = json!(index);
        client.send(command);
    }
    for command in &commands {
        let reply = client.receive();
        assert_eq!((&reply["ref"], &reply["ok"]), (&command["ref"], &json!(command["id"] != 2)));
    }
    assert!((number(&client.balls()[0]["x"]) - 98.0).abs() < 0.1);
    assert_eq!(server.viewer().snapshot(|_| true).cursors[0].position, [99.0, 7.0]);
}

#[test]
fn equal_reads_of_a_large_world_each_get_their_own_ref_and_never_a_stale_body() {
    let scene = json!({"gravity": [0, 0], "spawn": [{"count": 20_000, "radius": 1}]});
    let server = Home::new().serve_scene(scene, &[]);
    let mut clients: Vec<_> = (0..6).map(|_| server.client()).collect();
    for (round, command) in ["pause", "resume", "resume", "pause"].into_iter().enumerate() {
        clients[0].cmd(command);
        clients[0].ok(json!({"cmd": "edit", "ids": [1], "drag": round}));
        let field = |index: usize| ["drag", "radius"][index % 2];
        for (index, client) in clients.iter_mut().enumerate() {
            client.send(json!({"cmd": "get", "fields": [field(index)], "ref": index}));
        }
        for (index, client) in clients.iter_mut().enumerate() {
            let (reply, value) = (client.receive(), [round as f64, 1.0][index % 2]);
            assert_eq!(
                (&reply["ref"], &reply["balls"][0]),
                (&json!(index), &json!({field(index): value}))
            );
        }
    }
}
