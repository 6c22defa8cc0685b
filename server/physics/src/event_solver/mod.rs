//! Event-driven motion of free balls: exact parabolas, and each impact at its time of impact.
//!
//! Nothing overlaps or tunnels, and elastic impacts keep energy to rounding. The bands of the
//! grid's main level are played in parallel, each blind to the others. One last pass then plays
//! what they missed, at the seams and with the other levels, and rolls back whatever that
//! contradicts.
//!
//! A ball that starts a lasting contact is handed over: the contact solver redoes its span.

mod event_queue;
mod play;
mod predict;
mod timeline;
mod trajectory;

use glam::{DVec2, Vec2Swizzles, Vec4};

use self::{
    predict::Scope,
    timeline::{Scratch, Timeline},
    trajectory::{Leg, Log, Obstacle},
};
use crate::{
    ball::capped_spin,
    body::{Body, BodyStore, Mode, Rotation},
    boundary::{PerWall, Surface, WALL_NORMALS, add_per_wall},
    broad_phase::proxies::{Columns, Proxies},
    buffer::{fit, optional_chunks},
    span::{Span, TooLong},
    tolerances::SPAN_HEADROOM,
    workers::band_len,
};

/// The paths of the balls through one span, in cell order. Nothing in it outlasts the span.
#[derive(Default)]
pub struct EventSolver {
    legs: Vec<Leg>,
    /// Marks the balls that it can't take through the span, among them all that weren't ballistic.
    pub needs_contacts: Vec<bool>,
    logs: Vec<Log>,
    band_scratch: Vec<Scratch>,
    seam_scratch: Scratch,
}

/// What came of moving the balls of one band.
#[derive(Clone, Copy, Default)]
struct BandMotion {
    /// The farthest that a ball moved along an axis, unless all are still.
    farthest: Option<f64>,
    wall_impulse: PerWall,
}

impl EventSolver {
    /// Works out the path of every free ball, and moves none. Returns how many times longer the
    /// span could have been, with a margin.
    pub fn plan(
        &mut self,
        span: &Span,
        store: &BodyStore,
        proxies: &mut Proxies,
    ) -> Result<f64, TooLong> {
        fit(&mut self.legs, store.len());
        fit(&mut self.needs_contacts, store.len());
        self.logs.iter_mut().for_each(Log::clear);
        let main = span.grid.levels.last().filter(|_| span.grid.modes.of(Mode::Ballistic) > 0);
        let Some(main) = main else {
            self.needs_contacts.fill(true);
            return Ok(f64::INFINITY);
        };
        let (mut proxies, others) =
            (proxies.resize(store.len()), &store.bodies[..main.balls.start]);
        start_paths(span, 0, others, &mut self.legs, &mut self.needs_contacts, &mut proxies);
        let check =
            |usage: f64| if usage > 1.0 && span.may_shorten { Err(TooLong) } else { Ok(usage) };
        let in_bands = check(self.play_bands(span, store, &mut proxies))?;
        let in_seams = check(self.play_seams(span, store, &mut proxies))?;
        Ok(SPAN_HEADROOM[0] / in_bands.max(in_seams))
    }

