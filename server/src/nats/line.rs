//! A one-way line over NATS: letters of any size, in order, with every loss noticed.
//!
//! A message is its sender's id, its number, a byte that says where in its letter it lies, and a
//! piece of that letter. A letter is one line of JSON, followed by a body of any bytes.

use bytes::{Buf, BufMut, Bytes};
use serde::{Serialize, de::DeserializeOwned};

use super::{Bus, Route};

const HEADER_BYTES: usize = 17;
const FIRST: u8 = 1;
const LAST: u8 = 2;
/// Far below the usual limit of 1 MiB, since servers of one cluster may differ in theirs.
const PIECE_BYTES: usize = 128 << 10;
/// A long letter waits for its socket this often, so that it is not copied whole into buffers.
const PIECES_PER_FLUSH: usize = 16;

pub struct Writer {
    bus: Bus,
    subject: async_nats::Subject,
    sender: u64,
    next: u64,
}

impl Writer {
    pub fn new(bus: &Bus, route: Route, sender: u64) -> Self {
        Self { bus: bus.clone(), subject: bus.subject(route).into(), sender, next: 0 }
    }

    /// For a last word on a line whose count is forgotten: no reader takes it for a straggler.
    pub fn at_end(self) -> Self {
        Self { next: u64::MAX / 2, ..self }
    }

    /// Gives the bytes sent. A message that NATS refuses is a loss like any other.
    pub async fn send(&mut self, letter: &impl Serialize, body: &[&[u8]]) -> usize {
        let mut whole = serde_json::to_vec(letter).expect("a letter has only string keys");
        whole.push(b'\n');
        body.iter().for_each(|part| whole.extend_from_slice(part));

        let client = &self.bus.client;
        let size = client.max_payload().saturating_sub(HEADER_BYTES).clamp(1, PIECE_BYTES);
        let pieces = whole.len().div_ceil(size);
        for (index, piece) in whole.chunks(size).enumerate() {
            let mut message = Vec::with_capacity(HEADER_BYTES + piece.len());
            message.put_u64(self.sender);
            message.put_u64(self.next);
            message.put_u8(FIRST * u8::from(index == 0) + LAST * u8::from(index + 1 == pieces));
            message.put_slice(piece);
            self.next += 1;
            let _ = client.publish(self.subject.clone(), message.into()).await;
            if index % PIECES_PER_FLUSH == PIECES_PER_FLUSH - 1 {
                let _ = client.flush().await;
            }
        }
        whole.len() + pieces * HEADER_BYTES
    }
}

/// One message of a line.
pub struct Piece {
    pub sender: u64,
    pub number: u64,
    place: u8,
    bytes: Bytes,
}

impl Piece {
    pub fn parse(mut bytes: Bytes) -> Option<Self> {
        let (sender, number) = (bytes.try_get_u64().ok()?, bytes.try_get_u64().ok()?);
        Some(Self { sender, number, place: bytes.try_get_u8().ok()?, bytes })
    }
}

/// Reads the pieces of one sender.
#[derive(Default)]
pub struct Reader {
    next: u64,
    /// Absent between letters, and for the rest of one that has a hole in it.
    partial: Option<Vec<u8>>,
}

pub struct Reading<T> {
    /// Something that was sent before this piece will never arrive.
    pub lost: bool,
    /// The letter that this piece completes, and its body.
    pub letter: Option<(T, Bytes)>,
}

impl Reader {
    pub fn is_mid_letter(&self) -> bool {
        self.partial.is_some()
    }

    pub fn read<T: DeserializeOwned>(&mut self, piece: &Piece) -> Reading<T> {
        // After a switch between servers, a straggler may arrive. It was already counted as lost.
        if piece.number < self.next {
            return Reading { lost: false, letter: None };
        }
        let lost = piece.number > self.next;
        self.next = piece.number.saturating_add(1);
        if piece.place & FIRST != 0 {
            self.partial = Some(Vec::new());
        } else if lost {
            self.partial = None;
        }
        if let Some(partial) = &mut self.partial {
            partial.extend_from_slice(&piece.bytes);
        }
        let Some(whole) = self.partial.take_if(|_| piece.place & LAST != 0) else {
            return Reading { lost, letter: None };
        };
        let letter = open(whole.into());
        Reading { lost: lost || letter.is_none(), letter }
    }
}

fn open<T: DeserializeOwned>(mut whole: Bytes) -> Option<(T, Bytes)> {
    let body = whole.split_off(whole.iter().position(|&byte| byte == b'\n')? + 1);
    Some((serde_json::from_slice(&whole).ok()?, body))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(reader: &mut Reader, number: u64, place: u8, text: &'static str) -> (bool, Option<u8>) {
        let reading = reader.read(&Piece { sender: 1, number, place, bytes: text.into() });
        (reading.lost, reading.letter.map(|(letter, _)| letter))
    }

    #[test]
    fn a_letter_with_a_hole_is_dropped_and_none_is_read_twice() {
        let reader = &mut Reader::default();
        assert_eq!(read(reader, 0, FIRST, "1"), (false, None));
        assert_eq!(read(reader, 1, LAST, "2\n"), (false, Some(12)));
        assert_eq!(read(reader, 2, FIRST, "3"), (false, None));
        assert_eq!(read(reader, 4, LAST, "4\n"), (true, None));
        assert_eq!(read(reader, 5, FIRST | LAST, "5\n"), (false, Some(5)));
        assert_eq!(read(reader, 5, FIRST | LAST, "5\n"), (false, None));
    }
}
