//! The start of a span: fills in constraints from their balls and from the contact cache.

use fearless_simd::{f32x8, i32x8, prelude::*, u32x8};
use glam::DVec2;

use super::{
    batch::{Batch, BoundaryBatch, PairBatch, differences},
    body_state::{BodyInfo, Lanes, Traits, set_lane, vector},
    capsule_batch::{CapsuleBatch, CapsuleContact},
    constraint::{NormalConstraints, Params},
    ends::Ends,
    friction::FrictionBatch,
};
use crate::{
    body::BodyStore,
    broad_phase::proxies::{LANES, Points},
    contact_cache::{ContactCache, ContactKey, PRELOAD_STEPS},
    span::Span,
    terrain::Segment,
    tolerances::LOADED_OVERLAP,
};

/// What all constraints of a span are prepared from.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub span: &'a Span<'a>,
    pub store: &'a BodyStore,
    pub cache: &'a ContactCache,
    /// For each ball, how far it may go.
    pub travel: &'a [f32],
    pub params: Params,
    /// How many contacts each thread may visit to follow blows.
    pub blow_budget: usize,
}

/// A wall or a segment of terrain near a ball.
#[derive(Clone, Copy, Default)]
pub struct Face {
    /// The ball's index in the solver.
    pub body: u32,
    pub is_held: bool,
    pub centre: DVec2,
    pub key: ContactKey,
    /// This is `None` in an unused lane.
    pub segment: Option<Segment>,
}

/// Eight contacts as they stand at the start of a span, each seen from the ball that caches it.
struct Manifolds<S: Simd> {
    owners: Traits<S>,
    keys: Lanes<ContactKey>,
    /// A vector along the normal, as long as the ends are apart.
    offset: Points<S>,
    /// The distance at which they touch.
    reach: f32x8<S>,
    /// 1 if it may bounce, or else 0.
    bounces: f32x8<S>,
}

