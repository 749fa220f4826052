//! Rewrites that every target's legalisation needs.

use smallvec::SmallVec;

use crate::ir::{BlockId, Instruction, Operand, Program, Source, Value};

/// Replaces each branch that has one successor by `jump`: whatever it reads is beside the point.
pub fn jump_where_one_way(program: &mut Program, jump: impl Fn(BlockId) -> Instruction<Value>) {
    for block in &mut program.blocks {
        if let [next] = block.successors[..]
            && let Some(branch) = block.instructions.last_mut()
            && branch.opcode.is_branch()
        {
            *branch = jump(next);
        }
    }
}

/// Sends the `excess` sources of each instruction through a `MOV`.
pub fn load_sources(
    program: &mut Program,
    excess: impl Fn(&Instruction<Value>) -> SmallVec<[usize; 4]>,
) {
    for id in program.block_ids() {
        if program[id].instructions.iter().all(|inst| excess(inst).is_empty()) {
            continue;
        }
        for mut inst in std::mem::take(&mut program[id].instructions) {
            for index in excess(&inst) {
                let (source, copy) = (&mut inst.sources[index], program.new_value(1));
                program[id].instructions.push(Instruction::mov(copy, Source::new(source.operand)));
                source.operand = Operand::Variable(copy);
            }
            program[id].instructions.push(inst);
        }
    }
}
