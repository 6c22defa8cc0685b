//! The size of the stream at 30 Hz, and the time to encode and decode it.

use ballpit_protocol::stream::{Packet, Snapshot, SnapshotDecoder, SnapshotHistory};
use serde_json::Value;

use crate::{
    harness::Home,
    measure::{median, timed},
    scenes,
};

const SNAPSHOTS: usize = 30;

pub fn run() {
    println!("scene            bits a ball   join, bytes a ball   encode ms   decode ms");
    for (name, scene, warm_up) in [
        ("gas 1,000", scenes::gas(1_000), 60),
        ("gas 10,000", scenes::gas(10_000), 60),
        ("gas 100,000", scenes::gas(100_000), 30),
        ("bounce 10,000", scenes::bounce(10_000), 120),
        ("flight 10,000", scenes::flight(10_000), 30),
        ("pile 1,000", scenes::pile(1_000), 900),
        ("pile 10,000", scenes::pile(10_000), 900),
    ] {
        report(name, &record(scene, warm_up, 2, SNAPSHOTS + 2));
    }
}

/// Records `count` snapshots, `ticks` apart, from a real server.
pub fn record(scene: Value, warm_up: u32, ticks: u32, count: usize) -> Vec<Snapshot> {
    let server = Home::new().serve_scene(scene, &[]);
    server.client().step(warm_up);
    let mut viewer = server.viewer();
    let mut next = || {
        let tick = viewer.ok(serde_json::json!({"cmd": "step", "ticks": ticks}))["tick"].take();
        viewer.snapshot(|snapshot| tick == snapshot.header.tick.0)
    };
    (0..count).map(|_| next()).collect()
}

fn report(name: &str, snapshots: &[Snapshot]) {
    let (mut history, mut baseline, mut decoder) = (None, None, SnapshotDecoder::default());
    let (mut bytes, mut encoding, mut decoding) = (0, Vec::new(), Vec::new());
    for (index, snapshot) in snapshots.iter().enumerate() {
        let next = SnapshotHistory::relayed(history.as_ref(), snapshot.clone());
        let history = history.insert(next);
        let (encoded, encode_ms) = timed(|| history.full_stream(baseline.take()));
        let chunks: Vec<_> = encoded.packets.iter().flat_map(Packet::chunks).collect();
        baseline = Some(encoded.baseline);
        let (decoded, decode_ms) =
            timed(|| chunks.iter().try_for_each(|c| decoder.receive(c).map(drop)));
        decoded.unwrap();
        // The first two only give the predictor its history.
        if index >= 2 {
            // With each WebSocket frame's header.
            let framed = |length: usize| length + if length < 126 { 2 } else { 4 };
            bytes += chunks.iter().map(|chunk| framed(chunk.len())).sum::<usize>();
            encoding.push(encode_ms);
            decoding.push(decode_ms);
        }
    }
    let join: usize = history.unwrap().full_stream(None).packets.iter().map(Packet::bytes).sum();
    let balls = snapshots[0].balls.len() as f64;
    println!(
        "{name:16} {:11.3} {:20.2} {:11.3} {:11.3}",
        8.0 * bytes as f64 / SNAPSHOTS as f64 / balls,
        join as f64 / balls,
        median(encoding.into_iter()),
        median(decoding.into_iter()),
    );
}
