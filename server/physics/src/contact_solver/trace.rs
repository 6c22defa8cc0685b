//! The paths of the contact solver's balls through a span, for zones to look at.

use glam::{DVec2, Vec2};

use super::body_state::{BodyState, SolverBodies};
use crate::{
    parts::zone::Piece,
    span::Span,
    tolerances::{SPAN_TRAVEL, TRACED_BALLS},
};

/// Where some balls were after each substep. The others are taken to have gone straight.
#[derive(Default)]
pub struct Traces {
    /// The world's and the solver's index of each traced ball, ascending.
    balls: Vec<[u32; 2]>,
    /// Their shifts since the start of the span, substep by substep.
    shifts: Vec<Vec2>,
}

impl Traces {
    /// Chooses the balls to trace, given how far each may `travel`. A world without zones has none.
    pub fn start(&mut self, span: &Span, bodies: &SolverBodies, travel: &[f32]) {
        self.balls.clear();
        self.shifts.clear();
        if span.parts.zones.is_empty() {
            return;
        }
        let far = (SPAN_TRAVEL[0] * span.typical.radius) as f32;
        let traced = bodies.indices.iter().zip(0..).filter(|&(&index, own)| {
            bodies.infos[own as usize].radius() > 0.0
                && (bodies.infos.len() <= TRACED_BALLS || travel[index as usize] > far)
        });
        self.balls.extend(traced.map(|(&index, own)| [index, own]));
        self.balls.sort_unstable();
    }

    /// Notes where the balls will be at the end of the `substep` that has just been solved.
    pub fn record(&mut self, states: &[BodyState], substep: f32) {
        self.shifts.extend(self.balls.iter().map(|&[_, own]| states[own as usize].shift(substep)));
    }

    /// The farthest that a traced ball got from its start, along an axis.
    pub fn reach(&self) -> f64 {
        self.shifts
            .iter()
            .fold(Vec2::ZERO, |most, shift| most.max(shift.abs()))
            .max_element()
            .into()
    }

    /// Calls `visit` with the pieces of the path of the `ball` that went between these two places.
    pub fn for_each_piece(
        &self,
        span: &Span,
        (ball, [start, end]): (usize, [DVec2; 2]),
        mut visit: impl FnMut(&Piece),
    ) {
        let (mut from, mut since) = (start, 0.0);
        if let Ok(column) = self.balls.binary_search_by_key(&(ball as u32), |own| own[0]) {
            let substeps = self.shifts.len() / self.balls.len();
            let shifts = self.shifts[column..].iter().step_by(self.balls.len());
            for (shift, substep) in shifts.zip(1..substeps) {
                let to = start + shift.as_dvec2();
                let time = span.duration * substep as f64 / substeps as f64;
                visit(&Piece::straight([from, to], [since, time]));
                (from, since) = (to, time);
            }
        }
        visit(&Piece::straight([from, end], [since, span.duration]));
    }
}
