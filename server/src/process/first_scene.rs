//! Finds the scene that a host starts on: the one in its state file, or else SCENE.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use ballpit_protocol::{
    Color, Scene, air,
    image::TerrainMask,
    quantity::Seed,
    scene_file::{self, Opened},
};

use super::options::HostOptions;
use crate::{
    sandbox::{DecodedScene, Sandbox, SandboxConfig, presets},
    storage::StateFile,
};

pub struct FirstScene {
    pub sandbox: Sandbox,
    pub state_file: Option<StateFile>,
    /// Whether the sandbox came from the state file.
    pub is_restored: bool,
    /// The file that the sandbox's terrain came from, if it had one of its own.
    pub terrain_file: Option<PathBuf>,
}

impl FirstScene {
    pub fn open(options: &HostOptions, config: SandboxConfig) -> Result<Self> {
        let (state_file, saved) =
            options.state.as_deref().map(StateFile::open).transpose()?.unzip();
        let saved = saved.flatten();
        let is_restored = saved.is_some();
        let (source, opened) = match saved.zip(options.state.as_ref()) {
            Some((scene, path)) => {
                tracing::info!("carrying on from {}", path.display());
                (path, Opened { terrain_file: saved_terrain_file(&options.scene, &scene), scene })
            }
            None => (&options.scene, open_scene(&options.scene, options.air)?),
        };
        let seed = options.seed.map(Seed).or(opened.scene.seed);
        let seed = seed.unwrap_or_else(|| Seed(rand::random_range(Seed::RANGE)));
        let (terrain_file, mask) = opened.terrain_file.unzip();
        let sandbox = DecodedScene::new(opened.scene, mask)
            .and_then(|scene| Sandbox::new(scene, seed, config))
            .map_err(|refusal| scene_file::about(source, refusal))?;
        if let Some(air) = sandbox.air() {
            tracing::info!("{}", air::report(air));
        }
        Ok(Self { sandbox, state_file, is_restored, terrain_file })
    }
}

fn open_scene(argument: &Path, air: Option<Color>) -> Result<Opened> {
    Ok(match scene_file::preset(argument, air)? {
        Some(preset) => Opened { scene: presets::scene(preset), terrain_file: None },
        None => scene_file::open(argument, air, |path| fs::read(path))?,
    })
}

/// The image that a restored sandbox goes on following: SCENE's, if that is still its terrain.
fn saved_terrain_file(argument: &Path, restored: &Scene) -> Option<(PathBuf, TerrainMask)> {
    let Opened { scene, terrain_file } = open_scene(argument, restored.air).ok()?;
    let (file, mask) = terrain_file?;
    if (&scene.terrain, scene.air) != (&restored.terrain, restored.air) {
        let file = file.display();
        tracing::warn!(
            "the saved terrain is not {file}, whose edits won't show: `ballpit load` it"
        );
        return None;
    }
    Some((file, mask))
}
