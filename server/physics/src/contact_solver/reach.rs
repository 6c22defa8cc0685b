//! How far each ball may go in a span, which is the margin of its speculative contacts.

use glam::{DVec2, Vec2};

use crate::{
    body::Body,
    broad_phase::{
        grid::{each_by_band, split_by},
        pair_finder::Layer,
        proxies::{Proxy, StillProxies},
        region::{PerLevel, Region},
    },
    buffer::fit,
    event_solver::EventSolver,
    span::{Abort, Span},
    tolerances::{KNOCK_ON_SPEED, MAX_SWEEP, SPAN_HEADROOM},
};

#[derive(Default)]
pub struct Reach {
    /// How far each ball may go.
    pub travel: Vec<f32>,
    /// How far even a still ball may go, as a share of its radius.
    pub margin: f32,
    /// Balls that are known to go farther than their speeds foretell, and how far.
    widened: Vec<(usize, f32)>,
    regions: Vec<RegionReach>,
}

#[derive(Default)]
#[repr(align(128))] // Threads slow each other down if they write to one cache line.
struct RegionReach {
    /// Circles that hold its balls wherever they may go.
    proxies: StillProxies,
    max_travel: PerLevel,
    /// The sum over its balls of their travel in radii, squared.
    sweep: f32,
}

impl Reach {
    /// Begins a span in which even a still ball may go the share `margin` of its radius, and
    /// the `widened` ones as far as is given.
    pub fn start_span(&mut self, margin: f32, widened: Vec<(usize, f32)>) {
        (self.margin, self.widened) = (margin, widened);
    }

    /// Notes that the ball at `index` will move by `shift`, and may send any in its way as far.
    pub fn widen(&mut self, span: &Span, bodies: &[Body], index: usize, shift: DVec2) {
        let (Body { position, radius, .. }, length) = (bodies[index], shift.length());
        let in_way =
            span.grid.near(position + shift / 2.0, radius + length / 2.0).filter(|&other| {
                let offset = bodies[other].position - position;
                let nearest = shift * (offset.dot(shift) / (length * length)).clamp(0.0, 1.0);
                offset.distance(nearest) < radius + bodies[other].radius
            });
        self.widened.extend(in_way.map(|ball| (ball, length as f32)));
    }

    /// Gives every ball its travel and its proxy. Returns how many times longer the span could have
    /// been, with a margin.
    pub fn measure(
        &mut self,
        span: &Span,
        bodies: &[Body],
        events: &EventSolver,
    ) -> Result<f64, Abort> {
        self.measure_scaled(span, bodies, events, 1.0);
        let sweep: f32 = self.regions.iter().map(|region| region.sweep).sum();
        let room = ((MAX_SWEEP[0] * bodies.len() as f32 + MAX_SWEEP[1]) / sweep).sqrt();
        if room < 1.0 && span.may_shorten {
            return Err(Abort::TooLong);
        } else if room < 1.0 {
            self.measure_scaled(span, bodies, events, room);
        }
        Ok(SPAN_HEADROOM[1] * f64::from(room))
    }

    fn measure_scaled(&mut self, span: &Span, bodies: &[Body], events: &EventSolver, scale: f32) {
        let (regions, travel_of) = (&span.grid.regions, travel_rule(span, self.margin));
        fit(&mut self.travel, bodies.len());
        self.regions.resize_with(regions.len(), RegionReach::default);
        let own = split_by(regions, &mut self.travel).zip(&mut self.regions);
        each_by_band(
            span.workers,
            regions.iter().enumerate().zip(own),
            |((index, region), (travel, reach))| {
                let (bodies, first) = (&bodies[region.balls.clone()], region.balls.start);
                for (body, travel) in bodies.iter().zip(&mut *travel) {
                    *travel = travel_of(body.radius, body.velocity);
                }
                let mut raise =
                    |ball: usize, to: f32| travel[ball - first] = travel[ball - first].max(to);
                if index < span.grid.free().len() {
                    for bounce in events.bounces(index) {
                        raise(
                            bounce.ball,
                            travel_of(bodies[bounce.ball - first].radius, bounce.velocity),
                        );
                    }
                }
                let widened = self.widened.iter().filter(|(ball, _)| region.balls.contains(ball));
                widened.for_each(|&(ball, to)| raise(ball, to));
                reach.make_proxies(region, bodies, travel, scale);
            },
        );
    }

    /// The levels of the region with this `index`.
    pub fn layers<'a>(
        &'a self,
        span: &Span<'a>,
        index: usize,
    ) -> impl Iterator<Item = Layer<'a, 3>> + use<'a> {
        let (region, RegionReach { proxies, max_travel, .. }) =
            (&span.grid.regions[index], &self.regions[index]);
        let levels = region.levels.iter().zip(max_travel);
        levels.map(move |(level, &travel)| Layer { region, level, proxies, travel })
    }
}

impl RegionReach {
    /// Multiplies the `travel` of the region's `bodies` by `scale`, and makes their proxies.
    fn make_proxies(&mut self, region: &Region, bodies: &[Body], travel: &mut [f32], scale: f32) {
        let mut writer = self.proxies.rewrite(&region.balls);
        let (mut own, mut sweep) = (bodies.iter().zip(travel).enumerate(), 0.0);
        for (level, max_travel) in region.levels.iter().zip(&mut self.max_travel) {
            let mut most = 0.0;
            for (at, (body, travel)) in own.by_ref().take(level.balls.len()) {
                *travel *= scale;
                let (origin, radius) = (body.position.as_vec2(), body.radius as f32);
                writer(at, Proxy { origin, velocity: Vec2::ZERO, radius: radius + *travel });
                sweep += (*travel / radius) * (*travel / radius);
                most = if *travel > most { *travel } else { most };
            }
            *max_travel = most;
        }
        self.sweep = sweep;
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
