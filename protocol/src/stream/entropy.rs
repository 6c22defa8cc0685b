//! An entropy coder for byte planes: rANS (range asymmetric numeral systems), with interleaved
//! states and a static frequency model.
//!
//! It is written by hand because a snapshot's planes are noise with a skewed histogram. Deflate
//! finds no repeats in them, spends at least a bit on the likeliest byte, and sends a Huffman table
//! that costs a world of a thousand balls a tenth of its bytes. Here the table is one byte for each
//! bucket of values.

use std::hint::select_unpredictable;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::DecodeError;

/// Probabilities are in units of 2^−PRECISION.
const PRECISION: u32 = 12;
const TOTAL: u32 = 1 << PRECISION;
/// A coder's state stays at or above this, and moves to and from the stream 16 bits at a time.
const LOWER_BOUND: u32 = 1 << 16;
/// Bytes take turns among several states, so that the processor can work on them all at once. Each
/// state costs four bytes, so a plane has two of them, or four if it is at least this long.
const LONG_PLANE: usize = 8_192;
const STATE_BYTES: usize = 8;
/// A plane shorter than this could not repay a model and the states.
const SHORT_PLANE: usize = 24;
/// A plane with at most one byte in this many that is not zero is cheaper as a list of them.
const SPARSE_ONE_IN: usize = 64;

#[derive(Serialize, Deserialize)]
pub(super) enum PackedBytes {
    /// Run-length coded: each byte that is not zero, with the number of zeros before it.
    Sparse(Vec<(u32, u8)>),
    Raw(Bytes),
    /// Coded with rANS: the final states, then 16-bit words in the order of decoding.
    Coded(FrequencyModel, Bytes),
}

/// How likely each byte is. Neighbouring values share a bucket where the histogram is smooth.
#[derive(Serialize, Deserialize)]
pub(super) struct FrequencyModel {
    bucket_bits: u8,
    /// The square root of each bucket's share, with 255 for the largest.
    weights: Bytes,
}

/// A byte's share of `0..TOTAL`: its cumulative frequency, and its frequency.
#[derive(Clone, Copy, Default)]
struct SymbolRange {
    start: u32,
    length: u32,
}

impl FrequencyModel {
    /// The model, and about how many bytes it and the plane would take.
    fn fit(counts: &[u32; 256], bucket_bits: u8) -> (Self, f32) {
        let mut buckets: Vec<f32> = counts
            .chunks(1 << bucket_bits)
            .map(|bucket| bucket.iter().sum::<u32>() as f32)
            .collect();
        buckets.truncate(buckets.iter().rposition(|&count| count > 0.0).map_or(0, |last| last + 1));
        let (all, most) =
            (buckets.iter().sum::<f32>(), buckets.iter().copied().fold(0.0, f32::max));
        let bits = |&count: &f32| count * ((all / count).log2() + f32::from(bucket_bits));
        let bits: f32 = buckets.iter().filter(|&&count| count > 0.0).map(bits).sum();
        let weights = buckets.iter().map(|count| (255.0 * (count / most).sqrt()).ceil() as u8);
        (Self { bucket_bits, weights: weights.collect() }, bits / 8.0 + buckets.len() as f32)
    }

    /// Each byte's range, computed in integers so that both ends agree. None if all weights are
    /// zero.
    fn ranges(&self) -> Option<[SymbolRange; 256]> {
        let weight = |byte: usize| self.weights.get(byte >> self.bucket_bits.min(8));
        let masses: [u32; 256] =
            std::array::from_fn(|b| weight(b).map_or(0, |&w| u32::from(w).pow(2)));
        let possible = masses.iter().filter(|&&mass| mass > 0).count() as u32;
        let sum = Some(masses.iter().sum::<u32>()).filter(|&sum| sum > 0)?;
        // Every possible byte gets one unit, and the rest are shared out by mass.
        let (mut start, mut seen, mut mass_so_far) = (0, 0, 0);
        Some(masses.map(|mass| {
            seen += u32::from(mass > 0);
            mass_so_far += u64::from(mass);
            let end = seen + (mass_so_far * u64::from(TOTAL - possible) / u64::from(sum)) as u32;
            SymbolRange { length: end - start, start: std::mem::replace(&mut start, end) }
        }))
    }
}

impl PackedBytes {
    pub fn pack(plane: &[u8]) -> Self {
        let nonzero = plane.len() - count(plane, 0);
        if nonzero * SPARSE_ONE_IN <= plane.len() {
            let mut rest = plane;
            let next = || {
                let zeros = rest.iter().position(|&byte| byte != 0)?;
                Some((zeros as u32, rest.split_off(..=zeros)?[zeros]))
            };
            return Self::Sparse(std::iter::from_fn(next).take(nonzero).collect());
        }
        if plane.len() < SHORT_PLANE {
            return Self::Raw(Bytes::copy_from_slice(plane));
        }
        let encode = if plane.len() < LONG_PLANE { encode::<2> } else { encode::<4> };
        let counts = histogram(plane);
        let fits = [0, 3].map(|bucket_bits| FrequencyModel::fit(&counts, bucket_bits)).into_iter();
        let best = fits.min_by(|a, b| a.1.total_cmp(&b.1));
        let worthwhile =
            best.filter(|(_, bytes)| bytes + (STATE_BYTES as f32) < 0.98 * plane.len() as f32);
        match worthwhile.and_then(|(model, _)| Some((model.ranges()?, model))) {
            Some((ranges, model)) => Self::Coded(model, encode(plane, &ranges).into()),
            None => Self::Raw(Bytes::copy_from_slice(plane)),
        }
    }

