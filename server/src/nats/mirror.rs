//! A relay's copy of the stream. It decodes what it passes on, so that it can make keyframes for
//! its own clients without troubling the host.

use std::sync::Arc;

use ballpit_protocol::stream::{Packet, SnapshotDecoder, SnapshotHistory, Update};
use bytes::Bytes;

use crate::venue::Venue;

pub struct Mirror {
    venue: Arc<Venue>,
    /// Absent while a keyframe is needed.
    replica: Option<SnapshotDecoder>,
}

impl Mirror {
    pub fn new(venue: Arc<Venue>) -> Self {
        Self { venue, replica: None }
    }

    pub fn wants_keyframe(&self) -> bool {
        self.replica.is_none()
    }

    fn sequence(&self) -> Option<u64> {
        Some(self.replica.as_ref()?.snapshot()?.header.sequence)
    }

    pub fn balls(&self) -> usize {
        self.venue.metrics.balls.get() as usize
    }

    /// The host has sent everything up to `sequence`. This shows up a loss during a pause.
    pub fn expect(&mut self, sequence: Option<u64>) {
        if self.sequence() != sequence {
            self.replica = None;
        }
    }

    pub fn delta(&mut self, lengths: &[usize], body: Bytes) {
        if let Some(replica) = self.replica.take() {
            self.replica = self.follow(replica, lengths, body);
        }
    }

    /// Keyframes go to every relay, and most of them have no need.
    pub fn keyframe(&mut self, sequence: u64, lengths: &[usize], body: Bytes) {
        if self.sequence() != Some(sequence) {
            self.replica = self.follow(SnapshotDecoder::default(), lengths, body);
        }
    }

    /// Decodes and publishes one snapshot. Gives the replica back unless that fails.
    fn follow(
        &self,
        mut replica: SnapshotDecoder,
        lengths: &[usize],
        mut body: Bytes,
    ) -> Option<SnapshotDecoder> {
        let cut = |&length: &usize| (length <= body.len()).then(|| body.split_to(length));
        let chunks: Vec<Bytes> = lengths.iter().map(cut).collect::<Option<_>>()?;
        let mut update = None;
        for chunk in &chunks {
            update = replica.receive(chunk).ok()?;
        }
        let (snapshot, delta) = match update? {
            Update::Delta(snapshot) => (snapshot, Some(Packet::from_chunks(chunks))),
            Update::Keyframe(snapshot) => (snapshot, None),
            Update::Welcome(_) => return None,
        };
        self.venue.metrics.balls.set(snapshot.balls.len() as i64);
        let edition = SnapshotHistory::new(self.venue.feed.borrow().as_deref(), snapshot, delta);
        self.venue.feed.send_replace(Some(Arc::new(edition)));
        Some(replica)
    }
}
