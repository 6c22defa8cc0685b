//! The inner loops of the crowd solver: one substep, eight contacts at a time.
//!
//! A contact is a stiff, damped spring, solved implicitly from the push that it gave in the substep
//! before. Pushes are in px/s of relative velocity, so masses appear only as shares, and `f32` holds
//! any ratio of them. Positions count from the start of the span, so it holds any world too.

use fearless_simd::{f32x4, f32x8, mask32x8, prelude::*};
use glam::Vec2;

use crate::{
    discs::LANES,
    tolerances::{CONTACT_DAMPING, CONTACT_FREQUENCY},
};

/// A ball in the solver: shift, velocity, the kick due in the next substep, and gravity's part of
/// every kick, each as x then y.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct Mover([f32; 8]);

impl Mover {
    pub fn new(velocity: Vec2, fall: Vec2) -> Self {
        Self([0.0, 0.0, velocity.x, velocity.y, fall.x, fall.y, fall.x, fall.y])
    }

    pub fn velocity(&self) -> Vec2 {
        Vec2::new(self.0[2], self.0[3])
    }

    /// How far it has come, once it has coasted for `time` more.
    pub fn shift(&self, time: f32) -> Vec2 {
        Vec2::new(self.0[0], self.0[1]) + self.velocity() * time
    }

    pub fn add_kick(&mut self, kick: Vec2) {
        self.0[4] += kick.x;
        self.0[5] += kick.y;
    }

    /// Coasts for `time`, keeps the share `kept` of its velocity, and takes the kick that is due.
    #[inline(always)]
    pub fn advance<S: Simd>(&mut self, simd: S, time: f32, kept: f32) {
        let [now, change, next] = [0, 2, 4].map(|at| f32x4::from_slice(simd, &self.0[at..at + 4]));
        let scale = f32x4::from_slice(simd, &[1.0, 1.0, kept, kept]);
        let rate = f32x4::from_slice(simd, &[time, time, 1.0, 1.0]);
        (now * scale + change * rate).store_slice(&mut self.0[..4]);
        self.0[4..6].copy_from_slice(&next.as_slice()[2..]);
    }
}

pub type Lanes<T = f32> = [T; LANES];

/// What every kind of contact has. An unused lane belongs to mover 0, and is all zeros.
#[derive(Clone, Copy, Default)]
pub struct Springs {
    /// The distance at which it touches.
    pub reach: Lanes,
    /// The gap, below zero, under which it no longer bounces. Infinite if it never does.
    pub crushed: Lanes,
    pub push: Lanes,
    /// As it was in the last substep.
    pub gap: Lanes,
}

/// Eight contacts between sixteen different balls.
#[derive(Clone, Copy, Default)]
pub struct Pairs {
    pub movers: [Lanes<u32>; 2],
    /// Each ball's share of a push, negative for the first.
    pub shares: [Lanes; 2],
    /// From the first ball to the second, as x and y.
    pub offset: [Lanes; 2],
    pub springs: Springs,
}

/// Eight contacts of eight different balls with walls or segments of terrain.
#[derive(Clone, Copy, Default)]
pub struct Faces {
    pub movers: Lanes<u32>,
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
    /// The speed at which an overlap is asked to close, for each px of it.
    recovery: f32,
    /// The share of its push that a contact gives up in each substep. This is what makes it soft.
    leak: f32,
    /// 1 + restitution.
    rebound: f32,
    resting_speed: f32,
    sideways_loss: f32,
}

impl Response {
    /// Contacts are as stiff as substeps of `stiff_substep` allow, even if `substep` is shorter.
    pub fn new(substep: f32, stiff_substep: f32, settings: &crate::Settings) -> Self {
        let frequency = CONTACT_FREQUENCY / stiff_substep;
        let damping = 2.0 * CONTACT_DAMPING + frequency * substep;
        let bounces = settings.restitution > 0.0 || settings.collision.sideways_loss() > 0.0;
        Self {
            substep,
            recovery: frequency / damping,
            leak: 1.0 / (1.0 + frequency * substep * damping),
            rebound: 1.0 + settings.restitution as f32,
            // The floor keeps rounding noise in a weightless crowd from counting as impacts.
            resting_speed: if bounces {
                settings.resting_speed().max(0.01) as f32
            } else {
                f32::MAX
            },
            sideways_loss: settings.collision.sideways_loss() as f32,
        }
    }

    /// Updates the pushes of contacts at this `distance` and `parting` speed. Returns the new push,
    /// the change that it makes to the parting speed, and which contacts bounced.
    #[inline(always)]
    fn respond<S: Simd>(
        &self,
        springs: &mut Springs,
        distance: f32x8<S>,
        parting: f32x8<S>,
    ) -> (f32x8<S>, f32x8<S>, mask32x8<S>) {
        let simd = distance.simd;
        let (gap, old) = (distance - load(simd, &springs.reach), load(simd, &springs.push));
        // An open contact only acts if it would close within the substep.
        let excess = parting + gap * self.substep.recip();
        let spring = (old - parting - gap * self.recovery) * (1.0 - self.leak);
        let push = gap.simd_gt(0.0).select(old - excess, spring).max(0.0);

        let bounces = excess.simd_lt(0.0)
            & parting.simd_lt(-self.resting_speed)
            & gap.simd_gt(load(simd, &springs.crushed));
        let change = bounces.select(parting * -self.rebound, push - old);
        let push = bounces.select(old, push);
        (springs.push, springs.gap) = (push.to_array(), gap.to_array());
        (push, change, bounces)
    }
}