    /// A damaged plane may decode to nonsense, which the snapshot's checksum then catches.
    pub fn unpack(&self, length: usize) -> Result<Vec<u8>, DecodeError> {
        match self {
            Self::Sparse(bytes) => {
                let (mut plane, mut next) = (vec![0; length], 0_usize);
                let placed = bytes.iter().try_for_each(|&(zeros, byte)| {
                    next = next.checked_add(zeros as usize)?;
                    *plane.get_mut(next)? = byte;
                    next += 1;
                    Some(())
                });
                placed.map(|()| plane)
            }
            Self::Raw(bytes) => (bytes.len() == length).then(|| bytes.to_vec()),
            Self::Coded(model, stream) => {
                let decode = if length < LONG_PLANE { decode::<2> } else { decode::<4> };
                model.ranges().and_then(|ranges| decode(stream, &ranges, length))
            }
        }
        .ok_or(DecodeError::Malformed("a plane does not decode"))
    }
}

/// How often `wanted` occurs in `plane`.
pub(super) fn count(plane: &[u8], wanted: u8) -> usize {
    memchr::memchr_iter(wanted, plane).count()
}

fn histogram(plane: &[u8]) -> [u32; 256] {
    // There are four tables, so that a run of one value does not wait on a single counter.
    let mut counts = [[0; 256]; 4];
    let (groups, rest) = plane.as_chunks::<4>();
    for group in groups {
        counts.iter_mut().zip(group).for_each(|(counts, &byte)| counts[usize::from(byte)] += 1);
    }
    rest.iter().for_each(|&byte| counts[0][usize::from(byte)] += 1);
    std::array::from_fn(|byte| counts.iter().map(|counts| counts[byte]).sum())
}

/// rANS is last in, first out, so this goes through the plane backwards.
fn encode<const LANES: usize>(plane: &[u8], ranges: &[SymbolRange; 256]) -> Vec<u8> {
    let (mut words, mut free) = (vec![[0; 2]; plane.len() + 1], plane.len());
    let mut put = |state: &mut u32, byte: u8| {
        let SymbolRange { start, length } = ranges[usize::from(byte)];
        let is_full = *state >> (32 - PRECISION) >= length;
        words[free] = (*state as u16).to_le_bytes();
        free -= usize::from(is_full);
        let kept = select_unpredictable(is_full, *state >> 16, *state);
        *state = ((kept / length) << PRECISION) + kept % length + start;
    };
    let (mut states, (groups, rest)) = ([LOWER_BOUND; LANES], plane.as_chunks::<LANES>());
    states.iter_mut().zip(rest).rev().for_each(|(state, &byte)| put(state, byte));
    for group in groups.iter().rev() {
        (0..LANES).rev().for_each(|lane| put(&mut states[lane], group[lane]));
    }
    [states.map(u32::to_le_bytes).as_flattened(), words[free + 1..].as_flattened()].concat()
}

fn decode<const LANES: usize>(
    stream: &[u8],
    ranges: &[SymbolRange; 256],
    length: usize,
) -> Option<Vec<u8>> {
    // For each unit: its byte, its place within that byte's span, and the span's length less one.
    let mut table = [0_u32; TOTAL as usize];
    for (byte, range) in (0..).zip(ranges) {
        let span = &mut table[range.start as usize..][..range.length as usize];
        for (entry, place) in span.iter_mut().zip(0..) {
            *entry = byte | place << 8 | (range.length - 1) << 20;
        }
    }
    let (states, stream) = stream.split_at_checked(4 * LANES)?;
    let mut states: [u32; LANES] =
        std::array::from_fn(|lane| u32::from_le_bytes(states.as_chunks().0[lane]));
    let (words, mut used): (&[[u8; 2]], _) = (stream.as_chunks().0, 0);
    let mut take = |state: &mut u32| {
        let entry = table[(*state % TOTAL) as usize];
        let rest = ((entry >> 20) + 1) * (*state >> PRECISION) + (entry >> 8) % TOTAL;
        let word = words.get(used).map_or(0, |word| u16::from_le_bytes(*word));
        *state = select_unpredictable(rest < LOWER_BOUND, rest << 16 | u32::from(word), rest);
        used += usize::from(rest < LOWER_BOUND);
        entry as u8
    };
    let mut plane = vec![0; length];
    let (groups, rest) = plane.as_chunks_mut::<LANES>();
    for group in groups {
        (0..LANES).for_each(|lane| group[lane] = take(&mut states[lane]));
    }
    rest.iter_mut().zip(&mut states).for_each(|(byte, state)| *byte = take(state));
    Some(plane)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_plane_comes_back_whole_and_costs_about_its_entropy() {
        let mut random = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for (length, values, rare) in (0..60).chain([10_001]).flat_map(|length| {
            [(length, 1, 1.0), (length, 4, 1.0), (length, 200, 0.01), (length, 255, 1.0)]
        }) {
            let mut byte =
                || if random.random_bool(rare) { random.random_range(1..=values) } else { 0 };
            let plane: Vec<u8> = (0..length).map(|_| byte()).collect();
            let packed = PackedBytes::pack(&plane);
            assert_eq!(packed.unpack(length).unwrap(), plane);
            if (values, length) == (4, 10_001) {
                let PackedBytes::Coded(_, stream) = packed else { panic!("it was not coded") };
                assert!(
                    (2_490..2_520).contains(&stream.len()),
                    "two bits each, not {}",
                    stream.len()
                );
            }
        }
    }
}
