//! What comes back as JSON: one reply for each command, and the events of a subscription.
//!
//! A client reads a [`ReplyHeader`] from any reply, then the body it expects from the same text.

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    BallId, Color, PlayerId, Refusal, Role, Scene, Tick,
    ball::BallFields,
    command::Ref,
    cost::BYTES_PER_BALL,
    event::WorldEvent,
    identity::{MarkId, Player, RoomName},
    npy,
    part::PartList,
    rows::BallTable,
    text::Name,
    words::words,
};

/// The part that all replies share.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReplyHeader {
    pub ok: bool,
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<Ref>,
    /// When the command applied, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tick: Option<Tick>,
    /// Why the command was refused, if it was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Refusal>,
}

impl ReplyHeader {
    pub fn accepted(reference: Option<Ref>, tick: Tick) -> Self {
        Self { ok: true, reference, tick: Some(tick), error: None }
    }

    pub fn refused(reference: Option<Ref>, refusal: Refusal) -> Self {
        Self { ok: false, reference, tick: None, error: Some(refusal) }
    }

    /// The whole of a reply that has no body.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("it has only string keys")
    }

    /// The start of a reply, to which [`ReplyBody::to_json_tail`] is the end.
    pub fn to_json_head(&self) -> String {
        let mut json = self.to_json();
        json.pop();
        json
    }
}

/// A whole reply, as the schema describes it. The two halves are written apart, so that equal
/// requests can share a body.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Reply {
    #[serde(flatten)]
    header: ReplyHeader,
    #[serde(flatten)]
    body: ReplyBody,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum ReplyBody {
    Ids(Ids),
    Loaded(Loaded),
    Balls {
        #[schemars(with = "Vec<BallFields>")]
        balls: BallTable,
    },
    /// A reply with no fields, which the balls follow as a binary message.
    #[serde(skip)]
    Array(BallTable),
    /// A page of a listener's events, for [`split_events`].
    #[serde(skip)]
    Events(Vec<WorldEvent>),
    Parts(ListedParts),
    Stats(Box<Stats>),
    Players(PlayerList),
    Saved(Saved),
    Invites(Invites),
    Rooms(RoomList),
    Marked(Marked),
    History(History),
    /// A `step` that was ended early, after this many of its ticks.
    Cancelled {
        cancelled_after: u64,
    },
    Done {},
}

impl ReplyBody {
    /// The end of a reply or an event: its fields, each after a comma, and the closing brace.
    /// An array is appended, for [`split_messages`] to part from it again.
    pub fn to_json_tail(&self) -> Vec<u8> {
        let balls = match self {
            Self::Done {} => return b"}".into(),
            Self::Array(balls) => {
                let mut messages = vec![b'}', SEPARATOR];
                npy::write(balls, &mut messages);
                return messages;
            }
            Self::Events(events) => {
                let mut messages = vec![b'}'];
                for event in events {
                    messages.push(SEPARATOR);
                    serde_json::to_writer(&mut messages, event).expect("it has only string keys");
                }
                return messages;
            }
            Self::Balls { balls } => balls.len,
            Self::Saved(Saved { scene }) => scene.state.as_ref().map_or(0, |it| it.balls.len()),
            _ => 0,
        };
        // Growing the buffer would copy a long list many times.
        let mut json = Vec::with_capacity(BYTES_PER_BALL * (balls + 1));
        serde_json::to_writer(&mut json, self).expect("it has only string keys");
        json[0] = b',';
        json
    }
}

/// Stands between the text of a reply and each message that follows it. No JSON has this byte.
const SEPARATOR: u8 = 0;

/// Parts the end of a reply into its text and the binary message that follows, if there is one.
pub fn split_messages(tail: &Bytes) -> (Bytes, Option<Bytes>) {
    match memchr::memchr(SEPARATOR, tail) {
        Some(end) => (tail.slice(..end), Some(tail.slice(end + 1..))),
        None => (tail.clone(), None),
    }
}

