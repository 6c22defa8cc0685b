//! The contact cache: each contact's last impulses, which warm start it in the next span.
//!
//! Impulses are kept as *loads*, that is, divided by the substep, whose length may change.

use fearless_simd::{prelude::*, u32x8};

use super::body_state::{BodyInfo, Lanes};
use crate::{buffer::fit, terrain::Segment};

/// Names what a ball touches, in a way that outlasts the grid's order.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ContactKey(pub u32);

impl ContactKey {
    const WALL: u32 = 1 << 30;
    const TERRAIN: u32 = 1 << 31;
    /// Stands for a ball that has been removed.
    const GONE: Self = Self(Self::WALL - 1);

    #[inline(always)]
    pub fn balls(infos: &Lanes<&BodyInfo>) -> Lanes<Self> {
        std::array::from_fn(|lane| Self(infos[lane].slot))
    }

    pub fn wall(wall: usize) -> Self {
        Self(Self::WALL + wall as u32)
    }

    /// A segment is named by its start in eighths of a pixel, which is unique near any one ball.
    pub fn terrain(segment: &Segment) -> Self {
        let at = (segment.start * 8.0).as_uvec2() & 0x7fff;
        Self(Self::TERRAIN | at.x << 15 | at.y)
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
    keys: [u32; ROW_LEN],
    loads: [f32; ROW_LEN],
    preloads: [u16; ROW_LEN],
    len: u8,
}

/// The friction of the contacts in a [`NormalRow`], in the same places.
pub type FrictionRow = [[f32; 2]; ROW_LEN];

impl NormalRow {
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// The place of the contact with `key`, and a mask of all ones if it is there at all. Masking
    /// is faster than a branch that goes either way.
    #[inline(always)]
    fn find<S: Simd>(&self, simd: S, key: ContactKey) -> (usize, u32) {
        let keys = u32x8::from_fn(simd, |place| self.keys.get(place).copied().unwrap_or(0));
        let place = (keys.simd_eq(key.0).to_bitmask() as u8).trailing_zeros() as usize;
        (place.min(ROW_LEN - 1), u32::from(place < self.len.into()).wrapping_neg())
    }

    /// Adds a contact, over the last one if the row is full, and returns its place.
    #[inline(always)]
    pub fn push(&mut self, key: ContactKey, load: f32, preload: u16) -> usize {
        let place = usize::from(self.len).min(ROW_LEN - 1);
        (self.keys[place], self.loads[place], self.preloads[place]) = (key.0, load, preload);
        self.len = place as u8 + 1;
        place
    }
}

/// A row for each of some balls.
#[derive(Clone, Default)]
pub struct Rows {
    pub normal: Vec<NormalRow>,
    /// This is empty while no contact has friction.
    pub friction: Vec<FrictionRow>,
}

/// The contacts of all balls.
///
/// The rows of the last span's balls stay in the solver's order, so that each thread writes, and
/// then mostly reads, its own part. Those of sleeping and restored balls are kept by slot.
#[derive(Clone, Default)]
pub struct ContactCache {
    /// Rows by the solver's index. The first is blank.
    pub recent: Rows,
    /// Rows by slot.
    dormant: Rows,
    /// For each slot, an index into `recent`, or `DORMANT`.
    row_of: Vec<u32>,
}

impl ContactCache {
    const DORMANT: u32 = u32::MAX;

    /// The number of the row of a ball that is asleep or in contact. Dormant rows follow the rest.
    #[inline]
    pub fn row(&self, slot: u32) -> u32 {
        match self.row_of.get(slot as usize) {
            Some(&Self::DORMANT) => self.recent.normal.len() as u32 + slot,
            Some(&row) if (row as usize) < self.recent.normal.len() => row,
            _ => 0,
        }
    }

    #[inline(always)]
    fn locate(&self, row: u32) -> (&Rows, usize) {
        match (row as usize).checked_sub(self.recent.normal.len()) {
            None => (&self.recent, row as usize),
            Some(slot) => (&self.dormant, slot),
        }
    }

