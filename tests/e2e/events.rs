//! `listen`, and the counts that go with its events.

use std::f64::consts::PI;

use serde_json::{Value, json};

use crate::{
    harness::{Client, Home, number},
    parts::{part, serve},
};

pub fn listen(kinds: &[&str]) -> Value {
    json!({"cmd": "listen", "kinds": kinds})
}

/// The events that come before the reply to `command`.
pub fn events_of(client: &mut Client, command: Value) -> Vec<Value> {
    client.send(command);
    let mut events = Vec::new();
    loop {
        match client.receive() {
            event if event["event"].is_string() => events.push(event),
            reply => {
                assert_eq!(reply["ok"], true, "{reply}");
                return events;
            }
        }
    }
}

pub fn step(ticks: u32) -> Value {
    json!({"cmd": "step", "ticks": ticks})
}

fn gas(count: u32, radius: f64) -> Value {
    let group = json!({"count": count, "radius": radius, "speed": 400});
    json!({"width": 1000, "height": 1000, "restitution": 1, "spawn": [group]})
}

#[test]
fn a_thin_zone_sees_the_fastest_ball_at_the_time_that_it_crosses() {
    let home = Home::new();
    let balls = json!([{"x": 100, "y": 100, "vx": 9_000, "label": "Ada"}, {"x": 100, "y": 300, "vx": 6_000}]);
    let line =
        json!({"name": "line", "kind": "zone", "x": [640, 641], "y": [0, 720], "drain": true});
    let server = serve(&home, json!({"balls": balls, "parts": [line]}));
    let mut client = server.client();
    // The events' time is that of `stats`, which a reset does not set back.
    client.step(30);
    client.cmd("reset");
    client.ok(listen(&["zone"]));
    let mut events = events_of(&mut client, step(10));
    for (event, speed) in events.iter_mut().zip([9_000.0, 6_000.0]) {
        assert!((number(&event["time"].take()) - (0.5 + 540.0 / speed)).abs() < 1e-6);
    }
    let first = json!({"event": "zone", "zone": "line", "id": 3, "label": "Ada", "time": null});
    assert_eq!(events, [first, json!({"event": "zone", "zone": "line", "id": 4, "time": null})]);
    let (line, stats) = (part(&mut client, "line"), client.cmd("stats"));
    assert_eq!(
        (&line["entered"], &line["order"], &stats["balls"]),
        (&json!(2), &json!(["Ada"]), &json!(0))
    );
    assert_eq!(number(&stats["elapsed"]), 10.0 / 60.0);
}

#[test]
fn an_impact_has_its_balls_place_time_and_impulse() {
    let home = Home::new();
    let balls = json!([{"x": 1_000, "y": 300, "vx": 200, "mass": 3}, {"x": 1_116, "y": 300, "mass": 3, "label": "Bob"}]);
    let server = serve(&home, json!({"restitution": 1, "balls": balls}));
    let mut client = server.client();
    client.ok(listen(&["impact"]));
    let events = events_of(&mut client, step(90));
    let expected = [
        (json!([1, 2]), json!([null, "Bob"]), [0.5, 1_108.0, 300.0, 600.0]),
        (json!([2]), json!(["Bob"]), [1.28, 1_280.0, 300.0, 1_200.0]),
    ];
    assert_eq!(events.len(), expected.len(), "{events:?}");
    for (event, (ids, labels, numbers)) in events.iter().zip(expected) {
        assert_eq!((&event["ids"], &event["labels"]), (&ids, &labels));
        let given = ["time", "x", "y", "impulse"].map(|key| number(&event[key]));
        assert!(given.iter().zip(numbers).all(|(a, b)| (a - b).abs() < 1e-3), "{event}");
    }
    assert_eq!(client.cmd("stats")["impacts"], 1);
}

