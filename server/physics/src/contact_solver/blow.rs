//! Follows a blow through touching balls to its end, within one substep.
//!
//! One Gauss-Seidel pass moves a blow on by about one contact. A light ball between a heavy one and
//! the floor needs thousands, and a spring that took the blow instead would store it and give it
//! back. So impacts are taken out of the pass, and solved here by the same law as free balls'.

use fearless_simd::prelude::*;
use glam::{DVec2, Vec2};

use super::{
    batch::{Batch, kick_along},
    body_state::SolverBodies,
    constraint::Params,
    impact_log::{Bounce, ImpactLog},
    links::{Tether, Tethers},
};
use crate::{
    broad_phase::proxies::LANES,
    impact::{self, ImpactBody, ImpactContact, Joint, Tangential},
    span::Span,
    tolerances::{BLOW_PRECISION, CONTACT_SLOP, MIN_IMPACT_SPEED},
};

/// What adding a contact costs, in the units of [`BlowSolver::budget`].
const SETUP_COST: usize = 4;

/// A contact that the blow may reach.
struct Link {
    /// Indices into the blow solver's own bodies.
    ends: [usize; 2],
    normal: DVec2,
    tangential: Tangential,
    /// The closing speed that the gap leaves room for in this substep.
    free_speed: f64,
    /// The closing speed from which it bounces.
    impact_speed: f64,
    /// The part of its parting speed that this substep's kicks gave, and a bounce must not return.
    kick: f64,
    /// Its batch's index times the number of lanes, plus its lane.
    place: usize,
    /// The velocity of the boundary, if that is its first end.
    surface: DVec2,
    /// The velocity that it has given its second body.
    given: DVec2,
    /// Whether it has closed fast enough to count as an impact.
    has_bounced: bool,
}

/// The working memory for the blows among one thread's contacts.
#[derive(Default)]
pub struct BlowSolver {
    /// How many more contacts it may visit in this span.
    pub budget: usize,
    links: Vec<Link>,
    /// The balls that the links join, after a first entry for the boundary.
    bodies: Vec<ImpactBody>,
    /// For each of `bodies`, its index in the contact solver.
    solver_indices: Vec<u32>,
    /// The inverse of that, with 0 for a ball that is not among them.
    own_indices: Vec<u32>,
    /// The contacts of the present round, and the link that each comes from.
    round: Vec<ImpactContact>,
    round_links: Vec<usize>,
}

impl BlowSolver {
    /// Starts again with no contacts.
    pub fn reset(&mut self, bodies: &SolverBodies) {
        self.solver_indices.drain(..).for_each(|index| self.own_indices[index as usize] = 0);
        self.own_indices.resize(bodies.states.len(), 0);
        self.links.clear();
        self.bodies.clear();
        self.bodies.push(ImpactBody::default());
        self.solver_indices.push(0);
    }

    /// Adds the contacts of the batch with this `index`.
    #[inline(always)]
    pub fn add<S: Simd, B: Batch>(
        &mut self,
        simd: S,
        (index, batch): (usize, &B),
        bodies: &SolverBodies,
        params: &Params,
    ) {
        let [mut x, mut y, ..] = batch.gather(simd, bodies.states);
        let (distance, normal) = (batch.measure(&mut x, &mut y), batch.normal());
        let kick = kick_along([x, y], batch.ends(), bodies.states);
        self.budget = self.budget.saturating_sub(SETUP_COST * LANES);
        for lane in (0..LANES).filter(|&lane| batch.ends().index(1, lane) != 0) {
            let separation = distance[lane] - normal.rest_distance[lane];
            let impact_speed = params.impact_speed + normal.impulse[lane];
            let link = Link {
                ends: [0, 1]
                    .map(|end| self.own_index(batch.ends().index(end, lane) as u32, bodies)),
                normal: Vec2::new(x[lane], y[lane]).as_dvec2(),
                tangential: match B::IS_PAIR {
                    true if params.swaps => Tangential::Reverse,
                    false if batch.is_curved(lane) => Tangential::FollowCurve,
                    _ => Tangential::Unchanged,
                },
                free_speed: (separation.max(0.0) * params.per_substep).into(),
                impact_speed: if normal.bounces[lane] > 0.0 {
                    impact_speed.into()
                } else {
                    f64::MAX
                },
                kick: kick[lane].into(),
                place: index * LANES + lane,
                surface: batch.surface_velocity(lane).as_dvec2(),
                given: DVec2::ZERO,
                has_bounced: false,
            };
            self.links.push(link);
        }
    }

    fn own_index(&mut self, index: u32, bodies: &SolverBodies) -> usize {
        let (at, own) = (index as usize, &mut self.own_indices[index as usize]);
        if *own == 0 && index != 0 {
            *own = self.bodies.len() as u32;
            let (radius, mass) = (bodies.infos[at].radius().into(), bodies.infos[at].mass().into());
            let spin =
                bodies.spins.get(at).map_or(0.0, |spin| f64::from(spin.rim_speed()) / radius);
            self.bodies.push(ImpactBody::new(
                bodies.states[at].velocity().as_dvec2(),
                spin,
                radius,
                mass,
            ));
            self.solver_indices.push(index);
        }
        *own as usize
    }

