//! Plays the impacts among some balls in the order of their times.
//!
//! Each ball has at most one predicted impact in the queue. When a path changes, its ball predicts
//! again, so every pair is always covered by one of the two. A ball may already have a future, from
//! an earlier pass that didn't see all of its neighbours: an impact before that future undoes it.

use std::{cmp::Reverse, collections::BinaryHeap, ops::Range};

use fearless_simd::Simd;
use glam::DVec2;

use super::track::{Leg, Obstacle, Turn};
use crate::{ball::Body, discs::Columns, grid::Level, span::Span};

/// A predicted impact.
#[derive(Clone, Copy)]
struct Impact {
    time: f64,
    ball: u32,
    obstacle: Obstacle,
    /// Of a wall or terrain.
    normal: DVec2,
    /// Of the two paths, when this was predicted.
    versions: [u16; 2],
}

/// The working memory of one pass.
#[derive(Default)]
pub struct Agenda {
    impacts: Vec<Impact>,
    /// A time in the upper half, and an index into `impacts` in the lower.
    queue: BinaryHeap<Reverse<u64>>,
    nearby: Vec<u32>,
    changed: Vec<usize>,
    /// Balls whose search ran past the edge of the pass.
    pub at_seam: Vec<u32>,
    /// For each level of the pass, the farthest that any ball gets from its start, along an axis.
    pub roaming: Vec<f32>,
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
    /// Each log holds the turns of `band_len` balls, counted back from the last.
    pub logs: &'a mut [Vec<Turn>],
    pub band_len: usize,
    pub agenda: &'a mut Agenda,
}

impl Timeline<'_, '_> {
    #[inline(always)]
    fn leg(&self, ball: usize) -> &Leg {
        &self.legs[ball - self.balls.start]
    }

    #[inline(always)]
    fn is_grounded(&self, ball: usize) -> bool {
        self.grounded[ball - self.balls.start]
    }

    #[inline(always)]
    fn log_of(&self, ball: usize) -> usize {
        match (self.logs.len(), self.levels.last()) {
            (2.., Some(main)) => ball.saturating_sub(main.balls.start) / self.band_len,
            _ => 0,
        }
    }

    /// The leg of `ball` that came before `leg`.
    #[inline(always)]
    fn before(&self, ball: usize, leg: &Leg) -> &Leg {
        &self.logs[self.log_of(ball)][leg.turn as usize - 1].before
    }

    /// Queues the first impact of `ball` from `now` on, with the enclosure or a ball of `among`.
    #[inline(always)]
    pub fn predict<S: Simd>(&mut self, simd: S, ball: usize, now: f64, among: usize) {
        if self.is_grounded(ball) {
            return;
        }
        let (leg, end) = (*self.leg(ball), self.span.duration);
        let mut first = Impact {
            time: end,
            ball: ball as u32,
            obstacle: Obstacle::Terrain,
            normal: DVec2::ZERO,
            versions: [leg.version, 0],
        };
        let from = now.max(leg.since);
        let (arc, radius) =
            (leg.arc(self.span.settings.gravity, from), self.bodies[ball].ball.radius);
        if let Some(hit) = self.span.enclosure.first_hit(&arc, radius, end - from) {
            first.obstacle = hit.wall.map_or(Obstacle::Terrain, Obstacle::Wall);
            (first.time, first.normal) = (from + hit.time, hit.normal);
        }
        self.find_nearby(simd, ball, now, among);
        for &other in self.agenda.nearby.iter().filter(|&&other| other as usize != ball) {
            let time = self.meeting(ball, other as usize, now);
            if time < first.time {
                (first.time, first.obstacle) = (time, Obstacle::Ball(other));
                first.versions[1] = self.leg(other as usize).version;
            }
        }
        if first.time < end {
            let order = (first.time / end * f64::from(u32::MAX)) as u32;
            let Agenda { queue, impacts, .. } = &mut *self.agenda;
            queue.push(Reverse(u64::from(order) << 32 | impacts.len() as u64));
            impacts.push(first);
        }
    }

    /// Lists the balls, from index `among` on, that `ball` may touch from `now` on.
    #[inline(always)]
    fn find_nearby<S: Simd>(&mut self, simd: S, ball: usize, now: f64, among: usize) {
        let (disc, times) = (self.discs.get(ball), [now as f32, self.span.duration as f32]);
        let (from, to) = (disc.velocity * times[0], disc.velocity * times[1]);
        let (min, max) = (disc.origin + from.min(to), disc.origin + from.max(to));
        let mut at_seam = false;
        self.agenda.nearby.clear();
        for (level, roaming) in self.levels.iter().zip(&self.agenda.roaming) {
            let margin = disc.radius + roaming;
            for run in self.span.grid.runs(level, min - margin, max + margin) {
                at_seam |= run.start < self.balls.start || run.end > self.balls.end;
                let run = run.start.max(among)..run.end.min(self.balls.end);
                self.discs.sift(simd, run, &disc, times, &mut self.agenda.nearby);
            }
        }
        if at_seam {
            self.agenda.at_seam.push(ball as u32);
        }
    }

