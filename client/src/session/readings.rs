//! The latest figures: what the server said when it was last asked, and how the link is doing.

use std::{collections::VecDeque, time::Duration};

use ballpit_protocol::{
    CommandKind,
    ball::BallFields,
    identity::Player,
    reply::{Balls, Invite, Invites, Players, Stats},
};
use serde::Deserialize;
use serde_json::value::RawValue;

/// In simulated seconds.
const ENERGY_SPAN: f64 = 20.0;
/// In slow motion, the span alone would not bound the history.
const MAX_ENERGY_SAMPLES: usize = 1_000;
const RATE_SPAN: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Readings {
    pub stats: Option<Stats>,
    /// Oldest first.
    pub energy: VecDeque<Energy>,
    pub players: Vec<Player>,
    pub invites: Option<Vec<Invite>>,
    /// The first ball of the last `get`.
    pub ball: Option<BallFields>,
    /// The scene from `save`, as the text of a file, for whoever can write one.
    pub saved: Option<String>,
    /// Smoothed, from a command to its reply.
    pub round_trip: Option<Duration>,
    /// When each recent snapshot arrived, and the length of the stream by then.
    arrivals: VecDeque<(Duration, u64)>,
}

#[derive(Clone, Copy)]
pub struct Energy {
    pub time: f64,
    pub kinetic: f64,
    pub potential: f64,
}

/// Over the last second.
pub struct Rates {
    pub snapshots_per_second: f64,
    pub bytes_per_second: f64,
}

impl Readings {
    /// Takes in the reply to a command that was accepted.
    pub(super) fn read(&mut self, verb: CommandKind, reply: &str) -> serde_json::Result<()> {
        use serde_json::from_str;

        #[derive(Deserialize)]
        struct Saved<'a> {
            #[serde(borrow)]
            scene: &'a RawValue,
        }
        match verb {
            CommandKind::Stats => self.record(from_str(reply)?),
            CommandKind::Players => self.players = from_str::<Players>(reply)?.players,
            CommandKind::Invite => self.invites = Some(from_str::<Invites>(reply)?.invites),
            CommandKind::Get => self.ball = from_str::<Balls>(reply)?.balls.into_iter().next(),
            CommandKind::Save => {
                self.saved = Some(format!("{}\n", from_str::<Saved>(reply)?.scene))
            }
            _ => {}
        }
        Ok(())
    }

    fn record(&mut self, stats: Stats) {
        let Stats { time, kinetic_energy: kinetic, potential_energy: potential, .. } = stats;
        self.energy.retain(|sample| (time - ENERGY_SPAN..time).contains(&sample.time));
        if self.energy.len() == MAX_ENERGY_SAMPLES {
            self.energy.pop_front();
        }
        self.energy.push_back(Energy { time, kinetic, potential });
        self.stats = Some(stats);
    }

    pub(super) fn time_reply(&mut self, took: Duration) {
        self.round_trip = Some(self.round_trip.map_or(took, |mean| (mean * 3 + took) / 4));
    }

    pub(super) fn count_picture(&mut self, at: Duration, bytes: u64) {
        while self.arrivals.pop_front_if(|(then, _)| *then + 2 * RATE_SPAN < at).is_some() {}
        self.arrivals.push_back((at, bytes));
    }

    pub fn rates(&self, now: Duration) -> Rates {
        let old = self.arrivals.partition_point(|(at, _)| *at + RATE_SPAN < now);
        let length = |index: usize| self.arrivals.get(index).map_or(0, |(_, bytes)| *bytes);
        let [start, end] = [old, self.arrivals.len()].map(|count| length(count.saturating_sub(1)));
        Rates {
            snapshots_per_second: (self.arrivals.len() - old) as f64 / RATE_SPAN.as_secs_f64(),
            bytes_per_second: end.saturating_sub(start) as f64 / RATE_SPAN.as_secs_f64(),
        }
    }
}
