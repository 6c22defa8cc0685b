//! Greedy graph colouring: no two contacts of one colour share a ball, so eight of them can be
//! solved in one vector.

use std::ops::Range;

use crate::{
    broad_phase::proxies::LANES,
    buffer::{at_least, push, reserve},
};

/// The colour of contacts for which no other is left. Each gets a batch to itself.
const OVERFLOW: usize = u64::BITS as usize;
/// How many consecutive contacts are coloured together. Their balls stay in the fastest cache.
const BLOCK: usize = 1536;
/// How many batches go through each stage of a solve together.
pub const GROUP: usize = 16;

/// Contacts of one kind, in batches of eight.
pub struct Batches<B> {
    pub all: Vec<B>,
    /// Runs of at most [`GROUP`] batches of one colour.
    pub groups: Vec<Range<usize>>,
}

impl<B> Default for Batches<B> {
    fn default() -> Self {
        Self { all: Vec::new(), groups: Vec::new() }
    }
}

impl<B> Batches<B> {
    /// Starts again with the batches that `make` makes of `contacts`, with blanks in unused lanes.
    /// The `ends` of a contact are below `bodies`.
    #[inline(always)]
    pub fn rebuild<T: Copy + Default>(
        &mut self,
        contacts: &[T],
        (bodies, ends): (usize, impl Fn(&T) -> [u32; 2]),
        mut make: impl FnMut(&[T; LANES]) -> B,
    ) {
        self.all.clear();
        self.groups.clear();
        reserve(&mut self.all, contacts.len() / LANES * 41 / 40);
        if contacts.is_empty() {
            return;
        }
        // For each body, a bit for each colour that it has in this block.
        let (mut taken, mut colours, mut sorted) = (vec![0_u64; bodies], [0; BLOCK], Vec::new());
        for block in contacts.chunks(BLOCK) {
            let mut next = [0; OVERFLOW + 1];
            for (contact, colour) in block.iter().zip(&mut colours) {
                let [a, b] = ends(contact).map(|end| end as usize);
                let (of_a, of_b) = (taken[a], taken[b]);
                let free = !(of_a | of_b);
                let lowest = free & free.wrapping_neg();
                (taken[a], taken[b]) = (of_a | lowest, of_b | lowest);
                *colour = free.trailing_zeros() as u8;
                next[free.trailing_zeros() as usize] += 1;
            }
            let lanes = self.add_groups(&mut next);
            let sorted = at_least(&mut sorted, lanes);
            sorted.fill(T::default());
            for (contact, &colour) in block.iter().zip(&colours) {
                let (next, [a, b]) = (&mut next[usize::from(colour)], ends(contact));
                sorted[*next] = *contact;
                *next += if usize::from(colour) < OVERFLOW { 1 } else { LANES };
                (taken[a as usize], taken[b as usize]) = (0, 0);
            }
            for lanes in sorted.as_chunks().0 {
                push(&mut self.all, make(lanes));
            }
        }
    }

    /// Adds the groups for this many contacts of each colour, and replaces each count by its first
    /// lane among them. Returns how many lanes they have.
    fn add_groups(&mut self, counts: &mut [usize; OVERFLOW + 1]) -> usize {
        let mut start = self.all.len();
        for (colour, count) in counts.iter_mut().enumerate().filter(|x| *x.1 > 0) {
            let (len, group) =
                if colour < OVERFLOW { (count.div_ceil(LANES), GROUP) } else { (*count, 1) };
            let end = start + len;
            self.groups
                .extend((start..end).step_by(group).map(|first| first..end.min(first + group)));
            (*count, start) = ((start - self.all.len()) * LANES, end);
        }
        (start - self.all.len()) * LANES
    }
}
