//! What all of a process's connections share, and each one's seat at the authority.

use std::{num::NonZeroU32, sync::Arc, time::Duration};

use ballpit_protocol::{
    Code, Command, PlayerId, Refusal, Request, Role, Verb,
    command::{Energize, Get, Malformed, Ref, Spawn},
    identity::Player,
    limits::MAX_BALLS,
    reply::BYTES_PER_BALL,
};
use tokio::{
    sync::{Notify, OwnedSemaphorePermit, Semaphore, oneshot, watch},
    task, time,
};

use crate::{
    access::{Denial, Visitor},
    authority::{Answer, Authority, Input, Joined, Question},
    connection::Audience,
    feed::Feed,
    metrics::Metrics,
};

/// A message this long takes about a millisecond to parse.
pub const QUICK_MESSAGE: usize = 64 << 10;
/// About the length of an id, and of a player, in JSON.
const BYTES_PER_ID: usize = 8;
const BYTES_PER_PLAYER: usize = 100;
/// A reply up to this size is written on the spot, and counts against no budget.
const SMALL_REPLY: usize = 128 << 10;
/// Of larger replies to players and viewers, in KiB, from being asked for until they are sent.
const REPLY_BUDGET: u32 = 384 << 10;
/// How long a large reply waits for room in that budget.
const BUDGET_WAIT: Duration = Duration::from_secs(5);
/// How long its reader has to take it, before another's need for that room comes first.
const BUDGET_LEASE: Duration = Duration::from_secs(2);
const SHORTAGE_BELL: Duration = Duration::from_millis(100);

pub struct Venue {
    pub authority: Arc<dyn Authority>,
    pub feed: Feed,
    pub audience: Audience,
    pub metrics: Arc<Metrics>,
    /// Each change closes the connections that are open, for this reason.
    pub farewell: watch::Sender<&'static str>,
    reply_budget: Arc<Semaphore>,
    /// Rings for as long as somebody is waiting for room in that budget.
    shortage: Notify,
    /// Players' long lists of balls are written one at a time, so that they occupy one core at most.
    desk: Semaphore,
}

impl Venue {
    pub fn new(authority: Arc<dyn Authority>, feed: Feed, metrics: Arc<Metrics>) -> Arc<Self> {
        Arc::new(Self {
            authority,
            audience: Audience::start(&feed),
            feed,
            metrics,
            farewell: watch::Sender::new(""),
            reply_budget: Arc::new(Semaphore::new(REPLY_BUDGET as usize)),
            shortage: Notify::new(),
            desk: Semaphore::new(1),
        })
    }

    /// Ends when a reply that has been waiting for its reader must give up its share.
    pub async fn lease_expires(&self) {
        time::sleep(BUDGET_LEASE).await;
        self.shortage.notified().await;
    }

    pub async fn admit(&self, visitor: Visitor) -> Result<Role, Denial> {
        let (reply, verdict) = oneshot::channel();
        self.authority.submit(Input::Admit { visitor, reply });
        verdict.await.unwrap_or_else(|_| Err(Denial::new(503, "this relay cannot reach its host")))
    }

    pub async fn seat(self: &Arc<Self>, name: Option<String>, role: Role) -> Option<Seat> {
        let (reply, joined) = oneshot::channel();
        self.authority.submit(Input::Join { name, role, reply });
        let Joined { player, not_before, rate_limit } = joined.await.ok()?;
        Some(Seat { venue: self.clone(), player, not_before, rate_limit })
    }
}

/// A player's place in the sandbox, which it leaves when this is dropped.
pub struct Seat {
    pub venue: Arc<Venue>,
    pub player: Player,
    /// See [`Joined`].
    pub not_before: u64,
    pub rate_limit: NonZeroU32,
}

/// A reply or event. A large one holds its share of the budget until it is dropped.
pub struct Written {
    pub accepted: bool,
    pub text: String,
    pub share: Option<OwnedSemaphorePermit>,
}

impl From<Answer> for Written {
    fn from(answer: Answer) -> Self {
        Self { accepted: answer.accepted, text: answer.write(), share: None }
    }
}

