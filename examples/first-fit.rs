//! First fit: each value takes the first registers that are free where it is defined.
//!
//! The allocator only wishes for a home for each word. `Mender` adds whatever moves, spills and
//! fills make those wishes correct, so a change to `choose` can cost copies but cannot break code.

use std::process::ExitCode;

use rabench::allocators::analysis::{Liveness, Residency, Spiller};
use rabench::allocators::{
    Allocation, Allocator, Entry, Error, Mender, OperandId, Origin, Problem, Reg, RegSet, Registry,
    first_tier_that_fits,
};

fn main() -> ExitCode {
    let entry = Entry::new("first-fit", "Takes the first registers that are free", |options| {
        Ok(FirstFit { from_top: options.choice("from", &[("bottom", false), ("top", true)])? })
    });
    let entry = entry.option("from", "bottom", "Which end of the register file to fill first");
    rabench::main(&Registry::builtin().with(entry))
}

struct FirstFit {
    from_top: bool,
}

impl Allocator for FirstFit {
    fn allocate(&mut self, problem: &Problem) -> Result<Allocation, Error> {
        let liveness = Liveness::new(problem);
        let (mut spiller, mut mender) = (Spiller::default(), Mender::default());
        first_tier_that_fits(problem, |tier| {
            // Which words are meant to be in registers where.
            let residency = if tier.may_spill && liveness.peak_pressure() > tier.allowed.len() {
                spiller.plan(problem, &liveness, tier.allowed)
            } else {
                liveness.residency()
            };
            let homes = self.homes(problem, residency, tier.allowed);
            mender.mend(problem, &liveness, residency, tier, &homes)
        })
    }
}

impl FirstFit {
    /// The heuristic: which of the `candidates` a value starts at.
    fn choose(&self, candidates: RegSet) -> Option<Reg> {
        if self.from_top { candidates.last() } else { candidates.first() }
    }

    /// A register for each word. Dominators come first, so a word is met first at its definition.
    fn homes(&self, problem: &Problem, residency: Residency, allowed: RegSet) -> Vec<Option<Reg>> {
        let mut homes = vec![None; problem.word_count()];
        for block in problem.blocks() {
            let entering = residency.at_entry(block);
            let mut taken: RegSet =
                entering.iter().filter_map(|word| homes[word.index()]).collect();
            for &word in entering {
                let home = match problem.origin(word) {
                    Origin::Preload(reg) => Some(reg),
                    _ => homes[word.index()].or_else(|| self.choose(allowed - taken)),
                };
                homes[word.index()] = home;
                taken |= home.into_iter().collect();
            }
            for inst in problem.insts(block) {
                for source in problem.sources(inst) {
                    taken = taken - released(problem, residency, source, &homes);
                }
                for result in problem.results(inst) {
                    let (operand, words) = (problem.operand(result), problem.operand_words(result));
                    let candidates = (allowed - taken).bases(words.len(), operand.align.into());
                    if let Some(base) = operand.fixed.or_else(|| self.choose(candidates)) {
                        for (component, word) in words.iter().enumerate() {
                            homes[word.index()] = Some(base.plus(component));
                        }
                        taken |= RegSet::span(base, words.len());
                    }
                }
                for result in problem.results(inst) {
                    taken = taken - released(problem, residency, result, &homes);
                }
            }
        }
        homes
    }
}

/// The homes of the words that need no register after this operand's instruction.
fn released(
    problem: &Problem,
    residency: Residency,
    operand: OperandId,
    homes: &[Option<Reg>],
) -> RegSet {
    let mask = residency.released(operand);
    let words = problem.operand_words(operand).iter().enumerate();
    words
        .filter(|(component, word)| word.is_defined() && mask >> component & 1 != 0)
        .filter_map(|(_, word)| homes[word.index()])
        .collect()
}
