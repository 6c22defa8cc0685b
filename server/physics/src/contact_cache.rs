//! The contact cache: each contact's last impulses, which warm start it in the next span.
//!
//! Impulses are kept as *loads*, that is, divided by the substep, whose length may change.

use std::hint::select_unpredictable;

use fearless_simd::{prelude::*, u32x8};

use crate::{
    buffer::{at_least, push},
    terrain::Segment,
};

/// Names what a ball touches, in a way that outlasts the grid's order.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ContactKey(pub u32);

impl ContactKey {
    const WALL: u32 = 1 << 30;
    const CAPSULE: u32 = Self::WALL + 4;
    const TERRAIN: u32 = 1 << 31;
    /// Stands for a ball that has been removed.
    const GONE: Self = Self(Self::WALL - 1);

    pub fn wall(wall: usize) -> Self {
        Self(Self::WALL + wall as u32)
    }

    /// A segment is named by its start in eighths of a pixel, which is unique near any one ball.
    pub fn terrain(segment: &Segment) -> Self {
        let at = (segment.start * 8.0).as_uvec2() & 0x7fff;
        Self(Self::TERRAIN | at.x << 15 | at.y)
    }

    /// The same, if the ball in each slot `s` is now in `slots[s]`, or gone if that is no slot.
    pub fn renumbered(self, slots: &[u32]) -> Self {
        slots.get(self.0 as usize).map_or(self, |&slot| Self(slot.min(Self::GONE.0)))
    }

    pub fn capsule(index: usize) -> Self {
        Self(Self::CAPSULE + index as u32)
    }

    pub fn as_capsule(self) -> Option<usize> {
        (Self::CAPSULE..Self::TERRAIN).contains(&self.0).then(|| (self.0 - Self::CAPSULE) as usize)
    }

    /// The same, if each built wall now has its `new_index`, or is gone if it has none.
    pub fn with_capsules_at(self, new_index: impl Fn(usize) -> Option<usize>) -> Self {
        self.as_capsule().map_or(self, |index| new_index(index).map_or(Self::GONE, Self::capsule))
    }

    pub fn is_gone(self) -> bool {
        self == Self::GONE
    }

    pub fn as_wall(self) -> Option<usize> {
        (self.0 & !3 == Self::WALL).then_some(self.0 as usize & 3)
    }
}

/// A pair is cached with its smaller ball, and no more than this many larger ones fit around that.
pub const ROW_LEN: usize = 6;

/// The steps in which a preload is kept, to a radius.
pub const PRELOAD_STEPS: f32 = 65_536.0;

/// All that is kept of one contact.
#[derive(Clone, Copy)]
pub struct CachedContact {
    pub key: ContactKey,
    /// The relative acceleration that it gives along its normal.
    pub load: f32,
    /// Its preload, in [`PRELOAD_STEPS`].
    pub preload: u16,
    /// Its loads against slipping and against rolling.
    pub friction: [f32; 2],
}

/// One ball's contacts without their friction, in one cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct NormalRow {
    /// The keys, and then the bits of the loads.
    words: [u32; 2 * ROW_LEN],
    preloads: [u16; ROW_LEN],
    len: u8,
}

/// The friction of the contacts in a [`NormalRow`], in the same places.
pub type FrictionRow = [[f32; 2]; ROW_LEN];

impl NormalRow {
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// The place of the contact with `key`, and whether it is there at all.
    #[inline(always)]
    fn find<S: Simd>(&self, simd: S, key: ContactKey) -> (usize, bool) {
        let matches = u32x8::from_slice(simd, &self.words[..8]).simd_eq(key.0).to_bitmask();
        let place = (matches as u32).trailing_zeros() as usize;
        (place.min(ROW_LEN - 1), place < self.len.into())
    }

    /// A contact's preload above the bits of its load, or zeros if it is new.
    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S, key: ContactKey) -> u64 {
        let (place, found) = self.find(simd, key);
        let both = u64::from(self.words[ROW_LEN + place]) | u64::from(self.preloads[place]) << 32;
        select_unpredictable(found, both, 0)
    }

    /// Adds a contact, over the last one if the row is full, and returns its place.
    #[inline(always)]
    pub fn push(&mut self, key: ContactKey, load: f32, preload: u16) -> usize {
        let place = usize::from(self.len).min(ROW_LEN - 1);
        (self.words[place], self.words[ROW_LEN + place]) = (key.0, load.to_bits());
        self.preloads[place] = preload;
        self.len = place as u8 + 1;
        place
    }
}

/// All the cached contacts of one ball.
#[derive(Clone, Copy, Default)]
pub struct Row {
    normal: NormalRow,
    friction: FrictionRow,
}

