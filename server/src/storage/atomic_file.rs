//! Replaces a file atomically: write a temporary file beside it, sync that, and rename it.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use tempfile::Builder;

/// The name of each temporary file holds this.
pub const TEMPORARY_MARKER: &str = ".saving-";

/// Replaces the file at `path`, or the one that it links to. A failure leaves it as it was.
pub fn replace_file(path: &Path, contents: &[u8]) -> io::Result<()> {
    AtomicFile::new(path)?.replace(contents)
}

pub struct AtomicFile {
    /// Absolute, and with no symbolic link in it: replacing a link would cut it from its target.
    path: PathBuf,
    folder: PathBuf,
    /// The names of the temporary files start with this.
    prefix: OsString,
    is_owner_only: bool,
}

impl AtomicFile {
    /// Also removes the temporary files that a killed process has left. The file need not exist.
    pub fn new(path: &Path) -> io::Result<Self> {
        let file = Self::at(resolve(&std::path::absolute(path)?)?)?;
        file.remove_leftovers();
        file.check_replaceable()?;
        Ok(file)
    }

    /// For a folder that the server looks after itself, which is made if it is missing. This does
    /// not list the folder, which may hold thousands of files. `path` must be absolute.
    pub fn in_own_folder(path: &Path) -> io::Result<Self> {
        let file = Self::at(path.to_owned())?;
        fs::create_dir_all(&file.folder).map(|()| file)
    }

    fn at(path: PathBuf) -> io::Result<Self> {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(ErrorKind::IsADirectory)?;
        let prefix = OsString::from_iter([".".as_ref(), name, TEMPORARY_MARKER.as_ref()]);
        Ok(Self { folder: folder.to_owned(), path, prefix, is_owner_only: false })
    }

    /// Makes each new version readable by its owner alone, from its first moment.
    pub fn owner_only(self) -> Self {
        Self { is_owner_only: true, ..self }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn replace(&self, contents: &[u8]) -> io::Result<()> {
        let mut temporary = self.create_temporary()?;
        // The lock tells `remove_leftovers` in another process that this file is in use.
        let _ = temporary.as_file().try_lock();
        temporary.write_all(contents)?;
        temporary.as_file().sync_all()?;
        temporary.persist(&self.path)?;
        // On Unix a rename survives a power cut only once its folder has been synced.
        if cfg!(unix) { File::open(&self.folder)?.sync_all() } else { Ok(()) }
    }

    #[cfg(unix)]
    fn create_temporary(&self) -> io::Result<tempfile::NamedTempFile> {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
        let old = fs::metadata(&self.path).ok().filter(|_| !self.is_owner_only);
        let mode = if self.is_owner_only || old.is_some() { 0o600 } else { 0o666 };
        let mut builder = Builder::new();
        builder.prefix(&self.prefix).permissions(fs::Permissions::from_mode(mode));
        let temporary = builder.tempfile_in(&self.folder)?;
        if let Some(old) = old {
            // Only root may give a file away, and some file systems have no owners or modes.
            let _ = fchown(temporary.as_file(), Some(old.uid()), Some(old.gid()));
            let _ = temporary.as_file().set_permissions(old.permissions());
        }
        Ok(temporary)
    }

    /// On Windows a file takes its folder's permissions, and a user's own folders are private.
    #[cfg(not(unix))]
    fn create_temporary(&self) -> io::Result<tempfile::NamedTempFile> {
        let _ = self.is_owner_only;
        Builder::new().prefix(&self.prefix).tempfile_in(&self.folder)
    }

    fn remove_leftovers(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(self.prefix.as_encoded_bytes())
                && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok())
            {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    /// A file that is mounted on its own cannot be renamed over. A hard link to it shows that
    /// without touching it, because links cannot cross mounts.
    fn check_replaceable(&self) -> io::Result<()> {
        if fs::metadata(&self.path).is_ok_and(|found| !found.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        let link = |name: &Path| fs::hard_link(&self.path, name);
        match Builder::new().prefix(&self.prefix).make_in(&self.folder, link) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => Err(io::Error::other(
                "the file is mounted on its own, as Docker's -v FILE does it, so it cannot be \
                 replaced safely: mount the folder that holds it instead",
            )),
            _ => Ok(()),
        }
    }
}

/// Like [`fs::canonicalize`] for an absolute path, whose last link may lead to nothing yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    match (fs::canonicalize(path), path.parent().zip(path.file_name())) {
        (Err(error), Some((folder, name))) if error.kind() == ErrorKind::NotFound => {
            match fs::read_link(path) {
                Ok(target) => resolve(&folder.join(target)),
                Err(_) => Ok(fs::canonicalize(folder)?.join(name)),
            }
        }
        (resolved, _) => resolved,
    }
}
