//! Checks finished code on all paths.
//!
//! It shares with the scheduler the facts about single instructions, and no analysis.

mod hazards;
mod order;

use rabench_backend::dataflow::checking::require;
use rabench_mali_ir::ir::BlockId;

use super::Scheduled;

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
    #[error("a register is read inside a delay slot")]
    DelaySlot,
    #[error("(ss) is missing")]
    Ss,
    #[error("(sy) is missing")]
    Sy,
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
    hazards::check(&code.listing)
}
