//! What the machine requires of a message on any Mali.

use rabench_allocators::{Reg, RegSet};
use rabench_mali_ir::ir::{self, Message, Modifier, Opcode, Registers, Segment, Stage};
use rabench_mali_ir::sim::machine::{Hazard, Thread};

use super::{
    COLOUR, COVERAGE, LINK, SECOND_COLOUR, calls_blend_shader, clobbered_registers, updates_staging,
};

type Instruction = ir::Instruction<Registers>;

/// Checks that the message `inst` may be sent now, and gives the registers that it will destroy.
pub fn admit_message(inst: &Instruction, stage: Stage, thread: &Thread) -> Result<RegSet, Hazard> {
    if let Some((earlier, _)) = thread.in_flight().find(|(earlier, _)| must_follow(inst, earlier)) {
        return Err(Hazard::Overtakes(earlier.to_string()));
    }
    if let Some(reg) = misplaced(inst, stage) {
        return Err(Hazard::Misplaced(reg));
    }
    let clobbered = RegSet::range(0..clobbered_registers(inst.opcode, stage));
    thread.require_free(clobbered)?;
    Ok(clobbered)
}

/// Whether it could show if `later` completed first. Messages in flight keep no order.
fn must_follow(later: &Instruction, earlier: &Instruction) -> bool {
    use Message::{Atomic, Barrier, Load, Store};
    let kind = |inst: &Instruction| match inst.opcode {
        Opcode::LdTex | Opcode::LdTexImm => Some(Load),
        _ => inst.info().message,
    };
    let segment = |inst: &Instruction| {
        let named = inst.modifiers.iter().find(|m| matches!(m, Modifier::Segment(_)));
        named.or(inst.opcode.is_buffer_load().then_some(Segment::Uniform.into()))
    };
    match (kind(later), kind(earlier)) {
        (Some(Load), Some(Load)) => false,
        (Some(Load | Store | Atomic), Some(Load | Store | Atomic)) => {
            segment(later) == segment(earlier)
        }
        (Some(Load | Store | Atomic | Barrier), Some(Load | Store | Atomic | Barrier)) => true,
        _ => false,
    }
}

/// A register that the hardware uses for `inst`, although its operand names another.
fn misplaced(inst: &Instruction, stage: Stage) -> Option<Reg> {
    let source = |index: usize| Some(inst.sources.get(index)?.variable()?.base);
    let result = inst.results.first().map(|result| result.base);
    let differs = |operand: Option<Reg>, reg| operand.is_some_and(|at| at != reg).then_some(reg);
    match inst.opcode {
        opcode if calls_blend_shader(stage, opcode) => differs(source(0), COLOUR)
            .or(differs(source(4), SECOND_COLOUR))
            .or(differs(result, LINK)),
        Opcode::Atest => differs(source(0), COVERAGE).or(differs(result, COVERAGE)),
        Opcode::ZsEmit => differs(result, COVERAGE),
        opcode if updates_staging(opcode) => differs(result, source(0)?),
        _ => None,
    }
}
