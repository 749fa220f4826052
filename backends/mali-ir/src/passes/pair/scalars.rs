//! Finds the instructions that compute one 16-bit number, and what each reads.

use smallvec::SmallVec;

use super::super::operands::{
    constant_bits, halves, has_no_modifiers, is_on_halves, is_plain, replicates,
};
use super::super::rewrite::{Inst, Src};
use crate::ir::{MuxTest, Opcode, Program, Swizzle};

/// A set of the halves of a word.
type Halves = u8;
const LOW: Halves = 0b01;
const HIGH: Halves = 0b10;
const BOTH: Halves = 0b11;

/// How a source of two like instructions becomes that of one.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// The two halves go into one word.
    Packed,
    /// It must be the same for both.
    Shared,
    /// Each keeps its own: a conversion has one for each half.
    Own,
}

/// An instruction that could be half of one.
pub(super) struct Scalar {
    /// What two of them become.
    pub opcode: Opcode,
    pub roles: SmallVec<[Role; 4]>,
    /// Whether nothing reads the upper half of its result. Otherwise that equals the lower.
    pub is_low_only: bool,
}

/// By value.
pub(super) fn find(program: &Program) -> Vec<Option<Scalar>> {
    let read = halves_read(program);
    let mut scalars: Vec<_> = (0..program.value_count()).map(|_| None).collect();
    for inst in program.instructions() {
        if let [result] = inst.results[..]
            && let is_low_only = read[result.index()] == LOW
            && (is_low_only || replicates(inst))
            && program.width(result) == 1
            && let Some((opcode, roles)) = form(inst).filter(|_| inst.opcode != Opcode::SwzV2i16)
        {
            scalars[result.index()] = Some(Scalar { opcode, roles, is_low_only });
        }
    }
    scalars
}

/// The opcode that does for both halves what `inst` does for the lower, if that depends on no other.
fn form(inst: &Inst) -> Option<(Opcode, SmallVec<[Role; 4]>)> {
    use Opcode::*;
    use Role::{Own, Packed, Shared};
    let all = |opcode| (opcode, inst.sources.iter().map(|_| Packed).collect());
    let with = |opcode, roles: &[Role]| (opcode, roles.into());
    let shifts_within = || {
        let distance = inst.sources[2];
        distance.swizzle == Swizzle::B0
            && constant_bits(distance.swizzled(Swizzle::H01)).is_some_and(|it| it < 16)
    };
    let is_bare = has_no_modifiers(inst);
    let form: (_, SmallVec<_>) = match inst.opcode {
        _ if inst.modifiers.result_half().is_some() => return None,
        opcode if is_on_halves(opcode) => all(opcode),
        V2f32ToV2f16 => with(V2f32ToV2f16, &[Own, Own]),
        Phi => all(Phi),
        IaddS32 | IaddU32 if is_bare => all(IaddV2u16),
        IsubS32 | IsubU32 if is_bare => all(IsubV2u16),
        ImulI32 if is_bare => all(ImulV2i16),
        LshiftAndI32 if is_bare && shifts_within() => {
            with(LshiftAndV2i16, &[Packed, Packed, Shared])
        }
        LshiftOrI32 if is_bare && shifts_within() => with(LshiftOrV2i16, &[Packed, Packed, Shared]),
        LshiftXorI32 if is_bare && shifts_within() => {
            with(LshiftXorV2i16, &[Packed, Packed, Shared])
        }
        MuxI32 if !inst.modifiers.contains(MuxTest::Bit) => with(MuxI32, &[Packed, Packed, Shared]),
        CselF32 | CselI32 | CselS32 | CselU32 => {
            with(inst.opcode, &[Shared, Shared, Packed, Packed])
        }
        _ => return None,
    };
    let can_pack = |source: Src| match inst.opcode {
        Phi => is_plain(source),
        _ => halves(source.swizzle).is_some(),
    };
    form.1
        .iter()
        .zip(&inst.sources)
        .all(|(&role, &it)| role != Packed || can_pack(it))
        .then_some(form)
}

/// By value: the halves that matter. Bits are only ever added, so the sweeps end.
fn halves_read(program: &Program) -> Vec<Halves> {
    let mut read = vec![0; program.value_count()];
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for inst in program.blocks.iter().rev().flat_map(|block| block.instructions.iter().rev()) {
            let of_result = inst.results.first().map_or(BOTH, |result| read[result.index()]);
            let roles =
                (of_result & HIGH == 0).then(|| form(inst)).flatten().map(|(_, roles)| roles);
            for (index, source) in inst.sources.iter().enumerate() {
                let Some(value) = source.variable() else { continue };
                let is_packed = roles.as_ref().is_some_and(|roles| roles[index] == Role::Packed);
                let needed = match source.swizzle {
                    _ if is_packed && of_result == 0 => 0,
                    Swizzle::H01 if is_packed => LOW,
                    _ if crate::backend::is_identity(inst.opcode) => BOTH,
                    Swizzle::H00 | Swizzle::B0 | Swizzle::B1 => LOW,
                    Swizzle::H01
                        if index == 0
                            && matches!(inst.opcode, Opcode::StoreI16 | Opcode::StoreI8) =>
                    {
                        LOW
                    }
                    _ => BOTH,
                };
                has_grown |= needed & !read[value.index()] != 0;
                read[value.index()] |= needed;
            }
        }
    }
    read
}
