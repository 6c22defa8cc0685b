//! The time to encode for many viewers with different views, beside that for one full stream.

use std::{sync::Arc, time::Duration};

use ballpit_protocol::{
    Color, PlayerId, Role,
    identity::Player,
    stream::{
        Area, RawSnapshot, Snapshot, SnapshotDecoder, SnapshotHistory, StreamRequest, StreamSender,
        Transmit, View,
    },
};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::{
    codec::record,
    links::{SCREEN, WHOLE_WORLD},
    measure::timed,
    scenes,
};

const TICK: Duration = Duration::from_micros(16_667);
/// The snapshots before these are for joining, and are not timed.
const MEASURED: usize = 120;

pub fn run() {
    println!("  balls  viewers                   ms a tick   ratio   snapshots a second");
    for balls in [100_000, 250_000] {
        let snapshots = record(scenes::gas(balls), 30, 1, MEASURED + 60);
        let mut random = Pcg64Mcg::seed_from_u64(1);
        let mut view = |zoom: f32| {
            let size = SCREEN.map(|side| side as f32 / zoom);
            let min = size
                .map(|side| random.random::<f32>() * (snapshots[0].settings.size[0] as f32 - side));
            let max = [0, 1].map(|axis| min[axis] + size[axis]);
            Some(View { screen: SCREEN, area: Some(Area { min, max }) })
        };
        let (full, _) = serve(&snapshots, &[None]);
        for (name, views) in [
            ("one with no view", vec![None]),
            ("one of the whole world", vec![Some(WHOLE_WORLD)]),
            ("one at a zoom of 1", vec![view(1.0)]),
            ("100 at a zoom of 1", (0..100).map(|_| view(1.0)).collect()),
            (
                "100 at zooms of 1/8 to 8",
                (0..100).map(|n| view(64_f32.powf(n as f32 / 99.0) / 8.0)).collect(),
            ),
        ] {
            let (ms, rate) = serve(&snapshots, &views);
            println!("{balls:7}  {name:25} {ms:9.2} {:7.2} {rate:20.1}", ms / full);
        }
    }
}

/// Streams to clients on perfect links. Gives the ms for each tick, and a client's mean rate.
fn serve(snapshots: &[Snapshot], views: &[Option<View>]) -> (f64, f64) {
    let player =
        Player { id: PlayerId(0), name: "bench".into(), role: Role::Host, color: Color(0) };
    let sender = |view: &Option<View>| {
        let mut sender = StreamSender::default();
        sender.greet(&player);
        view.iter().for_each(|&view| sender.handle_request(StreamRequest::View(view)));
        sender
    };
    let mut senders: Vec<_> = views.iter().map(sender).collect();
    let (mut history, mut total_ms, mut sent) = (None, 0.0, 0);
    for (snapshot, index) in snapshots.iter().zip(0..) {
        let now = TICK * index;
        let mut raw = RawSnapshot { micros: now.as_micros() as u64, ..snapshot.clone().into() };
        Arc::make_mut(&mut raw.settings).paused = false;
        let (count, ms) = timed(|| {
            history = SnapshotHistory::next(history.as_ref(), raw);
            let history = history.as_ref().expect("a gas is never at rest");
            senders.iter_mut().map(|sender| send(sender, history, now)).sum::<usize>()
        });
        if index as usize >= snapshots.len() - MEASURED {
            (total_ms, sent) = (total_ms + ms, sent + count);
        }
    }
    (total_ms / MEASURED as f64, 60.0 * sent as f64 / (MEASURED * views.len()) as f64)
}

/// Gives how many snapshots were sent.
fn send(sender: &mut StreamSender, history: &SnapshotHistory, now: Duration) -> usize {
    let mut snapshots = 0;
    while let Some(plan) = sender.poll_plan(history, now) {
        sender.handle_encoded(history.encode(plan));
        // A pong comes only once the sender has filled its window, as over a socket.
        while let flight = std::iter::from_fn(|| sender.poll_transmit(now)).collect::<Vec<_>>()
            && !flight.is_empty()
        {
            for transmit in flight {
                match transmit {
                    Transmit::Ping(number) => sender.handle_pong(number, now),
                    Transmit::Chunk([marker, _]) => {
                        snapshots += usize::from(SnapshotDecoder::ends_snapshot(&marker));
                    }
                }
            }
        }
    }
    snapshots
}
