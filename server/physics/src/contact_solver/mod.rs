//! The contact solver, for balls in lasting contact: piles, stacks, and rolling balls.
//!
//! Lasting contacts have no time of impact, so they are soft constraints, solved together by
//! sequential impulses in short substeps. In every substep the bands are solved in parallel, and
//! then the seams between them.

mod band;
mod batch;
mod blow;
mod body_state;
mod candidates;
mod capsule_batch;
mod coloring;
mod constraint;
mod contact_set;
mod depenetration;
mod ends;
mod energy;
mod friction;
mod impact_log;
mod links;
mod outcome;
mod prepare;
mod reach;
mod sleep;
mod store;
mod trace;
mod union_find;
mod world_bodies;
mod write_back;

pub use self::energy::EnergyCorrection;
use self::{
    band::Band,
    body_state::{BodyInfo, BodyState, SolverBodies, SpinState},
    candidates::Candidates,
    constraint::Params,
    contact_set::ContactSet,
    links::LinkSolver,
    prepare::Sources,
    store::Report,
    trace::Traces,
    world_bodies::world_bands,
};
use crate::{
    body::{Body, BodyStore},
    boundary::{PerWall, add_per_wall},
    broad_phase::grid::region_of,
    buffer::fit,
    contact_cache::ContactCache,
    event_solver::EventSolver,
    span::{Abort, Span},
    stage::{Profiler, Stage},
    tolerances::{
        BLOW_WORK, CONTACT_MARGIN, DEAD_BAND, LARGE_WORLD, LOADED_MARGIN, MAX_REDOS, MEAN_OVERLAP,
        OVERSHOOT, REDO_WORK, STEADY_WORLD, STIFFENING, SUBSTEP_TRAVEL, SUBSTEPS, SUSPECT_OVERLAP,
        TICK, USUAL_SPANS,
    },
};

/// The contact solver's memory. Only `rate` and `blow_debt` affect a later span.
#[derive(Default)]
pub struct ContactSolver {
    /// The substeps a tick that the contacts' stiffness calls for.
    pub rate: f32,
    /// The work spent on blows that has not been earned back. This is a token bucket.
    pub blow_debt: u32,
    pub correction: EnergyCorrection,
    candidates: Candidates,
    arrays: BodyArrays,
    bands: Vec<Band>,
    /// The pairs of bodies that lie in different bands, and their contacts.
    crossing: Vec<[u32; 2]>,
    seams: ContactSet,
    seam_report: Report,
    pub links: LinkSolver,
    pub traces: Traces,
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
    indices: Vec<u32>,
    touching: Vec<bool>,
}

impl BodyArrays {
    fn all(&mut self) -> SolverBodies<'_> {
        let Self { states, spins, infos, indices, .. } = self;
        SolverBodies { states, spins, infos, indices }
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
    /// The same solver, without the memory that doesn't affect a later span.
    pub fn emptied(&self) -> Self {
        let Self { rate, blow_debt, correction, .. } = *self;
        Self { rate, blow_debt, correction, ..Self::default() }
    }

