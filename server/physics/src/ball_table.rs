//! All the balls of a world, awake and asleep, by slot.
//!
//! A ball's *slot* is a handle that stays put when others are removed. Slots are in order of
//! insertion, and no result depends on more than that order. An *index* is a ball's present place
//! among those that are awake, or among those that are asleep.

use glam::DVec2;
use xxhash_rust::xxh3::Xxh3Default;

use crate::{
    ball::Ball,
    body::{Body, BodyStore, Mode, Rotation, Totals},
    broad_phase::region::Region,
    buffer::{grow, reserve, set_bits},
    contact_cache::{ContactCache, Row},
    sample::Sample,
    settings::Settings,
    sleepers::Sleepers,
};

/// Stands for a slot whose ball has been removed.
pub const GAP: u32 = u32::MAX;

#[derive(Clone, Default)]
pub struct BallTable {
    /// The awake balls in cell order, but for those that have come or gone since the last sort.
    pub awake: BodyStore,
    /// The contacts of the awake balls.
    pub cache: ContactCache,
    pub sleepers: Sleepers,
    pub places: Places,
    /// A bit for each slot, which is set while its ball is awake.
    awake_slots: Vec<u64>,
}

/// For each slot, its ball's index, with the bit `ASLEEP` if it is asleep, or else [`GAP`].
#[derive(Clone, Default)]
pub struct Places(Vec<u32>);

impl Places {
    const ASLEEP: u32 = 1 << 31;

    /// The index of the ball in `slot`, if there is one and it is awake.
    #[inline]
    pub fn awake_index(&self, slot: usize) -> Option<usize> {
        Some(self.0[slot]).filter(|&place| place < Self::ASLEEP).map(|own| own as usize)
    }

    /// The index of the ball in `slot`, which must have one, if it is asleep.
    #[inline]
    pub fn sleeping_index(&self, slot: usize) -> Option<usize> {
        self.0[slot].checked_sub(Self::ASLEEP).map(|own| own as usize)
    }

    /// Follows a sort of the awake balls into `regions`.
    pub fn follow(&mut self, regions: &[Region]) {
        for region in regions {
            for (&slot, index) in region.slots.iter().zip(region.balls.start as u32..) {
                self.0[slot as usize] = index;
            }
        }
    }
}

impl BallTable {
    /// An empty table with memory for `balls` already mapped.
    pub fn with_room_for(balls: usize) -> Self {
        let mut table = Self::default();
        table.awake.bodies.resize(balls, Body::default());
        table.places.0.resize(balls, GAP);
        table.awake.bodies.clear();
        table.places.0.clear();
        table
    }

    pub fn len(&self) -> usize {
        self.awake.len() + self.sleepers.store.len()
    }

    /// The slot that the next ball will get.
    pub fn next_slot(&self) -> usize {
        self.places.0.len()
    }

    #[inline]
    pub fn contains(&self, slot: usize) -> bool {
        self.places.0.get(slot).is_some_and(|&place| place != GAP)
    }

    /// The slots that have a ball, ascending.
    pub fn slots(&self) -> impl Iterator<Item = usize> {
        self.places.0.iter().enumerate().filter(|&(_, &place)| place != GAP).map(|(slot, _)| slot)
    }

    /// The slots, ascending, of the awake balls among those that have their bit set in `slots`.
    pub fn awake_among(&self, slots: &[u64]) -> impl Iterator<Item = usize> {
        let words = self.awake_slots.iter().zip(slots).map(|(awake, wanted)| awake & wanted);
        let words = words.enumerate().filter(|&(_, bits)| bits != 0);
        words.flat_map(|(word, bits)| set_bits(bits).map(move |bit| 64 * word + bit))
    }

    #[inline]
    fn locate(&self, slot: usize) -> (&BodyStore, usize) {
        let place = self.places.0[slot];
        let store = if place < Places::ASLEEP { &self.awake } else { &self.sleepers.store };
        (store, (place & !Places::ASLEEP) as usize)
    }

    #[inline]
    pub fn body(&self, slot: usize) -> &Body {
        let (store, index) = self.locate(slot);
        &store.bodies[index]
    }

    #[inline]
    pub fn ball(&self, slot: usize) -> Ball {
        let (store, index) = self.locate(slot);
        store.ball(index)
    }

    pub fn stores(&self) -> [&BodyStore; 2] {
        [&self.awake, &self.sleepers.store]
    }

