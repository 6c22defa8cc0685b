//! Runs a connection's commands one at a time, in order, and serves its subscription and its
//! `listen`.

use std::{
    future,
    num::NonZeroU32,
    ops::ControlFlow,
    time::{Duration, Instant},
};

use ballpit_protocol::{
    Command, ErrorCode, Refusal, Request, Role,
    command::{Get, Malformed, Subscribe},
    limits::{MAX_HOST_MESSAGE_BYTES, MAX_MESSAGE_BYTES},
    quantity::Hertz,
    throttle::Throttle,
};
use bytes::Bytes;
use futures_util::future::OptionFuture;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::{sync::mpsc, time};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{coalesce, listening::Listening, reader::QueuedCommand, writer::Writer};
use crate::{
    session::{PlayerSession, QUICK_MESSAGE_BYTES, RenderedResponse},
    stream::{FeedReceiver, next_change},
};

/// A player waits this long for each [`QUICK_MESSAGE_BYTES`] of a message: ten times their cost.
const LONG_MESSAGE_DELAY: Duration = Duration::from_millis(10);

/// The most pointer updates that are taken from the queue at once.
const MAX_COALESCED: usize = 64;

type Queue = mpsc::UnboundedReceiver<QueuedCommand>;

pub struct Executor<'a> {
    session: &'a PlayerSession,
    writer: &'a Writer,
    wants_stream: bool,
    rate_limit: NonZeroU32,
    limiter: DefaultDirectRateLimiter,
    subscription: Option<Box<Subscription>>,
    listening: Option<Box<Listening>>,
}

/// What an executor does next.
enum Work {
    Command(Bytes),
    Snapshot,
    Events,
}

struct Subscription {
    selection: Get,
    /// This changes whenever the world has.
    feed: FeedReceiver,
    throttle: Throttle,
    /// The hash of the last event, which is not repeated while a paused world stays as it is.
    last_hash: u64,
}

impl<'a> Executor<'a> {
    pub fn new(
        session: &'a PlayerSession,
        writer: &'a Writer,
        wants_stream: bool,
        rate_limit: NonZeroU32,
    ) -> Self {
        let rate_limit = rate_limit.min(session.joined.rate_limit);
        let limiter = RateLimiter::direct(Quota::per_second(rate_limit));
        Self {
            session,
            writer,
            wants_stream,
            rate_limit,
            limiter,
            subscription: None,
            listening: None,
        }
    }

    /// Ends when `queue` does, or when the client leaves a large reply unread while others need
    /// its memory.
    pub async fn run(mut self, mut queue: Queue) {
        loop {
            let work = tokio::select! {
                queued = queue.recv() => match queued {
                    Some((text, _share)) => Work::Command(text),
                    None => return,
                },
                () = event_due(&mut self.subscription) => Work::Snapshot,
                Some(()) = OptionFuture::from(self.listening.as_mut().map(|it| it.due())) => Work::Events,
            };
            // It is boxed, or an idle connection would carry the state of a whole exchange.
            if Box::pin(self.respond(work, &mut queue)).await.is_break() {
                return;
            }
        }
    }

    async fn respond(&mut self, work: Work, queue: &mut Queue) -> ControlFlow<()> {
        self.writer.set_executing(matches!(work, Work::Command(_)));
        let last = match (work, &mut self.listening) {
            (Work::Command(text), _) => self.execute_from(text, queue).await,
            (Work::Snapshot, _) => self.next_event().await,
            (Work::Events, None) => None,
            (Work::Events, Some(listening)) => {
                listening.send_page(self.session, self.writer).await;
                None
            }
        };
        self.writer.set_executing(false);
        last.iter().for_each(|response| self.writer.send_response(response));
        let reservation = last.and_then(|response| response.reservation);
        let lease_expired = self.session.room.reply_budget.lease_expired();
        tokio::select! {
            biased;
            () = self.writer.flush() => ControlFlow::Continue(()),
            () = lease_expired, if reservation.is_some() => ControlFlow::Break(()),
        }
    }

    /// Executes the command in `text`. If that is a pointer update, it takes the waiting ones after
    /// it too, and replies to them. It returns the response to any other command that it took.
    async fn execute_from(&mut self, text: Bytes, queue: &mut Queue) -> Option<RenderedResponse> {
        let (mut updates, mut next) = (Vec::new(), Some(self.parse(text).await));
        let is_update = |request: &Request| request.command.update_target().is_some();
        while let Some(Ok(update)) = next.take_if(|next| next.as_ref().is_ok_and(is_update)) {
            updates.push(update);
            if updates.len() < MAX_COALESCED
                && let Ok((text, _share)) = queue.try_recv()
            {
                next = Some(self.parse(text).await);
            }
        }
        for response in coalesce::execute(self.session, updates).await {
            self.writer.send_response(&response);
        }
        match next? {
            Ok(request) => Some(self.execute(request).await),
            Err(refusal) => Some(refusal),
        }
    }

