//! The journal: `undo` and `redo` of paint, parts and balls, and a host's `undo` of a player.

use serde_json::{Value, json};

use crate::harness::{Client, Home, Server};

fn serve(home: &Home, balls: Value) -> Server {
    home.serve_scene(
        json!({"gravity": [0, 0], "balls": balls}),
        &["--host-token", "host", "--player-token", "play"],
    )
}

fn text(name: &str, words: &str) -> Value {
    json!({"cmd": "build", "parts": [{"name": name, "kind": "text", "x": 9, "y": 9, "text": words}]})
}

fn dot(x: u32, color: &str) -> Value {
    json!({"cmd": "paint", "points": [[x, 600]], "color": color})
}

fn undo_balls(client: &mut Client) -> Value {
    client.ok(json!({"cmd": "undo", "balls": true}))
}

/// All that undoing must bring back. A saved state has no ids but those that links need.
fn contents(client: &mut Client) -> [Value; 3] {
    let mut state = client.cmd("save")["scene"]["state"].take();
    ["balls", "parts", "paint"].map(|key| state[key].take())
}

fn own_id(client: &mut Client) -> Value {
    client.cmd("players")["players"].as_array().unwrap().last().unwrap()["id"].clone()
}

#[test]
fn undo_and_redo_walk_through_every_kind_of_work() {
    let home = Home::new();
    let server = serve(&home, json!([{"x": 100, "y": 100}]));
    let mut client = server.client_with("host");
    let rod = json!({"name": "rod", "kind": "rod", "a": 1, "b": 2});
    let work = [
        json!({"cmd": "spawn", "x": 200, "y": 100, "label": "Ada"}),
        json!({"cmd": "build", "parts": [rod]}),
        dot(50, "#112233"),
        json!({"cmd": "edit", "ids": [2], "color": "#445566", "label": "Bob", "vx": 5}),
        json!({"cmd": "build", "parts": [{"name": "rod", "kind": "rope", "length": 150}]}),
        json!({"cmd": "remove", "ids": [2]}),
        text("sign", "Hello"),
        json!({"cmd": "remove", "parts": ["sign"]}),
    ];
    let mut stages = vec![contents(&mut client)];
    for command in work {
        client.ok(command);
        stages.push(contents(&mut client));
    }
    for _ in 0..2 {
        for stage in stages.iter().rev().skip(1) {
            undo_balls(&mut client);
            assert_eq!(contents(&mut client), *stage);
        }
        client.refused(json!({"cmd": "undo", "balls": true}), "not_found", "left to undo");
        for stage in &stages[1..] {
            client.cmd("redo");
            assert_eq!(contents(&mut client), *stage);
        }
        client.refused(json!({"cmd": "redo"}), "not_found", "nothing to redo");
    }
}

#[test]
fn a_plain_undo_passes_over_balls_and_new_work_ends_redo() {
    let home = Home::new();
    let server = serve(&home, json!([]));
    let mut client = server.client_with("host");
    client.ok(text("sign", "Hello"));
    client.cmd("spawn");
    client.cmd("undo");
    assert_eq!((client.balls().len(), &client.cmd("parts")["parts"]), (1, &json!([])));
    client.refused(json!({"cmd": "undo"}), "not_found", "balls: true");
    client.ok(dot(50, "#112233"));
    client.refused(json!({"cmd": "redo"}), "not_found", "nothing to redo");
}

#[test]
fn an_extended_gesture_is_one_step() {
    let home = Home::new();
    let server = serve(&home, json!([]));
    let mut client = server.client_with("host");
    for count in 0..150 {
        client.ok(json!({"cmd": "spawn", "extend": count > 0}));
    }
    let poured = client.cmd("stats")["hash"].take();
    for id in 1..=150 {
        client.ok(json!({"cmd": "remove", "ids": [id], "extend": id > 1}));
    }
    assert_eq!(undo_balls(&mut client)["ids"].as_array().unwrap().len(), 150);
    assert_eq!(client.cmd("stats")["hash"], poured);
    undo_balls(&mut client);
    assert!(client.balls().is_empty());
}

#[test]
fn undo_leaves_what_others_have_done_since() {
    let home = Home::new();
    let server = serve(&home, json!([{"x": 100, "y": 100, "color": "#000000"}]));
    let (mut ada, mut bob) = (server.client_with("host"), server.client_with("host"));
    bob.ok(text("sign", "first"));
    ada.ok(json!({"cmd": "edit", "ids": [1], "color": "#ffffff"}));
    ada.ok(text("sign", "Ada's"));
    bob.ok(text("sign", "Bob's"));
    bob.ok(json!({"cmd": "edit", "ids": [1], "x": 300}));
    undo_balls(&mut ada);
    assert_eq!(ada.cmd("parts")["parts"][0]["text"], "Bob's");
    let ball = &ada.balls()[0];
    assert_eq!((&ball["color"], &ball["x"]), (&json!("#000000"), &json!(300.0)));
}

