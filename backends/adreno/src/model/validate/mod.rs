//! Checks finished code on all paths.
//!
//! It shares with the scheduler the facts about single instructions, and no analysis.

mod order;

use rabench_backend::dataflow::checking::{on_every_path, require};
use rabench_mali_ir::backend::linear::Line;
use rabench_mali_ir::ir::BlockId;

use super::{Note, Scheduled, isa};
use crate::rules::check::{File, Hazard};
use crate::rules::{Shape, Waits};

/// A rule that code can break.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Rule {
    #[error("a register is outside the file")]
    RegisterFile,
    #[error("the block does not hold each instruction of its input once")]
    EachOnce,
    #[error("a computed index does not come from a0")]
    Address,
    #[error("a register holds another value than in the input")]
    RegisterOrder,
    #[error("an access or effect has passed another")]
    MemoryOrder,
    #[error("a branch does not end its block")]
    BranchLast,
    #[error(transparent)]
    Hazard(Hazard),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{block}{}: {rule}", line.map(|line| format!(", instruction {line}")).unwrap_or_default())]
pub(super) struct Violation {
    block: BlockId,
    /// The instruction's place in the block, if one is to blame.
    line: Option<usize>,
    pub rule: Rule,
}

pub(super) fn validate(code: &Scheduled) -> Result<(), Violation> {
    for (index, (block, input)) in code.listing.blocks.iter().zip(&code.input).enumerate() {
        let blame = |(line, rule)| Violation { block: BlockId::new(index), line, rule };
        order::check(&block.lines, &input.instructions).map_err(blame)?;
    }
    let check = |block: usize, file: &mut File| {
        code.listing.blocks[block].lines.iter().enumerate().try_for_each(|(place, line)| {
            let (block, line, stepped) = (BlockId::new(block), Some(place), step(file, line));
            stepped.map_err(|hazard| Violation { block, line, rule: Rule::Hazard(hazard) })
        })
    };
    on_every_path(code.listing.blocks.len(), |block| code.listing.successors(block), check)
}

fn step(file: &mut File, Line { inst, note }: &Line<Note>) -> Result<(), Hazard> {
    let Note { nops, mut waits, .. } = *note;
    if nops > 0 {
        let carried = Waits { ss: std::mem::take(&mut waits.ss), sy: false };
        file.step(&Shape { repeat: nops - 1, ..Shape::default() }, carried)?;
    }
    file.step(&isa::shape(inst), waits)
}
