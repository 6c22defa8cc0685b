//! The way back from a room's authority to the sender of a command.

use ballpit_protocol::{
    Refusal, Tick,
    command::Ref,
    cost::Cost,
    reply::{Event, ReplyBody, ReplyHeader},
};
use bytes::Bytes;
use futures_util::{
    FutureExt,
    future::{self, BoxFuture, Shared},
};
use tokio::{
    sync::{OwnedSemaphorePermit, oneshot},
    task,
};

use super::reply_budget::is_large;

/// Work that is left for another thread, because for a large world it takes longer than a tick.
pub type Deferred<T> = Box<dyn FnOnce() -> T + Send>;

/// The JSON of a reply's body. The first session to await it renders it, and all its clones share
/// the result. It gives none if the server stops meanwhile.
pub type SharedBody = Shared<BoxFuture<'static, Option<Bytes>>>;

pub fn share(body: Deferred<ReplyBody>, cost: Cost) -> SharedBody {
    let render = || Bytes::from(body().to_json_tail());
    let rendered = async move {
        if is_large(cost) { task::spawn_blocking(render).await.ok() } else { Some(render()) }
    };
    rendered.boxed().shared()
}

/// A reply or an event. Its text is `head` followed by `body`.
pub struct Response<Body = SharedBody> {
    /// The tick at which the command applied, or why it did not. The text says the same.
    pub outcome: Result<Tick, Refusal>,
    pub head: Bytes,
    pub body: Body,
    /// A large response holds its share of the reply budget until it is dropped.
    pub reservation: Option<OwnedSemaphorePermit>,
}

pub type RenderedResponse = Response<Bytes>;

impl RenderedResponse {
    pub fn whole(outcome: Result<Tick, Refusal>, text: impl Into<Bytes>) -> Self {
        Self { outcome, head: text.into(), body: Bytes::new(), reservation: None }
    }

    pub fn refusal(reference: Option<Ref>, refusal: Refusal) -> Self {
        Self::whole(Err(refusal.clone()), ReplyHeader::refused(reference, refusal).to_json())
    }
}

/// Sends the response to one command. If the sender has left, that does nothing.
pub struct Responder {
    pub reference: Option<Ref>,
    /// Whether the command is the connection's own: the `get` behind a subscription, which is
    /// answered with an event, or the `listen` that fetches a listener's events.
    pub is_subscription: bool,
    pub channel: oneshot::Sender<Response>,
}

impl Responder {
    pub fn accept(self, tick: Tick, body: SharedBody) {
        let head = match self.is_subscription {
            true => Event::json_head(tick),
            false => ReplyHeader::accepted(self.reference, tick).to_json_head(),
        };
        let _ = self.channel.send(Response {
            outcome: Ok(tick),
            head: head.into(),
            body,
            reservation: None,
        });
    }

    pub fn refuse(mut self, refusal: Refusal) {
        let response = RenderedResponse::refusal(self.reference.take(), refusal);
        self.forward(response);
    }

    pub fn forward(self, Response { outcome, head, body, reservation }: RenderedResponse) {
        let body = future::ready(Some(body)).boxed().shared();
        let _ = self.channel.send(Response { outcome, head, body, reservation });
    }
}
