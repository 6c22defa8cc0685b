//! Finds the contact solver's balls and candidate pairs.
//!
//! It moves the balls in contact, those that the event solver hands over, and every ballistic ball
//! that these could disturb within the span. A disturbance has to cross one gap after another, so
//! each ballistic ball gets an *arrival*: the earliest share of the span at which one could reach
//! it. Those that none can reach in time keep their planned paths, so the two solvers never meet.

use std::{cell::Cell, ops::Range};

use super::reach::Reach;
use crate::{
    body::Body,
    broad_phase::{
        aabb::Aabb,
        grid::region_of,
        pair_finder::{Layer, PairFinder, Query},
    },
    buffer::{fit, reserve},
    event_solver::EventSolver,
    span::{Abort, Span},
    tolerances::ARRIVAL_PRECISION,
};

thread_local! {
    /// A thread uses the same memory for one band after another, so it stays in the cache.
    static FINDER: Cell<Option<Box<PairFinder>>> = Cell::default();
}

/// What one band found.
///
/// A ball's *place* is its index among the band's bodies in the solver. After a blank come its balls
/// in contact, and then those that have `joined`.
#[derive(Default)]
#[repr(align(128))] // Threads slow each other down if they write to one cache line.
pub struct BandPairs {
    /// Pairs of its balls in contact, by place.
    pub pairs: Vec<[u32; 2]>,
    /// All its other pairs, by index. The first ball is its own, and either may be outside the solver.
    pub others: Vec<[u32; 2]>,
    /// Its ballistic balls that the contact solver moves.
    pub joined: Vec<u32>,
    /// Pairs across which no disturbance was foreseen, although their balls are near.
    pub rim: Vec<[u32; 2]>,
    pub in_contact: Range<usize>,
    free: Range<usize>,
    /// For each of its ballistic balls, its place, or 0.
    places: Vec<u32>,
    arrivals: Vec<f32>,
    /// Its balls whose arrival has come sooner since they last looked for neighbours.
    pending: Vec<u32>,
    /// Arrivals at the balls of other bands.
    outbox: Vec<(u32, f32)>,
    /// The slots of the sleepers that its balls could touch.
    reached: Vec<u32>,
}

/// The balls that could touch in one span.
#[derive(Default)]
pub struct Candidates {
    pub bands: Vec<BandPairs>,
    pub reach: Reach,
}

/// What all bands search in.
#[derive(Clone, Copy)]
struct Search<'a> {
    span: &'a Span<'a>,
    bodies: &'a [Body],
    events: &'a EventSolver,
    reach: &'a Reach,
}

impl Candidates {
    /// Returns how many times longer the span could have been, with a margin.
    pub fn find(
        &mut self,
        span: &Span,
        bodies: &[Body],
        events: &EventSolver,
    ) -> Result<f64, Abort> {
        let room = self.reach.measure(span, bodies, events)?;
        let (search, bands) =
            (Search { span, bodies, events, reach: &self.reach }, &mut self.bands);
        bands.resize_with(span.grid.free().len(), BandPairs::default);
        span.workers.each(bands.iter_mut().enumerate(), |(index, band)| {
            let mut finder = FINDER.take().unwrap_or_default();
            band.start(&search, index);
            band.find_contacts(&search, index, &mut finder);
            band.disturb(&search);
            band.spread(&search, index, &mut finder);
            FINDER.set(Some(finder));
        });
        while bands.iter().any(|band| !band.outbox.is_empty()) {
            for index in 0..bands.len() {
                for (ball, time) in std::mem::take(&mut bands[index].outbox) {
                    bands[region_of(span.grid.free(), ball as usize)].arrive(ball, time);
                }
            }
            let jobs = bands.iter_mut().enumerate().filter(|(_, band)| !band.pending.is_empty());
            span.workers.each(jobs, |(index, band)| {
                let mut finder = FINDER.take().unwrap_or_default();
                band.spread(&search, index, &mut finder);
                FINDER.set(Some(finder));
            });
        }
        Abort::if_reached(bands.iter().flat_map(|band| &band.reached).copied())?;
        Ok(room)
    }
}

impl BandPairs {
    /// How many bodies it has in the solver, with the blank.
    pub fn len(&self) -> usize {
        1 + self.in_contact.len() + self.joined.len()
    }

    /// The indices of its bodies after the blank, in order of place.
    pub fn balls(&self) -> impl Iterator<Item = usize> {
        self.in_contact.clone().chain(self.joined.iter().map(|&ball| ball as usize))
    }

