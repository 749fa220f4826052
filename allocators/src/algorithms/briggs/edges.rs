//! The edges between the groups that are still in the graph.
//!
//! A group that spans the program has neighbours all along it, and as many moves to test. So a
//! conservative test is summed over the neighbours only the first time that it is put to a group.
//! From then on its score follows each change to an edge or a neighbour.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use super::class::{Alignment, Class, Conflicts};
use super::work;
use crate::Reg;

/// What a conservative test asks about a group's significant neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Test {
    /// How many bases they could block, if the group were so aligned.
    Briggs(Alignment),
    /// How many of them would lose a base, if the group had this one.
    George(Reg),
}

impl Test {
    /// What one neighbour adds to the score. It has a class only if it is significant.
    fn share(self, neighbour: Option<&Class>, conflicts: Conflicts) -> u32 {
        neighbour.map_or(0, |class| match self {
            Test::Briggs(alignment) => alignment.blocked_by(class.alignment(), conflicts),
            Test::George(base) => (!(class.bases() & conflicts.around(base)).is_empty()).into(),
        })
    }
}

#[derive(Clone, Default)]
struct Vertex {
    neighbours: HashMap<usize, Conflicts, BuildHasherDefault<GroupHasher>>,
    scores: Vec<(Test, u32)>,
    /// Its class, if it is significant, as its neighbours' scores count it.
    published: Option<Class>,
}

pub(super) struct Edges {
    /// By group.
    vertices: Vec<Vertex>,
}

impl Edges {
    /// Takes each group's neighbours in turn. An edge must be given from both of its ends.
    pub fn new<I: IntoIterator<Item = (usize, Conflicts)>>(lists: impl Iterator<Item = I>) -> Self {
        let vertex =
            |list: I| Vertex { neighbours: list.into_iter().collect(), ..Vertex::default() };
        Self { vertices: lists.map(vertex).collect() }
    }

    /// The neighbours of `group`, in no particular order.
    pub fn of(&self, group: usize) -> impl ExactSizeIterator<Item = (usize, Conflicts)> {
        let neighbours = self.vertices[group].neighbours.iter().inspect(|_| work::count(1));
        neighbours.map(|(&other, &conflicts)| (other, conflicts))
    }

    /// As `group` sees them. They are empty if there is no edge.
    pub fn between(&self, group: usize, other: usize) -> Conflicts {
        self.vertices[group].neighbours.get(&other).copied().unwrap_or_default()
    }

    /// Sets the conflicts of `group` with `other`, from both ends.
    pub fn set(&mut self, group: usize, other: usize, conflicts: Conflicts) {
        self.set_end(group, other, conflicts);
        self.set_end(other, group, conflicts.reversed());
    }

    fn set_end(&mut self, group: usize, other: usize, new: Conflicts) {
        work::count(1);
        let class = self.vertices[other].published;
        let Vertex { neighbours, scores, .. } = &mut self.vertices[group];
        let old = match new.is_empty() {
            true => neighbours.remove(&other),
            false => neighbours.insert(other, new),
        }
        .unwrap_or_default();
        // Going through a table takes as long as its capacity.
        if neighbours.capacity() > 4 * neighbours.len() + SPARE_CAPACITY {
            neighbours.shrink_to_fit();
        }
        for (test, score) in scores {
            *score = *score - test.share(class.as_ref(), old) + test.share(class.as_ref(), new);
        }
    }

    /// Removes the edges of `group`, and returns them.
    pub fn isolate(&mut self, group: usize) -> impl Iterator<Item = (usize, Conflicts)> + use<> {
        let neighbours = std::mem::take(&mut self.vertices[group].neighbours);
        self.vertices[group].scores = Vec::new();
        for &other in neighbours.keys() {
            self.set_end(other, group, Conflicts::default());
        }
        neighbours.into_iter()
    }

    /// Tells the neighbours of `group` its class, if it is significant. Returns whether it was.
    ///
    /// That is seldom news. A class can shrink only so often, and a group has few neighbours when
    /// it starts or stops being significant.
    pub fn publish(&mut self, group: usize, new: Option<&Class>) -> bool {
        if self.vertices[group].published.as_ref() == new {
            return new.is_some();
        }
        let old = std::mem::replace(&mut self.vertices[group].published, new.copied());
        let neighbours = std::mem::take(&mut self.vertices[group].neighbours);
        work::count(neighbours.len());
        for (&other, conflicts) in &neighbours {
            for (test, score) in &mut self.vertices[other].scores {
                let share = |class| test.share(class, conflicts.reversed());
                *score = *score - share(old.as_ref()) + share(new);
            }
        }
        self.vertices[group].neighbours = neighbours;
        old.is_some()
    }

    /// What `neighbour` adds to the score of a group that has these conflicts with it.
    pub fn share(&self, test: Test, neighbour: usize, conflicts: Conflicts) -> u32 {
        test.share(self.vertices[neighbour].published.as_ref(), conflicts)
    }

    pub fn score(&mut self, group: usize, test: Test) -> u32 {
        let known = self.vertices[group].scores.iter().find(|(known, _)| *known == test);
        known.map(|&(_, score)| score).unwrap_or_else(|| {
            let shares =
                self.of(group).map(|(other, conflicts)| self.share(test, other, conflicts));
            let score = shares.sum();
            self.vertices[group].scores.push((test, score));
            score
        })
    }
}

/// The room in a table that is not worth giving back.
const SPARE_CAPACITY: usize = 128;

/// Fibonacci hashing. It is quicker than the default, and gives the same order in every run.
#[derive(Default)]
struct GroupHasher(u64);

impl Hasher for GroupHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_usize(byte.into()));
    }

    fn write_usize(&mut self, number: usize) {
        self.0 = (self.0 ^ number as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    /// The high bits of the product are the best mixed, and a table picks its slot by the low ones.
    fn finish(&self) -> u64 {
        self.0.rotate_left(26)
    }
}
