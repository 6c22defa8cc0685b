//! The small parts that the bars and panels are made of.

use std::hash::Hash;

use ballpit_protocol::Color;
use egui::{
    Align, Align2, Area, Button, Color32, CursorIcon, Id, Layout, Response, RichText, Sense,
    Stroke, StrokeKind, Ui, Vec2, vec2,
};
use egui_phosphor::regular as icon;

use super::{
    UiState,
    theme::{self, ACCENT, BACKDROP, CORNER, DISABLED, HOVERED, MUTED, RAISED, TEXT},
};
use crate::window::{action::Action, batch::color32, measurements::Subject};

/// The height of the buttons in a panel, in points.
const CHIP_HEIGHT: f32 = 32.0;
/// How many seconds a chip waits for the second click that confirms it.
const CONFIRM_WITHIN: f64 = 4.0;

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

/// A button with an icon. It shows its title too if it is wider than it is high.
pub struct IconButton<'a> {
    pub icon: &'a str,
    pub title: &'a str,
    pub hint: &'a str,
    pub key: &'a str,
    /// Why it is greyed out.
    pub denial: Option<String>,
    pub is_chosen: bool,
    pub is_open: bool,
}

impl<'a> IconButton<'a> {
    pub fn new(icon: &'a str, title: &'a str, hint: &'a str) -> Self {
        Self { icon, title, hint, key: "", denial: None, is_chosen: false, is_open: false }
    }

    /// Says whether it was clicked, even if it is greyed out, so that a finger can be told why.
    pub fn show(self, ui: &mut Ui, size: Vec2) -> bool {
        let (rect, response) = ui.allocate_exact_size(size, Sense::click());
        let (fill, ink) = match self {
            Self { denial: Some(_), is_chosen: true, .. } => (RAISED, DISABLED),
            Self { denial: Some(_), .. } => (Color32::TRANSPARENT, DISABLED),
            Self { is_chosen: true, .. } => (ACCENT, BACKDROP),
            Self { is_open: true, .. } => (RAISED, ACCENT),
            _ if response.is_pointer_button_down_on() => (HOVERED, TEXT),
            _ if response.hovered() => (RAISED, TEXT),
            _ => (Color32::TRANSPARENT, TEXT),
        };
        ui.painter().rect_filled(rect.shrink(1.0), CORNER, fill);
        let (square, font) =
            (rect.with_max_x(rect.left() + size.y), theme::icon_font((0.55 * size.y).round()));
        ui.painter().text(square.center(), Align2::CENTER_CENTER, self.icon, font, ink);
        if size.x > size.y {
            let start = square.right_center() - vec2(3.0, 0.0);
            ui.painter().text(start, Align2::LEFT_CENTER, self.title, theme::CAPTION, ink);
        }

        let cursor =
            if self.denial.is_some() { CursorIcon::NotAllowed } else { CursorIcon::PointingHand };
        let response = response.on_hover_cursor(cursor).on_hover_ui(|ui| {
            ui.horizontal(|ui| {
                ui.label(self.title);
                if !self.key.is_empty() {
                    keycap(ui, self.key);
                }
            });
            match &self.denial {
                Some(denial) => ui.label(RichText::new(sentence(denial)).small().color(ACCENT)),
                None => note(ui, self.hint),
            };
        });
        response.clicked()
    }
}

pub fn action_button(ui: &mut Ui, state: &mut UiState, action: Action, size: Vec2) {
    let label = action.label();
    let button = IconButton {
        key: label.key,
        denial: action.denial(state.session),
        is_chosen: action == Action::Use(state.tool_options.tool),
        is_open: Some(action) == state.panel.map(Action::Open),
        ..IconButton::new(label.icon, label.title, label.hint)
    };
    state.output.actions.extend(button.show(ui, size).then_some(action));
}

/// One row of chips that do these actions.
pub fn action_chips(ui: &mut Ui, state: &mut UiState, actions: &[Action]) {
    let describe = |action: Action| {
        let is_on = match (action, state.selected) {
            (Action::Follow, Some(Subject::Ball(ball))) => state.camera.following == Some(*ball),
            (Action::Trail, Some(Subject::Ball(ball))) => state.trails.contains(*ball),
            _ => false,
        };
        let label = action.label();
        let chip = Chip::with_icon(label.icon, label.title).hint(label.hint).on(is_on);
        chip.denied(action.denial(state.session))
    };
    let clicked = chips(ui, actions.len(), actions, describe);
    state.output.actions.extend(clicked);
}

