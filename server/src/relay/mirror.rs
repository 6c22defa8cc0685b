//! A relay's copy of the stream. It decodes the host's full stream, so that it can encode each view
//! for its own clients without troubling the host.

use std::sync::Arc;

use ballpit_protocol::{
    cost::RoomSize,
    stream::{SnapshotDecoder, Update},
};
use bytes::Bytes;

use crate::{session::RoomStatus, stream::Feed};

pub struct Mirror {
    feed: Feed,
    status: Arc<RoomStatus>,
    /// There is none while a keyframe is needed.
    decoder: Option<SnapshotDecoder>,
    /// The sequence of the last snapshot that went into the feed.
    published: Option<u64>,
}

impl Mirror {
    pub fn new(feed: Feed, status: Arc<RoomStatus>) -> Self {
        Self { feed, status, decoder: None, published: None }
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
            self.decoder = self.follow(decoder, lengths, 0, body);
        }
    }

    /// A keyframe goes to every relay, and the deltas that follow build on its motion. A relay that
    /// is in step keeps its own sections, or its clients would be sent them again.
    pub fn handle_keyframe(
        &mut self,
        sequence: u64,
        lengths: &[usize],
        sections: usize,
        body: Bytes,
    ) {
        let is_in_step = self.sequence() == Some(sequence);
        self.decoder = match self.decoder.take().filter(|_| is_in_step) {
            Some(decoder) => self.follow(decoder, lengths, sections, body),
            None => self.follow(SnapshotDecoder::default(), lengths, 0, body),
        };
    }

    /// Decodes and publishes one snapshot, less its first `skipped` chunks. Gives the decoder back
    /// unless that fails.
    fn follow(
        &mut self,
        mut decoder: SnapshotDecoder,
        lengths: &[usize],
        skipped: usize,
        mut body: Bytes,
    ) -> Option<SnapshotDecoder> {
        let mut update = None;
        for (index, &length) in lengths.iter().enumerate() {
            let chunk = (length <= body.len()).then(|| body.split_to(length))?;
            if index >= skipped {
                update = decoder.receive(&chunk).ok()?;
            }
        }
        let Update::Snapshot(snapshot) = update? else { return None };
        let sequence = Some(snapshot.header.sequence);
        if std::mem::replace(&mut self.published, sequence) != sequence {
            let (status, balls) = (&self.status, snapshot.balls.len());
            status.set_size(RoomSize { balls, ..status.size() });
            self.feed.relay(snapshot);
        }
        Some(decoder)
    }
}
