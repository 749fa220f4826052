//! How far each live word is from being read.

use super::Liveness;
use crate::shared::lists::reset;
use crate::{Block, Problem, Word};

/// The distance of a word that is not live. Distances are floats because every processor has
/// vector instructions for their minimum, and for a sum that stays infinite.
const NEVER: f32 = f32::INFINITY;

/// Distances in instructions to the next read, over the shortest path (Braun and Hack, "Register
/// Spilling and Live-Range Splitting for SSA-Form Programs").
///
/// A phi is no read: its source is as far from one as the phi is.
#[derive(Clone, Debug, Default)]
pub struct NextUses {
    columns: usize,
    /// By block, then by column.
    at_entry: Vec<f32>,
    /// By block: whether a successor has changed since it was last looked at.
    stale: Vec<bool>,
    row: Vec<f32>,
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
        self.columns = liveness.columns.count();
        reset(&mut self.at_entry, problem.blocks().len() * self.columns, NEVER);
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

    /// The distance from the start of `block` of a word that is live there.
    #[inline]
    pub fn at_entry(&self, liveness: &Liveness, block: Block, word: Word) -> u32 {
        liveness.columns.at(block, word).map_or(NEVER, |column| self.entry(block)[column]) as u32
    }

    /// Each word of [`Liveness::live_out`] with its distance from the end of the block. Of a word
    /// that comes more than once, the least distance counts.
    pub fn at_exit<'a>(
        &'a self,
        problem: &'a Problem,
        liveness: &'a Liveness,
        block: Block,
    ) -> impl Iterator<Item = (Word, u32)> + 'a {
        let across = liveness.edge(block);
        let entering = problem.successors(block).iter().flat_map(move |&successor| {
            let penalty = exit_penalty(problem, block, successor) as u32;
            liveness.live_in(successor).iter().map(move |&word| {
                (across(word), self.at_entry(liveness, successor, word).saturating_add(penalty))
            })
        });
        entering.filter(|&(word, _)| problem.is_variable(word))
    }

    /// Makes `row` the distance of each column from `lead` instructions before the end of `block`.
    pub(super) fn exit_row(
        &self,
        problem: &Problem,
        liveness: &Liveness,
        (block, lead): (Block, usize),
        row: &mut Vec<f32>,
    ) {
        let edge =
            |&next: &Block| (exit_penalty(problem, block, next) + lead as f32, self.entry(next));
        let [first, others @ ..] = problem.successors(block) else {
            return reset(row, self.columns, NEVER);
        };
        let (penalty, entry) = edge(first);
        row.clear();
        row.extend(entry.iter().map(|distance| distance + penalty));
        // A successor that has phis is the only one.
        super::ones(liveness.columns.phis(*first).iter().copied()).for_each(|phi| row[phi] = NEVER);
        for (phi, source) in liveness.columns.copies(block) {
            row[source] = least(row[source], entry[phi] + penalty);
        }
        for (penalty, entry) in others.iter().map(edge) {
            row.iter_mut()
                .zip(entry)
                .for_each(|(exit, entry)| *exit = least(*exit, entry + penalty));
        }
    }

    #[inline]
    fn entry(&self, block: Block) -> &[f32] {
        &self.at_entry[block.index() * self.columns..][..self.columns]
    }

    /// Updates the distances at the start of `block`, and says whether any fell.
    fn carry_through(&mut self, problem: &Problem, liveness: &Liveness, block: Block) -> bool {
        let mut row = std::mem::take(&mut self.row);
        self.exit_row(problem, liveness, (block, problem.insts(block).len()), &mut row);
        let first = problem.first_inst(block);
        let written = liveness.unwritten.row(block).iter().map(|unwritten| !unwritten);
        super::ones(written).for_each(|column| row[column] = NEVER);
        for &(word, inst) in liveness.reads(block).iter().rev() {
            liveness.columns.of(word).into_iter().for_each(|l| row[l] = (inst.0 - first.0) as f32);
        }
        let known = &mut self.at_entry[block.index() * self.columns..][..self.columns];
        let replace = |(old, &new)| f32::to_bits(std::mem::replace(old, new)) ^ f32::to_bits(new);
        let changes = known.iter_mut().zip(&row).map(replace).fold(0, |any, bits| any | bits);
        self.row = row;
        changes != 0
    }
}

/// What an edge adds to a distance. A word that is read after a loop is best spilled around it,
/// however few instructions the loop has.
fn exit_penalty(problem: &Problem, block: Block, successor: Block) -> f32 {
    let loops_left = problem.loop_depth(block).saturating_sub(problem.loop_depth(successor));
    loops_left as f32 * NextUses::LOOP_EXIT as f32
}

/// `f32::min` also has to care about NaN, which takes several instructions.
#[inline]
fn least(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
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
        let next_uses = NextUses::new(&problem, &liveness);
        let distances = [0, 1].map(|word| next_uses.at_entry(&liveness, latch, Word(word)));
        assert_eq!(distances, [2, 3 + NextUses::LOOP_EXIT]);
    }
}