    /// The load and preload of a contact, or zeros if it is new.
    #[inline(always)]
    pub fn normal<S: Simd>(&self, simd: S, row: u32, key: ContactKey) -> (f32, u16) {
        let (rows, index) = self.locate(row);
        let row = &rows.normal[index];
        let (place, found) = row.find(simd, key);
        (f32::from_bits(row.loads[place].to_bits() & found), row.preloads[place] & found as u16)
    }

    /// The loads of a contact's friction, or zeros if it is new.
    #[inline(always)]
    pub fn friction<S: Simd>(&self, simd: S, row: u32, key: ContactKey) -> [f32; 2] {
        let (rows, index) = self.locate(row);
        let (place, found) = rows.normal[index].find(simd, key);
        let loads = rows.friction.get(index).map_or([0.0; 2], |row| row[place]);
        loads.map(|load| f32::from_bits(load.to_bits() & found))
    }

    /// The contacts of a ball that is asleep or in contact.
    pub fn contacts(&self, slot: u32) -> impl Iterator<Item = CachedContact> + use<> {
        let (rows, index) = self.locate(self.row(slot));
        let row = rows.normal.get(index).copied().unwrap_or_default();
        let friction = rows.friction.get(index).copied().unwrap_or_default();
        let contact = move |place: usize| CachedContact {
            key: ContactKey(row.keys[place]),
            load: row.loads[place],
            preload: row.preloads[place],
            friction: friction[place],
        };
        (0..row.len.into()).map(contact).filter(|contact| contact.key != ContactKey::GONE)
    }

    /// Notes that the ball in `slot` has the row at `index` in `recent`.
    #[inline]
    pub fn set_recent(&mut self, slot: u32, index: u32) {
        if self.row_of.len() <= slot as usize {
            self.row_of.resize(slot as usize + 1, 0);
        }
        self.row_of[slot as usize] = index;
    }

    /// Keeps `contacts` for the ball in `slot`, out of `balls`, until the solver next moves it.
    pub fn set_dormant(
        &mut self,
        slot: u32,
        balls: usize,
        contacts: impl Iterator<Item = CachedContact>,
    ) {
        let (mut normal, mut friction) = (NormalRow::default(), FrictionRow::default());
        for contact in contacts {
            friction[normal.push(contact.key, contact.load, contact.preload)] = contact.friction;
        }
        fit(&mut self.dormant.normal, balls);
        self.dormant.normal[slot as usize] = normal;
        if friction != FrictionRow::default() || !self.dormant.friction.is_empty() {
            fit(&mut self.dormant.friction, balls);
            self.dormant.friction[slot as usize] = friction;
        }
        self.set_recent(slot, Self::DORMANT);
    }

    /// Follows a removal, after which the ball in slot `s` is in `slots[s]`, if anywhere.
    pub fn renumber(&mut self, slots: &[Option<u32>]) {
        fn close_gaps<T>(items: &mut Vec<T>, slots: &[Option<u32>]) {
            let mut kept = slots.iter();
            items.retain(|_| kept.next().is_some_and(Option::is_some));
        }
        close_gaps(&mut self.row_of, slots);
        close_gaps(&mut self.dormant.normal, slots);
        close_gaps(&mut self.dormant.friction, slots);
        for row in self.recent.normal.iter_mut().chain(&mut self.dormant.normal) {
            for key in &mut row.keys[..row.len.into()] {
                *key =
                    slots.get(*key as usize).map_or(*key, |new| new.unwrap_or(ContactKey::GONE.0));
            }
        }
    }

    /// Like `clone_from`, but sure to reuse this cache's memory.
    pub fn copy_from(&mut self, other: &Self) {
        for (own, other) in [(&mut self.recent, &other.recent), (&mut self.dormant, &other.dormant)]
        {
            own.normal.clone_from(&other.normal);
            own.friction.clone_from(&other.friction);
        }
        self.row_of.clone_from(&other.row_of);
    }
}
