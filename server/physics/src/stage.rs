//! The stages of a step, for profiling.

/// A stage of a step. [`World::step_profiled`](crate::World::step_profiled) reports the end of
/// each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Sorting the balls into the broad phase's grid.
    Sort,
    /// Finding and playing the impacts of free balls.
    Events,
    /// Playing the impacts across the seams between bands.
    Seams,
    /// Finding the pairs that the contact solver needs.
    Pairs,
    /// The narrow phase, colouring and warm start.
    Prepare,
    /// The contact solver's substeps.
    Solve,
    /// Writing back the contact solver's balls and impulses.
    Store,
    /// Moving free balls to the ends of their paths.
    Advance,
    /// Finding the entries into zones, listing impacts, and moving the built walls.
    Parts,
    /// Removing deep overlaps, and putting islands to sleep.
    Sleep,
}

/// Is told of the end of each stage. The engine reads no clock, so timing is up to this.
pub type Profiler<'a> = &'a mut (dyn FnMut(Stage) + Send);
