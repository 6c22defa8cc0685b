//! What is solid: the terrain image with the paint over it, and the commands that change either.

use std::{array, sync::Arc};

use ballpit_physics::Tile;
use ballpit_protocol::{
    PlayerId, Refusal,
    limits::MAX_TERRAIN_SIDE,
    paint::{Ink, Mark, Mask, Paint, TILE, TileKey},
};
use glam::DVec2;

use super::{
    Brushwork, Landscape, Sandbox,
    canvas::{Draft, union, without},
    empty_world, no_room, settings,
};

impl Sandbox {
    pub fn add_stroke(&mut self, player: PlayerId, mut work: Brushwork) -> Result<(), Refusal> {
        let size = self.size();
        if work.reach.min(size).max_element() > f64::from(MAX_TERRAIN_SIDE) {
            return Err(Refusal::limit(format!(
                "paint covers only the first {MAX_TERRAIN_SIDE} px of each side of the world"
            )));
        }
        work.tiles.retain_mut(|(key, mask)| {
            *mask = clip(*mask, *key, size);
            *mask != Mask::default()
        });
        self.canvas.make_room(player, work.tiles());
        self.repaint(self.canvas.draft_stroke(player, &work)?)
    }

    pub fn undo(&mut self, player: PlayerId) -> Result<(), Refusal> {
        self.repaint(self.canvas.draft_undo(player)?)
    }

    pub fn clear_paint(&mut self) -> Result<(), Refusal> {
        self.repaint(self.canvas.draft_clear())
    }

    /// The player's strokes can no longer be undone.
    pub fn forget(&mut self, player: PlayerId) {
        self.canvas.dry_all(player);
    }

    pub fn undo_tiles(&self, player: PlayerId) -> usize {
        self.canvas.last_stroke_tiles(player)
    }

    /// About the size of the terrain and paint in a saved scene.
    pub fn scenery_bytes(&self) -> usize {
        self.terrain().map_or(0, |png| png.len() * 4 / 3) + 220 * self.canvas.marks()
    }

    fn repaint(&mut self, draft: Draft) -> Result<(), Refusal> {
        let (landscape, size) = (self.landscape.as_deref(), self.size());
        let changed = draft.tiles().filter_map(|(key, marks)| {
            let before = tile(landscape, self.canvas.paint().marks(key), key, size);
            Some(tile(landscape, marks, key, size)).filter(|after| after.rows != before.rows)
        });
        let mut changed: Vec<Tile> = changed.collect();
        changed.sort_unstable_by_key(|tile| (tile.y, tile.x));
        self.world.set_tiles(&changed).map_err(no_room)?;
        self.canvas.commit(draft);
        self.revision += 1;
        Ok(())
    }

    /// Puts another image under the paint. A world that took its size from the old one follows.
    pub fn set_landscape(&mut self, landscape: Landscape) -> Result<(), Refusal> {
        let size = settings(&self.scene, Some(&landscape)).size;
        if size == self.size() {
            let changed = keys(size).filter_map(|key| {
                let marks = self.canvas.paint().marks(key);
                let before = tile(self.landscape.as_deref(), marks, key, size);
                Some(tile(Some(&landscape), marks, key, size)).filter(|t| t.rows != before.rows)
            });
            self.world.replace_terrain(&changed.collect::<Vec<_>>()).map_err(no_room)?;
        } else {
            let mut world = empty_world(&self.scene, Some(&landscape), &self.canvas, &self.rules);
            world.take_over(&self.world).map_err(no_room)?;
            self.world = world;
            self.jumps.iter_mut().for_each(|jumps| *jumps = jumps.wrapping_add(1));
        }
        self.landscape = Some(Arc::new(landscape));
        self.revision += 1;
        Ok(())
    }
}

/// Every tile that has something solid in it.
pub fn all_tiles(landscape: Option<&Landscape>, paint: &Paint, size: DVec2) -> Vec<Tile> {
    if landscape.is_none() && paint.is_empty() {
        return Vec::new();
    }
    let tiles = keys(size).map(|key| tile(landscape, paint.marks(key), key, size));
    tiles.filter(|tile| tile.rows != Mask::default()).collect()
}

fn keys(size: DVec2) -> impl Iterator<Item = TileKey> {
    let last = |side: f64| ((side.ceil() as u32).min(MAX_TERRAIN_SIDE).div_ceil(TILE) - 1) as u8;
    (0..=last(size.y)).flat_map(move |y| (0..=last(size.x)).map(move |x| TileKey { y, x }))
}

fn tile(landscape: Option<&Landscape>, marks: &[Mark], key: TileKey, size: DVec2) -> Tile {
    let image = landscape.map(|landscape| landscape.mask.tile(key)).unwrap_or_default();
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
