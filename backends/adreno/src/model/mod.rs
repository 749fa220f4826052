//! The target `adreno`: Mali's instructions under Adreno's [rules](crate::rules).

mod before_allocation;
mod depth;
mod isa;
mod machine;
mod pressure;
mod schedule;

#[cfg(test)]
mod tests;
mod validate;

use std::fmt;
use std::ops::RangeInclusive;

use rabench_allocators::{Core, Tier};
use rabench_backend::listing;
use rabench_backend::{Metric, Settings, runtime};
use rabench_mali_ir::backend::linear::{Annotates, Line, Listing};
use rabench_mali_ir::backend::steps::DEPTH;
use rabench_mali_ir::backend::{Allocated, Code, Sites, Target, TargetError, kind, model};
use rabench_mali_ir::ir::{Block, BlockId, Instruction, Opcode, Program, Registers, Stage, Value};
use rabench_mali_ir::sim::Effects;
use rabench_mali_ir::sim::machine::{Fault, Launch, Tally};

use crate::rules::list::Lister;
use crate::rules::occupancy::{self, Occupancy, WaveSize};
use crate::rules::{REGISTERS, Waits, timed};

/// The least budget holds the widest vector and an instruction's four other sources.
pub const BUDGETS: RangeInclusive<usize> = Value::MAX_WIDTH + 4..=REGISTERS;

pub struct Adreno {
    budget: usize,
    /// Whether to order instructions by depth after allocation.
    reorders: bool,
}

impl Adreno {
    pub fn new(budget: usize, settings: &Settings) -> Self {
        Self { budget, reorders: !settings.disables(&DEPTH.pass) }
    }
}

impl Target for Adreno {
    fn is_model(&self) -> bool {
        true
    }

    fn register_count(&self) -> usize {
        REGISTERS
    }

    fn legalise(&self, program: &mut Program) -> Result<(), TargetError> {
        model::legalise(program);
        Ok(())
    }

    fn order_by_depth(&self, program: &mut Program) {
        before_allocation::order_by_depth(program, self);
    }

    fn tiers(&self, stage: Stage) -> Vec<Tier> {
        occupancy::tiers(wave_size(stage), self.budget).into_iter().map(|(tier, _)| tier).collect()
    }

    fn core(&self) -> Core {
        timed::CORE
    }

    fn threads(&self, stage: Stage, tier: Tier) -> u32 {
        occupancy::threads(wave_size(stage), tier.allowed.len())
    }

    fn packs_preloads(&self) -> bool {
        true
    }

    fn schedule(&self, program: Allocated) -> Result<Box<dyn Code>, TargetError> {
        Ok(Box::new(schedule::schedule(program.stage, program.blocks, self.reorders)))
    }
}

/// The model has no half registers.
fn wave_size(stage: Stage) -> WaveSize {
    WaveSize::of(matches!(stage, Stage::Fragment | Stage::Compute), false)
}

/// What an instruction waits for, and where it comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Note {
    /// How many `nop`s precede it. The first takes an `(ss)` that it cannot carry itself.
    nops: u8,
    waits: Waits,
    /// Its place in its block of the input, unless it is a write of the address register.
    origin: Option<u32>,
}

/// Finished code, and the allocated blocks that it must be faithful to.
#[derive(Clone)]
struct Scheduled {
    listing: Listing<Note>,
    input: Vec<Block<Registers>>,
}

impl Scheduled {
    /// With the fours of registers that it follows from.
    fn occupancy(&self) -> (usize, Occupancy) {
        let fours =
            occupancy::fours(self.listing.lines().flat_map(|line| isa::operands(&line.inst)));
        (fours, Occupancy::new(wave_size(self.listing.stage), fours, 0))
    }
}

fn step(Line { inst, note }: &Line<Note>) -> runtime::Step {
    timed::step(kind(inst), &isa::shape(inst), note.waits, 1 + usize::from(note.nops))
}

impl Code for Scheduled {
    fn validate(&self) -> Result<(), TargetError> {
        validate::validate(self).map_err(|violation| TargetError(violation.to_string()))
    }

    fn metrics(&self) -> Vec<(Metric, f64)> {
        let lines = || self.listing.lines();
        let nops: usize = lines().map(|line| usize::from(line.note.nops)).sum();
        let (fours, Occupancy { waves, threads }) = self.occupancy();
        let counts = [
            (Metric::Inst, nops + lines().count()),
            (Metric::Nops, nops),
            (Metric::NonNops, lines().count()),
            (Metric::Mov, lines().filter(|line| line.inst.opcode == Opcode::MovI32).count()),
            (Metric::Full, fours),
            (Metric::Ss, lines().filter(|line| line.note.waits.ss).count()),
            (Metric::Sy, lines().filter(|line| line.note.waits.sy).count()),
            (Metric::Waves, waves),
            (Metric::Threads, threads),
        ];
        counts.map(|(metric, count)| (metric, count as f64)).into()
    }

    fn timed(&self, weights: &[u64]) -> runtime::Schedule {
        timed::schedule(self.listing.timed(weights.iter().copied(), step), self.occupancy().1)
    }

    fn list(&self, sites: &Sites, listing: &mut listing::Listing) {
        for (index, block) in self.listing.blocks.iter().enumerate() {
            let sites: Vec<_> = sites.without_nops(BlockId::new(index)).collect();
            let mut lister = Lister::new(listing, index);
            for line in &block.lines {
                let site = line.note.origin.map(|origin| sites[origin as usize]);
                lister.nops(line.note.nops);
                lister.flags(&[line.note.waits]);
                lister.push(line, site.as_slice(), isa::shape(&line.inst), step(line));
            }
            lister.finish();
        }
    }

    fn run(&self, launch: Launch, tally: &mut Tally) -> Result<Effects, Fault> {
        let launch = Launch { packs_preloads: true, ..launch };
        self.listing.run(crate::rules::pipeline::Pipeline::new(), launch, tally)
    }
}

impl fmt::Display for Scheduled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.listing.fmt(f)
    }
}

impl Annotates for Note {
    fn write(&self, inst: &Instruction<Registers>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Note { nops, waits: Waits { ss, sy }, .. } = *self;
        if nops > 0 {
            write!(f, "({nops} nop) ")?;
        }
        for (is_set, flag) in [(ss, "(ss) "), (sy, "(sy) ")] {
            f.write_str(if is_set { flag } else { "" })?;
        }
        let name = |_, registers: Registers| match registers.base {
            isa::ADDRESS => "a0".to_owned(),
            _ => registers.to_string(),
        };
        write!(f, "{}", inst.map_variables(name))
    }
}
