//! Sizes that the interface promises. The ranges of single numbers are in [`crate::quantity`].

use std::time::Duration;

use memchr::{memchr_iter, memmem};

use crate::Refusal;

pub const TICKS_PER_SECOND: u32 = 60;
pub const DEFAULT_PORT: u16 = 7878;

/// The speed limit, in px/s. Faster balls are slowed to it.
pub const MAX_SPEED: f64 = 10_000.0;
/// The strongest gravity, in px/s².
pub const MAX_GRAVITY: f64 = 100_000.0;
/// The largest side of the world, and the height of the sky above an open top, in px.
pub const MAX_WORLD_SIDE: f64 = 65_536.0;
/// The largest side of a terrain image, and of the area that can be painted, in px.
pub const MAX_TERRAIN_SIDE: u32 = 8_192;
/// The most that `--max-balls` may be, and so the most that a client will allocate for.
pub const MAX_BALLS: usize = 1_000_000;
/// How many of their own radii all balls together may come to travel in a tick, by a player's
/// doing. A server that can't keep up with that allows less.
pub const MAX_PLAYERS_TRAVEL: f64 = 500_000.0;

/// What [`check_object_count`] allows for a scene's spawn groups and their `one_of` lists.
const MAX_SPAWN_OBJECTS: usize = 100_000;

/// How many parts a room may have. Links may be all of them.
pub const MAX_PARTS: usize = 50_000;
/// How many zones a room may have, and as many walls, emitters and texts.
pub const MAX_PARTS_OF_A_KIND: usize = 1_000;
/// How many balls a second all of a room's emitters together may make.
pub const MAX_EMISSION: usize = 10_000;
/// The length of an emitter's spawn group as JSON, which every window is sent.
pub const MAX_EMITTER_BYTES: usize = 4 << 10;
pub const MAX_TEXT_CHARS: usize = 500;
/// How many balls may have a label.
pub const MAX_LABELS: usize = 10_000;
/// How many labels a zone's `order` lists.
pub const MAX_ORDER: usize = 32;

/// How many balls one `listen` may name.
pub const MAX_LISTENED_BALLS: usize = 10_000;
/// How many all of a room's listeners may name before those below host are refused.
pub const MAX_ROOM_LISTENED_BALLS: usize = 100_000;
/// How many events are kept for a reader who has fallen behind.
pub const MAX_WAITING_EVENTS: usize = 100_000;
/// How many are kept for the sender of a `step` until it ends, and for all who name balls together.
pub const MAX_STEP_EVENTS: usize = 1_000_000;
/// How many events a connection fetches from its room at a time.
pub const EVENTS_PER_PAGE: usize = 1_000;

pub const MAX_STROKE_POINTS: usize = 4_096;
/// How many strokes each player can take back one by one.
pub const UNDO_DEPTH: usize = 100;
/// How many balls and parts each player's other steps may hold. The last step is kept regardless.
pub const MAX_UNDO_ITEMS: usize = 100_000;
/// One mark is one colour on one tile. This is enough to cover the largest terrain six times.
pub const MAX_PAINT_MARKS: usize = 400_000;

pub const MAX_MESSAGE_BYTES: usize = 1 << 20;
/// This is large enough to load whatever `save` wrote, at the default `--max-balls`.
pub const MAX_HOST_MESSAGE_BYTES: usize = 256 << 20;
/// A terrain file has to leave room in a saved scene for the balls and the paint.
pub const MAX_TERRAIN_BYTES: usize = 80 << 20;
pub const MAX_NAME_CHARS: usize = 32;
pub const MAX_KEY_BYTES: usize = 128;
/// How many of those who have left a room it remembers, and how many of them `players` lists.
pub const MAX_ABSENT_PLAYERS: usize = 1_000;
pub const MAX_LISTED_ABSENT: usize = 32;
/// How many connections of hosts are let in beyond `--max-clients`.
pub const RESERVED_FOR_HOSTS: usize = 16;
/// How many ticks `rewind` reaches back at normal speed, as memory allows.
pub const REWIND_TICKS: u64 = 60 * TICKS_PER_SECOND as u64;
/// How many of the marks that hosts asked for a room keeps. The oldest make way.
pub const MAX_OWN_MARKS: usize = 256;
/// Of the balls and the marks of paint that others leave, one player may have this share.
pub const PLAYERS_SHARE: f64 = 0.8;
/// Of the air that others leave, one player may paint over this share.
pub const PLAYERS_SHARE_OF_AIR: f64 = 0.5;
/// How many pointers the stream carries at once.
pub const MAX_CURSORS: usize = 32;

/// A connection that makes no progress for this long is dropped.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
/// The longest that a healthy connection goes without a ping.
pub const KEEPALIVE: Duration = Duration::from_secs(5);

/// Refuses JSON or TOML that holds more objects than any valid scene or command, by counting what
/// opens them. Parsing would take a hundred times as long, and up to a hundred times the memory.
pub(crate) fn check_object_count(text: &str, max_balls: usize) -> Result<(), Refusal> {
    // A saved file lists the scene's own balls and parts, both as they stood, and the paint.
    let most =
        2 * (max_balls + MAX_PARTS + MAX_PARTS_OF_A_KIND) + MAX_PAINT_MARKS + MAX_SPAWN_OBJECTS;
    if text.len() <= most {
        return Ok(());
    }
    let in_json = memchr_iter(b'{', text.as_bytes()).count();
    let objects = in_json + memmem::find_iter(text.as_bytes(), "\n[[").count();
    if objects <= most {
        return Ok(());
    }
    Err(Refusal::limit(format!(
        "that lists {objects} balls or other objects, and the limit is {max_balls} balls \
         (--max-balls, which is at most {MAX_BALLS})"
    )))
}
