//! Energy projection and sleep for linked balls.
//!
//! Links pass energy from ball to ball and store it, so an assembly is balanced as one body. One
//! that has kept its energy takes no part in the projection, and never pays for a pile elsewhere.

use super::{chain::swing, linked_balls::kinetic, solver::LinkSolver};
use crate::{
    ball::capped,
    body::{BodyStore, Mode},
    contact_solver::{
        energy::{EnergyBalance, Projection},
        world_bodies::WorldBodies,
    },
    parts::LinkKind,
    span::Span,
    tolerances::{
        ENERGY_SLACK, LINK_ENERGY_SLACK, SLEEP_DRIFT, SLEEP_SPEED_TIME, STOP_SPEED, SWING_TIME,
    },
};

/// How many assemblies make one job for a thread.
const JOB_LEN: usize = 128;

impl LinkSolver {
    /// Balances the assemblies once their balls have been stored, and returns the sum.
    pub fn balance_energy(&mut self, span: &Span, store: &BodyStore) -> EnergyBalance {
        let (mut awake, mut total) = (std::mem::take(&mut self.awake), EnergyBalance::default());
        span.workers.each(awake.chunks_mut(JOB_LEN), |assemblies| {
            for own in assemblies {
                let balance = self.balance(span, store, own.assembly);
                own.balance = Some(balance).filter(|own| own.gain.abs() > own.slack);
            }
        });
        awake.iter().filter_map(|own| own.balance).for_each(|balance| total += balance);
        self.awake = awake;
        total
    }

    fn balance(&self, span: &Span, store: &BodyStore, assembly: usize) -> EnergyBalance {
        let (graph, gravity) = (span.parts.graph(), span.settings.gravity);
        let (mut own, mut mass, mut kinetic_before) = (EnergyBalance::default(), 0.0, 0.0);
        for end in self.balls.of_assembly(span, assembly) {
            let body = &store.bodies[end.index as usize];
            own.kinetic += kinetic(span, store, end.index as usize);
            own.gain -= body.mass * span.acceleration(body).dot(body.position - end.position);
            own.damped |= body.is_held | (body.drag > 0.0);
            (mass, kinetic_before) = (mass + body.mass, kinetic_before + end.kinetic);
        }
        own.gain += own.kinetic - kinetic_before;

        // Verlet's energy wavers by a share that grows with the square of the substep.
        let (mut energy, mut wavering) = (own.kinetic, LINK_ENERGY_SLACK);
        for step in &graph.steps[graph.assemblies[assembly].steps.clone()] {
            let link = &span.parts.links.items[step.link as usize];
            let LinkKind::Spring { damping, .. } = link.kind else {
                own.damped |= link.kind == LinkKind::Rope;
                continue;
            };
            let ends = self.balls.ends_of(link, step);
            let swing = swing(link, &ends, self.substep.into());
            own.damped |= damping > 0.0 || swing.is_none();
            if let Some(swing) = swing {
                let moved = ends.map(|end| {
                    if end.body == 0 {
                        end.position
                    } else {
                        store.bodies[end.index as usize].position
                    }
                });
                let [before, stored] =
                    [ends.map(|end| end.position), moved].map(|ends| link.energy_between(ends));
                own.gain += stored - before;
                (energy, wavering) = (energy + stored, wavering.max(swing));
            }
        }
        own.slack = ENERGY_SLACK * gravity.length() * mass + wavering * energy;
        own.excess = (own.gain - own.slack).max(0.0);
        own
    }

    /// Scales the speeds of each assembly as one, and returns the energy that this gave them.
    pub fn project_energy(
        &self,
        span: &Span,
        store: &mut BodyStore,
        projection: Projection,
    ) -> f64 {
        let mut total = 0.0;
        for own in &self.awake {
            let Some(EnergyBalance { kinetic, excess, .. }) = own.balance else { continue };
            let change = projection.change(kinetic, excess);
            if change == 0.0 {
                continue;
            }
            let factor = (1.0 + change / kinetic).sqrt();
            for index in self.balls.of_assembly(span, own.assembly).map(|end| end.index as usize) {
                store.bodies[index].velocity = capped(store.bodies[index].velocity * factor);
                if span.settings.has_friction() {
                    store.rotations[index].spin *= factor;
                }
            }
            total += change;
        }
        total
    }

    /// Keeps awake each linked ball that touches nothing and creeps or is accelerated. At the top
    /// of a small swing it is slow for long enough to pass for still.
    pub fn keep_swinging<'a>(&self, span: &Span, bands: impl Iterator<Item = WorldBodies<'a>>) {
        let sleep_speed = span.settings.gravity.length() * SLEEP_SPEED_TIME + STOP_SPEED;
        let least = sleep_speed * span.duration;
        span.workers.each(self.balls.bands.iter().zip(bands), |(balls, mut world)| {
            for end in &balls.ends {
                let body = world.get(end.index as usize).0;
                let change = (body.velocity - end.velocity) * SWING_TIME;
                let creep = (body.position - end.position) / SLEEP_DRIFT;
                if body.mode == Mode::Ballistic
                    && change.length_squared().max(creep.length_squared()) > least * least
                {
                    body.keep_awake();
                }
            }
        });
    }
}
