//! Checks that a thread goes from block to block as it does in the input.

use rabench_backend::dataflow::checking::require;
use smallvec::{SmallVec, smallvec};

use super::{Rule, Violation, blame};
use crate::code::{Code, is_exit_after_kill, polarity};
use crate::ir3::{Instruction, Opcode};

/// Where a thread goes if its block's condition holds, and where if not.
type Successors = SmallVec<[usize; 2]>;

/// Returns the successors of each block.
pub(super) fn check(code: &Code) -> Result<Vec<Successors>, Violation> {
    // By block of the input: the first from there on that does more than jump forwards.
    let mut landings: Vec<_> = (0..code.input.blocks.len()).collect();
    for (index, block) in code.input.blocks.iter().enumerate().rev() {
        if let ([only], [next]) = (&block.instructions[..], &block.successors[..])
            && only.opcode == Opcode::Jump
            && next.index() > index
        {
            landings[index] = landings[next.index()];
        }
    }
    let landing = |block: usize| code.origins.get(block).map(|origin| landings[origin.index()]);
    require(
        code.origins.first().is_some_and(|entry| entry.index() == 0),
        blame(0, None, Rule::Edges),
    )?;
    let check = |block: usize| {
        let wanted = code.input.blocks[code.origins[block].index()].successors.iter();
        let wanted = wanted.map(|to| Some(landings[to.index()]));
        let found =
            successors(code, block).filter(|found| found.iter().map(|&to| landing(to)).eq(wanted));
        found.ok_or_else(|| blame(block, None, Rule::Edges))
    };
    (0..code.program.blocks.len()).map(check).collect()
}

/// The terminators that end `block`. `None` if it has one elsewhere.
fn branches(code: &Code, block: usize) -> Option<SmallVec<[&Instruction; 2]>> {
    let all = &code.program.blocks.get(block)?.instructions;
    let places = (0..all.len()).filter(|&place| !is_exit_after_kill(all, place));
    let tail: SmallVec<[&Instruction; 2]> =
        places.map(|at| &all[at]).skip_while(|it| !it.is_terminator()).collect();
    tail.iter().all(|inst| inst.is_terminator()).then_some(tail)
}

/// Where a block with no condition leads.
fn onward(code: &Code, block: usize) -> Option<usize> {
    match branches(code, block)?.last() {
        Some(jump) if jump.opcode == Opcode::Jump => Some(jump.target?.index()),
        _ => Some(block + 1),
    }
}

fn successors(code: &Code, block: usize) -> Option<Successors> {
    let input = &code.input.blocks[code.origins[block].index()];
    let (terminator, branches) = (input.instructions.last()?, branches(code, block)?);
    let opcodes: SmallVec<[_; 2]> = branches.iter().map(|branch| branch.opcode).collect();
    let ends_predication = |arm: usize| {
        let arm = code.program.blocks.get(arm).map_or(&[][..], |arm| &arm.instructions);
        let is_idle = |inst: &&Instruction| matches!(inst.opcode, Opcode::Jump | Opcode::Nop);
        arm.iter().rfind(|inst| !is_idle(inst)).is_some_and(|last| last.opcode == Opcode::Prede)
    };
    let reads_the_same = |branch: &Instruction| {
        branch.sources.iter().map(|it| it.kind).eq(terminator.sources.iter().map(|it| it.kind))
    };
    let is_kept = opcodes.first() == Some(&terminator.opcode) && reads_the_same(branches[0]);
    match (terminator.opcode, input.successors.len()) {
        (_, 0) => is_kept.then(Successors::new),
        // The threads that are masked in one arm pass through it.
        (Opcode::Predt | Opcode::Predf, 2) => is_kept.then(|| smallvec![block + 1, block + 2]),
        (Opcode::Predt | Opcode::Predf, _) if is_kept => {
            ends_predication(block + 1).then_some(smallvec![onward(code, block + 1)?])
        }
        (Opcode::Predt | Opcode::Predf, _) => {
            (opcodes.is_empty() && ends_predication(block)).then(|| smallvec![block + 1])
        }
        (Opcode::Shpe, _) => is_kept.then_some(smallvec![onward(code, block)?]),
        (_, 1) => {
            matches!(opcodes[..], [] | [Opcode::Jump]).then_some(smallvec![onward(code, block)?])
        }
        _ => {
            let destination = |holds| {
                for branch in &branches {
                    if branch.opcode == Opcode::Jump
                        || polarity(branch, terminator).filter(|_| reads_the_same(branch))? == holds
                    {
                        return Some(branch.target?.index());
                    }
                }
                Some(block + 1)
            };
            [true, false].into_iter().map(destination).collect()
        }
    }
}
