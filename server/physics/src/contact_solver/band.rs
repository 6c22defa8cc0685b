//! One thread's share of the contact solver: the balls that come from one band of the grid.

use std::ops::Range;

use fearless_simd::dispatch;
use glam::DVec2;

use super::{
    body_state::{BodyInfo, BodyState, Forces, SolverBodies, SpinState},
    cache::{FrictionRow, NormalRow},
    constraint::Params,
    contact_set::ContactSet,
    energy::{EnergyBalance, Projection},
    prepare::{Pulls, Sources},
    sleep::ActivityMeter,
    store::{ImpulseStore, Report},
};
use crate::{
    ball::{capped, capped_spin, specific_kinetic_energy},
    body::{Body, Mode, Rotation},
    drag::Decay,
    span::Span,
    tolerances::{ENERGY_SLACK, SUSPECT_OVERLAP},
};

/// A band's memory. Its first solver body is a blank.
#[derive(Default)]
#[repr(align(128))] // Threads slow each other down if they write to one cache line.
pub struct Band {
    /// Its balls, among the world's.
    pub balls: Range<usize>,
    /// Its bodies, among the solver's.
    pub bodies: Range<usize>,
    /// Pairs of the solver's bodies, of which the second is in another band.
    pub crossing: Vec<[u32; 2]>,
    /// The slot of each of its bodies but the first.
    pub slots: Vec<u32>,
    pub report: Report,
    /// The farthest that one of its balls moved.
    pub drift: f32,
    pub energy: EnergyBalance,
    /// The energy that the last projection gave its balls.
    pub projected: f64,
    pub contacts: ContactSet,
    /// One for each body.
    forces: Vec<Forces>,
    /// For each ball, its part of `energy.excess`, for each unit of its mass.
    excess: Vec<f32>,
}

/// A band's part of the world's arrays.
pub struct WorldBodies<'a> {
    pub bodies: &'a mut [Body],
    pub rotations: &'a mut [Rotation],
}

impl Band {
    /// Makes the bodies, and contacts of the `pairs` of balls that lie within the band. Leaves
    /// those as pairs of its own bodies.
    pub fn prepare(
        &mut self,
        sources: &Sources,
        mut bodies: SolverBodies,
        pairs: &mut Vec<[u32; 2]>,
    ) {
        let Sources { span, store, params, .. } = *sources;
        self.forces.resize(bodies.states.len(), Forces::default());
        (bodies.states[0], bodies.infos[0]) = Default::default();
        bodies.spins.fill(SpinState::default());
        let own = self.balls.clone().filter(|&ball| sources.solver_index[ball] != 0);
        for (index, own) in own.zip(1..) {
            let (body, pull) = (&store.bodies[index], sources.pulls.on(index));
            let decay = Decay::new(body.drag, params.substep.into());
            let fall =
                (pull.unwrap_or(span.settings.gravity) * decay.mean).as_vec2() * params.substep;
            let row = if body.mode == Mode::InContact { sources.cache.row(body.slot) } else { 0 };
            bodies.states[own] = BodyState::new(body.velocity.as_vec2(), fall);
            bodies.infos[own] = BodyInfo::new(body, index, row, pull.is_some(), span.settings);
            self.forces[own] = Forces { fall, kept: decay.kept as f32 };
            if let Some(spin) = bodies.spins.get_mut(own) {
                spin.rim_speed = (store.rotations[index].spin * body.radius) as f32;
            }
        }
        self.localize(pairs, sources.solver_index);
        self.contacts.prepare_pairs(sources, bodies.infos, pairs);
        self.contacts.prepare_boundary(sources, bodies.infos);
        self.contacts.warm_start(span, &mut bodies, &params);
    }

    /// Turns `pairs` of balls into pairs of this band's own bodies, and sets aside those that cross
    /// into another band. Pairs outside the solver are dropped.
    fn localize(&mut self, pairs: &mut Vec<[u32; 2]>, solver_index: &[u32]) {
        let (first, len, mut kept) = (self.bodies.start as u32, self.bodies.len() as u32, 0);
        self.crossing.clear();
        for index in 0..pairs.len() {
            let [a, b] = pairs[index];
            let (a, b) = (solver_index[a as usize], solver_index[b as usize]);
            let (in_solver, inside) = ((a != 0) & (b != 0), b.wrapping_sub(first) < len);
            if in_solver & !inside {
                self.crossing.push([a, b]);
            }
            pairs[kept] = [a.wrapping_sub(first), b.wrapping_sub(first)];
            kept += usize::from(in_solver & inside);
        }
        pairs.truncate(kept);
    }

    /// Integrates over `time`, then solves every contact once.
    pub fn substep(&mut self, span: &Span, mut bodies: SolverBodies, params: &Params, time: f32) {
        dispatch!(span.workers.simd, simd => {
            for (state, forces) in bodies.states.iter_mut().zip(&self.forces) {
                state.integrate(simd, time, forces);
            }
        });
        bodies.spins.iter_mut().for_each(|spin| spin.integrate(time));
        self.contacts.solve(span, &mut bodies, params);
    }

