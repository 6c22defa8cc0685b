//! How contacts respond in one substep, eight at a time.
//!
//! A contact is a stiff, damped spring, solved implicitly from the push that it gave in the substep
//! before. Pushes are in px/s of relative velocity, so masses appear only as shares, and `f32`
//! holds any ratio of them. Positions count from the start of the span, so it holds any world too.

use fearless_simd::{f32x8, mask32x8, prelude::*};

use super::{
    movers::{Mover, to_columns, to_rows},
    supports::Support,
};
use crate::{
    discs::LANES,
    settings::Settings,
    tolerances::{
        CONTACT_DAMPING, CONTACT_FREQUENCY, LOPSIDED, MAX_PUSH, RECOVERY_SPEED, RELEASE, TICK,
    },
};

pub type Lanes<T = f32> = [T; LANES];

/// What every kind of contact has. An unused lane belongs to mover 0, and is all zeros.
#[derive(Clone, Copy, Default)]
pub struct Springs {
    /// The distance at which it starts to push: the touching distance, plus `preload`.
    pub reach: Lanes,
    /// Makes up for the sag of a heavy load, in px.
    pub preload: Lanes,
    /// How many more times it may bounce in this span. After that it pushes.
    pub bounces: Lanes,
    /// The part of its parting speed that gravity has only just given, and a bounce must not
    /// return.
    pub fall: Lanes,
    pub push: Lanes,
    /// Beyond `reach`, as it was in the last substep.
    pub gap: Lanes,
}

/// What one stage of a solve hands to the next.
pub type Columns<S> = [f32x8<S>; 4];

/// Eight contacts, no two of which share a ball, and the stages of solving them.
pub trait Batch: Copy + Default {
    /// Their offsets and relative velocities, each as x and y.
    fn gather<S: Simd>(&self, simd: S, movers: &[Mover]) -> Columns<S>;
    /// Turns offsets into normals, and returns the distances.
    fn measure<S: Simd>(&self, x: &mut f32x8<S>, y: &mut f32x8<S>) -> f32x8<S>;
    /// The changes to their relative velocities, and their pushes in the next substep.
    fn respond<S: Simd>(
        &mut self,
        motion: Columns<S>,
        distance: f32x8<S>,
        response: &Response,
    ) -> Columns<S>;
    /// Passes those on to their balls.
    fn scatter<S: Simd>(&self, changes: &Columns<S>, movers: &mut [Mover]);
}

/// Contacts between two balls.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct Pairs {
    /// The smaller ball, then the larger.
    pub movers: [Lanes<u32>; 2],
    /// Each ball's share of a push, negative for the first.
    pub shares: [Lanes; 2],
    /// From the first ball to the second, as x and y.
    pub offset: [Lanes; 2],
    pub springs: Springs,
}

/// Contacts of a ball with a wall or a segment of terrain.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct Faces {
    pub movers: Lanes<u32>,
    pub names: Lanes<Support>,
    /// From the start of the segment to the ball.
    pub offset: [Lanes; 2],
    pub along: [Lanes; 2],
    pub before: [Lanes; 2],
    pub length: Lanes,
    /// How far behind the face it still acts: not at all for terrain, which has another side.
    pub thickness: Lanes,
    pub springs: Springs,
    /// The sum of all pushes and bounces in this span.
    pub total: Lanes,
}

/// How contacts respond, for one length of substep.
#[derive(Clone, Copy)]
pub struct Response {
    pub substep: f32,
    /// A contact's acceleration for each px that it is compressed, at rest.
    pub stiffness: f32,
    /// How many times a contact may bounce in a span.
    pub bounces: f32,
    /// Whether contacts merely announce the pushes that they start with.
    priming: bool,
    per_substep: f32,
    /// The speed at which an overlap is asked to close, for each px of it.
    recovery: f32,
    /// The recovery that a contact needs to keep up each px/s of its push. This makes it soft.
    leak: f32,
    /// 1 / (1 + leak).
    firmness: f32,
    /// 1 + restitution.
    rebound: f32,
    resting_speed: f32,
    sideways_loss: f32,
}

