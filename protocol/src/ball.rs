//! Balls as users describe them: one by one, or as a group with random properties.

use std::{borrow::Cow, fmt, marker::PhantomData};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, IntoDeserializer, value::MapAccessDeserializer},
};

use crate::{
    BallId, Color,
    quantity::{Angle, Coordinate, Count, Drag, Mass, Radius, Speed, Spin, Velocity},
    text::Label,
    words::words,
};

words! {
    /// A property of a ball that `get` and `subscribe` can select.
    Field {
        Id = "id",
        X = "x",
        Y = "y",
        Vx = "vx",
        Vy = "vy",
        Angle = "angle",
        Spin = "spin",
        Radius = "radius",
        Mass = "mass",
        Drag = "drag",
        Color = "color",
        Label = "label",
        NearTerrain = "near_terrain",
    }
}

/// A struct whose fields may all be left out, and are not written when they are.
macro_rules! sparse {
    ($(#[$meta:meta])* $name:ident { $($(#[$each:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields, expecting = "an object")]
        pub struct $name {$(
            $(#[$each])*
            #[serde(skip_serializing_if = "Option::is_none")]
            pub $field: Option<$type>,
        )*}
    };
}
pub(crate) use sparse;

sparse! {
    /// Some of a ball's properties: a row of `get`, or the changes of an `edit`.
    BallFields {
        id: BallId,
        x: Coordinate,
        y: Coordinate,
        vx: Velocity,
        vy: Velocity,
        angle: Angle,
        spin: Spin,
        radius: Radius,
        /// The default is the radius squared.
        mass: Mass,
        drag: Drag,
        color: Color,
        label: Label,
        /// Whether its bounding box touches a tile with terrain in it. Ignored as input.
        near_terrain: bool,
    }
}

/// A ball at a given place: `x` and `y` are present. It is given a new id: an `id` here only
/// names it for the links of the same scene.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "BallFields")]
pub struct ExactBall(pub BallFields);

impl TryFrom<BallFields> for ExactBall {
    type Error = &'static str;

    fn try_from(fields: BallFields) -> Result<Self, Self::Error> {
        let placed = fields.x.is_some() && fields.y.is_some();
        placed.then_some(Self(fields)).ok_or("must have an x and a y; a spawn group can do without")
    }
}

sparse! {
    /// Balls whose properties are drawn at random. A random position lands on a free spot.
    SpawnGroup {
        /// The default is 1.
        count: Count,
        x: Choice<Coordinate>,
        y: Choice<Coordinate>,
        vx: Choice<Velocity>,
        vy: Choice<Velocity>,
        /// A speed in a random direction, which is added to `vx` and `vy`.
        speed: Choice<Speed>,
        angle: Choice<Angle>,
        spin: Choice<Spin>,
        radius: Choice<Radius>,
        mass: Choice<Mass>,
        drag: Choice<Drag>,
        color: Choice<Color>,
        label: Label,
        /// This is ignored, so that a row of `get` is a valid group.
        id: BallId,
        /// This is ignored, as `id` is.
        near_terrain: bool,
    }
}

impl SpawnGroup {
    pub fn count(&self) -> u64 {
        self.count.map_or(1, |count| count.0)
    }
}

/// A value, a `[min, max]` range, or `{one_of: […]}`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Choice<T> {
    Value(T),
    Range(T, T),
    /// The list is never empty.
    OneOf {
        one_of: Vec<T>,
    },
}

impl<T> Choice<T> {
    /// The values that are written in it. Whatever is drawn lies between two of them.
    pub fn written(&self) -> Vec<&T> {
        match self {
            Self::Value(value) => vec![value],
            Self::Range(min, max) => vec![min, max],
            Self::OneOf { one_of } => one_of.iter().collect(),
        }
    }
}

impl<'de, T: Deserialize<'de> + PartialOrd> Deserialize<'de> for Choice<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(ChoiceVisitor(PhantomData))
    }
}

/// Dispatches on the shape of the input. An untagged enum would lose the reason for a failure.
struct ChoiceVisitor<T>(PhantomData<T>);

macro_rules! single_value {
    ($($visit:ident($type:ty)),+) => {$(
        fn $visit<E: de::Error>(self, value: $type) -> Result<Self::Value, E> {
            T::deserialize(value.into_deserializer()).map(Choice::Value)
        }
    )+};
}

impl<'de, T: Deserialize<'de> + PartialOrd> de::Visitor<'de> for ChoiceVisitor<T> {
    type Value = Choice<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value, a [min, max] range or {one_of: […]}")
    }

    single_value!(visit_u64(u64), visit_i64(i64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        match (items.next_element()?, items.next_element()?, items.next_element::<T>()?) {
            (Some(min), Some(max), None) if min > max => {
                Err(de::Error::custom("must be [min, max], with the smaller value first"))
            }
            (Some(min), Some(max), None) => Ok(Choice::Range(min, max)),
            _ => Err(de::Error::custom("must be [min, max]; for a list, write {one_of: […]}")),
        }
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct List<T> {
            one_of: Vec<T>,
        }
        let List { one_of } = List::deserialize(MapAccessDeserializer::new(map))?;
        if one_of.is_empty() {
            return Err(de::Error::custom("must list at least one value in one_of"));
        }
        Ok(Choice::OneOf { one_of })
    }
}

impl<T: JsonSchema> JsonSchema for Choice<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("{}Choice", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let value = generator.subschema_for::<T>();
        json_schema!({ "anyOf": [
            value,
            { "type": "array", "items": value, "minItems": 2, "maxItems": 2 },
            {
                "type": "object",
                "properties": { "one_of": { "type": "array", "items": value, "minItems": 1 } },
                "required": ["one_of"],
                "additionalProperties": false,
            },
        ]})
    }
}
