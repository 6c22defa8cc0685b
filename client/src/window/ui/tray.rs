//! The tray beside the toolbar, with the options of the current tool.

use ballpit_protocol::{
    Color, CommandKind,
    part::PartKind,
    quantity::{Mass, Radius},
};
use egui::{
    Align, Context, Id, Layout as Flow, Margin, RichText, ScrollArea, TextFormat, Ui, Vec2,
    text::LayoutJob, vec2,
};
use egui_phosphor::regular as icon;

use super::{
    Layout, UiState,
    form::UNIT_FONT,
    slider::logarithmic,
    theme,
    widgets::{Chip, IconButton, area, chips, sentence, swatches},
};
use crate::window::{
    tools::{BRUSH_COLORS, Tool, ToolOptions, instruction},
    units::{Dimension, rounded},
};

const ROW: f32 = 36.0;
/// The radii, in px, that the Spawn tool's slider covers. Any other can be typed.
const BALL_RADII: [f32; 2] = [2.0, 100.0];
const PARTS: [PartKind; 7] = [
    PartKind::Wall,
    PartKind::Zone,
    PartKind::Emitter,
    PartKind::Rod,
    PartKind::Rope,
    PartKind::Spring,
    PartKind::Text,
];

pub fn show(context: &Context, layout: &Layout, state: &mut UiState) {
    let ((place, align), tool) = (layout.tray, state.tool_options.tool);
    if !tool.has_options() {
        return;
    }
    let card = theme::card().inner_margin(Margin::symmetric(10, 6));
    let width = place.width() - card.total_margin().sum().x;
    let area = area(Id::new(("tray", tool as usize))).fixed_pos(align.pos_in_rect(&place));
    area.pivot(align).show(context, |ui| {
        card.show(ui, |ui| {
            ui.set_max_width(width);
            ScrollArea::horizontal().show(ui, |ui| {
                let row = Flow::left_to_right(Align::Center);
                ui.allocate_ui_with_layout(vec2(width, ROW), row, |ui| {
                    ui.set_height(ROW);
                    options(ui, state);
                });
            });
        });
    });
}

fn caption(ui: &mut Ui, text: &str) {
    ui.label(RichText::new(text).font(theme::CAPTION).weak());
}

/// The unit, if there is one, goes under the text.
fn caption_with_unit(ui: &mut Ui, text: &str, unit: &str) {
    let mut job = LayoutJob::default();
    job.append(text, 0.0, TextFormat::simple(theme::CAPTION, theme::MUTED));
    if !unit.is_empty() {
        job.append(&format!("\n{unit}"), 0.0, TextFormat::simple(UNIT_FONT, theme::MUTED));
    }
    ui.label(job);
}

fn options(ui: &mut Ui, state: &mut UiState) {
    let options = &mut *state.tool_options;
    if options.tool.has_size() {
        caption(ui, "Size");
        let (size, range) = (options.size_mut(), ToolOptions::SIZES.into_inner());
        *size = logarithmic(ui, 84.0, *size, range.into()).unwrap_or(*size);
    }
    match options.tool {
        Tool::Spawn => new_balls(ui, state),
        Tool::Draw => {
            options.color =
                swatches(ui, &BRUSH_COLORS, Some(options.color)).unwrap_or(options.color);
        }
        Tool::Erase => {
            let describe = |balls| {
                let (icon, text, kind) = match balls {
                    true => (icon::CIRCLES_THREE, "Balls", CommandKind::Remove),
                    false => (icon::MOUNTAINS, "Terrain", CommandKind::Paint),
                };
                let chip = Chip::with_icon(icon, text).on(balls == options.erases_balls);
                chip.denied(state.session.denial(kind))
            };
            ui.spacing_mut().interact_size.y = 32.0;
            let chosen =
                ui.allocate_ui(vec2(160.0, 32.0), |ui| chips(ui, 2, &[false, true], describe));
            options.erases_balls = chosen.inner.unwrap_or(options.erases_balls);
        }
        Tool::Build => parts(ui, options),
        Tool::Grab | Tool::Explode | Tool::Inspect => {}
    }
}

fn new_balls(ui: &mut Ui, UiState { tool_options: options, form, .. }: &mut UiState) {
    // The colours take the place of the rest while they are being chosen from.
    let id = Id::new("choosing a colour");
    let mut is_choosing = ui.data(|data| data.get_temp(id)).unwrap_or(false);
    if is_choosing {
        let chosen = swatches(ui, &Color::PALETTE, options.ball_color);
        let auto = Chip::new("Auto").on(options.ball_color.is_none());
        let is_auto = ui.allocate_ui(vec2(64.0, 32.0), |ui| auto.show(ui, 64.0)).inner;
        if chosen.is_some() || is_auto {
            (options.ball_color, is_choosing) = (chosen, false);
        }
    } else {
        caption_with_unit(ui, "Radius", form.units.symbol(Dimension::Length));
        let radius = options.ball_radius.map(|radius| radius.0);
        let shown = radius.unwrap_or(ToolOptions::USUAL_RADIUS) as f32;
        let slid = logarithmic(ui, 60.0, shown, BALL_RADII).map(|it| Some(rounded(it.into(), 2)));
        let typed = form.optional_number(ui, "Radius", radius, Dimension::Length, 52.0);
        let (least, most) = Radius::RANGE.into_inner();
        options.ball_radius =
            slid.or(typed).unwrap_or(radius).map(|it| Radius(it.clamp(least, most)));

        caption_with_unit(ui, "Mass", form.units.symbol(Dimension::Mass));
        let mass = options.mass(form.units).map(|mass| mass.0);
        let typed = form.optional_number(ui, "Mass", mass, Dimension::Mass, 52.0);
        let (least, most) = Mass::RANGE.into_inner();
        if let Some(typed) = typed {
            options.ball_mass = typed.map(|it| Mass(it.clamp(least, most)));
        }

        is_choosing = match options.ball_color {
            Some(color) => swatches(ui, &[color], None).is_some(),
            None => {
                let button = IconButton::new(icon::PALETTE, "Colour", "As the scene's own balls.");
                button.show(ui, Vec2::splat(32.0))
            }
        };
    }
    ui.data_mut(|data| data.insert_temp(id, is_choosing));
}

fn parts(ui: &mut Ui, options: &mut ToolOptions) {
    ui.spacing_mut().item_spacing.x = 0.0;
    for kind in PARTS {
        let title = sentence(kind.name());
        let button = IconButton::new(part_icon(kind), &title, instruction(kind));
        let button = IconButton { is_chosen: kind == options.part, ..button };
        // Only the chosen one has room for its name.
        let width = if button.is_chosen { 94.0 } else { ROW };
        if button.show(ui, vec2(width, ROW)) {
            options.choose_part(kind);
        }
    }
}

pub fn part_icon(kind: PartKind) -> &'static str {
    match kind {
        PartKind::Wall => icon::WALL,
        PartKind::Zone => icon::SELECTION,
        PartKind::Emitter => icon::SHOWER,
        PartKind::Rod => icon::LINE_SEGMENT,
        PartKind::Rope => icon::LASSO,
        PartKind::Spring => icon::WAVE_TRIANGLE,
        PartKind::Text => icon::TEXT_T,
    }
}
