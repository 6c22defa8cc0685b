//! The regions that a world is cut into, so that a window can be sent only those that it shows.

use std::ops::RangeInclusive;

use super::{Area, BallInfo, STEPS_PER_PIXEL};

/// The most regions in a world. With more, a window is sent fewer balls that it does not show, but
/// each region costs about 150 bytes a snapshot.
pub(super) const MAX_REGIONS: usize = 100;

/// A place in the grid has this many bits after the point.
const FRACTION_BITS: u32 = 36;

/// Equal regions, nearly square, numbered row by row. Those at the edge go on beyond the world.
#[derive(Clone, Copy)]
pub(super) struct RegionGrid {
    /// How many columns and rows there are.
    counts: [u8; 2],
    /// A region's width and height, in px.
    size: [f32; 2],
}

/// A rectangle of regions: its first and its last column and row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct RegionRange {
    min: [u8; 2],
    max: [u8; 2],
}

impl RegionGrid {
    pub fn new(world: [f64; 2]) -> Self {
        let most = MAX_REGIONS as f64;
        let columns = (most * world[0] / world[1]).sqrt().round().clamp(1.0, most);
        let counts = [columns, (most / columns).floor()];
        Self {
            counts: counts.map(|count| count as u8),
            size: [0, 1].map(|axis| (world[axis] / counts[axis]) as f32),
        }
    }

    pub fn len(self) -> usize {
        usize::from(self.counts[0]) * usize::from(self.counts[1])
    }

    /// The regions that `area` touches once it is widened by `margin` px on every side.
    pub fn range(self, area: Area, margin: f32) -> RegionRange {
        let place =
            |axis: usize, px: f32| ((px / self.size[axis]) as u8).min(self.counts[axis] - 1);
        let min = [0, 1].map(|axis| place(axis, area.min[axis] - margin));
        let max = [0, 1].map(|axis| place(axis, area.max[axis] + margin).max(min[axis]));
        RegionRange { min, max }
    }

    /// The smallest range that holds all the regions with these numbers.
    pub fn range_of(self, numbers: impl Iterator<Item = u8>) -> Option<RegionRange> {
        let places = numbers.map(|number| [number % self.counts[0], number / self.counts[0]]);
        places.map(|place| RegionRange { min: place, max: place }).reduce(RegionRange::union)
    }

    /// The numbers of the regions in `range`, in rising order.
    pub fn numbers(self, range: RegionRange) -> impl Iterator<Item = u8> {
        range.along(1).flat_map(move |row| range.along(0).map(move |x| row * self.counts[0] + x))
    }

    /// What `range` covers, which is endless where it reaches the edge of the world.
    pub fn area(self, range: RegionRange) -> Area {
        let border = |axis: usize, place: u8| match place {
            0 => f32::NEG_INFINITY,
            _ if place >= self.counts[axis] => f32::INFINITY,
            _ => f32::from(place) * self.size[axis],
        };
        Area {
            min: [0, 1].map(|axis| border(axis, range.min[axis])),
            max: [0, 1].map(|axis| border(axis, range.max[axis].saturating_add(1))),
        }
    }

    /// For each region, the indices of the balls whose bounding box touches it. So a ball on a
    /// border is in several, and a window has every ball that reaches into its view.
    pub fn bin(self, balls: &[BallInfo], positions: &[[i32; 2]]) -> Vec<Vec<u32>> {
        let usual = balls.len() / self.len() * 5 / 4;
        let mut bins: Vec<Vec<u32>> = (0..self.len()).map(|_| Vec::with_capacity(usual)).collect();
        // Places are in regions, in fixed point, so that the loops need only integers.
        let scales = self
            .size
            .map(|px| ((1_i64 << FRACTION_BITS) as f64 / f64::from(px) / STEPS_PER_PIXEL) as i64);
        let [columns, rows] = self.counts.map(i64::from);
        let ends = |index: usize, axis: usize| {
            let (place, reach) =
                (i64::from(positions[index][axis]), balls[index].radius_in_steps());
            [place - reach, place + reach]
                .map(|end| end.wrapping_mul(scales[axis]) >> FRACTION_BITS)
        };
        // Most balls are in one region. Finding those first keeps the pushes from waiting on it.
        let only_region = |index: usize| {
            let ([left, right], [top, bottom]) = (ends(index, 0), ends(index, 1));
            let is_inside = (0..columns).contains(&left) & (0..rows).contains(&top);
            if is_inside & (left == right) & (top == bottom) {
                (top * columns + left) as u8
            } else {
                u8::MAX
            }
        };
        let numbers: Vec<u8> = (0..balls.len()).map(only_region).collect();
        for (index, number) in numbers.into_iter().enumerate() {
            if let Some(bin) = bins.get_mut(usize::from(number)) {
                bin.push(index as u32);
                continue;
            }
            let [left, right] = ends(index, 0).map(|column| column.clamp(0, columns - 1));
            let [top, bottom] = ends(index, 1).map(|row| row.clamp(0, rows - 1));
            for row in top..=bottom {
                (left..=right)
                    .for_each(|column| bins[(row * columns + column) as usize].push(index as u32));
            }
        }
        bins
    }
}

impl RegionRange {
    fn along(self, axis: usize) -> RangeInclusive<u8> {
        self.min[axis]..=self.max[axis]
    }

    pub fn len(self) -> usize {
        self.along(0).len() * self.along(1).len()
    }

    /// The smallest range that holds both.
    pub fn union(self, other: Self) -> Self {
        Self {
            min: [0, 1].map(|axis| self.min[axis].min(other.min[axis])),
            max: [0, 1].map(|axis| self.max[axis].max(other.max[axis])),
        }
    }

    pub fn intersection(self, other: Self) -> Option<Self> {
        let min = [0, 1].map(|axis| self.min[axis].max(other.min[axis]));
        let max = [0, 1].map(|axis| self.max[axis].min(other.max[axis]));
        (min[0] <= max[0] && min[1] <= max[1]).then_some(Self { min, max })
    }

    /// The one region in the middle.
    pub fn middle(self) -> Self {
        let place = [0, 1].map(|axis| self.min[axis].midpoint(self.max[axis]));
        Self { min: place, max: place }
    }

    /// One column or row more, on the side that is furthest from `goal`, unless it covers that.
    pub fn grown_toward(mut self, goal: Self) -> Option<Self> {
        let before =
            [0, 1].map(|axis| (self.min[axis].saturating_sub(goal.min[axis]), axis, false));
        let after = [0, 1].map(|axis| (goal.max[axis].saturating_sub(self.max[axis]), axis, true));
        match before.into_iter().chain(after).max()? {
            (0, ..) => return None,
            (_, axis, true) => self.max[axis] += 1,
            (_, axis, false) => self.min[axis] -= 1,
        }
        Some(self)
    }
}
