//! Messages of any size over NATS, in order, with every loss noticed.
//!
//! A message is one line of JSON, followed by a body of any bytes. It is cut into fragments, and
//! each of those starts with its sender's id, its sequence number, and flags that say whether it is
//! the first or the last of its message.

use bytes::{Buf, BufMut, Bytes};
use serde::{Serialize, de::DeserializeOwned};

use super::nats::{Nats, Route};

const HEADER_BYTES: usize = 17;
const FIRST: u8 = 1;
const LAST: u8 = 2;
/// This is far below the usual limit of 1 MiB, since servers of one cluster may differ in theirs.
const FRAGMENT_BYTES: usize = 128 << 10;
/// A long message waits for its socket this often, so that it is not copied whole into buffers.
const FRAGMENTS_PER_FLUSH: usize = 16;

pub struct Fragmenter {
    nats: Nats,
    subject: async_nats::Subject,
    sender: u64,
    next: u64,
}

impl Fragmenter {
    pub fn new(nats: &Nats, route: Route, sender: u64) -> Self {
        Self { nats: nats.clone(), subject: nats.subject(route).into(), sender, next: 0 }
    }

    /// Starts at a sequence number above any that was used, for a receiver whose own is unknown.
    /// With a low one, it would drop the message as a late duplicate.
    pub fn with_high_sequence(self) -> Self {
        Self { next: u64::MAX / 2, ..self }
    }

    /// Returns the number of bytes sent. A fragment that NATS refuses is a loss like any other.
    pub async fn send(&mut self, message: &impl Serialize, body: &[&[u8]]) -> usize {
        let mut whole = serde_json::to_vec(message).expect("a message has only string keys");
        whole.push(b'\n');
        body.iter().for_each(|part| whole.extend_from_slice(part));

        let client = &self.nats.client;
        let size = client.max_payload().saturating_sub(HEADER_BYTES).clamp(1, FRAGMENT_BYTES);
        let fragments = whole.len().div_ceil(size);
        for (index, fragment) in whole.chunks(size).enumerate() {
            let mut payload = Vec::with_capacity(HEADER_BYTES + fragment.len());
            payload.put_u64(self.sender);
            payload.put_u64(self.next);
            payload.put_u8(FIRST * u8::from(index == 0) + LAST * u8::from(index + 1 == fragments));
            payload.put_slice(fragment);
            self.next += 1;
            let _ = client.publish(self.subject.clone(), payload.into()).await;
            if index % FRAGMENTS_PER_FLUSH == FRAGMENTS_PER_FLUSH - 1 {
                let _ = client.flush().await;
            }
        }
        whole.len() + fragments * HEADER_BYTES
    }
}

pub struct Fragment {
    pub sender: u64,
    pub number: u64,
    flags: u8,
    bytes: Bytes,
}

impl Fragment {
    pub fn parse(mut bytes: Bytes) -> Option<Self> {
        let (sender, number) = (bytes.try_get_u64().ok()?, bytes.try_get_u64().ok()?);
        Some(Self { sender, number, flags: bytes.try_get_u8().ok()?, bytes })
    }
}

/// Puts together the fragments of one sender.
#[derive(Default)]
pub struct Reassembler {
    next: u64,
    /// There is none between messages, nor for the rest of one that has a hole in it.
    partial: Option<Vec<u8>>,
}

pub struct Received<T> {
    /// Something that was sent before this fragment will never arrive.
    pub follows_loss: bool,
    /// The message that this fragment completes, and its body.
    pub message: Option<(T, Bytes)>,
}

impl Reassembler {
    pub fn is_mid_message(&self) -> bool {
        self.partial.is_some()
    }

    pub fn receive<T: DeserializeOwned>(&mut self, fragment: &Fragment) -> Received<T> {
        // After a switch between servers, a straggler may arrive. It was already counted as lost.
        if fragment.number < self.next {
            return Received { follows_loss: false, message: None };
        }
        let lost = fragment.number > self.next;
        self.next = fragment.number.saturating_add(1);
        if fragment.flags & FIRST != 0 {
            self.partial = Some(Vec::new());
        } else if lost {
            self.partial = None;
        }
        if let Some(partial) = &mut self.partial {
            partial.extend_from_slice(&fragment.bytes);
        }
        let Some(whole) = self.partial.take_if(|_| fragment.flags & LAST != 0) else {
            return Received { follows_loss: lost, message: None };
        };
        let message = split(whole.into());
        Received { follows_loss: lost || message.is_none(), message }
    }
}

fn split<T: DeserializeOwned>(mut whole: Bytes) -> Option<(T, Bytes)> {
    let body = whole.split_off(whole.iter().position(|&byte| byte == b'\n')? + 1);
    Some((serde_json::from_slice(&whole).ok()?, body))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn receive(
        reassembler: &mut Reassembler,
        number: u64,
        flags: u8,
        text: &'static str,
    ) -> (bool, Option<u8>) {
        let received =
            reassembler.receive(&Fragment { sender: 1, number, flags, bytes: text.into() });
        (received.follows_loss, received.message.map(|(message, _)| message))
    }

    #[test]
    fn a_message_with_a_hole_is_dropped_and_none_is_read_twice() {
        let reassembler = &mut Reassembler::default();
        assert_eq!(receive(reassembler, 0, FIRST, "1"), (false, None));
        assert_eq!(receive(reassembler, 1, LAST, "2\n"), (false, Some(12)));
        assert_eq!(receive(reassembler, 2, FIRST, "3"), (false, None));
        assert_eq!(receive(reassembler, 4, LAST, "4\n"), (true, None));
        assert_eq!(receive(reassembler, 5, FIRST | LAST, "5\n"), (false, Some(5)));
        assert_eq!(receive(reassembler, 5, FIRST | LAST, "5\n"), (false, None));
    }
}
