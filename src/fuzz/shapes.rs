//! Asserts that the cases have the shapes that break allocators, by looking for each in what an
//! allocator is given.

use std::collections::BTreeMap;

use rabench_allocators::analysis::Liveness;
use rabench_allocators::{
    Block, Edit, IdentityKind, Inst, Operand, OperandId, Origin, Problem, RegSet, Registry, Word,
};

use super::tests::{budgets, posed};
use super::*;

const CASES: u64 = 1500;
/// Each shape must be in so many of them, so that a short run meets it in several settings.
const LEAST: usize = 3;

type Shapes = Vec<(&'static str, bool)>;

/// In how many cases each shape occurs.
#[derive(Default)]
struct Census(BTreeMap<&'static str, usize>);

impl Census {
    fn add_case(&mut self, mut shapes: Shapes) {
        shapes.sort();
        shapes.dedup();
        shapes
            .into_iter()
            .for_each(|(name, occurs)| *self.0.entry(name).or_default() += usize::from(occurs));
    }

    fn lacking(&self) -> Vec<&str> {
        self.0.iter().filter(|&(_, &count)| count < LEAST).map(|(&name, _)| name).collect()
    }
}

struct Inspector<'a> {
    problem: &'a Problem,
    liveness: Liveness,
    /// The registers of the last tier.
    file: RegSet,
}

fn of_problem(problem: &Problem) -> Shapes {
    let file = problem.tiers()[problem.tiers().len() - 1].allowed;
    let inspector = Inspector { problem, liveness: Liveness::new(problem), file };
    let mut shapes = vec![
        ("pressure exactly at the limit", inspector.liveness.peak_pressure() == file.len()),
        ("pressure one over the limit", inspector.liveness.peak_pressure() == file.len() + 1),
    ];
    shapes.extend(inspector.collects());
    for block in problem.blocks() {
        shapes.extend(inspector.block(block));
        // Backwards, to know the words that are live across each instruction.
        let mut live: Vec<_> = inspector.liveness.live_out(problem, block).collect();
        for inst in problem.insts(block).rev() {
            live.retain(|word| !inspector.words_of(problem.results(inst)).contains(word));
            shapes.extend(inspector.inst(inst, &live));
            live.extend(inspector.words_of(problem.sources(inst)));
        }
    }
    shapes
}

impl Inspector<'_> {
    fn words(&self, id: OperandId) -> &[Word] {
        self.problem.words(self.problem.operand(id).value)
    }

    fn words_of(&self, ids: impl Iterator<Item = OperandId>) -> Vec<Word> {
        ids.flat_map(|id| self.words(id)).copied().filter(|word| word.is_defined()).collect()
    }

    /// The vector that an instruction wrote `word` in, if any.
    fn home(&self, word: Word) -> Option<&[Word]> {
        let Origin::Result(inst) = self.problem.origin(word) else { return None };
        let mut results = self.problem.results(inst).map(|id| self.words(id));
        results.find(|words| words.len() > 1 && words.contains(&word))
    }

    fn collects(&self) -> Shapes {
        let collects =
            self.problem.identities().filter(|identity| identity.kind == IdentityKind::Collect);
        let (mut shapes, mut earlier) = (Vec::new(), Vec::new());
        for vector in collects.map(|collect| self.problem.words(collect.result)) {
            let is_variable =
                |&word: &Word| word.is_defined() && self.problem.origin(word) != Origin::Constant;
            let words: Vec<_> = vector.iter().copied().filter(is_variable).collect();
            let is_regrouped = |&word| self.home(word).is_some_and(|home| home != vector);
            shapes.extend([
                (
                    "value twice in one collect",
                    (1..words.len()).any(|n| words[..n].contains(&words[n])),
                ),
                ("value in two collects", words.iter().any(|word| earlier.contains(word))),
                (
                    "vector split and collected again",
                    words.len() > 1 && words.iter().all(is_regrouped),
                ),
            ]);
            earlier.extend(words);
        }
        shapes
    }

    fn block(&self, block: Block) -> Shapes {
        let problem = self.problem;
        let &[next] = problem.successors(block) else { return Vec::new() };
        let word = |&value| problem.words(value)[0];
        let phis: Vec<_> = problem.phis(next).iter().map(word).collect();
        let source = |&phi: &usize| {
            let source = word(&problem.phi_sources(block)[phi]);
            phis.iter().position(|&other| other == source)
        };
        let cycle = |phi| {
            std::iter::successors(source(&phi), source).take(phis.len()).position(|p| p == phi)
        };
        let cycles: Vec<_> = (0..phis.len()).filter_map(cycle).map(|steps| steps + 1).collect();
        let is_full = self.liveness.live_in(next).len() == self.file.len();
        vec![
            ("phi swap with no free register", is_full && cycles.contains(&2)),
            (
                "phi rotation with no free register",
                is_full && cycles.iter().any(|&length| length > 2),
            ),
            ("nested loop", problem.loop_depth(block) > 1),
        ]
    }

    fn inst(&self, inst: Inst, across: &[Word]) -> Shapes {
        let problem = self.problem;
        let operands =
            || problem.sources(inst).chain(problem.results(inst)).map(|id| problem.operand(id));
        let live_words =
            |id| self.words(id).len() - self.liveness.wide_ending(id).count_ones() as usize;
        let results = || problem.results(inst);
        let tied =
            results().filter_map(|id| problem.sources(inst).nth(problem.operand(id).tied?.into()));
        let is_wide = |operand: Operand| problem.width(operand.value) > 1;
        let is_mixed = operands().any(|operand| operand.tied.is_some() && is_wide(operand))
            && operands().any(|operand| operand.align > 1)
            && operands().any(|operand| operand.fixed.is_some());
        // There are registers enough, but no run of them while the preloads stay where they came.
        let preloads = across.iter().filter_map(|&word| match problem.origin(word) {
            Origin::Preload(reg) => Some(reg),
            _ => None,
        });
        let preloads: RegSet = preloads.collect();
        let (free, outside) = (self.file - preloads, preloads - self.file);
        let has_no_run = |id| {
            problem.operand(id).fixed.is_none() && free.bases(self.words(id).len(), 1).is_empty()
        };
        let fits = self.liveness.pressure(inst) <= self.file.len() + outside.len();
        vec![
            (
                "partly dead vector",
                results().any(|id| (1..self.words(id).len()).contains(&live_words(id))),
            ),
            (
                "two results, one dead",
                results().any(|id| live_words(id) == 0) && results().any(|id| live_words(id) > 0),
            ),
            (
                "tied source that lives on",
                self.words_of(tied).iter().any(|word| across.contains(word)),
            ),
            (
                "wide fixed operand",
                operands().any(|operand| operand.fixed.is_some() && is_wide(operand)),
            ),
            ("value live across a clobber", problem.clobbers(inst).is_some() && !across.is_empty()),
            ("vector that fits only after moves", fits && results().any(has_no_run)),
            (MIXED, is_mixed),
        ]
    }
}

