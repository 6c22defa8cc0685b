//! Past a limit there is a refusal that names it, and one client's excess is its own problem.

use std::{io::Read, net::TcpStream};

use serde_json::json;

use crate::{
    access::TOKENS,
    harness::{Home, TIMEOUT, eventually, number},
};

#[test]
fn each_limit_is_named_and_nothing_changes() {
    let scene = json!({"width": 400, "height": 400, "spawn": [{"count": 50, "radius": 10}]});
    let server = Home::new().serve_scene(scene, &[]);
    let mut client = server.client();
    let before = client.cmd("save");
    let deep =
        format!(r#"{{"cmd":"spawn","radius":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    client.refused(deep, "invalid", "radius");
    client.refused(r#"{"cmd":"spawn","vx":1e999}"#, "invalid", "vx");
    for (command, code, words) in [
        (json!({"cmd": "spawn", "count": 1e12}), "limit", "250000"),
        (json!({"cmd": "spawn", "count": 600, "radius": 10}), "limit", "90%"),
        (json!({"cmd": "spawn", "count": 249_000, "x": 9, "y": 9, "radius": 0.5}), "limit", "90%"),
        (
            json!({"cmd": "spawn", "count": 99_000, "x": 9, "y": 9, "radius": 0.5}),
            "limit",
            "crowded",
        ),
        (json!({"cmd": "paint", "points": [[200, 200]], "radius": 512}), "limit", "no air"),
        (json!({"cmd": "paint", "points": vec![[1, 1]; 4_097]}), "limit", "4096"),
        (json!({"cmd": "paint", "points": [[1, 1]], "radius": 513}), "invalid", "512"),
        (json!({"cmd": "spawn", "speed": 10_001}), "invalid", "10000"),
        (json!({"cmd": "spawn", "drag": 1_001}), "invalid", "1000"),
        (json!({"cmd": "set", "time_scale": 17}), "invalid", "16"),
        (json!({"cmd": "load", "scene": {"width": 65_537}}), "invalid", "65536"),
    ] {
        client.refused(command, code, words);
    }
    assert_eq!(client.cmd("save"), before);
    assert_eq!(server.connect(&format!("?name={}", "n".repeat(33)), &[]).err(), Some(400));

    client.ok(json!({"cmd": "load", "scene": {"width": 65_536, "height": 65_536}}));
    client.refused(json!({"cmd": "paint", "points": [[9_000, 5]]}), "limit", "8192");
    client.ok(json!({"cmd": "spawn", "vx": 30_000}));
    assert_eq!(number(&client.balls()[0]["vx"]).round(), 10_000.0);
}

#[test]
fn a_list_far_past_the_limit_is_refused_before_any_of_it_is_read() {
    let home = Home::new();
    let server = home.serve(&["classic", "--max-balls", "1000"]);
    // Reading even the first of these would give another error.
    let balls = |count| "{},".repeat(count) + "{}";
    let load = format!(r#"{{"cmd":"load","scene":{{"balls":[{}]}},"ref":7}}"#, balls(700_000));
    let reply = server.client().request(load);
    assert_eq!((&reply["error"]["code"], &reply["ref"]), (&json!("limit"), &json!(7)));
    assert!(reply["error"]["message"].as_str().unwrap().contains("1000 balls (--max-balls"));

    home.write("a.json", format!(r#"{{"balls":[{}]}}"#, balls(3_000_000)));
    home.write("a.toml", "[[balls]]\n".repeat(3_000_000));
    for file in ["a.json", "a.toml"] {
        home.run(&["load", file, "--url", &server.url]).assert_failed(1, "--max-balls");
    }
}

#[test]
fn a_refused_command_leaves_the_random_numbers_as_they_were() {
    let home = Home::new();
    let heavy = json!({"count": 2_000, "radius": 0.5, "mass": {"one_of": [1e9, 1e9, 1e9, 1e-3]}});
    let kicked = [0, 1].map(|refusals| {
        let server =
            home.serve_scene(json!({"gravity": [0, 0], "seed": 1, "spawn": [heavy]}), &TOKENS);
        for _ in 0..refusals {
            let kick = json!({"cmd": "energize", "speed": 10_000});
            server.client_with("p-secret").refused(kick, "limit", "slow the world");
        }
        server.client_with("h-secret").cmd("energize")["ids"].take()
    });
    assert_eq!(kicked[0], kicked[1]);
}

#[test]
fn only_a_host_can_make_a_world_too_lively_to_keep_up_with() {
    let scene = json!({"gravity": [0, 0], "spawn": [{"count": 10_000, "radius": 0.5}]});
    let server = Home::new().serve_scene(scene, &TOKENS);
    let [mut player, mut host] = ["p-secret", "h-secret"].map(|token| server.client_with(token));
    let (before, all) = (host.cmd("save"), Vec::from_iter(1..=10_000));
    // At 10,000 px/s each of these would travel 333 radii a tick.
    let storm = json!({"cmd": "energize", "all": true, "speed": 10_000});
    for command in [
        storm.clone(),
        json!({"cmd": "spawn", "count": 10_000, "radius": 0.5, "speed": 10_000}),
        json!({"cmd": "edit", "ids": all, "vx": 10_000}),
        json!({"cmd": "explode", "x": 640, "y": 360, "radius": 9_000, "speed": 10_000}),
        json!({"cmd": "spawn", "radius": 5, "mass": 1e12, "speed": 100}),
    ] {
        player.refused(command, "limit", "500000");
    }
    assert_eq!(host.cmd("save"), before);

    // 1,500 px/s is the limit, also when it is reached bit by bit.
    player.ok(json!({"cmd": "energize", "all": true, "speed": 1_497}));
    let one_more = json!({"cmd": "spawn", "radius": 0.5, "speed": 1_497});
    let accepted = (0..30).filter(|_| player.request(&one_more)["ok"] == true).count();
    assert_eq!(accepted, 20);

    // Players get a tenth on top of what the host has made, until the scene starts again.
    host.ok(storm.clone());
    player.ok(json!({"cmd": "grab", "id": 1, "x": 0, "y": 0}));
    let specks = |count| json!({"cmd": "spawn", "count": count, "radius": 0.5, "speed": 10_000});
    player.refused(specks(1_100), "limit", "slow the world");
    player.ok(specks(900));
    player.cmd("reset");
    player.refused(storm, "limit", "500000");

    let boulder = player.ok(json!({"cmd": "spawn", "radius": 2, "mass": 1e12}))["ids"][0].take();
    player.refused(json!({"cmd": "grab", "id": boulder, "x": 0, "y": 0}), "limit", "500000");
    host.ok(json!({"cmd": "load", "scene": {}}));
    let mut below_the_floor = specks(5_000);
    below_the_floor["y"] = json!([0, 131_072]);
    below_the_floor["speed"] = json!(5_000);
    player.refused(below_the_floor, "limit", "500000");
}

#[test]
fn an_oversized_message_is_refused_in_words() {
    let server = Home::new().serve(&[&["classic"], &TOKENS[..]].concat());
    let padded = |bytes| format!(r#"{{"cmd":"stats"{}}}"#, " ".repeat(bytes));
    let mut player = server.client_with("p-secret");
    player.refused(padded(1 << 20), "limit", "1 MiB");
    player.cmd("stats");
    player.refused(padded(3 << 20), "limit", "1 MiB");
    assert_eq!(player.close_frame().0, 1009);
    assert_eq!(server.client_with("h-secret").request(padded(3 << 20))["ok"], true);
}

#[test]
fn past_max_clients_the_answer_is_503_until_one_leaves() {
    let server = Home::new().serve(&["classic", "--max-clients", "2", "--public", "player"]);
    let (first, _second) = (server.client(), server.client());
    assert_eq!(server.connect("", &[]).err(), Some(503));
    drop(first);
    eventually("there is room", || server.connect("", &[]).ok());
}

#[test]
fn a_long_step_serves_others_and_can_be_cancelled() {
    let gas = json!({"count": 20_000, "radius": 2, "speed": 300});
    let scene = json!({"gravity": [0, 0], "restitution": 1, "spawn": [gas]});
    let server = Home::new().serve_scene(scene, &["--threads", "1"]);
    let (mut stepper, mut other) = (server.client(), server.client());
    let mut tick = || number(&other.cmd("players")["tick"]);
    stepper.send(json!({"cmd": "step", "ticks": 3600}));
    eventually("it is under way", || (tick() > 0.0).then_some(()));
    let stopped = server.client().cmd("pause")["tick"].take();
    assert_eq!(stepper.receive()["cancelled_after"], stopped);

    (0..5).for_each(|_| stepper.send(json!({"cmd": "step", "ticks": 3600})));
    drop(stepper);
    eventually("the stepper has left", || (server.metric("clients") == 1.0).then_some(()));
    assert!(tick() < number(&stopped) + 3600.0);
}

#[test]
fn a_client_that_never_reads_its_replies_is_not_served_without_end() {
    let server = Home::new().serve_scene(json!({"spawn": [{"count": 5_000, "radius": 1}]}), &[]);
    let (mut deaf, mut other) = (server.client(), server.client());
    for _ in 0..200 {
        deaf.send(json!({"cmd": "get"}));
        deaf.send(json!({"cmd": "step"}));
    }
    (0..100).for_each(|_| drop(other.request(json!({"cmd": "get", "fields": ["x"]}))));
    assert!(number(&other.cmd("stats")["tick"]) < 50.0, "it got further than its socket holds");
}

#[test]
fn viewers_who_sit_on_large_replies_give_way_to_one_who_reads() {
    let group = json!({"count": 250_000, "radius": 0.5});
    let scene = json!({"width": 2_000, "height": 2_000, "spawn": [group]});
    let server = Home::new().serve_scene(scene, &["--public", "viewer"]);
    let mut sitters: Vec<_> = (0..8).map(|_| server.client()).collect();
    for sitter in &mut sitters {
        sitter.send(json!({"cmd": "get", "fields": ["x", "y"]}));
        sitter.socket.get_ref().peek(&mut [0]).unwrap();
    }
    let fields = vec!["id"; 100_000];
    let reply = server.client().ok(json!({"cmd": "get", "fields": fields}));
    assert_eq!(reply["balls"][249_999], json!({"id": 250_000}));
}

#[test]
fn a_handshake_that_never_ends_is_cut_off() {
    let server = Home::new().serve(&["classic"]);
    let mut socket = TcpStream::connect(&server.address).unwrap();
    socket.set_read_timeout(Some(TIMEOUT)).unwrap();
    server.client().cmd("stats");
    socket.read_to_end(&mut Vec::new()).expect("the server hangs up");
}

#[cfg(unix)]
fn serve_with_open_files(limit: &str) -> crate::harness::Server {
    let script = format!(r#"ulimit {limit}; exec "$0" serve classic --paused --bind 127.0.0.1:0"#);
    crate::harness::Server::start(Home::new().program("sh").args([
        "-c",
        &script,
        env!("CARGO_BIN_EXE_ballpit"),
    ]))
}

#[cfg(unix)]
#[test]
fn a_soft_limit_on_open_files_is_raised() {
    rlimit::increase_nofile_limit(4_096).unwrap();
    let server = serve_with_open_files("-Sn 1024");
    let mut clients: Vec<_> = (0..2_000).map(|_| server.client()).collect();
    eventually("all have joined", || {
        (clients[1_999].cmd("stats")["clients"] == 2_000).then_some(())
    });
}

#[cfg(unix)]
#[test]
fn at_a_hard_limit_on_open_files_it_says_so_and_serves_the_rest() {
    let server = serve_with_open_files("-n 40");
    let mut first = server.client();
    let crowd: Vec<_> = (0..60).map(|_| TcpStream::connect(&server.address).unwrap()).collect();
    eventually("it says so", || server.log().contains("ulimit -n").then_some(()));
    first.cmd("spawn");
    drop(crowd);
    server.client().cmd("spawn");
}
