//! The contacts that one thread solves: how they are made, solved in each substep, and stored.

use fearless_simd::{dispatch, f32x8, prelude::*};
use glam::DVec2;

use super::{
    batch::{Batch, BoundaryBatch, PairBatch},
    blow::BlowSolver,
    body_state::{BodyInfo, SolverBodies},
    capsule_batch::{CapsuleBatch, CapsuleContact},
    coloring::{Batches, GROUP},
    constraint::{Params, Pass},
    friction::FrictionBatch,
    impact_log::ImpactLog,
    links::Tethers,
    prepare::{Face, Sources},
    store::ImpulseStore,
};
use crate::{
    boundary::WALL_NORMALS, broad_phase::proxies::LANES, buffer::reserve,
    contact_cache::ContactKey, span::Span, terrain::Segment, tolerances::BLOW_BATCHES,
};

/// The length of the segment that stands for a wall near one ball, in px.
const WALL_LENGTH: f64 = 4096.0;

/// Contacts that one thread solves in order.
#[derive(Default)]
pub struct ContactSet {
    pairs: Constraints<PairBatch>,
    boundary: Constraints<BoundaryBatch>,
    capsules: Constraints<CapsuleBatch>,
    blows: BlowSolver,
    pub impacts: ImpactLog,
    /// The time of the next substep, since the start of the span.
    time: f32,
    /// Whether it has had too many impacts at once in this span to follow them.
    is_swamped: bool,
}

/// The constraints of one kind of contact.
struct Constraints<B> {
    batches: Batches<B>,
    /// One for each batch, or none in a world without friction.
    friction: Vec<FrictionBatch>,
    /// The batches that have deferred an impact in this span, ascending.
    struck: Vec<usize>,
}

impl<B> Default for Constraints<B> {
    fn default() -> Self {
        Self { batches: Batches::default(), friction: Vec::new(), struck: Vec::new() }
    }
}

impl ContactSet {
    /// Makes a contact of each pair of the solver's bodies.
    pub fn prepare_pairs(&mut self, sources: &Sources, infos: &[BodyInfo], pairs: &[[u32; 2]]) {
        let (span, Constraints { batches, friction, struck }) = (sources.span, &mut self.pairs);
        friction.clear();
        reserve(
            friction,
            if span.settings.has_friction() { pairs.len() / LANES * 11 / 10 } else { 0 },
        );
        dispatch!(span.workers.simd, simd => batches.rebuild(
            pairs,
            (infos.len(), |pair| *pair),
            #[inline(always)]
            |pairs| sources.prepare_pairs(simd, infos, pairs, friction),
        ));
        struck.clear();
        (self.blows.budget, self.is_swamped) = (sources.blow_budget, false);
        self.impacts.start_span(span);
        self.time = 0.0;
    }

    /// Makes a contact with each wall and segment within twice the travel of a ball. Only the bodies
    /// in `near` have any.
    pub fn prepare_boundary(&mut self, sources: &Sources, bodies: &SolverBodies, near: &[u32]) {
        let (span, Constraints { batches, friction, struck }) = (sources.span, &mut self.boundary);
        let (mut faces, mut capsules) = (Vec::new(), Vec::new());
        for &body in near {
            let index = bodies.indices[body as usize] as usize;
            let (centre, is_held) =
                (sources.store.bodies[index].position, sources.store.bodies[index].is_held);
            let near = segments_near(span, centre, sources.boundary_reach(index));
            faces.extend(near.map(|(key, own)| Face {
                body,
                is_held,
                centre,
                key,
                segment: Some(own),
            }));
            let near =
                span.boundary.capsules.near(centre, sources.boundary_reach(index)).into_iter();
            capsules.extend(near.map(|capsule| CapsuleContact { body, is_held, centre, capsule }));
        }
        friction.clear();
        dispatch!(span.workers.simd, simd => batches.rebuild(
            &faces,
            (bodies.infos.len(), |face| [face.body; 2]),
            #[inline(always)]
            |faces| sources.prepare_boundary(simd, bodies.infos, faces, friction),
        ));
        struck.clear();
        self.prepare_capsules(sources, bodies.infos, &capsules);
    }

