//! Writes what the contact solver has found back to the world and to the contact cache.

use fearless_simd::dispatch;

use super::{
    BodyArrays, ContactSolver,
    constraint::Params,
    store::{ImpulseStore, Remains, Report, Solution},
    world_bodies::world_bands,
};
use crate::{
    body::{BodyStore, Mode},
    buffer::{at_least, fit},
    contact_cache::{ContactCache, NormalRow},
    span::Span,
};

impl ContactSolver {
    pub(super) fn store(
        &mut self,
        span: &Span,
        params: &Params,
        (store, cache): (&mut BodyStore, &mut ContactCache),
    ) {
        let (ContactCache { rows, row_of }, travel) = (cache, &self.candidates.reach.travel);
        let BodyArrays { states, spins, infos, indices, touching } = &mut self.arrays;
        fit(&mut rows.normal, states.len());
        fit(&mut rows.friction, spins.len());
        let solved = Solution { states, spins, infos, indices };
        let mut rest = Remains { touching, normal: &mut rows.normal, friction: &mut rows.friction };
        let bands = self.bands.iter_mut().zip(world_bands(span.grid, store));
        let jobs: Vec<_> =
            bands.map(|(band, world)| (rest.take_front(band.bodies.len()), band, world)).collect();
        let note_rows = || {
            // A blank has no radius, and no slot of its own.
            for (info, row) in infos.iter().zip(0..).filter(|(info, _)| info.radius() > 0.0) {
                at_least(row_of, info.slot() as usize + 1)[info.slot() as usize] = row;
            }
        };
        span.workers.beside(note_rows, || {
            span.workers.each(jobs.into_iter(), |(mut remains, band, world)| {
                remains.normal.iter_mut().for_each(NormalRow::clear);
                remains.touching.fill(false);
                band.report = Report::default();
                let (solved, remains, report) = (solved.part(band.bodies.clone()), &mut remains, &mut band.report);
                band.contacts.store_impulses(ImpulseStore { span, params, solved, remains, report });
                let solved = (solved, &*remains.touching);
                dispatch!(span.workers.simd, _ => band.store_bodies((span, params), solved, world, travel));
            });
        });

        self.seam_report = Report::default();
        let remains =
            &mut Remains { touching, normal: &mut rows.normal, friction: &mut rows.friction };
        let report = &mut self.seam_report;
        self.seams.store_impulses(ImpulseStore { span, params, solved, remains, report });
        for &own in self.crossing.as_flattened().iter().filter(|&&own| touching[own as usize]) {
            store.bodies[indices[own as usize] as usize].mode = Mode::InContact;
        }
    }

    pub(super) fn project_energy(&mut self, span: &Span, store: &mut BodyStore) {
        let mut balance = self.links.balance_energy(span, store);
        self.bands.iter().for_each(|band| balance += band.energy);
        let Some(projection) = balance.projection(span.settings) else { return };
        let jobs = self.bands.iter_mut().zip(world_bands(span.grid, store));
        span.workers.each(jobs, |(band, world)| {
            band.project_energy(span, world, &self.arrays.indices[band.bodies.clone()], projection);
        });
        let change = self.bands.iter().map(|band| band.projected).sum::<f64>()
            + self.links.project_energy(span, store, projection);
        self.correction.added += change.max(0.0);
        self.correction.removed -= change.min(0.0);
    }
}
