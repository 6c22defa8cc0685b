//! `ballpit save` and `ballpit load`. Files are read and written here, never by the server.

use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use ballpit_protocol::{
    Color, Command, Refusal, air,
    command::Load,
    reply::Loaded,
    scene_file::{self, Format},
};
use clap::Args;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    ReplaceFile, ServerFlags,
    connection::{ServerConnection, parse},
    tell,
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
    /// The colour that is air in a PNG with no transparency [default: white, or else magenta]
    #[arg(long, value_name = "COLOR", value_parser = air::parse_flag)]
    air: Option<Color>,
    #[command(flatten)]
    server: ServerFlags,
}

pub async fn save(
    SaveOptions { file, server }: SaveOptions,
    replace_file: ReplaceFile,
) -> Result<ExitCode> {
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
    let text = match format {
        Format::Json => format!("{json}\n"),
        Format::Toml => format.write(&parse(json)?),
    };
    replace_file(&file, text.as_bytes())
        .with_context(|| format!("cannot write {}", file.display()))?;
    tell(format_args!("saved {}", file.display()));
    Ok(ExitCode::SUCCESS)
}

pub async fn load(LoadOptions { scene: path, air, server }: LoadOptions) -> Result<ExitCode> {
    let load = match scene_file::preset(&path, air)? {
        Some(preset) => Load::Preset { preset },
        None => {
            Load::Scene { scene: scene_file::open(&path, air, |file| fs::read(file))?.scene.into() }
        }
    };
    let mut server = ServerConnection::open(&server.address(), Subprotocol::Json).await?;
    let loading = server.request(&Command::Load(load)).await;
    let Loaded { ids, air, .. } =
        loading.with_context(|| format!("cannot load {}", path.display()))?;
    server.close().await;
    tell(format_args!("loaded {}: {} balls", path.display(), ids.len()));
    if let Some(air) = air {
        tell(format_args!("{}", air::report(air)));
    }
    Ok(ExitCode::SUCCESS)
}
