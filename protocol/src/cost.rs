//! What a command costs the server, estimated before it runs.
//!
//! The table in [`crate::command`] gives each command's [`Cost`]. The server uses it to decide what
//! may run at once, what waits its turn, and what is done away from the simulation's thread.

use serde::{Deserialize, Serialize};

/// About the length of a ball with every field, in JSON.
pub(crate) const BYTES_PER_BALL: usize = 260;
/// About the length of an id, of a player and of a mark of paint, in JSON.
const BYTES_PER_ID: usize = 8;
const BYTES_PER_PLAYER: usize = 100;
const BYTES_PER_MARK: usize = 220;
/// Passing over this many balls takes about as long as changing one.
const SCANNED_PER_CHANGED: usize = 10;
/// Rebuilding one tile of terrain takes about as long as changing this many balls.
const WORK_PER_TILE: usize = 20;

/// The sizes of a room on which the cost of a command depends.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct RoomSize {
    pub balls: usize,
    /// The server's `--max-balls`.
    pub max_balls: usize,
    /// How many balls `reset` places.
    pub scene_balls: usize,
    pub players: usize,
    pub paint_marks: usize,
    /// The length of the terrain's PNG file.
    pub terrain_bytes: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    /// Time on the simulation's thread, in units of changing one ball, which is about 0.25 µs.
    pub work: usize,
    /// Whether the part that precedes the simulation's thread can take more than about 0.2 ms.
    pub is_slow_to_prepare: bool,
    /// The memory that making the reply takes.
    pub reply_bytes: usize,
    /// Whether the reply lists the fields of balls, which is slow to write.
    pub lists_balls: bool,
}

impl Cost {
    /// For a command that takes the same short time in any room.
    pub(crate) const SMALL: Self =
        Self { work: 0, is_slow_to_prepare: false, reply_bytes: 0, lists_balls: false };

    pub(crate) fn changing(balls: usize) -> Self {
        Self { work: balls, ..Self::SMALL }
    }

    pub(crate) fn scanning(balls: usize) -> Self {
        Self::changing(balls / SCANNED_PER_CHANGED)
    }

    pub(crate) fn repainting(tiles: usize) -> Self {
        Self::changing(tiles * WORK_PER_TILE)
    }

    /// For listing the fields of `selected` balls, or else of all.
    pub(crate) fn reading(selected: Option<usize>, room: &RoomSize) -> Self {
        let finding = selected.map_or(Self::scanning(room.balls), Self::changing);
        let reply_bytes = BYTES_PER_BALL * selected.unwrap_or(room.balls);
        Self { reply_bytes, lists_balls: true, ..finding }
    }

    /// For listing every ball, with the paint, and with the terrain in base64.
    pub(crate) fn saving(room: &RoomSize) -> Self {
        let terrain = room.terrain_bytes * 4 / 3 + BYTES_PER_MARK * room.paint_marks;
        Self::reading(None, room).holding(terrain)
    }

    pub(crate) fn listing_players(players: usize) -> Self {
        Self::changing(players).holding(BYTES_PER_PLAYER * players)
    }

    pub(crate) fn replying_ids(self, ids: usize) -> Self {
        self.holding(BYTES_PER_ID * ids)
    }

    /// Adds memory that is needed until the reply has been written.
    pub(crate) fn holding(self, bytes: usize) -> Self {
        Self { reply_bytes: self.reply_bytes + bytes, ..self }
    }

    pub(crate) fn slow_to_prepare(self, is_slow_to_prepare: bool) -> Self {
        Self { is_slow_to_prepare, ..self }
    }
}
