//! The two panels of plain numbers: the connection's, and one ball's.

use std::time::Duration;

use ballpit_protocol::{BallId, Command, command::Get};
use egui::Ui;

use super::widgets::{count, dot, figure, metric, note, row, section};
use crate::{session::Session, window::paint::color32};

const NETWORK_REFRESH: Duration = Duration::from_millis(500);
const BALL_REFRESH: Duration = Duration::from_millis(100);

pub fn network(ui: &mut Ui, session: &mut Session) {
    session.poll(&Command::Stats, NETWORK_REFRESH);
    let (readings, playback) = (&session.readings, session.playback());
    let Some((stats, round_trip)) = readings.stats.as_ref().zip(readings.round_trip) else {
        note(ui, "Waiting for the server…");
        return;
    };
    let millis = |time: Duration| format!("{:.1} ms", time.as_secs_f64() * 1e3);
    section(ui, "Link");
    figure(ui, "Round trip", millis(round_trip));
    figure(ui, "Jitter", millis(playback.jitter()));
    figure(ui, "Playback delay", millis(playback.delay()));
    note(ui, "Balls are shown this long after they arrive, so that they move smoothly.");

    let rates = readings.rates(session.now());
    section(ui, "Stream");
    figure(ui, "Snapshots", format!("{:.0} a second", rates.snapshots_per_second));
    figure(ui, "Bandwidth", format!("{}B/s", metric(rates.bytes_per_second)));
    let sightings = rates.snapshots_per_second * stats.balls as f64;
    if sightings > 0.0 {
        figure(ui, "Per ball", format!("{:.1} bits", 8.0 * rates.bytes_per_second / sightings));
    }

    section(ui, "Server");
    figure(ui, "Tick time, mean", format!("{:.2} ms", stats.step_ms.mean));
    figure(ui, "Tick time, p99", format!("{:.2} ms", stats.step_ms.p99));
    figure(ui, "World", count(stats.balls, "ball", "balls"));
    figure(ui, "Connected", count(stats.clients, "client", "clients"));
}

pub fn ball(ui: &mut Ui, session: &mut Session, id: BallId) {
    if session.snapshot().is_none_or(|snapshot| snapshot.index_of(id).is_none()) {
        note(ui, "This ball is gone. Inspect another by clicking it.");
        return;
    }
    session.poll(&Command::Get(Get { ids: Some(vec![id]), fields: None }), BALL_REFRESH);
    if let Some(ball) = session.readings.ball.as_ref().filter(|ball| ball.id == Some(id)) {
        describe(ui, ball);
    }
}

/// Stops at the first field that the server left out.
fn describe(ui: &mut Ui, ball: &ballpit_protocol::ball::BallFields) -> Option<()> {
    let (vx, vy, mass, color) = (ball.vx?.0, ball.vy?.0, ball.mass?.0, ball.color?);
    section(ui, "Motion");
    figure(ui, "Position", format!("{:.1}, {:.1} px", ball.x?.0, ball.y?.0));
    figure(ui, "Velocity", format!("{vx:.1}, {vy:.1} px/s"));
    figure(ui, "Speed", format!("{:.1} px/s", vx.hypot(vy)));
    figure(ui, "Kinetic energy", metric(0.5 * mass * (vx * vx + vy * vy)).trim_end());
    figure(ui, "Near terrain", if ball.near_terrain? { "yes" } else { "no" });

    section(ui, "Body");
    figure(ui, "Radius", format!("{:.2} px", ball.radius?.0));
    figure(ui, "Mass", if mass < 1.0 { format!("{mass:.1e}") } else { metric(mass) }.trim_end());
    figure(ui, "Drag", format!("{:.2} /s", ball.drag?.0));
    row(ui, "Colour", |ui| {
        ui.weak(color.to_string());
        dot(ui, color32(color));
    });
    Some(())
}
