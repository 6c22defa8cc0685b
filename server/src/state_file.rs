//! `--state`: a file that holds a whole, recent sandbox at every moment.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use atomic_write_file::AtomicWriteFile;
use ballpit_protocol::{
    Scene,
    scene::Terrain,
    scene_file::{Format, about},
};
use tokio::{task, time};

use crate::simulation::Handle;

const SAVE_INTERVAL: Duration = Duration::from_secs(5);

pub struct StateFile {
    path: PathBuf,
    format: Format,
    /// On a file beside it: a lock on the state itself would be lost with each replacement.
    _lock: File,
}

impl StateFile {
    /// Claims the file, and reads the sandbox in it if there is one.
    pub fn open(given: &Path) -> Result<(Self, Option<Scene>)> {
        // Replacing a symbolic link would cut it from its target.
        let path = fs::canonicalize(given).unwrap_or_else(|_| given.to_owned());
        let lock = File::create(path.with_added_extension("lock"))
            .with_context(|| format!("cannot keep state in {}", given.display()))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("{} is in use by another host: stop that one first", given.display())
            }
            locked => locked.with_context(|| format!("cannot lock {}", given.display()))?,
        }

        let format = Format::of(given).unwrap_or(Format::Json);
        let advice = "the state file is damaged or not one that this release can open; \
                      it is untouched, so mend it or move it away to start afresh";
        let scene = match fs::read(&path) {
            Ok(bytes) => Some(format.parse(&bytes).map_err(|e| about(given, e)).context(advice)?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => bail!("cannot read {}: {error}", given.display()),
        };
        if let Some(scene) = &scene
            && (scene.state.is_none() || matches!(scene.terrain, Some(Terrain::Path(_))))
        {
            bail!(
                "{} was not written by `save` or --state, and saving would overwrite it: \
                 give it as SCENE, and name another file for --state",
                given.display()
            );
        }
        Ok((Self { path, format, _lock: lock }, scene))
    }

    /// Saves every few seconds until `stop`, and then once more. Only that last one must succeed.
    pub async fn keep(self, simulation: Handle, stop: impl Future<Output = ()>) -> Result<()> {
        let file = Arc::new(self);
        let mut saved = None;
        let mut timer = time::interval(SAVE_INTERVAL);
        timer.set_missed_tick_behavior(time::MissedTickBehavior::Delay);
        let mut stop = std::pin::pin!(stop);
        loop {
            tokio::select! {
                () = &mut stop => return file.save(&simulation, saved).await.map(drop),
                _ = timer.tick() => match file.save(&simulation, saved).await {
                    Ok(revision) => saved = revision,
                    Err(error) => tracing::error!("{error:#}; trying again in 5 s"),
                },
            }
        }
    }

    /// Gives the revision that the file now holds.
    async fn save(
        self: &Arc<Self>,
        simulation: &Handle,
        saved: Option<u64>,
    ) -> Result<Option<u64>> {
        let Some((revision, scene)) = simulation.checkpoint(saved).await else { return Ok(saved) };
        let file = self.clone();
        task::spawn_blocking(move || file.replace(&scene()))
            .await?
            .with_context(|| format!("cannot save {}, so it is as it was", self.path.display()))?;
        Ok(Some(revision))
    }

    fn replace(&self, scene: &Scene) -> io::Result<()> {
        let text = self.format.write(scene);
        let mut file = AtomicWriteFile::open(&self.path)?;
        file.write_all(text.as_bytes())?;
        file.commit()
    }
}
