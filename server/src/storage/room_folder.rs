//! The folder beside a state file, which holds every room but `main`.
//!
//! ```text
//! pit.json.rooms/NAME.json             the sandbox, as `save` writes it
//! pit.json.rooms/NAME.private.json     its tokens, its people and its pause
//! pit.json.rooms/closed/NAME-N.json    the sandbox of a room that was closed
//! ```
//!
//! The lock on the state file covers the folder too.

use std::{
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use ballpit_protocol::{
    Scene,
    identity::RoomName,
    scene_file::{Format, about},
};

use super::atomic_file::{AtomicFile, TEMPORARY_MARKER};

/// It is made when the first room is saved.
pub struct RoomFolder(PathBuf);

impl RoomFolder {
    /// `state_file` must be absolute.
    pub fn beside(state_file: &Path) -> Self {
        Self(state_file.with_added_extension("rooms"))
    }

    /// The rooms in the folder. This also removes the temporary files of a process that was killed.
    pub fn scan(&self) -> Result<Vec<RoomName>> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.with_context(|| format!("cannot read {}", self.0.display()))?,
        };
        let mut names = Vec::new();
        for entry in entries {
            let file_name = entry?.file_name().to_string_lossy().into_owned();
            if file_name.starts_with('.') && file_name.contains(TEMPORARY_MARKER) {
                let _ = fs::remove_file(self.0.join(&file_name));
            }
            names.extend(file_name.strip_suffix(".json").and_then(|name| name.parse().ok()));
        }
        names.retain(|name: &RoomName| !name.is_main());
        names.sort_unstable();
        Ok(names)
    }

    fn sandbox_path(&self, name: &RoomName) -> PathBuf {
        self.0.join(format!("{name}.json"))
    }

    pub fn private_path(&self, name: &RoomName) -> PathBuf {
        self.0.join(format!("{name}.private.json"))
    }

    pub fn read(&self, name: &RoomName) -> Result<Scene> {
        let path = self.sandbox_path(name);
        let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Format::Json.parse(&bytes).map_err(|refusal| about(&path, refusal))?)
    }

    pub fn write(&self, name: &RoomName, scene: &Scene) -> Result<()> {
        let path = self.sandbox_path(name);
        let written = AtomicFile::in_own_folder(&path)
            .and_then(|file| file.replace(Format::Json.write(scene).as_bytes()));
        written.with_context(|| format!("cannot save {}, so it is as it was", path.display()))
    }

    /// Moves a room's sandbox to `closed`, under a name of its own, and deletes its tokens.
    /// Returns the new path, if there was a sandbox.
    pub fn set_aside(&self, name: &RoomName) -> io::Result<Option<PathBuf>> {
        let (path, closed) = (self.sandbox_path(name), self.0.join("closed"));
        let mut candidates = (1..).map(|number: u64| closed.join(format!("{name}-{number}.json")));
        let aside = candidates.find(|aside| !aside.exists()).filter(|_| path.exists());
        if let Some(aside) = &aside {
            fs::create_dir_all(&closed)?;
            fs::rename(&path, aside)?;
        }
        self.delete(name).map(|()| aside)
    }

    pub fn delete(&self, name: &RoomName) -> io::Result<()> {
        [self.sandbox_path(name), self.private_path(name)].iter().try_for_each(|path| {
            fs::remove_file(path).or_else(|error| {
                if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) }
            })
        })
    }
}
