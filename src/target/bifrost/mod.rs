//! Arm's Bifrost architecture: Mali-G52 (v7) and Mali-G72 (v6).

mod isa;
mod legalise;
mod machine;
mod schedule;
mod validate;

use std::fmt;
use std::ops::RangeInclusive;

pub(super) use self::isa::Version;
#[cfg(test)]
pub(super) use self::schedule::assemble::assemble;
use self::schedule::{Schedule, schedule};
use self::validate::validate;
use super::{Allocated, Code, Target, TargetError};
use crate::allocators::{Operand, Reg, RegSet, Tier};
use crate::ir::{self, Instruction, Opcode, Program, Registers, Stage, Value};
use crate::results::Metric;
use crate::sim::Effects;
use crate::sim::machine::{Fault, Launch, Tally};

/// Where `BLEND` takes its colour and its dual-source colour.
const COLOUR: Reg = Reg(0);
const SECOND_COLOUR: Reg = Reg(4);
/// Where a blend shader finds its return address.
const LINK: Reg = Reg(48);
/// Where the coverage mask stays.
const COVERAGE: Reg = Reg(60);

/// How many registers at the top of the file every budget includes: the hardware preloads them.
const TOP_REGISTERS: usize = 16;
/// The budget within which v7 runs twice the threads.
const FULL_OCCUPANCY: usize = 32;
/// The least budget leaves r0 to r3 for a colour.
pub(super) const BUDGETS: RangeInclusive<usize> = TOP_REGISTERS + 4..=isa::REGISTERS;

/// The registers of a budget: the top ones, and the rest from r0 up.
fn registers_within(budget: usize) -> RegSet {
    RegSet::range(0..budget - TOP_REGISTERS)
        | RegSet::range(isa::REGISTERS - TOP_REGISTERS..isa::REGISTERS)
}

pub(super) struct Bifrost {
    version: Version,
    budget: usize,
}

impl Bifrost {
    pub fn new(version: Version, budget: usize) -> Self {
        Self { version, budget }
    }
}

/// Whether `inst` may call a blend shader. In a blend shader, `BLEND` is an ordinary message.
#[inline]
fn calls_blend_shader(stage: Stage, inst: &Instruction<Value>) -> bool {
    inst.opcode == Opcode::Blend && stage != Stage::Blend
}

impl Target for Bifrost {
    fn legalise(&self, program: &mut Program) -> Result<(), TargetError> {
        legalise::legalise(program);
        Ok(())
    }

    fn tiers(&self, stage: Stage) -> Vec<Tier> {
        let allowed = registers_within(self.budget);
        let whole_budget = Tier { allowed, may_spill: true };
        let cut_to = |limit: RegSet| Tier { allowed: allowed & limit, may_spill: false };
        if stage == Stage::Blend {
            vec![cut_to(RegSet::range(0..isa::BLEND_REGISTERS))]
        } else if self.version == Version::V7 && self.budget > FULL_OCCUPANCY {
            vec![cut_to(registers_within(FULL_OCCUPANCY)), whole_budget]
        } else {
            vec![whole_budget]
        }
    }

    #[inline]
    fn constrain_source(
        &self,
        stage: Stage,
        inst: &Instruction<Value>,
        index: usize,
        operand: Operand,
    ) -> Operand {
        match index {
            0 if calls_blend_shader(stage, inst) => operand.fixed_at(COLOUR),
            4 if calls_blend_shader(stage, inst) => operand.fixed_at(SECOND_COLOUR),
            0 if inst.opcode == Opcode::Atest => operand.fixed_at(COVERAGE),
            _ => operand,
        }
    }

    #[inline]
    fn constrain_result(
        &self,
        stage: Stage,
        inst: &Instruction<Value>,
        index: usize,
        operand: Operand,
    ) -> Operand {
        // One field encodes the staging registers, for reading and for writing.
        let updates_staging = inst.info().reads_staging && inst.info().writes_staging;
        match inst.opcode {
            Opcode::Atest | Opcode::ZsEmit => operand.fixed_at(COVERAGE),
            _ if calls_blend_shader(stage, inst) => operand.fixed_at(LINK),
            _ if updates_staging && index == 0 && inst.sources[0].variable().is_some() => {
                operand.tied_to(0)
            }
            _ => operand,
        }
    }

    #[inline]
    fn clobbers(&self, stage: Stage, inst: &Instruction<Value>) -> Option<RegSet> {
        calls_blend_shader(stage, inst)
            .then(|| RegSet::range(0..isa::BLEND_REGISTERS) | RegSet::span(LINK, 1))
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

    fn schedule(&self, program: Allocated) -> Result<Box<dyn Code>, TargetError> {
        let Allocated { stage, tier, blocks } = program;
        let is_small = (tier.allowed - registers_within(FULL_OCCUPANCY)).is_empty();
        let threads = if self.version == Version::V7 && is_small { 2 } else { 1 };
        let schedule = schedule(blocks, stage, self.version)
            .map_err(|error| TargetError(error.to_string()))?;
        Ok(Box::new(Scheduled { schedule, threads }))
    }
}

/// A schedule, and the occupancy at which it runs.
struct Scheduled {
    schedule: Schedule,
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

    fn run(&self, launch: Launch, tally: &mut Tally) -> Result<Effects, Fault> {
        launch.run(machine::Clauses::new(&self.schedule), tally)
    }
}

impl fmt::Display for Scheduled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schedule.fmt(f)
    }
}
