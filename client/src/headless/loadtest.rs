//! `ballpit loadtest`: many real clients at once.

mod bot;
mod command_tracker;
mod report;
mod rooms;
mod views;

use std::{
    io::{self, Write},
    num::NonZeroUsize,
    process::ExitCode,
    sync::Arc,
    thread,
    time::Duration,
};

use anyhow::Result;
use ballpit_protocol::{
    BallId, Command,
    ball::Field,
    command::{Get, Remove},
    identity::RoomName,
    reply::{BallList, Stats},
    stream::{SnapshotDecoder, Update, View},
};
use clap::{Args, value_parser};
use indicatif::{ProgressBar, ProgressStyle};
use tokio::{
    runtime,
    sync::watch,
    task::JoinSet,
    time::{self, Instant},
};
use tokio_tungstenite::tungstenite::Message;

use self::{
    bot::{BotPlan, Phase},
    report::{OwnLoad, Report},
};
use super::{ServerArgs, connection::ServerConnection};
use crate::{address::Address, socket::Subprotocol};

/// How many balls all clients together decode for each snapshot. With more, the load test would be
/// measuring itself.
const DECODING_BUDGET: usize = 100_000;
/// How many clients connect each second when no ramp is given.
const RAMP_RATE: f64 = 1_000.0;
/// The wait after the ramp, in which the last clients get their first snapshot.
const SETTLE: Duration = Duration::from_millis(300);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    server: ServerArgs,
    /// How many to connect
    #[arg(long, value_name = "N", default_value_t = 100)]
    #[arg(value_parser = value_parser!(u32).range(1..=1_000_000))]
    clients: u32,
    /// Spread them over this many copies of the room, which are closed afterwards. Needs a host
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    rooms: Option<u32>,
    /// How long to measure, after the ramp
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    duration: Duration,
    /// How long to take over connecting them [default: 1 s for each 1,000]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    ramp: Option<Duration>,
    /// In total. Each adds a small ball, or removes one that was added
    #[arg(long, value_name = "N", default_value_t = 10.0, value_parser = rate)]
    commands_per_second: f64,
    /// Ask for what a window of this size shows of the whole world [default: every ball in full]
    #[arg(long, value_name = "WxH", value_parser = views::screen)]
    screen: Option<[u32; 2]>,
    /// Have each client show a random part instead, at this many screen pixels to one px
    #[arg(long, value_name = "Z", requires = "screen", value_parser = views::zoom)]
    zoom: Option<f32>,
    /// Print one JSON object instead of a summary
    #[arg(long)]
    json: bool,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give 0 to 86400 seconds")
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let is_in_range = |rate: &f64| *rate == 0.0 || (0.001..=100_000.0).contains(rate);
    text.parse().ok().filter(is_in_range).ok_or("give 0, or 0.001 to 100000")
}

