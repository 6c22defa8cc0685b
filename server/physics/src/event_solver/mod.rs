//! Event-driven motion of free balls: exact parabolas, and each impact at its time of impact.
//!
//! Nothing overlaps or tunnels, and elastic impacts keep energy to rounding. The bands are played
//! in parallel, each blind to the others. They are then merged in pairs, up the tree that cut them.
//! Each merge plays the impacts across one *seam*, and rolls back whatever they contradict.
//!
//! A ball that starts a lasting contact is handed over: the contact solver redoes its span.

mod advance;
mod event_queue;
mod history;
mod play;
mod predict;
mod timeline;
mod trajectory;

use std::cell::Cell;

use glam::DVec2;

use self::{
    advance::{BandMotion, Paths},
    timeline::{BandPaths, Scratch, Timeline},
    trajectory::{Deflection, Leg, Obstacle},
};
use crate::{
    body::{Body, BodyStore},
    boundary::{PerWall, add_per_wall},
    broad_phase::grid::split_by,
    buffer::{fit, take_front},
    span::{Abort, Span},
    stage::{Profiler, Stage},
    tolerances::{MAX_IMPACTS, SPAN_DEFLECTIONS, SPAN_HEADROOM, SPARE_DEFLECTIONS},
};

thread_local! {
    /// A thread uses the same memory for one pass after another, so it stays in the cache.
    static SCRATCH: Cell<Scratch> = Cell::default();
}

/// The paths of the ballistic balls through one span, in cell order. Nothing in it outlasts the span.
#[derive(Default)]
pub struct EventSolver {
    legs: Vec<Leg>,
    /// Marks the balls that it can't take through the span.
    pub needs_contacts: Vec<bool>,
    bands: Vec<BandPaths>,
}

/// One ball's side of an impact with another.
#[derive(Clone, Copy)]
pub struct Bounce {
    pub ball: usize,
    pub other: usize,
    pub time: f64,
    /// The ball's velocity afterwards, in the falling frame.
    pub velocity: DVec2,
}

impl EventSolver {
    /// Forgets the last span, whose indices a sort makes meaningless.
    pub fn clear(&mut self) {
        self.bands.iter_mut().for_each(BandPaths::clear);
    }

    /// Works out the path of every free ball, and moves none. Returns how many times longer the
    /// span could have been, with a margin.
    pub fn plan(
        &mut self,
        span: &Span,
        store: &BodyStore,
        profile: Profiler,
    ) -> Result<f64, Abort> {
        let (balls, bands) = (span.grid.free_len(), span.grid.free().len());
        fit(&mut self.legs, balls);
        fit(&mut self.needs_contacts, balls);
        self.bands.resize_with(bands, BandPaths::default);
        let mut usage = 0.0_f64;
        for merges in 0..=bands.ilog2() {
            self.play_passes(span, store, 1 << merges);
            profile(if merges == 0 { Stage::Events } else { Stage::Seams });
            let in_all = self.deflections() as f64
                / (2 * MAX_IMPACTS[0] * balls + 2 * MAX_IMPACTS[1]) as f64;
            usage = self.bands.iter().map(|band| band.usage).fold(usage.max(in_all), f64::max);
            if usage > 1.0 && span.may_shorten {
                return Err(Abort::TooLong);
            }
        }
        self.look_for_sleepers(span, store)?;
        // With many legs to each path, the seams would cost far more than the bands.
        let seams = if bands > 1 {
            SPAN_DEFLECTIONS * (balls as f64) + SPARE_DEFLECTIONS
        } else {
            f64::MAX
        };
        Ok((SPAN_HEADROOM[0] / usage).min(seams / self.deflections() as f64))
    }

    /// Plays each run of `width` bands: from the start if it is one band, and else at its seam.
    fn play_passes(&mut self, span: &Span, store: &BodyStore, width: usize) {
        let (mut legs, mut needs_contacts) = (&mut self.legs[..], &mut self.needs_contacts[..]);
        let runs = span.grid.free().chunks(width).zip(self.bands.chunks_mut(width));
        let jobs = runs.map(|(regions, bands)| {
            let balls = regions[0].balls.start..regions[width - 1].balls.end;
            let own =
                (take_front(&mut legs, balls.len()), take_front(&mut needs_contacts, balls.len()));
            (balls, regions, bands, own)
        });
        let jobs = jobs.filter(|(balls, ..)| !balls.is_empty());
        span.workers.each(jobs, |(balls, regions, bands, (legs, needs_contacts))| {
            let (BodyStore { bodies, rotations }, mut scratch) = (store, SCRATCH.take());
            scratch.queue.start(width > 1, span.duration);
            let mut timeline = Timeline {
                span,
                bodies,
                rotations,
                balls,
                regions,
                bands,
                legs,
                needs_contacts,
                scratch: &mut scratch,
            };
            if width == 1 {
                timeline.start_paths();
            } else {
                timeline.predict_across_seam();
            }
            timeline.play();
            if width == 1 && span.grid.free().len() > 1 {
                timeline.cover_all_legs();
            }
            SCRATCH.set(scratch);
        });
    }

