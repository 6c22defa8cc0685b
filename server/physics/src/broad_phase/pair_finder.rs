//! Finds which proxies may touch, for many balls at once.
//!
//! Looking ball by ball is slow, because every short loop ends in a branch that the processor can't
//! predict. So there are long loops with next to none: they list runs of the grid, test those eight
//! proxies at a time, and turn the hits into pairs. Each loop is a stream compaction: it always
//! writes its result, and keeps it by advancing a count.

use fearless_simd::{dispatch, f32x8, mask32x8, prelude::*, u32x8};

use super::{
    aabb::Aabb,
    level::Level,
    proxies::{LANES, Proxies},
    region::Region,
};
use crate::{buffer::set_bits, tolerances::SEARCH_PADDING, workers::Workers};

/// How many balls are searched for together: enough to keep the loops long, and few enough for the
/// cache.
const CHUNK: usize = 64;

/// A ball whose search covers more rows than this has them listed by itself, eight at a time.
const MANY_ROWS: u32 = 12;

/// For each mask of eight lanes, the lanes that are set, in order.
static SET_LANES: [[u32; LANES]; 256] = {
    let (mut table, mut index) = ([[0; LANES]; 256], 0);
    while index < 256 * LANES {
        let (mask, lane) = (index / LANES, index % LANES);
        table[mask][(mask & ((1 << lane) - 1)).count_ones() as usize] = lane as u32;
        index += 1;
    }
    table
};

/// The balls of one level, with their proxies.
#[derive(Clone, Copy)]
pub struct Layer<'a, const N: usize> {
    pub region: &'a Region,
    pub level: &'a Level,
    pub proxies: &'a Proxies<N>,
    /// How far the proxies may reach beyond where the grid has their balls.
    pub travel: f32,
}

impl<const N: usize> Layer<'_, N> {
    /// A box around all its proxies.
    #[inline]
    pub fn bounds(&self) -> Aabb {
        self.level.bounds(self.travel)
    }
}

/// What to look for.
pub struct Query<'a, const N: usize> {
    pub workers: &'a Workers,
    /// The proxies of the balls that are looking.
    pub from: &'a Proxies<N>,
    pub among: Layer<'a, N>,
    /// Moving proxies are tested from the first time to the second.
    pub times: [f32; 2],
    /// Whether a ball looks only at those that come after it.
    pub onward: bool,
    /// For each ball of `from`, one other ball that it needn't find. This may be empty.
    pub except: &'a [u32],
}

impl<'a, const N: usize> Query<'a, N> {
    /// A query for the pairs between two layers, and the `balls` that are to look. Those are of the
    /// smaller layer, and near the other.
    pub fn between(
        [a, b]: [Layer<'a, N>; 2],
        times: [f32; 2],
        workers: &'a Workers,
        balls: &mut Vec<u32>,
    ) -> Self {
        let (from, among) =
            if a.level.balls.len() <= b.level.balls.len() { (a, b) } else { (b, a) };
        balls.clear();
        from.region.touching(from.level, among.bounds().grown(from.travel), balls);
        Self { workers, from: from.proxies, among, times, onward: false, except: &[] }
    }
}

/// The working memory of searches, and their results.
#[derive(Default)]
pub struct PairFinder {
    chunk: Chunk,
    /// For each run of proxies: the place in the chunk of the ball to test it against, its start and
    /// its end, and which may touch. A run is first listed by its cells, and then by its balls.
    runs: [Vec<u32>; 4],
    /// For each run with a proxy that may touch: that place, its start, and which lanes.
    hits: [Vec<u32>; 3],
    /// The two balls of each pair. Only the first `found` entries mean anything.
    pairs: [Vec<u32>; 2],
    found: usize,
    /// Counts the vectors tested and the pairs found.
    pub work: usize,
}

/// The balls that are searched for together, by their places.
struct Chunk {
    balls: [u32; CHUNK],
    /// For each, the first ball that it may find, and one that it needn't.
    firsts: [u32; CHUNK],
    unwanted: [u32; CHUNK],
    /// The columns of their proxies.
    proxies: [[f32; CHUNK]; 5],
}

impl PairFinder {
    /// Takes a chunk off the front of `balls`, and returns every candidate pair of one of those and
    /// another ball.
    pub fn find_pairs<const N: usize>(
        &mut self,
        query: &Query<N>,
        balls: &mut &[u32],
    ) -> impl ExactSizeIterator<Item = [u32; 2]> + use<'_, N> {
        let balls = balls.split_off(..balls.len().min(CHUNK)).unwrap_or_default();
        self.found = 0;
        dispatch!(query.workers.simd, simd => {
            self.chunk.fill(query, balls);
            let mut runs = self.list(simd, query, balls.len());
            self.look_up(query.among.region, runs);
            while runs > 0 {
                runs = self.test(simd, query, runs);
            }
        });
        self.work += self.found;
        let [asking, others] = &self.pairs;
        asking[..self.found].iter().zip(others).map(|(&ball, &other)| [ball, other])
    }

