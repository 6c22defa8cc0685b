//! A part as users write it, and the checks that make a [`Part`] of that.

use std::{f64::consts::PI, fmt, sync::Arc};

use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, IntoDeserializer, value::SeqAccessDeserializer},
};

use super::{Anchor, Design, Emitter, Link, LinkKind, Part, PartKind, Show, Text, Wall, Zone};
use crate::{
    BallId, Color, Refusal,
    ball::SpawnGroup,
    limits::{MAX_EMITTER_BYTES, MAX_PARTS, MAX_SPEED},
    parse::{self, Object},
    quantity::{
        Coordinate, Damping, Keep, Pair, Radius, Rate, Reach, Reading, Share, Spin, Stiffness,
        Tally, TextSize, Velocity,
    },
    text::{Caption, Label, PartName},
};

const DEFAULT_KEEP: u64 = 1_000;
const DEFAULT_WALL_RADIUS: f64 = 4.0;
const DEFAULT_TEXT_SIZE: f64 = 24.0;

/// Makes [`PartFields`] from a table of the settings, each with the kinds that have it, and of the
/// readings.
macro_rules! part_fields {
    (
        settings { $($(#[$meta:meta])* $field:ident: $type:ty [$($kind:ident),+],)+ }
        readings { $($(#[$about:meta])* $reading:ident: $value:ty,)+ }
    ) => {
        /// A part, or the changes to the part of this name. `build` ignores the readings.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, expecting = "an object")]
        pub struct PartFields {
            pub name: PartName,
            #[serde(skip_serializing_if = "Option::is_none")]
            pub kind: Option<PartKind>,
            $(
                $(#[$meta])*
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $field: Option<$type>,
            )+
            $(
                $(#[$about])*
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $reading: Option<$value>,
            )+
        }

        impl PartFields {
            pub fn named(name: PartName) -> Self {
                Self { name, kind: None, $($field: None,)+ $($reading: None,)+ }
            }

            /// Takes each setting that is missing from `old`, if a part of `kind` has it.
            fn fill_from(&mut self, old: Self, kind: PartKind) {
                $(if matches!(kind, $(PartKind::$kind)|+) {
                    self.$field = self.$field.take().or(old.$field);
                })+
            }

            /// Each setting's name, whether it is given, and whether a part of `kind` has it.
            fn settings(&self, kind: PartKind) -> impl Iterator<Item = (&str, bool, bool)> {
                [$((
                    stringify!($field),
                    self.$field.is_some(),
                    matches!(kind, $(PartKind::$kind)|+),
                )),+].into_iter()
            }
        }
    };
}

part_fields! {
    settings {
        x: Extent [Zone, Text],
        y: Extent [Zone, Text],
        /// Whether the zone removes each ball that enters.
        drain: bool [Zone],
        /// The default is `entered` for a drain, and otherwise `inside`.
        show: Show [Zone],
        rate: Rate [Emitter],
        /// What the emitter's balls are like. Its `count` is ignored.
        spawn: Arc<SpawnGroup> [Emitter],
        /// Past this many of the emitter's balls, the oldest goes. The default is 1,000.
        keep: Keep [Emitter],
        from: Pair<Coordinate> [Wall],
        to: Pair<Coordinate> [Wall],
        radius: Radius [Wall],
        velocity: Pair<Velocity> [Wall],
        /// The distance after which the wall turns back. With 0 it never does.
        range: Reach [Wall],
        /// How much of `range` the wall has covered since it last turned.
        travelled: Reach [Wall],
        spin: Spin [Wall],
        a: End [Rod, Rope, Spring],
        b: End [Rod, Rope, Spring],
        /// The default is the present distance between the ends.
        length: Reach [Rod, Rope, Spring],
        stiffness: Stiffness [Spring],
        damping: Damping [Spring],
        text: Caption [Text],
        size: TextSize [Text],
        color: Color [Zone, Emitter, Wall, Rod, Rope, Spring, Text],
    }
    readings {
        inside: Tally,
        entered: Tally,
        /// That of the balls inside the zone.
        kinetic_energy: Reading,
        /// The labels of the first labelled balls that entered the zone, in order.
        order: Vec<Label>,
        emitted: Tally,
        /// The momentum that the wall has taken from balls.
        impulse: Pair<Reading>,
        /// The force with which the link pulls. It is negative when it pushes.
        tension: Reading,
    }
}

/// Where a part lies along one axis: a text at a number, and a zone from one number to another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Extent {
    At(Coordinate),
    Between(Pair<Coordinate>),
}

/// An end of a link: a ball's id, or a point `[x, y]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum End {
    Ball(BallId),
    Point(Pair<Coordinate>),
}

/// Dispatches on the shape of the input. An untagged enum would lose the reason for a failure.
macro_rules! number_or_pair {
    ($type:ident { $number:ident, $pair:ident }, $expecting:literal) => {
        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                struct Shape;

                impl<'de> de::Visitor<'de> for Shape {
                    type Value = $type;

                    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                        f.write_str($expecting)
                    }

                    number_or_pair!($type::$number: visit_u64(u64), visit_i64(i64), visit_f64(f64));

                    fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<$type, A::Error> {
                        Pair::deserialize(SeqAccessDeserializer::new(list)).map($type::$pair)
                    }
                }
                from.deserialize_any(Shape)
            }
        }
    };
    ($type:ident::$number:ident: $($visit:ident($value:ty)),+) => {$(
        fn $visit<E: de::Error>(self, value: $value) -> Result<$type, E> {
            Deserialize::deserialize(value.into_deserializer()).map($type::$number)
        }
    )+};
}

number_or_pair!(Extent { At, Between }, "a number or [min, max]");
number_or_pair!(End { Ball, Point }, "a ball's id or a point [x, y]");

/// A list that is refused as soon as it is longer than a room's limit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct PartList(#[schemars(length(max = MAX_PARTS))] pub Vec<PartFields>);

impl PartList {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<'de> Deserialize<'de> for PartList {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let parts = parse::at_most(MAX_PARTS, "parts", from)?;
        Ok(Self(parts.into_iter().map(|Object(part)| part).collect()))
    }
}

/// What a saved file holds of a part beyond its fields: what it is in the middle of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object")]
pub struct PartProgress {
    pub name: PartName,
    /// How much of an emitter's next ball is due.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub due: Option<Share>,
    /// An emitter's balls that are still there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub balls: Vec<BallId>,
    /// Where a wall's ends are, while it is on its way to its `from` and `to`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ends: Option<Pair<Pair<Coordinate>>>,
}

impl PartFields {
    /// The part that these fields describe, or that they change `old` into.
    pub fn to_part(&self, old: Option<&Part>) -> Result<Part, Refusal> {
        let kind = self.kind.or(old.map(|old| old.design.kind())).ok_or_else(|| {
            let kinds: Vec<_> = PartKind::ALL.iter().map(|kind| kind.name()).collect();
            Refusal::invalid(format!("a new part needs a kind: {}", kinds.join(", ")))
        })?;
        if let Some((field, ..)) = self.settings(kind).find(|&(_, given, has)| given && !has) {
            let own: Vec<_> = self.settings(kind).filter(|it| it.2).map(|it| it.0).collect();
            let own = own.join(", ");
            return Err(Refusal::invalid(format!("{kind}s have no {field}; they have {own}")));
        }
        let mut fields = self.clone();
        if let Some(old) = old.map(Part::to_fields) {
            let is_sent_off = fields.velocity.is_some_and(|new| Some(new) != old.velocity);
            fields.travelled = fields.travelled.or(is_sent_off.then_some(Reach(0.0)));
            fields.fill_from(old, kind);
        }
        let design = match kind {
            PartKind::Zone => Design::Zone(fields.zone()?),
            PartKind::Emitter => Design::Emitter(fields.emitter()?),
            PartKind::Wall => Design::Wall(fields.wall()?),
            PartKind::Rod => Design::Link(fields.link(LinkKind::Rod)?),
            PartKind::Rope => Design::Link(fields.link(LinkKind::Rope)?),
            PartKind::Spring => Design::Link(fields.link(LinkKind::Spring {
                stiffness: required(fields.stiffness, "stiffness")?.0,
                damping: fields.damping.map_or(0.0, |damping| damping.0),
            })?),
            PartKind::Text => Design::Text(fields.caption()?),
        };
        Ok(Part { name: fields.name, color: fields.color, design })
    }

    fn zone(&self) -> Result<Zone, Refusal> {
        let side = |extent, axis| match required(extent, axis)? {
            Extent::Between(Pair([min, max])) if min <= max => Ok([min.0, max.0]),
            _ => Err(Refusal::invalid(format!(
                "{axis} must be [min, max], with the smaller value first"
            ))),
        };
        let ([left, right], [top, bottom]) = (side(self.x, "x")?, side(self.y, "y")?);
        let drain = self.drain.unwrap_or(false);
        let show = self.show.unwrap_or(Show::usual(drain));
        Ok(Zone { min: [left, top], max: [right, bottom], drain, show })
    }

    fn emitter(&self) -> Result<Emitter, Refusal> {
        let spawn = self.spawn.clone().unwrap_or_default();
        let bytes = serde_json::to_vec(&spawn).map_or(0, |json| json.len());
        if bytes > MAX_EMITTER_BYTES {
            return Err(Refusal::limit(format!(
                "spawn is limited to {MAX_EMITTER_BYTES} bytes of JSON, got {bytes}: \
                 shorten its one_of lists"
            )));
        }
        let keep = self.keep.map_or(DEFAULT_KEEP, |keep| keep.0);
        Ok(Emitter { rate: required(self.rate, "rate")?.0, spawn, keep })
    }

    fn wall(&self) -> Result<Wall, Refusal> {
        let range = self.range.map_or(0.0, |range| range.0);
        let wall = Wall {
            from: point(required(self.from, "from")?),
            to: point(required(self.to, "to")?),
            radius: self.radius.map_or(DEFAULT_WALL_RADIUS, |radius| radius.0),
            velocity: self.velocity.map_or([0.0; 2], |Pair(pair)| pair.map(|along| along.0)),
            range,
            travelled: self.travelled.map_or(0.0, |travelled| travelled.0).min(range),
            spin: self.spin.map_or(0.0, |spin| spin.0),
        };
        // A wall that has turned a little may have grown by a rounding error.
        if wall.top_speed() > MAX_SPEED * (1.0 + 1e-9) {
            return Err(Refusal::invalid(format!(
                "velocity and spin must move no end of a wall faster than {MAX_SPEED} px/s, \
                 got {:.0}",
                wall.top_speed()
            )));
        }
        Ok(wall)
    }

    fn link(&self, kind: LinkKind) -> Result<Link, Refusal> {
        let ends = [required(self.a, "a")?, required(self.b, "b")?].map(|end| match end {
            End::Ball(id) => Anchor::Ball(id),
            End::Point(pair) => Anchor::Point(point(pair)),
        });
        match ends {
            [Anchor::Point(_), Anchor::Point(_)] => {
                Err(Refusal::invalid("a or b must be a ball's id; both are points"))
            }
            [a, b] if a == b => Err(Refusal::invalid("a and b must not be the same ball")),
            _ => Ok(Link { ends, length: self.length.map(|length| length.0), kind }),
        }
    }

    fn caption(&self) -> Result<Text, Refusal> {
        let place = |extent, axis| match required(extent, axis)? {
            Extent::At(at) => Ok(at.0),
            Extent::Between(_) => Err(Refusal::invalid(format!("{axis} must be one number"))),
        };
        Ok(Text {
            position: [place(self.x, "x")?, place(self.y, "y")?],
            text: required(self.text.clone(), "text")?,
            size: self.size.map_or(DEFAULT_TEXT_SIZE, |size| size.0),
        })
    }
}

impl Show {
    fn usual(drain: bool) -> Self {
        if drain { Self::Entered } else { Self::Inside }
    }
}

impl Wall {
    /// No point on its line moves faster than this, in px/s.
    pub fn top_speed(&self) -> f64 {
        self.velocity[0].hypot(self.velocity[1]) + self.spin.abs() * self.length() / 2.0
    }

    pub fn area(&self) -> f64 {
        self.radius * (2.0 * self.length() + PI * self.radius)
    }

    fn length(&self) -> f64 {
        (self.to[0] - self.from[0]).hypot(self.to[1] - self.from[1])
    }
}

impl Part {
    /// Its settings, from which [`PartFields::to_part`] makes the same part.
    pub fn to_fields(&self) -> PartFields {
        let pair = |point: [f64; 2]| Pair(point.map(Coordinate));
        let kind = Some(self.design.kind());
        let blank = PartFields { kind, color: self.color, ..PartFields::named(self.name.clone()) };
        match &self.design {
            &Design::Zone(Zone { min, max, drain, show }) => {
                let [x, y] = [0, 1].map(|axis| Some(Extent::Between(pair([min[axis], max[axis]]))));
                let show = Some(show).filter(|&show| show != Show::usual(drain));
                PartFields { x, y, drain: Some(drain), show, ..blank }
            }
            Design::Emitter(Emitter { rate, spawn, keep }) => PartFields {
                rate: Some(Rate(*rate)),
                spawn: Some(spawn.clone()),
                keep: Some(Keep(*keep)),
                ..blank
            },
            Design::Wall(wall) => PartFields {
                from: Some(pair(wall.from)),
                to: Some(pair(wall.to)),
                radius: Some(Radius(wall.radius)),
                velocity: Some(Pair(wall.velocity.map(Velocity))),
                range: Some(Reach(wall.range)),
                travelled: Some(Reach(wall.travelled)),
                spin: Some(Spin(wall.spin)),
                ..blank
            },
            &Design::Link(Link { ends, length, kind }) => {
                let [a, b] = ends.map(|end| match end {
                    Anchor::Ball(id) => Some(End::Ball(id)),
                    Anchor::Point(point) => Some(End::Point(pair(point))),
                });
                let (stiffness, damping) = match kind {
                    LinkKind::Spring { stiffness, damping } => {
                        (Some(Stiffness(stiffness)), Some(Damping(damping)))
                    }
                    LinkKind::Rod | LinkKind::Rope => (None, None),
                };
                PartFields { a, b, length: length.map(Reach), stiffness, damping, ..blank }
            }
            Design::Text(Text { position, text, size }) => {
                let [x, y] = position.map(|at| Some(Extent::At(Coordinate(at))));
                PartFields { x, y, text: Some(text.clone()), size: Some(TextSize(*size)), ..blank }
            }
        }
    }
}

fn point(Pair(pair): Pair<Coordinate>) -> [f64; 2] {
    pair.map(|along| along.0)
}

fn required<T>(value: Option<T>, field: &str) -> Result<T, Refusal> {
    value.ok_or_else(|| Refusal::invalid(format!("{field} is missing")))
}
