//! What the server counts about itself, for `/metrics`. Nothing may steer by these numbers.
//!
//! They are totals, with no label for a room, so that the page is as short for a thousand as for one.

use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntGauge, Registry, TextEncoder, core::Collector,
    exponential_buckets,
};

pub struct Metrics {
    pub balls: IntGauge,
    pub rooms: IntGauge,
    pub history_bytes: IntGauge,
    pub clients: IntGauge,
    pub tick_seconds: Histogram,
    pub overruns: IntCounter,
    pub sent_bytes: IntCounter,
    pub skipped: IntCounter,
    pub disconnects: IntCounter,
    registry: Registry,
}

impl Metrics {
    pub fn new() -> Self {
        let registry = Registry::new_custom(Some("ballpit".to_owned()), None).expect(VALID);
        let gauge = |name, help| register(&registry, IntGauge::new(name, help));
        let counter = |name, help| register(&registry, IntCounter::new(name, help));
        let ticks = HistogramOpts::new("tick_seconds", "Time to run a tick.")
            .buckets(exponential_buckets(0.000_25, 2.0, 12).expect(VALID));
        Self {
            balls: gauge("balls", "Balls in all rooms."),
            rooms: gauge("rooms", "Rooms that are open."),
            history_bytes: gauge("history_bytes", "Memory that is kept for rewinding."),
            clients: gauge("clients", "WebSocket connections to this process."),
            tick_seconds: register(&registry, Histogram::with_opts(ticks)),
            overruns: counter("tick_overruns_total", "Ticks that ended after the next was due."),
            sent_bytes: counter("sent_bytes_total", "Payload sent to clients and to NATS."),
            skipped: counter("snapshots_skipped_total", "Snapshots that slow clients skipped."),
            disconnects: counter("disconnects_total", "WebSocket connections that ended."),
            registry,
        }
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
