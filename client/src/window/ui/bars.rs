//! The bar at the top, and the dock of tools with their settings.

use egui::{
    Align, Align2, Area, Context, Layout as Flow, Margin, Order, RichText, Sense, Slider, Stroke,
    Ui, UiBuilder, Vec2, vec2,
};
use egui_phosphor::regular as icon;

use super::{
    Layout, Panel,
    layout::{BUTTON, DOCK_PADDING, GAP},
    logo,
    theme::{self, ACCENT, BACKDROP, GREEN, HOVERED, RED, TEXT},
    widgets::{self, Chip, action_button, count},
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

pub fn top(context: &Context, app: &mut App, layout: &Layout) {
    let bar = layout.top_bar;
    Area::new("top bar".into()).fixed_pos(bar.min).fade_in(false).show(context, |ui| {
        ui.painter().rect_filled(bar, 0.0, BACKDROP);
        ui.expand_to_include_rect(bar);
        let inner = bar.shrink2(vec2(GAP, 0.0));
        let side = BUTTON.min(inner.width() / 8.0);
        let mut world =
            vec![Action::pause_or_resume(app.is_paused()), Action::Energize, Action::Reset];
        let tabs = Panel::TABS.map(Action::Open);

        let place = |ui: &mut Ui, app: &mut App, actions: &[Action], align: Align2| {
            let size = vec2(side * actions.len() as f32, side);
            let rect = align.align_size_within_rect(size, inner);
            ui.scope_builder(
                UiBuilder::new().max_rect(rect).layout(Flow::left_to_right(Align::Center)),
                |ui| {
                    ui.spacing_mut().item_spacing = Vec2::ZERO;
                    actions.iter().for_each(|&action| action_button(ui, app, action, side));
                },
            );
        };
        if layout.is_roomy {
            world.insert(1, Action::Step);
            let flow = Flow::left_to_right(Align::Center);
            let half = inner.with_max_x(inner.center().x - 2.0 * side);
            ui.scope_builder(UiBuilder::new().max_rect(half).layout(flow), |ui| {
                brand(ui, &app.session)
            });
        }
        place(
            ui,
            app,
            &world,
            if layout.is_roomy { Align2::CENTER_CENTER } else { Align2::LEFT_CENTER },
        );
        place(ui, app, &tabs, Align2::RIGHT_CENTER);
    });
}

fn brand(ui: &mut Ui, session: &Session) {
    let (_, square) = ui.allocate_space(Vec2::splat(24.0));
    logo::draw(ui.painter(), square);
    ui.label(RichText::new("Ballpit").size(17.0).strong());
    ui.add_space(GAP);
    let (color, text) = match (session.status(), session.picture()) {
        (Status::Online(_), Some(picture)) => {
            let balls = count(picture.roster.len(), "ball", "balls");
            let here = count(picture.head.clients as usize, "here", "here");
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
    ui.label(RichText::new(text).size(13.0).weak());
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
                    .for_each(|tool| action_button(ui, app, Action::Use(tool), side));
                let size = if is_across { vec2(DIVIDER, side) } else { vec2(side, DIVIDER) };
                let (_, divider) = ui.allocate_space(size);
                let line = divider.shrink2(if is_across { vec2(4.0, 9.0) } else { vec2(9.0, 4.0) });
                ui.painter().rect_filled(line, 0.0, HOVERED);
                [Action::Undo, Action::Fit]
                    .into_iter()
                    .for_each(|action| action_button(ui, app, action, side));
            });
        });
    });

    let (anchor, pivot) = layout.tray;
    let is_in_the_way = anchor == layout.hint;
    let (is_busy, kit) = (app.tools.is_busy(), &mut app.tools.kit);
    let mut hint = layout.hint;
    if kit.tool.has_size() && !(is_in_the_way && is_busy) {
        let area =
            Area::new(egui::Id::new(("tray", kit.tool as usize))).fixed_pos(anchor).pivot(pivot);
        let tray = area.show(context, |ui| {
            theme::card().inner_margin(Margin::symmetric(14, 8)).show(ui, |ui| {
                ui.horizontal(|ui| settings(ui, kit));
            });
        });
        if is_in_the_way {
            hint.y = tray.response.rect.top() - GAP;
        }
    }
    if !kit.tried.contains(&kit.tool) {
        let text = Action::Use(kit.tool).label().hint;
        let painter = context.layer_painter(egui::LayerId::new(Order::Middle, "hint".into()));
        let text = painter.layout_no_wrap(text.into(), egui::FontId::proportional(13.0), TEXT);
        let pill = Align2::CENTER_BOTTOM.anchor_size(hint, text.size() + vec2(26.0, 14.0));
        painter.rect_filled(pill, pill.height() / 2.0, theme::SURFACE.gamma_multiply(0.92));
        painter.galley(pill.center() - text.size() / 2.0, text, TEXT);
    }
}

fn settings(ui: &mut Ui, kit: &mut Kit) {
    ui.set_height(32.0);
    ui.label(RichText::new("Size").size(13.0).weak());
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
