//! A room as its clients see it, in a host or in a relay.

use std::sync::Arc;

use tokio::sync::{oneshot, watch};

use super::{
    close_reason::CloseReason,
    message::{Authority, RoomMessage},
    reply_budget::ReplyBudget,
    status::RoomStatus,
};
use crate::{
    access::{Admission, Credentials, Denial},
    stream::Feed,
};

pub struct RoomHandle {
    pub authority: Box<dyn Authority>,
    pub feed: Feed,
    pub status: Arc<RoomStatus>,
    /// All rooms of a process share this.
    pub reply_budget: Arc<ReplyBudget>,
    disconnects: watch::Sender<Option<CloseReason>>,
}

impl RoomHandle {
    pub fn new(
        authority: impl Authority + 'static,
        feed: Feed,
        status: Arc<RoomStatus>,
        reply_budget: Arc<ReplyBudget>,
    ) -> Arc<Self> {
        let (authority, disconnects) = (Box::new(authority), watch::Sender::new(None));
        Arc::new(Self { authority, feed, status, reply_budget, disconnects })
    }

    pub async fn admit(&self, credentials: Credentials) -> Result<Admission, Denial> {
        let (reply, verdict) = oneshot::channel();
        self.authority.send(RoomMessage::Admit { credentials, reply });
        verdict.await.unwrap_or_else(|_| Err(Denial::no_host()))
    }

    /// Closes every connection that is open now. A final reason also closes later
    /// ones, whose commands would come after the last save.
    pub fn disconnect_all(&self, reason: CloseReason) {
        self.disconnects.send_if_modified(|last| {
            let is_open = !last.is_some_and(CloseReason::is_final);
            *last = if is_open { Some(reason) } else { *last };
            is_open
        });
    }

    pub fn is_closed(&self) -> bool {
        self.disconnects.borrow().is_some_and(CloseReason::is_final)
    }

    /// Ends at the first [`Self::disconnect_all`] after this call.
    pub fn disconnected(&self) -> impl Future<Output = CloseReason> + use<> {
        let mut disconnects = self.disconnects.subscribe();
        async move {
            if !disconnects.borrow().is_some_and(CloseReason::is_final) {
                let _ = disconnects.changed().await;
            }
            disconnects.borrow().unwrap_or(CloseReason::ServerStopping)
        }
    }
}
