//! brw's instructions as steps of the scoreboard.

use rabench_allocators::{Kind, Reg, Timing};

use crate::brw::{Inst, Op, Operand, Place, Program};
use crate::scoreboard::{ACCUMULATOR, FLAGS, Graph, Latency, Step, Unit};

/// Round figures. A listing does not say to which unit a message goes, so all take equally long.
const MESSAGE: Latency = Latency { sources: 10, results: 200 };
const MATH: Latency = Latency { sources: 4, results: 16 };

pub(super) fn graph(program: &Program) -> Graph {
    let mut graph = Graph::default();
    for block in &program.blocks {
        let successors = block.successors.iter().map(|to| to.index());
        graph.push_block(block.insts.iter().map(step), successors);
    }
    graph
}

fn step(inst: &Inst) -> Step {
    let unit = unit(inst);
    let written = (unit != Unit::Nowhere).then_some(&inst.dst).into_iter().flat_map(tracked);
    // The accumulator has to be cleared before a thread ends.
    let implied = (writes_accumulator(inst) || inst.message.eot).then_some(ACCUMULATOR);
    Step::new(unit, inst.no_mask, inst.srcs.iter().flat_map(tracked), written.chain(implied))
}

/// An opcode that expands to several instructions counts as one. A distance across it then names a
/// later instruction than it needs to, which is safe.
fn unit(inst: &Inst) -> Unit {
    use Op::*;
    match inst.op {
        Send if inst.message.eot => Unit::EndOfThread,
        Send | Barrier => Unit::OutOfOrder(MESSAGE),
        Sync | Do | Flow | Undef | HaltTarget | SchedulingFence => Unit::Nowhere,
        op if op.is_math() => Unit::OutOfOrder(MATH),
        _ => Unit::InOrder,
    }
}

/// What an allocator is told of `inst`.
pub(crate) fn timing(inst: &Inst) -> Timing {
    // An instruction of eight lanes issues in two cycles.
    let slots = |cycles: u64| (cycles / 2) as u16;
    match unit(inst) {
        Unit::OutOfOrder(Latency { sources, results }) => {
            Timing::new(slots(results)).holding(slots(sources))
        }
        _ => Timing::new(slots(super::schedule::latency(inst).into())),
    }
}

/// What `inst` does, as far as its time goes.
pub(crate) fn kind(inst: &Inst) -> Kind {
    match inst.op {
        Op::Send => Kind::Memory,
        Op::Barrier => Kind::Local,
        op if op.is_math() => Kind::Special,
        op if op.is_control_flow() => Kind::Control,
        _ => Kind::Arithmetic,
    }
}

pub(super) fn writes_accumulator(inst: &Inst) -> bool {
    matches!(inst.op, Op::Mach | Op::Addc | Op::Subb)
        || matches!(inst.dst.place, Place::Accumulator(_))
}

fn tracked(operand: &Operand) -> impl Iterator<Item = Reg> + use<> {
    let special = match operand.place {
        Place::Accumulator(_) => Some(ACCUMULATOR),
        Place::Flag(number) => FLAGS.get(usize::from(number)).copied(),
        _ => None,
    };
    operand.registers().map(|register| Reg(register as u8)).chain(special)
}
