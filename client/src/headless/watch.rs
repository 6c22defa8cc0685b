//! `ballpit watch`.

mod table;

use std::{process::ExitCode, sync::Arc, time::Instant};

use anyhow::Result;
use ballpit_protocol::{
    Command,
    ball::{BallFields, Field},
    command::Subscribe,
    quantity::{Coordinate, Hertz, Radius},
    reply::{Event, EventKind},
    stream::{BallInfo, Snapshot, SnapshotDecoder},
    throttle::Throttle,
};
use clap::Args;
use tokio::time;
use tokio_tungstenite::tungstenite::Message;

use self::table::Output;
use super::{
    ServerArgs,
    connection::{ServerConnection, parse},
};
use crate::socket::Subprotocol;

pub const EXAMPLES: &str = "Examples:
  ballpit watch --count 1
  ballpit watch --fields id,vx,vy --hz 10
  ballpit watch --stats --csv --count 600 > energy.csv";

/// The fields of a ball that are printed from the binary stream.
const STREAMED: [Field; 5] = [Field::Id, Field::X, Field::Y, Field::Radius, Field::Color];
const DEFAULT_STATS_RATE: Hertz = Hertz(10.0);

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    server: ServerArgs,
    /// Print these exact values instead: id, x, y, vx, vy, angle, spin, radius, mass, drag, color,
    /// label, near_terrain
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    fields: Vec<Field>,
    /// Print the totals instead: energy, momentum, wall impulse and more
    #[arg(long, conflicts_with = "fields")]
    stats: bool,
    /// Print at most this often [default: every snapshot; 10 with --stats]
    #[arg(long, value_name = "N", value_parser = rate)]
    hz: Option<Hertz>,
    /// Stop after this many
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Write CSV for a spreadsheet, with tick and time columns
    #[arg(long)]
    csv: bool,
}

fn rate(text: &str) -> Result<Hertz, &'static str> {
    let hz = text.parse().ok().filter(|hz| (0.001..=1_000.0).contains(hz));
    hz.map(Hertz).ok_or("give 0.001 to 1000")
}

pub async fn run(options: Options) -> Result<ExitCode> {
    let Options { server, fields, stats, hz, count, csv } = options;
    let (count, mut output) = (count.unwrap_or(u64::MAX), Output::new(csv));
    let subprotocol =
        if stats || !fields.is_empty() { Subprotocol::Json } else { Subprotocol::Stream };
    let mut server = ServerConnection::open(&server.address(), subprotocol).await?;
    if stats {
        let mut throttle = Throttle::new(hz.or(Some(DEFAULT_STATS_RATE)), Instant::now());
        for _ in 0..count {
            let due = throttle.next.into();
            while time::timeout_at(due, server.receive()).await.ok().transpose()?.is_some() {}
            throttle.advance(Instant::now());
            output.stats(&server.request_text(&Command::Stats).await?)?;
        }
    } else if subprotocol == Subprotocol::Json {
        let subscribe = Subscribe { hz, ids: None, fields: Some(fields.clone()) };
        server.request_text(&Command::Subscribe(subscribe)).await?;
        for _ in 0..count {
            output.balls(&parse(&server.receive_text().await?)?, &fields)?;
        }
    } else {
        let throttle = Throttle::new(hz, Instant::now());
        let mut snapshots =
            SnapshotReader { decoder: SnapshotDecoder::default(), shown: None, throttle };
        for number in 1..=count {
            let snapshot = snapshots.next(&mut server).await?;
            output.balls(&event(&snapshot), &STREAMED)?;
            if number == 1 && count > 1 && snapshot.settings.paused {
                super::tell(format_args!(
                    "the world is paused, so more is printed only when it changes"
                ));
            }
        }
    }
    server.close().await;
    Ok(ExitCode::SUCCESS)
}

struct SnapshotReader {
    decoder: SnapshotDecoder,
    shown: Option<Snapshot>,
    throttle: Throttle,
}

impl SnapshotReader {
    /// Waits until output is due, and gives the newest snapshot. Snapshots in which neither the
    /// tick nor any ball has changed are skipped.
    async fn next(&mut self, server: &mut ServerConnection) -> Result<Snapshot> {
        loop {
            let has_changed = |snapshot: &&Snapshot| {
                self.shown.as_ref().is_none_or(|shown| {
                    shown.header.tick != snapshot.header.tick
                        || !Arc::ptr_eq(&shown.motion, &snapshot.motion)
                })
            };
            let changed = self.decoder.snapshot().filter(has_changed);
            if let Some(snapshot) = changed.filter(|_| self.throttle.next <= Instant::now()) {
                self.throttle.advance(Instant::now());
                return Ok(self.shown.insert(snapshot.clone()).clone());
            }
            tokio::select! {
                message = server.receive() => if let Message::Binary(chunk) = message? {
                    self.decoder.receive(&chunk)?;
                },
                () = time::sleep_until(self.throttle.next.into()), if changed.is_some() => {}
            }
        }
    }
}

fn event(snapshot: &Snapshot) -> Event {
    let ball = |(index, info): (usize, &BallInfo)| {
        let [x, y] = snapshot.motion.position(index).map(Coordinate).map(Some);
        let (id, radius, color) = (Some(info.id), Some(Radius(info.radius())), Some(info.color));
        BallFields { id, x, y, radius, color, ..BallFields::default() }
    };
    let balls = snapshot.balls.iter().enumerate().map(ball).collect();
    Event { event: EventKind::Snapshot, tick: snapshot.header.tick, balls }
}
