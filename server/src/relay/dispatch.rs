//! The host's end for all rooms: says which there are, and serves one while some relay wants it.

use std::{collections::HashMap, pin::pin, sync::Arc};

use anyhow::Result;
use async_nats::Message;
use ballpit_protocol::identity::RoomName;
use futures_util::StreamExt;
use tokio::{sync::mpsc, task::JoinSet};

use super::{
    host,
    nats::{Nats, Route},
};
use crate::{metrics::Metrics, session::Directory};

/// Listens from this call on. What it returns serves relays until `stop`, by when every room must
/// have been told to close its connections.
pub async fn start<Stop: Future<Output = ()>>(
    nats: Nats,
    directory: Arc<dyn Directory>,
    metrics: Arc<Metrics>,
    stop: Stop,
) -> Result<impl Future<Output = ()> + use<Stop>> {
    let mut hellos = nats.subscribe(Route::Hello).await?;
    let mut queries = nats.subscribe(Route::Overview).await?;
    nats.client.flush().await?;
    Ok(async move {
        let (epoch, mut stop, mut tasks) = (rand::random(), pin!(stop), JoinSet::new());
        // Each of these asks a room's task for a heartbeat. It closes when that task ends.
        let mut served: HashMap<RoomName, mpsc::Sender<()>> = HashMap::new();
        loop {
            tokio::select! {
                () = &mut stop => break,
                Some(_) = tasks.join_next() => served.retain(|_, hellos| !hellos.is_closed()),
                Some(query) = queries.next() => answer(&nats, &*directory, query).await,
                Some(hello) = hellos.next() => {
                    let Some(name) = room_name(&hello) else { continue };
                    if let Some(hellos) = served.get(&name).filter(|it| !it.is_closed()) {
                        let _ = hellos.try_send(());
                    } else if let Ok(room) = directory.find(name.clone()).await {
                        let (sender, hellos) = mpsc::channel(1);
                        tasks.spawn(host::run(nats.of_room(&name), epoch, room, hellos, metrics.clone()));
                        served.insert(name, sender);
                    }
                }
            }
        }
        tasks.join_all().await;
    })
}

fn room_name(message: &Message) -> Option<RoomName> {
    str::from_utf8(&message.payload).ok()?.parse().ok()
}

async fn answer(nats: &Nats, directory: &dyn Directory, query: Message) {
    if let Some((name, inbox)) = room_name(&query).zip(query.reply) {
        let overview = serde_json::to_vec(&directory.overview(name).await);
        let _ = nats.client.publish(inbox, overview.expect("it has only string keys").into()).await;
    }
}