    /// Also applies the limits on a message's size and rate.
    async fn parse(&self, text: Bytes) -> Result<Request, RenderedResponse> {
        let role = self.session.role();
        let over_rate = self.charge(text.len()).await;
        if text.len() > max_message_bytes(role) {
            return Err(too_large(role));
        }
        match (self.session.parse(&text), over_rate) {
            (Ok(request), None) => Ok(request),
            (Ok(Request { reference, .. }) | Err(Malformed { reference, .. }), Some(refusal))
            | (Err(Malformed { reference, refusal }), None) => {
                Err(RenderedResponse::refusal(reference, refusal))
            }
        }
    }

    async fn execute(&mut self, request: Request) -> RenderedResponse {
        if request.command.asks_for_array() && self.wants_stream {
            let message =
                "an array cannot be told from the binary stream: connect with no subprotocol";
            return RenderedResponse::refusal(request.reference, Refusal::invalid(message));
        }
        // Subscribing to the feed comes first, because it is the command that wakes the simulation.
        let subscription = match &request.command {
            Command::Subscribe(subscribe) => Some(self.subscribe(subscribe)),
            _ => None,
        };
        let listening = match &request.command {
            Command::Listen(listen) => {
                Some(listen.is_for_anything().then(|| Box::new(Listening::new(self.session))))
            }
            _ => None,
        };
        let ends_a_stretch = listening.is_some()
            || matches!(
                request.command,
                Command::Step(_) | Command::Pause | Command::Reset(_) | Command::Load(_)
            );
        let response = self.session.execute(request, false).await;
        // The events of all the ticks up to such a command come before its reply.
        if let Some(listening) = self.listening.as_mut().filter(|_| ends_a_stretch) {
            listening.send_all(self.session, self.writer).await;
        }
        if let Some(listening) = listening.filter(|_| response.outcome.is_ok()) {
            self.listening = listening;
        }
        if let Some(subscription) = subscription.filter(|_| response.outcome.is_ok()) {
            self.subscription = subscription;
        }
        response
    }

    /// Charges a message to the rate limit, and gives the refusal if it is over.
    async fn charge(&self, bytes: usize) -> Option<Refusal> {
        if self.session.role() == Role::Host {
            return None;
        }
        let within = self.limiter.check().is_ok();
        // Long messages are slowed rather than refused: even a refusal means parsing for `ref`.
        for _ in 0..bytes / QUICK_MESSAGE_BYTES {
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

    fn subscribe(&self, subscribe: &Subscribe) -> Option<Box<Subscription>> {
        if subscribe.hz == Some(Hertz(0.0)) {
            return None;
        }
        let mut feed = self.session.room.feed.subscribe();
        feed.mark_changed();
        Some(Box::new(Subscription {
            selection: Get {
                ids: subscribe.ids.clone(),
                fields: subscribe.fields.clone(),
                format: None,
            },
            feed,
            throttle: Throttle::new(subscribe.hz, Instant::now()),
            last_hash: 0,
        }))
    }

    /// Gives none if the event would repeat the last, or was refused for lack of memory.
    async fn next_event(&mut self) -> Option<RenderedResponse> {
        let subscription = self.subscription.as_mut()?;
        subscription.throttle.advance(Instant::now());
        let command = Command::Get(subscription.selection.clone());
        let event = self.session.execute(Request::new(command, None), true).await;
        if event.outcome.is_err() {
            subscription.feed.mark_changed();
            subscription.throttle.next = Instant::now() + Duration::from_secs(1);
            return None;
        }
        let hash = xxh3_64_with_seed(&event.body, xxh3_64(&event.head));
        (std::mem::replace(&mut subscription.last_hash, hash) != hash).then_some(event)
    }
}

/// Ends when the subscription's interval has passed and the world has changed.
async fn event_due(subscription: &mut Option<Box<Subscription>>) {
    let Some(subscription) = subscription else { return future::pending().await };
    if subscription.throttle.next > Instant::now() {
        time::sleep_until(subscription.throttle.next.into()).await;
    }
    next_change(&mut subscription.feed).await;
}

pub fn max_message_bytes(role: Role) -> usize {
    if role == Role::Host { MAX_HOST_MESSAGE_BYTES } else { MAX_MESSAGE_BYTES }
}

pub fn too_large(role: Role) -> RenderedResponse {
    let limit = max_message_bytes(role) >> 20;
    let refusal = Refusal::limit(format!("a message from a {role} is limited to {limit} MiB"));
    RenderedResponse::refusal(None, refusal)
}
