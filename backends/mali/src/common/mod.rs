//! What Bifrost and Valhall have in common: the register file, its tiers and its fixed registers,
//! and the tidying of control flow after allocation.

mod control_flow;
mod machine;

use std::ops::RangeInclusive;

use rabench_allocators::{Core, Kind, Operand, Reg, RegSet, Tier};
use rabench_mali_ir::ir::{Format, Instruction, Opcode, Registers, Stage, Value};

pub(super) use self::control_flow::bypass_idle_blocks;
pub(super) use self::machine::admit_message;

/// How many registers a thread can name.
pub(super) const REGISTERS: usize = 64;
/// A blend shader may overwrite this many registers from r0 on.
const BLEND_REGISTERS: usize = 16;

/// Where `BLEND` takes its colour and its dual-source colour.
const COLOUR: Reg = Reg(0);
const SECOND_COLOUR: Reg = Reg(4);
/// Where a blend shader finds its return address.
const LINK: Reg = Reg(48);
/// Where the coverage mask stays.
const COVERAGE: Reg = Reg(60);

/// How many registers at the top of the file every budget includes: the hardware preloads them.
const TOP_REGISTERS: usize = 16;
/// The budget within which twice the threads run, from Bifrost v7 on.
const FULL_OCCUPANCY: usize = 32;
/// The least budget leaves r0 to r3 for a colour.
pub const BUDGETS: RangeInclusive<usize> = TOP_REGISTERS + 4..=REGISTERS;

/// The registers of a budget: the top ones, and the rest from r0 up.
fn registers_within(budget: usize) -> RegSet {
    RegSet::range(0..budget - TOP_REGISTERS) | RegSet::range(REGISTERS - TOP_REGISTERS..REGISTERS)
}

/// The tiers within `budget`. Only a machine that `doubles_threads` has a smaller one to try first.
pub(super) fn tiers(stage: Stage, budget: usize, doubles_threads: bool) -> Vec<Tier> {
    let allowed = registers_within(budget);
    let whole_budget = Tier { allowed, may_spill: true };
    let cut_to = |limit: RegSet| Tier { allowed: allowed & limit, may_spill: false };
    if stage == Stage::Blend {
        vec![cut_to(RegSet::range(0..BLEND_REGISTERS))]
    } else if doubles_threads && budget > FULL_OCCUPANCY {
        vec![cut_to(registers_within(FULL_OCCUPANCY)), whole_budget]
    } else {
        vec![whole_budget]
    }
}

/// Mesa's `threads` for a program that keeps to `tier`, on a machine that can double them.
pub(super) fn threads(tier: Tier) -> u8 {
    if (tier.allowed - registers_within(FULL_OCCUPANCY)).is_empty() { 2 } else { 1 }
}

/// A core that issues for `lanes` threads in a cycle. The rates are those of Mesa's statistics,
/// except for memory: its unit moves a line of 64 bytes in a cycle, which serves four threads.
pub(super) const fn core(lanes: u16, texels: u16) -> Core {
    let core = Core::new(lanes).with_rate(Kind::Texture, texels).with_rate(Kind::Varying, 2);
    core.with_rate(Kind::Memory, 4).with_serial_accesses()
}

/// Whether `opcode` may call a blend shader. In a blend shader, `BLEND` is an ordinary message.
#[inline]
pub(super) fn calls_blend_shader(stage: Stage, opcode: Opcode) -> bool {
    opcode == Opcode::Blend && stage != Stage::Blend
}

/// Whether one field encodes the staging registers of `opcode`, for reading and for writing.
/// Valhall's texture instructions have one for each.
#[inline]
fn updates_staging(opcode: Opcode) -> bool {
    use Opcode::{TexFetch, TexGather, TexGradient, TexSingle};
    opcode.info().reads_staging
        && opcode.info().writes_staging
        && !matches!(opcode, TexFetch | TexGather | TexGradient | TexSingle)
}

#[inline]
pub(super) fn constrain_source(
    stage: Stage,
    inst: &Instruction<Value>,
    index: usize,
    operand: Operand,
) -> Operand {
    match index {
        0 if calls_blend_shader(stage, inst.opcode) => operand.fixed_at(COLOUR),
        4 if calls_blend_shader(stage, inst.opcode) => operand.fixed_at(SECOND_COLOUR),
        0 if inst.opcode == Opcode::Atest => operand.fixed_at(COVERAGE),
        _ => operand,
    }
}

#[inline]
pub(super) fn constrain_result(
    stage: Stage,
    inst: &Instruction<Value>,
    index: usize,
    operand: Operand,
) -> Operand {
    match inst.opcode {
        Opcode::Atest | Opcode::ZsEmit => operand.fixed_at(COVERAGE),
        opcode if calls_blend_shader(stage, opcode) => operand.fixed_at(LINK),
        opcode if updates_staging(opcode) && index == 0 && inst.sources[0].variable().is_some() => {
            operand.tied_to(0)
        }
        _ => operand,
    }
}

#[inline]
pub(super) fn clobbers(stage: Stage, opcode: Opcode) -> Option<RegSet> {
    calls_blend_shader(stage, opcode)
        .then(|| RegSet::range(0..BLEND_REGISTERS) | RegSet::span(LINK, 1))
}

/// How many registers from r0 on `opcode` destroys, by calling a blend shader.
pub(super) fn clobbered_registers(opcode: Opcode, stage: Stage) -> usize {
    if calls_blend_shader(stage, opcode) { BLEND_REGISTERS } else { 0 }
}

/// The registers that `inst` may read at any time until it is awaited.
pub(super) fn staging_sources(inst: &Instruction<Registers>) -> RegSet {
    let staging = (0..inst.sources.len()).filter(|&index| inst.is_staging_source(index));
    staging.fold(RegSet::EMPTY, |all, index| all | inst.source_registers(index))
}

/// How many 16-bit components the varying load `inst` interpolates.
pub(super) fn interpolated_halves(inst: &Instruction<Registers>) -> usize {
    let halves = if inst.modifiers.format().is_some_and(Format::is_16_bit) { 1 } else { 2 };
    halves * inst.modifiers.elements()
}
