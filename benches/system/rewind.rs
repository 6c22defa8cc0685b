//! What history adds to a tick, and how long a rewind takes.

use serde_json::{Value, json};

use crate::{
    harness::{Home, number},
    measure::{median, quantile, timed},
    scenes,
};

pub fn run() {
    for (balls, ticks) in [(100, 3_600), (1_000, 600), (10_000, 150), (100_000, 40)] {
        overhead(balls, ticks);
    }
    for balls in [1_000, 10_000] {
        rewinds(&format!("gas {balls}"), scenes::gas(balls), 1_800);
        rewinds(&format!("falling pile {balls}"), scenes::pile(balls), 240);
    }
}

/// Two servers run the same ticks in alternation, so that both meet the same noise.
fn overhead(balls: usize, ticks: u32) {
    let servers =
        ["0", "256"].map(|mib| Home::new().serve_scene(scenes::gas(balls), &["--history", mib]));
    let (mut clients, mut totals) = (servers.each_ref().map(|server| server.client()), [0.0; 2]);
    for round in 0..30 {
        for side in [round % 2, 1 - round % 2] {
            totals[side] += timed(|| clients[side].step(ticks)).1;
        }
    }
    let [without, with] = clients.map(|mut client| client.cmd("stats")["hash"].take());
    assert_eq!(without, with);
    println!(
        "gas {balls}: history adds {:.1}% to a tick of {:.3} ms, and holds {:.1} MiB",
        (totals[1] / totals[0] - 1.0) * 1e2,
        totals[0] / f64::from(30 * ticks),
        servers[1].metric("history_bytes") / f64::from(1 << 20),
    );
}

/// Drags a slider back through `ticks`, and checks each stop by its hash.
fn rewinds(what: &str, scene: Value, ticks: u32) {
    const STOPS: u32 = 40;
    let server = Home::new().serve_scene(scene, &[]);
    let mut host = server.client();
    let stop = |_| {
        let hash = host.cmd("stats")["hash"].take();
        host.step(ticks / STOPS);
        hash
    };
    let hashes: Vec<Value> = (0..STOPS).map(stop).collect();
    assert_eq!(number(&host.cmd("history")["ticks"]), f64::from(ticks));
    let from = host.ok(json!({"cmd": "rewind", "ticks": 1}))["mark"].take();
    let rewind = |(hash, back): (&Value, u32)| {
        let command = json!({"cmd": "rewind", "ticks": back * ticks / STOPS, "from": from});
        let (_, millis) = timed(|| host.ok(command));
        assert_eq!(host.cmd("stats")["hash"], *hash);
        millis
    };
    let times: Vec<f64> = hashes.iter().rev().zip(1..).map(rewind).collect();
    let typical = median(times.iter().copied());
    println!("{what}: a rewind takes {typical:.1} ms, and at most {:.1}", quantile(times, 1.0));
}
