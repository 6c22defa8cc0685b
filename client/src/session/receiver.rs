//! Turns the stream's bytes into a session's events. It is the heavy part of receiving, so a link
//! runs it on a thread of its own where it has one.

use std::{sync::Arc, time::Duration};

use ballpit_protocol::{
    Color,
    image::TerrainImage,
    stream::{DecodeError, Snapshot, SnapshotDecoder, Update},
};
use bytes::Bytes;

use super::{Disconnect, LinkEvent};

/// A page of another release outlived an upgrade, or else came from a stale bundle.
const PAGE_ADVICE: &str = ". Reload this page. If that does not help, the host has to run \
                           .ci/bundle and build Ballpit again.";

/// A snapshot, ready to be drawn.
pub struct ReceivedSnapshot {
    pub snapshot: Snapshot,
    /// The snapshot's terrain, decoded. It is the same allocation for as long as it is unchanged.
    pub terrain: Arc<TerrainImage>,
    pub at: Duration,
    /// How many bytes the stream has carried so far.
    pub bytes: u64,
}

#[derive(Default)]
pub struct StreamReceiver {
    decoder: SnapshotDecoder,
    /// The last snapshot's terrain file and air colour, and the image that they give.
    png: Option<Arc<Bytes>>,
    air: Option<Color>,
    terrain: Arc<TerrainImage>,
    bytes: u64,
    skipping: bool,
}

impl StreamReceiver {
    /// Takes one binary message, which arrived `at`.
    pub fn receive(&mut self, chunk: &[u8], at: Duration) -> Result<Option<LinkEvent>, Disconnect> {
        self.bytes += chunk.len() as u64;
        self.skipping &= !SnapshotDecoder::starts_stream(chunk);
        if self.skipping {
            return Ok(None);
        }
        let update = self.decoder.receive(chunk).map_err(|error| {
            let permanent = matches!(error, DecodeError::OtherRelease(_));
            let advice = if permanent && cfg!(target_arch = "wasm32") { PAGE_ADVICE } else { "" };
            Disconnect { permanent, reason: format!("{error}{advice}") }
        })?;
        Ok(match update {
            None => None,
            Some(Update::Welcome(player)) => Some(LinkEvent::Welcome(player)),
            Some(Update::Snapshot(snapshot)) => {
                let terrain = self.decode_terrain(&snapshot)?;
                Some(LinkEvent::Snapshot(ReceivedSnapshot {
                    snapshot,
                    terrain,
                    at,
                    bytes: self.bytes,
                }))
            }
        })
    }

    /// Ignores everything up to the next greeting. A link calls this when it has thrown messages
    /// away and asked for the stream again.
    pub fn skip_to_greeting(&mut self) {
        self.decoder = SnapshotDecoder::default();
        self.skipping = true;
    }

    fn decode_terrain(&mut self, snapshot: &Snapshot) -> Result<Arc<TerrainImage>, Disconnect> {
        let (png, air) = (&snapshot.terrain, snapshot.settings.air);
        let same_file = png.as_ref().map(Arc::as_ptr) == self.png.as_ref().map(Arc::as_ptr);
        if air != self.air || (!same_file && *png != self.png) {
            let image = png.as_ref().map(|png| TerrainImage::decode(png, air)).transpose();
            self.terrain = Arc::new(image.map_err(Disconnect::temporary)?.unwrap_or_default());
        }
        (self.png, self.air) = (png.clone(), air);
        Ok(self.terrain.clone())
    }
}
