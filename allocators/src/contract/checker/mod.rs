//! Proves that an Allocation solves its Problem, sharing no liveness with any allocator.
//!
//! A *place* is a register or a slot. A *need* `(place, word)` says that some later source is wrong
//! unless `place` now holds the current value of `word`. Needs flow backwards from the sources.
//!
//! **Lattice.** At each point, a set of needs, ordered by inclusion. It starts empty, and the join
//! over a block's successors is union. There are finitely many needs, so iteration ends.
//!
//! **Transfer**, from after an effect to before it:
//!
//! | Effect | What it does to the needs |
//! |---|---|
//! | a source reads `w` in `r` | adds `(r, w)`, unless `w` is undefined |
//! | move, spill or fill from `a` to `b` | each `(b, w)` becomes `(a, w)` |
//! | swap of `a` and `b` | the two exchange their needs |
//! | result, rematerialisation or preload of `w` in `r` | meets `(r, w)`; any other need of `r` **fails** |
//! | recomputation | the same as its instruction: the writes of the result, and before them the reads |
//! | clobber of `r` | any need of `r` **fails** |
//! | edge that gives `s` to the phi `p` | each `(x, p)` becomes `(x, s)`, or is met if `s` is undefined |
//! | entry | any need that is left **fails** |
//!
//! Where there are halves, a place is three [cells](Cell), and each has its own needs.
//!
//! A copy left from an earlier trip round a loop cannot pass for the current value: its need
//! crosses the definition unmet, and from there one path leads to the entry without another.
//!
//! Nor can a recomputed one, since its instruction must dominate it. That also makes the sources
//! which it reads the ones that the instruction last did: were one defined anew in between, a path
//! through that definition would get round the instruction.
//!
//! This is the dual of the forward analysis in which each place holds a set of names and the meet
//! is intersection, and it accepts the same allocations. Going backwards (as in Rideau and Leroy,
//! *Validating Register Allocation and Spilling*) tracks no dead name, and an undefined phi source
//! needs no set of "all places".

mod bounds;
mod cell;
mod counterexample;
mod error;
#[cfg(test)]
mod feature_tests;
mod needs;
#[cfg(test)]
mod recomputation_tests;
mod rules;
#[cfg(test)]
mod tests;

pub use error::{CheckError, Fault, Loss, Place};

use std::ops::Range;

use self::cell::Cell;
use self::needs::{Need, Needs};
use crate::{Allocation, Block, Inst, OperandId, Origin, Problem, Word};

/// Checks that `allocation`, which can be anything, solves `problem`, which must be
/// [valid](Problem::validate).
pub fn check(problem: &Problem, allocation: &Allocation) -> Result<(), CheckError> {
    let code = AllocatedCode::new(problem, rules::effects(problem, allocation)?);
    code.propagate().map_err(|suspects| counterexample::explain(&code, &suspects))?;
    // Last, since a word that a source misses says more than the register it was copied from.
    bounds::check(problem, allocation)
}

/// What an edit or instruction does to one word.
#[derive(Clone, Copy)]
enum Effect {
    Read(Cell, Need),
    Copy {
        from: Cell,
        to: Cell,
    },
    Swap(Cell, Cell),
    Write(Cell, Word),
    Clobber(Cell),
    /// A write of the other size destroys it.
    Overlap(Cell),
}

/// The effects of a program in execution order, starting with the writes of its preloads.
struct Effects {
    list: Vec<Effect>,
    /// Where the effects of each instruction and its edits start, and where the last ones end.
    starts: Vec<usize>,
}

/// An allocated program.
struct AllocatedCode<'a> {
    problem: &'a Problem,
    effects: Effects,
    /// Each phi's position in its block, by word.
    phi_position: Vec<u32>,
}

/// Sources of which at least one reads the wrong thing.
type Suspects = Vec<OperandId>;

