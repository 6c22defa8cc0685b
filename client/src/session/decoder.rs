//! Turns the stream's bytes into a session's events. It is the heavy part of receiving, so a link
//! runs it on a thread of its own where it has one.

use std::{sync::Arc, time::Duration};

use ballpit_protocol::{
    image::TerrainImage,
    stream::{DecodeError, Snapshot, SnapshotDecoder, Update},
};
use bytes::Bytes;

use super::{Event, Loss};

/// A page of another release outlived an upgrade, or else came from a stale bundle.
const PAGE_ADVICE: &str = ". Reload this page. If that does not help, the host has to run \
                           .ci/bundle and build Ballpit again.";

/// A snapshot, ready to be drawn.
pub struct Arrival {
    pub snapshot: Snapshot,
    /// The snapshot's terrain: the same allocation for as long as that is unchanged.
    pub image: Arc<TerrainImage>,
    pub at: Duration,
    /// The length of the stream so far.
    pub bytes: u64,
}

#[derive(Default)]
pub struct Decoder {
    replica: SnapshotDecoder,
    /// The last snapshot's terrain, and that decoded.
    png: Option<Arc<Bytes>>,
    image: Arc<TerrainImage>,
    bytes: u64,
    skipping: bool,
}

impl Decoder {
    /// Takes one binary message, which arrived `at`.
    pub fn receive(&mut self, chunk: &[u8], at: Duration) -> Result<Option<Event>, Loss> {
        self.bytes += chunk.len() as u64;
        self.skipping &= !SnapshotDecoder::starts_stream(chunk);
        if self.skipping {
            return Ok(None);
        }
        let update = self.replica.receive(chunk).map_err(|error| {
            let lasting = matches!(error, DecodeError::OtherRelease(_));
            let advice = if lasting && cfg!(target_arch = "wasm32") { PAGE_ADVICE } else { "" };
            Loss { lasting, reason: format!("{error}{advice}") }
        })?;
        Ok(match update {
            None => None,
            Some(Update::Welcome(player)) => Some(Event::Welcome(player)),
            Some(Update::Keyframe(snapshot) | Update::Delta(snapshot)) => {
                let image = self.image(&snapshot.terrain)?;
                Some(Event::Snapshot(Arrival { snapshot, image, at, bytes: self.bytes }))
            }
        })
    }

    /// For a link that has thrown messages away and asked for the stream again.
    pub fn skip_to_greeting(&mut self) {
        self.replica = SnapshotDecoder::default();
        self.skipping = true;
    }

    fn image(&mut self, png: &Option<Arc<Bytes>>) -> Result<Arc<TerrainImage>, Loss> {
        let same_file = png.as_ref().map(Arc::as_ptr) == self.png.as_ref().map(Arc::as_ptr);
        if !same_file && *png != self.png {
            let image = png.as_ref().map(|png| TerrainImage::decode(png)).transpose();
            self.image = Arc::new(image.map_err(Loss::passing)?.unwrap_or_default());
        }
        self.png = png.clone();
        Ok(self.image.clone())
    }
}
