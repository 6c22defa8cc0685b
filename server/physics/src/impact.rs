//! The law of impact, with restitution, Coulomb friction and rolling friction.
//!
//! Impacts at one instant follow generalised reflections (Smith et al., 2012): the contacts that
//! are closing are solved together, and those that then close are solved in the next round. So a
//! symmetric blow stays symmetric, and a blow still travels down a cradle.

use glam::DVec2;

use crate::{
    settings::{Collision, Settings},
    tolerances::{GLANCING_SLOPE, IMPACT_SWEEPS},
};

/// One side of an impact. The default is a wall or terrain, which nothing moves.
#[derive(Clone, Copy, Default)]
pub struct ImpactBody {
    pub velocity: DVec2,
    pub spin: f64,
    pub radius: f64,
    inverse_mass: f64,
    inverse_inertia: f64,
}

impl ImpactBody {
    pub fn new(velocity: DVec2, spin: f64, radius: f64, mass: f64) -> Self {
        let (inverse_mass, inverse_inertia) = (mass.recip(), 2.0 / (mass * radius * radius));
        Self { velocity, spin, radius, inverse_mass, inverse_inertia }
    }
}

/// What an impact does to the motion along the surface, apart from friction.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tangential {
    #[default]
    Unchanged,
    /// The contact is with a segment that stands for a smooth curve, which a glancing ball follows.
    FollowCurve,
    /// Two balls reverse their relative motion, which completes a swap of their velocities.
    Reverse,
}

impl Tangential {
    pub fn between_balls(settings: &Settings) -> Self {
        if settings.collision == Collision::Swap { Self::Reverse } else { Self::Unchanged }
    }
}

/// What joins the two bodies of an [`ImpactContact`].
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Joint {
    #[default]
    Surfaces,
    /// A taut rope, whose normal is reversed. It has no friction.
    Rope,
    /// A rod, which pulls as well as pushes, and has no friction.
    Rod,
}

/// A contact at the moment of an impact.
#[derive(Clone, Copy, Default)]
pub struct ImpactContact {
    /// Indices of its bodies. If one is a wall or terrain, it is the first.
    pub ends: [usize; 2],
    /// The unit normal, from the first body to the second.
    normal: DVec2,
    tangential: Tangential,
    pub joint: Joint,
    /// The velocity of the first body's surface, if that is a moving wall.
    pub surface: DVec2,
    /// The speed at which it was closing, in px/s.
    closing: f64,
    /// The speed at which it is to part afterwards, in px/s.
    target: f64,
    /// The impulse that the second body took. The first took the opposite.
    impulse: DVec2,
    /// The angular impulse that each body took.
    torques: [f64; 2],
    /// The accumulated normal, tangent and rolling impulses of the Gauss-Seidel sweeps.
    accumulated: [f64; 3],
}

impl ImpactContact {
    /// A contact that closes at `closing` px/s, and is to part at `target`.
    pub fn new(
        ends: [usize; 2],
        normal: DVec2,
        tangential: Tangential,
        [closing, target]: [f64; 2],
    ) -> Self {
        Self { ends, normal, tangential, closing, target, ..Self::default() }
    }

    /// The changes of velocity and of spin that this contact gave the body at one `end`.
    pub fn kick(&self, end: usize, bodies: &[ImpactBody]) -> (DVec2, f64) {
        let (body, sign) = (&bodies[self.ends[end]], if end == 0 { -1.0 } else { 1.0 });
        (self.impulse * (sign * body.inverse_mass), self.torques[end] * body.inverse_inertia)
    }

