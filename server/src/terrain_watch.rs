//! Picks up each saved edit of the terrain image that the server was started on.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use bytes::Bytes;
use notify::{Event, RecursiveMode, Watcher};
use tokio::{sync::Notify, task, time};

use crate::{sandbox::Landscape, simulation::Handle};

/// A save is several events; this much quiet ends it.
const SETTLE: Duration = Duration::from_millis(40);

/// Starts watching. `shown` is the image that the sandbox has now.
pub fn start(path: &Path, shown: Bytes, simulation: Handle) -> Result<()> {
    let path = fs::canonicalize(path)?;
    let touched = Arc::new(Notify::new());
    // It may have been saved again since it was read.
    touched.notify_one();

    let (name, alarm) = (path.file_name().map(ToOwned::to_owned), touched.clone());
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
        let concerns_it = |event: Event| {
            !event.kind.is_access() && event.paths.iter().any(|p| p.file_name() == name.as_deref())
        };
        if event.is_ok_and(concerns_it) {
            alarm.notify_one();
        }
    })?;
    // The folder, since many editors save by putting a new file in the old one's place.
    watcher.watch(path.parent().context("it has no folder")?, RecursiveMode::NonRecursive)?;

    tokio::spawn(async move {
        let (_watcher, mut shown) = (watcher, shown);
        loop {
            touched.notified().await;
            while time::timeout(SETTLE, touched.notified()).await.is_ok() {}
            match reload(path.clone(), shown.clone(), &simulation).await {
                Ok(png) => shown = png,
                Err(error) => {
                    tracing::warn!("keeping the old terrain: {}: {error}", path.display())
                }
            }
        }
    });
    Ok(())
}

async fn reload(path: PathBuf, shown: Bytes, simulation: &Handle) -> Result<Bytes> {
    let png = Bytes::from(task::spawn_blocking(|| fs::read(path)).await??);
    if png != shown {
        let edited = png.clone();
        simulation
            .set_landscape(task::spawn_blocking(|| Landscape::new(edited, None)).await??)
            .await?;
        tracing::info!("reloaded the terrain");
    }
    Ok(png)
}
