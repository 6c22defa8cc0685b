//! The end of a span: stores the contacts' impulses in the cache, and reports on their overlaps.

use fearless_simd::{f32x8, i32x8, prelude::*};

use super::{
    batch::{BoundaryBatch, PairBatch},
    body_state::{BodyInfo, Lanes, lookup, vector},
    cache::{ContactKey, FrictionRow, NormalRow, PRELOAD_STEPS},
    constraint::{NormalConstraints, Params},
    friction::FrictionBatch,
};
use crate::{
    boundary::PerWall,
    broad_phase::proxies::LANES,
    span::Span,
    tolerances::{
        CONTACT_SLOP, DEAD_BAND, MAX_PRELOAD, PRELOAD_BOOST, PRELOAD_OVERLAP, PRELOAD_TIME,
        SUSPECT_OVERLAP,
    },
};

/// What the contacts of a span amount to.
#[derive(Default)]
pub struct Report {
    /// How many are still touching.
    pub contacts: usize,
    /// The sum of what their loads would compress them by, as shares of the smaller radius.
    pub compression: f32,
    /// For each contact with a wall: the solver's body, the wall, and the speed that it gave.
    pub wall_speeds: Vec<(u32, usize, f32)>,
    pub wall_impulse: PerWall,
    /// Indices of balls that may be too deep in another.
    pub deep: Vec<u32>,
    /// Indices of balls with an overlap that is still being removed, and which must stay awake.
    pub recovering: Vec<u32>,
}

/// Where the contacts of a span leave their results. Its slices are in the solver's order.
pub struct ImpulseStore<'a> {
    pub span: &'a Span<'a>,
    pub params: &'a Params,
    pub infos: &'a mut [BodyInfo],
    pub normal_rows: &'a mut [NormalRow],
    pub friction_rows: &'a mut [FrictionRow],
    pub report: &'a mut Report,
}

impl ImpulseStore<'_> {
    #[inline(always)]
    pub fn boundary<S: Simd>(
        &mut self,
        simd: S,
        batch: &BoundaryBatch,
        friction: Option<&FrictionBatch>,
    ) {
        let BoundaryBatch { bodies, keys, normal, total, .. } = batch;
        self.store(simd, (normal, friction), bodies, keys);
        let walls =
            (0..LANES).filter_map(|lane| Some((bodies[lane], keys[lane].as_wall()?, total[lane])));
        self.report.wall_speeds.extend(walls.filter(|&(_, _, speed)| speed > 0.0));
    }

    #[inline(always)]
    pub fn pairs<S: Simd>(&mut self, simd: S, batch: &PairBatch, friction: Option<&FrictionBatch>) {
        let PairBatch { bodies: [a, b], normal, .. } = batch;
        let touching =
            self.store(simd, (normal, friction), a, &ContactKey::balls(&lookup(self.infos, b)));
        for (lane, &other) in b.iter().enumerate() {
            self.infos[other as usize].is_touching |= touching >> lane & 1 == 1;
        }
    }

    /// Caches each contact that pushes or overlaps, and returns a bit for each of them. Its preload
    /// is an integral controller, which moves a little nearer to what its overlap calls for.
    #[inline(always)]
    fn store<S: Simd>(
        &mut self,
        simd: S,
        (normal, friction): (&NormalConstraints, Option<&FrictionBatch>),
        owners: &Lanes<u32>,
        keys: &Lanes<ContactKey>,
    ) -> u8 {
        let radius = f32x8::from_fn(simd, |lane| self.infos[owners[lane] as usize].radius());
        let per_radius = f32x8::splat(simd, 1.0) / radius.max(0.5);
        let (impulse, separation) =
            (vector(simd, &normal.impulse), vector(simd, &normal.separation));
        let (preload, per_substep) = (vector(simd, &normal.preload), self.params.per_substep);
        let touching =
            (impulse.simd_gt(0.0) | separation.simd_lt(-CONTACT_SLOP)).to_bitmask() as u8;
        let (overlap, loads) = (-(separation + preload) * per_radius, impulse * per_substep);
        let compression = loads * per_radius * self.params.stiffness.recip();

        let allowed = overlap.max(DEAD_BAND * PRELOAD_OVERLAP).min(PRELOAD_OVERLAP);
        let (error, band) =
            ((overlap - allowed).min(PRELOAD_OVERLAP), (1.0 - DEAD_BAND) * PRELOAD_OVERLAP);
        let boost = (error - band).max(0.0) * PRELOAD_BOOST;
        let wanted =
            preload * per_radius + (error + boost) * (self.span.duration as f32 / PRELOAD_TIME);
        let preloads: i32x8<S> =
            (wanted.min(compression).max(0.0).min(MAX_PRELOAD) * PRELOAD_STEPS + 0.5).to_int();
        for lane in set_bits(touching) {
            let owner = owners[lane] as usize;
            let place =
                self.normal_rows[owner].push(keys[lane], loads[lane], preloads[lane] as u16);
            if let Some(FrictionBatch { impulses: [tangent, rolling], .. }) = friction {
                // Adding zero turns −0 into 0, which is how a row without friction reads.
                self.friction_rows[owner][place] =
                    [tangent, rolling].map(|own| own[lane] * per_substep + 0.0);
            }
            self.infos[owner].is_touching = true;
            self.report.compression += compression[lane];
        }
        self.report.contacts += touching.count_ones() as usize;

        let index = |lane: usize| self.infos[owners[lane] as usize].index;
        let deep = overlap.simd_gt(SUSPECT_OVERLAP).to_bitmask() as u8;
        let preloading = error.simd_gt(2.0 * band) & wanted.simd_lt(compression);
        let unexplained = (-separation * per_radius - compression).simd_gt(band);
        let recovering = (preloading | unexplained).to_bitmask() as u8;
        if deep | recovering != 0 {
            self.report.deep.extend(set_bits(deep).map(index));
            self.report.recovering.extend(set_bits(recovering).map(index));
        }
        touching
    }
}

/// The positions of the bits that are set.
#[inline(always)]
fn set_bits(mut bits: u8) -> impl Iterator<Item = usize> {
    (0..bits.count_ones()).map(move |_| {
        let lowest = bits.trailing_zeros() as usize % LANES;
        bits &= bits - 1;
        lowest
    })
}
