//! The stretches between two reads of a constant in one block.
//!
//! Pressure counts a constant only where it is read. But a file that is filled to the last register
//! would load it again for each read, so these stretches compete for registers like any other part.

use crate::shared::lists::reset;
use crate::{Inst, Problem, Word};

#[derive(Clone, Copy, Debug)]
pub(super) struct Stretch {
    pub word: Word,
    pub from: Inst,
    pub to: Inst,
    /// That of their block.
    pub weight: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Constants {
    pub stretches: Vec<Stretch>,
    /// By word: its latest read.
    reads: Vec<Option<Inst>>,
    /// By instruction: how many stretches pass it, and how many leave it.
    kept: Vec<[u32; 2]>,
}

impl Constants {
    pub fn compute(&mut self, problem: &Problem) {
        self.stretches.clear();
        reset(&mut self.reads, problem.word_count(), None);
        // At first, how many end and begin at each.
        reset(&mut self.kept, problem.inst_count(), [0, 0]);
        for block in problem.blocks() {
            let (first, weight) = (problem.first_inst(block), problem.weight(block) as u32);
            for to in problem.insts(block) {
                problem.for_each_word_read(to, |word| {
                    if !problem.is_variable(word)
                        && let Some(from) = self.reads[word.index()].replace(to)
                        && (first..to).contains(&from)
                    {
                        self.stretches.push(Stretch { word, from, to, weight });
                        self.kept[to.index()][0] += 1;
                        self.kept[from.index()][1] += 1;
                    }
                });
            }
        }
        let mut open = 0;
        for kept in &mut self.kept {
            *kept = [open - kept[0], open - kept[0] + kept[1]];
            open = kept[1];
        }
    }

    /// How many are kept before `inst`, beside those that it reads, and how many after it.
    #[inline]
    pub fn kept(&self, inst: Inst) -> [usize; 2] {
        self.kept[inst.index()].map(|count| count as usize)
    }
}
