//! Checks, along every path, that no clause uses a register before its contents are there.
//!
//! The state is the set of dangers that some path brings.

use rabench_allocators::RegSet;
use rabench_backend::dataflow::State;
use rabench_backend::dataflow::checking::on_every_path;
use rabench_mali_ir::ir::{Opcode, Stage};

use super::{Footprint, Rule, Violation, disjoint, require};
use crate::bifrost::isa;
use crate::bifrost::schedule::{Clause, Schedule, ScheduledBlock};

/// What the messages that signal one slot may have yet to do.
#[derive(Clone, Copy, Default, PartialEq)]
struct InFlight {
    reads: RegSet,
    writes: RegSet,
    is_serialised: bool,
    is_barrier: bool,
}

impl State for InFlight {
    fn join(&mut self, other: &InFlight) {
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

impl State for Dangers {
    fn join(&mut self, other: &Dangers) {
        self.slots.join(&other.slots);
        self.stale |= other.stale;
    }
}

/// Requires that each clause is valid on its own.
pub(super) fn check(schedule: &Schedule) -> Result<(), Violation> {
    let blocks = &schedule.blocks;
    let successors = |id: usize| blocks[id].input.successors.iter().map(|to| to.index());
    on_every_path(blocks.len(), successors, |id, dangers: &mut Dangers| {
        blocks[id].clauses.iter().enumerate().try_for_each(|(index, clause)| {
            (dangers.run(&blocks[id], clause, schedule.stage))
                .map_err(|rule| Violation::new(id, Some(index), rule))
        })
    })
}

impl Dangers {
    /// Does the waits of `clause`, and returns what is in flight after them.
    fn wait(&mut self, clause: &Clause) -> InFlight {
        let mut left = InFlight::default();
        for (number, slot) in self.slots.iter_mut().enumerate() {
            if clause.waits >> number & 1 != 0 {
                *slot = InFlight::default();
            } else if clause.staging_barrier {
                slot.reads = RegSet::EMPTY;
            }
            left.join(slot);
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
                    self.slots[usize::from(clause.slot)].join(&InFlight {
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
