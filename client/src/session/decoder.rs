//! Turns the stream's bytes into a session's events. It is the heavy part of receiving, so a link
//! runs it on a thread of its own where it has one.

use std::{sync::Arc, time::Duration};

use ballpit_protocol::{
    image::TerrainImage,
    stream::{DecodeError, Picture, Replica, Update},
};
use bytes::Bytes;

use super::{Event, Loss};

/// A picture, ready to be drawn.
pub struct Arrival {
    pub picture: Picture,
    /// The picture's terrain: the same allocation for as long as that is unchanged.
    pub image: Option<Arc<TerrainImage>>,
    pub at: Duration,
    /// The length of the stream so far.
    pub bytes: u64,
}

#[derive(Default)]
pub struct Decoder {
    replica: Replica,
    terrain: Option<(Arc<Bytes>, Arc<TerrainImage>)>,
    bytes: u64,
    skipping: bool,
}

impl Decoder {
    /// Takes one binary message, which arrived `at`.
    pub fn receive(&mut self, chunk: &[u8], at: Duration) -> Result<Option<Event>, Loss> {
        self.bytes += chunk.len() as u64;
        self.skipping &= !Replica::starts_stream(chunk);
        if self.skipping {
            return Ok(None);
        }
        let update = self.replica.receive(chunk).map_err(|error| Loss {
            lasting: matches!(error, DecodeError::OtherRelease(_)),
            reason: error.to_string(),
        })?;
        Ok(match update {
            None => None,
            Some(Update::Welcome(player)) => Some(Event::Welcome(player)),
            Some(Update::Keyframe(picture) | Update::Delta(picture)) => {
                let image = picture.terrain.as_ref().map(|png| self.image(png)).transpose()?;
                Some(Event::Picture(Arrival { picture, image, at, bytes: self.bytes }))
            }
        })
    }

    /// For a link that has thrown messages away and asked for the stream again.
    pub fn skip_to_greeting(&mut self) {
        self.replica = Replica::default();
        self.skipping = true;
    }

    fn image(&mut self, png: &Arc<Bytes>) -> Result<Arc<TerrainImage>, Loss> {
        let image = match self.terrain.take() {
            Some((known, image)) if Arc::ptr_eq(&known, png) || known == *png => image,
            _ => Arc::new(TerrainImage::decode(png).map_err(Loss::passing)?),
        };
        self.terrain = Some((png.clone(), image.clone()));
        Ok(image)
    }
}
