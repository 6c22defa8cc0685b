//! Balls that press on each other, or on the enclosure: piles, stacks, sliding and held balls.
//!
//! Lasting contacts have no time of impact, so they are solved together in short substeps. Fast
//! contacts still bounce, one after another, so a blow travels through a pile as it does through a
//! cradle. Each band is solved in parallel, and then the seams between bands, in every substep.

mod band;
mod batches;
mod contacts;
mod energy;
mod islands;
mod movers;
mod record;
mod roster;
mod separation;
mod sleep;
mod solver;
mod stage;
mod supports;

use crate::{
    ball::{Body, Phase},
    buffer::fit,
    discs::Discs,
    enclosure::PerWall,
    flight::Flight,
    span::Span,
    tolerances::{LARGE_WORLD, MEAN_SAG, SUBSTEPS, TICK},
    workers::band_len,
};
use band::{Band, Pulls, shares};
use contacts::Contacts;
use energy::Energy;
use movers::Mover;
use record::{Outcome, Record};
use roster::Roster;
use solver::Response;
use stage::{Member, Stage};
use supports::{Ledger, Supports};

/// The solver's memory. Only `ledger` and `rate` outlast a span.
#[derive(Default)]
pub struct Crowd {
    ledger: Ledger,
    /// The substeps a tick that the contacts' stiffness calls for.
    rate: f32,
    roster: Roster,
    /// For each ball, its mover, or 0.
    mover_of: Vec<u32>,
    movers: Vec<Mover>,
    members: Vec<Member>,
    bands: Vec<Band>,
    seams: Contacts,
    seam_outcome: Outcome,
}

impl Crowd {
    /// Grounds every ball that could touch a grounded one, and moves those through the span.
    /// Returns the farthest that a ball moved.
    pub fn advance(
        &mut self,
        span: &Span,
        bodies: &mut [Body],
        (flight, discs): (&mut Flight, &mut Discs),
        pulls: &Pulls,
        impulse: &mut PerWall,
    ) -> f64 {
        self.roster.call(span, bodies, flight, discs);
        self.enlist(span, bodies, &flight.grounded);
        let (substeps, response) = self.pace(span, bodies.len());
        self.connect(span, response, bodies, pulls);
        for substep in 0..substeps {
            self.substep(span, &response, if substep == 0 { 0.0 } else { response.substep });
        }
        self.finish(span, &response, bodies, pulls);
        self.balance_energy(span, bodies);
        self.tally(span, impulse)
    }

    /// Numbers the movers.
    fn enlist(&mut self, span: &Span, bodies: &[Body], grounded: &[bool]) {
        let (len, sleepers) = (band_len(bodies.len()), span.grid.census.of(Phase::Asleep) > 0);
        self.bands.resize_with(bodies.len().div_ceil(len), Band::default);
        fit(&mut self.mover_of, bodies.len());
        let mut count = 0;
        for (band, first) in self.bands.iter_mut().zip((0..).step_by(len)) {
            band.balls = first..bodies.len().min(first + len);
            band.movers.start = count;
            count += 1;
            for ball in band.balls.clone() {
                let moves = grounded[ball] && !(sleepers && bodies[ball].phase == Phase::Asleep);
                self.mover_of[ball] = if moves { count as u32 } else { 0 };
                count += usize::from(moves);
            }
            band.movers.end = count;
        }
        fit(&mut self.movers, count);
        fit(&mut self.members, count);
    }

    /// How many substeps this span takes, and how contacts respond in them.
    fn pace(&mut self, span: &Span, balls: usize) -> (usize, Response) {
        let [large, small, most] = SUBSTEPS;
        let least = large * (LARGE_WORLD / balls as f32).sqrt();
        self.rate = self.rate.clamp(least.clamp(large, small), most);
        // In a substep a typical ball should cover at most an eighth of its radius.
        let for_speed = (8.0 * span.typical.speed * TICK / span.typical.radius) as f32;
        let substeps = (for_speed.clamp(self.rate, most) * (span.duration / TICK) as f32).ceil();
        let response = Response::new(span.duration as f32 / substeps, self.rate, span.settings);
        (substeps as usize, response)
    }

    /// Makes the movers and their contacts, and gives them the kicks that they start with.
    fn connect(&mut self, span: &Span, response: Response, bodies: &[Body], pulls: &Pulls) {
        self.ledger.recent.resize(self.ledger.recent.len().max(1), Supports::default());
        let (ledger, mover_of, leeway) = (&self.ledger, &self.mover_of, &self.roster.leeway);
        let stage = Stage { span, response, bodies, pulls, ledger, mover_of, leeway };
        let jobs = shares(&mut self.bands, &mut self.movers, &mut self.members);
        span.workers.each(jobs.zip(&mut self.roster.bands), |(share, found)| {
            share.connect(&stage, &mut found.pairs)
        });

        let crossing: Vec<_> = self.bands.iter().flat_map(|band| &band.crossing).copied().collect();
        self.seams.set_pairs(&stage, &self.members, &crossing);
        self.seams.solve(span, &mut self.movers, &response.for_priming());
    }

