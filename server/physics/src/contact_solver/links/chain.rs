//! Solves the tensions of eight chains at a time.
//!
//! Each link shares a ball only with the one before it and the one after, so a chain's tensions
//! solve a tridiagonal system. The Thomas algorithm does that exactly, at any ratio of masses.
//! Impulses act along the links as they lie now, and aim at their lengths after the substep. That
//! is SHAKE, which is symplectic, so that energy doesn't drift.

use fearless_simd::{f32x8, mask32x8, prelude::*};
use glam::DVec2;

use crate::{
    broad_phase::proxies::Points,
    contact_solver::{
        batch::{gather_second, scatter_second},
        body_state::{BodyState, Lanes, vector},
        ends::Ends,
    },
    parts::{Link, LinkKind},
    tolerances::{
        LINK_RECOVERY, LINK_RECOVERY_SPEED, LINK_SOFTNESS, LINK_WARM_START, MAX_IMPULSE,
        MAX_LINK_FREQUENCY, MAX_LINK_TURN, ROPE_ATTEMPTS,
    },
};

/// One ball of each of eight chains, and the link that leads to it from the row before. The first
/// row has no links, and an unused lane is all zeros.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct Row {
    inverse_mass: Lanes,
    /// The velocity that this chain's warm start gives the ball, as x and y.
    warm_start: [Lanes; 2],
    /// The vector along the link at the start of the span, its length, and how far that is beyond
    /// the length at rest.
    offset: [Lanes; 2],
    distance: Lanes,
    stretch: Lanes,
    /// The share of its rate of stretching that the link stops.
    rigidity: Lanes,
    /// The speed at which it pulls its ends together, for each px that it is stretched.
    bias_rate: Lanes,
    /// One over the most impulse that it can bear for each px between its ends, up to the
    /// length at which that is as much as a contact can give.
    per_limit: Lanes,
    /// The impulse for each px of a spring that swings, -1 for a rope, and otherwise 0.
    hooke: Lanes,
    /// Its impulse in the last substep.
    impulse: Lanes,
    /// The part of that which wasn't a jerk, and which warm starts the next substep.
    pub lasting: Lanes,
    /// The second of these is the ball, or 0 for a point.
    pub ends: Ends,
}

/// One end of a link at the start of a span.
#[derive(Clone, Copy, Default)]
pub struct End {
    /// The ball's index in the solver, or 0 for a point, and its index in the world.
    pub body: u32,
    pub index: u32,
    pub position: DVec2,
    pub velocity: DVec2,
    pub kinetic: f64,
    pub inverse_mass: f64,
    /// How many links share the ball.
    pub degree: f64,
}

/// How much the ends of a link give way to the links that they have, all pulling alike.
fn shared_mobility([a, b]: &[End; 2]) -> f64 {
    a.inverse_mass * a.degree + b.inverse_mass * b.degree
}

/// The square of the most radians that a spring swings through in a `substep`, if that is few
/// enough to follow.
pub fn swing(link: &Link, ends: &[End; 2], substep: f64) -> Option<f64> {
    let LinkKind::Spring { stiffness, .. } = link.kind else { return None };
    Some(stiffness * shared_mobility(ends) * substep * substep)
        .filter(|&squared| squared <= MAX_LINK_FREQUENCY[0] * MAX_LINK_FREQUENCY[0])
}

impl Row {
    pub fn set_mass(&mut self, lane: usize, end: &End) {
        self.inverse_mass[lane] = end.inverse_mass as f32;
    }

    /// Fills in a link, and the mass at the second of its `ends`.
    #[inline]
    pub fn set_link(&mut self, lane: usize, link: &Link, ends: &[End; 2], substep: f64) {
        let offset = ends[1].position - ends[0].position;
        let (distance, mobility) = (offset.length(), ends[0].inverse_mass + ends[1].inverse_mass);
        let (rigid, recovery) = (1.0 - LINK_SOFTNESS, LINK_RECOVERY / substep);
        let [rigidity, bias_rate, hooke] = match link.kind {
            LinkKind::Rod => [rigid, rigid * recovery, 0.0],
            LinkKind::Rope => [rigid, rigid * recovery, -1.0],
            LinkKind::Spring { stiffness, damping } => {
                // A spring that is too stiff is damped until it creeps to its length like a rod.
                let swings = swing(link, ends, substep).is_some();
                let damping = if swings { damping } else { damping + stiffness / recovery };
                let resistance = damping * substep * mobility;
                let give = (1.0 + resistance).recip().min(rigid / resistance);
                let hooke = stiffness * substep;
                [resistance * give, hooke * mobility * give, if swings { hooke } else { 0.0 }]
            }
        };
        let per_limit =
            shared_mobility(ends) * substep / (MAX_LINK_FREQUENCY[1] * MAX_LINK_FREQUENCY[1]);
        let limit = distance.min(f64::from(MAX_IMPULSE) * substep) / per_limit;
        let impulse = (link.tension * substep).min(limit).max(-limit) as f32;
        self.set_mass(lane, &ends[1]);
        [self.offset[0][lane], self.offset[1][lane]] = offset.as_vec2().to_array();
        (self.distance[lane], self.stretch[lane]) =
            (distance as f32, (distance - link.length) as f32);
        (self.rigidity[lane], self.bias_rate[lane]) = (rigidity as f32, bias_rate as f32);
        (self.per_limit[lane], self.hooke[lane]) = (per_limit as f32, hooke as f32);
        (self.impulse[lane], self.lasting[lane]) = (impulse, impulse);
    }

