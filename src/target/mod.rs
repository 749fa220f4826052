//! The machines that programs are compiled for.
//!
//! A [`Target`] states its rules through small hooks. Posing and applying are written once, over
//! those hooks, and compiled for each target.

mod apply;
mod bifrost;
mod dataflow;
mod pose;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::RangeInclusive;

pub(crate) use apply::Allocated;
pub(crate) use pose::Posed;

use self::bifrost::{Bifrost, Version};
use crate::allocators::{Allocation, Operand, Reg, RegSet, Tier};
use crate::ir::{
    BlockId, Instruction, Loops, Opcode, Program, Registers, Segment, Source, Stage, Value,
};
use crate::results::Metric;
use crate::sim::Effects;
use crate::sim::machine::{Fault, Launch, Tally};

/// The targets that a user can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum TargetName {
    /// Arm Mali-G52 (Bifrost v7): 64 registers, and twice the threads within 32
    Bifrost,
    /// Arm Mali-G72 (Bifrost v6): 64 registers
    BifrostV6,
}

impl TargetName {
    /// The sizes to which its register file can be cut down.
    pub fn budgets(self) -> RangeInclusive<u32> {
        let budgets = match self {
            Self::Bifrost | Self::BifrostV6 => bifrost::BUDGETS,
        };
        *budgets.start() as u32..=*budgets.end() as u32
    }

    /// The target, with its register file cut down to `budget` if there is one.
    pub fn build(self, budget: Option<u32>) -> Result<Box<dyn Target>, TargetError> {
        Ok(match self {
            Self::Bifrost => Box::new(Bifrost::new(Version::V7, budget)?),
            Self::BifrostV6 => Box::new(Bifrost::new(Version::V6, budget)?),
        })
    }
}

/// Why a target cannot take a program or a setting.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct TargetError(String);

/// A machine's rules, in the order in which a compilation needs them.
pub(crate) trait Target: Sync {
    /// Rewrites the instructions that the machine cannot encode.
    fn legalise(&self, program: &mut Program) -> Result<(), TargetError>;

    /// An unconditional jump.
    fn jump(&self, to: BlockId) -> Instruction<Value>;

    /// The levels of occupancy, best first.
    fn tiers(&self, stage: Stage) -> Vec<Tier>;

    /// `operand` with the constraints on source `index` of `inst`.
    fn constrain_source(
        &self,
        stage: Stage,
        inst: &Instruction<Value>,
        index: usize,
        operand: Operand,
    ) -> Operand;

    /// `operand` with the constraints on result `index` of `inst`. A tie counts only the sources
    /// that are variables.
    fn constrain_result(
        &self,
        stage: Stage,
        inst: &Instruction<Value>,
        index: usize,
        operand: Operand,
    ) -> Operand;

    /// The registers that `inst` destroys, if any.
    fn clobbers(&self, stage: Stage, inst: &Instruction<Value>) -> Option<RegSet>;

    /// Completes an instruction that names a register somewhere other than in an operand.
    fn encode_registers(&self, _inst: &mut Instruction<Registers>) {}

    /// `to ^= with`. Three of these swap two registers.
    fn xor(&self, to: Reg, with: Reg) -> Instruction<Registers>;

    /// Loads a constant or uniform word.
    fn load_constant(&self, to: Reg, constant: Source<Registers>) -> Instruction<Registers>;

    /// Stores 1 to 4 registers at a thread-local byte address.
    fn spill(&self, from: Registers, address: u32) -> Instruction<Registers>;

    /// Loads 1 to 4 registers from a thread-local byte address.
    fn fill(&self, to: Registers, address: u32) -> Instruction<Registers>;

    /// Orders and synchronises a program on registers.
    fn schedule(&self, program: Allocated) -> Result<Box<dyn Code>, TargetError>;

    /// Poses the program's Problem. No target overrides this: as a provided method it is compiled
    /// with each target's hooks inlined.
    fn pose(&self, prepared: &Prepared, posed: &mut Posed) {
        pose::pose(self, prepared, posed);
    }

    /// Puts the program on the registers of a checked `allocation`. Provided, like `pose`.
    fn apply(&self, prepared: &Prepared, posed: &Posed, allocation: &Allocation) -> Allocated {
        apply::apply(self, prepared, posed, allocation)
    }
}

/// A finished program. It displays as its final listing.
pub(crate) trait Code: fmt::Display {
    /// Checks it against the machine's rules, sharing no decision with the scheduler.
    fn validate(&self) -> Result<(), TargetError>;

    /// What the target counts of it, in the order in which its driver prints them.
    fn metrics(&self) -> Vec<(Metric, f64)>;

    /// Runs it with the machine's timing, and adds what it executes to `tally`.
    fn run(&self, launch: Launch, tally: &mut Tally) -> Result<Effects, Fault>;
}

/// Where spill slots start, in bytes, in a program that has thread-local data of its own. A listing
/// does not say how large that is, so the slots keep well clear of it.
const SPILLS_ABOVE_LOCAL_DATA: u32 = 1 << 24;

/// A legal program in normal layout, with what posing needs to know about it.
#[derive(Debug)]
pub(crate) struct Prepared {
    program: Program,
    tiers: Vec<Tier>,
    loops: Loops,
    /// The thread-local address of spill slot 0.
    spill_base: u32,
}

impl Prepared {
    pub fn new(program: Program, target: &dyn Target) -> Self {
        debug_assert!(program.has_normal_layout(), "a Problem has the program's blocks");
        let has_local_data =
            program.instructions().any(|inst| inst.modifiers.contains(Segment::ThreadLocal));
        Self {
            tiers: target.tiers(program.stage),
            loops: Loops::new(&program.blocks),
            spill_base: if has_local_data { SPILLS_ABOVE_LOCAL_DATA } else { 0 },
            program,
        }
    }

    pub fn spill_base(&self) -> u32 {
        self.spill_base
    }

    pub fn loop_count(&self) -> usize {
        self.loops.count()
    }
}

/// Whether `opcode` only gives new names to words, and so is no instruction of a Problem.
#[inline]
fn is_identity(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::Phi | Opcode::CollectI32 | Opcode::SplitI32 | Opcode::MovI32)
}
