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

/// It holds this run's file, once there has been work to keep.
#[derive(Default)]
pub struct Recovery(pub Option<StateFile>);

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

    pub fn write(&mut self, scene: &Scene) -> Result<()> {
        let file = match self.0.take() {
            Some(file) => file,
            None => {
                fs::create_dir_all(folder()?).context("cannot keep unsaved work")?;
                StateFile::open(&path(numbers()?.last().map_or(1, |last| last + 1))?)?.0
            }
        };
        self.0.insert(file).write(scene)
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
