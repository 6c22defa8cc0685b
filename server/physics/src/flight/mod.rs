//! Balls in flight: exact parabolas, and each impact at its exact time.
//!
//! Nothing overlaps or tunnels, and elastic impacts keep energy to rounding. Bands of the grid's
//! main level are played in parallel, each blind to the others. One last pass then plays what they
//! missed, at the seams and with the other levels, and undoes whatever that contradicts.
//!
//! A ball that starts a lasting contact is *grounded*: the crowd solver redoes its span.

mod timeline;
mod track;

use glam::{DVec2, Vec2Swizzles, Vec4};

use crate::{
    ball::{Body, Phase},
    buffer::fit,
    discs::{Columns, Discs},
    enclosure::PerWall,
    grid::Level,
    span::Span,
    workers::band_len,
};
use timeline::{Agenda, Look, Timeline};
use track::{Leg, Obstacle, Turn};

/// The paths of the balls through one span, in cell order.
#[derive(Default)]
pub struct Flight {
    legs: Vec<Leg>,
    /// Balls that can't finish the span in flight, among them all that didn't start it so.
    pub grounded: Vec<bool>,
    logs: Vec<Vec<Turn>>,
    agendas: Vec<Agenda>,
    last_agenda: Agenda,
}

impl Flight {
    /// Works out the path of every flying ball, and moves none.
    pub fn plan(&mut self, span: &Span, bodies: &[Body], discs: &mut Discs) {
        fit(&mut self.legs, bodies.len());
        fit(&mut self.grounded, bodies.len());
        self.logs.iter_mut().for_each(Vec::clear);
        let Some(main) = span.grid.levels.last() else { return };
        if span.grid.census.of(Phase::Flying) == 0 {
            return self.grounded.fill(true);
        }
        let mut discs = discs.resize(bodies.len());
        let others = ..main.balls.start;
        launch(span, 0, &bodies[others], &mut self.legs, &mut self.grounded, &mut discs);
        self.play_bands(span, bodies, &mut discs);
        self.play_seams(span, bodies, &mut discs);
    }

    fn play_bands(&mut self, span: &Span, bodies: &[Body], discs: &mut Columns<&mut [f32]>) {
        let levels = &span.grid.levels[span.grid.levels.len() - 1..];
        let (main, len) = (levels[0].balls.clone(), levels[0].band_len);
        self.logs.resize_with(main.len().div_ceil(len), Vec::new);
        self.agendas.resize_with(self.logs.len(), Agenda::default);

        let jobs = (main.clone().step_by(len).zip(discs.bands(main.clone(), len)))
            .zip(self.legs[main.clone()].chunks_mut(len))
            .zip(self.grounded[main].chunks_mut(len))
            .zip(self.logs.iter_mut().zip(&mut self.agendas));
        span.workers.each(jobs, |((((first, mut discs), legs), grounded), (log, agenda))| {
            let (balls, discs) = (first..first + legs.len(), &mut discs);
            let own = launch(span, first, &bodies[balls.clone()], legs, grounded, discs);
            // Of two flying balls in different bands, the one that goes farther finds the other.
            let all_fly = span.grid.census.all_fly();
            agenda.roaming[0] = if all_fly { own } else { roaming(span, levels[0].speed) };
            agenda.sieve.cut_short.clear();
            // The log moves to this thread, or its length would share a cache line with the next.
            let logs = &mut [std::mem::take(log)];
            let mut timeline =
                Timeline { span, bodies, balls, levels, legs, grounded, discs, logs, agenda };
            timeline.predict_first();
            timeline.play();
            *log = std::mem::take(&mut logs[0]);
            // The last pass starts from the beginning, so discs have to cover all their legs.
            log.iter().for_each(|turn| discs.widen(turn.ball as usize, turn.swerve(0.0) as f32));
        });
    }

    fn play_seams(&mut self, span: &Span, bodies: &[Body], discs: &mut Columns<&mut [f32]>) {
        let levels = &span.grid.levels[..];
        let main = &levels[levels.len() - 1].balls;
        let mut unseen: Vec<_> = (0..main.start as u32).collect();
        unseen.extend(self.agendas.iter().flat_map(|agenda| &agenda.sieve.cut_short));
        unseen.sort_unstable();
        unseen.dedup();

        for (own, level) in self.last_agenda.roaming.iter_mut().zip(levels) {
            *own = roaming(span, level.speed);
        }
        self.last_agenda.roaming[levels.len() - 1] = self.main_roaming();

        let mut timeline = Timeline {
            span,
            bodies,
            balls: 0..bodies.len(),
            levels,
            legs: &mut self.legs,
            grounded: &mut self.grounded,
            discs,
            logs: &mut self.logs,
            agenda: &mut self.last_agenda,
        };
        timeline.predict(&unseen, 0.0, Look::Across);
        timeline.play();
    }

