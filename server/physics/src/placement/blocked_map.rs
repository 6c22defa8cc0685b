//! Remembers where a search has found no room. In a crowded world most random spots are taken,
//! and one bit then says so, in place of a look at the neighbours.

use glam::DVec2;

/// The most bits that are spent on each ball to be placed.
const BITS_PER_BALL: f64 = 256.0;

/// A bit for each square cell of a box, set if no centre can lie anywhere in that cell.
pub struct BlockedMap {
    origin: DVec2,
    cells_per_px: f64,
    words_per_row: usize,
    words: Vec<u64>,
}

impl BlockedMap {
    /// An empty map for this many `balls` of at least `radius`, whose centres lie between `min` and
    /// `max`.
    pub fn new([min, max]: [DVec2; 2], radius: f64, balls: usize) -> Self {
        let affordable = (max - min).element_product() / (BITS_PER_BALL * balls as f64);
        let long_side = (max - min).max_element() / (4 * balls) as f64;
        let cells_per_px = (radius / 3.0).max(affordable.sqrt()).max(long_side).recip();
        let [columns, rows] = ((max - min) * cells_per_px).to_array().map(|last| last as usize + 2);
        let words_per_row = columns.div_ceil(64);
        Self { origin: min, cells_per_px, words_per_row, words: vec![0; words_per_row * rows] }
    }

    #[inline]
    pub fn covers(&self, spot: DVec2) -> bool {
        let [x, y] = ((spot - self.origin) * self.cells_per_px).as_uvec2().to_array();
        self.words[y as usize * self.words_per_row + x as usize / 64] >> (x % 64) & 1 == 1
    }

    /// Notes that no centre can lie within `reach` of `centre`, as the try at `spot` has shown.
    pub fn block_disc(&mut self, centre: DVec2, reach: f64, spot: DVec2) {
        let [centre, spot] = [centre, spot].map(|at| (at - self.origin) * self.cells_per_px);
        // Cells at the rim are never marked, so a try there would mark the same disc again.
        let reach = reach * self.cells_per_px;
        if reach < 2.0 || spot.distance_squared(centre) > (reach - 1.5) * (reach - 1.5) {
            return;
        }
        let rows = self.words.chunks_exact_mut(self.words_per_row).enumerate();
        for (y, row) in rows.take((centre.y + reach) as usize).skip((centre.y - reach) as usize) {
            let farthest = (y as f64 + 0.5 - centre.y).abs() + 0.5;
            let half = (reach * reach - farthest * farthest).max(0.0).sqrt();
            let mut x = (centre.x - half + 1.0) as usize;
            let end = ((centre.x + half) as usize).min(64 * row.len());
            while x < end {
                let bits = (end - x).min(64 - x % 64);
                row[x / 64] |= u64::MAX >> (64 - bits) << (x % 64);
                x += bits;
            }
        }
    }
}
