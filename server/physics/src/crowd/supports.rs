//! What each ball last leaned on, and how hard, so that the solver starts from its last answer.

use crate::{enclosure::PerWall, terrain::Segment};

/// Something that a ball can lean on. Its name outlasts the grid's order.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Support(u32);

impl Support {
    const WALL: u32 = 1 << 30;
    const TERRAIN: u32 = 1 << 31;

    pub fn ball(slot: u32) -> Self {
        Self(slot)
    }

    pub fn wall(wall: usize) -> Self {
        Self(Self::WALL + wall as u32)
    }

    /// Named by its start in eighths of a pixel, which is unique within any one ball's reach.
    pub fn terrain(segment: &Segment) -> Self {
        let at = (segment.start * 8.0).as_uvec2() & 0x7fff;
        Self(Self::TERRAIN | at.x << 15 | at.y)
    }

    pub fn as_wall(self) -> Option<usize> {
        (self.0 & !3 == Self::WALL).then_some(self.0 as usize & 3)
    }
}

/// One ball's supports, with the relative acceleration that each gives. A pair is kept by its
/// smaller ball, and no more than six larger ones fit around that.
#[derive(Clone, Copy, Default)]
pub struct Supports {
    names: [Support; 6],
    /// Zero in the unused places, which come last.
    loads: [f32; 6],
}

impl Supports {
    pub fn load(&self, support: Support) -> f32 {
        let own = |(&name, &load)| if name == support { load } else { 0.0 };
        self.names.iter().zip(&self.loads).map(own).fold(0.0, f32::max)
    }

    pub fn add(&mut self, support: Support, load: f32) {
        let used = self.loads[..5].iter().filter(|&&load| load > 0.0).count();
        (self.names[used], self.loads[used]) = (support, load);
    }

    /// The acceleration that each wall gives the ball.
    pub fn wall_loads(&self) -> PerWall {
        std::array::from_fn(|wall| self.load(Support::wall(wall)).into())
    }

    /// Follows a removal, after which the ball in slot `s` is in `slots[s]`, if anywhere.
    pub fn renumber(&mut self, slots: &[Option<u32>]) {
        let old = std::mem::take(self);
        for (name, load) in old.names.into_iter().zip(old.loads).filter(|&(_, load)| load > 0.0) {
            match slots.get(name.0 as usize) {
                Some(None) => {}
                Some(&Some(slot)) => self.add(Support::ball(slot), load),
                None => self.add(name, load),
            }
        }
    }
}
