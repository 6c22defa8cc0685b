//! Greedy graph colouring: no two contacts of one colour share a ball, so eight of them can be
//! solved in one vector.

use std::ops::Range;

use crate::{
    broad_phase::proxies::LANES,
    buffer::{fit, reserve},
};

/// The colour of contacts for which no other is left. Each gets a batch to itself.
const OVERFLOW: usize = u64::BITS as usize;
/// How many consecutive contacts are coloured together. Their balls stay in the fastest cache.
const BLOCK: usize = 1536;
/// How many batches go through each stage of a solve together.
pub const GROUP: usize = 16;

/// Contacts of one kind, in batches of eight.
#[derive(Default)]
pub struct Batches<B> {
    pub all: Vec<B>,
    /// Runs of at most [`GROUP`] batches of one colour.
    pub groups: Vec<Range<usize>>,
}

impl<B: Clone + Default> Batches<B> {
    /// Starts again with a lane for each of `contacts`, which are pairs of indices below
    /// `bodies`, and has `fill` fill it in from the contact's index, batch and lane.
    #[inline(always)]
    pub fn rebuild(
        &mut self,
        contacts: &[[u32; 2]],
        bodies: usize,
        mut fill: impl FnMut(usize, &mut B, usize),
    ) {
        reserve(&mut self.all, contacts.len() / LANES * 21 / 20);
        self.groups.clear();
        // For each body, a bit for each colour that it has in this block.
        let mut taken = vec![0_u64; if contacts.is_empty() { 0 } else { bodies }];
        let mut colours = [0; BLOCK];
        for (block, first) in contacts.chunks(BLOCK).zip((0..).step_by(BLOCK)) {
            let mut next = [0; OVERFLOW + 1];
            for (&[a, b], colour) in block.iter().zip(&mut colours) {
                let free = !(taken[a as usize] | taken[b as usize]);
                taken[a as usize] |= free & free.wrapping_neg();
                taken[b as usize] |= free & free.wrapping_neg();
                *colour = free.trailing_zeros() as u8;
                next[usize::from(*colour)] += 1;
            }
            self.make_room(&mut next);
            for (index, (&[a, b], colour)) in
                block.iter().zip(colours.iter().map(|&c| usize::from(c))).enumerate()
            {
                fill(first + index, &mut self.all[next[colour] / LANES], next[colour] % LANES);
                next[colour] += if colour < OVERFLOW { 1 } else { LANES };
                (taken[a as usize], taken[b as usize]) = (0, 0);
            }
        }
        self.all.truncate(self.used());
    }

    /// How many of `all` have been given to a group. The rest are left from the last span.
    fn used(&self) -> usize {
        self.groups.last().map_or(0, |group| group.end)
    }

    /// Adds batches for this many contacts of each colour, and replaces each count by its first
    /// lane.
    fn make_room(&mut self, counts: &mut [usize; OVERFLOW + 1]) {
        for (colour, count) in counts.iter_mut().enumerate().filter(|x| *x.1 > 0) {
            let (len, group) =
                if colour < OVERFLOW { (count.div_ceil(LANES), GROUP) } else { (*count, 1) };
            let (start, end) = (self.used(), self.used() + len);
            self.groups
                .extend((start..end).step_by(group).map(|first| first..end.min(first + group)));
            if self.all.len() < end {
                fit(&mut self.all, end);
            }
            // Only batches with unused lanes are blanked, as the others are overwritten.
            let full = if colour < OVERFLOW { *count / LANES } else { 0 };
            self.all[start + full..end].fill(B::default());
            *count = start * LANES;
        }
    }
}