    fn prepare_capsules(
        &mut self,
        sources: &Sources,
        infos: &[BodyInfo],
        contacts: &[CapsuleContact],
    ) {
        let Constraints { batches, friction, struck } = &mut self.capsules;
        friction.clear();
        dispatch!(sources.span.workers.simd, simd => batches.rebuild(
            contacts,
            (infos.len(), |contact| [contact.body; 2]),
            #[inline(always)]
            |contacts| sources.prepare_capsules(simd, infos, contacts, friction),
        ));
        struck.clear();
    }

    /// How much of the span's budget for blows it has not spent.
    pub fn blow_budget(&self) -> usize {
        self.blows.budget
    }

    /// Queues the cached impulses for the first substep.
    pub fn warm_start(&mut self, span: &Span, bodies: &mut SolverBodies, params: &Params) {
        self.pass(span, bodies, params.with_pass(Pass::WarmStart));
    }

    /// Solves every contact once, and then follows any blows while the budget for that lasts.
    pub fn solve(
        &mut self,
        span: &Span,
        (bodies, tethers): (&mut SolverBodies, &Tethers),
        params: &Params,
    ) {
        let pass = if self.blows.budget > 0 && !self.is_swamped {
            Pass::DeferImpacts
        } else {
            Pass::BounceImpacts
        };
        self.capsules.batches.all.iter_mut().for_each(|batch| batch.time = self.time);
        if self.pass(span, bodies, params.with_pass(pass)) {
            self.follow_blows(span, (bodies, tethers), params);
        }
        self.impacts.end_substep(bodies, self.time);
        self.time += params.substep;
    }

    /// Says whether it deferred an impact.
    fn pass(&mut self, span: &Span, bodies: &mut SolverBodies, params: Params) -> bool {
        let Self { pairs, boundary, capsules, impacts, .. } = self;
        if span.settings.has_friction() {
            dispatch!(span.workers.simd, simd => {
                pairs.solve::<_, true>(simd, bodies, params, impacts)
                    | boundary.solve::<_, true>(simd, bodies, params, impacts)
                    | capsules.solve::<_, true>(simd, bodies, params, impacts)
            })
        } else {
            dispatch!(span.workers.simd, simd => {
                pairs.solve::<_, false>(simd, bodies, params, impacts)
                    | boundary.solve::<_, false>(simd, bodies, params, impacts)
                    | capsules.solve::<_, false>(simd, bodies, params, impacts)
            })
        }
    }

    #[cold]
    fn follow_blows(
        &mut self,
        span: &Span,
        (bodies, tethers): (&mut SolverBodies, &Tethers),
        params: &Params,
    ) {
        let Self { pairs, boundary, capsules, blows, impacts, is_swamped, .. } = self;
        let first_capsules = boundary.batches.all.len();
        if pairs.batches.all.len() + first_capsules + capsules.batches.all.len() <= BLOW_BATCHES {
            pairs.strike_all();
            boundary.strike_all();
            capsules.strike_all();
        } else if pairs.struck.len() + boundary.struck.len() + capsules.struck.len() > BLOW_BATCHES
        {
            *is_swamped = true;
            return;
        }
        blows.reset(bodies);
        dispatch!(span.workers.simd, simd => {
            for &index in &pairs.struck {
                blows.add(simd, (index, &pairs.batches.all[index]), bodies, params);
            }
            for &index in &boundary.struck {
                blows.add(simd, (index, &boundary.batches.all[index]), bodies, params);
            }
            for &index in &capsules.struck {
                let batch = &capsules.batches.all[index];
                blows.add(simd, (first_capsules + index, batch), bodies, params);
            }
        });
        blows.solve(span, (bodies, tethers), impacts);
        for (batch, lane, velocity, speed) in blows.boundary_impulses() {
            match batch.checked_sub(first_capsules) {
                None => boundary.batches.all[batch].total[lane] += speed,
                Some(batch) => capsules.batches.all[batch].add_impact(lane, velocity),
            }
        }
    }

