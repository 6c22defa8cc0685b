//! The views of a load test's clients.

use ballpit_protocol::stream::{Area, View};

/// The longest side of a screen, in pixels.
const MAX_SIDE: u32 = 16_384;

pub fn screen(text: &str) -> Result<[u32; 2], String> {
    let side = |text: &str| text.trim().parse().ok().filter(|side| (1..=MAX_SIDE).contains(side));
    let sides = text.split_once(['x', 'X', '×']).and_then(|(w, h)| Some([side(w)?, side(h)?]));
    sides.ok_or_else(|| format!("give a width and a height of 1 to {MAX_SIDE}, like 1280x800"))
}

pub fn zoom(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|zoom| (0.001..=1_000.0).contains(zoom)).ok_or("give 0.001 to 1000")
}

/// A random part of a world of this size, at `zoom` pixels of the screen to one px. Along an axis
/// on which the world is the smaller, all of it shows.
pub fn random_part(screen: [u32; 2], zoom: f32, world: [f64; 2]) -> View {
    let size = screen.map(|side| side as f32 / zoom);
    let min = [0, 1].map(|axis| rand::random::<f32>() * (world[axis] as f32 - size[axis]));
    View { screen, area: Some(Area { min, max: [0, 1].map(|axis| min[axis] + size[axis]) }) }
}
