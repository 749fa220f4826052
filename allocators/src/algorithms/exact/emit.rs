//! Turns a placement of the model's nodes into an allocation.

use super::model::{Delivery, Model, Transfer};
use crate::shared::edits::{ParallelCopy, Source};
use crate::{Allocation, Edit, Inst, Problem, Reg, RegSet, Slot, Word};

/// The allocation in which the nodes start at `bases`. Its tier index is left at 0.
pub(super) fn allocation(problem: &Problem, model: &Model, bases: &[Reg]) -> Allocation {
    let registers: Vec<_> = model.operands.iter().map(|&node| bases[node]).collect();
    let mut emitter =
        Emitter { bases, usable: model.file.editable, delivered: NOTHING, edits: Vec::new() };
    let mut transfers = model.transfers.iter().peekable();
    for block in problem.blocks() {
        emitter.delivered = NOTHING;
        for inst in problem.insts(block) {
            while let Some(transfer) = transfers.next_if(|transfer| transfer.before == inst) {
                emitter.carry_out(transfer);
            }
            emitter.forget(problem.clobbers(inst).copied().unwrap_or(RegSet::EMPTY));
            for result in problem.results(inst) {
                let width = problem.operand_words(result).len();
                emitter.forget(RegSet::span(registers[result.index()], width));
            }
        }
    }
    Allocation::new(0, registers, emitter.edits)
}

const NOTHING: [Word; Reg::LIMIT] = [Word::UNDEFINED; Reg::LIMIT];

struct Emitter<'a> {
    bases: &'a [Reg],
    usable: RegSet,
    /// By register: the word that this block has delivered there, if it is still there.
    delivered: [Word; Reg::LIMIT],
    edits: Vec<(Inst, Edit)>,
}

impl Emitter<'_> {
    fn carry_out(&mut self, transfer: &Transfer) {
        let mut copies = ParallelCopy::default();
        copies.keep(transfer.bystanders.iter().map(|cell| cell.register(self.bases)).collect());
        let mut filled = RegSet::EMPTY;
        for &Delivery { word, from, to } in &transfer.deliveries {
            let to = to.register(self.bases);
            if filled.contains(to) {
                continue;
            }
            filled.insert(to);
            match from {
                _ if self.delivered[to.index()] == word => copies.add(to, to),
                Some(from) => copies.add(from.register(self.bases), to),
                None => copies.add(Source::Constant(word), to),
            }
        }
        copies.sequence(self.usable, Slot(0), |edit| {
            // It may be a spare register, borrowed to open a cycle.
            if let Edit::Move { to, .. } = edit {
                self.delivered[to.index()] = Word::UNDEFINED;
            }
            self.edits.push((transfer.before, edit));
        });
        for delivery in &transfer.deliveries {
            self.delivered[delivery.to.register(self.bases).index()] = delivery.word;
        }
    }

    fn forget(&mut self, registers: RegSet) {
        registers.iter().for_each(|reg| self.delivered[reg.index()] = Word::UNDEFINED);
    }
}