impl Sources<'_> {
    /// How far from its centre the ball at `index` has contacts with the boundary.
    #[inline]
    pub fn boundary_reach(&self, index: usize) -> f64 {
        self.store.bodies[index].radius + f64::from(2.0 * self.travel[index])
    }

    /// Makes a batch of eight `pairs` of the solver's bodies, and adds its `friction` if there is any.
    #[inline(always)]
    pub fn prepare_pairs<S: Simd>(
        &self,
        simd: S,
        infos: &[BodyInfo],
        pairs: &Lanes<[u32; 2]>,
        friction: &mut Vec<FrictionBatch>,
    ) -> PairBatch {
        let (low, high) = pairs.as_flattened().split_at(LANES);
        let ends = Ends::new(
            u32x8::from_slice(simd, low).deinterleave(u32x8::from_slice(simd, high)).into(),
        );
        let [x, y, rest_x, rest_y] = differences(
            &ends,
            infos,
            #[inline(always)]
            |info| info.position(simd),
        );
        let (a, b) =
            (Traits::gather(simd, &ends.of(infos), 0), Traits::gather(simd, &ends.of(infos), 1));
        let swaps =
            b.radius.simd_lt(a.radius) | b.radius.simd_eq(a.radius) & b.slot.simd_lt(a.slot);
        let (a, b, one) = (a.or(b, swaps), b.or(a, swaps), f32x8::splat(simd, 1.0));
        let sign = swaps.select(-one, one);
        let manifolds = Manifolds {
            owners: a,
            keys: b.slot.to_array().map(ContactKey),
            offset: [(x + rest_x) * sign, (y + rest_y) * sign],
            reach: a.radius + b.radius,
            bounces: one,
        };
        if self.span.settings.has_friction() {
            friction.push(FrictionBatch::new(simd, Some([a, b]), self.cached_friction(&manifolds)));
        }
        // The floor is for unused lanes, which have no mass.
        let per_mass = one / (a.mass + b.mass).max(1e-9);
        PairBatch {
            shares: [(-b.mass * per_mass).to_array(), (a.mass * per_mass).to_array()],
            offset: [manifolds.offset[0].to_array(), manifolds.offset[1].to_array()],
            normal: self.prepare_normal(&manifolds),
            ends: ends.swapped(simd, swaps),
        }
    }

    /// The same for eight `faces`. A held ball doesn't bounce off these, or it would rattle against
    /// a wall for as long as it was pulled toward it.
    #[inline(always)]
    pub fn prepare_boundary<S: Simd>(
        &self,
        simd: S,
        infos: &[BodyInfo],
        faces: &Lanes<Face>,
        friction: &mut Vec<FrictionBatch>,
    ) -> BoundaryBatch {
        let ends =
            Ends::new([u32x8::splat(simd, 0), u32x8::from_fn(simd, |lane| faces[lane].body)]);
        let mut batch =
            BoundaryBatch { ends, keys: faces.map(|face| face.key), ..Default::default() };
        for (lane, Face { centre, key, segment, .. }) in faces.iter().enumerate() {
            let Some(segment) = segment else { break };
            set_lane(&mut batch.offset, lane, *centre - segment.start);
            set_lane(&mut batch.along, lane, segment.along);
            set_lane(&mut batch.before, lane, segment.before);
            batch.length[lane] = segment.length as f32;
            batch.thickness[lane] = if key.as_wall().is_some() { f32::MAX } else { 0.0 };
            batch.set_curved(lane, segment.is_curved());
        }
        let (mut x, mut y) = (vector(simd, &batch.offset[0]), vector(simd, &batch.offset[1]));
        let owners = Traits::gather(simd, &ends.of(infos), 1);
        let distance = batch.measure(&mut x, &mut y).min(owners.radius);
        let manifolds = Manifolds {
            owners,
            keys: batch.keys,
            offset: [x * distance, y * distance],
            reach: owners.radius,
            bounces: f32x8::from_fn(simd, |lane| f32::from(!faces[lane].is_held)),
        };
        if self.span.settings.has_friction() {
            friction.push(FrictionBatch::new(simd, None, self.cached_friction(&manifolds)));
        }
        BoundaryBatch { normal: self.prepare_normal(&manifolds), ..batch }
    }

    /// The same for eight contacts with built walls.
    #[inline(always)]
    pub fn prepare_capsules<S: Simd>(
        &self,
        simd: S,
        infos: &[BodyInfo],
        contacts: &Lanes<CapsuleContact>,
        friction: &mut Vec<FrictionBatch>,
    ) -> CapsuleBatch {
        let batch = CapsuleBatch::new(simd, contacts, self.span.boundary.capsules.all());
        let owners = Traits::gather(simd, &batch.ends.of(infos), 1);
        let manifolds = Manifolds {
            owners,
            keys: batch.keys,
            offset: batch.nearest([f32x8::splat(simd, 0.0); 2])[0],
            reach: owners.radius + vector(simd, &batch.radius),
            bounces: f32x8::from_fn(simd, |lane| f32::from(!contacts[lane].is_held)),
        };
        if self.span.settings.has_friction() {
            friction.push(FrictionBatch::new(simd, None, self.cached_friction(&manifolds)));
        }
        batch.with_normal(self.prepare_normal(&manifolds))
    }

    /// The impulses against slipping and against rolling that contacts carry on with.
    #[inline(always)]
    fn cached_friction<S: Simd>(&self, manifolds: &Manifolds<S>) -> [Lanes; 2] {
        let (simd, mut impulses) = (manifolds.reach.simd, [[0.0; LANES]; 2]);
        for (lane, row) in manifolds.rows().into_iter().enumerate() {
            let loads = self.cache.rows.friction(simd, row as usize, manifolds.keys[lane]);
            [impulses[0][lane], impulses[1][lane]] = loads.map(|load| load * self.params.substep);
        }
        impulses
    }

    /// Constraints that carry on with their cached loads.
    #[inline(always)]
    fn prepare_normal<S: Simd>(&self, manifolds: &Manifolds<S>) -> NormalConstraints {
        let Manifolds { owners, keys, offset: [x, y], reach, bounces } = *manifolds;
        let (simd, rows, mut cached) = (reach.simd, &self.cache.rows.normal[..], [0; LANES]);
        for (lane, row) in manifolds.rows().into_iter().enumerate() {
            cached[lane] = rows[row as usize].get(simd, keys[lane]);
        }
        let mut loads = f32x8::from_fn(simd, |lane| f32::from_bits(cached[lane] as u32));
        let (preloads, is_cold) =
            (cached.map(|both| (both >> 32) as u16), owners.row.simd_eq(BodyInfo::COLD));
        if is_cold.any_true() {
            let overlap = reach - (x * x + y * y).sqrt();
            let is_usual = overlap.simd_gt(0.0) & overlap.simd_lt(owners.radius * LOADED_OVERLAP);
            loads = (is_cold & is_usual).select(overlap * self.params.stiffness, loads);
        }
        let impulse = (loads * self.params.substep).to_array();
        NormalConstraints {
            rest_distance: (reach + preload_shares(simd, &preloads) * owners.radius).to_array(),
            bounces: (bounces * self.params.bounces).to_array(),
            impulse,
            cached: impulse,
            preload: preloads,
        }
    }
}

impl<S: Simd> Manifolds<S> {
    /// The rows of the cache that may have them.
    #[inline(always)]
    fn rows(&self) -> Lanes<u32> {
        let rows = self.owners.row;
        rows.simd_eq(BodyInfo::COLD).select(u32x8::splat(rows.simd, 0), rows).to_array()
    }
}

/// Preloads as shares of a radius.
#[inline(always)]
pub fn preload_shares<S: Simd>(simd: S, steps: &Lanes<u16>) -> f32x8<S> {
    i32x8::from_fn(simd, |lane| steps[lane].into()).to_float::<f32x8<S>>() * PRELOAD_STEPS.recip()
}
