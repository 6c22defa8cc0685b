//! The small parts that the bars and panels are made of.

use std::ops::RangeInclusive;

use egui::{
    Align, Align2, Area, Button, Color32, CursorIcon, Id, Layout, Response, RichText, Sense,
    Slider, SliderClamping, Stroke, StrokeKind, Ui, Vec2, vec2,
};

use super::theme::{self, ACCENT, BACKDROP, CORNER, DISABLED, HOVERED, MUTED, RAISED, TEXT};
use crate::{
    session::Session,
    window::{action::Action, panel::Panel, tools::Tool},
};

/// How many seconds a slider stays where it was put, while the server's value catches up.
const SLIDER_HOLD: f64 = 0.8;
/// The height of the buttons in a panel, in points.
const CHIP_HEIGHT: f32 = 32.0;

/// A region for controls, which takes clicks from the world. Unlike a plain [`Area`], it is not
/// itself a stop for Tab.
pub fn area(id: Id) -> Area {
    Area::new(id).sense(Sense::CLICK)
}

/// The size at which an action's button shows its title too.
pub fn titled_size(ui: &Ui, action: Action, side: f32) -> Vec2 {
    let title = ui.painter().layout_no_wrap(action.label().title.into(), theme::CAPTION, TEXT);
    vec2(side + title.size().x.ceil() + 8.0, side)
}

/// What decides how the buttons of actions look, and where their clicks go.
pub struct ActionButtons<'a> {
    pub session: &'a Session,
    pub tool: Tool,
    pub panel: Option<Panel>,
    pub clicked: &'a mut Vec<Action>,
}

impl ActionButtons<'_> {
    /// A button with an icon. One that is greyed out says why, also to a finger that taps it.
    pub fn show(&mut self, ui: &mut Ui, action: Action, size: Vec2) {
        let (rect, response) = ui.allocate_exact_size(size, Sense::click());
        let (label, denial) =
            (action.label(), action.kind().and_then(|kind| self.session.denial(kind)));
        let (fill, ink) = match action {
            _ if denial.is_some() => (Color32::TRANSPARENT, DISABLED),
            Action::Use(tool) if tool == self.tool => (ACCENT, BACKDROP),
            Action::Open(panel) if self.panel == Some(panel) => (RAISED, ACCENT),
            _ if response.is_pointer_button_down_on() => (HOVERED, TEXT),
            _ if response.hovered() => (RAISED, TEXT),
            _ => (Color32::TRANSPARENT, TEXT),
        };
        ui.painter().rect_filled(rect.shrink(1.0), CORNER, fill);
        let (square, font) =
            (rect.with_max_x(rect.left() + size.y), theme::icon_font((0.55 * size.y).round()));
        ui.painter().text(square.center(), Align2::CENTER_CENTER, label.icon, font, ink);
        if size.x > size.y {
            let start = square.right_center() - vec2(3.0, 0.0);
            ui.painter().text(start, Align2::LEFT_CENTER, label.title, theme::CAPTION, ink);
        }
        focus_ring(ui, &response);

        let cursor =
            if denial.is_some() { CursorIcon::NotAllowed } else { CursorIcon::PointingHand };
        let response = response.on_hover_cursor(cursor).on_hover_ui(|ui| {
            ui.horizontal(|ui| {
                ui.label(label.title);
                keycap(ui, label.key);
            });
            match &denial {
                Some(denial) => ui.label(RichText::new(sentence(denial)).small().color(ACCENT)),
                None => note(ui, label.hint),
            };
        });
        if response.clicked() {
            self.clicked.push(action);
        }
    }
}

/// Marks the control that has the keyboard focus.
pub fn focus_ring(ui: &Ui, response: &Response) {
    if response.has_focus() {
        ui.painter().rect_stroke(response.rect, CORNER, Stroke::new(1.5, TEXT), StrokeKind::Inside);
    }
}

pub fn keycap(ui: &mut Ui, key: &str) {
    let text = ui.painter().layout_no_wrap(key.to_owned(), theme::SMALL, MUTED);
    let (_, rect) = ui.allocate_space(vec2((text.size().x + 10.0).max(20.0), 20.0));
    ui.painter().rect(rect, 5, BACKDROP, Stroke::new(1.0, HOVERED), StrokeKind::Inside);
    ui.painter().galley(rect.center() - text.size() / 2.0, text, MUTED);
}

pub fn dot(ui: &mut Ui, color: Color32) {
    let (_, rect) = ui.allocate_space(Vec2::splat(12.0));
    ui.painter().circle_filled(rect.center(), 5.0, color);
}

