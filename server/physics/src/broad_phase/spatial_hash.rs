//! A spatial hash of discs. Unlike the grid, it takes and gives up one at a time.

use glam::{DVec2, UVec2};

/// Class `c` has radii up to 2^c px, in cells four times that.
const CLASSES: usize = 10;
/// Ends a list of balls.
const NONE: u32 = u32::MAX;

#[derive(Clone, Default)]
pub struct SpatialHash {
    classes: [Class; CLASSES],
    /// The classes that have had a ball.
    in_use: Vec<usize>,
    balls: Vec<Entry>,
}

/// A ball in the hash.
#[derive(Clone, Copy)]
pub struct Entry {
    pub centre: DVec2,
    pub radius: f64,
    pub slot: u32,
    /// The ball that was put in the same list before.
    next: u32,
}

/// The balls of one class of size. Cells that are far apart share a list, so that memory follows
/// the balls and not the area, but the cells of a row have their lists side by side.
#[derive(Clone, Default)]
struct Class {
    len: usize,
    /// The last ball of each list. Their number is a power of two.
    lists: Vec<u32>,
    /// How many lists lie between a cell's and that of the cell below it.
    stride: u32,
    /// The largest radius that has been placed.
    radius: f64,
}

impl Class {
    /// Empties its lists, and makes enough of them for this many `balls`.
    fn make_lists(&mut self, balls: usize) {
        self.lists = vec![NONE; if balls == 0 { 0 } else { (2 * balls).next_power_of_two() }];
        // The golden section keeps the rows of a cluster from landing on each other.
        self.stride = (self.lists.len() as f64 * 0.618_033_988_749_895) as u32 | 1;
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
    /// An empty hash that needn't grow to take balls of these radii.
    pub fn with_room_for(radii: impl ExactSizeIterator<Item = f64>) -> Self {
        let mut hash = Self { balls: Vec::with_capacity(radii.len()), ..Self::default() };
        let mut counts = [0; CLASSES];
        radii.for_each(|radius| counts[class_of(radius)] += 1);
        hash.classes.iter_mut().zip(counts).for_each(|(class, count)| class.make_lists(count));
        hash
    }

    pub fn len(&self) -> usize {
        self.balls.len()
    }

    /// The ball that is `at` this place in the order of insertion.
    pub fn get(&self, at: usize) -> &Entry {
        &self.balls[at]
    }

    pub fn bytes(&self) -> usize {
        let lists = self.classes.iter().map(|class| size_of_val(&class.lists[..]));
        size_of_val(&self.balls[..]) + lists.sum::<usize>()
    }

    pub fn insert(&mut self, centre: DVec2, radius: f64, slot: u32) {
        let index = class_of(radius);
        let class = &mut self.classes[index];
        self.in_use.extend((class.radius == 0.0).then_some(index));
        (class.radius, class.len) = (class.radius.max(radius), class.len + 1);
        if 2 * class.len > class.lists.len() {
            class.make_lists(2 * class.len);
            for at in 0..self.len() {
                if class_of(self.balls[at].radius) == index {
                    self.link(at);
                }
            }
        }
        self.balls.push(Entry { centre, radius, slot, next: NONE });
        self.link(self.len() - 1);
    }

    /// The head of the list for a ball like this.
    fn head(&mut self, centre: DVec2, radius: f64) -> &mut u32 {
        let index = class_of(radius);
        let class = &mut self.classes[index];
        let list = class.list(cell_of(index, centre));
        &mut class.lists[list]
    }

    fn link(&mut self, at: usize) {
        let Entry { centre, radius, .. } = self.balls[at];
        self.balls[at].next = std::mem::replace(self.head(centre, radius), at as u32);
    }

    fn unlink(&mut self, at: usize) {
        let Entry { centre, radius, next, .. } = self.balls[at];
        let head = self.head(centre, radius);
        if *head as usize == at {
            return *head = next;
        }
        let mut before = *head as usize;
        while self.balls[before].next as usize != at {
            before = self.balls[before].next as usize;
        }
        self.balls[before].next = next;
    }

    /// Removes the ball that is `at` this place in the order of insertion. The last takes its place.
    pub fn swap_remove(&mut self, at: usize) {
        let last = self.len() - 1;
        self.unlink(at);
        if at != last {
            self.unlink(last);
        }
        self.classes[class_of(self.balls.swap_remove(at).radius)].len -= 1;
        if at != last {
            self.link(at);
        }
    }

    /// Takes back all but the first `len`.
    pub fn truncate(&mut self, len: usize) {
        (len..self.len()).rev().for_each(|at| self.swap_remove(at));
    }

    /// Gives the ball in each slot `s` the slot `slots[s]`.
    pub fn renumber(&mut self, slots: &[u32]) {
        self.balls.iter_mut().for_each(|ball| ball.slot = slots[ball.slot as usize]);
    }

    /// Calls `visit` with at least every ball that touches the disc.
    #[inline]
    pub fn for_each_near(&self, centre: DVec2, radius: f64, mut visit: impl FnMut(&Entry)) {
        self.any_near(centre, radius, &mut |_, ball| {
            visit(ball);
            false
        });
    }

    /// Calls `visit` with at least every ball that touches the disc, and with its place in the
    /// order of insertion, until it returns true.
    #[inline]
    pub fn any_near(
        &self,
        centre: DVec2,
        radius: f64,
        visit: &mut impl FnMut(usize, &Entry) -> bool,
    ) -> bool {
        let mut any_in = |mut next: u32| {
            while let Some(ball) = self.balls.get(next as usize) {
                if visit(next as usize, ball) {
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
            if (max - min + 1).as_u64vec2().element_product() > class.lists.len() as u64 {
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
