//! Every command at three sizes of world, on the host and through a relay.

use serde_json::json;

use crate::{
    building,
    commands::time,
    harness::{Home, Server, terrain},
    measure::{Column, median, print_by_size, timed},
    nats::Nats,
    scenes,
};

const FLAGS: [&str; 2] = ["--max-balls", "260000"];

pub fn direct() {
    print_by_size(|balls| {
        let home = Home::new();
        let (scene, side) = scenes::hilly(&home, balls);
        let (server, start) = timed(|| home.serve_scene(scene, &FLAGS));
        measure(&home, &server, side, start)
    });
}

pub fn relayed() {
    print_by_size(|balls| {
        let (home, nats) = (Home::new(), Nats::start(&[]));
        let (scene, side) = scenes::hilly(&home, balls);
        let _host = home.serve_scene(scene, &[FLAGS, ["--nats", &nats.url]].concat());
        let (relay, start) = timed(|| home.listen("relay", &["--nats", &nats.url]));
        measure(&home, &relay, side, start)
    });
}

/// Each figure is the median of five, in ms.
fn measure(home: &Home, server: &Server, side: u32, start: f64) -> Column {
    let mut client = server.client();
    client.step(5);
    let join = median((0..5).map(|_| timed(|| server.viewer().snapshot(|_| true)).1));
    let mut rows = vec![("start".to_owned(), start), ("join".to_owned(), join)];

    let middle = side / 2;
    let commands = [
        ("step", json!({})),
        ("spawn", json!({})),
        ("energize", json!({})),
        ("energize all", json!({"all": true, "speed": 50})),
        ("edit velocity", json!({"ids": [7], "vx": 5})),
        ("edit position", json!({"ids": [7], "x": middle, "y": 50})),
        ("grab", json!({"id": 7, "x": middle, "y": 50})),
        ("release", json!({})),
        ("explode", json!({"x": middle, "y": middle, "speed": 100})),
        ("paint", json!({"points": [[middle, middle], [middle + 60, middle]]})),
        ("undo", json!({})),
        ("clear_paint", json!({})),
        ("set", json!({"restitution": 0.8})),
        ("stats", json!({})),
        ("players", json!({})),
        ("get one", json!({"ids": [7]})),
        ("get", json!({})),
        ("save", json!({})),
        ("remove one", json!({})),
        ("reset", json!({})),
    ];
    for (name, mut command) in commands {
        command["cmd"] = name.split(' ').next().into();
        let times = (1..=5).map(|round| {
            if name == "remove one" {
                command["ids"] = json!([round]);
            }
            // The step keeps a command from being answered out of what the last round left behind.
            client.step(1);
            time(&mut client, &command)
        });
        rows.push((name.to_owned(), median(times)));
    }

    let mut viewer = server.viewer();
    let old = viewer.snapshot(|_| true).terrain;
    let edited = terrain(side, side, |_, y| y > side * 15 / 16);
    let ((), reload) = timed(|| {
        home.write("map.png", &edited);
        viewer.snapshot(|snapshot| snapshot.terrain != old);
    });
    rows.push(("reload terrain".to_owned(), reload));
    drop(viewer);
    for words in [&["send", "stats", "--url"][..], &["watch", "--count", "1"]] {
        let run = |_| {
            let (finished, ms) = timed(|| home.run(&[words, &[&server.url]].concat()));
            assert_eq!(finished.json_lines().len(), 1);
            ms
        };
        rows.push((format!("ballpit {}", words[0]), median((0..5).map(run))));
    }
    let built = building::measure(home, server, side).into_iter();
    rows.extend(built.map(|(name, ms)| (format!("built: {name}"), ms)));
    rows
}
