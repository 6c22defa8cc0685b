//! What a load test found.

use std::{collections::BTreeMap, fmt, time::Duration};

use ballpit_protocol::Refusal;
use hdrhistogram::Histogram;
use serde::Serialize;
use tokio::{runtime::Handle, time::Instant};

use super::bot::{BotResult, Failure};

/// Past either of these, the figures say more about the load test than about the server.
const MAX_BUSY_SHARE: f64 = 0.9;
const MAX_TASK_LAG_MS: f64 = 25.0;

/// How hard the load test itself was working.
#[derive(Default)]
pub struct OwnLoad {
    /// When the measuring began, and how long the workers had been busy by then.
    begun: Option<(Instant, Duration)>,
    busy_share: f64,
    lags: Vec<Duration>,
}

impl OwnLoad {
    /// The mean time that a worker thread has been busy.
    fn busy_time() -> Duration {
        let metrics = Handle::current().metrics();
        let each =
            (0..metrics.num_workers()).map(|worker| metrics.worker_total_busy_duration(worker));
        each.sum::<Duration>() / metrics.num_workers() as u32
    }

    pub fn begin(&mut self) {
        self.begun = Some((Instant::now(), Self::busy_time()));
    }

    pub fn record_lag(&mut self, lag: Duration) {
        self.lags.push(lag);
    }

    pub fn end(&mut self) {
        if let Some((begun, busy)) = self.begun {
            self.busy_share = (Self::busy_time() - busy).div_duration_f64(begun.elapsed()).min(1.0);
        }
    }
}

#[derive(Serialize)]
pub struct Report {
    clients: usize,
    connected: usize,
    connect_errors: BTreeMap<String, usize>,
    disconnects: usize,
    decode_errors: usize,
    /// How many clients decoded every snapshot and checked it against the server's checksum.
    verified_clients: usize,
    commands: u64,
    refused: u64,
    /// One of the refusals, as an example.
    refusal: Option<Refusal>,
    snapshot_hz: Rate,
    bytes_per_second_per_client: f64,
    command_latency_ms: Latency,
    loadtest_busy_share: f64,
    loadtest_is_bottleneck: bool,
}

#[derive(Serialize)]
struct Rate {
    min: f64,
    mean: f64,
}

/// Percentiles of a command's latency. They are null if no command showed in a snapshot.
#[derive(Serialize)]
struct Latency {
    p50: Option<f64>,
    p99: Option<f64>,
    max: Option<f64>,
}

impl Latency {
    fn of<'a>(samples: impl Iterator<Item = &'a Duration>) -> Self {
        let mut micros = Histogram::<u64>::new(3).expect("three digits are within its range");
        samples.for_each(|sample| micros += sample.as_micros() as u64);
        let at = |share| (!micros.is_empty()).then(|| micros.value_at_quantile(share) as f64 / 1e3);
        Self { p50: at(0.5), p99: at(0.99), max: at(1.0) }
    }
}

impl Report {
    pub fn new(results: &[BotResult], own_load: &OwnLoad) -> Self {
        let count = |test: fn(&BotResult) -> bool| results.iter().filter(|o| test(o)).count();
        let mut connect_errors = BTreeMap::new();
        for result in results {
            if let Some(Failure::Connect(reason)) = &result.failure {
                *connect_errors.entry(reason.clone()).or_default() += 1;
            }
        }
        let rates = |amount: fn(&BotResult) -> u64| -> Vec<f64> {
            let measured = results.iter().filter(|result| !result.measured.is_zero());
            measured.map(|result| amount(result) as f64 / result.measured.as_secs_f64()).collect()
        };
        let mean = |values: &[f64]| values.iter().fold(0.0, |sum, v| sum + v / values.len() as f64);
        let snapshot_hz = rates(|result| result.snapshots);
        let lag = Latency::of(own_load.lags.iter()).p50.unwrap_or(0.0);
        Self {
            clients: results.len(),
            connected: count(|result| result.connected),
            connect_errors,
            disconnects: count(|result| matches!(result.failure, Some(Failure::Disconnect))),
            decode_errors: count(|result| matches!(result.failure, Some(Failure::Decode))),
            verified_clients: count(|result| result.decoded),
            commands: results.iter().map(|result| result.commands).sum(),
            refused: results.iter().map(|result| result.refused).sum(),
            refusal: results.iter().find_map(|result| result.refusal.clone()),
            snapshot_hz: Rate {
                min: snapshot_hz.iter().copied().reduce(f64::min).unwrap_or(0.0),
                mean: mean(&snapshot_hz),
            },
            bytes_per_second_per_client: mean(&rates(|result| result.bytes)),
            command_latency_ms: Latency::of(results.iter().flat_map(|result| &result.latencies)),
            loadtest_busy_share: own_load.busy_share,
            loadtest_is_bottleneck: own_load.busy_share > MAX_BUSY_SHARE || lag > MAX_TASK_LAG_MS,
        }
    }

    pub fn has_failures(&self) -> bool {
        self.connected < self.clients || self.disconnects + self.decode_errors > 0
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { clients, connected, disconnects, decode_errors, commands, refused, .. } = self;
        writeln!(f, "clients    {connected} of {clients} connected, {disconnects} disconnected")?;
        for (reason, count) in &self.connect_errors {
            writeln!(f, "           {count} could not connect: {reason}")?;
        }
        let Rate { min, mean } = self.snapshot_hz;
        writeln!(f, "snapshots  {mean:.1} a second on average, {min:.1} for the slowest client")?;
        writeln!(
            f,
            "bandwidth  {:.1} kB/s for each client",
            self.bytes_per_second_per_client / 1e3
        )?;
        let verified = self.verified_clients;
        writeln!(f, "checksums  {decode_errors} errors, on the {verified} clients that decode")?;
        writeln!(f, "commands   {commands} sent, {refused} refused")?;
        if let Some(refusal) = &self.refusal {
            writeln!(f, "           such as: {refusal}")?;
        }
        if let Latency { p50: Some(p50), p99: Some(p99), max: Some(max) } = self.command_latency_ms
        {
            writeln!(f, "latency    {p50:.1} ms at the median, {p99:.1} at p99, {max:.1} at most")?;
        }
        write!(f, "load test  busy {:.0}% of the time", 100.0 * self.loadtest_busy_share)?;
        if self.loadtest_is_bottleneck {
            write!(f, ": it is itself the bottleneck, so run it on more cores or machines")?;
        }
        Ok(())
    }
}