    /// When two balls first meet from `now` on, on any of their legs, or infinity.
    #[inline(always)]
    fn meeting(&self, a: usize, b: usize, now: f64) -> f64 {
        let reach = self.bodies[a].ball.radius + self.bodies[b].ball.radius;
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

    /// Plays every queued impact, and those that follow from them.
    #[inline(always)]
    pub fn play<S: Simd>(&mut self, simd: S) {
        // Past this many impacts the rest are grounded, which bounds time and memory.
        let mut budget = 4 * self.balls.len() + 4096;
        while let Some(Reverse(entry)) = self.agenda.queue.pop() {
            let impact = self.agenda.impacts[entry as u32 as usize];
            let ball = impact.ball as usize;
            if self.leg(ball).version != impact.versions[0] || self.is_grounded(ball) {
                continue;
            }
            match impact.obstacle {
                Obstacle::Ball(other) if self.leg(other as usize).version != impact.versions[1] => {
                    self.agenda.changed.push(ball);
                }
                _ if budget > 0 && self.bounce(&impact) => budget -= 1,
                _ => self.grounded[ball - self.balls.start] = true,
            }
            while let Some(ball) = self.agenda.changed.pop() {
                self.predict(simd, ball, impact.time, self.balls.start);
            }
        }
        self.agenda.impacts.clear();
    }

    /// Carries out an impact, unless it is the start of a lasting contact.
    #[inline(always)]
    fn bounce(&mut self, impact: &Impact) -> bool {
        let (a, time, settings) = (impact.ball as usize, impact.time, self.span.settings);
        let rebound = 1.0 + settings.restitution;
        // An inelastic cluster collides without end in finite time, the sooner the softer it is.
        let patience = (4.0 / (1.001 - settings.restitution)) as u16 + 4;
        self.rewind(a, time.next_up());
        let Obstacle::Ball(b) = impact.obstacle else {
            let closing = -self.leg(a).arc(settings.gravity, time).velocity.dot(impact.normal);
            let pulled_in = settings.gravity.dot(impact.normal) < 0.0;
            if pulled_in && closing <= settings.resting_speed() || self.leg(a).impacts > patience {
                return false;
            }
            self.turn(a, time, impact.normal * (rebound * closing), impact.obstacle, true);
            return true;
        };
        let b = b as usize;
        if self.is_grounded(b) || self.leg(a).impacts.max(self.leg(b).impacts) > patience {
            return false;
        }
        self.rewind(b, time.next_up());
        let (ball_a, ball_b) = (&self.bodies[a].ball, &self.bodies[b].ball);
        let offset = self.leg(b).at(time) - self.leg(a).at(time);
        let relative = self.leg(b).velocity - self.leg(a).velocity;
        let head_on = offset * (relative.dot(offset) / offset.length_squared());
        let lost = head_on * rebound + (relative - head_on) * settings.collision.sideways_loss();
        let [share_a, share_b] = settings.collision.shares(ball_a.mass, ball_b.mass);
        let a_is_smaller = ball_a.radius <= ball_b.radius;
        self.turn(a, time, lost * share_a, Obstacle::Ball(b as u32), a_is_smaller);
        self.turn(b, time, lost * -share_b, Obstacle::Ball(a as u32), !a_is_smaller);
        true
    }

    /// Starts a new leg for `ball` at `time`.
    #[inline(always)]
    fn turn(&mut self, ball: usize, time: f64, kick: DVec2, obstacle: Obstacle, counts: bool) {
        let (before, log) = (*self.leg(ball), self.log_of(ball));
        self.logs[log].push(Turn { before, ball: ball as u32, obstacle: Some(obstacle), kick });
        let leg = Leg {
            origin: before.origin - kick * time,
            velocity: before.velocity + kick,
            since: time,
            turn: self.logs[log].len() as u32,
            impacts: before.impacts + u16::from(counts),
            ..before
        };
        self.follow(ball, leg);
    }

    /// Makes `leg` the last of `ball`'s path.
    #[inline(always)]
    fn follow(&mut self, ball: usize, leg: Leg) {
        let version = self.leg(ball).version.wrapping_add(1);
        self.legs[ball - self.balls.start] = Leg { version, ..leg };
        let start = &self.bodies[ball].ball;
        self.discs.set(ball, leg.disc(start.radius));
        let roamed = (leg.at(self.span.duration) - start.position).abs().max_element() as f32;
        let level = self.levels.iter().filter(|level| level.balls.end <= ball).count();
        self.agenda.roaming[level] = self.agenda.roaming[level].max(roamed);
        if self.agenda.changed.last() != Some(&ball) {
            self.agenda.changed.push(ball);
        }
    }

    /// Undoes the impacts of `ball` from `time` on, and all that followed from them.
    #[inline(always)]
    fn rewind(&mut self, ball: usize, time: f64) {
        if self.leg(ball).since >= time {
            self.undo(ball, time);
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
                self.follow(ball, before);
            }
        }
    }

    /// Widens the disc of each ball that turned, so that a later pass finds its earlier legs too.
    pub fn cover_earlier_legs(&mut self) {
        for turn in self.logs.iter().flatten() {
            let (ball, since) = (turn.ball as usize, turn.before.since);
            let (last, mut disc) = (self.leg(ball), self.discs.get(ball));
            // Two straight legs are farthest apart at an end, and every end is some leg's start.
            let apart = (turn.before.at(since) - last.at(since)).as_vec2().length();
            disc.radius = disc.radius.max(self.bodies[ball].ball.radius as f32 + apart);
            self.discs.set(ball, disc);
        }
    }
}
