//! The inspector: one ball's exact numbers, from the server's `get`.

use std::time::Duration;

use ballpit_protocol::{BallId, Command, ball::BallFields, command::Get};
use egui::Ui;

use super::widgets::{dot, metric, note, row, section, value_row};
use crate::{session::Session, window::batch::color32};

const REFRESH: Duration = Duration::from_millis(100);

pub fn show(ui: &mut Ui, session: &mut Session, id: BallId) {
    if session.snapshot().is_none_or(|snapshot| snapshot.index_of(id).is_none()) {
        note(ui, "This ball is gone. Inspect another by clicking it.");
        return;
    }
    session.poll(&Command::Get(Get { ids: Some(vec![id]), ..Get::default() }), REFRESH);
    if let Some(ball) = session.results.ball.as_ref().filter(|ball| ball.id == Some(id)) {
        describe(ui, ball);
    }
}

/// Stops at the first field that the server left out.
fn describe(ui: &mut Ui, ball: &BallFields) -> Option<()> {
    let (vx, vy, mass, color) = (ball.vx?.0, ball.vy?.0, ball.mass?.0, ball.color?);
    section(ui, "Motion");
    value_row(ui, "Position", format!("{:.1}, {:.1} px", ball.x?.0, ball.y?.0));
    value_row(ui, "Velocity", format!("{vx:.1}, {vy:.1} px/s"));
    value_row(ui, "Speed", format!("{:.1} px/s", vx.hypot(vy)));
    let (spin, rim_speed) = (ball.spin?.0, ball.spin?.0 * ball.radius?.0);
    value_row(ui, "Spin", format!("{spin:.2} rad/s"));
    let energy = mass * (0.5 * (vx * vx + vy * vy) + 0.25 * rim_speed * rim_speed);
    value_row(ui, "Kinetic energy", metric(energy).trim_end());
    value_row(ui, "Near terrain", if ball.near_terrain? { "yes" } else { "no" });

    section(ui, "Body");
    value_row(ui, "Radius", format!("{:.2} px", ball.radius?.0));
    value_row(ui, "Mass", if mass < 1.0 { format!("{mass:.1e}") } else { metric(mass) }.trim_end());
    value_row(ui, "Drag", format!("{:.2} /s", ball.drag?.0));
    row(ui, "Colour", |ui| {
        ui.weak(color.to_string());
        dot(ui, color32(color));
    });
    Some(())
}
