//! Draws the terrain with the paint on top, from a grid of textures. Only the tiles that changed
//! are uploaded again.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
};

use ballpit_protocol::{
    image::TerrainImage,
    limits::MAX_TERRAIN_SIDE,
    paint::{Ink, Paint, TILE as TILE_PX, TileKey},
};
use egui::{
    Color32, ColorImage, Context, Painter, Rect, Stroke, TextureHandle, TextureOptions,
    emath::TSTransform, pos2,
};

use super::batch::{Batch, color32};

const TILE: i32 = TILE_PX as i32;
/// The side of the square that one texture shows, in px. An empty chunk has no texture.
const CHUNK: i32 = 256;
/// Each texture also holds this many px of its neighbours, so that smoothing leaves no seams.
const PADDING: i32 = 4;

const OCCUPIED: Color32 = Color32::from_rgba_unmultiplied_const(230, 50, 40, 90);
const FREE: Color32 = Color32::from_rgba_unmultiplied_const(40, 190, 80, 56);

/// Columns and rows of px.
type Area = [Range<i32>; 2];

#[derive(Default)]
pub struct TerrainTextures {
    image: Arc<TerrainImage>,
    paint: Paint,
    /// Each chunk's texture, by column and row.
    chunks: BTreeMap<[i32; 2], TextureHandle>,
    /// The tiles that hold a solid pixel.
    occupied: BTreeSet<TileKey>,
}

impl TerrainTextures {
    pub fn update(&mut self, context: &Context, image: &Arc<TerrainImage>, paint: &Paint) {
        let mut changed = paint.changed_since(&self.paint);
        if !Arc::ptr_eq(&self.image, image) {
            changed.extend(image.changed_since(&self.image));
        }
        self.image = image.clone();
        self.paint = paint.clone();

        let mut stale = BTreeMap::<[i32; 2], Area>::new();
        for area in changed.into_iter().map(tile_area) {
            for chunk in cells(&area.clone().map(padded), CHUNK) {
                let part = stale.entry(chunk).or_insert_with(|| area.clone());
                *part = [0, 1].map(|axis| {
                    part[axis].start.min(area[axis].start)..part[axis].end.max(area[axis].end)
                });
            }
        }
        for (chunk, area) in stale {
            self.update_chunk(context, chunk, &area);
        }
    }

    /// Brings the part of one chunk that lies in `stale` up to date.
    fn update_chunk(&mut self, context: &Context, chunk: [i32; 2], stale: &Area) {
        let own = chunk.map(|index| index * CHUNK..(index + 1) * CHUNK);
        let whole = own.clone().map(padded);
        let area =
            if self.chunks.contains_key(&chunk) { overlap(&whole, stale) } else { whole.clone() };
        let pixels = self.compose(&area);

        for key in cells(&overlap(&own, &area), TILE).map(tile_key) {
            let [columns, rows] = overlap(&tile_area(key), &area);
            let pixel = |x, y| pixels[((x - area[0].start) as usize, (y - area[1].start) as usize)];
            if rows.into_iter().any(|y| columns.clone().any(|x| pixel(x, y).is_opaque())) {
                self.occupied.insert(key);
            } else {
                self.occupied.remove(&key);
            }
        }
        let mut tiles = cells(&whole, TILE).map(tile_key);
        if !tiles
            .any(|key| self.image.tiles.contains_key(&key) || !self.paint.marks(key).is_empty())
        {
            self.chunks.remove(&chunk);
        } else if let Some(texture) = self.chunks.get_mut(&chunk) {
            let corner = [0, 1].map(|axis| (area[axis].start - whole[axis].start) as usize);
            texture.set_partial(corner, pixels, TextureOptions::LINEAR);
        } else if pixels.pixels.iter().any(Color32::is_opaque) {
            self.chunks
                .insert(chunk, context.load_texture("terrain", pixels, TextureOptions::LINEAR));
        }
    }

    fn compose(&self, area: &Area) -> ColorImage {
        let mut pixels =
            ColorImage::filled(area.clone().map(|span| span.len()), Color32::TRANSPARENT);
        let index = |x: i32, y: i32| {
            (y - area[1].start) as usize * area[0].len() + (x - area[0].start) as usize
        };
        for key in cells(area, TILE).map(tile_key) {
            let [columns, rows] = overlap(&tile_area(key), area);
            if let Some(tile) = self.image.tiles.get(&key) {
                for y in rows.clone() {
                    let row = &tile[(y % TILE) as usize][(columns.start % TILE) as usize..];
                    let into = &mut pixels.pixels[index(columns.start, y)..][..columns.len()];
                    bytemuck::cast_slice_mut(into).copy_from_slice(&row[..columns.len()]);
                }
            }
            for mark in self.paint.marks(key) {
                let color = match mark.ink {
                    Ink::Erase => Color32::TRANSPARENT,
                    Ink::Solid(color) => color32(color),
                };
                for y in rows.clone() {
                    let bits = mark.mask[(y % TILE) as usize];
                    for x in columns.clone().filter(|x| bits >> (x % TILE) & 1 == 1) {
                        pixels.pixels[index(x, y)] = color;
                    }
                }
            }
        }
        pixels
    }

