//! Arm's Bifrost architecture: Mali-G52 (v7) and Mali-G72 (v6).

mod isa;
mod legalise;
mod machine;
mod schedule;
#[cfg(test)]
mod testing;
mod validate;

use std::fmt;

use rabench_allocators::{Core, Operand, RegSet, Tier};
use rabench_backend::listing::Listing;
use rabench_backend::{Metric, runtime};
use rabench_mali_ir::backend::{Allocated, Code, Sites, Target, TargetError};
use rabench_mali_ir::ir::{self, BlockId, Instruction, Opcode, Program, Registers, Stage, Value};
use rabench_mali_ir::sim::Effects;
use rabench_mali_ir::sim::machine::{Fault, Launch, Tally};

pub use self::isa::Version;
use self::schedule::{Schedule, schedule};
use self::validate::validate;
use crate::common;

const THREADS_AT_64_REGISTERS: u32 = 384;

pub struct Bifrost {
    version: Version,
    budget: usize,
}

impl Bifrost {
    pub fn new(version: Version, budget: usize) -> Self {
        Self { version, budget }
    }

    /// Mesa's `threads`, which only v7 can double.
    fn occupancy(&self, tier: Tier) -> u8 {
        if self.version == Version::V7 { common::threads(tier) } else { 1 }
    }
}

impl Target for Bifrost {
    fn register_count(&self) -> usize {
        common::REGISTERS
    }

    fn legalise(&self, program: &mut Program) -> Result<(), TargetError> {
        legalise::legalise(program);
        Ok(())
    }

    fn tiers(&self, stage: Stage) -> Vec<Tier> {
        common::tiers(stage, self.budget, self.version == Version::V7)
    }

    fn core(&self) -> Core {
        match self.version {
            Version::V6 => common::core(12, 1),
            Version::V7 => common::core(24, 2),
        }
    }

    fn threads(&self, _: Stage, tier: Tier) -> u32 {
        u32::from(self.occupancy(tier)) * THREADS_AT_64_REGISTERS
    }

    #[inline]
    fn constrain_source(
        &self,
        stage: Stage,
        inst: &Instruction<Value>,
        index: usize,
        operand: Operand,
    ) -> Operand {
        common::constrain_source(stage, inst, index, operand)
    }

    #[inline]
    fn constrain_result(
        &self,
        stage: Stage,
        inst: &Instruction<Value>,
        index: usize,
        operand: Operand,
    ) -> Operand {
        common::constrain_result(stage, inst, index, operand)
    }

    #[inline]
    fn clobbers(&self, stage: Stage, inst: &Instruction<Value>) -> Option<RegSet> {
        common::clobbers(stage, inst.opcode)
    }

    /// Bits 12 to 17 of a dual texture descriptor say where the second result goes.
    #[inline]
    fn encode_registers(&self, inst: &mut Instruction<Registers>) {
        if inst.opcode == Opcode::TexcDual
            && let ir::Operand::Constant(descriptor) = &mut inst.sources[3].operand
        {
            *descriptor = *descriptor & !(0x3f << 12) | u32::from(inst.results[1].base.0) << 12;
        }
    }

    fn schedule(&self, mut program: Allocated) -> Result<Box<dyn Code>, TargetError> {
        let origins = common::bypass_idle_blocks(&mut program);
        let Allocated { stage, tier, blocks, .. } = program;
        let threads = self.occupancy(tier);
        let schedule = schedule(blocks, stage, self.version)
            .map_err(|error| TargetError(error.to_string()))?;
        Ok(Box::new(Scheduled { schedule, origins, threads }))
    }
}

/// A schedule, and the occupancy at which it runs.
struct Scheduled {
    schedule: Schedule,
    /// By block: which of the allocated program's it is.
    origins: Vec<BlockId>,
    threads: u8,
}

impl Code for Scheduled {
    fn validate(&self) -> Result<(), TargetError> {
        validate(&self.schedule).map_err(|violation| TargetError(violation.to_string()))
    }

    fn metrics(&self) -> Vec<(Metric, f64)> {
        let counted = self.schedule.statistics();
        vec![
            (Metric::Inst, counted.inst as f64),
            (Metric::Tuples, counted.tuples as f64),
            (Metric::Clauses, counted.clauses as f64),
            (Metric::Cycles, counted.cycles),
            (Metric::Arith, counted.arith),
            (Metric::Texture, counted.texture),
            (Metric::Vary, counted.vary),
            (Metric::Ldst, counted.ldst),
            (Metric::Quadwords, counted.quadwords as f64),
            (Metric::Threads, self.threads.into()),
        ]
    }

    fn timed(&self, weights: &[u64]) -> runtime::Schedule {
        let blocks = self.schedule.timed(self.origins.iter().map(|block| weights[block.index()]));
        let threads = u32::from(self.threads) * THREADS_AT_64_REGISTERS;
        runtime::Schedule { blocks, threads, cycles_per_slot: 1 }
    }

    fn list(&self, sites: &Sites, listing: &mut Listing) {
        self.schedule.list(&self.origins, sites, listing);
    }

    fn run(&self, launch: Launch, tally: &mut Tally) -> Result<Effects, Fault> {
        launch.run(machine::Clauses::new(&self.schedule), tally)
    }
}

impl fmt::Display for Scheduled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schedule.fmt(f)
    }
}