    /// Fails if a path runs into a sleeping ball.
    fn look_for_sleepers(&mut self, span: &Span, store: &BodyStore) -> Result<(), Abort> {
        let (gravity, legs) = (span.settings.gravity, &self.legs);
        let fall = gravity.length() * span.duration * span.duration / 2.0;
        // A parabola strays from its chord by a quarter of its fall.
        let (sag, margin) = (fall / 4.0, (fall + fall / 4.0) as f32);
        let jobs = span.grid.free().iter().zip(&mut self.bands).filter(|(region, band)| {
            span.sleepers.are_near(region.bounds(&band.max_travel).grown(margin))
        });
        span.workers.each(jobs, |(region, BandPaths { log, reached, max_travel, .. })| {
            let mut balls = Vec::new();
            for (level, travel) in region.levels.iter().zip(max_travel) {
                span.sleepers.list_near((region, level), *travel + margin, &mut balls);
            }
            for ball in balls.into_iter().map(|ball| ball as usize) {
                let earlier = log.history(&legs[ball]).map(|(own, _)| (&own.before, own.time));
                for (leg, until) in earlier.chain([(&legs[ball], span.duration)]) {
                    let ends = [leg.since, until].map(|time| leg.parabola(gravity, time).position);
                    span.sleepers.swept_by(ends, store.bodies[ball].radius + sag, reached);
                }
            }
        });
        Abort::if_reached(self.bands.iter().flat_map(|band| &band.reached).copied())
    }

    /// Moves each free ball to the end of its path, and adds what the walls took to `wall_impulse`.
    /// Returns the farthest that a ball moved along an axis, or `None` if all are still.
    pub fn advance(
        &self,
        span: &Span,
        store: &mut BodyStore,
        wall_impulse: &mut PerWall,
    ) -> Option<f64> {
        let regions = span.grid.free();
        let mut motions = vec![BandMotion::default(); regions.len()];
        let own = split_by(regions, &mut store.bodies).zip(split_by(regions, &mut store.rotations));
        let jobs = own.zip(regions.iter().zip(&self.bands)).zip(&mut motions);
        span.workers.each(jobs, |(((bodies, rotations), (region, band)), motion)| {
            let (legs, needs_contacts) =
                (&self.legs[region.balls.clone()], &self.needs_contacts[region.balls.clone()]);
            *motion =
                Paths { legs, needs_contacts, log: &band.log }.advance(span, bodies, rotations);
        });
        motions.iter().for_each(|motion| add_per_wall(wall_impulse, motion.wall_impulse, 1.0));
        motions.iter().filter_map(|motion| motion.farthest).reduce(f64::max)
    }

    /// How many times balls changed course.
    pub fn deflections(&self) -> usize {
        self.bands.iter().map(|band| band.log.deflections.len()).sum()
    }

    /// Where a ballistic `body` with this `index` is planned to be at `time`, in the falling frame.
    /// It is a guess if the ball bounces both before and after that.
    #[inline]
    pub fn position_at(&self, (index, body): (usize, &Body), time: f64) -> DVec2 {
        let last = &self.legs[index];
        if last.since <= time { last.at(time) } else { body.position + body.velocity * time }
    }

    /// The bounces of all the balls of a `band`.
    pub fn bounces(&self, band: usize) -> impl Iterator<Item = Bounce> {
        self.bands[band].log.deflections.iter().filter_map(bounce)
    }

    /// The bounces of one `ball` of a `band`.
    pub fn bounces_of(&self, band: usize, ball: usize) -> impl Iterator<Item = Bounce> {
        self.bands[band].log.history(&self.legs[ball]).filter_map(|(own, _)| bounce(own))
    }
}

#[inline]
fn bounce(deflection: &Deflection) -> Option<Bounce> {
    let Obstacle::Ball(other) = deflection.obstacle? else { return None };
    let velocity = deflection.before.velocity + deflection.kick;
    Some(Bounce {
        ball: deflection.ball as usize,
        other: other as usize,
        time: deflection.time,
        velocity,
    })
}
