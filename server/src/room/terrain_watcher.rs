//! Picks up each saved edit of the terrain image that a room was started on.
//!
//! It polls the path. The system's notifications follow a file or a folder, and fall silent when
//! one along the path is replaced, a link is repointed, or the editor is on another machine.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use ballpit_protocol::{Color, air};
use bytes::Bytes;

use crate::{sandbox::ImageLayer, simulation::SimulationHandle};

const POLL_INTERVAL: Duration = Duration::from_millis(40);
/// A save takes several writes, and counts as complete once the file has stood still this long.
const SETTLE: Duration = Duration::from_millis(20);

/// Its thread ends when this is dropped.
pub struct TerrainWatcher {
    _stop: mpsc::Sender<()>,
}

impl TerrainWatcher {
    /// `shown` is the image that the sandbox has now, and `air` is its scene's.
    pub fn start(
        path: PathBuf,
        mut shown: Bytes,
        air: Option<Color>,
        simulation: SimulationHandle,
    ) -> Self {
        let (stop, stopped) = mpsc::channel();
        thread::spawn(move || {
            // The first poll reads the file, which may have been saved again since the start.
            let mut seen = None;
            while stopped.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let current = version(&path);
                if current == seen {
                    continue;
                }
                thread::sleep(SETTLE);
                if version(&path) == current {
                    seen = current;
                    if let Err(error) = reload(&path, &mut shown, air, &simulation) {
                        tracing::warn!("keeping the old terrain: {}: {error}", path.display());
                    }
                }
            }
        });
        Self { _stop: stop }
    }
}

/// What changes when the file is saved. A file that is missing has none.
fn version(path: &Path) -> Option<(u64, SystemTime)> {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

fn reload(
    path: &Path,
    shown: &mut Bytes,
    air: Option<Color>,
    simulation: &SimulationHandle,
) -> Result<()> {
    let png = Bytes::from(fs::read(path)?);
    if png != *shown {
        let image = ImageLayer::new(png.clone(), air, None)?;
        let report = image.mask.air.map(|air| format!(", and {}", air::report(air)));
        simulation.call(|sim| sim.reload_image(image)).blocking_recv()??;
        *shown = png;
        tracing::info!("reloaded the terrain{}", report.unwrap_or_default());
    }
    Ok(())
}