/// Shows `contents`, greyed out under the reason if there is a `denial`.
pub fn locked(ui: &mut Ui, denial: Option<String>, contents: impl FnOnce(&mut Ui)) {
    if let Some(denial) = &denial {
        let text = format!("{}  {}.", icon::LOCK_SIMPLE, sentence(denial));
        ui.label(RichText::new(text).small().color(ACCENT));
    }
    ui.add_enabled_ui(denial.is_none(), contents);
}

/// A row of tabs. Gives the one that is open, which it remembers.
pub fn tabs<T: Copy>(ui: &mut Ui, tabs: &[(T, &str)]) -> T {
    let id = ui.id().with("tab");
    let mut open = ui.data(|data| data.get_temp(id)).unwrap_or(0).min(tabs.len() - 1);
    let size = vec2((ui.available_width() / tabs.len() as f32).floor(), CHIP_HEIGHT);
    ui.horizontal(|ui| {
        ui.spacing_mut().item_spacing.x = 0.0;
        for (index, (_, title)) in tabs.iter().enumerate() {
            let (rect, response) = ui.allocate_exact_size(size, Sense::click());
            let (ink, line) = match index == open {
                true => (ACCENT, Stroke::new(2.0, ACCENT)),
                false => (if response.hovered() { TEXT } else { MUTED }, Stroke::new(1.0, HOVERED)),
            };
            ui.painter().text(rect.center(), Align2::CENTER_CENTER, title, theme::BODY, ink);
            ui.painter().hline(rect.x_range(), rect.bottom() - 1.0, line);
            if response.on_hover_cursor(CursorIcon::PointingHand).clicked() {
                // Only a click is remembered, so a tab that is missing for a moment opens again.
                open = index;
                ui.data_mut(|data| data.insert_temp(id, open));
            }
        }
    });
    ui.add_space(4.0);
    tabs[open].0
}

/// Colours side by side, with a ring round `current`. Gives the one that was clicked.
pub fn swatches(ui: &mut Ui, colors: &[Color], current: Option<Color>) -> Option<Color> {
    let gap = std::mem::take(&mut ui.spacing_mut().item_spacing.x);
    let mut clicked = None;
    for &color in colors {
        let (rect, response) = ui.allocate_exact_size(vec2(27.0, CHIP_HEIGHT), Sense::click());
        ui.painter().circle_filled(rect.center(), 9.0, color32(color));
        if Some(color) == current {
            ui.painter().circle_stroke(rect.center(), 11.5, Stroke::new(1.5, TEXT));
        }
        let response = response.on_hover_cursor(CursorIcon::PointingHand);
        clicked = clicked.or(response.clicked().then_some(color));
    }
    ui.spacing_mut().item_spacing.x = gap;
    clicked
}

pub fn color_row(ui: &mut Ui, current: Option<Color>) -> Option<Color> {
    let size = vec2(ui.available_width(), CHIP_HEIGHT);
    let row = ui.allocate_ui_with_layout(size, Layout::left_to_right(Align::Center), |ui| {
        ui.label("Colour");
        swatches(ui, &Color::PALETTE, current)
    });
    row.inner
}

pub fn keycap(ui: &mut Ui, key: &str) {
    let text = ui.painter().layout_no_wrap(key.to_owned(), theme::SMALL, MUTED);
    let (_, rect) = ui.allocate_space(vec2((text.size().x + 10.0).max(20.0), 20.0));
    ui.painter().rect(rect, 5, BACKDROP, Stroke::new(1.0, HOVERED), StrokeKind::Inside);
    ui.painter().galley(rect.center() - text.size() / 2.0, text, MUTED);
}

