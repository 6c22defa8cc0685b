//! A terrain image as the tiles that the engine takes.

use std::sync::Arc;

use ballpit_protocol::{
    Refusal,
    image::TerrainImage,
    paint::{Mask, TILE, TileKey},
    scene::Terrain,
};
use bytes::Bytes;

pub struct Landscape {
    pub png: Arc<Bytes>,
    /// In px.
    pub size: [u32; 2],
    /// Row by row.
    tiles: Vec<Mask>,
}

impl Landscape {
    pub fn of(terrain: Terrain) -> Result<Self, Refusal> {
        match terrain {
            Terrain::Png(png) => Self::decode(png),
            Terrain::Path(_) => Err(Refusal::invalid("terrain must be embedded before loading")),
        }
    }

    pub fn decode(png: Bytes) -> Result<Self, Refusal> {
        let image = TerrainImage::decode(&png)?;
        image.air()?;
        let size = [image.width, image.height];
        let [columns, rows] = size.map(|side| side.div_ceil(TILE) as usize);
        let mut tiles = vec![Mask::default(); columns * rows];
        for (y, line) in image.pixels.chunks(image.width as usize).enumerate() {
            let band = &mut tiles[y / TILE as usize * columns..];
            for (tile, pixels) in band.iter_mut().zip(line.chunks(TILE as usize)) {
                let bits = pixels.iter().enumerate().map(|(x, px)| u32::from(px[3] & 1) << x);
                tile[y % TILE as usize] = bits.fold(0, |row, bit| row | bit);
            }
        }
        Ok(Self { png: Arc::new(png), size, tiles })
    }

    /// Air beyond the image.
    pub fn solid(&self, key: TileKey) -> Mask {
        let columns = self.size[0].div_ceil(TILE) as usize;
        let (x, y) = (usize::from(key.x), usize::from(key.y));
        self.tiles.get(y * columns + x).filter(|_| x < columns).copied().unwrap_or_default()
    }
}
