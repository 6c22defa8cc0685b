//! Decides who is in the crowd: every grounded ball, and all that could touch it in this span,
//! directly or through others. So the crowd and the balls in flight leave each other alone.

use glam::{DVec2, Vec2};

use super::islands::Islands;
use crate::{
    ball::{Body, Phase},
    buffer::fit,
    discs::{Columns, Disc, Discs},
    flight::Flight,
    sieve::{Search, Sieve},
    span::Span,
    tolerances::SKIN,
    workers::band_len,
};

/// Which ball of a pair looks for it: the one of higher rank, or else the one that comes first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Asleep,
    #[default]
    Usual,
    /// It may go much farther than most, so the others needn't search as far as it could come from.
    Rover,
}

/// What one band of balls found.
#[derive(Default)]
#[repr(align(128))] // Threads slow each other down if they write to one cache line.
pub struct Found {
    pub pairs: Vec<[u32; 2]>,
    /// Those with a ball that wasn't grounded.
    loose: Vec<[u32; 2]>,
    /// The sum over its balls of their leeway in radii, squared.
    sprawl: f32,
    sieve: Sieve,
}

/// The balls that could touch in one span.
#[derive(Default)]
pub struct Roster {
    pub bands: Vec<Found>,
    /// How far each ball may go.
    pub leeway: Vec<f32>,
    ranks: Vec<Rank>,
    islands: Islands,
}

