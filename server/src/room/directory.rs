//! All the rooms of a host, by name.

use std::{
    collections::BTreeMap,
    pin::pin,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use ballpit_protocol::{
    ErrorCode, Refusal, Role, identity::RoomName, quantity::Seed, reply::RoomSummary,
};
use futures_util::{
    FutureExt, StreamExt,
    future::{self, BoxFuture},
    stream,
};
use tokio::{sync::watch, task, time};

use super::{
    autosave::{Autosave, SaveTarget},
    hosted::{Room, RoomConfig},
    record::RoomRecord,
};
use crate::{
    access::{self, Denial, Digest, Gate, Policy},
    lock::lock,
    sandbox::{DecodedScene, Sandbox, SandboxConfig},
    session::{CloseReason, Directory, Overview, RoomHandle},
    simulation::Services,
    storage::RoomFolder,
};

const SAVE_INTERVAL: Duration = Duration::from_secs(5);

pub struct RoomsConfig {
    pub services: Arc<Services>,
    pub sandbox: SandboxConfig,
    /// Where rooms other than `main` are kept, if they are.
    pub folder: Option<Arc<RoomFolder>>,
    /// This counts `main`.
    pub max_rooms: usize,
    /// The role of visitors who have no token, in every room.
    pub public: Option<Role>,
    /// These two are the flags `--seed` and `--paused`.
    pub seed: Option<Seed>,
    pub paused: bool,
}

pub struct Rooms {
    config: RoomsConfig,
    rooms: Mutex<BTreeMap<RoomName, Arc<Room>>>,
    main_gate: Arc<Gate>,
    has_main_crashed: watch::Sender<bool>,
}

/// Opening and closing. One task does that, so none of it races.
impl Rooms {
    /// Must be called within a Tokio runtime.
    pub fn new(config: RoomsConfig, sandbox: Sandbox, main: RoomConfig) -> Arc<Self> {
        let (main_gate, has_main_crashed) = (main.gate.clone(), watch::Sender::new(false));
        let rooms = Arc::new(Self { config, rooms: Mutex::default(), main_gate, has_main_crashed });
        rooms.insert(sandbox, main);
        rooms
    }

    /// Opens the rooms of the last run. One that is damaged is left out, and its files untouched.
    pub fn restore(self: &Arc<Self>, renews_tokens: bool) -> Result<()> {
        let Some(folder) = &self.config.folder else { return Ok(()) };
        for name in folder.scan()? {
            let restore = || {
                let record = RoomRecord::read(&folder.private_path(&name))?;
                let sandbox = self.build(DecodedScene::new(folder.read(&name)?, None)?)?;
                let tokens = if renews_tokens { BTreeMap::new() } else { record.tokens };
                let config = self.room_config(name.clone(), RoomRecord { tokens, ..record });
                self.insert(sandbox, RoomConfig { is_saved: true, ..config });
                anyhow::Ok(())
            };
            if let Err(error) = restore() {
                tracing::error!("the room {name} stays closed, and its files untouched: {error:#}");
            }
        }
        Ok(())
    }

    /// The room has been saved by the time that this returns.
    pub async fn open(
        self: &Arc<Self>,
        name: RoomName,
        scene: impl FnOnce() -> Result<DecodedScene, Refusal>,
        paused: Option<bool>,
    ) -> Result<Arc<Room>, Refusal> {
        let most = self.config.max_rooms;
        if self.get(&name).is_some() {
            return Err(Refusal::invalid(format!("there is already a room named {name}")));
        } else if lock(&self.rooms).len() >= most {
            return Err(Refusal::limit(format!(
                "the server is at its limit of {most} rooms (--max-rooms): close one first"
            )));
        }
        let sandbox = task::block_in_place(|| {
            let sandbox = self.build(scene()?)?;
            // A room of this name may have crashed, or failed to open.
            if let Some(folder) = &self.config.folder {
                folder.set_aside(&name).map_err(|error| file_failure(&name, error.into()))?;
            }
            Ok(sandbox)
        })?;
        let paused = paused.unwrap_or(self.config.paused);
        let config = self.room_config(name.clone(), RoomRecord { paused, ..RoomRecord::default() });
        let room = self.insert(sandbox, config);
        if let Err(error) = room.save().await {
            lock(&self.rooms).remove(&name);
            return Err(file_failure(&name, error));
        }
        Ok(room)
    }

    /// Saves a room and sets its file aside, or else deletes that. Its connections stay until the
    /// room that this returns is dropped, but their commands no longer apply.
    pub async fn close(&self, name: &RoomName, discards: bool) -> Result<Arc<Room>, Refusal> {
        if name.is_main() {
            return Err(Refusal::invalid("main cannot be closed; stop the server instead"));
        }
        let room = self.get(name).ok_or_else(|| {
            Refusal::new(
                ErrorCode::NotFound,
                format!("there is no room {name}; `rooms` lists them"),
            )
        })?;
        drop(room.simulation.call(|sim| sim.is_closing = true));
        if !discards && let Err(error) = room.save().await {
            drop(room.simulation.call(|sim| sim.is_closing = false));
            return Err(file_failure(name, error));
        }
        room.stop_saving().await;
        lock(&self.rooms).remove(name);
        if let Some(folder) = &self.config.folder {
            let tidy = || {
                if discards { folder.delete(name).map(|()| None) } else { folder.set_aside(name) }
            };
            match task::block_in_place(tidy) {
                Ok(Some(path)) => tracing::info!("the room {name} is kept as {}", path.display()),
                Ok(None) => {}
                Err(error) => {
                    tracing::error!("the room {name} will return at the next start: {error}")
                }
            }
        }
        Ok(room)
    }

    fn build(&self, decoded: DecodedScene) -> Result<Sandbox, Refusal> {
        let seed = decoded.scene.seed.or(self.config.seed);
        let seed = seed.unwrap_or_else(|| Seed(rand::random_range(Seed::RANGE)));
        Sandbox::new(decoded, seed, self.config.sandbox.clone())
    }

    /// Tokens that the record lacks are generated.
    fn room_config(&self, name: RoomName, record: RoomRecord) -> RoomConfig {
        let RoomRecord { paused, tokens, people } = record;
        let tokens = access::complete_tokens(tokens);
        let policy = Policy { own_user: false, tokens, public: self.config.public };
        let target = self.config.folder.clone().map(|it| SaveTarget::Folder(it, name.clone()));
        RoomConfig {
            name,
            gate: Gate::new(policy, people, Some(self.main_gate.clone())),
            paused,
            autosave: target.map(|target| Autosave::new(target, RoomRecord::default())),
            is_saved: false,
            terrain_file: None,
        }
    }

    fn insert(self: &Arc<Self>, sandbox: Sandbox, config: RoomConfig) -> Arc<Room> {
        let (rooms, name) = (Arc::downgrade(self), config.name.clone());
        let crashed = name.clone();
        let on_panic = move || rooms.upgrade().into_iter().for_each(|it| it.handle_panic(&crashed));
        let room = Arc::new(Room::open(sandbox, config, &self.config.services, on_panic));
        lock(&self.rooms).insert(name, room.clone());
        room
    }

    /// The room is not saved, since its world may be broken.
    fn handle_panic(&self, name: &RoomName) {
        tracing::error!(
            "the room {name} crashed, which is a bug in Ballpit, and is closed. \
             With --state, its last good state opens again at the next start."
        );
        let Some(room) = lock(&self.rooms).remove(name) else { return };
        room.handle.disconnect_all(CloseReason::RoomCrashed);
        self.has_main_crashed.send_modify(|has| *has |= name.is_main());
    }

    /// Ends if `main` crashes. Nobody could manage the server without it.
    pub fn main_crashed(&self) -> impl Future<Output = ()> + use<> {
        let mut has_crashed = self.has_main_crashed.subscribe();
        async move { drop(has_crashed.wait_for(|has| *has).await) }
    }
}

/// Finding and saving.
impl Rooms {
    pub fn get(&self, name: &RoomName) -> Option<Arc<Room>> {
        lock(&self.rooms).get(name).cloned()
    }

    fn all(&self) -> Vec<Arc<Room>> {
        lock(&self.rooms).values().cloned().collect()
    }

    /// The holder of `key` is no longer a host of `main`. This applies before any later command.
    pub fn demote(&self, key: &Digest) {
        for room in self.all() {
            let key = key.clone();
            drop(room.simulation.call(move |sim| sim.end_visit_as_host(&key)));
        }
    }

    /// `main` is first, and the others follow by name.
    pub fn list(&self) -> Vec<RoomSummary> {
        let summary = |(name, room): (&RoomName, &Arc<Room>)| {
            let size = room.handle.status.size();
            RoomSummary { name: name.clone(), balls: size.balls, clients: size.players }
        };
        let mut list: Vec<RoomSummary> = lock(&self.rooms).iter().map(summary).collect();
        list.sort_by_key(|room| !room.name.is_main());
        list
    }

    /// Saves the rooms that have changed, every few seconds. After `finish`, it makes the last save
    /// of each, which is the only one that must succeed.
    pub async fn keep_saved(&self, finish: impl Future<Output = ()>) -> Result<()> {
        let (mut timer, mut finish) = (time::interval(SAVE_INTERVAL), pin!(finish));
        timer.set_missed_tick_behavior(time::MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                () = &mut finish => break,
                _ = timer.tick() => {}
            }
            if let Err(error) = self.each(|room| async move { room.save_if_changed().await }).await
            {
                tracing::error!("{error:#}; trying again in 5 s");
            }
        }
        self.each(|room| async move { room.save_last().await }).await?;
        ensure!(!*self.has_main_crashed.borrow(), "the server stopped because main crashed");
        Ok(())
    }

    /// Saves every room whatever becomes of the others, and returns the first failure.
    async fn each<F>(&self, save: impl Fn(Arc<Room>) -> F) -> Result<()>
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        /// A few at once overlap their waits for the disk.
        const AT_ONCE: usize = 3;
        let saves = stream::iter(self.all()).map(|room| tokio::spawn(save(room)));
        let outcomes: Vec<_> = saves.buffer_unordered(AT_ONCE).collect().await;
        outcomes.into_iter().try_for_each(|outcome| outcome?)
    }
}

