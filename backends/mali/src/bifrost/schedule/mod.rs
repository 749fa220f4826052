//! Packs instructions on registers into tuples and clauses, and makes the clauses wait for the
//! messages that they depend on.
//!
//! Before: every variable is in registers, no phi, collect or split is left, and each instruction
//! on its own reads no more uniforms and constants than a tuple can.
//! After: the schedule computes what the blocks did, and keeps every rule of `validate`.
//!
//! The choices are those of Mesa 22.3's list scheduler, so that an allocation costs here what it
//! would cost there. Time and memory are linear in the number of instructions.

mod constants;
mod demands;
mod list;
mod pack;
mod print;
mod ready;
mod scoreboard;
mod statistics;
#[cfg(test)]
mod tests;
mod timed;

use std::borrow::Cow;

use rabench_allocators::{Reg, RegSet};
use rabench_backend::dataflow;
use rabench_mali_ir::ir::{Block, BlockId, Instruction, Opcode, Registers, Stage};

pub use self::constants::Fetch;
use self::demands::Demands;
use super::isa::{self, Version};

/// A program as Bifrost runs it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schedule {
    /// The stage that it runs in.
    pub stage: Stage,
    /// The architecture that it is for.
    pub version: Version,
    /// Its blocks, in the order in which they are laid out.
    pub blocks: Vec<ScheduledBlock>,
}

/// A block, and the clauses that run its instructions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScheduledBlock {
    /// The block as it was before scheduling.
    pub input: Block<Registers>,
    /// Its clauses, in order.
    pub clauses: Vec<Clause>,
}

/// Tuples that run without interruption, once the clause's waits are over.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Clause {
    /// One to eight tuples, in order.
    pub tuples: Vec<Tuple>,
    /// Its 64-bit constants. Each tuple reads from at most one.
    pub constants: Vec<[Constant; 2]>,
    /// The scoreboard slot that its message signals on completion; 0 if it sends none.
    pub slot: u8,
    /// Bit n is set if it starts only after everything that signals slot n has completed.
    pub waits: u8,
    /// Whether it starts only after all pending messages have read their staging sources.
    pub staging_barrier: bool,
}

/// Two instructions that issue together. The FMA slot runs first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tuple {
    /// What the FMA slot holds.
    pub fma: Slot,
    /// What the ADD slot holds.
    pub add: Slot,
    /// The results that take a write port to the register file. Staging results aside, any other
    /// result is gone after the next tuple of the clause, which can take it by passthrough.
    pub write_back: RegSet,
}

/// What half of a tuple holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Slot {
    /// Nothing.
    #[default]
    Empty,
    /// The instruction with this index in the block's input.
    Input(u32),
    /// The first half of the ADD slot's instruction, which is encoded as two.
    FirstHalf,
    /// A move of this register to itself, which lets the next tuple read it without a port.
    Relay(Reg),
    /// A `NOP` that is there so that its clause exists.
    Nop,
}

/// One word of a clause's constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constant {
    /// These bits.
    Bits(u32),
    /// The distance to the target of the clause's branch.
    BranchOffset,
}

impl ScheduledBlock {
    /// The instruction that `slot` runs. One that fills its tuple runs in the ADD slot.
    #[inline]
    pub fn instruction(&self, slot: Slot) -> Option<Cow<'_, Instruction<Registers>>> {
        match slot {
            Slot::Empty | Slot::FirstHalf => None,
            Slot::Input(index) => self.input.instructions.get(index as usize).map(Cow::Borrowed),
            Slot::Relay(reg) => {
                let reg = Registers::one(reg);
                Some(Cow::Owned(Instruction::mov(reg, reg.into())))
            }
            Slot::Nop => Some(Cow::Owned(Instruction::new(Opcode::Nop, [], []))),
        }
    }

    /// The instruction that takes the place of the one message of `clause`.
    pub fn message(&self, clause: &Clause) -> Option<&Instruction<Registers>> {
        clause.tuples.iter().find_map(|tuple| match tuple.add {
            Slot::Input(index) => {
                self.input.instructions.get(index as usize).filter(|i| isa::is_message(i.opcode))
            }
            _ => None,
        })
    }
}

impl Schedule {
    /// All its clauses, in the order in which they are laid out.
    pub fn clauses(&self) -> impl DoubleEndedIterator<Item = &Clause> {
        self.blocks.iter().flat_map(|block| &block.clauses)
    }
}

/// An instruction that no tuple can hold, even alone.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{block}: `{instruction}` cannot be scheduled: {cause}")]
pub struct ScheduleError {
    block: BlockId,
    instruction: String,
    cause: &'static str,
}

/// Schedules `blocks`, a whole program.
pub fn schedule(
    blocks: Vec<Block<Registers>>,
    stage: Stage,
    version: Version,
) -> Result<Schedule, ScheduleError> {
    let demands = (blocks.iter().enumerate())
        .map(|(index, block)| block_demands(BlockId::new(index), block, stage))
        .collect::<Result<Vec<_>, _>>()?;
    let live_out = dataflow::backward(
        blocks.len(),
        |block| blocks[block].predecessors.iter().map(|from| from.index()),
        |block, live| demands[block].iter().rev().for_each(|inst| *live = inst.live_before(*live)),
    );
    let mut ready = ready::Ready::default();
    let blocks = (blocks.into_iter().zip(&demands).zip(live_out))
        .map(|((input, demands), live)| ScheduledBlock {
            input,
            clauses: pack::block(demands, live, &mut ready),
        })
        .collect();
    let mut schedule = Schedule { stage, version, blocks };
    scoreboard::assign(&mut schedule, &demands);
    Ok(schedule)
}

fn block_demands(
    id: BlockId,
    block: &Block<Registers>,
    stage: Stage,
) -> Result<Vec<Demands>, ScheduleError> {
    let mut demands = Vec::with_capacity(block.instructions.len());
    for inst in &block.instructions {
        let refuse = |cause| ScheduleError { block: id, instruction: inst.to_string(), cause };
        demands.push(Demands::of(inst, stage).map_err(refuse)?);
    }
    Ok(demands)
}
