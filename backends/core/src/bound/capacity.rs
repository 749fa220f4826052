//! Collects the points at which the live words exceed the registers.
//!
//! It credits an allocation with every register in which any tier lets a word wait, and ignores
//! where an operand must be. That, and leaving points out, can only lower the bound.

use rabench_allocators::analysis::Liveness;
use rabench_allocators::{Inst, Problem, RegSet, Size, Word};

use super::regions::RegionId;
use crate::pipeline::named_registers;

/// The room in a register. Room is counted in halves.
pub(super) const WHOLE: u32 = 2;

/// The most pressure, summed over the points, that is modelled in full. This limits the effort.
const PRESSURE_BUDGET: usize = 400_000;

/// The room that a word takes.
pub(super) fn room(problem: &Problem, word: Word) -> u32 {
    if problem.word_size(word) == Size::Half { 1 } else { WHOLE }
}

/// A point at which some of the live words must be absent from the registers.
pub(super) struct Shortage {
    /// The region and the room of each word that can be absent, in the order of the regions.
    pub candidates: Vec<(RegionId, u32)>,
    /// The room that the absent ones must add up to.
    pub excess: u32,
}

impl Shortage {
    /// The candidates that `other` lacks.
    pub fn beyond<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (RegionId, u32)> + 'a {
        self.candidates.iter().copied().filter(|it| other.candidates.binary_search(it).is_err())
    }

    /// Whether whatever relieves this shortage relieves `other` too.
    fn implies(&self, other: &Self) -> bool {
        self.excess >= other.excess + self.beyond(other).map(|(_, room)| room).sum::<u32>()
    }
}

/// The registers of a problem, and the shortages met so far.
pub(super) struct Capacity {
    /// By tier: the registers that can hold a word.
    files: Vec<RegSet>,
    /// Of this many shortages in a row, only the worst is kept.
    stride: usize,
    met: usize,
    worst: Option<Shortage>,
    kept: Vec<Shortage>,
}

impl Capacity {
    /// `None` if the registers suffice everywhere.
    pub fn if_short(problem: &Problem, liveness: &Liveness) -> Option<Self> {
        // Words can wait in these too.
        let named = named_registers(problem);
        let files = problem.tiers().iter().map(|tier| tier.allowed | named).collect();
        let capacity = Self { files, stride: 1, met: 0, worst: None, kept: Vec::new() };
        let insts = (0..problem.inst_count()).map(Inst::new);
        let short = insts.filter(|&inst| {
            liveness.pressure(inst) > capacity.registers(problem.clobbers(inst)) as usize
        });
        // An instruction has a point before it and one after it.
        let pressure: usize = short.map(|inst| 2 * liveness.pressure(inst)).sum();
        (pressure > 0).then(|| Self { stride: pressure.div_ceil(PRESSURE_BUDGET), ..capacity })
    }

    /// The most room that any tier has, outside `clobbers`.
    pub fn room(&self, clobbers: Option<&RegSet>) -> u32 {
        WHOLE * self.registers(clobbers)
    }

    fn registers(&self, clobbers: Option<&RegSet>) -> u32 {
        let clobbers = clobbers.copied().unwrap_or(RegSet::EMPTY);
        self.files.iter().map(|&file| (file - clobbers).len() as u32).max().unwrap_or(0)
    }

    /// Notes a point at which `candidates` share `room`.
    pub fn share(&mut self, room: u32, candidates: impl Iterator<Item = (RegionId, u32)> + Clone) {
        let excess = candidates.clone().map(|(_, room)| room).sum::<u32>().saturating_sub(room);
        if excess == 0 {
            return;
        }
        if self.worst.as_ref().is_none_or(|worst| excess > worst.excess) {
            let mut candidates: Vec<_> = candidates.collect();
            candidates.sort_unstable();
            self.worst = Some(Shortage { candidates, excess });
        }
        self.met += 1;
        if self.met.is_multiple_of(self.stride) {
            self.keep_worst();
        }
    }

    /// The shortages, in the order in which they were met, less those that a neighbour implies.
    pub fn into_shortages(mut self) -> Vec<Shortage> {
        self.keep_worst();
        self.kept
    }

    fn keep_worst(&mut self) {
        let Some(worst) = self.worst.take() else { return };
        while self.kept.pop_if(|last| worst.implies(last)).is_some() {}
        if !self.kept.last().is_some_and(|last| last.implies(&worst)) {
            self.kept.push(worst);
        }
    }
}
