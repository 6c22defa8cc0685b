//! Commands: what the window, `ballpit send` and scripts all ask of a sandbox.
//!
//! To add one, give it a line in the table below and a handler in the server. Its fields go in
//! `fields`, and any rule that holds between them in `read`.

mod fields;
mod hosting;
mod read;

use std::borrow::Cow;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

use self::read::{Read, UnreadFields};
pub use self::{fields::*, hosting::*};
use crate::{
    BallId, ErrorCode, Refusal, Role,
    cost::{Cost, RoomSize},
    limits::check_object_count,
    npy::{self, EditArray},
    parse,
    part::PartFields,
    words::words,
};

/// Who may send a command.
#[derive(Clone, Copy, PartialEq)]
enum Senders {
    Everyone,
    /// Players and hosts. The command changes nothing that a host would want to protect.
    Players,
    /// Hosts, and players unless the host has left the command out of `set allow`.
    AllowedPlayers,
    Hosts,
}

/// What a command sets outright. It leaves no trace of an earlier one with the same target, which
/// therefore need not run if it is still waiting.
#[derive(Clone, Copy, PartialEq)]
pub enum UpdateTarget {
    Cursor,
    Grab(BallId),
}

/// Makes [`Command`] and [`CommandKind`] from a table with one line for each command: its fields,
/// its name, who may send it, what it costs in a room of the given size, and any [`UpdateTarget`].
macro_rules! commands {
    (
        |$room:ident|
        $(
            $(#[$meta:meta])*
            $variant:ident$(($binding:tt: $fields:ty))? = $word:literal, $senders:ident, $cost:expr $(, updates $target:expr)?;
        )+
    ) => {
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

            #[allow(unused_variables, reason = "a line may need its fields only for its target")]
            pub fn cost(&self, $room: &RoomSize) -> Cost {
                match self {
                    $(Self::$variant$(($binding))? => $cost,)+
                }
            }

            #[allow(unused_variables, reason = "a line may need its fields only for its cost")]
            pub fn update_target(&self) -> Option<UpdateTarget> {
                match self {
                    $(Self::$variant$(($binding))? => None$(.or(Some($target)))?,)+
                }
            }

            fn read(kind: CommandKind, fields: &mut UnreadFields) -> Result<Self, Refusal> {
                Ok(match kind {
                    $(CommandKind::$variant => Self::$variant$((<$fields>::read(fields)?))?,)+
                })
            }
        }

        impl CommandKind {
            fn senders(self) -> Senders {
                match self {
                    $(Self::$variant => Senders::$senders,)+
                }
            }
        }
    };
}

commands! {
    |room|
    /// Adds balls. With no fields: one ball of the scene's first group.
    Spawn(spawn: Undoable<Spawn>) = "spawn", AllowedPlayers,
        spawn.action.cost();
    /// Kicks balls against gravity. With no fields: one random ball.
    Energize(energize: Energize) = "energize", AllowedPlayers,
        Cost::changing(energize.count(room)).replying_ids(energize.count(room))
            .listing::<BallId>(energize.ids.as_ref().map_or(0, Vec::len));
    /// Places the scene's balls and parts again. Paint and settings stay.
    Reset(_: Reset) = "reset", AllowedPlayers,
        Cost::resetting(room);
    Remove(remove: Undoable<Remove>) = "remove", AllowedPlayers, remove.action.cost(room);
    Edit(edit: Undoable<Edit>) = "edit", AllowedPlayers, edit.action.cost();
    /// Pulls a ball toward a point until `release`.
    Grab(grab: Grab) = "grab", AllowedPlayers, Cost::SMALL, updates UpdateTarget::Grab(grab.id);
    Release(_: Release) = "release", Players, Cost::SMALL;
    Explode(_: Explode) = "explode", AllowedPlayers,
        Cost::scanning(room.balls).replying_ids(room.balls);
    Paint(stroke: Stroke) = "paint", AllowedPlayers, stroke.cost();
    /// Adds each part, or changes the given fields of the part of that name.
    Build(build: Undoable<Build>) = "build", AllowedPlayers,
        Cost::building(build.action.parts.0.len(), room)
            .listing::<PartFields>(build.action.weight());
    /// Takes back the sender's last change to paint or parts.
    Undo(undo: Undo) = "undo", AllowedPlayers, undo.cost(room);
    /// Reverses the sender's last `undo`. Players may use it whenever they may use that.
    Redo = "redo", Players, Cost::undoing(true, room);
    /// Shows the sender's pointer in everyone's window.
    Cursor(_: Pointer) = "cursor", Players, Cost::SMALL, updates UpdateTarget::Cursor;
    ClearPaint = "clear_paint", Hosts, Cost::repainting(room.paint_marks);
    Set(_: Set) = "set", Hosts, Cost::scanning(room.balls);
    /// Also ends any `step` that is under way.
    Pause = "pause", Hosts, Cost::SMALL;
    Resume = "resume", Hosts, Cost::SMALL;
    /// Pauses, then runs some ticks as fast as it can.
    Step(step: Step) = "step", Hosts, step.cost(room);
    Load(_: Load) = "load", Hosts,
        Cost::changing(room.max_balls).replying_ids(room.max_balls).slow_to_prepare(true);
    /// Keeps this moment, for `rewind`.
    Mark(_: Mark) = "mark", Hosts, Cost::scanning(room.balls);
    /// Restores an earlier moment exactly, and pauses.
    Rewind(_: Rewind) = "rewind", Hosts, Cost::changing(room.balls);
    /// Lists the marks, and says how many ticks can be rewound.
    History = "history", Everyone, Cost::SMALL;
    /// Gives the links that let others in.
    Invite(_: InviteOptions) = "invite", Hosts, Cost::SMALL;
    /// Lets others into a server that listens only on loopback. For a host of `main`.
    Share(_: Share) = "share", Hosts, Cost::SMALL;
    /// For a host of `main`, as the next two are.
    OpenRoom(_: OpenRoom) = "open_room", Hosts, Cost::SMALL;
    CloseRoom(_: CloseRoom) = "close_room", Hosts, Cost::SMALL;
    Rooms = "rooms", Hosts, Cost::SMALL;
    /// Also lets a player who was kicked come back.
    SetRole(_: SetRole) = "set_role", Hosts, Cost::SMALL;
    /// Closes a player's connections, and refuses their key.
    Kick(_: Kick) = "kick", Hosts, Cost::SMALL;
    Rename(_: Rename) = "rename", Everyone, Cost::scanning(room.players);
    Save = "save", Everyone, Cost::saving(room);
    Get(get: Get) = "get", Everyone, get.cost(room);
    /// Lists the parts as they stand, with their readings.
    Parts(parts: Parts) = "parts", Everyone,
        Cost::listing_parts(parts.names.as_ref().map_or(room.parts, Vec::len), room);
    Stats = "stats", Everyone, Cost::measuring(room);
    Players = "players", Everyone, Cost::listing_players(room.players);
    /// Sends an event for each ball that enters a zone, or for each impact.
    Listen(listen: Listen) = "listen", Everyone,
        Cost::changing(listen.ids.as_ref().map_or(0, Vec::len));
    Subscribe(subscribe: Subscribe) = "subscribe", Everyone,
        Cost::changing(subscribe.ids.as_ref().map_or(0, Vec::len));
}