impl Seat {
    pub fn id(&self) -> PlayerId {
        self.player.id
    }

    pub async fn ask(&self, question: Question) -> Written {
        let reference = question.reference();
        self.try_ask(question).await.unwrap_or_else(|refusal| refuse(reference, refusal))
    }

    async fn try_ask(&self, question: Question) -> Result<Written, Refusal> {
        let (venue, role) = (&self.venue, self.player.role);
        // Now, so that nothing is prepared for a command that the role rules out.
        if let Question::Command(request) = &question {
            request.command.verb().permit(role, Verb::ALL)?;
        }
        let (size, lists_balls) = self.reply_size(&question);
        let rationed = size > SMALL_REPLY && role < Role::Host;
        let share = if rationed { Some(self.reserve(size).await?) } else { None };

        let (reply, answer) = oneshot::channel();
        venue.authority.submit(Input::Ask { player: self.id(), question, reply });
        let answer = answer.await.map_err(|_| fate_unknown())?;
        if size <= SMALL_REPLY {
            return Ok(answer.into());
        }
        let _turn = if rationed && lists_balls { venue.desk.acquire().await.ok() } else { None };
        let written = task::spawn_blocking(|| answer.into()).await.map_err(|_| fate_unknown())?;
        Ok(Written { share, ..written })
    }

    /// Roughly how many bytes the reply takes while it is made, and whether it lists balls.
    fn reply_size(&self, question: &Question) -> (usize, bool) {
        let metrics = &self.venue.metrics;
        let all = metrics.balls.get() as usize;
        let rows = |get: &Get| (BYTES_PER_BALL * get.ids.as_ref().map_or(all, Vec::len), true);
        let command = match question {
            Question::Sample(get) => return rows(get),
            Question::Command(request) => &request.command,
        };
        let ids = match command {
            Command::Get(get) => return rows(get),
            Command::Save => return (BYTES_PER_BALL * all + metrics.scenery_bytes(), true),
            Command::Players => return (BYTES_PER_PLAYER * metrics.clients.get() as usize, false),
            Command::Spawn(Spawn::Group(group)) => group.count().min(MAX_BALLS as u64) as usize,
            Command::Energize(Energize { all: Some(true), .. })
            | Command::Stats
            | Command::Reset(_)
            | Command::Remove(_)
            | Command::Explode(_) => all,
            _ => 0,
        };
        (BYTES_PER_ID * ids, false)
    }

    async fn reserve(&self, bytes: usize) -> Result<OwnedSemaphorePermit, Refusal> {
        let share = u32::try_from(bytes >> 10).unwrap_or(u32::MAX).min(REPLY_BUDGET / 2);
        let ringing = async {
            loop {
                self.venue.shortage.notify_waiters();
                time::sleep(SHORTAGE_BELL).await;
            }
        };
        tokio::select! {
            biased;
            Ok(permit) = self.venue.reply_budget.clone().acquire_many_owned(share) => Ok(permit),
            _ = time::timeout(BUDGET_WAIT, ringing) => Err(Refusal::new(
                Code::RateLimited,
                "the server holds too many large replies: try again, or ask for fewer ids",
            )),
        }
    }

    pub fn abandon(&self) {
        self.venue.authority.submit(Input::Abandon(self.id()));
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.venue.authority.submit(Input::Leave(self.id()));
    }
}

/// Parses a command. While a long one is read, the runtime's other tasks move elsewhere.
pub fn parse(text: &str) -> Result<Request, Malformed> {
    match text.len() {
        ..=QUICK_MESSAGE => Request::parse(text),
        _ => task::block_in_place(|| Request::parse(text)),
    }
}

pub fn refuse(reference: Option<Ref>, refusal: Refusal) -> Written {
    Answer::refusal(reference, refusal).into()
}

fn fate_unknown() -> Refusal {
    Refusal::new(
        Code::Unavailable,
        "the link to the host failed, and it is unknown whether the command applied: \
         look before you send it again",
    )
}
