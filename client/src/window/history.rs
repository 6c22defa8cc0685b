//! What this user has done, so that Undo takes back the last of it, whatever it was.
//!
//! The server keeps a journal of each player's paint, parts and balls. Other changes are not in it,
//! so this keeps the order of all steps, and what it takes to reverse those others.

mod pending_settings;
mod timeline;

use std::time::Duration;

use ballpit_protocol::{
    Command, CommandKind,
    command::{Rewind, Set, Undo, Undoable},
    identity::MarkId,
    limits::UNDO_DEPTH,
    reply::Marked,
};

use self::{
    pending_settings::{PendingSettings, exchange},
    timeline::Timeline,
};
use crate::session::{RequestId, RequestStatus, Session, Severity};

/// Changes to one setting that follow each other within this time are one step, as a slider's are.
const SAME_ADJUSTMENT: Duration = Duration::from_millis(700);
/// How long the offer to take a step back stays.
const OFFER: Duration = Duration::from_secs(12);

#[derive(Default)]
pub struct History {
    pub settings: PendingSettings,
    done: Vec<Step>,
    undone: Vec<Step>,
    /// The command that began the step which the present gesture is adding to.
    gesture: Option<RequestId>,
    /// What the last step did, while the user is offered to take it back.
    offer: Option<String>,
    timeline: Option<Timeline>,
}

enum Step {
    /// A step of the server's journal, which this request began.
    Journaled(RequestId),
    /// A change of settings, which `reverse` takes back.
    Settings { reverse: Set, at: Duration },
    /// A command whose reply gives the mark from just before it.
    Marked { request: RequestId, mark: Option<MarkId> },
}

impl Step {
    fn request(&self) -> Option<RequestId> {
        match *self {
            Self::Journaled(request) | Self::Marked { request, .. } => Some(request),
            Self::Settings { .. } => None,
        }
    }
}

impl History {
    /// Makes what is recorded next a step of its own.
    pub fn begin_step(&mut self) {
        self.gesture = None;
    }

    /// Sends a command that the server journals. `command` is told whether it extends the step.
    pub fn record_with(
        &mut self,
        session: &mut Session,
        command: impl FnOnce(bool) -> Command,
    ) -> Option<RequestId> {
        let extends = self.gesture.is_some_and(|first| !has_failed(session, first));
        let request = session.send(&command(extends))?;
        if !extends {
            self.push(Step::Journaled(request));
            self.gesture = Some(request);
        }
        Some(request)
    }

    /// Sends one command of a gesture.
    pub fn record<T>(
        &mut self,
        session: &mut Session,
        command: fn(Undoable<T>) -> Command,
        action: T,
    ) -> Option<RequestId> {
        self.record_with(session, |extend| command(Undoable { action, extend }))
    }

    /// Sends a command that is a whole step.
    pub fn record_step<T>(
        &mut self,
        session: &mut Session,
        command: fn(Undoable<T>) -> Command,
        action: T,
    ) {
        self.begin_step();
        self.record(session, command, action);
        self.begin_step();
    }

    pub fn set(&mut self, session: &mut Session, set: Set) {
        let Some(reverse) = self.send_settings(session, set) else { return };
        let now = session.now();
        // Against the same settings, two `set`s have one reverse only if they have the same fields.
        let fields = |set| self.settings.current(session).map(|mut it| exchange(set, &mut it));
        let continues = matches!(self.done.last(), Some(Step::Settings { reverse: last, at })
            if now < *at + SAME_ADJUSTMENT && fields(last) == fields(&reverse));
        match self.done.last_mut() {
            Some(Step::Settings { at, .. }) if continues => *at = now,
            _ => self.push(Step::Settings { reverse, at: now }),
        }
    }

    /// Gives the `set` that takes this one back.
    fn send_settings(&mut self, session: &mut Session, set: Set) -> Option<Set> {
        let reverse = exchange(&set, &mut self.settings.current(session)?);
        self.settings.send(session, Command::Set(set)).then_some(reverse)
    }

    /// Sends a command that only a rewind takes back. Unless `done` is empty, that is then offered
    /// under this description.
    pub fn replace(
        &mut self,
        session: &mut Session,
        command: &Command,
        done: impl Into<String>,
    ) -> Option<RequestId> {
        let request = session.send(command)?;
        self.push(Step::Marked { request, mark: None });
        self.offer = Some(done.into()).filter(|done| !done.is_empty());
        Some(request)
    }

