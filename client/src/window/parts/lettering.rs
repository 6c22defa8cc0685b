//! Text of any size, for what zooms with the world.
//!
//! Each size that is laid out takes room in the font's texture, so there are only a few, and the
//! nearest is scaled to fit.

use std::sync::Arc;

use egui::{
    Align, Align2, Color32, FontId, Galley, Painter, Pos2, Shape, Vec2, emath::TSTransform,
    text::LayoutJob,
};

/// The sizes that are laid out, in points.
const SIZES: [f32; 8] = [9.0, 12.0, 16.0, 22.0, 30.0, 42.0, 64.0, 96.0];
/// Smaller text than this could not be read, and is left out.
const LEAST_SIZE: f32 = 4.0;

pub struct Lettering<'a> {
    painter: &'a Painter,
    text: &'a str,
    color: Color32,
    size: f32,
    galley: Arc<Galley>,
    /// From the size of `galley` to `size`.
    scale: f32,
}

impl<'a> Lettering<'a> {
    /// Lines are centred on each other. `size` is in points.
    pub fn new(painter: &'a Painter, text: &'a str, size: f32, color: Color32) -> Self {
        let laid_out =
            SIZES.into_iter().find(|&laid_out| laid_out >= size).unwrap_or(SIZES[SIZES.len() - 1]);
        let job = LayoutJob::simple(
            text.to_owned(),
            FontId::proportional(laid_out),
            color,
            f32::INFINITY,
        );
        let galley = painter.layout_job(LayoutJob { halign: Align::Center, ..job });
        Self { painter, text, color, size, galley, scale: size / laid_out }
    }

    pub fn no_wider_than(self, width: f32) -> Self {
        match width / self.extent().x {
            share @ ..1.0 => Self::new(self.painter, self.text, self.size * share, self.color),
            _ => self,
        }
    }

    pub fn size(&self) -> f32 {
        self.size
    }

    pub fn extent(&self) -> Vec2 {
        self.galley.size() * self.scale
    }

    /// Puts the point of the text that `anchor` names at `position` on the screen.
    pub fn draw(self, anchor: Align2, position: Pos2) {
        if self.size >= LEAST_SIZE {
            let top = anchor.anchor_size(position, self.extent()).center_top();
            let mut shape = Shape::galley(Pos2::ZERO, self.galley, self.color);
            shape.transform(TSTransform::new(top.to_vec2(), self.scale));
            self.painter.add(shape);
        }
    }
}
