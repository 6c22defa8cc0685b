//! What a room keeps across a restart besides its sandbox, in a file that only its owner can read.

use std::{collections::BTreeMap, fs, io::ErrorKind, path::Path};

use anyhow::{Context, Result, ensure};
use ballpit_protocol::Role;
use serde::{Deserialize, Serialize};

use crate::{access::SavedGate, storage::AtomicFile};

const VERSION: u32 = 1;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RoomRecord {
    pub paused: bool,
    /// This is empty for `main`, whose tokens have a file of their own or come from flags.
    pub tokens: BTreeMap<Role, String>,
    pub people: SavedGate,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    record: T,
}

impl RoomRecord {
    /// A file that is missing counts as an empty record.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let bytes = match fs::read(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
                bytes => bytes?,
            };
            let Versioned { version, record } = serde_json::from_slice(&bytes)?;
            ensure!(version <= VERSION, "a newer Ballpit wrote it");
            Ok(record)
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let json = serde_json::to_vec(&Versioned { version: VERSION, record: self })?;
        let written = AtomicFile::in_own_folder(path).and_then(|it| it.owner_only().replace(&json));
        written.with_context(|| format!("cannot save {}", path.display()))
    }
}
