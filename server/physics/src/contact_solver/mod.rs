//! The contact solver, for balls in lasting contact: piles, stacks, and rolling or held balls.
//!
//! Lasting contacts have no time of impact, so they are soft constraints, solved together by
//! sequential impulses in short substeps. In every substep the bands are solved in parallel, and
//! then the seams between them.

mod band;
mod batch;
mod blow;
mod body_state;
pub mod cache;
mod candidates;
mod coloring;
mod constraint;
mod contact_set;
mod depenetration;
mod energy;
mod friction;
mod prepare;
mod sleep;
mod store;
mod union_find;

use self::{
    band::{Band, WorldBodies},
    body_state::{BodyInfo, BodyState, SolverBodies, SpinState},
    cache::ContactCache,
    candidates::Candidates,
    constraint::Params,
    contact_set::ContactSet,
    prepare::Sources,
    store::{ImpulseStore, Report},
};
pub use self::{energy::EnergyCorrection, prepare::Pulls, sleep::sleeping_load};
use crate::{
    body::{Body, BodyStore, Mode},
    boundary::{PerWall, add_per_wall},
    broad_phase::proxies::Proxies,
    buffer::{fit, optional_chunks, take_front},
    event_solver::EventSolver,
    span::{Span, TooLong},
    stage::{Profiler, Stage},
    tolerances::{
        BLOW_WORK, CONTACT_MARGIN, DEAD_BAND, LARGE_WORLD, LOADED_MARGIN, MAX_REDOS, MEAN_OVERLAP,
        OVERSHOOT, REDO_WORK, STIFFENING, SUBSTEP_TRAVEL, SUBSTEPS, TICK, USUAL_SPANS,
    },
    workers::band_len,
};

/// The contact solver's memory. Only `cache`, `rate` and `blow_debt` affect a later span.
#[derive(Default)]
pub struct ContactSolver {
    pub cache: ContactCache,
    /// The substeps a tick that the contacts' stiffness calls for.
    pub rate: f32,
    /// The work spent on blows that has not been earned back. This is a token bucket.
    pub blow_debt: u32,
    pub correction: EnergyCorrection,
    candidates: Candidates,
    /// For each ball, its index among the solver's bodies, or 0.
    solver_index: Vec<u32>,
    arrays: BodyArrays,
    bands: Vec<Band>,
    seams: ContactSet,
    seam_report: Report,
}

/// What came of a span.
pub struct Solved {
    /// How many times longer the span could have been, with a margin.
    pub room: f64,
    /// The farthest that a ball moved.
    pub drift: f64,
    pub wall_impulse: PerWall,
}

/// The memory behind [`SolverBodies`].
#[derive(Default)]
struct BodyArrays {
    states: Vec<BodyState>,
    spins: Vec<SpinState>,
    infos: Vec<BodyInfo>,
}

impl BodyArrays {
    fn all(&mut self) -> SolverBodies<'_> {
        SolverBodies { states: &mut self.states, spins: &mut self.spins, infos: &mut self.infos }
    }

    /// Each band with its own bodies.
    fn split<'a>(
        &'a mut self,
        bands: &'a mut [Band],
    ) -> impl Iterator<Item = (SolverBodies<'a>, &'a mut Band)> {
        let mut rest = self.all();
        bands.iter_mut().map(move |band| (rest.take_front(band.bodies.len()), band))
    }
}

impl ContactSolver {
    /// Moves every ball that was handed over, and all that they reach, through the span.
    ///
    /// Contacts are speculative, and made for the travel that each ball's speed foretells. If a
    /// blow sends a ball much farther, the span is solved again with the contacts that it missed.
    pub fn solve(
        &mut self,
        span: &Span,
        store: &mut BodyStore,
        (events, proxies): (&mut EventSolver, &mut Proxies),
        pulls: Pulls,
        profile: Profiler,
    ) -> Result<Solved, TooLong> {
        // The rate has risen as far as the loads have, and a ball that slips under load goes far.
        let strain = self.rate / least_rate(store.len()) - 1.0;
        self.candidates.start_span((CONTACT_MARGIN * strain).clamp(CONTACT_MARGIN, LOADED_MARGIN));
        let (substeps, params) = self.choose_substeps(span, store.len());
        let mut redone = 0;
        let room = loop {
            let room = self.candidates.find(span, &mut store.bodies, events, proxies);
            profile(Stage::Pairs);
            let room = room?;
            self.number_bodies(span, &store.bodies, &events.needs_contacts);
            self.prepare(span, params, store, pulls);
            profile(Stage::Prepare);
            for substep in 0..substeps {
                self.substep(span, &params, if substep == 0 { 0.0 } else { params.substep });
            }
            profile(Stage::Solve);
            redone += 1;
            let work = (redone * substeps * self.arrays.states.len()) as f64;
            let may_redo = redone <= MAX_REDOS && work <= REDO_WORK * span.duration / TICK;
            if !(may_redo && self.widen_overshoots(span, &store.bodies, &params)) {
                break room;
            }
        };
        self.charge_for_blows();
        self.store(span, &params, store, pulls);
        self.project_energy(span, store);
        self.adapt_stiffness(span);
        let mut wall_impulse = PerWall::default();
        self.reports().for_each(|report| add_per_wall(&mut wall_impulse, report.wall_impulse, 1.0));
        let drift = self.bands.iter().map(|band| band.drift).fold(0.0, f32::max).into();
        profile(Stage::Store);
        Ok(Solved { room, drift, wall_impulse })
    }