impl Roster {
    /// Grounds the whole crowd, waking what it reaches. Sleepers stay grounded but aren't part of
    /// it.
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
            let mut discs = discs.resize(bodies.len());
            self.draw_discs(span, bodies, &mut discs);
            self.find_pairs(span, &discs, sleepers, &flight.grounded);
            self.ground_neighbours(flight);
            if !(sleepers && self.wake_neighbours(span, bodies, &flight.grounded)) {
                return;
            }
            sleepers = bodies.iter().any(|body| body.phase == Phase::Asleep);
        }
    }

    fn measure_leeway(&mut self, span: &Span, bodies: &[Body], flight: &Flight) {
        let (len, leeway_of) = (band_len(bodies.len()), leeway_rule(span));
        fit(&mut self.leeway, bodies.len());
        self.bands.resize_with(bodies.len().div_ceil(len), Found::default);
        let jobs = bodies.chunks(len).zip(self.leeway.chunks_mut(len)).zip(&mut self.bands);
        span.workers.each(jobs, |((bodies, leeway), found)| {
            let mut sprawl = 0.0;
            for (Body { ball, .. }, leeway) in bodies.iter().zip(leeway) {
                *leeway = leeway_of(ball.radius, ball.velocity);
                sprawl += (*leeway / ball.radius as f32).powi(2);
            }
            found.sprawl = sprawl;
        });
        for (ball, _, velocity) in flight.collisions() {
            let (radius, before) = (bodies[ball].ball.radius, self.leeway[ball]);
            self.leeway[ball] = before.max(leeway_of(radius, velocity));
            self.bands[0].sprawl +=
                (self.leeway[ball].powi(2) - before.powi(2)) / (radius * radius) as f32;
        }
    }

    /// Gives each ball its rank, and a disc that holds all of it wherever it may go.
    fn draw_discs(&mut self, span: &Span, bodies: &[Body], discs: &mut Columns<&mut [f32]>) {
        // Pairs grow with the square of the leeway. In a storm of small, fast balls it is cut back,
        // which bounds time and memory, and lets some of them pass through each other.
        let sprawl: f32 = self.bands.iter().map(|found| found.sprawl).sum();
        let scale = ((2 * bodies.len() + 200_000) as f32 / sprawl).sqrt().min(1.0);
        let (len, usual) = (band_len(bodies.len()), usual_leeway(span));
        fit(&mut self.ranks, bodies.len());
        let jobs = (bodies.chunks(len).zip((0..).step_by(len)))
            .zip(self.leeway.chunks_mut(len).zip(self.ranks.chunks_mut(len)))
            .zip(discs.bands(0..bodies.len(), len));
        span.workers.each(jobs, |(((bodies, first), (leeway, ranks)), mut discs)| {
            for (((body, leeway), rank), index) in bodies.iter().zip(leeway).zip(ranks).zip(first..)
            {
                *leeway *= scale;
                *rank = match body.phase {
                    Phase::Asleep => Rank::Asleep,
                    _ if *leeway > usual => Rank::Rover,
                    _ => Rank::Usual,
                };
                let (origin, radius) =
                    (body.ball.position.as_vec2(), body.ball.radius as f32 + *leeway);
                discs.set(index, Disc { origin, velocity: Vec2::ZERO, radius });
            }
        });
    }

    fn find_pairs(
        &mut self,
        span: &Span,
        discs: &Columns<&mut [f32]>,
        sleepers: bool,
        grounded: &[bool],
    ) {
        let (len, ranks) = (band_len(self.ranks.len()), &self.ranks);
        // Positive floats are in the order of their bits, whose maximum is faster to find.
        let most = f32::from_bits(self.leeway.iter().map(|own| own.to_bits()).max().unwrap_or(0));
        let passes = [(Rank::Usual, most.min(usual_leeway(span))), (Rank::Rover, most)];

        let jobs = ranks.chunks(len).zip((0..).step_by(len)).zip(&mut self.bands);
        span.workers.each(jobs, |((own, first), Found { pairs, loose, sieve, .. })| {
            pairs.clear();
            for (rank, margin) in passes {
                let balls: Vec<u32> =
                    own.iter().zip(first..).filter(|x| *x.0 == rank).map(|x| x.1).collect();
                let onward = rank == Rank::Usual && !sleepers;
                for level in &span.grid.levels {
                    let search = Search {
                        span,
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
                        let found = sieve.sift(&search, discs, &mut waiting);
                        pairs.extend(found.filter(|&[a, b]| (ranks[b as usize], a) < (rank, b)));
                    }
                }
            }
            loose.clear();
            loose.extend(
                pairs.iter().filter(|&&[a, b]| !(grounded[a as usize] & grounded[b as usize])),
            );
        });
    }

    fn ground_neighbours(&mut self, flight: &mut Flight) {
        if !flight.grounded.contains(&false) {
            return;
        }
        self.islands.reset(self.ranks.len());
        let near = self.bands.iter().flat_map(|found| &found.loose);
        let near = near.map(|&[a, b]| (a as usize, b as usize));
        for (a, b) in near.chain(flight.collisions().map(|(a, b, _)| (a, b))) {
            if self.ranks[b] != Rank::Asleep {
                self.islands.join(a, b);
            }
        }
        self.islands.spread(&mut flight.grounded);
    }

    /// Wakes every island that the crowd reaches, and says whether there was one. They stay calm,
    /// so that they soon sleep again if nothing comes of it.
    fn wake_neighbours(&self, span: &Span, bodies: &mut [Body], grounded: &[bool]) -> bool {
        let pairs = self.bands.iter().flat_map(|found| &found.pairs);
        let reached = pairs.filter(|&&[a, _]| grounded[a as usize]).map(|&[_, b]| b as usize);
        let mut pending: Vec<_> =
            reached.filter(|&ball| self.ranks[ball] == Rank::Asleep).collect();
        pending.iter().for_each(|&ball| bodies[ball].phase = Phase::Pressed);
        let any = !pending.is_empty();

        // This reaches a little farther than the next search for pairs, which so wakes no more.
        let margin = 2.0 * leeway_rule(span)(span.typical.radius, DVec2::ZERO) + 0.1;
        while let Some(ball) = pending.pop() {
            let (centre, reach) =
                (bodies[ball].ball.position, bodies[ball].ball.radius + f64::from(margin));
            for other in span.grid.near(centre.as_vec2(), reach as f32) {
                let Body { ball, phase, .. } = &mut bodies[other];
                if *phase == Phase::Asleep
                    && centre.distance_squared(ball.position) < (reach + ball.radius).powi(2)
                {
                    *phase = Phase::Pressed;
                    pending.push(other);
                }
            }
        }
        any
    }
}

/// How far a ball of some radius and velocity may go in a span: on its own, or when a typical
/// neighbour knocks it on.
fn leeway_rule(span: &Span) -> impl Fn(f64, DVec2) -> f32 + Copy + use<> {
    let (duration, knock) = (span.duration as f32, 0.2 * span.typical.speed as f32);
    let fall = span.settings.gravity.length() as f32 * duration * duration / 2.0;
    let widest = span.typical.radius;
    move |radius, velocity| {
        let (speed, radius) =
            (velocity.as_vec2().length(), if radius < widest { radius } else { widest });
        (if speed > knock { speed } else { knock }) * duration + fall + SKIN * radius as f32
    }
}

/// The leeway that only rovers exceed.
fn usual_leeway(span: &Span) -> f32 {
    let speed = 2.5 * span.typical.speed + 0.1 * span.typical.radius / span.duration;
    leeway_rule(span)(span.typical.radius, DVec2::X * speed)
}
