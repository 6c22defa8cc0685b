//! Numbers as the user reads and types them, in the scene's units.
//!
//! The server knows only px. A scene with `pixels_per_meter` is shown in SI units.

use ballpit_protocol::{quantity::Mass, stream::RoomSettings};

/// A number that takes more characters than this is rounded for show.
const MAX_EXACT_LENGTH: usize = 7;
/// A field shows this many characters.
const MAX_LENGTH: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dimension {
    /// A count or a ratio.
    None,
    Length,
    Speed,
    Acceleration,
    Mass,
    Momentum,
    Force,
    Energy,
    Stiffness,
    Damping,
    Spin,
    Rate,
}

#[derive(Clone, Copy, Default)]
pub struct Units {
    pixels_per_meter: Option<f64>,
}

impl Units {
    pub fn of(settings: &RoomSettings) -> Self {
        Self { pixels_per_meter: settings.pixels_per_meter }
    }

    /// The mass for new balls that are not like the scene's own. With none, the server takes the
    /// square of the radius in px, which in kg would make a marble weigh as much as a person.
    pub fn usual_mass(self) -> Option<Mass> {
        self.pixels_per_meter.map(|_| Mass(1.0))
    }

    /// The power of length in a dimension, and its unit with and without metres.
    fn table(dimension: Dimension) -> (i32, [&'static str; 2]) {
        match dimension {
            Dimension::None => (0, ["", ""]),
            Dimension::Length => (1, ["m", "px"]),
            Dimension::Speed => (1, ["m/s", "px/s"]),
            Dimension::Acceleration => (1, ["m/s²", "px/s²"]),
            Dimension::Mass => (0, ["kg", ""]),
            Dimension::Momentum => (1, ["kg·m/s", "mass·px/s"]),
            Dimension::Force => (1, ["N", "mass·px/s²"]),
            Dimension::Energy => (2, ["J", "mass·px²/s²"]),
            Dimension::Stiffness => (0, ["N/m", "mass/s²"]),
            Dimension::Damping => (0, ["kg/s", "mass/s"]),
            Dimension::Spin => (0, ["rad/s", "rad/s"]),
            Dimension::Rate => (0, ["1/s", "1/s"]),
        }
    }

    pub fn symbol(self, dimension: Dimension) -> &'static str {
        Self::table(dimension).1[usize::from(self.pixels_per_meter.is_none())]
    }

    /// How much of the server's unit makes one of the user's.
    pub fn factor(self, dimension: Dimension) -> f64 {
        self.pixels_per_meter.unwrap_or(1.0).powi(Self::table(dimension).0)
    }

    /// One of the server's values, with its unit.
    pub fn text(self, value: f64, dimension: Dimension) -> String {
        format!("{} {}", number(value / self.factor(dimension)), self.symbol(dimension))
    }
}

/// The value itself if that is short, and else as many of its first five digits as fit a field.
pub fn number(value: f64) -> String {
    let exact = (value + 0.0).to_string();
    if exact.len() <= MAX_EXACT_LENGTH {
        return exact;
    }
    let with_digits = |digits: usize| match value.abs() {
        1e-3..1e7 => rounded(value, digits).to_string(),
        _ => format!("{:e}", rounded(value, digits.min(3))),
    };
    let mut texts = (2..=5).rev().map(with_digits);
    texts.find(|text| text.len() <= MAX_LENGTH).unwrap_or_else(|| with_digits(1))
}

/// Rounds to this many significant digits.
pub fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// Reads what was typed, with a decimal point or a decimal comma.
pub fn parse(text: &str) -> Result<f64, String> {
    let plain = text.trim().replace(',', ".").replace('−', "-");
    let value = plain.parse().ok().filter(|value: &f64| value.is_finite());
    value.ok_or_else(|| format!("type a number, like 2.5 or 1e-3, and not \"{}\"", text.trim()))
}

/// Three digits and a metric prefix: `12.3 k`. A small number has an exponent instead, because the
/// prefix `m` would be read as metres.
pub fn metric(value: f64) -> String {
    let magnitude = value.abs() / 0.9995;
    match magnitude {
        ..1e-10 => return "0 ".into(),
        ..0.01 => return format!("{value:.2e} "),
        _ => {}
    }
    let thousands = (magnitude.log10() / 3.0).floor().clamp(0.0, 6.0) as i32;
    let scaled = value / 1e3_f64.powi(thousands);
    let decimals = [0.9995, 9.995, 99.95].iter().filter(|&&limit| scaled.abs() < limit).count();
    format!("{scaled:.decimals$} {}", ["", "k", "M", "G", "T", "P", "E"][thousands as usize])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_for_people() {
        let values = [0.999, 36.0, -0.0, 123.456_789, 1e12, -2.5e-9].map(number);
        assert_eq!(values, ["0.999", "36", "0", "123.46", "1e12", "-2.5e-9"]);
        let values = [-0.098_758_1, -0.001_234_5, -1.234e-11].map(number);
        assert_eq!(values, ["-0.09876", "-0.00123", "-1.2e-11"]);
        let values = [0.0, 0.25, 0.002, 12.34, 999.9, -45_600.0, 7.891e9].map(metric);
        assert_eq!(values, ["0 ", "0.250 ", "2.00e-3 ", "12.3 ", "1.00 k", "-45.6 k", "7.89 G"]);
    }

    #[test]
    fn only_a_finite_number_is_read() {
        assert_eq!([" 9,81 ", "−2", "1e3"].map(parse), [Ok(9.81), Ok(-2.0), Ok(1e3)]);
        assert!(["", "fast", "inf", "NaN", "1,000.5"].iter().all(|text| parse(text).is_err()));
    }

    #[test]
    fn a_scene_with_a_scale_is_shown_in_si_units() {
        let units = Units { pixels_per_meter: Some(100.0) };
        assert_eq!(units.text(981.0, Dimension::Acceleration), "9.81 m/s²");
        assert_eq!(units.text(20_000.0, Dimension::Energy), "2 J");
        assert_eq!(Units::default().text(981.0, Dimension::Speed), "981 px/s");
    }
}
