//! Commands: what the window, `ballpit send` and scripts all ask of a sandbox.

mod read;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use self::read::{Object, Read};
use crate::{
    BallId, Color, ErrorCode, Preset, Refusal, Role, Scene,
    ball::{BallFields, ExactBall, Field, SpawnGroup, sparse},
    parse,
    quantity::{
        Coordinate, Gravity, Hertz, Radius, Reach, Restitution, Seed, Speed, Ticks, TimeScale,
    },
    scene::Collision,
    words::words,
};

/// Lists each command once: its name, its fields and the least role that may send it.
macro_rules! commands {
    ($($(#[$meta:meta])* $variant:ident$(($fields:ty))? = $word:literal, $role:ident;)+) => {
        #[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
        #[serde(tag = "cmd")]
        pub enum Command {
            $($(#[$meta])* #[serde(rename = $word)] $variant$(($fields))?,)+
        }

        words! {
            /// A command's name.
            CommandKind { $($variant = $word,)+ }
        }

        impl Command {
            pub fn kind(&self) -> CommandKind {
                match self {
                    $(Self::$variant { .. } => CommandKind::$variant,)+
                }
            }

            fn read(verb: CommandKind, object: &mut Object) -> Result<Self, Refusal> {
                Ok(match verb {
                    $(CommandKind::$variant => Self::$variant$((<$fields>::read(object)?))?,)+
                })
            }
        }

        impl CommandKind {
            pub fn least_role(self) -> Role {
                match self {
                    $(Self::$variant => Role::$role,)+
                }
            }
        }
    };
}

commands! {
    /// Adds balls. With no fields: one ball of the scene's first group.
    Spawn(Spawn) = "spawn", Player;
    /// Kicks balls against gravity. With no fields: one random ball.
    Energize(Energize) = "energize", Player;
    /// Places the scene's balls again. Paint and settings stay.
    Reset(Reset) = "reset", Player;
    Remove(Remove) = "remove", Player;
    Edit(Edit) = "edit", Player;
    /// Pulls a ball toward a point until `release`.
    Grab(Grab) = "grab", Player;
    Release = "release", Player;
    Explode(Explode) = "explode", Player;
    Paint(Stroke) = "paint", Player;
    /// Takes back this connection's last `paint`.
    Undo = "undo", Player;
    /// Shows this connection's pointer in everyone's window.
    Cursor(Pointer) = "cursor", Player;
    ClearPaint = "clear_paint", Host;
    Set(Set) = "set", Host;
    /// Also ends any `step` that is under way.
    Pause = "pause", Host;
    Resume = "resume", Host;
    /// Pauses, then runs some ticks as fast as it can.
    Step(Step) = "step", Host;
    Load(Load) = "load", Host;
    /// Gives the links that let others in.
    Invite = "invite", Host;
    Save = "save", Viewer;
    Get(Get) = "get", Viewer;
    Stats = "stats", Viewer;
    Players = "players", Viewer;
    Subscribe(Subscribe) = "subscribe", Viewer;
}

impl CommandKind {
    /// Whether `role` may send this, where the host lets players use the commands in `allow`.
    pub fn permit(self, role: Role, allow: &[CommandKind]) -> Result<(), Refusal> {
        let least = self.least_role();
        // Letting go and pointing change nothing that a host would want to protect.
        let exempt = matches!(self, Self::Release | Self::Cursor) || least == Role::Viewer;
        let message = if role < least {
            format!("{self} needs the {least} role, and you are a {role}")
        } else if role == Role::Player && !exempt && !allow.contains(&self) {
            format!("the host has switched off {self} for players")
        } else {
            return Ok(());
        };
        Err(Refusal::new(ErrorCode::Forbidden, message))
    }

    /// The commands that `set allow` can switch off, which are all on at the start.
    pub fn switchable() -> Vec<CommandKind> {
        let only_if_allowed = |verb: &CommandKind| {
            verb.least_role() == Role::Player && verb.permit(Role::Player, &[]).is_err()
        };
        Self::ALL.iter().copied().filter(only_if_allowed).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Spawn {
    Exact { balls: Vec<ExactBall> },
    Group(Box<SpawnGroup>),
}

sparse! {
    Energize {
        ids: Vec<BallId>,
        all: bool,
        speed: Speed,
    }
}

sparse! {
    Reset {
        /// A new random one by default.
        seed: Seed,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Remove {
    Ids { ids: Vec<BallId> },
    All { all: bool },
    Within { x: Coordinate, y: Coordinate, radius: Reach },
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Edit {
    /// Each of `balls` has an `id`.
    Each { balls: Vec<BallFields> },
    Alike {
        ids: Vec<BallId>,
        #[serde(flatten)]
        change: BallFields,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grab {
    pub id: BallId,
    pub x: Coordinate,
    pub y: Coordinate,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Explode {
    pub x: Coordinate,
    pub y: Coordinate,
    #[serde(default = "Explode::default_radius")]
    pub radius: Reach,
    /// Added at the centre, and half of it at the rim.
    #[serde(default = "Explode::default_speed")]
    pub speed: Speed,
}

impl Explode {
    fn default_radius() -> Reach {
        Reach(120.0)
    }

    fn default_speed() -> Speed {
        Speed(800.0)
    }
}

/// A line of paint with round ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stroke {
    pub points: Vec<[Coordinate; 2]>,
    #[serde(default = "Stroke::default_radius")]
    pub radius: Radius,
    /// False erases.
    #[serde(default = "Stroke::default_solid")]
    pub solid: bool,
    #[serde(default = "Stroke::default_color")]
    pub color: Color,
    /// Continues this connection's last stroke, so that one `undo` takes back both.
    #[serde(default)]
    pub extend: bool,
}

impl Stroke {
    fn default_radius() -> Radius {
        Radius(6.0)
    }

    fn default_solid() -> bool {
        true
    }

    pub fn default_color() -> Color {
        Color(0x5b4636)
    }
}

sparse! {
    /// With no position, the pointer is hidden.
    Pointer {
        x: Coordinate,
        y: Coordinate,
    }
}

sparse! {
    Set {
        gravity: Gravity,
        restitution: Restitution,
        collision: Collision,
        time_scale: TimeScale,
        /// The commands that players may use.
        allow: Vec<CommandKind>,
    }
}

sparse! {
    Step {
        /// 1 by default.
        ticks: Ticks,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Load {
    Preset { preset: Preset },
    Scene { scene: Box<Scene> },
}

sparse! {
    Get {
        /// All by default.
        ids: Vec<BallId>,
        /// All by default.
        fields: Vec<Field>,
    }
}

sparse! {
    Subscribe {
        /// 0 stops. Every snapshot by default.
        hz: Hertz,
        ids: Vec<BallId>,
        fields: Vec<Field>,
    }
}

/// A command, and the `ref` that its reply echoes.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Request {
    #[serde(flatten)]
    pub command: Command,
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<Ref>,
}

/// Any JSON value, kept as it was written.
pub type Ref = Box<RawValue>;

/// A message that is not a valid command.
#[derive(Debug)]
pub struct Malformed {
    pub reference: Option<Ref>,
    pub refusal: Refusal,
}

impl Request {
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a request has only string keys")
    }

    pub fn parse(text: &str) -> Result<Self, Malformed> {
        let mut object = serde_json::from_str(text).map(Object).map_err(|error| {
            let reason = parse::plain(&error.to_string(), 200);
            let message = format!(r#"send one JSON object, like {{"cmd":"stats"}}: {reason}"#);
            Malformed { reference: None, refusal: Refusal::invalid(message) }
        })?;
        let reference = object.0.remove("ref").map(RawValue::to_owned);
        match object.command() {
            Ok(command) => Ok(Self { command, reference }),
            Err(refusal) => Err(Malformed { reference, refusal }),
        }
    }
}

impl Command {
    /// The message that sends this command.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a command has only string keys")
    }
}