    /// The link's direction, its length and one over that, once its ends have shifted apart so.
    #[inline(always)]
    fn measure<S: Simd>(&self, [x, y]: Points<S>) -> (Points<S>, f32x8<S>, f32x8<S>) {
        let simd = x.simd;
        let (x, y) = (x + vector(simd, &self.offset[0]), y + vector(simd, &self.offset[1]));
        let distance = (x * x + y * y).max(1e-12).sqrt();
        let inverse = f32x8::splat(simd, 1.0) / distance;
        ([x * inverse, y * inverse], distance, inverse)
    }
}

/// What the forward sweep leaves for the backward one: a link's impulse is `base`, plus `share`
/// times the next link's `coupling` and impulse.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct Eliminated {
    direction: [Lanes; 2],
    base: Lanes,
    share: Lanes,
    /// How fast the link before stretches for each unit of this one's impulse.
    coupling: Lanes,
    /// One over the most impulse that it can bear.
    strain: Lanes,
    /// The outcome of the backward sweep.
    impulse: Lanes,
}

/// Solves the chains in `rows` for one substep.
#[inline(always)]
pub fn solve<S: Simd>(
    simd: S,
    (rows, scratch): (&mut [Row], &mut [Eliminated]),
    states: &mut [BodyState],
    substep: f32,
) {
    let zero = f32x8::splat(simd, 0.0);
    let mut scale = zero;
    for attempt in 0..ROPE_ATTEMPTS {
        eliminate(simd, (rows, scratch), states, substep, attempt > 0);
        let pushes;
        (scale, pushes) = substitute(simd, rows, scratch);
        if !pushes {
            break;
        }
    }
    let (mut pull_after, mut lasting_after) = ([zero; 2], [zero; 2]);
    for (row, own) in rows.iter_mut().zip(&*scratch).rev() {
        let (hooke, impulse) = (vector(simd, &row.hooke), vector(simd, &own.impulse) * scale);
        // A jerk lasts for one substep, so the smaller of two impulses leaves it out.
        let last = vector(simd, &row.impulse);
        let lasting =
            hooke.simd_gt(0.0).select(impulse, impulse.max(last.min(0.0)).min(last.max(0.0)));
        (row.impulse, row.lasting) = (impulse.to_array(), lasting.to_array());

        let (inverse_mass, mut changes) = (vector(simd, &row.inverse_mass), [[zero; 2]; 2]);
        for axis in 0..2 {
            let direction = vector(simd, &own.direction[axis]);
            let (pull, lasting) = (direction * impulse, direction * lasting);
            let next = (lasting_after[axis] - lasting) * inverse_mass * LINK_WARM_START;
            let old = std::mem::replace(&mut row.warm_start[axis], next.to_array());
            changes[0][axis] = (pull_after[axis] - pull) * inverse_mass - vector(simd, &old);
            (changes[1][axis], pull_after[axis], lasting_after[axis]) = (next, pull, lasting);
        }
        let [[x, y], [next_x, next_y]] = changes;
        scatter_second(&[x, y, next_x, next_y], &row.ends, states);
    }
}

/// The backward sweep. Returns the share of its impulses that each chain can bear, and whether a
/// rope would have had to push. Cutting only one impulse would shoot a light ball off.
#[inline(always)]
fn substitute<S: Simd>(simd: S, rows: &[Row], scratch: &mut [Eliminated]) -> (f32x8<S>, bool) {
    let (zero, one) = (f32x8::splat(simd, 0.0), f32x8::splat(simd, 1.0));
    let (mut onward, mut strain, mut any_pushes) = (zero, one, mask32x8::splat(simd, false));
    for (row, own) in rows.iter().zip(scratch).rev() {
        let wanted = vector(simd, &own.base) + vector(simd, &own.share) * onward;
        let pushes = vector(simd, &row.hooke).simd_lt(0.0) & wanted.simd_lt(0.0);
        let impulse = pushes.select(zero, wanted);
        (own.impulse, onward) = (impulse.to_array(), impulse * vector(simd, &own.coupling));
        strain = strain.max(impulse.abs() * vector(simd, &own.strain));
        any_pushes |= pushes;
    }
    (one / strain, any_pushes.any_true())
}

