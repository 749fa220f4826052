//! What C can tell an allocator beyond the constraints.

use rabench_allocators::{Core, EditCosts, Kind};

use crate::builder::{Draft, change, rabench_builder};
use crate::error::{Outcome, misuse, require};
use crate::pointer;

/// What an instruction does, as far as its time goes.
pub type rabench_kind = u32;
/// Ordinary arithmetic.
pub const RABENCH_KIND_ARITHMETIC: rabench_kind = 0;
/// A branch or a discard.
pub const RABENCH_KIND_CONTROL: rabench_kind = 1;
/// A special function, such as a reciprocal.
pub const RABENCH_KIND_SPECIAL: rabench_kind = 2;
/// The interpolation of a varying.
pub const RABENCH_KIND_VARYING: rabench_kind = 3;
/// An access that stays on the core: to a workgroup's memory, the tile buffer or a barrier.
pub const RABENCH_KIND_LOCAL: rabench_kind = 4;
/// A load from a uniform buffer.
pub const RABENCH_KIND_UNIFORM: rabench_kind = 5;
/// A texture look-up.
pub const RABENCH_KIND_TEXTURE: rabench_kind = 6;
/// Any other load, store or atomic, and a spill or fill.
pub const RABENCH_KIND_MEMORY: rabench_kind = 7;

#[inline]
fn checked_kind(kind: rabench_kind) -> Outcome<Kind> {
    Ok(match kind {
        RABENCH_KIND_ARITHMETIC => Kind::Arithmetic,
        RABENCH_KIND_CONTROL => Kind::Control,
        RABENCH_KIND_SPECIAL => Kind::Special,
        RABENCH_KIND_VARYING => Kind::Varying,
        RABENCH_KIND_LOCAL => Kind::Local,
        RABENCH_KIND_UNIFORM => Kind::Uniform,
        RABENCH_KIND_TEXTURE => Kind::Texture,
        RABENCH_KIND_MEMORY => Kind::Memory,
        _ => return Err(misuse(format_args!("{kind} is no kind of instruction"))),
    })
}

/// Gives the kind of the instruction that was added last. If any has a kind, the others are taken
/// for RABENCH_KIND_CONTROL.
///
/// An allocator may run a `repeatable` instruction again, by a RABENCH_EDIT_RECOMPUTE. It must have
/// one result that depends on its sources alone, no clobbers, and no constraint but alignment.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_describe_inst(
    builder: *mut rabench_builder,
    kind: rabench_kind,
    repeatable: bool,
) {
    let describe = |draft: &mut Draft| {
        let inst = draft.latest.ok_or_else(|| misuse("there is no instruction yet"))?;
        draft.builder.describe(inst, checked_kind(kind)?, repeatable);
        Ok(())
    };
    unsafe { change(builder, "rabench_describe_inst", describe) };
}

/// How fast a core runs one kind of instruction.
#[repr(C)]
pub struct rabench_speed {
    pub kind: rabench_kind,
    /// How many threads its unit serves in a cycle, or 0 to leave that as it is. Control shares the
    /// unit of arithmetic, and local and uniform accesses that of memory.
    pub rate: u16,
    /// The cycles until its results can be read.
    pub latency: u16,
}

/// Describes the core, so that an allocator can estimate running time. It issues for `lanes` threads
/// in a cycle. A kind without a speed has that rate, and a latency of 1. With `serial_accesses`, each
/// access to memory waits for the one before.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_set_core(
    builder: *mut rabench_builder,
    lanes: u16,
    serial_accesses: bool,
    speeds: *const rabench_speed,
    speed_count: usize,
) {
    let set = |draft: &mut Draft| {
        require!(lanes > 0, "a core has at least one lane");
        let mut core = Core::new(lanes);
        for speed in unsafe { pointer::array(speeds, speed_count, "speeds") }? {
            let kind = checked_kind(speed.kind)?;
            core = core.with_latency(kind, speed.latency);
            if speed.rate != 0 {
                core = core.with_rate(kind, speed.rate);
            }
        }
        draft.builder.core(if serial_accesses { core.with_serial_accesses() } else { core });
        Ok(())
    };
    unsafe { change(builder, "rabench_set_core", set) };
}

/// Limits spills and fills of several words to those that start at a multiple of `align` registers,
/// and do not cross a multiple of `line` slots. Below 2, neither is a rule. rabench_allocate splits
/// any other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rabench_set_spill_rules(
    builder: *mut rabench_builder,
    align: u8,
    line: u8,
) {
    let set = |draft: &mut Draft| {
        let mut costs = EditCosts::default();
        (costs.access_align, costs.access_line) = (align, line);
        draft.builder.edit_costs(costs);
        Ok(())
    };
    unsafe { change(builder, "rabench_set_spill_rules", set) };
}
