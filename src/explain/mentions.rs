//! Which values each row of the program is about, so that the page can follow one.

use std::collections::{BTreeMap, BTreeSet};

use rabench_allocators::{Block, Edit, Inst, Origin, Value, Word};

use super::picture::Row;
use super::{Answer, Subject};

/// Each value is a [definition](rabench_backend::Labels::definition), and is listed once.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Mentions {
    pub defined: Vec<Value>,
    /// What an instruction reads, or an edit carries.
    pub used: Vec<Value>,
    /// What a recomputation reads.
    pub read_again: Vec<Value>,
}

impl Subject {
    /// A constant has none.
    pub(super) fn defining_row(&self, value: Value) -> Option<Row> {
        match self.problem.origin(self.problem.words(value)[0]) {
            Origin::Result(inst) => Some(Row::Inst(inst)),
            Origin::Phi(block) => Some(Row::Header(block)),
            Origin::Preload(_) => Some(Row::Header(Block::new(0))),
            Origin::Constant => None,
        }
    }

    /// The phis of a block, or the preloads of the first.
    pub(super) fn arrivals(&self, block: Block) -> Vec<Value> {
        let preloads = self.problem.preloads().iter().filter(|_| block.index() == 0);
        preloads.map(|it| it.0).chain(self.problem.phis(block).iter().copied()).collect()
    }

    pub(super) fn mentions(&self, answers: &[&Answer], row: Row) -> Mentions {
        let problem = &self.problem;
        let sources = |inst: Inst| problem.sources(inst).flat_map(|id| problem.operand_words(id));
        match row {
            Row::Header(block) => Mentions { defined: self.arrivals(block), ..Mentions::default() },
            Row::Inst(inst) => {
                let block = problem.block_of(inst);
                let given =
                    problem.phi_sources(block).iter().filter(|_| problem.terminator(block) == inst);
                let results = problem.results(inst).flat_map(|id| problem.operand_words(id));
                Mentions {
                    defined: self.values(results),
                    used: self.values(sources(inst).chain(given.flat_map(|&it| problem.words(it)))),
                    read_again: Vec::new(),
                }
            }
            Row::Edit { side, position } => {
                let (trace, edit) =
                    (&answers[side].trace, answers[side].allocation.edits[position].1);
                let mut words: Vec<_> = trace.cargo[position].iter().flatten().copied().collect();
                if matches!(edit, Edit::Spill { .. }) {
                    add_heirs(&mut words, &trace.heirs);
                }
                let read_again =
                    self.values(problem.repeated_by(edit).into_iter().flat_map(sources));
                Mentions { defined: Vec::new(), used: self.values(&words), read_again }
            }
        }
    }

    fn values<'a>(&self, words: impl IntoIterator<Item = &'a Word>) -> Vec<Value> {
        let (words, mut seen) = (words.into_iter().filter(|it| it.is_defined()), BTreeSet::new());
        words.map(|&word| self.labels.definition(word)).filter(|&it| seen.insert(it)).collect()
    }
}

/// A spill also stores the phis that later take its slot over.
fn add_heirs(words: &mut Vec<Word>, heirs: &BTreeMap<Word, BTreeSet<Word>>) {
    let (mut seen, mut next) = (BTreeSet::from_iter(words.iter().copied()), 0);
    while let Some(word) = words.get(next) {
        words.extend(heirs.get(word).into_iter().flatten().filter(|&&heir| seen.insert(heir)));
        next += 1;
    }
}
