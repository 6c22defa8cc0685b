//! What the server counts about itself, for `/metrics` and `/healthz`.

use std::{
    sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    time::{Duration, Instant},
};

use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntGauge, Registry, TextEncoder, core::Collector,
    exponential_buckets,
};

/// A world that has shown no sign of life for this long has stopped.
const STOPPED_AFTER: Duration = Duration::from_secs(5);

pub struct Metrics {
    pub balls: IntGauge,
    pub clients: IntGauge,
    pub tick_seconds: Histogram,
    pub overruns: IntCounter,
    pub sent_bytes: IntCounter,
    pub skipped: IntCounter,
    pub disconnects: IntCounter,
    scenery_bytes: AtomicUsize,
    registry: Registry,
    start: Instant,
    /// In ms since the start.
    last_report: AtomicU64,
}

impl Metrics {
    pub fn new() -> Self {
        let registry = Registry::new_custom(Some("ballpit".to_owned()), None).expect(VALID);
        let gauge = |name, help| register(&registry, IntGauge::new(name, help));
        let counter = |name, help| register(&registry, IntCounter::new(name, help));
        let ticks = HistogramOpts::new("tick_seconds", "Time to run a tick.")
            .buckets(exponential_buckets(0.000_25, 2.0, 12).expect(VALID));
        Self {
            balls: gauge("balls", "Balls in the world."),
            clients: gauge("clients", "WebSocket connections to this process."),
            tick_seconds: register(&registry, Histogram::with_opts(ticks)),
            overruns: counter("tick_overruns_total", "Ticks that ended after the next was due."),
            sent_bytes: counter("sent_bytes_total", "Payload sent to clients and to NATS."),
            skipped: counter("snapshots_skipped_total", "Snapshots that slow clients skipped."),
            disconnects: counter("disconnects_total", "WebSocket connections that ended."),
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
        TextEncoder.encode_to_string(&self.registry.gather()).expect(VALID)
    }
}

const VALID: &str = "the metrics above are well formed";

fn register<M: Collector + Clone + 'static>(to: &Registry, metric: prometheus::Result<M>) -> M {
    let metric = metric.expect(VALID);
    to.register(Box::new(metric.clone())).expect(VALID);
    metric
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
