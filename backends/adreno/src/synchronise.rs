//! Gives each instruction its `nop`s, `(ss)` and `(sy)`.
//!
//! Before: instructions are in their final order. After: on no path is a register read inside a
//! delay slot, touched before its result has arrived, or overwritten before it has been read.

use rabench_allocators::RegSet;
use rabench_backend::dataflow::State;
use rabench_mali_ir::backend::linear::{Line, Listing};
use rabench_mali_ir::backend::model::Access;
use rabench_mali_ir::ir::{Class, Instruction, Registers};

use super::{Note, isa};

pub(super) fn synchronise(listing: &mut Listing<Note>) {
    listing.annotate(|pending: &mut Pending, Line { inst, note }| {
        note.nops = pending.fill_delay_slots(inst);
        (note.ss, note.sy) = pending.wait(inst);
        pending.issue(inst);
    });
}

#[derive(Clone, Default, PartialEq)]
struct Pending {
    /// The ALU's results, by how many slots have passed since they were written.
    recent: [RegSet; isa::LONGEST_DELAY as usize],
    /// What the instructions of each asynchronous kind may still do.
    special: Access,
    messages: Access,
}

impl State for Pending {
    fn join(&mut self, other: &Self) {
        self.recent.join(&other.recent);
        self.special.join(&other.special);
        self.messages.join(&other.messages);
    }
}

impl Pending {
    /// Lets as many slots pass as the sources of `inst` still need.
    fn fill_delay_slots(&mut self, inst: &Instruction<Registers>) -> u8 {
        let mut nops = 0;
        for index in 0..inst.sources.len() {
            let read = inst.source_registers(index);
            for (passed, &written) in (0..).zip(&self.recent) {
                if let Some(reg) = (read & written).first() {
                    let needed = isa::delay_slots_of(reg, inst.opcode, index);
                    nops = nops.max(needed.saturating_sub(passed));
                }
            }
        }
        (0..nops).for_each(|_| self.pass_slot(RegSet::EMPTY));
        nops
    }

    fn pass_slot(&mut self, written: RegSet) {
        self.recent.rotate_right(1);
        self.recent[0] = written;
    }

    /// Does the waits that `inst` needs, and returns its `(ss)` and `(sy)`.
    fn wait(&mut self, inst: &Instruction<Registers>) -> (bool, bool) {
        let written = inst.registers_written();
        let touched = inst.registers_read() | written;
        // This comes first: a message that is done has read its sources, which can save an `(ss)`.
        let sy = !(touched & self.messages.writes).is_empty();
        if sy {
            self.messages = Access::default();
        }
        let unread = self.special.reads | self.messages.reads;
        let ss = !(touched & self.special.writes | written & unread).is_empty();
        if ss {
            (self.special, self.messages.reads) = (Access::default(), RegSet::EMPTY);
        }
        (ss, sy)
    }

    fn issue(&mut self, inst: &Instruction<Registers>) {
        let writes = inst.registers_written();
        self.recent.iter_mut().for_each(|earlier| *earlier &= !writes);
        self.pass_slot(if isa::is_alu(inst.opcode) { writes } else { RegSet::EMPTY });
        let sent = Access { reads: isa::without_address(inst.registers_read()), writes };
        match inst.opcode.class() {
            Class::SpecialFunction => self.special.join(&sent),
            Class::Texture | Class::Memory => self.messages.join(&sent),
            Class::Meta | Class::Alu | Class::MultiplyAdd | Class::Flow => {}
        }
    }
}
