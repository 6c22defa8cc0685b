//! `ballpit save` and `ballpit load`. Files are read and written here, never by the server.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use atomic_write_file::AtomicWriteFile;
use ballpit_protocol::{
    Command, Refusal,
    command::Load,
    reply::Ids,
    scene_file::{self, Format},
};
use clap::Args;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    ServerFlags,
    connection::{ServerConnection, parse},
};
use crate::socket::Subprotocol;

#[derive(Args)]
pub struct SaveOptions {
    /// A .json or .toml file. It holds every ball, the terrain, the paint and the settings
    file: PathBuf,
    #[command(flatten)]
    server: ServerFlags,
}

#[derive(Args)]
pub struct LoadOptions {
    /// A preset (see `ballpit scenes`), a .toml or .json scene, or a .png to use as terrain
    scene: PathBuf,
    #[command(flatten)]
    server: ServerFlags,
}

pub async fn save(SaveOptions { file, server }: SaveOptions) -> Result<ExitCode> {
    #[derive(Deserialize)]
    struct Saved<'a> {
        #[serde(borrow)]
        scene: Option<&'a RawValue>,
        error: Option<Refusal>,
    }
    let format = Format::of(&file).context("the file's name must end in .json or .toml")?;
    let mut server = ServerConnection::open(&server.address(), Subprotocol::Json).await?;
    server.send_text(Command::Save.to_json()).await?;
    let reply = server.receive_text().await?;
    server.close().await;

    let Saved { scene, error } = parse(&reply)?;
    error.map_or(Ok(()), Err)?;
    let json = scene.context("the server sent no scene")?.get();
    match format {
        Format::Json => replace(&file, json),
        Format::Toml => replace(&file, format.write(&parse(json)?).trim_end()),
    }
    .with_context(|| format!("cannot write {}", file.display()))?;
    eprintln!("saved {}", file.display());
    Ok(ExitCode::SUCCESS)
}

/// Atomically, so that a failure leaves an earlier save whole.
fn replace(path: &Path, text: &str) -> Result<()> {
    // Replacing a symbolic link would cut it from its target.
    let mut file = AtomicWriteFile::open(fs::canonicalize(path).as_deref().unwrap_or(path))?;
    writeln!(file, "{text}")?;
    Ok(file.commit()?)
}

pub async fn load(LoadOptions { scene: path, server }: LoadOptions) -> Result<ExitCode> {
    let load = match scene_file::preset(&path)? {
        Some(preset) => Load::Preset { preset },
        None => Load::Scene { scene: scene_file::open(&path, |file| fs::read(file))?.scene.into() },
    };
    let mut server = ServerConnection::open(&server.address(), Subprotocol::Json).await?;
    let loading = server.request(&Command::Load(load)).await;
    let Ids { ids } = loading.with_context(|| format!("cannot load {}", path.display()))?;
    server.close().await;
    eprintln!("loaded {}: {} balls", path.display(), ids.len());
    Ok(ExitCode::SUCCESS)
}
