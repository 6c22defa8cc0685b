//! Fields that show one of the server's values, and take a new one that is typed.

use std::{fmt::Display, time::Duration};

use ballpit_protocol::stream::RoomSettings;
use egui::{
    Align, Align2, Button, Context, Event, FontId, Id, Key, Layout, Margin, RichText, TextEdit, Ui,
    text::{CCursor, CCursorRange},
    vec2,
};

use super::{
    focus::is_keystroke,
    theme::{self, BACKDROP, MUTED, TEXT},
};
use crate::{
    session::{Session, Severity},
    window::{
        platform_request::PlatformRequest,
        units::{self, Dimension, Units},
    },
};

/// A field's height, and the width of one for a number, in points.
const HEIGHT: f32 = 28.0;
pub const NUMBER_WIDTH: f32 = 76.0;
pub const UNIT_FONT: FontId = FontId::proportional(10.5);
/// How long keys are kept for a field that has yet to show.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Form {
    pub units: Units,
    /// Whether the user last used a finger. A tap on a field then asks through the system's box.
    pub is_touch: bool,
    /// What was typed into that box, for one frame, and the field that asked.
    pub answer: Option<String>,
    asker: Option<Id>,
    /// The title of the field that is entered as soon as it shows, and since when that is so.
    awaited: Option<(&'static str, Duration)>,
    prompt: Option<PlatformRequest>,
    draft: Option<Draft>,
    complaint: Option<String>,
}

/// What is being typed.
struct Draft {
    field: Id,
    original: String,
    text: String,
    /// Whether its field was shown in this frame.
    is_shown: bool,
}

impl Form {
    /// Has the field of this title take the keys as soon as it shows.
    pub fn await_field(&mut self, title: &'static str, now: Duration) {
        self.awaited = Some((title, now));
    }

    /// Takes out of `events` what is typed for an awaited field, which would otherwise be read as
    /// shortcuts. Gives those events, or drops them once the field is given up.
    pub fn hold_keys(&mut self, events: &mut Vec<Event>, now: Duration) -> Vec<Event> {
        let Some((_, since)) = self.awaited else { return Vec::new() };
        let held = events.extract_if(.., |event| is_keystroke(event)).collect();
        let is_press = |event: &Event| matches!(event, Event::PointerButton { pressed: true, .. });
        if now > since + LONGEST_WAIT || events.iter().any(is_press) {
            self.awaited = None;
            return Vec::new();
        }
        held
    }

    pub(super) fn begin_frame(&mut self, context: &Context, settings: Option<&RoomSettings>) {
        self.units = settings.map(Units::of).unwrap_or_default();
        context.input(|input| {
            let has_touch = input.events.iter().any(|event| matches!(event, Event::Touch { .. }));
            let has_other = input.pointer.any_pressed() || !input.keys_down.is_empty();
            self.is_touch = has_touch || (self.is_touch && !has_other);
        });
    }

    pub(super) fn finish_frame(&mut self, session: &mut Session) -> Option<PlatformRequest> {
        self.answer = None;
        self.draft.take_if(|draft| !std::mem::take(&mut draft.is_shown));
        self.complaint.take().into_iter().for_each(|text| session.notify(Severity::Warning, text));
        self.prompt.take()
    }

    /// Gives the value, or tells the user what is wrong with the field of this title.
    pub fn check<T>(&mut self, title: &str, outcome: Result<T, impl Display>) -> Option<T> {
        outcome.map_err(|error| self.complaint = Some(format!("{title}: {error}"))).ok()
    }

    /// A box that shows `shown`, and `exact` once it is entered. Gives what the user has just made
    /// of that, with Enter or by leaving it.
    pub fn field(
        &mut self,
        ui: &mut Ui,
        title: &str,
        [shown, exact]: [&str; 2],
        width: f32,
    ) -> Option<String> {
        let id = ui.id().with(title);
        let size = vec2(width, HEIGHT);
        let is_awaited = self.awaited.take_if(|(awaited, _)| *awaited == title).is_some();
        if self.is_touch {
            let button = Button::new(RichText::new(shown).font(theme::CAPTION)).fill(BACKDROP);
            ui.spacing_mut().button_padding.x = 4.0;
            if ui.add_sized(size, button.truncate()).clicked() || is_awaited {
                self.asker = Some(id);
                self.prompt =
                    Some(PlatformRequest::Prompt { title: title.into(), text: exact.into() });
            }
            return self.answer.take_if(|answer| self.asker == Some(id) && answer != exact);
        }

        if is_awaited {
            ui.memory_mut(|memory| memory.request_focus(id));
        }
        let draft = self.draft.take_if(|draft| draft.field == id);
        let mut text = draft.as_ref().map_or(shown, |draft| &draft.text).to_owned();
        let edit = TextEdit::singleline(&mut text).id(id).font(theme::CAPTION);
        let edit = edit.margin(Margin::symmetric(7, 0)).vertical_align(Align::Center);
        let has_focus = ui.add_sized(size, edit).has_focus();
        match (draft, has_focus) {
            (Some(draft), true) => self.draft = Some(Draft { text, is_shown: true, ..draft }),
            (Some(Draft { original, .. }), false) => {
                let is_cancelled = ui.input(|input| input.key_pressed(Key::Escape));
                return (text != original && !is_cancelled).then_some(text);
            }
            // Another field may have yet to hand in its text.
            (None, true) if self.draft.is_none() => {
                let mut state = TextEdit::load_state(ui.ctx(), id).unwrap_or_default();
                let ends = [0, exact.chars().count()].map(CCursor::new);
                state.cursor.set_char_range(Some(CCursorRange::two(ends[0], ends[1])));
                state.store(ui.ctx(), id);
                let (original, text) = (exact.into(), exact.into());
                self.draft = Some(Draft { field: id, original, text, is_shown: true });
            }
            (None, _) => {}
        }
        None
    }

