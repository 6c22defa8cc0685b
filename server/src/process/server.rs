//! Puts a host or a relay together, and takes it down again.

use std::{num::NonZeroUsize, path::PathBuf, sync::Arc, thread};

use anyhow::{Context, Result};
use ballpit_physics::Workers;
use ballpit_protocol::quantity::Seed;
use futures_util::{FutureExt, future};
use tokio::{
    runtime::{self, Runtime},
    sync::watch,
    task::JoinHandle,
};

use super::{
    admin::Admin,
    first_scene::FirstScene,
    options::{HostOptions, RelayOptions},
    signals,
};
use crate::{
    access::{self, SandboxId},
    metrics::Metrics,
    net::{Listener, PageFile},
    relay::{Nats, RelayedRooms, dispatch},
    room::{RoomConfig, Rooms, RoomsConfig},
    sandbox::SandboxConfig,
    simulation::Services,
    storage::{Recovery, RoomFolder},
};

/// The blocking threads beyond one for each core. They are few, because a trickle of work keeps
/// alive all that a burst has started, each with its stack and its cache of freed memory.
const SPARE_THREADS: usize = 4;

/// A server that is listening, on threads of its own.
pub struct Server {
    runtime: Runtime,
    /// It ends soon after the stop.
    serving: JoinHandle<Result<()>>,
    stopper: Stopper,
    own_url: String,
    recovered: Option<PathBuf>,
}

/// Stops a server, as Ctrl-C does.
#[derive(Clone, Default)]
pub struct Stopper(watch::Sender<bool>);

impl Stopper {
    pub fn stop(&self) {
        self.0.send_replace(true);
    }

    fn stopped(&self) -> impl Future<Output = ()> + use<> {
        let mut stop = self.0.subscribe();
        async move { drop(stop.wait_for(|stopped| *stopped).await) }
    }
}

impl Server {
    /// `page` is the browser client. With `keeps_unsaved_work` and no `--state`, work that the user
    /// has not saved is kept in their data folder.
    pub fn host(
        options: &HostOptions,
        page: &'static [PageFile],
        keeps_unsaved_work: bool,
    ) -> Result<Self> {
        let (runtime, stopper) = start_runtime()?;
        let _context = runtime.handle().enter();
        let workers = Workers::new(options.threads.map_or_else(cores, |threads| threads as usize));
        let sandbox_config = SandboxConfig::new(workers, options.max_balls as usize);
        let FirstScene { sandbox, state_file, is_restored, terrain_file } =
            FirstScene::open(options, sandbox_config.clone())?;

        let (listener, flags) = (Listener::bind(&options.listen)?, &options.listen.access);
        let id = match &state_file {
            Some(file) => SandboxId::StateFile(file.path().to_owned()),
            None => SandboxId::Port(listener.address.port()),
        };
        let policy = access::host_policy(flags, listener.is_private(), &id)?;
        let nats = runtime.block_on(Nats::connect(&options.nats))?;

        let history = options.history as usize * (1 << 20);
        let (services, requests) =
            Services::new(cores(), history, options.snapshot_hz, flags.rate_limit());
        let metrics = services.metrics.clone();
        let config = RoomsConfig {
            services,
            sandbox: sandbox_config,
            folder: state_file.as_ref().map(|file| Arc::new(RoomFolder::beside(file.path()))),
            max_rooms: options.max_rooms as usize,
            public: flags.public,
            seed: options.seed.map(Seed),
            paused: options.paused,
        };
        let recovers = keeps_unsaved_work && state_file.is_none();
        let recovered = recovers.then(Recovery::take_offer).flatten();
        let main = match state_file {
            Some(file) => RoomConfig::kept_main(
                policy.clone(),
                options.paused,
                file,
                id.record_path(),
                is_restored,
            ),
            None => RoomConfig::main(policy.clone(), options.paused, recovers),
        };
        let rooms = Rooms::new(config, sandbox, RoomConfig { terrain_file, ..main });
        rooms.restore(flags.new_tokens)?;
        let (crashed, on_crash) = (rooms.main_crashed(), stopper.clone());
        tokio::spawn(crashed.map(move |()| on_crash.stop()));

        let relays =
            nats.map(|it| dispatch::start(it, rooms.clone(), metrics.clone(), stopper.stopped()));
        let relays =
            relays.map(|starting| runtime.block_on(starting)).transpose()?.map(tokio::spawn);
        let (own_url, local_host) = (listener.own_url(&policy), listener.share_host_token(&policy));
        let (clients, sharing) =
            listener.serve(rooms.clone(), &policy, page, metrics, stopper.stopped());
        let has_given_tokens = flags.gives_tokens();
        let admin = Admin { rooms: rooms.clone(), sharing, id, local_host, has_given_tokens };
        let admin = tokio::spawn(admin.run(requests, stopper.stopped()));
        let clients = tokio::spawn(clients);
        let serving = tokio::spawn(async move {
            // Once these have ended no command can be accepted, so the last save is complete.
            let tasks = [Some(clients), Some(admin), relays].into_iter().flatten();
            rooms.keep_saved(future::join_all(tasks).map(drop)).await
        });
        Ok(Self { runtime, serving, stopper, own_url, recovered })
    }

    pub fn relay(options: &RelayOptions, page: &'static [PageFile]) -> Result<Self> {
        let (runtime, stopper) = start_runtime()?;
        let _context = runtime.handle().enter();
        let listener = Listener::bind(&options.listen)?;
        let policy = access::relay_policy(&options.listen.access, listener.is_private())?;
        let nats = runtime.block_on(Nats::connect(&options.nats))?;
        let nats = nats.context("a relay needs --nats URL")?;
        let rooms = runtime.block_on(RelayedRooms::start(nats, policy.clone()));

        let (own_url, metrics) = (listener.own_url(&policy), Arc::new(Metrics::new()));
        let local_host = listener.share_host_token(&policy);
        let (clients, _) = listener.serve(rooms, &policy, page, metrics, stopper.stopped());
        let serving = tokio::spawn(async {
            clients.await;
            drop(local_host);
            Ok(())
        });
        Ok(Self { runtime, serving, stopper, own_url, recovered: None })
    }

    /// Where a client in this process joins as host. It holds a token.
    pub fn own_url(&self) -> &str {
        &self.own_url
    }

    /// The file with an earlier run's unsaved work, which is to be offered to the user now.
    pub fn recovered(&self) -> Option<PathBuf> {
        self.recovered.clone()
    }

    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// Serves until it is stopped, then closes its clients and saves its state.
    pub fn wait(self) -> Result<()> {
        let outcome = self.runtime.block_on(self.serving);
        self.runtime.shutdown_background();
        outcome?
    }
}

/// The stopper is also set off by the system's signals.
fn start_runtime() -> Result<(Runtime, Stopper)> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    super::allocator::configure();
    let mut builder = runtime::Builder::new_multi_thread();
    let runtime = builder.max_blocking_threads(SPARE_THREADS + cores()).enable_all().build()?;
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    runtime.spawn(super::allocator::keep_trimmed());

    let (signal, stopper) =
        (runtime.block_on(async { signals::stop_requested() })?, Stopper::default());
    let on_signal = stopper.clone();
    runtime.spawn(async move {
        signal.await;
        on_signal.stop();
    });
    Ok((runtime, stopper))
}

fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZeroUsize::get)
}
