//! The facts about single Valhall instructions that the opcode table does not hold.

use std::fmt;

use rabench_allocators::RegSet;
use rabench_mali_ir::ir::{
    BlockId, CONSTANT_TABLE_SLOT, Comparison, Instruction, Message, Modifier, Opcode, Operand,
    Registers, Source, Special, Stage, Update,
};

use crate::common;

/// A scoreboard slot, which a message signals when it is done.
pub(super) type Slot = u8;
/// A set of slots, one bit each.
pub(super) type Slots = u8;

/// How many slots there are.
pub(super) const SLOTS: usize = 8;
/// How many, from slot 0 on, any message may signal.
pub(super) const GENERAL_SLOTS: Slot = 3;
/// The general slots, and slot 6: earlier fragments at this pixel have finished their depth tests.
pub(super) const WAIT_0126: Slots = 0b0100_0111;
/// Those, and slot 7: earlier fragments have written their colour, or a `BARRIER` is over.
pub(super) const WAIT_ALL: Slots = 0b1100_0111;
/// No spill or fill crosses a multiple of this many words.
pub(super) const SPILL_LINE_WORDS: usize = 4;
/// How many instructions follow a `BLEND` to call a blend shader: an `IADD_IMM` and a `BRANCHZI`.
const BLEND_CALL: u64 = 2;

/// What happens after an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flow {
    Wait(Slots),
    Reconverge,
    /// Helper threads end.
    Discard,
    End,
}

impl Flow {
    pub const NONE: Self = Self::Wait(0);

    /// The slots that it waits for.
    pub fn awaited(self) -> Slots {
        if let Self::Wait(slots) = self { slots } else { 0 }
    }
}

impl Default for Flow {
    fn default() -> Self {
        Self::NONE
    }
}

impl fmt::Display for Flow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Wait(WAIT_ALL) => f.write_str("wait"),
            Self::Wait(slots) => {
                f.write_str("wait")?;
                members(slots).try_for_each(|slot| slot.fmt(f))
            }
            Self::Reconverge => f.write_str("reconverge"),
            Self::Discard => f.write_str("discard"),
            Self::End => f.write_str("end"),
        }
    }
}

pub(super) fn members(slots: Slots) -> impl Iterator<Item = usize> {
    (0..SLOTS).filter(move |slot| slots >> slot & 1 != 0)
}

/// The constant table's zero.
#[inline]
pub(super) const fn zero<V>() -> Source<V> {
    Source::uniform(CONSTANT_TABLE_SLOT, false)
}

/// Both words of a slot that holds an address.
pub(super) fn pointer<V>(slot: Special) -> [Source<V>; 2] {
    [false, true].map(|high| Source::special(slot, high))
}

/// A branch that is always taken.
pub(super) fn jump<V: Copy>(to: BlockId) -> Instruction<V> {
    Instruction::new(Opcode::BranchzI16, [], [zero(); 2]).with(Comparison::Eq).with_target(to)
}

/// The first of the two sources that are one 64-bit operand.
#[inline]
pub(super) fn pair<V: Copy>(inst: &Instruction<V>) -> Option<usize> {
    inst.info().valhall_pair_source.map(usize::from)
}

/// The same, unless the operand is a whole uniform slot, and so needs no registers.
#[inline]
pub(super) fn register_pair<V: Copy>(inst: &Instruction<V>) -> Option<usize> {
    use Operand::{Special, Uniform};
    pair(inst).filter(|&low| match (inst.sources[low].operand, inst.sources[low + 1].operand) {
        (Uniform { slot: a, high: false }, Uniform { slot: b, high: true }) => a != b,
        (Special { slot: a, high: false }, Special { slot: b, high: true }) => a != b,
        _ => true,
    })
}

/// Whether source `index` is a half of the pair that starts at source `low`.
pub(super) fn is_half(low: Option<usize>, index: usize) -> bool {
    low.is_some_and(|low| index == low || index == low + 1)
}

