//! What a window shows, as it tells the server.

use serde::{Deserialize, Serialize};

/// A rectangle of the world, in px.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Area {
    pub min: [f32; 2],
    pub max: [f32; 2],
}

impl Area {
    pub fn contains(&self, point: [f32; 2]) -> bool {
        (0..2).all(|axis| (self.min[axis]..=self.max[axis]).contains(&point[axis]))
    }

    pub fn size(&self) -> [f32; 2] {
        [0, 1].map(|axis| self.max[axis] - self.min[axis])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct View {
    /// The width and height of the screen, in physical pixels.
    pub screen: [u32; 2],
    /// What fills the screen. With none, it is the whole world, whatever its size.
    pub area: Option<Area>,
}

impl View {
    /// How many px one pixel of the screen spans, in a world of this size.
    pub fn pixel_size(&self, world: [f64; 2]) -> f32 {
        let shown = self.area.map_or(world.map(|side| side as f32), |area| area.size());
        let [x, y] = [0, 1].map(|axis| shown[axis] / self.screen[axis].max(1) as f32);
        x.max(y)
    }
}