    /// Returns the greatest share of its budget that a band used.
    fn play_bands(
        &mut self,
        span: &Span,
        store: &BodyStore,
        proxies: &mut Columns<&mut [f32]>,
    ) -> f64 {
        let BodyStore { bodies, rotations, .. } = store;
        let levels = &span.grid.levels[span.grid.levels.len() - 1..];
        let (main, len) = (levels[0].balls.clone(), levels[0].band_len);
        self.logs.resize_with(main.len().div_ceil(len), Log::default);
        self.band_scratch.resize_with(self.logs.len(), Scratch::default);

        let jobs = (main.clone().step_by(len).zip(proxies.bands(main.clone(), len)))
            .zip(self.legs[main.clone()].chunks_mut(len))
            .zip(self.needs_contacts[main].chunks_mut(len))
            .zip(self.logs.iter_mut().zip(&mut self.band_scratch));
        span.workers.each(
            jobs,
            |((((first, mut proxies), legs), needs_contacts), (log, scratch))| {
                let (balls, proxies) = (first..first + legs.len(), &mut proxies);
                let own =
                    start_paths(span, first, &bodies[balls.clone()], legs, needs_contacts, proxies);
                // Of two free balls in different bands, the one that goes farther finds the other.
                let all_ballistic = span.grid.modes.all_ballistic();
                scratch.max_travel[0] =
                    if all_ballistic { own } else { max_travel(span, levels[0].speed) };
                scratch.finder.clipped.clear();
                // The log moves to this thread, or its length would share a cache line with the
                // next.
                let logs = &mut [std::mem::take(log)];
                let mut timeline = Timeline {
                    span,
                    bodies,
                    rotations,
                    balls,
                    levels,
                    legs,
                    needs_contacts,
                    proxies,
                    logs,
                    scratch,
                };
                timeline.predict_first();
                timeline.play();
                *log = std::mem::take(&mut logs[0]);
                // The last pass starts from the beginning, so proxies have to cover all their legs.
                for deflection in &log.deflections {
                    proxies.widen(deflection.ball as usize, deflection.deviation(0.0) as f32);
                }
            },
        );
        self.band_scratch.iter().map(|scratch| scratch.usage).fold(0.0, f64::max)
    }

    /// Returns the share of its budget that the pass used.
    fn play_seams(
        &mut self,
        span: &Span,
        store: &BodyStore,
        proxies: &mut Columns<&mut [f32]>,
    ) -> f64 {
        let levels = &span.grid.levels[..];
        let main = &levels[levels.len() - 1].balls;
        let mut unseen: Vec<_> = (0..main.start as u32).collect();
        unseen.extend(self.band_scratch.iter().flat_map(|scratch| &scratch.finder.clipped));
        unseen.sort_unstable();
        unseen.dedup();

        for (own, level) in self.seam_scratch.max_travel.iter_mut().zip(levels) {
            *own = max_travel(span, level.speed);
        }
        self.seam_scratch.max_travel[levels.len() - 1] =
            self.band_scratch.iter().map(|scratch| scratch.max_travel[0]).fold(0.0, f32::max);

        let mut timeline = Timeline {
            span,
            bodies: &store.bodies,
            rotations: &store.rotations,
            balls: 0..store.len(),
            levels,
            legs: &mut self.legs,
            needs_contacts: &mut self.needs_contacts,
            proxies,
            logs: &mut self.logs,
            scratch: &mut self.seam_scratch,
        };
        timeline.predict(&unseen, 0.0, Scope::Seams);
        timeline.play();
        self.seam_scratch.usage
    }

    /// How many times balls changed course.
    pub fn deflections(&self) -> usize {
        self.logs.iter().map(|log| log.deflections.len()).sum()
    }

    /// Each impact between two balls: one ball, the other, and the first one's velocity afterwards.
    pub fn impacts(&self) -> impl Iterator<Item = (usize, usize, DVec2)> {
        self.logs.iter().flat_map(|log| &log.deflections).filter_map(|deflection| {
            let Obstacle::Ball(other) = deflection.obstacle? else { return None };
            Some((
                deflection.ball as usize,
                other as usize,
                deflection.before.velocity + deflection.kick,
            ))
        })
    }

    /// Moves each free ball to the end of its path, and adds what the walls took to `wall_impulse`.
    /// Returns the farthest that a ball moved along an axis, or `None` if all are still.
    pub fn advance(
        &self,
        span: &Span,
        store: &mut BodyStore,
        wall_impulse: &mut PerWall,
    ) -> Option<f64> {
        let len = band_len(store.len());
        let mut motions = vec![BandMotion::default(); store.len().div_ceil(len)];
        let jobs = (store.bodies.chunks_mut(len).zip(optional_chunks(&mut store.rotations, len)))
            .zip((0..).step_by(len).zip(&mut motions));
        span.workers.each(jobs, |((bodies, rotations), (first, motion))| {
            *motion = self.advance_bodies(span, bodies, first);
            if self.advance_rotations(span, bodies, rotations, first) {
                motion.farthest.get_or_insert(0.0);
            }
        });
        motions.iter().for_each(|motion| add_per_wall(wall_impulse, motion.wall_impulse, 1.0));
        motions.iter().filter_map(|motion| motion.farthest).reduce(f64::max)
    }

