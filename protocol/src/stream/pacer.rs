//! Decides when a client is ready for another snapshot.
//!
//! Socket buffers swallow seconds of stream without a sign, so progress is measured with numbered
//! pings, which every WebSocket client answers once it has read what came before. A client that
//! keeps up is pinged now and then. One that falls behind gets a snapshot for each that it
//! confirms, which gives it the present at whatever rate its link can carry.

use std::{collections::VecDeque, time::Duration};

/// The time between pings to a client that keeps up. Each costs the server about one more send.
const PROBE_INTERVAL: Duration = Duration::from_millis(400);
/// How much later than the link's best a pong may be before the client counts as behind.
const TOLERANCE: Duration = Duration::from_millis(200);
/// How many snapshots may be in flight to a client that is behind. Two keep its link busy while a
/// pong returns.
const WINDOW: usize = 2;
/// A client has caught up after this many pongs in a row that were at most `PROMPT` late.
const RECOVERY_PONGS: u32 = 20;
const PROMPT: Duration = Duration::from_millis(25);
/// How many pings are remembered. Only a transfer of many megabytes comes near it.
const MAX_UNANSWERED: usize = 1_024;

/// Times are since any fixed moment.
#[derive(Default)]
pub struct Pacer {
    /// When each unanswered ping was sent. The last has the number `pings - 1`.
    unanswered: VecDeque<Duration>,
    pings: u64,
    last_ping: Duration,
    best_round_trip: Option<Duration>,
    /// How many more prompt pongs show that the client has caught up. It is zero unless the client
    /// is behind.
    prompt_pongs_needed: u32,
}

impl Pacer {
    /// Whether to send a snapshot now. If not, ask again after the next pong.
    pub fn is_ready(&mut self, now: Duration) -> bool {
        if let Some(&sent) = self.unanswered.front()
            && now.saturating_sub(sent) > self.best_round_trip.unwrap_or_default() + TOLERANCE
        {
            self.prompt_pongs_needed = RECOVERY_PONGS;
        }
        self.prompt_pongs_needed == 0 || self.unanswered.len() < WINDOW
    }

    /// The number of the ping, if any, that should follow the snapshot which is being sent.
    pub fn after_snapshot(&mut self, now: Duration) -> Option<u64> {
        (self.prompt_pongs_needed > 0 || now >= self.last_ping + PROBE_INTERVAL)
            .then(|| self.ping(now))
    }

    /// The number for a ping that is sent now.
    pub fn ping(&mut self, now: Duration) -> u64 {
        if self.unanswered.len() == MAX_UNANSWERED {
            self.unanswered.pop_front();
        }
        self.unanswered.push_back(now);
        self.last_ping = now;
        self.pings += 1;
        self.pings - 1
    }

    /// A pong answers every earlier ping too: a client may skip all but the latest.
    pub fn pong(&mut self, number: u64, now: Duration) {
        let oldest = self.pings - self.unanswered.len() as u64;
        if !(oldest..self.pings).contains(&number) {
            return;
        }
        let sent = self.unanswered.drain(..=(number - oldest) as usize).next_back();
        let round_trip = now.saturating_sub(sent.unwrap_or(now));
        let best = self.best_round_trip.map_or(round_trip, |best| best.min(round_trip));
        self.best_round_trip = Some(best);
        if round_trip <= best + PROMPT {
            self.prompt_pongs_needed = self.prompt_pongs_needed.saturating_sub(1);
        } else if self.prompt_pongs_needed > 0 {
            self.prompt_pongs_needed = RECOVERY_PONGS;
        }
    }
}
