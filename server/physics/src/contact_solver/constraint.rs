//! The non-penetration constraint, eight contacts at a time.
//!
//! It is a soft constraint, that is, a stiff, damped spring that is solved implicitly. Each substep
//! is one Gauss-Seidel pass, warm started from the last. Impulses are divided by the pair's reduced
//! mass, which makes them px/s of relative velocity, so that `f32` holds any ratio of masses.

use fearless_simd::{f32x8, mask32x8, prelude::*};

use super::body_state::{Lanes, vector};
use crate::{
    settings::Collision,
    span::Span,
    tolerances::{
        CONTACT_DAMPING, CONTACT_FREQUENCY, MAX_IMPULSE, MIN_IMPACT_SPEED, RECOVERY_SPEED,
        SUBSTEPS_PER_BOUNCE, UNLOADING,
    },
};

/// What a pass over the contacts does.
#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    /// It only queues the impulses that the contacts start with, for the first substep.
    WarmStart,
    /// It solves lasting contacts, and reports impacts for the blow solver.
    DeferImpacts,
    /// It solves lasting contacts, and bounces impacts one by one.
    BounceImpacts,
}

/// The constants of all contacts, for one length of substep.
#[derive(Clone, Copy)]
pub struct Params {
    pub pass: Pass,
    /// The length of a substep, in seconds.
    pub substep: f32,
    pub per_substep: f32,
    /// A resting contact's acceleration for each px that it is compressed.
    pub stiffness: f32,
    /// How many times a contact may bounce one by one in a span.
    pub bounces: f32,
    /// The closing speed from which a contact with no load is an impact.
    pub impact_speed: f32,
    /// See [`Settings::leaving_speed`](crate::Settings::leaving_speed).
    pub leaving_speed: f32,
    pub friction: f32,
    pub rolling_friction: f32,
    /// Whether balls that bounce swap their velocities.
    pub swaps: bool,
    /// The speed at which an overlap is asked to close, for each px of it.
    bias_rate: f32,
    /// The bias that a contact needs to keep up each px/s of its impulse. This makes it soft.
    softness: f32,
    /// 1 / (1 + softness).
    mass_scale: f32,
    /// 1 + restitution.
    rebound: f32,
    /// The share of a surge in its impulse that a parting contact sheds in a substep.
    unloading: f32,
}

impl Params {
    /// Contacts are as stiff as this many `substeps` allow. The span takes the next whole number of
    /// them, so that stiffness doesn't jump as their number drifts.
    pub fn new(span: &Span, substeps: f32) -> Self {
        let (settings, duration) = (span.settings, span.duration as f32);
        let (frequency, substeps) = (CONTACT_FREQUENCY * substeps / duration, substeps.ceil());
        let substep = duration / substeps;
        let damping = 2.0 * CONTACT_DAMPING + frequency * substep;
        let softness = (frequency * substep * damping).recip();
        let restitution = settings.restitution as f32;
        let loss = (1.0 - restitution * restitution).max(f32::EPSILON);
        Self {
            pass: Pass::WarmStart,
            substep,
            per_substep: substep.recip(),
            stiffness: frequency * frequency,
            bounces: (substeps / (SUBSTEPS_PER_BOUNCE * loss)).floor().max(1.0),
            impact_speed: settings.resting_speed(settings.gravity.length()).max(MIN_IMPACT_SPEED)
                as f32,
            leaving_speed: settings.leaving_speed() as f32,
            friction: settings.friction as f32,
            rolling_friction: settings.rolling_friction as f32,
            swaps: settings.collision == Collision::Swap,
            bias_rate: frequency / damping,
            softness,
            mass_scale: (1.0 + softness).recip(),
            rebound: 1.0 + restitution,
            unloading: UNLOADING * loss,
        }
    }

    pub fn with_pass(&self, pass: Pass) -> Self {
        Self { pass, ..*self }
    }
}

/// The state of eight constraints. An unused lane is all zeros.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct NormalConstraints {
    /// The distance at which it starts to push: the touching distance, plus its preload.
    pub rest_distance: Lanes,
    /// How many more times it may bounce one by one in this span. After that it pushes.
    pub bounces: Lanes,
    /// The lasting impulse, which warm starts the next substep. An impact is no part of it, or the
    /// spring would store the blow and give it back.
    pub impulse: Lanes,
    /// The impulse that it began the span with.
    pub cached: Lanes,
    /// Lengthens the spring to make up for what a heavy load compresses it by. See
    /// [`PRELOAD_STEPS`](crate::contact_cache::PRELOAD_STEPS).
    pub preload: Lanes<u16>,
}

/// What eight constraints did in one substep.
#[derive(Clone, Copy)]
pub struct NormalImpulses<S: Simd> {
    /// The impulse to warm start the next substep with.
    pub lasting: f32x8<S>,
    /// The impulse to apply now, on top of this substep's warm start.
    pub change: f32x8<S>,
    /// The whole impulse of this substep.
    pub total: f32x8<S>,
    /// Which contacts are impacts.
    pub impacts: mask32x8<S>,
}

impl NormalConstraints {
    /// Solves constraints whose ends are at this `distance`, and `parting` at this speed. `kick`
    /// finds the part of that speed which this substep's kicks have only just given.
    #[inline(always)]
    pub fn solve<S: Simd>(
        &mut self,
        (distance, parting): (f32x8<S>, f32x8<S>),
        kick: impl FnOnce() -> f32x8<S>,
        params: &Params,
    ) -> NormalImpulses<S> {
        let simd = distance.simd;
        let (old, zero) = (vector(simd, &self.impulse), f32x8::splat(simd, 0.0));
        if params.pass == Pass::WarmStart {
            let impacts = mask32x8::splat(simd, false);
            return NormalImpulses { lasting: old, change: zero, total: zero, impacts };
        }
        // An open contact is speculative: it only acts if it would close within the substep.
        let separation = distance - vector(simd, &self.rest_distance);
        let excess = parting + separation * params.per_substep;
        // Beyond what holds its load, an overlap closes gently, or it would turn into speed.
        let bias = (separation * -params.bias_rate).min(old * params.softness + RECOVERY_SPEED);
        // An inelastic spring unloads with hysteresis: as it parts it sheds what a blow has just
        // added to its load, and so doesn't give the blow back.
        let shed = (old - vector(simd, &self.cached)).max(0.0) * params.unloading;
        let kept = parting.simd_gt(params.impact_speed).select(old - shed, old);
        let spring = (kept + (bias - parting)) * params.mass_scale;
        let wanted = separation.simd_gt(0.0).select(old - excess, spring).max(0.0).min(MAX_IMPULSE);

        let mut impacts = excess.simd_lt(0.0)
            & parting.simd_lt(-params.impact_speed - old)
            & vector(simd, &self.bounces).simd_gt(0.0);
        let (mut lasting, mut change) = (wanted, wanted - old);
        if impacts.any_true() {
            // A bounce that returned the kick too would gain energy, and a pile would blow up.
            let impact = parting - kick();
            impacts &= impact.simd_lt(-params.impact_speed - old);
            (lasting, change) = (impacts.select(old, lasting), impacts.select(zero, change));
            if params.pass == Pass::BounceImpacts {
                let left = vector(simd, &self.bounces);
                self.bounces = impacts.select(left - 1.0, left).to_array();
                change = impacts.select(impact * -params.rebound, change);
            }
        }
        self.impulse = lasting.to_array();
        NormalImpulses { lasting, change, total: old + change, impacts }
    }
}
