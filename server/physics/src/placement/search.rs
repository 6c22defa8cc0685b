//! The search for free spots: at random within a region, or outward from where a ball was put.

use std::f64::consts::TAU;

use glam::DVec2;
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_pcg::Pcg64Mcg;

use super::{
    blocked_map::BlockedMap,
    no_room::NoRoom,
    request::{FixedBalls, Placement},
};
use crate::{
    ball::Ball,
    boundary::Boundary,
    broad_phase::spatial_hash::SpatialHash,
    tolerances::{
        CLEARANCE, CONTOUR_OVERHANG, RESTING_OVERLAP, ROUNDING_OVERLAP, TOUCHING_OVERLAP,
    },
};

/// What it costs to draw a random spot, and to test one. Looking at one neighbour costs 1.
const DRAW_COST: i64 = 2;
const SPOT_COST: i64 = 5;
/// What it costs to find one of the fixed balls that touch a spot.
const FIXED_COST: i64 = 10;
/// After this many random spots in a row that are taken, none is thought to be free. At 45% full
/// about one spot of air in a hundred is free.
const MAX_FAILED_TRIES: usize = 50_000;
/// How many balls are moved clear between two checks that the budget will last.
const PACE_INTERVAL: usize = 256;
/// How many times a ball slides off what it overlaps before rings are searched.
const SLIDES: usize = 8;

/// A ball that has yet to find its spot.
#[derive(Clone, Copy)]
pub struct Unplaced {
    /// Its index among the requests.
    index: usize,
    radius: f64,
    /// Where its centre may go. For a ball that wants one spot, both corners are that.
    region: [DVec2; 2],
}

impl Unplaced {
    fn is_random(&self) -> bool {
        self.region[0] != self.region[1]
    }

    /// A key that is equal for balls that are about as hard to place. Large ones come first, since
    /// small ones fit in their gaps but not the other way round.
    pub fn batch(&self) -> (bool, u16) {
        // The key is the exponent of the radius. Random spots add three bits of its mantissa.
        let ignored = if self.is_random() { 49 } else { 52 };
        (self.is_random(), !(self.radius.to_bits() >> ignored) as u16)
    }

    /// Within a batch, balls that want nearly the same spot follow each other.
    pub fn rank(&self) -> ((bool, u16), u16, i32) {
        let [x, y] = if self.is_random() { DVec2::ZERO } else { self.region[0] }.to_array();
        let row = (y / 16.0) as i32;
        (self.batch(), row as u16, if row % 2 == 0 { x } else { -x } as i32)
    }
}

/// What is in a ball's way.
enum Blocker {
    /// The two centres must be `reach` apart.
    Ball { centre: DVec2, reach: f64 },
    /// A wall or terrain, with the move that frees the ball, which is zero if it is buried.
    Boundary(DVec2),
}

/// Which of several overlaps a search reports.
#[derive(Clone, Copy, PartialEq)]
enum Report {
    /// The first that it finds, which is the cheapest.
    Any,
    /// The deepest, which doesn't depend on the order in which the world holds its balls.
    Deepest,
}

pub struct Search<'a, B> {
    boundary: &'a Boundary,
    fixed: &'a B,
    rng: Pcg64Mcg,
    /// The last disc, as centre and radius, in which rings found no room.
    packed: (DVec2, f64),
    pub placed: SpatialHash,
    /// The position of each request that has been placed.
    pub positions: Vec<DVec2>,
    /// How many more spots and neighbours it may look at.
    pub budget: i64,
}

impl<'a, B: FixedBalls> Search<'a, B> {
    pub fn new(
        boundary: &'a Boundary,
        fixed: &'a B,
        requests: &[Placement],
        seed: u64,
        budget: i64,
    ) -> Self {
        Self {
            boundary,
            fixed,
            rng: Pcg64Mcg::seed_from_u64(seed),
            packed: (DVec2::ZERO, 0.0),
            placed: SpatialHash::with_room_for(requests.iter().map(|request| request.ball.radius)),
            positions: vec![DVec2::ZERO; requests.len()],
            budget,
        }
    }