/// The text of each event in the response to a listener's fetch.
pub fn split_events(response: &Bytes) -> Vec<Bytes> {
    let events = response.split(|&byte| byte == SEPARATOR).skip(1);
    events.map(|event| response.slice_ref(event)).collect()
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ids {
    pub ids: Vec<BallId>,
    /// The mark that takes a destructive command back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mark: Option<MarkId>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Loaded {
    pub ids: Vec<BallId>,
    /// The colour that was taken for air, if the scene's terrain has no transparency.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub air: Option<Color>,
    /// The mark that takes the `load` back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mark: Option<MarkId>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Marked {
    /// There is none if `--history` has no room for it.
    pub mark: Option<MarkId>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct History {
    /// Oldest first.
    pub marks: Vec<MarkInfo>,
    /// How many ticks can be rewound.
    pub ticks: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MarkInfo {
    pub mark: MarkId,
    pub tick: Tick,
    pub name: Option<Name>,
    pub reason: MarkReason,
    /// Who sent the command that caused it.
    pub player: Option<PlayerId>,
    /// The seconds since it was made.
    pub age: u64,
}

words! {
    /// The command that a mark was made by, or just before.
    MarkReason {
        Mark = "mark",
        Load = "load",
        Reset = "reset",
        ClearPaint = "clear_paint",
        Remove = "remove",
        Undo = "undo",
        Rewind = "rewind",
        /// The server makes one each minute while the world changes.
        Timer = "timer",
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct BallList {
    pub balls: Vec<BallFields>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListedParts {
    pub parts: PartList,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlayerList {
    pub players: Vec<Player>,
    /// For a host: the last to leave of those who built something or were kicked, latest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<Player>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct RoomList {
    pub rooms: Vec<RoomSummary>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RoomSummary {
    pub name: RoomName,
    pub balls: usize,
    pub clients: usize,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Saved {
    pub scene: Box<Scene>,
}

/// The list is empty on a server that is only for its own user.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Invites {
    pub invites: Vec<Invite>,
    /// Whether `share` is in effect. It is absent if others can reach the server without that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Invite {
    pub role: Role,
    pub url: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Stats {
    /// Simulated seconds. That is the tick divided by 60, less any time that the engine slowed.
    pub time: f64,
    /// Simulated seconds since the last `load` or `reset`.
    pub elapsed: f64,
    pub balls: usize,
    pub clients: usize,
    pub paused: bool,
    pub kinetic_energy: f64,
    /// This is zero at the walls that gravity points to.
    pub potential_energy: f64,
    pub momentum: [f64; 2],
    pub wall_impulse: WallImpulse,
    /// How many times two balls have met since the last `load` or `reset`.
    pub impacts: u64,
    /// A hash of every ball's state, as 16 hex digits.
    pub hash: String,
    pub step_ms: StepTime,
    pub speeds: Speeds,
}

/// The impulse that each wall has taken since the scene was loaded.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct WallImpulse {
    pub left: f64,
    pub right: f64,
    pub top: f64,
    pub bottom: f64,
}

/// How many ms a tick took to compute, over the last 60 ticks.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct StepTime {
    pub mean: f64,
    pub p99: f64,
}

/// A histogram of the balls' speeds, from zero up.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Speeds {
    /// The width of each bin, in px/s.
    pub bin_width: f64,
    pub counts: Vec<u32>,
    /// What Maxwell-Boltzmann expects in each bin, for these masses at this temperature.
    pub expected: Vec<f32>,
}

words! {
    EventKind {
        Snapshot = "snapshot",
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "SnapshotEvent")]
pub struct Event {
    pub event: EventKind,
    pub tick: Tick,
    pub balls: Vec<BallFields>,
}

impl Event {
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("it has only string keys")
    }

    /// The start of an event, to which the [`ReplyBody::to_json_tail`] of a `get` is the end.
    pub fn json_head(tick: Tick) -> String {
        format!(r#"{{"event":"{}","tick":{tick}"#, EventKind::Snapshot)
    }
}