impl<'a> AllocatedCode<'a> {
    fn new(problem: &'a Problem, effects: Effects) -> Self {
        let mut phi_position = vec![0; problem.word_count()];
        for block in problem.blocks() {
            for (position, &phi) in problem.phis(block).iter().enumerate() {
                phi_position[problem.words(phi)[0].index()] = position as u32;
            }
        }
        Self { problem, effects, phi_position }
    }

    fn effects_of(&self, block: Block) -> Range<usize> {
        let (first, last) = (self.problem.first_inst(block), self.problem.terminator(block));
        self.effects.starts[first.index()]..self.effects.starts[last.index() + 1]
    }

    fn inst_of(&self, effect: usize) -> Inst {
        Inst::new(self.effects.starts.partition_point(|&start| start <= effect) - 1)
    }

    /// What `word`, at the start of `block`, is called at the end of `predecessor`.
    fn name_before(&self, word: Word, predecessor: Block, block: Block) -> Word {
        if self.problem.origin(word) != Origin::Phi(block) {
            return word;
        }
        let position = self.phi_position[word.index()] as usize;
        self.problem.words(self.problem.phi_sources(predecessor)[position])[0]
    }

    /// Sweeps over the blocks whose needs have grown, last first, until none has.
    fn propagate(&self) -> Result<(), Suspects> {
        let problem = self.problem;
        let mut at_end = vec![Needs::default(); problem.blocks().len()];
        let mut grown = vec![true; at_end.len()];
        while grown.contains(&true) {
            for block in problem.blocks().rev() {
                if !std::mem::take(&mut grown[block.index()]) {
                    continue;
                }
                let needs = self.at_start(block, at_end[block.index()].clone())?;
                for &predecessor in problem.predecessors(block) {
                    let mut needs = needs.clone();
                    if let Some(&phi) = problem.phis(block).first() {
                        let rename = |word| self.name_before(word, predecessor, block);
                        needs.rename_from(problem.words(phi)[0], rename);
                    }
                    grown[predecessor.index()] |= at_end[predecessor.index()].join(needs);
                }
            }
        }
        Ok(())
    }

    /// Takes the needs at a block's end to its start.
    fn at_start(&self, block: Block, mut needs: Needs) -> Result<Needs, Suspects> {
        for &effect in self.effects.list[self.effects_of(block)].iter().rev() {
            match effect {
                Effect::Read(cell, need) => self.add(&mut needs, cell, [need])?,
                Effect::Copy { from, to } => {
                    let moved = needs.take(to);
                    self.add(&mut needs, from, moved)?;
                }
                Effect::Swap(a, b) => {
                    let (of_a, of_b) = (needs.take(a), needs.take(b));
                    self.add(&mut needs, a, of_b)?;
                    self.add(&mut needs, b, of_a)?;
                }
                Effect::Write(cell, word) => {
                    fail_on(needs.take(cell).iter().find(|need| need.word != word))?;
                }
                Effect::Clobber(cell) | Effect::Overlap(cell) => fail_on(needs.take(cell).first())?,
            }
        }
        needs.trim();
        if block.index() == 0 {
            fail_on(needs.first())?;
        }
        Ok(needs)
    }

    /// Adds needs to a place. Only a phi can be another name for a word, so two other words in one
    /// place must fail somewhere; failing here keeps a wrong allocation from piling up needs.
    fn add(
        &self,
        needs: &mut Needs,
        place: Cell,
        added: impl IntoIterator<Item = Need>,
    ) -> Result<(), Suspects> {
        let is_plain = |need: &&Need| !matches!(self.problem.origin(need.word), Origin::Phi(_));
        for need in added {
            let all = needs.insert(place, need);
            if all.len() > 1 && all.iter().filter(is_plain).count() > 1 {
                return Err(all.iter().map(|need| need.source).collect());
            }
        }
        Ok(())
    }
}

fn fail_on(unmet: Option<&Need>) -> Result<(), Suspects> {
    unmet.map_or(Ok(()), |need| Err(vec![need.source]))
}
