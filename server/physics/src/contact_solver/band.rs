//! One thread's share of the contact solver: the balls that come from one band of the grid.

use std::ops::Range;

use fearless_simd::dispatch;
use glam::DVec2;

use super::{
    body_state::{BodyInfo, BodyState, Forces, SolverBodies, SpinState},
    candidates::BandPairs,
    constraint::Params,
    contact_set::ContactSet,
    energy::{EnergyBalance, Projection},
    links::{self, Tethers},
    prepare::Sources,
    sleep::ActivityMeter,
    store::{Report, Solution},
    world_bodies::WorldBodies,
};
use crate::{
    ball::{capped, capped_spin, specific_kinetic_energy},
    body::{Body, Mode, Rotation},
    buffer::{fit, reserve},
    drag::Decay,
    span::Span,
    tolerances::{ENERGY_SLACK, SUSPECT_OVERLAP},
};

/// A band's memory. Its first solver body is a blank.
#[derive(Default)]
#[repr(align(128))] // Threads slow each other down if they write to one cache line.
pub struct Band {
    /// Its bodies, among the solver's.
    pub bodies: Range<usize>,
    /// Pairs of one of its bodies and the index of a ball in another band.
    pub crossing: Vec<[u32; 2]>,
    pub report: Report,
    /// The farthest that one of its balls moved.
    pub drift: f32,
    pub energy: EnergyBalance,
    /// The energy that the last projection gave its balls.
    pub projected: f64,
    pub contacts: ContactSet,
    /// One for each body.
    forces: Vec<Forces>,
    /// For each body, its part of `energy.excess`, for each unit of its mass.
    excess: Vec<f32>,
}

impl Band {
    /// Makes the bodies, and contacts of the pairs that were `found` within the band.
    pub fn prepare(&mut self, sources: &Sources, mut bodies: SolverBodies, found: &mut BandPairs) {
        let Sources { span, store, params, .. } = *sources;
        fit(&mut self.forces, bodies.states.len());
        (bodies.states[0], bodies.infos[0], bodies.indices[0]) = Default::default();
        bodies.spins.fill(SpinState::default());
        let mut near_boundary = Vec::new();
        found.balls().zip(&mut bodies.indices[1..]).for_each(|(ball, index)| *index = ball as u32);
        for (own, &index) in bodies.indices.iter().enumerate().skip(1) {
            let index = index as usize;
            let body = &store.bodies[index];
            let decay = Decay::new(body.drag, params.substep.into());
            let fall = (span.acceleration(body) * decay.mean).as_vec2() * params.substep;
            let row = match body.mode {
                Mode::InContact => sources.cache.row(body.slot),
                Mode::ColdContact => BodyInfo::COLD,
                Mode::Ballistic | Mode::Asleep => 0,
            };
            bodies.states[own] = BodyState::new(body.velocity.as_vec2(), fall);
            bodies.infos[own] = BodyInfo::new(body, row, span.settings);
            self.forces[own] = Forces { fall, kept: decay.kept as f32 };
            if let Some(spin) = bodies.spins.get_mut(own) {
                spin.set_rim_speed((store.rotations[index].spin * body.radius) as f32);
            }
            if !span.boundary.is_clear(body.position, sources.boundary_reach(index)) {
                near_boundary.push(own as u32);
            }
        }
        self.localize(found);
        links::drop_pairs_held_apart(span, bodies.infos, &mut found.pairs);
        self.contacts.prepare_pairs(sources, bodies.infos, &found.pairs);
        self.contacts.prepare_boundary(sources, &bodies, &near_boundary);
        self.contacts.warm_start(span, &mut bodies, &params);
    }

    /// Adds the `others` that lie within the band to the `pairs`, and sets aside those that cross
    /// into another band. Pairs with a ball outside the solver are dropped.
    fn localize(&mut self, found: &mut BandPairs) {
        self.crossing.clear();
        for [a, b] in std::mem::take(&mut found.others) {
            match [a, b].map(|ball| found.place(ball)) {
                [Some(own @ 1..), Some(other @ 1..)] => found.pairs.push([own, other]),
                [Some(own @ 1..), None] => self.crossing.push([own + self.bodies.start as u32, b]),
                _ => {}
            }
        }
        let len = found.pairs.len();
        reserve(&mut found.pairs, len);
    }

    /// Integrates over `time`, then solves every contact once.
    pub fn substep(
        &mut self,
        span: &Span,
        (mut bodies, tethers): (SolverBodies, &Tethers),
        params: &Params,
        time: f32,
    ) {
        dispatch!(span.workers.simd, simd => {
            for (state, forces) in bodies.states.iter_mut().zip(&self.forces) {
                state.integrate(simd, time, forces);
            }
        });
        bodies.spins.iter_mut().for_each(|spin| spin.integrate(time));
        self.contacts.solve(span, (&mut bodies, tethers), params);
    }

