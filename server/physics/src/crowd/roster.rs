//! Decides who is in the crowd: every grounded ball, and all that could touch it in this span,
//! directly or through others. So the crowd and the balls in flight leave each other alone.

use std::ops::Range;

use glam::Vec2;

use super::islands::Islands;
use crate::{
    ball::{Body, Phase},
    discs::{Disc, Discs},
    flight::Flight,
    sieve::{Search, Sieve},
    span::Span,
    tolerances::SKIN,
    workers::band_len,
};

/// The balls that could touch in one span.
#[derive(Default)]
pub struct Roster {
    /// For each band, the pairs that its balls found.
    pub pairs: Vec<Vec<[u32; 2]>>,
    /// Those of them with a ball that wasn't grounded.
    loose: Vec<Vec<[u32; 2]>>,
    /// How far each ball may go.
    pub leeway: Vec<f32>,
    islands: Islands,
}

impl Roster {
    /// Grounds the whole crowd, waking what it reaches. Sleepers stay grounded but aren't part of it.
    pub fn call(
        &mut self,
        span: &Span,
        bodies: &mut [Body],
        flight: &mut Flight,
        discs: &mut Discs,
    ) {
        let mut sleepers = span.grid.census.of(Phase::Asleep) > 0;
        loop {
            self.measure_leeway(span, bodies, flight);
            self.find_pairs(span, bodies, sleepers, &flight.grounded, discs);
            self.ground_neighbours(bodies, sleepers, flight);
            if !(sleepers && self.wake_neighbours(span, bodies, &flight.grounded)) {
                return;
            }
            sleepers = bodies.iter().any(|body| body.phase == Phase::Asleep);
        }
    }

    fn measure_leeway(&mut self, span: &Span, bodies: &[Body], flight: &Flight) {
        self.leeway.resize(bodies.len(), 0.0);
        let len = band_len(bodies.len());
        span.workers.each(
            bodies.chunks(len).zip(self.leeway.chunks_mut(len)),
            |(bodies, leeway)| {
                for (body, leeway) in bodies.iter().zip(leeway) {
                    *leeway = leeway_of(span, body, body.ball.velocity.as_vec2());
                }
            },
        );
        for (ball, _, velocity) in flight.collisions() {
            let after = leeway_of(span, &bodies[ball], velocity.as_vec2());
            self.leeway[ball] = self.leeway[ball].max(after);
        }
    }

    fn find_pairs(
        &mut self,
        span: &Span,
        bodies: &[Body],
        sleepers: bool,
        grounded: &[bool],
        discs: &mut Discs,
    ) {
        let (len, levels) = (band_len(bodies.len()), &span.grid.levels);
        let mut discs = discs.resize(bodies.len());
        let bands =
            (0..bodies.len()).step_by(len).map(|first| first..bodies.len().min(first + len));
        span.workers.each(
            bands.clone().zip(discs.bands(0..bodies.len(), len)),
            |(band, mut discs)| {
                for ball in band {
                    let origin = bodies[ball].ball.position.as_vec2();
                    let radius = bodies[ball].ball.radius as f32 + self.leeway[ball];
                    discs.set(ball, Disc { origin, velocity: Vec2::ZERO, radius });
                }
            },
        );
        // Positive floats are in the order of their bits, whose maximum is faster to find.
        let most = |balls: Range<usize>| {
            f32::from_bits(self.leeway[balls].iter().map(|own| own.to_bits()).max().unwrap_or(0))
        };
        let margins: Vec<_> = levels.iter().map(|level| most(level.balls.clone())).collect();

        self.pairs.resize_with(bands.len(), Vec::new);
        self.loose.resize_with(bands.len(), Vec::new);
        span.workers.each(
            bands.zip(&mut self.pairs).zip(&mut self.loose),
            |((band, result), loose)| {
                // The list moves to this thread, or its length would share a cache line with the next.
                let mut pairs = std::mem::take(result);
                pairs.clear();
                let asleep = |ball: usize| sleepers && bodies[ball].phase == Phase::Asleep;
                let awake: Vec<_> =
                    band.filter(|&ball| !asleep(ball)).map(|ball| ball as u32).collect();
                let mut sieve = Sieve::default();
                for (level, &margin) in levels.iter().zip(&margins) {
                    // The first ball of a pair finds it, unless that one is asleep.
                    let (among, onward) = (0..bodies.len(), !sleepers);
                    let search = Search { span, level, margin, times: [0.0; 2], among, onward };
                    let looking = awake
                        .partition_point(|&ball| sleepers || (ball as usize) < level.balls.end);
                    let mut waiting = &awake[..looking];
                    while !waiting.is_empty() {
                        let found = sieve.sift(&search, &discs, &mut waiting);
                        match sleepers {
                            true => {
                                pairs.extend(found.filter(|&[a, b]| a < b || asleep(b as usize)))
                            }
                            false => pairs.extend(found),
                        }
                    }
                }
                let is_loose =
                    |&&[a, b]: &&[u32; 2]| !(grounded[a as usize] & grounded[b as usize]);
                *loose = pairs.iter().filter(is_loose).copied().collect();
                *result = pairs;
            },
        );
    }

    fn ground_neighbours(&mut self, bodies: &[Body], sleepers: bool, flight: &mut Flight) {
        if !flight.grounded.contains(&false) {
            return;
        }
        self.islands.reset(bodies.len());
        let near = self.loose.iter().flatten().map(|&[a, b]| (a as usize, b as usize));
        for (a, b) in near.chain(flight.collisions().map(|(a, b, _)| (a, b))) {
            let settled = flight.grounded[a] && flight.grounded[b];
            if !(settled || sleepers && bodies[b].phase == Phase::Asleep) {
                self.islands.join(a, b);
            }
        }
        self.islands.spread(&mut flight.grounded);
    }

    /// Wakes every island that the crowd reaches, and says whether there was one.
    fn wake_neighbours(&self, span: &Span, bodies: &mut [Body], grounded: &[bool]) -> bool {
        let reached = self.pairs.iter().flatten().filter(|&&[a, _]| grounded[a as usize]);
        let mut pending: Vec<_> = reached.map(|&[_, b]| b as usize).collect();
        pending.retain(|&ball| bodies[ball].phase == Phase::Asleep);
        pending.iter().for_each(|&ball| bodies[ball].wake());
        let any = !pending.is_empty();

        // This reaches at least as far as the next search for pairs, which therefore wakes no more.
        let reach =
            |body: &Body| (body.ball.radius as f32 + leeway_of(span, body, Vec2::ZERO)) * 1.1;
        while let Some(ball) = pending.pop() {
            let (centre, own) = (bodies[ball].ball.position.as_vec2(), reach(&bodies[ball]));
            for other in span.grid.near(centre, 2.0 * own) {
                let body = &mut bodies[other];
                if body.phase == Phase::Asleep
                    && centre.distance(body.ball.position.as_vec2()) < own + reach(body)
                {
                    body.wake();
                    pending.push(other);
                }
            }
        }
        any
    }
}

/// How far a ball may go in a span: on its own, or knocked on by a typical neighbour.
fn leeway_of(span: &Span, body: &Body, velocity: Vec2) -> f32 {
    let knock = 0.2 * span.typical.speed;
    let fall = span.settings.gravity.abs().element_sum() * span.duration * 0.5;
    let skin = SKIN * body.ball.radius.min(span.typical.radius) as f32;
    (velocity.length().max(knock as f32) + fall as f32) * span.duration as f32 + skin
}
