//! The part of a saved state that is not for people: what makes the world go on exactly.

use base64::{Engine, prelude::BASE64_STANDARD};
use rand_pcg::Pcg64Mcg;

pub struct Checkpoint {
    pub random: Pcg64Mcg,
    /// The engine checks for itself whether these bytes still fit the balls.
    pub solver_state: Vec<u8>,
}

impl Checkpoint {
    pub fn encode(&self) -> String {
        BASE64_STANDARD
            .encode([&self.random.state().to_le_bytes(), &self.solver_state[..]].concat())
    }

    /// Gives none for a text that [`Self::encode`] cannot have made. The state opens without it.
    pub fn decode(text: &str) -> Option<Self> {
        let bytes = BASE64_STANDARD.decode(text).ok()?;
        let (random, solver_state) = bytes.split_first_chunk()?;
        let random = Pcg64Mcg::new(u128::from_le_bytes(*random));
        Some(Self { random, solver_state: solver_state.to_vec() })
    }
}
