//! Which of Adreno's instructions each of Mali's stands for.

use rabench_allocators::{Reg, RegSet};
use rabench_mali_ir::ir::{Class, Instruction, Message, Opcode, Registers, Segment, Stage};

use crate::rules::occupancy::WaveSize;
use crate::rules::{self, Cell, Flag, Latency, REGISTERS, Role, Shape, Span, Unit};

/// The address register, a0. It is numbered after the general ones.
pub(super) const ADDRESS: Reg = Reg(REGISTERS as u8);
/// The length of a table by register, a0 included.
pub(super) const ALL_REGISTERS: usize = REGISTERS + 1;

pub(super) fn unit(opcode: Opcode) -> Unit {
    match opcode.class() {
        Class::Meta | Class::Alu | Class::MultiplyAdd => Unit::Alu,
        Class::Flow => Unit::Flow,
        Class::SpecialFunction => Unit::SpecialFunction,
        Class::Texture => Unit::Texture,
        Class::Memory => Unit::Memory,
    }
}

fn lag(reader: Opcode, index: usize) -> u8 {
    if reader.class() == Class::MultiplyAdd && index == 2 { Shape::ADDEND_LAG } else { 0 }
}

/// The delay slots between an ALU's write of a general register and its read as source `index`.
pub(super) fn delay_slots(reader: Opcode, index: usize) -> u8 {
    rules::delay_slots(unit(reader), true) - lag(reader, index)
}

/// `registers` are those of one operand.
fn span(registers: RegSet) -> Option<Span> {
    Some(match registers.first()? {
        ADDRESS => Span::address(0),
        first => Span::general(first.0.into(), false, (1 << registers.len()) - 1),
    })
}

pub(super) fn register(cell: Cell) -> Reg {
    if cell.is_general() { Reg((cell.index() / 2) as u8) } else { ADDRESS }
}

pub(super) fn operands(inst: &Instruction<Registers>) -> impl Iterator<Item = Span> + use<> {
    let touched = inst.registers_read() | inst.registers_written();
    touched.iter().filter_map(|reg| span(RegSet::from_iter([reg])))
}

/// The flag that shows that it is done, unless delay slots time it.
pub(super) fn released_by(inst: &Instruction<Registers>) -> Option<Flag> {
    unit(inst.opcode).released_by(!inst.results.is_empty())
}

/// Its shape, less the estimate of its latency, on which no hazard depends.
pub(super) fn shape(inst: &Instruction<Registers>) -> Shape {
    let unit = unit(inst.opcode);
    let source = |index| {
        span(inst.source_registers(index)).map(|span| span.lagging(lag(inst.opcode, index)))
    };
    let written = inst.registers_written().iter();
    let flag = released_by(inst);
    Shape {
        unit,
        role: match unit {
            _ if inst.opcode.is_branch() => Role::Branch,
            Unit::Flow => Role::Kill,
            _ => Role::Plain,
        },
        results: written.filter_map(|reg| span(RegSet::from_iter([reg]))).collect(),
        sources: (0..inst.sources.len()).filter_map(source).collect(),
        awaited_by: flag,
        released_by: flag,
        ..Shape::default()
    }
}

pub(super) fn latency(inst: &Instruction<Registers>, stage: Stage) -> Option<Latency> {
    let width = inst.registers_written().len() as u16;
    let is_wide = super::wave_size(stage) != WaveSize::Single;
    match unit(inst.opcode) {
        Unit::SpecialFunction => Some(Latency::SHORT),
        Unit::Texture => Some(Latency::texture(width, is_wide)),
        Unit::Memory if width == 0 => None,
        Unit::Memory if reads_uniform(inst) => Some(Latency::uniform_buffer(width, is_wide)),
        Unit::Memory => Some(Latency::memory(width, is_wide)),
        _ => None,
    }
}

fn reads_uniform<V: Copy>(inst: &Instruction<V>) -> bool {
    inst.info().message == Some(Message::Load)
        && (inst.modifiers.contains(Segment::Uniform) || inst.opcode.is_buffer_load())
}

/// The offset of `inst`, its source 0, if it reads a uniform at a computed one.
pub(super) fn computed_index<V: Copy>(inst: &Instruction<V>) -> Option<V> {
    reads_uniform(inst).then(|| inst.sources[0].variable()).flatten()
}
