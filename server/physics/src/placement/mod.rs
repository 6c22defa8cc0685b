//! Finds free spots for balls, without touching the world: the caller commits them all or none.

mod blocked_map;
mod no_room;
mod request;
mod search;

use glam::DVec2;

use self::search::{Search, Unplaced};
pub use self::{
    no_room::{NoRoom, check_fill},
    request::{FixedBalls, Placement, Purpose},
};
use crate::{
    ball::disc_area,
    boundary::Boundary,
    broad_phase::spatial_hash::SpatialHash,
    tolerances::{RESTING_OVERLAP, SAVED_OVERLAPS, TOUCHING_OVERLAP},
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
const TERRAIN_BUDGET: f64 = 50.0;
/// A few large balls can block each other by bad luck, so a cheap failure gets fresh starts.
const ATTEMPTS: usize = 32;

/// Finds a position for each of `requests`.
pub fn place(
    boundary: &Boundary,
    fixed: &impl FixedBalls,
    requests: &[Placement],
    purpose: Purpose,
    seed: u64,
) -> Result<Vec<DVec2>, NoRoom> {
    let widest = (boundary.max - boundary.min).min_element() / 2.0;
    if let Some(request) = requests.iter().find(|request| request.ball.radius > widest) {
        return Err(NoRoom::TooLarge(request.ball.radius));
    }
    let budget = budget(boundary, requests, purpose);
    let attempt = |allowed| {
        fill(Search::new(boundary, fixed, requests, seed, budget), requests, purpose, allowed)
    };
    // In a copy of a large pile every ball overlaps a little, and they are too many to move.
    attempt(TOUCHING_OVERLAP)
        .or_else(|why| if why == NoRoom::TooCrowded { attempt(RESTING_OVERLAP) } else { Err(why) })
}

/// Keeps every saved ball whose centre is in the air, however deep it overlaps. Only an edited file
/// has others, or so many overlaps that a step would take quadratic time, and then room is sought.
/// The overlaps of a file that `is_unedited` aren't counted.
pub fn place_saved(
    boundary: &Boundary,
    balls: &[Placement],
    is_unedited: bool,
) -> Result<Vec<DVec2>, NoRoom> {
    // The engine stops at `MAX_FILL`, so rounding can't take one of its worlds past all the air.
    if total_area(balls) > boundary.air() || !is_unedited && has_too_many_overlaps(boundary, balls)
    {
        check_fill(total_area(balls), boundary)?;
        return place(boundary, &(), balls, Purpose::Command, 0);
    }
    place(boundary, &(), balls, Purpose::Restoring, 0)
}

pub fn total_area(balls: &[Placement]) -> f64 {
    balls.iter().map(|placement| disc_area(placement.ball.radius)).sum()
}

/// Stops counting at the limit, so that it takes linear time.
fn has_too_many_overlaps(boundary: &Boundary, balls: &[Placement]) -> bool {
    let mut allowed = SAVED_OVERLAPS[0] * balls.len() + SAVED_OVERLAPS[1];
    let mut seen = SpatialHash::with_room_for(balls.iter().map(|placement| placement.ball.radius));
    let mut in_air = balls.iter().filter(|placement| boundary.is_in_air(placement.ball.position));
    in_air.any(|Placement { ball, .. }| {
        let exhausted = seen.any_near(ball.position, ball.radius, &mut |_, other| {
            let reach = other.radius + ball.radius;
            allowed -= usize::from(other.centre.distance_squared(ball.position) < reach * reach);
            allowed == 0
        });
        seen.insert(ball.position, ball.radius, 0);
        exhausted
    })
}

fn budget(boundary: &Boundary, requests: &[Placement], purpose: Purpose) -> i64 {
    let solid_per_air = boundary.terrain.solid_pixels as f64 / boundary.air().max(1.0);
    let for_terrain = (TERRAIN_BUDGET * solid_per_air.min(20.0)) as i64;
    let share = |(index, request): (usize, &Placement)| {
        let is_first =
            index < FIRST_BALLS || matches!(purpose, Purpose::NewTerrain | Purpose::Adjusting(_));
        match request.region {
            Some(_) => for_terrain + if is_first { RANDOM_BUDGET } else { BULK_BUDGET },
            None if is_first => EXACT_BUDGET,
            None => BULK_BUDGET,
        }
    };
    BUDGET + requests.iter().enumerate().map(share).sum::<i64>()
}

/// Places every request. An exact ball stays where it is if it overlaps nothing by more than the
/// share `allowed` of the smaller radius.
fn fill(
    mut search: Search<impl FixedBalls>,
    requests: &[Placement],
    purpose: Purpose,
    allowed: f64,
) -> Result<Vec<DVec2>, NoRoom> {
    // Exact balls that fit go first, so that none is displaced by one that had to move.
    let mut waiting = Vec::new();
    for (index, request) in requests.iter().enumerate() {
        let stays = match purpose {
            Purpose::Restoring => search.stay_if_in_air(index, &request.ball),
            Purpose::Adjusting(slides) if index < slides.len() => {
                search.stay_near(index, &request.ball, slides[index])
            }
            _ => request.region.is_none() && search.stay(index, &request.ball, allowed),
        };
        if !stays {
            waiting.push(search.unplaced(index, request));
        }
        if search.budget < 0 {
            return Err(NoRoom::TooCrowded);
        }
    }
    waiting.sort_by_cached_key(Unplaced::rank);

    let (fixed, mut attempts) = (search.placed.len(), 1);
    loop {
        let before = search.budget;
        let mut batches = waiting.chunk_by(|a, b| a.batch() == b.batch());
        match batches.try_for_each(|batch| search.place_batch(batch)) {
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
