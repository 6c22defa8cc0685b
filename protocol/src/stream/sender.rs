//! Decides what one client is sent next, and when.
//!
//! It has no socket and no clock. A WebSocket connection and the tests drive it alike: `handle_…`
//! takes input, `poll_…` gives output, and time is an argument.

use std::{collections::VecDeque, mem, time::Duration};

use bytes::Bytes;

use super::{
    Baseline, Encoded, Packet, Plan, SnapshotHistory, StreamRequest, congestion::CongestionControl,
    encoder::Step, rate_control::RateControl,
};
use crate::identity::Player;

/// A baseline holds on to megabytes in a large world, so that of a silent client is dropped.
const MAX_SILENCE: Duration = Duration::from_secs(3);

/// The sending state of one client. Times are since any fixed moment.
#[derive(Default)]
pub struct StreamSender {
    congestion: CongestionControl,
    rate_control: RateControl,
    progress: Progress,
    /// The messages that wait for room on the link. They are never more than one snapshot.
    queue: VecDeque<Packet>,
    /// Whether part of the first message in the queue has been sent.
    is_mid_message: bool,
    /// Whether the last thing that was sent emptied the queue.
    has_just_finished: bool,
    /// Whether there is more to plan as soon as the queue is empty.
    has_more: bool,
    /// Whether a plan is being encoded. After a restart, it is of no use.
    is_encoding: bool,
}

#[derive(Default)]
enum Progress {
    #[default]
    Ungreeted,
    /// The client needs a preamble. It has the sections as of this sequence, if there is one.
    Greeted(Option<u64>),
    At(Baseline),
    /// The baseline is in a plan that is being encoded.
    Planned,
}

pub enum Transmit {
    /// A binary message, which is these pieces joined.
    Chunk([Bytes; 2]),
    Ping(u64),
}

impl StreamSender {
    /// Whether nothing more is planned until [`Self::greet`] is called.
    pub fn needs_greeting(&self) -> bool {
        matches!(self.progress, Progress::Ungreeted)
    }

    /// Opens the stream.
    pub fn greet(&mut self, player: &Player) {
        self.queue.extend(Packet::greeting(player));
        self.progress = Progress::Greeted(None);
    }

    /// After this it is worth polling for a plan.
    pub fn handle_request(&mut self, request: StreamRequest) {
        match request {
            StreamRequest::Restart => {
                self.queue.truncate(self.is_mid_message.into());
                self.progress = Progress::Ungreeted;
            }
            StreamRequest::View(view) => self.rate_control.view = Some(view),
        }
    }

    /// What brings the client to the newest snapshot, if that is due and the link is ready for it.
    /// Pass it through [`SnapshotHistory::encode`] to [`Self::handle_encoded`].
    pub fn poll_plan(&mut self, history: &SnapshotHistory, now: Duration) -> Option<Plan> {
        if let Progress::At(baseline) = &self.progress
            && self.congestion.silence(now) > MAX_SILENCE
        {
            self.progress = Progress::Greeted(Some(baseline.sequence()));
        }
        let is_greeting = matches!(self.progress, Progress::Greeted(None));
        let is_backed_up = !self.queue.is_empty() && !is_greeting;
        self.has_more = self.is_encoding || is_backed_up || self.congestion.is_backed_up(now);
        if self.has_more {
            return None;
        }
        let step = match &self.progress {
            Progress::Ungreeted | Progress::Planned => return None,
            &Progress::Greeted(reached) if reached > Some(history.header().sequence) => {
                return None;
            }
            &Progress::Greeted(reached) => {
                self.has_more = true;
                Step::Preamble { reached }
            }
            Progress::At(baseline) if baseline.sequence() > history.header().sequence => {
                return None;
            }
            Progress::At(baseline) => {
                let (capture, capacity) = (&history.capture, self.congestion.capacity());
                let may_wait = self.rate_control.is_reduced(baseline) && !capture.is_still();
                if may_wait && history.budget.is_in_debt() {
                    return None;
                }
                let decision = self.rate_control.decide(baseline, capture, capacity);
                if !decision.is_due {
                    return None;
                }
                self.has_more = capture.is_still() && !decision.is_complete;
                Step::Snapshot { baseline: baseline.clone(), detail: decision.detail }
            }
        };
        (self.progress, self.is_encoding) = (Progress::Planned, true);
        Some(Plan(step))
    }

    pub fn handle_encoded(&mut self, Encoded { packets, baseline, costs, .. }: Encoded) {
        self.is_encoding = false;
        if matches!(self.progress, Progress::Planned) {
            self.rate_control.learn(&costs);
            self.queue.extend(packets);
            self.progress = Progress::At(baseline);
        }
    }

    /// Whether [`Self::poll_plan`] may have something, though there is no new snapshot.
    pub fn wants_poll(&self) -> bool {
        self.has_more && self.queue.is_empty() && !self.is_encoding
    }

    /// The next thing to put on the socket. Call it until there is none, and again after each pong.
    pub fn poll_transmit(&mut self, now: Duration) -> Option<Transmit> {
        if let Some(number) = self.congestion.poll_ping(mem::take(&mut self.has_just_finished), now)
        {
            return Some(Transmit::Ping(number));
        }
        let packet = self.queue.front_mut()?;
        if !self.congestion.poll_window(now) {
            return None;
        }
        let chunk = packet.split_chunk(self.congestion.quantum());
        self.is_mid_message = self.queue.pop_front_if(|packet| packet.bytes() == 0).is_none();
        self.has_just_finished = self.queue.is_empty();
        self.congestion.handle_sent(chunk.iter().map(Bytes::len).sum(), now);
        Some(Transmit::Chunk(chunk))
    }

    /// Takes note of bytes that share the link with the stream, such as a reply.
    pub fn handle_other_bytes(&mut self, bytes: usize, now: Duration) {
        self.congestion.handle_sent(bytes, now);
    }

    /// The number for a ping that the transport sends of its own accord.
    pub fn next_ping(&mut self, now: Duration) -> u64 {
        self.congestion.ping(now)
    }

    pub fn handle_pong(&mut self, number: u64, now: Duration) {
        self.congestion.handle_pong(number, now);
    }
}
