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
use crate::{tolerances::SEARCH_PADDING, workers::Workers};

/// How many balls are searched for together: enough to keep the loops long, and few enough for the
/// cache.
const CHUNK: usize = 64;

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
    /// For each run of proxies: the ball to test it against, its start, its end, and which may
    /// touch.
    runs: [Vec<u32>; 4],
    /// For each run with a proxy that may touch: its ball, its start, and which lanes.
    hits: [Vec<u32>; 3],
    /// The two balls of each pair. Only the first `found` entries mean anything.
    pairs: [Vec<u32>; 2],
    found: usize,
    /// Counts the vectors tested and the pairs found.
    pub work: usize,
}

impl PairFinder {
    /// Takes a chunk off the front of `balls`, and returns every candidate pair of one of those and
    /// another ball.
    pub fn find_pairs<const N: usize>(
        &mut self,
        query: &Query<N>,
        balls: &mut &[u32],
    ) -> impl ExactSizeIterator<Item = [u32; 2]> + use<'_, N> {
        let chunk = balls.split_off(..balls.len().min(CHUNK)).unwrap_or_default();
        self.found = 0;
        dispatch!(query.workers.simd, simd => {
            let mut runs = self.list(simd, query, chunk);
            while runs > 0 {
                runs = self.test(simd, query, runs);
            }
        });
        self.work += self.found;
        let [asking, others] = &self.pairs;
        asking[..self.found].iter().zip(others).map(|(&ball, &other)| [ball, other])
    }

    /// Returns the number of runs listed.
    #[inline(always)]
    fn list<S: Simd, const N: usize>(&mut self, simd: S, query: &Query<N>, balls: &[u32]) -> usize {
        let Layer { region, level, travel, .. } = query.among;
        let mut count = 0;
        for chunk in balls.chunks(LANES) {
            let balls = u32x8::from_fn(simd, |lane| chunk[lane.min(chunk.len() - 1)]);
            let [min, max] = query.from.bounds(balls, query.times, travel);
            let block = level.block(min, max);
            let wanted = u32x8::from_fn(simd, |lane| lane as u32).simd_lt(chunk.len() as u32);
            let rows = wanted.select(block.rows, u32x8::splat(simd, 0));
            let from = if query.onward { balls + 1 } else { u32x8::splat(simd, 0) };

            let most = rows.reduce_max();
            let [all_balls, starts, ends, _] = grown(&mut self.runs, count + most as usize * LANES);
            for row in 0..most {
                let [start, end] = region.runs(level, &block, row);
                let start = start.max(from);
                let keep = rows.simd_gt(row) & start.simd_lt(end);
                // The rows before a ball's own have nothing that comes after it.
                if keep.any_true() {
                    append([all_balls, starts, ends], &mut count, [balls, start, end], keep);
                }
            }
        }
        count
    }

    /// Tests one vector from each of the first `count` runs. Returns how many have more to test.
    #[inline(always)]
    fn test<S: Simd, const N: usize>(&mut self, simd: S, query: &Query<N>, count: usize) -> usize {
        self.work += count;
        let [balls, starts, ends, hits] = grown(&mut self.runs, count + LANES);
        let ((own_first, own), (first, others)) =
            (query.from.columns(), query.among.proxies.columns());
        let (own, others, times) = (&own[..], &others[..], query.times);
        let (middle, width) = ((times[0] + times[1]) * 0.5, times[1] - times[0]);
        for ((&ball, &start), hits) in balls[..count].iter().zip(&*starts).zip(&mut *hits) {
            let (ball, at) = (ball as usize - own_first, start as usize - first);
            let mut offsets = [f32x8::splat(simd, 0.0); 5];
            for column in 0..N {
                let (own, others) = (own[column][ball], &others[column][at..at + LANES]);
                // Radii add up, and all else is relative.
                let own = if column == 2 { -(own + SEARCH_PADDING) } else { own };
                offsets[column] = f32x8::from_slice(simd, others) - own;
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
            *hits = near.to_bitmask() as u32;
        }

        // Eight runs at a time: keeps those with a hit, and those with more to test.
        let [hit_balls, hit_starts, hit_lanes] = grown(&mut self.hits, count + LANES);
        let (mut hit, mut unfinished, one) = (0, 0, u32x8::splat(simd, 1));
        for at in (0..count).step_by(LANES) {
            let load = |column: &[u32]| u32x8::from_slice(simd, &column[at..at + LANES]);
            let (ball, start, end) = (load(balls), load(starts), load(ends));
            let is_run = u32x8::from_fn(simd, |lane| lane as u32).simd_lt((count - at) as u32);
            let (last, own) = ((end - start).min(LANES as u32), (ball - start).min(LANES as u32));
            let lanes = load(hits) & ((one << last) - 1) & !(one << own);
            let keep = is_run & lanes.simd_gt(0);
            append([hit_balls, hit_starts, hit_lanes], &mut hit, [ball, start, lanes], keep);
            let (next, more) = (start + LANES as u32, is_run & (end - start).simd_gt(LANES as u32));
            append([balls, starts, ends], &mut unfinished, [ball, next, end], more);
        }
        self.pair_up(simd, (own_first, query.except), hit);
        unfinished
    }

    /// Adds a pair for each lane of the first `count` hits.
    #[inline(always)]
    fn pair_up<S: Simd>(&mut self, simd: S, (first, except): (usize, &[u32]), count: usize) {
        let [balls, starts, lanes] = &self.hits;
        let [asking, others] = grown(&mut self.pairs, self.found + count * LANES);
        let mut found = self.found;
        for ((&ball, &start), &lanes) in balls[..count].iter().zip(starts).zip(lanes) {
            let unwanted = *except.get(ball as usize - first).unwrap_or(&ball);
            let lanes = (lanes & !(1 << unwanted.wrapping_sub(start).min(LANES as u32))) as u8;
            (u32x8::load_array_ref(simd, &SET_LANES[lanes as usize]) + start)
                .store_slice(&mut others[found..found + LANES]);
            asking[found..found + LANES].fill(ball);
            found += lanes.count_ones() as usize;
        }
        self.found = found;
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