    /// Caches the contacts that outlast the span, and marks their balls as touching.
    pub fn store_impulses(&self, mut store: ImpulseStore) {
        dispatch!(store.span.workers.simd, simd => {
            for (index, batch) in self.boundary.batches.all.iter().enumerate() {
                store.boundary(simd, batch, self.boundary.friction.get(index));
            }
            for (index, batch) in self.capsules.batches.all.iter().enumerate() {
                store.capsules(simd, batch, self.capsules.friction.get(index));
            }
            for (index, batch) in self.pairs.batches.all.iter().enumerate() {
                store.pairs(simd, batch, self.pairs.friction.get(index));
            }
        });
    }
}

impl<B: Batch> Constraints<B> {
    /// One Gauss-Seidel pass, which says whether it deferred an impact. A batch is one long chain
    /// of dependent steps, so a group goes through each stage together, and the processor overlaps
    /// them.
    #[inline(always)]
    fn solve<S: Simd, const FRICTION: bool>(
        &mut self,
        simd: S,
        bodies: &mut SolverBodies,
        mut params: Params,
        impacts: &mut ImpactLog,
    ) -> bool {
        // Local slices can stay in registers while their contents are written.
        let (states, spins) = (&mut *bodies.states, &mut *bodies.spins);
        let (zero, mut deferred) = (f32x8::splat(simd, 0.0), false);
        let mut between = [([zero; 4], zero); GROUP];
        for group in &self.batches.groups {
            let batches = &mut self.batches.all[group.clone()];
            for (batch, (motion, _)) in batches.iter().zip(&mut between) {
                *motion = batch.gather(simd, states);
            }
            for (batch, ([x, y, ..], distance)) in batches.iter().zip(&mut between) {
                *distance = batch.measure(x, y);
            }
            let mut struck = 0_u32;
            for (offset, (batch, (columns, distance))) in
                batches.iter_mut().zip(&mut between).enumerate()
            {
                let (mut changes, normal) = batch.solve(*columns, *distance, states, &params);
                if FRICTION {
                    let friction = &mut self.friction[group.start + offset];
                    friction.solve(
                        (batch, *columns, *distance),
                        (&mut changes, &normal),
                        spins,
                        &params,
                    );
                }
                if params.pass == Pass::DeferImpacts {
                    struck |= u32::from(normal.impacts.any_true()) << offset;
                } else {
                    impacts.add_batch(batch, columns, &normal);
                }
                *columns = changes;
            }
            for (batch, (changes, _)) in batches.iter_mut().zip(&between) {
                batch.scatter(changes, states);
            }
            if struck != 0 {
                deferred = true;
                note_struck(&mut self.struck, group.start, struck);
                if self.struck.len() > BLOW_BATCHES {
                    params.pass = Pass::BounceImpacts;
                }
            }
        }
        deferred
    }

    fn strike_all(&mut self) {
        self.struck.clear();
        self.struck.extend(0..self.batches.all.len());
    }
}

/// Adds to `struck` the batches from `first` on whose bits are set.
#[cold]
fn note_struck(struck: &mut Vec<usize>, first: usize, bits: u32) {
    struck.extend((0..GROUP).filter(|offset| bits >> offset & 1 == 1).map(|offset| first + offset));
    struck.sort_unstable();
    struck.dedup();
}

/// The walls and segments within `reach` of `centre`. A wall becomes a long segment.
fn segments_near<'a>(
    span: &Span<'a>,
    centre: DVec2,
    reach: f64,
) -> impl Iterator<Item = (ContactKey, Segment)> + use<'a> {
    let walls = span.boundary.wall_distances(centre).into_iter().enumerate();
    let walls =
        walls.filter(move |&(_, distance)| distance < reach).map(move |(wall, distance)| {
            let along = WALL_NORMALS[wall].perp();
            let start = centre - WALL_NORMALS[wall] * distance - along * (WALL_LENGTH / 2.0);
            (ContactKey::wall(wall), Segment { start, along, length: WALL_LENGTH, before: along })
        });
    let segments = span.boundary.terrain.segments(centre - reach, centre + reach);
    let segments = segments.filter(move |segment| segment.offset(centre).length() < reach);
    walls.chain(segments.map(|segment| (ContactKey::terrain(segment), *segment)))
}