    /// Solves rounds of impacts until no contact is closing or the budget is spent, and gives the
    /// balls their new velocities.
    pub fn solve(
        &mut self,
        span: &Span,
        (bodies, tethers): (&mut SolverBodies, &Tethers),
        log: &mut ImpactLog,
    ) {
        let fastest = self
            .links
            .iter()
            .map(|link| link.closing(&self.bodies) - link.free_speed)
            .fold(0.0, f64::max);
        let tolerance = (BLOW_PRECISION * fastest).max(MIN_IMPACT_SPEED);
        while self.solve_round(span, (bodies, tethers), tolerance) && self.budget > 0 {}

        for link in self.links.iter().filter(|link| link.has_bounced) {
            let ends = link.ends.map(|end| self.solver_indices[end]);
            let [a, b] = ends.map(|end| bodies.infos[end as usize].mass());
            let speed = link.given.length() as f32 * if ends[0] == 0 { 1.0 } else { (a + b) / a };
            log.add(Bounce { ends, normal: link.normal.as_vec2(), speed });
        }

        for (body, &index) in self.bodies.iter().zip(&self.solver_indices).skip(1) {
            bodies.states[index as usize].set_velocity(body.velocity.as_vec2());
            if let Some(spin) = bodies.spins.get_mut(index as usize) {
                spin.set_rim_speed((body.spin * body.radius) as f32);
            }
        }
    }

    /// Says whether any contact was closing.
    fn solve_round(
        &mut self,
        span: &Span,
        (bodies, tethers): (&SolverBodies, &Tethers),
        tolerance: f64,
    ) -> bool {
        let settings = span.settings;
        self.round.clear();
        self.round_links.clear();
        for (index, link) in self.links.iter_mut().enumerate() {
            if let Some(contact) = link.contact(&self.bodies, tolerance, settings.restitution) {
                self.round.push(contact);
                self.round_links.push(index);
            }
        }
        if !span.parts.links.is_empty() {
            self.add_tethers(span, bodies, tethers);
        }
        let steps = impact::solve(&mut self.bodies, &mut self.round, settings, BLOW_PRECISION);
        self.budget = self.budget.saturating_sub(self.links.len() + steps);
        for (contact, &index) in self.round.iter().zip(&self.round_links) {
            let link = &mut self.links[index];
            link.given += contact.kick(1, &self.bodies).0;
            // It acted up to a substep early, and counts as touching from then on.
            link.free_speed = 0.0;
        }
        !self.round.is_empty()
    }

    /// Adds to the round the taut rods and ropes of the balls in it, each to reverse what little
    /// rate of stretching it has. That does no work, even where it contradicts a contact.
    fn add_tethers(&mut self, span: &Span, bodies: &SolverBodies, tethers: &Tethers) {
        let ends = self.round.iter().flat_map(|contact| contact.ends);
        let infos = ends.map(|end| &bodies.infos[self.solver_indices[end] as usize]);
        let mut assemblies: Vec<_> = (infos.filter(|info| info.radius() > 0.0))
            .filter_map(|info| span.parts.graph().assembly_of(info.slot() as usize))
            .collect();
        assemblies.sort_unstable();
        assemblies.dedup();
        for assembly in assemblies {
            for Tether { ends, offset, rope_length } in tethers.of(span, assembly) {
                let [a, b] = ends.map(|end| bodies.states[end as usize].shift(0.0));
                let along = offset + b - a;
                let (joint, normal) = match rope_length {
                    None => (Joint::Rod, along),
                    Some(length) if along.length() > length - CONTACT_SLOP => (Joint::Rope, -along),
                    Some(_) => continue,
                };
                let [a, b] = ends.map(|end| self.own_index(end, bodies));
                let normal = normal.as_dvec2().normalize_or_zero();
                let parting = (self.bodies[b].velocity - self.bodies[a].velocity).dot(normal);
                let mut contact =
                    ImpactContact::new([a, b], normal, Tangential::Unchanged, [-parting; 2]);
                contact.joint = joint;
                self.round.push(contact);
            }
        }
    }

    /// For each contact with the boundary: its batch, its lane, the velocity that it gave, and the
    /// part of that along its normal.
    pub fn boundary_impulses(&self) -> impl Iterator<Item = (usize, usize, Vec2, f32)> {
        let links = self.links.iter().filter(|link| link.ends[0] == 0);
        links.map(|link| {
            (
                link.place / LANES,
                link.place % LANES,
                link.given.as_vec2(),
                link.given.dot(link.normal) as f32,
            )
        })
    }
}

impl Link {
    #[inline]
    fn closing(&self, bodies: &[ImpactBody]) -> f64 {
        (bodies[self.ends[0]].velocity - bodies[self.ends[1]].velocity + self.surface)
            .dot(self.normal)
    }

    /// What it adds to a round: a bounce if it closes fast, and a stop if it closes slowly, unless
    /// it is elastic and its spring may as well give the energy back.
    #[inline]
    fn contact(
        &mut self,
        bodies: &[ImpactBody],
        tolerance: f64,
        restitution: f64,
    ) -> Option<ImpactContact> {
        let closing = self.closing(bodies);
        let (target, tangential) = if closing <= self.free_speed {
            return None;
        } else if closing + self.kick > self.impact_speed {
            self.has_bounced = true;
            (restitution * (closing + self.kick) + self.kick, self.tangential)
        } else if closing > self.free_speed + tolerance && restitution < 1.0 {
            (-self.free_speed, Tangential::Unchanged)
        } else {
            return None;
        };
        let mut contact = ImpactContact::new(self.ends, self.normal, tangential, [closing, target]);
        contact.surface = self.surface;
        Some(contact)
    }
}
