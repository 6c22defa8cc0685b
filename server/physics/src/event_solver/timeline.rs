//! The paths of some balls through a span, and the ways to change them and to take a change back.
//!
//! Predictions are cheaper in bulk, so they wait until a bucket of events has been played. A ball
//! may therefore already have a future when an earlier impact comes to light, as it may after a
//! pass that didn't see all of its neighbours. That future is then rolled back, as in Time Warp.

use std::ops::Range;

use glam::DVec2;

use super::{
    event_queue::{Event, EventQueue},
    trajectory::{Deflection, Leg, Log, Obstacle},
};
use crate::{
    body::{Body, Rotation},
    boundary::Surface,
    broad_phase::{
        grid::{CLASSES, Level},
        pair_finder::PairFinder,
        proxies::Columns,
    },
    span::Span,
};

/// The working memory of one pass.
#[derive(Default)]
#[repr(align(128))] // Threads slow each other down if they write to one cache line.
pub struct Scratch {
    pub queue: EventQueue,
    /// The balls that have started a new leg since they last predicted.
    pub deflected: Vec<u32>,
    /// The balls that have gone back to an earlier leg since they last predicted.
    pub undone: Vec<u32>,
    /// For each deflected ball, a ball that it is known to be leaving, or else itself.
    pub partners: Vec<u32>,
    pub finder: PairFinder,
    /// The times of impact of the pairs that were last found.
    pub times: Vec<(f64, u32, u32)>,
    /// For each level of the pass, the farthest that any ball gets from its start, along an axis.
    pub max_travel: [f32; CLASSES],
    /// The share of its budget that the pass used. Past 1, it left impacts unplayed.
    pub usage: f64,
}

/// One pass over consecutive balls. `legs` and `needs_contacts` are indexed from the first of them.
pub struct Timeline<'a, 'b> {
    pub span: &'a Span<'a>,
    pub bodies: &'a [Body],
    pub rotations: &'a [Rotation],
    pub balls: Range<usize>,
    pub levels: &'a [Level],
    pub legs: &'a mut [Leg],
    /// Marks the balls that the contact solver must move. Whatever hits one is marked too.
    pub needs_contacts: &'a mut [bool],
    pub proxies: &'a mut Columns<&'b mut [f32]>,
    /// One log for each band of the pass.
    pub logs: &'a mut [Log],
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

impl Timeline<'_, '_> {
    #[inline(always)]
    pub fn leg(&self, ball: usize) -> &Leg {
        &self.legs[ball - self.balls.start]
    }

    #[inline(always)]
    pub fn log_of(&self, ball: usize) -> usize {
        if self.logs.len() == 1 { 0 } else { Log::index(ball, self.levels) }
    }

    /// The deflection that began `leg` of `ball`, which must not be its first.
    #[inline(always)]
    pub fn start_of(&self, ball: usize, leg: &Leg) -> &Deflection {
        &self.logs[self.log_of(ball)].deflections[leg.deflection as usize - 1]
    }

    /// The spin of `ball` on its last leg.
    pub fn spin(&self, ball: usize) -> f64 {
        let kicks = self.logs[self.log_of(ball)].history(self.leg(ball)).map(|(_, kick)| kick);
        self.rotations.get(ball).map_or(0.0, |start| start.spin + kicks.sum::<f64>())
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
        let log = &mut self.logs[self.log_of(ball)];
        log.deflections.push(Deflection {
            before,
            time,
            ball: ball as u32,
            obstacle: Some(obstacle),
            kick: velocity,
        });
        if self.span.settings.has_friction() {
            log.spin_kicks.push(kick.spin);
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
        self.set_last_leg(ball, leg, now);
        self.scratch.deflected.push(ball as u32);
    }

    /// Makes `leg` the last of `ball`'s path, with a proxy that covers the others from `now` on.
    #[inline(always)]
    fn set_last_leg(&mut self, ball: usize, leg: Leg, now: f64) {
        let version = self.leg(ball).version.wrapping_add(1);
        self.legs[ball - self.balls.start] = Leg { version, ..leg };

        let start = &self.bodies[ball];
        let (mut deviation, mut earlier) = (0.0, &leg);
        while earlier.since > now {
            let deflection = self.start_of(ball, earlier);
            (deviation, earlier) = (deviation + deflection.deviation(now), &deflection.before);
        }
        self.proxies.set(ball, leg.proxy(start.radius + deviation));

        let travel = (leg.at(self.span.duration) - start.position).abs().as_vec2();
        let level = self.levels.iter().filter(|level| level.balls.end <= ball).count();
        let max_travel = &mut self.scratch.max_travel[level];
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
                let (Leg { deflection, since, .. }, log) = (*self.leg(ball), self.log_of(ball));
                let deflection = &mut self.logs[log].deflections[deflection as usize - 1];
                if let Some(Obstacle::Ball(other)) = deflection.obstacle.take() {
                    pending.push((other as usize, since));
                }
                let before = deflection.before;
                self.set_last_leg(ball, before, 0.0);
                self.scratch.undone.push(ball as u32);
            }
        }
    }
}
