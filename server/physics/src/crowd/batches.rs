//! Packs contacts into batches by colour: no two contacts of one colour share a ball.

use std::ops::Range;

use fearless_simd::{f32x8, prelude::*};

use super::{
    movers::Mover,
    solver::{Batch, Response},
};
use crate::{
    buffer::{fit, reserve},
    discs::LANES,
};

/// The colour of contacts for which no other is left. Each gets a batch to itself.
const SPARE: usize = u64::BITS as usize;
/// How many consecutive contacts are coloured together. Their balls stay in the fastest cache.
const BLOCK: usize = 1536;
/// How many batches go through each stage of a solve together.
const GROUP: usize = 16;

/// Contacts of one kind.
#[derive(Default)]
pub struct Batches<B> {
    pub all: Vec<B>,
    /// Runs of batches of one colour.
    groups: Vec<Range<usize>>,
}

impl<B: Batch> Batches<B> {
    /// Starts again with a blank lane for each of `contacts`, which are pairs of indices below
    /// `movers`, and has `fill` fill it in from the contact's index, batch and lane.
    #[inline(always)]
    pub fn arrange(
        &mut self,
        contacts: &[[u32; 2]],
        movers: usize,
        mut fill: impl FnMut(usize, &mut B, usize),
    ) {
        self.all.clear();
        reserve(&mut self.all, contacts.len() / LANES * 21 / 20);
        self.groups.clear();
        // For each mover, a bit for each colour that it has in this block.
        let mut taken = vec![0_u64; if contacts.is_empty() { 0 } else { movers }];
        let mut colours = [0; BLOCK];
        for (block, first) in contacts.chunks(BLOCK).zip((0..).step_by(BLOCK)) {
            let mut next = [0; SPARE + 1];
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
                next[colour] += if colour < SPARE { 1 } else { LANES };
                (taken[a as usize], taken[b as usize]) = (0, 0);
            }
        }
    }

    /// Adds batches for this many contacts of each colour, and replaces each count by its first
    /// lane.
    fn make_room(&mut self, counts: &mut [usize; SPARE + 1]) {
        for (colour, count) in counts.iter_mut().enumerate().filter(|x| *x.1 > 0) {
            let (len, group) =
                if colour < SPARE { (count.div_ceil(LANES), GROUP) } else { (*count, 1) };
            let (start, end) = (self.all.len(), self.all.len() + len);
            self.groups
                .extend((start..end).step_by(group).map(|first| first..end.min(first + group)));
            fit(&mut self.all, end);
            *count = start * LANES;
        }
    }

    /// Solves every contact once. A batch is one long chain of dependent steps, so a group goes
    /// through each stage together, which lets the processor overlap them.
    #[inline(always)]
    pub fn solve<S: Simd>(&mut self, simd: S, movers: &mut [Mover], response: &Response) {
        let zero = f32x8::splat(simd, 0.0);
        let mut between = [([zero; 4], zero); GROUP];
        for group in &self.groups {
            let batches = &mut self.all[group.clone()];
            for (batch, (columns, _)) in batches.iter().zip(&mut between) {
                *columns = batch.gather(simd, movers);
            }
            for (batch, ([x, y, ..], distance)) in batches.iter().zip(&mut between) {
                *distance = batch.measure(x, y);
            }
            for (batch, (columns, distance)) in batches.iter_mut().zip(&mut between) {
                *columns = batch.respond(*columns, *distance, response);
            }
            for (batch, (columns, _)) in batches.iter().zip(&between) {
                batch.scatter(columns, movers);
            }
        }
    }
}