    fn main_roaming(&self) -> f32 {
        self.agendas.iter().map(|agenda| agenda.roaming[0]).fold(0.0, f32::max)
    }

    /// How many times balls changed course.
    pub fn turns(&self) -> usize {
        self.logs.iter().map(Vec::len).sum()
    }

    /// Each impact between two balls: one ball, the other, and the first one's velocity afterwards.
    pub fn collisions(&self) -> impl Iterator<Item = (usize, usize, DVec2)> {
        self.logs.iter().flatten().filter_map(|turn| match turn.obstacle? {
            Obstacle::Ball(other) => {
                Some((turn.ball as usize, other as usize, turn.before.velocity + turn.kick))
            }
            Obstacle::Wall(_) | Obstacle::Terrain => None,
        })
    }

    /// Moves each ball that isn't grounded to the end of its path, and adds what the walls took to
    /// `impulse`. Returns the farthest that a ball moved along an axis, or `None` if all are still.
    pub fn finish(&self, span: &Span, bodies: &mut [Body], impulse: &mut PerWall) -> Option<f64> {
        let len = band_len(bodies.len());
        let mut landings = vec![Landing::default(); bodies.len().div_ceil(len)];
        let jobs = bodies.chunks_mut(len).zip((0..).step_by(len)).zip(&mut landings);
        span.workers
            .each(jobs, |((bodies, first), landing)| *landing = self.land(span, bodies, first));
        for landing in &landings {
            impulse.iter_mut().zip(landing.impulse).for_each(|(all, part)| *all += part);
        }
        landings.iter().filter_map(|landing| landing.farthest).reduce(f64::max)
    }

    /// The same for `bodies` that begin at index `first`.
    fn land(&self, span: &Span, bodies: &mut [Body], first: usize) -> Landing {
        let (mut shift, mut moving, mut impulse) = (Vec4::ZERO, false, PerWall::default());
        let paths = self.legs[first..].iter().zip(&self.grounded[first..]).zip(first..);
        for (body, ((leg, _), index)) in bodies.iter_mut().zip(paths).filter(|x| !x.1.0.1) {
            let start = body.ball;
            leg.finish(&mut body.ball, span);
            body.unrest = u16::MAX;
            shift = shift.max((body.ball.position - start.position).as_vec2().xyxy().abs());
            moving |= (start.velocity.abs() + body.ball.velocity.abs()).element_sum() > 0.0;
            if leg.hit_wall {
                let log = &self.logs[log_of(index, &span.grid.levels)];
                for turn in leg.turns(log) {
                    if let Some(Obstacle::Wall(wall)) = turn.obstacle {
                        impulse[usize::from(wall)] += start.mass * turn.kick.length();
                    }
                }
            }
        }
        Landing { farthest: moving.then_some(shift.max_element().into()), impulse }
    }
}

/// What came of the flights of one band.
#[derive(Clone, Copy, Default)]
struct Landing {
    farthest: Option<f64>,
    impulse: PerWall,
}

/// Which log has the turns of `ball`: that of its band of the main level, or else the first.
fn log_of(ball: usize, levels: &[Level]) -> usize {
    levels.last().map_or(0, |main| ball.saturating_sub(main.balls.start) / main.band_len)
}

/// How far a first leg can go, for a ball no faster than `speed`.
fn roaming(span: &Span, speed: f32) -> f32 {
    let fall = span.settings.gravity.length() * span.duration * 0.5;
    (speed + fall as f32) * span.duration as f32
}

/// Starts the paths of `bodies`, which begin at index `first`. Returns how far any goes along an
/// axis.
fn launch(
    span: &Span,
    first: usize,
    bodies: &[Body],
    legs: &mut [Leg],
    grounded: &mut [bool],
    discs: &mut Columns<&mut [f32]>,
) -> f32 {
    let mut fastest = Vec4::ZERO;
    for (index, ((body, leg), grounded)) in bodies.iter().zip(legs).zip(grounded).enumerate() {
        *leg = Leg::first(body, span);
        *grounded = body.phase != Phase::Flying;
        discs.set(first + index, leg.disc(body.ball.radius));
        fastest = fastest.max(leg.velocity.as_vec2().xyxy().abs());
    }
    fastest.max_element() * span.duration as f32
}
