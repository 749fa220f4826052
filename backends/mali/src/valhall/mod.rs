//! Arm's Valhall architecture: Mali-G57.

mod constants;
mod flow;
mod isa;
mod last_use;
mod legalise;
mod machine;
mod scoreboard;
mod select;
mod statistics;
#[cfg(test)]
mod tests;
mod uniforms;
mod validate;

use std::fmt;

use rabench_allocators::{Allocation, Edit, Operand, Reg, RegSet, Tier};
use rabench_backend::Metric;
use rabench_mali_ir::backend::linear::{self, Annotates};
use rabench_mali_ir::backend::{Allocated, Code, Target, TargetError, slot_load, slot_store};
use rabench_mali_ir::ir::{
    self, BlockId, Field, Instruction, Isa, Opcode, Program, Registers, Source, Special, Stage,
    Swizzle, Value,
};
use rabench_mali_ir::sim::Effects;
use rabench_mali_ir::sim::machine::{Fault, Launch, Tally};

use self::isa::{Flow, Slot};
use crate::common;

pub struct Valhall {
    budget: usize,
}

impl Valhall {
    pub fn new(budget: usize) -> Self {
        Self { budget }
    }
}

#[inline]
fn aligned(operand: Operand, width: usize) -> Operand {
    if width > 1 { operand.aligned_to(2) } else { operand }
}

impl Target for Valhall {
    fn isa(&self) -> Isa {
        Isa::Valhall
    }

    fn register_count(&self) -> usize {
        common::REGISTERS
    }

    fn legalise(&self, program: &mut Program) -> Result<(), TargetError> {
        legalise::legalise(program)
    }

    fn jump(&self, to: BlockId) -> Instruction<Value> {
        isa::jump(to)
    }

    fn tiers(&self, stage: Stage) -> Vec<Tier> {
        common::tiers(stage, self.budget, true)
    }

    #[inline]
    fn loaded_constant(&self, inst: &Instruction<Value>) -> Option<u32> {
        let adds_to_zero = inst.opcode == Opcode::IaddImmI32 && inst.sources[0] == isa::zero();
        let is_plain = adds_to_zero && inst.modifiers.iter().next().is_none();
        is_plain.then(|| inst.immediates.get(Field::Index))?
    }

    #[inline]
    fn register_pair(&self, inst: &Instruction<Value>) -> Option<usize> {
        isa::register_pair(inst)
    }

    #[inline]
    fn constrain_source(
        &self,
        stage: Stage,
        inst: &Instruction<Value>,
        index: usize,
        operand: Operand,
    ) -> Operand {
        aligned(common::constrain_source(stage, inst, index, operand), inst.source_width(index))
    }

    #[inline]
    fn constrain_result(
        &self,
        stage: Stage,
        inst: &Instruction<Value>,
        index: usize,
        operand: Operand,
    ) -> Operand {
        aligned(common::constrain_result(stage, inst, index, operand), inst.result_width(index))
    }

    #[inline]
    fn clobbers(&self, stage: Stage, inst: &Instruction<Value>) -> Option<RegSet> {
        common::clobbers(stage, inst.opcode)
    }

    fn xor(&self, to: Reg, with: Reg) -> Instruction<Registers> {
        let (to, with) = (Registers::one(to), Registers::one(with));
        let no_shift = isa::zero().swizzled(Swizzle::B0);
        Instruction::new(Opcode::LshiftXorI32, [to], [to.into(), with.into(), no_shift])
    }

    fn load_constant(&self, to: Reg, constant: Source<Registers>) -> Instruction<Registers> {
        let to = Registers::one(to);
        let ir::Operand::Constant(bits) = constant.operand else {
            return Instruction::mov(to, constant);
        };
        Instruction::unary(Opcode::IaddImmI32, to, isa::zero()).with_immediate(Field::Index, bits)
    }

    fn split_accesses(&self, allocation: &mut Allocation) {
        let is_access =
            |(_, edit): &(_, Edit)| matches!(edit, Edit::Spill { .. } | Edit::Fill { .. });
        if !allocation.edits.iter().any(is_access) {
            return;
        }
        for (at, edit) in std::mem::take(&mut allocation.edits) {
            let (Edit::Spill { from: reg, to: slot, words }
            | Edit::Fill { from: slot, to: reg, words }) = edit
            else {
                allocation.edits.push((at, edit));
                continue;
            };
            let mut done = 0;
            while done < words {
                let (reg, slot) = (reg.plus(done.into()), slot.plus(done.into()));
                let room = isa::SPILL_LINE_WORDS - slot.index() % isa::SPILL_LINE_WORDS;
                let words = if reg.0 % 2 == 0 { (words - done).min(room as u8) } else { 1 };
                let piece = match edit {
                    Edit::Spill { .. } => Edit::Spill { from: reg, to: slot, words },
                    _ => Edit::Fill { from: slot, to: reg, words },
                };
                allocation.edits.push((at, piece));
                done += words;
            }
        }
    }

    fn spill(&self, from: Registers, address: u32) -> Instruction<Registers> {
        slot_store(from, isa::pointer(Special::ThreadLocalPointer), address)
    }

    fn fill(&self, to: Registers, address: u32) -> Instruction<Registers> {
        slot_load(to, isa::pointer(Special::ThreadLocalPointer), address)
    }

    fn schedule(&self, program: Allocated) -> Result<Box<dyn Code>, TargetError> {
        Ok(Box::new(Synchronised::new(program)))
    }
}

/// The fields of an instruction that time it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Note {
    /// The slot that it signals, if it is a message.
    slot: Option<Slot>,
    flow: Flow,
}

type Listing = linear::Listing<Note>;

impl Annotates for Note {
    fn write(&self, inst: &Instruction<Registers>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{inst}")?;
        self.slot.iter().try_for_each(|slot| write!(f, " @slot{slot}"))?;
        if self.flow == Flow::NONE { Ok(()) } else { write!(f, " @{}", self.flow) }
    }
}

/// Finished code, and the occupancy at which it runs.
struct Synchronised {
    listing: Listing,
    threads: u8,
}

impl Synchronised {
    fn new(mut program: Allocated) -> Self {
        common::bypass_idle_blocks(&mut program);
        let threads = common::threads(program.tier);
        let mut listing = Listing::new(program);
        flow::absorb_nops(&mut listing);
        scoreboard::assign_slots(&mut listing);
        let waits = scoreboard::waits(&listing);
        flow::place(&mut listing, &waits);
        last_use::mark(&mut listing);
        Self { listing, threads }
    }
}

impl Code for Synchronised {
    fn validate(&self) -> Result<(), TargetError> {
        validate::validate(&self.listing)
    }

    fn metrics(&self) -> Vec<(Metric, f64)> {
        statistics::count(&self.listing, self.threads)
    }

    fn run(&self, launch: Launch, tally: &mut Tally) -> Result<Effects, Fault> {
        self.listing.run(machine::Slots::new(&self.listing, launch.spill_base), launch, tally)
    }
}

impl fmt::Display for Synchronised {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.listing.fmt(f)
    }
}
