//! A terrain image: the file that clients get, and what is solid in it.

use std::sync::Arc;

use ballpit_protocol::{Refusal, image::TerrainMask};
use bytes::Bytes;

pub struct Landscape {
    pub png: Arc<Bytes>,
    pub mask: TerrainMask,
}

impl Landscape {
    /// Decodes `png`, unless its `mask` is known already.
    pub fn new(png: Bytes, mask: Option<TerrainMask>) -> Result<Self, Refusal> {
        let mask = mask.map_or_else(|| TerrainMask::decode(&png), Ok)?;
        Ok(Self { png: Arc::new(png), mask })
    }
}
