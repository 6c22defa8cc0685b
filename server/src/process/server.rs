//! Puts a host or a relay together, and takes it down again.

use std::{num::NonZeroUsize, path::PathBuf, sync::Arc, thread};

use anyhow::{Context, Result};
use ballpit_physics::Workers;
use tokio::{
    runtime::{self, Runtime},
    sync::watch,
    task::JoinHandle,
};

use super::{
    first_scene::FirstScene,
    options::{HostOptions, RelayOptions},
    signals,
};
use crate::{
    access::{self, SandboxId},
    metrics::Metrics,
    net::{Listener, PageFile},
    pool::Pool,
    relay::{self, Nats},
    room::{Room, RoomConfig, SaveTarget},
    sandbox::SandboxConfig,
    session::ReplyBudget,
    simulation::SimulationConfig,
    storage::Recovery,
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
        let FirstScene { sandbox, state_file, terrain_file } =
            FirstScene::open(options, SandboxConfig::new(workers, options.max_balls as usize))?;

        let (listener, flags) = (Listener::bind(&options.listen)?, &options.listen.access);
        let id = match &state_file {
            Some(file) => SandboxId::StateFile(file.path()),
            None => SandboxId::Port(listener.address.port()),
        };
        let policy = access::host_policy(flags, listener.is_private(), id)?;
        let nats = runtime.block_on(Nats::connect(&options.nats))?;

        let recovery = (keeps_unsaved_work && state_file.is_none()).then(Recovery::default);
        let recovered = recovery.as_ref().and_then(|_| Recovery::take_offer());
        let config = RoomConfig {
            simulation: SimulationConfig {
                paused: options.paused,
                snapshot_hz: options.snapshot_hz,
                rate_limit: flags.rate_limit(),
                // A private server's one link is for its own user.
                invites: if listener.is_private() { Vec::new() } else { listener.links(&policy) },
            },
            policy: policy.clone(),
            save_target: state_file.map(SaveTarget::State).or(recovery.map(SaveTarget::Recovery)),
            terrain_file,
        };
        let metrics = Arc::new(Metrics::new());
        let room = Room::open(
            sandbox,
            config,
            Arc::new(ReplyBudget::new()),
            metrics.clone(),
            &Pool::new(cores()),
        );

        let relays = nats.map(|nats| {
            let (handle, feed) = (room.handle().clone(), room.subscribe());
            tokio::spawn(relay::host::run(nats, handle, feed, metrics.clone(), stopper.stopped()))
        });
        let own_url = listener.own_url(&policy);
        let clients =
            listener.serve(room.handle().clone(), &policy, page, metrics, stopper.stopped());
        let serving = tokio::spawn(async move {
            clients.await;
            let relayed = match relays {
                Some(relays) => relays.await,
                None => Ok(Ok(())),
            };
            // No command can be accepted any more, so this save is complete.
            room.close().await?;
            relayed?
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
        let room = runtime.block_on(relay::upstream::start(nats, policy.clone()))?;

        let (own_url, metrics) = (listener.own_url(&policy), Arc::new(Metrics::new()));
        let clients = listener.serve(room, &policy, page, metrics, stopper.stopped());
        let serving = tokio::spawn(async {
            clients.await;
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
