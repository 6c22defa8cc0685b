//! A question that is put to the server again and again, for as long as its answer is shown.

use std::time::Duration;

use ballpit_protocol::Command;
use serde::de::DeserializeOwned;

use crate::session::{RequestId, RequestStatus, Session};

pub struct Query<T> {
    /// The last answer. A refusal or a lost connection clears it.
    pub answer: Option<T>,
    /// The last request, and when it was sent.
    asked: Option<(RequestId, Duration)>,
}

impl<T> Default for Query<T> {
    fn default() -> Self {
        Self { answer: None, asked: None }
    }
}

impl<T: DeserializeOwned> Query<T> {
    /// Asks once a `period`, but never twice at a time. Gives an answer that has just come.
    pub fn poll(&mut self, session: &mut Session, period: Duration, ask: &Command) -> Option<&T> {
        let is_fresh = self.receive(session).is_some();
        let is_due = self.asked.is_none_or(|(request, at)| {
            at + period <= session.now()
                && session.request_status(request) != RequestStatus::Pending
        });
        if is_due && session.denial(ask.kind()).is_none() {
            self.ask(session, ask);
        }
        self.answer.as_ref().filter(|_| is_fresh)
    }

    /// Asks now. The answer to an earlier request is no longer wanted.
    pub fn ask(&mut self, session: &mut Session, command: &Command) {
        self.asked = session.send(command).map(|request| (request, session.now()));
    }

    /// Gives the answer, if it came for this frame.
    pub fn receive(&mut self, session: &Session) -> Option<&T> {
        let (request, _) = self.asked?;
        if session.request_status(request).has_failed() {
            self.answer = None;
        }
        Some(self.answer.insert(session.reply(request)?))
    }
}

#[cfg(test)]
mod tests {
    use ballpit_protocol::{Role, reply::PlayerList};

    use super::*;
    use crate::fixture::{join, paused, reply, snapshot};

    #[test]
    fn a_poll_waits_for_its_period_and_for_the_last_answer() {
        let (mut session, mut query) = (Session::default(), Query::<PlayerList>::default());
        join(&mut session, Role::Viewer, paused(snapshot(0, &[])), Duration::ZERO);
        let mut asks_at = |seconds, is_answered: bool| {
            let now = Duration::from_secs(seconds);
            if is_answered {
                session.handle(reply(r#"{"ok":true,"tick":1,"players":[]}"#, now));
            }
            session.advance(now);
            let answer = query.poll(&mut session, Duration::from_secs(2), &Command::Players);
            assert_eq!(answer.is_some(), is_answered);
            !session.take_outbox().is_empty()
        };
        let frames = [(1, false), (2, true), (3, false), (9, false), (10, true)];
        assert_eq!(
            frames.map(|(at, answer)| asks_at(at, answer)),
            [true, false, true, false, true]
        );
    }
}
