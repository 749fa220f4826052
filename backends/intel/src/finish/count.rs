//! Mesa's statistics, and a few that it does not print.

use rabench_allocators::{Reg, RegSet};
use rabench_backend::{Metric, Metrics, runtime};

use super::Code;
use super::steps::{kind, writes_accumulator};
use crate::brw::{Inst, Op, Operand, Place, REGISTERS};
use crate::scoreboard::{Annotation, timed};

pub(super) fn metrics(code: &Code) -> Metrics {
    let count =
        |is_counted: fn(&Inst) -> bool| code.program.insts().filter(|it| is_counted(it)).count();
    let added_syncs: usize = code.notes.iter().map(|note| note.syncs.len()).sum();
    let is_send =
        |inst: &Inst| matches!(inst.op, Op::Send | Op::Barrier) && inst.scratch().is_none();
    let counts = [
        (Metric::Inst, lengths(code).iter().sum()),
        (Metric::Sends, count(is_send)),
        (Metric::Syncs, added_syncs + count(is_sync_nop)),
        (Metric::named("bank_conflicts"), count(has_bank_conflict)),
        (Metric::named("unskipped"), count(|inst| inst.no_skip)),
    ];
    counts.map(|(metric, count)| (metric, count as f64)).into()
}

/// An instruction takes a cycle for each register that it writes, and as many again for a bank conflict.
pub(super) fn timed(code: &Code) -> runtime::Schedule {
    let (program, mut timer) = (&code.program, timed::Timer::default());
    let slots_per_cycle = 8.0 / f32::from(program.width);
    let mut notes = code.graph.steps.iter().zip(&code.notes).zip(lengths(code));
    let mut step = |inst: &Inst| {
        let ((step, note), length) = notes.next().expect("each instruction has a note");
        let registers = if inst.op == Op::Send { 1 } else { inst.dst.registers().len().max(1) };
        let cycles = length * registers * (1 + usize::from(has_bank_conflict(inst)));
        let own = runtime::Step {
            slots: cycles as f32 * slots_per_cycle,
            ..runtime::Step::new(kind(inst))
        };
        timer.step(own, step, note, slots_per_cycle)
    };
    let blocks = program.blocks.iter().zip(runtime::static_weights(&program.blocks));
    let blocks = blocks.map(|(block, weight)| runtime::Block {
        weight,
        predecessors: block.predecessors.to_vec(),
        steps: block.insts.iter().map(&mut step).collect(),
    });
    timed::schedule(blocks.collect(), program.width)
}

/// How many native instructions Mesa's generator makes of each instruction.
pub(crate) fn lengths(code: &Code) -> Vec<usize> {
    let halts = code.program.insts().any(|inst| inst.op == Op::Halt);
    let accumulates = code.program.insts().any(writes_accumulator);
    let length = |inst: &Inst, waits: Annotation| match inst.op {
        // A last `halt` brings the lanes back, and a `sync` waits for all messages.
        Op::HaltTarget => 2 * usize::from(halts),
        // Two hardware bugs: the accumulator must be clear, and this cannot wait for a token.
        Op::Send if inst.message.eot => 1 + usize::from(accumulates || waits.token.is_some()),
        Op::SchedulingFence => usize::from(!inst.srcs.is_empty()),
        // It needs its own annotation for a distance, so a token moves to a `sync`.
        Op::ReadArchReg => 2 + usize::from(waits.token.is_some()),
        _ => expansion(inst),
    };
    code.program.insts().zip(&code.notes).map(|(inst, note)| length(inst, note.baked)).collect()
}

fn expansion(inst: &Inst) -> usize {
    let lanes = usize::from(inst.lanes);
    // The machine moves 64 bits as two halves.
    let moves = || inst.srcs[0].ty.bytes().div_ceil(4);
    let is_indirect = || inst.srcs[0].region.stride() != Some(0) && inst.srcs[1].is_register();
    match inst.op {
        Op::Do | Op::Flow | Op::Undef => 0,
        Op::Sync => usize::from(!is_sync_nop(inst)),
        Op::Barrier | Op::SelExec | Op::FsLoadLiveChannels => 2,
        Op::ScratchHeader => 3,
        Op::DdyFine => lanes.div_ceil(4),
        Op::RndMode | Op::FloatControlMode => 2 + usize::from(!is_zero(&inst.srcs[0])),
        // The offset that an indirect operand holds reaches only the first 512 bytes.
        Op::Broadcast if is_indirect() => 1 + usize::from(inst.srcs[0].offset >= 512) + moves(),
        Op::MovIndirect if inst.srcs[1].is_register() => 2 + moves(),
        Op::Broadcast | Op::MovIndirect => moves(),
        Op::Shuffle => {
            let element =
                |it: &Operand| it.ty.bytes() * usize::from(it.region.stride().unwrap_or(1));
            let is_wide = element(&inst.srcs[0]).max(element(&inst.dst)) > 4;
            lanes.div_ceil(if is_wide { 8 } else { 16 }) * if is_indirect() { 4 } else { 1 }
        }
        Op::QuadSwizzle if inst.srcs[0].is_register() && inst.has_hazard(&inst.srcs[0]) => 4,
        _ => 1,
    }
}

fn is_zero(operand: &Operand) -> bool {
    operand.place == Place::Immediate(0)
}

pub(super) fn is_sync_nop(inst: &Inst) -> bool {
    inst.op == Op::Sync && is_zero(&inst.srcs[0])
}

/// The bits of a register's number that choose its bank.
const BANK: usize = 1 << 6 | 1;

/// The even and the odd registers of each half of the file.
pub(crate) fn banks() -> [RegSet; 4] {
    let bank =
        |bits| (0..REGISTERS as u8).map(Reg).filter(|reg| reg.index() & BANK == bits).collect();
    [0, 1, BANK - 1, BANK].map(bank)
}

/// Whether `inst` has three sources, of which the last two are read at once.
pub(crate) fn reads_banks(inst: &Inst) -> bool {
    matches!(inst.op, Op::Mad | Op::Csel | Op::Bfe | Op::Bfi2 | Op::Dp4a)
}

/// Whether the last two of three sources are read from one bank, which costs a cycle for each
/// register. A register that is named twice is read once.
pub(super) fn has_bank_conflict(inst: &Inst) -> bool {
    if !reads_banks(inst) {
        return false;
    }
    let [first, Some(second), Some(third)] = [0, 1, 2].map(|it| inst.srcs[it].registers().next())
    else {
        return false;
    };
    second & BANK == third & BANK
        && second != third
        && first != Some(second)
        && first != Some(third)
}
