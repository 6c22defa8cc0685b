//! What a command costs the server, estimated before it runs.
//!
//! The table in [`crate::command`] gives each command's [`Cost`]. The server uses it to decide what
//! may run at once, what is rationed, and what is done away from the simulation.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{ball::Field, limits::MAX_UNDO_ITEMS};

/// About the length of a ball with every field, in JSON.
pub(crate) const BYTES_PER_BALL: usize = 260;
/// About the length of an id, of a player and of a mark of paint, in JSON.
const BYTES_PER_ID: usize = 8;
const BYTES_PER_PLAYER: usize = 100;
const BYTES_PER_MARK: usize = 220;
/// The length of a field in an array, on average over all of them with the longest labels.
const BYTES_PER_CELL: usize = 16;
/// About the memory of a part while it is listed, and of its JSON.
const BYTES_PER_PART: usize = 700;
/// Building a part takes about as long as changing this many balls.
const WORK_PER_PART: usize = 8;
/// Passing over this many balls takes about as long as changing one.
const SCANNED_PER_CHANGED: usize = 10;
/// Rebuilding one tile of terrain takes about as long as changing this many balls.
const WORK_PER_TILE: usize = 20;

/// About how long it takes to read one ball from a copy, and to write one of its fields as JSON.
const READING_A_BALL: Duration = Duration::from_nanos(120);
const WRITING_A_FIELD: Duration = Duration::from_nanos(80);
/// About how long it takes to see whether a ball is inside a zone.
const TESTING_A_BALL: Duration = Duration::from_nanos(3);

/// The sizes of a room on which the cost of a command depends.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct RoomSize {
    pub balls: usize,
    /// The server's `--max-balls`.
    pub max_balls: usize,
    /// How many balls `reset` places.
    pub scene_balls: usize,
    pub parts: usize,
    pub zones: usize,
    pub players: usize,
    pub paint_marks: usize,
    /// The length of the terrain's PNG file.
    pub terrain_bytes: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    /// Time in the simulation, in units of changing one ball, which is about 0.25 µs.
    pub work: usize,
    /// Whether the part that precedes the simulation can take more than about 0.2 ms.
    pub is_slow_to_prepare: bool,
    /// The memory of the lists in a command that changes the world, which history keeps.
    pub input_bytes: usize,
    /// The memory that making the reply takes.
    pub reply_bytes: usize,
    /// For a command that only reads the balls: the time that working out its reply takes.
    pub render_time: Duration,
}

impl Cost {
    /// For a command that takes the same short time in any room.
    pub(crate) const SMALL: Self = Self {
        work: 0,
        is_slow_to_prepare: false,
        input_bytes: 0,
        reply_bytes: 0,
        render_time: Duration::ZERO,
    };

    pub(crate) fn changing(balls: usize) -> Self {
        Self { work: balls, ..Self::SMALL }
    }

    pub(crate) fn scanning(balls: usize) -> Self {
        Self::changing(balls / SCANNED_PER_CHANGED)
    }

    pub(crate) fn repainting(tiles: usize) -> Self {
        Self::changing(tiles * WORK_PER_TILE)
    }

    /// For changing this many parts, which copies the table of them all.
    pub(crate) fn building(parts: usize, room: &RoomSize) -> Self {
        Self::changing(parts * WORK_PER_PART + Self::scanning(room.parts).work)
    }

    pub(crate) fn resetting(room: &RoomSize) -> Self {
        let clearing = Self::scanning(room.balls).work + Self::building(room.parts, room).work;
        Self::changing(room.scene_balls + clearing).replying_ids(room.scene_balls)
    }

    pub(crate) fn listing_parts(parts: usize, room: &RoomSize) -> Self {
        let counting = TESTING_A_BALL * (room.balls * room.zones.min(parts)) as u32;
        let render_time = WRITING_A_FIELD * 8 * parts as u32 + counting;
        // As for `stats`, the pass over the balls is charged as memory, which moves it to a thread.
        let bytes = BYTES_PER_PART * parts + size_of::<f64>() * room.balls;
        Self { render_time, ..Self::scanning(room.balls + room.parts).holding(bytes) }
    }

    /// For listing this many `fields` of the `selected` balls. With no number, it is all of them.
    pub(crate) fn reading(selected: Option<usize>, fields: Option<usize>, room: &RoomSize) -> Self {
        let finding = selected.map_or(Self::scanning(room.balls), Self::changing);
        let (balls, fields) = (
            selected.map_or(room.balls, |it| it.min(room.balls)),
            fields.unwrap_or(Field::ALL.len()),
        );
        let render_time = (READING_A_BALL + WRITING_A_FIELD * fields as u32) * balls as u32;
        Self { reply_bytes: BYTES_PER_BALL * balls, render_time, ..finding }
    }

    /// As [`Self::reading`], but for an array, whose fields are only copied.
    pub(crate) fn copying(selected: Option<usize>, fields: usize, room: &RoomSize) -> Self {
        let reading = Self::reading(selected, Some(0), room);
        Self {
            reply_bytes: reading.reply_bytes / BYTES_PER_BALL * BYTES_PER_CELL * fields,
            ..reading
        }
    }

    /// For a step that may have changed any of the paint and the parts, and perhaps the balls.
    pub(crate) fn undoing(with_balls: bool, room: &RoomSize) -> Self {
        let balls = if with_balls { room.balls.max(MAX_UNDO_ITEMS) } else { 0 };
        let rest = Self::repainting(room.paint_marks).work + Self::building(room.parts, room).work;
        Self::changing(balls + rest)
    }

    /// For summing over every ball, which needs a list of their speeds.
    pub(crate) fn measuring(room: &RoomSize) -> Self {
        Self { reply_bytes: size_of::<f64>() * room.balls, ..Self::reading(None, Some(0), room) }
    }

    /// For listing every ball, with the parts and the paint, and with the terrain in base64.
    pub(crate) fn saving(room: &RoomSize) -> Self {
        let terrain = room.terrain_bytes * 4 / 3 + BYTES_PER_MARK * room.paint_marks;
        Self::reading(None, None, room).holding(terrain + BYTES_PER_PART * room.parts)
    }

    pub(crate) fn listing_players(players: usize) -> Self {
        Self::changing(players).holding(BYTES_PER_PLAYER * players)
    }

    /// For a command that came as JSON of this length. Whatever its lists hold, they take no
    /// more than this: a number of two bytes is parsed into eight, in a list that may be half full.
    pub fn read_from(self, json_bytes: usize) -> Self {
        Self { input_bytes: self.input_bytes.max(8 * json_bytes), ..self }
    }

    pub(crate) fn listing<T>(self, items: usize) -> Self {
        Self { input_bytes: size_of::<T>() * items, ..self }
    }

    pub(crate) fn replying_ids(self, ids: usize) -> Self {
        self.holding(BYTES_PER_ID * ids)
    }

    /// Adds memory that is needed until the reply has been written.
    fn holding(self, bytes: usize) -> Self {
        Self { reply_bytes: self.reply_bytes + bytes, ..self }
    }

    pub(crate) fn slow_to_prepare(self, is_slow_to_prepare: bool) -> Self {
        Self { is_slow_to_prepare, ..self }
    }
}
