//! The size of the stream at 30 Hz, and the time to encode and decode it.

use std::sync::Arc;

use ballpit_protocol::stream::{
    Packet, Poses, RawSnapshot, Snapshot, SnapshotDecoder, SnapshotEncoder, SnapshotHistory,
};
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
        report(name, &record(scene, warm_up));
    }
}

/// Records snapshots two ticks apart from a real server.
pub fn record(scene: Value, warm_up: u32) -> Vec<Snapshot> {
    let server = Home::new().serve_scene(scene, &[]);
    server.client().step(warm_up);
    let mut viewer = server.viewer();
    let mut next = || {
        let tick = viewer.ok(serde_json::json!({"cmd": "step", "ticks": 2}))["tick"].take();
        viewer.snapshot(|snapshot| tick == snapshot.header.tick.0)
    };
    (0..SNAPSHOTS + 2).map(|_| next()).collect()
}

fn report(name: &str, snapshots: &[Snapshot]) {
    let (mut encoder, mut decoder) = (SnapshotEncoder::default(), SnapshotDecoder::default());
    let (mut bytes, mut encoding, mut decoding, mut join) = (0, Vec::new(), Vec::new(), 0);
    for (index, snapshot) in snapshots.iter().enumerate() {
        let raw = raw_snapshot_of(snapshot);
        let ((snapshot, delta), encode_ms) = timed(|| encoder.encode(raw));
        let keyframe = SnapshotHistory::new(None, snapshot, None).keyframe(None);
        join = keyframe.iter().map(Packet::bytes).sum();
        let packets = delta.map_or(keyframe, |delta| vec![delta]);
        let mut chunks = packets.iter().flat_map(Packet::chunks);
        let (decoded, decode_ms) = timed(|| chunks.try_for_each(|c| decoder.receive(c).map(drop)));
        decoded.unwrap();
        // The first two only give the predictor its history.
        if index >= 2 {
            // With each WebSocket frame's header.
            let framed = |length: usize| length + if length < 126 { 2 } else { 4 };
            bytes += packets[0].chunks().iter().map(|chunk| framed(chunk.len())).sum::<usize>();
            encoding.push(encode_ms);
            decoding.push(decode_ms);
        }
    }
    let balls = snapshots[0].balls.len() as f64;
    println!(
        "{name:16} {:11.3} {:20.2} {:11.3} {:11.3}",
        8.0 * bytes as f64 / SNAPSHOTS as f64 / balls,
        join as f64 / balls,
        median(encoding.into_iter()),
        median(decoding.into_iter()),
    );
}

pub fn raw_snapshot_of(snapshot: &Snapshot) -> RawSnapshot {
    let Snapshot { header, settings, terrain, paint, annotations, balls, motion, cursors } =
        snapshot.clone();
    let poses = Poses {
        positions: motion.positions.clone(),
        flags: motion.flags.clone(),
        angles: motion.rotation.angles.clone(),
    };
    let (tick, micros, clients, poses) = (header.tick, header.micros, 1, Arc::new(poses));
    RawSnapshot {
        tick,
        micros,
        clients,
        settings,
        terrain,
        paint,
        annotations,
        balls,
        poses,
        cursors,
    }
}