/// The forward sweep. It solves for whole impulses, so it takes the warm start off the velocities.
/// If it `is_retry`, the ropes that gave no impulse in the last backward sweep are slack.
#[inline(always)]
fn eliminate<S: Simd>(
    simd: S,
    (rows, scratch): (&[Row], &mut [Eliminated]),
    states: &[BodyState],
    substep: f32,
    is_retry: bool,
) {
    let (zero, per_substep) = (f32x8::splat(simd, 0.0), substep.recip());
    let (mut before, mut warm_before) =
        (gather_second(simd, &rows[0].ends, states), &rows[0].warm_start);
    let mut inverse_before = vector(simd, &rows[0].inverse_mass);
    let (mut direction_before, mut base, mut share) = ([zero; 2], zero, zero);
    scratch[0] = Eliminated::default();
    for (row, own) in rows.iter().zip(scratch).skip(1) {
        let motion = gather_second(simd, &row.ends, states);
        let (x, y) = (motion[0] - before[0], motion[1] - before[1]);
        let (vx, vy) = (motion[2] - before[2], motion[3] - before[3]);
        let ([nx, ny], distance, inverse) = row.measure([x, y]);
        // This form of the stretch keeps its precision however long the link is.
        let growth = x * (vector(simd, &row.offset[0]) * 2.0 + x)
            + y * (vector(simd, &row.offset[1]) * 2.0 + y);
        let stretch =
            vector(simd, &row.stretch) + growth / (distance + vector(simd, &row.distance));
        let across = vy * nx - vx * ny;
        // Moving across the link lengthens it too. The bound keeps a link that whirls in less than
        // a substep from winding itself up.
        let turn = (across * inverse * substep).min(MAX_LINK_TURN).max(-MAX_LINK_TURN);
        let rate = vx * nx + vy * ny + across * turn * 0.5;
        let warm = (vector(simd, &row.warm_start[0]) - vector(simd, &warm_before[0])) * nx
            + (vector(simd, &row.warm_start[1]) - vector(simd, &warm_before[1])) * ny;

        let (hooke, bias) = (vector(simd, &row.hooke), stretch * vector(simd, &row.bias_rate));
        let gentle = bias.min(LINK_RECOVERY_SPEED).max(-LINK_RECOVERY_SPEED);
        let (is_rope, bias) = (hooke.simd_lt(0.0), hooke.simd_gt(0.0).select(bias, gentle));
        // A slack rope is speculative: it only acts if it would be taut within the substep.
        let bias = (is_rope & stretch.simd_lt(0.0)).select(stretch * per_substep, bias);
        let taut = if is_retry {
            vector(simd, &own.impulse)
        } else {
            vector(simd, &row.impulse).max(rate + bias)
        };
        let idles = is_rope & taut.simd_le(0.0);
        let rigidity = idles.select(zero, vector(simd, &row.rigidity));

        let inverse_mass = vector(simd, &row.inverse_mass);
        let coupling = inverse_before * (nx * direction_before[0] + ny * direction_before[1]);
        let mobility = inverse_before + inverse_mass;
        let pivot = mobility - rigidity * coupling * (coupling * share);
        let per_pivot = f32x8::splat(simd, 1.0) / pivot.max(1e-20);
        base = (rigidity * (rate - warm + coupling * base) + idles.select(zero, bias)) * per_pivot;
        share = rigidity * per_pivot;
        *own = Eliminated {
            direction: [nx.to_array(), ny.to_array()],
            base: base.to_array(),
            share: share.to_array(),
            coupling: coupling.to_array(),
            strain: (vector(simd, &row.per_limit) * inverse.max(per_substep / MAX_IMPULSE))
                .to_array(),
            impulse: own.impulse,
        };
        (before, warm_before) = (motion, &row.warm_start);
        (inverse_before, direction_before) = (inverse_mass, [nx, ny]);
    }
}

/// Makes the next kicks hold the whole lasting impulses, along the links as they will lie once the
/// balls have coasted for `time`.
#[inline(always)]
pub fn warm_start<S: Simd>(simd: S, rows: &mut [Row], states: &mut [BodyState], time: f32) {
    let zero = f32x8::splat(simd, 0.0);
    let (mut motion, mut pull_after) =
        (gather_second(simd, &rows[rows.len() - 1].ends, states), [zero; 2]);
    for at in (0..rows.len()).rev() {
        let (before, row) =
            (gather_second(simd, &rows[at.saturating_sub(1)].ends, states), &mut rows[at]);
        let (vx, vy) = (motion[2] - before[2], motion[3] - before[3]);
        let (direction, ..) =
            row.measure([motion[0] - before[0] + vx * time, motion[1] - before[1] + vy * time]);
        let growth = (vx * direction[0] + vy * direction[1]) * time;
        let lasting = vector(simd, &row.lasting) + vector(simd, &row.hooke).max(0.0) * growth;
        let mut change = [zero; 2];
        for axis in 0..2 {
            let pull = direction[axis] * lasting;
            let next = (pull_after[axis] - pull) * vector(simd, &row.inverse_mass);
            let old = std::mem::replace(&mut row.warm_start[axis], next.to_array());
            (change[axis], pull_after[axis]) = (next - vector(simd, &old), pull);
        }
        (row.lasting, motion) = (lasting.to_array(), before);
        scatter_second(&[zero, zero, change[0], change[1]], &row.ends, states);
    }
}
