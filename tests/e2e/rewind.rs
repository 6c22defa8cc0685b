//! Going back in time.

use std::collections::BTreeSet;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use serde_json::{Value, json};

use crate::{
    access::TOKENS,
    harness::{Client, Home, number},
};

/// All that a client can learn of the world, apart from the time.
fn world(client: &mut Client) -> Value {
    let mut stats = client.cmd("stats");
    for varying in ["tick", "time", "step_ms", "clients"] {
        stats[varying].take();
    }
    json!([stats, client.cmd("save")["scene"], client.balls(), client.cmd("parts")["parts"]])
}

fn hash(client: &mut Client) -> Value {
    client.cmd("stats")["hash"].take()
}

fn rewind(client: &mut Client, field: &str, value: impl Into<Value>) -> Value {
    client.ok(json!({"cmd": "rewind", field: value.into()}))["mark"].take()
}

fn scene(seed: u64) -> Value {
    let group = json!({"count": 120, "radius": [4, 9], "speed": 200});
    json!({"width": 400, "height": 300, "restitution": 0.5, "seed": seed, "spawn": [group]})
}

/// Some of these are refused, as a random command may be.
fn random_command(random: &mut Pcg64Mcg, ids: &[Value]) -> Value {
    let mut id = || ids.get(random.random_range(0..ids.len().max(1))).cloned().unwrap_or(json!(1));
    let (a, b) = (id(), id());
    let (x, y) = (random.random_range(20..380), random.random_range(20..280));
    let name = format!("p{}", random.random_range(0..6));
    let build = |mut part: Value| {
        part["name"] = name.as_str().into();
        json!({"cmd": "build", "parts": [part]})
    };
    match random.random_range(0..22) {
        0 => json!({"cmd": "spawn", "count": 5}),
        1 => json!({"cmd": "remove", "x": x, "y": y, "radius": 25}),
        2 => json!({"cmd": "edit", "ids": [a], "radius": 11, "vx": x, "label": name}),
        3 => json!({"cmd": "energize"}),
        4 => json!({"cmd": "explode", "x": x, "y": y}),
        5..8 => json!({"cmd": "grab", "id": a, "x": x, "y": y}),
        8 => json!({"cmd": "release"}),
        9 => json!({"cmd": "paint", "points": [[x, y], [x + 30, y]], "solid": x % 3 > 0}),
        10 => json!({"cmd": "undo", "balls": true}),
        11 => json!({"cmd": "redo"}),
        12 => json!({"cmd": "set", "friction": f64::from(x % 3) / 4.0, "gravity": [0, y * 2]}),
        13 => build(json!({"kind": "emitter", "rate": 20, "keep": 9, "spawn": {"x": x, "y": y}})),
        14 => build(json!({"kind": "zone", "x": [x, x + 20], "y": [y, 300], "drain": x % 2 == 0})),
        15 => build(json!({"kind": "wall", "from": [x, y], "to": [x + 15, y], "spin": 2})),
        16 => build(json!({"kind": "spring", "a": a, "b": b, "stiffness": 500})),
        17 => build(json!({"kind": "rod", "a": a, "b": [x, y]})),
        18 => json!({"cmd": "remove", "parts": [name]}),
        19 => json!({"cmd": "reset"}),
        20 => json!({"cmd": "clear_paint"}),
        _ => json!({"cmd": "load", "scene": scene(x as u64)}),
    }
}

