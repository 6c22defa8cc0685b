//! The bar at the top, and the dock of tools with their settings.

use egui::{
    Align, Align2, Area, Context, Id, Layout as Flow, Margin, Rect, RichText, Sense, Slider,
    Stroke, Ui, UiBuilder, Vec2, vec2,
};
use egui_phosphor::regular as icon;

use super::{
    Layout, Panel,
    layout::{BUTTON, DOCK_PADDING, GAP},
    logo,
    theme::{self, ACCENT, BACKDROP, GREEN, HOVERED, RED, TEXT},
    widgets::{self, Chip, action_button, count, titled_size},
};
use crate::{
    session::{Session, Status},
    window::{
        App,
        action::Action,
        paint::color32,
        tools::{INKS, Kit, Tool},
    },
};

/// In points, of the line between two groups of buttons, with its margins.
const DIVIDER: f32 = 9.0;
/// In points: a top bar this wide has room for the name and the status, or also for titles.
const ROOMY: f32 = 640.0;
const TITLED: f32 = 1_000.0;

pub fn top(context: &Context, app: &mut App, layout: &Layout) {
    let bar = layout.top_bar;
    Area::new("top bar".into()).fixed_pos(bar.min).fade_in(false).show(context, |ui| {
        ui.painter().rect_filled(bar, 0.0, BACKDROP);
        ui.expand_to_include_rect(bar);
        let inner = bar.shrink2(vec2(GAP, 0.0));
        let is_roomy = bar.width() >= ROOMY;
        let mut world =
            vec![Action::pause_or_resume(app.is_paused()), Action::Energize, Action::Reset];
        if is_roomy {
            world.insert(1, Action::Step);
        }
        let align = if is_roomy { Align2::CENTER_CENTER } else { Align2::LEFT_CENTER };
        let middle = group(ui, app, &world, align, inner);
        group(ui, app, &Panel::TABS.map(Action::Open), Align2::RIGHT_CENTER, inner);
        if is_roomy {
            row_in(ui, inner.with_max_x(middle.left()), |ui| brand(ui, &app.session));
        }
    });
}

/// Puts a row of buttons in `bar`, and gives the space that they took.
fn group(ui: &mut Ui, app: &mut App, actions: &[Action], align: Align2, bar: Rect) -> Rect {
    let side = BUTTON.min(bar.width() / 8.0);
    let size = |&action: &Action| match action {
        Action::Energize
        | Action::Reset
        | Action::Open(Panel::Host | Panel::View | Panel::People)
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
        actions.iter().zip(sizes).for_each(|(&action, size)| action_button(ui, app, action, size));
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
        (Status::Online(_), Some(snapshot)) => {
            let balls = count(snapshot.balls.len(), "ball", "balls");
            let here = count(snapshot.header.clients as usize, "here", "here");
            (
                GREEN,
                if ui.available_width() > 200.0 { format!("{balls}  ·  {here}") } else { balls },
            )
        }
        (Status::Offline(_), _) => (RED, "Offline".into()),
        _ => (ACCENT, "Connecting".into()),
    };
    let (_, light) = ui.allocate_space(Vec2::splat(8.0));
    ui.painter().circle_filled(light.center(), 3.5, color);
    ui.label(RichText::new(text).font(theme::CAPTION).weak());
}

pub fn dock(context: &Context, app: &mut App, layout: &Layout) {
    let is_across = layout.dock.width() > layout.dock.height();
    let buttons = Tool::ALL.len() as f32 + 2.0;
    let side = BUTTON.min((layout.dock.size().max_elem() - 2.0 * DOCK_PADDING - DIVIDER) / buttons);
    Area::new("dock".into()).fixed_pos(layout.dock.min).show(context, |ui| {
        theme::card().inner_margin(DOCK_PADDING).show(ui, |ui| {
            let flow = if is_across {
                Flow::left_to_right(Align::Min)
            } else {
                Flow::top_down(Align::Min)
            };
            ui.with_layout(flow, |ui| {
                ui.spacing_mut().item_spacing = Vec2::ZERO;
                Tool::ALL
                    .into_iter()
                    .for_each(|tool| action_button(ui, app, Action::Use(tool), Vec2::splat(side)));
                let size = if is_across { vec2(DIVIDER, side) } else { vec2(side, DIVIDER) };
                let (_, divider) = ui.allocate_space(size);
                let line = divider.shrink2(if is_across { vec2(4.0, 9.0) } else { vec2(9.0, 4.0) });
                ui.painter().rect_filled(line, 0.0, HOVERED);
                [Action::Undo, Action::Fit]
                    .into_iter()
                    .for_each(|action| action_button(ui, app, action, Vec2::splat(side)));
            });
        });
    });

    let (anchor, pivot) = layout.tray;
    let is_in_the_way = app.tools.is_busy() && layout.world.contains(anchor);
    let kit = &mut app.tools.kit;
    if kit.tool.has_size() && !is_in_the_way {
        let tray = Area::new(Id::new(("tray", kit.tool as usize))).fixed_pos(anchor).pivot(pivot);
        let card = theme::card().inner_margin(Margin::symmetric(14, 8));
        tray.show(context, |ui| card.show(ui, |ui| ui.horizontal(|ui| settings(ui, kit))));
    }
}

fn settings(ui: &mut Ui, kit: &mut Kit) {
    ui.set_height(32.0);
    ui.label(RichText::new("Size").font(theme::CAPTION).weak());
    ui.spacing_mut().slider_width = 84.0;
    ui.add(
        Slider::new(kit.size_mut(), Kit::SIZES)
            .logarithmic(true)
            .smart_aim(false)
            .show_value(false),
    );
    match kit.tool {
        Tool::Draw => {
            ui.spacing_mut().item_spacing.x = 0.0;
            for ink in INKS {
                let (rect, response) = ui.allocate_exact_size(vec2(27.0, 32.0), Sense::click());
                ui.painter().circle_filled(rect.center(), 9.0, color32(ink));
                if ink == kit.ink {
                    ui.painter().circle_stroke(rect.center(), 11.5, Stroke::new(1.5, TEXT));
                }
                widgets::focus_ring(ui, &response);
                if response.clicked() {
                    kit.ink = ink;
                }
            }
        }
        Tool::Erase => {
            let describe = |balls| {
                let (icon, text) = if balls {
                    (icon::CIRCLES_THREE, "Balls")
                } else {
                    (icon::MOUNTAINS, "Ground")
                };
                Chip::with_icon(icon, text).on(balls == kit.erases_balls)
            };
            let chosen = ui.allocate_ui(vec2(160.0, 32.0), |ui| {
                widgets::chips(ui, 2, &[false, true], describe)
            });
            kit.erases_balls = chosen.inner.unwrap_or(kit.erases_balls);
        }
        _ => {}
    }
}
