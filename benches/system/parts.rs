//! What parts, events and arrays cost.

use serde_json::{Value, json};

use crate::{
    commands::time,
    harness::{Client, Home, number},
    measure::{median, timed},
    scenes,
};

const ROUNDS: usize = 9;

/// The mean ms of this many ticks.
fn tick_ms(client: &mut Client, ticks: u32) -> f64 {
    time(client, &json!({"cmd": "step", "ticks": ticks})) / f64::from(ticks)
}

/// Ten by ten zones that cover this `share` of a square world, an emitter, and a drain that takes
/// about as many.
fn zones_and_a_fountain(side: f64, share: f64) -> Value {
    let span = |index: u32| [0.0, share.sqrt()].map(|edge| (f64::from(index) + edge) * side / 10.0);
    let zone = |n: u32| json!({"name": format!("zone {n}"), "kind": "zone", "x": span(n % 10), "y": span(n / 10)});
    let spawn = json!({"radius": [2, 4], "speed": 100});
    let tap = json!({"name": "tap", "kind": "emitter", "rate": 120, "spawn": spawn});
    let drain = json!({"name": "drain", "kind": "zone", "x": [0, 400], "y": [0, 5], "drain": true});
    (0..100).map(zone).chain([tap, drain]).collect()
}

pub fn parts() {
    zones(0.1);
    zones(1.0);
    impacts();
}

fn zones(share: f64) {
    let (home, mut scene) = (Home::new(), scenes::gas(100_000));
    let bare = home.serve_scene(scene.clone(), &[]);
    scene["parts"] = zones_and_a_fountain(number(&scene["height"]), share);
    let built = home.serve_scene(scene, &[]);
    let mut clients = [bare.client(), built.client()];
    let rounds: Vec<_> =
        (0..=ROUNDS).map(|_| clients.each_mut().map(|it| tick_ms(it, 60))).skip(1).collect();
    let readings =
        clients[1].ok(json!({"cmd": "parts", "names": ["zone 55", "tap", "drain"]}))["parts"]
            .take();
    let [entered, emitted, drained] = [(0, "entered"), (1, "emitted"), (2, "entered")]
        .map(|(at, key)| number(&readings[at][key]));
    assert!(entered > 1_000.0 && emitted > 1_000.0 && drained > 300.0, "{readings}");
    println!(
        "a gas of 100,000: {:.2} ms a tick; with an emitter, a drain and 100 zones over {:.0}% of it: {:.2} ms, {:+.1}%",
        median(rounds.iter().map(|[bare, _]| *bare)),
        100.0 * share,
        median(rounds.iter().map(|[_, built]| *built)),
        median(rounds.iter().map(|[bare, built]| 100.0 * (built / bare - 1.0))),
    );
}

fn impacts() {
    let server = Home::new().serve_scene(scenes::gas(10_000), &[]);
    let mut client = server.client();
    client.ok(json!({"cmd": "listen", "kinds": ["impact"]}));
    client.send(json!({"cmd": "step", "ticks": 300}));
    let is_event = |text: &String| text.starts_with(r#"{"event":"impact""#);
    let (events, ms) =
        timed(|| std::iter::repeat_with(|| client.receive_text()).take_while(is_event).count());
    assert!(events as f64 >= number(&client.cmd("stats")["impacts"]));
    println!(
        "{events} impacts of a gas of 10,000 reach a listener at {:.0} a second",
        events as f64 / ms * 1e3
    );
}

pub fn arrays() {
    let home = Home::new();
    let server = home.serve_scene(scenes::gas(10_000), &[]);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/system/array_loop.py");
    assert!(home.program("python3").args([script, &server.url]).status().unwrap().success());
}
