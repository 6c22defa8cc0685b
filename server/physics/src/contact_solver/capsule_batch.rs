//! Contacts with built walls, and the check that a moving one crushes no ball and passes none.

use fearless_simd::{f32x8, prelude::*, u32x8};
use glam::{DVec2, Vec2};

use super::{
    batch::{Batch, gather_second, kick_along, polar, scatter_second},
    body_state::{BodyState, Lanes, SolverBodies, Vectors, set_lane, vector},
    constraint::{NormalConstraints, NormalImpulses, Params},
    ends::Ends,
};
use crate::{
    ball::capped,
    body::Body,
    broad_phase::proxies::{LANES, Points},
    capsule::Capsule,
    contact_cache::ContactKey,
    parabola::Parabola,
    span::{Abort, Span},
    tolerances::{HARD_CORE, WALL_HEAT, WALL_OVERLAP},
};

/// A capsule near a ball.
#[derive(Clone, Copy, Default)]
pub struct CapsuleContact {
    /// The ball's index in the solver, or 0 in an unused lane.
    pub body: u32,
    pub is_held: bool,
    pub centre: DVec2,
    pub capsule: usize,
}

/// Contacts of a ball with a capsule. Every vector is as x and y.
#[derive(Default)]
#[repr(align(32))]
pub struct CapsuleBatch {
    pub ends: Ends,
    pub keys: Lanes<ContactKey>,
    /// The vectors from the capsule's first end to the ball and to its second end, at the start of
    /// the span.
    offset: [Lanes; 2],
    along: [Lanes; 2],
    /// The velocity of the first end, and that of the second relative to it.
    velocity: [Lanes; 2],
    swing: [Lanes; 2],
    pub radius: Lanes,
    /// The capsule's spin times its radius.
    rim_speed: Lanes,
    /// The time of the present substep, since the start of the span.
    pub time: f32,
    normal: NormalConstraints,
    /// The velocity of the surface in the present substep.
    surface: [Lanes; 2],
    /// The velocity that the warm start gives the ball in the next substep.
    warm_start: [Lanes; 2],
    /// The velocity that the capsule has given the ball in this span.
    given: [Lanes; 2],
    /// The work that it has done on each unit of the ball's mass.
    work: Lanes,
}

/// What a capsule did to one ball in a span, for each unit of the ball's mass.
pub struct Push {
    pub capsule: usize,
    /// The ball's index among the bodies of its band.
    pub body: usize,
    pub velocity: DVec2,
    pub work: f64,
}

impl CapsuleBatch {
    /// Takes the geometry of eight `contacts` with some of `capsules`.
    #[inline(always)]
    pub fn new<S: Simd>(simd: S, contacts: &Lanes<CapsuleContact>, capsules: &[Capsule]) -> Self {
        let bodies = u32x8::from_fn(simd, |lane| contacts[lane].body);
        let mut batch =
            Self { ends: Ends::new([u32x8::splat(simd, 0), bodies]), ..Self::default() };
        for (lane, contact) in contacts.iter().enumerate().filter(|(_, own)| own.body != 0) {
            let Capsule { ends: [a, b], velocities: [from, to], radius, spin } =
                capsules[contact.capsule];
            batch.keys[lane] = ContactKey::capsule(contact.capsule);
            (batch.radius[lane], batch.rim_speed[lane]) = (radius as f32, (spin * radius) as f32);
            set_lane(&mut batch.offset, lane, contact.centre - a);
            set_lane(&mut batch.along, lane, b - a);
            set_lane(&mut batch.velocity, lane, from);
            set_lane(&mut batch.swing, lane, to - from);
        }
        batch
    }

    pub fn with_normal(self, normal: NormalConstraints) -> Self {
        Self { normal, ..self }
    }

    /// The vectors from the capsules' segments to balls that have shifted so, and the velocities of
    /// the surfaces there.
    #[inline(always)]
    pub fn nearest<S: Simd>(&self, shift: Points<S>) -> [Points<S>; 2] {
        let (simd, time) = (shift[0].simd, self.time);
        let (vx, vy) = (vector(simd, &self.velocity[0]), vector(simd, &self.velocity[1]));
        let (wx, wy) = (vector(simd, &self.swing[0]), vector(simd, &self.swing[1]));
        let x = vector(simd, &self.offset[0]) + (shift[0] - vx * time);
        let y = vector(simd, &self.offset[1]) + (shift[1] - vy * time);
        let ax = vector(simd, &self.along[0]) + wx * time;
        let ay = vector(simd, &self.along[1]) + wy * time;
        let share = ((x * ax + y * ay) / (ax * ax + ay * ay).max(1e-12)).max(0.0).min(1.0);
        // Beside the segment the vector is made square to it, or rounding would tilt a long wall.
        let height = (y * ax - x * ay) / (ax * ax + ay * ay).max(1e-12);
        let is_beside = share.simd_gt(0.0) & share.simd_lt(1.0);
        let x = is_beside.select(-ay * height, x - ax * share);
        let y = is_beside.select(ax * height, y - ay * share);
        let ((_, nx, ny), rim) = (polar(x, y), vector(simd, &self.rim_speed));
        [[x, y], [vx + wx * share - ny * rim, vy + wy * share + nx * rim]]
    }

    /// Notes that an impact changed the velocity of the ball in `lane` by `change`.
    pub fn add_impact(&mut self, lane: usize, change: Vec2) {
        self.given[0][lane] += change.x;
        self.given[1][lane] += change.y;
        self.work[lane] += change.dot(self.surface_velocity(lane));
    }

