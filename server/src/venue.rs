//! What all of a process's connections share, and each one's seat at the authority.

mod budget;

use std::{num::NonZeroU32, sync::Arc};

use ballpit_protocol::{
    CommandKind, ErrorCode, PlayerId, Refusal, Request, Role,
    command::{Malformed, Ref},
    identity::Player,
};
use tokio::{
    sync::{OwnedSemaphorePermit, oneshot, watch},
    task,
};

use self::budget::{Estimate, ReplyBudget};
use crate::{
    access::{Denial, Visitor},
    authority::{Answer, Authority, Input, Joined, Question},
    connection::Audience,
    feed::{Feed, Keyframes},
    metrics::Metrics,
};

/// A message this long takes about a millisecond to parse.
pub const QUICK_MESSAGE: usize = 64 << 10;

pub struct Venue {
    pub authority: Arc<dyn Authority>,
    pub feed: Feed,
    pub keyframes: Keyframes,
    pub audience: Audience,
    pub metrics: Arc<Metrics>,
    /// Each change closes the connections that are open, for this reason.
    pub farewell: watch::Sender<&'static str>,
    pub budget: ReplyBudget,
}

impl Venue {
    pub fn new(authority: Arc<dyn Authority>, feed: Feed, metrics: Arc<Metrics>) -> Arc<Self> {
        Arc::new(Self {
            authority,
            audience: Audience::start(&feed),
            feed,
            keyframes: Keyframes::default(),
            metrics,
            farewell: watch::Sender::new(""),
            budget: ReplyBudget::new(),
        })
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
            request.command.kind().permit(role, CommandKind::ALL)?;
        }
        let estimate = Estimate::of(&question, &venue.metrics);
        let rationed = !estimate.is_small() && role < Role::Host;
        let share = if rationed { Some(venue.budget.reserve(estimate).await?) } else { None };

        let (reply, answer) = oneshot::channel();
        venue.authority.submit(Input::Ask { player: self.id(), question, reply });
        let answer = answer.await.map_err(|_| fate_unknown())?;
        if estimate.is_small() {
            return Ok(answer.into());
        }
        let _turn = if rationed { venue.budget.turn_to_write(estimate).await } else { None };
        let written = task::spawn_blocking(|| answer.into()).await.map_err(|_| fate_unknown())?;
        Ok(Written { share, ..written })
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
        ErrorCode::Unavailable,
        "the link to the host failed, and it is unknown whether the command applied: \
         look before you send it again",
    )
}
