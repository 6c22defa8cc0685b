//! A file that holds a whole sandbox, and that one server at a time may write.

use std::{
    fs::{self, File, TryLockError},
    io::ErrorKind,
    path::Path,
};

use anyhow::{Context, Result, bail};
use ballpit_protocol::{
    Scene,
    scene::TerrainSource,
    scene_file::{Format, about},
};

use super::atomic_file::AtomicFile;

/// This is added to the name of a state file to name its lock file.
pub const LOCK_EXTENSION: &str = "lock";

pub struct StateFile {
    file: AtomicFile,
    format: Format,
    /// The lock is on a second file, because one on the state would be lost with each replacement.
    _lock: File,
}

impl StateFile {
    /// Locks the file, and reads the sandbox in it if there is one.
    pub fn open(given: &Path) -> Result<(Self, Option<Scene>)> {
        let context = || format!("cannot keep state in {}", given.display());
        let file = AtomicFile::new(given).with_context(context)?;
        let lock =
            File::create(file.path().with_added_extension(LOCK_EXTENSION)).with_context(context)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("{} is in use by another host: stop that one first", given.display())
            }
            locked => locked.with_context(|| format!("cannot lock {}", given.display()))?,
        }

        let format = Format::of(given).unwrap_or(Format::Json);
        let advice = "the state file is damaged or not one that this release can open; \
                      it is untouched, so mend it or move it away to start afresh";
        let scene = match fs::read(file.path()) {
            Ok(bytes) => Some(format.parse(&bytes).map_err(|e| about(given, e)).context(advice)?),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => bail!("cannot read {}: {error}", given.display()),
        };
        if let Some(scene) = &scene
            && (scene.state.is_none() || matches!(scene.terrain, Some(TerrainSource::Path(_))))
        {
            bail!(
                "{} was not written by `save` or --state, and saving would overwrite it: \
                 give it as SCENE, and name another file for --state",
                given.display()
            );
        }
        Ok((Self { file, format, _lock: lock }, scene))
    }

    /// The file's one true name: absolute, and with no symbolic link in it.
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn write(&self, scene: &Scene) -> Result<()> {
        let written = self.file.replace(self.format.write(scene).as_bytes());
        written
            .with_context(|| format!("cannot save {}, so it is as it was", self.path().display()))
    }
}
