//! Keeps players apart to the eye: by colour, and by names that cannot pass for a host's.

use ballpit_protocol::{Color, PlayerId};
use unicode_security::skeleton;
use xxhash_rust::xxh3::xxh3_64;

/// Successive multiples of this share of the colour wheel are spread as evenly as any can be.
const GOLDEN_SHARE: f64 = 0.381_966;

/// The first colour of the palette that is free, or else one that follows from `id`.
pub fn free_color(id: PlayerId, is_taken: impl Fn(Color) -> bool) -> Color {
    let hue = (id.0 as f64 * GOLDEN_SHARE).fract();
    let brightest = [215.0, 135.0, 175.0][id.0 as usize % 3];
    let channel = |peak: f64| {
        let distance = ((hue - peak).rem_euclid(1.0) - 0.5).abs();
        (30.0 + (brightest - 30.0) * (6.0 * distance - 1.0).clamp(0.0, 1.0)) as u8
    };
    let Color(own) = Color::from_rgb([0.0, 1.0 / 3.0, 2.0 / 3.0].map(channel));
    let near_own = (0..0x100_0000).map(|step| Color(own ^ step));
    let mut candidates = Color::PALETTE.into_iter().chain(near_own);
    candidates.find(|&color| !is_taken(color)).expect("there are more colours than players")
}

/// Names that look alike have the same likeness, whatever their case, script or punctuation.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Likeness(u64);

impl Likeness {
    pub fn of(name: &str) -> Self {
        let letters = words(name).concat();
        Self(xxh3_64(if letters.is_empty() { name } else { &letters }.as_bytes()))
    }
}

/// Whether the name is the word "host" or has it, in any disguise.
pub fn says_host(name: &str) -> bool {
    let words = words(name);
    words.concat() == "host" || words.iter().any(|word| word == "host")
}

/// The words of a name's skeleton, as Unicode's report 39 defines it, in lower case.
fn words(name: &str) -> Vec<String> {
    // The Hangul fillers count as letters, and show nothing.
    let is_blank = |c: char| matches!(c, '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}');
    let lower = skeleton(&name.replace(is_blank, "")).collect::<String>().to_lowercase();
    // The skeleton of a capital I is an l, so the small letter must be one too.
    let folded: String = skeleton(&lower).map(|c| if c == 'i' { 'l' } else { c }).collect();
    let letters = |word: &str| word.chars().filter(|c| c.is_alphanumeric()).collect();
    folded.split(|c: char| c.is_whitespace() || c.is_ascii_punctuation()).map(letters).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn disguises_of_a_name_are_seen_through() {
        for disguise in ["ms irwin", "Ms. Irwin", "Ms lrwin", "Мs Irwіn", "Ms Ir\u{200b}wín"] {
            assert!(Likeness::of(disguise) == Likeness::of("Ms Irwin"), "{disguise}");
        }
        assert!(Likeness::of("Mr Irwin") != Likeness::of("Ms Irwin"));
        assert!(["HOST", "H0st", "Нost", "h o s t", "Ada (host)"].into_iter().all(says_host));
        assert!(!["Ghost", "Hostel"].into_iter().any(says_host));
    }

    #[test]
    fn ten_thousand_players_get_as_many_colours() {
        let mut taken = HashSet::new();
        for id in (1..=10_000).map(PlayerId) {
            let color = free_color(id, |color| taken.contains(&color));
            assert!(color.0 <= 0xff_ffff && taken.insert(color));
        }
    }
}
