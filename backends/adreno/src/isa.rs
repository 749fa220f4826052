//! Facts about the register file and about single instructions.

use rabench_allocators::{Reg, RegSet};
use rabench_mali_ir::ir::{Class, Instruction, Message, Opcode, Segment};

/// How many general registers there are.
pub(super) const REGISTERS: usize = 192;
/// The address register, a0. It is numbered after the general ones.
pub(super) const ADDRESS: Reg = Reg(REGISTERS as u8);
/// The length of a table by register, a0 included.
pub(super) const ALL_REGISTERS: usize = REGISTERS + 1;

/// The delay slots after a write of a0.
pub(super) const ADDRESS_DELAY: u8 = 6;
/// The most delay slots that any read needs.
pub(super) const LONGEST_DELAY: u8 = 6;

pub(super) fn without_address(mut registers: RegSet) -> RegSet {
    registers.remove(ADDRESS);
    registers
}

/// How many groups of four the first `registers` registers take.
pub(super) fn fours(registers: usize) -> usize {
    registers.div_ceil(4)
}

/// How many waves are resident when each has `registers` registers.
pub(super) fn waves(registers: usize) -> usize {
    (2 * (96 / fours(registers).max(1))).min(16)
}

/// Whether a result of `opcode` is timed by delay slots, and not awaited by a flag.
pub(super) fn is_alu(opcode: Opcode) -> bool {
    matches!(opcode.class(), Class::Alu | Class::MultiplyAdd)
}

/// The delay slots between an ALU's write of a general register and its read as source `index`.
pub(super) fn delay_slots(reader: Opcode, index: usize) -> u8 {
    match reader.class() {
        Class::Meta => 0,
        Class::MultiplyAdd if index == 2 => 1,
        Class::Alu | Class::MultiplyAdd => 3,
        Class::Flow | Class::SpecialFunction | Class::Texture | Class::Memory => LONGEST_DELAY,
    }
}

/// The same for `reg`, which may be a0.
pub(super) fn delay_slots_of(reg: Reg, reader: Opcode, index: usize) -> u8 {
    if reg == ADDRESS { ADDRESS_DELAY } else { delay_slots(reader, index) }
}

/// The offset of `inst`, its source 0, if it reads a uniform at a computed one.
pub(super) fn computed_index<V: Copy>(inst: &Instruction<V>) -> Option<V> {
    let reads_uniform = inst.info().message == Some(Message::Load)
        && (inst.modifiers.contains(Segment::Uniform) || inst.opcode.is_buffer_load());
    reads_uniform.then(|| inst.sources[0].variable()).flatten()
}
