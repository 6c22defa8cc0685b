//! The start of a span: fills in constraints from their balls and from the contact cache.

use fearless_simd::{f32x4, f32x8, i32x8, prelude::*};
use glam::{DVec2, Vec2};

use super::{
    batch::{Batch, BoundaryBatch, PairBatch},
    body_state::{BodyInfo, Lanes, Vectors, lookup, to_columns, vector},
    cache::{ContactCache, ContactKey, PRELOAD_STEPS},
    constraint::{NormalConstraints, Params},
    friction::FrictionBatch,
};
use crate::{
    body::BodyStore,
    broad_phase::proxies::{LANES, Points},
    span::Span,
    tolerances::LOADED_OVERLAP,
};

/// The held balls and their accelerations, in order of index.
#[derive(Clone, Copy)]
pub struct Pulls<'a>(pub &'a [(usize, DVec2)]);

impl Pulls<'_> {
    #[inline]
    pub fn on(self, index: usize) -> Option<DVec2> {
        self.0.binary_search_by_key(&index, |pull| pull.0).ok().map(|pull| self.0[pull].1)
    }
}

/// What all constraints of a span are prepared from.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    pub span: &'a Span<'a>,
    pub store: &'a BodyStore,
    pub pulls: Pulls<'a>,
    pub cache: &'a ContactCache,
    /// For each ball, its index in the solver, or 0.
    pub solver_index: &'a [u32],
    /// For each ball, how far it may go.
    pub travel: &'a [f32],
    pub params: Params,
    /// How many contacts each thread may visit to follow blows.
    pub blow_budget: usize,
}

/// Eight contacts as they stand at the start of a span, each seen from the ball that caches it.
struct Manifolds<'a, S: Simd> {
    owners: Lanes<&'a BodyInfo>,
    keys: Lanes<ContactKey>,
    radius: f32x8<S>,
    /// A vector along the normal, as long as the ends are apart.
    offset: Points<S>,
    /// The distance at which they touch.
    reach: f32x8<S>,
    /// 1 if it may bounce, or else 0.
    bounces: f32x8<S>,
}

impl Sources<'_> {
    /// Completes a batch that has its bodies.
    #[inline(always)]
    pub fn prepare_pairs<S: Simd>(&self, simd: S, infos: &[BodyInfo], batch: &mut PairBatch) {
        let (a, b) = (lookup(infos, &batch.bodies[0]), lookup(infos, &batch.bodies[1]));
        let [x, y, rest_x, rest_y] = to_columns(
            #[inline(always)]
            |lane| {
                f32x4::load_array(simd, b[lane].position)
                    - f32x4::load_array(simd, a[lane].position)
            },
        );
        let ([radius, mass_a, ..], [radius_b, mass_b, ..]) = (traits(simd, &a), traits(simd, &b));
        let one = f32x8::splat(simd, 1.0);
        // The floor is for unused lanes, which have no mass.
        let per_mass = one / (mass_a + mass_b).max(1e-9);
        let offset = [x + rest_x, y + rest_y];
        batch.shares = [(-mass_b * per_mass).to_array(), (mass_a * per_mass).to_array()];
        batch.offset = [offset[0].to_array(), offset[1].to_array()];
        batch.normal = self.prepare_normal(&Manifolds {
            owners: a,
            keys: ContactKey::balls(&b),
            radius,
            offset,
            reach: radius + radius_b,
            bounces: one,
        });
    }

    /// Completes a batch that has its bodies and segments. A held ball doesn't bounce off these, or
    /// it would rattle against a wall for as long as it was pulled toward it.
    #[inline(always)]
    pub fn prepare_boundary<S: Simd>(
        &self,
        simd: S,
        infos: &[BodyInfo],
        batch: &mut BoundaryBatch,
    ) {
        let (mut x, mut y) = (vector(simd, &batch.offset[0]), vector(simd, &batch.offset[1]));
        let owners = lookup(infos, &batch.bodies);
        let [radius, _, bounces, _] = traits(simd, &owners);
        let distance = batch.measure(&mut x, &mut y).min(radius);
        batch.total = [0.0; LANES];
        let (keys, offset) = (batch.keys, [x * distance, y * distance]);
        batch.normal = self.prepare_normal(&Manifolds {
            owners,
            keys,
            radius,
            offset,
            reach: radius,
            bounces,
        });
    }

    /// The friction of a `batch` whose contacts are cached with `owners` under these `keys`.
    #[inline(always)]
    pub fn prepare_friction<S: Simd>(
        &self,
        simd: S,
        infos: &[BodyInfo],
        batch: &impl Batch,
        (owners, keys): (&Lanes<u32>, &Lanes<ContactKey>),
    ) -> FrictionBatch {
        let mut impulses = [[0.0; LANES]; 2];
        for (lane, &owner) in owners.iter().enumerate() {
            let loads = self.cache.friction(simd, infos[owner as usize].row, keys[lane]);
            [impulses[0][lane], impulses[1][lane]] = loads.map(|load| load * self.params.substep);
        }
        FrictionBatch::new(simd, batch, infos, impulses)
    }

    /// Constraints that carry on with their cached loads.
    #[inline(always)]
    fn prepare_normal<S: Simd>(&self, manifolds: &Manifolds<S>) -> NormalConstraints {
        let Manifolds { owners, keys, radius, offset: [x, y], reach, bounces } = *manifolds;
        let (simd, mut loads, mut preloads) = (reach.simd, [0.0; LANES], [0; LANES]);
        for (lane, owner) in owners.iter().enumerate() {
            let (load, preload) = self.cache.normal(simd, owner.row, keys[lane]);
            (loads[lane], preloads[lane]) = (load, i32::from(preload));
            if owner.is_cold {
                let overlap = reach[lane] - Vec2::new(x[lane], y[lane]).length();
                let usual = (0.0..LOADED_OVERLAP * radius[lane]).contains(&overlap);
                loads[lane] = if usual { overlap * self.params.stiffness } else { 0.0 };
            }
        }
        let preload = i32x8::load_array(simd, preloads).to_float::<f32x8<S>>()
            * radius
            * PRELOAD_STEPS.recip();
        let impulse = (vector(simd, &loads) * self.params.substep).to_array();
        NormalConstraints {
            rest_distance: (reach + preload).to_array(),
            preload: preload.to_array(),
            bounces: (bounces * self.params.bounces).to_array(),
            impulse,
            cached: impulse,
            separation: [0.0; LANES],
        }
    }
}

#[inline(always)]
fn traits<S: Simd>(simd: S, infos: &Lanes<&BodyInfo>) -> Vectors<S> {
    to_columns(
        #[inline(always)]
        |lane| f32x4::load_array(simd, infos[lane].traits),
    )
}
