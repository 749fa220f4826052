//! The 16-bit form of each instruction that has one.

use super::super::operands::constant_bits;
use super::super::rewrite::Inst;
use crate::ir::{Format, Modifier, Modifiers, Opcode, Program, Source};

/// Where `TEXC`'s descriptor has its format, which is 4 for 32-bit floats and 0 for 16-bit ones.
const TEXC_FORMAT: u32 = 0xf << 24;

pub(super) fn arithmetic(opcode: Opcode) -> Option<Opcode> {
    use Opcode::*;
    Some(match opcode {
        FaddF32 => FaddV2f16,
        FmaF32 => FmaV2f16,
        FminF32 => FminV2f16,
        FmaxF32 => FmaxV2f16,
        FabsnegF32 => FabsnegV2f16,
        FclampF32 => FclampV2f16,
        FroundF32 => FroundV2f16,
        FcmpF32 => FcmpV2f16,
        FrcpF32 => FrcpF16,
        FrsqF32 => FrsqF16,
        _ => return None,
    })
}

/// `inst` with a result of 16-bit floats, if it loads 32-bit ones and the hardware can convert them.
pub(super) fn load(inst: &Inst) -> Option<Inst> {
    use Opcode::*;
    let opcode = match inst.opcode {
        Texs2dF32 => return Some(Inst { opcode: Texs2dF16, ..inst.clone() }),
        TexsCubeF32 => return Some(Inst { opcode: TexsCubeF16, ..inst.clone() }),
        Texc => {
            let descriptor =
                constant_bits(inst.sources[3]).filter(|it| it & TEXC_FORMAT == 4 << 24)?;
            let mut narrow = inst.clone();
            narrow.sources[3] = Source::constant(descriptor & !TEXC_FORMAT);
            return Some(narrow);
        }
        LdVarBufImmF32 => LdVarBufImmF16,
        LdVarBufF32 => LdVarBufF16,
        LdVar | LdVarImm | LdAttr | LdAttrImm | LdTile | TexSingle | TexFetch | TexGather => {
            inst.opcode
        }
        _ => return None,
    };
    let mut narrow = in_halves(inst).filter(|_| !inst.modifiers.contains(Modifier::Flat32))?;
    narrow.opcode = opcode;
    Some(narrow)
}

/// `inst` with 16-bit floats in its registers, if it has 32-bit ones.
pub(super) fn in_halves(inst: &Inst) -> Option<Inst> {
    let at = inst.modifiers.iter().position(|it| matches!(it, Modifier::Format(_)))?;
    let modifiers = inst.modifiers.iter().enumerate();
    let modifiers = modifiers.map(|(index, it)| if index == at { Format::F16.into() } else { it });
    let bare = Inst { modifiers: Modifiers::default(), ..inst.clone() };
    (inst.modifiers.format() == Some(Format::F32)).then(|| modifiers.fold(bare, Inst::with))
}

/// Whether `inst` blends one relaxed colour of four floats.
pub(super) fn is_narrow_blend(program: &Program, inst: &Inst) -> bool {
    inst.opcode == Opcode::Blend
        && program.is_relaxed(inst.results[0])
        && inst.modifiers.format() == Some(Format::F32)
        && inst.sources[0].variable().is_some()
        && inst.sources[4].is_null()
}
