//! A slider that a finger can scroll a panel from. egui's own takes any touch that lands on it.

use egui::{CursorIcon, EventFilter, Key, Rect, Sense, Stroke, Ui, pos2, vec2};

use super::theme::{ACCENT, HOVERED, TEXT};

const HEIGHT: f32 = 24.0;
const KNOB: f32 = 8.0;
/// A finger shows which way it is going once it has moved this many points.
const INTENT: f32 = 8.0;
/// One press of an arrow moves the knob by this share of the way.
const KEY_STEP: f32 = 0.02;

/// The knob is at `share` of the way. Gives where the user is putting it.
pub fn slider(ui: &mut Ui, width: f32, share: f32) -> Option<f32> {
    // Without a sense for drags, those go to the scroll area behind.
    let (rect, response) = ui.allocate_exact_size(vec2(width, HEIGHT), Sense::click());
    let response = response.on_hover_cursor(CursorIcon::PointingHand);
    let (rail, id) = (rect.shrink2(vec2(KNOB, 0.0)), response.id);
    let (origin, at, is_touch) =
        ui.input(|it| (it.pointer.press_origin(), it.pointer.interact_pos(), it.any_touches()));
    let began_here = |origin: &egui::Pos2| {
        response.enabled()
            && response.interact_rect.contains(*origin)
            && ui.ctx().layer_id_at(*origin) == Some(ui.layer_id())
    };
    // Whether the press slides or scrolls is decided once, and kept until it ends.
    let was_sliding: Option<bool> = ui.data(|data| data.get_temp(id));
    let moved = origin.filter(began_here).zip(at).map(|(origin, at)| (at - origin).abs());
    let intent = moved.filter(|moved| !is_touch || moved.length() > INTENT);
    let is_sliding = was_sliding.or(intent.map(|moved| !is_touch || moved.x > moved.y));
    ui.data_mut(|data| match is_sliding.filter(|_| origin.is_some()) {
        Some(is_sliding) => data.insert_temp(id, is_sliding),
        None if was_sliding.is_some() => data.remove::<bool>(id),
        None => {}
    });
    let is_pointed = is_sliding.unwrap_or(response.clicked_by(egui::PointerButton::Primary));
    let mut new = at.filter(|_| is_pointed).map(|at| (at.x - rail.left()) / rail.width());

    if response.has_focus() {
        let filter = EventFilter { horizontal_arrows: true, ..EventFilter::default() };
        ui.memory_mut(|memory| memory.set_focus_lock_filter(id, filter));
        let [left, right] =
            [Key::ArrowLeft, Key::ArrowRight].map(|key| ui.input(|it| it.num_presses(key)) as f32);
        new = new.or((left != right).then_some(share + (right - left) * KEY_STEP));
    }
    let new = new.map(|share| share.clamp(0.0, 1.0));

    let knob =
        pos2(rail.left() + new.unwrap_or(share).clamp(0.0, 1.0) * rail.width(), rail.center().y);
    let line = Rect::from_center_size(rect.center(), vec2(rect.width(), 4.0));
    ui.painter().rect_filled(line, 2, HOVERED);
    ui.painter().rect_filled(line.with_max_x(knob.x), 2, ACCENT);
    ui.painter().circle(knob, KNOB - 1.0, HOVERED, Stroke::new(1.5, TEXT));
    new
}

/// A slider whose value grows by the same factor for each step along it.
pub fn logarithmic(ui: &mut Ui, width: f32, value: f32, [least, most]: [f32; 2]) -> Option<f32> {
    let share = slider(ui, width, (value / least).log(most / least))?;
    Some(least * (most / least).powf(share))
}