    pub fn pushes(&self) -> impl Iterator<Item = Push> {
        (0..LANES).filter_map(|lane| {
            Some(Push {
                capsule: self.keys[lane].as_capsule()?,
                body: self.ends.index(1, lane),
                velocity: Vec2::new(self.given[0][lane], self.given[1][lane]).as_dvec2(),
                work: self.work[lane].into(),
            })
        })
    }
}

impl Batch for CapsuleBatch {
    const IS_PAIR: bool = false;

    #[inline(always)]
    fn ends(&self) -> &Ends {
        &self.ends
    }

    fn normal(&self) -> &NormalConstraints {
        &self.normal
    }

    fn is_curved(&self, _: usize) -> bool {
        false
    }

    fn surface_velocity(&self, lane: usize) -> Vec2 {
        Vec2::new(self.surface[0][lane], self.surface[1][lane])
    }

    #[inline(always)]
    fn gather<S: Simd>(&self, simd: S, states: &[BodyState]) -> Vectors<S> {
        let [x, y, vx, vy] = gather_second(simd, &self.ends, states);
        let [[x, y], surface] = self.nearest([x, y]);
        [x, y, vx - surface[0], vy - surface[1]]
    }

    #[inline(always)]
    fn measure<S: Simd>(&self, x: &mut f32x8<S>, y: &mut f32x8<S>) -> f32x8<S> {
        let distance;
        (distance, *x, *y) = polar(*x, *y);
        distance
    }

    #[inline(always)]
    fn solve<S: Simd>(
        &mut self,
        [nx, ny, vx, vy]: Vectors<S>,
        distance: f32x8<S>,
        states: &[BodyState],
        params: &Params,
    ) -> (Vectors<S>, NormalImpulses<S>) {
        let [x, y, ..] = gather_second(nx.simd, &self.ends, states);
        let [_, surface] = self.nearest([x, y]);
        self.surface = [surface[0].to_array(), surface[1].to_array()];
        let normal = self.normal.solve(
            (distance, vx * nx + vy * ny),
            #[inline(always)]
            || kick_along([nx, ny], &self.ends, states),
            params,
        );
        ([nx * normal.change, ny * normal.change, nx * normal.lasting, ny * normal.lasting], normal)
    }

    #[inline(always)]
    fn scatter<S: Simd>(&mut self, changes: &Vectors<S>, states: &mut [BodyState]) {
        let simd = changes[0].simd;
        for axis in 0..2 {
            let given = changes[axis] + vector(simd, &self.warm_start[axis]);
            self.given[axis] = (vector(simd, &self.given[axis]) + given).to_array();
            self.work =
                (vector(simd, &self.work) + given * vector(simd, &self.surface[axis])).to_array();
            self.warm_start[axis] = changes[2 + axis].to_array();
        }
        scatter_second(changes, &self.ends, states);
    }
}

/// The balls that a moving capsule may hit in the span, each with how far that could send it.
pub fn knocked_on(span: &Span, bodies: &[Body]) -> Vec<(usize, f32)> {
    let mut found = Vec::new();
    for capsule in span.boundary.capsules.all().iter().filter(|capsule| capsule.speed() > 0.0) {
        let margin = capsule.speed() * span.duration + span.typical.radius;
        for (centre, radius) in capsule.cover(margin) {
            found.extend(span.grid.near(centre, radius).filter_map(|ball| {
                let nearest = capsule.nearest(bodies[ball].position, 0.0);
                let travel = nearest.velocity.dot(nearest.normal) * span.duration;
                let is_near = nearest.distance - bodies[ball].radius < travel + span.typical.radius;
                is_near.then_some((ball, ((1.0 + span.settings.restitution) * travel) as f32))
            }));
        }
    }
    found
}

/// Fails if a moving capsule has met a ball's hard core in the `solved` span, or pressed deep into
/// a ball. If none has, then no ball has passed one.
pub fn check_clearance(
    span: &Span,
    bodies: &[Body],
    solved: &SolverBodies,
    substep: f32,
) -> Result<(), Abort> {
    let (capsules, duration, mut found) = (&span.boundary.capsules, span.duration, Vec::new());
    if capsules.all().iter().all(Capsule::is_still) {
        return Ok(());
    }
    // Elastic balls speed up without bound as their room shrinks, and would pass through each
    // other.
    let fastest = solved.states.iter().map(|state| state.velocity().length()).fold(0.0, f32::max);
    let all = solved.states.iter().zip(&*solved.indices).zip(&*solved.infos);
    for ((state, &ball), _) in all.filter(|(_, info)| info.radius() > 0.0) {
        let Body { position, radius, .. } = bodies[ball as usize];
        let shift = capped(state.shift(substep).as_dvec2() / duration) * duration;
        let near = capsules.near(position, radius + shift.length());
        for index in near.into_iter().filter(|&index| !capsules.all()[index].is_still()) {
            let (capsule, end) =
                (&capsules.all()[index], span.boundary.slide(position, shift, radius).0);
            let squeeze = |centre, time| span.boundary.squeeze(capsule, centre, radius, time);
            let is_too_hot = f64::from(fastest) > WALL_HEAT + 2.0 * capsule.speed();
            let crushes = capsule.nearest(end, duration).presses(radius)
                && (is_too_hot
                    || squeeze(end, duration) > WALL_OVERLAP[1].max(squeeze(position, 0.0)));
            let velocity = (end - position) / duration;
            let path = Parabola { position, velocity, acceleration: DVec2::ZERO };
            if crushes
                || capsule.time_of_impact(&path, radius * HARD_CORE, [0.0, duration]).is_some()
            {
                found.push(index);
            }
        }
    }
    Abort::if_blocked(found, false)
}
