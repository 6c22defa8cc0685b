//! The CPU that the window spends on a frame: all of its own code, up to the calls into OpenGL.

use std::{hint::black_box, sync::Arc, time::Duration};

use ballpit_client::{
    session::StreamReceiver,
    window::{App, Batch},
};
use ballpit_protocol::{
    Color, PlayerId, Role,
    identity::Player,
    stream::{Packet, RawSnapshot, Snapshot, SnapshotHistory},
};
use egui::{Event, Key, Modifiers, Pos2, RawInput, Rect, epaint::Primitive, pos2, vec2};

use crate::{
    codec::record,
    measure::{median, timed},
    scenes,
};

const FRAME: Duration = Duration::from_micros(16_667);
const ROUNDS: usize = 5;

pub fn run() {
    println!("Medians in ms, with a snapshot for each frame and the pointer over the balls.");
    println!("  balls  showing               decode   frame   total");
    for balls in [30, 3_000, 100_000, 250_000] {
        let stream = encode(&record(scenes::gas(balls), 30, 2, 32));
        for (showing, keys) in [("the world", ""), ("arrows, charts, panel", "456h")] {
            let frames: Vec<_> = (0..ROUNDS).flat_map(|_| play(&stream, keys)).collect();
            let [decode, frame, total] = [[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]]
                .map(|[a, b]| median(frames.iter().map(|(decode, frame)| a * decode + b * frame)));
            println!("{balls:7}  {showing:21} {decode:6.2} {frame:7.2} {total:7.2}");
        }
    }
}

/// The packets of each snapshot, as if the snapshots had come one frame apart.
fn encode(snapshots: &[Snapshot]) -> Vec<Vec<Packet>> {
    let me = Player { id: PlayerId(0), name: "bench".into(), role: Role::Host, color: Color(0) };
    let (mut history, mut baseline) = (None, None);
    let packets = |(snapshot, index): (&Snapshot, u32)| {
        let mut raw =
            RawSnapshot { micros: (FRAME * index).as_micros() as u64, ..snapshot.clone().into() };
        Arc::make_mut(&mut raw.settings).paused = false;
        history = SnapshotHistory::next(history.as_ref(), raw);
        let encoded =
            history.as_ref().expect("a gas is never at rest").full_stream(baseline.take());
        baseline = Some(encoded.baseline);
        let greeting = Packet::greeting(&me).into_iter().filter(|_| index == 0);
        greeting.chain(encoded.packets).collect()
    };
    snapshots.iter().zip(0..).map(packets).collect()
}

/// For each frame but the first few: the ms on the link's thread, and on the window's.
fn play(stream: &[Vec<Packet>], keys: &str) -> Vec<(f64, f64)> {
    let (mut app, mut receiver, mut gpu) = (App::default(), StreamReceiver::default(), Vec::new());
    let frames = stream.iter().zip(0..).map(|(packets, index)| {
        let now = FRAME * index;
        let chunks: Vec<_> = packets.iter().flat_map(Packet::chunks).collect();
        let (arrivals, decode_ms) = timed(|| {
            chunks.iter().filter_map(|c| receiver.receive(c, now).unwrap()).collect::<Vec<_>>()
        });

        let mut events = vec![Event::PointerMoved(pos2(600.0 + index as f32, 400.0))];
        let keys = keys.chars().filter_map(|key| Key::from_name(&key.to_string()));
        events.extend(keys.filter(|_| index == 1).map(|key| {
            let modifiers = Modifiers::NONE;
            Event::Key { key, physical_key: None, pressed: true, repeat: false, modifiers }
        }));
        let screen_rect = Some(Rect::from_min_size(Pos2::ZERO, vec2(1280.0, 800.0)));
        let ((), frame_ms) = timed(|| {
            arrivals.into_iter().for_each(|event| app.session.handle(event));
            let frame = app.frame(RawInput { screen_rect, events, ..RawInput::default() }, now);
            // A driver copies each batch once.
            gpu.clear();
            for clipped in &frame.primitives {
                if let Primitive::Callback(callback) = &clipped.primitive
                    && let Some(Batch::Capsules { capsules, .. }) = Batch::of(callback)
                {
                    gpu.extend_from_slice(capsules);
                }
            }
        });
        assert!(black_box(&gpu).len() >= app.session.snapshot().unwrap().balls.len());
        (decode_ms, frame_ms)
    });
    frames.collect::<Vec<_>>().split_off(4)
}