    /// Lists the runs of cells around the first `len` balls of the chunk, and returns their number.
    #[inline(always)]
    fn list<S: Simd, const N: usize>(&mut self, simd: S, query: &Query<N>, len: usize) -> usize {
        let (Layer { level, travel, .. }, [from, until]) = (query.among, query.times);
        let (middle, half, mut count) = ((from + until) * 0.5, (until - from) * 0.5, 0);
        for first in (0..len).step_by(LANES) {
            let load = |column: usize| {
                f32x8::from_slice(simd, &self.chunk.proxies[column][first..first + LANES])
            };
            let (origin, radius) = ([load(0), load(1)], load(2) + travel);
            let ([mut x, mut y], [mut wide, mut high]) = (origin, [radius; 2]);
            if N == 5 {
                (x, wide) = (x + load(3) * middle, wide + load(3).abs() * half);
                (y, high) = (y + load(4) * middle, high + load(4).abs() * half);
            }
            let mut block = level.block([x - wide, y - high], [x + wide, y + high]);
            if query.onward {
                level.drop_rows_before(&mut block, origin);
            }
            let (lanes, none) = (u32x8::from_fn(simd, |lane| lane as u32), u32x8::splat(simd, 0));
            let places = lanes + first as u32;
            let rows = places.simd_lt(len as u32).select(block.rows, none);
            let is_tall = rows.simd_gt(MANY_ROWS);
            for lane in set_bits(is_tall.to_bitmask() as u8) {
                let (wide, high) = (wide - load(2), high - load(2));
                let discs = ([x, y], load(2) + (wide * wide + high * high).sqrt());
                let [all_places, starts, ends, _] =
                    grown(&mut self.runs, count + rows[lane] as usize + LANES);
                for own in (0..rows[lane]).step_by(LANES).map(|row| lanes + row) {
                    let [start, end] = level.chords((&block, lane), discs, own);
                    let runs = [none + places[lane], start, end];
                    append([all_places, starts, ends], &mut count, runs, own.simd_lt(rows[lane]));
                }
            }
            let rows = is_tall.select(none, rows);
            let most = rows.reduce_max();
            let [all_places, starts, ends, _] =
                grown(&mut self.runs, count + most as usize * LANES);
            for row in 0..most {
                let [start, end] = level.row(&block, row);
                append(
                    [all_places, starts, ends],
                    &mut count,
                    [places, start, end],
                    rows.simd_gt(row),
                );
            }
        }
        count
    }

    /// Turns the first `count` runs from cells into balls.
    #[inline(always)]
    fn look_up(&mut self, region: &Region, count: usize) {
        let ([places, starts, ends, _], cells) = (grown(&mut self.runs, count), &region.starts[..]);
        for ((&place, start), end) in places.iter().zip(starts).zip(ends) {
            *start = cells[*start as usize].max(self.chunk.firsts[place as usize % CHUNK]);
            *end = cells[*end as usize];
        }
    }

