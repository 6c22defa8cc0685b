//! A scene as the other engines want it: in metres, in `f32`, with densities and solid walls.

use ballpit_physics::{Ball, Settings};
use glam::{DVec2, Vec2, vec2};

/// This makes the balls 20 to 40 cm wide, which suits both engines' tolerances.
const PX_PER_METRE: f64 = 20.0;

pub fn metres(px: DVec2) -> Vec2 {
    (px / PX_PER_METRE).as_vec2()
}

pub fn pixels(x: f32, y: f32) -> DVec2 {
    vec2(x, y).as_dvec2() * PX_PER_METRE
}

pub fn radius(ball: &Ball) -> f32 {
    (ball.radius / PX_PER_METRE) as f32
}

pub fn density(ball: &Ball) -> f32 {
    ball.mass as f32 / (std::f32::consts::PI * radius(ball).powi(2))
}

/// The centres and half sizes of four thick slabs around the box.
pub fn walls(settings: &Settings) -> [(Vec2, Vec2); 4] {
    let middle = metres(settings.size) / 2.0;
    let half = middle.min_element();
    [Vec2::X, Vec2::NEG_X, Vec2::Y, Vec2::NEG_Y].map(|outward| {
        let half_size = outward.abs() * half + outward.perp().abs() * (middle + 2.0 * half);
        (middle + outward * (middle + half), half_size)
    })
}