#[test]
fn a_host_takes_back_all_of_one_players_work_after_they_have_left() {
    let home = Home::new();
    let server = serve(&home, json!([{"x": 100, "y": 100}, {"x": 200, "y": 100, "label": "Ada"}]));
    let mut host = server.client_with("host");
    host.ok(text("sign", "Welcome"));
    host.ok(dot(50, "#112233"));
    let before = contents(&mut host);

    let mut vandal = server.client_with("play");
    let vandals_id = own_id(&mut vandal);
    vandal.refused(json!({"cmd": "undo", "player": 1}), "forbidden", "host role");
    vandal.ok(json!({"cmd": "edit", "ids": [1], "radius": 40}));
    vandal.ok(json!({"cmd": "spawn", "count": 30, "y": [300, 500]}));
    vandal.ok(json!({"cmd": "remove", "ids": [2, 3]}));
    vandal.ok(text("sign", "Go away"));
    vandal.ok(text("more", "Go away"));
    // That is more strokes than can be undone one by one, and some lie over the host's.
    for stroke in 0..130 {
        vandal.ok(dot(40 + 4 * stroke, ["#ff0000", "#00ff00"][stroke as usize % 2]));
    }
    drop(vandal);

    host.ok(json!({"cmd": "undo", "player": vandals_id}));
    assert_eq!(contents(&mut host), before);
    host.refused(json!({"cmd": "undo", "player": vandals_id}), "not_found", "nothing");
}

#[test]
fn balls_from_before_a_reset_do_not_come_back_and_redo_is_switched_off_with_undo() {
    let home = Home::new();
    let server = serve(&home, json!([{"x": 100, "y": 100}]));
    let mut player = server.client_with("play");
    player.ok(json!({"cmd": "remove", "all": true}));
    player.cmd("reset");
    player.refused(json!({"cmd": "undo", "balls": true}), "not_found", "left to undo");
    server.client_with("host").ok(json!({"cmd": "set", "allow": ["paint"]}));
    player.refused(json!({"cmd": "redo"}), "forbidden", "switched off undo");
    player.refused(text("sign", "Hello"), "forbidden", "switched off build");
}

#[test]
fn a_kick_a_blast_and_a_throw_are_undone_only_if_they_ask_for_it() {
    let server = serve(&Home::new(), json!([{"x": 300, "y": 300, "vx": 6}]));
    let mut host = server.client_with("host");
    for undoable in [true, false] {
        for commands in [
            json!([{"cmd": "energize", "undoable": undoable}]),
            json!([{"cmd": "explode", "x": 290, "y": 300, "radius": 2_000, "undoable": undoable}]),
            json!([
                {"cmd": "grab", "id": 1, "x": 9, "y": 9, "undoable": undoable},
                {"cmd": "grab", "id": 1, "x": 9, "y": 99, "undoable": undoable},
                {"cmd": "release", "vx": -120, "vy": 60},
            ]),
        ] {
            let before = host.balls();
            for command in commands.as_array().unwrap() {
                host.ok(command.clone());
                host.step(1);
            }
            let after = host.balls();
            assert!(
                commands[0]["cmd"] != "grab"
                    || [&after[0]["vx"], &after[0]["vy"]] == [-120.0, 60.0]
            );
            host.send(json!({"cmd": "undo", "balls": true}));
            assert_eq!(host.receive()["ok"], undoable);
            assert!(before != after && host.balls() == if undoable { before } else { after });
        }
    }
}

#[test]
fn a_sweep_that_took_two_links_of_one_name_brings_back_one() {
    let home = Home::new();
    let server = serve(&home, json!([{"x": 100, "y": 100}, {"x": 200, "y": 100}]));
    let (mut ada, mut bob) = (server.client_with("host"), server.client_with("host"));
    for id in [1, 2] {
        bob.ok(json!({"cmd": "build", "parts": [{"name": "rod", "kind": "rod", "a": id, "b": [100 * id, 0]}]}));
        ada.ok(json!({"cmd": "remove", "ids": [id], "extend": true}));
    }
    undo_balls(&mut ada);
    ada.ok(json!({"cmd": "set", "gravity": [0, 500]}));
    ada.step(30);
    let has_fallen = |ball: &Value| ball["y"].as_f64() > Some(110.0);
    assert_eq!(ada.balls().iter().map(has_fallen).collect::<Vec<_>>(), [false, true]);
}
