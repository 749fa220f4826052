//! Gives each message a slot, and finds the slots that each instruction must wait for.
//!
//! A register or an access is pending at a block's start if it is on any path there. Staging sources
//! need no wait: the hardware holds up a write to a register that a message has yet to read.

use rabench_allocators::RegSet;
use rabench_backend::dataflow::State;
use rabench_mali_ir::ir::{Instruction, Opcode, Registers};

use super::Listing;
use super::isa::{self, GENERAL_SLOTS, SLOTS, Slot, Slots};

/// Deals the general slots in turn, so that a wait seldom covers more than it needs to.
pub(super) fn assign_slots(listing: &mut Listing) {
    let mut turns = (0..GENERAL_SLOTS).cycle();
    for line in listing.lines_mut().filter(|line| line.inst.info().message.is_some()) {
        line.note.slot = isa::fixed_slot(line.inst.opcode).or_else(|| turns.next());
    }
}

/// For each block, the wait before each of its lines, and then the one at its end.
pub(super) fn waits(listing: &Listing) -> Vec<Vec<Slots>> {
    let mut waits = vec![Vec::new(); listing.blocks.len()];
    listing.forward(|block, pending: &mut Pending| {
        waits[block].clear();
        for line in &listing.blocks[block].lines {
            let inst = &line.inst;
            let before = pending.conflicts(inst) | isa::wait_before(inst.opcode, listing.stage);
            waits[block].push(before);
            pending.settle(before);
            line.note.slot.into_iter().for_each(|slot| pending.send(inst, slot));
            pending.settle(isa::wait_after(inst.opcode));
        }
        waits[block].push(pending.varyings);
        pending.settle(pending.varyings);
    });
    waits
}

/// The messages that may be in flight.
#[derive(Clone, Default, PartialEq)]
struct Pending {
    /// By slot, the registers that they will write.
    results: [RegSet; SLOTS],
    /// The slots with any message, with a memory access, and with a varying load.
    busy: Slots,
    accesses: Slots,
    varyings: Slots,
}

impl State for Pending {
    fn join(&mut self, other: &Self) {
        self.results.join(&other.results);
        self.busy |= other.busy;
        self.accesses |= other.accesses;
        self.varyings |= other.varyings;
    }
}

impl Pending {
    /// The slots of the messages that must be done before `inst`.
    fn conflicts(&self, inst: &Instruction<Registers>) -> Slots {
        let touched = inst.registers_read() | inst.registers_written();
        let writers =
            isa::members(self.busy).filter(|&slot| !(self.results[slot] & touched).is_empty());
        let when = |holds: bool, slots: Slots| if holds { slots } else { 0 };
        writers.fold(0, |slots, slot| slots | 1 << slot)
            | when(inst.opcode == Opcode::Barrier, self.busy)
            | when(isa::accesses_memory(inst.opcode), self.accesses)
            // The threads of a quad that went the other way may replace the interpolation state.
            | when(isa::replaces_interpolation(inst) || inst.opcode.is_branch(), self.varyings)
    }

    fn send(&mut self, inst: &Instruction<Registers>, slot: Slot) {
        self.results[usize::from(slot)] |= isa::staging_results(inst);
        self.busy |= 1 << slot;
        self.accesses |= Slots::from(isa::accesses_memory(inst.opcode)) << slot;
        self.varyings |= Slots::from(isa::loads_varying(inst.opcode)) << slot;
    }

    fn settle(&mut self, slots: Slots) {
        isa::members(slots).for_each(|slot| self.results[slot] = RegSet::EMPTY);
        self.busy &= !slots;
        self.accesses &= !slots;
        self.varyings &= !slots;
    }
}
