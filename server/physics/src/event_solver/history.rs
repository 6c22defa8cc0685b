//! Reads what became of the free balls in a span out of the event solver's logs.

use glam::DVec2;

use super::{
    EventSolver,
    trajectory::{Deflection, Leg, Log, Obstacle},
};
use crate::{
    body::Body,
    boundary::Surface,
    broad_phase::grid::region_of,
    event::Event,
    parts::zone::Piece,
    span::{Abort, Span},
    tolerances::{RATTLE_IMPACTS, RATTLE_LOSS, RATTLE_RATE, ROUNDING_OVERLAP},
};

impl EventSolver {
    fn logs(&self) -> impl Iterator<Item = &Log> {
        self.bands.iter().map(|band| &band.log)
    }

    /// Whether it moved the ball at `index`.
    #[inline]
    pub fn has_moved(&self, index: usize) -> bool {
        self.needs_contacts.get(index) == Some(&false)
    }

    /// The deflections that stand, with what each ball hit.
    fn standing<'a>(
        &'a self,
        deflections: impl Iterator<Item = &'a Deflection>,
    ) -> impl Iterator<Item = (&'a Deflection, Obstacle)> {
        let free = deflections.filter(|deflection| !self.needs_contacts[deflection.ball as usize]);
        free.filter_map(|deflection| Some((deflection, deflection.obstacle?)))
    }

    fn all_standing(&self) -> impl Iterator<Item = (&Deflection, Obstacle)> {
        self.standing(self.logs().flat_map(|log| &log.deflections))
    }

    /// How many impacts there were between two free balls. If `any_handed_over`, the logs have to
    /// be read, as some of their impacts were left to the contact solver.
    pub fn count_impacts(&self, any_handed_over: bool) -> usize {
        let sides = if any_handed_over {
            self.all_standing()
                .filter(|(_, obstacle)| matches!(obstacle, Obstacle::Ball(_)))
                .count()
        } else {
            let sides =
                |log: &Log| log.deflections.len() - log.at_boundary.len() - log.undone_at_ball;
            self.logs().map(sides).sum()
        };
        sides / 2
    }

    /// The deflections at capsules, each with the capsule's index.
    fn at_capsules(&self) -> impl Iterator<Item = (usize, &Deflection)> {
        let at_boundary = self
            .logs()
            .flat_map(|log| log.at_boundary.iter().map(|&at| &log.deflections[at as usize]));
        self.standing(at_boundary).filter_map(|(deflection, obstacle)| {
            let Obstacle::Boundary(Surface::Capsule(index)) = obstacle else { return None };
            Some((index.into(), deflection))
        })
    }

    /// For each impact with a capsule: its index, and the impulse that it took.
    pub fn capsule_impulses(&self, bodies: &[Body]) -> impl Iterator<Item = (usize, DVec2)> {
        self.at_capsules().map(|(index, own)| (index, own.kick * -bodies[own.ball as usize].mass))
    }

    /// Fails if a moving capsule is closing in on an elastic ball that already rattles. Such balls
    /// would make infinitely many impacts before they were squeezed at all.
    pub fn check_rattling(&self, span: &Span) -> Result<(), Abort> {
        let rattles = |&(index, own): &(usize, &Deflection)| {
            let (capsule, impacts) =
                (&span.boundary.capsules.all()[index], f64::from(own.before.impacts));
            let centre = own.before.parabola(span.settings.gravity, own.time).position;
            impacts >= RATTLE_IMPACTS.max(RATTLE_RATE * own.time)
                && RATTLE_IMPACTS * (1.0 - span.settings.restitution) < RATTLE_LOSS
                && capsule.nearest(centre, own.time).approaches()
        };
        if span.boundary.capsules.all().is_empty() {
            return Ok(());
        }
        Abort::if_blocked(
            self.at_capsules().filter(rattles).map(|(index, _)| index).collect(),
            true,
        )
    }

    /// Every impact of a free ball, in no order. Times count from the start of the span.
    pub fn report_impacts(&self, span: &Span, bodies: &[Body], events: &mut Vec<Event>) {
        for (&Deflection { before, time, ball, kick, .. }, obstacle) in self.all_standing() {
            let body = &bodies[ball as usize];
            let centre = before.parabola(span.settings.gravity, time).position;
            let (other, toward) = match obstacle {
                Obstacle::Ball(other) if other < ball => continue,
                Obstacle::Ball(other) => {
                    let leg = self
                        .legs_of(region_of(span.grid.free(), other as usize), other as usize)
                        .find(|leg| leg.since <= time);
                    let offset = leg.map_or(DVec2::ZERO, |leg| leg.at(time) - before.at(time));
                    (Some(bodies[other as usize].slot), offset.normalize_or_zero())
                }
                Obstacle::Boundary(surface) => {
                    (None, -span.boundary.normal(surface, centre, body.radius, time))
                }
            };
            let (point, impulse) = (centre + toward * body.radius, body.mass * kick.length());
            events.push(Event::impact(time, (body.slot, other), point, impulse));
        }
    }

    /// The legs of a free ball, last first.
    #[inline]
    fn legs_of(&self, band: usize, ball: usize) -> impl Iterator<Item = &Leg> {
        std::iter::successors(Some(&self.legs[ball]), move |leg| {
            let at = (leg.deflection as usize).checked_sub(1)?;
            Some(&self.bands[band].log.deflections[at].before)
        })
    }

    /// The corners of a box around the path of a free ball.
    #[inline]
    pub fn path_bounds(&self, span: &Span, (band, ball): (usize, usize)) -> [DVec2; 2] {
        let end = self.legs[ball].at(span.duration);
        let starts = self.legs_of(band, ball).map(|leg| leg.at(leg.since));
        let (min, max) = starts.fold((end, end), |(min, max), at| (min.min(at), max.max(at)));
        let fall = span.settings.gravity * (span.duration * span.duration / 2.0);
        [
            min + fall.min(DVec2::ZERO) - ROUNDING_OVERLAP,
            max + fall.max(DVec2::ZERO) + ROUNDING_OVERLAP,
        ]
    }

    /// Calls `visit` with the pieces of the path of a free ball, last first.
    #[inline]
    pub fn for_each_piece(
        &self,
        span: &Span,
        (band, ball): (usize, usize),
        mut visit: impl FnMut(&Piece),
    ) {
        let gravity = span.settings.gravity;
        let mut until = span.duration;
        let mut end = self.legs[ball].parabola(gravity, until).position;
        for leg in self.legs_of(band, ball) {
            let path = leg.parabola(gravity, leg.since);
            visit(&Piece { path, times: [leg.since, until], end });
            (until, end) = (leg.since, path.position);
        }
    }

    /// The farthest that a free ball of one `level` of a `band` got from its start, along an axis.
    pub fn reach(&self, span: &Span, band: usize, level: usize) -> f64 {
        let fall = span.settings.gravity.abs().max_element() * span.duration * span.duration / 2.0;
        f64::from(self.bands[band].max_travel[level]) + fall
    }
}