impl Pairs {
    #[inline(always)]
    pub fn solve<S: Simd>(&mut self, simd: S, movers: &mut [Mover], response: &Response) {
        let [a, b] = &self.movers;
        let [x, y, vx, vy] = gather(
            simd,
            #[inline(always)]
            |lane| motion(simd, movers, b[lane]) - motion(simd, movers, a[lane]),
        );
        let (x, y) = (x + load(simd, &self.offset[0]), y + load(simd, &self.offset[1]));
        let (distance, nx, ny) = polar(x, y);
        let parting = vx * nx + vy * ny;
        let (push, change, bounces) = response.respond(&mut self.springs, distance, parting);

        let (mut dx, mut dy) = (nx * change, ny * change);
        if response.sideways_loss > 0.0 {
            let loss = (vx * ny - vy * nx) * response.sideways_loss;
            (dx, dy) = (bounces.select(dx - ny * loss, dx), bounces.select(dy + nx * loss, dy));
        }
        let changes = scatter([dx, dy, nx * push, ny * push]);
        for (lane, change) in changes.into_iter().enumerate() {
            apply(movers, a[lane], change * self.shares[0][lane]);
            apply(movers, b[lane], change * self.shares[1][lane]);
        }
    }
}

impl Faces {
    #[inline(always)]
    pub fn solve<S: Simd>(&mut self, simd: S, movers: &mut [Mover], response: &Response) {
        let [x, y, vx, vy] = gather(
            simd,
            #[inline(always)]
            |lane| motion(simd, movers, self.movers[lane]),
        );
        let (x, y) = (x + load(simd, &self.offset[0]), y + load(simd, &self.offset[1]));
        let (tx, ty) = (load(simd, &self.along[0]), load(simd, &self.along[1]));
        let (along, height) = (x * tx + y * ty, x * ty - y * tx);

        // A segment acts only on its face and on the wedge outside its first corner. No two of
        // these overlap on a smooth surface, so a sliding ball doesn't trip on the joints.
        let at_corner = along.simd_lt(0.0);
        let in_wedge =
            (x * load(simd, &self.before[0]) + y * load(simd, &self.before[1])).simd_ge(0.0);
        let over_face =
            along.simd_le(load(simd, &self.length)) & height.simd_gt(-load(simd, &self.thickness));
        let acts = at_corner & in_wedge | !at_corner & over_face;
        let (from_corner, cx, cy) = polar(x, y);
        let (nx, ny) = (at_corner.select(cx, ty), at_corner.select(cy, -tx));
        let distance = acts.select(at_corner.select(from_corner, height), f32x8::splat(simd, 1e6));

        let old = load(simd, &self.springs.push);
        let (push, change, _) = response.respond(&mut self.springs, distance, vx * nx + vy * ny);
        self.total = (load(simd, &self.total) + old + change).to_array();
        let changes = scatter([nx * change, ny * change, nx * push, ny * push]);
        for (&mover, change) in self.movers.iter().zip(changes) {
            apply(movers, mover, change);
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, lanes: &Lanes) -> f32x8<S> {
    f32x8::load_array_ref(simd, lanes)
}

/// The length and direction of a vector. One of no length points along x.
#[inline(always)]
fn polar<S: Simd>(x: f32x8<S>, y: f32x8<S>) -> (f32x8<S>, f32x8<S>, f32x8<S>) {
    let x = x + 1e-15;
    let length = (x * x + y * y).max(1e-30).sqrt();
    let inverse = f32x8::splat(x.simd, 1.0) / length;
    (length, x * inverse, y * inverse)
}

/// A mover's shift and velocity.
#[inline(always)]
fn motion<S: Simd>(simd: S, movers: &[Mover], index: u32) -> f32x4<S> {
    f32x4::from_slice(simd, &movers[index as usize].0[..4])
}

/// Adds to a mover's velocity and to its next kick.
#[inline(always)]
fn apply<S: Simd>(movers: &mut [Mover], index: u32, change: f32x4<S>) {
    let values = &mut movers[index as usize].0[2..6];
    (f32x4::from_slice(change.simd, values) + change).store_slice(values);
}

/// Turns four values for each lane into four vectors.
#[inline(always)]
fn gather<S: Simd>(simd: S, row: impl Fn(usize) -> f32x4<S>) -> [f32x8<S>; 4] {
    transpose([
        simd.combine_f32x4(row(0), row(4)),
        simd.combine_f32x4(row(1), row(5)),
        simd.combine_f32x4(row(2), row(6)),
        simd.combine_f32x4(row(3), row(7)),
    ])
}

/// The inverse of [`gather`].
#[inline(always)]
fn scatter<S: Simd>(columns: [f32x8<S>; 4]) -> [f32x4<S>; LANES] {
    let [a, b, c, d] = transpose(columns);
    let (a, b, c, d) = (a.split(), b.split(), c.split(), d.split());
    [a.0, b.0, c.0, d.0, a.1, b.1, c.1, d.1]
}

/// Transposes the lower halves of four vectors, and likewise their upper halves.
#[inline(always)]
fn transpose<S: Simd>([a, b, c, d]: [f32x8<S>; 4]) -> [f32x8<S>; 4] {
    let ((ac_low, ac_high), (bd_low, bd_high)) = (zip_halves(a, c), zip_halves(b, d));
    let ((first, second), (third, fourth)) =
        (zip_halves(ac_low, bd_low), zip_halves(ac_high, bd_high));
    [first, second, third, fourth]
}

#[inline(always)]
fn zip_halves<S: Simd>(a: f32x8<S>, b: f32x8<S>) -> (f32x8<S>, f32x8<S>) {
    let (a, b) = (a.split(), b.split());
    let (lower, upper) = (a.0.interleave(b.0), a.1.interleave(b.1));
    (lower.0.combine(upper.0), lower.1.combine(upper.1))
}
