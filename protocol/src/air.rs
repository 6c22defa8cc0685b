//! Colour keying: which colour counts as air in a terrain image with no transparency.

use crate::Color;

pub const WHITE: Color = Color(0xffffff);
pub const MAGENTA: Color = Color(0xff00ff);
const NAMES: [(&str, Color); 3] = [("white", WHITE), ("magenta", MAGENTA), ("black", Color(0))];

/// A pixel is air if each of its channels is within this of the air colour's.
const TOLERANCE: u8 = 15;

#[inline]
pub(crate) fn matches([r, g, b]: [u8; 3], air: [u8; 3]) -> bool {
    r.abs_diff(air[0]).max(g.abs_diff(air[1])).max(b.abs_diff(air[2])) <= TOLERANCE
}

/// Reads `--air`. A shell takes `#` for the start of a comment, so it may be left out.
pub fn parse_flag(text: &str) -> Result<Color, &'static str> {
    let named = NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    let hex = || format!("#{}", text.strip_prefix('#').unwrap_or(text)).parse().ok();
    let color = named.map(|&(_, color)| color).or_else(hex);
    color.ok_or("give white, black, magenta or six hex digits, like 87ceeb")
}

/// A colour as users are told it, like `white (#ffffff)`.
pub(crate) fn name(air: Color) -> String {
    let named = NAMES.iter().find(|(_, color)| *color == air);
    named.map_or(air.to_string(), |(name, _)| format!("{name} ({air})"))
}

/// What loading an image tells the user, so that a wrong guess does not go unnoticed.
pub fn report(air: Color) -> String {
    format!("took {} for air: choose another colour with --air, or with air in a scene", name(air))
}
