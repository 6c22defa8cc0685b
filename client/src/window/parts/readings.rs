//! The readings of the walls, links and emitters that the user inspects or plots.
//!
//! The stream carries only a zone's reading, so these come from the window's own measurements.

use egui::{Painter, vec2};

use crate::window::{
    measurements::{Measurements, Quantity, Reading, Subject},
    tools::part_shape::PartShape,
    units::{Dimension, Units, metric},
    world::{Markers, tag},
};

pub fn draw(
    painter: &Painter,
    markers: &Markers,
    measurements: &Measurements,
    inspected: Option<&Subject>,
) {
    let &Markers { camera, snapshot, balls, contrast, .. } = markers;
    let measured: Vec<_> = measurements.plotted().chain(inspected).collect();
    for (&id, part) in snapshot.annotations.parts.iter() {
        let is_this =
            |subject: &&&Subject| matches!(subject, Subject::Part(name) if *name == part.name);
        let reading = measured.iter().find(is_this).and_then(|it| measurements.reading(it));
        let Some(text) = reading.and_then(|it| describe(it, Units::of(&snapshot.settings))) else {
            continue;
        };
        let middle = match PartShape::of(id, part, snapshot, balls) {
            Some(PartShape::Line { ends: [from, to], .. }) => from.lerp(to, 0.5),
            Some(PartShape::Block(area)) => area.center_bottom(),
            Some(PartShape::Frame(_)) | None => continue,
        };
        let middle = camera.to_screen() * middle;
        if camera.viewport().contains(middle) {
            tag(painter, markers, middle + vec2(12.0, 10.0), &text, contrast);
        }
    }
}

fn describe(reading: Reading, units: Units) -> Option<String> {
    let with_unit = |value: f64, dimension: Dimension| {
        format!(
            "{} {}",
            metric(value / units.factor(dimension)).trim_end(),
            units.symbol(dimension)
        )
    };
    let impulse = Quantity::ImpulseX.of(reading).zip(Quantity::ImpulseY.of(reading));
    (Quantity::Tension.of(reading).map(|force| with_unit(force, Dimension::Force)))
        .or(impulse.map(|(x, y)| with_unit(x.hypot(y), Dimension::Momentum)))
        .or(Quantity::Emitted.of(reading).map(|count| format!("{count} emitted")))
}
