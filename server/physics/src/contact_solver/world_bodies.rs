//! The world's bodies, cut up so that each band can write to its own.

use crate::{
    body::{Body, BodyStore, Rotation},
    broad_phase::grid::{Grid, split_by},
    buffer::take_front,
};

/// A band's part of the world's arrays: its ballistic balls, and those in contact.
pub struct WorldBodies<'a> {
    firsts: [usize; 2],
    bodies: [&'a mut [Body]; 2],
    rotations: [&'a mut [Rotation]; 2],
}

impl WorldBodies<'_> {
    #[inline(always)]
    pub fn get(&mut self, index: usize) -> (&mut Body, Option<&mut Rotation>) {
        let part = usize::from(index >= self.firsts[1]);
        let at = index - self.firsts[part];
        (&mut self.bodies[part][at], self.rotations[part].get_mut(at))
    }
}

/// The part of `store` for each band.
pub fn world_bands<'a>(
    grid: &'a Grid,
    store: &'a mut BodyStore,
) -> impl Iterator<Item = WorldBodies<'a>> {
    let (mut bodies, mut rotations) = (&mut store.bodies[..], &mut store.rotations[..]);
    let [free, in_contact] = [grid.free(), grid.in_contact()].map(|regions| {
        let len = regions.iter().map(|region| region.balls.len()).sum();
        let bodies = split_by(regions, take_front(&mut bodies, len));
        regions.iter().zip(bodies.zip(split_by(regions, take_front(&mut rotations, len))))
    });
    free.zip(in_contact).map(|((a, own_a), (b, own_b))| WorldBodies {
        firsts: [a.balls.start, b.balls.start],
        bodies: [own_a.0, own_b.0],
        rotations: [own_a.1, own_b.1],
    })
}
