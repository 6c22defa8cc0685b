//! What each command does, and what it costs.

use std::time::Instant;

use ballpit_protocol::{
    BallId, Command, CommandKind, PlayerId, Refusal, Role,
    command::{Edit, Energize, Get, Ref, Remove, Spawn},
    limits::TICKS_PER_SECOND,
    reply::{Balls, Body, Event, EventKind, Ids, Invites, Players, Reply, Saved, Stats},
};
use glam::DVec2;
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::{Simulation, Stepping};
use crate::{
    authority::Answer,
    sandbox::{Blueprint, Brushwork, Later},
};

/// A command that handles more balls than this waits its turn in the backlog. So many take
/// about a quarter of a millisecond.
const LIGHT_WORK: u64 = 1_000;
/// Passing over a ball costs about this many times less than handling it.
const PASS: u64 = 10;
/// Rebuilding a tile of terrain costs about as much as handling this many balls.
const TILE_WORK: u64 = 20;

pub struct Job {
    pub player: PlayerId,
    pub order: Order,
    pub reference: Option<Ref>,
    pub reply: oneshot::Sender<Answer>,
}

/// A question, with whatever could be worked out off the tick.
pub enum Order {
    Command(Command),
    /// A large stroke keeps its turn at the easel.
    Paint(Brushwork, Option<OwnedSemaphorePermit>),
    Load(Box<Blueprint>),
    Sample(Get),
}

impl Order {
    fn kind(&self) -> CommandKind {
        match self {
            Self::Command(command) => command.kind(),
            Self::Paint(..) => CommandKind::Paint,
            Self::Load(_) => CommandKind::Load,
            Self::Sample(_) => CommandKind::Subscribe,
        }
    }
}

fn now(body: Body) -> Later<Body> {
    Box::new(|| body)
}

fn done<T>(_: T) -> Later<Body> {
    now(Body::Done {})
}

fn ids(ids: Vec<BallId>) -> Later<Body> {
    now(Body::Ids(Ids { ids }))
}

impl Simulation {
    /// Runs a job now, or leaves it for its turn.
    pub(super) fn schedule(&mut self, job: Job) {
        let (player, role, now) = (job.player, self.guests.role(job.player), Instant::now());
        if role == Role::Host || job.order.kind().permit(role, &self.allow).is_err() {
            self.run_job(job);
        } else if self.work(&job) > LIGHT_WORK || self.backlog.is_on_probation(player, now) {
            self.backlog.push(job);
        } else {
            self.run_job(job);
            self.backlog.review(player, now, now.elapsed());
        }
    }

    /// Roughly how many balls the job would handle.
    fn work(&self, job: &Job) -> u64 {
        let all = self.sandbox.len() as u64;
        let listed = |ids: &Option<Vec<BallId>>| ids.as_ref().map(|ids| ids.len() as u64);
        let command = match &job.order {
            Order::Command(command) => command,
            Order::Paint(work, _) => return work.tiles() as u64 * TILE_WORK,
            Order::Load(_) => return u64::MAX,
            Order::Sample(get) => return listed(&get.ids).unwrap_or(all / PASS),
        };
        match command {
            Command::Spawn(Spawn::Exact { balls }) => balls.len() as u64,
            Command::Spawn(Spawn::Group(group)) => group.count(),
            Command::Reset(_) => self.sandbox.scene_balls().max(all / PASS),
            Command::Energize(Energize { all: Some(true), .. }) => all,
            Command::Energize(Energize { ids, .. }) => listed(ids).unwrap_or(1),
            Command::Edit(Edit::Alike { ids, .. }) => ids.len() as u64,
            Command::Edit(Edit::Each { balls }) => balls.len() as u64,
            Command::Remove(Remove::Ids { ids }) => ids.len() as u64 + all / PASS,
            Command::Explode(_) | Command::Remove(_) | Command::Stats | Command::Save => all / PASS,
            Command::Get(get) => listed(&get.ids).unwrap_or(all / PASS),
            Command::Subscribe(subscribe) => listed(&subscribe.ids).unwrap_or(0),
            Command::Undo => self.sandbox.undo_tiles(job.player) as u64 * TILE_WORK,
            Command::Players => self.guests.len() as u64,
            _ => 0,
        }
    }

