//! The inspector's fields for a part.
//!
//! Parts differ only in which numbers they have, so one table of JSON pointers describes them all,
//! and the protocol's own parser checks what is typed.

use std::sync::Arc;

use ballpit_protocol::{
    ball::{Choice, SpawnGroup},
    part::{PartFields, PartKind, Show},
    text::Caption,
};
use egui::Ui;
use serde_json::{Value, json};

use super::{
    Form,
    widgets::{Chip, chips, color_row, note, section, value_row},
};
use crate::window::{
    measurements::{Quantity, Reading},
    units::Dimension::{self, Damping, Length, Mass, Rate, Speed, Spin, Stiffness},
};

/// The title of the field for a text's words.
pub const TEXT_FIELD: &str = "Text";

/// Each row's title, where its one or two numbers are, and what they measure.
type Row = (&'static str, &'static [&'static str], Dimension);

fn rows(kind: PartKind) -> &'static [Row] {
    match kind {
        PartKind::Zone => {
            &[("Top left", &["/x/0", "/y/0"], Length), ("Bottom right", &["/x/1", "/y/1"], Length)]
        }
        PartKind::Emitter => &[
            ("Rate", &["/rate"], Rate),
            ("Most balls", &["/keep"], Dimension::None),
            ("Position", &["/spawn/x", "/spawn/y"], Length),
            ("Velocity", &["/spawn/vx", "/spawn/vy"], Speed),
            ("Scatter", &["/spawn/speed"], Speed),
            ("Ball radius", &["/spawn/radius"], Length),
            ("Ball mass", &["/spawn/mass"], Mass),
        ],
        PartKind::Wall => &[
            ("From", &["/from/0", "/from/1"], Length),
            ("To", &["/to/0", "/to/1"], Length),
            ("Radius", &["/radius"], Length),
            ("Velocity", &["/velocity/0", "/velocity/1"], Speed),
            ("Turns back after", &["/range"], Length),
            ("Spin", &["/spin"], Spin),
        ],
        PartKind::Rod | PartKind::Rope | PartKind::Spring => &[
            ("Fixed at", &["/a/0", "/a/1"], Length),
            ("Fixed at", &["/b/0", "/b/1"], Length),
            ("Length", &["/length"], Length),
            ("Stiffness", &["/stiffness"], Stiffness),
            ("Damping", &["/damping"], Damping),
        ],
        PartKind::Text => &[("Position", &["/x", "/y"], Length), ("Size", &["/size"], Length)],
    }
}

/// Gives the change that the user has just made.
pub fn show(ui: &mut Ui, form: &mut Form, part: &PartFields) -> Option<PartFields> {
    let (kind, blank) = (part.kind?, PartFields::named(part.name.clone()));
    section(ui, kind.name());
    for quantity in Quantity::ALL {
        if let Some(value) = quantity.of(Reading::Part(part)) {
            let (title, dimension) = quantity.label();
            value_row(ui, title, form.units.text(value, dimension));
        }
    }
    if let Some(order) = part.order.as_ref().filter(|order| !order.is_empty()) {
        note(ui, &format!("In order: {}", Vec::from_iter(order.iter().map(|it| &**it)).join(", ")));
    }

    let mut change = blank.clone();
    if let Some(text) = &part.text {
        // A field has one line, so a line break is written as a bar.
        let typed: Option<String> = form.text(ui, TEXT_FIELD, &text.replace('\n', " | "));
        let lines = typed.map(|typed| Caption::try_from(typed.replace(" | ", "\n")));
        change.text = lines.and_then(|lines| form.check(TEXT_FIELD, lines));
    }
    let typed = numbers(ui, form, kind, part);
    if kind == PartKind::Zone {
        let drain = part.drain == Some(true);
        let chip = Chip::new("Drain").hint("Removes each ball that enters").on(drain);
        change.drain = chip.show(ui, ui.available_width()).then_some(!drain);
        section(ui, "Shows");
        let usual = if drain { Show::Entered } else { Show::Inside };
        let describe = |show: Show| {
            Chip::new(&show.name().replace("kinetic_", "")).on(show == part.show.unwrap_or(usual))
        };
        change.show = chips(ui, 3, Show::ALL, describe);
    }
    change.color = color_row(ui, part.color);
    if let Some((color, spawn)) = change.color.zip(part.spawn.as_deref()) {
        let color = Some(Choice::Value(color));
        change.spawn = Some(Arc::new(SpawnGroup { color, ..spawn.clone() }));
    }
    typed.or((change != blank).then_some(change))
}

fn numbers(ui: &mut Ui, form: &mut Form, kind: PartKind, part: &PartFields) -> Option<PartFields> {
    let (json, mut change) = (serde_json::to_value(part).ok()?, None);
    for &(title, pointers, dimension) in rows(kind) {
        let values: Vec<_> = pointers.iter().map(|at| json.pointer(at)?.as_f64()).collect();
        // An emitter's balls may leave a number to the scene or to chance.
        let is_optional = pointers[0].starts_with("/spawn");
        if values[0].is_none() && !is_optional {
            continue;
        }
        let typed = form.numbers(ui, title, &values, dimension);
        if let Some((index, value)) = typed.filter(|(_, value)| value.is_some() || is_optional) {
            change = form.check(title, with_number(&json, pointers[index], value));
        }
    }
    change
}

/// The change that puts `value` at `pointer`. It has only the one field, as a wall may be moving.
fn with_number(part: &Value, pointer: &str, value: Option<f64>) -> Result<PartFields, String> {
    let mut keys = pointer.split('/').skip(1);
    let field = keys.next().unwrap_or_default();
    let mut change = json!({ "name": part["name"], field: part[field] });
    let place = keys.fold(&mut change[field], |within, key| match key.parse::<usize>() {
        Ok(index) => &mut within[index],
        Err(_) => &mut within[key],
    });
    *place = value.into();
    serde_json::from_str(&change.to_string())
        .map_err(|error| error.to_string().split(" at line ").next().unwrap_or_default().into())
}
