//! The search for free spots: at random within a region, or outward from where a ball was put.

use std::f64::consts::TAU;

use glam::DVec2;
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_pcg::Pcg64Mcg;

use super::{Bystanders, NoRoom, Placement, placed::Placed, shadow::Shadow};
use crate::{ball::Ball, enclosure::Enclosure, terrain::OVERHANG, tolerances::TOUCHING};

/// What drawing a random spot counts for, in neighbours, and what looking at one does.
const DRAW_COST: i64 = 2;
const SPOT_COST: i64 = 5;
/// Random spots in a row without a free one, after which there is taken to be none. At 45% full
/// about one spot of air in a hundred is free.
const IDLE_TIMEOUT: usize = 50_000;
/// The pace of moving balls clear is judged after every this many.
const STRETCH: usize = 256;
/// Left between a ball and what it was moved clear of, in px, so that rounding leaves it clear.
const HAIR: f64 = 1e-9;

/// A ball that has yet to find its spot.
#[derive(Clone, Copy)]
pub struct Seeker {
    /// Among the requests.
    index: usize,
    radius: f64,
    /// Where its centre may go. For a ball that wants one spot, both corners are that.
    region: [DVec2; 2],
}

impl Seeker {
    fn is_random(&self) -> bool {
        self.region[0] != self.region[1]
    }

    /// The same for balls that are about as hard to place. Large ones come first, since small ones
    /// fit in their gaps but not the other way round.
    pub fn batch(&self) -> (bool, u16) {
        // Of the radius, its exponent. For random spots, three more bits tell it within an eighth.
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
enum Obstacle {
    /// The two centres must be `reach` apart.
    Ball { centre: DVec2, reach: f64 },
    /// A wall or terrain, with the move that frees the ball, which is zero if it is buried.
    Ground(DVec2),
}

pub struct Search<'a, B> {
    enclosure: &'a Enclosure,
    bystanders: &'a B,
    rng: Pcg64Mcg,
    /// The last disc, as centre and radius, in which rings found no room.
    packed: (DVec2, f64),
    pub placed: Placed,
    /// For each request, once it is placed.
    pub positions: Vec<DVec2>,
    /// How many more spots and neighbours it may look at.
    pub budget: i64,
}

impl<'a, B: Bystanders> Search<'a, B> {
    pub fn new(
        enclosure: &'a Enclosure,
        bystanders: &'a B,
        requests: &[Placement],
        seed: u64,
        budget: i64,
    ) -> Self {
        Self {
            enclosure,
            bystanders,
            rng: Pcg64Mcg::seed_from_u64(seed),
            packed: (DVec2::ZERO, 0.0),
            placed: Placed::with_room_for(requests.iter().map(|request| request.ball.radius)),
            positions: vec![DVec2::ZERO; requests.len()],
            budget,
        }
    }

    pub fn seeker(&self, index: usize, Placement { ball, region }: &Placement) -> Seeker {
        let region = region.unwrap_or([ball.position; 2]);
        let region = region.map(|corner| self.enclosure.clamp(corner, ball.radius));
        Seeker { index, radius: ball.radius, region }
    }

    /// Places a ball where it is, unless it overlaps something there by more than the share `give`
    /// of the smaller radius.
    pub fn stay(&mut self, index: usize, ball: &Ball, give: f64) -> bool {
        let fits = self.obstacle(ball.position, ball.radius, give).is_none();
        if fits {
            self.put(index, ball.position, ball.radius);
        }
        fits
    }

    /// Places a ball where it is, whatever it overlaps, unless its centre is not in the air.
    pub fn stay_if_in_air(&mut self, index: usize, ball: &Ball) -> bool {
        let in_air = self.enclosure.is_in_air(ball.position);
        if in_air {
            self.put(index, ball.position, ball.radius);
        }
        in_air
    }

    /// Places all of one [batch](Seeker::batch).
    pub fn settle(&mut self, batch: &[Seeker]) -> Result<(), NoRoom> {
        if batch[0].is_random() { self.scatter(batch.to_vec()) } else { self.move_clear(batch) }
    }

    fn put(&mut self, index: usize, spot: DVec2, radius: f64) {
        self.placed.insert(spot, radius);
        self.positions[index] = spot;
    }

    /// Whether `left` more balls would exhaust the budget, when `done` have just cost what it has
    /// lost since it was `before`. Balls of one size only get harder to place.
    fn is_hopeless(&self, before: i64, done: usize, left: usize) -> bool {
        // The margin covers bad luck in a small sample.
        (before - self.budget) * left as i64 / (done as i64 + 16) > self.budget
    }

    /// Each ball tries one random spot a round. A round's spots run down the region from a random
    /// height, so that the neighbours of each are still in the cache from the ones before.
    fn scatter(&mut self, mut seekers: Vec<Seeker>) -> Result<(), NoRoom> {
        seekers.shuffle(&mut self.rng);
        let smallest = seekers.iter().map(|seeker| seeker.radius).fold(f64::MAX, f64::min);
        let bounds = seekers.iter().fold(seekers[0].region, |[min, max], Seeker { region, .. }| {
            [min.min(region[0]).min(region[1]), max.max(region[0]).max(region[1])]
        });
        let (mut shadow, mut fruitless) = (Shadow::new(bounds, smallest, seekers.len()), 0);
        loop {
            let (before, count) = (self.budget, seekers.len());
            let (mut height, step) = (self.rng.random::<f64>(), (count as f64).recip());
            seekers.retain(|&Seeker { index, radius, region: [min, max] }| {
                let down = height + step * self.rng.random::<f64>();
                height += step;
                let share = DVec2::new(self.rng.random(), down - f64::from(down >= 1.0));
                let spot = min + (max - min) * share;
                self.budget -= DRAW_COST;
                let bedrock = &self.enclosure.terrain.bedrock;
                if self.budget < 0 || bedrock.is_on(spot) || shadow.covers(spot) {
                    return true;
                }
                let obstacle = self.obstacle(spot, radius, 0.0);
                match obstacle {
                    None => self.put(index, spot, radius),
                    Some(Obstacle::Ball { centre, reach }) => {
                        shadow.cast(centre, reach - (radius - smallest), spot);
                    }
                    Some(Obstacle::Ground(_)) => {}
                }
                obstacle.is_some()
            });
            let Some(seeker) = seekers.first() else { return Ok(()) };
            let done = count - seekers.len();
            fruitless = if done == 0 { fruitless + count } else { 0 };
            if fruitless >= IDLE_TIMEOUT || self.is_hopeless(before, done, seekers.len()) {
                return Err(NoRoom::NoFreeSpot(seeker.radius));
            }
        }
    }

