//! Runs code with Adreno's timing.
//!
//! It does not use the scheduler's table of delay slots. It models the pipeline that causes them:
//! an ALU writes some slots after it issues, and each unit fetches its sources at its own stage.

use rabench_mali_ir::backend::linear::{Line, Timing};
use rabench_mali_ir::ir::Class;
use rabench_mali_ir::sim::machine::{Hazard, Thread, Token};

use super::{Note, isa};

const SPECIAL_FUNCTION: Token = 0;
const MESSAGE: Token = 1;

/// The stage from which an ALU's result can be fetched.
const WRITTEN: u64 = 7;
/// The stages at which sources are fetched: by an ALU, for a multiply-add's addition, and by the
/// other units.
const ALU_FETCH: u64 = 3;
const ADDEND_FETCH: u64 = 5;
const EARLY_FETCH: u64 = 0;

#[derive(Clone)]
pub(super) struct Pipeline {
    /// The present issue slot. A stall is not one: only instructions fill delay slots.
    slot: u64,
    /// By register: the slot from which its value can be fetched.
    ready: [u64; 1 << u8::BITS],
}

impl Pipeline {
    pub fn new() -> Self {
        Self { slot: 0, ready: [0; _] }
    }
}

impl<'a> Timing<'a, Note> for Pipeline {
    fn issue(&mut self, line: &'a Line<Note>, thread: &mut Thread<'a>) -> Result<(), Hazard> {
        let Line { inst, note } = line;
        self.slot += u64::from(note.nops);
        thread.count(note.nops.into());
        if note.ss {
            thread.await_results(|token| token == SPECIAL_FUNCTION);
            thread.await_sources(|_| true);
        }
        if note.sy {
            thread.await_results(|token| token == MESSAGE);
        }
        thread.count(1);

        if isa::computed_index(inst).is_some_and(|offset| offset.base != isa::ADDRESS) {
            return Err(Hazard::Breaks("takes a computed index from elsewhere than a0"));
        }
        for index in 0..inst.sources.len() {
            let stage = match (inst.opcode.class(), index) {
                (Class::MultiplyAdd, 2) => ADDEND_FETCH,
                (Class::Alu | Class::MultiplyAdd, _) => ALU_FETCH,
                _ => EARLY_FETCH,
            };
            let mut read = inst.source_registers(index).iter();
            if let Some(reg) = read.find(|reg| self.slot + stage < self.ready[reg.index()]) {
                return Err(Hazard::TooEarly(reg));
            }
        }
        Ok(())
    }

    fn retire(&mut self, line: &'a Line<Note>, thread: &mut Thread<'a>) -> Result<(), Hazard> {
        let (inst, writes) = (&line.inst, line.inst.registers_written());
        let token = match inst.opcode.class() {
            Class::SpecialFunction => Some(SPECIAL_FUNCTION),
            Class::Texture | Class::Memory => Some(MESSAGE),
            _ => None,
        };
        let ready = if token.is_some() { 0 } else { self.slot + WRITTEN };
        writes.iter().for_each(|reg| self.ready[reg.index()] = ready);
        if let Some(token) = token {
            // a0 is read at issue.
            thread.send(inst, token, isa::without_address(inst.registers_read()), writes);
        }
        self.slot += 1;
        Ok(())
    }
}
