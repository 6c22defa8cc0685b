//! Finds free spots for balls, without touching the world: the caller commits them all or none.

use std::{collections::HashMap, f64::consts::TAU, fmt, hash::BuildHasherDefault};

use glam::{DVec2, IVec2};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::{
    ball::Ball,
    enclosure::Enclosure,
    terrain::OVERHANG,
    tolerances::{MAX_FILL, TOUCHING},
};

/// The most spots and neighbours that one request may look at: about a second's work.
const BUDGET: i64 = 60_000_000;
/// A smaller request may look at this many for each ball, and for a dozen more.
const BUDGET_PER_BALL: i64 = 50_000;
/// What looking at a spot counts for, in neighbours.
const SPOT_COST: i64 = 6;
/// The pace of a search is judged after every this many balls.
const STRETCH: usize = 1024;
/// Random spots tried for one ball. At 45% full about one in a hundred is free.
const TRIES: usize = 20_000;
/// Left between a ball and what it was moved clear of, in px, so that rounding leaves it clear.
const HAIR: f64 = 1e-9;

/// A ball to add, and where.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    /// The ball.
    pub ball: Ball,
    /// `None` puts it at its own position, or as near as there is room. `Some([min, max])` puts its
    /// centre at a random free spot in that box, clipped to the walls.
    pub region: Option<[DVec2; 2]>,
}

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
pub fn check_fill(area: f64, enclosure: &Enclosure) -> Result<(), NoRoom> {
    let air = enclosure.air().max(0.0);
    if area > MAX_FILL * air { Err(NoRoom::Overfull(area / air)) } else { Ok(()) }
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

/// Finds a position for each of `requests`. An exact ball may overlap others by the share `give` of
/// the smaller radius before it is moved.
pub fn place(
    enclosure: &Enclosure,
    bystanders: &impl Bystanders,
    requests: &[Placement],
    give: f64,
    seed: u64,
) -> Result<Vec<DVec2>, NoRoom> {
    let widest = (enclosure.max - enclosure.min).min_element() / 2.0;
    if let Some(request) = requests.iter().find(|request| request.ball.radius > widest) {
        return Err(NoRoom::TooLarge(request.ball.radius));
    }
    let (rng, placed) = (Pcg64Mcg::seed_from_u64(seed), Placed::default());
    let budget = BUDGET.min(BUDGET_PER_BALL * (requests.len() as i64 + 12));
    let mut search = Search { enclosure, bystanders, placed, rng, budget };
    let mut positions: Vec<_> = requests.iter().map(|request| request.ball.position).collect();

    // Exact balls that fit go first, so that none is displaced by one that had to move.
    let mut waiting = Vec::new();
    for (index, Placement { ball, region }) in requests.iter().enumerate() {
        if region.is_none() && search.overlap(ball.position, ball.radius, give)?.is_none() {
            search.placed.insert(ball.position, ball.radius);
        } else {
            waiting.push(index);
        }
    }
    // Small balls fit in the gaps that large ones leave, but not the other way round.
    waiting.sort_by_cached_key(|&index| {
        (requests[index].region.is_some(), !requests[index].ball.radius.to_bits())
    });

    // A few large balls can block each other by bad luck, so those get fresh starts.
    let mut restarts = if requests.len() <= 256 { 16 } else { 0 };
    let fixed = (restarts > 0).then(|| search.placed.clone());
    loop {
        let mut checkpoint = search.budget;
        let outcome = waiting.iter().enumerate().try_for_each(|(done, &index)| {
            // Balls only get harder to place, but for their size, so a hopeless pace can stop
            // early.
            if done % STRETCH == 0 {
                let spent = std::mem::replace(&mut checkpoint, search.budget) - search.budget;
                if spent * ((waiting.len() - done) / STRETCH) as i64 > budget + 2 * search.budget {
                    return Err(NoRoom::TooCrowded);
                }
            }
            let Placement { ball, region } = &requests[index];
            positions[index] = match region {
                Some(region) => search.anywhere_in(*region, ball.radius)?,
                None => search.nearest_to(ball.position, ball.radius)?,
            };
            search.placed.insert(positions[index], ball.radius);
            Ok(())
        });
        match (outcome, &fixed) {
            (Err(NoRoom::NoFreeSpot(_)), Some(fixed))
                if restarts > 0 && search.budget > budget / 4 =>
            {
                (restarts, search.placed) = (restarts - 1, fixed.clone());
            }
            (Err(NoRoom::TooCrowded), _) if waiting.len() == 1 => {
                return Err(NoRoom::NoFreeSpot(requests[waiting[0]].ball.radius));
            }
            _ => return outcome.map(|()| positions),
        }
    }
}

struct Search<'a, B> {
    enclosure: &'a Enclosure,
    bystanders: &'a B,
    placed: Placed,
    rng: Pcg64Mcg,
    budget: i64,
}

