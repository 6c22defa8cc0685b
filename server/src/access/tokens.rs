//! Where tokens come from, and the private files that keep them.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use ballpit_protocol::{Role, identity::LocalHostFile};
use etcetera::BaseStrategy;
use rand::distr::{Alphanumeric, SampleString};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use super::{options::AccessOptions, policy::Policy};
use crate::storage::AtomicFile;

/// This many letters and digits are about 143 bits.
const TOKEN_CHARS: usize = 24;
/// Version 1 kept one set of tokens in this file, for all of a user's sandboxes.
const VERSION_1_FILE: &str = "ballpit/tokens.json";
/// This marks the file that has the token of a private server.
const PRIVATE_SUFFIX: &str = "-private";

type Tokens = BTreeMap<Role, String>;

/// What a set of generated tokens belongs to.
pub enum SandboxId {
    /// The path must be canonical.
    StateFile(PathBuf),
    Port(u16),
}

impl SandboxId {
    /// Where `main` keeps its people and its pause, if it is kept at all.
    pub fn record_path(&self) -> Option<PathBuf> {
        self.tokens_path("-room").ok().filter(|_| matches!(self, Self::StateFile(_)))
    }

    /// The tokens with which a private server is shared, which are those it would have otherwise.
    pub fn shared_tokens(&self) -> Result<Vec<(Role, String)>> {
        invite_tokens(&AccessOptions::default(), self)
    }

    /// Replaces the generated tokens.
    pub fn keep_tokens(&self, tokens: &[(Role, String)]) -> Result<()> {
        write_owner_only(&self.tokens_path("")?, &tokens.iter().cloned().collect::<Tokens>())
    }

    fn tokens_path(&self, suffix: &str) -> Result<PathBuf> {
        let name = match self {
            Self::StateFile(path) => {
                format!("state-{:032x}", xxh3_128(path.as_os_str().as_encoded_bytes()))
            }
            Self::Port(port) => format!("port-{port}"),
        };
        config_path(&format!("ballpit/tokens-{name}{suffix}.json"))
    }
}

/// `is_private` says that the server is for its own user alone.
pub fn host_policy(options: &AccessOptions, is_private: bool, id: &SandboxId) -> Result<Policy> {
    let tokens =
        if is_private { vec![(Role::Host, own_token(id))] } else { invite_tokens(options, id)? };
    Ok(Policy { own_user: is_private, tokens, public: options.public })
}

/// A relay generates no tokens.
pub fn relay_policy(options: &AccessOptions, is_private: bool) -> Result<Policy> {
    Ok(Policy { own_user: is_private, tokens: given_tokens(options)?, public: options.public })
}

/// The tokens from flags and the environment.
fn given_tokens(options: &AccessOptions) -> Result<Vec<(Role, String)>> {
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
fn invite_tokens(options: &AccessOptions, id: &SandboxId) -> Result<Vec<(Role, String)>> {
    let given = given_tokens(options)?;
    if given.len() == Role::ALL.len() && !options.new_tokens {
        return Ok(given);
    }
    let path = id.tokens_path("")?;
    if options.new_tokens {
        kept_tokens(&id.tokens_path(PRIVATE_SUFFIX)?, &[Role::Host], true)?;
    }
    let kept =
        adopt_version_1(&path).and_then(|()| kept_tokens(&path, Role::ALL, options.new_tokens));
    let mut tokens = kept.with_context(|| {
        format!("cannot keep tokens in {}: try --new-tokens, or give all three", path.display())
    })?;
    tokens.extend(given);
    Ok(tokens.into_iter().rev().collect())
}

/// The first sandbox that needs tokens takes the old ones. A rename lets only one do so.
fn adopt_version_1(path: &Path) -> Result<()> {
    if !path.exists() {
        match fs::rename(config_path(VERSION_1_FILE)?, path) {
            Ok(()) => tracing::info!("this sandbox takes over your earlier invite links"),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// The token with which a private server admits a browser that it cannot tell is its user's. It
/// has a file of its own, so that it does not open the sandbox once that is shared.
fn own_token(id: &SandboxId) -> String {
    let kept =
        id.tokens_path(PRIVATE_SUFFIX).and_then(|path| kept_tokens(&path, &[Role::Host], false));
    // A private server is of use without it, so it starts even with no home folder to write to.
    kept.inspect_err(|error| tracing::warn!("the host's link lasts for this run only: {error}"))
        .ok()
        .and_then(|mut tokens| tokens.remove(&Role::Host))
        .unwrap_or_else(generate)
}

/// Reads the tokens at `path`, and generates and keeps those that `roles` lack.
fn kept_tokens(path: &Path, roles: &[Role], renew: bool) -> Result<Tokens> {
    let kept: Tokens = match fs::read(path) {
        _ if renew => Tokens::new(),
        Err(error) if error.kind() == ErrorKind::NotFound => Tokens::new(),
        read => serde_json::from_slice(&read?)?,
    };
    let complete = complete_tokens(kept.clone()).into_iter();
    let tokens: Tokens = complete.filter(|(role, _)| roles.contains(role)).collect();
    if tokens != kept {
        write_owner_only(path, &tokens)?;
    }
    Ok(tokens)
}

/// Generates the tokens that are missing. The host's is first.
pub fn complete_tokens(mut tokens: BTreeMap<Role, String>) -> Vec<(Role, String)> {
    let token =
        |&role| (role, tokens.remove(&role).filter(|it| !it.is_empty()).unwrap_or_else(generate));
    Role::ALL.iter().rev().map(token).collect()
}

fn generate() -> String {
    Alphanumeric.sample_string(&mut rand::rng(), TOKEN_CHARS)
}

/// Keeps a [`LocalHostFile`] on disk, and locked, for as long as it lives.
pub struct LocalHostGuard {
    path: PathBuf,
    contents: LocalHostFile,
    _lock: File,
}

impl LocalHostGuard {
    pub fn write(port: u16, contents: LocalHostFile) -> Result<Self> {
        let path = config_path(&LocalHostFile::path(port))?;
        fs::create_dir_all(path.parent().context("it has no folder")?)?;
        let lock = File::create(path.with_added_extension("lock"))?;
        lock.try_lock().context("another of your servers has the same port")?;
        write_owner_only(&path, &contents)?;
        Ok(Self { path, contents, _lock: lock })
    }

    /// Takes the host's token from `tokens`, where it is first.
    pub fn set_token(&mut self, tokens: &[(Role, String)]) -> Result<()> {
        self.contents.token.clone_from(&tokens[0].1);
        write_owner_only(&self.path, &self.contents)
    }
}

impl Drop for LocalHostGuard {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        let _ = fs::remove_file(self.path.with_added_extension("lock"));
    }
}

fn config_path(name: &str) -> Result<PathBuf> {
    let folders = etcetera::choose_base_strategy().context("this user has no home folder")?;
    Ok(folders.config_dir().join(name))
}

fn write_owner_only(path: &Path, contents: &impl Serialize) -> Result<()> {
    fs::create_dir_all(path.parent().context("it has no folder")?)?;
    Ok(AtomicFile::new(path)?.owner_only().replace(&serde_json::to_vec_pretty(contents)?)?)
}