    /// Widens the search around each ball that went too far, and says whether there was one.
    fn widen_overshoots(&mut self, span: &Span, bodies: &[Body], params: &Params) -> bool {
        let mut any = false;
        for (state, info) in self.arrays.states.iter().zip(&self.arrays.infos) {
            let (index, shift) = (info.index as usize, state.shift(params.substep));
            if shift.length() > self.candidates.travel[index] + OVERSHOOT * info.radius() {
                self.candidates.widen(span, bodies, index, shift.as_dvec2());
                any = true;
            }
        }
        any
    }

    fn number_bodies(&mut self, span: &Span, bodies: &[Body], needs_contacts: &[bool]) {
        let (len, sleepers) = (band_len(bodies.len()), span.grid.modes.of(Mode::Asleep) > 0);
        self.bands.resize_with(bodies.len().div_ceil(len), Band::default);
        fit(&mut self.solver_index, bodies.len());
        let mut count = 0;
        for (band, first) in self.bands.iter_mut().zip((0..).step_by(len)) {
            band.balls = first..bodies.len().min(first + len);
            band.bodies.start = count;
            count += 1;
            for ball in band.balls.clone() {
                let moves =
                    needs_contacts[ball] && !(sleepers && bodies[ball].mode == Mode::Asleep);
                self.solver_index[ball] = if moves { count as u32 } else { 0 };
                count += usize::from(moves);
            }
            band.bodies.end = count;
        }
        fit(&mut self.arrays.states, count);
        fit(&mut self.arrays.infos, count);
        fit(&mut self.arrays.spins, if span.settings.has_friction() { count } else { 0 });
    }

    fn choose_substeps(&mut self, span: &Span, balls: usize) -> (usize, Params) {
        let most = SUBSTEPS[2];
        self.rate = self.rate.clamp(least_rate(balls), most);
        let ticks = (span.duration / TICK) as f32;
        let for_speed = span.typical.speed * span.duration / (SUBSTEP_TRAVEL * span.typical.radius);
        let affordable = most * ticks.max((USUAL_SPANS as f32).recip());
        let substeps = (for_speed as f32).clamp(self.rate * ticks, affordable);
        (substeps.ceil() as usize, Params::new(span, substeps))
    }

    /// Makes the solver's bodies and their constraints, and warm starts them.
    fn prepare(&mut self, span: &Span, params: Params, store: &BodyStore, pulls: Pulls) {
        if self.cache.recent.normal.is_empty() {
            fit(&mut self.cache.recent.normal, 1);
        }
        let (cache, solver_index, travel) =
            (&self.cache, &self.solver_index, &self.candidates.travel);
        let blow_budget = self.blow_budget();
        let sources =
            Sources { span, params, store, pulls, cache, solver_index, travel, blow_budget };
        let jobs = self.arrays.split(&mut self.bands).zip(&mut self.candidates.bands);
        span.workers
            .each(jobs, |((bodies, band), found)| band.prepare(&sources, bodies, &mut found.pairs));

        let crossing: Vec<_> = self.bands.iter().flat_map(|band| &band.crossing).copied().collect();
        self.seams.prepare_pairs(&sources, &self.arrays.infos, &crossing);
        self.seams.warm_start(span, &mut self.arrays.all(), &params);
    }

    /// Integrates over `time`, then solves every contact once.
    fn substep(&mut self, span: &Span, params: &Params, time: f32) {
        let jobs = self.arrays.split(&mut self.bands).filter(|(bodies, _)| bodies.states.len() > 1);
        span.workers.each(jobs, |(bodies, band)| band.substep(span, bodies, params, time));
        self.seams.solve(span, &mut self.arrays.all(), params);
    }

    fn blow_budget(&self) -> usize {
        BLOW_WORK[0].saturating_sub(self.blow_debt) as usize
    }

    fn charge_for_blows(&mut self) {
        let sets = self.bands.iter().map(|band| &band.contacts).chain([&self.seams]);
        let spent: usize = sets.map(|set| self.blow_budget() - set.blow_budget()).sum();
        self.blow_debt += spent as u32;
    }

    /// Earns back one tick's share of the work spent on blows.
    pub fn refill_blow_budget(&mut self) {
        self.blow_debt = self.blow_debt.saturating_sub(BLOW_WORK[1]);
    }

