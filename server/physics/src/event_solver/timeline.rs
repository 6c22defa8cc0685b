//! The paths of some balls through a span, and the ways to change them and to take a change back.
//!
//! Predictions are cheaper in bulk, so they wait until a bucket of events has been played. A ball
//! may therefore already have a future when an earlier impact comes to light, as it may after a
//! pass that didn't see all of its neighbours. That future is then rolled back, as in Time Warp.

use std::ops::Range;

use glam::{DVec2, Vec2Swizzles, Vec4};

use super::{
    event_queue::{DueEvents, Event, EventQueue},
    trajectory::{Deflection, Leg, Log, Obstacle},
};
use crate::{
    body::{Body, Rotation},
    boundary::Surface,
    broad_phase::{
        grid::region_of,
        pair_finder::{Layer, PairFinder},
        proxies::MovingProxies,
        region::{PerLevel, Region},
    },
    span::Span,
};

/// The working memory of one pass.
#[derive(Default)]
pub struct Scratch {
    pub queue: EventQueue,
    pub due: DueEvents,
    /// The balls that have started a new leg since they last predicted.
    pub deflected: Vec<u32>,
    /// The balls that have gone back to an earlier leg since they last predicted.
    pub undone: Vec<u32>,
    /// For each deflected ball, a ball that it is known to be leaving, or else itself.
    pub partners: Vec<u32>,
    pub search: Option<Box<Search>>,
    /// The pair finder's work in this pass.
    pub work: usize,
}

/// The working memory of predictions.
#[derive(Default)]
pub struct Search {
    pub finder: PairFinder,
    /// The times of impact of the pairs that were last found.
    pub times: Vec<(f64, u32, u32)>,
    /// The impacts that have been predicted, and not yet queued.
    pub found: Vec<(f64, u32, u32)>,
}

/// What the passes over a band leave for later ones.
#[derive(Default)]
#[repr(align(128))] // Threads slow each other down if they write to one cache line.
pub struct BandPaths {
    pub log: Log,
    pub proxies: MovingProxies,
    /// For each level, the farthest that any ball gets from its start, along an axis.
    pub max_travel: PerLevel,
    /// The greatest share of its budget that a pass used. Past 1, it left impacts unplayed.
    pub usage: f64,
    /// The slots of the sleepers that its balls run into.
    pub reached: Vec<u32>,
}

impl BandPaths {
    pub fn clear(&mut self) {
        self.log.clear();
        self.reached.clear();
        self.usage = 0.0;
    }
}

/// One pass over consecutive bands. `legs` and `needs_contacts` are indexed from its first ball.
pub struct Timeline<'a> {
    pub span: &'a Span<'a>,
    pub bodies: &'a [Body],
    pub rotations: &'a [Rotation],
    pub balls: Range<usize>,
    pub regions: &'a [Region],
    pub bands: &'a mut [BandPaths],
    pub legs: &'a mut [Leg],
    /// Marks the balls that the contact solver must move. Whatever hits one is marked too.
    pub needs_contacts: &'a mut [bool],
    pub scratch: &'a mut Scratch,
}

/// What an impact does to one ball.
#[derive(Clone, Copy)]
pub struct Kick {
    pub ball: usize,
    pub obstacle: Obstacle,
    pub velocity: DVec2,
    pub spin: f64,
    /// Whether it counts toward an inelastic collapse.
    pub counts: bool,
}