    pub fn unplaced(&self, index: usize, Placement { ball, region }: &Placement) -> Unplaced {
        let region = region.unwrap_or([ball.position; 2]);
        let region = region.map(|corner| self.boundary.clamp(corner, ball.radius));
        Unplaced { index, radius: ball.radius, region }
    }

    /// Places a ball where it is, unless it overlaps something there by more than the share
    /// `allowed` of the smaller radius.
    pub fn stay(&mut self, index: usize, ball: &Ball, allowed: f64) -> bool {
        let fits = self.blocker(ball.position, ball.radius, allowed, Report::Any).is_none();
        if fits {
            self.put(index, ball.position, ball.radius);
        }
        fits
    }

    /// Places a ball where it is, whatever it overlaps, unless its centre is not in the air.
    pub fn stay_if_in_air(&mut self, index: usize, ball: &Ball) -> bool {
        let in_air = self.boundary.is_in_air(ball.position);
        if in_air {
            self.put(index, ball.position, ball.radius);
        }
        in_air
    }

    /// Places a ball where it is, or at a free spot no more than `reach` away. Failing both, it is
    /// only moved off the boundary, and may overlap other balls as far as their centres.
    pub fn stay_near(&mut self, index: usize, ball: &Ball, reach: f64) -> bool {
        let Ball { position, radius, .. } = *ball;
        if self.stay(index, ball, TOUCHING_OVERLAP) {
            return true;
        }
        let within = |reach: f64| move |spot: &DVec2| spot.distance(position) <= reach;
        let spot = self.slide(position, radius).filter(within(reach)).or_else(|| {
            let spot = self.slide_off_boundary(position, radius);
            spot.filter(within(reach + RESTING_OVERLAP * radius))
                .filter(|&spot| self.blocker(spot, radius, 1.0, Report::Any).is_none())
        });
        spot.inspect(|&spot| self.put(index, spot, radius)).is_some()
    }

    fn slide_off_boundary(&mut self, mut spot: DVec2, radius: f64) -> Option<DVec2> {
        for _ in 0..SLIDES {
            spot = self.boundary.clamp(spot, radius);
            match self.terrain_push_out(spot, radius, TOUCHING_OVERLAP, Report::Deepest) {
                Some(push_out) => spot += push_out,
                None => return Some(spot),
            }
        }
        None
    }

    /// Places all of one [batch](Unplaced::batch).
    pub fn place_batch(&mut self, batch: &[Unplaced]) -> Result<(), NoRoom> {
        if batch[0].is_random() { self.scatter(batch.to_vec()) } else { self.move_clear(batch) }
    }

    fn put(&mut self, index: usize, spot: DVec2, radius: f64) {
        self.placed.insert(spot, radius, index as u32);
        self.positions[index] = spot;
    }

    /// Whether `left` more balls would exhaust the budget, when `done` have just cost what it has
    /// lost since it was `before`. Balls of one size only get harder to place.
    fn is_hopeless(&self, before: i64, done: usize, left: usize) -> bool {
        // The margin covers bad luck in a small sample.
        (before - self.budget) * left as i64 / (done as i64 + 16) > self.budget
    }

