//! Finds islands: groups of balls that are linked by contacts.

/// A disjoint-set forest with path halving, over the indices of balls.
pub struct UnionFind {
    parents: Vec<u32>,
}

impl UnionFind {
    /// Each of `len` balls on its own.
    pub fn new(len: usize) -> Self {
        Self { parents: (0..len as u32).collect() }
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

    /// The number of each ball's island, and how many there are.
    pub fn into_labels(mut self) -> (Vec<u32>, usize) {
        let mut count = 0;
        // A parent comes before its children, so it has its label by then.
        for ball in 0..self.parents.len() {
            let parent = self.parents[ball] as usize;
            self.parents[ball] = if parent == ball { count } else { self.parents[parent] };
            count += u32::from(parent == ball);
        }
        (self.parents, count as usize)
    }
}