impl Row {
    pub fn contacts(&self) -> impl Iterator<Item = CachedContact> {
        (0..self.normal.len.into()).map(|place: usize| CachedContact {
            key: ContactKey(self.normal.words[place]),
            load: f32::from_bits(self.normal.words[ROW_LEN + place]),
            preload: self.normal.preloads[place],
            friction: self.friction[place],
        })
    }

    pub fn push(&mut self, CachedContact { key, load, preload, friction }: CachedContact) {
        self.friction[self.normal.push(key, load, preload)] = friction;
    }
}

/// A row for each of some balls.
#[derive(Clone, Default)]
pub struct Rows {
    pub normal: Vec<NormalRow>,
    /// This is empty while no contact has friction.
    pub friction: Vec<FrictionRow>,
}

impl Rows {
    /// The row at `index`, or a blank if there is none.
    pub fn get(&self, index: usize) -> Row {
        let normal = self.normal.get(index).copied().unwrap_or_default();
        Row { normal, friction: self.friction.get(index).copied().unwrap_or_default() }
    }

    pub fn push(&mut self, Row { normal, friction }: Row) {
        if friction != FrictionRow::default() || !self.friction.is_empty() {
            self.friction.resize(self.normal.len(), FrictionRow::default());
            push(&mut self.friction, friction);
        }
        push(&mut self.normal, normal);
    }

    /// Takes out the row at `index`. The last one takes its place.
    pub fn swap_remove(&mut self, index: usize) -> Row {
        let friction = (!self.friction.is_empty()).then(|| self.friction.swap_remove(index));
        Row { normal: self.normal.swap_remove(index), friction: friction.unwrap_or_default() }
    }

    /// The loads of a contact's friction, or zeros if it is new.
    #[inline(always)]
    pub fn friction<S: Simd>(&self, simd: S, index: usize, key: ContactKey) -> [f32; 2] {
        let (place, found) = self.normal[index].find(simd, key);
        let loads = self.friction.get(index).map_or(&[0.0; 2], |row| &row[place]);
        *select_unpredictable(found, loads, &[0.0; 2])
    }

    /// See [`ContactKey::renumbered`].
    pub fn renumber(&mut self, slots: &[u32]) {
        self.change_keys(|key| key.renumbered(slots));
    }

    pub fn change_keys(&mut self, change: impl Fn(ContactKey) -> ContactKey) {
        for row in &mut self.normal {
            for key in &mut row.words[..row.len.into()] {
                *key = change(ContactKey(*key)).0;
            }
        }
    }

    /// Like `clone_from`, but sure to reuse this memory.
    pub fn copy_from(&mut self, other: &Self) {
        self.normal.clone_from(&other.normal);
        self.friction.clone_from(&other.friction);
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.normal[..]) + size_of_val(&self.friction[..])
    }
}

/// The contacts of the awake balls.
///
/// The rows of the last span's balls stay in the solver's order, so that each thread writes, and
/// then mostly reads, its own part. Those of the balls that have woken since come after them.
#[derive(Clone)]
pub struct ContactCache {
    /// The first row is blank.
    pub rows: Rows,
    /// For each slot whose ball is in contact, its index among `rows`.
    pub row_of: Vec<u32>,
}

impl Default for ContactCache {
    fn default() -> Self {
        let rows = Rows { normal: vec![NormalRow::default()], friction: Vec::new() };
        Self { rows, row_of: Vec::new() }
    }
}

impl ContactCache {
    /// The index of the row of a ball that is in contact.
    #[inline]
    pub fn row(&self, slot: u32) -> u32 {
        self.row_of.get(slot as usize).copied().unwrap_or(0)
    }

    /// Keeps `contacts` for the ball in `slot`, until the solver next runs.
    pub fn insert(&mut self, slot: u32, contacts: Row) {
        at_least(&mut self.row_of, slot as usize + 1)[slot as usize] =
            self.rows.normal.len() as u32;
        self.rows.push(contacts);
    }

    /// See [`ContactKey::renumbered`].
    pub fn renumber(&mut self, slots: &[u32]) {
        let mut kept = slots.iter().map(|&slot| (slot as usize) < slots.len());
        self.row_of.retain(|_| kept.next() == Some(true));
        self.rows.renumber(slots);
    }

    /// Like `clone_from`, but sure to reuse this cache's memory.
    pub fn copy_from(&mut self, other: &Self) {
        self.rows.copy_from(&other.rows);
        self.row_of.clone_from(&other.row_of);
    }

    pub fn bytes(&self) -> usize {
        self.rows.bytes() + size_of_val(&self.row_of[..])
    }
}
