//! Terrain images: which pixels of a PNG are solid, and in what colour.

use std::io::Cursor;

use png::{ColorType, Transformations};

use crate::{
    Refusal,
    limits::{MAX_TERRAIN_BYTES, MAX_TERRAIN_SIDE},
    paint::{Mask, TILE, TileKey},
};

/// A pixel with at least this alpha is solid.
const SOLID_ALPHA: u8 = 128;
/// In an image with no transparency, a pixel with every channel at least this is air.
const NEAR_WHITE: u8 = 240;
/// The pixels in one word of a mask.
const WORD: usize = TILE as usize;

/// For a window to draw.
#[derive(Debug)]
pub struct TerrainImage {
    pub width: u32,
    pub height: u32,
    /// RGBA, row by row. Alpha is 255 where a pixel is solid; air is all zero.
    pub pixels: Vec<[u8; 4]>,
}

impl TerrainImage {
    pub fn decode(png: &[u8]) -> Result<Self, Refusal> {
        let (width, height) = reader(png)?.info().size();
        let mut pixels = Vec::with_capacity(width as usize * height as usize);
        let mask = TerrainMask::scan(png, |row| pixels.extend_from_slice(row))?;
        let runs = pixels.chunks_mut(width as usize).flat_map(|row| row.chunks_mut(WORD));
        for (run, &solid) in runs.zip(&mask.words) {
            for (x, pixel) in run.iter_mut().enumerate() {
                let [r, g, b, _] = *pixel;
                *pixel = if solid >> x & 1 == 1 { [r, g, b, u8::MAX] } else { [0; 4] };
            }
        }
        Ok(Self { width, height, pixels })
    }
}

/// One bit for each pixel, set where it is solid.
#[derive(Debug)]
pub struct TerrainMask {
    /// Width and height, in px.
    pub size: [u32; 2],
    /// Row by row, each of which starts a new word. The lowest bit is the leftmost pixel.
    words: Vec<u32>,
}

impl TerrainMask {
    /// Refuses an image that has no air.
    pub fn decode(png: &[u8]) -> Result<Self, Refusal> {
        Some(Self::scan(png, |_| {})?).filter(|mask| mask.air() > 0).ok_or_else(|| {
            Refusal::invalid(
                "the terrain has no air, so there is no room for a ball: make its background \
                 transparent, or white in an image with no transparency",
            )
        })
    }

    /// Also shows each row to `visit`.
    fn scan(png: &[u8], mut visit: impl FnMut(&[[u8; 4]])) -> Result<Self, Refusal> {
        let (mut words, mut opaque) = (Vec::new(), true);
        let size = read_rows(png, |row| {
            if opaque && row.iter().fold(u8::MAX, |all, pixel| all & pixel[3]) < u8::MAX {
                // So alpha decides after all, and by that rule every row so far is solid.
                let solid: Vec<_> = pack(row, |_| true).collect();
                words.chunks_mut(solid.len()).for_each(|row| row.copy_from_slice(&solid));
                opaque = false;
            }
            match opaque {
                true => words.extend(pack(row, |[r, g, b, _]| r.min(g).min(b) < NEAR_WHITE)),
                false => words.extend(pack(row, |[.., alpha]| alpha >= SOLID_ALPHA)),
            }
            visit(row);
        })?;
        Ok(Self { size, words })
    }

    /// How many pixels are air.
    pub fn air(&self) -> u32 {
        self.size[0] * self.size[1] - self.words.iter().map(|word| word.count_ones()).sum::<u32>()
    }

    /// Beyond the image there is air.
    pub fn tile(&self, key: TileKey) -> Mask {
        let columns = self.size[0].div_ceil(TILE) as usize;
        let (x, top) = (usize::from(key.x), usize::from(key.y) * TILE as usize);
        let word = |y| self.words.get((top + y) * columns + x).filter(|_| x < columns);
        std::array::from_fn(|y| word(y).copied().unwrap_or(0))
    }
}

/// A bit for each pixel of `row`.
fn pack(row: &[[u8; 4]], is_solid: impl Fn([u8; 4]) -> bool) -> impl Iterator<Item = u32> {
    row.chunks(WORD).map(move |run| {
        // A mask from a table vectorises on any processor, where a shift by `x` would not.
        const BITS: [u32; WORD] = {
            let (mut bits, mut x) = ([0; WORD], 0);
            while x < WORD {
                (bits[x], x) = (1 << x, x + 1);
            }
            bits
        };
        run.iter()
            .zip(BITS)
            .fold(0, |word, (&pixel, bit)| word | if is_solid(pixel) { bit } else { 0 })
    })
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
