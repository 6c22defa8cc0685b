//! The bar at the top, and the toolbar.

use ballpit_protocol::identity::RoomName;
use egui::{
    Align, Align2, Context, Label, Layout as Flow, Rect, RichText, Ui, UiBuilder, Vec2, vec2,
};

use super::{
    Layout, UiState,
    layout::{BUTTON, GAP, TOOLBAR_PADDING},
    logo,
    theme::{self, ACCENT, BACKDROP, GREEN, HOVERED, RED},
    widgets::{action_button, area, count, titled_size},
};
use crate::{
    session::{ConnectionStatus, Session},
    window::{action::Action, panel::Panel, tools::Tool},
};

/// The width of the line between two groups of buttons, with its margins, in points.
const DIVIDER: f32 = 9.0;
/// The least widths, in points, at which the top bar shows every button, the name and status, the
/// titles of the main buttons, and those of Open and Save.
pub const COMPLETE: f32 = 480.0;
pub const ROOMY: f32 = 740.0;
const TITLED: f32 = 1_000.0;
const ALL_TITLED: f32 = 1_200.0;
/// The room that a long title leaves for the status, and the least that it keeps, in points.
const STATUS_WIDTH: f32 = 124.0;
const LEAST_TITLE_WIDTH: f32 = 64.0;

pub fn top(context: &Context, layout: &Layout, state: &mut UiState) {
    let bar = layout.top_bar;
    area("top bar".into()).fixed_pos(bar.min).fade_in(false).show(context, |ui| {
        ui.painter().rect_filled(bar, 0.0, BACKDROP);
        ui.expand_to_include_rect(bar);
        let inner = bar.shrink2(vec2(GAP, 0.0));
        let pause = Action::pause_or_resume(state.is_paused());
        let mut left = vec![pause, Action::Step, Action::Energize, Action::Reset];
        let mut right = vec![Action::OpenFile, Action::Save];
        right.extend(Panel::TABS.map(Action::Open));
        if bar.width() < COMPLETE {
            left.retain(|&action| action != Action::Step);
            right.retain(|&action| action != Action::Open(Panel::Network));
        }
        let side = BUTTON.min(inner.width() / (left.len() + right.len()) as f32);
        let [left, right] = [left, right].map(|actions| sized(ui, actions, side, bar.width()));
        let size = |row: &[(Action, Vec2)]| vec2(row.iter().map(|(_, size)| size.x).sum(), side);

        let at_right = Align2::RIGHT_CENTER.align_size_within_rect(size(&right), inner);
        let align = if bar.width() >= ROOMY { Align2::CENTER_CENTER } else { Align2::LEFT_CENTER };
        let at_left = align.align_size_within_rect(size(&left), inner);
        let overlap = (at_left.right() + 2.0 * GAP - at_right.left())
            .clamp(0.0, at_left.left() - inner.left());
        let at_left = at_left.translate(vec2(-overlap, 0.0));
        for (rect, row) in [(at_left, left), (at_right, right)] {
            row_in(ui, rect, |ui| {
                ui.spacing_mut().item_spacing = Vec2::ZERO;
                row.into_iter().for_each(|(action, size)| action_button(ui, state, action, size));
            });
        }
        if bar.width() >= ROOMY {
            row_in(ui, inner.with_max_x(at_left.left()), |ui| brand(ui, state.session, state.room));
        }
    });
}

/// Each action with the size of its button, in a bar of this width.
fn sized(ui: &Ui, actions: Vec<Action>, side: f32, width: f32) -> Vec<(Action, Vec2)> {
    let size = |action| match action {
        Action::Energize
        | Action::Reset
        | Action::Open(Panel::Scene | Panel::View | Panel::People)
            if width >= TITLED =>
        {
            titled_size(ui, action, side)
        }
        Action::OpenFile | Action::Save if width >= ALL_TITLED => titled_size(ui, action, side),
        _ => Vec2::splat(side),
    };
    actions.into_iter().map(|action| (action, size(action))).collect()
}

fn row_in(ui: &mut Ui, rect: Rect, contents: impl FnOnce(&mut Ui)) {
    ui.scope_builder(
        UiBuilder::new().max_rect(rect).layout(Flow::left_to_right(Align::Center)),
        contents,
    );
}

/// The name of any room but the first takes the place of the program's.
fn brand(ui: &mut Ui, session: &Session, room: &RoomName) {
    let (_, square) = ui.allocate_space(Vec2::splat(24.0));
    logo::draw(ui.painter(), square);
    let title = if room.is_main() { "Ballpit".into() } else { room.to_string() };
    ui.scope(|ui| {
        ui.set_max_width((ui.available_width() - STATUS_WIDTH).max(LEAST_TITLE_WIDTH));
        ui.add(Label::new(RichText::new(title).size(17.0).strong()).truncate());
    });
    ui.add_space(GAP);
    let (color, text) = match (session.status(), session.snapshot()) {
        (ConnectionStatus::Online(_), Some(snapshot)) => {
            let balls = count(snapshot.balls.len(), "ball", "balls");
            let here = count(snapshot.header.clients as usize, "here", "here");
            (
                GREEN,
                if ui.available_width() > 200.0 { format!("{balls}  ·  {here}") } else { balls },
            )
        }
        (ConnectionStatus::Offline(_), _) => (RED, "Offline".into()),
        _ => (ACCENT, "Connecting".into()),
    };
    let (_, light) = ui.allocate_space(Vec2::splat(8.0));
    ui.painter().circle_filled(light.center(), 3.5, color);
    ui.label(RichText::new(text).font(theme::CAPTION).weak());
}

pub fn toolbar(context: &Context, layout: &Layout, state: &mut UiState) {
    let is_horizontal = layout.toolbar.width() > layout.toolbar.height();
    let slots = Tool::ALL.len() as f32 + 2.0;
    let side =
        BUTTON.min((layout.toolbar.size().max_elem() - 2.0 * TOOLBAR_PADDING - DIVIDER) / slots);
    area("toolbar".into()).fixed_pos(layout.toolbar.min).show(context, |ui| {
        theme::card().inner_margin(TOOLBAR_PADDING).show(ui, |ui| {
            let flow = if is_horizontal {
                Flow::left_to_right(Align::Min)
            } else {
                Flow::top_down(Align::Min)
            };
            ui.with_layout(flow, |ui| {
                ui.spacing_mut().item_spacing = Vec2::ZERO;
                Tool::ALL.into_iter().for_each(|tool| {
                    action_button(ui, state, Action::Use(tool), Vec2::splat(side))
                });
                let size = if is_horizontal { vec2(DIVIDER, side) } else { vec2(side, DIVIDER) };
                let (_, divider) = ui.allocate_space(size);
                let line =
                    divider.shrink2(if is_horizontal { vec2(4.0, 9.0) } else { vec2(9.0, 4.0) });
                ui.painter().rect_filled(line, 0.0, HOVERED);
                [Action::Undo, Action::Redo]
                    .into_iter()
                    .for_each(|action| action_button(ui, state, action, Vec2::splat(side)));
            });
        });
    });
}

/// This shows only once the view has been moved.
pub fn fit_button(context: &Context, layout: &Layout, state: &mut UiState) {
    if !state.camera.is_fitted() {
        let corner = layout.world.right_bottom() - Vec2::splat(GAP);
        area("fit".into()).fixed_pos(corner).pivot(Align2::RIGHT_BOTTOM).show(context, |ui| {
            let button = |ui: &mut Ui| action_button(ui, state, Action::Fit, Vec2::splat(BUTTON));
            theme::card().inner_margin(0).show(ui, button);
        });
    }
}
