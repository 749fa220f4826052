//! The short way to a correct allocator: choose a register for each word, and leave the rest.

use crate::shared::analysis::{Liveness, Residency, Spiller};
use crate::shared::halves;
use crate::shared::walk::{Home, Plan, Task, Walker};
use crate::{Allocation, Block, Error, Features, OperandId, Problem, Reg, Tier, Word};

/// Turns a wish for each word's register into an allocation.
///
/// The wishes can be missing, collide or ignore constraints. Each word goes home if it can, and
/// otherwise its live range is split with moves or, as a last resort, spilled. So poor homes cost
/// edits, and never correctness. It handles all of [`Features::VERSION_2`].
#[derive(Clone, Debug, Default)]
pub struct Mender {
    walker: Walker,
    plan: WordHomes,
}

impl Mender {
    /// The allocation in `tier` that aims for `homes`, which is indexed by word. `residency` comes
    /// from `liveness` or from a [`Spiller`](crate::shared::analysis::Spiller). The tier index is
    /// left at 0.
    ///
    /// The home of a half is counted in halves. Where there are any, the room for each size is known
    /// only here, so the mender makes its own residency.
    ///
    /// # Errors
    ///
    /// [`Error::DoesNotFit`] if a bounded search finds no room for some instruction's operands
    /// beside the words that may not be spilled.
    pub fn mend(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        residency: Residency<'_>,
        tier: &Tier,
        homes: &[Option<Reg>],
    ) -> Result<Allocation, Error> {
        if problem.features().contains(Features::HALVES) {
            return halves::by_tier(problem, |part, _| self.mend_part(part, homes))(tier);
        }
        let home = |index: usize| homes.get(index).copied().flatten();
        // An operand wants to start where its first word with a home is at home.
        let base = |id| {
            let (operand, words) = (problem.operand(id), problem.operand_words(id));
            let wish = (0..).zip(words).find_map(|(component, word)| {
                home(word.index())?.0.checked_sub(component).map(Reg)
            });
            let bases = problem.legal_bases(operand, tier.allowed);
            operand.fixed.or(wish.filter(|&base| bases.contains(base)))
        };
        let WordHomes { operands, entries } = &mut self.plan;
        operands.clear();
        operands.extend((0..problem.operand_count()).map(OperandId::new).map(base));
        entries.clear();
        let words = 0..problem.word_count();
        entries.extend(words.map(|word| home(word).filter(|&reg| tier.allowed.contains(reg))));
        self.walker.walk(&Task { problem, liveness, residency, tier, plan: &self.plan })
    }

    fn mend_part(&mut self, part: &Problem, homes: &[Option<Reg>]) -> Result<Allocation, Error> {
        let (liveness, tier, mut spiller) =
            (Liveness::new(part), &part.tiers()[0], Spiller::default());
        let residency = match tier.may_spill && liveness.exceeds(part, tier) {
            true => spiller.plan(part, &liveness, tier.allowed),
            false => liveness.residency(),
        };
        self.mend(part, &liveness, residency, tier, homes)
    }
}

/// The caller's homes, less those that the walk could not use: outside the tier, or misaligned.
#[derive(Clone, Debug, Default)]
struct WordHomes {
    operands: Vec<Option<Reg>>,
    /// By word.
    entries: Vec<Option<Reg>>,
}

impl Plan for WordHomes {
    fn operand(&self, operand: OperandId) -> Home {
        Home { register: self.operands[operand.index()], firm: false }
    }

    fn entries(&self, _: Block) -> impl Fn(Word, usize) -> Home {
        |word, _| Home { register: self.entries[word.index()], firm: true }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::{Operand, ProblemBuilder, RegSet, check, first_tier_that_fits, random};

    fn mend(problem: &Problem, homes: &[Option<Reg>]) -> Result<Allocation, Error> {
        let (liveness, mut mender) = (Liveness::new(problem), Mender::default());
        first_tier_that_fits(problem, |tier| {
            mender.mend(problem, &liveness, liveness.residency(), tier, homes)
        })
    }

    #[test]
    fn any_homes_give_a_correct_allocation() {
        for seed in 0..600 {
            let features = [Features::NONE, Features::VERSION_2][seed as usize % 2];
            let (problem, mut rng) =
                (random::solvable_with(seed, features), ChaCha8Rng::seed_from_u64(seed));
            let highest = [3, 63, 255][seed as usize % 3];
            let home = |_| rng.random_bool(0.8).then(|| Reg(rng.random_range(0..=highest)));
            let homes: Vec<_> = (0..problem.word_count()).map(home).collect();
            let allocation = mend(&problem, &homes).unwrap_or_else(|e| panic!("seed {seed}: {e}"));
            check(&problem, &allocation).unwrap_or_else(|e| panic!("seed {seed}: {e}"));
        }
    }

    #[test]
    fn a_preload_outside_the_tier_leaves_it_before_a_loop_that_gathers_it() {
        let text = include_str!("../../tests/found/preload-gathered-in-loop.problem.json");
        let problem = serde_json::from_str(text).unwrap();
        check(&problem, &mend(&problem, &[16, 17, 18].map(|reg| Some(Reg(reg)))).unwrap()).unwrap();
    }

    #[test]
    fn good_homes_are_kept() {
        let tier = Tier { allowed: RegSet::range(0..8), may_spill: false };
        let mut builder = ProblemBuilder::new(&[tier]);
        builder.block(0);
        let operands = [2, 1].map(|width| Operand::new(builder.result(width)));
        builder.inst(&[], &operands);
        builder.branch(&operands, &[]);
        let allocation = mend(&builder.finish(), &[5, 6, 2].map(|reg| Some(Reg(reg))));
        assert_eq!(allocation, Ok(Allocation::new(0, [5, 2, 5, 2].map(Reg).into(), Vec::new())));
    }
}
