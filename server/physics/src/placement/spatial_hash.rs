//! A spatial hash of the balls placed so far. Unlike the world's grid, it grows a ball at a time.

use glam::{DVec2, UVec2};

/// Class `c` has radii up to 2^c px, in cells four times that.
const CLASSES: usize = 10;
/// Ends a list of balls.
const NONE: u32 = u32::MAX;

pub struct SpatialHash {
    classes: [Class; CLASSES],
    /// The classes that have had a ball.
    in_use: Vec<usize>,
    balls: Vec<Entry>,
}

struct Entry {
    centre: DVec2,
    radius: f64,
    /// The ball that was put in the same list before.
    next: u32,
}

/// The balls of one class of size. Cells that are far apart share a list, so that memory follows
/// the balls and not the area, but the cells of a row have their lists side by side.
#[derive(Default)]
struct Class {
    /// The last ball of each list. Their number is a power of two.
    lists: Vec<u32>,
    /// How many lists lie between a cell's and that of the cell below it.
    stride: u32,
    /// The largest radius that has been placed.
    radius: f64,
}

impl Class {
    fn with_room_for(balls: usize) -> Self {
        let len = if balls == 0 { 0 } else { (2 * balls).next_power_of_two() };
        // The golden section keeps the rows of a cluster from landing on each other.
        let stride = (len as f64 * 0.618_033_988_749_895) as u32 | 1;
        Self { lists: vec![NONE; len], stride, radius: 0.0 }
    }

    fn list(&self, cell: UVec2) -> usize {
        cell.y.wrapping_mul(self.stride).wrapping_add(cell.x) as usize & (self.lists.len() - 1)
    }
}

fn class_of(radius: f64) -> usize {
    ((2.0 * radius.next_down()).max(1.0) as u32).ilog2() as usize
}

fn cell_of(class: usize, point: DVec2) -> UVec2 {
    // Shifted to be positive, a cast rounds down.
    (point + f64::from(1 << 17)).as_uvec2() >> (class as u32 + 2)
}

impl SpatialHash {
    /// An empty hash, sized for balls of these radii. It can take no others.
    pub fn with_room_for(radii: impl ExactSizeIterator<Item = f64>) -> Self {
        let (balls, mut counts) = (Vec::with_capacity(radii.len()), [0; CLASSES]);
        radii.for_each(|radius| counts[class_of(radius)] += 1);
        Self { classes: counts.map(Class::with_room_for), in_use: Vec::new(), balls }
    }

    pub fn len(&self) -> usize {
        self.balls.len()
    }

    fn list_mut(&mut self, centre: DVec2, radius: f64) -> &mut u32 {
        let index = class_of(radius);
        let class = &mut self.classes[index];
        self.in_use.extend((class.radius == 0.0).then_some(index));
        class.radius = class.radius.max(radius);
        let list = class.list(cell_of(index, centre));
        &mut class.lists[list]
    }

    pub fn insert(&mut self, centre: DVec2, radius: f64) {
        let index = self.len() as u32;
        let next = std::mem::replace(self.list_mut(centre, radius), index);
        self.balls.push(Entry { centre, radius, next });
    }

    /// Takes back all but the first `len`.
    pub fn truncate(&mut self, len: usize) {
        for Entry { centre, radius, next } in self.balls.split_off(len).into_iter().rev() {
            *self.list_mut(centre, radius) = next;
        }
    }

    /// Calls `visit` with at least every ball that touches the disc, until it returns true.
    #[inline]
    pub fn any_near(
        &self,
        centre: DVec2,
        radius: f64,
        visit: &mut impl FnMut(DVec2, f64) -> bool,
    ) -> bool {
        let mut any_in = |mut next: u32| {
            while let Some(ball) = self.balls.get(next as usize) {
                if visit(ball.centre, ball.radius) {
                    return true;
                }
                next = ball.next;
            }
            false
        };
        for &index in &self.in_use {
            let class = &self.classes[index];
            let reach = radius + class.radius;
            let [min, max] = [-reach, reach].map(|way| cell_of(index, centre + way));
            if (max - min + 1).element_product() as usize > class.lists.len() {
                if class.lists.iter().any(|&last| any_in(last)) {
                    return true;
                }
                continue;
            }
            for y in min.y..max.y + 1 {
                for x in min.x..max.x + 1 {
                    if any_in(class.lists[class.list(UVec2::new(x, y))]) {
                        return true;
                    }
                }
            }
        }
        false
    }
}
