//! Parts and labels as scripts and windows see them. The engine's own tests check the mechanics.

use std::sync::Arc;

use ballpit_protocol::stream::PartState;
use serde_json::{Value, json};

use crate::harness::{Client, Home, Server, number};

/// A paused server on a world with no gravity, unless `scene` gives some.
pub fn serve(home: &Home, mut scene: Value) -> Server {
    scene.as_object_mut().unwrap().entry("gravity").or_insert(json!([0, 0]));
    home.serve_scene(scene, &["--seed", "1"])
}

pub fn build(part: Value) -> Value {
    json!({"cmd": "build", "parts": [part]})
}

pub fn part(client: &mut Client, name: &str) -> Value {
    client.ok(json!({"cmd": "parts", "names": [name]}))["parts"][0].take()
}

fn names(client: &mut Client) -> Vec<String> {
    let parts = client.cmd("parts")["parts"].take();
    parts.as_array().unwrap().iter().map(|part| part["name"].as_str().unwrap().to_owned()).collect()
}

/// A scene with a part of every kind at work.
fn workshop() -> Value {
    json!({
        "gravity": [0, 500],
        "balls": [
            {"id": 70, "x": 300, "y": 100, "label": "Ada"},
            {"id": 5, "x": 400, "y": 100},
            {"id": 6, "x": 400, "y": 200},
        ],
        "parts": [
            {"name": "rod", "kind": "rod", "a": [200, 100], "b": 70},
            {"name": "rope", "kind": "rope", "a": 70, "b": 5, "length": 120},
            {"name": "spring", "kind": "spring", "a": 5, "b": 6, "stiffness": 900, "damping": 9},
            {"name": "tap", "kind": "emitter", "rate": 17, "keep": 20, "spawn": {"x": [800, 900], "y": 50}},
            {"name": "mill", "kind": "wall", "from": [750, 400], "to": [950, 400], "spin": 2},
            {"name": "ram", "kind": "wall", "from": [600, 650], "to": [600, 720], "velocity": [90, 0], "range": 100},
            {"name": "gate", "kind": "zone", "x": [0, 1280], "y": [180, 190], "show": "order"},
            {"name": "sink", "kind": "zone", "x": [900, 1280], "y": [600, 720], "drain": true},
            {"name": "sign", "kind": "text", "x": 640, "y": 30, "text": "Two\nlines"},
        ],
    })
}

#[test]
fn build_adds_parts_with_their_defaults_and_changes_only_the_given_fields() {
    let home = Home::new();
    let server = serve(&home, json!({"balls": [{"x": 130, "y": 140}]}));
    let mut client = server.client();
    client.ok(build(json!({"name": "arm", "kind": "rod", "a": [100, 100], "b": 1})));
    assert_eq!(part(&mut client, "arm")["length"], 50.0);
    client.ok(build(json!({"name": "arm", "kind": "spring", "stiffness": 3})));
    let arm = part(&mut client, "arm");
    assert_eq!(
        [&arm["length"], &arm["stiffness"], &arm["damping"], &arm["b"]].map(number),
        [50.0, 3.0, 0.0, 1.0]
    );

    client.ok(build(json!({"name": "bar", "kind": "wall", "from": [500, 0], "to": [500, 90]})));
    client.ok(build(json!({"name": "tap", "kind": "emitter", "rate": 0})));
    assert_eq!(
        [&part(&mut client, "bar")["radius"], &part(&mut client, "tap")["keep"]].map(number),
        [4.0, 1e3]
    );
    client.ok(json!({"cmd": "remove", "parts": ["bar"]}));
    client.ok(json!({"cmd": "remove", "ids": [1]}));
    assert_eq!(names(&mut client), ["tap"]);
}