impl CommandKind {
    pub fn least_role(self) -> Role {
        match self.senders() {
            Senders::Everyone => Role::Viewer,
            Senders::Players | Senders::AllowedPlayers => Role::Player,
            Senders::Hosts => Role::Host,
        }
    }

    /// Whether `role` may send this, where the host lets players use the commands in `allow`.
    pub fn permit(self, role: Role, allow: &[CommandKind]) -> Result<(), Refusal> {
        let least = self.least_role();
        let switch = if self == Self::Redo { Self::Undo } else { self };
        let is_switched_off =
            switch.senders() == Senders::AllowedPlayers && !allow.contains(&switch);
        let message = if role < least {
            format!("{self} needs the {least} role, and you are a {role}")
        } else if role == Role::Player && is_switched_off {
            format!("the host has switched off {switch} for players")
        } else {
            return Ok(());
        };
        Err(Refusal::new(ErrorCode::Forbidden, message))
    }

    /// The commands that `set allow` can switch off, which are all on at the start.
    pub fn switchable() -> Vec<CommandKind> {
        Self::ALL.iter().copied().filter(|kind| kind.senders() == Senders::AllowedPlayers).collect()
    }
}

/// A command, and the `ref` that its reply echoes.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Request {
    #[serde(flatten)]
    pub command: Command,
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<Ref>,
    /// The length of the JSON that it was parsed from, or else 0.
    #[serde(skip)]
    pub json_bytes: usize,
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
    pub fn new(command: Command, reference: Option<Ref>) -> Self {
        Self { command, reference, json_bytes: 0 }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a request has only string keys")
    }

    /// Reads a text message, or a binary one: an array is an `edit`, and anything else is text, as
    /// some tools send it so.
    pub fn parse_message(message: &Bytes, max_balls: usize) -> Result<Self, Malformed> {
        if !npy::is_array(message) {
            // The strict check is many times faster.
            let text = str::from_utf8(message)
                .map_or_else(|_| String::from_utf8_lossy(message), Cow::from);
            return Self::parse(&text, max_balls);
        }
        match EditArray::parse(message.clone()) {
            Ok(npy) => Ok(Self::new(Command::Edit(Edit::Array { npy }.into()), None)),
            Err(refusal) => Err(Malformed { reference: None, refusal }),
        }
    }

    /// `max_balls` is the server's limit, by which an oversized message is refused unread.
    pub fn parse(text: &str, max_balls: usize) -> Result<Self, Malformed> {
        let mut fields = serde_json::from_str(text).map(UnreadFields).map_err(|error| {
            let reason = parse::plain(&error.to_string(), 200);
            let message = format!(r#"send one JSON object, like {{"cmd":"stats"}}: {reason}"#);
            Malformed { reference: None, refusal: Refusal::invalid(message) }
        })?;
        let reference = fields.0.remove("ref").map(RawValue::to_owned);
        match check_object_count(text, max_balls).and_then(|()| fields.command()) {
            Ok(command) => Ok(Self { command, reference, json_bytes: text.len() }),
            Err(refusal) => Err(Malformed { reference, refusal }),
        }
    }
}

impl Command {
    /// Whether its reply is followed by a binary message.
    pub fn asks_for_array(&self) -> bool {
        let (Self::Get(Get { format, .. }) | Self::Step(Step { format, .. })) = self else {
            return false;
        };
        *format == Some(Format::Npy)
    }

    /// The message that sends this command.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a command has only string keys")
    }
}