impl Timeline<'_> {
    /// Gives each ball of a single band its first leg.
    pub fn start_legs(&mut self) {
        let (span, BandPaths { proxies, max_travel, .. }) = (self.span, &mut self.bands[0]);
        self.needs_contacts.fill(false);
        let (bodies, mut writer) = (&self.bodies[self.balls.clone()], proxies.rewrite(&self.balls));
        let mut paths = bodies.iter().zip(&mut *self.legs).enumerate();
        for (level, max_travel) in self.regions[0].levels.iter().zip(max_travel) {
            let mut fastest = Vec4::ZERO;
            for (at, (body, leg)) in paths.by_ref().take(level.balls.len()) {
                let first = Leg::first(body, span);
                let proxy = first.proxy(body.radius);
                (*leg, fastest) = (first, fastest.max(proxy.velocity.xyxy().abs()));
                writer(at, proxy);
            }
            *max_travel = fastest.max_element() * span.duration as f32;
        }
    }

    /// Widens the proxies of a single band for the merges, which start from the beginning again.
    pub fn cover_all_legs(&mut self) {
        let BandPaths { log, proxies, .. } = &mut self.bands[0];
        for deflection in &log.deflections {
            let deviation = deflection.kick.abs().element_sum() * deflection.time;
            proxies.widen(deflection.ball as usize, deviation as f32);
        }
    }

    /// The levels of one of its bands.
    #[inline]
    pub fn layers(&self, band: usize) -> impl Iterator<Item = Layer<'_, 5>> + Clone {
        let (region, BandPaths { proxies, max_travel, .. }) =
            (&self.regions[band], &self.bands[band]);
        let levels = region.levels.iter().zip(max_travel);
        levels.map(move |(level, &travel)| Layer { region, level, proxies, travel })
    }

    #[inline(always)]
    pub fn leg(&self, ball: usize) -> &Leg {
        &self.legs[ball - self.balls.start]
    }

    #[inline(always)]
    pub fn band_of(&self, ball: usize) -> usize {
        region_of(self.regions, ball)
    }

    /// The deflection that began `leg` of `ball`, which must not be its first.
    #[inline(always)]
    pub fn start_of(&self, ball: usize, leg: &Leg) -> &Deflection {
        &self.bands[self.band_of(ball)].log.deflections[leg.deflection as usize - 1]
    }

    /// The spin of `ball` on its last leg.
    pub fn spin(&self, ball: usize) -> f64 {
        let gain = self.bands[self.band_of(ball)].log.spin_gain(self.leg(ball));
        self.rotations.get(ball).map_or(0.0, |start| start.spin + gain)
    }

    /// Whether the paths that `event` was predicted from still stand.
    #[inline(always)]
    pub fn is_valid(&self, event: &Event) -> bool {
        let (other, version) = match event.obstacle {
            Obstacle::Ball(other) => (other, event.versions[1]),
            Obstacle::Boundary(_) => (event.ball, event.versions[0]),
        };
        (self.leg(event.ball as usize).version == event.versions[0])
            & (self.leg(other as usize).version == version)
    }

    /// Starts a new leg at `time`. The ball's proxy still covers the old one from `now` on.
    #[inline(always)]
    pub fn deflect(&mut self, kick: Kick, [now, time]: [f64; 2]) {
        let Kick { ball, obstacle, velocity, .. } = kick;
        let before = *self.leg(ball);
        debug_assert!(before.since <= time && velocity.is_finite() && kick.spin.is_finite());
        self.scratch.partners[ball - self.balls.start] = match obstacle {
            Obstacle::Ball(other) => other,
            Obstacle::Boundary(_) => ball as u32,
        };
        let log = &mut self.bands[self.band_of(ball)].log;
        if let Obstacle::Boundary(_) = obstacle {
            log.at_boundary.push(log.deflections.len() as u32);
        }
        // Two legs part at the speed of the kick between them, going back in time.
        let own =
            [now, 0.0].map(|from| (velocity.abs().element_sum() * (time - from).abs()) as f32);
        let earlier = log.history(&before).next().map_or([0.0; 2], |(last, _)| last.deviations);
        let deviations =
            [own[0] + if before.since > now { earlier[0] } else { 0.0 }, own[1] + earlier[1]];
        log.deflections.push(Deflection {
            before,
            time,
            ball: ball as u32,
            obstacle: Some(obstacle),
            kick: velocity,
            deviations,
        });
        if self.span.settings.has_friction() {
            log.spin_gains.push(log.spin_gain(&before) + kick.spin);
        }
        let leg = Leg {
            origin: before.origin - velocity * time,
            velocity: before.velocity + velocity,
            since: time,
            deflection: log.deflections.len() as u32,
            impacts: before.impacts.saturating_add(kick.counts.into()),
            hit_wall: before.hit_wall | matches!(obstacle, Obstacle::Boundary(Surface::Wall(_))),
            ..before
        };
        // A merge may be followed by another, for which the proxy must cover every leg.
        self.set_last_leg(ball, leg, deviations[usize::from(self.regions.len() > 1)]);
        self.scratch.deflected.push(ball as u32);
    }

    /// Makes `leg` the last of `ball`'s path, with a proxy that is wider by `deviation`.
    #[inline(always)]
    fn set_last_leg(&mut self, ball: usize, leg: Leg, deviation: f32) {
        let version = self.leg(ball).version.wrapping_add(1);
        self.legs[ball - self.balls.start] = Leg { version, ..leg };

        let start = &self.bodies[ball];
        let band = self.band_of(ball);
        let BandPaths { proxies, max_travel, .. } = &mut self.bands[band];
        proxies.set(ball, leg.proxy(start.radius + f64::from(deviation)));

        let travel = (leg.at(self.span.duration) - start.position).abs().as_vec2();
        let level =
            self.regions[band].levels.iter().filter(|level| level.balls.end <= ball).count();
        let max_travel = &mut max_travel[level];
        if travel.x > *max_travel || travel.y > *max_travel {
            *max_travel = travel.max_element();
        }
    }

    /// Undoes the impacts of `ball` after `time`, and all that followed from them.
    #[inline(always)]
    pub fn roll_back(&mut self, ball: usize, time: f64) {
        if self.leg(ball).since > time {
            self.undo_from(ball, time.next_up());
        }
    }

    #[cold]
    fn undo_from(&mut self, ball: usize, time: f64) {
        let mut pending = vec![(ball, time)];
        while let Some((ball, time)) = pending.pop() {
            while self.leg(ball).deflection > 0 && self.leg(ball).since >= time {
                let (Leg { deflection, since, .. }, band) = (*self.leg(ball), self.band_of(ball));
                let log = &mut self.bands[band].log;
                let deflection = &mut log.deflections[deflection as usize - 1];
                if let Some(Obstacle::Ball(other)) = deflection.obstacle.take() {
                    pending.push((other as usize, since));
                    log.undone_at_ball += 1;
                }
                let before = deflection.before;
                let deviation =
                    log.history(&before).next().map_or(0.0, |(last, _)| last.deviations[1]);
                self.set_last_leg(ball, before, deviation);
                self.scratch.undone.push(ball as u32);
            }
        }
    }
}
