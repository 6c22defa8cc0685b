//! What a search for free spots is given.

use glam::DVec2;

use crate::ball::Ball;

/// A ball to add, and where.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    /// The ball.
    pub ball: Ball,
    /// `None` puts it at its own position, or as near as there is room. `Some([min, max])` puts its
    /// centre at a random free spot in that box, clipped to the walls.
    pub region: Option<[DVec2; 2]>,
}

/// The balls that stay where they are during a request.
pub trait FixedBalls {
    /// Calls `visit` with the centre and radius of every one that touches the disc, until it returns
    /// true. The calls follow from the balls alone, since a search is charged for each.
    fn any_near(&self, centre: DVec2, radius: f64, visit: impl FnMut(DVec2, f64) -> bool);
}

/// Stands for a world with no balls.
impl FixedBalls for () {
    fn any_near(&self, _: DVec2, _: f64, _: impl FnMut(DVec2, f64) -> bool) {}
}

/// Why balls are being placed, which decides which of them stay and how long the search may take.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose<'a> {
    /// Anyone may be asking, and the world waits meanwhile.
    Command,
    /// A command that resizes or nudges its first balls where they lie. Each has an entry here: the
    /// farthest that it may slide to get clear. If that won't do it stays, and its neighbours
    /// yield.
    Adjusting(&'a [f64]),
    /// Saved balls whose centres are in the air stay where they are.
    Restoring,
    /// A new terrain has buried them. Each gets a full share of the budget, however many they are.
    NewTerrain,
}