impl Response {
    /// Contacts are as stiff as `rate` substeps a tick allow, even if `substep` is shorter.
    pub fn new(substep: f32, rate: f32, settings: &Settings) -> Self {
        let frequency = CONTACT_FREQUENCY * rate / TICK as f32;
        let damping = 2.0 * CONTACT_DAMPING + frequency * substep;
        let leak = (frequency * substep * damping).recip();
        let sideways_loss = settings.collision.sideways_loss() as f32;

        // The floor keeps rounding noise in a weightless crowd from counting as impacts.
        let resting_speed = settings.resting_speed().max(0.01) as f32;
        Self {
            substep,
            stiffness: frequency * frequency,
            bounces: (rate / 8.0).floor(),
            priming: false,
            per_substep: substep.recip(),
            recovery: frequency / damping,
            leak,
            firmness: (1.0 + leak).recip(),
            rebound: 1.0 + settings.restitution as f32,
            resting_speed,
            sideways_loss,
        }
    }

    /// The same, for the pass before the first substep.
    pub fn for_priming(self) -> Self {
        Self { priming: true, ..self }
    }

    /// Updates the pushes of contacts at this `distance` and `parting` speed. Returns the new push,
    /// the change that it makes to the parting speed, and which contacts bounced.
    #[inline(always)]
    fn respond<S: Simd>(
        &self,
        springs: &mut Springs,
        distance: f32x8<S>,
        parting: f32x8<S>,
        lopsided: mask32x8<S>,
    ) -> (f32x8<S>, f32x8<S>, mask32x8<S>) {
        let simd = distance.simd;
        let (gap, old) = (distance - load(simd, &springs.reach), load(simd, &springs.push));
        let zero = f32x8::splat(simd, 0.0);
        if self.priming {
            return (old, zero, mask32x8::splat(simd, false));
        }
        // An open contact only acts if it would close within the substep.
        let excess = parting + gap * self.per_substep;
        // Beyond what holds its load, an overlap closes gently, or it would turn into speed.
        let recovery = (gap * -self.recovery).min(old * self.leak + RECOVERY_SPEED);
        // As they come apart a light ball lets go of a heavy one, or it would spring it back.
        let kept = (lopsided & parting.simd_gt(self.resting_speed)).select(old * RELEASE, old);
        let spring = (kept - parting + recovery) * self.firmness;
        let growth = gap.simd_gt(0.0).select(old - excess, spring).max(0.0).min(MAX_PUSH) - old;

        let left = load(simd, &springs.bounces);
        let impact = parting - load(simd, &springs.fall);
        let bounces =
            excess.simd_lt(0.0) & impact.simd_lt(-self.resting_speed - old) & left.simd_gt(0.0);
        springs.bounces = (left - bounces.select(f32x8::splat(simd, 1.0), zero)).to_array();
        let push = old + bounces.select(zero, growth);
        (springs.push, springs.gap) = (push.to_array(), gap.to_array());
        (push, bounces.select(impact * -self.rebound, growth), bounces)
    }
}

impl Batch for Pairs {
    #[inline(always)]
    fn gather<S: Simd>(&self, simd: S, movers: &[Mover]) -> Columns<S> {
        let [a, b] = &self.movers;
        let [x, y, vx, vy] = to_columns(
            #[inline(always)]
            |lane| movers[b[lane] as usize].motion(simd) - movers[a[lane] as usize].motion(simd),
        );
        [x + load(simd, &self.offset[0]), y + load(simd, &self.offset[1]), vx, vy]
    }

    #[inline(always)]
    fn measure<S: Simd>(&self, x: &mut f32x8<S>, y: &mut f32x8<S>) -> f32x8<S> {
        let distance;
        (distance, *x, *y) = polar(*x, *y);
        distance
    }

