//! From a program in SSA form to its Problem, and from an Allocation to a program on registers.

mod adopt;
mod apply;
mod constants;
mod pose;
pub mod shared;

use std::collections::HashMap;

pub use adopt::{Adoption, adopt};
pub use apply::apply;
pub use pose::pose;
use rabench_allocators::{Problem, RegSet, Size, Tier, Value, Word};
use rabench_backend::Labels;

use self::constants::Stored;
use crate::ir3::{Block, Instruction, Kind, Operand, Program, Register};

/// A Problem, and what its answers are applied to.
pub struct Posed {
    pub problem: Problem,
    /// The instructions that the Problem has, in its order, except that the inputs are one there.
    /// Their [values](crate::ir3::Kind::Value) are its operands, sources first.
    skeleton: Program,
    /// What each result, phi and constant is in the program.
    origins: HashMap<Value, Operand>,
    /// What loads each constant.
    constants: HashMap<Word, Operand>,
    stored: Stored,
}

impl Posed {
    pub fn labels(&self) -> Labels {
        let name = |value| self.origins.get(&value).map(Operand::to_string).unwrap_or_default();
        let mut labels = Labels::new(&self.problem, name).with_registers(|number, size| {
            Operand::new(Kind::Register(Register(number.0.into())), size == Size::Half).to_string()
        });
        for group in self.skeleton.blocks.iter().flat_map(groups) {
            labels.push_inst(Vec::from_iter(group.iter().map(Instruction::to_string)).join("; "));
        }
        labels
    }
}

/// The instructions of a skeleton's block, by instruction of the Problem.
fn groups(block: &Block) -> impl Iterator<Item = &[Instruction]> {
    block.instructions.chunk_by(|a, b| a.opcode.is_input() && b.opcode.is_input())
}

/// Follows the last tier of occupancy with one that spills, or each of them if `for_occupancy`. A spill
/// needs a register for its address, so such a tier has one fewer.
pub fn with_spilling(tiers: &[(Tier, u32)], for_occupancy: bool) -> Vec<(Tier, u32)> {
    let mut all = Vec::new();
    for (index, &(Tier { allowed, .. }, threads)) in tiers.iter().enumerate() {
        all.push((Tier { allowed, may_spill: false }, threads));
        if for_occupancy || index + 1 == tiers.len() {
            all.push((
                Tier { allowed: RegSet::range(0..allowed.len() - 1), may_spill: true },
                threads,
            ));
        }
    }
    all
}
