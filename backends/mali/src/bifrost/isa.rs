//! What Bifrost allows each instruction on its own: the facts that the opcode table cannot hold
//! because they depend on modifiers, swizzles or the source in question.

use rabench_mali_ir::ir::{Instruction, Message, Modifier, MuxTest, Opcode, Stage, Swizzle};

pub(super) use crate::common::{REGISTERS, clobbered_registers};

/// The revision of the architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    /// Mali-G72.
    V6,
    /// Mali-G52.
    V7,
}

/// The most tuples in a clause.
pub(super) const CLAUSE_TUPLES: usize = 8;
/// The most tuples and 64-bit constants together in a clause.
pub(super) const CLAUSE_SIZE: usize = 13;
/// The most registers that a tuple can read from the register file.
pub(super) const READ_PORTS: usize = 3;
/// The ports that a tuple's writes share with the next tuple's reads.
pub(super) const PORTS: usize = 4;

/// Scoreboard slots 0 to 5, which any message may signal, as a wait mask.
pub(super) const GENERAL_SLOTS: u8 = 0b11_1111;
/// Signalled once earlier fragments at this pixel have finished their depth tests.
pub(super) const DEPTH_SLOT: u8 = 6;
/// Signalled once earlier fragments at this pixel have written their colour, and by `BARRIER`.
pub(super) const COLOUR_SLOT: u8 = 7;
/// The two slots that the hardware signals, as a wait mask.
pub(super) const PIXEL_SLOTS: u8 = 1 << DEPTH_SLOT | 1 << COLOUR_SLOT;

/// Whether the FMA slot can hold `inst`.
pub(super) fn fits_fma<V: Copy + PartialEq>(inst: &Instruction<V>) -> bool {
    let unswizzled = || inst.sources.iter().all(|source| source.swizzle == Swizzle::IDENTITY);
    match inst.opcode {
        // Encoded as IADDC with no carry.
        Opcode::IaddU32 => {
            unswizzled()
                && !inst.modifiers.contains(Modifier::Saturate)
                && !inst.modifiers.contains(Modifier::SaturateFlag)
        }
        // Encoded as CSEL against zero.
        Opcode::MuxI32 | Opcode::MuxV2i16 => unswizzled() && !inst.modifiers.contains(MuxTest::Bit),
        // The order of the sources encodes the second `abs`, so they must differ.
        Opcode::FaddV2f16 => {
            !matches!(&inst.sources[..], [a, b] if a.abs && b.abs && a.operand == b.operand)
        }
        _ => inst.info().fma_slot,
    }
}

/// Whether the ADD slot can hold `inst`.
pub(super) fn fits_add<V: Copy>(inst: &Instruction<V>) -> bool {
    use Swizzle::{H00, H11};
    match inst.opcode {
        Opcode::Phi | Opcode::CollectI32 | Opcode::SplitI32 => false,
        Opcode::FaddV2f16 => inst.modifiers.clamp().is_none(),
        Opcode::FcmpV2f16 => !inst.sources.iter().any(|source| source.abs),
        Opcode::FaddF32 => !matches!(
            (inst.sources[0].swizzle, inst.sources[1].swizzle),
            (H00 | H11, H11) | (H11, H00)
        ),
        _ => inst.info().add_slot,
    }
}

/// Whether `inst` is encoded as two instructions, in the two slots of one tuple.
pub(super) fn fills_tuple<V: Copy>(inst: &Instruction<V>) -> bool {
    use Opcode::*;
    matches!(inst.opcode, Cubeface | SegAddI64)
        || matches!(inst.opcode, AtomReturnI32 | AtomReturnI64 | Atom1ReturnI32 | Atom1ReturnI64)
        || inst.modifiers.table().is_some()
}

/// Whether `opcode`, in the FMA slot, reads zero without a constant.
pub(super) fn has_free_zero(opcode: Opcode) -> bool {
    use Opcode::*;
    !matches!(
        opcode,
        Imuld
            | AtomCI32
            | AtomCI64
            | AtomC1I32
            | AtomC1I64
            | AtomCReturnI32
            | AtomCReturnI64
            | AtomC1ReturnI32
            | AtomC1ReturnI64
            | AtomPostI32
            | AtomPostI64
            | AtomPreI64
    )
}

/// Whether source `index` of `opcode` can be a result of the tuple before.
pub(super) fn takes_previous_result(opcode: Opcode, index: usize) -> bool {
    use Opcode::*;
    !matches!((opcode, index), (ClperI32 | ClperOldI32 | Atest, 0) | (Imuld, _))
}