    pub(super) fn run_job(&mut self, job: Job) {
        let Job { player, order, reference, reply } = job;
        let verb = order.kind();
        let outcome = match (verb.permit(self.guests.role(player), &self.allow), order) {
            (Err(refusal), _) => Err(refusal),
            (_, Order::Sample(get)) => return drop(reply.send(self.sample(get))),
            (_, Order::Command(Command::Step(step))) => {
                let ticks = step.ticks.map_or(1, |ticks| ticks.0);
                self.clock.pause();
                return self.steps.push_back(Stepping {
                    player,
                    ticks,
                    done: 0,
                    begun: Instant::now(),
                    reference,
                    reply,
                });
            }
            (_, Order::Command(command)) => self.apply(player, command),
            (_, Order::Paint(work, _turn)) => self.sandbox.add_stroke(player, work).map(done),
            (_, Order::Load(blueprint)) => self.load(*blueprint).map(ids),
        };
        self.unpublished |= outcome.is_ok() && verb.least_role() > Role::Viewer;
        if matches!(verb, CommandKind::Remove | CommandKind::Reset | CommandKind::Load) {
            self.guests.release_unless(|_, ball| self.sandbox.slot(ball).is_ok());
        }
        self.metrics.report(self.sandbox.len(), self.sandbox.scenery_bytes());
        let _ = reply.send(match outcome {
            Ok(body) => self.accepted(reference, body),
            Err(refusal) => Answer::refusal(reference, refusal),
        });
    }

    pub(super) fn accepted(&self, reference: Option<Ref>, body: Later<Body>) -> Answer {
        let tick = self.tick;
        Answer::new(true, move || Reply::new(reference, Ok((tick, body()))).to_json())
    }

    fn apply(&mut self, player: PlayerId, command: Command) -> Result<Later<Body>, Refusal> {
        let role = self.guests.role(player);
        Ok(match command {
            Command::Spawn(spawn) => ids(self.sandbox.spawn(&spawn, role)?),
            Command::Energize(energize) => ids(self.sandbox.energize(&energize, role)?),
            Command::Reset(reset) => ids(self.sandbox.reset(reset.seed)?),
            Command::Remove(remove) => ids(self.sandbox.remove(&remove)?),
            Command::Explode(explode) => ids(self.sandbox.explode(&explode, role)?),
            Command::Edit(edit) => self.sandbox.edit(&edit, role).map(done)?,
            Command::Grab(grab) => {
                let to = DVec2::new(grab.x.0, grab.y.0);
                self.sandbox.permit_grab(grab.id, to, role)?;
                self.guests.grab(player, grab.id, to).map(done)?
            }
            Command::Release => {
                self.guests.release(player);
                done(())
            }
            Command::Cursor(at) => {
                self.guests.point(player, at.x.zip(at.y).map(|(x, y)| [x.0 as f32, y.0 as f32]));
                done(())
            }
            Command::Undo => self.sandbox.undo(player).map(done)?,
            Command::ClearPaint => self.sandbox.clear_paint().map(done)?,
            Command::Set(set) => {
                self.sandbox.set_laws(&set);
                self.configure(set.time_scale, set.allow);
                done(())
            }
            Command::Pause => {
                self.end_steps(|_| true);
                self.clock.pause();
                done(())
            }
            Command::Resume => {
                self.end_steps(|_| true);
                self.clock.resume(Instant::now());
                done(())
            }
            Command::Invite => now(Body::Invites(Invites { invites: self.invites.clone() })),
            Command::Players => now(Body::Players(Players { players: self.guests.players() })),
            Command::Stats => self.stats(),
            Command::Save => {
                let scene = self.save();
                Box::new(|| Body::Saved(Saved { scene: Box::new(scene()) }))
            }
            Command::Get(get) => {
                let balls = self.sandbox.get(&get)?;
                Box::new(|| Body::Balls(Balls { balls: balls() }))
            }
            // The connection keeps the subscription; only its ids are checked here.
            Command::Subscribe(subscribe) => {
                subscribe
                    .ids
                    .iter()
                    .flatten()
                    .try_for_each(|&id| self.sandbox.slot(id).map(drop))?;
                done(())
            }
            Command::Paint(_) | Command::Load(_) | Command::Step(_) => {
                unreachable!("these arrive as orders of their own, or are taken before")
            }
        })
    }

    fn load(&mut self, blueprint: Blueprint) -> Result<Vec<BallId>, Refusal> {
        let state = blueprint.settings();
        let ids = self.sandbox.load(blueprint)?;
        self.scene += 1;
        self.configure(state.time_scale, state.allow);
        Ok(ids)
    }

    fn stats(&mut self) -> Later<Body> {
        let physical = self.sandbox.stats();
        let time = self.tick.0 as f64 / f64::from(TICKS_PER_SECOND);
        let (clients, paused) = (self.guests.len(), self.clock.is_paused());
        let step_ms = self.step_times.summary();
        Box::new(move || {
            Body::Stats(Box::new(Stats { time, clients, paused, step_ms, ..physical() }))
        })
    }

    /// Balls that have gone are left out.
    fn sample(&mut self, mut get: Get) -> Answer {
        get.ids = get.ids.map(|ids| self.sandbox.surviving(&ids));
        let tick = self.tick;
        match self.sandbox.get(&get) {
            Ok(balls) => Answer::new(true, move || {
                Event { event: EventKind::Snapshot, tick, balls: balls() }.to_json()
            }),
            Err(refusal) => Answer::refusal(None, refusal),
        }
    }
}
