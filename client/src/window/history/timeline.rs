//! Dragging back and forth through the last minute.
//!
//! The first `rewind` of a drag leaves a mark at the present. The later ones count back from that
//! mark, so that the slider can also go forward again.

use ballpit_protocol::{Command, command::Rewind, identity::MarkId, reply::Marked};

use crate::session::{RequestId, RequestStatus, Session};

pub struct Timeline {
    /// How many ticks could be rewound when the drag began.
    pub reach: u64,
    /// How many ticks back the slider is, and the server has been told to go.
    pub wanted: u64,
    sent: u64,
    present: Option<MarkId>,
    request: RequestId,
}

impl Timeline {
    /// `request` is the first `rewind`, by `ticks`.
    pub fn new(request: RequestId, ticks: u64, reach: u64) -> Self {
        Self { reach, wanted: ticks, sent: ticks, present: None, request }
    }

    /// Catches up with the slider, one `rewind` at a time. Says whether the world is still at a
    /// moment of this timeline.
    pub fn advance(&mut self, session: &mut Session) -> bool {
        let answer = || session.reply::<Marked>(self.request)?.mark;
        self.present = self.present.or_else(answer);
        if session.request_status(self.request) == RequestStatus::Pending {
            return true;
        }
        let Some(present) = self.present else { return false };
        if self.wanted != self.sent {
            let rewind = Rewind::Ticks { ticks: self.wanted, from: Some(present) };
            let Some(request) = session.send(&Command::Rewind(rewind)) else { return false };
            (self.request, self.sent) = (request, self.wanted);
        }
        session.is_paused() || session.is_in_flight(self.request)
    }
}
