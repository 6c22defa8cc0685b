//! A load test's commands, and how long each takes to show in a snapshot.

use std::{collections::VecDeque, time::Duration};

use ballpit_protocol::{
    BallId, Command, Refusal,
    ball::{Choice, SpawnGroup},
    command::{Remove, Spawn},
    quantity::Radius,
    stream::Snapshot,
};
use serde::Deserialize;
use tokio::time::Instant;

use super::bot::BotResult;

/// Makes a bot's commands, each of which adds a ball or removes one that it added, and times them.
#[derive(Default)]
pub struct CommandTracker {
    /// When each command that is yet to be answered was sent, and the ball if it is a removal.
    unanswered: VecDeque<(Instant, Option<BallId>)>,
    /// The additions and removals that no snapshot has shown yet, with when each was sent.
    additions: Vec<(Instant, BallId)>,
    removals: Vec<(Instant, BallId)>,
    /// While a command is unanswered, each snapshot's arrival and highest id: a snapshot may
    /// overtake the reply that says which id to look for.
    recent_snapshots: Vec<(Instant, BallId)>,
    shown: Vec<BallId>,
    latencies: Vec<Duration>,
    commands: u64,
    refused: u64,
    /// The first refusal, as an example for the report.
    refusal: Option<Refusal>,
    /// Balls that it failed to remove.
    left: Vec<BallId>,
}

impl CommandTracker {
    pub fn next_command(&mut self, now: Instant) -> Command {
        let ball = self.shown.pop();
        self.commands += 1;
        self.unanswered.push_back((now, ball));
        self.removals.extend(ball.map(|ball| (now, ball)));
        match ball {
            Some(ball) => Command::Remove(Remove::Ids { ids: vec![ball] }.into()),
            None => {
                let radius = Some(Choice::Value(Radius(1.0)));
                Command::Spawn(
                    Spawn::Group(Box::new(SpawnGroup { radius, ..SpawnGroup::default() })).into(),
                )
            }
        }
    }

    pub fn awaits_reply(&self) -> bool {
        !self.unanswered.is_empty()
    }

    pub fn handle_reply(&mut self, reply: &str) -> serde_json::Result<()> {
        #[derive(Deserialize)]
        struct Reply {
            ids: Option<[BallId; 1]>,
            error: Option<Refusal>,
        }
        let Reply { ids, error } = serde_json::from_str(reply)?;
        self.refusal = self.refusal.take().or(error);
        match (self.unanswered.pop_front(), ids) {
            (Some((sent, None)), Some([ball])) => {
                self.additions.push((sent, ball));
                self.match_additions();
            }
            (Some((_, removing)), None) => {
                self.refused += 1;
                self.removals.retain(|&(_, ball)| Some(ball) != removing);
                self.left.extend(removing);
            }
            _ => {}
        }
        Ok(())
    }

    pub fn handle_snapshot(&mut self, snapshot: &Snapshot, now: Instant) {
        self.recent_snapshots.extend(snapshot.balls.last().map(|highest| (now, highest.id)));
        self.match_additions();
        let gone = self.removals.extract_if(.., |(_, ball)| snapshot.index_of(*ball).is_none());
        self.latencies.extend(gone.map(|(sent, _)| now - sent));
    }

    /// Ids only rise, so a snapshot whose highest is a ball's or more was made after it.
    fn match_additions(&mut self) {
        self.additions.retain(|&(sent, ball)| {
            let first = self.recent_snapshots.iter().find(|&&(_, highest)| highest >= ball);
            self.latencies.extend(first.map(|&(seen, _)| seen - sent));
            self.shown.extend(first.map(|_| ball));
            first.is_none()
        });
        let oldest = self.unanswered.front().map(|&(sent, _)| sent);
        self.recent_snapshots.retain(|&(seen, _)| oldest.is_some_and(|sent| seen >= sent));
    }

    pub fn finish(self, result: &mut BotResult) {
        let unshown = self.additions.iter().chain(&self.removals).map(|&(_, ball)| ball);
        result.balls = unshown.chain(self.shown).chain(self.left).collect();
        result.refusal = self.refusal;
        result.latencies = self.latencies;
        (result.commands, result.refused) = (self.commands, self.refused);
    }
}