    /// Moves every ball that was handed over, and all that they reach, through the span.
    ///
    /// Contacts are speculative, and made for the travel that each ball's speed foretells. If a
    /// blow sends a ball much farther, the span is solved again with the contacts that it missed.
    pub fn solve(
        &mut self,
        span: &Span,
        (store, cache): (&mut BodyStore, &mut ContactCache),
        events: &mut EventSolver,
        profile: Profiler,
    ) -> Result<Solved, Abort> {
        // The rate has risen as far as the loads have, and a ball that slips under load goes far.
        let balls = store.len() + span.sleepers.store.len();
        let strain = self.rate / least_rate(balls) - 1.0;
        let margin = (CONTACT_MARGIN * strain).clamp(CONTACT_MARGIN, LOADED_MARGIN);
        self.candidates.reach.start_span(margin, capsule_batch::knocked_on(span, &store.bodies));
        let (substeps, params) = self.choose_substeps(span, balls);
        let mut redone = 0;
        let room = loop {
            let room = self.candidates.find(span, &store.bodies, events);
            profile(Stage::Pairs);
            let room = room?;
            self.number_bodies(span);
            self.prepare(span, params, (store, cache));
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
        self.links.finish(span, &mut self.arrays.states);
        capsule_batch::check_clearance(span, &store.bodies, &self.arrays.all(), params.substep)?;
        self.charge_for_blows();
        for &ball in self.candidates.bands.iter().flat_map(|band| &band.joined) {
            events.needs_contacts[ball as usize] = true;
        }
        self.store(span, &params, (store, cache));
        self.project_energy(span, store);
        self.links.keep_swinging(span, world_bands(span.grid, store));
        self.adapt_stiffness(span);
        let mut wall_impulse = PerWall::default();
        self.reports().for_each(|report| add_per_wall(&mut wall_impulse, report.wall_impulse, 1.0));
        let drift = self.bands.iter().map(|band| band.drift).fold(0.0, f32::max).into();
        profile(Stage::Store);
        Ok(Solved { room, drift, wall_impulse })
    }

    /// Widens the search around each ball that went too far, and says whether there was one.
    fn widen_overshoots(&mut self, span: &Span, bodies: &[Body], params: &Params) -> bool {
        let (mut any, reach) = (false, &mut self.candidates.reach);
        for (state, &index) in self.arrays.states.iter().zip(&self.arrays.indices) {
            let (index, shift) = (index as usize, state.shift(params.substep));
            if shift.length() > reach.travel[index] + OVERSHOOT * bodies[index].radius as f32 {
                reach.widen(span, bodies, index, shift.as_dvec2());
                any = true;
            }
        }
        any
    }

    fn number_bodies(&mut self, span: &Span) {
        self.bands.resize_with(self.candidates.bands.len(), Band::default);
        let mut count = 0;
        for (band, found) in self.bands.iter_mut().zip(&self.candidates.bands) {
            band.bodies = count..count + found.len();
            count = band.bodies.end;
        }
        fit(&mut self.arrays.indices, count);
        fit(&mut self.arrays.touching, count);
        fit(&mut self.arrays.states, count);
        fit(&mut self.arrays.infos, count);
        fit(&mut self.arrays.spins, if span.settings.has_friction() { count } else { 0 });
    }

    fn choose_substeps(&mut self, span: &Span, balls: usize) -> (usize, Params) {
        let most = SUBSTEPS[2];
        self.rate = self.rate.clamp(least_rate(balls), most);
        let is_steady = span.parts.graph().has_springs && balls <= STEADY_WORLD;
        let (rate, ticks) =
            (if is_steady { most } else { self.rate }, (span.duration / TICK) as f32);
        let for_speed = span.typical.speed * span.duration / (SUBSTEP_TRAVEL * span.typical.radius);
        let affordable = most * ticks.max((USUAL_SPANS as f32).recip());
        let substeps = (for_speed as f32).clamp(rate * ticks, affordable);
        (substeps.ceil() as usize, Params::new(span, substeps))
    }

    /// Makes the solver's bodies and their constraints, and warm starts them.
    fn prepare(
        &mut self,
        span: &Span,
        params: Params,
        (store, cache): (&BodyStore, &ContactCache),
    ) {
        let (travel, blow_budget) = (&self.candidates.reach.travel, self.blow_budget());
        let sources = Sources { span, params, store, cache, travel, blow_budget };
        let jobs = self.arrays.split(&mut self.bands).zip(&mut self.candidates.bands);
        span.workers.each(jobs, |((bodies, band), found)| band.prepare(&sources, bodies, found));

        self.crossing.clear();
        for &[own, ball] in self.bands.iter().flat_map(|band| &band.crossing) {
            let band = region_of(&span.grid.regions, ball as usize) % self.bands.len();
            if let Some(place @ 1..) = self.candidates.bands[band].place(ball) {
                self.crossing.push([own, self.bands[band].bodies.start as u32 + place]);
            }
        }
        self.seams.prepare_pairs(&sources, &self.arrays.infos, &self.crossing);
        self.seams.warm_start(span, &mut self.arrays.all(), &params);
        let bands: Vec<_> = self.bands.iter().map(|band| band.bodies.clone()).collect();
        self.links.prepare((span, params.substep), store, (&mut self.arrays.all(), &bands));
        self.traces.start(span, &self.arrays.all(), travel);
    }

    /// Integrates over `time`, then solves every contact once.
    fn substep(&mut self, span: &Span, params: &Params, time: f32) {
        let jobs = self.arrays.split(&mut self.bands).filter(|(bodies, _)| bodies.states.len() > 1);
        span.workers.each(jobs, |(bodies, band)| {
            let tethers = self.links.tethers(band.bodies.clone());
            band.substep(span, (bodies, &tethers), params, time);
        });
        let tethers = self.links.tethers(0..self.arrays.states.len());
        self.seams.solve(span, (&mut self.arrays.all(), &tethers), params);
        self.links.solve(span, &mut self.arrays.states);
        self.traces.record(&self.arrays.states, params.substep);
    }

    fn blow_budget(&self) -> usize {
        BLOW_WORK[0].saturating_sub(self.blow_debt) as usize
    }

    fn charge_for_blows(&mut self) {
        let spent: usize = self.sets().map(|set| self.blow_budget() - set.blow_budget()).sum();
        self.blow_debt += spent as u32;
    }

    /// Earns back one tick's share of the work spent on blows.
    pub fn refill_blow_budget(&mut self) {
        self.blow_debt = self.blow_debt.saturating_sub(BLOW_WORK[1]);
    }

    fn reports(&self) -> impl Iterator<Item = &Report> {
        self.bands.iter().map(|band| &band.report).chain([&self.seam_report])
    }

    /// Steers the stiffness of all contacts so that their mean compression stays small.
    fn adapt_stiffness(&mut self, span: &Span) {
        let contacts: usize = self.reports().map(|report| report.contacts).sum();
        let compression: f32 = self.reports().flat_map(|report| report.compression).sum();
        let [down, up, most] = STIFFENING;
        let growth = match compression / contacts.max(1) as f32 / MEAN_OVERLAP {
            // Sleepers lie as deep in each other as the present stiffness lets them.
            ratio @ ..DEAD_BAND if span.sleepers.is_empty() => {
                -down * ((DEAD_BAND - ratio) / (1.0 - DEAD_BAND)).min(1.0)
            }
            ..1.0 => 0.0,
            excess => (up * excess).min(most),
        };
        self.rate *= 1.0 + growth * (span.duration / TICK) as f32;
    }

    /// Once both solvers have moved their balls, takes over any two that met although no disturbance
    /// was foreseen between them.
    pub fn check_rim(&mut self, bodies: &mut [Body]) {
        for pair in self.candidates.bands.iter().flat_map(|band| &band.rim) {
            let [a, b] = pair.map(|ball| &bodies[ball as usize]);
            let least = a.radius + b.radius - f64::from(SUSPECT_OVERLAP) * a.radius.min(b.radius);
            if a.position.distance_squared(b.position) < least * least {
                pair.iter().for_each(|&ball| bodies[ball as usize].force_contact());
                self.seam_report.deep.push(pair[0]);
            }
        }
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

    /// The indices, ascending, of the balls of the last span whose islands have come to rest.
    pub fn find_resting(&self, span: &Span, store: &mut BodyStore) -> Vec<usize> {
        for &ball in self.reports().flat_map(|report| &report.recovering) {
            store.bodies[ball as usize].keep_awake();
        }
        let within = self.bands.iter().zip(&self.candidates.bands).flat_map(|(band, found)| {
            found.pairs.iter().map(|pair| pair.map(|end| end + band.bodies.start as u32))
        });
        let solved = self.bands.iter().flat_map(|band| band.bodies.start + 1..band.bodies.end);
        let solved = solved.map(|own| (own, self.arrays.indices[own] as usize));
        let pairs = within.chain(self.crossing.iter().copied()).chain(self.links.pairs(span));
        sleep::find_resting(span, store, (solved, self.arrays.states.len()), pairs)
    }
}

/// The fewest substeps a tick for a world of this many `balls`.
fn least_rate(balls: usize) -> f32 {
    let [large, small, _] = SUBSTEPS;
    (large * (LARGE_WORLD / balls as f32).sqrt()).clamp(large, small)
}
