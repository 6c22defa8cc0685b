//! What each ball last leaned on, and how hard, so that the solver starts from its last answer.

use fearless_simd::{prelude::*, u32x8};

use crate::{buffer::fit, terrain::Segment};

/// Something that a ball can lean on. Its name outlasts the grid's order.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Support(u32);

impl Support {
    const WALL: u32 = 1 << 30;
    const TERRAIN: u32 = 1 << 31;

    pub fn ball(slot: u32) -> Self {
        Self(slot)
    }

    pub fn wall(wall: usize) -> Self {
        Self(Self::WALL + wall as u32)
    }

    /// Named by its start in eighths of a pixel, which is unique within any one ball's reach.
    pub fn terrain(segment: &Segment) -> Self {
        let at = (segment.start * 8.0).as_uvec2() & 0x7fff;
        Self(Self::TERRAIN | at.x << 15 | at.y)
    }

    pub fn as_wall(self) -> Option<usize> {
        (self.0 & !3 == Self::WALL).then_some(self.0 as usize & 3)
    }
}

/// A pair is kept by its smaller ball, and no more than this many larger ones fit around that.
const PLACES: usize = 6;

/// How hard a ball leans on a support.
#[derive(Clone, Copy, Default)]
pub struct Strain {
    /// The relative acceleration that the contact gives.
    pub load: f32,
    /// In 65,536ths of the ball's radius.
    pub preload: u16,
}

/// One ball's supports, in one cache line.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Supports {
    names: [u32; PLACES],
    loads: [f32; PLACES],
    preloads: [u16; PLACES],
    len: u8,
}

impl Supports {
    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// The strain on `support`, or none.
    #[inline(always)]
    pub fn get<S: Simd>(&self, simd: S, support: Support) -> Strain {
        let names = u32x8::from_fn(simd, |place| self.names.get(place).copied().unwrap_or(0));
        let place = (names.simd_eq(support.0).to_bitmask() as u8).trailing_zeros() as usize;
        // Masking is faster than a branch that goes either way.
        let (known, place) =
            (u32::from(place < self.len.into()).wrapping_neg(), place.min(PLACES - 1));
        let load = f32::from_bits(self.loads[place].to_bits() & known);
        Strain { load, preload: self.preloads[place] & known as u16 }
    }

    #[inline(always)]
    pub fn add(&mut self, support: Support, Strain { load, preload }: Strain) {
        let place = usize::from(self.len).min(PLACES - 1);
        (self.names[place], self.loads[place], self.preloads[place]) = (support.0, load, preload);
        self.len = place as u8 + 1;
    }

    /// The acceleration that each wall gives the ball, for those that do.
    pub fn wall_loads(&self) -> impl Iterator<Item = (usize, f32)> {
        let used = self.names.into_iter().zip(self.loads).take(self.len.into());
        used.filter_map(|(name, load)| Some((Support(name).as_wall()?, load)))
    }

    fn renumber(&mut self, slots: &[Option<u32>]) {
        let Self { names, loads, preloads, len } = std::mem::take(self);
        for ((name, load), preload) in names.into_iter().zip(loads).zip(preloads).take(len.into()) {
            if let Some(name) = slots.get(name as usize).copied().unwrap_or(Some(name)) {
                self.add(Support(name), Strain { load, preload });
            }
        }
    }
}

/// The supports of all balls.
///
/// Those of the last span's movers stay in their order, so that each thread writes, and then mostly
/// reads, its own part. Sleepers' are filed by slot.
#[derive(Default)]
pub struct Ledger {
    /// By mover. The first is blank.
    pub recent: Vec<Supports>,
    dormant: Vec<Supports>,
    /// By slot: an index into `recent`, or `DORMANT`.
    rows: Vec<u32>,
}

impl Ledger {
    const DORMANT: u32 = u32::MAX;

    /// Where to find the supports of a ball that was a mover in the last span, or asleep.
    pub fn row(&self, slot: u32) -> u32 {
        match self.rows.get(slot as usize) {
            Some(&Self::DORMANT) => (self.recent.len() as u32) + slot,
            Some(&row) if (row as usize) < self.recent.len() => row,
            _ => 0,
        }
    }

    #[inline(always)]
    pub fn supports(&self, row: u32) -> &Supports {
        let dormant = || &self.dormant[row as usize - self.recent.len()];
        self.recent.get(row as usize).unwrap_or_else(dormant)
    }

    /// Notes that `recent[mover]` is of the ball in `slot`.
    #[inline]
    pub fn file(&mut self, slot: u32, mover: u32) {
        if self.rows.len() <= slot as usize {
            self.rows.resize(slot as usize + 1, 0);
        }
        self.rows[slot as usize] = mover;
    }

    /// Keeps the supports of a mover that falls asleep.
    pub fn put_away(&mut self, slot: u32) {
        fit(&mut self.dormant, self.rows.len());
        self.dormant[slot as usize] = *self.supports(self.row(slot));
        self.rows[slot as usize] = Self::DORMANT;
    }

    /// Follows a removal, after which the ball in slot `s` is in `slots[s]`, if anywhere.
    pub fn renumber(&mut self, slots: &[Option<u32>]) {
        let (mut kept, mut also_kept) = (slots.iter(), slots.iter());
        self.rows.retain(|_| kept.next().is_some_and(Option::is_some));
        self.dormant.retain(|_| also_kept.next().is_some_and(Option::is_some));
        self.recent
            .iter_mut()
            .chain(&mut self.dormant)
            .for_each(|supports| supports.renumber(slots));
    }
}
