//! Constant folding and algebra.
//!
//! Before: the program is valid. After: it is valid and computes the same, except that float
//! algebra may change rounding, the sign of a zero, and what becomes of NaN and infinities.
//! Instructions on constants, branches that go one way and phis with one source are gone. What a
//! rule bypasses is left for dead code elimination.
//!
//! Constants are folded by the simulator, so each opcode has one meaning. No rule moves a float
//! negation, `abs` or clamp into another kind of instruction: that is modifier propagation's job.

mod choice;
mod float;
mod integer;
mod subwords;
#[cfg(test)]
mod tests;
mod two_valued;

use super::operands::constant_bits as bits;
use super::rewrite::{Inst, Rewriter, Src, rewrite};
use super::simplify_control_flow;
use crate::ir::{Opcode, Operand, Program, Source};
use crate::sim::{self, Control, Environment, Inputs, Results, Word};

/// One walk finds all but what it learns along back edges, and each further one goes a loop deeper.
const MOST_WALKS: usize = 8;
/// Rules only ever simplify, so this bound is for safety.
const MOST_RULES_PER_INSTRUCTION: usize = 8;

pub fn fold(program: &mut Program) {
    let inputs = Inputs::new(0);
    for _ in 0..MOST_WALKS {
        let mut state = State {
            inputs: &inputs,
            is_boolean: Vec::new(),
            two_words: Vec::new(),
            has_cut: false,
        };
        let phis_changed = rewrite(program, |rewriter, inst| {
            Folder { rewriter, state: &mut state }.visit(inst);
        });
        if state.has_cut {
            simplify_control_flow(program, Inst::jump);
        } else if !phis_changed {
            break;
        }
    }
}

struct State<'a> {
    inputs: &'a Inputs,
    /// Whether a value is known to be zero or all ones. Those past the end are not.
    is_boolean: Vec<bool>,
    /// The two words that a value can be, where that is known.
    two_words: Vec<Option<[u32; 2]>>,
    has_cut: bool,
}

/// A rule returns a simpler instruction without results, or a [`copy`].
struct Folder<'a, 'b, 'c> {
    rewriter: &'a mut Rewriter<'b>,
    state: &'a mut State<'c>,
}

/// What a rule returns if the result is just `source`, which has no modifiers.
fn copy(source: Src) -> Inst {
    Inst::new(Opcode::MovI32, [], [source])
}

impl Folder<'_, '_, '_> {
    fn visit(&mut self, mut inst: Inst) {
        match (inst.opcode, &inst.sources[..]) {
            (Opcode::Phi, _) => return self.phi(inst),
            (Opcode::MovI32, [Source { operand: operand @ Operand::Constant(_), .. }]) => {
                return self.rewriter.replace(inst.results[0], *operand);
            }
            (Opcode::MovI32 | Opcode::CollectI32 | Opcode::SplitI32, _) => {
                return self.rewriter.keep(inst);
            }
            _ if !sim::is_exact(&inst) => return self.rewriter.keep(inst),
            _ if inst.results.is_empty() => return self.decision(inst),
            _ => {}
        }
        for _ in 0..MOST_RULES_PER_INSTRUCTION {
            let Some(simpler) = self.simplify(&inst) else { break };
            if simpler.opcode == Opcode::MovI32 {
                return self.rewriter.copy(inst.results[0], simpler.sources[0].operand);
            }
            inst = Inst { results: inst.results, ..simpler };
        }
        self.note_two_words(&inst);
        self.keep(inst);
    }

    fn simplify(&mut self, inst: &Inst) -> Option<Inst> {
        if let Some(bits) = self.constant_result(inst).or_else(|| self.same_either_way(inst)) {
            return Some(copy(Source::constant(bits)));
        }
        self.choice(inst)
            .or_else(|| self.float(inst))
            .or_else(|| self.integer(inst))
            .or_else(|| self.subwords(inst))
    }

    fn keep(&mut self, inst: Inst) {
        if self.gives_boolean(&inst) {
            let (table, index) = (&mut self.state.is_boolean, inst.results[0].index());
            table.resize(table.len().max(index + 1), false);
            table[index] = true;
        }
        self.rewriter.keep(inst);
    }

    /// Runs the exact instruction `inst`, if it reads only constants.
    fn evaluate(&self, inst: &Inst) -> Option<(Control, Results)> {
        let is_known =
            |source: &Src| matches!(source.operand, Operand::Constant(_) | Operand::Null);
        inst.sources.iter().all(is_known).then(|| {
            let (mut results, mut world) = (Results::new(), Environment::new(self.state.inputs));
            (sim::execute(inst, |_, _, _| Word::UNDEFINED, &mut world, &mut results), results)
        })
    }

    fn constant_result(&self, inst: &Inst) -> Option<u32> {
        self.evaluate(inst)?.1.first()?.bits()
    }

    /// Removes a phi that has one source besides itself. Any bits may as well be a constant's.
    fn phi(&mut self, phi: Inst) {
        let own = Operand::Variable(phi.results[0]);
        let operands = || phi.sources.iter().map(|source| source.operand).filter(|&op| op != own);
        let only = operands().find(|operand| !operand.is_undefined()).unwrap_or(Operand::DontCare);
        let is_variable = matches!(only, Operand::Variable(_));
        let is_trivial =
            operands().all(|other| other == only || (other.is_undefined() && !is_variable));
        // Only in a loop that has just become unreachable can the source be still to come.
        let is_defined = !is_variable || self.rewriter.definition(Source::new(only)).is_some();
        if is_trivial && is_defined && self.rewriter.is_one_word(only) {
            self.rewriter.replace(phi.results[0], only);
        } else {
            self.keep(phi);
        }
    }

    /// Visits a branch or discard.
    fn decision(&mut self, inst: Inst) {
        let block = &self.rewriter.program()[self.rewriter.block()];
        let is_fork = inst.opcode.is_branch() && block.successors.len() == 2;
        match self.evaluate(&inst).map(|(control, _)| control) {
            Some(Control::Next) if inst.opcode.is_discard() => {}
            Some(control) if is_fork => {
                self.rewriter.cut_edge(usize::from(control == Control::Branch));
                self.state.has_cut = true;
            }
            _ => {
                let direct = self.direct_decision(&inst);
                self.rewriter.keep(direct.unwrap_or(inst));
            }
        }
    }
}