impl Directory for Rooms {
    fn find(&self, name: RoomName) -> BoxFuture<'_, Result<Arc<RoomHandle>, Denial>> {
        let handle = self.get(&name).map(|room| room.handle.clone());
        future::ready(handle.ok_or_else(|| Denial::no_such_room(Some(&name)))).boxed()
    }

    fn overview(&self, name: RoomName) -> BoxFuture<'_, Result<Overview, Denial>> {
        let rooms = lock(&self.rooms);
        let main = rooms.get(&RoomName::main());
        let overview = rooms.contains_key(&name).then(|| Overview {
            is_alive: main.is_some_and(|main| main.handle.status.is_alive(Instant::now())),
            rooms: rooms.len(),
            history_bytes: self.config.services.history.used(),
            balls: rooms.values().map(|room| room.handle.status.size().balls).sum(),
        });
        future::ready(overview.ok_or_else(|| Denial::no_such_room(Some(&name)))).boxed()
    }

    fn disconnect_all(&self) {
        self.all().iter().for_each(|room| room.handle.disconnect_all(CloseReason::ServerStopping));
    }
}

/// The paths of the server's files go to its log, and not to a client.
fn file_failure(name: &RoomName, error: anyhow::Error) -> Refusal {
    tracing::error!("{error:#}");
    let message = format!("the server cannot save the room {name}; its log says why");
    Refusal::new(ErrorCode::Unavailable, message)
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU32;

    use ballpit_physics::Workers;
    use ballpit_protocol::{Command, Request, Scene};
    use tokio::time::timeout;

    use super::*;
    use crate::{
        access::Credentials,
        session::{JoinRequest, PlayerSession},
    };

    fn empty() -> Result<DecodedScene, Refusal> {
        DecodedScene::new(Scene::default(), None)
    }

    fn rooms() -> Arc<Rooms> {
        let sandbox = SandboxConfig::new(Workers::new(1), 10);
        let first = Sandbox::new(empty().unwrap(), Seed(1), sandbox.clone()).unwrap();
        let policy = Policy { own_user: true, tokens: Vec::new(), public: None };
        let main = RoomConfig::main(policy, false, false);
        let services = Services::new(1, 0, 60, NonZeroU32::MIN).0;
        let (folder, public, seed) = (None, None, None);
        let config =
            RoomsConfig { services, sandbox, folder, max_rooms: 9, public, seed, paused: false };
        Rooms::new(config, first, main)
    }

    async fn join(room: &Room) -> PlayerSession {
        let own_user = Credentials { token: None, key: None, is_own_user: true };
        let admission = room.handle.admit(own_user).await.unwrap();
        let request = JoinRequest { admission, name: None };
        PlayerSession::join(room.handle.clone(), request).await.unwrap()
    }

    async fn answers(session: &PlayerSession) -> bool {
        let stats = Request::new(Command::Stats, None);
        session.execute(stats, false).await.outcome.is_ok()
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn a_panic_closes_one_room_and_frees_it_while_the_others_go_on() {
        let (rooms, name) = (rooms(), "doomed".parse::<RoomName>().unwrap());
        let doomed = rooms.open(name.clone(), empty, None).await.unwrap();
        let main = rooms.get(&RoomName::main()).unwrap();
        let (stranded, served) = (join(&doomed).await, join(&main).await);
        let (mut feed, disconnected) =
            (doomed.handle.feed.subscribe(), doomed.handle.disconnected());
        assert!(doomed.simulation.call::<()>(|_| panic!("on purpose")).await.is_err());

        assert_eq!(disconnected.await, CloseReason::RoomCrashed);
        assert!(rooms.get(&name).is_none() && !answers(&stranded).await);
        assert!(answers(&served).await && rooms.main_crashed().now_or_never().is_none());
        // The room's tasks hold the feed, so it closes only once they have ended.
        drop((stranded, doomed));
        let closed = async { while feed.changed().await.is_ok() {} };
        timeout(Duration::from_secs(60), closed).await.expect("a task is still running");

        drop(main.simulation.call::<()>(|_| panic!("on purpose")));
        assert!(rooms.keep_saved(rooms.main_crashed()).await.is_err());
    }
}