    fn move_clear(&mut self, mut seekers: &[Seeker]) -> Result<(), NoRoom> {
        // Smaller balls may fit where the last batch did not.
        self.packed.1 = 0.0;
        while let Some(stretch) = seekers.split_off(..seekers.len().min(STRETCH))
            && !stretch.is_empty()
        {
            let before = self.budget;
            stretch.iter().try_for_each(|seeker| self.move_one_clear(seeker))?;
            if self.is_hopeless(before, stretch.len(), seekers.len()) {
                return Err(NoRoom::TooCrowded);
            }
        }
        Ok(())
    }

    fn move_one_clear(&mut self, seeker: &Seeker) -> Result<(), NoRoom> {
        let Seeker { index, radius, region: [wanted, _] } = *seeker;
        match self.slide(wanted, radius).or_else(|| self.circle(wanted, radius)) {
            Some(spot) => self.put(index, spot, radius),
            None if self.budget < 0 => return Err(NoRoom::TooCrowded),
            // The outer rings are sparse, and may have passed over a small cave.
            None => {
                let corners = [DVec2::ZERO, self.enclosure.max];
                let region = corners.map(|corner| self.enclosure.clamp(corner, radius));
                self.scatter(vec![Seeker { region, ..*seeker }])?;
            }
        }
        Ok(())
    }

    /// Slides a ball off what it overlaps, a few times.
    fn slide(&mut self, mut spot: DVec2, radius: f64) -> Option<DVec2> {
        for _ in 0..8 {
            match self.obstacle(spot, radius, TOUCHING * 1e-3) {
                None => return Some(spot),
                Some(Obstacle::Ground(way_out)) => spot += way_out,
                Some(Obstacle::Ball { centre, reach }) => {
                    spot = centre + (spot - centre).normalize_or(DVec2::NEG_Y) * (reach + HAIR);
                }
            }
        }
        None
    }

    /// Looks in ever wider rings, from the first that leaves the disc which is known to be packed.
    fn circle(&mut self, wanted: DVec2, radius: f64) -> Option<DVec2> {
        let farthest = (wanted - self.enclosure.min).max(self.enclosure.max - wanted).length();
        let mut inner = (self.packed.1 - self.packed.0.distance(wanted)).max(0.0);
        while inner < farthest && self.budget >= 0 {
            let spacing = f64::max(radius * 0.5, inner / 12.0);
            let distance = inner + spacing;
            let spots = (TAU * distance / spacing) as usize;
            let turn = DVec2::from_angle(TAU / spots as f64);
            let mut offset = DVec2::from_angle(TAU * self.rng.random::<f64>()) * distance;
            for _ in 0..spots {
                let spot = self.enclosure.clamp(wanted + offset, radius);
                if self.obstacle(spot, radius, 0.0).is_none() {
                    self.packed = (wanted, inner);
                    return Some(spot);
                }
                offset = turn.rotate(offset);
            }
            inner = distance;
        }
        None
    }

    /// Something that a ball overlaps by more than the share `give` of the smaller radius.
    fn obstacle(&mut self, centre: DVec2, radius: f64, give: f64) -> Option<Obstacle> {
        self.budget -= 1;
        let inward = self.enclosure.clamp(centre, radius) - centre;
        if inward.abs().max_element() > give * radius + HAIR {
            return Some(Obstacle::Ground(inward));
        } else if self.enclosure.terrain.contains(centre) {
            return Some(Obstacle::Ground(DVec2::ZERO));
        }
        self.budget -= SPOT_COST + (radius / 4.0) as i64;
        let mut found = None;
        let mut overlaps = |other: DVec2, other_radius: f64| {
            self.budget -= 1;
            let reach = radius + other_radius;
            let allowed = reach - give * radius.min(other_radius);
            let overlaps = centre.distance_squared(other) < allowed * allowed;
            if overlaps {
                found = Some(Obstacle::Ball { centre: other, reach });
            }
            overlaps
        };
        if !self.placed.any_near(centre, radius, &mut overlaps) {
            self.bystanders.any_near(centre, radius, |ball| overlaps(ball.position, ball.radius));
        }
        if found.is_some() || !self.enclosure.terrain.rough.is_near(centre, radius + OVERHANG) {
            return found;
        }
        let tiles = (radius / 16.0 + 1.0).powi(2) as i64;
        self.budget -= SPOT_COST * tiles;
        let mut segments = self.enclosure.terrain.segments(centre - radius, centre + radius);
        let way_out = segments.find_map(|segment| {
            self.budget -= 1;
            segment.way_out(centre, radius).filter(|way| way.length() > give * radius + HAIR)
        });
        way_out.map(Obstacle::Ground)
    }
}
