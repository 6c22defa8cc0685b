//! What this user has done, so that Undo takes back the last of it, whatever it was.
//!
//! The server keeps a journal of each player's paint, parts and balls. Other changes are not in it,
//! so this keeps the order of all steps, and what it takes to reverse those others.

mod pending_settings;

use std::time::Duration;

use ballpit_protocol::{
    Command,
    command::{Set, Undo, Undoable},
    limits::UNDO_DEPTH,
};

use self::pending_settings::{PendingSettings, exchange};
use crate::session::{RequestId, RequestStatus, Session, Severity};

/// Changes to one setting that follow each other within this time are one step, as a slider's are.
const SAME_ADJUSTMENT: Duration = Duration::from_millis(700);

#[derive(Default)]
pub struct History {
    pub settings: PendingSettings,
    done: Vec<Step>,
    undone: Vec<Step>,
    /// The command that began the step which the present gesture is adding to.
    gesture: Option<RequestId>,
}

enum Step {
    /// A step of the server's journal, which this request began.
    Journaled(RequestId),
    /// A change of settings, which `reverse` takes back.
    Settings { reverse: Set, at: Duration },
    /// Something that this user cannot take back, and why.
    Permanent(&'static str),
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

    /// Sends a command that replaces much of the world.
    pub fn replace(
        &mut self,
        session: &mut Session,
        command: &Command,
        done: impl Into<String>,
    ) -> Option<RequestId> {
        let _ = done.into();
        let request = session.send(command)?;
        self.push(Step::Permanent("only a host can take back a reset"));
        Some(request)
    }

    pub fn advance(&mut self, _: &mut Session) {}
    pub fn offer(&self, _: &Session) -> Option<&str> {
        None
    }
    pub fn withdraw_offer(&mut self) {}

    fn push(&mut self, step: Step) {
        if self.done.len() == UNDO_DEPTH {
            self.done.remove(0);
        }
        self.done.push(step);
        (self.undone, self.gesture) = (Vec::new(), None);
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
        self.gesture = None;
        if let Some(denial) = session.denial(journal.kind()) {
            return session.notify(Severity::Warning, denial);
        }
        let [from, _] = stacks(self);
        from.retain(|step| !matches!(step, Step::Journaled(it) if has_failed(session, *it)));
        let reversed = match from.pop() {
            None | Some(Step::Journaled(_)) => session.send(&journal).map(Step::Journaled),
            Some(Step::Settings { reverse, .. }) => self
                .send_settings(session, reverse)
                .map(|reverse| Step::Settings { reverse, at: Duration::ZERO }),
            Some(Step::Permanent(reason)) => return session.notify(Severity::Warning, reason),
        };
        stacks(self)[1].extend(reversed);
    }
}

fn has_failed(session: &Session, request: RequestId) -> bool {
    matches!(session.request_status(request), RequestStatus::Refused | RequestStatus::Lost)
}
