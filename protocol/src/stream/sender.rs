//! Decides what one receiver of the stream is sent next: deltas, a keyframe or nothing.
//!
//! It has no socket and no clock. A WebSocket connection, the link to the relays and the tests all
//! drive it alike: `handle_…` takes input, `poll_…` gives output, and time is an argument.

use std::time::Duration;

use super::{Packet, SnapshotHistory, pacer::Pacer};

/// The sending state of one receiver. Times are since any fixed moment.
#[derive(Default)]
pub struct StreamSender {
    pacer: Pacer,
    /// The sequence of the last snapshot that was sent.
    sent: Option<u64>,
    /// Whether a snapshot was held back at the last poll because the receiver is behind.
    awaits_pong: bool,
}

/// What brings a receiver up to the newest snapshot.
pub enum Transmit<Deltas> {
    /// Send these packets, in order. They already count as sent.
    Deltas(Deltas),
    /// Encode [`SnapshotHistory::keyframe`] for this baseline, which can take milliseconds, then
    /// call [`StreamSender::handle_keyframe`].
    Keyframe { baseline: Option<u64> },
}

impl StreamSender {
    /// Gives nothing if the receiver is up to date, or has yet to confirm earlier snapshots.
    pub fn poll_transmit<'a>(
        &mut self,
        history: &'a SnapshotHistory,
        now: Duration,
    ) -> Option<Transmit<impl Iterator<Item = &'a Packet> + use<'a>>> {
        if self.sent >= Some(history.sequence()) {
            return None;
        }
        self.awaits_pong = !self.pacer.is_ready(now);
        if self.awaits_pong {
            return None;
        }
        let Some(deltas) = self.sent.and_then(|sent| history.deltas_since(sent)) else {
            return Some(Transmit::Keyframe { baseline: self.sent });
        };
        self.sent = Some(history.sequence());
        Some(Transmit::Deltas(deltas))
    }

    /// Takes note of a keyframe that leads from `baseline` to `sequence`. Returns false if the
    /// receiver has moved off that baseline meanwhile, in which case it must not be sent.
    #[must_use]
    pub fn handle_keyframe(&mut self, baseline: Option<u64>, sequence: u64) -> bool {
        let is_current = self.sent == baseline;
        if is_current {
            self.sent = Some(sequence);
        }
        is_current
    }

    /// The number of the ping, if any, that should follow the snapshot that was just sent. A
    /// transport that never asks for pings is never paced.
    pub fn poll_ping(&mut self, now: Duration) -> Option<u64> {
        self.pacer.after_snapshot(now)
    }

    /// The number for a ping that the transport sends of its own accord.
    pub fn next_ping(&mut self, now: Duration) -> u64 {
        self.pacer.ping(now)
    }

    /// Returns whether a snapshot was waiting for a pong, so that it is worth polling again.
    pub fn handle_pong(&mut self, number: u64, now: Duration) -> bool {
        self.pacer.pong(number, now);
        self.awaits_pong
    }

    /// The receiver has lost its place, and needs a keyframe from nothing.
    pub fn handle_restart(&mut self) {
        self.sent = None;
    }

    /// The sequence of the last snapshot that was sent.
    pub fn sent(&self) -> Option<u64> {
        self.sent
    }
}
