//! The layer of paint above the terrain image, held tile by tile.

use std::{collections::BTreeMap, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{
    Color,
    quantity::{TileIndex, pair},
};

/// The side of a tile, in px.
pub const TILE: u32 = 32;

/// The pixels of one tile: bit `i` of element `j` is column `i` of row `j`.
pub type Mask = [u32; TILE as usize];

/// A tile's row and column. The largest terrain has 256 of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TileKey {
    pub y: u8,
    pub x: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Ink {
    /// Air, whatever the image has there.
    Erase,
    Solid(Color),
}

/// The pixels of one tile that have one ink. A tile's marks don't overlap.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub ink: Ink,
    pub mask: Mask,
}

pub(crate) type Row = BTreeMap<u8, Arc<[Mark]>>;

/// The paint layer is copy-on-write, so cloning and comparing cost only as much as has changed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Paint {
    pub(crate) rows: Arc<BTreeMap<u8, Arc<Row>>>,
}

impl Paint {
    /// A tile's marks, which are none where nothing is painted.
    pub fn marks(&self, key: TileKey) -> &[Mark] {
        self.rows.get(&key.y).and_then(|row| row.get(&key.x)).map_or(&[], |marks| marks)
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn set(&mut self, key: TileKey, marks: Vec<Mark>) {
        let rows = Arc::make_mut(&mut self.rows);
        let row = Arc::make_mut(rows.entry(key.y).or_default());
        if marks.is_empty() {
            row.remove(&key.x);
        } else {
            row.insert(key.x, marks.into());
        }
        if row.is_empty() {
            rows.remove(&key.y);
        }
    }

    pub fn tiles(&self) -> impl Iterator<Item = (TileKey, &[Mark])> {
        self.rows
            .iter()
            .flat_map(|(&y, row)| row.iter().map(move |(&x, marks)| (TileKey { y, x }, &**marks)))
    }

    /// The tiles that may differ from `before`, those that are now bare included.
    pub fn changed_since(&self, before: &Self) -> Vec<TileKey> {
        if Arc::ptr_eq(&self.rows, &before.rows) {
            return Vec::new();
        }
        let bare = Arc::default();
        let mut changed = Vec::new();
        for y in unshared(&self.rows, &before.rows) {
            let [now, then] = [self, before].map(|paint| paint.rows.get(&y).unwrap_or(&bare));
            changed.extend(unshared(now, then).map(|x| TileKey { y, x }));
        }
        changed
    }

    pub fn to_saved(&self) -> Vec<SavedMark> {
        let save = |key: TileKey, mark: &Mark| SavedMark {
            tile: [key.x, key.y].map(|index| TileIndex(index.into())),
            color: match mark.ink {
                Ink::Erase => None,
                Ink::Solid(color) => Some(color),
            },
            mask: mark.mask,
        };
        self.tiles().flat_map(|(key, marks)| marks.iter().map(move |m| save(key, m))).collect()
    }
}

/// The keys at which two maps don't hold the very same value.
fn unshared<'a, T: ?Sized>(
    a: &'a BTreeMap<u8, Arc<T>>,
    b: &'a BTreeMap<u8, Arc<T>>,
) -> impl Iterator<Item = u8> {
    let changed = a.iter().filter(|(key, a)| b.get(key).is_none_or(|b| !Arc::ptr_eq(a, b)));
    changed.map(|(key, _)| key).chain(b.keys().filter(|key| !a.contains_key(key))).copied()
}

/// A mark in a saved scene.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SavedMark {
    /// `[column, row]` of a 32 × 32 px tile.
    #[serde(deserialize_with = "read_tile")]
    tile: [TileIndex; 2],
    /// Absent where the terrain is erased.
    #[serde(skip_serializing_if = "Option::is_none")]
    color: Option<Color>,
    /// In base64, the tile's rows from the top, each a little-endian 32-bit number whose lowest
    /// bit is the leftmost pixel.
    #[serde(serialize_with = "write_mask", deserialize_with = "read_mask")]
    #[schemars(with = "String")]
    mask: Mask,
}

impl SavedMark {
    pub fn restore(&self) -> (TileKey, Mark) {
        let [x, y] = self.tile.map(|index| index.0 as u8);
        (TileKey { y, x }, Mark { ink: self.color.map_or(Ink::Erase, Ink::Solid), mask: self.mask })
    }
}

fn read_tile<'de, D: Deserializer<'de>>(from: D) -> Result<[TileIndex; 2], D::Error> {
    pair(Vec::deserialize(from)?).map_err(de::Error::custom)
}

fn write_mask<S: Serializer>(mask: &Mask, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&BASE64_STANDARD.encode(mask.map(u32::to_le_bytes).as_flattened()))
}

fn read_mask<'de, D: Deserializer<'de>>(from: D) -> Result<Mask, D::Error> {
    let bytes = BASE64_STANDARD.decode(String::deserialize(from)?).ok();
    let mask = bytes.and_then(|bytes| bytemuck::try_pod_read_unaligned::<Mask>(&bytes).ok());
    mask.map(|mask| mask.map(u32::from_le))
        .ok_or_else(|| de::Error::custom("must be 128 bytes in base64"))
}
