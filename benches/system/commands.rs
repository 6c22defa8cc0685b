//! Commands, timed as a script or a shell sees them.

use serde_json::{Value, json};

use crate::{
    harness::{Client, Home},
    measure::{cpu_shares, median, quantile, round_trips_during, timed},
    scenes,
};

/// Until the whole reply has arrived, but not parsing it, which is the script's own cost.
pub fn time(client: &mut Client, command: &Value) -> f64 {
    let text = command.to_string();
    let (reply, ms) = timed(|| {
        client.send(text);
        client.receive_text()
    });
    assert!(reply.starts_with(r#"{"ok":true"#), "{reply}");
    ms
}

pub fn script() {
    let home = Home::new();
    let server = home.serve_scene(scenes::gas(500), &[]);
    let mut client = server.client();
    let ((), ms) = timed(|| {
        for round in 0..2_000 {
            client.ok(json!({"cmd": "edit", "ids": [1], "vx": round % 100}));
            client.step(1);
            time(&mut client, &json!({"cmd": "get"}));
        }
    });
    println!("edit, step, get with 500 balls: {:.0} rounds a second", 2e6 / ms);

    let mut scene = scenes::gas(100_000);
    let mut spawn = scene["spawn"][0].take();
    (spawn["cmd"], scene["spawn"]) = (json!("spawn"), json!([]));
    client.ok(json!({"cmd": "load", "scene": scene}));
    println!("spawn 100,000: {:.0} ms", time(&mut client, &spawn));

    client.ok(json!({"cmd": "load", "scene": scenes::gas(250_000)}));
    let mut probe = server.client();
    for name in ["get", "save", "stats"] {
        let mut took = Vec::new();
        let held: Vec<f64> = (0..5)
            .map(|_| {
                client.step(1);
                let work = || took.push(time(&mut client, &json!({ "cmd": name })));
                quantile(round_trips_during(&mut probe, work), 1.0)
            })
            .collect();
        println!(
            "{name} 250,000: {:.0} ms; longest wait of another client {held:.1?} ms",
            quantile(took, 0.5)
        );
    }
    let scene = client.cmd("save")["scene"].take();
    println!("load 250,000: {:.0} ms", time(&mut client, &json!({"cmd": "load", "scene": scene})));
    for file in ["big.json", "big.toml"] {
        for name in ["save", "load"] {
            let (finished, ms) = timed(|| home.run(&[name, file, "--url", &server.url]));
            assert_eq!(finished.code, Some(0));
            println!("ballpit {name} {file}: {ms:.0} ms");
        }
    }

    home.write("large.png", scenes::hills(8_192));
    let server = home.serve(&["large.png", "--paused"]);
    let (mut client, _viewer) = (server.client(), server.viewer());
    let strokes = (0..200).map(|n| {
        let points: Vec<_> = (0..20).map(|i| [40 * n + 10 * i, 6_900 + i * i]).collect();
        time(
            &mut client,
            &json!({"cmd": "paint", "points": points, "radius": 10, "solid": n % 2 == 0}),
        )
    });
    println!("a 400 px stroke on 8,192 px terrain: {:.2} ms", median(strokes));
}

pub fn idle() {
    let home = Home::new();
    let start = median((0..9).map(|_| timed(|| home.serve(&[])).1));
    println!("listening on playground after {start:.1} ms");

    let server = home.serve_scene(scenes::pile(10_000), &[]);
    server.client().step(1_200);
    let mut viewer = server.viewer();
    let [paused] = cpu_shares([&server.process], 3.0);
    let until = viewer.cmd("resume")["tick"].as_u64().unwrap() + 200;
    let watching = std::thread::spawn(move || drop(viewer.snapshot(|p| p.header.tick.0 > until)));
    let [watched] = cpu_shares([&server.process], 3.0);
    watching.join().unwrap();
    let [alone] = cpu_shares([&server.process], 3.0);
    let [paused, watched, alone] = [paused, watched, alone].map(|share| 100.0 * share);
    println!(
        "10,000 balls, % of a core: paused {paused:.2}, at rest {alone:.2}, with a viewer {watched:.2}"
    );
}
