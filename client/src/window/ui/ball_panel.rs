//! The inspector's fields for a ball.

use ballpit_protocol::{
    ball::BallFields,
    quantity::{Coordinate, Drag, Mass, Radius, Spin, Velocity},
};
use egui::Ui;

use super::{
    Form,
    widgets::{color_row, section, value_row},
};
use crate::window::{
    measurements::{Quantity, Reading},
    units::Dimension,
};

/// Gives the change that the user has just typed.
pub fn show(ui: &mut Ui, form: &mut Form, ball: &BallFields) -> Option<BallFields> {
    let (position, velocity) = ([ball.x?.0, ball.y?.0], [ball.vx?.0, ball.vy?.0]);
    let (mass, speed) = (ball.mass?.0, Quantity::Speed.of(Reading::Ball(ball))?);
    let mut pair = |ui: &mut Ui, title, values: [f64; 2], dimension| {
        let typed = form.numbers(ui, title, &values.map(Some), dimension);
        [0, 1].map(|axis| typed.filter(|&(index, _)| index == axis)?.1)
    };

    section(ui, "Motion");
    let [x, y] = pair(ui, "Position", position, Dimension::Length).map(|it| it.map(Coordinate));
    let along = pair(ui, "Velocity", velocity, Dimension::Speed);
    let momentum = pair(ui, "Momentum", velocity.map(|it| it * mass), Dimension::Momentum);
    // A ball at rest has no direction to keep, so it sets off to the right.
    let direction = if speed > 0.0 { velocity.map(|it| it / speed) } else { [1.0, 0.0] };
    let new_speed = form.number(ui, "Speed", speed, Dimension::Speed);
    let [vx, vy] = [0, 1].map(|axis| {
        let scaled = new_speed.map(|speed| speed * direction[axis]);
        along[axis].or(momentum[axis].map(|it| it / mass)).or(scaled).map(Velocity)
    });
    let spin = form.number(ui, "Spin", ball.spin?.0, Dimension::Spin).map(Spin);
    let energy = Quantity::KineticEnergy.of(Reading::Ball(ball))?;
    value_row(ui, "Kinetic energy", form.units.text(energy, Dimension::Energy));
    value_row(ui, "Near terrain", if ball.near_terrain? { "yes" } else { "no" });

    section(ui, "Body");
    let change = BallFields {
        x,
        y,
        vx,
        vy,
        spin,
        label: form.text(ui, "Label", ball.label.as_deref().unwrap_or_default()),
        radius: form.number(ui, "Radius", ball.radius?.0, Dimension::Length).map(Radius),
        mass: form.number(ui, "Mass", mass, Dimension::Mass).map(Mass),
        drag: form.number(ui, "Drag", ball.drag?.0, Dimension::Rate).map(Drag),
        color: color_row(ui, ball.color),
        ..BallFields::default()
    };
    (change != BallFields::default()).then_some(change)
}
