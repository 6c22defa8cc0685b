//! Finds islands: groups of balls that are linked by contacts.

/// A disjoint-set forest with path halving, over the indices of balls.
#[derive(Default)]
pub struct UnionFind {
    parents: Vec<u32>,
}

impl UnionFind {
    /// Starts again, with each of `len` balls on its own.
    pub fn reset(&mut self, len: usize) {
        self.parents.clear();
        self.parents.extend(0..len as u32);
    }

    /// The lowest index in the island of `ball`.
    pub fn root(&mut self, mut ball: usize) -> usize {
        while self.parents[ball] as usize != ball {
            self.parents[ball] = self.parents[self.parents[ball] as usize];
            ball = self.parents[ball] as usize;
        }
        ball
    }

    pub fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.parents[a.max(b)] = a.min(b) as u32;
    }

    /// Marks the whole of each island that has a marked ball.
    pub fn spread(&mut self, marks: &mut [bool]) {
        for ball in 0..marks.len() {
            marks[self.root(ball)] |= marks[ball];
        }
        for ball in 0..marks.len() {
            marks[ball] = marks[self.root(ball)];
        }
    }
}
