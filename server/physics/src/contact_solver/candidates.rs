//! Finds the contact solver's balls and candidate pairs: every ball that was handed over, and all
//! that could touch it in this span, directly or through others. So the two solvers never meet.

use glam::{DVec2, Vec2};

use super::union_find::UnionFind;
use crate::{
    body::{Body, Mode},
    broad_phase::{
        pair_finder::{PairFinder, Query},
        proxies::{Columns, Proxies, Proxy},
    },
    buffer::fit,
    event_solver::EventSolver,
    span::{Span, TooLong},
    tolerances::{KNOCK_ON_SPEED, MAX_SWEEP, SPAN_HEADROOM},
    workers::band_len,
};

/// Which ball of a pair looks for it: the one of higher rank, or else the one that comes first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Asleep,
    #[default]
    Usual,
    /// It may go much farther than most, so the others needn't search as far as it could come from.
    Fast,
}

/// What one band of balls found.
#[derive(Default)]
#[repr(align(128))] // Threads slow each other down if they write to one cache line.
pub struct BandPairs {
    pub pairs: Vec<[u32; 2]>,
    /// The pairs in which a ball had not been handed over.
    with_free: Vec<[u32; 2]>,
    /// The sum over its balls of their travel in radii, squared.
    sweep: f32,
    finder: PairFinder,
}

/// The balls that could touch in one span.
#[derive(Default)]
pub struct Candidates {
    pub bands: Vec<BandPairs>,
    /// How far each ball may go in the span, which is the margin of its speculative contacts.
    pub travel: Vec<f32>,
    /// How far even a still ball may go, as a share of its radius.
    margin: f32,
    /// Balls that are known to go farther than their speeds foretell, and how far.
    widened: Vec<(usize, f32)>,
    ranks: Vec<Rank>,
    islands: UnionFind,
}

impl Candidates {
    /// Begins a span in which even a still ball may go the share `margin` of its radius.
    pub fn start_span(&mut self, margin: f32) {
        self.margin = margin;
        self.widened.clear();
    }

    /// Notes that the ball at `index` will move by `shift`, and may send any in its way as far.
    pub fn widen(&mut self, span: &Span, bodies: &[Body], index: usize, shift: DVec2) {
        let (Body { position, radius, .. }, length) = (bodies[index], shift.length());
        let near =
            span.grid.near((position + shift / 2.0).as_vec2(), (radius + length / 2.0) as f32);
        let in_way = near.filter(|&other| {
            let offset = bodies[other].position - position;
            let nearest = shift * (offset.dot(shift) / (length * length)).clamp(0.0, 1.0);
            offset.distance(nearest) < radius + bodies[other].radius
        });
        self.widened.extend(in_way.map(|ball| (ball, length as f32)));
    }

    /// Hands over every ball that the contact solver must move, and wakes the islands that they
    /// reach. Returns how many times longer the span could have been, with a margin.
    pub fn find(
        &mut self,
        span: &Span,
        bodies: &mut [Body],
        events: &mut EventSolver,
        proxies: &mut Proxies,
    ) -> Result<f64, TooLong> {
        let mut sleepers = span.grid.modes.of(Mode::Asleep) > 0;
        loop {
            self.measure_travel(span, bodies, events);
            let sweep: f32 = self.bands.iter().map(|found| found.sweep).sum();
            let room = ((MAX_SWEEP[0] * bodies.len() as f32 + MAX_SWEEP[1]) / sweep).sqrt();
            if room < 1.0 && span.may_shorten {
                return Err(TooLong);
            }
            let mut proxies = proxies.resize(bodies.len());
            self.make_proxies(span, bodies, room.min(1.0), &mut proxies);
            self.find_pairs(span, &proxies, sleepers, &events.needs_contacts);
            self.hand_over_neighbours(events);
            if !(sleepers && self.wake_neighbours(span, bodies, &events.needs_contacts)) {
                return Ok(SPAN_HEADROOM[1] * f64::from(room));
            }
            sleepers = bodies.iter().any(|body| body.mode == Mode::Asleep);
        }
    }

    fn measure_travel(&mut self, span: &Span, bodies: &[Body], events: &EventSolver) {
        let (len, travel_of) = (band_len(bodies.len()), travel_rule(span, self.margin));
        fit(&mut self.travel, bodies.len());
        self.bands.resize_with(bodies.len().div_ceil(len), BandPairs::default);
        let jobs = bodies.chunks(len).zip(self.travel.chunks_mut(len)).zip(&mut self.bands);
        span.workers.each(jobs, |((bodies, travel), found)| {
            let mut sweep = 0.0;
            for (ball, travel) in bodies.iter().zip(travel) {
                *travel = travel_of(ball.radius, ball.velocity);
                sweep += square(*travel / ball.radius as f32);
            }
            found.sweep = sweep;
        });
        let bounced = events
            .impacts()
            .map(|(ball, _, velocity)| (ball, travel_of(bodies[ball].radius, velocity)));
        for (ball, travel) in bounced.chain(self.widened.iter().copied()) {
            let (radius, before) = (bodies[ball].radius, self.travel[ball]);
            self.travel[ball] = before.max(travel);
            self.bands[0].sweep +=
                (square(self.travel[ball]) - square(before)) / (radius * radius) as f32;
        }
    }

