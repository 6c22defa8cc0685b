//! Finds free spots for balls, without touching the world: the caller commits them all or none.

mod placed;
mod room;
mod saved;
mod search;
mod shadow;

use glam::DVec2;

use self::search::{Search, Seeker};
pub use self::{
    room::{NoRoom, check_fill},
    saved::place_saved,
};
use crate::{
    ball::Ball,
    enclosure::Enclosure,
    tolerances::{RESTING, TOUCHING},
};

/// How many spots and neighbours any request may look at. One takes 5 to 10 ns.
const BUDGET: i64 = 3_000_000;
/// What each of a request's first balls adds to that: enough to be moved clear of a heap, or to
/// find a random spot in a world that is 45% full.
const EXACT_BUDGET: i64 = 1_500;
const RANDOM_BUDGET: i64 = 400;
const FIRST_BALLS: usize = 10_000;
/// What each further ball adds: enough to fill an empty world to 45%.
const BULK_BUDGET: i64 = 150;
/// What a random ball adds for the spots that fall in terrain, where there is as much of it as air.
const GROUND_BUDGET: f64 = 50.0;
/// A few large balls can block each other by bad luck, so a cheap failure gets fresh starts.
const ATTEMPTS: usize = 32;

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
pub trait Bystanders {
    /// Calls `visit` with at least every one that touches the disc, until it returns true.
    fn any_near(&self, centre: DVec2, radius: f64, visit: impl FnMut(&Ball) -> bool);
}

/// Stands for a world with no balls.
impl Bystanders for () {
    fn any_near(&self, _: DVec2, _: f64, _: impl FnMut(&Ball) -> bool) {}
}

/// Why balls are being placed, which decides how long that may take.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// Anyone may be asking, and the world waits meanwhile.
    Command,
    /// Saved balls whose centres are in the air stay where they are.
    Restoring,
    /// Each ball that it has buried gets a full share of the budget, however many they are.
    NewTerrain,
}

/// Finds a position for each of `requests`.
pub fn place(
    enclosure: &Enclosure,
    bystanders: &impl Bystanders,
    requests: &[Placement],
    occasion: Occasion,
    seed: u64,
) -> Result<Vec<DVec2>, NoRoom> {
    let widest = (enclosure.max - enclosure.min).min_element() / 2.0;
    if let Some(request) = requests.iter().find(|request| request.ball.radius > widest) {
        return Err(NoRoom::TooLarge(request.ball.radius));
    }
    let budget = budget(enclosure, requests, occasion);
    let attempt = |give| {
        fill(Search::new(enclosure, bystanders, requests, seed, budget), requests, occasion, give)
    };
    // In a copy of a large pile every ball overlaps a little, and they are too many to move.
    attempt(TOUCHING)
        .or_else(|why| if why == NoRoom::TooCrowded { attempt(RESTING) } else { Err(why) })
}

fn budget(enclosure: &Enclosure, requests: &[Placement], occasion: Occasion) -> i64 {
    let ground_per_air = enclosure.terrain.solid_pixels as f64 / enclosure.air().max(1.0);
    let for_ground = (GROUND_BUDGET * ground_per_air.min(20.0)) as i64;
    let share = |(index, request): (usize, &Placement)| {
        let is_first = index < FIRST_BALLS || occasion == Occasion::NewTerrain;
        match request.region {
            Some(_) => for_ground + if is_first { RANDOM_BUDGET } else { BULK_BUDGET },
            None if is_first => EXACT_BUDGET,
            None => BULK_BUDGET,
        }
    };
    BUDGET + requests.iter().enumerate().map(share).sum::<i64>()
}

/// An exact ball stays where it is if it overlaps nothing by more than the share `give` of the
/// smaller radius.
fn fill(
    mut search: Search<impl Bystanders>,
    requests: &[Placement],
    occasion: Occasion,
    give: f64,
) -> Result<Vec<DVec2>, NoRoom> {
    // Exact balls that fit go first, so that none is displaced by one that had to move.
    let mut seekers = Vec::new();
    for (index, request) in requests.iter().enumerate() {
        let stays = match occasion {
            Occasion::Restoring => search.stay_if_in_air(index, &request.ball),
            _ => request.region.is_none() && search.stay(index, &request.ball, give),
        };
        if !stays {
            seekers.push(search.seeker(index, request));
        }
        if search.budget < 0 {
            return Err(NoRoom::TooCrowded);
        }
    }
    seekers.sort_by_cached_key(Seeker::rank);

    let (fixed, mut attempts) = (search.placed.len(), 1);
    loop {
        let before = search.budget;
        let mut batches = seekers.chunk_by(|a, b| a.batch() == b.batch());
        match batches.try_for_each(|batch| search.settle(batch)) {
            Err(NoRoom::NoFreeSpot(_))
                if attempts < ATTEMPTS && search.budget > 8 * (before - search.budget) =>
            {
                attempts += 1;
                search.placed.truncate(fixed);
            }
            outcome => return outcome.map(|()| search.positions),
        }
    }
}