/// Whether source `index` of `inst`, in the ADD slot, can be the result of the FMA slot beside it.
pub(super) fn takes_fma_result<V: Copy>(inst: &Instruction<V>, index: usize) -> bool {
    use Opcode::*;
    use Swizzle::{B0, B0022, H00, H01, H10};
    if inst.info().table || inst.is_staging_source(index) {
        return false;
    }
    let swizzle = inst.sources[index].swizzle;
    match (inst.opcode, index) {
        (Jump, _) => false,
        (opcode, _) if opcode.is_branch() => index != 2,
        (LdCvt | LdTile | StCvt | StTile | Texc | TexcDual, 2) | (Blend, 2 | 3) => false,
        (F16ToF32 | F16ToS32 | F16ToU32 | MkvecV2i16, _) => swizzle == H00,
        (S16ToF32 | S16ToS32 | U16ToF32 | U16ToU32, _) => swizzle == H00,
        (S8ToF32 | S8ToS32 | U8ToF32 | U8ToU32, _) => swizzle == B0,
        (V2s8ToV2f16 | V2s8ToV2s16 | V2u8ToV2f16 | V2u8ToV2u16, _) => swizzle == B0022,
        (FaddF32 | FcmpF32 | FroundF32 | FrexpeF32 | FrexpmF32, _) => swizzle == H01,
        (LogbF32 | IlogbF32, _) => swizzle == H01,
        (IaddS32 | IaddU32 | IsubS32 | IsubU32, 1) => swizzle == H01,
        (IaddV4s8 | IaddV4u8 | IsubV4s8 | IsubV4u8, 1) => swizzle == H01,
        (IaddV2s16 | IaddV2u16 | IsubV2s16 | IsubV2u16, 1) => matches!(swizzle, H00 | H01 | H10),
        (opcode, _) => takes_previous_result(opcode, index),
    }
}

/// Whether `opcode` counts as its clause's one message.
pub(super) fn is_message(opcode: Opcode) -> bool {
    opcode.info().message.is_some() || opcode.is_discard()
}

/// Whether nothing may move across `opcode`.
pub(super) fn is_fence(opcode: Opcode) -> bool {
    opcode == Opcode::Barrier || opcode.is_discard() || opcode.is_branch()
}

/// Whether result `index` of `opcode` arrives through the staging port, when its message completes.
pub(super) fn is_staging_result(opcode: Opcode, index: usize) -> bool {
    opcode.info().writes_staging && (index == 0 || opcode == Opcode::TexcDual)
}

/// Whether the result of `opcode` takes a write port even if nothing reads it.
pub(super) fn always_writes(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::Atest | Opcode::Blend)
}

/// Whether `inst` needs a clause that flushes denormals to zero, which nothing else may be in.
pub(super) fn flushes_to_zero<V: Copy>(inst: &Instruction<V>) -> bool {
    matches!(inst.opcode, Opcode::F16ToF32 | Opcode::V2f32ToV2f16)
        && inst.modifiers.contains(Modifier::FlushToZero)
}

/// Whether `opcode` must wait until all earlier messages of which this is true have completed.
pub(super) fn is_serialised(opcode: Opcode) -> bool {
    use Message::*;
    opcode == Opcode::LdAttrTex
        || matches!(opcode.info().message, Some(Varying | Load | Store | Atomic))
}

/// The scoreboard slot that `opcode` must signal, if it has no choice.
pub(super) fn fixed_slot(opcode: Opcode) -> Option<u8> {
    match opcode {
        Opcode::Atest | Opcode::ZsEmit => Some(0),
        Opcode::Barrier => Some(COLOUR_SLOT),
        _ => None,
    }
}

/// The slots that `inst` waits for whatever is pending. The caller of a blend shader has
/// already waited for its turn at the pixel.
pub(super) fn fixed_waits<V>(inst: &Instruction<V>, stage: Stage) -> u8 {
    match inst.opcode {
        Opcode::Barrier => GENERAL_SLOTS,
        _ if stage == Stage::Blend => 0,
        Opcode::Atest => 1 << DEPTH_SLOT,
        Opcode::LdTile if inst.modifiers.contains(Modifier::DepthStencil) => 1 << DEPTH_SLOT,
        Opcode::Blend => PIXEL_SLOTS,
        Opcode::LdTile | Opcode::StTile => 1 << COLOUR_SLOT,
        _ => 0,
    }
}

/// Whether the first constant of a clause of `tuples` tuples is stored where it cannot be made
/// relative to the program counter.
pub(super) fn first_constant_is_absolute(tuples: usize) -> bool {
    matches!(tuples, 5 | 8)
}
