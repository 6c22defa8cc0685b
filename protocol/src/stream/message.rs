//! The stream's messages, and how they become bytes. Nothing else knows about bincode.

use std::{fmt, sync::Arc};

use bincode::config;
use bytes::Bytes;
use miniz_oxide::{deflate::compress_to_vec, inflate::decompress_to_vec_with_limit};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    Annotations, Cursor, PartState, RELEASE, RoomSettings, SnapshotHeader, Table, View,
    annotations::AnnotationsDelta,
    ball_list::{BallListDelta, PackedBallList},
    motion::{MotionDelta, PackedMotion},
    rotation::{PackedRotation, RotationDelta},
};
use crate::{
    identity::{PartId, Player},
    limits::{MAX_PAINT_MARKS, MAX_TERRAIN_BYTES},
    paint::{Mark, TileKey},
};

/// The largest message is a delta that carries a new terrain, all paint and all balls.
pub(super) const MAX_BYTES: usize = MAX_TERRAIN_BYTES + (128 << 20);

/// Clients' WebSocket libraries limit a message, and keep a buffer as large as the largest.
const CHUNK_BYTES: usize = 32 << 10;
/// The first byte of each chunk is one of these three markers.
const ENDS_MESSAGE: u8 = 0;
pub(super) const CONTINUES: u8 = 1;
pub(super) const ENDS_SNAPSHOT: u8 = 2;

#[derive(Serialize, Deserialize)]
pub(super) enum StreamMessage {
    /// This variant must stay first and unchanged, so that any release can name a mismatch.
    Hello {
        release: String,
    },
    Welcome(Player),
    Terrain(Option<Bytes>),
    PaintRow {
        y: u8,
        tiles: PackedTiles,
    },
    Annotations(Annotations),
    BallList(PackedBallList),
    Keyframe(Box<Keyframe>),
    Delta(Box<Delta>),
}

/// The last message of a keyframe, with all that is not in a section.
#[derive(Serialize, Deserialize)]
pub(super) struct Keyframe {
    pub header: SnapshotHeader,
    pub settings: Arc<RoomSettings>,
    pub cursors: Arc<Vec<Cursor>>,
    pub part_states: Table<PartId, PartState>,
    pub motion: PackedMotion,
    pub rotation: Option<PackedRotation>,
    pub checksum: [u8; 4],
}

#[derive(Serialize, Deserialize)]
pub(super) struct Delta {
    pub sequence: u64,
    /// `ticks` and `micros` are counted from the snapshot before.
    pub ticks: u64,
    pub micros: u64,
    pub changes: Vec<Change>,
    pub motion: MotionChange,
    pub checksum: [u8; 4],
}

/// One tag covers both deltas, so that a world with no rotation spends no byte on saying so.
#[derive(Serialize, Deserialize)]
pub(super) enum MotionChange {
    Unchanged,
    /// No ball has an angle or a spin.
    Linear(MotionDelta),
    Rotating(MotionDelta, RotationDelta),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Change {
    Clients(u32),
    Settings(Arc<RoomSettings>),
    Terrain(Option<Bytes>),
    Paint(PackedTiles),
    Annotations(AnnotationsDelta),
    BallList(Box<BallListDelta>),
    Cursors(Arc<Vec<Cursor>>),
}

/// Whole tiles of paint, compressed.
#[derive(Serialize, Deserialize)]
pub(super) struct PackedTiles(Bytes);

impl PackedTiles {
    pub fn pack(tiles: &[(TileKey, &[Mark])]) -> Self {
        Self(compress_to_vec(&to_bytes(&tiles), 1).into())
    }

    pub fn unpack(&self) -> Result<Vec<(TileKey, Vec<Mark>)>, DecodeError> {
        // As a varint, a row of a mask takes up to five bytes.
        let bytes = decompress_to_vec_with_limit(&self.0, MAX_PAINT_MARKS * 200);
        from_bytes(&bytes.map_err(|_| DecodeError::Malformed("paint does not decompress"))?)
    }
}

/// What a client may send in binary.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum StreamRequest {
    /// The client has thrown messages away, and wants the stream from the start.
    Restart,
    /// What the client shows from now on. Until it says, it is sent every ball in full.
    View(View),
}

impl StreamRequest {
    pub fn encode(self) -> Vec<u8> {
        to_bytes(&self)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, DecodeError> {
        from_bytes(bytes)
    }
}

/// One message, cut into the binary WebSocket messages that carry it. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Packet(Arc<[Bytes]>);

impl Packet {
    pub(super) fn new(message: &StreamMessage) -> Self {
        let bytes = to_bytes(message);
        let last = (bytes.len() - 1) / CHUNK_BYTES;
        let is_snapshot = matches!(message, StreamMessage::Keyframe(_) | StreamMessage::Delta(_));
        let end = if is_snapshot { ENDS_SNAPSHOT } else { ENDS_MESSAGE };
        let chunk = |(index, piece): (usize, &[u8])| {
            [&[if index == last { end } else { CONTINUES }], piece].concat().into()
        };
        Self(bytes.chunks(CHUNK_BYTES).enumerate().map(chunk).collect())
    }

    /// A packet that was received as these chunks, to be passed on as it is.
    pub fn from_chunks(chunks: Vec<Bytes>) -> Self {
        Self(chunks.into())
    }

    /// What opens the stream for `player`.
    pub fn greeting(player: &Player) -> [Self; 2] {
        [Self::hello(), Self::new(&StreamMessage::Welcome(player.clone()))]
    }

    pub(super) fn hello() -> Self {
        Self::new(&StreamMessage::Hello { release: RELEASE.to_owned() })
    }

    pub fn chunks(&self) -> &[Bytes] {
        &self.0
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(Bytes::len).sum()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum DecodeError {
    /// The server is of this other release.
    OtherRelease(String),
    /// A delta arrived without the snapshot that it builds on.
    Gap,
    /// The snapshot does not match the server's checksum.
    Mismatch,
    Malformed(&'static str),
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::OtherRelease(theirs) => write!(
                f,
                "the server runs Ballpit {} and this is {RELEASE}, whose stream differs: \
                 use the same build on both",
                crate::parse::plain(theirs, 40)
            ),
            Self::Gap => f.write_str("the stream skipped a snapshot"),
            Self::Mismatch => f.write_str("a snapshot does not match the server's checksum"),
            Self::Malformed(what) => write!(f, "the stream is malformed: {what}"),
        }
    }
}

impl std::error::Error for DecodeError {}

fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, config::standard()).expect("every length is known")
}

pub(super) fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, DecodeError> {
    // Without a limit, a bogus length would abort the process.
    match bincode::serde::decode_from_slice(bytes, config::standard().with_limit::<MAX_BYTES>()) {
        Ok((value, used)) if used == bytes.len() => Ok(value),
        _ => Err(DecodeError::Malformed("not a message")),
    }
}
