//! The gallery of presets, each with its picture.

use std::io::Cursor;

use ballpit_protocol::Preset;
use egui::{
    Align2, Color32, ColorImage, Context, CursorIcon, Id, Pos2, Rect, Sense, Stroke, StrokeKind,
    TextureHandle, TextureOptions, Ui, epaint::RectShape, pos2, vec2,
};

use super::{
    theme::{self, ACCENT, BACKDROP, HOVERED, TEXT},
    widgets::sentence,
};

const COLUMNS: usize = 3;
/// A picture's height as a share of its width, and the height of its caption in points.
const SHAPE: f32 = 9.0 / 16.0;
const CAPTION: f32 = 22.0;

macro_rules! pictures {
    ($($name:literal)+) => {
        [$(($name, include_bytes!(concat!("../../../assets/presets/", $name, ".png")))),+]
    };
}

/// `assets/presets/capture.py` takes these.
const PICTURES: &[(&str, &[u8])] = &pictures!(
    "playground" "empty" "classic" "hills" "gas" "pile" "cradle" "galton" "brownian" "hourglass"
    "pendulums" "piston" "diffusion" "race" "pool"
);

fn texture(context: &Context, preset: Preset) -> Option<TextureHandle> {
    let id = Id::new(("picture of", preset));
    context.data(|data| data.get_temp(id)).or_else(|| {
        let texture = context.load_texture(preset.name(), picture(preset)?, TextureOptions::LINEAR);
        context.data_mut(|data| data.insert_temp(id, texture.clone()));
        Some(texture)
    })
}

fn picture(preset: Preset) -> Option<ColorImage> {
    let (_, png) = PICTURES.iter().find(|(name, _)| *name == preset.name())?;
    let mut decoder = png::Decoder::new(Cursor::new(png));
    decoder.set_transformations(png::Transformations::ALPHA);
    let mut reader = decoder.read_info().ok()?;
    let mut rgba = vec![0; reader.output_buffer_size()?];
    let frame = reader.next_frame(&mut rgba).ok()?;
    Some(ColorImage::from_rgba_unmultiplied(
        [frame.width, frame.height].map(|px| px as usize),
        &rgba,
    ))
}

/// Gives the preset that was clicked.
pub fn gallery(ui: &mut Ui, current: Option<Preset>) -> Option<Preset> {
    let gap = ui.spacing().item_spacing.x;
    let width = ((ui.available_width() + gap) / COLUMNS as f32 - gap).floor();
    let mut clicked = None;
    for row in Preset::ALL.chunks(COLUMNS) {
        ui.horizontal(|ui| {
            for &preset in row {
                clicked =
                    clicked.or(tile(ui, preset, width, current == Some(preset)).then_some(preset));
            }
        });
    }
    clicked
}

fn tile(ui: &mut Ui, preset: Preset, width: f32, is_on: bool) -> bool {
    let (rect, response) =
        ui.allocate_exact_size(vec2(width, width * SHAPE + CAPTION), Sense::click());
    let (picture, painter) = (rect.with_max_y(rect.bottom() - CAPTION), ui.painter());
    let shape = match texture(ui.ctx(), preset) {
        Some(texture) => RectShape::filled(picture, 6, Color32::WHITE)
            .with_texture(texture.id(), Rect::from_min_max(Pos2::ZERO, pos2(1.0, 1.0))),
        None => RectShape::filled(picture, 6, BACKDROP),
    };
    painter.add(shape);
    let stroke = match (is_on, response.hovered()) {
        (true, _) => Stroke::new(2.5, ACCENT),
        (false, true) => Stroke::new(1.5, TEXT),
        (false, false) => Stroke::new(1.0, HOVERED),
    };
    painter.rect_stroke(picture, 6, stroke, StrokeKind::Inside);
    let (below, ink) =
        (picture.center_bottom() + vec2(0.0, 3.0), if is_on { ACCENT } else { TEXT });
    painter.text(below, Align2::CENTER_TOP, sentence(preset.name()), theme::SMALL, ink);
    response.on_hover_cursor(CursorIcon::PointingHand).on_hover_text(preset.summary()).clicked()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_preset_has_a_picture() {
        for &preset in Preset::ALL {
            let shape = picture(preset).map(|it| it.height() as f32 / it.width() as f32);
            assert_eq!(shape, Some(SHAPE), "run assets/presets/capture.py for {preset}");
        }
    }
}
