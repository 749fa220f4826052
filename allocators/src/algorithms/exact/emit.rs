//! Turns a placement of the model's nodes into an allocation.
//!
//! Before: bases that meet every constraint. So the copies of one point write no register that a live
//! word needs, and only their order is left to find. After: at most one move for each affinity that is
//! not met, unless copies form a cycle.

use super::model::{CopyPoint, Model, WordCopy};
use crate::shared::edits::{ParallelCopy, Source};
use crate::{Allocation, Edit, Inst, Problem, Reg, RegSet, Slot, Word};

/// The allocation in which the nodes start at `bases`. Its tier index is left at 0.
pub(super) fn allocation(problem: &Problem, model: &Model, bases: &[Reg]) -> Allocation {
    let registers: Vec<_> = model.operands.iter().map(|&node| bases[node]).collect();
    let mut emitter =
        Emitter { bases, usable: model.file.editable, copied: NOTHING, edits: Vec::new() };
    let mut copy_points = model.copy_points.iter().peekable();
    for block in problem.blocks() {
        emitter.copied = NOTHING;
        for inst in problem.insts(block) {
            while let Some(point) = copy_points.next_if(|point| point.before == inst) {
                emitter.carry_out(point);
            }
            emitter.forget(problem.clobbers(inst).copied().unwrap_or(RegSet::EMPTY));
            for result in problem.results(inst) {
                let width = problem.operand_words(result).len();
                emitter.forget(RegSet::span(registers[result.index()], width));
            }
        }
    }
    debug_assert!(copy_points.next().is_none(), "copy points are in execution order");
    Allocation::new(0, registers, emitter.edits)
}

const NOTHING: [Word; Reg::LIMIT] = [Word::UNDEFINED; Reg::LIMIT];

struct Emitter<'a> {
    bases: &'a [Reg],
    usable: RegSet,
    /// By register: the word that this block has copied there, if it is still there.
    copied: [Word; Reg::LIMIT],
    edits: Vec<(Inst, Edit)>,
}

impl Emitter<'_> {
    fn carry_out(&mut self, point: &CopyPoint) {
        let mut copies = ParallelCopy::default();
        copies.keep(
            point.live_through.iter().map(|node_reg| node_reg.register(self.bases)).collect(),
        );
        let mut filled = RegSet::EMPTY;
        for &WordCopy { word, from, to } in &point.word_copies {
            let to = to.register(self.bases);
            // Two copies into one register are of one word, or a constraint would forbid it.
            if filled.contains(to) {
                continue;
            }
            filled.insert(to);
            match from {
                _ if self.copied[to.index()] == word => copies.add(to, to),
                Some(from) => copies.add(from.register(self.bases), to),
                None => copies.add(Source::Constant(word), to),
            }
        }
        copies.sequence(self.usable, Slot(0), |edit| {
            // It may be a spare register, borrowed to open a cycle.
            if let Edit::Move { to, .. } = edit {
                self.copied[to.index()] = Word::UNDEFINED;
            }
            self.edits.push((point.before, edit));
        });
        for copy in &point.word_copies {
            self.copied[copy.to.register(self.bases).index()] = copy.word;
        }
    }

    fn forget(&mut self, registers: RegSet) {
        registers.iter().for_each(|reg| self.copied[reg.index()] = Word::UNDEFINED);
    }
}
