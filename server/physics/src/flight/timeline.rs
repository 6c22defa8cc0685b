//! Plays the impacts among some balls in the order of their times.
//!
//! When a path changes, the impacts that were predicted for it become void, and its ball predicts
//! all of them again.
//!
//! Predictions are cheaper in bulk, so they wait until a short slice of time has been played. A
//! ball may therefore already have a future when an earlier impact comes to light, as it may after
//! a pass that didn't see all of its neighbours. The impact then undoes that future.

use std::ops::Range;

use glam::DVec2;

use super::track::{Leg, Obstacle, Turn};
use crate::{
    ball::Body,
    buffer::fit,
    discs::Columns,
    grid::{CLASSES, Level},
    sieve::{Search, Sieve},
    span::Span,
};

/// Slices of time in a span. More mean less to undo, and fewer mean more to predict at once.
const SLICES: usize = 32;

/// All but a few balls go along each axis at no more than this many times the typical speed.
const USUAL_RATIO: f64 = 2.0;

/// Impacts a second that a pass may play beyond a few for each ball, for a small world that
/// rattles.
const SPARE_IMPACTS: f64 = 250_000.0;

/// A predicted impact.
#[derive(Clone, Copy)]
struct Impact {
    time: f64,
    ball: u32,
    obstacle: Obstacle,
    /// Of the two paths, when this was predicted.
    versions: [u16; 2],
    /// Of a wall or terrain.
    normal: DVec2,
}

/// Which impacts a prediction looks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    /// Those with the balls that come later in order, as all the earlier ones are looking too.
    Onward,
    /// Those on a ball's last leg, as nothing about the others has changed.
    LastLeg,
    /// Those that the passes over the bands could not see.
    Across,
    Everywhere,
}

/// The working memory of one pass.
#[derive(Default)]
#[repr(align(128))] // Threads slow each other down if they write to one cache line.
pub struct Agenda {
    slices: [Vec<Impact>; SLICES],
    /// Balls that have started a new leg since they last predicted.
    turned: Vec<u32>,
    /// Balls that have gone back to an earlier one.
    undone: Vec<u32>,
    /// For each ball that has turned, the ball that it has just left, or else itself.
    partners: Vec<u32>,
    pub sieve: Sieve,
    meetings: Vec<(f64, u32, u32)>,
    /// For each level of the pass, the farthest that any ball gets from its start, along an axis.
    pub roaming: [f32; CLASSES],
}

/// One pass over consecutive balls. Its slices are indexed from the first of them.
pub struct Timeline<'a, 'b> {
    pub span: &'a Span<'a>,
    pub bodies: &'a [Body],
    pub balls: Range<usize>,
    pub levels: &'a [Level],
    pub legs: &'a mut [Leg],
    /// Balls that the crowd solver must move. Whatever hits one is grounded too.
    pub grounded: &'a mut [bool],
    pub discs: &'a mut Columns<&'b mut [f32]>,
    /// One for each band of the pass.
    pub logs: &'a mut [Vec<Turn>],
    pub agenda: &'a mut Agenda,
}

impl Timeline<'_, '_> {
    #[inline(always)]
    fn leg(&self, ball: usize) -> &Leg {
        &self.legs[ball - self.balls.start]
    }

    #[inline(always)]
    fn log_of(&self, ball: usize) -> usize {
        if self.logs.len() == 1 { 0 } else { super::log_of(ball, self.levels) }
    }

    fn share_a_band(&self, a: usize, b: usize) -> bool {
        self.levels.last().is_some_and(|main| a.min(b) >= main.balls.start)
            && self.log_of(a) == self.log_of(b)
    }

    /// The leg of `ball` that came before `leg`.
    #[inline(always)]
    fn before(&self, ball: usize, leg: &Leg) -> &Leg {
        &self.logs[self.log_of(ball)][leg.turn as usize - 1].before
    }

