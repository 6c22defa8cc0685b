//! Terrain images: which pixels of a PNG are solid, and in what colour.

use std::io::Cursor;

use png::{ColorType, Transformations};

use crate::{
    Refusal,
    limits::{MAX_TERRAIN_BYTES, MAX_TERRAIN_SIDE},
};

/// A pixel with at least this alpha is solid.
const SOLID_ALPHA: u8 = 128;
/// In an image with no transparency, a pixel with every channel at least this is air.
const NEAR_WHITE: u8 = 240;

#[derive(Debug)]
pub struct TerrainImage {
    pub width: u32,
    pub height: u32,
    /// RGBA, row by row. Alpha is 255 where a pixel is solid; air is all zero.
    pub pixels: Vec<[u8; 4]>,
}

impl TerrainImage {
    pub fn decode(png: &[u8]) -> Result<Self, Refusal> {
        let mut reader = reader(png)?;
        let (width, height) = reader.info().size();
        let mut pixels = vec![[0; 4]; width as usize * height as usize];
        let frame = reader.next_frame(pixels.as_flattened_mut()).map_err(damaged)?;
        // A file that is still being written may hold every pixel, but it lacks its end.
        reader.finish().map_err(damaged)?;
        if frame.color_type == ColorType::GrayscaleAlpha {
            // Backwards, so that no pixel is overwritten before it is read.
            for index in (0..pixels.len()).rev() {
                let bytes = pixels.as_flattened();
                let (grey, alpha) = (bytes[2 * index], bytes[2 * index + 1]);
                pixels[index] = [grey, grey, grey, alpha];
            }
        }

        let opaque = pixels.iter().all(|pixel| pixel[3] == u8::MAX);
        for pixel in &mut pixels {
            let [r, g, b, alpha] = *pixel;
            let solid = if opaque { r.min(g).min(b) < NEAR_WHITE } else { alpha >= SOLID_ALPHA };
            *pixel = if solid { [r, g, b, u8::MAX] } else { [0; 4] };
        }
        Ok(Self { width, height, pixels })
    }

    /// How many pixels are air. Refuses an image that has none.
    pub fn air(&self) -> Result<usize, Refusal> {
        match self.pixels.iter().filter(|pixel| pixel[3] == 0).count() {
            0 => Err(Refusal::invalid(
                "the terrain has no air, so there is no room for a ball: make its background \
                 transparent, or white in an image with no transparency",
            )),
            air => Ok(air),
        }
    }
}

/// `[width, height]`, from the header alone. Refuses what is not a PNG or is too large.
pub fn size(png: &[u8]) -> Result<[u32; 2], Refusal> {
    Ok(reader(png)?.info().size().into())
}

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
