//! 500 clients join, leave, stall and send random commands. Fails on a crash, a decoding error,
//! or memory that keeps growing.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use ballpit_protocol::stream::{SUBPROTOCOL, SnapshotDecoder};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg64Mcg;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use crate::{
    harness::{Client, Home, Server, number},
    measure::{median, resident_mib},
};

const CLIENTS: u64 = 500;
/// The share of the run, at its start, in which memory may still grow.
const WARM_UP: f64 = 0.25;
/// History is meant to grow until it has its budget. This one is full within the warm-up.
const HISTORY_MIB: &str = "16";

#[derive(Default)]
struct Tally {
    visits: AtomicU64,
    snapshots: AtomicU64,
    commands: AtomicU64,
    stalls: AtomicU64,
}

pub fn run() {
    let minutes: f64 = std::env::var("BALLPIT_SOAK_MINUTES").map_or(20.0, |m| m.parse().unwrap());
    let flags =
        ["--public", "player", "--host-token", "h", "--snapshot-hz", "20", "--max-balls", "1000"];
    let home = Home::new();
    let server =
        home.serve(&[&flags[..], &["--state", "soak.json", "--history", HISTORY_MIB]].concat());
    let end = Instant::now() + Duration::from_secs_f64(60.0 * minutes);
    let (tally, mut memory) = (Tally::default(), Vec::new());
    thread::scope(|scope| {
        for seed in 0..CLIENTS {
            let (server, tally) = (&server, &tally);
            scope.spawn(move || {
                let mut random = Pcg64Mcg::seed_from_u64(seed);
                thread::sleep(Duration::from_millis(seed * 10));
                while Instant::now() < end {
                    visit(server, &mut random, end, tally);
                }
            });
        }
        while Instant::now() < end {
            thread::sleep(Duration::from_secs(1));
            memory.push(resident_mib(&server.process));
        }
    });

    let steady = &memory[(memory.len() as f64 * WARM_UP) as usize..];
    let thirds: Vec<f64> =
        steady.chunks(steady.len().div_ceil(3)).map(|c| median(c.iter().copied())).collect();
    let Tally { visits, snapshots, commands, stalls } = tally;
    let ticks = number(&server.client().cmd("stats")["tick"]) / (60.0 * minutes);
    println!(
        "{visits:?} visits, {snapshots:?} snapshots decoded, {commands:?} commands, {stalls:?} stalls"
    );
    println!("{ticks:.1} ticks a second; MiB in each third after warm-up: {thirds:.1?}");
    assert!(
        thirds.iter().all(|third| (third / thirds[0] - 1.0).abs() <= 0.1),
        "memory is not flat"
    );
    assert!(!server.log().contains("panicked"), "{}", server.log());
}

/// Ends by closing, by vanishing, or by being dropped for a long stall.
fn visit(server: &Server, random: &mut Pcg64Mcg, end: Instant, tally: &Tally) {
    let query = match random.random_range(0..50) {
        0 => "?token=h".to_owned(),
        1..25 => format!("?key=a-key-of-the-soak-{}", random.random_range(0..CLIENTS)),
        _ => String::new(),
    };
    let Client { mut socket, mut decoder } =
        server.connect(&query, &[("Sec-WebSocket-Protocol", SUBPROTOCOL)]).unwrap();
    tally.visits.fetch_add(1, Relaxed);
    let leave = end.min(Instant::now() + Duration::from_secs(random.random_range(1..60)));
    let mut overstayed = false;
    while Instant::now() < leave {
        match socket.read() {
            Ok(Message::Binary(chunk)) => {
                decoder.receive(&chunk).expect("the stream decodes");
                tally.snapshots.fetch_add(SnapshotDecoder::ends_snapshot(&chunk).into(), Relaxed);
            }
            Ok(_) => continue,
            Err(error) => return assert!(overstayed, "dropped for no reason: {error}"),
        }
        if random.random_bool(0.01) {
            let ball = decoder.snapshot().and_then(|snapshot| snapshot.balls.choose(random));
            let command = random_command(ball.map_or(1, |look| look.id.0), random);
            let _ = socket.send(Message::text(command.to_string()));
            tally.commands.fetch_add(1, Relaxed);
        }
        if random.random_bool(0.001) {
            let seconds = *[1, 2, 5, 10, 40].choose(random).unwrap();
            overstayed |= seconds > 30;
            tally.stalls.fetch_add(1, Relaxed);
            thread::sleep(Duration::from_secs(seconds).min(end - Instant::now()));
        }
    }
    if random.random_bool(0.5) {
        let _ = socket.close(None);
    }
}

fn random_command(id: u64, random: &mut Pcg64Mcg) -> Value {
    let mut point = || [random.random_range(0..1_280), random.random_range(0..720)];
    let ([x, y], far) = (point(), point());
    let preset = *["playground", "hills", "classic", "galton"].choose(random).unwrap();
    let (stroke, solid) =
        (json!([[x, y], [(3 * x + far[0]) / 4, (3 * y + far[1]) / 4]]), x % 3 == 0);
    let parts = [
        json!({"kind": "zone", "x": [x, x + 90], "y": [y, y + 60], "drain": solid}),
        json!({"kind": "wall", "from": [x, y], "to": [x + 80, y], "spin": x % 3}),
        json!({"kind": "emitter", "rate": 5, "keep": 20, "spawn": {"x": x, "y": y}}),
        json!({"kind": "rope", "a": id, "b": [x, y]}),
        json!({"kind": "spring", "a": id, "b": id + 1, "stiffness": 500}),
    ];
    let mut part = parts.choose(random).unwrap().clone();
    part["name"] = format!("{} {}", part["kind"].as_str().unwrap(), y % 4).into();
    let choices = [
        (6, json!({"cmd": "build", "parts": [part]})),
        (2, json!({"cmd": "remove", "parts": [part["name"]]})),
        (1, json!({"cmd": "parts"})),
        (1, json!({"cmd": "listen", "kinds": ["zone"]})),
        (1, json!({"cmd": "rename", "name": format!("Visitor {x}")})),
        (2, json!({"cmd": "rewind", "ticks": y})),
        (20, json!({"cmd": "resume"})),
        (2, json!({"cmd": "redo"})),
        (20, json!({"cmd": "spawn", "count": x % 5, "radius": [2, 8], "speed": 200})),
        (8, json!({"cmd": "remove", "x": x, "y": y, "radius": 60})),
        (10, json!({"cmd": "energize"})),
        (10, json!({"cmd": "edit", "ids": [id], "x": x, "y": y})),
        (10, json!({"cmd": "grab", "id": id, "x": x, "y": y})),
        (10, json!({"cmd": "release"})),
        (10, json!({"cmd": "cursor", "x": x, "y": y})),
        (5, json!({"cmd": "explode", "x": x, "y": y})),
        (10, json!({"cmd": "paint", "points": stroke, "solid": solid})),
        (5, json!({"cmd": "undo", "balls": solid})),
        (1, json!({"cmd": "reset"})),
        (2, json!({"cmd": "get"})),
        (2, json!({"cmd": "stats"})),
        (1, json!({"cmd": "save"})),
        (1, json!({"cmd": "players"})),
        (1, json!({"cmd": "subscribe", "hz": 1, "fields": ["id"]})),
        (5, json!({"cmd": "load", "preset": preset})),
        (3, json!({"cmd": "set", "gravity": [x - 640, y], "restitution": f64::from(y) / 720.0})),
        (3, json!({"cmd": "spawn", "radius": -x})),
    ];
    choices.choose_weighted(random, |(weight, _)| *weight).unwrap().1.clone()
}