    /// Writes the solver's bodies back to the world's, and their impulses to the cache.
    fn store(&mut self, span: &Span, params: &Params, store: &mut BodyStore, pulls: Pulls) {
        let (rows, travel) = (&mut self.cache.recent, &self.candidates.travel);
        fit(&mut rows.normal, self.arrays.states.len());
        fit(&mut rows.friction, self.arrays.spins.len());
        let (mut normal, mut friction) = (&mut rows.normal[..], &mut rows.friction[..]);
        let jobs = self.arrays.split(&mut self.bands).zip(world_bands(store)).map(
            |((bodies, band), world)| {
                let len = band.bodies.len();
                (
                    band,
                    bodies,
                    world,
                    (take_front(&mut normal, len), take_front(&mut friction, len)),
                )
            },
        );
        span.workers.each(jobs, |(band, bodies, world, rows)| {
            band.store_impulses((span, params), bodies.infos, rows);
            band.store_bodies((span, params), &bodies, world, (pulls, travel));
        });

        self.seam_report = Report::default();
        let (infos, report) = (&mut self.arrays.infos, &mut self.seam_report);
        let (normal_rows, friction_rows) = (&mut rows.normal, &mut rows.friction);
        self.seams.store_impulses(ImpulseStore {
            span,
            params,
            infos,
            normal_rows,
            friction_rows,
            report,
        });
        for band in &self.bands {
            let crossing = band.crossing.as_flattened().iter().map(|&own| &infos[own as usize]);
            for info in crossing.filter(|info| info.is_touching) {
                store.bodies[info.index as usize].mode = Mode::InContact;
            }
            for (&slot, own) in band.slots.iter().zip(band.bodies.start as u32 + 1..) {
                self.cache.set_recent(slot, own);
            }
        }
    }

    fn project_energy(&mut self, span: &Span, store: &mut BodyStore) {
        let mut balance = energy::EnergyBalance::default();
        self.bands.iter().for_each(|band| balance += band.energy);
        let Some(projection) = balance.projection(span.settings) else { return };
        let indices = self.solver_index.chunks(band_len(store.len()));
        let jobs = self.bands.iter_mut().zip(world_bands(store)).zip(indices);
        span.workers.each(jobs, |((band, world), indices)| {
            band.project_energy(span, world, indices, projection)
        });
        let change: f64 = self.bands.iter().map(|band| band.projected).sum();
        self.correction.added += change.max(0.0);
        self.correction.removed -= change.min(0.0);
    }

    fn reports(&self) -> impl Iterator<Item = &Report> {
        self.bands.iter().map(|band| &band.report).chain([&self.seam_report])
    }

    /// Steers the stiffness of all contacts so that their mean compression stays small.
    fn adapt_stiffness(&mut self, span: &Span) {
        let contacts: usize = self.reports().map(|report| report.contacts).sum();
        let compression: f32 = self.reports().map(|report| report.compression).sum();
        let [down, up, most] = STIFFENING;
        let growth = match compression / contacts.max(1) as f32 / MEAN_OVERLAP {
            // Sleepers lie as deep in each other as the present stiffness lets them.
            ratio @ ..DEAD_BAND if span.grid.modes.of(Mode::Asleep) == 0 => {
                -down * ((DEAD_BAND - ratio) / (1.0 - DEAD_BAND)).min(1.0)
            }
            ..1.0 => 0.0,
            excess => (up * excess).min(most),
        };
        self.rate *= 1.0 + growth * (span.duration / TICK) as f32;
    }

    /// Removes deep overlaps after a span in which no ball moved more than `drift`. Returns how
    /// much that has grown.
    pub fn depenetrate(&self, span: &Span, bodies: &mut [Body], drift: f64) -> f64 {
        let suspects = self.reports().flat_map(|report| &report.deep);
        depenetration::depenetrate(
            span,
            bodies,
            suspects.map(|&ball| ball as usize).collect(),
            drift,
        )
    }

    /// Puts the islands of the last span to sleep, where they have come to rest.
    pub fn update_sleep(&mut self, span: &Span, store: &mut BodyStore) {
        for &ball in self.reports().flat_map(|report| &report.recovering) {
            store.bodies[ball as usize].wake();
        }
        let pairs = self.bands.iter().zip(&self.candidates.bands).flat_map(|(band, found)| {
            let inside =
                found.pairs.iter().map(|pair| pair.map(|end| end + band.bodies.start as u32));
            inside.chain(band.crossing.iter().copied())
        });
        sleep::update_sleep(
            span,
            store,
            &mut self.cache,
            (&self.solver_index, self.arrays.states.len()),
            pairs,
        );
    }
}

/// The fewest substeps a tick for a world of this many `balls`.
fn least_rate(balls: usize) -> f32 {
    let [large, small, _] = SUBSTEPS;
    (large * (LARGE_WORLD / balls as f32).sqrt()).clamp(large, small)
}

fn world_bands(store: &mut BodyStore) -> impl Iterator<Item = WorldBodies<'_>> {
    let len = band_len(store.len());
    let bands = store.bodies.chunks_mut(len).zip(optional_chunks(&mut store.rotations, len));
    bands.map(|(bodies, rotations)| WorldBodies { bodies, rotations })
}
