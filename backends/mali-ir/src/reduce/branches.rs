//! Steps that remove edges, and with them blocks, loops and the sources of phis.

use super::Sites;
use crate::ir::{Instruction, Program};
use crate::passes::simplify_control_flow;

pub(super) fn simplify(program: &mut Program) {
    simplify_control_flow(program, Instruction::jump);
}

/// Makes branches always go to successor number `KEPT`.
pub(super) fn fold<const KEPT: usize>(program: &mut Program, sites: &mut Sites) {
    for id in program.block_ids() {
        if program[id].successors.len() == 2 && sites.take() {
            program.remove_edge(id, 1 - KEPT);
            program[id].instructions.pop();
        }
    }
    simplify(program);
}

/// Ends the program at blocks that would go on. At a loop's end, that leaves one iteration.
pub(super) fn stop_early(program: &mut Program, sites: &mut Sites) {
    for id in program.block_ids() {
        if !program[id].successors.is_empty() && sites.take() {
            program[id].instructions.pop_if(|last| last.opcode.is_branch());
            for index in (0..program[id].successors.len()).rev() {
                program.remove_edge(id, index);
            }
        }
    }
    simplify(program);
}

/// Whether no path leads from some block to an end of the program.
pub(super) fn has_dead_end(program: &Program) -> bool {
    let mut ends = vec![false; program.blocks.len()];
    let mut stack: Vec<_> =
        program.block_ids().filter(|&id| program[id].successors.is_empty()).collect();
    while let Some(id) = stack.pop() {
        if !std::mem::replace(&mut ends[id.index()], true) {
            stack.extend(&program[id].predecessors);
        }
    }
    ends.contains(&false)
}