impl<B: Bystanders> Search<'_, B> {
    /// A move that frees a ball from something that it overlaps by more than `give`, if it does.
    /// The move is zero for a ball that is buried in terrain.
    fn overlap(&mut self, centre: DVec2, radius: f64, give: f64) -> Result<Option<DVec2>, NoRoom> {
        self.budget -= SPOT_COST + (radius / 4.0) as i64;
        if self.budget < 0 {
            return Err(NoRoom::TooCrowded);
        }
        let inward = self.enclosure.clamp(centre, radius) - centre;
        if inward.abs().max_element() > give * radius + HAIR {
            return Ok(Some(inward));
        } else if self.enclosure.terrain.contains(centre) {
            return Ok(Some(DVec2::ZERO));
        }
        let mut way_out = None;
        let mut overlaps = |other: DVec2, other_radius: f64| {
            self.budget -= 1;
            let (offset, reach) = (centre - other, radius + other_radius);
            if offset.length_squared() < (reach - give * radius.min(other_radius)).powi(2) {
                let way = offset.try_normalize().unwrap_or(DVec2::NEG_Y);
                way_out = Some(way * (reach + HAIR - offset.length()));
            }
            way_out.is_some()
        };
        if !self.placed.any_near(centre, radius, &mut overlaps) {
            self.bystanders.any_near(centre, radius, |ball| overlaps(ball.position, ball.radius));
        }
        if way_out.is_none() && self.enclosure.terrain.rough.is_near(centre, radius + OVERHANG) {
            let tiles = (radius / 16.0 + 1.0).powi(2) as i64;
            self.budget -= SPOT_COST * tiles;
            let mut segments = self.enclosure.terrain.segments(centre - radius, centre + radius);
            way_out = segments.find_map(|segment| {
                self.budget -= 1;
                segment.way_out(centre, radius).filter(|way| way.length() > give * radius + HAIR)
            });
        }
        Ok(way_out)
    }

    fn anywhere_in(&mut self, region: [DVec2; 2], radius: f64) -> Result<DVec2, NoRoom> {
        let [min, max] = region.map(|corner| self.enclosure.clamp(corner, radius));
        if min == max {
            return self.nearest_to(min, radius);
        }
        for _ in 0..TRIES {
            let spot = min + (max - min) * DVec2::new(self.rng.random(), self.rng.random());
            if self.overlap(spot, radius, 0.0)?.is_none() {
                return Ok(spot);
            }
        }
        Err(NoRoom::NoFreeSpot(radius))
    }

    /// Slides the ball off what it overlaps, or failing that looks in ever wider rings.
    fn nearest_to(&mut self, wanted: DVec2, radius: f64) -> Result<DVec2, NoRoom> {
        let wanted = self.enclosure.clamp(wanted, radius);
        let mut spot = wanted;
        for _ in 0..8 {
            match self.overlap(spot, radius, TOUCHING * 1e-3)? {
                None => return Ok(spot),
                Some(way_out) => spot += way_out,
            }
        }
        let farthest = (wanted - self.enclosure.min).max(self.enclosure.max - wanted).length();
        let mut distance = 0.0;
        while distance < farthest {
            let spacing = f64::max(radius * 0.5, distance / 12.0);
            distance += spacing;
            let spots = (TAU * distance / spacing) as usize;
            let turn = DVec2::from_angle(TAU / spots as f64);
            let mut offset = DVec2::from_angle(TAU * self.rng.random::<f64>()) * distance;
            for _ in 0..spots {
                let spot = self.enclosure.clamp(wanted + offset, radius);
                if self.overlap(spot, radius, 0.0)?.is_none() {
                    return Ok(spot);
                }
                offset = turn.rotate(offset);
            }
        }
        // The outer rings are sparse, and may have passed over a small cave.
        match self.enclosure.max.cmpgt(DVec2::splat(2.0 * radius)).any() {
            true => self.anywhere_in([DVec2::ZERO, self.enclosure.max], radius),
            false => Err(NoRoom::NoFreeSpot(radius)),
        }
    }
}

