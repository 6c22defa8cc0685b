//! The bodies at both ends of eight contacts, with one bounds check for all sixteen.
//!
//! A check for each would be a third of the instructions of the solver's inner loop.
#![allow(unsafe_code, reason = "measured, and proved below")]

use fearless_simd::{mask32x8, prelude::*, u32x8};

use crate::broad_phase::proxies::LANES;

/// Indices are kept times this, which is the size of what they mostly index, to save a shift.
const SCALE: usize = 32;

/// Sixteen indices. Invariant: each of `scaled` is [`SCALE`] times a number no greater than `last`.
#[derive(Clone, Copy, Default)]
pub struct Ends {
    scaled: [[u32; LANES]; 2],
    last: u32,
}

/// The items at some [`Ends`]. Invariant: `ends.last < items.len()`.
pub struct Items<'a, T> {
    ends: &'a Ends,
    items: &'a [T],
}

/// The same, to be changed.
pub struct ItemsMut<'a, T> {
    ends: &'a Ends,
    items: &'a mut [T],
}

impl Ends {
    #[inline(always)]
    pub fn new<S: Simd>([first, second]: [u32x8<S>; 2]) -> Self {
        let last = first.max(second).reduce_max();
        assert!(last <= u32::MAX / SCALE as u32);
        let scaled = [(first * SCALE as u32).to_array(), (second * SCALE as u32).to_array()];
        Self { scaled, last }
    }

    /// The same, with the two ends exchanged in the lanes that `mask` selects.
    #[inline(always)]
    pub fn swapped<S: Simd>(self, simd: S, mask: mask32x8<S>) -> Self {
        let first = u32x8::load_array(simd, self.scaled[0]);
        let second = u32x8::load_array(simd, self.scaled[1]);
        let scaled = [mask.select(second, first).to_array(), mask.select(first, second).to_array()];
        Self { scaled, ..self }
    }

    #[inline(always)]
    pub fn index(&self, end: usize, lane: usize) -> usize {
        self.scaled[end][lane] as usize / SCALE
    }

    /// Where that index lies in a slice of `T`, in bytes. It is exactly `index * size_of::<T>()`.
    #[inline(always)]
    fn offset<T>(&self, end: usize, lane: usize) -> usize {
        (u64::from(self.scaled[end][lane]) * size_of::<T>() as u64 / SCALE as u64) as usize
    }

    #[inline(always)]
    pub fn of<'a, T>(&'a self, items: &'a [T]) -> Items<'a, T> {
        assert!((self.last as usize) < items.len());
        Items { ends: self, items }
    }

    #[inline(always)]
    pub fn of_mut<'a, T>(&'a self, items: &'a mut [T]) -> ItemsMut<'a, T> {
        assert!((self.last as usize) < items.len());
        ItemsMut { ends: self, items }
    }
}

impl<'a, T> Items<'a, T> {
    #[inline(always)]
    pub fn get(&self, end: usize, lane: usize) -> &'a T {
        // SAFETY: by the two invariants, the offset is that of an item within the slice.
        unsafe { &*self.items.as_ptr().byte_add(self.ends.offset::<T>(end, lane)) }
    }
}

impl<T> ItemsMut<'_, T> {
    #[inline(always)]
    pub fn get(&mut self, end: usize, lane: usize) -> &mut T {
        // SAFETY: as in `Items::get`, and the result borrows the whole slice through `self`.
        unsafe { &mut *self.items.as_mut_ptr().byte_add(self.ends.offset::<T>(end, lane)) }
    }
}
