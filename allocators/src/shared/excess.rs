//! Where more words are live than a tier has registers, and by how many.
//!
//! A program has three *points* for each instruction, of which only the *crowded* ones matter. Those
//! are numbered in order, so that a part of a live range is a few runs of numbers, and its benefit
//! is a count of bits.

use std::ops::Range;

use crate::shared::analysis::Liveness;
use crate::shared::analysis::room::{extra_for_sources, most_waste, room_across};
use crate::{Inst, Problem, RegSet, Word};

/// Consecutive crowded points, by their numbers.
pub(crate) type Run = Range<u32>;

/// A point, as it lies to its instruction.
#[derive(Clone, Copy)]
pub(crate) enum Side {
    /// The start of the block, if the instruction is its first. The phis have just arrived.
    Entry,
    /// The sources are in registers.
    Before,
    /// The results have been written.
    After,
    /// No point: it is where those of the instruction end.
    Past,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Excess {
    /// By point, and one more: how many crowded ones come before it.
    ranks: Vec<u32>,
    /// By crowded point: how many words have yet to leave the registers. Below zero, there is room again.
    words: Vec<i32>,
    /// A bit for each that is still above zero.
    crowded: Vec<u64>,
    /// How many such bits there are.
    left: usize,
}

impl Excess {
    /// Of the `allowed` registers, some are `held` for other ends, before and after each instruction.
    pub fn compute(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        allowed: RegSet,
        held: impl Fn(Inst) -> [usize; 2],
    ) {
        self.ranks.clear();
        self.words.clear();
        let (count, is_plain_file) = (allowed.len(), !problem.reserves_registers());
        for block in problem.blocks() {
            let at_entry = (allowed - problem.reserved_at_entry(block).unwrap_or_default()).len();
            let mut entry = liveness.live_in.count(block) as i32 - at_entry as i32;
            for inst in problem.insts(block) {
                let [early, late] = held(inst);
                let has_room = is_plain_file
                    && liveness.pressure(inst) + most_waste(problem, inst) + early.max(late)
                        <= count;
                let [before, after] = match has_room {
                    true => [i32::MIN; 2],
                    false => around(problem, liveness, inst, problem.usable_at(inst, allowed)),
                };
                let entry = std::mem::replace(&mut entry, i32::MIN);
                for excess in [entry + early as i32, before + early as i32, after + late as i32] {
                    self.ranks.push(self.words.len() as u32);
                    self.words.extend((excess > 0).then_some(excess));
                }
            }
        }
        self.ranks.push(self.words.len() as u32);
        self.left = self.words.len();
        self.crowded.clear();
        self.crowded.resize(self.words.len() / 64 + 1, u64::MAX);
        self.crowded[self.words.len() / 64] = (1 << (self.words.len() % 64)) - 1;
    }

    /// The number of the first crowded point from this one on.
    #[inline]
    pub fn rank(&self, inst: Inst, side: Side) -> u32 {
        self.ranks[3 * inst.index() + side as usize]
    }

    /// Whether no point is crowded any more.
    pub fn is_gone(&self) -> bool {
        self.left == 0
    }

    /// How many points of `run` are still crowded.
    #[inline]
    pub fn count(&self, Run { start, end }: Run) -> u32 {
        let below = |point: u32| {
            (self.crowded[point as usize / 64] & ((1 << (point % 64)) - 1)).count_ones()
        };
        let whole = &self.crowded[start as usize / 64..end as usize / 64];
        whole.iter().map(|limb| limb.count_ones()).sum::<u32>() + below(end) - below(start)
    }

    /// Takes one word out of the registers all along `run`.
    pub fn relieve(&mut self, run: Run) {
        for point in run.start as usize..run.end as usize {
            self.words[point] -= 1;
            self.left -= usize::from(self.words[point] == 0);
            self.crowded[point / 64] &= !(u64::from(self.words[point] == 0) << (point % 64));
        }
    }

    /// Whether so many more `words` could be in the registers all along `run`.
    pub fn has_room(&self, run: Run, words: usize) -> bool {
        self.words[run.start as usize..run.end as usize]
            .iter()
            .all(|&excess| excess + words as i32 <= 0)
    }

    /// Puts them there, where there [is room](Self::has_room).
    pub fn take_room(&mut self, run: Run, words: usize) {
        self.words[run.start as usize..run.end as usize]
            .iter_mut()
            .for_each(|excess| *excess += words as i32);
    }

    /// Gives back so many of the registers that were held at every point, once the excess is gone.
    pub fn release(&mut self, margin: usize) {
        self.words.iter_mut().for_each(|excess| *excess -= margin as i32);
    }
}

/// The excess before `inst` and after it.
fn around(problem: &Problem, liveness: &Liveness, inst: Inst, allowed: RegSet) -> [i32; 2] {
    let mut read = smallvec::SmallVec::<[Word; 8]>::new();
    let (mut variables, mut ending) = (0, 0);
    for source in problem.sources(inst) {
        for (component, &word) in problem.operand_words(source).iter().enumerate() {
            if word.is_defined() && !read.contains(&word) {
                read.push(word);
                variables += usize::from(problem.is_variable(word));
                ending += (liveness.wide_ending(source) >> component & 1) as usize;
            }
        }
    }
    let (mut written, mut early) = (0, 0);
    for result in problem.results(inst).map(|id| problem.operand(id)) {
        written += problem.width(result.value);
        early += if result.is_early_and_untied() { problem.width(result.value) } else { 0 };
    }
    // The pressure is what lives across, and the larger of what ends and what begins. Constants end.
    let across = liveness.pressure(inst) - written.max(ending + early);
    let dying = ending - (read.len() - variables);
    let (extra, room) = match problem.is_plain(inst) {
        true => (read.len() - variables, allowed.len().saturating_sub(written)),
        false => (extra_for_sources(problem, inst, variables), room_across(problem, inst, allowed)),
    };
    [(across + dying + extra) as i32 - allowed.len() as i32, across as i32 - room as i32]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{builder, define, finish, read};

    #[test]
    fn points_are_crowded_until_enough_words_have_left() {
        let mut b = builder(2);
        let words = [(); 4].map(|()| define(&mut b));
        words.into_iter().for_each(|word| read(&mut b, &[word]));
        let (problem, mut excess) = (finish(b), Excess::default());
        excess.compute(&problem, &Liveness::new(&problem), RegSet::range(0..2), |_| [0, 0]);
        // After the third definition, around the fourth and the first read, and before the second.
        assert_eq!(excess.words, [1, 1, 2, 2, 1, 1]);
        assert_eq!([excess.rank(Inst(3), Side::After), excess.rank(Inst(4), Side::Past)], [2, 5]);
        excess.relieve(0..6);
        assert_eq!((excess.count(0..6), excess.count(3..6), excess.is_gone()), (2, 1, false));
        excess.relieve(1..4);
        assert!(excess.is_gone() && excess.has_room(1..2, 1) && !excess.has_room(1..3, 1));
    }
}