    #[inline(always)]
    fn respond<S: Simd>(
        &mut self,
        [nx, ny, vx, vy]: Columns<S>,
        distance: f32x8<S>,
        response: &Response,
    ) -> Columns<S> {
        let parting = vx * nx + vy * ny;
        let shares = load(nx.simd, &self.shares[0]) * load(nx.simd, &self.shares[1]);
        let lopsided = shares.simd_gt(-1.0 / LOPSIDED);
        let (push, change, bounces) =
            response.respond(&mut self.springs, distance, parting, lopsided);
        let (mut dx, mut dy) = (nx * change, ny * change);
        if response.sideways_loss > 0.0 {
            let loss = (vx * ny - vy * nx) * response.sideways_loss;
            (dx, dy) = (bounces.select(dx - ny * loss, dx), bounces.select(dy + nx * loss, dy));
        }
        [dx, dy, nx * push, ny * push]
    }

    #[inline(always)]
    fn scatter<S: Simd>(&self, changes: &Columns<S>, movers: &mut [Mover]) {
        for (lane, change) in to_rows(changes).into_iter().enumerate() {
            movers[self.movers[0][lane] as usize].apply(change * self.shares[0][lane]);
            movers[self.movers[1][lane] as usize].apply(change * self.shares[1][lane]);
        }
    }
}

impl Batch for Faces {
    #[inline(always)]
    fn gather<S: Simd>(&self, simd: S, movers: &[Mover]) -> Columns<S> {
        let [x, y, vx, vy] = to_columns(
            #[inline(always)]
            |lane| movers[self.movers[lane] as usize].motion(simd),
        );
        [x + load(simd, &self.offset[0]), y + load(simd, &self.offset[1]), vx, vy]
    }

    /// A segment acts only on its face and on the wedge outside its first corner. No two of these
    /// overlap on a smooth surface, so a sliding ball doesn't trip on the joints.
    #[inline(always)]
    fn measure<S: Simd>(&self, x: &mut f32x8<S>, y: &mut f32x8<S>) -> f32x8<S> {
        let simd = x.simd;
        let (tx, ty) = (load(simd, &self.along[0]), load(simd, &self.along[1]));
        let (along, height) = (*x * tx + *y * ty, *x * ty - *y * tx);
        let past_before = *x * load(simd, &self.before[0]) + *y * load(simd, &self.before[1]);
        let at_corner = along.simd_lt(0.0);
        let over_face =
            along.simd_le(load(simd, &self.length)) & height.simd_gt(-load(simd, &self.thickness));
        let acts = at_corner & past_before.simd_ge(0.0) | !at_corner & over_face;

        let (from_corner, cx, cy) = polar(*x, *y);
        (*x, *y) = (at_corner.select(cx, ty), at_corner.select(cy, -tx));
        acts.select(at_corner.select(from_corner, height), f32x8::splat(simd, 1e6))
    }

    #[inline(always)]
    fn respond<S: Simd>(
        &mut self,
        [nx, ny, vx, vy]: Columns<S>,
        distance: f32x8<S>,
        response: &Response,
    ) -> Columns<S> {
        let old = load(nx.simd, &self.springs.push);
        let (parting, lopsided) = (vx * nx + vy * ny, mask32x8::splat(nx.simd, false));
        let (push, change, _) = response.respond(&mut self.springs, distance, parting, lopsided);
        if !response.priming {
            self.total = (load(nx.simd, &self.total) + old + change).to_array();
        }
        [nx * change, ny * change, nx * push, ny * push]
    }

    #[inline(always)]
    fn scatter<S: Simd>(&self, changes: &Columns<S>, movers: &mut [Mover]) {
        for (&mover, change) in self.movers.iter().zip(to_rows(changes)) {
            movers[mover as usize].apply(change);
        }
    }
}

#[inline(always)]
pub fn load<S: Simd>(simd: S, lanes: &Lanes) -> f32x8<S> {
    f32x8::load_array_ref(simd, lanes)
}

/// The length and direction of a vector. One of no length has no direction.
#[inline(always)]
fn polar<S: Simd>(x: f32x8<S>, y: f32x8<S>) -> (f32x8<S>, f32x8<S>, f32x8<S>) {
    let length = (x * x + y * y).max(1e-30).sqrt();
    let inverse = f32x8::splat(x.simd, 1.0) / length;
    (length, x * inverse, y * inverse)
}