#[test]
fn a_bad_part_is_refused_in_words_and_none_of_its_list_is_built() {
    let home = Home::new();
    let server = serve(&home, json!({"balls": [{"x": 130, "y": 140}]}));
    let mut client = server.client();
    let cases = [
        (json!({"kind": "rod", "a": 1, "b": 9}), "not_found", "no ball with id 9"),
        (json!({"kind": "rod", "a": 1, "b": 1}), "invalid", "the same ball"),
        (json!({"kind": "rope", "a": [1, 1], "b": [9, 9]}), "invalid", "both are points"),
        (json!({"kind": "spring", "a": 1, "b": [9, 9]}), "invalid", "stiffness is missing"),
        (json!({"kind": "spring", "stiffness": 1e30}), "invalid", "parts[1].stiffness must be"),
        (json!({"kind": "emitter", "rate": 1e9}), "invalid", "parts[1].rate must be"),
        (json!({"kind": "emitter", "rate": 9_999}), "limit", "from all emitters"),
        (json!({"kind": "emitter", "rate": 1, "spawn": {"x": -5}}), "invalid", "spawn.x must be"),
        (json!({"kind": "zone", "x": [9, 1], "y": [1, 9]}), "invalid", "smaller value first"),
        (json!({"kind": "zone", "rate": 1}), "invalid", "zones have no rate"),
        (
            json!({"kind": "wall", "from": [0, 0], "to": [900, 0], "spin": 99}),
            "invalid",
            "faster than",
        ),
        (
            json!({"kind": "text", "x": 1, "y": 1, "text": "x".repeat(501)}),
            "limit",
            "500 characters",
        ),
        (json!({"kind": "sprign"}), "invalid", "did you mean \"spring\""),
        (json!({"rate": 1}), "invalid", "parts[1] (\"bad\"): a new part needs a kind"),
    ];
    for (mut bad, code, words) in cases {
        bad["name"] = "bad".into();
        let parts = json!([{"name": "good", "kind": "emitter", "rate": 5}, bad]);
        client.refused(json!({"cmd": "build", "parts": parts}), code, words);
    }
    let zone = |n| format!(r#"{{"name":"{n}","kind":"zone","x":[0,1],"y":[0,1]}}"#);
    for (count, words) in [(1_001, "1001 zones"), (60_000, "at most 50000 parts")] {
        let parts = (0..count).map(zone).collect::<Vec<_>>().join(",");
        client.refused(format!(r#"{{"cmd":"build","parts":[{parts}]}}"#), "limit", words);
    }
    client.refused(json!({"cmd": "remove", "parts": ["good"]}), "not_found", "no part named");
    assert!(names(&mut client).is_empty());

    let load =
        |parts| json!({"cmd": "load", "scene": {"balls": [{"x": 9, "y": 9}], "parts": parts}});
    client.refused(
        load(json!([{"name": "r", "kind": "rod", "a": 1, "b": [1, 1]}])),
        "invalid",
        "none of the scene's balls",
    );
    let tap = json!({"name": "tap", "kind": "emitter", "rate": 5});
    client.refused(load(json!([tap, tap])), "invalid", "an earlier part has that name");
}

#[test]
fn an_unknown_key_is_offered_a_neighbour_only_for_a_likely_slip() {
    let home = Home::new();
    let server = serve(&home, json!({}));
    let mut client = server.client();
    let keys = [
        ("walls", None),
        ("weight", None),
        ("zones", None),
        ("spin", None),
        ("part", Some("parts")),
        ("blals", Some("balls")),
        ("hieght", Some("height")),
        ("pixels_per_metre", Some("pixels_per_meter")),
        ("rolling", Some("rolling_friction")),
    ];
    for (key, meant) in keys {
        let reply = client.request(json!({"cmd": "load", "scene": {key: 1}}));
        let hint = reply["error"]["message"].as_str().unwrap().split("did you mean \"").nth(1);
        assert_eq!(hint.and_then(|rest| rest.split('"').next()), meant, "{reply}");
    }
}

#[test]
fn labels_stay_text_in_replies_files_and_csv() {
    let home = Home::new();
    let server = serve(&home, json!({}));
    let mut client = server.client();
    let labels = ["<b>\"Zoë\", 👍</b>", "=1+1", "red\u{1b}[31m\n"];
    for label in labels {
        client.ok(json!({"cmd": "spawn", "label": label}));
    }
    client.refused(json!({"cmd": "spawn", "label": "é".repeat(33)}), "limit", "32 characters");
    client.refused(
        json!({"cmd": "spawn", "count": 10_000, "radius": 1, "label": "x"}),
        "limit",
        "can have a label",
    );
    for command in ["save", "load"] {
        assert_eq!(home.run(&[command, "pit.toml", "--url", &server.url]).code, Some(0));
    }
    let listed: Vec<_> = client.balls().iter().map(|ball| ball["label"].clone()).collect();
    assert_eq!(listed, [labels[0], labels[1], "red\u{fffd}[31m\u{fffd}"]);
    let csv = home.run(&["watch", &server.url, "--csv", "--fields", "label", "--count", "1"]);
    assert!(csv.stdout.contains(",'=1+1\n"), "{csv:?}");
    client.ok(json!({"cmd": "edit", "ids": [4], "label": ""}));
    assert_eq!(client.balls()[0].get("label"), None);
}

#[test]
fn an_emitter_keeps_its_rate_and_its_newest_balls() {
    let home = Home::new();
    let spawn = json!({"x": 20, "y": 360, "vx": 900, "radius": 3});
    let tap = json!({"name": "tap", "kind": "emitter", "rate": 90, "keep": 100, "spawn": spawn});
    let slow =
        json!({"name": "slow", "kind": "emitter", "rate": 10, "spawn": {"x": [0, 1280], "y": 20}});
    let server = serve(&home, json!({"parts": [tap]}));
    let mut client = server.client();
    client.step(120);
    assert_eq!(part(&mut client, "tap")["emitted"], 180);
    let ids: Vec<_> = client.balls().iter().map(|ball| ball["id"].clone()).collect();
    assert_eq!(ids, (81..=180).collect::<Vec<_>>());

    // A ball that has gone otherwise leaves its place to a new one.
    client.ok(json!({"cmd": "remove", "ids": [170, 171, 172]}));
    client.step(2);
    assert_eq!((client.balls().len(), &client.balls()[0]["id"]), (100, &json!(81)));
    client.ok(build(slow));
    client.step(60);
    assert_eq!(part(&mut client, "slow")["emitted"], 10);
}

#[test]
fn an_emitter_waits_while_there_is_no_room_and_does_not_make_up_for_it() {
    let home = Home::new();
    let spawn = json!({"x": [600, 680], "y": [350, 370], "radius": 2, "vy": 600});
    let tap = json!({"name": "tap", "kind": "emitter", "rate": 60, "spawn": spawn});
    let lid = json!({"x": 640, "y": 360, "radius": 100});
    let scene = json!({"gravity": [0, 0], "balls": [lid], "parts": [tap]});
    let server = home.serve_scene(scene, &["--max-balls", "20"]);
    let mut client = server.client();
    client.step(120);
    assert_eq!(part(&mut client, "tap")["emitted"], 0);
    client.ok(json!({"cmd": "remove", "ids": [1]}));
    client.step(10);
    assert_eq!(part(&mut client, "tap")["emitted"], 11);
    client.step(60);
    assert_eq!(client.balls().len(), 20);
}

#[test]
fn a_saved_world_of_parts_goes_on_exactly_and_reset_starts_it_again() {
    let home = Home::new();
    let server = serve(&home, workshop());
    let mut client = server.client();
    let state = |client: &mut Client| {
        let mut state = client.cmd("save")["scene"]["state"].take();
        ["balls", "parts", "progress"].map(|key| state[key].take())
    };
    let start = state(&mut client);
    client.step(200);
    client.ok(build(json!({"name": "mill", "from": [700, 500], "to": [900, 500]})));
    client.step(1);
    for file in ["pit.json", "pit.toml"] {
        assert_eq!(home.run(&["save", file, "--url", &server.url]).code, Some(0));
        client.step(100);
        let later = state(&mut client);
        assert_eq!(home.run(&["load", file, "--url", &server.url]).code, Some(0));
        client.step(100);
        assert_eq!(state(&mut client), later);
    }

    client.ok(json!({"cmd": "remove", "parts": ["rod", "sign"]}));
    client.ok(build(json!({"name": "mine", "kind": "zone", "x": [0, 1280], "y": [300, 720]})));
    client.step(100);
    client.ok(json!({"cmd": "reset", "seed": 1}));
    assert_eq!(names(&mut client).last().unwrap(), "mine");
    client.ok(json!({"cmd": "remove", "parts": ["mine"]}));
    assert_eq!(state(&mut client), start);
}

#[test]
fn building_what_parts_lists_changes_nothing() {
    let home = Home::new();
    let server = serve(&home, workshop());
    let mut client = server.client();
    client.step(100);
    let parts = client.cmd("parts")["parts"].take();
    client.ok(json!({"cmd": "build", "parts": parts}));
    assert_eq!(client.cmd("parts")["parts"], parts);
}

#[test]
fn windows_get_parts_and_labels_on_joining_and_then_only_what_changes() {
    let home = Home::new();
    let mut scene = workshop();
    scene["pixels_per_meter"] = 50.into();
    let server = serve(&home, scene);
    let (mut window, mut client) = (server.viewer(), server.client());
    let first = window.snapshot(|_| true);
    assert_eq!((first.annotations.parts.len(), first.settings.pixels_per_meter), (9, Some(50.0)));
    assert_eq!(first.annotations.labels.values().map(|it| &**it).collect::<Vec<_>>(), ["Ada"]);

    client.step(5);
    client.ok(build(json!({"name": "sign", "text": "New"})));
    let next = window.snapshot(|next| next.annotations.parts != first.annotations.parts);
    let parts = first.annotations.parts.values().zip(next.annotations.parts.values());
    let resent: Vec<_> = parts.filter(|(a, b)| !Arc::ptr_eq(a, b)).map(|(_, b)| &*b.name).collect();
    assert_eq!(resent, ["sign"]);
    assert_eq!(server.viewer().snapshot(|_| true).annotations, next.annotations);
}

#[test]
fn a_players_parts_are_held_to_their_share_and_to_the_limit_on_motion() {
    let home = Home::new();
    let dust = json!({"count": 5_000, "radius": 0.5, "x": [0, 600]});
    let tokens = ["--host-token", "host", "--player-token", "play", "--max-balls", "6000"];
    let server = home.serve_scene(json!({"gravity": [0, 0], "spawn": [dust]}), &tokens);
    let (mut host, mut player) = (server.client_with("host"), server.client_with("play"));
    let zones: Vec<_> = (0..1_000)
        .map(|n| json!({"name": n.to_string(), "kind": "zone", "x": [0, 1], "y": [0, 1]}))
        .collect();
    player.refused(
        json!({"cmd": "build", "parts": zones}),
        "limit",
        "1000 zones, and one player may",
    );
    let wall = |radius, spin| {
        build(
            json!({"name": "w", "kind": "wall", "from": [0, 360], "to": [600, 360], "radius": radius, "spin": spin}),
        )
    };
    player.refused(wall(400, 0.0), "limit", "px² of walls");
    player.refused(wall(4, 30.0), "limit", "slow the world down");
    player.ok(wall(4, 0.1));

    let spawn = json!({"x": [700, 1280], "radius": 2});
    player.ok(build(
        json!({"name": "tap", "kind": "emitter", "rate": 1_200, "keep": 5_000, "spawn": spawn}),
    ));
    host.step(90);
    assert!((400.0..1_000.0).contains(&number(&part(&mut host, "tap")["emitted"])));
    assert_eq!(part(&mut host, "w")["spin"], 0.1);
}

#[test]
fn windows_see_walls_move_and_zones_count_and_a_still_world_of_parts_sleeps() {
    let home = Home::new();
    let ram = json!({"name": "ram", "kind": "wall", "from": [900, 0], "to": [900, 90], "velocity": [60, 0], "range": 30});
    let floor = json!({"name": "floor", "kind": "zone", "x": [0, 1280], "y": [600, 720]});
    let rope = json!({"name": "rope", "kind": "rope", "a": [100, 0], "b": 1, "length": 650});
    let balls = json!([{"id": 1, "x": 100, "y": 100, "mass": 2, "drag": 1}]);
    let server =
        serve(&home, json!({"gravity": [0, 500], "balls": balls, "parts": [ram, floor, rope]}));
    let (mut window, mut client) = (server.viewer(), server.client());
    client.step(615);
    let states = window.snapshot(|it| it.header.tick.0 == 615).annotations.states;
    let expected = [PartState::Ends([[915.0, 0.0], [915.0, 90.0]]), PartState::Count(1)];
    assert!(states.values().eq(&expected), "{states:?}");
    assert!((number(&part(&mut client, "rope")["tension"]) - 1_000.0).abs() < 1.0);

    client.ok(build(json!({"name": "ram", "velocity": [0, 0]})));
    client.step(120);
    client.cmd("resume");
    window.snapshot(|it| !it.settings.paused && it.header.is_at_rest);
}

#[test]
fn rewind_brings_back_parts_with_their_readings_and_their_future() {
    let home = Home::new();
    let server = serve(&home, workshop());
    let mut client = server.client();
    let look = |client: &mut Client| {
        let mut stats = client.cmd("stats");
        [
            stats["hash"].take(),
            stats["impacts"].take(),
            stats["elapsed"].take(),
            client.cmd("parts")["parts"].take(),
        ]
    };
    client.step(170);
    let then = look(&mut client);
    client.step(130);
    let later = look(&mut client);
    client.ok(json!({"cmd": "remove", "parts": ["mill", "tap", "rod"]}));
    client.step(20);
    client.ok(json!({"cmd": "rewind", "ticks": 150}));
    assert_eq!(look(&mut client), then);
    client.step(130);
    assert_eq!(look(&mut client), later);
}

#[test]
fn a_saved_world_opens_although_it_has_shrunk_away_from_an_emitter() {
    let home = Home::new();
    let tap = json!({"name": "tap", "kind": "emitter", "rate": 60, "spawn": {"x": 1_200}});
    let server = serve(&home, json!({"parts": [tap]}));
    let mut client = server.client();
    let mut scene = client.cmd("save")["scene"].take();
    scene["width"] = 800.into();
    client.ok(json!({"cmd": "load", "scene": scene}));
    client.step(10);
    assert_eq!(part(&mut client, "tap")["emitted"], 0);
}

#[test]
fn a_part_that_is_meant_to_be_new_replaces_no_other() {
    let server = serve(&Home::new(), json!({}));
    let [mut first, mut second] = [server.client(), server.client()];
    let new = |x: u32| {
        let text = json!({"name": "text 1", "kind": "text", "x": x, "y": 9, "text": "Hi"});
        json!({"cmd": "build", "parts": [text], "new": true})
    };
    first.ok(new(10));
    second.refused(new(20), "invalid", "already built a part of that name");
    assert_eq!(number(&part(&mut first, "text 1")["x"]), 10.0);
}
