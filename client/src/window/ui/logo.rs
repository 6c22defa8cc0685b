//! Three balls in a heap: in the top bar, and as the window's icon.

use ballpit_protocol::Color;
use egui::{Color32, Painter, Pos2, Rect, pos2};
use macroquad::miniquad::conf::Icon;

use crate::window::batch::color32;

/// Centre, radius and colour, in the unit square.
const BALLS: [(Pos2, f32, Color); 3] = [
    (pos2(0.28, 0.68), 0.27, Color::PALETTE[0]),
    (pos2(0.78, 0.74), 0.21, Color::PALETTE[1]),
    (pos2(0.60, 0.29), 0.23, Color::PALETTE[3]),
];

pub fn draw(painter: &Painter, square: Rect) {
    for (centre, radius, color) in BALLS {
        painter.circle_filled(
            square.lerp_inside(centre.to_vec2()),
            radius * square.width(),
            color32(color),
        );
    }
}

pub fn icon() -> Icon {
    Icon { small: raster(), medium: raster(), big: raster() }
}

/// A square of RGBA.
fn raster<const BYTES: usize>() -> [u8; BYTES] {
    let side = (BYTES / 4).isqrt();
    let mut bytes = [0; BYTES];
    for (index, pixel) in bytes.as_chunks_mut().0.iter_mut().enumerate() {
        let at = pos2((index % side) as f32 + 0.5, (index / side) as f32 + 0.5) / side as f32;
        let painted =
            BALLS.iter().fold(Color32::TRANSPARENT, |behind, &(centre, radius, color)| {
                let cover = (radius - at.distance(centre)) * side as f32 + 0.5;
                behind.blend(color32(color).gamma_multiply(cover.clamp(0.0, 1.0)))
            });
        *pixel = painted.to_srgba_unmultiplied();
    }
    bytes
}
