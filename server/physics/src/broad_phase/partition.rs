//! Cuts the world into *bands* with about as many balls in each, as the leaves of a k-d tree.
//!
//! A band is one thread's job. Bands follow from the balls alone, so results don't depend on the
//! number of threads. The tree is built from a sample, in integers, so the order of the sample
//! doesn't matter either.

use glam::{I64Vec2, Vec2};

use super::aabb::Aabb;
use crate::sample::Sample;

#[derive(Clone, Default)]
pub struct Partition {
    /// The axis and the place of each cut. Node `n` has the children `2n` and `2n + 1`, the root is
    /// node 1, and the bands follow the last cut.
    cuts: Vec<(usize, f32)>,
    pub bands: Vec<BandShape>,
}

#[derive(Clone, Copy)]
pub struct BandShape {
    /// The centres that belong to it.
    pub area: Aabb,
    /// The root mean square speed of its ballistic balls, and of its others.
    pub speeds: [f32; 2],
}

impl Partition {
    /// Starts again with this many `bands`, which is a power of two.
    pub fn rebuild(&mut self, samples: &mut [Sample], bands: usize) {
        self.cuts.resize(bands, (0, 0.0));
        self.bands.clear();
        self.cut(1, samples, Aabb::EVERYTHING);
    }

    /// Cuts `area` at the median of the axis along which its `samples` are spread wider.
    fn cut(&mut self, node: usize, samples: &mut [Sample], area: Aabb) {
        if node >= self.cuts.len() {
            let speed = |free| Sample::rms_speed(samples.iter().filter(|own| own.is_free == free));
            let speeds = [speed(true) as f32, speed(false) as f32];
            return self.bands.push(BandShape { area, speeds });
        }
        let positions = || samples.iter().map(|sample| sample.position.as_i64vec2());
        let mean = positions().sum::<I64Vec2>() / samples.len() as i64;
        let spread: I64Vec2 = positions().map(|position| (position - mean).abs()).sum();
        let (axis, middle) = (usize::from(spread.y > spread.x), samples.len() / 2);
        let key = |own: &Sample| i64::from(own.position[axis]) << 32 | i64::from(own.slot);
        let at = samples.select_nth_unstable_by_key(middle, key).1.position[axis] as f32;
        self.cuts[node] = (axis, at);
        let ((first, second), [below, rest]) = (samples.split_at_mut(middle), area.split(axis, at));
        self.cut(2 * node, first, below);
        self.cut(2 * node + 1, second, rest);
    }

    pub fn band_of(&self, point: Vec2) -> usize {
        let mut node = 1;
        while let Some(&(axis, at)) = self.cuts.get(node) {
            node = 2 * node + usize::from(point[axis] >= at);
        }
        node - self.cuts.len()
    }
}
