//! Decides where the balls of a saved state go. Those that the engine wrote stay as they are.

use glam::DVec2;

use super::{NoRoom, Occasion, Placement, check_fill, place, placed::Placed};
use crate::{
    enclosure::Enclosure,
    tolerances::{SAVED_OVERLAPS, SAVED_OVERLAPS_PER_BALL},
};

/// Keeps every ball whose centre is in the air, however deep it overlaps. Only an edited file has
/// others, or so many overlaps that a step would take quadratic time, and then room is searched for.
pub fn place_saved(enclosure: &Enclosure, balls: &[Placement]) -> Result<Vec<DVec2>, NoRoom> {
    let area: f64 = balls.iter().map(|placement| placement.ball.area()).sum();
    // The engine stops at `MAX_FILL`, so rounding can't take one of its worlds past all the air.
    if area > enclosure.air() || has_too_many_overlaps(enclosure, balls) {
        check_fill(area, enclosure)?;
        return place(enclosure, &(), balls, Occasion::Command, 0);
    }
    place(enclosure, &(), balls, Occasion::Restoring, 0)
}

/// Stops counting at the limit, so that it takes linear time.
fn has_too_many_overlaps(enclosure: &Enclosure, balls: &[Placement]) -> bool {
    let mut allowed = SAVED_OVERLAPS + SAVED_OVERLAPS_PER_BALL * balls.len();
    let mut placed = Placed::with_room_for(balls.iter().map(|placement| placement.ball.radius));
    let mut in_air = balls.iter().filter(|placement| enclosure.is_in_air(placement.ball.position));
    in_air.any(|Placement { ball, .. }| {
        let exhausted = placed.any_near(ball.position, ball.radius, &mut |centre, radius| {
            let reach = radius + ball.radius;
            allowed -= usize::from(centre.distance_squared(ball.position) < reach * reach);
            allowed == 0
        });
        placed.insert(ball.position, ball.radius);
        exhausted
    })
}