/// Whether each vector and 64-bit operand of `inst` is in consecutive registers from an even one.
pub(super) fn is_aligned(inst: &Instruction<Registers>) -> bool {
    let fits = |at: Registers, width: usize| width < 2 || at.base.0.is_multiple_of(2);
    let source = |index: usize| inst.sources[index].variable();
    (0..inst.sources.len()).all(|i| source(i).is_none_or(|at| fits(at, inst.source_width(i))))
        && (0..inst.results.len()).all(|i| fits(inst.results[i], inst.result_width(i)))
        && register_pair(inst).is_none_or(|low| {
            let halves = source(low).zip(source(low + 1));
            halves.is_some_and(|(low, high)| fits(low, 2) && high.base == low.base.plus(1))
        })
}

/// Whether source `index` of `inst` can only be a register.
pub(super) fn needs_register<V: Copy>(inst: &Instruction<V>, index: usize) -> bool {
    inst.is_staging_source(index) || (inst.opcode, index) == (Opcode::Atest, 0)
}

/// The slot that `opcode` must signal, if it has no choice.
pub(super) fn fixed_slot(opcode: Opcode) -> Option<Slot> {
    match opcode {
        Opcode::Atest | Opcode::ZsEmit => Some(0),
        Opcode::Barrier => Some(7),
        _ => None,
    }
}

/// The wait that must come between `opcode` and the message before it, whatever is pending. The
/// caller of a blend shader has already waited for its turn at the pixel.
pub(super) fn wait_before(opcode: Opcode, stage: Stage) -> Slots {
    match opcode {
        Opcode::Atest => WAIT_0126,
        _ if stage == Stage::Blend => 0,
        Opcode::ZsEmit => WAIT_0126,
        Opcode::Blend | Opcode::LdTile | Opcode::StTile => WAIT_ALL,
        _ => 0,
    }
}

/// The wait that `opcode` must carry itself.
pub(super) fn wait_after(opcode: Opcode) -> Slots {
    match opcode {
        Opcode::Atest => 1 << 0,
        Opcode::Barrier => WAIT_ALL,
        _ => 0,
    }
}

/// Whether `opcode` reads or writes memory that a shader can write.
pub(super) fn accesses_memory(opcode: Opcode) -> bool {
    use Message::{Atomic, Load, Store};
    matches!(opcode, Opcode::LdTex | Opcode::LdTexImm)
        || matches!(opcode.info().message, Some(Load | Store | Atomic)) && !opcode.is_buffer_load()
}

pub(super) fn loads_varying(opcode: Opcode) -> bool {
    opcode.info().message == Some(Message::Varying)
}

/// Whether `inst` replaces the hidden interpolation state, which pending varying loads use.
pub(super) fn replaces_interpolation(inst: &Instruction<Registers>) -> bool {
    loads_varying(inst.opcode)
        && (inst.modifiers.contains(Update::Store) || inst.modifiers.contains(Update::Clobber))
}

/// Whether `inst` reads from the other threads of its quad.
pub(super) fn needs_helpers(inst: &Instruction<Registers>) -> bool {
    let has = |modifier| inst.modifiers.contains(modifier);
    match inst.opcode {
        Opcode::TexSingle => has(Modifier::ComputedLod) || has(Modifier::ComputedBias),
        Opcode::TexGradient => !has(Modifier::Explicit),
        opcode => matches!(opcode, Opcode::ClperI32 | Opcode::Wmask),
    }
}

/// The registers that `inst` may write at any time until it is awaited.
pub(super) fn staging_results(inst: &Instruction<Registers>) -> RegSet {
    if inst.info().writes_staging { inst.registers_written() } else { RegSet::EMPTY }
}

/// The registers whose reads `inst` marks as the last. A mark on half a pair is one on both.
pub(super) fn marked(inst: &Instruction<Registers>) -> RegSet {
    let pair = register_pair(inst);
    let is_marked = |&index: &usize| match pair {
        Some(low) if is_half(pair, index) => inst.sources[low..low + 2].iter().any(|s| s.last_use),
        _ => inst.sources[index].last_use,
    };
    let sources = (0..inst.sources.len()).filter(is_marked);
    sources.fold(RegSet::EMPTY, |all, index| all | inst.source_registers(index))
}

/// How many machine instructions `opcode` stands for.
pub(super) fn length(opcode: Opcode, stage: Stage) -> u64 {
    1 + if common::calls_blend_shader(stage, opcode) { BLEND_CALL } else { 0 }
}
