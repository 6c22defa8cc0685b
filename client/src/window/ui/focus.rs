//! The keyboard focus: where it is, marking it, and scrolling with the keys.

use egui::{
    Context, Event, EventFilter, Id, Key, LayerId, Order, Rect, Sense, Stroke, StrokeKind,
    TextEdit, Ui, UiBuilder, Vec2,
};

use super::theme::{BLUE, CORNER};

/// Page Up and Page Down scroll by this share of what shows.
const PAGE: f32 = 0.85;

/// Who has the first claim on the keys.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Focus {
    None,
    /// The world is the last stop for Tab.
    World,
    /// A button or a slider takes Enter, Space and the arrows.
    Control,
    /// A text field takes every key.
    Text,
}

fn world_id() -> Id {
    Id::new("world")
}

impl Focus {
    pub fn of(context: &Context) -> Self {
        match context.memory(|memory| memory.focused()) {
            None => Self::None,
            Some(id) if id == world_id() => Self::World,
            Some(id) if TextEdit::load_state(context, id).is_some() => Self::Text,
            Some(_) => Self::Control,
        }
    }
}

/// egui moves the focus once a frame. So if a key follows a click, Tab or Enter within one slow
/// frame, it and all after it are taken out of `events`, to wait for the next.
pub fn defer_keys_after_focus_change(events: &mut Vec<Event>) -> Vec<Event> {
    let moves_focus = |event: &Event| match event {
        Event::Key { key, pressed, .. } => *pressed && matches!(key, Key::Tab | Key::Enter),
        other => matches!(other, Event::PointerButton { .. }),
    };
    let after = events.iter().position(moves_focus).map_or(events.len(), |index| index + 1);
    let first_key = events[after..].iter().position(is_keystroke);
    events.split_off(first_key.map_or(events.len(), |index| after + index))
}

/// A press outside the field that is being typed in leaves that field first. The press and all after
/// it are taken out of `events` until then, so that what it does can use what was typed.
pub fn defer_press_after_typing(context: &Context, events: &mut Vec<Event>) -> Vec<Event> {
    let focused = context.memory(|memory| memory.focused());
    let field = focused.filter(|_| Focus::of(context) == Focus::Text);
    let Some(field) = field.and_then(|id| context.read_response(id)) else { return Vec::new() };
    let is_outside = |event: &Event| matches!(event, Event::PointerButton { pos, pressed: true, .. } if !field.interact_rect.contains(*pos));
    let Some(press) = events.iter().position(is_outside) else { return Vec::new() };
    // The field takes the last keys in this frame, and is left in the next.
    if !events[..press].iter().any(is_keystroke) {
        context.memory_mut(|memory| memory.surrender_focus(field.id));
    }
    events.split_off(press)
}

pub(super) fn is_keystroke(event: &Event) -> bool {
    matches!(event, Event::Key { pressed: true, .. } | Event::Text(_))
}

/// Adds the world as the last stop, and marks whichever stop has the focus.
pub fn finish(context: &Context, world: Rect) {
    let builder = UiBuilder::new().layer_id(LayerId::background()).max_rect(world);
    let ui = Ui::new(context.clone(), world_id().with("ui"), builder);
    ui.interact(world, world_id(), Sense::focusable_noninteractive());
    let arrows =
        EventFilter { horizontal_arrows: true, vertical_arrows: true, ..Default::default() };
    let is_left = context.input(|input| input.events.contains(&Event::WindowFocused(false)));
    let focused = context.memory_mut(|memory| {
        memory.set_focus_lock_filter(world_id(), arrows);
        if is_left {
            memory.stop_text_input();
        }
        memory.focused()
    });
    if let Some(stop) = focused.and_then(|id| context.read_response(id)) {
        let painter = context.layer_painter(LayerId::new(Order::Foreground, "focus".into()));
        painter.rect_stroke(stop.interact_rect, CORNER, Stroke::new(2.0, BLUE), StrokeKind::Middle);
    }
}

/// Call this inside a scroll area. It keeps the focus in sight, and takes the paging keys.
pub fn scroll_with_keys(ui: &Ui) {
    let focused = ui.memory(|memory| memory.focused()).and_then(|id| ui.ctx().read_response(id));
    if let Some(stop) = focused.filter(|it| it.layer_id == ui.layer_id() && it.gained_focus())
        && ui.min_rect().contains_rect(stop.rect)
    {
        ui.scroll_to_rect(stop.rect.expand(8.0), None);
    }
    let (page, whole) = (PAGE * ui.clip_rect().height(), ui.min_rect().height());
    let is_typing = Focus::of(ui.ctx()) == Focus::Text;
    let keys =
        [(Key::PageUp, page), (Key::PageDown, -page), (Key::Home, whole), (Key::End, -whole)];
    for (key, distance) in keys {
        if !is_typing && ui.input(|input| input.key_pressed(key) && !input.modifiers.shift) {
            ui.scroll_with_delta(Vec2::Y * distance);
        }
    }
}
