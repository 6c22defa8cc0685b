//! Draw calls that use the window's own shaders, carried among egui's shapes as paint callbacks.

use std::sync::Arc;

use ballpit_protocol::Color;
use bytemuck::{Pod, Zeroable};
use egui::{Color32, PaintCallback, Painter, Pos2, Rect, TextureId, emath::TSTransform};

/// One draw call. Its positions are in the world's px.
pub enum Batch {
    Capsules {
        capsules: Vec<Capsule>,
        shading: Shading,
    },
    /// A square of terrain, with its outline smoothed. The texture is `padding` larger all round.
    Terrain {
        texture: TextureId,
        area: Rect,
        padding: f32,
    },
}

/// All the points within `radius` of a line: a ball, a piece of a stroke, or an arrow's shaft.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Capsule {
    pub from: Pos2,
    pub to: Pos2,
    pub radius: f32,
    pub color: Color32,
}

/// How capsules are filled. `capsule.glsl` knows these by number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shading {
    Flat = 0,
    Shaded = 1,
    Outlined = 2,
}

/// What the renderer finds in a paint callback.
pub(super) struct PlacedBatch {
    pub batch: Batch,
    pub to_screen: TSTransform,
}

impl Batch {
    pub(super) fn add_to(self, painter: &Painter, to_screen: TSTransform) {
        let callback = Arc::new(PlacedBatch { batch: self, to_screen });
        painter.add(PaintCallback { rect: painter.clip_rect(), callback });
    }

    /// The batch that a primitive of a [`super::FrameOutput`] stands for.
    pub fn of(callback: &PaintCallback) -> Option<&Self> {
        callback.callback.downcast_ref().map(|placed: &PlacedBatch| &placed.batch)
    }
}

pub(super) fn color32(color: Color) -> Color32 {
    let [r, g, b] = color.rgb();
    Color32::from_rgb(r, g, b)
}

/// Near-black or white, whichever reads better on `background`.
pub(super) fn contrast_color(background: Color32) -> Color32 {
    if background.intensity() > 0.55 { Color32::from_rgb(24, 26, 32) } else { Color32::WHITE }
}