/// The balls placed so far. Unlike the world's grid, it grows one ball at a time.
#[derive(Clone, Default)]
struct Placed {
    /// For each class of size, the last ball that was put in each cell.
    classes: [HashMap<u64, u32, BuildHasherDefault<CellHasher>>; 10],
    /// The largest radius in each class.
    radii: [f64; 10],
    /// Centre, radius, and the ball that was put in the same cell before.
    balls: Vec<(DVec2, f64, Option<u32>)>,
}

impl Placed {
    /// Class `c` has radii up to 2^c px, in cells twice that.
    fn cell(class: usize, point: DVec2) -> IVec2 {
        (point + f64::from(1 << 17)).as_ivec2() >> (class as i32 + 1)
    }

    fn key(cell: IVec2) -> u64 {
        (cell.x as u64) << 32 | cell.y as u64
    }

    fn insert(&mut self, centre: DVec2, radius: f64) {
        let class = (0..9).take_while(|class| radius > f64::from(1 << class)).count();
        let cell = Self::cell(class, centre);
        let next = self.classes[class].insert(Self::key(cell), self.balls.len() as u32);
        self.balls.push((centre, radius, next));
        self.radii[class] = self.radii[class].max(radius);
    }

    /// Calls `visit` with at least every ball that touches the disc, until it returns true.
    fn any_near(
        &self,
        centre: DVec2,
        radius: f64,
        visit: &mut impl FnMut(DVec2, f64) -> bool,
    ) -> bool {
        let classes = self.classes.iter().zip(self.radii).enumerate().rev();
        classes.filter(|(_, (cells, _))| !cells.is_empty()).any(|(class, (cells, largest))| {
            let reach = radius + largest;
            let (min, max) = (Self::cell(class, centre - reach), Self::cell(class, centre + reach));
            let mut any_in = |cell: IVec2| {
                let first = cells.get(&Self::key(cell)).map(|&ball| &self.balls[ball as usize]);
                std::iter::successors(first, |ball| Some(&self.balls[ball.2? as usize]))
                    .any(|ball| visit(ball.0, ball.1))
            };
            // Most spots are taken, and most often by a ball of their own cell.
            let own = Self::cell(class, centre);
            let all =
                (min.y..max.y + 1).flat_map(|y| (min.x..max.x + 1).map(move |x| IVec2::new(x, y)));
            any_in(own) || all.filter(|&cell| cell != own).any(any_in)
        })
    }
}

/// Hashes the key of a cell in one multiplication.
#[derive(Clone, Default)]
struct CellHasher(u64);

impl std::hash::Hasher for CellHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(self.0 ^ u64::from(byte)));
    }

    fn write_u64(&mut self, key: u64) {
        self.0 = key.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