    /// Writes the solver's bodies back to the `world`'s, and balances their energy.
    #[inline(always)]
    pub fn store_bodies(
        &mut self,
        (span, params): (&Span, &Params),
        (solved, touching): (Solution, &[bool]),
        mut world: WorldBodies,
        travel: &[f32],
    ) {
        let (meter, settings, graph) =
            (ActivityMeter::new(span), span.settings, span.parts.graph());
        let (slack, per_second) = (ENERGY_SLACK * settings.gravity.length(), span.duration.recip());
        let (mut drift, mut energy) = (0.0, EnergyBalance::default());
        fit(&mut self.excess, solved.states.len());
        for (own, (state, &index)) in solved.states.iter().zip(solved.indices).enumerate().skip(1) {
            let index = index as usize;
            let shift = capped(state.shift(params.substep).as_dvec2() * per_second) * span.duration;
            let (body, rotation) = world.get(index);
            let start = *body;
            let stopped = move_body(span, body, shift, state.velocity().as_dvec2());
            body.mode = if touching[own] || stopped { Mode::InContact } else { Mode::Ballistic };
            let [rim_before, rim_after] = rotation.map_or([0.0; 2], |rotation| {
                turn_body(rotation, body.radius, solved.spins.get(own), (span, params))
            });
            let kinetic = specific_kinetic_energy(body.velocity, rim_after);
            // The speed at the start is the one that energy projection has already corrected.
            let kinetic_before = specific_kinetic_energy(start.velocity, rim_before);
            meter.update(body, kinetic_before);

            let work = span.acceleration(&start).dot(body.position - start.position);
            let gain = kinetic - kinetic_before - work;
            // Linked balls are balanced by assembly.
            let is_linked = graph.node_of(start.slot as usize).is_some();
            let (gain, kinetic) = if is_linked { (0.0, 0.0) } else { (gain, kinetic) };
            let excess = if gain > slack { gain - slack } else { 0.0 };
            let mass = settings.collision.effective_mass(start.mass);
            self.excess[own] = excess as f32;
            energy += EnergyBalance {
                gain: mass * gain,
                excess: mass * excess,
                kinetic: mass * kinetic,
                slack: mass * slack,
                damped: start.is_held | (start.drag > 0.0),
            };

            // A ball that went farther than foreseen may have met one that it has no contact with.
            let moved = shift.as_vec2().length();
            if moved > travel[index] + SUSPECT_OVERLAP * start.radius as f32 {
                self.report.deep.push(index as u32);
            }
            drift = if moved > drift { moved } else { drift };
        }
        (self.drift, self.energy) = (drift, energy);
        for &(own, wall, speed) in &self.report.wall_speeds {
            let body = world.get(solved.indices[own] as usize).0;
            self.report.wall_impulse[wall] += body.mass * f64::from(speed);
        }
        for push in &self.report.pushes {
            let mass = world.get(solved.indices[push.body] as usize).0.mass;
            self.report.capsule_impulses.push((push.capsule, push.velocity * -mass));
            self.energy.gain -= settings.collision.effective_mass(mass) * push.work;
        }
    }

    /// Scales the speeds of the `world`'s bodies that have these `indices`.
    pub fn project_energy(
        &mut self,
        span: &Span,
        mut world: WorldBodies,
        indices: &[u32],
        projection: Projection,
    ) {
        self.projected = 0.0;
        for (&index, &excess) in indices.iter().zip(&self.excess).skip(1) {
            if !projection.changes(excess) {
                continue;
            }
            let (body, rotation) = world.get(index as usize);
            let rotation = rotation.filter(|_| span.settings.has_friction());
            let rim_speed = rotation.as_ref().map_or(0.0, |rotation| rotation.spin * body.radius);
            let kinetic = specific_kinetic_energy(body.velocity, rim_speed);
            let change = projection.change(kinetic, excess.into());
            if change != 0.0 && span.parts.graph().node_of(body.slot as usize).is_none() {
                let factor = (1.0 + change / kinetic).sqrt();
                body.velocity = capped(body.velocity * factor);
                rotation.into_iter().for_each(|rotation| rotation.spin *= factor);
                self.projected += change * span.settings.collision.effective_mass(body.mass);
            }
        }
    }
}

/// Moves a ball as the solver says, and says whether the boundary stopped it short.
#[inline(always)]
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
#[inline(always)]
fn turn_body(
    rotation: &mut Rotation,
    radius: f64,
    solved: Option<&SpinState>,
    (span, params): (&Span, &Params),
) -> [f64; 2] {
    let Some(solved) = solved else {
        rotation.angle += rotation.spin * span.duration;
        return [0.0; 2];
    };
    let before = rotation.spin * radius;
    rotation.angle += f64::from(solved.rim_shift(params.substep)) / radius;
    rotation.spin = capped_spin(f64::from(solved.rim_speed()) / radius, radius);
    [before, rotation.spin * radius]
}
