//! Terrain images: which pixels of a PNG are solid, and in what colour.

use std::{collections::BTreeMap, io::Cursor, ops::BitOr};

use png::{ColorType, Transformations};

use crate::{
    Color, Refusal, air,
    limits::{MAX_TERRAIN_BYTES, MAX_TERRAIN_SIDE},
    paint::{Mask, TILE, TileKey},
};

/// A pixel with at least this alpha is solid.
const SOLID_ALPHA: u8 = 128;
/// The side of a tile in px, which is also the number of bits in one word of a mask.
const SIDE: usize = TILE as usize;
/// Each pixel's bit in a word. A table vectorises on any processor, where a shift would not.
const BITS: [u32; SIDE] = {
    let (mut bits, mut x) = ([0; SIDE], 0);
    while x < SIDE {
        (bits[x], x) = (1 << x, x + 1);
    }
    bits
};

/// RGBA, row by row. Alpha is 255 where a pixel is solid; air is all zero.
pub type TilePixels = [[[u8; 4]; SIDE]; SIDE];

/// The terrain's colours, for a window to draw. Tiles of air take no memory.
#[derive(Debug, Default)]
pub struct TerrainImage {
    /// The tiles that have a solid pixel.
    pub tiles: BTreeMap<TileKey, Box<TilePixels>>,
}

impl TerrainImage {
    /// `air` is the colour that the server took for air, which is its [`TerrainMask::air`].
    pub fn decode(png: &[u8], air: Option<Color>) -> Result<Self, Refusal> {
        let mask = TerrainMask::scan(png, air.unwrap_or(air::WHITE))?;
        let columns = mask.size[0].div_ceil(TILE) as usize;
        let (mut tiles, mut y) = (BTreeMap::new(), 0);
        let mut band: Vec<Option<Box<TilePixels>>> = vec![None; columns];
        read_rows(png, |row| {
            let runs = row.chunks(SIDE).zip(&mask.words[y * columns..]);
            for ((run, &solid), tile) in runs.zip(&mut band).filter(|x| *x.0.1 != 0) {
                let line = &mut tile.get_or_insert_default()[y % SIDE];
                for ((pixel, &[r, g, b, _]), bit) in line.iter_mut().zip(run).zip(BITS) {
                    *pixel = if solid & bit != 0 { [r, g, b, u8::MAX] } else { [0; 4] };
                }
            }
            if y % SIDE == SIDE - 1 || y + 1 == mask.size[1] as usize {
                let key = |x: usize| TileKey { x: x as u8, y: (y / SIDE) as u8 };
                let done = band.iter_mut().enumerate();
                tiles.extend(done.filter_map(|(x, tile)| Some((key(x), tile.take()?))));
            }
            y += 1;
        })?;
        Ok(Self { tiles })
    }

    /// The tiles that differ from those of `before`.
    pub fn changed_since(&self, before: &Self) -> Vec<TileKey> {
        let drawn = self.tiles.iter().filter(|&(key, tile)| before.tiles.get(key) != Some(tile));
        let erased = before.tiles.keys().filter(|key| !self.tiles.contains_key(key));
        drawn.map(|(key, _)| key).chain(erased).copied().collect()
    }
}

/// One bit for each pixel, set where it is solid.
#[derive(Debug)]
pub struct TerrainMask {
    /// Width and height, in px.
    pub size: [u32; 2],
    /// The colour that was taken for air, unless the image has transparency.
    pub air: Option<Color>,
    /// Row by row, each of which starts a new word. The lowest bit is the leftmost pixel.
    words: Vec<u32>,
}

impl TerrainMask {
    /// In an image with no transparency, the colour `air` is air. It defaults to white, or else to
    /// magenta if no pixel is white. An image that has no air is refused.
    pub fn decode(png: &[u8], air: Option<Color>) -> Result<Self, Refusal> {
        let mut mask = Self::scan(png, air.unwrap_or(air::WHITE))?;
        if air.is_none() && mask.air.is_some() && mask.air_pixels() == 0 {
            mask = Self::scan(png, air::MAGENTA)?;
        }
        if mask.air_pixels() > 0 {
            return Ok(mask);
        }
        let advice =
            "make its background transparent, or give that colour as --air or a scene's air";
        Err(Refusal::invalid(match (mask.air, air) {
            (None, _) => "the terrain has no air: make its background fully transparent".into(),
            (_, None) => {
                format!("the terrain has no air, since no pixel is white or magenta: {advice}")
            }
            (_, Some(air)) => {
                format!("the terrain has no air, since no pixel is {}: {advice}", air::name(air))
            }
        }))
    }

