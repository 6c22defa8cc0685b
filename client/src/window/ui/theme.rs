//! The look of the controls: dark and quiet, so that the colour belongs to the world.

use std::sync::Arc;

use egui::{
    Color32, Context, CornerRadius, FontData, FontDefinitions, FontFamily, FontId, Frame, Margin,
    Shadow, Stroke, Style, TextStyle, Theme, vec2,
};

pub const BACKDROP: Color32 = Color32::from_rgb(0x12, 0x15, 0x1b);
pub const SURFACE: Color32 = Color32::from_rgb(0x1d, 0x22, 0x2b);
pub const RAISED: Color32 = Color32::from_rgb(0x2b, 0x32, 0x3e);
pub const HOVERED: Color32 = Color32::from_rgb(0x39, 0x42, 0x51);
pub const TEXT: Color32 = Color32::from_rgb(0xe9, 0xec, 0xf1);
pub const MUTED: Color32 = Color32::from_rgb(0x9a, 0xa4, 0xb4);
pub const DISABLED: Color32 = Color32::from_rgb(0x55, 0x5e, 0x6d);
pub const ACCENT: Color32 = Color32::from_rgb(0xff, 0xb4, 0x3a);
pub const BLUE: Color32 = Color32::from_rgb(0x5c, 0xa9, 0xff);
pub const GREEN: Color32 = Color32::from_rgb(0x4c, 0xd1, 0x8b);
pub const RED: Color32 = Color32::from_rgb(0xff, 0x7a, 0x6b);

pub const CORNER: u8 = 8;
pub const SMALL: FontId = FontId::proportional(12.0);
pub const CAPTION: FontId = FontId::proportional(13.0);
pub const BODY: FontId = FontId::proportional(14.0);

pub fn icon_font(size: f32) -> FontId {
    FontId::new(size, icon_family())
}

fn icon_family() -> FontFamily {
    FontFamily::Name("icons".into())
}

/// What panels and bars are drawn on.
pub fn card() -> Frame {
    Frame::new()
        .fill(SURFACE)
        .corner_radius(CORNER + 4)
        .inner_margin(Margin::symmetric(14, 12))
        .shadow(Shadow {
            offset: [0, 2],
            blur: 10,
            spread: 0,
            color: Color32::from_black_alpha(60),
        })
}

pub fn install(context: &Context) {
    let mut fonts = FontDefinitions::empty();
    let text = FontData::from_static(include_bytes!("../../../assets/Inter-Medium.otf"));
    let icons = egui_phosphor::Variant::Regular.font_data();
    fonts.font_data = [("text".into(), Arc::new(text)), ("icons".into(), Arc::new(icons))].into();
    let both = vec!["text".to_owned(), "icons".to_owned()];
    let icons_first = both.iter().rev().cloned().collect();
    fonts.families = [
        (FontFamily::Proportional, both.clone()),
        (FontFamily::Monospace, both),
        (icon_family(), icons_first),
    ]
    .into();
    context.set_fonts(fonts);
    context.set_theme(Theme::Dark);
    context.all_styles_mut(restyle);
}

fn restyle(style: &mut Style) {
    style.text_styles.extend([
        (TextStyle::Small, SMALL),
        (TextStyle::Body, BODY),
        (TextStyle::Button, BODY),
        (TextStyle::Heading, FontId::proportional(17.0)),
    ]);
    style.interaction.selectable_labels = false;
    style.interaction.tooltip_delay = 0.3;

    let spacing = &mut style.spacing;
    (spacing.item_spacing, spacing.button_padding) = (vec2(6.0, 6.0), vec2(10.0, 6.0));
    spacing.interact_size.y = 20.0;
    spacing.menu_margin = Margin::symmetric(10, 8);
    spacing.tooltip_width = 260.0;
    spacing.scroll.floating_allocated_width = 10.0;
    (spacing.scroll.bar_width, spacing.scroll.dormant_handle_opacity) = (5.0, 0.25);

    let visuals = &mut style.visuals;
    (visuals.window_fill, visuals.window_stroke) = (RAISED, Stroke::new(1.0, HOVERED));
    visuals.menu_corner_radius = CORNER.into();
    visuals.popup_shadow = card().shadow;
    visuals.weak_text_color = Some(MUTED);
    visuals.selection.bg_fill = BLUE.gamma_multiply(0.45);
    visuals.selection.stroke = Stroke::new(1.0, TEXT);
    visuals.extreme_bg_color = BACKDROP;
    visuals.text_cursor.blink = false;
    visuals.interact_cursor = Some(egui::CursorIcon::PointingHand);

    let widgets = &mut visuals.widgets;
    for (widget, fill) in [
        (&mut widgets.noninteractive, SURFACE),
        (&mut widgets.inactive, RAISED),
        (&mut widgets.hovered, HOVERED),
        (&mut widgets.active, HOVERED),
    ] {
        (widget.weak_bg_fill, widget.bg_fill) = (fill, HOVERED);
        (widget.fg_stroke, widget.bg_stroke) = (Stroke::new(1.5, TEXT), Stroke::NONE);
        (widget.corner_radius, widget.expansion) = (CornerRadius::same(CORNER), 0.0);
    }
}
