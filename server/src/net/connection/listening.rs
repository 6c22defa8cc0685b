//! Passes on the events of a connection's `listen`, which wait in the room until they are fetched.

use ballpit_protocol::{
    Command, Request,
    command::Listen,
    limits::{EVENTS_PER_PAGE, MAX_STEP_EVENTS},
    reply::split_events,
};
use bytes::Bytes;

use super::writer::Writer;
use crate::{session::PlayerSession, stream::FeedReceiver};

pub struct Listening {
    /// This changes whenever the world has.
    feed: FeedReceiver,
    /// Whether the last page was full, so that more events may be waiting.
    has_more: bool,
}

impl Listening {
    pub fn new(session: &PlayerSession) -> Self {
        Self { feed: session.room.feed.subscribe(), has_more: false }
    }

    /// Ends when there may be events to fetch.
    pub async fn due(&mut self) {
        if !self.has_more {
            let _ = self.feed.changed().await;
        }
    }

    pub async fn send_page(&mut self, session: &PlayerSession, writer: &Writer) {
        let request = Request::new(Command::Listen(Listen::default()), None);
        let response = session.execute(request, true).await;
        let events = split_events(&Bytes::from([response.head, response.body].concat()));
        self.has_more = events.len() == EVENTS_PER_PAGE;
        writer.send_texts(events);
    }

    /// Sends every event that is waiting now, at the pace at which the client reads.
    pub async fn send_all(&mut self, session: &PlayerSession, writer: &Writer) {
        for _ in 0..=MAX_STEP_EVENTS / EVENTS_PER_PAGE {
            self.send_page(session, writer).await;
            if !self.has_more {
                return;
            }
            writer.flush().await;
        }
    }
}
