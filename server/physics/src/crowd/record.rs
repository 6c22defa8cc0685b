//! The end of a span: keeps the loads of the contacts for the next one, and reports their troubles.

use fearless_simd::{f32x8, i32x8, prelude::*};

use super::{
    solver::{Faces, Lanes, Pairs, Response, Springs, load},
    stage::{Member, PRELOAD_STEPS, lookup, names},
    supports::{Strain, Support, Supports},
};
use crate::{
    discs::LANES,
    enclosure::PerWall,
    span::Span,
    tolerances::{JAMMED, PRELOAD_HASTE, PRELOAD_TIME, SAG},
};

/// What the contacts of a span amount to.
#[derive(Default)]
pub struct Outcome {
    /// How many are still engaged.
    pub contacts: usize,
    /// The sum of what their loads would compress them by, as shares of the smaller radius.
    pub sag: f32,
    /// For each contact with a wall: the mover, the wall, and the speed that it gave in all.
    pub wall_pushes: Vec<(u32, usize, f32)>,
    pub wall_impulse: PerWall,
    /// Indices of balls that may be too deep in another.
    pub jammed: Vec<u32>,
    /// Indices of balls with a preload that is still growing.
    pub sagging: Vec<u32>,
}

/// Where the contacts of a span leave what they learned. Its slices are indexed by mover.
pub struct Record<'a> {
    pub span: &'a Span<'a>,
    pub response: &'a Response,
    pub members: &'a mut [Member],
    pub supports: &'a mut [Supports],
    pub outcome: &'a mut Outcome,
}

impl Record<'_> {
    #[inline(always)]
    pub fn faces<S: Simd>(&mut self, simd: S, Faces { movers, names, springs, total, .. }: &Faces) {
        self.unwind(simd, springs, movers, names);
        let walls =
            (0..LANES).filter_map(|lane| Some((movers[lane], names[lane].as_wall()?, total[lane])));
        self.outcome.wall_pushes.extend(walls.filter(|&(_, _, speed)| speed > 0.0));
    }

    #[inline(always)]
    pub fn pairs<S: Simd>(&mut self, simd: S, Pairs { movers: [a, b], springs, .. }: &Pairs) {
        let engaged = self.unwind(simd, springs, a, &names(&lookup(self.members, b)));
        for (lane, &other) in b.iter().enumerate() {
            self.members[other as usize].pressed |= engaged >> lane & 1 == 1;
        }
    }

    /// Keeps the strain of each spring that pushes or overlaps, with a preload that is a little
    /// nearer to what its overlap calls for. Returns a bit for each of them.
    #[inline(always)]
    fn unwind<S: Simd>(
        &mut self,
        simd: S,
        springs: &Springs,
        owners: &Lanes<u32>,
        on: &Lanes<Support>,
    ) -> u8 {
        let radius = f32x8::from_fn(simd, |lane| self.members[owners[lane] as usize].radius());
        let per_radius = f32x8::splat(simd, 1.0) / radius.max(0.5);
        let (push, gap, preload) =
            (load(simd, &springs.push), load(simd, &springs.gap), load(simd, &springs.preload));
        let engaged = (push.simd_gt(0.0) | gap.simd_lt(-1e-3)).to_bitmask() as u8;
        let (overlap, loads) =
            (-(gap + preload) * per_radius, push * self.response.substep.recip());
        let sag = loads * per_radius * self.response.stiffness.recip();

        // Within a band nothing changes, so that a pile can come to rest.
        let error = (overlap - overlap.max(0.8 * SAG).min(SAG)).min(SAG);
        let rate = self.span.duration as f32 / PRELOAD_TIME;
        let haste = (error - 0.2 * SAG).max(0.0) * PRELOAD_HASTE;
        let wanted = preload * per_radius + (error + haste) * rate;
        let preloads: i32x8<S> =
            (wanted.min(sag).max(0.0).min(0.99) * PRELOAD_STEPS + 0.5).to_int();
        for lane in set_bits(engaged) {
            let (owner, strain) = (
                owners[lane] as usize,
                Strain { load: loads[lane], preload: preloads[lane] as u16 },
            );
            self.supports[owner].add(on[lane], strain);
            self.members[owner].pressed = true;
            self.outcome.sag += sag[lane];
        }
        self.outcome.contacts += engaged.count_ones() as usize;

        let index = |lane: usize| self.members[owners[lane] as usize].index;
        // The gap is a substep old, so one that is only halfway there is suspect already.
        let jammed = overlap.simd_gt(0.6 * JAMMED).to_bitmask() as u8;
        let sagging = (error.simd_gt(0.4 * SAG) & wanted.simd_lt(sag)).to_bitmask() as u8;
        if jammed | sagging != 0 {
            self.outcome.jammed.extend(set_bits(jammed).map(index));
            self.outcome.sagging.extend(set_bits(sagging).map(index));
        }
        engaged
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
