//! What this user has done, so that Undo takes back the last of it, whatever it was.
//!
//! The server keeps a journal of each player's paint, parts and balls. Other changes are not in it,
//! so this keeps the order of all steps, and what it takes to reverse those others.

mod pending_settings;
mod timeline;

use std::time::Duration;

use ballpit_protocol::{
    Command, CommandKind, ErrorCode,
    command::{Rewind, Set, Undo, Undoable},
    identity::MarkId,
    limits::UNDO_DEPTH,
    reply::{Ids, Marked},
};

use self::{
    pending_settings::{PendingSettings, exchange},
    timeline::Timeline,
};
use crate::session::{ConnectionStatus, RequestId, RequestStatus, Session, Severity};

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

struct Step {
    /// The command that began it.
    request: RequestId,
    kind: StepKind,
    /// The step that this one undoes or redoes, which comes back if the request fails.
    reverses: Option<Box<Step>>,
}

enum StepKind {
    /// A step of the server's journal.
    Journaled,
    /// A kick or a blast, which the server journals only if it reaches a ball.
    Kick,
    /// A change of settings, which was last made `at` this time.
    Settings { set: Box<Set>, reverse: Box<Set>, at: Duration },
    /// A command whose reply gives the mark from just before it.
    Marked(Option<MarkId>),
}

impl Step {
    fn new(request: RequestId, kind: StepKind) -> Self {
        Self { request, kind, reverses: None }
    }

    /// Takes in this frame's reply. Says whether there is anything to take back.
    fn advance(&mut self, session: &Session) -> bool {
        let status = session.request_status(self.request);
        if matches!(
            status,
            RequestStatus::Accepted(_) | RequestStatus::Refused(ErrorCode::NotFound)
        ) {
            self.reverses = None;
        }
        match &mut self.kind {
            StepKind::Kick if let Some(Ids { ids, .. }) = session.reply(self.request) => {
                return !ids.is_empty();
            }
            // The server may restart, and give the same number to the mark of another moment.
            StepKind::Marked(mark) if matches!(session.status(), ConnectionStatus::Offline(_)) => {
                *mark = None;
            }
            StepKind::Marked(mark @ None) => {
                *mark = session.reply(self.request).and_then(|Marked { mark }| mark);
            }
            _ => {}
        }
        !status.has_failed()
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
        let extends = self.gesture.is_some_and(|first| !session.request_status(first).has_failed());
        let command = command(extends);
        let request = session.send(&command)?;
        if !extends {
            let is_kick = matches!(command, Command::Energize(_) | Command::Explode(_));
            self.push(request, if is_kick { StepKind::Kick } else { StepKind::Journaled });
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
        let set = Box::new(set);
        let Some((request, reverse)) = self.send_settings(session, &set) else { return };
        let (now, settings) = (session.now(), self.settings.current(session));
        // Against the same settings, two `set`s have one reverse only if they have the same fields.
        let fields = |set: &Set| settings.clone().map(|mut it| exchange(set, &mut it));
        match self.done.last_mut().map(|step| &mut step.kind) {
            Some(StepKind::Settings { set: last, at, .. })
                if now < *at + SAME_ADJUSTMENT && fields(last) == fields(&set) =>
            {
                (*last, *at) = (set, now);
            }
            _ => self.push(request, StepKind::Settings { set, reverse, at: now }),
        }
    }

    /// Also gives the `set` that takes this one back.
    fn send_settings(&mut self, session: &mut Session, set: &Set) -> Option<(RequestId, Box<Set>)> {
        let reverse = exchange(set, &mut self.settings.current(session)?);
        Some((self.settings.send(session, Command::Set(set.clone()))?, reverse.into()))
    }

    /// Sends a command that only a rewind takes back. With a text for an `offer`, the user is then
    /// offered that.
    pub fn replace(
        &mut self,
        session: &mut Session,
        command: &Command,
        offer: Option<String>,
    ) -> Option<RequestId> {
        let request = session.send(command)?;
        self.push(request, StepKind::Marked(None));
        self.offer = offer;
        Some(request)
    }

    /// The command that began the step which Undo would take back.
    pub fn last_step(&self) -> Option<RequestId> {
        self.done.last().map(|step| step.request)
    }

    pub fn offer(&self, session: &Session) -> Option<&str> {
        let last =
            self.done.last().filter(|step| matches!(step.kind, StepKind::Marked(Some(_))))?;
        let RequestStatus::Accepted(at) = session.request_status(last.request) else { return None };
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
                self.replace(session, &Command::Rewind(Rewind::Ticks { ticks, from: None }), None);
            self.timeline = request.map(|request| Timeline::new(request, ticks, reach));
        }
    }

