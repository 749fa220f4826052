//! Removes the blocks and jumps that control flow does not need.
//!
//! Before: the program is valid, except that a block with one successor may lack its jump. After:
//! it is valid and computes the same. Unreachable blocks are gone. So are empty blocks and the
//! seams between blocks that always run together, unless a branch needs them to fall through to.
//! Blocks keep their order, and edges may have become critical.

use super::rewrite::drop_unreachable;
use crate::ir::{BlockId, Instruction, Opcode, Program, Value};

/// `jump` makes the target's unconditional jump.
pub fn simplify_control_flow(program: &mut Program, jump: impl Fn(BlockId) -> Instruction<Value>) {
    for block in &mut program.blocks {
        if block.jumps() {
            block.instructions.pop();
        }
    }
    drop_unreachable(program);
    // Removing a block can make neighbours of two that had to stay apart.
    let mut count = usize::MAX;
    while program.blocks.len() < count {
        count = program.blocks.len();
        bypass_empty_blocks(program);
        drop_unreachable(program);
        merge_chains(program);
        drop_unreachable(program);
    }
    for id in program.block_ids() {
        if let [next] = program[id].successors[..]
            && next.index() != id.index() + 1
        {
            program[id].instructions.push(jump(next));
        }
    }
}

/// Leads the edges into each empty block on to its successor, which leaves the block unreachable.
fn bypass_empty_blocks(program: &mut Program) {
    // The nearest later block that stays.
    let mut following = None;
    for id in program.block_ids().rev() {
        let block = &program[id];
        let can_skip_to = |next: BlockId| {
            block.predecessors.iter().all(|&from| match program[from].successors[..] {
                [taken, fallen] if fallen == id => taken != next && following == Some(next),
                [_, fallen] => fallen != next,
                _ => from != id,
            })
        };
        match block.successors[..] {
            [next]
                if id != BlockId::ENTRY && block.instructions.is_empty() && can_skip_to(next) =>
            {
                bypass(program, id, next);
            }
            _ => following = Some(id),
        }
    }
}

fn bypass(program: &mut Program, empty: BlockId, next: BlockId) {
    let predecessors = std::mem::take(&mut program[empty]).predecessors;
    for &from in &predecessors {
        program.rename_successors(from, |to| if to == empty { next } else { to });
    }
    let (edge, block) = (program.edge_index(empty, next), &mut program[next]);
    block.predecessors[edge] = predecessors[0];
    block.predecessors.extend_from_slice(&predecessors[1..]);
    let phis = block.phis().len();
    for phi in &mut block.instructions[..phis] {
        phi.sources.resize(block.predecessors.len(), phi.sources[edge]);
    }
}

/// Appends to each block those that always run after it, which leaves them unreachable.
fn merge_chains(program: &mut Program) {
    let mut is_merged = vec![false; program.blocks.len()];
    for id in program.block_ids() {
        let mut following = id.index() + 1;
        while let [next] = program[id].successors[..] {
            while is_merged.get(following) == Some(&true) {
                following += 1;
            }
            let loses_fall_through =
                program[next].successors.len() > 1 && next.index() != following;
            if program[next].predecessors.len() > 1 || loses_fall_through {
                break;
            }
            merge(program, id, next);
            is_merged[next.index()] = true;
        }
    }
}

fn merge(program: &mut Program, first: BlockId, second: BlockId) {
    let mut block = std::mem::take(&mut program[second]);
    for phi in block.instructions.iter_mut().take_while(|inst| inst.opcode == Opcode::Phi) {
        phi.opcode = Opcode::MovI32;
    }
    for &next in &block.successors {
        let edge = program.edge_index(second, next);
        program[next].predecessors[edge] = first;
    }
    program[first].instructions.append(&mut block.instructions);
    program[first].successors = block.successors;
}
