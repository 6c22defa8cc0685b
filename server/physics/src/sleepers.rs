//! The balls that are asleep. They lie apart from the solvers' arrays, so they cost nothing until an
//! awake ball comes near.

use glam::DVec2;

use crate::{
    body::{Body, BodyStore, Rotation},
    boundary::{Boundary, PerWall},
    broad_phase::{
        aabb::Aabb,
        level::Level,
        region::Region,
        spatial_hash::{Entry, SpatialHash},
    },
    buffer::{grow, set_bits},
    contact_cache::{Row, Rows},
    settings::Settings,
    tolerances::{SEARCH_PADDING, WAKE_GAP},
};

/// Sleepers are few beside this many times as many awake balls.
const FEW: usize = 8;

/// The sleeping balls. `store`, `contacts` and `hash` have them in the same order, which is of no
/// consequence.
#[derive(Clone, Default)]
pub struct Sleepers {
    pub store: BodyStore,
    pub contacts: Rows,
    pub hash: SpatialHash,
    /// A box around them all, and around some that have woken.
    bounds: Aabb,
    mass: f64,
    /// The sum of their cached loads on each wall.
    wall_loads: PerWall,
    /// The force with which they press on each built wall, unless that has to be worked out again.
    pub capsule_forces: Option<Vec<DVec2>>,
}

impl Sleepers {
    pub fn is_empty(&self) -> bool {
        self.store.len() == 0
    }

    /// Makes room for more balls, of these `radii`.
    pub fn grow(&mut self, radii: impl ExactSizeIterator<Item = f64>) {
        grow(&mut self.store.bodies, radii.len());
        grow(&mut self.contacts.normal, radii.len());
        if self.is_empty() {
            self.hash = SpatialHash::with_room_for(radii);
        }
    }

    pub fn push(&mut self, body: Body, rotation: Rotation, contacts: Row) {
        self.count(&body, &contacts, 1.0);
        let radius = body.radius + f64::from(SEARCH_PADDING);
        self.bounds = self.bounds.union(Aabb::around(body.position, radius));
        self.hash.insert(body.position, body.radius, body.slot);
        self.store.push(body, rotation);
        self.contacts.push(contacts);
    }

    /// Takes out the ball at `index`. The last one takes its place.
    pub fn swap_remove(&mut self, index: usize) -> (Body, Rotation, Row) {
        let ((body, rotation), contacts) =
            (self.store.swap_remove(index), self.contacts.swap_remove(index));
        self.hash.swap_remove(index);
        self.count(&body, &contacts, -1.0);
        if self.is_empty() {
            *self = Self::default();
        }
        (body, rotation, contacts)
    }

    fn count(&mut self, body: &Body, contacts: &Row, sign: f64) {
        self.mass += sign * body.mass;
        for contact in contacts.contacts() {
            if let Some(wall) = contact.key.as_wall() {
                self.wall_loads[wall] += sign * body.mass * f64::from(contact.load);
            } else if contact.key.as_capsule().is_some() {
                self.capsule_forces = None;
            }
        }
    }

    /// Whether any of them could touch `area`.
    #[inline]
    pub fn are_near(&self, area: Aabb) -> bool {
        self.bounds.touches(area)
    }

    /// Adds to `balls`, some more than once, those of a `level` that could touch a sleeper within
    /// this much `travel`. A few scattered sleepers look for them, so that not all of them need look.
    pub fn list_near(&self, (region, level): (&Region, &Level), travel: f32, balls: &mut Vec<u32>) {
        if FEW * self.store.len() > level.balls.len() {
            return region.touching(level, self.bounds.grown(travel), balls);
        }
        for body in &self.store.bodies {
            region.touching(level, Aabb::around(body.position, body.radius).grown(travel), balls);
        }
    }

    /// Adds to `slots` those that a disc of `radius` overlaps on its way along a straight line.
    /// One may come more than once.
    #[inline]
    pub fn swept_by(&self, [from, to]: [DVec2; 2], radius: f64, slots: &mut Vec<u32>) {
        let (way, middle) = (to - from, (from + to) / 2.0);
        let reach = radius + way.abs().max_element() / 2.0;
        if self.are_near(Aabb::around(middle, reach)) {
            let per_length = way.length_squared().max(f64::MIN_POSITIVE).recip();
            self.hash.for_each_near(middle, reach, |ball| {
                let offset = ball.centre - from;
                let miss = offset - way * (offset.dot(way) * per_length).clamp(0.0, 1.0);
                if miss.length_squared() < (radius + ball.radius) * (radius + ball.radius) {
                    slots.push(ball.slot);
                }
            });
        }
    }

    /// The indices, ascending, of all that are in an island with one of the `pending` indices.
    pub fn islands(&self, mut pending: Vec<usize>) -> Vec<usize> {
        let mut found = vec![0_u64; self.store.len().div_ceil(64)];
        let mut is_new = |index: usize| {
            let (word, bit) = (&mut found[index / 64], 1 << (index % 64));
            std::mem::replace(word, *word | bit) & bit == 0
        };
        pending.retain(|&index| is_new(index));
        while let Some(index) = pending.pop() {
            let Entry { centre, radius, .. } = *self.hash.get(index);
            self.hash.any_near(centre, radius * (1.0 + WAKE_GAP), &mut |index, other| {
                let reach = radius + other.radius + WAKE_GAP * radius.min(other.radius);
                if centre.distance_squared(other.centre) < reach * reach && is_new(index) {
                    pending.push(index);
                }
                false
            });
        }
        let words = found.into_iter().enumerate();
        words.flat_map(|(word, bits)| set_bits(bits).map(move |bit| 64 * word + bit)).collect()
    }

    /// The force with which they press on each wall.
    pub fn load(&self, boundary: &Boundary, settings: &Settings) -> PerWall {
        let mut loads = self.wall_loads.map(|load| load.max(0.0));
        // Sleep freezes the loads in mid-tremble. If only the walls' normal forces bear the weight,
        // they must balance it exactly.
        if boundary.terrain.is_empty() && settings.friction == 0.0 {
            let weight = settings.gravity * self.mass;
            for (walls, weight) in loads.chunks_exact_mut(2).zip(weight.to_array()) {
                let both = walls[0].min(walls[1]);
                walls.copy_from_slice(&[both - weight.min(0.0), both + weight.max(0.0)]);
            }
        }
        loads
    }
}