#[test]
fn any_tick_and_any_mark_of_a_random_run_comes_back_exactly() {
    for seed in 0..3 {
        let server = Home::new().serve_scene(scene(seed), &[]);
        let (mut host, mut viewer) = (server.client(), server.viewer());
        let mut clients = [server.client(), server.client()];
        for client in clients.iter_mut().chain([&mut viewer]) {
            client.cmd("players");
        }
        let mut random = Pcg64Mcg::seed_from_u64(seed);
        // The world before each `step` with that step's ticks, and the same as it stood at each mark.
        let (mut past, mut marks) = (Vec::<(Value, u64)>::new(), Vec::new());
        let (mut seen, mut tick, mut sent, mut accepted) = (BTreeSet::new(), 0, 0, 0);
        for _ in 0..70 {
            let ids: Vec<Value> = host.balls().iter().map(|ball| ball["id"].clone()).collect();
            seen.extend(ids.iter().filter_map(Value::as_u64));
            for _ in 0..random.random_range(0..4) {
                let command = random_command(&mut random, &ids);
                let reply = clients[random.random_range(0..2)].request(&command);
                (sent, accepted) = (sent + 1, accepted + u32::from(reply["ok"] == true));
                if ["spawn", "reset", "load"].iter().any(|name| command["cmd"] == *name) {
                    let mut new = reply["ids"].as_array().into_iter().flatten();
                    assert!(new.all(|id| seen.insert(id.as_u64().unwrap())), "an id came again");
                }
            }
            let now = world(&mut host);
            match random.random_range(0..8) {
                0 => marks.push((host.cmd("mark")["mark"].take(), now, past.clone())),
                1 if !past.is_empty() => {
                    let (present, kept) = (past.clone(), random.random_range(0..past.len()));
                    let undone = past.split_off(kept);
                    let ticks: u64 = undone.iter().map(|(_, ticks)| ticks).sum();
                    marks.push((rewind(&mut host, "ticks", ticks), now, present));
                    assert!(world(&mut host) == undone[0].0, "seed {seed}, {ticks} ticks back");
                }
                2 if !marks.is_empty() => {
                    let (mark, then, earlier) = marks[random.random_range(0..marks.len())].clone();
                    rewind(&mut host, "mark", mark);
                    assert!(world(&mut host) == then, "seed {seed}, back to a mark");
                    // Ticks on a branch that was left long ago may have been forgotten.
                    let mut reach = host.cmd("history")["ticks"].as_u64().unwrap();
                    let fits = |(_, ticks): &(Value, u64)| {
                        reach.checked_sub(*ticks).map(|it| reach = it).is_some()
                    };
                    past = earlier.into_iter().rev().take_while(fits).collect();
                    past.reverse();
                }
                _ => {
                    let ticks = random.random_range(1..40);
                    past.push((now, ticks));
                    tick += ticks;
                    assert_eq!(host.ok(json!({"cmd": "step", "ticks": ticks}))["tick"], tick);
                }
            }
        }
        assert!(2 * accepted > sent, "{accepted} of {sent} commands applied");
        let ids: Vec<u64> = host.balls().iter().map(|ball| ball["id"].as_u64().unwrap()).collect();
        viewer.snapshot(|it| {
            it.header.tick.0 == tick && it.balls.iter().map(|ball| ball.id.0).eq(ids.clone())
        });
    }
}

#[test]
fn a_rewound_world_has_the_same_future_and_random_numbers_but_new_ids() {
    let server = Home::new().serve_scene(scene(1), &[]);
    let mut host = server.client();
    host.step(50);
    host.ok(json!({"cmd": "grab", "id": 3, "x": 10, "y": 10}));
    let mark = host.ok(json!({"cmd": "mark", "name": "start"}))["mark"].take();
    let future = |host: &mut Client| {
        let id = host.cmd("spawn")["ids"][0].take();
        host.cmd("energize");
        host.step(60);
        (hash(host), id)
    };
    let first = future(&mut host);
    host.cmd("resume");
    rewind(&mut host, "mark", mark.clone());
    assert_eq!(host.cmd("stats")["paused"], true);
    assert_eq!((first.1, future(&mut host)), (json!(121), (first.0, json!(122))));

    // Neither a ball that was let go nor a tool that was switched off comes back.
    host.cmd("release");
    host.ok(json!({"cmd": "set", "allow": ["grab"]}));
    rewind(&mut host, "mark", mark);
    server.client().ok(json!({"cmd": "grab", "id": 3, "x": 10, "y": 10}));
    assert_eq!(host.cmd("save")["scene"]["state"]["allow"], json!(["grab"]));
}

#[test]
fn a_slider_moves_both_ways_through_the_last_minute_and_makes_one_mark() {
    let server = Home::new().serve(&["classic", "--paused"]);
    let mut host = server.client();
    (0..2).for_each(|_| host.step(3_000));
    let hashes = [3_000, 3_000, 599, 1].map(|ticks| {
        host.step(ticks);
        hash(&mut host)
    });
    let reach = host.cmd("history")["ticks"].as_u64().unwrap();
    assert!(reach >= 3_600, "{reach}");
    host.refused(json!({"cmd": "rewind", "ticks": reach + 1}), "limit", &reach.to_string());
    let start = rewind(&mut host, "ticks", 1);
    for (ticks, index) in [(3_600, 0), (1, 2), (600, 1), (0, 3)] {
        assert_eq!(host.ok(json!({"cmd": "rewind", "ticks": ticks, "from": start}))["mark"], start);
        assert_eq!(hash(&mut host), hashes[index]);
    }
    host.refused(json!({"cmd": "rewind"}), "invalid", "either ticks or mark");
    host.refused(json!({"cmd": "rewind", "ticks": 1, "mark": 1}), "invalid", "either");
    host.refused(json!({"cmd": "rewind", "mark": 99}), "not_found", "no mark 99");
}