    fn bodies<'a>(&self, bodies: &'a [ImpactBody]) -> [&'a ImpactBody; 2] {
        [&bodies[self.ends[0]], &bodies[self.ends[1]]]
    }

    fn velocity(&self, bodies: &[ImpactBody]) -> DVec2 {
        let [a, b] = self.bodies(bodies);
        b.velocity - a.velocity - self.surface
    }

    fn inverse_mass(&self, bodies: &[ImpactBody]) -> f64 {
        let [a, b] = self.bodies(bodies);
        a.inverse_mass + b.inverse_mass
    }

    fn push(&mut self, bodies: &mut [ImpactBody], impulse: DVec2) {
        let [a, b] = self.ends;
        bodies[a].velocity -= impulse * bodies[a].inverse_mass;
        bodies[b].velocity += impulse * bodies[b].inverse_mass;
        self.impulse += impulse;
    }

    fn twist(&mut self, bodies: &mut [ImpactBody], torques: [f64; 2]) {
        for ((end, torque), total) in self.ends.into_iter().zip(torques).zip(&mut self.torques) {
            bodies[end].spin += torque * bodies[end].inverse_inertia;
            *total += torque;
        }
    }

    /// Adds to one accumulated impulse, within `limits`, and returns how much it changed.
    fn accumulate(&mut self, row: usize, wanted: f64, limits: [f64; 2]) -> f64 {
        let old = self.accumulated[row];
        self.accumulated[row] = (old + wanted).max(limits[0]).min(limits[1]);
        self.accumulated[row] - old
    }

    /// One Gauss-Seidel step along the normal. Returns the change of relative speed.
    fn solve_normal(&mut self, bodies: &mut [ImpactBody]) -> f64 {
        let (parting, inverse_mass) =
            (self.velocity(bodies).dot(self.normal), self.inverse_mass(bodies));
        let least = if self.joint == Joint::Rod { f64::MIN } else { 0.0 };
        let change = self.accumulate(0, (self.target - parting) / inverse_mass, [least, f64::MAX]);
        self.push(bodies, self.normal * change);
        change.abs() * inverse_mass
    }

    /// One Gauss-Seidel step against slipping and rolling. Returns the change of relative speed.
    fn solve_friction(&mut self, bodies: &mut [ImpactBody], settings: &Settings) -> f64 {
        if self.joint != Joint::Surfaces {
            return 0.0;
        }
        let ([a, b], tangent) = (self.bodies(bodies).map(|body| *body), self.normal.perp());
        let slip = self.velocity(bodies).dot(tangent) - a.spin * a.radius - b.spin * b.radius;
        // A push on a disc's rim moves the rim three times as fast as it moves the centre.
        let (mobility, limit) =
            (3.0 * self.inverse_mass(bodies), settings.friction * self.accumulated[0]);
        let change = self.accumulate(1, -slip / mobility, [-limit, limit]);
        self.push(bodies, tangent * change);
        self.twist(bodies, [-change * a.radius, -change * b.radius]);

        let radius = if a.radius > 0.0 { a.radius.min(b.radius) } else { b.radius };
        let limit = settings.rolling_friction * radius * self.accumulated[0];
        let roll = bodies[self.ends[1]].spin - bodies[self.ends[0]].spin;
        let inverse_inertia = a.inverse_inertia + b.inverse_inertia;
        let torque = self.accumulate(2, -roll / inverse_inertia, [-limit, limit]);
        self.twist(bodies, [-torque, torque]);
        change.abs() * mobility + torque.abs() * inverse_inertia * radius
    }

    /// Applies its [`Tangential`] rule.
    fn redirect(&mut self, bodies: &mut [ImpactBody]) {
        let (tangent, inverse_mass) = (self.normal.perp(), self.inverse_mass(bodies));
        let along = self.velocity(bodies).dot(tangent);
        let change = match self.tangential {
            // A smooth curve turns a ball without slowing it, so the joints between its segments
            // return the energy that they took.
            Tangential::FollowCurve if self.closing < GLANCING_SLOPE * along.abs() => {
                let taken = self.accumulated[0] * inverse_mass * (self.closing - self.target);
                (along * along + taken.max(0.0)).sqrt().copysign(along) - along
            }
            Tangential::Reverse => -2.0 * along,
            Tangential::FollowCurve | Tangential::Unchanged => return,
        };
        self.push(bodies, tangent * (change / inverse_mass));
    }
}

/// Solves one round of simultaneous impacts by projected Gauss-Seidel, and returns the number of
/// steps that it took. Friction comes after the normal impulses, so that it can only take energy.
pub fn solve(
    bodies: &mut [ImpactBody],
    contacts: &mut [ImpactContact],
    settings: &Settings,
    precision: f64,
) -> usize {
    let sweeps = if contacts.len() == 1 { 1 } else { IMPACT_SWEEPS };
    let mut steps = iterate(contacts, sweeps, precision, |contact| contact.solve_normal(bodies));
    if contacts.len() > 1 {
        rescale(bodies, contacts);
    }
    contacts.iter_mut().for_each(|contact| contact.redirect(bodies));
    if settings.has_friction() {
        let sweeps = if settings.rolling_friction > 0.0 { IMPACT_SWEEPS } else { sweeps };
        steps += iterate(contacts, sweeps, precision, |contact| {
            contact.solve_friction(bodies, settings)
        });
    }
    steps
}

/// Sweeps over `contacts` until a sweep changes speeds by only the share `precision` of what the
/// first did. Returns the number of steps.
fn iterate(
    contacts: &mut [ImpactContact],
    sweeps: usize,
    precision: f64,
    mut step: impl FnMut(&mut ImpactContact) -> f64,
) -> usize {
    let mut first = 0.0;
    let converged = (1..=sweeps).find(|&sweep| {
        let change: f64 = contacts.iter_mut().map(&mut step).sum();
        first = if sweep == 1 { change } else { first };
        change <= precision * first
    });
    converged.unwrap_or(sweeps) * contacts.len()
}

/// Scales the normal impulses so that they do the work that the exact solution would. An elastic
/// impact then keeps its energy even if the sweeps have not converged.
fn rescale(bodies: &mut [ImpactBody], contacts: &mut [ImpactContact]) {
    let (mut wanted, mut found) = (0.0, 0.0);
    for contact in &*contacts {
        let parting = contact.velocity(bodies).dot(contact.normal);
        wanted += contact.accumulated[0] * (contact.closing + contact.target);
        found += contact.accumulated[0] * (contact.closing + parting);
    }
    if found > 0.0 {
        for contact in contacts {
            let change = contact.accumulated[0] * (wanted / found - 1.0);
            contact.accumulated[0] += change;
            contact.push(bodies, contact.normal * change);
        }
    }
}
