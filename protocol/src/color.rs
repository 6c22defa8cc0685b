//! Colours, written `#rrggbb`.

use std::{borrow::Cow, cmp::Ordering, fmt, str::FromStr};

use bytemuck::{Pod, Zeroable};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

/// A colour as `0xrrggbb`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Color(pub u32);

impl Color {
    /// The colours for balls and players that were given no colour.
    pub const PALETTE: [Self; 8] = [
        Self(0xe4572e),
        Self(0x2e86de),
        Self(0x2fa84f),
        Self(0xf3a712),
        Self(0x9b5de5),
        Self(0x12a5a5),
        Self(0xe84393),
        Self(0x3d5a98),
    ];

    pub fn from_rgb([r, g, b]: [u8; 3]) -> Self {
        Self(u32::from_be_bytes([0, r, g, b]))
    }

    /// This avoids `format!`, which would be a tenth of the time of a large `get`.
    fn hex(self) -> [u8; 7] {
        let digit = |place: usize| b"0123456789abcdef"[(self.0 >> (24 - 4 * place)) as usize % 16];
        std::array::from_fn(|place| if place == 0 { b'#' } else { digit(place) })
    }

    pub fn rgb(self) -> [u8; 3] {
        let [_, rgb @ ..] = self.0.to_be_bytes();
        rgb
    }
}

/// Different colours have no order, so a range may run between any two.
impl PartialOrd for Color {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (self == other).then_some(Ordering::Equal)
    }
}

impl fmt::Display for Color {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(str::from_utf8(&self.hex()).map_err(|_| fmt::Error)?)
    }
}

impl FromStr for Color {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.strip_prefix('#')
            .filter(|digits| digits.len() == 6 && !digits.starts_with('+'))
            .and_then(|digits| u32::from_str_radix(digits, 16).ok())
            .map(Self)
            .ok_or_else(|| {
                format!("must be a colour like \"#e66037\", got {}", crate::parse::quote(text))
            })
    }
}

impl Serialize for Color {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(str::from_utf8(&self.hex()).map_err(ser::Error::custom)?)
    }
}

impl<'de> Deserialize<'de> for Color {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(de::Error::custom)
    }
}

impl JsonSchema for Color {
    fn schema_name() -> Cow<'static, str> {
        "Color".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "pattern": "^#[0-9a-fA-F]{6}$" })
    }
}
