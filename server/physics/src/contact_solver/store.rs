//! The end of a span: stores the contacts' impulses in the cache, and reports on their overlaps.

use std::ops::Range;

use fearless_simd::{f32x8, i32x8, prelude::*};
use glam::DVec2;

use super::{
    batch::{Batch, BoundaryBatch, PairBatch},
    body_state::{BodyInfo, BodyState, Lanes, SpinState, vector},
    capsule_batch::{CapsuleBatch, Push},
    constraint::Params,
    friction::FrictionBatch,
    prepare::preload_shares,
};
use crate::{
    boundary::PerWall,
    broad_phase::proxies::LANES,
    buffer::{set_bits, take_front},
    contact_cache::{ContactKey, FrictionRow, NormalRow, PRELOAD_STEPS},
    span::Span,
    tolerances::{
        CONTACT_SLOP, DEAD_BAND, JAMMED_OVERLAP, MAX_PRELOAD, PRELOAD_BOOST, PRELOAD_OVERLAP,
        PRELOAD_TIME, SUSPECT_OVERLAP,
    },
};

/// What the contacts of a span amount to.
#[derive(Default)]
pub struct Report {
    /// How many are still touching.
    pub contacts: usize,
    /// For each lane, the sum of what their loads would compress them by, as shares of the smaller radius.
    pub compression: Lanes,
    /// For each contact with a wall: the solver's body, the wall, and the speed that it gave.
    pub wall_speeds: Vec<(usize, usize, f32)>,
    pub wall_impulse: PerWall,
    /// What the built walls did to the balls.
    pub pushes: Vec<Push>,
    /// For each of those, the capsule and the impulse that it took.
    pub capsule_impulses: Vec<(usize, DVec2)>,
    /// Indices of balls that may be too deep in another.
    pub deep: Vec<u32>,
    /// Indices of balls with an overlap that is still being removed, and which must stay awake.
    pub recovering: Vec<u32>,
}

/// Some of the solver's bodies, after the last substep.
#[derive(Clone, Copy)]
pub struct Solution<'a> {
    pub states: &'a [BodyState],
    pub spins: &'a [SpinState],
    pub infos: &'a [BodyInfo],
    pub indices: &'a [u32],
}

impl Solution<'_> {
    pub fn part(self, bodies: Range<usize>) -> Self {
        Self {
            states: &self.states[bodies.clone()],
            spins: self.spins.get(bodies.clone()).unwrap_or_default(),
            infos: &self.infos[bodies.clone()],
            indices: &self.indices[bodies],
        }
    }
}

/// What the contacts leave behind for each of those bodies.
pub struct Remains<'a> {
    /// Whether it still has a contact.
    pub touching: &'a mut [bool],
    pub normal: &'a mut [NormalRow],
    pub friction: &'a mut [FrictionRow],
}

impl Remains<'_> {
    /// Splits off the first `len`.
    pub fn take_front(&mut self, len: usize) -> Self {
        Self {
            touching: take_front(&mut self.touching, len),
            normal: take_front(&mut self.normal, len),
            friction: take_front(&mut self.friction, len),
        }
    }
}

/// Where the contacts of a span leave their results.
pub struct ImpulseStore<'a, 'b> {
    pub span: &'a Span<'a>,
    pub params: &'a Params,
    pub solved: Solution<'a>,
    pub remains: &'a mut Remains<'b>,
    pub report: &'a mut Report,
}

impl ImpulseStore<'_, '_> {
    #[inline(always)]
    pub fn boundary<S: Simd>(
        &mut self,
        simd: S,
        batch: &BoundaryBatch,
        friction: Option<&FrictionBatch>,
    ) {
        let BoundaryBatch { ends, keys, total, .. } = batch;
        self.store(simd, batch, friction, keys);
        let walls = (0..LANES)
            .filter_map(|lane| Some((ends.index(1, lane), keys[lane].as_wall()?, total[lane])));
        self.report.wall_speeds.extend(walls.filter(|&(_, _, speed)| speed > 0.0));
    }

    #[inline(always)]
    pub fn capsules<S: Simd>(
        &mut self,
        simd: S,
        batch: &CapsuleBatch,
        friction: Option<&FrictionBatch>,
    ) {
        self.store(simd, batch, friction, &batch.keys);
        self.report.pushes.extend(batch.pushes());
    }

