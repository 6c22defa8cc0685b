//! A span: the part of a tick that one sort of the grid serves.

use crate::{
    body::TypicalBall, boundary::Boundary, broad_phase::grid::Grid, settings::Settings,
    workers::Workers,
};

/// What stays fixed while the balls move through one span.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    /// Its length, in seconds.
    pub duration: f64,
    /// Whether a solver may give up with [`TooLong`]. If not, it must finish as well as it can.
    pub may_shorten: bool,
    pub typical: TypicalBall,
    pub settings: &'a Settings,
    pub boundary: &'a Boundary,
    pub grid: &'a Grid,
    pub workers: &'a Workers,
}

/// A span has too many impacts or pairs to follow, and must be tried again shorter. No ball moved.
#[derive(Clone, Copy)]
pub struct TooLong;
