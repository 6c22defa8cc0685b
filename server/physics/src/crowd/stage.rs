//! The start of a span: fills in contacts from their balls, and from what they were in the last
//! one.

use fearless_simd::{f32x4, f32x8, i32x8, prelude::*};
use glam::Vec2;

use super::{
    band::Pulls,
    movers::to_columns,
    solver::{Batch, Faces, Lanes, Pairs, Response, Springs, load},
    supports::{Ledger, Support},
};
use crate::{
    ball::{Body, Phase},
    discs::{LANES, Points},
    span::Span,
    tolerances::SAG,
};

/// The steps in which a preload is kept, to a radius.
pub const PRELOAD_STEPS: f32 = 65_536.0;

/// What contacts need to know of a mover's ball.
#[derive(Clone, Copy, Default)]
pub struct Member {
    /// Its x and y rounded to `f32`, then what that left out.
    position: [f32; 4],
    /// Its radius; its inertia; 1 if nothing cancels its weight; 1 if it may bounce.
    traits: [f32; 4],
    pub slot: u32,
    /// Its index among the world's balls.
    pub index: u32,
    /// Of its supports in the ledger.
    row: u32,
    restored: bool,
    /// Whether a contact still pushes it at the end of the span.
    pub pressed: bool,
}

impl Member {
    #[inline]
    pub fn new(Stage { span, bodies, ledger, .. }: &Stage, index: usize, held: bool) -> Self {
        let Body { ball, slot, phase, .. } = bodies[index];
        let rounded = ball.position.as_vec2();
        let rest = (ball.position - rounded.as_dvec2()).as_vec2();
        let (flying, inertia) =
            (phase == Phase::Flying, span.settings.collision.inertia(ball.mass));
        Self {
            position: [rounded.x, rounded.y, rest.x, rest.y],
            traits: [ball.radius as f32, inertia as f32, flying.into(), (!held).into()],
            slot,
            index: index as u32,
            row: if flying { 0 } else { ledger.row(slot) },
            restored: phase == Phase::Restored,
            pressed: false,
        }
    }

    pub fn radius(&self) -> f32 {
        self.traits[0]
    }
}

/// What all contacts of a span share.
#[derive(Clone, Copy)]
pub struct Stage<'a> {
    pub span: &'a Span<'a>,
    pub bodies: &'a [Body],
    pub pulls: &'a Pulls,
    pub ledger: &'a Ledger,
    /// For each ball, its mover, or 0.
    pub mover_of: &'a [u32],
    /// For each ball, how far it may go.
    pub leeway: &'a [f32],
    pub response: Response,
}

/// Eight contacts as they stand at the start of a span, each seen from the ball that keeps it.
struct Start<'a, S: Simd> {
    owners: [&'a Member; LANES],
    supports: Lanes<Support>,
    radius: f32x8<S>,
    /// Along the normal, and as long as the ends are apart.
    offset: Points<S>,
    /// The distance at which they touch.
    reach: f32x8<S>,
    /// How much of gravity acts on `offset`.
    falls: f32x8<S>,
    /// 1 if it may bounce.
    bounces: f32x8<S>,
}

impl Stage<'_> {
    /// Completes a batch that has its movers.
    #[inline(always)]
    pub fn fill_pairs<S: Simd>(&self, simd: S, members: &[Member], batch: &mut Pairs) {
        let (a, b) = (lookup(members, &batch.movers[0]), lookup(members, &batch.movers[1]));
        let [x, y, rest_x, rest_y] = to_columns(
            #[inline(always)]
            |lane| {
                f32x4::load_array(simd, b[lane].position)
                    - f32x4::load_array(simd, a[lane].position)
            },
        );
        let ([radius, mass_a, falls_a, bounces_a], [radius_b, mass_b, falls_b, bounces_b]) =
            (traits(simd, &a), traits(simd, &b));
        let per_mass = f32x8::splat(simd, 1.0) / (mass_a + mass_b).max(1e-9);
        let offset = [x + rest_x, y + rest_y];
        batch.shares = [(-mass_b * per_mass).to_array(), (mass_a * per_mass).to_array()];
        batch.offset = [offset[0].to_array(), offset[1].to_array()];
        batch.springs = self.wind(&Start {
            owners: a,
            supports: names(&b),
            radius,
            offset,
            reach: radius + radius_b,
            falls: falls_b - falls_a,
            bounces: bounces_a * bounces_b,
        });
    }

    /// Completes a batch that has its movers and segments.
    #[inline(always)]
    pub fn fill_faces<S: Simd>(&self, simd: S, members: &[Member], batch: &mut Faces) {
        let (mut x, mut y) = (load(simd, &batch.offset[0]), load(simd, &batch.offset[1]));
        let owners = lookup(members, &batch.movers);
        let [radius, _, falls, bounces] = traits(simd, &owners);
        let distance = batch.measure(&mut x, &mut y).min(radius);
        let (supports, offset) = (batch.names, [x * distance, y * distance]);
        let start = Start { owners, supports, radius, offset, reach: radius, falls, bounces };
        batch.springs = self.wind(&start);
    }

    /// Springs that carry on as they last were.
    #[inline(always)]
    fn wind<S: Simd>(&self, start: &Start<S>) -> Springs {
        let Start { owners, radius, offset: [x, y], reach, .. } = *start;
        let (simd, mut loads, mut preloads) = (reach.simd, [0.0; LANES], [0; LANES]);
        for (lane, owner) in owners.iter().enumerate() {
            let strain = self.ledger.supports(owner.row).get(simd, start.supports[lane]);
            (loads[lane], preloads[lane]) = (strain.load, i32::from(strain.preload));
            if owner.restored {
                let overlap = reach[lane] - Vec2::new(x[lane], y[lane]).length();
                // No load explains an overlap far beyond the usual, so it is left to close gently.
                let usual = (0.0..2.0 * SAG * radius[lane]).contains(&overlap);
                loads[lane] = if usual { overlap * self.response.stiffness } else { 0.0 };
            }
        }
        let preload = i32x8::load_array(simd, preloads).to_float::<f32x8<S>>()
            * radius
            * PRELOAD_STEPS.recip();
        let fall = self.span.settings.gravity.as_vec2() * self.response.substep;
        Springs {
            reach: (reach + preload).to_array(),
            preload: preload.to_array(),
            bounces: (start.bounces * self.response.bounces).to_array(),
            fall: (start.falls * (x * fall.x + y * fall.y) / reach.max(0.5)).to_array(),
            push: (load(simd, &loads) * self.response.substep).to_array(),
            gap: [0.0; LANES],
        }
    }
}

#[inline(always)]
pub fn lookup<'a>(members: &'a [Member], movers: &Lanes<u32>) -> [&'a Member; LANES] {
    std::array::from_fn(|lane| &members[movers[lane] as usize])
}

#[inline(always)]
pub fn names(members: &[&Member; LANES]) -> Lanes<Support> {
    std::array::from_fn(|lane| Support::ball(members[lane].slot))
}

#[inline(always)]
fn traits<S: Simd>(simd: S, members: &[&Member; LANES]) -> [f32x8<S>; 4] {
    to_columns(
        #[inline(always)]
        |lane| f32x4::load_array(simd, members[lane].traits),
    )
}
