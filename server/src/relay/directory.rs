//! The relay's end for all rooms: links to one when a client comes for it, and lets go after the last.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use async_nats::Request;
use ballpit_protocol::identity::RoomName;
use futures_util::{FutureExt, future::BoxFuture};
use tokio::{sync::watch, time};

use super::{
    messages::{HEARTBEAT, MAX_MISSED_HEARTBEATS},
    nats::{Nats, Route},
    upstream,
};
use crate::{
    access::{Denial, Policy},
    lock::lock,
    session::{CloseReason, Directory, Overview, ReplyBudget, RoomHandle},
};

/// How long a visitor waits for the host.
const PATIENCE: Duration = HEARTBEAT.saturating_mul(MAX_MISSED_HEARTBEATS);
/// A link stays this long after it was made, so that a script's short visits can share it.
const LINGER: Duration = Duration::from_secs(1);

pub struct RelayedRooms {
    nats: Nats,
    policy: Policy,
    reply_budget: Arc<ReplyBudget>,
    links: Mutex<HashMap<RoomName, Link>>,
}

struct Link {
    room: Weak<RoomHandle>,
    /// Whether the link follows a host.
    is_up: watch::Receiver<bool>,
}

impl RelayedRooms {
    pub async fn start(nats: Nats, policy: Policy) -> Arc<Self> {
        let reply_budget = Arc::new(ReplyBudget::new());
        let rooms = Self { nats, policy, reply_budget, links: Mutex::default() };
        if rooms.overview(RoomName::main()).await.is_err() {
            let subject = &rooms.nats.prefix;
            tracing::warn!(
                "waiting for a host on the subject {subject}: `ballpit serve --nats URL`"
            );
        }
        Arc::new(rooms)
    }

    fn link(&self, name: &RoomName) -> (Arc<RoomHandle>, watch::Receiver<bool>) {
        let mut links = lock(&self.links);
        if let Some(link) = links.get(name)
            && let Some(room) = link.room.upgrade().filter(|room| !room.is_closed())
        {
            return (room, link.is_up.clone());
        }
        let (nats, policy) = (self.nats.clone(), self.policy.clone());
        let (room, is_up) = upstream::start(nats, name.clone(), policy, self.reply_budget.clone());
        links.retain(|_, link| link.room.strong_count() > 0);
        links.insert(name.clone(), Link { room: Arc::downgrade(&room), is_up: is_up.clone() });
        let lingering = room.clone();
        tokio::spawn(time::sleep(LINGER).map(|()| drop(lingering)));
        (room, is_up)
    }
}

impl Directory for RelayedRooms {
    fn find(&self, name: RoomName) -> BoxFuture<'_, Result<Arc<RoomHandle>, Denial>> {
        let find = async move {
            let is_up = |link: &Link| link.room.strong_count() > 0 && *link.is_up.borrow();
            if !lock(&self.links).get(&name).is_some_and(is_up) {
                self.overview(name.clone()).await?;
            }
            let (room, mut is_up) = self.link(&name);
            let linked = time::timeout(PATIENCE, is_up.wait_for(|is_up| *is_up)).await;
            if matches!(linked, Ok(Ok(_))) { Ok(room) } else { Err(Denial::no_host()) }
        };
        find.boxed()
    }

    fn overview(&self, name: RoomName) -> BoxFuture<'_, Result<Overview, Denial>> {
        let ask = async move {
            let request = Request::new().payload(name.to_string().into()).timeout(Some(PATIENCE));
            let subject = self.nats.subject(Route::Overview);
            self.nats.is_connected().then_some(())?;
            let reply = self.nats.client.send_request(subject, request).await.ok()?;
            serde_json::from_slice(&reply.payload).ok()
        };
        ask.map(|answer| answer.unwrap_or_else(|| Err(Denial::no_host()))).boxed()
    }

    fn disconnect_all(&self) {
        let links = lock(&self.links);
        let rooms = links.values().filter_map(|link| link.room.upgrade());
        rooms.for_each(|room| room.disconnect_all(CloseReason::ServerStopping));
    }
}