    /// The free balls from index `first` on, each with its own one of `items` and its last leg.
    #[inline]
    fn free<T>(
        &self,
        first: usize,
        items: impl Iterator<Item = T>,
    ) -> impl Iterator<Item = (usize, T, &Leg)> {
        let paths = self.legs[first..].iter().zip(&self.needs_contacts[first..]).zip(first..);
        items.zip(paths).filter_map(|(item, ((leg, &handed_over), index))| {
            (!handed_over).then_some((index, item, leg))
        })
    }

    fn advance_bodies(&self, span: &Span, bodies: &mut [Body], first: usize) -> BandMotion {
        let (mut shift, mut moving, mut wall_impulse) = (Vec4::ZERO, false, PerWall::default());
        for (index, body, leg) in self.free(first, bodies.iter_mut()) {
            let start = *body;
            leg.finish(body, span);
            body.activity = u16::MAX;
            shift = shift.max((body.position - start.position).as_vec2().xyxy().abs());
            moving |= (start.velocity.abs() + body.velocity.abs()).element_sum() > 0.0;
            if leg.hit_wall {
                for (deflection, _) in self.logs[Log::index(index, &span.grid.levels)].history(leg)
                {
                    if let Some(Obstacle::Boundary(Surface::Wall(wall))) = deflection.obstacle {
                        let wall = usize::from(wall);
                        wall_impulse[wall] += start.mass * deflection.kick.dot(WALL_NORMALS[wall]);
                    }
                }
            }
        }
        BandMotion { farthest: moving.then_some(shift.max_element().into()), wall_impulse }
    }

    /// Says whether any of the balls is spinning.
    fn advance_rotations(
        &self,
        span: &Span,
        bodies: &[Body],
        rotations: &mut [Rotation],
        first: usize,
    ) -> bool {
        let mut spinning = false;
        for (index, (rotation, body), leg) in self.free(first, rotations.iter_mut().zip(bodies)) {
            rotation.angle += rotation.spin * span.duration;
            if leg.deflection > 0 && span.settings.has_friction() {
                for (deflection, kick) in
                    self.logs[Log::index(index, &span.grid.levels)].history(leg)
                {
                    rotation.angle += kick * (span.duration - deflection.time);
                    rotation.spin += kick;
                }
                rotation.spin = capped_spin(rotation.spin, body.radius);
            }
            spinning |= rotation.spin != 0.0;
        }
        spinning
    }
}

/// How far a first leg can go, for a ball no faster than `speed`.
fn max_travel(span: &Span, speed: f32) -> f32 {
    let fall = span.settings.gravity.length() * span.duration * 0.5;
    (speed + fall as f32) * span.duration as f32
}

/// Starts the paths of `bodies`, which begin at index `first`. Returns how far any goes along an
/// axis.
fn start_paths(
    span: &Span,
    first: usize,
    bodies: &[Body],
    legs: &mut [Leg],
    needs_contacts: &mut [bool],
    proxies: &mut Columns<&mut [f32]>,
) -> f32 {
    let mut fastest = Vec4::ZERO;
    for (index, ((body, leg), needs_contacts)) in
        bodies.iter().zip(legs).zip(needs_contacts).enumerate()
    {
        *leg = Leg::first(body, span);
        *needs_contacts = body.mode != Mode::Ballistic;
        proxies.set(first + index, leg.proxy(body.radius));
        fastest = fastest.max(leg.velocity.as_vec2().xyxy().abs());
    }
    fastest.max_element() * span.duration as f32
}