    /// The place of one of its own balls, which is 0 if that is outside the solver.
    #[inline]
    pub fn place(&self, ball: u32) -> Option<u32> {
        if self.in_contact.contains(&(ball as usize)) {
            Some(ball + 1 - self.in_contact.start as u32)
        } else {
            self.places.get((ball as usize).wrapping_sub(self.free.start)).copied()
        }
    }

    fn start(&mut self, Search { span, events, .. }: &Search, index: usize) {
        self.free = span.grid.free()[index].balls.clone();
        self.in_contact = span.grid.in_contact()[index].balls.clone();
        self.pairs.clear();
        reserve(&mut self.pairs, 5 * self.in_contact.len() / 2);
        self.others.clear();
        self.joined.clear();
        self.rim.clear();
        self.reached.clear();
        fit(&mut self.places, self.free.len());
        fit(&mut self.arrivals, self.free.len());
        self.places.fill(0);
        for (arrival, &handed_over) in
            self.arrivals.iter_mut().zip(&events.needs_contacts[self.free.clone()])
        {
            *arrival = if handed_over { 0.0 } else { f32::INFINITY };
        }
    }

    /// Notes that a disturbance could reach a ballistic `ball` at this share of the span.
    #[inline]
    fn arrive(&mut self, ball: u32, time: f32) {
        match self.arrivals.get_mut((ball as usize).wrapping_sub(self.free.start)) {
            Some(known) if is_sooner(time, *known) => {
                *known = time;
                self.pending.push(ball);
            }
            Some(_) => {}
            None => self.outbox.push((ball, time)),
        }
    }

    /// Finds the pairs of its balls in contact, but for those that an earlier band finds.
    fn find_contacts(&mut self, search: &Search, index: usize, finder: &mut PairFinder) {
        let (Search { span, reach, .. }, bands) = (*search, search.span.grid.free().len());
        let (workers, mut balls) = (span.workers, Vec::new());
        let before = (self.in_contact.start as u32).wrapping_sub(1);
        for (level, own) in reach.layers(span, bands + index).enumerate() {
            let onward = Query {
                workers,
                from: own.proxies,
                among: own,
                times: [0.0; 2],
                onward: true,
                except: &[],
            };
            let mut find_within = |query: &Query<3>, mut waiting: &[u32]| {
                while !waiting.is_empty() {
                    let found = finder.find_pairs(query, &mut waiting);
                    self.pairs.extend(found.map(|pair| pair.map(|ball| ball.wrapping_sub(before))));
                }
            };
            balls.clear();
            balls.extend(own.level.balls.start as u32..own.level.balls.end as u32);
            find_within(&onward, &balls);
            for other in reach.layers(span, bands + index).take(level) {
                find_within(&Query::between([own, other], [0.0; 2], workers, &mut balls), &balls);
            }

            let others = (0..bands).chain(bands + index + 1..2 * bands);
            let others = others.flat_map(|region| reach.layers(span, region));
            for other in others.filter(|other| other.bounds().touches(own.bounds())) {
                let query = Query::between([own, other], [0.0; 2], workers, &mut balls);
                let (mut waiting, is_looking) = (&balls[..], std::ptr::eq(query.from, own.proxies));
                while !waiting.is_empty() {
                    let found = finder.find_pairs(&query, &mut waiting);
                    self.others
                        .extend(found.map(|[a, b]| if is_looking { [a, b] } else { [b, a] }));
                }
            }
            balls.clear();
            span.sleepers.list_near((own.region, own.level), own.travel, &mut balls);
            balls.iter().for_each(|&ball| search.reach_sleepers(ball as usize, &mut self.reached));
        }
    }

    /// Starts the disturbances that its balls in contact, and those that were handed over, can make.
    fn disturb(&mut self, search: &Search) {
        for &[a, b] in
            self.others.iter().filter(|pair| (pair[1] as usize) < search.span.grid.free_len())
        {
            let time = search.crossing_time([a as usize, b as usize], 0.0);
            match self.arrivals.get_mut((b as usize).wrapping_sub(self.free.start)) {
                Some(known) => *known = if time < *known { time } else { *known },
                None => self.outbox.push((b, time)),
            }
        }
        let balls = self.arrivals.iter().zip(self.free.start as u32..);
        self.pending.extend(balls.filter(|&(&time, _)| time < 1.0).map(|(_, ball)| ball));
    }

