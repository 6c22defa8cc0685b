//! The server's latest answer to each of the queries that the panels send.

use std::collections::VecDeque;

use ballpit_protocol::{
    CommandKind,
    ball::BallFields,
    identity::Player,
    reply::{BallList, Invite, Invites, PlayerList, Stats},
};
use serde::Deserialize;
use serde_json::value::RawValue;

/// How much history the energy chart keeps, in simulated seconds.
const ENERGY_SPAN: f64 = 20.0;
/// In slow motion, the span alone would not bound the history.
const MAX_ENERGY_SAMPLES: usize = 1_000;

#[derive(Default)]
pub struct QueryResults {
    pub stats: Option<Stats>,
    /// The energies from recent `stats`, oldest first.
    pub energy: VecDeque<Energy>,
    pub players: Vec<Player>,
    pub invites: Option<Vec<Invite>>,
    /// The first ball of the last `get`.
    pub ball: Option<BallFields>,
    /// The scene from `save`, as the text of a file, for whoever can write one.
    pub saved: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Energy {
    pub time: f64,
    pub kinetic: f64,
    pub potential: f64,
}

impl QueryResults {
    /// Takes in the reply to a command that was accepted.
    pub(super) fn read(&mut self, kind: CommandKind, reply: &str) -> serde_json::Result<()> {
        use serde_json::from_str;

        #[derive(Deserialize)]
        struct Saved<'a> {
            #[serde(borrow)]
            scene: &'a RawValue,
        }
        match kind {
            CommandKind::Stats => self.record(from_str(reply)?),
            CommandKind::Players => self.players = from_str::<PlayerList>(reply)?.players,
            CommandKind::Invite => self.invites = Some(from_str::<Invites>(reply)?.invites),
            CommandKind::Get => self.ball = from_str::<BallList>(reply)?.balls.into_iter().next(),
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
}