pub fn run(options: Options) -> Result<ExitCode> {
    // The server is often on the same machine, and needs the other half.
    let workers = thread::available_parallelism().map_or(1, NonZeroUsize::get).div_ceil(2);
    let runtime =
        runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
    let json = options.json;
    let report = runtime.block_on(measure_in_rooms(options))?;
    let text = if json { serde_json::to_string(&report)? } else { report.to_string() };
    writeln!(io::stdout(), "{text}")?;
    Ok(if report.has_failures() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn measure_in_rooms(options: Options) -> Result<Report> {
    let Some(count) = options.rooms else { return Ok(measure(options, &[]).await) };
    let (address, mut names) = (options.server.clone().address(), Vec::new());
    let report = match rooms::open(&address, count, &mut names).await {
        Ok(()) => Ok(measure(options, &names).await),
        Err(error) => Err(error),
    };
    if !names.is_empty()
        && let Err(error) = rooms::close(&address, names).await
    {
        super::tell(format_args!("could not close the rooms that were opened: {error:#}"));
    }
    report
}

/// With no `rooms`, the clients go to the room that was named.
async fn measure(options: Options, rooms: &[RoomName]) -> Report {
    let Options { server, clients, duration, ramp, commands_per_second, screen, zoom, .. } =
        options;
    let address = Arc::new(server.address());
    let ramp = ramp.unwrap_or(Duration::from_secs_f64(f64::from(clients) / RAMP_RATE));
    // If this fails then so will the clients, and they are the ones to report it.
    let balls = count_balls(&address).await.unwrap_or(0);
    let decoders = (DECODING_BUDGET / balls.max(100)).clamp(1, clients as usize) as u32;
    let world = if zoom.is_some() { world_size(&address).await.ok() } else { None };
    let view = |screen| match zoom.zip(world) {
        Some((zoom, world)) => views::random_part(screen, zoom, world),
        None => View { screen, area: None },
    };

    let (phase, start) = (watch::Sender::new(Phase::Ramping), Instant::now());
    let mut bots = JoinSet::new();
    for index in 0..clients {
        // The clients that decode are spread over the ramp, since a server may favour those who
        // came first.
        let (spacing, period) = (clients / decoders, f64::from(decoders) / commands_per_second);
        let place = (index % spacing == 0).then_some(index / spacing).filter(|&n| n < decoders);
        let commands = place.filter(|_| commands_per_second > 0.0).map(|place| {
            [f64::from(place) / commands_per_second, period].map(Duration::from_secs_f64)
        });
        let connect_at = start + ramp.mul_f64(f64::from(index) / f64::from(clients));
        let plan =
            BotPlan { connect_at, view: screen.map(view), decodes: place.is_some(), commands };
        let room = rooms.get(index as usize * rooms.len() / clients as usize);
        let address = room.map_or_else(|| address.clone(), |room| Arc::new(address.in_room(room)));
        bots.spawn(bot::run(address, plan, phase.subscribe()));
    }

    let bar = ProgressBar::new((ramp + SETTLE + duration).as_millis() as u64);
    if let Ok(style) = ProgressStyle::with_template("{msg:10} {wide_bar} {elapsed}") {
        bar.set_style(style);
    }
    let mut own_load = OwnLoad::default();
    let phases = async {
        bar.set_message("connecting");
        wait(start + ramp + SETTLE, start, &bar, |_| {}).await;
        bar.set_message("measuring");
        let begun = Instant::now();
        phase.send_replace(Phase::Measuring(begun));
        own_load.begin();
        wait(begun + duration, start, &bar, |lag| own_load.record_lag(lag)).await;
    };
    tokio::select! {
        () = phases => {}
        _ = tokio::signal::ctrl_c() => {}
    }
    own_load.end();
    phase.send_replace(Phase::Ending);
    bar.finish_and_clear();

    let results = bots.join_all().await;
    let added: Vec<BallId> = results.iter().flat_map(|result| result.balls.clone()).collect();
    if rooms.is_empty()
        && let Err(error) = remove(&address, &added).await
    {
        super::tell(format_args!(
            "could not remove the {} balls that were added: {error:#}",
            added.len()
        ));
    }
    Report::new(&results, &own_load)
}

/// Moves the bar along until `end`, and reports how long each time a new task waits to be run.
async fn wait(end: Instant, start: Instant, bar: &ProgressBar, mut lag: impl FnMut(Duration)) {
    while Instant::now() < end {
        time::sleep_until(end.min(Instant::now() + PROGRESS_INTERVAL)).await;
        let spawned = Instant::now();
        lag(tokio::spawn(async move { spawned.elapsed() }).await.unwrap_or_default());
        bar.set_position(start.elapsed().as_millis() as u64);
    }
}

async fn count_balls(address: &Address) -> Result<usize> {
    let mut server = ServerConnection::open(address, Subprotocol::Json).await?;
    let stats: Stats = server.request(&Command::Stats).await?;
    server.close().await;
    Ok(stats.balls)
}

async fn world_size(address: &Address) -> Result<[f64; 2]> {
    let mut server = ServerConnection::open(address, Subprotocol::Stream).await?;
    let mut decoder = SnapshotDecoder::default();
    loop {
        if let Message::Binary(chunk) = server.receive().await?
            && let Some(Update::Snapshot(snapshot)) = decoder.receive(&chunk)?
        {
            server.close().await;
            return Ok(snapshot.settings.size);
        }
    }
}

async fn remove(address: &Address, balls: &[BallId]) -> Result<()> {
    if balls.is_empty() {
        return Ok(());
    }
    let mut server = ServerConnection::open(address, Subprotocol::Json).await?;
    // Somebody else may have removed some, and one missing id refuses the whole command.
    let get = Get { fields: Some(vec![Field::Id]), ..Get::default() };
    let BallList { balls: all } = server.request(&Command::Get(get)).await?;
    let exists = |id: &BallId| all.binary_search_by_key(&Some(*id), |ball| ball.id).is_ok();
    let ids = balls.iter().copied().filter(exists).collect();
    server.request_text(&Command::Remove(Remove::Ids { ids }.into())).await?;
    server.close().await;
    Ok(())
}
