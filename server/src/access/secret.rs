//! Stands in for a key or a token wherever one is kept.

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

/// The SHA-256 of a secret. It opens nothing, and the time to compare two tells nothing of use.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest(Box<str>);

impl Digest {
    pub fn of(secret: &str) -> Self {
        Self(BASE64_STANDARD_NO_PAD.encode(Sha256::digest(secret)).into())
    }
}
