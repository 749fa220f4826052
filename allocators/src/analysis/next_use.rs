//! How far each live word is from being read.

use super::Liveness;

use crate::lists::{Marks, reset};
use crate::{Block, Problem, Word};

/// Distances in instructions to the next read, over the shortest path (Braun and Hack, "Register
/// Spilling and Live-Range Splitting for SSA-Form Programs").
///
/// A phi is no read: its source is as far from one as the phi is.
#[derive(Clone, Debug, Default)]
pub struct NextUses {
    /// Beside the live-in lists.
    at_entry: Vec<u32>,
    /// Beside the live-in lists: whether the block itself reads the word.
    read_here: Vec<bool>,
    /// By block: whether a successor has changed since it was last looked at.
    stale: Vec<bool>,
    nearest: Vec<u32>,
    marks: Marks,
}

impl NextUses {
    /// What leaving a loop adds to a distance, so that any read inside the loop is nearer.
    pub const LOOP_EXIT: u32 = 1 << 20;

    /// Analyses `problem`.
    pub fn new(problem: &Problem, liveness: &Liveness) -> Self {
        let mut next_uses = Self::default();
        next_uses.compute(problem, liveness);
        next_uses
    }

    /// Analyses `problem`, forgetting the last one.
    pub fn compute(&mut self, problem: &Problem, liveness: &Liveness) {
        let total = liveness.live_in_lists().items().len();
        reset(&mut self.at_entry, total, u32::MAX);
        reset(&mut self.read_here, total, false);
        self.nearest.resize(problem.word_count(), 0);
        for block in problem.blocks() {
            self.find_first_reads(problem, liveness, block);
        }
        // Distances only fall, and each round settles the paths that take one more back edge.
        reset(&mut self.stale, problem.blocks().len(), true);
        while self.stale.contains(&true) {
            for block in problem.blocks().rev() {
                if std::mem::take(&mut self.stale[block.index()])
                    && self.carry_through(problem, liveness, block)
                {
                    problem.predecessors(block).iter().for_each(|p| self.stale[p.index()] = true);
                }
            }
        }
    }

    /// Each word of [`Liveness::live_in`] with its distance from the start of the block.
    pub fn at_entry<'a>(
        &'a self,
        liveness: &'a Liveness,
        block: Block,
    ) -> impl Iterator<Item = (Word, u32)> + 'a {
        let distances = &self.at_entry[liveness.live_in_lists().range(block.index())];
        liveness.live_in(block).iter().copied().zip(distances.iter().copied())
    }

    /// Each word of [`Liveness::live_out`] with its distance from the end of the block. Of a word
    /// that comes more than once, the least distance counts.
    pub fn at_exit<'a>(
        &'a self,
        problem: &'a Problem,
        liveness: &'a Liveness,
        block: Block,
    ) -> impl Iterator<Item = (Word, u32)> + 'a {
        let across = liveness.variables_across(problem, block);
        problem.successors(block).iter().flat_map(move |&successor| {
            let loops_left =
                problem.loop_depth(block).saturating_sub(problem.loop_depth(successor));
            let toll = loops_left.saturating_mul(Self::LOOP_EXIT);
            let entering = self.at_entry(liveness, successor);
            entering.filter_map(move |(word, distance)| {
                Some((across(word)?, distance.saturating_add(toll)))
            })
        })
    }

    fn find_first_reads(&mut self, problem: &Problem, liveness: &Liveness, block: Block) {
        self.marks.reset(problem.word_count());
        for (distance, inst) in problem.insts(block).enumerate() {
            problem.for_each_word_read(inst, |word| {
                if self.marks.insert(word.index()) {
                    self.nearest[word.index()] = distance as u32;
                }
            });
        }
        let lists = liveness.live_in_lists();
        for (entry, word) in lists.range(block.index()).zip(liveness.live_in(block)) {
            if self.marks.contains(word.index()) {
                self.at_entry[entry] = self.nearest[word.index()];
                self.read_here[entry] = true;
            }
        }
    }

    /// Updates the words that pass through `block` unread, and says whether any came nearer.
    fn carry_through(&mut self, problem: &Problem, liveness: &Liveness, block: Block) -> bool {
        let mut buffer = std::mem::take(&mut self.nearest);
        let nearest = &mut buffer[..];
        liveness.live_in(block).iter().for_each(|word| nearest[word.index()] = u32::MAX);
        self.at_exit(problem, liveness, block).for_each(|(word, distance)| {
            nearest[word.index()] = nearest[word.index()].min(distance);
        });
        let length = problem.insts(block).len() as u32;
        let mut changed = false;
        let entries = liveness.live_in_lists().range(block.index());
        let known = self.at_entry[entries.clone()].iter_mut().zip(&self.read_here[entries]);
        for ((known, &read_here), word) in known.zip(liveness.live_in(block)) {
            let distance = nearest[word.index()].saturating_add(length);
            let is_nearer = !read_here & (distance < *known);
            *known = if is_nearer { distance } else { *known };
            changed |= is_nearer;
        }
        self.nearest = buffer;
        changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Operand, ProblemBuilder, Reg};

    #[test]
    fn a_read_in_the_next_iteration_is_nearer_than_one_after_the_loop() {
        let mut b = ProblemBuilder::new(&[]);
        let [inside, after] = [0, 1].map(|reg| b.preload(Reg(reg), 1));
        b.block(0);
        b.jump(Block(1), []);
        let header = b.block(1);
        b.branch(&[Operand::new(inside)], &[Block(2), Block(3)]);
        let latch = b.block(1);
        b.inst(&[], &[]);
        b.jump(header, []);
        b.block(0);
        b.branch(&[Operand::new(after)], &[]);
        let problem = b.finish();

        let liveness = Liveness::new(&problem);
        let distances: Vec<_> =
            NextUses::new(&problem, &liveness).at_entry(&liveness, latch).collect();
        assert_eq!(distances, [(Word(0), 2), (Word(1), 3 + NextUses::LOOP_EXIT)]);
    }
}
