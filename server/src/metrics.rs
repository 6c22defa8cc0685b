//! What the server counts about itself, for `/metrics` and `/healthz`.

use std::{
    sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    time::{Duration, Instant},
};

use prometheus_client::{
    encoding::text,
    metrics::{
        counter::Counter,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

/// A world that has shown no sign of life for this long has stopped.
const STOPPED_AFTER: Duration = Duration::from_secs(5);

pub struct Metrics {
    pub balls: Gauge,
    pub clients: Gauge,
    pub tick_seconds: Histogram,
    pub overruns: Counter,
    pub sent_bytes: Counter,
    pub skipped: Counter,
    pub disconnects: Counter,
    scenery_bytes: AtomicUsize,
    registry: Registry,
    start: Instant,
    /// In ms since the start.
    last_report: AtomicU64,
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("ballpit");
        macro_rules! add {
            ($name:literal, $help:literal, $metric:expr) => {{
                let metric = $metric;
                registry.register($name, $help, metric.clone());
                metric
            }};
        }
        let buckets = exponential_buckets(0.000_25, 2.0, 12);
        Self {
            balls: add!("balls", "Balls in the world", Gauge::default()),
            clients: add!("clients", "WebSocket connections to this process", Gauge::default()),
            tick_seconds: add!("tick_seconds", "Time to run a tick", Histogram::new(buckets)),
            overruns: add!(
                "tick_overruns",
                "Ticks that ended after the next was due",
                Counter::default()
            ),
            sent_bytes: add!(
                "sent_bytes",
                "Payload sent to clients and to NATS",
                Counter::default()
            ),
            skipped: add!(
                "snapshots_skipped",
                "Snapshots that slow clients skipped",
                Counter::default()
            ),
            disconnects: add!(
                "disconnects",
                "WebSocket connections that ended",
                Counter::default()
            ),
            scenery_bytes: AtomicUsize::new(0),
            registry,
            start: Instant::now(),
            last_report: AtomicU64::new(0),
        }
    }

    /// The world is alive, and this large.
    pub fn report(&self, balls: usize, scenery_bytes: usize) {
        self.balls.set(balls as i64);
        self.scenery_bytes.store(scenery_bytes, Relaxed);
        self.last_report.store(self.start.elapsed().as_millis() as u64, Relaxed);
    }

    /// About the size of the terrain and paint in a saved scene.
    pub fn scenery_bytes(&self) -> usize {
        self.scenery_bytes.load(Relaxed)
    }

    pub fn is_alive(&self, now: Instant) -> bool {
        now < self.start + Duration::from_millis(self.last_report.load(Relaxed)) + STOPPED_AFTER
    }

    pub fn to_text(&self) -> String {
        let mut page = String::new();
        text::encode(&mut page, &self.registry).expect("writing to a string cannot fail");
        page
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_world_that_stops_reporting_is_unhealthy() {
        let metrics = Metrics::new();
        metrics.report(0, 0);
        assert!(metrics.is_alive(Instant::now()));
        assert!(!metrics.is_alive(Instant::now() + Duration::from_secs(6)));
    }
}
