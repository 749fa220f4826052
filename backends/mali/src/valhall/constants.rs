//! Finds inline constants in the constant table, or makes them the immediate of an addition.
//!
//! What can stand in for a constant depends on how its source is read: a float may be negated or
//! widened from a half, and an integer extended from a half or a byte.

use half::f16;
use rabench_mali_ir::ir::{
    CONSTANT_TABLE_SLOT, Field, Instruction, Opcode, Operand, Source, Swizzle, Value,
};
use rabench_mali_ir::sim::CONSTANT_TABLE;

/// What an instruction makes of a source's word.
#[derive(Clone, Copy)]
enum Reading {
    /// The word as it is, or something that is not modelled here.
    Word,
    /// A 32-bit float, which may be negated, and perhaps widened from a half.
    Float { widens: bool },
    /// Two 16-bit floats, which may be swizzled and negated.
    Halves,
    /// A 32-bit integer, which may be extended from a half or a byte.
    Integer { signed: bool },
    /// One half.
    Half,
    /// One byte.
    Byte,
}

impl Reading {
    fn of(opcode: Opcode, index: usize) -> Self {
        use Opcode::*;
        match (opcode, index) {
            (FaddF32 | FmaF32 | FminF32 | FmaxF32 | FroundF32 | FrcpF32 | FrsqF32, _)
            | (DiscardF32 | FcmpOrF32 | FcmpAndF32, 0 | 1)
            | (FlogdF32 | LdexpF32, 0) => Self::Float { widens: true },
            (F32ToS32 | F32ToU32 | FaddLscaleF32 | V2f32ToV2f16 | Cubeface1 | Cubeface2V9, _)
            | (FmaRscaleF32, 0..=2)
            | (CubeSsel | CubeTsel, 0 | 1)
            | (FexpF32, 1) => Self::Float { widens: false },
            (FaddV2f16 | FmaV2f16 | FminV2f16 | FmaxV2f16 | FroundV2f16, _)
            | (FcmpOrV2f16 | FcmpAndV2f16, 0 | 1) => Self::Halves,
            (IaddS32 | IsubS32 | HaddS32 | IabsS32 | IcmpOrS32 | IcmpAndS32, 0 | 1) => {
                Self::Integer { signed: true }
            }
            (IaddU32 | IsubU32 | HaddU32 | ImulI32 | IcmpOrU32 | IcmpAndU32, 0 | 1)
            | (ClperI32, 1) => Self::Integer { signed: false },
            (
                LshiftAndI32 | LshiftOrI32 | LshiftXorI32 | RshiftAndI32 | RshiftOrI32
                | RshiftXorI32,
                _,
            ) => [Self::Integer { signed: false }, Self::Word, Self::Byte][index],
            (MkvecV2i16, _) => Self::Half,
            (MkvecV2i8, 0 | 1) => Self::Byte,
            _ => Self::Word,
        }
    }

    /// The swizzles that it allows, in the order in which they are tried.
    fn swizzles(self) -> &'static [Swizzle] {
        use Swizzle::*;
        match self {
            Self::Word | Self::Float { widens: false } => &[H01],
            Self::Float { widens: true } => &[H01, H00, H11],
            Self::Halves => &[H01, H00, H11, H10],
            Self::Integer { .. } => &[H01, B0, B1, B2, B3, H00, H11],
            Self::Half => &[H00, H11, H01],
            Self::Byte => &[B0, B1, B2, B3, H01],
        }
    }

    /// The bits that `abs` clears and `neg` flips.
    fn signs(self) -> u32 {
        match self {
            Self::Float { .. } => 0x8000_0000,
            Self::Halves => 0x8000_8000,
            _ => 0,
        }
    }

    /// What `source` gives if its operand holds `word`, unless it has a modifier that is not allowed.
    fn read(self, source: Source<Value>, word: u32) -> Option<u32> {
        let has_sign = source.abs || source.neg;
        if !self.swizzles().contains(&source.swizzle) || has_sign && self.signs() == 0 {
            return None;
        }
        let (shift, bits) = match source.swizzle {
            Swizzle::H00 => (0, 16),
            Swizzle::H11 => (16, 16),
            Swizzle::H10 => (16, 32),
            Swizzle::B0 => (0, 8),
            Swizzle::B1 => (8, 8),
            Swizzle::B2 => (16, 8),
            Swizzle::B3 => (24, 8),
            _ => (0, 32),
        };
        let spare = 32 - bits;
        let top = word.rotate_right(shift) << spare;
        let picked = top >> spare;
        let value = match (self, bits) {
            // Widening need not keep a NaN's bits.
            (Self::Float { .. }, 16) => Some(f16::from_bits(picked as u16))
                .filter(|half| !half.is_nan())?
                .to_f32()
                .to_bits(),
            (Self::Halves, 16) => top | picked,
            (Self::Integer { signed: true }, _) => (top as i32 >> spare) as u32,
            (Self::Half, _) => picked & 0xffff,
            (Self::Byte, _) => picked & 0xff,
            _ => picked,
        };
        let signs_if = |set: bool| if set { self.signs() } else { 0 };
        Some(value & !signs_if(source.abs) ^ signs_if(source.neg))
    }
}

/// Each word of the table, and a source that reads it.
fn entries() -> impl Iterator<Item = (u32, Source<Value>)> {
    let source = |entry: u16| Source::uniform(CONSTANT_TABLE_SLOT + entry / 2, entry % 2 == 1);
    CONSTANT_TABLE.into_iter().zip((0..).map(source))
}

/// A source in the table that gives `inst` what the inline constant in source `index` does.
pub(super) fn look_up(inst: &Instruction<Value>, index: usize) -> Option<Source<Value>> {
    let source = inst.sources[index];
    let Operand::Constant(bits) = source.operand else { return None };
    if let Some((_, entry)) = entries().find(|&(word, _)| word == bits) {
        return Some(source.with_operand(entry.operand));
    }
    let reading = Reading::of(inst.opcode, index);
    let wanted = reading.read(source, bits)?;
    let forms = reading.swizzles().iter().flat_map(|&swizzle| [(swizzle, false), (swizzle, true)]);
    let mut candidates = forms.flat_map(|(swizzle, neg)| {
        entries().map(move |(word, entry)| (word, Source { swizzle, neg, ..entry }))
    });
    Some(candidates.find(|&(word, entry)| reading.read(entry, word) == Some(wanted))?.1)
}

/// `inst` as an `FADD_IMM` or `IADD_IMM`, if it adds a constant and has no modifier that those lack.
pub(super) fn add_immediate(inst: &Instruction<Value>) -> Option<Instruction<Value>> {
    use Opcode::*;
    let opcode = match inst.opcode {
        FaddF32 => FaddImmF32,
        FaddV2f16 => FaddImmV2f16,
        IaddS32 | IaddU32 => IaddImmI32,
        IaddV2s16 | IaddV2u16 => IaddImmV2i16,
        IaddV4s8 | IaddV4u8 => IaddImmV4i8,
        _ => return None,
    };
    (0..2).find_map(|index| {
        let (constant, other) = (inst.sources[index], inst.sources[1 - index]);
        let Operand::Constant(bits) = constant.operand else { return None };
        let immediate = Reading::of(inst.opcode, index).read(constant, bits)?;
        let is_plain =
            other == Source::new(other.operand) && inst.modifiers.iter().next().is_none();
        let fused = Instruction::new(opcode, [inst.results[0]], [other]);
        is_plain.then(|| fused.with_immediate(Field::Index, immediate))
    })
}