    /// Tests one vector from each of the first `count` runs. Returns how many have more to test.
    #[inline(always)]
    fn test<S: Simd, const N: usize>(&mut self, simd: S, query: &Query<N>, count: usize) -> usize {
        self.work += count;
        let [places, starts, ends, hits] = grown(&mut self.runs, count + LANES);
        let ((first, others), own) = (query.among.proxies.columns(), &self.chunk.proxies);
        let (others, times) = (&others[..], query.times);
        let (middle, width) = ((times[0] + times[1]) * 0.5, times[1] - times[0]);
        for ((&place, &start), hits) in places[..count].iter().zip(&*starts).zip(&mut *hits) {
            let (place, at) = (place as usize % CHUNK, (start - first as u32) as usize);
            let mut offsets = [f32x8::splat(simd, 0.0); 5];
            for column in 0..N {
                let others = f32x8::from_slice(simd, &others[column][at..at + LANES]);
                // Radii add up, and all else is relative.
                offsets[column] = if column == 2 {
                    others + own[column][place]
                } else {
                    others - own[column][place]
                };
            }
            let [dx, dy, reach, dvx, dvy] = offsets;
            let near = if N == 3 {
                (dx * dx + dy * dy).simd_lt(reach * reach)
            } else {
                // Squared distance less squared reach is `clearance + 2·drift·t + speed²·t²`, about
                // the middle time. It can only be negative if it has a root, and if its tangent is.
                let (dx, dy) = (dx + dvx * middle, dy + dvy * middle);
                let (clearance, drift) = (dx * dx + dy * dy - reach * reach, dx * dvx + dy * dvy);
                let has_root = (drift * drift).simd_ge((dvx * dvx + dvy * dvy) * clearance);
                has_root & clearance.simd_lt(drift.abs() * width)
            };
            let itself = self.chunk.balls[place].wrapping_sub(start).min(LANES as u32);
            *hits = near.to_bitmask() as u32 & !(1 << itself);
        }

        // Eight runs at a time: keeps those with a hit, and those with more to test.
        let [hit_places, hit_starts, hit_lanes] = grown(&mut self.hits, count + LANES);
        let (mut hit, mut unfinished, one) = (0, 0, u32x8::splat(simd, 1));
        for at in (0..count).step_by(LANES) {
            let load = |column: &[u32]| u32x8::from_slice(simd, &column[at..at + LANES]);
            let (place, start, end) = (load(places), load(starts), load(ends));
            let is_run = u32x8::from_fn(simd, |lane| lane as u32).simd_lt((count - at) as u32);
            let len = end.max(start) - start;
            let lanes = load(hits) & ((one << len.min(LANES as u32)) - 1);
            let keep = is_run & lanes.simd_gt(0);
            append([hit_places, hit_starts, hit_lanes], &mut hit, [place, start, lanes], keep);
            let (next, more) = (start + LANES as u32, is_run & len.simd_gt(LANES as u32));
            append([places, starts, ends], &mut unfinished, [place, next, end], more);
        }
        self.pair_up(simd, hit);
        unfinished
    }

    /// Adds a pair for each lane of the first `count` hits.
    #[inline(always)]
    fn pair_up<S: Simd>(&mut self, simd: S, count: usize) {
        let [places, starts, lanes] = &self.hits;
        let [asking, others] = grown(&mut self.pairs, self.found + count * LANES);
        let mut found = self.found;
        for ((&place, &start), &lanes) in places[..count].iter().zip(starts).zip(lanes) {
            let unwanted = self.chunk.unwanted[place as usize % CHUNK];
            let lanes = (lanes & !(1 << unwanted.wrapping_sub(start).min(LANES as u32))) as u8;
            (u32x8::load_array_ref(simd, &SET_LANES[lanes as usize]) + start)
                .store_slice(&mut others[found..found + LANES]);
            asking[found..found + LANES].fill(self.chunk.balls[place as usize % CHUNK]);
            found += lanes.count_ones() as usize;
        }
        self.found = found;
    }
}

impl Default for Chunk {
    fn default() -> Self {
        Self {
            balls: [0; CHUNK],
            firsts: [0; CHUNK],
            unwanted: [0; CHUNK],
            proxies: [[0.0; CHUNK]; 5],
        }
    }
}

impl Chunk {
    #[inline(always)]
    fn fill<const N: usize>(&mut self, query: &Query<N>, balls: &[u32]) {
        let ((first, columns), len) = (query.from.columns(), balls.len());
        self.balls[..len].copy_from_slice(balls);
        if query.onward {
            // Only a whole level looks onward, so its balls are consecutive.
            for (own, column) in self.proxies.iter_mut().zip(columns) {
                own[..len].copy_from_slice(&column[balls[0] as usize - first..][..len]);
            }
            (self.firsts, self.unwanted) = (self.balls.map(|ball| ball + 1), self.balls);
        } else {
            self.firsts = [0; CHUNK];
            for (place, &ball) in (0..CHUNK).zip(balls) {
                let at = ball as usize - first;
                for (own, column) in self.proxies.iter_mut().zip(columns) {
                    own[place] = column[at];
                }
                self.unwanted[place] = *query.except.get(at).unwrap_or(&ball);
            }
        }
        self.proxies[2][..len].iter_mut().for_each(|radius| *radius += SEARCH_PADDING);
    }
}

/// Adds the lanes of `values` that `keep` selects to `columns`, which are `len` long so far.
#[inline(always)]
fn append<S: Simd>(
    columns: [&mut [u32]; 3],
    len: &mut usize,
    values: [u32x8<S>; 3],
    keep: mask32x8<S>,
) {
    for (column, values) in columns.into_iter().zip(values) {
        values.compress(keep).store_slice(&mut column[*len..*len + LANES]);
    }
    *len += keep.to_bitmask().count_ones() as usize;
}

/// The first `len` entries of each column, which grows if it has fewer.
#[inline(always)]
fn grown<const N: usize>(columns: &mut [Vec<u32>; N], len: usize) -> [&mut [u32]; N] {
    if columns[0].len() < len {
        columns.iter_mut().for_each(|column| column.resize(len, 0));
    }
    columns.each_mut().map(|column| &mut column[..len])
}