    /// Puts the first impacts of a band's flying balls on the agenda.
    ///
    /// If all fly, then a pair need only be found by one of its balls. The few that are fast look
    /// everywhere, so that the others needn't look as far as those could come from.
    pub fn predict_first(&mut self) {
        let all_fly = self.span.grid.census.all_fly();
        let limit = USUAL_RATIO * self.span.typical.speed;
        let (mut usual, mut others) = (Vec::with_capacity(self.balls.len()), Vec::new());
        let paths = self.legs.iter().zip(&*self.grounded).zip(self.balls.start as u32..);
        for ((leg, &grounded), ball) in paths {
            if all_fly && leg.velocity.abs().cmple(DVec2::splat(limit)).all() {
                usual.push(ball);
            } else if !grounded {
                others.push(ball);
            }
        }
        self.predict(&others, 0.0, Look::Everywhere);
        let farthest = self.agenda.roaming[0];
        self.agenda.roaming[0] = farthest.min((limit * self.span.duration) as f32);
        self.predict(&usual, 0.0, Look::Onward);
        self.agenda.roaming[0] = farthest;
    }

    /// Puts the impacts of `balls`, from `now` on, on the agenda.
    pub fn predict(&mut self, balls: &[u32], now: f64, look: Look) {
        let (span, mut sieve) = (self.span, std::mem::take(&mut self.agenda.sieve));
        let mut meetings = std::mem::take(&mut self.agenda.meetings);
        let partners = std::mem::take(&mut self.agenda.partners);
        for (index, level) in self.levels.iter().enumerate() {
            let search = Search {
                span,
                level,
                margin: self.agenda.roaming[index],
                times: [now as f32, span.duration as f32],
                among: self.balls.clone(),
                onward: look == Look::Onward,
                except: if look == Look::LastLeg { &partners } else { &[] },
            };
            let mut waiting = balls;
            while !waiting.is_empty() {
                // Finding all the times first lets their square roots and divisions overlap.
                let pairs = sieve.sift(&search, self.discs, &mut waiting);
                meetings.resize(meetings.len().max(pairs.len()), Default::default());
                let mut count = 0;
                for [a, b] in pairs {
                    if look == Look::Across && self.share_a_band(a as usize, b as usize) {
                        continue;
                    }
                    let from = if look == Look::LastLeg { self.leg(a as usize).since } else { now };
                    let time = self.meeting(a as usize, b as usize, from);
                    meetings[count] = (time, a, b);
                    count += usize::from(time < span.duration);
                }
                for &(time, ball, other) in &meetings[..count] {
                    let versions = [ball, other].map(|ball| self.leg(ball as usize).version);
                    let (obstacle, normal) = (Obstacle::Ball(other), DVec2::ZERO);
                    self.schedule(Impact { time, ball, obstacle, versions, normal });
                }
            }
        }
        (self.agenda.sieve, self.agenda.meetings) = (sieve, meetings);
        self.agenda.partners = partners;

        let fall = span.settings.gravity.abs().max_element() * span.duration * span.duration / 2.0;
        let roaming = fall
            + f64::from(
                self.agenda.roaming[..self.levels.len()].iter().copied().fold(0.0, f32::max),
            );
        for &ball in balls {
            let start = &self.bodies[ball as usize].ball;
            if !span.enclosure.is_clear(start.position, start.radius + roaming) {
                self.predict_hit(ball, now);
            }
        }
    }

    /// Puts the first impact of the last leg of `ball` with the enclosure on the agenda.
    fn predict_hit(&mut self, ball: u32, now: f64) {
        let (leg, radius) = (self.leg(ball as usize), self.bodies[ball as usize].ball.radius);
        let from = now.max(leg.since);
        let arc = leg.arc(self.span.settings.gravity, from);
        if let Some(hit) = self.span.enclosure.first_hit(&arc, radius, self.span.duration - from) {
            let obstacle = hit.wall.map_or(Obstacle::Terrain, Obstacle::Wall);
            let (time, versions) = (from + hit.time, [leg.version, 0]);
            self.schedule(Impact { time, ball, obstacle, versions, normal: hit.normal });
        }
    }

    #[inline(always)]
    fn schedule(&mut self, impact: Impact) {
        let slice = (impact.time * (SLICES as f64 / self.span.duration)) as u32;
        self.agenda.slices[(slice as usize).min(SLICES - 1)].push(impact);
    }

    /// When two balls first meet from `now` on, on any of their legs, or infinity.
    #[inline(always)]
    fn meeting(&self, a: usize, b: usize, now: f64) -> f64 {
        let reach = self.bodies[a].ball.radius + self.bodies[b].ball.radius;
        let (leg_a, leg_b) = (self.leg(a), self.leg(b));
        if (leg_a.since > now) | (leg_b.since > now) {
            self.meeting_on_any_leg(a, b, reach, now)
        } else {
            leg_a.meeting(leg_b, reach, now)
        }
    }