    /// Follows disturbances among the ballistic balls for as long as they stay within the band.
    fn spread(&mut self, search: &Search, index: usize, finder: &mut PairFinder) {
        let Search { span, bodies, events, reach } = *search;
        let Some(own) = reach.layers(span, index).next().filter(|_| !self.pending.is_empty())
        else {
            return;
        };
        let area = reach.layers(span, index).map(|own| own.bounds()).fold(Aabb::EMPTY, Aabb::union);
        let layers = (0..span.grid.free().len()).flat_map(|region| reach.layers(span, region));
        let layers: Vec<Layer<3>> = layers.filter(|layer| layer.bounds().touches(area)).collect();
        let (mut looking, mut near) = (Vec::new(), Vec::new());
        while !self.pending.is_empty() {
            self.pending.sort_unstable();
            self.pending.dedup();
            let around = |ball: u32| {
                let Body { position, radius, .. } = bodies[ball as usize];
                (ball, Aabb::around(position, radius).grown(reach.travel[ball as usize]))
            };
            looking.clear();
            looking.extend(self.pending.drain(..).map(around));
            let first_new = self.len() as u32;
            for &(ball, _) in &looking {
                let own = ball as usize - self.free.start;
                if self.places[own] == 0 {
                    self.places[own] = self.len() as u32;
                    self.joined.push(ball);
                    search.reach_sleepers(ball as usize, &mut self.reached);
                }
                for bounce in events.bounces_of(index, ball as usize) {
                    let time = self.arrivals[own].max((bounce.time / span.duration) as f32);
                    self.arrive(bounce.other as u32, time.min(1.0_f32.next_down()));
                }
            }
            for &among in &layers {
                let bounds = among.bounds();
                near.clear();
                near.extend(looking.iter().filter(|own| own.1.touches(bounds)).map(|own| own.0));
                let query = Query {
                    workers: span.workers,
                    from: own.proxies,
                    among,
                    times: [0.0; 2],
                    onward: false,
                    except: &[],
                };
                let mut waiting = &near[..];
                while !waiting.is_empty() {
                    for [a, b] in finder.find_pairs(&query, &mut waiting) {
                        let own = a as usize - self.free.start;
                        // If both balls join, each looks once as a newcomer, and one keeps the pair.
                        if (a < b) & (self.places[own] >= first_new) {
                            self.others.push([a, b]);
                        }
                        self.pass_on(search, [a, b], self.arrivals[own]);
                    }
                }
            }
        }
    }

    /// Passes a disturbance that reaches `a` at `time` on to the ballistic ball `b`.
    #[inline]
    fn pass_on(&mut self, search: &Search, [a, b]: [u32; 2], time: f32) {
        let known = self.arrivals.get((b as usize).wrapping_sub(self.free.start));
        if known.is_none_or(|&known| is_sooner(time, known)) {
            let time = time + search.crossing_time([a as usize, b as usize], time);
            if time < 1.0 { self.arrive(b, time) } else { self.rim.push([a, b]) }
        }
    }
}

impl Search<'_> {
    /// The least share of the span in which `a` could get to `b`, if it keeps to its planned path
    /// until the share `time`.
    #[inline(always)]
    fn crossing_time(&self, [a, b]: [usize; 2], time: f32) -> f32 {
        let (one, other) = (&self.bodies[a], &self.bodies[b]);
        let offset = if time == 0.0 {
            other.position - one.position
        } else {
            let seconds = f64::from(time) * self.span.duration;
            self.events.position_at((b, other), seconds)
                - self.events.position_at((a, one), seconds)
        };
        let gap = offset.as_vec2().length() - (one.radius + other.radius) as f32;
        let slack = self.reach.margin * one.radius.min(other.radius) as f32;
        (gap - slack).max(0.0) / (self.reach.travel[a] + self.reach.travel[b])
    }

    /// Adds to `slots` the sleepers that `ball` could touch.
    #[inline]
    fn reach_sleepers(&self, ball: usize, slots: &mut Vec<u32>) {
        let Body { position, radius, .. } = self.bodies[ball];
        let reach = radius + f64::from(self.reach.travel[ball]);
        self.span.sleepers.swept_by([position; 2], reach, slots);
    }
}

/// Whether a disturbance at `time` is worth following, given the arrival that is `known`.
#[inline]
fn is_sooner(time: f32, known: f32) -> bool {
    time + ARRIVAL_PRECISION < known || known >= 1.0
}
