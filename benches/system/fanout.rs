//! Many clients, driven by `ballpit loadtest`.

use std::{
    io::Read,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::{
    harness::{Finished, Home, Process, Server, number},
    measure::{cpu_shares, median, resident_mib},
    scenes,
};

pub struct Loadtest(Process);

impl Loadtest {
    /// Returns once the ramp is over, with `seconds` of the test to go.
    pub fn start(server: &Server, clients: usize, seconds: f64, commands: u32) -> Self {
        Self::with_flags(server, clients, seconds, commands, "")
    }

    pub fn with_flags(
        server: &Server,
        clients: usize,
        seconds: f64,
        commands: u32,
        more: &str,
    ) -> Self {
        let ramp = clients as f64 / 1_000.0;
        let flags = format!(
            "--json --clients {clients} --ramp {ramp} --duration {} --commands-per-second {commands} {more}",
            seconds + 1.0
        );
        let home = Home::new();
        let mut command = home.ballpit(&["loadtest", &server.url]);
        let process =
            Process(command.args(flags.split_whitespace()).stdout(Stdio::piped()).spawn().unwrap());
        thread::sleep(Duration::from_secs_f64(ramp + 1.0));
        Self(process)
    }

    pub fn report(mut self) -> Value {
        let mut text = String::new();
        self.0.0.stdout.take().unwrap().read_to_string(&mut text).unwrap();
        assert!(self.0.wait().success(), "{text}");
        serde_json::from_str(&text).unwrap()
    }
}

pub fn running(scene: Value, flags: &[&str]) -> Server {
    let server = Home::new().serve_scene(scene, flags);
    server.client().cmd("resume");
    server
}

pub fn realtime() {
    let server = running(scenes::gas(50_000), &[]);
    let mut viewer = server.viewer();
    let first = viewer.snapshot(|snapshot| snapshot.header.tick.0 >= 30).header;
    let start = Instant::now();
    let last = viewer.snapshot(|snapshot| snapshot.header.tick.0 >= first.tick.0 + 600).header;
    let seconds = start.elapsed().as_secs_f64();
    println!(
        "gas 50,000: {:.1} ticks and {:.1} snapshots a second; step_ms {}",
        (last.tick.0 - first.tick.0) as f64 / seconds,
        (last.sequence - first.sequence) as f64 / seconds,
        viewer.cmd("stats")["step_ms"],
    );
}

/// µs of CPU for each client and snapshot, and KiB for each client. The CPU is the whole
/// process's, physics included.
fn cost(clients: usize) -> ([f64; 2], Value) {
    let server = running(scenes::gas(1_000), &["--snapshot-hz", "30"]);
    server.viewer().snapshot(|snapshot| snapshot.header.sequence > 5);
    let idle = resident_mib(&server.process);
    let load = Loadtest::start(&server, clients, 4.0, 0);
    let [share] = cpu_shares([&server.process], 4.0);
    let kib = (resident_mib(&server.process) - idle) * 1024.0 / clients as f64;
    let report = load.report();
    ([share * 1e6 / clients as f64 / number(&report["snapshot_hz"]["mean"]), kib], report)
}

/// What Colyseus costs with this many `balls` in each room, and this many `clients` in all.
pub fn colyseus(rooms: usize, balls: usize, clients: usize) -> Value {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/colyseus");
    let sizes = [rooms, balls, clients].map(|size| size.to_string());
    let output = Command::new("node").arg("measure.mjs").args(sizes).current_dir(folder).output();
    Finished::from(output.expect("node is on the PATH")).json_lines().remove(0)
}

pub fn beside_colyseus() {
    let colyseus = || {
        let result = colyseus(1, 1_000, 1_000);
        [number(&result["cpu_us"]), number(&result["kib"])]
    };
    let rounds: Vec<_> = (0..3).map(|_| (cost(1_000).0, colyseus())).collect();
    for (index, what) in ["µs of CPU a client and snapshot", "KiB a client"].iter().enumerate() {
        let ours = median(rounds.iter().map(|(ours, _)| ours[index]));
        let theirs = median(rounds.iter().map(|(_, theirs)| theirs[index]));
        println!("{what}: Ballpit {ours:.1}, Colyseus {theirs:.1}, ratio {:.2}", ours / theirs);
    }
}

pub fn clients() {
    let ([cpu, kib], report) = cost(3_000);
    println!("3,000 clients at 30 Hz: {cpu:.1} µs and {kib:.1} KiB each\n{report}");
    let server = running(scenes::gas(1_000), &[]);
    println!("100 clients at 60 Hz\n{}", Loadtest::start(&server, 100, 5.0, 97).report());
}