    #[cold]
    fn meeting_on_any_leg(&self, a: usize, b: usize, reach: f64, now: f64) -> f64 {
        let (mut leg_a, mut leg_b) = (self.leg(a), self.leg(b));
        let (mut first, mut until) = (f64::INFINITY, f64::INFINITY);
        loop {
            let from = leg_a.since.max(leg_b.since).max(now);
            let time = leg_a.meeting(leg_b, reach, from);
            first = if time < until { time } else { first };
            if from <= now {
                return first;
            }
            // The margin passes over the impact that ended these legs, if it was their own.
            until = from - 1e-12;
            if leg_a.since >= leg_b.since {
                leg_a = self.before(a, leg_a);
            } else {
                leg_b = self.before(b, leg_b);
            }
        }
    }

    /// Plays every impact on the agenda, and those that follow from them.
    pub fn play(&mut self) {
        // Past this many impacts, or the searching that they would usually take, the rest are
        // grounded. That bounds time and memory.
        let mut budget = 4 * self.balls.len() + (SPARE_IMPACTS * self.span.duration) as usize;
        let most_work = 16 * budget;
        self.agenda.sieve.work = 0;
        fit(&mut self.agenda.partners, self.balls.len());
        let (mut due, mut order, mut changed) = (Vec::new(), Vec::new(), Vec::new());
        // Plain integers sort faster. Their upper halves are the times, nearly enough.
        let steps_per_second = f64::from(u32::MAX) / self.span.duration;
        let key = |(impact, index): (&Impact, u64)| {
            u64::from((impact.time * steps_per_second) as u32) << 32 | index
        };
        for slice in 0..SLICES {
            while !self.agenda.slices[slice].is_empty() {
                due.clear();
                due.append(&mut self.agenda.slices[slice]);
                order.clear();
                order.extend(due.iter().zip(0..).filter(|x| self.is_due(x.0)).map(key));
                order.sort_unstable();
                let Some(&first) = order.first() else { continue };
                if self.agenda.sieve.work > most_work {
                    budget = 0;
                }
                let now = (first >> 32) as f64 / steps_per_second;
                for impact in order.iter().map(|&key| &due[key as u32 as usize]) {
                    if !self.is_due(impact) {
                        continue;
                    } else if budget > 0 && self.bounce(impact, now) {
                        budget -= 1;
                    } else {
                        self.ground(impact);
                    }
                }
                for look in [Look::Everywhere, Look::LastLeg] {
                    let Agenda { turned, undone, .. } = &mut *self.agenda;
                    changed.append(if look == Look::LastLeg { turned } else { undone });
                    if !changed.is_empty() {
                        self.predict(&changed, now, look);
                        changed.clear();
                    }
                }
            }
        }
    }

    /// Whether the paths that `impact` was predicted from still stand.
    #[inline(always)]
    fn is_due(&self, impact: &Impact) -> bool {
        let (other, version) = match impact.obstacle {
            Obstacle::Ball(other) => (other, impact.versions[1]),
            Obstacle::Wall(_) | Obstacle::Terrain => (impact.ball, impact.versions[0]),
        };
        (self.leg(impact.ball as usize).version == impact.versions[0])
            & (self.leg(other as usize).version == version)
    }

    fn ground(&mut self, impact: &Impact) {
        self.grounded[impact.ball as usize - self.balls.start] = true;
        if let Obstacle::Ball(other) = impact.obstacle {
            self.grounded[other as usize - self.balls.start] = true;
        }
    }