    /// Coasts for `time`, then solves every contact once.
    fn substep(&mut self, span: &Span, response: &Response, time: f32) {
        let jobs = shares(&mut self.bands, &mut self.movers, &mut self.members);
        let jobs = jobs.filter(|share| share.movers.len() > 1);
        span.workers.each(jobs, |share| share.substep(span, response, time));
        self.seams.solve(span, &mut self.movers, response);
    }

    /// Writes the movers back to their balls, and the contacts to the ledger.
    fn finish(&mut self, span: &Span, response: &Response, bodies: &mut [Body], pulls: &Pulls) {
        let recent = &mut self.ledger.recent;
        fit(recent, self.movers.len());
        let mut rest = &mut recent[..];
        let jobs = shares(&mut self.bands, &mut self.movers, &mut self.members)
            .map(|share| (rest.split_off_mut(..share.movers.len()).unwrap_or_default(), share))
            .zip(bodies.chunks_mut(band_len(self.mover_of.len())));
        span.workers.each(jobs, |((supports, mut share), bodies)| {
            share.remember(span, response, supports);
            share.land(span, response.substep, bodies, pulls, &self.roster.leeway);
        });

        self.seam_outcome = Outcome::default();
        let (members, outcome) = (&mut self.members, &mut self.seam_outcome);
        self.seams.remember(Record { span, response, members, supports: recent, outcome });
        for band in &self.bands {
            let crossing =
                band.crossing.as_flattened().iter().map(|&mover| &members[mover as usize]);
            for member in crossing.filter(|member| member.pressed) {
                bodies[member.index as usize].phase = Phase::Pressed;
            }
            for (&slot, mover) in band.slots.iter().zip(band.movers.start as u32 + 1..) {
                self.ledger.file(slot, mover);
            }
        }
    }

    fn balance_energy(&self, span: &Span, bodies: &mut [Body]) {
        let mut energy = Energy::default();
        self.bands.iter().for_each(|band| energy += band.energy);
        if let Some(correction) = energy.correction(span.settings.restitution) {
            let len = band_len(bodies.len());
            let jobs = self.bands.iter().zip(bodies.chunks_mut(len).zip(self.mover_of.chunks(len)));
            span.workers
                .each(jobs, |(band, (bodies, movers))| band.correct(bodies, movers, correction));
        }
    }

    fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.bands.iter().map(|band| &band.outcome).chain([&self.seam_outcome])
    }

    /// Acts on the outcomes of all bands. Returns the farthest that a ball moved.
    fn tally(&mut self, span: &Span, impulse: &mut PerWall) -> f64 {
        let (mut contacts, mut sag) = (0, 0.0);
        for outcome in self.outcomes() {
            (contacts, sag) = (contacts + outcome.contacts, sag + outcome.sag);
            impulse.iter_mut().zip(outcome.wall_impulse).for_each(|(all, part)| *all += part);
        }
        self.stiffen(span, sag / contacts.max(1) as f32);
        self.bands.iter().map(|band| band.drift).fold(0.0, f32::max).into()
    }

    /// Adjusts the stiffness of all contacts to their mean `sag`.
    fn stiffen(&mut self, span: &Span, sag: f32) {
        // Just under the allowed sag nothing changes, so that a pile can come to rest.
        let growth = match sag / MEAN_SAG {
            // Sleepers lie as deep in each other as the present stiffness lets them.
            ..0.8 if span.grid.census.of(Phase::Asleep) == 0 => -0.02,
            ..1.0 => 0.0,
            excess => (0.005 * excess).min(0.2),
        };
        self.rate *= 1.0 + growth * (span.duration / TICK) as f32;
    }

    /// Ends a tick whose last span had a crowd, in which no ball moved more than `drift`. Returns
    /// how much that has grown.
    pub fn separate(&self, span: &Span, bodies: &mut [Body], drift: f64) -> f64 {
        let suspects = self.outcomes().flat_map(|outcome| &outcome.jammed);
        separation::separate(span, bodies, suspects.map(|&ball| ball as usize).collect(), drift)
    }

    /// Follows a removal, after which the ball in slot `s` is in `slots[s]`, if anywhere.
    pub fn renumber(&mut self, slots: &[Option<u32>]) {
        self.ledger.renumber(slots);
    }
}
