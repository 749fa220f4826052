//! The shape of each ir3 instruction: all that the [rules](crate::rules) know of it.

use std::ops::Range;

use rabench_allocators::{self as contract, Timing};

use crate::ir3::{Category, Flags, Instruction, Kind, Modifiers, Opcode, Operand, Register, Stage};
use crate::rules::{Flag, Latency, Role, Shape, Span, Unit, Waits, delay_slots};

/// The registers of `operand`. An indexed one may be any word of its array.
pub(crate) fn span(operand: &Operand) -> Option<Span> {
    let register = operand.register()?;
    let mask = match operand.kind {
        Kind::Indexed { size, .. } => u64::MAX >> (64 - size.clamp(1, 64)),
        _ => operand.mask.into(),
    };
    let Register(number) = register;
    if register.is_general() {
        Some(Span::general(number, operand.is_half, mask))
    } else if register.is_shared() {
        Some(Span::shared(number - Register::SHARED.start, operand.is_half, mask))
    } else if register.is_address() {
        Some(Span::address(number - Register::A0.0))
    } else {
        register.is_predicate().then(|| Span::predicate(number - Register::PREDICATES.start, mask))
    }
}

pub(crate) fn waits(inst: &Instruction) -> Waits {
    Waits { ss: inst.flags.has(Flags::SS), sy: inst.flags.has(Flags::SY) }
}

/// Which half of its first source `inst` takes, if that is all it does: 0 for the lower.
pub(crate) fn selected_half(inst: &Instruction) -> Option<usize> {
    let ([to], [from, rest @ ..]) = (&inst.results[..], &inst.sources[..]) else { return None };
    let is_modified =
        from.modifiers.has(Modifiers::NEG | Modifiers::ABS) || inst.flags.has(Flags::SAT);
    if !to.is_half || from.is_half || is_modified {
        return None;
    }
    match (inst.opcode, rest.first().map(|amount| amount.kind)) {
        (Opcode::Cov, _) if &*inst.suffix == ".u32u16" => Some(0),
        (Opcode::ShrB | Opcode::AshrB, Some(Kind::Immediate(16))) => Some(1),
        _ => None,
    }
}

pub(crate) fn shape(inst: &Instruction, stage: Stage) -> Shape {
    let unit = unit(inst.opcode);
    let is_swap = inst.opcode == Opcode::Swz;
    let source = |(index, source): (usize, _)| {
        let lag = match index {
            1 if is_swap => 1,
            2 if is_multiply_add(inst.opcode) => Shape::ADDEND_LAG,
            _ => 0,
        };
        Some(span(source)?.lagging(lag))
    };
    let result = |(index, result)| Some(span(result)?.lagging(u8::from(is_swap && index == 1)));
    let (awaited_by, latency) = completion(inst, stage);
    let is_short = latency.is_some_and(|latency| latency.flag == Flag::Ss);
    let answers = !inst.results.is_empty() || awaited_by == Some(Flag::Sy);
    Shape {
        unit,
        role: role(inst),
        results: inst.results.iter().enumerate().filter_map(result).collect(),
        sources: inst.sources.iter().enumerate().filter_map(source).collect(),
        repeat: inst.repeat,
        awaited_by,
        released_by: if is_short { Some(Flag::Ss) } else { unit.released_by(answers) },
        latency,
        demands: match inst.opcode {
            Opcode::Shpe => Waits::BOTH,
            Opcode::Nop if inst.flags.has(Flags::SS) => Waits::SS,
            _ => Waits::NONE,
        },
        constants_read: inst.sources.iter().filter_map(constants_read).collect(),
        constants_stored: constants_stored(inst),
    }
}

/// What an allocator is told of `inst`, which has no registers yet.
pub(crate) fn timing(inst: &Instruction, stage: Stage) -> Timing {
    let latency = completion(inst, stage).1.map_or(delay_slots(Unit::Alu, true) + 1, |it| it.slots);
    let reads_late = unit(inst.opcode).released_by(true).is_some();
    Timing::new(latency.into()).holding(if reads_late { Latency::SHORT.slots.into() } else { 0 })
}

