//! A span: the part of a tick that one sort of the grid serves.

use glam::DVec2;

use crate::{
    body::Body, boundary::Boundary, broad_phase::grid::Grid, parts::Parts, sample::TypicalBall,
    settings::Settings, sleepers::Sleepers, workers::Workers,
};

/// How a span is to be tried.
#[derive(Clone, Copy)]
pub struct Attempt {
    pub typical: TypicalBall,
    pub duration: f64,
    pub may_shorten: bool,
}

/// What stays fixed while the balls move through one span.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    /// Its length, in seconds.
    pub duration: f64,
    /// Whether a solver may give up with [`Abort::TooLong`]. If not, it must finish as well as it can.
    pub may_shorten: bool,
    pub typical: TypicalBall,
    pub settings: &'a Settings,
    pub boundary: &'a Boundary,
    pub parts: &'a Parts,
    /// Whether a built wall is waiting for balls that it would crush.
    pub is_jammed: bool,
    /// Whether the solvers are to list their impacts.
    pub lists_impacts: bool,
    /// The slots of the held balls, ascending, with their accelerations.
    pub pulls: &'a [(usize, DVec2)],
    pub grid: &'a Grid,
    pub sleepers: &'a Sleepers,
    pub workers: &'a Workers,
}

impl Span<'_> {
    /// What gravity gives a ball, or else the grab that holds it.
    #[inline]
    pub fn acceleration(&self, body: &Body) -> DVec2 {
        if !body.is_held {
            return self.settings.gravity;
        }
        self.pulls[self.pulls.partition_point(|&(slot, _)| slot < body.slot as usize)].1
    }
}

/// Why a span has to be tried again. No ball has moved.
pub enum Abort {
    /// It has too many impacts or pairs to follow, and must be shorter.
    TooLong,
    /// A ball could touch the sleepers in these slots, whose islands must wake first.
    Reached(Vec<u32>),
    /// The built walls with these indices would crush or pass a ball, and must go slower or stop.
    Blocked { walls: Vec<usize>, must_stop: bool },
}

impl Abort {
    /// Fails if any `walls` were blocked.
    pub fn if_blocked(walls: Vec<usize>, must_stop: bool) -> Result<(), Self> {
        if walls.is_empty() { Ok(()) } else { Err(Self::Blocked { walls, must_stop }) }
    }

    /// Fails if any sleepers' `slots` were reached.
    pub fn if_reached(slots: impl Iterator<Item = u32>) -> Result<(), Self> {
        let slots: Vec<_> = slots.collect();
        if slots.is_empty() { Ok(()) } else { Err(Self::Reached(slots)) }
    }
}
