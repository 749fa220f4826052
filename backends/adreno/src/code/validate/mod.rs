//! Checks finished code against its input, on all paths.
//!
//! It shares with the passes the facts about single instructions, and no analysis. In particular
//! it finds the edges from the branches, and not from the blocks' lists.

mod edges;
mod order;

use rabench_backend::cfg::BlockId;
use rabench_backend::dataflow::checking::{on_every_path, require};

use super::Code;
use super::shape::{shape, span, waits};
use crate::ir3::{Category, Instruction, Kind, Opcode};
use crate::rules::Waits;
use crate::rules::check::{File, Hazard};

/// A rule that code can break.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rule {
    #[error("an operand is not in a register file")]
    RegisterFile,
    #[error("the instruction cannot be encoded")]
    Encoding,
    #[error("the block does not hold each instruction of its input once")]
    EachOnce,
    #[error("a register holds another value than in the input")]
    RegisterOrder,
    #[error("an access or effect has passed another")]
    MemoryOrder,
    #[error("the branches do not lead where the input's edges do")]
    Edges,
    #[error(transparent)]
    Hazard(Hazard),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{block}{}: {rule}", line.as_ref().map(|line| format!(", `{line}`")).unwrap_or_default())]
pub struct Violation {
    block: BlockId,
    /// The instruction to blame, if there is one.
    line: Option<String>,
    pub rule: Rule,
}

fn blame(block: usize, inst: Option<&Instruction>, rule: Rule) -> Violation {
    Violation { block: BlockId::new(block), line: inst.map(Instruction::to_string), rule }
}

impl Code {
    pub fn validate(&self) -> Result<(), Violation> {
        let blocks = &self.program.blocks;
        for (index, block) in blocks.iter().enumerate() {
            for inst in &block.instructions {
                check_encoding(inst).map_err(|rule| blame(index, Some(inst), rule))?;
            }
            order::check(self, index)?;
        }
        let successors = edges::check(self)?;
        let check = |block: usize, file: &mut File| {
            blocks[block].instructions.iter().try_for_each(|inst| {
                let stepped = file.step(&shape(inst, self.program.stage), waits(inst));
                file.idle(inst.nops);
                stepped.map_err(|hazard| blame(block, Some(inst), Rule::Hazard(hazard)))
            })
        };
        on_every_path(blocks.len(), |block| successors[block].iter().copied(), check)
    }
}

fn check_encoding(inst: &Instruction) -> Result<(), Rule> {
    for operand in inst.operands() {
        let is_value = matches!(operand.kind, Kind::Value { .. });
        require(
            !is_value && span(operand).is_none_or(|span| span.is_in_file()),
            Rule::RegisterFile,
        )?;
    }
    let category = inst.opcode.category();
    let max_repeat = match category {
        _ if inst.opcode == Opcode::Nop => 5,
        Category::Move | Category::Alu2 | Category::Alu3 | Category::Special => 3,
        _ => 0,
    };
    let folds = matches!(category, Category::Alu2 | Category::Alu3) && inst.repeat == 0;
    require(inst.repeat <= max_repeat && inst.nops <= if folds { 3 } else { 0 }, Rule::Encoding)?;
    // What is set up at launch is not encoded at all, and so cannot wait.
    let is_launch = inst.opcode.is_input() && waits(inst) == Waits::NONE;
    require(category != Category::Meta || is_launch, Rule::Encoding)
}
