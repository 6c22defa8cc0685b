//! What is solid: the terrain image, with the layer of paint over it.

use std::{array, sync::Arc};

use ballpit_physics::{Settings, Tile, Workers, World};
use ballpit_protocol::{
    Color, Refusal,
    image::TerrainMask,
    limits::MAX_TERRAIN_SIDE,
    paint::{Ink, Mark, Mask, TILE, TileKey},
};
use bytes::Bytes;
use glam::DVec2;

use super::{
    paint_layer::{PaintEdit, PaintLayer, union, without},
    raster::RasterStroke,
};

/// A terrain image: the file that clients get, and what is solid in it.
#[derive(Clone)]
pub struct ImageLayer {
    pub png: Arc<Bytes>,
    pub mask: Arc<TerrainMask>,
}

impl ImageLayer {
    /// Decodes `png` with the scene's `air`, unless its `mask` is known already.
    pub fn new(png: Bytes, air: Option<Color>, mask: Option<TerrainMask>) -> Result<Self, Refusal> {
        let mask = mask.map_or_else(|| TerrainMask::decode(&png, air), Ok)?;
        Ok(Self { png: Arc::new(png), mask: Arc::new(mask) })
    }
}

/// Each change is made to the world first, which refuses it if the balls would have no room.
#[derive(Clone)]
pub struct TerrainLayers {
    pub image: Option<ImageLayer>,
    pub paint: PaintLayer,
}

impl TerrainLayers {
    /// The part of `stroke` that lies within a world of `size`.
    pub fn clip_stroke(&self, stroke: &RasterStroke, size: DVec2) -> Result<RasterStroke, Refusal> {
        if stroke.far_corner.min(size).max_element() > f64::from(MAX_TERRAIN_SIDE) {
            return Err(Refusal::limit(format!(
                "paint covers only the first {MAX_TERRAIN_SIDE} px of each side of the world"
            )));
        }
        let tiles = stroke.tiles.iter().map(|&(key, mask)| (key, clip(mask, key, size)));
        let tiles = tiles.filter(|(_, mask)| *mask != Mask::default()).collect();
        Ok(RasterStroke { tiles, ..*stroke })
    }

    /// How many more pixels would be solid after `edit`, in a world of `size`.
    pub fn solid_gain(&self, edit: &PaintEdit, size: DVec2) -> f64 {
        let image = self.image.as_ref();
        let solid = |tile: Tile| f64::from(tile.rows.map(u32::count_ones).iter().sum::<u32>());
        let gain = |(key, marks)| {
            solid(tile(image, marks, key, size)) - solid(self.tile(image, key, size))
        };
        edit.tiles().map(gain).sum()
    }

    pub fn repaint(&mut self, world: &mut World, edit: PaintEdit) -> Result<(), Refusal> {
        let (image, size) = (self.image.as_ref(), world.settings().size);
        let changed = edit.tiles().filter_map(|(key, marks)| {
            Some(tile(image, marks, key, size)).filter(|new| *new != self.tile(image, key, size))
        });
        let mut changed: Vec<Tile> = changed.collect();
        changed.sort_unstable_by_key(|tile| (tile.y, tile.x));
        world.set_tiles(&changed).map_err(Refusal::limit)?;
        self.paint.commit(edit);
        Ok(())
    }

    /// The tiles of a world of `size` that would differ with `image` under the paint.
    pub fn tiles_changed_by(&self, image: &ImageLayer, size: DVec2) -> Vec<Tile> {
        let changed = |key| {
            let old = self.tile(self.image.as_ref(), key, size);
            Some(self.tile(Some(image), key, size)).filter(|new| *new != old)
        };
        keys(size).filter_map(changed).collect()
    }

    /// A world with no balls, whose terrain is `image` with this paint over it.
    pub fn empty_world(
        &self,
        image: Option<&ImageLayer>,
        settings: Settings,
        workers: Workers,
    ) -> World {
        let mut tiles = Vec::new();
        if image.is_some() || !self.paint.paint().is_empty() {
            let all = keys(settings.size).map(|key| self.tile(image, key, settings.size));
            tiles.extend(all.filter(|tile| tile.rows != Mask::default()));
        }
        World::new(settings, &tiles, workers)
    }

    fn tile(&self, image: Option<&ImageLayer>, key: TileKey, size: DVec2) -> Tile {
        tile(image, self.paint.paint().marks(key), key, size)
    }
}

fn keys(size: DVec2) -> impl Iterator<Item = TileKey> {
    let last = |side: f64| ((side.ceil() as u32).min(MAX_TERRAIN_SIDE).div_ceil(TILE) - 1) as u8;
    (0..=last(size.y)).flat_map(move |y| (0..=last(size.x)).map(move |x| TileKey { y, x }))
}

fn tile(image: Option<&ImageLayer>, marks: &[Mark], key: TileKey, size: DVec2) -> Tile {
    let image = image.map(|image| image.mask.tile(key)).unwrap_or_default();
    let solid = marks.iter().fold(image, |solid, mark| match mark.ink {
        Ink::Solid(_) => union(solid, mark.mask),
        Ink::Erase => without(solid, mark.mask),
    });
    Tile { x: key.x.into(), y: key.y.into(), rows: clip(solid, key, size) }
}

/// Clears the pixels that lie outside a world of `size`.
fn clip(mask: Mask, key: TileKey, size: DVec2) -> Mask {
    let inside = |side: f64, index: u8| {
        (side.ceil() as u32).saturating_sub(u32::from(index) * TILE).min(TILE)
    };
    let (columns, rows) = (inside(size.x, key.x), inside(size.y, key.y));
    let row = ((1_u64 << columns) - 1) as u32;
    array::from_fn(|y| if (y as u32) < rows { mask[y] & row } else { 0 })
}
