//! Many small rooms, and what one heavy room does to the others.

use std::{thread, time::Duration};

use serde_json::{Value, json};

use crate::{
    fanout::{Loadtest, colyseus, running},
    harness::{Client, Server, eventually, number},
    measure::{cpu_shares, median, resident_mib, timed},
    scenes,
};

const ROOMS: usize = 500;
const BALLS: usize = 100;
const SECONDS: f64 = 4.0;

fn enter(server: &Server, room: &str) -> Client {
    Client::connect(&server.address, &format!("ws://{}/r/{room}/ws", server.address), &[]).unwrap()
}

fn open(host: &mut Client, name: &str, scene: &Value) {
    host.ok(json!({"cmd": "open_room", "name": name, "scene": scene, "paused": false}));
}

/// The share of a core and the MiB that the whole server takes, with two clients in each room.
fn full() -> [f64; 2] {
    let server = running(scenes::gas(BALLS), &["--snapshot-hz", "30"]);
    let load =
        Loadtest::with_flags(&server, 2 * ROOMS, SECONDS + 2.0, 0, &format!("--rooms {ROOMS}"));
    eventually("all are in", || (server.metric("clients") >= 2.0 * ROOMS as f64).then_some(()));
    thread::sleep(Duration::from_secs(1));
    let ((share, ticks), millis) = timed(|| {
        let before = server.metric("tick_seconds_count");
        (cpu_shares([&server.process], SECONDS)[0], server.metric("tick_seconds_count") - before)
    });
    let (mib, physics) = (
        resident_mib(&server.process),
        server.metric("tick_seconds_sum") / server.metric("tick_seconds_count"),
    );
    println!(
        "  {:.1} ticks a second in each room, of {:.1} µs; snapshots {}; {share:.2} cores, {mib:.0} MiB",
        ticks / (ROOMS + 1) as f64 / (millis / 1e3),
        physics * 1e6,
        load.report()["snapshot_hz"],
    );
    [share, mib]
}

pub fn beside_colyseus() {
    let peer = || {
        let result = colyseus(ROOMS, BALLS, 2 * ROOMS);
        println!("  Colyseus: {result}");
        [number(&result["cores"]), number(&result["mib"])]
    };
    let rounds: Vec<_> = (0..3).map(|_| (full(), peer())).collect();
    for (index, what) in ["cores", "MiB"].iter().enumerate() {
        let ours = median(rounds.iter().map(|(ours, _)| ours[index]));
        let theirs = median(rounds.iter().map(|(_, theirs)| theirs[index]));
        println!("{what}: Ballpit {ours:.2}, Colyseus {theirs:.2}, ratio {:.2}", ours / theirs);
    }
}

pub fn empty_and_heavy() {
    let server = running(json!({}), &[]);
    let (mut host, scene) = (server.client(), scenes::gas(BALLS));
    host.cmd("pause");
    let before = resident_mib(&server.process);
    let report = |what: &str| {
        thread::sleep(Duration::from_secs(6));
        let [share] = cpu_shares([&server.process], 2.0);
        let kib = (resident_mib(&server.process) - before) * 1024.0 / ROOMS as f64;
        println!(
            "{ROOMS} empty rooms, {what}: {:.2}% of a core in all, {kib:.0} KiB each",
            share * 1e2
        );
    };
    let ((), millis) =
        timed(|| (0..ROOMS).for_each(|room| open(&mut host, &room.to_string(), &scene)));
    println!("opening one takes {:.2} ms", millis / ROOMS as f64);
    report("never entered");
    (0..ROOMS).for_each(|room| enter(&server, &room.to_string()).step(600));
    report("after 600 ticks each");

    open(&mut host, "light", &scene);
    let (mut light, mut occupants) = (enter(&server, "light"), Vec::new());
    for heavy in 1..=4 {
        open(&mut host, &format!("heavy-{heavy}"), &scenes::gas(200_000));
        occupants.push(enter(&server, &format!("heavy-{heavy}")));
        let mut ticks =
            || [&mut light, &mut occupants[0]].map(|it| number(&it.cmd("players")["tick"]));
        let start = ticks();
        let (end, millis) = timed(|| {
            thread::sleep(Duration::from_secs(3));
            ticks()
        });
        let [light, first] = [0, 1].map(|room| (end[room] - start[room]) / millis * 1e3);
        println!("beside {heavy} of 200,000 balls, at {first:.1} ticks a second: {light:.1}");
    }
}
