//! Sorts the awake balls into bands, and each band into two regions with cells of their own.
//!
//! The regions of ballistic balls come first, band by band, and then those of the balls in contact.
//! So the event solver has one run of memory, and a region's cells suit the speeds within it.

use std::ops::Range;

use glam::DVec2;

use super::{
    aabb::Aabb,
    partition::Partition,
    region::{CLASSES, Classes, Region},
};
use crate::{
    body::{Body, BodyStore, Mode},
    buffer::{fit, take_front},
    sample::{Sample, TypicalBall},
    tolerances::{FAST_SPEED, FAST_TRAVEL},
    workers::{Workers, band_count},
};

/// Where every awake ball was at the last sort.
#[derive(Default)]
pub struct Grid {
    pub regions: Vec<Region>,
    partition: Partition,
    /// A box around the balls under each node of the partition.
    bounds: Vec<Aabb>,
    /// For each job of the last sort, the runs of consecutive balls that went to one region.
    runs: Vec<Vec<(usize, Range<u32>)>>,
    /// The arrays that the next sort fills, and then swaps with the world's.
    spare: BodyStore,
}

impl Grid {
    /// Puts the bodies in cell order, with cells that suit a span of `duration`.
    pub fn sort(
        &mut self,
        store: &mut BodyStore,
        (samples, typical): (&mut [Sample], TypicalBall),
        duration: f64,
        workers: &Workers,
    ) {
        let bands = band_count(store.len());
        self.partition.rebuild(samples, bands);
        self.assign_regions(&store.bodies, workers);

        let Self { regions, partition, spare, .. } = self;
        fit(&mut spare.bodies, store.len());
        fit(&mut spare.rotations, store.rotations.len());
        let (mut bodies, mut rotations) = (&mut spare.bodies[..], &mut spare.rotations[..]);
        let jobs = regions.iter_mut().enumerate().map(|(index, region)| {
            let (len, kind) = (region.balls.len(), index / bands);
            let speed = FAST_SPEED[kind] * partition.bands[index % bands].speeds[kind];
            let (typical_radius, duration) = (typical.radius as f32, duration as f32);
            let classes =
                Classes { typical_radius, fast: [speed, FAST_TRAVEL[kind] / duration], duration };
            (region, (take_front(&mut bodies, len), take_front(&mut rotations, len)), classes)
        });
        each_by_band(workers, jobs, |(region, sorted, classes)| {
            if !region.balls.is_empty() {
                region.sort(store, sorted, classes, workers.simd);
            }
        });
        std::mem::swap(store, spare);

        self.bounds.resize(2 * bands, Aabb::EMPTY);
        for node in (1..2 * bands).rev() {
            let [a, b] = if node < bands {
                [2 * node, 2 * node + 1].map(|child| self.bounds[child])
            } else {
                [node - bands, node].map(|region| self.regions[region].bounds(&[0.0; CLASSES]))
            };
            self.bounds[node] = a.union(b);
        }
    }

