//! Numbers with a unit and a range. One that was parsed is finite and within its range.

use std::{borrow::Cow, fmt, ops::RangeInclusive};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::limits::{
    MAX_BALLS, MAX_EMISSION, MAX_GRAVITY, MAX_SPEED, MAX_TERRAIN_SIDE, MAX_WORLD_SIDE,
};

macro_rules! quantities {
    ($($(#[$meta:meta])* $name:ident($number:ident) in $range:expr;)+) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize)]
        pub struct $name(pub $number);

        impl $name {
            pub const RANGE: RangeInclusive<$number> = $range;
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                from.deserialize_any(Within(Self::RANGE)).map(Self)
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                let (min, max) = Self::RANGE.into_inner();
                json_schema!({ "type": $number::KIND, "minimum": min, "maximum": max })
            }
        }
    )+};
}

quantities! {
    /// A position along one axis, in px. A pointer may stray outside the largest world.
    Coordinate(f64) in -2.0 * MAX_WORLD_SIDE..=2.0 * MAX_WORLD_SIDE;
    /// A velocity along one axis, in px/s. A ball faster than the speed limit is slowed to it.
    Velocity(f64) in -1e12..=1e12;
    /// An angle in radians, clockwise on the screen, whole turns included. At the ends of its range
    /// a tick's turning is lost in rounding, so no ball can turn out of it.
    Angle(f64) in -1e20..=1e20;
    /// An angular velocity in rad/s, clockwise on the screen. A ball whose rim is faster than the
    /// speed limit is slowed to it.
    Spin(f64) in -1e12..=1e12;
    /// A speed in px/s.
    Speed(f64) in 0.0..=MAX_SPEED;
    /// The radius of a ball or a brush, in px.
    Radius(f64) in 0.5..=512.0;
    /// A distance, in px.
    Reach(f64) in 0.0..=4.0 * MAX_WORLD_SIDE;
    Mass(f64) in 1e-6..=1e12;
    /// A rate in 1/s: speed decays as e^(−drag·t).
    Drag(f64) in 0.0..=1_000.0;
    Share(f64) in 0.0..=1.0;
    Restitution(f64) in 0.0..=1.0;
    /// Coulomb's coefficient of friction.
    Friction(f64) in 0.0..=10.0;
    /// A contact resists turning with a torque of up to this × radius × load.
    RollingFriction(f64) in 0.0..=1.0;
    TimeScale(f64) in 0.01..=16.0;
    /// The width or the height of the world, in px.
    Side(f64) in 1.0..=MAX_WORLD_SIDE;
    /// A rate in events a second, where 0 means none.
    Hertz(f64) in 0.0..=1_000.0;
    /// A number of balls. The server's `--max-balls` also applies.
    Count(u64) in 0..=u64::MAX;
    /// How many of its balls an emitter keeps.
    Keep(u64) in 1..=MAX_BALLS as u64;
    /// An emitter's balls a second.
    Rate(f64) in 0.0..=MAX_EMISSION as f64;
    /// A spring's force for each px of stretch.
    Stiffness(f64) in 0.0..=1e12;
    /// A spring's force for each px/s at which it stretches.
    Damping(f64) in 0.0..=1e12;
    /// The height of a line of text, in px.
    TextSize(f64) in 1.0..=4_096.0;
    PixelsPerMeter(f64) in 1e-12..=1e12;
    /// How many balls a part has counted.
    Tally(u64) in 0..=1 << 53;
    /// A force, an impulse or an energy that a part has measured.
    Reading(f64) in -1e100..=1e100;
    Ticks(u64) in 1..=3_600;
    /// A seed for the random numbers. It has 63 bits, because TOML's integers are signed.
    Seed(u64) in 0..=i64::MAX as u64;
    /// A column or row of 32 px tiles.
    TileIndex(u64) in 0..=MAX_TERRAIN_SIDE as u64 / 32 - 1;
}

trait Number: Copy + PartialOrd + fmt::Display {
    const KIND: &str;
    fn from_whole(value: u64) -> Self;
    fn from_float(value: f64) -> Option<Self>;
}

impl Number for f64 {
    const KIND: &str = "number";

    fn from_whole(value: u64) -> Self {
        value as f64
    }

    fn from_float(value: f64) -> Option<Self> {
        Some(value)
    }
}

impl Number for u64 {
    const KIND: &str = "integer";

    fn from_whole(value: u64) -> Self {
        value
    }

    fn from_float(value: f64) -> Option<Self> {
        (value >= 0.0 && value.fract() == 0.0).then_some(value as u64)
    }
}

struct Within<N>(RangeInclusive<N>);

impl<N: Number> Within<N> {
    fn check<E: de::Error>(&self, value: Option<N>, got: impl fmt::Debug) -> Result<N, E> {
        let (min, max) = (self.0.start(), self.0.end());
        let whole = if value.is_none() { "a whole number " } else { "" };
        let error = || format!("must be {whole}between {min} and {max}, got {got:?}");
        value.filter(|value| self.0.contains(value)).ok_or_else(|| E::custom(error()))
    }
}

impl<N: Number> de::Visitor<'_> for Within<N> {
    type Value = N;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "a number between {} and {}", self.0.start(), self.0.end())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<N, E> {
        self.check(Some(N::from_whole(value)), value)
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<N, E> {
        match u64::try_from(value) {
            Ok(value) => self.visit_u64(value),
            Err(_) => self.check(N::from_float(value as f64), value),
        }
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<N, E> {
        self.check(N::from_float(value), value)
    }
}

/// An acceleration `[x, y]`, in px/s².
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<f64>")]
#[schemars(with = "[f64; 2]")]
pub struct Gravity(pub [f64; 2]);

impl TryFrom<Vec<f64>> for Gravity {
    type Error = String;

    fn try_from(numbers: Vec<f64>) -> Result<Self, String> {
        let [x, y] = pair(numbers)?;
        if x.hypot(y) <= MAX_GRAVITY {
            Ok(Self([x, y]))
        } else {
            Err(format!("must be at most {MAX_GRAVITY} px/s² strong, got [{x:?}, {y:?}]"))
        }
    }
}

/// Two numbers, as a list of exactly that length.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<T>")]
#[schemars(with = "[T; 2]", inline)]
pub struct Pair<T>(pub [T; 2]);

impl<T> TryFrom<Vec<T>> for Pair<T> {
    type Error = String;

    fn try_from(list: Vec<T>) -> Result<Self, String> {
        pair(list).map(Self)
    }
}

/// TOML would fill an array from the start of a longer list, and so read `[0, 9,5]` as `[0, 9]`.
pub(crate) fn pair<T>(list: Vec<T>) -> Result<[T; 2], String> {
    list.try_into().map_err(|list: Vec<T>| format!("must be [x, y], got a list of {}", list.len()))
}