    /// Every ball, in no order.
    pub fn balls(&self) -> impl Iterator<Item = Ball> {
        self.awake.balls().chain(self.sleepers.store.balls())
    }

    /// The cached contacts of the ball in `slot`.
    pub fn contacts(&self, slot: usize) -> Row {
        let (store, index) = self.locate(slot);
        match store.bodies[index].mode {
            Mode::Asleep => self.sleepers.contacts.get(index),
            Mode::InContact => self.cache.rows.get(self.cache.row(slot as u32) as usize),
            Mode::Ballistic | Mode::ColdContact => Row::default(),
        }
    }

    /// Gives each of `balls` the next slot.
    pub fn append(&mut self, balls: impl ExactSizeIterator<Item = Ball>) {
        let len = self.awake.len() + balls.len();
        reserve(&mut self.awake.bodies, len);
        self.awake_slots.resize((self.next_slot() + balls.len()).div_ceil(64), 0);
        for (ball, slot) in balls.zip(self.next_slot() as u32..) {
            self.places.0.push(GAP);
            let body = Body { slot, activity: u16::MAX, ..Body::default() };
            let index = self.push_awake(body, Rotation::default());
            self.awake.set_ball(index, &ball);
        }
    }

    fn push_awake(&mut self, body: Body, rotation: Rotation) -> usize {
        let (slot, index) = (body.slot as usize, self.awake.len());
        self.places.0[slot] = index as u32;
        self.awake_slots[slot / 64] |= 1 << (slot % 64);
        self.awake.push(body, rotation);
        index
    }

    /// Moves the ball in `slot` among the awake ones, if it isn't yet, and returns its index.
    pub fn wake(&mut self, slot: usize) -> usize {
        self.places.awake_index(slot).unwrap_or_else(|| {
            let (place, index) = (self.places.0[slot], self.locate(slot).1);
            let (body, rotation, contacts) = self.sleepers.swap_remove(index);
            if let Some(moved) = self.sleepers.store.bodies.get(index) {
                self.places.0[moved.slot as usize] = place;
            }
            self.cache.insert(body.slot, contacts);
            self.push_awake(Body { mode: Mode::InContact, ..body }, rotation)
        })
    }

    /// Wakes the sleepers with these `indices`, which are ascending.
    pub fn wake_sleepers(&mut self, indices: &[usize]) {
        grow(&mut self.awake.bodies, indices.len());
        grow(&mut self.cache.rows.normal, indices.len());
        for &index in indices.iter().rev() {
            self.wake(self.sleepers.store.bodies[index].slot as usize);
        }
    }

    /// Takes out the awake ball at `index`, and leaves a gap. The last awake ball takes its index.
    pub fn remove_awake(&mut self, index: usize) -> (Body, Rotation) {
        let (body, rotation) = self.awake.swap_remove(index);
        if let Some(moved) = self.awake.bodies.get(index) {
            self.places.0[moved.slot as usize] = index as u32;
        }
        let slot = body.slot as usize;
        self.places.0[slot] = GAP;
        self.awake_slots[slot / 64] &= !(1 << (slot % 64));
        (body, rotation)
    }

    /// Stops the awake balls with these `indices`, which are ascending, and moves them among the
    /// sleepers. The last awake balls take their indices.
    pub fn put_to_sleep(&mut self, indices: &[usize]) {
        self.sleepers.grow(indices.iter().map(|&index| self.awake.bodies[index].radius));
        for &index in indices.iter().rev() {
            let slot = self.awake.bodies[index].slot as usize;
            let contacts = self.contacts(slot);
            let (body, rotation) = self.remove_awake(index);
            self.places.0[slot] = self.sleepers.store.len() as u32 | Places::ASLEEP;
            let body = Body { mode: Mode::Asleep, velocity: DVec2::ZERO, ..body };
            self.sleepers.push(body, Rotation { spin: 0.0, ..rotation }, contacts);
        }
    }

    /// For each slot, what it would be if there were no gaps, or else [`GAP`].
    pub fn dense_slots(&self) -> Vec<u32> {
        let mut slots = vec![GAP; self.next_slot()];
        self.slots().zip(0..).for_each(|(slot, dense)| slots[slot] = dense);
        slots
    }