    fn scan(png: &[u8], air: Color) -> Result<Self, Refusal> {
        let (mut words, mut opaque, key) = (Vec::new(), true, air.rgb());
        let size = read_rows(png, |row| {
            if opaque && row.iter().fold(u8::MAX, |all, pixel| all & pixel[3]) < u8::MAX {
                // So alpha decides after all, and by that rule every row so far is solid.
                let solid: Vec<_> = pack(row, |_| true).collect();
                words.chunks_mut(solid.len()).for_each(|row| row.copy_from_slice(&solid));
                opaque = false;
            }
            match opaque {
                true => words.extend(pack(row, |[r, g, b, _]| !air::matches([r, g, b], key))),
                false => words.extend(pack(row, |[.., alpha]| alpha >= SOLID_ALPHA)),
            }
        })?;
        Ok(Self { size, air: opaque.then_some(air), words })
    }

    /// How many pixels are air.
    pub fn air_pixels(&self) -> u32 {
        self.size[0] * self.size[1] - self.words.iter().map(|word| word.count_ones()).sum::<u32>()
    }

    /// One tile's solid pixels. Beyond the image there is air.
    pub fn tile(&self, key: TileKey) -> Mask {
        let columns = self.size[0].div_ceil(TILE) as usize;
        let (x, top) = (usize::from(key.x), usize::from(key.y) * SIDE);
        let word = |y| self.words.get((top + y) * columns + x).filter(|_| x < columns);
        std::array::from_fn(|y| word(y).copied().unwrap_or(0))
    }
}

/// A bit for each pixel of `row`.
fn pack(row: &[[u8; 4]], is_solid: impl Fn([u8; 4]) -> bool) -> impl Iterator<Item = u32> {
    let bit_of = move |(&pixel, bit)| if is_solid(pixel) { bit } else { 0 };
    row.chunks(SIDE).map(move |run| run.iter().zip(BITS).map(&bit_of).fold(0, BitOr::bitor))
}

/// Shows each row to `visit` as RGBA, from the top, and gives the size. Only an interlaced image
/// is ever held whole.
fn read_rows(png: &[u8], mut visit: impl FnMut(&[[u8; 4]])) -> Result<[u32; 2], Refusal> {
    let mut reader = reader(png)?;
    let is_grey = reader.output_color_type().0 == ColorType::GrayscaleAlpha;
    let mut widened = Vec::new();
    let mut take = |row: &[u8]| {
        if !is_grey {
            return visit(row.as_chunks().0);
        }
        widened.clear();
        widened.extend(row.as_chunks().0.iter().map(|&[grey, alpha]| [grey, grey, grey, alpha]));
        visit(&widened);
    };
    if reader.info().interlaced {
        let mut frame = vec![0; reader.output_buffer_size().unwrap_or(0)];
        let line = reader.next_frame(&mut frame).map_err(damaged)?.line_size;
        frame.chunks(line).for_each(take);
    } else {
        while let Some(row) = reader.next_row().map_err(damaged)? {
            take(row.data());
        }
    }
    // A file that is still being written may hold every pixel, but it lacks its end.
    reader.finish().map_err(damaged)?;
    Ok(reader.info().size().into())
}

/// Refuses, from the header alone, what is not a PNG or is too large.
fn reader(png: &[u8]) -> Result<png::Reader<Cursor<&[u8]>>, Refusal> {
    const OTHER_FORMATS: [(&[u8], &str); 6] = [
        (b"\xff\xd8\xff", "JPEG"),
        (b"GIF8", "GIF"),
        (b"BM", "BMP"),
        (b"RIFF", "WebP"),
        (b"II*\0", "TIFF"),
        (b"MM\0*", "TIFF"),
    ];
    if let Some((_, name)) = OTHER_FORMATS.iter().find(|(magic, _)| png.starts_with(magic)) {
        let message = format!("the terrain is a {name} image, not a PNG: export it as PNG");
        return Err(Refusal::invalid(message));
    }
    if png.len() > MAX_TERRAIN_BYTES {
        let (most, got) = (MAX_TERRAIN_BYTES >> 20, png.len() >> 20);
        return Err(Refusal::limit(format!("a terrain file is at most {most} MiB, got {got}")));
    }
    let mut decoder = png::Decoder::new(Cursor::new(png));
    decoder.set_transformations(Transformations::ALPHA | Transformations::STRIP_16);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let (width, height) = decoder.read_header_info().map_err(damaged)?.size();
    if width.max(height) > MAX_TERRAIN_SIDE {
        return Err(Refusal::limit(format!(
            "terrain is at most {MAX_TERRAIN_SIDE} px a side, got {width} × {height}: scale it down"
        )));
    }
    decoder.read_info().map_err(damaged)
}

fn damaged(error: png::DecodingError) -> Refusal {
    // What follows the first clause is a dump of the decoder's state.
    let error = error.to_string();
    let reason = error.split([':', '.']).next().unwrap_or_default();
    Refusal::invalid(format!("the terrain is not a whole, valid PNG ({reason}): export it again"))
}
