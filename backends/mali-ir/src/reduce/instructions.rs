//! Steps that remove instructions, phis among them, and give their readers something else.

use super::Sites;
use crate::ir::{Instruction, Opcode, Operand, Program, Source, Value};

/// What to read in place of each value whose definition is deleted.
pub(super) struct StandIns(Vec<Option<Operand<Value>>>);

impl StandIns {
    pub fn new(program: &Program) -> Self {
        Self(vec![None; program.value_count()])
    }

    pub fn set(&mut self, value: Value, stand_in: Operand<Value>) {
        // Resolving it first keeps the chains free of cycles, which phis could close.
        let stand_in = self.resolve(stand_in);
        let is_itself = stand_in == Operand::Variable(value);
        self.0[value.index()] = Some(if is_itself { Operand::Constant(0) } else { stand_in });
    }

    fn resolve(&self, mut operand: Operand<Value>) -> Operand<Value> {
        while let Operand::Variable(value) = operand
            && let Some(stand_in) = self.0[value.index()]
        {
            operand = stand_in;
        }
        operand
    }

    /// Rewrites every source.
    pub fn apply(&self, program: &mut Program) {
        for source in program.instructions_mut().flat_map(|inst| &mut inst.sources) {
            source.operand = self.resolve(source.operand);
        }
    }
}

/// Deletes instructions. Their readers read zero.
pub(super) fn delete(program: &mut Program, sites: &mut Sites) {
    delete_for(program, sites, |_| Operand::Constant(0));
}

/// Deletes instructions. Their readers read uniforms, for failures that zeros would hide.
pub(super) fn delete_for_uniforms(program: &mut Program, sites: &mut Sites) {
    const SLOTS: usize = 16;
    delete_for(program, sites, |value| Operand::Uniform {
        slot: (value.index() / 2 % SLOTS) as u16,
        high: value.index() % 2 == 1,
    });
}

fn delete_for(program: &mut Program, sites: &mut Sites, stand_in: fn(Value) -> Operand<Value>) {
    // A vector can only be read from a value, so one that is still read must stay defined.
    let mut is_read_whole = vec![false; program.value_count()];
    let mut is_doomed = Vec::new();
    for inst in program.instructions() {
        let doomed = inst.target.is_none() && sites.take();
        is_doomed.push(doomed);
        for (index, source) in inst.sources.iter().enumerate().filter(|_| !doomed) {
            if let Some(value) = source.variable() {
                is_read_whole[value.index()] |=
                    inst.opcode == Opcode::SplitI32 || inst.source_width(index) > 1;
            }
        }
    }
    let (mut stand_ins, mut is_doomed) = (StandIns::new(program), is_doomed.into_iter());
    for id in program.block_ids() {
        for inst in std::mem::take(&mut program[id].instructions) {
            if is_doomed.next() == Some(false) {
                program[id].instructions.push(inst);
                continue;
            }
            for &result in &inst.results {
                if is_read_whole[result.index()] {
                    let words = vec![Source::new(stand_in(result)); program.width(result)];
                    let collect = Instruction::new(Opcode::CollectI32, [result], words);
                    program[id].instructions.push(collect);
                } else {
                    stand_ins.set(result, stand_in(result));
                }
            }
        }
    }
    stand_ins.apply(program);
}

/// Deletes instructions. Their readers read the value that was number `READ` among those that the
/// instruction read, so that value lives on and the pressure stays.
pub(super) fn bypass<const READ: usize>(program: &mut Program, sites: &mut Sites) {
    let mut stand_ins = StandIns::new(program);
    for id in program.block_ids() {
        let mut instructions = std::mem::take(&mut program[id].instructions);
        instructions.retain(|inst| {
            let Some(value) = inst.variables_read().nth(READ) else { return true };
            let fits = |&result: &Value| program.width(result) <= program.width(value);
            let goes = !inst.results.is_empty() && inst.results.iter().all(fits) && sites.take();
            for &result in inst.results.iter().filter(|_| goes) {
                stand_ins.set(result, Operand::Variable(value));
            }
            !goes
        });
        program[id].instructions = instructions;
    }
    stand_ins.apply(program);
}
