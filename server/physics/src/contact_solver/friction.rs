//! Coulomb friction and rolling friction in lasting contacts, eight at a time.
//!
//! These constraints lie in arrays beside the normal ones, which a world without friction never
//! makes. Their impulses are in px/s too, and that of rolling is a torque over the smaller radius.

use fearless_simd::{f32x8, prelude::*};

use super::{
    batch::Batch,
    body_state::{Lanes, SpinState, Traits, Vectors, transpose, vector},
    constraint::{NormalImpulses, Params, Pass},
    ends::Ends,
};
use crate::tolerances::MAX_LEVER;

/// The friction of one [`Batch`]. An unused lane has no load, and so does nothing.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct FrictionBatch {
    /// The change of each end's rim speed for each unit of impulse along the rim.
    mobility: [Lanes; 2],
    /// The smaller radius over that of the second end.
    ratio: Lanes,
    /// One over the sum of the radii.
    per_reach: Lanes,
    /// The impulse that stops each px/s of rolling.
    rolling_mass: Lanes,
    /// The lasting impulses against slipping and against rolling.
    pub impulses: [Lanes; 2],
}

impl FrictionBatch {
    /// Constraints between a `pair` of balls, or else with the boundary, which start from these
    /// `impulses`.
    #[inline(always)]
    pub fn new<S: Simd>(simd: S, pair: Option<[Traits<S>; 2]>, impulses: [Lanes; 2]) -> Self {
        let (one, zero) = (f32x8::splat(simd, 1.0), f32x8::splat(simd, 0.0));
        let (mut mobility, mut ratio, mut per_reach) = ([zero, one * 2.0], one, zero);
        if let Some([a, b]) = pair {
            let least = f32::MIN_POSITIVE.sqrt();
            let (mass_a, mass_b) = (a.mass.max(least), b.mass.max(least));
            let (radius_a, radius_b) = (a.radius.max(least), b.radius.max(least));
            let per_mass = one * 2.0 / (mass_a + mass_b);
            mobility = [mass_b * per_mass, mass_a * per_mass];
            (ratio, per_reach) = (radius_a / radius_b, one / (radius_a + radius_b));
        }
        Self {
            mobility: [mobility[0].to_array(), mobility[1].to_array()],
            ratio: ratio.to_array(),
            per_reach: per_reach.to_array(),
            rolling_mass: (one / (mobility[0] + mobility[1] * ratio * ratio)).to_array(),
            impulses,
        }
    }

    /// Follows [`Batch::solve`]: adds friction to the `changes` that it returned, and applies the
    /// torques to `spins`.
    #[inline(always)]
    pub fn solve<S: Simd, B: Batch>(
        &mut self,
        (batch, [nx, ny, vx, vy], distance): (&B, Vectors<S>, f32x8<S>),
        (changes, normal): (&mut Vectors<S>, &NormalImpulses<S>),
        spins: &mut [SpinState],
        params: &Params,
    ) {
        let (simd, ends) = (nx.simd, batch.ends());
        let (mobility_a, mobility_b) =
            (vector(simd, &self.mobility[0]), vector(simd, &self.mobility[1]));
        let (zero, ratio) = (f32x8::splat(simd, 0.0), vector(simd, &self.ratio));
        // Two balls push each other at one point, which conserves their angular momentum.
        let lever = if B::IS_PAIR {
            (distance * vector(simd, &self.per_reach)).min(MAX_LEVER)
        } else {
            zero + 1.0
        };
        let (mut tangent, mut rolling) =
            (vector(simd, &self.impulses[0]), vector(simd, &self.impulses[1]));
        let (mut pushed, mut twisted) = (zero, zero);
        if params.pass != Pass::WarmStart {
            let spins = ends.of(spins);
            let rim_a = f32x8::from_fn(simd, |lane| spins.get(0, lane).rim_speed());
            let rim_b = f32x8::from_fn(simd, |lane| spins.get(1, lane).rim_speed());
            let slip = (vy + changes[1]) * nx - (vx + changes[0]) * ny - (rim_a + rim_b) * lever;
            // A push on a disc's rim moves the rim three times as fast as it moves the centre.
            pushed = within(tangent - slip * (1.0 / 3.0), normal.total * params.friction) - tangent;
            let turned = pushed * lever;
            let roll = (rim_b - turned * mobility_b) * ratio - (rim_a - turned * mobility_a);
            let wanted = rolling - roll * vector(simd, &self.rolling_mass);
            twisted = within(wanted, normal.total * params.rolling_friction) - rolling;
        }
        tangent = within(tangent + pushed, normal.lasting * params.friction);
        rolling = within(rolling + twisted, normal.lasting * params.rolling_friction);
        self.impulses = [tangent.to_array(), rolling.to_array()];

        let [dx, dy, next_x, next_y] = *changes;
        *changes =
            [dx - ny * pushed, dy + nx * pushed, next_x - ny * tangent, next_y + nx * tangent];
        let (pushed, tangent) = (pushed * lever, tangent * lever);
        if B::IS_PAIR {
            apply(
                spins,
                (ends, 0),
                (pushed + twisted) * -mobility_a,
                (tangent + rolling) * -mobility_a,
            );
        }
        apply(
            spins,
            (ends, 1),
            (twisted * ratio - pushed) * mobility_b,
            (rolling * ratio - tangent) * mobility_b,
        );
    }
}

#[inline(always)]
fn within<S: Simd>(value: f32x8<S>, limit: f32x8<S>) -> f32x8<S> {
    value.min(limit).max(-limit)
}

#[inline(always)]
fn apply<S: Simd>(
    spins: &mut [SpinState],
    (ends, end): (&Ends, usize),
    now: f32x8<S>,
    next: f32x8<S>,
) {
    let (mut spins, zero) = (ends.of_mut(spins), f32x8::splat(now.simd, 0.0));
    for (lane, row) in transpose([now, next, zero, zero]).into_iter().enumerate() {
        let (low, high) = row.split();
        spins.get(end, lane).apply(low);
        spins.get(end, lane + 4).apply(high);
    }
}
