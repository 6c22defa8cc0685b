//! Runs a connection's commands one at a time, in order, and serves its subscription.

use std::{
    future,
    num::NonZeroU32,
    ops::ControlFlow,
    time::{Duration, Instant},
};

use ballpit_protocol::{
    Command, ErrorCode, Refusal, Request, Role,
    command::{Get, Malformed, Subscribe},
    quantity::Hertz,
    throttle::Throttle,
};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::{
    sync::{OwnedSemaphorePermit, mpsc},
    time,
};
use tokio_tungstenite::tungstenite::Utf8Bytes;
use xxhash_rust::xxh3::xxh3_64;

use super::{message_limit, too_large, wire::Wire};
use crate::{
    authority::Question,
    feed::Editions,
    venue::{QUICK_MESSAGE, Seat, Written, parse, refuse},
};

/// What a player waits for each [`QUICK_MESSAGE`] of a long one: ten times its cost.
const LONG_MESSAGE_DELAY: Duration = Duration::from_millis(10);

/// A message, and the room that it takes up in the queue.
pub type Queued = (Utf8Bytes, OwnedSemaphorePermit);

pub struct Executor<'a> {
    seat: &'a Seat,
    wire: &'a Wire,
    rate_limit: NonZeroU32,
    limiter: Option<DefaultDirectRateLimiter>,
    subscription: Option<Box<Subscription>>,
}

struct Subscription {
    selection: Get,
    /// Changes whenever the world has.
    editions: Editions,
    throttle: Throttle,
    /// Of the last event, which is not repeated while a paused world stays as it is.
    last_hash: u64,
}

impl<'a> Executor<'a> {
    pub fn new(seat: &'a Seat, wire: &'a Wire, rate_limit: NonZeroU32) -> Self {
        let rate_limit = rate_limit.min(seat.rate_limit);
        let limited = seat.player.role < Role::Host;
        let limiter = limited.then(|| RateLimiter::direct(Quota::per_second(rate_limit)));
        Self { seat, wire, rate_limit, limiter, subscription: None }
    }

    /// Ends when `queue` does, or when the client sits on a large reply while others need the room.
    pub async fn run(mut self, mut queue: mpsc::UnboundedReceiver<Queued>) {
        loop {
            let text = tokio::select! {
                queued = queue.recv() => match queued {
                    Some((text, _room)) => Some(text),
                    None => return,
                },
                () = due(&mut self.subscription) => None,
            };
            // Boxed, or an idle connection would carry the state of a whole exchange.
            if Box::pin(self.respond(text)).await.is_break() {
                return;
            }
        }
    }

    async fn respond(&mut self, text: Option<Utf8Bytes>) -> ControlFlow<()> {
        let wire = self.wire;
        let written = match text {
            Some(text) => Some(wire.excusing(self.execute(text)).await),
            None => self.sample().await,
        };
        let Some(Written { text, share, .. }) = written else { return ControlFlow::Continue(()) };
        tokio::select! {
            biased;
            () = wire.send_text(text) => ControlFlow::Continue(()),
            () = self.seat.venue.budget.lease_expires(), if share.is_some() => ControlFlow::Break(()),
        }
    }

    async fn execute(&mut self, text: Utf8Bytes) -> Written {
        let role = self.seat.player.role;
        let over_rate = self.pay_for(text.len()).await;
        if text.len() > message_limit(role) {
            return refuse(None, too_large(role));
        }
        let parsed = parse(&text);
        drop(text);
        let request = match (parsed, over_rate) {
            (Ok(request), None) => request,
            (Ok(Request { reference, .. }) | Err(Malformed { reference, .. }), Some(refusal))
            | (Err(Malformed { reference, refusal }), None) => return refuse(reference, refusal),
        };

        let subscribe = match &request.command {
            // Before asking, so that the asking is what starts an idle feed.
            Command::Subscribe(subscribe) => Some(self.subscription(subscribe)),
            _ => None,
        };
        let written = self.seat.ask(Question::Command(request)).await;
        if let Some(subscription) = subscribe.filter(|_| written.accepted) {
            self.subscription = subscription;
        }
        written
    }

    /// Charges a message to the rate limit, and gives the refusal if it is over.
    async fn pay_for(&self, bytes: usize) -> Option<Refusal> {
        let limiter = self.limiter.as_ref()?;
        let within = limiter.check().is_ok();
        // Long messages are slowed rather than refused: even a refusal means parsing for `ref`.
        for _ in 0..bytes / QUICK_MESSAGE {
            time::sleep(LONG_MESSAGE_DELAY).await;
        }
        if within {
            return None;
        }
        // Refusing takes time too, so that a flood of commands cannot occupy a core.
        time::sleep(Duration::from_millis(1)).await;
        let message = format!("the limit is {} commands a second: slow down", self.rate_limit);
        Some(Refusal::new(ErrorCode::RateLimited, message))
    }

    fn subscription(&self, subscribe: &Subscribe) -> Option<Box<Subscription>> {
        if subscribe.hz == Some(Hertz(0.0)) {
            return None;
        }
        let mut editions = self.seat.venue.feed.subscribe();
        editions.mark_changed();
        Some(Box::new(Subscription {
            selection: Get { ids: subscribe.ids.clone(), fields: subscribe.fields.clone() },
            editions,
            throttle: Throttle::new(subscribe.hz, Instant::now()),
            last_hash: 0,
        }))
    }

    /// The next event, unless it would repeat the last, or was refused for lack of room.
    async fn sample(&mut self) -> Option<Written> {
        let subscription = self.subscription.as_mut()?;
        subscription.throttle.advance(Instant::now());
        let written = self.seat.ask(Question::Sample(subscription.selection.clone())).await;
        if !written.accepted {
            subscription.editions.mark_changed();
            subscription.throttle.next = Instant::now() + Duration::from_secs(1);
            return None;
        }
        let hash = xxh3_64(written.text.as_bytes());
        (std::mem::replace(&mut subscription.last_hash, hash) != hash).then_some(written)
    }
}

/// Ends when the subscription's interval has passed and the world has changed.
async fn due(subscription: &mut Option<Box<Subscription>>) {
    let Some(subscription) = subscription else { return future::pending().await };
    if subscription.throttle.next > Instant::now() {
        time::sleep_until(subscription.throttle.next.into()).await;
    }
    let _ = subscription.editions.changed().await;
}
