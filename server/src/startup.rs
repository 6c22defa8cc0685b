//! Puts a host or a relay together, and takes it down again.

mod front;

use std::{
    fs,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

use anyhow::{Context, Result};
use ballpit_physics::Workers;
use ballpit_protocol::{
    Scene,
    image::TerrainMask,
    quantity::Seed,
    scene_file::{self, Opened},
};
use tokio::{
    runtime::{self, Runtime},
    sync::watch,
    task::JoinSet,
};

use self::front::Front;
use crate::{
    HostOptions, PageFile, RelayOptions,
    access::{given_tokens, host_tokens},
    feed::{Feed, Press},
    metrics::Metrics,
    nats, presets,
    sandbox::{Blueprint, Rules, Sandbox},
    simulation::{Handle, Setup},
    state_file::StateFile,
    terrain_watch,
    venue::Venue,
};

/// Threads for slow work, beyond one for each core. A steady trickle of it keeps alive all that a
/// burst has started, each with its stack and its cache of freed memory.
const SPARE_THREADS: usize = 4;

/// A server that is listening, on threads of its own.
pub struct Server {
    runtime: Runtime,
    /// Each ends soon after the stop.
    duties: JoinSet<Result<()>>,
    stopper: Stopper,
    own_url: String,
}

/// Stops a server, as Ctrl-C does.
#[derive(Clone, Default)]
pub struct Stopper(watch::Sender<bool>);

impl Stopper {
    pub fn stop(&self) {
        self.0.send_replace(true);
    }

    pub(crate) fn stopped(&self) -> impl Future<Output = ()> + use<> {
        let mut stop = self.0.subscribe();
        async move { drop(stop.wait_for(|stopped| *stopped).await) }
    }
}

impl Server {
    /// `page` is the browser client, or empty.
    pub fn host(options: &HostOptions, page: &'static [PageFile]) -> Result<Self> {
        let mut server = Self::new()?;
        let runtime = server.runtime.handle().clone();
        let _context = runtime.enter();

        let state = options.state.as_deref().map(StateFile::open).transpose()?;
        let (state_file, saved) = state.map_or((None, None), |(file, saved)| (Some(file), saved));
        let (source, opened) = match saved.zip(options.state.as_ref()) {
            Some((scene, path)) => {
                (path, Opened { terrain_file: followed(&options.scene, &scene), scene })
            }
            None => (&options.scene, open_scene(&options.scene)?),
        };
        let about_scene = |refusal| scene_file::about(source, refusal);
        let (terrain_file, mask) = opened.terrain_file.unzip();
        let blueprint = Blueprint::new(opened.scene, mask).map_err(about_scene)?;
        let seed = options.seed.map(Seed).or(blueprint.scene.seed);
        let seed = seed.unwrap_or_else(|| Seed(rand::random_range(Seed::RANGE)));
        let state = blueprint.settings();
        let sandbox = Sandbox::new(blueprint, seed, rules(options)).map_err(about_scene)?;
        let terrain = terrain_file.zip(sandbox.terrain().map(|png| (**png).clone()));

        let front = Front::bind(&options.listen, host_tokens)?;
        let bus = runtime.block_on(nats::Bus::connect(&options.nats))?;
        let (feed, metrics) = (Feed::default(), Arc::new(Metrics::new()));
        let relays = bus.map(|bus| (bus, feed.subscribe()));
        let setup = Setup {
            sandbox,
            state,
            paused: options.paused,
            snapshot_hz: options.snapshot_hz,
            rate_limit: options.listen.access.rate_limit(),
            invites: front.invites.clone(),
            press: Press::start(feed.clone()),
            metrics: metrics.clone(),
        };
        let simulation = Handle::start(setup, front.policy.clone());
        let venue = Venue::new(Arc::new(simulation.clone()), feed, metrics);

        if let Some((path, png)) = terrain
            && let Err(error) = terrain_watch::start(&path, png, simulation.clone())
        {
            tracing::warn!("edits of {} will not show: {error}", path.display());
        }
        if let Some((bus, editions)) = relays {
            let stop = server.stopper.stopped();
            server.duties.spawn(nats::host::run(bus, venue.clone(), editions, stop));
        }
        server.own_url = front.own_url();
        let serving = front.serve(venue, page, server.stopper.stopped());
        match state_file {
            // The last save waits until no command can be accepted any more.
            Some(file) => server.duties.spawn(async move {
                let serving = tokio::spawn(serving);
                file.keep(simulation, async { drop(serving.await) }).await
            }),
            None => server.duties.spawn(serving),
        };
        Ok(server)
    }

    pub fn relay(options: &RelayOptions, page: &'static [PageFile]) -> Result<Self> {
        let mut server = Self::new()?;
        let runtime = server.runtime.handle().clone();
        let _context = runtime.enter();

        let front = Front::bind(&options.listen, given_tokens)?;
        let bus = runtime.block_on(nats::Bus::connect(&options.nats))?;
        let bus = bus.context("a relay needs --nats URL")?;
        let venue = runtime.block_on(nats::relay::start(bus, front.policy.clone()))?;
        server.own_url = front.own_url();
        server.duties.spawn(front.serve(venue, page, server.stopper.stopped()));
        Ok(server)
    }

    fn new() -> Result<Self> {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        crate::heap::share();
        let mut builder = runtime::Builder::new_multi_thread();
        builder.max_blocking_threads(SPARE_THREADS + cores()).enable_all();
        let (runtime, stopper) = (builder.build()?, Stopper::default());
        let signal = runtime.block_on(async { stop_signal() })?;
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        runtime.spawn(crate::heap::keep_trimmed());
        let on_signal = stopper.clone();
        runtime.spawn(async move {
            signal.await;
            on_signal.stop();
        });
        Ok(Self { runtime, duties: JoinSet::new(), stopper, own_url: String::new() })
    }

    /// Where a client in this process joins as host. It may hold a token.
    pub fn own_url(&self) -> &str {
        &self.own_url
    }

    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// Serves until it is stopped, then closes its clients and saves its state.
    pub fn wait(self) -> Result<()> {
        let outcome = self.runtime.block_on(self.duties.join_all()).into_iter().collect();
        self.runtime.shutdown_background();
        outcome
    }
}

fn open_scene(argument: &Path) -> Result<Opened> {
    Ok(match scene_file::preset(argument)? {
        Some(preset) => Opened { scene: presets::scene(preset), terrain_file: None },
        None => scene_file::open(argument, |path| fs::read(path))?,
    })
}

/// The image that a restored sandbox goes on following: SCENE's, if that is still its terrain.
fn followed(argument: &Path, restored: &Scene) -> Option<(PathBuf, TerrainMask)> {
    let Opened { scene, terrain_file } = open_scene(argument).ok()?;
    let (file, mask) = terrain_file?;
    if scene.terrain != restored.terrain {
        let file = file.display();
        tracing::warn!(
            "the saved terrain is not {file}, whose edits won't show: `ballpit load` it"
        );
        return None;
    }
    Some((file, mask))
}

fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

fn rules(options: &HostOptions) -> Rules {
    Rules {
        workers: Workers::new(options.threads.map_or_else(cores, |threads| threads as usize)),
        max_balls: options.max_balls as usize,
    }
}

/// Listens from this call on, so that a signal just after the first line of output is not missed.
#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()> + use<>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> Result<impl Future<Output = ()> + use<>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or(()) })
}
