//! The tick, while many clients read the world or move their pointers.

use std::{
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use crate::{
    harness::{Client, Home, Server, number},
    scenes,
};

const SECONDS: f64 = 5.0;

pub fn run() {
    let server = running(scenes::gas(100_000));
    println!("gas of 100,000, alone: {:.1} ticks a second", tick_rate(&server, 0, |_, _| {}).0);

    let (ticks, replies) = tick_rate(&server, 50, |client, _| {
        let asked = Instant::now();
        client.cmd("stats");
        thread::sleep(Duration::from_millis(100).saturating_sub(asked.elapsed()));
    });
    println!("50 ask for stats at 10 Hz: {ticks:.1} ticks a second, {replies:.1} replies each");

    let (ticks, oldest) = pointers(&server, 200);
    println!("200 point and grab at 30 Hz: {ticks:.1} ticks a second, replies within {oldest} ms");
    drop(server);

    let server = running(scenes::gas(10_000));
    let (ticks, events) = tick_rate(&server, 100, |client, round| {
        if round == 0 {
            client.ok(json!({"cmd": "subscribe", "hz": 10, "fields": ["id", "x", "y"]}));
        }
        assert!(client.receive_text().starts_with(r#"{"event":"snapshot""#));
    });
    println!(
        "100 subscribe to 10,000 at 10 Hz: {ticks:.1} ticks a second, {events:.1} events each"
    );
}

/// A server whose visitors are players.
fn running(scene: Value) -> Server {
    let server = Home::new().serve_scene(scene, &["--public", "player", "--host-token", "h"]);
    server.client_with("h").cmd("resume");
    server
}

/// The ticks a second while `work` runs.
fn ticks_during(server: &Server, work: impl FnOnce()) -> f64 {
    let mut client = server.client();
    let mut tick = || number(&client.cmd("release")["tick"]);
    let (first, start) = (tick(), Instant::now());
    work();
    (tick() - first) / start.elapsed().as_secs_f64()
}

/// Each of `clients` repeats `round`. Returns the ticks a second, and each one's rounds a second.
fn tick_rate(server: &Server, clients: u32, round: impl Fn(&mut Client, u32) + Sync) -> (f64, f64) {
    let (is_done, rounds) = (AtomicBool::new(false), AtomicU64::new(0));
    thread::scope(|scope| {
        for _ in 0..clients {
            scope.spawn(|| {
                let mut client = server.client();
                for number in (0..).take_while(|_| !is_done.load(Relaxed)) {
                    round(&mut client, number);
                    rounds.fetch_add(1, Relaxed);
                }
            });
        }
        thread::sleep(Duration::from_secs(1));
        let before = rounds.load(Relaxed);
        let ticks = ticks_during(server, || thread::sleep(Duration::from_secs_f64(SECONDS)));
        let rate = (rounds.load(Relaxed) - before) as f64 / SECONDS / f64::from(clients);
        is_done.store(true, Relaxed);
        (ticks, rate)
    })
}

/// Each player moves a ball to and fro without waiting for replies. Returns the ticks a second, and
/// the longest wait for a reply in ms, which is measured only at each round.
fn pointers(server: &Server, players: u64) -> (f64, u128) {
    let ids = Vec::from_iter(1..=players);
    let balls = server.client().ok(json!({"cmd": "get", "ids": ids}))["balls"].take();
    let mut clients: Vec<_> = ids.iter().map(|_| server.client()).collect();
    clients.iter_mut().for_each(|client| client.socket.get_mut().set_nonblocking(true).unwrap());
    let (start, mut longest) = (Instant::now(), 0);
    let ticks = ticks_during(server, || {
        for round in 1..=30 * SECONDS as u32 {
            for (client, ball) in clients.iter_mut().zip(balls.as_array().unwrap()) {
                let now = start.elapsed().as_millis();
                while let Ok(message) = client.socket.read() {
                    let Message::Text(text) = message else { continue };
                    let reply: Value = serde_json::from_str(&text).unwrap();
                    assert_eq!(reply["ok"], true, "{reply}");
                    longest = longest.max(now - number(&reply["ref"]) as u128);
                }
                let x = number(&ball["x"]) + 30.0 * (f64::from(round) / 10.0).sin();
                let (y, id) = (&ball["y"], &ball["id"]);
                client.send(json!({"cmd": "cursor", "x": x, "y": y, "ref": now}));
                client.send(json!({"cmd": "grab", "id": id, "x": x, "y": y, "ref": now}));
            }
            thread::sleep((Duration::from_secs(1) * round / 30).saturating_sub(start.elapsed()));
        }
    });
    (ticks, longest)
}