#[test]
fn each_destructive_command_leaves_a_mark_and_a_refused_one_none() {
    let server = Home::new().serve(&["hills", "--paused"]);
    let mut host = server.client();
    host.ok(json!({"cmd": "paint", "points": [[50, 50]]}));
    host.step(7);
    let before = world(&mut host);
    for command in [
        json!({"cmd": "load", "preset": "cradle"}),
        json!({"cmd": "reset"}),
        json!({"cmd": "clear_paint"}),
        json!({"cmd": "remove", "all": true}),
        json!({"cmd": "undo", "player": 1}),
        json!({"cmd": "rewind", "ticks": 7}),
    ] {
        let mark = host.ok(command.clone())["mark"].take();
        let too_small = json!({"width": 9, "height": 9, "spawn": [{"radius": 50}]});
        host.refused(json!({"cmd": "load", "scene": too_small}), "limit", "ball");
        let mut last = host.cmd("history")["marks"].as_array_mut().unwrap().pop().unwrap();
        last.as_object_mut().unwrap().remove("age");
        assert_eq!(
            last,
            json!({"mark": mark, "tick": 7, "name": null, "reason": command["cmd"], "player": 1})
        );
        assert!(world(&mut host) != before);
        rewind(&mut host, "mark", mark);
        assert!(world(&mut host) == before, "{command}");
    }
}

#[test]
fn a_vandal_pushes_out_no_earlier_mark_and_history_stays_within_its_memory() {
    let scene = json!({"gravity": [0, 0], "spawn": [{"count": 300, "radius": 3, "speed": 100}]});
    let flags = [&["--history", "1", "--rate-limit", "9999"], &TOKENS[..]].concat();
    let server = Home::new().serve_scene(scene, &flags);
    let mut host = server.client_with("h-secret");
    let good = ["mark", "reset", "clear_paint"].map(|name| {
        host.step(5);
        (hash(&mut host), host.cmd(name)["mark"].take())
    });
    host.cmd("resume");
    for round in 0..40 {
        host.cmd("history");
        let mut vandal = server.client_with("p-secret");
        vandal
            .ok(json!({"cmd": "paint", "points": [[0, 3 * round], [900, 3 * round]], "radius": 1}));
        vandal.cmd("reset");
        vandal.ok(json!({"cmd": "remove", "all": true}));
    }
    host.cmd("pause");
    let metrics = server.get("/metrics?token=v-secret", &[]).1;
    let used = metrics.lines().find_map(|line| line.strip_prefix("ballpit_history_bytes "));
    assert!((1 << 19..=1 << 20).contains(&used.unwrap().parse::<usize>().unwrap()), "{used:?}");
    for (then, mark) in good {
        rewind(&mut host, "mark", mark);
        assert_eq!(hash(&mut host), then);
    }
}

#[test]
fn with_little_memory_ticks_replay_from_further_back_and_with_none_commands_still_work() {
    let scene = json!({"gravity": [0, 0], "spawn": [{"count": 1_000, "radius": 3, "speed": 300}]});
    let server = Home::new().serve_scene(scene, &["--history", "1"]);
    let mut host = server.client();
    let hashes = [(); 6].map(|()| {
        host.cmd("energize");
        let before = hash(&mut host);
        host.step(400);
        before
    });
    assert!(server.metric("history_bytes") <= f64::from(1 << 20));
    assert_eq!(number(&host.cmd("history")["ticks"]), 2_400.0);
    for before in hashes.iter().rev().step_by(2) {
        let back = rewind(&mut host, "ticks", 400);
        assert!(hash(&mut host) == *before && back.is_u64());
        rewind(&mut host, "ticks", 400);
    }

    let server = Home::new().serve(&["classic", "--history", "0"]);
    let mut client = server.client();
    client.step(5);
    assert!(client.cmd("reset")["mark"].is_null());
    client.refused(json!({"cmd": "mark"}), "limit", "--history");
    client.refused(json!({"cmd": "rewind", "ticks": 1}), "limit", "only 0 ticks");
}

#[test]
fn history_is_charged_for_all_that_a_command_lists() {
    let server = Home::new().serve(&["cradle", "--paused"]);
    let radii = vec![1; 20_000];
    server.client().ok(json!({"cmd": "spawn", "radius": {"one_of": radii}}));
    assert!(server.metric("history_bytes") > 8.0 * 20_000.0);
}
