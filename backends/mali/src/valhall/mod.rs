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

use rabench_allocators::{Core, EditCosts, Kind, Operand, Reg, RegSet, Tier};
use rabench_backend::listing::{self, Overhead};
use rabench_backend::{Metric, runtime};
use rabench_mali_ir::backend::linear::{self, Annotates, Line};
use rabench_mali_ir::backend::{
    Allocated, Code, Sites, Target, TargetError, kind, slot_load, slot_store,
};
use rabench_mali_ir::ir::{
    self, BlockId, Field, Instruction, Isa, Opcode, Program, Registers, Source, Special, Stage,
    Value,
};
use rabench_mali_ir::sim::Effects;
use rabench_mali_ir::sim::machine::{Fault, Launch, Tally};

use self::isa::{Flow, Slot};
use crate::common;

const THREADS_AT_64_REGISTERS: u32 = 512;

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

    fn core(&self) -> Core {
        common::core(32, 4).with_rate(Kind::Special, 8)
    }

    fn threads(&self, _: Stage, tier: Tier) -> u32 {
        u32::from(common::threads(tier)) * THREADS_AT_64_REGISTERS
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

    fn zero(&self) -> Source<Registers> {
        isa::zero()
    }

    fn load_constant(&self, to: Reg, constant: Source<Registers>) -> Instruction<Registers> {
        let to = Registers::one(to);
        let ir::Operand::Constant(bits) = constant.operand else {
            return Instruction::mov(to, constant);
        };
        Instruction::unary(Opcode::IaddImmI32, to, isa::zero()).with_immediate(Field::Index, bits)
    }

    fn edit_costs(&self) -> EditCosts {
        let mut costs = EditCosts::default();
        (costs.access_align, costs.access_line) = (2, isa::SPILL_LINE_WORDS as u8);
        costs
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
    /// By block: which of the allocated program's it is.
    origins: Vec<BlockId>,
    threads: u8,
}

impl Synchronised {
    fn new(mut program: Allocated) -> Self {
        let origins = common::bypass_idle_blocks(&mut program);
        let threads = common::threads(program.tier);
        let mut listing = Listing::new(program);
        flow::absorb_nops(&mut listing);
        scoreboard::assign_slots(&mut listing);
        let waits = scoreboard::waits(&listing);
        flow::place(&mut listing, &waits);
        last_use::mark(&mut listing);
        Self { listing, origins, threads }
    }

    /// Its waits are those that follow `line`.
    fn step(&self, Line { inst, note }: &Line<Note>) -> runtime::Step {
        runtime::Step {
            slots: isa::length(inst.opcode, self.listing.stage) as f32,
            done: note.slot.map_or(0, |slot| 1 << slot),
            waits: note.flow.awaited().into(),
            ..runtime::Step::new(kind(inst))
        }
    }
}

impl Code for Synchronised {
    fn validate(&self) -> Result<(), TargetError> {
        validate::validate(&self.listing)
    }

    fn metrics(&self) -> Vec<(Metric, f64)> {
        statistics::count(&self.listing, self.threads)
    }

    fn timed(&self, weights: &[u64]) -> runtime::Schedule {
        let weights = self.origins.iter().map(|block| weights[block.index()]);
        let mut blocks = self.listing.timed(weights, |line| self.step(line));
        // A flow field acts after its instruction, so the wait belongs to the next.
        for runtime::Block { steps, .. } in &mut blocks {
            steps.push(runtime::Step { slots: 0.0, ..runtime::Step::new(Kind::Control) });
            steps.iter_mut().fold(0, |earlier, step| std::mem::replace(&mut step.waits, earlier));
        }
        let threads = u32::from(self.threads) * THREADS_AT_64_REGISTERS;
        runtime::Schedule { blocks, threads, cycles_per_slot: 1 }
    }

    fn list(&self, sites: &Sites, listing: &mut listing::Listing) {
        for (block, &origin) in self.listing.blocks.iter().zip(&self.origins) {
            let (mut sites, mut waits) = (sites.without_nops(origin), 0);
            listing.enter(origin.index());
            for line in &block.lines {
                let (is_nop, mut step) = (line.inst.opcode == Opcode::Nop, self.step(line));
                std::mem::swap(&mut step.waits, &mut waits);
                listing.charge(Overhead::Nop, is_nop.into(), Vec::new());
                listing.push(line, if is_nop { None } else { sites.next() }.as_slice(), step);
                listing.charge(Overhead::Wait, (waits != 0).into(), Vec::new());
            }
        }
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
