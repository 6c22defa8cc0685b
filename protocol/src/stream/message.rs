//! The stream's messages, and how they become bytes. Nothing else knows about bincode.

use std::{fmt, sync::Arc};

use bincode::{config, enc::write::SizeWriter};
use bytes::Bytes;
use miniz_oxide::{deflate::compress_to_vec, inflate::decompress_to_vec_with_limit};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    Annotations, Cursor, PartState, Precision, RELEASE, RoomSettings, SnapshotHeader, Table, View,
    annotations::AnnotationsDelta,
    ball_list::{BallListDelta, PackedBallList},
    layer::{LayerDelta, PackedPoses},
    planes::SortedIds,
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
    Baseline(Box<BaselineMessage>),
    /// The whole world's layer, for a client that is sent regions.
    Backdrop(Box<BackdropMessage>),
    Region(Box<RegionMessage>),
    Delta(Box<Delta>),
}

/// The last message of a preamble, with all that is neither in a section nor in a layer.
#[derive(Serialize, Deserialize)]
pub(super) struct BaselineMessage {
    pub header: SnapshotHeader,
    pub settings: Arc<RoomSettings>,
    pub cursors: Arc<Vec<Cursor>>,
    pub part_states: Table<PartId, PartState>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct BackdropMessage {
    pub delta: LayerDelta,
    pub checksum: Checksum,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RegionMessage {
    pub number: u8,
    /// There is none if the region's layer stays as it is.
    pub change: Option<RegionDelta>,
    pub checksum: Checksum,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RegionDelta {
    /// The balls that leave the layer, by their index in it.
    pub removed: SortedIds,
    /// The balls that enter it, by their index in the new ball list.
    pub added: SortedIds,
    pub layer: LayerDelta,
}

/// The last message of a snapshot.
#[derive(Serialize, Deserialize)]
pub(super) struct Delta {
    /// These three are counted from the client's snapshot before.
    pub sequences: u64,
    pub ticks: u64,
    pub micros: u64,
    pub changes: Vec<Change>,
    pub motion: MotionChange,
    /// It covers the new sequence, and the whole world's layer unless the motion is in regions.
    pub checksum: Checksum,
}

#[derive(Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "it exists only within a boxed delta")]
pub(super) enum MotionChange {
    /// The whole world's layer, which stays as it is or moves on.
    Unchanged,
    Whole(LayerDelta),
    /// The regions that came just before. Balls that are new to the ball list have their poses
    /// here, at [`NEWCOMER_PRECISION`], to stand in until the next backdrop.
    Regions {
        newcomers: Option<PackedPoses>,
    },
}

pub(super) const NEWCOMER_PRECISION: Precision = Precision::FULL.coarser(3);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Checksum([u8; 4]);

impl Checksum {
    pub fn of(digest: u64) -> Self {
        Self((digest as u32).to_le_bytes())
    }

    pub fn verify(self, digest: u64) -> Result<(), DecodeError> {
        (self == Self::of(digest)).then_some(()).ok_or(DecodeError::Mismatch)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum Change {
    Clients(u32),
    IsAtRest(bool),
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

/// One encoded message. It is cheap to clone, and all who are sent it share its bytes.
#[derive(Clone, Debug)]
pub struct Packet {
    bytes: Bytes,
    /// The marker of its last chunk.
    end: &'static [u8],
    is_section: bool,
}

impl Packet {
    pub(super) fn new(message: &StreamMessage) -> Self {
        let is_last = matches!(message, StreamMessage::Delta(_));
        let end: &[u8] = if is_last { &[ENDS_SNAPSHOT] } else { &[ENDS_MESSAGE] };
        Self { bytes: to_bytes(message).into(), end, is_section: false }
    }

    pub(super) fn section(message: &StreamMessage) -> Self {
        Self { is_section: true, ..Self::new(message) }
    }

    /// Whether it is a part of a preamble that a decoder which is up to date can do without.
    pub fn is_section(&self) -> bool {
        self.is_section
    }

    /// What opens the stream for `player`.
    pub fn greeting(player: &Player) -> [Self; 2] {
        [Self::hello(), Self::new(&StreamMessage::Welcome(player.clone()))]
    }

    pub(super) fn hello() -> Self {
        Self::new(&StreamMessage::Hello { release: RELEASE.to_owned() })
    }

    /// The binary WebSocket messages that carry it, when they are as long as they may be.
    pub fn chunks(&self) -> Vec<Bytes> {
        let mut rest = self.clone();
        let next = || (rest.bytes() > 0).then(|| rest.split_chunk(CHUNK_BYTES).concat().into());
        std::iter::from_fn(next).collect()
    }

    pub fn chunk_count(&self) -> usize {
        self.bytes.len().div_ceil(CHUNK_BYTES)
    }

    /// Takes up to `limit` bytes off its front, and gives them after their marker.
    pub(super) fn split_chunk(&mut self, limit: usize) -> [Bytes; 2] {
        let piece = self.bytes.split_to(self.bytes.len().min(limit).min(CHUNK_BYTES));
        [Bytes::from_static(if self.bytes.is_empty() { self.end } else { &[CONTINUES] }), piece]
    }

    pub fn bytes(&self) -> usize {
        self.bytes.len()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum DecodeError {
    /// The server is of this other release.
    OtherRelease(String),
    /// The snapshot does not match the server's checksum, as when a message was lost.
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
            Self::Mismatch => f.write_str("a snapshot does not match the server's checksum"),
            Self::Malformed(what) => write!(f, "the stream is malformed: {what}"),
        }
    }
}

impl std::error::Error for DecodeError {}

fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    bincode::serde::encode_to_vec(value, config::standard()).expect("every length is known")
}

/// How many bytes `value` takes in a message.
pub(super) fn size_of(value: &impl Serialize) -> usize {
    let mut counter = SizeWriter::default();
    bincode::serde::encode_into_writer(value, &mut counter, config::standard())
        .expect("every length is known");
    counter.bytes_written
}

pub(super) fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, DecodeError> {
    // Without a limit, a bogus length would abort the process.
    match bincode::serde::decode_from_slice(bytes, config::standard().with_limit::<MAX_BYTES>()) {
        Ok((value, used)) if used == bytes.len() => Ok(value),
        _ => Err(DecodeError::Malformed("not a message")),
    }
}
