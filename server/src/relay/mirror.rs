//! A relay's copy of the stream. It decodes what it passes on, so that it can make keyframes for
//! its own clients without troubling the host.

use std::sync::Arc;

use ballpit_protocol::{
    cost::RoomSize,
    stream::{Packet, SnapshotDecoder, Update},
};
use bytes::Bytes;

use crate::{session::RoomStatus, stream::Feed};

pub struct Mirror {
    feed: Feed,
    status: Arc<RoomStatus>,
    /// There is none while a keyframe is needed.
    decoder: Option<SnapshotDecoder>,
}

impl Mirror {
    pub fn new(feed: Feed, status: Arc<RoomStatus>) -> Self {
        Self { feed, status, decoder: None }
    }

    pub fn wants_keyframe(&self) -> bool {
        self.decoder.is_none()
    }

    fn sequence(&self) -> Option<u64> {
        Some(self.decoder.as_ref()?.snapshot()?.header.sequence)
    }

    /// The host has sent everything up to `sequence`. This shows up a loss during a pause.
    pub fn expect(&mut self, sequence: Option<u64>) {
        if self.sequence() != sequence {
            self.decoder = None;
        }
    }

    pub fn handle_delta(&mut self, lengths: &[usize], body: Bytes) {
        if let Some(decoder) = self.decoder.take() {
            self.decoder = self.follow(decoder, lengths, body);
        }
    }

    /// Keyframes go to every relay, and most of them have no need.
    pub fn handle_keyframe(&mut self, sequence: u64, lengths: &[usize], body: Bytes) {
        if self.sequence() != Some(sequence) {
            self.decoder = self.follow(SnapshotDecoder::default(), lengths, body);
        }
    }

    /// Decodes and publishes one snapshot. Gives the decoder back unless that fails.
    fn follow(
        &self,
        mut decoder: SnapshotDecoder,
        lengths: &[usize],
        mut body: Bytes,
    ) -> Option<SnapshotDecoder> {
        let cut = |&length: &usize| (length <= body.len()).then(|| body.split_to(length));
        let chunks: Vec<Bytes> = lengths.iter().map(cut).collect::<Option<_>>()?;
        let mut update = None;
        for chunk in &chunks {
            update = decoder.receive(chunk).ok()?;
        }
        let (snapshot, delta) = match update? {
            Update::Delta(snapshot) => (snapshot, Some(Packet::from_chunks(chunks))),
            Update::Keyframe(snapshot) => (snapshot, None),
            Update::Welcome(_) => return None,
        };
        let (status, balls) = (&self.status, snapshot.balls.len());
        status.set_size(RoomSize { balls, ..status.size() });
        self.feed.publish(snapshot, delta);
        Some(decoder)
    }
}