#[test]
fn every_impact_of_a_gas_comes_once_and_in_order_as_often_as_kinetic_theory_says() {
    let (home, count, radius) = (Home::new(), 1_000.0, 2.0);
    let server = serve(&home, gas(count as u32, radius));
    let (mut client, mut narrow) = (server.client(), server.client());
    client.step(300);
    let before = client.cmd("stats");
    client.ok(listen(&["impact"]));
    narrow.ok(json!({"cmd": "listen", "kinds": ["impact", "zone"], "ids": [7, 8, 7]}));
    let events = events_of(&mut client, step(900));
    assert!(events.is_sorted_by(|a, b| number(&a["time"]) <= number(&b["time"])));
    let ids = |event: &Value| event["ids"].as_array().unwrap().clone();
    let between_two = events.iter().filter(|event| ids(event).len() == 2).count() as f64;
    assert_eq!(number(&client.cmd("stats")["impacts"]) - number(&before["impacts"]), between_two);

    // Enskog's rate for discs: each meets 2·d·n·g others for each px of mean relative speed.
    let (density, relative_speed) = (count / 996.0_f64.powi(2), 400.0 * (PI / 2.0).sqrt());
    let covered = density * PI * radius * radius;
    let crowding = (1.0 - 7.0 * covered / 16.0) / (1.0 - covered).powi(2);
    let expected = 15.0 * count / 2.0 * 4.0 * radius * density * crowding * relative_speed;
    assert!((between_two / expected - 1.0).abs() < 0.03, "{between_two} against {expected}");

    let named: Vec<_> =
        events.into_iter().filter(|it| ids(it).iter().any(|id| id == 7 || id == 8)).collect();
    assert!(named.len() > 50 && events_of(&mut narrow, listen(&[])) == named);
    assert!(
        events_of(&mut client, listen(&[])).is_empty()
            && events_of(&mut client, step(60)).is_empty()
    );
}

#[test]
fn a_reader_who_falls_behind_is_told_exactly_how_many_were_missed() {
    let home = Home::new();
    let zones = (0..100).map(|x| json!({"name": x.to_string(), "kind": "zone", "x": [10 * x + 5, 10 * x + 6], "y": [0, 1_000]}));
    let mut scene = gas(500, 1.0);
    scene["parts"] = zones.collect();
    let server = serve(&home, scene);
    let (mut host, mut slow) = (server.client(), server.client());
    slow.ok(listen(&["zone"]));
    // That is more events than the server and both ends of the socket hold.
    host.step(1_800);
    let parts = host.cmd("parts")["parts"].take();
    let entered: f64 = parts.as_array().unwrap().iter().map(|zone| number(&zone["entered"])).sum();

    let (missed, seen): (Vec<_>, Vec<_>) =
        events_of(&mut slow, listen(&[])).into_iter().partition(|it| it["event"] == "missed");
    assert!(
        !missed.is_empty() && seen.is_sorted_by(|a, b| number(&a["time"]) <= number(&b["time"]))
    );
    assert_eq!(
        missed.iter().map(|it| number(&it["count"])).sum::<f64>() + seen.len() as f64,
        entered
    );
}

#[test]
fn events_arrive_unasked_while_the_world_runs_and_listening_changes_nothing() {
    let home = Home::new();
    let hashes = [true, false].map(|listens| {
        let server = serve(&home, gas(300, 8.0));
        let (mut host, mut listener) = (server.client(), server.client());
        listener.ok(listen(if listens { &["impact"] } else { &[] }));
        host.step(120);
        assert!(!listens || listener.receive()["event"] == "impact");
        host.cmd("stats")["hash"].take()
    });
    assert_eq!(hashes[0], hashes[1]);
    let server = serve(&home, json!({}));
    server.client().refused(
        json!({"cmd": "listen", "kinds": ["zone"], "ids": [9]}),
        "not_found",
        "no ball",
    );
    server.client().refused(listen(&["zones"]), "invalid", "did you mean \"zone\"");
}

#[test]
fn viewers_can_name_only_so_many_balls_between_them() {
    let home = Home::new();
    let server =
        home.serve_scene(gas(10_000, 1.0), &["--host-token", "host", "--viewer-token", "view"]);
    let all = json!({"cmd": "listen", "kinds": ["impact"], "ids": Vec::from_iter(1..=10_000)});
    let mut viewers: Vec<_> = (0..11).map(|_| server.client_with("view")).collect();
    viewers[..10].iter_mut().for_each(|viewer| drop(viewer.ok(all.clone())));
    viewers[10].refused(&all, "limit", "100000 ids in all");
    viewers[0].ok(all.clone());
    server.client_with("host").ok(all);
}
