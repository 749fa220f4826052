//! Checks, along every path, that no clause uses a register before its contents are there.
//!
//! The state is the set of dangers that some path brings. Waits are fixed by now, so a clause
//! that starts with more dangers ends with no fewer, and the fixed point is exact.

use super::{Footprint, Rule, Violation, disjoint, require};
use crate::allocators::RegSet;
use crate::ir::{Opcode, Stage};
use crate::target::bifrost::isa;
use crate::target::bifrost::schedule::{Clause, Schedule, ScheduledBlock};

/// What the messages that signal one slot may have yet to do.
#[derive(Clone, Copy, Default, PartialEq)]
struct InFlight {
    reads: RegSet,
    writes: RegSet,
    is_serialised: bool,
    is_barrier: bool,
}

impl InFlight {
    fn include(&mut self, other: &InFlight) {
        self.reads |= other.reads;
        self.writes |= other.writes;
        self.is_serialised |= other.is_serialised;
        self.is_barrier |= other.is_barrier;
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Dangers {
    slots: [InFlight; u8::BITS as usize],
    /// The registers whose latest value never reached the register file.
    stale: RegSet,
}

/// Requires that each clause is valid on its own.
pub(super) fn check(schedule: &Schedule) -> Result<(), Violation> {
    let mut at_start = vec![Dangers::default(); schedule.blocks.len()];
    let mut is_due = vec![true; schedule.blocks.len()];
    let mut id = 0;
    while let Some(block) = schedule.blocks.get(id) {
        let mut next = id + 1;
        if std::mem::take(&mut is_due[id]) {
            let mut dangers = at_start[id];
            for (index, clause) in block.clauses.iter().enumerate() {
                (dangers.run(block, clause, schedule.stage))
                    .map_err(|rule| Violation::new(id, Some(index), rule))?;
            }
            for successor in block.input.successors.iter().map(|to| to.index()) {
                if at_start[successor].include(&dangers) {
                    is_due[successor] = true;
                    next = next.min(successor);
                }
            }
        }
        id = next;
    }
    Ok(())
}

impl Dangers {
    /// Adds those of `other`, and says whether any was new.
    fn include(&mut self, other: &Dangers) -> bool {
        let before = *self;
        self.slots.iter_mut().zip(&other.slots).for_each(|(ours, theirs)| ours.include(theirs));
        self.stale |= other.stale;
        *self != before
    }

    /// Does the waits of `clause`, and returns what is in flight after them.
    fn wait(&mut self, clause: &Clause) -> InFlight {
        let mut left = InFlight::default();
        for (number, slot) in self.slots.iter_mut().enumerate() {
            if clause.waits >> number & 1 != 0 {
                *slot = InFlight::default();
            } else if clause.staging_barrier {
                slot.reads = RegSet::EMPTY;
            }
            left.include(slot);
        }
        left
    }

    fn run(&mut self, block: &ScheduledBlock, clause: &Clause, stage: Stage) -> Result<(), Rule> {
        let in_flight = self.wait(clause);
        require(!in_flight.is_barrier, Rule::BarrierWait)?;
        let mut passed_through = RegSet::EMPTY;
        for tuple in &clause.tuples {
            let mut results = RegSet::EMPTY;
            for slot in [tuple.fma, tuple.add] {
                let Some(inst) = block.instruction(slot) else { continue };
                let print = Footprint::of(&inst);
                let from_file = (print.reads - passed_through - results) | print.staging_reads;
                require(disjoint(from_file, self.stale), Rule::LostResult)?;
                results = (results | print.results) - print.staging_results;
                self.stale = self.stale - print.staging_results;

                let clobbered = RegSet::range(0..isa::clobbered_registers(inst.opcode, stage));
                let changed = print.destinations() | clobbered;
                require(disjoint(print.sources() | changed, in_flight.writes), Rule::ResultWait)?;
                require(disjoint(changed, in_flight.reads), Rule::StagingBarrier)?;
                if inst.info().message.is_some() {
                    let is_serialised = isa::is_serialised(inst.opcode);
                    require(!(is_serialised && in_flight.is_serialised), Rule::SerialWait)?;
                    self.slots[usize::from(clause.slot)].include(&InFlight {
                        reads: print.staging_reads,
                        writes: print.staging_results,
                        is_serialised,
                        is_barrier: inst.opcode == Opcode::Barrier,
                    });
                }
            }
            self.stale = (self.stale | results) - tuple.write_back;
            passed_through = results;
        }
        Ok(())
    }
}