/// A row of a list, with a dot if it has a colour. Says whether it was clicked.
pub fn list_row(
    ui: &mut Ui,
    color: Option<Color32>,
    title: &str,
    detail: &str,
    is_on: bool,
) -> bool {
    let (rect, response) = ui.allocate_exact_size(vec2(ui.available_width(), 30.0), Sense::click());
    let (painter, mut start) = (ui.painter(), rect.left_center() + vec2(8.0, 0.0));
    if is_on || response.hovered() {
        painter.rect_filled(rect, CORNER, RAISED);
    }
    if let Some(color) = color {
        painter.circle_filled(start + vec2(5.0, 0.0), 5.0, color);
        start.x += 18.0;
    }
    let end = rect.right_center() - vec2(8.0, 0.0);
    let detail = painter.text(end, Align2::RIGHT_CENTER, detail, theme::SMALL, MUTED);
    let painter = painter.with_clip_rect(rect.with_max_x(detail.left() - 6.0));
    painter.text(start, Align2::LEFT_CENTER, title, theme::BODY, TEXT);
    response.clicked()
}

/// A row that a click opens, and that closes when another of its list does. Says whether it is open.
pub fn expanding_row(
    ui: &mut Ui,
    key: impl Hash,
    color: Option<Color32>,
    title: &str,
    detail: &str,
) -> bool {
    let (list, own) = (ui.id().with("open row"), Some(Id::new(key)));
    let was_open = ui.data(|data| data.get_temp(list)) == Some(own);
    let caret = if was_open { icon::CARET_UP } else { icon::CARET_DOWN };
    let is_clicked = list_row(ui, color, title, &format!("{detail}  {caret}"), was_open);
    if is_clicked {
        ui.data_mut(|data| data.insert_temp(list, own.filter(|_| !was_open)));
    }
    was_open
}

/// For what cannot be undone: the chip has to be clicked again within a few seconds.
pub fn confirmed_chip(ui: &mut Ui, key: impl Hash, chip: Chip, width: f32) -> bool {
    let (id, now) = (Id::new(("confirm", key)), ui.input(|input| input.time));
    let is_asking = ui.data(|data| data.get_temp(id)).is_some_and(|until: f64| now < until);
    let chip = if is_asking { Chip::new("Really?").hint(chip.hint).on(true) } else { chip };
    let is_clicked = chip.show(ui, width);
    if is_clicked {
        ui.data_mut(|data| {
            data.insert_temp(id, if is_asking { now } else { now + CONFIRM_WITHIN })
        });
    }
    is_clicked && is_asking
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
    let width = ((ui.available_width() + gap) / columns as f32 - gap).floor();
    let mut clicked = None;
    for row in choices.chunks(columns) {
        ui.horizontal(|ui| {
            for &choice in row {
                clicked = clicked.or(describe(choice).show(ui, width).then_some(choice));
            }
        });
    }
    clicked
}

pub struct Chip {
    text: String,
    hint: &'static str,
    is_on: bool,
    denial: Option<String>,
}

impl Chip {
    pub fn new(text: &str) -> Self {
        Self { text: sentence(text), hint: "", is_on: false, denial: None }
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

    /// Greys it out if there is a reason. It can still be clicked, so that a finger is told why.
    pub fn denied(self, denial: Option<String>) -> Self {
        Self { denial, ..self }
    }

    /// Says whether it was clicked.
    pub fn show(self, ui: &mut Ui, width: f32) -> bool {
        let text = RichText::new(self.text).font(theme::CAPTION);
        let button = match (&self.denial, self.is_on) {
            (Some(_), _) => Button::new(text.color(DISABLED)),
            (None, true) => Button::new(text.color(ACCENT)).fill(ACCENT.gamma_multiply(0.16)),
            (None, false) => Button::new(text),
        };
        ui.spacing_mut().button_padding.x = 2.0;
        let mut response = ui.add_sized(vec2(width, CHIP_HEIGHT), button.truncate());
        let hint = self.denial.map_or(self.hint.into(), |denial| sentence(&denial));
        if !hint.is_empty() {
            response = response.on_hover_text(hint);
        }
        response.clicked()
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_written_for_people() {
        let counts = [1, 999, 1_000, 250_000].map(|balls| count(balls, "ball", "balls"));
        assert_eq!(counts, ["1 ball", "999 balls", "1,000 balls", "250,000 balls"]);
    }
}
