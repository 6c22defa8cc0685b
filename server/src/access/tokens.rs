//! Where tokens come from, and the private files that keep them.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use atomic_write_file::AtomicWriteFile;
use ballpit_protocol::{Role, identity::LocalHostFile};
use etcetera::BaseStrategy;
use rand::distr::{Alphanumeric, SampleString};
use serde::Serialize;

use crate::options::AccessOptions;

/// About 143 bits.
const TOKEN_CHARS: usize = 24;

/// The tokens from flags and the environment.
pub fn given_tokens(options: &AccessOptions) -> Result<Vec<(Role, String)>> {
    let flags = [
        (Role::Host, &options.host_token),
        (Role::Player, &options.player_token),
        (Role::Viewer, &options.viewer_token),
    ];
    let given: Vec<_> = flags.into_iter().filter_map(|(r, t)| Some((r, t.clone()?))).collect();
    for (index, (role, token)) in given.iter().enumerate() {
        let printable = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(printable, "the {role} token must be printable ASCII, without spaces");
        let distinct = given[..index].iter().all(|(_, other)| other != token);
        ensure!(distinct, "the {role} token is the same as another role's: give each its own");
    }
    Ok(given)
}

/// A token for every role: the one that was given, or else one that is generated and kept.
pub fn host_tokens(options: &AccessOptions) -> Result<Vec<(Role, String)>> {
    let given = given_tokens(options)?;
    if given.len() == Role::ALL.len() && !options.new_tokens {
        return Ok(given);
    }
    let path = config_path("ballpit/tokens.json")?;
    let advice =
        || format!("cannot keep tokens in {}: try --new-tokens, or give all three", path.display());
    let mut kept: BTreeMap<Role, String> = match fs::read(&path) {
        _ if options.new_tokens => BTreeMap::new(),
        Err(error) if error.kind() == io::ErrorKind::NotFound => BTreeMap::new(),
        read => serde_json::from_slice(&read.with_context(advice)?).with_context(advice)?,
    };
    kept.retain(|_, token| !token.is_empty());
    if kept.len() < Role::ALL.len() {
        for &role in Role::ALL {
            let generate = || Alphanumeric.sample_string(&mut rand::rng(), TOKEN_CHARS);
            kept.entry(role).or_insert_with(generate);
        }
        write_private(&path, &kept).with_context(advice)?;
    }
    kept.extend(given);
    Ok(kept.into_iter().rev().collect())
}

/// A [`LocalHostFile`] on disk, for as long as this lives.
pub struct Card {
    path: PathBuf,
    _locked: File,
}

impl Card {
    pub fn leave(port: u16, card: &LocalHostFile) -> Result<Self> {
        let path = config_path(&LocalHostFile::path(port))?;
        fs::create_dir_all(path.parent().context("it has no folder")?)?;
        let lock = File::create(path.with_added_extension("lock"))?;
        lock.try_lock().context("another of your servers has the same port")?;
        write_private(&path, card)?;
        Ok(Self { path, _locked: lock })
    }
}

impl Drop for Card {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        let _ = fs::remove_file(self.path.with_added_extension("lock"));
    }
}

fn config_path(name: &str) -> Result<PathBuf> {
    let folders = etcetera::choose_base_strategy().context("this user has no home folder")?;
    Ok(folders.config_dir().join(name))
}

/// Atomically, and readable by its owner alone from its first moment. On Windows the configuration
/// folder is private already.
fn write_private(path: &Path, contents: &impl Serialize) -> Result<()> {
    fs::create_dir_all(path.parent().context("it has no folder")?)?;
    let options = &mut AtomicWriteFile::options();
    #[cfg(unix)]
    {
        use std::os::unix::fs::OpenOptionsExt as _;

        use atomic_write_file::unix::OpenOptionsExt as _;
        options.preserve_mode(false).mode(0o600);
    }
    let mut file = options.open(path)?;
    file.write_all(&serde_json::to_vec_pretty(contents)?)?;
    Ok(file.commit()?)
}