    /// How many ticks back the world is, and how many there are, until it goes on from there.
    pub fn timeline(&self) -> Option<(u64, u64)> {
        self.timeline.as_ref().map(|timeline| (timeline.wanted, timeline.reach))
    }

    /// Takes in this frame's replies.
    pub fn advance(&mut self, session: &mut Session) {
        let [to_redo, to_undo] = [&mut self.done, &mut self.undone].map(|steps| {
            let failed = steps.extract_if(.., |step| !step.advance(session));
            Vec::from_iter(failed.filter_map(|step| Some(*step.reverses?)))
        });
        self.done.extend(to_undo.into_iter().rev());
        self.undone.extend(to_redo.into_iter().rev());
        self.timeline.take_if(|timeline| !timeline.advance(session));
    }

    fn push(&mut self, request: RequestId, kind: StepKind) {
        if self.done.len() == UNDO_DEPTH {
            self.done.remove(0);
        }
        self.done.push(Step::new(request, kind));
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
        // As in the server's journal, what somebody else has changed since is left alone.
        let Some(settings) = self.settings.current(session) else { return };
        let is_outdated = |step: &mut Step| matches!(&step.kind, StepKind::Settings { set, .. } if exchange(set, &mut settings.clone()) != **set);
        let [from, _] = stacks(self);
        while from.pop_if(is_outdated).is_some() {}
        if let Some(&Step { request, kind: StepKind::Marked(_), .. }) = from.last()
            && session.request_status(request) == RequestStatus::Pending
        {
            return session.notify(Severity::Warning, "the server is still at work on that");
        }
        let step = from.pop();
        let reversal = match step.as_ref().map(|step| &step.kind) {
            None | Some(StepKind::Journaled | StepKind::Kick) => {
                session.send(&journal).map(|request| (request, StepKind::Journaled))
            }
            Some(StepKind::Settings { reverse: set, .. }) => {
                self.send_settings(session, set).map(|(request, reverse)| {
                    (request, StepKind::Settings { set: set.clone(), reverse, at: Duration::ZERO })
                })
            }
            Some(&StepKind::Marked(mark)) => match usable(mark, session) {
                Ok(mark) => {
                    self.rewind(session, mark).map(|request| (request, StepKind::Marked(None)))
                }
                Err(reason) => return session.notify(Severity::Warning, reason),
            },
        };
        let [from, to] = stacks(self);
        match reversal {
            Some((request, kind)) => to.push(Step { request, kind, reverses: step.map(Box::new) }),
            None => from.extend(step),
        }
    }

    /// A rewind pauses, so a world that was running is started again.
    fn rewind(&mut self, session: &mut Session, mark: MarkId) -> Option<RequestId> {
        let request = session.send(&Command::Rewind(Rewind::Mark { mark }))?;
        if self.settings.current(session).is_some_and(|settings| !settings.paused) {
            self.settings.send(session, Command::Resume);
        }
        Some(request)
    }
}

/// The `mark`, or else why this user cannot go back to it.
fn usable(mark: Option<MarkId>, session: &Session) -> Result<MarkId, &'static str> {
    match session.denial(CommandKind::Rewind) {
        None => mark.ok_or("Undo cannot reach that; look under Time in the Scene panel"),
        Some(_) => Err("only a host can take back a reset"),
    }
}
