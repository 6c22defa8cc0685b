//! Predicts impacts: the broad phase finds candidate pairs, and each gets its exact time of impact.

use glam::DVec2;

use super::{event_queue::Event, timeline::Timeline, trajectory::Obstacle};
use crate::{broad_phase::pair_finder::Query, tolerances::TIME_PRECISION};

/// All but a few balls go along each axis at no more than this many times the typical speed.
const USUAL_SPEED_RATIO: f64 = 2.0;

/// Which impacts a prediction looks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// Those with the balls that come later in order, as all the earlier ones are looking too.
    Onward,
    /// Those on a ball's last leg, as nothing about its other legs has changed.
    LastLeg,
    /// Those that the passes over single bands could not see.
    Seams,
    All,
}

impl Timeline<'_, '_> {
    /// Queues the first impacts of a band's free balls.
    ///
    /// If all are free, then a pair need only be found by one of its balls. The few that are fast
    /// look everywhere, so that the others needn't look as far as those could come from.
    pub fn predict_first(&mut self) {
        let all_ballistic = self.span.grid.modes.all_ballistic();
        let limit = USUAL_SPEED_RATIO * self.span.typical.speed;
        let (mut usual, mut others) = (Vec::with_capacity(self.balls.len()), Vec::new());
        let paths = self.legs.iter().zip(&*self.needs_contacts).zip(self.balls.start as u32..);
        for ((leg, &needs_contacts), ball) in paths {
            if all_ballistic && leg.velocity.abs().cmple(DVec2::splat(limit)).all() {
                usual.push(ball);
            } else if !needs_contacts {
                others.push(ball);
            }
        }
        self.predict(&others, 0.0, Scope::All);
        let farthest = self.scratch.max_travel[0];
        self.scratch.max_travel[0] = farthest.min((limit * self.span.duration) as f32);
        self.predict(&usual, 0.0, Scope::Onward);
        self.scratch.max_travel[0] = farthest;
    }

    /// Queues the impacts of `balls` from `now` on.
    pub fn predict(&mut self, balls: &[u32], now: f64, scope: Scope) {
        self.predict_pairs(balls, now, scope);
        let span = self.span;
        let fall = span.settings.gravity.abs().max_element() * span.duration * span.duration / 2.0;
        let travel =
            self.scratch.max_travel[..self.levels.len()].iter().copied().fold(0.0, f32::max);
        for &ball in balls {
            let start = &self.bodies[ball as usize];
            if !span.boundary.is_clear(start.position, start.radius + fall + f64::from(travel)) {
                self.predict_boundary(ball, now);
            }
        }
    }

    fn predict_pairs(&mut self, balls: &[u32], now: f64, scope: Scope) {
        let (span, mut finder) = (self.span, std::mem::take(&mut self.scratch.finder));
        let mut times = std::mem::take(&mut self.scratch.times);
        let partners = std::mem::take(&mut self.scratch.partners);
        for (index, level) in self.levels.iter().enumerate() {
            let query = Query {
                workers: span.workers,
                grid: span.grid,
                level,
                margin: self.scratch.max_travel[index],
                times: [now as f32, span.duration as f32],
                among: self.balls.clone(),
                onward: scope == Scope::Onward,
                except: if scope == Scope::LastLeg { &partners } else { &[] },
            };
            let mut waiting = balls;
            while !waiting.is_empty() {
                // Finding all the times first lets their square roots and divisions overlap.
                let pairs = finder.find_pairs(&query, self.proxies, &mut waiting);
                times.resize(times.len().max(pairs.len()), Default::default());
                let mut count = 0;
                for [a, b] in pairs {
                    if scope == Scope::Seams && self.share_a_band(a as usize, b as usize) {
                        continue;
                    }
                    let from =
                        if scope == Scope::LastLeg { self.leg(a as usize).since } else { now };
                    let time = self.time_of_impact(a as usize, b as usize, from);
                    times[count] = (time, a, b);
                    count += usize::from(time < span.duration);
                }
                for &(time, ball, other) in &times[..count] {
                    let versions = [ball, other].map(|ball| self.leg(ball as usize).version);
                    let (obstacle, normal) = (Obstacle::Ball(other), DVec2::ZERO);
                    self.scratch
                        .queue
                        .push(Event { time, ball, obstacle, versions, normal }, span.duration);
                }
            }
        }
        (self.scratch.finder, self.scratch.times, self.scratch.partners) =
            (finder, times, partners);
    }

    fn share_a_band(&self, a: usize, b: usize) -> bool {
        self.levels.last().is_some_and(|main| a.min(b) >= main.balls.start)
            && self.log_of(a) == self.log_of(b)
    }

    /// Queues the first impact of the last leg of `ball` with a wall or terrain.
    fn predict_boundary(&mut self, ball: u32, now: f64) {
        let (span, leg) = (self.span, self.leg(ball as usize));
        let (from, radius) = (now.max(leg.since), self.bodies[ball as usize].radius);
        let path = leg.parabola(span.settings.gravity, from);
        if let Some(hit) = span.boundary.first_hit(&path, radius, span.duration - from) {
            let (time, obstacle) = (from + hit.time, Obstacle::Boundary(hit.surface));
            let event =
                Event { time, ball, obstacle, versions: [leg.version, 0], normal: hit.normal };
            self.scratch.queue.push(event, span.duration);
        }
    }

    /// When two balls first meet from `now` on, on any of their legs, or infinity.
    #[inline(always)]
    fn time_of_impact(&self, a: usize, b: usize, now: f64) -> f64 {
        let reach = self.bodies[a].radius + self.bodies[b].radius;
        let (leg_a, leg_b) = (self.leg(a), self.leg(b));
        if (leg_a.since > now) | (leg_b.since > now) {
            self.time_of_impact_on_any_leg(a, b, reach, now)
        } else {
            leg_a.time_of_impact(leg_b, reach, now)
        }
    }

    #[cold]
    fn time_of_impact_on_any_leg(&self, a: usize, b: usize, reach: f64, now: f64) -> f64 {
        let (mut leg_a, mut leg_b) = (self.leg(a), self.leg(b));
        let (mut first, mut until) = (f64::INFINITY, f64::INFINITY);
        loop {
            let from = leg_a.since.max(leg_b.since).max(now);
            let time = leg_a.time_of_impact(leg_b, reach, from);
            first = if time < until { time } else { first };
            if from <= now {
                return first;
            }
            // The margin passes over the impact that ended these legs, if it was their own.
            until = from - TIME_PRECISION;
            if leg_a.since >= leg_b.since {
                leg_a = &self.start_of(a, leg_a).before;
            } else {
                leg_b = &self.start_of(b, leg_b).before;
            }
        }
    }
}