    /// Dart throwing: each ball tries one random spot a round. A round's spots run down the region
    /// from a random height, so that the neighbours of each are still in the cache.
    fn scatter(&mut self, mut waiting: Vec<Unplaced>) -> Result<(), NoRoom> {
        waiting.shuffle(&mut self.rng);
        let smallest = waiting.iter().map(|unplaced| unplaced.radius).fold(f64::MAX, f64::min);
        let bounds =
            waiting.iter().fold(waiting[0].region, |[min, max], Unplaced { region, .. }| {
                [min.min(region[0]).min(region[1]), max.max(region[0]).max(region[1])]
            });
        let (mut blocked, mut failed_tries) = (BlockedMap::new(bounds, smallest, waiting.len()), 0);
        loop {
            let (before, count) = (self.budget, waiting.len());
            let (mut height, step) = (self.rng.random::<f64>(), (count as f64).recip());
            waiting.retain(|&Unplaced { index, radius, region: [min, max] }| {
                let down = height + step * self.rng.random::<f64>();
                height += step;
                let share = DVec2::new(self.rng.random(), down - f64::from(down >= 1.0));
                let spot = min + (max - min) * share;
                self.budget -= DRAW_COST;
                let full = &self.boundary.terrain.full;
                if self.budget < 0 || full.is_on(spot) || blocked.covers(spot) {
                    return true;
                }
                let blocker = self.blocker(spot, radius, 0.0, Report::Any);
                match blocker {
                    None => self.put(index, spot, radius),
                    Some(Blocker::Ball { centre, reach }) => {
                        blocked.block_disc(centre, reach - (radius - smallest), spot);
                    }
                    Some(Blocker::Boundary(_)) => {}
                }
                blocker.is_some()
            });
            let Some(unplaced) = waiting.first() else { return Ok(()) };
            let done = count - waiting.len();
            failed_tries = if done == 0 { failed_tries + count } else { 0 };
            if failed_tries >= MAX_FAILED_TRIES || self.is_hopeless(before, done, waiting.len()) {
                return Err(NoRoom::NoFreeSpot(unplaced.radius));
            }
        }
    }

    fn move_clear(&mut self, mut waiting: &[Unplaced]) -> Result<(), NoRoom> {
        // Smaller balls may fit where the last batch did not.
        self.packed.1 = 0.0;
        while let Some(stretch) = waiting.split_off(..waiting.len().min(PACE_INTERVAL))
            && !stretch.is_empty()
        {
            let before = self.budget;
            stretch.iter().try_for_each(|unplaced| self.move_one_clear(unplaced))?;
            if self.is_hopeless(before, stretch.len(), waiting.len()) {
                return Err(NoRoom::TooCrowded);
            }
        }
        Ok(())
    }

    fn move_one_clear(&mut self, unplaced: &Unplaced) -> Result<(), NoRoom> {
        let Unplaced { index, radius, region: [wanted, _] } = *unplaced;
        match self.slide(wanted, radius).or_else(|| self.search_rings(wanted, radius)) {
            Some(spot) => self.put(index, spot, radius),
            None if self.budget < 0 => return Err(NoRoom::TooCrowded),
            // The outer rings are sparse, and may have passed over a small cave.
            None => {
                let corners = [DVec2::ZERO, self.boundary.max];
                let region = corners.map(|corner| self.boundary.clamp(corner, radius));
                self.scatter(vec![Unplaced { region, ..*unplaced }])?;
            }
        }
        Ok(())
    }

    /// Slides a ball off what it overlaps, a few times.
    fn slide(&mut self, mut spot: DVec2, radius: f64) -> Option<DVec2> {
        for _ in 0..SLIDES {
            match self.blocker(spot, radius, ROUNDING_OVERLAP / radius, Report::Deepest) {
                None => return Some(spot),
                Some(Blocker::Boundary(push_out)) => spot += push_out,
                Some(Blocker::Ball { centre, reach }) => {
                    spot =
                        centre + (spot - centre).normalize_or(DVec2::NEG_Y) * (reach + CLEARANCE);
                }
            }
        }
        None
    }

