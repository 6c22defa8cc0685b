//! Unsaved work, kept in the user's data folder for a window that has no `--state`.
//!
//! Each run that has some writes a state file of its own, so that none replaces another's. The lock
//! file beside it stays when the run ends, and marks the work as not yet offered to the user.

use std::{
    fs::{self, File},
    path::PathBuf,
};

use anyhow::{Context, Result};
use ballpit_protocol::Scene;
use etcetera::BaseStrategy;

use super::state_file::{LOCK_EXTENSION, StateFile};

#[derive(Default)]
pub struct Recovery {
    /// This run's file, once it has had work to keep.
    file: Option<StateFile>,
}

impl Recovery {
    /// The newest work of a run that has ended, unless it was offered before. The file stays.
    pub fn take_offer() -> Option<PathBuf> {
        numbers().ok()?.into_iter().rev().find_map(|number| {
            let path = path(number).ok().filter(|path| path.exists())?;
            let marker = path.with_added_extension(LOCK_EXTENSION);
            File::open(&marker).ok()?.try_lock().ok()?;
            fs::remove_file(marker).ok().map(|()| path)
        })
    }

    /// Returns where the scene now is.
    pub fn write(&mut self, scene: &Scene) -> Result<PathBuf> {
        let file = match self.file.take() {
            Some(file) => file,
            None => {
                fs::create_dir_all(folder()?).context("cannot keep unsaved work")?;
                StateFile::open(&path(numbers()?.last().map_or(1, |last| last + 1))?)?.0
            }
        };
        let file = self.file.insert(file);
        file.write(scene).map(|()| file.path().to_owned())
    }

    /// Removes this run's file, because the user has saved the work or replaced it.
    pub fn discard(&mut self) {
        if let Some(path) = self.file.take().map(|file| file.path().to_owned()) {
            let _ = fs::remove_file(&path);
            let _ = fs::remove_file(path.with_added_extension(LOCK_EXTENSION));
        }
    }
}

fn folder() -> Result<PathBuf> {
    let folders = etcetera::choose_base_strategy().context("this user has no home folder")?;
    Ok(folders.data_dir().join("ballpit"))
}

fn path(number: u64) -> Result<PathBuf> {
    Ok(folder()?.join(format!("unsaved-{number}.json")))
}

/// The numbers of the files and lock files in the folder, ascending.
fn numbers() -> Result<Vec<u64>> {
    let number = |name: &str| name.strip_prefix("unsaved-")?.split('.').next()?.parse::<u32>().ok();
    let entries = fs::read_dir(folder()?)?.flatten();
    let mut numbers: Vec<_> =
        entries.filter_map(|entry| number(entry.file_name().to_str()?).map(u64::from)).collect();
    numbers.sort_unstable();
    Ok(numbers)
}
