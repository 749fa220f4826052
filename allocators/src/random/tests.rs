use std::collections::BTreeMap;

use super::*;
use crate::analysis::Dominators;
use crate::{Block, Inst, Operand, OperandId, Origin, Word};

#[test]
fn problems_are_valid_and_repeatable() {
    for seed in 0..500 {
        for generate in [solvable, unsolvable] {
            let problem = generate(seed);
            assert_eq!(problem.validate(), Ok(()), "seed {seed}\n{problem}");
            assert_eq!(problem, generate(seed));
        }
    }
}

type Shapes = Vec<(&'static str, bool)>;

fn shapes_of_block(problem: &Problem, liveness: &Liveness, block: Block) -> Shapes {
    let word = |&value| problem.words(value)[0];
    let sources: Vec<Word> = problem.phi_sources(block).iter().map(word).collect();
    let target = problem.successors(block).first().copied().unwrap_or(block);
    let phis: Vec<Word> = problem.phis(target).iter().map(word).collect();
    let pairs = || sources.iter().zip(&phis);
    let swaps = pairs().any(|(a, b)| a != b && pairs().any(|pair| pair == (b, a)));
    let is_full = liveness.live_in(target).len() == problem.tiers()[0].allowed.len();
    let dominators = Dominators::of(problem);
    let is_constant = |&w: &Word| w.is_defined() && problem.origin(w) == Origin::Constant;
    vec![
        ("nested loop", problem.loop_depth(block) > 1),
        (
            "irreducible loop",
            target < block && !dominators.dominates(target.index(), block.index()),
        ),
        ("phi swap in a full file", swaps && is_full),
        ("undefined phi source", sources.contains(&Word::UNDEFINED)),
        ("constant phi source", sources.iter().any(is_constant)),
    ]
}

fn shapes_of_operand(problem: &Problem, liveness: &Liveness, inst: Inst, id: OperandId) -> Shapes {
    let Operand { value, fixed, align, tied, .. } = problem.operand(id);
    let (words, ending) = (problem.words(value), liveness.ending(id).count_ones() as usize);
    let is_result = problem.results(inst).any(|result| result == id);
    let source = problem.source_tied_to(inst, id);
    let width_of = |id| problem.width(problem.operand(id).value);
    let file = problem.tiers()[problem.tiers().len() - 1].allowed;
    let repeats = |(n, word): (usize, &Word)| word.is_defined() && words[..n].contains(word);
    let is_live = |other| liveness.ending(other) == 0;
    vec![
        ("width 16", words.len() == 16),
        ("word twice in a vector", words.iter().enumerate().any(repeats)),
        ("undefined component", words.len() > 1 && words.contains(&Word::UNDEFINED)),
        ("partly dead vector", is_result && (1..words.len()).contains(&ending)),
        (
            "dead result beside a live one",
            is_result && ending == words.len() && problem.results(inst).any(is_live),
        ),
        ("fixed outside the file", fixed.is_some_and(|reg| !file.contains(reg))),
        (
            "wide, aligned, tied and fixed",
            words.len() > 1 && align > 1 && tied.is_some() && fixed.is_some(),
        ),
        ("tied source that lives on", source.is_some_and(is_live)),
        ("tie of different widths", source.is_some_and(|source| width_of(source) != words.len())),
        ("live across a clobber", !is_result && ending == 0 && problem.clobbers(inst).is_some()),
    ]
}

#[test]
fn every_hard_shape_occurs() {
    let mut seen = BTreeMap::new();
    for problem in (0..600).map(solvable) {
        let liveness = Liveness::new(&problem);
        let file = problem.tiers()[0].allowed;
        let mut shapes = vec![
            ("pressure at the limit", file.len() == liveness.peak_pressure()),
            ("split file", (file - (file << 1)).len() > 1),
            ("more than 64 registers", file.len() > 64),
            ("the last register", file.contains(Reg(u8::MAX))),
            ("preloads", !problem.preloads().is_empty()),
        ];
        for block in problem.blocks() {
            shapes.extend(shapes_of_block(&problem, &liveness, block));
            for inst in problem.insts(block) {
                for id in problem.sources(inst).chain(problem.results(inst)) {
                    shapes.extend(shapes_of_operand(&problem, &liveness, inst, id));
                }
            }
        }
        shapes.into_iter().for_each(|(name, occurs)| *seen.entry(name).or_default() |= occurs);
    }
    seen.retain(|_, occurs: &mut bool| !*occurs);
    assert!(seen.is_empty(), "never generated: {:?}", seen.keys());
}
