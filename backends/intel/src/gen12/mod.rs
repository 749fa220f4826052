//! A model of Intel's Gen12: its register file and software scoreboard, under Mali's instructions.
//!
//! At SIMD16 every word takes an aligned pair of registers. That tier is posed with half as many
//! registers, each of which stands for a pair until the code is printed.

mod listing;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::RangeInclusive;

use rabench_allocators::{Core, Reg, RegSet, Tier};
use rabench_backend::{Metric, Settings, runtime};
use rabench_mali_ir::backend::{Allocated, Code, Sites, Target, TargetError, kind, model};
use rabench_mali_ir::ir::{BlockId, Program, Registers, Stage};
use rabench_mali_ir::sim::Effects;
use rabench_mali_ir::sim::machine::{Fault, Launch, Tally};

use self::listing::{Listing, synchronise, validate};
use crate::scoreboard::{Lister, Pipes, Policy, REGISTERS, timed};

/// The least budget holds a vector of the greatest width, four more sources and four results.
pub const BUDGETS: RangeInclusive<usize> = 24..=REGISTERS;

pub struct Gen12 {
    budget: usize,
    policy: Policy,
}

impl Gen12 {
    pub fn new(budget: usize, settings: &Settings) -> Self {
        Self { budget, policy: Policy::of(settings) }
    }

    fn tier(&self, width: Width) -> Tier {
        let allowed = RegSet::range(0..self.budget / width.registers_per_word());
        Tier { allowed, may_spill: width == Width::Simd8 }
    }

    fn width(&self, tier: Tier) -> Width {
        if tier.allowed == self.tier(Width::Simd16).allowed { Width::Simd16 } else { Width::Simd8 }
    }
}

/// How many invocations a thread runs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Width {
    Simd8 = 8,
    Simd16 = 16,
}

impl Width {
    fn registers_per_word(self) -> usize {
        self as usize / Self::Simd8 as usize
    }
}

impl Target for Gen12 {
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

    /// Mesa spills only at the narrowest width, unless it is made to.
    fn bans_spilling(&self) -> bool {
        true
    }

    fn tiers(&self, _: Stage) -> Vec<Tier> {
        vec![self.tier(Width::Simd16), self.tier(Width::Simd8)]
    }

    fn core(&self) -> Core {
        timed::CORE
    }

    fn threads(&self, _: Stage, tier: Tier) -> u32 {
        timed::threads(self.width(tier) as u8)
    }

    fn packs_preloads(&self) -> bool {
        true
    }

    fn schedule(&self, program: Allocated) -> Result<Box<dyn Code>, TargetError> {
        let width = self.width(program.tier);
        Ok(Box::new(Synchronised { listing: synchronise(program, self.policy), width }))
    }
}

/// Annotated code, and the width at which it runs.
struct Synchronised {
    listing: Listing,
    width: Width,
}

impl Code for Synchronised {
    fn validate(&self) -> Result<(), TargetError> {
        validate(&self.listing)
    }

    fn metrics(&self) -> Vec<(Metric, f64)> {
        let lines = || self.listing.lines();
        let counts = [
            (Metric::Inst, lines().count()),
            (Metric::Syncs, lines().map(|line| line.note.waits.syncs.len()).sum()),
            (Metric::Sends, lines().filter(|line| line.inst.info().message.is_some()).count()),
            (Metric::Simd, self.width as usize),
        ];
        counts.map(|(metric, count)| (metric, count as f64)).into()
    }

    fn registers_per_word(&self) -> usize {
        self.width.registers_per_word()
    }

    fn timed(&self, weights: &[u64]) -> runtime::Schedule {
        let (mut timer, sync) = (timed::Timer::default(), 1.0 / self.registers_per_word() as f32);
        let blocks = self.listing.timed(weights.iter().copied(), |line| {
            timer.step(
                runtime::Step::new(kind(&line.inst)),
                &line.note.step,
                &line.note.waits,
                sync,
            )
        });
        timed::schedule(blocks, self.width as u8)
    }

    fn list(&self, sites: &Sites, listing: &mut rabench_backend::listing::Listing) {
        let mut lister = Lister::default();
        for (index, block) in self.physical().blocks.iter().enumerate() {
            listing.enter(index);
            for (place, line) in block.lines.iter().enumerate() {
                let (site, note) = (sites.of(BlockId::new(index), place), &line.note);
                lister.push(listing, line, &[site], &note.step, &note.waits);
            }
        }
    }

    fn run(&self, launch: Launch, tally: &mut Tally) -> Result<Effects, Fault> {
        let launch = Launch { packs_preloads: true, ..launch };
        self.listing.run(Pipes::default(), launch, tally)
    }
}

impl Synchronised {
    /// The listing on the registers of its width.
    fn physical(&self) -> Listing {
        let scale = self.registers_per_word() as u8;
        let mut physical = self.listing.clone();
        for line in physical.lines_mut() {
            line.inst = line.inst.map_variables(|_, Registers { base, count }| Registers {
                base: Reg(base.0 * scale),
                count: count * scale,
            });
        }
        physical
    }
}

impl fmt::Display for Synchronised {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}dispatch: SIMD{}", self.physical(), self.width as usize)
    }
}