    pub fn offer(&self, session: &Session) -> Option<&str> {
        let &Step::Marked { request, mark: Some(_) } = self.done.last()? else { return None };
        let RequestStatus::Accepted(at) = session.request_status(request) else { return None };
        self.offer.as_deref().filter(|_| session.now() < at + OFFER)
    }

    pub fn withdraw_offer(&mut self) {
        self.offer = None;
    }

    /// Shows the world as it was `ticks` before the present. `reach` is how many there are.
    pub fn scrub(&mut self, session: &mut Session, ticks: u64, reach: u64) {
        if let Some(timeline) = &mut self.timeline {
            timeline.wanted = ticks;
        } else if ticks > 0 {
            let request =
                self.replace(session, &Command::Rewind(Rewind::Ticks { ticks, from: None }), "");
            self.timeline = request.map(|request| Timeline::new(request, ticks, reach));
        }
    }

    /// How many ticks back the world is, and how many there are, until it goes on from there.
    pub fn timeline(&self) -> Option<(u64, u64)> {
        self.timeline.as_ref().map(|timeline| (timeline.wanted, timeline.reach))
    }

    /// Takes in this frame's replies.
    pub fn advance(&mut self, session: &mut Session) {
        for steps in [&mut self.done, &mut self.undone] {
            steps.retain(|step| step.request().is_none_or(|request| !has_failed(session, request)));
        }
        for step in self.done.iter_mut().chain(&mut self.undone) {
            if let Step::Marked { request, mark: mark @ None } = step {
                *mark = session.reply(*request).and_then(|Marked { mark }| mark);
            }
        }
        self.timeline.take_if(|timeline| !timeline.advance(session));
    }

    fn push(&mut self, step: Step) {
        if self.done.len() == UNDO_DEPTH {
            self.done.remove(0);
        }
        self.done.push(step);
        self.undone.clear();
        (self.gesture, self.offer, self.timeline) = (None, None, None);
    }

    pub fn undo(&mut self, session: &mut Session) {
        let undo = Command::Undo(Undo { balls: Some(true), player: None });
        self.reverse(session, undo, |history| [&mut history.done, &mut history.undone]);
    }

    pub fn redo(&mut self, session: &mut Session) {
        self.reverse(session, Command::Redo, |history| [&mut history.undone, &mut history.done]);
    }

    /// Reverses the top step of the first of `stacks`, and moves it to the second. With no step,
    /// `journal` is sent anyway: the server remembers what was done before this window opened.
    fn reverse(
        &mut self,
        session: &mut Session,
        journal: Command,
        stacks: fn(&mut Self) -> [&mut Vec<Step>; 2],
    ) {
        (self.gesture, self.offer, self.timeline) = (None, None, None);
        if let Some(denial) = session.denial(journal.kind()) {
            return session.notify(Severity::Warning, denial);
        }
        let [from, _] = stacks(self);
        if let Some(&Step::Marked { request, .. }) = from.last()
            && session.request_status(request) == RequestStatus::Pending
        {
            return session.notify(Severity::Warning, "the server is still at work on that");
        }
        let reversed = match from.pop() {
            None | Some(Step::Journaled(_)) => session.send(&journal).map(Step::Journaled),
            Some(Step::Settings { reverse, .. }) => self
                .send_settings(session, reverse)
                .map(|reverse| Step::Settings { reverse, at: Duration::ZERO }),
            Some(Step::Marked { mark, .. }) => self.rewind(session, mark),
        };
        stacks(self)[1].extend(reversed);
    }

    /// A rewind pauses, so a world that was running is started again.
    fn rewind(&mut self, session: &mut Session, mark: Option<MarkId>) -> Option<Step> {
        let is_host = session.denial(CommandKind::Rewind).is_none();
        let Some(mark) = mark.filter(|_| is_host) else {
            let reason = match is_host {
                true => "the server has no history from before that",
                false => "only a host can take back a reset",
            };
            session.notify(Severity::Warning, reason);
            return None;
        };
        let request = session.send(&Command::Rewind(Rewind::Mark { mark }))?;
        if self.settings.current(session).is_some_and(|settings| !settings.paused) {
            self.settings.send(session, Command::Resume);
        }
        Some(Step::Marked { request, mark: None })
    }
}

fn has_failed(session: &Session, request: RequestId) -> bool {
    matches!(session.request_status(request), RequestStatus::Refused | RequestStatus::Lost)
}