    pub fn draw(&self, painter: &Painter, to_screen: TSTransform) {
        for (&chunk, texture) in &self.chunks {
            let area = square(chunk, CHUNK);
            if painter.clip_rect().intersects(to_screen * area) {
                Batch::Terrain { texture: texture.id(), area, padding: PADDING as f32 }
                    .add_to(painter, to_screen);
            }
        }
    }

    /// Draws the `tiles` overlay: red where a tile holds a solid pixel, and green where none does.
    pub fn draw_rough_map(&self, painter: &Painter, to_screen: TSTransform) {
        let visible = to_screen.inverse() * painter.clip_rect();
        let area = [visible.x_range(), visible.y_range()]
            .map(|span| span.min as i32..span.max.ceil() as i32);
        let [columns, rows] = area.map(|span| span_of_cells(&span, TILE));
        let mut mesh = egui::Mesh::default();
        for y in rows.clone() {
            let row: Vec<_> =
                columns.clone().map(|x| (x, self.occupied.contains(&tile_key([x, y])))).collect();
            for run in row.chunk_by(|a, b| a.1 == b.1) {
                let ((first, occupied), (last, _)) = (run[0], run[run.len() - 1]);
                let rect = square([first, y], TILE) | square([last, y], TILE);
                mesh.add_colored_rect(to_screen * rect, if occupied { OCCUPIED } else { FREE });
            }
        }
        painter.add(mesh);

        // Lines that are only a few points apart would hide the map.
        if to_screen.scaling * TILE as f32 >= 6.0 {
            let (stroke, clip) =
                (Stroke::new(1.0, Color32::from_black_alpha(36)), painter.clip_rect());
            let corner = |cell| to_screen * square([cell; 2], TILE).min;
            painter
                .extend(columns.map(|x| egui::Shape::vline(corner(x).x, clip.y_range(), stroke)));
            painter.extend(rows.map(|y| egui::Shape::hline(clip.x_range(), corner(y).y, stroke)));
        }
    }
}

fn padded(span: Range<i32>) -> Range<i32> {
    span.start - PADDING..span.end + PADDING
}

fn overlap(a: &Area, b: &Area) -> Area {
    [0, 1].map(|axis| a[axis].start.max(b[axis].start)..a[axis].end.min(b[axis].end))
}

/// The cells of `side` px that `span` reaches, among those that can hold terrain.
fn span_of_cells(span: &Range<i32>, side: i32) -> Range<i32> {
    let [start, end] = [span.start, span.end].map(|px| px.clamp(0, MAX_TERRAIN_SIDE as i32));
    if start < end { start / side..(end + side - 1) / side } else { 0..0 }
}

fn cells(area: &Area, side: i32) -> impl Iterator<Item = [i32; 2]> + use<> {
    let [columns, rows] = area.each_ref().map(|span| span_of_cells(span, side));
    rows.flat_map(move |y| columns.clone().map(move |x| [x, y]))
}

fn tile_key([x, y]: [i32; 2]) -> TileKey {
    TileKey { x: x as u8, y: y as u8 }
}

fn tile_area(key: TileKey) -> Area {
    [key.x, key.y].map(|index| i32::from(index) * TILE..(i32::from(index) + 1) * TILE)
}

fn square([x, y]: [i32; 2], side: i32) -> Rect {
    Rect::from_min_size(pos2((x * side) as f32, (y * side) as f32), egui::Vec2::splat(side as f32))
}

#[cfg(test)]
mod tests {
    use ballpit_protocol::{Color, paint::Mark};

    use super::*;

    fn mark(ink: Ink, row: usize, bits: u32) -> Vec<Mark> {
        let mut mask = [0; 32];
        mask[row] = bits;
        vec![Mark { ink, mask }]
    }

    #[test]
    fn paint_lies_over_the_image_and_the_rough_map_follows_both() {
        let (context, mut terrain, mut paint) =
            (Context::default(), TerrainTextures::default(), Paint::default());
        let (stone, far) = (TileKey { x: 9, y: 1 }, TileKey { x: 255, y: 8 });
        let mut pixels = [[[0; 4]; 32]; 32];
        pixels[3][2] = [9, 9, 9, 255];
        let image = Arc::new(TerrainImage { tiles: [(stone, pixels.into())].into() });
        terrain.update(&context, &image, &paint);
        assert_eq!(terrain.occupied, [stone].into());

        paint.set(stone, mark(Ink::Erase, 3, 1 << 2));
        paint.set(far, mark(Ink::Solid(Color(0xff0000)), 0, 1 << 31));
        terrain.update(&context, &image, &paint);
        assert_eq!(terrain.occupied, [far].into());
        assert_eq!(
            terrain.compose(&[8_190..8_192, 256..257]).pixels,
            [Color32::TRANSPARENT, Color32::RED]
        );
        assert!(terrain.chunks.contains_key(&[31, 0]), "the chunk above holds it in its padding");

        terrain.update(&context, &image, &Paint::default());
        assert_eq!(terrain.occupied, [stone].into());
        terrain.update(&context, &Arc::default(), &Paint::default());
        assert!(terrain.occupied.is_empty() && terrain.chunks.is_empty());
    }
}
