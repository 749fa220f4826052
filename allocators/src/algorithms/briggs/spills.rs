//! Which live ranges are spilled, and what is left of them in registers.

use log::trace;

use super::graph::InterferenceGraph;
use super::groups::CoalescedNodes;
use super::select::Colouring;
use crate::shared::analysis::{BlockSets, Liveness, Residency, release_at};
use crate::{Inst, OperandId, Problem, Word};

/// A stretch for which a word can do without its register.
#[derive(Clone, Copy, Debug)]
pub(super) enum Cut {
    /// From the start of each block to its first read there.
    Entries(Word),
    /// From this access, the last of its block, to the block's end.
    Exit(Word, Inst),
    /// From this access to the next read in the same block.
    Gap(Word, Inst),
}

/// The cuts that have been made so far. None is undone.
pub(super) struct Spills {
    /// By word: whether it is stored, or would be if it were not a constant.
    is_spilled: Vec<bool>,
    entries: BlockSets,
    /// By operand: the components that the walk may overwrite afterwards.
    released: Vec<u64>,
    /// The same without the constants whose live ranges go on. The walk finds those left over.
    ending: Vec<u64>,
}

impl Spills {
    pub fn new(problem: &Problem, liveness: &Liveness) -> Self {
        let operands = || (0..problem.operand_count()).map(OperandId::new);
        let ending = |id| liveness.wide_ending(id) & !liveness.reread_constants(id);
        Self {
            is_spilled: vec![false; problem.word_count()],
            entries: liveness.live_in.clone(),
            released: operands().map(|id| liveness.wide_ending(id)).collect(),
            ending: operands().map(ending).collect(),
        }
    }

    pub fn residency<'a>(&'a self, liveness: &'a Liveness) -> Residency<'a> {
        Residency { entries: &self.entries, released: &self.released, ..liveness.residency() }
    }

    pub fn is_spilled(&self, word: Word) -> bool {
        self.is_spilled[word.index()]
    }

    /// The components of an operand whose live ranges end at its instruction, as a bit mask.
    pub fn ending(&self, operand: OperandId) -> u64 {
        self.ending[operand.index()]
    }

    pub fn apply(&mut self, problem: &Problem, liveness: &Liveness, cuts: &[Cut]) {
        for &cut in cuts {
            match cut {
                Cut::Entries(word) => trace!("{word} is spilled: it enters no block in a register"),
                Cut::Exit(word, inst) => {
                    trace!("{word} is spilled from {inst} to the end of its block")
                }
                Cut::Gap(word, inst) => trace!("{word} is spilled from {inst} to its next read"),
            }
            let (Cut::Entries(word) | Cut::Exit(word, _) | Cut::Gap(word, _)) = cut;
            if !std::mem::replace(&mut self.is_spilled[word.index()], true) {
                self.entries.remove_word(&liveness.columns, word);
            }
            let (Cut::Exit(_, inst) | Cut::Gap(_, inst)) = cut else { continue };
            release_at(problem, &mut self.released, inst, word);
            release_at(problem, &mut self.ending, inst, word);
        }
    }
}

/// Spill cost over degree, in fixed point: a cheap range that is in the way of many has the least.
pub(super) fn spill_price(cost: u64, degree: u64) -> u64 {
    cost.saturating_mul(1 << 16) / (degree + 1)
}

/// The cuts that spill every uncoloured group.
///
/// A range that crosses blocks is at first cut only between them, which leaves one load in a block.
/// Each piece is a node of the next round, and is cut between its reads if it fails in turn.
pub(super) fn cuts_for(
    graph: &InterferenceGraph,
    groups: &CoalescedNodes,
    colouring: &Colouring,
) -> Vec<Cut> {
    let mut cuts = Vec::new();
    for &group in &colouring.failures {
        let nodes = groups.vregs(group).filter_map(|(vreg, _)| {
            Some(&graph.nodes[graph.node_of[vreg.index()]])
                .filter(|node| node.vregs.start == vreg.0)
        });
        let all = nodes.flat_map(|node| &node.cuts);
        let between_blocks = all.clone().filter(|cut| !matches!(cut, Cut::Gap(..)));
        match between_blocks.clone().next() {
            Some(_) => cuts.extend(between_blocks),
            None => cuts.extend(all),
        }
    }
    cuts
}
