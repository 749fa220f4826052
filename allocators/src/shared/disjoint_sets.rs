//! Union-find over numbers. Unlike a [coalesced group](super::coalesce), a set fixes no offsets.

/// Each number's parent in a forest, in which a root is its own.
#[derive(Clone, Debug, Default)]
pub struct DisjointSets(Vec<u32>);

impl DisjointSets {
    /// Begins with `count` numbers, each alone.
    pub fn start(&mut self, count: usize) {
        self.0.clear();
        self.0.extend(0..count as u32);
    }

    /// The number that stands for the set of `member`. The search halves its path.
    pub fn root(&mut self, mut member: usize) -> usize {
        while self.0[member] as usize != member {
            self.0[member] = self.0[self.0[member] as usize];
            member = self.0[member] as usize;
        }
        member
    }

    /// Joins the set of `member` to that of `leader`, whose root then stands for both.
    pub fn join(&mut self, member: usize, leader: usize) {
        let (joined, root) = (self.root(member), self.root(leader));
        self.0[joined] = root as u32;
    }
}
