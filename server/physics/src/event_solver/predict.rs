//! Predicts impacts: the broad phase finds candidate pairs, and each gets its exact time of impact.

use glam::DVec2;

use super::{
    event_queue::Event,
    timeline::{Search, Timeline},
    trajectory::Obstacle,
};
use crate::{
    broad_phase::{
        aabb::Aabb,
        pair_finder::{Layer, Query},
    },
    buffer::at_least,
    span::Span,
    tolerances::TIME_PRECISION,
};

/// Which impacts a prediction looks for.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// Those on a ball's last leg, as nothing about its other legs has changed.
    LastLeg,
    All,
}

impl Timeline<'_> {
    /// Starts the paths of a single band's balls, and queues their first impacts.
    pub fn start_paths(&mut self) {
        self.start_legs();
        self.predict_with(|this, search| {
            let (workers, times) = (this.span.workers, [0.0, this.span.duration as f32]);
            let mut balls = Vec::new();
            for (index, among) in this.layers(0).enumerate() {
                balls.clear();
                balls.extend(among.level.balls.start as u32..among.level.balls.end as u32);
                let query =
                    Query { workers, from: among.proxies, among, times, onward: true, except: &[] };
                this.find_impacts(search, &query, &balls, (0.0, Scope::All));
                for other in this.layers(0).take(index) {
                    this.find_impacts_between(search, [among, other], &mut balls);
                }
            }
        });
        if self.is_near_boundary(0) {
            self.predict_boundaries(self.balls.start as u32..self.balls.end as u32, 0, 0.0);
        }
    }

    /// Queues the impacts between the first half of its bands and the second.
    pub fn predict_across_seam(&mut self) {
        self.predict_with(|this, search| {
            let (half, mut balls) = (this.regions.len() / 2, Vec::new());
            let second: Vec<_> = (half..2 * half).flat_map(|band| this.layers(band)).collect();
            let all = second.iter().map(Layer::bounds).fold(Aabb::EMPTY, Aabb::union);
            let first = (0..half).flat_map(|band| this.layers(band));
            for a in first.filter(|a| a.bounds().touches(all)) {
                for &b in &second {
                    this.find_impacts_between(search, [a, b], &mut balls);
                }
            }
        });
    }

    /// Queues the impacts of `balls` from `now` on.
    pub fn predict(&mut self, balls: &mut Vec<u32>, now: f64, scope: Scope) {
        let is_merge = self.regions.len() > 1;
        if is_merge {
            balls.sort_unstable();
            balls.dedup();
        }
        let mut balls = &balls[..];
        while let Some(&first) = balls.first() {
            let band = self.band_of(first as usize);
            let region = &self.regions[band].balls;
            let len = balls.partition_point(|&ball| (ball as usize) < region.end);
            let (own, first) = (balls.split_off(..len).unwrap_or_default(), region.start);
            self.predict_with(|this, search| {
                let area = if is_merge { this.area_of(own, band) } else { Aabb::EVERYTHING };
                let partners = &this.scratch.partners[first - this.balls.start..];
                let layers = (0..this.regions.len()).flat_map(|band| this.layers(band));
                for among in layers.filter(|layer| layer.bounds().touches(area)) {
                    let query = Query {
                        workers: this.span.workers,
                        from: &this.bands[band].proxies,
                        among,
                        times: [now as f32, this.span.duration as f32],
                        onward: false,
                        except: if scope == Scope::LastLeg { partners } else { &[] },
                    };
                    this.find_impacts(search, &query, own, (now, scope));
                }
            });
            if self.is_near_boundary(band) {
                self.predict_boundaries(own.iter().copied(), band, now);
            }
        }
    }

    /// A box around the paths of some `balls` of one `band`, in the falling frame.
    fn area_of(&self, balls: &[u32], band: usize) -> Aabb {
        let bodies = balls.iter().map(|&ball| &self.bodies[ball as usize]);
        let starts = bodies.map(|body| Aabb::around(body.position, body.radius));
        starts.fold(Aabb::EMPTY, Aabb::union).grown(self.farthest(band))
    }

    /// The farthest that any ball of a `band` gets from its start in the falling frame.
    fn farthest(&self, band: usize) -> f32 {
        self.layers(band).map(|layer| layer.travel).fold(0.0, f32::max)
    }

    /// Queues the impacts that `find` finds.
    #[inline(always)]
    fn predict_with(&mut self, find: impl FnOnce(&Self, &mut Search)) {
        let mut search = self.scratch.search.take().unwrap_or_default();
        find(self, &mut search);
        for (time, ball, other) in search.found.drain(..) {
            let versions = [ball, other].map(|ball| self.leg(ball as usize).version);
            let (obstacle, normal) = (Obstacle::Ball(other), DVec2::ZERO);
            let event = Event { time, ball, obstacle, versions, normal };
            self.scratch.queue.push(event);
        }
        self.scratch.work += std::mem::take(&mut search.finder.work);
        self.scratch.search = Some(search);
    }

    /// Finds the impacts between two `layers` in the whole span. `balls` is working memory.
    #[inline]
    fn find_impacts_between(
        &self,
        search: &mut Search,
        layers: [Layer<5>; 2],
        balls: &mut Vec<u32>,
    ) {
        if layers[0].bounds().touches(layers[1].bounds()) {
            let times = [0.0, self.span.duration as f32];
            let query = Query::between(layers, times, self.span.workers, balls);
            self.find_impacts(search, &query, balls, (0.0, Scope::All));
        }
    }

    fn find_impacts(
        &self,
        Search { finder, times, found }: &mut Search,
        query: &Query<5>,
        mut balls: &[u32],
        (now, scope): (f64, Scope),
    ) {
        while !balls.is_empty() {
            // Finding all the times first lets their square roots and divisions overlap.
            let pairs = finder.find_pairs(query, &mut balls);
            let (times, mut count) = (at_least(times, pairs.len()), 0);
            for [a, b] in pairs {
                let from = if scope == Scope::LastLeg { self.leg(a as usize).since } else { now };
                let time = self.time_of_impact(a as usize, b as usize, from);
                times[count] = (time, a, b);
                count += usize::from(time < self.span.duration);
            }
            found.extend_from_slice(&times[..count]);
        }
    }

    /// The farthest that gravity moves a ball along an axis.
    fn fall(&self) -> f64 {
        let Span { settings, duration, .. } = *self.span;
        settings.gravity.abs().max_element() * duration * duration / 2.0
    }

    /// Whether any ball of a `band` could meet a wall or terrain.
    fn is_near_boundary(&self, band: usize) -> bool {
        let area = self.regions[band].bounds(&self.bands[band].max_travel);
        self.span.boundary.may_touch(area.grown(self.fall() as f32))
    }

    fn predict_boundaries(&mut self, balls: impl Iterator<Item = u32>, band: usize, now: f64) {
        let travel = self.fall() + f64::from(self.farthest(band));
        for ball in balls {
            let start = &self.bodies[ball as usize];
            if !self.span.boundary.is_clear(start.position, start.radius + travel) {
                self.predict_boundary(ball, now);
            }
        }
    }

    /// Queues the first impact of the last leg of `ball` with a wall or terrain.
    fn predict_boundary(&mut self, ball: u32, now: f64) {
        let (span, leg) = (self.span, self.leg(ball as usize));
        let (from, radius) = (now.max(leg.since), self.bodies[ball as usize].radius);
        let path = leg.parabola(span.settings.gravity, from);
        if let Some(hit) =
            span.boundary.first_hit(&path, radius, [from, span.duration - from], |_| true)
        {
            let (time, obstacle) = (from + hit.time, Obstacle::Boundary(hit.surface));
            let event =
                Event { time, ball, obstacle, versions: [leg.version, 0], normal: hit.normal };
            self.scratch.queue.push(event);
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