    /// A field for a number in the server's units. With no value it says "auto", and gives
    /// `Some(None)` if the user empties it.
    pub fn optional_number(
        &mut self,
        ui: &mut Ui,
        title: &str,
        value: Option<f64>,
        dimension: Dimension,
        width: f32,
    ) -> Option<Option<f64>> {
        let factor = self.units.factor(dimension);
        let [shown, exact] = match value.map(|value| value / factor) {
            Some(value) => [units::number(value), units::rounded(value, 12).to_string()],
            None => ["auto".into(), "auto".into()],
        };
        let unit = self.units.symbol(dimension);
        let question = if unit.is_empty() { title.into() } else { format!("{title} ({unit})") };
        let typed = self.field(ui, &question, [&shown, &exact], width)?;
        if ["", "auto"].contains(&typed.trim()) {
            return Some(None);
        }
        self.check(title, units::parse(&typed)).map(|value| Some(value * factor))
    }

    /// A row with one number, or with an x and a y. Gives which of them was typed, and its value
    /// unless it was emptied.
    pub fn numbers(
        &mut self,
        ui: &mut Ui,
        title: &str,
        values: &[Option<f64>],
        dimension: Dimension,
    ) -> Option<(usize, Option<f64>)> {
        let unit = self.units.symbol(dimension);
        let unit = if values.len() == 2 { &format!("x, y in {unit}") } else { unit };
        titled_row(ui, title, unit, NUMBER_WIDTH, values.len(), |ui| {
            let mut typed = None;
            for (index, &value) in values.iter().enumerate() {
                let axis = if values.len() == 2 { [" x", " y"][index] } else { "" };
                let new = self.optional_number(
                    ui,
                    &format!("{title}{axis}"),
                    value,
                    dimension,
                    NUMBER_WIDTH,
                );
                typed = typed.or(new.map(|new| (index, new)));
            }
            typed
        })
    }

    pub fn number(
        &mut self,
        ui: &mut Ui,
        title: &str,
        value: f64,
        dimension: Dimension,
    ) -> Option<f64> {
        self.numbers(ui, title, &[Some(value)], dimension)?.1
    }

    /// A row with a text, which `T` checks.
    pub fn text<T: TryFrom<String, Error: Display>>(
        &mut self,
        ui: &mut Ui,
        title: &str,
        text: &str,
    ) -> Option<T> {
        let width = 2.0 * NUMBER_WIDTH + ui.spacing().item_spacing.x;
        let typed =
            titled_row(ui, title, "", width, 1, |ui| self.field(ui, title, [text; 2], width));
        self.check(title, T::try_from(typed?))
    }
}

/// A title with its unit below, and at the right `count` things of this `width`.
pub fn titled_row<T>(
    ui: &mut Ui,
    title: &str,
    unit: &str,
    width: f32,
    count: usize,
    contents: impl FnOnce(&mut Ui) -> T,
) -> T {
    let row = vec2(ui.available_width(), HEIGHT);
    let row = ui.allocate_ui_with_layout(row, Layout::left_to_right(Align::Center), |ui| {
        let taken = (width + ui.spacing().item_spacing.x) * count as f32;
        let (_, place) = ui.allocate_space(vec2((row.x - taken).max(0.0), HEIGHT));
        let lift = vec2(0.0, if unit.is_empty() { 0.0 } else { 6.0 });
        let painter = ui.painter();
        painter.text(place.left_center() - lift, Align2::LEFT_CENTER, title, theme::BODY, TEXT);
        painter.text(place.left_center() + 1.5 * lift, Align2::LEFT_CENTER, unit, UNIT_FONT, MUTED);
        contents(ui)
    });
    row.inner
}