pub fn section(ui: &mut Ui, title: &str) {
    ui.add_space(6.0);
    ui.label(RichText::new(title.to_uppercase()).size(11.0).extra_letter_spacing(0.8).weak());
}

pub fn note(ui: &mut Ui, text: &str) -> Response {
    ui.label(RichText::new(text).small().weak())
}

/// A name at the left, and whatever goes with it at the right.
pub fn row(ui: &mut Ui, name: &str, right: impl FnOnce(&mut Ui)) {
    ui.horizontal(|ui| {
        ui.label(name);
        ui.with_layout(Layout::right_to_left(Align::Center), right);
    });
}

pub fn value_row(ui: &mut Ui, name: &str, value: impl Into<String>) {
    row(ui, name, |ui| drop(ui.weak(value.into())));
}

/// Buttons of equal width, `columns` to a row. Gives the one that was clicked.
pub fn chips<T: Copy>(
    ui: &mut Ui,
    columns: usize,
    choices: &[T],
    describe: impl Fn(T) -> Chip,
) -> Option<T> {
    let gap = ui.spacing().item_spacing.x;
    let size = vec2(((ui.available_width() + gap) / columns as f32 - gap).floor(), CHIP_HEIGHT);
    let mut clicked = None;
    for row in choices.chunks(columns) {
        ui.horizontal(|ui| {
            ui.spacing_mut().button_padding.x = 2.0;
            for &choice in row {
                let Chip { text, hint, is_on } = describe(choice);
                let text = RichText::new(text).font(theme::CAPTION);
                let button = if is_on {
                    Button::new(text.color(ACCENT)).fill(ACCENT.gamma_multiply(0.16))
                } else {
                    Button::new(text)
                };
                let mut response = ui.add_sized(size, button);
                focus_ring(ui, &response);
                if !hint.is_empty() {
                    response = response.on_hover_text(hint);
                }
                clicked = clicked.or(response.clicked().then_some(choice));
            }
        });
    }
    clicked
}

pub struct Chip {
    text: String,
    hint: &'static str,
    is_on: bool,
}

impl Chip {
    pub fn new(text: &str) -> Self {
        Self { text: sentence(text), hint: "", is_on: false }
    }

    pub fn with_icon(icon: &str, text: &str) -> Self {
        Self::new(&format!("{icon}  {text}"))
    }

    pub fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }

    pub fn on(self, is_on: bool) -> Self {
        Self { is_on, ..self }
    }
}

/// A slider for one of the server's settings. Gives the value that the user has just moved it to.
pub fn setting(
    ui: &mut Ui,
    name: &str,
    actual: f64,
    (range, step): (RangeInclusive<f64>, f64),
    text: impl Fn(f64) -> String,
) -> Option<f64> {
    let (id, now) = (ui.id().with(name), ui.input(|input| input.time));
    let draft =
        ui.data(|data| data.get_temp(id)).filter(|&(_, at): &(f64, f64)| now < at + SLIDER_HOLD);
    let shown = draft.map_or(actual, |(value, _)| value);
    value_row(ui, name, text(shown));
    ui.add_space(-6.0);

    ui.spacing_mut().slider_width = ui.available_width();
    let mut value = shown;
    let slider = Slider::new(&mut value, range).clamping(SliderClamping::Edits).step_by(step);
    ui.add(slider.show_value(false)).changed().then(|| {
        ui.data_mut(|data| data.insert_temp(id, (value, now)));
        value
    })
}

/// Capitalises the first letter, since the server's messages are written for a terminal.
pub fn sentence(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// A number with its noun, like `1,234 balls`.
pub fn count(number: usize, one: &str, many: &str) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{} {}", groups.join(","), if number == 1 { one } else { many })
}

/// Three digits and a metric prefix: `12.3 k`.
pub fn metric(value: f64) -> String {
    let prefixes = ["", "k", "M", "G", "T", "P", "E"];
    let thousands = ((value.abs() / 0.9995).log10() / 3.0).clamp(0.0, 6.0) as usize;
    let scaled = value / 1e3_f64.powi(thousands as i32);
    let decimals = [9.995, 99.95].iter().filter(|&&limit| scaled.abs() < limit).count();
    format!("{scaled:.decimals$} {}", prefixes[thousands])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_for_people() {
        let counts = [1, 999, 1_000, 250_000].map(|balls| count(balls, "ball", "balls"));
        assert_eq!(counts, ["1 ball", "999 balls", "1,000 balls", "250,000 balls"]);
        let values = [0.0, 12.34, 999.9, -45_600.0, 7.891e9].map(metric);
        assert_eq!(values, ["0.00 ", "12.3 ", "1.00 k", "-45.6 k", "7.89 G"]);
    }
}
