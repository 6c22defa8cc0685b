//! The bar at the top, the toolbar, and the current tool's options.

use egui::{
    Align, Align2, Context, Id, Layout as Flow, Margin, Rect, RichText, Sense, Slider, Stroke, Ui,
    UiBuilder, Vec2, vec2,
};
use egui_phosphor::regular as icon;

use super::{
    Layout,
    layout::{BUTTON, GAP, TOOLBAR_PADDING},
    logo,
    theme::{self, ACCENT, BACKDROP, GREEN, HOVERED, RED, TEXT},
    widgets::{self, ActionButtons, Chip, area, count, titled_size},
};
use crate::{
    session::{ConnectionStatus, Session},
    window::{
        action::Action,
        batch::color32,
        panel::Panel,
        tools::{BRUSH_COLORS, Tool, ToolOptions},
    },
};

/// The width of the line between two groups of buttons, with its margins, in points.
const DIVIDER: f32 = 9.0;
/// The least widths, in points, at which the top bar shows the name and status, and buttons'
/// titles.
const ROOMY: f32 = 640.0;
const TITLED: f32 = 1_000.0;

pub fn top(context: &Context, layout: &Layout, buttons: &mut ActionButtons) {
    let bar = layout.top_bar;
    area("top bar".into()).fixed_pos(bar.min).fade_in(false).show(context, |ui| {
        ui.painter().rect_filled(bar, 0.0, BACKDROP);
        ui.expand_to_include_rect(bar);
        let inner = bar.shrink2(vec2(GAP, 0.0));
        let is_roomy = bar.width() >= ROOMY;
        let mut world = vec![
            Action::pause_or_resume(buttons.session.is_paused()),
            Action::Energize,
            Action::Reset,
        ];
        if is_roomy {
            world.insert(1, Action::Step);
        }
        let align = if is_roomy { Align2::CENTER_CENTER } else { Align2::LEFT_CENTER };
        let middle = group(ui, buttons, &world, align, inner);
        group(ui, buttons, &Panel::TABS.map(Action::Open), Align2::RIGHT_CENTER, inner);
        if is_roomy {
            row_in(ui, inner.with_max_x(middle.left()), |ui| brand(ui, buttons.session));
        }
    });
}

/// Puts a row of buttons in `bar`, and gives the space that they took.
fn group(
    ui: &mut Ui,
    buttons: &mut ActionButtons,
    actions: &[Action],
    align: Align2,
    bar: Rect,
) -> Rect {
    let side = BUTTON.min(bar.width() / 8.0);
    let size = |&action: &Action| match action {
        Action::Energize
        | Action::Reset
        | Action::Open(Panel::Scene | Panel::View | Panel::People)
            if bar.width() >= TITLED =>
        {
            titled_size(ui, action, side)
        }
        _ => Vec2::splat(side),
    };
    let sizes: Vec<_> = actions.iter().map(size).collect();
    let rect = align.align_size_within_rect(vec2(sizes.iter().map(|size| size.x).sum(), side), bar);
    row_in(ui, rect, |ui| {
        ui.spacing_mut().item_spacing = Vec2::ZERO;
        actions.iter().zip(sizes).for_each(|(&action, size)| buttons.show(ui, action, size));
    });
    rect
}

fn row_in(ui: &mut Ui, rect: Rect, contents: impl FnOnce(&mut Ui)) {
    ui.scope_builder(
        UiBuilder::new().max_rect(rect).layout(Flow::left_to_right(Align::Center)),
        contents,
    );
}

fn brand(ui: &mut Ui, session: &Session) {
    let (_, square) = ui.allocate_space(Vec2::splat(24.0));
    logo::draw(ui.painter(), square);
    ui.label(RichText::new("Ballpit").size(17.0).strong());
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

pub fn toolbar(context: &Context, layout: &Layout, buttons: &mut ActionButtons) {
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
                Tool::ALL
                    .into_iter()
                    .for_each(|tool| buttons.show(ui, Action::Use(tool), Vec2::splat(side)));
                let size = if is_horizontal { vec2(DIVIDER, side) } else { vec2(side, DIVIDER) };
                let (_, divider) = ui.allocate_space(size);
                let line =
                    divider.shrink2(if is_horizontal { vec2(4.0, 9.0) } else { vec2(9.0, 4.0) });
                ui.painter().rect_filled(line, 0.0, HOVERED);
                [Action::Undo, Action::Fit]
                    .into_iter()
                    .for_each(|action| buttons.show(ui, action, Vec2::splat(side)));
            });
        });
    });
}

/// The options of the current tool. They are hidden during a drag that they would be in the way of.
pub fn tool_options(
    context: &Context,
    layout: &Layout,
    options: &mut ToolOptions,
    is_dragging: bool,
) {
    let (anchor, pivot) = layout.tool_options;
    let is_in_the_way = is_dragging && layout.world.contains(anchor);
    if options.tool.has_size() && !is_in_the_way {
        let area =
            area(Id::new(("tool options", options.tool as usize))).fixed_pos(anchor).pivot(pivot);
        let card = theme::card().inner_margin(Margin::symmetric(14, 8));
        area.show(context, |ui| card.show(ui, |ui| ui.horizontal(|ui| options_row(ui, options))));
    }
}

fn options_row(ui: &mut Ui, options: &mut ToolOptions) {
    ui.set_height(32.0);
    ui.label(RichText::new("Size").font(theme::CAPTION).weak());
    ui.spacing_mut().slider_width = 84.0;
    ui.add(
        Slider::new(options.size_mut(), ToolOptions::SIZES)
            .logarithmic(true)
            .smart_aim(false)
            .show_value(false),
    );
    match options.tool {
        Tool::Draw => {
            ui.spacing_mut().item_spacing.x = 0.0;
            for color in BRUSH_COLORS {
                let (rect, response) = ui.allocate_exact_size(vec2(27.0, 32.0), Sense::click());
                ui.painter().circle_filled(rect.center(), 9.0, color32(color));
                if color == options.color {
                    ui.painter().circle_stroke(rect.center(), 11.5, Stroke::new(1.5, TEXT));
                }
                widgets::focus_ring(ui, &response);
                if response.clicked() {
                    options.color = color;
                }
            }
        }
        Tool::Erase => {
            let describe = |balls| {
                let (icon, text) = if balls {
                    (icon::CIRCLES_THREE, "Balls")
                } else {
                    (icon::MOUNTAINS, "Terrain")
                };
                Chip::with_icon(icon, text).on(balls == options.erases_balls)
            };
            // A row that starts at its full height is centred beside the slider.
            ui.spacing_mut().interact_size.y = 32.0;
            let chosen = ui.allocate_ui(vec2(160.0, 32.0), |ui| {
                widgets::chips(ui, 2, &[false, true], describe)
            });
            options.erases_balls = chosen.inner.unwrap_or(options.erases_balls);
        }
        _ => {}
    }
}
