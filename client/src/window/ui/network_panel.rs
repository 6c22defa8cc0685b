//! The Network panel: how the link, the stream and the server are doing.

use std::time::Duration;

use egui::Ui;

use super::{
    UiState,
    widgets::{count, note, section, value_row},
};
use crate::window::units::metric;

const REFRESH: Duration = Duration::from_millis(500);

pub fn show(ui: &mut Ui, UiState { session, measurements, .. }: &mut UiState) {
    measurements.poll_stats(session, REFRESH);
    let (stats, playback) = (measurements.stats.answer.as_ref(), session.playback());
    let Some((stats, round_trip)) = stats.zip(session.link_stats.round_trip) else {
        note(ui, "Waiting for the server…");
        return;
    };
    let millis = |time: Duration| format!("{:.1} ms", time.as_secs_f64() * 1e3);
    section(ui, "Link");
    value_row(ui, "Round trip", millis(round_trip));
    value_row(ui, "Jitter", millis(playback.jitter()));
    value_row(ui, "Playback delay", millis(playback.delay()));
    note(ui, "Balls are shown this long after they arrive, so that they move smoothly.");

    let rates = session.link_stats.rates(session.now());
    section(ui, "Stream");
    value_row(ui, "Snapshots", format!("{:.0} a second", rates.snapshots_per_second));
    value_row(ui, "Bandwidth", format!("{}B/s", metric(rates.bytes_per_second)));
    let balls_per_second = rates.snapshots_per_second * stats.balls as f64;
    if balls_per_second > 0.0 {
        value_row(
            ui,
            "Per ball",
            format!("{:.1} bits", 8.0 * rates.bytes_per_second / balls_per_second),
        );
    }

    section(ui, "Server");
    value_row(ui, "Tick time, mean", format!("{:.2} ms", stats.step_ms.mean));
    value_row(ui, "Tick time, p99", format!("{:.2} ms", stats.step_ms.p99));
    value_row(ui, "World", count(stats.balls, "ball", "balls"));
    value_row(ui, "Connected", count(stats.clients, "client", "clients"));
}
