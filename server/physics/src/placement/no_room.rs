//! Why there is no room for a ball, in words for whoever asked.

use std::fmt;

use crate::{boundary::Boundary, tolerances::MAX_FILL};

/// Why balls can't be placed. Nothing has changed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NoRoom {
    /// The balls would cover this share of the air, which is over the limit.
    Overfull(f64),
    /// A ball of this radius is wider than the space between the walls.
    TooLarge(f64),
    /// No free spot was found for a ball of this radius.
    NoFreeSpot(f64),
    /// The search for free spots took too long.
    TooCrowded,
}

impl fmt::Display for NoRoom {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Overfull(share) if share.is_finite() => write!(
                f,
                "the balls would cover {:.1}% of the air, and the limit is {:.0}%; use fewer or \
                 smaller balls, or leave more air",
                share * 100.0,
                MAX_FILL * 100.0
            ),
            Self::Overfull(_) => write!(
                f,
                "no air would be left, and balls may cover at most {:.0}% of it; erase some \
                 terrain",
                MAX_FILL * 100.0
            ),
            Self::TooLarge(radius) => write!(
                f,
                "a ball of radius {radius:.1} doesn't fit between the walls; use a smaller ball \
                 or a larger world"
            ),
            Self::NoFreeSpot(radius) => write!(
                f,
                "there is no free spot for a ball of radius {radius:.1} (random placement fills \
                 about half of the air); use fewer or smaller balls, or give them more room"
            ),
            Self::TooCrowded => f.write_str(
                "too crowded: the search for free spots reached its limit; spread the balls out, \
                 or use fewer or smaller ones",
            ),
        }
    }
}

impl std::error::Error for NoRoom {}

/// Refuses balls whose `area` is more than the air may hold.
pub fn check_fill(area: f64, boundary: &Boundary) -> Result<(), NoRoom> {
    let air = boundary.air().max(0.0);
    if area > MAX_FILL * air { Err(NoRoom::Overfull(area / air)) } else { Ok(()) }
}
