//! Checks the `nop`s and flags against what each register may be waiting for, on any path.

use rabench_backend::dataflow::State;
use rabench_backend::dataflow::checking::on_every_path;
use rabench_mali_ir::backend::linear::{Line, Listing};
use rabench_mali_ir::ir::{BlockId, Class};

use super::{Rule, Violation, require};
use crate::{Note, isa};

/// What may be outstanding for a register.
const SPECIAL_RESULT: u8 = 1 << 0;
const SPECIAL_SOURCE: u8 = 1 << 1;
const MESSAGE_RESULT: u8 = 1 << 2;
const MESSAGE_SOURCE: u8 = 1 << 3;

/// What each flag settles.
const SS: u8 = SPECIAL_RESULT | SPECIAL_SOURCE | MESSAGE_SOURCE;
const SY: u8 = MESSAGE_RESULT | MESSAGE_SOURCE;

#[derive(Clone, PartialEq)]
struct File {
    /// By register: how many slots must pass until any instruction can read it.
    unsettled: [u8; isa::ALL_REGISTERS],
    outstanding: [u8; isa::ALL_REGISTERS],
}

impl Default for File {
    fn default() -> Self {
        Self { unsettled: [0; _], outstanding: [0; _] }
    }
}

impl State for File {
    fn join(&mut self, other: &Self) {
        for reg in 0..isa::ALL_REGISTERS {
            self.unsettled[reg] = self.unsettled[reg].max(other.unsettled[reg]);
            self.outstanding[reg] |= other.outstanding[reg];
        }
    }
}

/// Requires that all operands lie in the register file.
pub(super) fn check(listing: &Listing<Note>) -> Result<(), Violation> {
    let check = |block: usize, file: &mut File| {
        listing.blocks[block].lines.iter().enumerate().try_for_each(|(place, line)| {
            let blame = |rule| Violation { block: BlockId::new(block), line: Some(place), rule };
            file.step(line).map_err(blame)
        })
    };
    on_every_path(listing.blocks.len(), |block| listing.successors(block), check)
}

impl File {
    fn step(&mut self, Line { inst, note }: &Line<Note>) -> Result<(), Rule> {
        if note.ss || note.sy {
            let settled = if note.ss { SS } else { 0 } | if note.sy { SY } else { 0 };
            self.outstanding.iter_mut().for_each(|outstanding| *outstanding &= !settled);
        }
        for index in 0..inst.sources.len() {
            for reg in inst.source_registers(index).iter() {
                let spared = isa::LONGEST_DELAY - isa::delay_slots_of(reg, inst.opcode, index);
                let unsettled = self.unsettled[reg.index()].saturating_sub(note.nops);
                require(unsettled <= spared, Rule::DelaySlot)?;
                require(self.outstanding[reg.index()] & MESSAGE_RESULT == 0, Rule::Sy)?;
                require(self.outstanding[reg.index()] & SPECIAL_RESULT == 0, Rule::Ss)?;
            }
        }
        let slots = note.nops.saturating_add(1);
        self.unsettled.iter_mut().for_each(|left| *left = left.saturating_sub(slots));

        let (result, source, delay) = match inst.opcode.class() {
            Class::SpecialFunction => (SPECIAL_RESULT, SPECIAL_SOURCE, 0),
            Class::Texture | Class::Memory => (MESSAGE_RESULT, MESSAGE_SOURCE, 0),
            _ => (0, 0, isa::LONGEST_DELAY),
        };
        for reg in inst.registers_written().iter() {
            require(self.outstanding[reg.index()] & MESSAGE_RESULT == 0, Rule::Sy)?;
            require(self.outstanding[reg.index()] == 0, Rule::Ss)?;
            (self.outstanding[reg.index()], self.unsettled[reg.index()]) = (result, delay);
        }
        for reg in isa::without_address(inst.registers_read()).iter() {
            self.outstanding[reg.index()] |= source;
        }
        Ok(())
    }
}