    /// Tells each region where its balls are now, and where they are to go.
    fn assign_regions(&mut self, bodies: &[Body], workers: &Workers) {
        let (partition, bands) = (&self.partition, self.partition.bands.len());
        // The last sort's regions are the jobs, as each is in the cache of the thread that had it.
        self.runs.resize_with(self.regions.len().max(2), Vec::new);
        let (mut rest, last) = (bodies, self.runs.len() - 1);
        let jobs = self.runs.iter_mut().enumerate().map(|(index, runs)| {
            let len = self.regions.get(index).filter(|_| index < last).map(|own| own.balls.len());
            let first = (bodies.len() - rest.len()) as u32;
            let own = rest.split_off(..len.unwrap_or(usize::MAX).min(rest.len()));
            ((own.unwrap_or_default(), first), runs)
        });
        each_by_band(workers, jobs, |((mut bodies, mut first), kept)| {
            // The list moves to this thread, or its length would share a cache line with the next.
            let mut runs = std::mem::take(kept);
            runs.clear();
            while let Some(Body { position, mode, .. }) = bodies.first() {
                let (band, is_free) =
                    (partition.band_of(position.as_vec2()), *mode == Mode::Ballistic);
                let area = partition.bands[band].area;
                let is_alike = |body: &&Body| {
                    area.contains(Aabb::point(body.position.as_vec2()))
                        & ((body.mode == Mode::Ballistic) == is_free)
                };
                let len = 1 + bodies[1..].iter().take_while(is_alike).count();
                runs.push((if is_free { band } else { bands + band }, first..first + len as u32));
                (bodies, first) = (&bodies[len..], first + len as u32);
            }
            *kept = runs;
        });

        self.regions.resize_with(2 * bands, Region::default);
        for region in &mut self.regions {
            region.sources.clear();
            region.levels.clear();
            region.slots.clear();
            region.balls = 0..0;
        }
        for (region, run) in self.runs.iter().flatten() {
            self.regions[*region].balls.end += run.len();
            self.regions[*region].sources.push(run.clone());
        }
        let mut first = 0;
        for region in &mut self.regions {
            region.balls = first..first + region.balls.end;
            first = region.balls.end;
        }
    }

    /// A copy that answers the same searches.
    pub fn without_scratch(&self) -> Self {
        Self { regions: self.regions.clone(), bounds: self.bounds.clone(), ..Self::default() }
    }

    /// About how much of the heap that copy takes.
    pub fn bytes(&self) -> usize {
        self.regions.iter().map(Region::bytes).sum()
    }

    /// For each band, the region of its ballistic balls.
    pub fn free(&self) -> &[Region] {
        &self.regions[..self.regions.len() / 2]
    }

    /// For each band, the region of its balls in contact.
    pub fn in_contact(&self) -> &[Region] {
        &self.regions[self.regions.len() / 2..]
    }

    /// How many balls are ballistic.
    pub fn free_len(&self) -> usize {
        self.free().last().map_or(0, |region| region.balls.end)
    }

    /// A superset of the balls that were within `reach` of `centre` at the last sort.
    pub fn near(&self, centre: DVec2, reach: f64) -> impl Iterator<Item = usize> + use<> {
        self.touching(Aabb::around(centre, reach))
    }

    /// A superset of the balls that touched `area` at the last sort.
    pub fn touching(&self, area: Aabb) -> impl Iterator<Item = usize> + use<> {
        let mut found = Vec::with_capacity(32);
        self.search(1, area, &mut found);
        found.into_iter().map(|index| index as usize)
    }

    fn search(&self, node: usize, area: Aabb, found: &mut Vec<u32>) {
        if !self.bounds.get(node).is_some_and(|bounds| bounds.touches(area)) {
            return;
        }
        if let Some(band) = node.checked_sub(self.free().len()) {
            for region in [&self.free()[band], &self.in_contact()[band]] {
                region.levels.iter().for_each(|level| region.touching(level, area, found));
            }
        } else {
            self.search(2 * node, area, found);
            self.search(2 * node + 1, area, found);
        }
    }
}

/// Does a job for each region. The two of a band stay together, and so on the thread that has the
/// band in every other stage.
pub fn each_by_band<T: Send>(
    workers: &Workers,
    jobs: impl Iterator<Item = T>,
    work: impl Fn(T) + Sync,
) {
    let mut free: Vec<_> = jobs.collect();
    let in_contact = free.split_off(free.len() / 2);
    workers.each(free.into_iter().zip(in_contact), |(free, in_contact)| {
        work(free);
        work(in_contact);
    });
}

/// Which of some consecutive `regions` has `ball`.
#[inline(always)]
pub fn region_of(regions: &[Region], ball: usize) -> usize {
    if regions.len() == 1 { 0 } else { regions.partition_point(|own| own.balls.end <= ball) }
}

/// Cuts `items`, which start at the first ball of `regions`, into the part for each region.
pub fn split_by<'a, T>(
    regions: &[Region],
    mut items: &'a mut [T],
) -> impl Iterator<Item = &'a mut [T]> {
    regions.iter().map(move |region| take_front(&mut items, region.balls.len()))
}