    /// Carries out an impact, unless it is the start of a lasting contact.
    #[inline(always)]
    fn bounce(&mut self, impact: &Impact, now: f64) -> bool {
        let (a, time, settings) = (impact.ball as usize, impact.time, self.span.settings);
        let rebound = 1.0 + settings.restitution;
        let Obstacle::Ball(b) = impact.obstacle else {
            if !self.can_bounce(a) {
                return false;
            }
            self.rewind(a, time);
            let closing = -self.leg(a).arc(settings.gravity, time).velocity.dot(impact.normal);
            if settings.gravity.dot(impact.normal) < 0.0 && closing <= settings.resting_speed() {
                return false;
            }
            let kick = impact.normal * (rebound * closing);
            self.turn(a, [now, time], kick, impact.obstacle, true);
            return true;
        };
        let b = b as usize;
        if !(self.can_bounce(a) && self.can_bounce(b)) {
            return false;
        }
        self.rewind(a, time);
        self.rewind(b, time);
        let (ball_a, ball_b) = (&self.bodies[a].ball, &self.bodies[b].ball);
        let offset = self.leg(b).at(time) - self.leg(a).at(time);
        let relative = self.leg(b).velocity - self.leg(a).velocity;
        let head_on = offset * (relative.dot(offset) / offset.length_squared());
        let lost = head_on * rebound + (relative - head_on) * settings.collision.sideways_loss();
        let [share_a, share_b] = settings.collision.shares(ball_a.mass, ball_b.mass);
        let a_is_smaller = ball_a.radius <= ball_b.radius;
        self.turn(a, [now, time], lost * share_a, Obstacle::Ball(b as u32), a_is_smaller);
        self.turn(b, [now, time], lost * -share_b, Obstacle::Ball(a as u32), !a_is_smaller);
        true
    }

    /// An inelastic cluster collides without end in finite time, and the sooner the softer it is.
    #[inline(always)]
    fn can_bounce(&self, ball: usize) -> bool {
        let spent = f64::from(self.leg(ball).impacts) * (1.0 - self.span.settings.restitution);
        !self.grounded[ball - self.balls.start] && spent < 6.0
    }

    /// Starts a new leg for `ball` at `time`. Its disc still covers the old one from `now` on.
    #[inline(always)]
    fn turn(
        &mut self,
        ball: usize,
        [now, time]: [f64; 2],
        kick: DVec2,
        obstacle: Obstacle,
        counts: bool,
    ) {
        let (before, log) = (*self.leg(ball), self.log_of(ball));
        self.agenda.partners[ball - self.balls.start] = match obstacle {
            Obstacle::Ball(other) => other,
            _ => ball as u32,
        };
        let obstacle = Some(obstacle);
        self.logs[log].push(Turn { before, time, ball: ball as u32, obstacle, kick });
        let leg = Leg {
            origin: before.origin - kick * time,
            velocity: before.velocity + kick,
            since: time,
            turn: self.logs[log].len() as u32,
            impacts: before.impacts.saturating_add(counts.into()),
            hit_wall: before.hit_wall | matches!(obstacle, Some(Obstacle::Wall(_))),
            ..before
        };
        self.follow(ball, leg, now);
        self.agenda.turned.push(ball as u32);
    }

    /// Makes `leg` the last of `ball`'s path, with a disc that covers the others from `now` on.
    #[inline(always)]
    fn follow(&mut self, ball: usize, leg: Leg, now: f64) {
        let version = self.leg(ball).version.wrapping_add(1);
        self.legs[ball - self.balls.start] = Leg { version, ..leg };

        let start = &self.bodies[ball].ball;
        let (mut swerve, mut earlier) = (0.0, &leg);
        while earlier.since > now {
            let turn = &self.logs[self.log_of(ball)][earlier.turn as usize - 1];
            (swerve, earlier) = (swerve + turn.swerve(now), &turn.before);
        }
        self.discs.set(ball, leg.disc(start.radius + swerve));

        let roamed = (leg.at(self.span.duration) - start.position).abs().as_vec2();
        let level = self.levels.iter().filter(|level| level.balls.end <= ball).count();
        let roaming = &mut self.agenda.roaming[level];
        if roamed.x > *roaming || roamed.y > *roaming {
            *roaming = roamed.max_element();
        }
    }

    /// Undoes the impacts of `ball` after `time`, and all that followed from them.
    #[inline(always)]
    fn rewind(&mut self, ball: usize, time: f64) {
        if self.leg(ball).since > time {
            self.undo(ball, time.next_up());
        }
    }

    #[cold]
    fn undo(&mut self, ball: usize, time: f64) {
        let mut pending = vec![(ball, time)];
        while let Some((ball, time)) = pending.pop() {
            while self.leg(ball).turn > 0 && self.leg(ball).since >= time {
                let (Leg { turn, since, .. }, log) = (*self.leg(ball), self.log_of(ball));
                let turn = &mut self.logs[log][turn as usize - 1];
                if let Some(Obstacle::Ball(other)) = turn.obstacle.take() {
                    pending.push((other as usize, since));
                }
                let before = turn.before;
                self.follow(ball, before, 0.0);
                self.agenda.undone.push(ball as u32);
            }
        }
    }
}