/// Bifrost has no aligned operand.
const MIXED: &str = "wide, aligned, tied and fixed operands together";

/// Whether `lcra` has to move a vector to or from memory inside a loop.
fn spills_a_vector_in_a_loop(problem: &Problem) -> bool {
    let mut lcra = Registry::builtin().resolve("lcra").unwrap().instantiate().unwrap();
    let edits = lcra.allocate(problem).map_or(Vec::new(), |allocation| allocation.edits);
    edits.iter().any(|&(inst, edit)| {
        matches!(edit, Edit::Spill { words: 2.., .. })
            && problem.loop_depth(problem.block_of(inst)) > 0
    })
}

#[test]
fn every_shape_occurs() {
    let (budgets, mut programs, mut problems) = (budgets(), Census::default(), Census::default());
    for case in (0..CASES).map(|seed| Case::draw(&budgets, seed)) {
        let front = posed(&case.program);
        let spills = ("vector spilled inside a loop", spills_a_vector_in_a_loop(front.problem()));
        programs.add_case([of_problem(front.problem()), vec![spills]].concat());
        problems.add_case(match case.is_solvable {
            true => of_problem(posed(&case.problem).problem()),
            false => vec![("no solution", true)],
        });
    }
    assert_eq!(programs.lacking(), [MIXED], "{:#?}", programs.0);
    for shape in [MIXED, "no solution"] {
        assert!(problems.0[shape] >= LEAST, "{shape}");
    }
}