    /// Multiplies each ball's travel by `scale`, and gives it its rank and a proxy that holds it
    /// wherever it may go.
    fn make_proxies(
        &mut self,
        span: &Span,
        bodies: &[Body],
        scale: f32,
        proxies: &mut Columns<&mut [f32]>,
    ) {
        let (len, usual) = (band_len(bodies.len()), usual_travel(span, self.margin));
        fit(&mut self.ranks, bodies.len());
        let jobs = (bodies.chunks(len).zip((0..).step_by(len)))
            .zip(self.travel.chunks_mut(len).zip(self.ranks.chunks_mut(len)))
            .zip(proxies.bands(0..bodies.len(), len));
        span.workers.each(jobs, |(((bodies, first), (travel, ranks)), mut proxies)| {
            for (((body, travel), rank), index) in bodies.iter().zip(travel).zip(ranks).zip(first..)
            {
                *travel *= scale;
                *rank = match body.mode {
                    Mode::Asleep => Rank::Asleep,
                    _ if *travel > usual => Rank::Fast,
                    _ => Rank::Usual,
                };
                let (origin, radius) = (body.position.as_vec2(), body.radius as f32 + *travel);
                proxies.set(index, Proxy { origin, velocity: Vec2::ZERO, radius });
            }
        });
    }

    fn find_pairs(
        &mut self,
        span: &Span,
        proxies: &Columns<&mut [f32]>,
        sleepers: bool,
        needs_contacts: &[bool],
    ) {
        let (len, ranks) = (band_len(self.ranks.len()), &self.ranks);
        // Positive floats are in the order of their bits, whose maximum is faster to find.
        let most = f32::from_bits(self.travel.iter().map(|own| own.to_bits()).max().unwrap_or(0));
        let passes = [(Rank::Usual, most.min(usual_travel(span, self.margin))), (Rank::Fast, most)];

        let jobs = ranks.chunks(len).zip((0..).step_by(len)).zip(&mut self.bands);
        span.workers.each(jobs, |((own, first), BandPairs { pairs, with_free, finder, .. })| {
            pairs.clear();
            for (rank, margin) in passes {
                let balls: Vec<u32> =
                    own.iter().zip(first..).filter(|x| *x.0 == rank).map(|x| x.1).collect();
                let onward = rank == Rank::Usual && !sleepers;
                for level in &span.grid.levels {
                    let query = Query {
                        workers: span.workers,
                        grid: span.grid,
                        level,
                        margin,
                        times: [0.0; 2],
                        among: 0..ranks.len(),
                        onward,
                        except: &[],
                    };
                    let looking =
                        balls.partition_point(|&ball| !onward || (ball as usize) < level.balls.end);
                    let mut waiting = &balls[..looking];
                    while !waiting.is_empty() {
                        let found = finder.find_pairs(&query, proxies, &mut waiting);
                        pairs.extend(found.filter(|&[a, b]| (ranks[b as usize], a) < (rank, b)));
                    }
                }
            }
            with_free.clear();
            with_free.extend(
                pairs
                    .iter()
                    .filter(|&&[a, b]| !(needs_contacts[a as usize] & needs_contacts[b as usize])),
            );
        });
    }

    fn hand_over_neighbours(&mut self, events: &mut EventSolver) {
        if !events.needs_contacts.contains(&false) {
            return;
        }
        self.islands.reset(self.ranks.len());
        let near = self.bands.iter().flat_map(|found| &found.with_free);
        let near = near.map(|&[a, b]| (a as usize, b as usize));
        for (a, b) in near.chain(events.impacts().map(|(a, b, _)| (a, b))) {
            if self.ranks[b] != Rank::Asleep {
                self.islands.join(a, b);
            }
        }
        self.islands.spread(&mut events.needs_contacts);
    }

    /// Wakes every island that a handed-over ball reaches, and says whether there was one. Their
    /// activity stays low, so that they soon sleep again if nothing comes of it.
    fn wake_neighbours(&self, span: &Span, bodies: &mut [Body], needs_contacts: &[bool]) -> bool {
        let pairs = self.bands.iter().flat_map(|found| &found.pairs);
        let reached = pairs.filter(|&&[a, _]| needs_contacts[a as usize]).map(|&[_, b]| b as usize);
        let mut pending: Vec<_> =
            reached.filter(|&ball| self.ranks[ball] == Rank::Asleep).collect();
        pending.iter().for_each(|&ball| bodies[ball].mode = Mode::InContact);
        let any = !pending.is_empty();

        // This reaches a little farther than the next search for pairs, so that one wakes no more.
        let margin = 2.0 * travel_rule(span, self.margin)(span.typical.radius, DVec2::ZERO) + 0.1;
        while let Some(ball) = pending.pop() {
            let (centre, reach) = (bodies[ball].position, bodies[ball].radius + f64::from(margin));
            for other in span.grid.near(centre.as_vec2(), reach as f32) {
                let body = &mut bodies[other];
                if body.mode == Mode::Asleep && centre.distance(body.position) < reach + body.radius
                {
                    body.mode = Mode::InContact;
                    pending.push(other);
                }
            }
        }
        any
    }
}

/// How far a ball of some radius and velocity may go in a span: on its own, or when a typical
/// neighbour knocks it on.
fn travel_rule(span: &Span, margin: f32) -> impl Fn(f64, DVec2) -> f32 + Copy + use<> {
    let (duration, knock) = (span.duration as f32, KNOCK_ON_SPEED * span.typical.speed as f32);
    let fall = span.settings.gravity.length() as f32 * duration * duration / 2.0;
    let widest = span.typical.radius;
    move |radius, velocity| {
        let (speed, radius) =
            (velocity.as_vec2().length(), if radius < widest { radius } else { widest });
        (if speed > knock { speed } else { knock }) * duration + fall + margin * radius as f32
    }
}

/// The travel that only fast balls exceed.
fn usual_travel(span: &Span, margin: f32) -> f32 {
    let speed = 2.5 * span.typical.speed + 0.1 * span.typical.radius / span.duration;
    travel_rule(span, margin)(span.typical.radius, DVec2::X * speed)
}

fn square(value: f32) -> f32 {
    value * value
}