    #[inline(always)]
    pub fn pairs<S: Simd>(&mut self, simd: S, batch: &PairBatch, friction: Option<&FrictionBatch>) {
        let infos = batch.ends.of(self.solved.infos);
        let keys = std::array::from_fn(|lane| ContactKey(infos.get(1, lane).slot()));
        self.store(simd, batch, friction, &keys);
    }

    /// Caches each contact that pushes or overlaps. Its preload is
    /// an integral controller, which moves a little nearer to what its overlap calls for.
    #[inline(always)]
    fn store<S: Simd, B: Batch>(
        &mut self,
        simd: S,
        batch: &B,
        friction: Option<&FrictionBatch>,
        keys: &Lanes<ContactKey>,
    ) {
        let (ends, normal, owner) = (batch.ends(), batch.normal(), usize::from(!B::IS_PAIR));
        let ([mut x, mut y, vx, vy], infos) =
            (batch.gather(simd, self.solved.states), ends.of(self.solved.infos));
        let separation = batch.measure(&mut x, &mut y) - vector(simd, &normal.rest_distance);
        let radius = f32x8::from_fn(simd, |lane| infos.get(owner, lane).radius());
        let per_radius = f32x8::splat(simd, 1.0) / radius.max(0.5);
        let (impulse, preload) =
            (vector(simd, &normal.impulse), preload_shares(simd, &normal.preload));
        // Balls that are flying apart, or will as soon as they bounce, need no help to part.
        let (parting, per_substep) = (vx * x + vy * y, self.params.per_substep);
        let leaving = parting.max(parting * -(self.span.settings.restitution as f32));
        let lingers =
            separation.simd_lt(-CONTACT_SLOP) & leaving.simd_le(self.params.leaving_speed);
        let is_touching = impulse.simd_gt(0.0) | lingers;
        let (overlap, loads) = (-separation * per_radius - preload, impulse * per_substep);
        let compression = loads * per_radius * self.params.stiffness.recip();

        let most = if self.span.is_jammed { JAMMED_OVERLAP } else { PRELOAD_OVERLAP };
        let allowed = overlap.max(DEAD_BAND * PRELOAD_OVERLAP).min(most);
        let (error, band) =
            ((overlap - allowed).min(PRELOAD_OVERLAP), (1.0 - DEAD_BAND) * PRELOAD_OVERLAP);
        let boost = (error - band).max(0.0) * PRELOAD_BOOST;
        let wanted = preload + (error + boost) * (self.span.duration as f32 / PRELOAD_TIME);
        let preloads: i32x8<S> =
            (wanted.min(compression).max(0.0).min(MAX_PRELOAD) * PRELOAD_STEPS + 0.5).to_int();
        let (touching, (loads, preloads)) =
            (is_touching.to_bitmask() as u8, (loads.to_array(), preloads.to_array()));
        let (mut rows, mut marks) =
            (ends.of_mut(self.remains.normal), ends.of_mut(self.remains.touching));
        for lane in set_lanes(touching) {
            let place = rows.get(owner, lane).push(keys[lane], loads[lane], preloads[lane] as u16);
            if let Some(FrictionBatch { impulses: [tangent, rolling], .. }) = friction {
                // Adding zero turns −0 into 0, which is how a row without friction reads.
                self.remains.friction[ends.index(owner, lane)][place] =
                    [tangent, rolling].map(|own| own[lane] * per_substep + 0.0);
            }
            *marks.get(owner, lane) = true;
            *marks.get(1, lane) = true;
        }
        self.report.compression = (vector(simd, &self.report.compression) + compression).to_array();
        self.report.contacts += touching.count_ones() as usize;

        let index = |lane: usize| self.solved.indices[ends.index(owner, lane)];
        let deep = overlap.simd_gt(SUSPECT_OVERLAP).to_bitmask() as u8;
        let preloading = error.simd_gt(2.0 * band) & wanted.simd_lt(compression);
        let unexplained = (-separation * per_radius - compression).simd_gt(band);
        let recovering = (preloading | unexplained).to_bitmask() as u8;
        if deep | recovering != 0 {
            self.report.deep.extend(set_lanes(deep).map(index));
            self.report.recovering.extend(set_lanes(recovering).map(index));
        }
    }
}

/// The lanes whose bits are set. The remainder spares the callers a bounds check.
#[inline(always)]
fn set_lanes(bits: u8) -> impl Iterator<Item = usize> {
    set_bits(bits).map(|lane| lane % LANES)
}
