//! A residency of a user's own making.

use super::residency::release_at;
use super::{BlockSets, Liveness, Residency};
use crate::{Block, Inst, Problem, Word};

/// Says by hand which words leave their registers where, in place of the
/// [`Spiller`](super::Spiller).
///
/// [`Mender`](crate::Mender) makes a correct allocation of any result. It evicts more where the
/// pressure is still too high, and spares the fill of a word whose register nothing has taken.
#[derive(Clone, Debug)]
pub struct ResidencyBuilder<'a> {
    problem: &'a Problem,
    liveness: &'a Liveness,
    entries: BlockSets,
    released: Vec<u64>,
}

impl<'a> ResidencyBuilder<'a> {
    /// Starts with nothing spilled. `liveness` is that of `problem`.
    pub fn new(problem: &'a Problem, liveness: &'a Liveness) -> Self {
        let Residency { entries, released, .. } = liveness.residency();
        Self { problem, liveness, entries: entries.clone(), released: released.to_vec() }
    }

    /// Makes `word` give up its register after `inst`. Returns false, and changes nothing, unless
    /// `inst` reads or writes it.
    ///
    /// It is filled at its next read, or on the way into a join that it does not
    /// [enter in memory](Self::enter_in_memory).
    pub fn release(&mut self, inst: Inst, word: Word) -> bool {
        inst.index() < self.problem.inst_count()
            && word.is_defined()
            && release_at(self.problem, &mut self.released, inst, word)
    }

    /// Makes `block` expect `word` in no register. Returns false, and changes nothing, unless the
    /// word is live at the start of the block.
    pub fn enter_in_memory(&mut self, block: Block, word: Word) -> bool {
        let is_live = self.liveness.residency().enters(block, word);
        if is_live {
            self.entries.remove_from(&self.liveness.columns, block, word);
        }
        is_live
    }

    /// The residency so far.
    pub fn residency(&self) -> Residency<'_> {
        Residency { entries: &self.entries, released: &self.released, ..self.liveness.residency() }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::testing::{builder, define, finish, read};
    use crate::{Edit, Features, Mender, check, first_tier_that_fits, random};

    #[test]
    fn any_residency_gives_a_correct_allocation() {
        // With halves, the mender makes its own.
        let features = [Features::NONE, Features::VERSION_2 - Features::HALVES];
        let mut solved = 0;
        for seed in 0..3000 {
            let problem = &random::solvable_with(seed, features[seed as usize % 2]);
            let (liveness, mut rng) = (Liveness::new(problem), ChaCha8Rng::seed_from_u64(seed));
            let [releasing, entering] =
                [(); 2].map(|()| [0.0, 0.1, 0.5, 1.0][rng.random_range(0..4)]);
            let mut own = ResidencyBuilder::new(problem, &liveness);
            for block in problem.blocks() {
                for &word in liveness.live_in(block) {
                    assert!(!rng.random_bool(entering) || own.enter_in_memory(block, word));
                }
                for inst in problem.insts(block) {
                    let operands = problem.sources(inst).chain(problem.results(inst));
                    let words = operands.flat_map(|id| problem.operand_words(id));
                    for &word in words.filter(|_| rng.random_bool(releasing)) {
                        assert_eq!(own.release(inst, word), word.is_defined());
                    }
                }
            }
            let home = |_| rng.random_bool(0.5).then(|| crate::Reg(rng.random_range(0..16)));
            let homes: Vec<_> = (0..problem.word_count()).map(home).collect();
            match first_tier_that_fits(problem, |tier| {
                Mender::default().mend(problem, &liveness, own.residency(), tier, &homes)
            }) {
                Ok(allocation) => {
                    check(problem, &allocation).unwrap_or_else(|e| panic!("seed {seed}: {e}"));
                    solved += 1;
                }
                Err(e) => assert!(problem.tiers().iter().all(|it| !it.may_spill), "{seed}: {e}"),
            }
        }
        assert!(solved > 2000, "{solved}");
    }

    #[test]
    fn the_word_that_is_named_is_the_one_that_is_filled() {
        let mut b = builder(2);
        let [soon, late] = [define(&mut b), define(&mut b)];
        b.jump(Block(1), []);
        b.block(0);
        define(&mut b);
        [soon, late].into_iter().for_each(|value| read(&mut b, &[value]));
        let problem = &finish(b);
        let (liveness, tier) = (Liveness::new(problem), &problem.tiers()[0]);
        let fills = |own: &ResidencyBuilder| -> Vec<_> {
            let found = Mender::default().mend(problem, &liveness, own.residency(), tier, &[]);
            let edits = found.unwrap().edits.into_iter();
            edits.filter(|it| matches!(it.1, Edit::Fill { .. })).map(|it| it.0.0).collect()
        };
        let mut own = ResidencyBuilder::new(problem, &liveness);
        for (place, word) in [(0, Word(1)), (0, Word(99)), (99, Word(0)), (1, Word(2))] {
            assert!(!own.release(Inst(place), word) && !own.enter_in_memory(Block(place), word));
        }
        assert_eq!(fills(&own), [5]);

        let mut releasing = own.clone();
        assert!(releasing.release(Inst(0), Word(0)));
        assert_eq!(fills(&releasing), [4]);

        assert_eq!(own.residency().at_entry(Block(1)), [Word(0), Word(1)]);
        assert!(own.enter_in_memory(Block(1), Word(0)));
        assert_eq!(own.residency().at_entry(Block(1)), [Word(1)]);
        assert_eq!(fills(&own), [4]);
    }
}