    /// Closes the gaps, given the [`Self::dense_slots`].
    pub fn renumber(&mut self, slots: &[u32]) {
        self.places.0.retain(|&place| place != GAP);
        self.awake_slots = vec![0; self.len().div_ceil(64)];
        for body in &mut self.awake.bodies {
            body.slot = slots[body.slot as usize];
            self.awake_slots[body.slot as usize / 64] |= 1 << (body.slot % 64);
        }
        for body in &mut self.sleepers.store.bodies {
            body.slot = slots[body.slot as usize];
        }
        self.cache.renumber(slots);
        self.sleepers.contacts.renumber(slots);
        self.sleepers.hash.renumber(slots);
    }

    /// Takes every so many of the awake balls in order of slot, so that the sample depends neither on
    /// the order of the bodies nor on the gaps.
    pub fn sample(&self, samples: &mut Vec<Sample>) {
        let step = self.awake.len().div_ceil(Sample::size(self.awake.len())) as u32;
        let (mut indices, mut skip) = (Vec::with_capacity(Sample::size(self.awake.len())), 0);
        let words = self.awake_slots.iter().copied().zip((0..).step_by(64));
        for (mut bits, first) in words.filter(|&(bits, _)| bits != 0) {
            let mut left = bits.count_ones();
            while skip < left {
                (0..skip).for_each(|_| bits &= bits - 1);
                indices.push(self.places.0[first + bits.trailing_zeros() as usize]);
                (bits, left, skip) = (bits & (bits - 1), left - skip - 1, step - 1);
            }
            skip -= left;
        }
        // The bodies are scattered in memory, and a short loop lets the processor fetch many at once.
        samples.clear();
        samples.extend(indices.iter().map(|&index| Sample::of(&self.awake.bodies[index as usize])));
    }

    pub fn has_rotation(&self) -> bool {
        self.stores().iter().any(|store| store.has_rotation())
    }

    /// Overwrites this table with all that it takes to read or save `other`, reusing its memory.
    pub fn copy_from(&mut self, other: &Self) {
        self.awake.copy_from(&other.awake);
        self.cache.copy_from(&other.cache);
        self.sleepers.store.copy_from(&other.sleepers.store);
        self.sleepers.contacts.copy_from(&other.sleepers.contacts);
        self.places.0.clone_from(&other.places.0);
    }

    /// The heap that a clone takes.
    pub fn bytes(&self) -> usize {
        let Sleepers { store, contacts, hash, .. } = &self.sleepers;
        let asleep = store.bytes() + contacts.bytes() + hash.bytes();
        self.awake.bytes() + self.cache.bytes() + asleep + size_of_val(&self.places.0[..])
    }

    pub fn totals(&self, settings: &Settings) -> Totals {
        let mut totals = Totals::default();
        self.balls().for_each(|ball| {
            totals.kinetic_energy += ball.kinetic_energy();
            totals.potential_energy += ball.mass * settings.potential(ball.position);
            totals.momentum += ball.mass * ball.velocity;
        });
        totals
    }

    /// Angles and spins count only if some ball has one.
    pub fn hash(&self) -> u64 {
        let (mut hasher, fields) = (Xxh3Default::new(), if self.has_rotation() { 9 } else { 7 });
        for slot in self.slots() {
            let Ball { position: at, velocity, radius, mass, drag, angle, spin } = self.ball(slot);
            // Adding zero turns −0 into 0, which is how a store without rotations reads.
            let (angle, spin) = (angle + 0.0, spin + 0.0);
            let values = [at.x, at.y, velocity.x, velocity.y, radius, mass, drag, angle, spin];
            hasher.update(values.map(f64::to_le_bytes)[..fields].as_flattened());
        }
        hasher.digest()
    }

    /// Whether the arrays agree with each other, and every awake ball is finite.
    pub fn is_consistent(&self) -> bool {
        let is_finite =
            |ball: Ball| (ball.position + ball.velocity + ball.angle + ball.spin).is_finite();
        let is_listed = |(index, body): (usize, &Body)| {
            let slot = body.slot as usize;
            self.places.awake_index(slot) == Some(index)
                && self.awake_slots[slot / 64] >> (slot % 64) & 1 == 1
        };
        self.stores().iter().all(|own| own.rotations.is_empty() || own.rotations.len() == own.len())
            && self.awake.bodies.iter().enumerate().all(is_listed)
            && self.awake.balls().all(is_finite)
    }
}