/// What `inst` does, as far as its time goes.
pub(crate) fn kind(inst: &Instruction) -> contract::Kind {
    use Opcode::*;
    use contract::Kind;
    match (inst.opcode, unit(inst.opcode)) {
        (Ldc | LdcK, _) => Kind::Uniform,
        (Ldl | Ldlw | Ldlv | Stl | Stlw | Atomic | Shfl, _) | (_, Unit::Barrier) => Kind::Local,
        (TexPrefetch, _) | (_, Unit::Texture) => Kind::Texture,
        (_, Unit::Memory) => Kind::Memory,
        (_, Unit::SpecialFunction) => Kind::Special,
        (_, Unit::Flow | Unit::Launch) => Kind::Control,
        // The ALU interpolates varyings too.
        (_, Unit::Alu) => Kind::Arithmetic,
    }
}

fn unit(opcode: Opcode) -> Unit {
    match opcode.category() {
        _ if opcode == Opcode::Getfiberid => Unit::SpecialFunction,
        Category::Meta => Unit::Launch,
        Category::Flow => Unit::Flow,
        Category::Move | Category::Alu2 | Category::Alu3 => Unit::Alu,
        Category::Special => Unit::SpecialFunction,
        Category::Texture => Unit::Texture,
        Category::Memory => Unit::Memory,
        Category::Barrier => Unit::Barrier,
    }
}

fn role(inst: &Instruction) -> Role {
    use Opcode::*;
    match inst.opcode {
        Kill | Demote => Role::Kill,
        Jump | Br | Braa | Brao => Role::Branch,
        End => Role::End,
        _ if super::is_varying(inst) => Role::Varying,
        _ if inst.is_terminator() => Role::Terminator,
        _ => Role::Plain,
    }
}

fn is_multiply_add(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, MadU16 | MadS16 | MadU24 | MadS24 | MadF16 | MadF32 | MadshU16 | MadshM16)
}

/// The flag that awaits `inst`, and for how long Freedreno expects a flag to.
fn completion(inst: &Instruction, stage: Stage) -> (Option<Flag>, Option<Latency>) {
    use Opcode::*;
    let width = inst.results.first().map_or(0, |result| result.width() as u16);
    let is_wide = stage.can_double_waves();
    let latency = match (inst.opcode, unit(inst.opcode)) {
        (Stc | Resinfo, _) => return (Some(Flag::Ss), None),
        (LdcK, _) => return (Some(Flag::Sy), None),
        // An atomic on local memory is reckoned like any other, though `(ss)` awaits it.
        (Atomic, _) => return (Some(Flag::Ss), Some(Latency::memory(width, is_wide))),
        (Ldl | Ldlw | Ldlv, _) | (_, Unit::SpecialFunction) => Latency::SHORT,
        (TexPrefetch, _) | (_, Unit::Texture) => Latency::texture(width, is_wide),
        (Ldc, _) => Latency::uniform_buffer(width, is_wide),
        (Ldg | LdgA | Ldgb | Ldib | Ldp | AtomicB | AtomicS | AtomicG, _) => {
            Latency::memory(width, is_wide)
        }
        (Shfl, _) => Latency::SHARED,
        (Input, _) => return (None, None),
        _ if inst.results.iter().any(Operand::is_shared) => Latency::SHARED,
        _ => return (None, None),
    };
    (Some(latency.flag), Some(latency))
}

fn constants_read(source: &Operand) -> Option<Range<u16>> {
    match source.kind {
        Kind::Constant(word) => Some(word..word.saturating_add(source.width() as u16)),
        Kind::IndexedConstant(_) => Some(0..u16::MAX),
        _ => None,
    }
}

fn constants_stored(inst: &Instruction) -> Range<u16> {
    let words = match inst.opcode {
        Opcode::Stc => inst.sources.get(1).map_or(0, Operand::width),
        // Its suffix starts with how many fours it loads.
        Opcode::LdcK => {
            4 * inst
                .suffix
                .split('.')
                .find_map(|part| part.parse::<u8>().ok())
                .map_or(0, usize::from)
        }
        _ => return 0..0,
    };
    let first = inst.offset as u16;
    first..first.saturating_add(words as u16)
}