    /// Looks in ever wider rings, from the first that leaves the disc which is known to be packed.
    fn search_rings(&mut self, wanted: DVec2, radius: f64) -> Option<DVec2> {
        let farthest = (wanted - self.boundary.min).max(self.boundary.max - wanted).length();
        let mut inner = (self.packed.1 - self.packed.0.distance(wanted)).max(0.0);
        while inner < farthest && self.budget >= 0 {
            let spacing = f64::max(radius * 0.5, inner / 12.0);
            let distance = inner + spacing;
            let spots = (TAU * distance / spacing) as usize;
            let turn = rotation_by_about(TAU / spots as f64);
            let start = DVec2::new(self.rng.random(), self.rng.random()) - 0.5;
            let mut offset = start.normalize_or(DVec2::X) * distance;
            for _ in 0..spots {
                let spot = self.boundary.clamp(wanted + offset, radius);
                if self.blocker(spot, radius, 0.0, Report::Any).is_none() {
                    self.packed = (wanted, inner);
                    return Some(spot);
                }
                offset = turn.rotate(offset);
            }
            inner = distance;
        }
        None
    }

    /// Something that a ball overlaps by more than the share `allowed` of the smaller radius.
    fn blocker(
        &mut self,
        centre: DVec2,
        radius: f64,
        allowed: f64,
        report: Report,
    ) -> Option<Blocker> {
        self.budget -= 1;
        let inward = self.boundary.clamp(centre, radius) - centre;
        if inward.abs().max_element() > allowed * radius + CLEARANCE {
            return Some(Blocker::Boundary(inward));
        } else if self.boundary.terrain.contains(centre) {
            return Some(Blocker::Boundary(DVec2::ZERO));
        }
        self.budget -= SPOT_COST + (radius / 4.0) as i64;
        let mut deepest: Option<[f64; 4]> = None;
        let mut overlaps = |other: DVec2, other_radius: f64, cost: i64| {
            self.budget -= cost;
            let reach = radius + other_radius;
            let least = reach - allowed * radius.min(other_radius);
            let distance_squared = centre.distance_squared(other);
            if distance_squared >= least * least {
                return false;
            }
            let found = Some([reach * reach - distance_squared, other.x, other.y, reach]);
            deepest = if found > deepest { found } else { deepest };
            report == Report::Any
        };
        if !self
            .placed
            .any_near(centre, radius, &mut |_, ball| overlaps(ball.centre, ball.radius, 1))
        {
            self.fixed
                .any_near(centre, radius, |other, radius| overlaps(other, radius, FIXED_COST));
        }
        match deepest {
            Some([_, x, y, reach]) => Some(Blocker::Ball { centre: DVec2::new(x, y), reach }),
            None => self.terrain_push_out(centre, radius, allowed, report).map(Blocker::Boundary),
        }
    }

    /// The move that frees a ball from a segment which it overlaps by more than the share
    /// `allowed`.
    fn terrain_push_out(
        &mut self,
        centre: DVec2,
        radius: f64,
        allowed: f64,
        report: Report,
    ) -> Option<DVec2> {
        let from_walls = self
            .boundary
            .capsules
            .push_outs(centre, radius, 0.0)
            .inspect(|_| self.budget -= SPOT_COST);
        let from_walls = from_walls.filter(|way| way.length() > allowed * radius + CLEARANCE);
        let deepest = from_walls.max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()));
        if deepest.is_some()
            || !self.boundary.terrain.occupied.is_near(centre, radius + CONTOUR_OVERHANG)
        {
            return deepest;
        }
        let tiles_across = radius / 16.0 + 1.0;
        self.budget -= SPOT_COST * (tiles_across * tiles_across) as i64;
        let mut ways = self.boundary.terrain.segments(centre - radius, centre + radius).filter_map(
            |segment| {
                self.budget -= 1;
                segment
                    .push_out(centre, radius)
                    .filter(|way| way.length() > allowed * radius + CLEARANCE)
            },
        );
        match report {
            Report::Any => ways.next(),
            Report::Deepest => {
                ways.max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()))
            }
        }
    }
}

/// A unit vector at nearly this small `angle`. It is the Cayley transform, as the platform's `sin`
/// and `cos` would round differently from one system to the next.
fn rotation_by_about(angle: f64) -> DVec2 {
    let half = angle / 2.0;
    DVec2::new(1.0 - half * half, angle) / (1.0 + half * half)
}
