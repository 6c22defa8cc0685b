//! Decides when a client has stopped making progress.
//!
//! It counts the server's own rounds of keep-alive pings and reads no clock. So time for which the
//! server was itself stopped, as on a sleeping laptop, is not held against a client.

use ballpit_protocol::limits::{IDLE_TIMEOUT, KEEPALIVE};

const MAX_ROUNDS: u64 = IDLE_TIMEOUT.as_secs() / KEEPALIVE.as_secs();

#[derive(Default)]
pub struct Liveness {
    /// How many rounds have begun since the client was last heard.
    silent_rounds: u64,
    /// How many rounds in a row have found data waiting, and none taken since the round before.
    blocked_rounds: u64,
    written_at_last_round: u64,
    /// While one of its commands runs, a client's pongs may be stuck unread behind its others.
    pub is_executing: bool,
}

impl Liveness {
    pub fn handle_message(&mut self) {
        self.silent_rounds = 0;
    }

    /// Begins a round, and returns whether the client is still to be served. `written` counts the
    /// bytes that its socket has ever taken, and `has_backlog` says that more are waiting.
    pub fn next_round(&mut self, written: u64, has_backlog: bool) -> bool {
        let is_blocked = has_backlog && written == self.written_at_last_round;
        self.written_at_last_round = written;
        self.blocked_rounds = if is_blocked { self.blocked_rounds + 1 } else { 0 };
        self.silent_rounds = if self.is_executing { 0 } else { self.silent_rounds + 1 };
        self.silent_rounds <= MAX_ROUNDS && self.blocked_rounds < MAX_ROUNDS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first of 100 rounds, 5 s apart, in which the client is dropped.
    fn dropped_in(talks: bool, reads: bool, is_executing: bool) -> Option<u64> {
        let mut liveness = Liveness { is_executing, ..Liveness::default() };
        (1..=100).find(|&round| {
            if talks {
                liveness.handle_message();
            }
            !liveness.next_round(if reads { round } else { 0 }, true)
        })
    }

    #[test]
    fn a_client_has_30_s_to_answer_a_ping_and_to_take_some_data() {
        assert_eq!(dropped_in(true, true, false), None);
        assert_eq!(dropped_in(false, true, true), None);
        // The first ping that goes unanswered is sent in round 1.
        assert_eq!(dropped_in(false, true, false), Some(7));
        assert_eq!(dropped_in(true, false, false), Some(6));
    }
}