    /// Writes the contacts to the band's rows of the cache.
    pub fn store_impulses(
        &mut self,
        (span, params): (&Span, &Params),
        infos: &mut [BodyInfo],
        (normal_rows, friction_rows): (&mut [NormalRow], &mut [FrictionRow]),
    ) {
        normal_rows.iter_mut().for_each(NormalRow::clear);
        self.report = Report::default();
        let report = &mut self.report;
        self.contacts.store_impulses(ImpulseStore {
            span,
            params,
            infos,
            normal_rows,
            friction_rows,
            report,
        });
        self.slots.clear();
        self.slots.extend(infos[1..].iter().map(|info| info.slot));
    }

    /// Writes the solver's bodies back to the `world`'s, and balances their energy.
    pub fn store_bodies(
        &mut self,
        (span, params): (&Span, &Params),
        solved: &SolverBodies,
        world: WorldBodies,
        (pulls, travel): (Pulls, &[f32]),
    ) {
        let (meter, settings) = (ActivityMeter::new(span), span.settings);
        let (slack, per_second) = (ENERGY_SLACK * settings.gravity.length(), span.duration.recip());
        (self.drift, self.energy) = Default::default();
        self.excess.clear();
        self.excess.resize(world.bodies.len(), 0.0);
        for (own, (state, info)) in solved.states.iter().zip(&*solved.infos).enumerate().skip(1) {
            let (index, at) = (info.index as usize, info.index as usize - self.balls.start);
            let shift = capped(state.shift(params.substep).as_dvec2() * per_second) * span.duration;
            let body = &mut world.bodies[at];
            let start = *body;
            let stopped = move_body(span, body, shift, state.velocity().as_dvec2());
            body.mode = if info.is_touching || stopped { Mode::InContact } else { Mode::Ballistic };
            let [rim_before, rim_after] =
                world.rotations.get_mut(at).map_or([0.0; 2], |rotation| {
                    turn_body(rotation, body.radius, solved.spins.get(own), (span, params))
                });
            let (pull, kinetic) =
                (pulls.on(index), specific_kinetic_energy(body.velocity, rim_after));
            // The speed at the start is the one that energy projection has already corrected.
            let kinetic_before = specific_kinetic_energy(start.velocity, rim_before);
            meter.update(body, kinetic_before);

            let work = pull.unwrap_or(settings.gravity).dot(body.position - start.position);
            let gain = kinetic - kinetic_before - work;
            let excess = if gain > slack { gain - slack } else { 0.0 };
            let mass = settings.collision.effective_mass(start.mass);
            self.excess[at] = excess as f32;
            self.energy += EnergyBalance {
                gain: mass * gain,
                excess: mass * excess,
                kinetic: mass * kinetic,
                slack: mass * slack,
                damped: pull.is_some() | (start.drag > 0.0),
            };

            // A ball that went farther than foreseen may have met one that it has no contact with.
            let moved = shift.as_vec2().length();
            if moved > travel[index] + SUSPECT_OVERLAP * info.radius() {
                self.report.deep.push(info.index);
            }
            self.drift = if moved > self.drift { moved } else { self.drift };
        }
        for &(own, wall, speed) in &self.report.wall_speeds {
            let body = &world.bodies[solved.infos[own as usize].index as usize - self.balls.start];
            self.report.wall_impulse[wall] += body.mass * f64::from(speed);
        }
    }

    /// Scales the speeds of those of the `world`'s bodies that have a `solver_index`.
    pub fn project_energy(
        &mut self,
        span: &Span,
        world: WorldBodies,
        solver_index: &[u32],
        projection: Projection,
    ) {
        let rotations = if span.settings.has_friction() { world.rotations } else { &mut [] };
        self.projected = 0.0;
        for (at, body) in
            world.bodies.iter_mut().enumerate().filter(|&(at, _)| solver_index[at] != 0)
        {
            let rim_speed = rotations.get(at).map_or(0.0, |rotation| rotation.spin * body.radius);
            let kinetic = specific_kinetic_energy(body.velocity, rim_speed);
            let change = projection.change(kinetic, self.excess[at].into());
            if change != 0.0 {
                let factor = (1.0 + change / kinetic).sqrt();
                body.velocity = capped(body.velocity * factor);
                rotations.get_mut(at).into_iter().for_each(|rotation| rotation.spin *= factor);
                self.projected += change * span.settings.collision.effective_mass(body.mass);
            }
        }
    }
}

/// Moves a ball as the solver says, and says whether the boundary stopped it short.
#[inline]
fn move_body(span: &Span, body: &mut Body, shift: DVec2, mut velocity: DVec2) -> bool {
    let (position, met) = span.boundary.slide(body.position, shift, body.radius);
    if let Some(normal) = met {
        velocity -= normal * velocity.dot(normal).min(0.0);
    }
    (body.position, body.velocity) = (position, capped(velocity));
    met.is_some()
}

/// Turns a ball through the span, and returns its rim speed before and after. Without friction it
/// has no `solved` state, and its spin takes no part in the balance of energy.
#[inline]
fn turn_body(
    rotation: &mut Rotation,
    radius: f64,
    solved: Option<&SpinState>,
    (span, params): (&Span, &Params),
) -> [f64; 2] {
    let Some(&SpinState { rim_speed, rim_shift, .. }) = solved else {
        rotation.angle += rotation.spin * span.duration;
        return [0.0; 2];
    };
    let before = rotation.spin * radius;
    rotation.angle += f64::from(rim_shift + rim_speed * params.substep) / radius;
    rotation.spin = capped_spin(f64::from(rim_speed) / radius, radius);
    [before, rotation.spin * radius]
}
