//! Reorders a block after allocation, so that results have time to arrive.
//!
//! Before and after: each read of a register, flag, accumulator or address sees the same write, and
//! nothing has crossed control flow or an instruction with side effects.
//!
//! It is a list scheduler with the priorities and latencies of Mesa's after allocation: the
//! instruction whose inputs are ready first goes next. Unlike Mesa's, it moves nothing across a
//! `halt`, since an allocator's copies rely on which side of one they are.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use smallvec::SmallVec;

use super::count::has_bank_conflict;
use super::steps::writes_accumulator;
use crate::brw::{Inst, Op, Operand, Place, REGISTER_BYTES, REGISTERS};

pub(super) fn reorder(insts: &mut Vec<Inst>) {
    let order = order(insts, &dependants(insts));
    debug_assert_eq!(order.len(), insts.len(), "dependencies lead forwards");
    let mut old: Vec<Option<Inst>> = insts.drain(..).map(Some).collect();
    insts.extend(order.into_iter().filter_map(|index| old[index].take()));
}

/// `later` can issue `delay` cycles after the instruction that has this edge.
#[derive(Clone, Copy)]
struct Edge {
    later: usize,
    delay: u32,
}

fn order(insts: &[Inst], dependants: &[Vec<Edge>]) -> Vec<usize> {
    let mut blockers = vec![0_u32; insts.len()];
    dependants.iter().flatten().for_each(|edge| blockers[edge.later] += 1);
    // Among equals the one that was freed last goes first, which keeps a chain together.
    let mut ready = BinaryHeap::new();
    let mut freed = 0;
    let mut free = |ready: &mut BinaryHeap<_>, index: usize, at: u64| {
        freed += 1;
        ready.push((Reverse(at), freed, index));
    };
    (0..insts.len()).rev().filter(|&it| blockers[it] == 0).for_each(|it| free(&mut ready, it, 0));

    let (mut order, mut earliest, mut now) = (Vec::new(), vec![0; insts.len()], 0);
    while let Some((Reverse(at), _, index)) = ready.pop() {
        order.push(index);
        now = at.max(now) + issue_time(&insts[index]);
        for &Edge { later, delay } in dependants[index].iter().rev() {
            earliest[later] = (now + u64::from(delay)).max(earliest[later]);
            blockers[later] -= 1;
            if blockers[later] == 0 {
                free(&mut ready, later, earliest[later]);
            }
        }
    }
    order
}

fn dependants(insts: &[Inst]) -> Vec<Vec<Edge>> {
    let mut edges = vec![Vec::new(); insts.len()];
    let mut link = |earlier: usize, later, delay| edges[earlier].push(Edge { later, delay });
    let accesses: Vec<_> = insts.iter().map(|inst| (reads(inst), writes(inst))).collect();

    let (mut writers, mut since_barrier) = ([None; RESOURCES], 0);
    for (index, (reads, writes)) in accesses.iter().enumerate() {
        if is_barrier(&insts[index]) {
            (since_barrier..index).for_each(|earlier| link(earlier, index, 0));
            let reach = insts[index + 1..].iter().position(is_barrier);
            let end = reach.map_or(insts.len(), |distance| index + distance + 2);
            (index + 1..end).for_each(|later| link(index, later, 0));
            since_barrier = index + 1;
        }
        for earlier in reads.iter().filter_map(|&resource| writers[resource]) {
            link(earlier, index, latency(&insts[earlier]));
        }
        for &resource in writes {
            if let Some(earlier) = writers[resource].replace(index).filter(|&it| it != index) {
                let delay = if FLAGS.contains(&resource) { 0 } else { latency(&insts[earlier]) };
                link(earlier, index, delay);
            }
        }
    }

    let mut overwriters = [None; RESOURCES];
    for (index, (reads, writes)) in accesses.iter().enumerate().rev() {
        for &resource in reads {
            let delay = if FLAGS.contains(&resource) { latency(&insts[index]) } else { 0 };
            overwriters[resource].into_iter().for_each(|later| link(index, later, delay));
        }
        writes.iter().for_each(|&resource| overwriters[resource] = Some(index));
    }
    edges
}

/// After the registers come each byte of the flags, each word of the address register, and the
/// accumulator.
const FLAGS: Range<usize> = REGISTERS..REGISTERS + 8;
const ADDRESSES: Range<usize> = FLAGS.end..FLAGS.end + 16;
const ACCUMULATOR: usize = ADDRESSES.end;
const RESOURCES: usize = ACCUMULATOR + 1;

type Resources = SmallVec<[usize; 16]>;

fn reads(inst: &Inst) -> Resources {
    let mut all: Resources = inst.srcs.iter().flat_map(resources).collect();
    if inst.predicate.is_some() {
        // A listing does not say whether a predicate asks about any or all of a wider group.
        let whole = usize::from(inst.flag / 2) * 4;
        let may_gather = inst.no_mask || inst.lanes < 8;
        all.extend(if may_gather { part(FLAGS, whole..whole + 4) } else { own_flags(inst) });
    }
    all.extend(matches!(inst.op, Op::Mac | Op::Mach).then_some(ACCUMULATOR));
    all
}

fn writes(inst: &Inst) -> Resources {
    let mut all: Resources = resources(&inst.dst).collect();
    all.extend(writes_accumulator(inst).then_some(ACCUMULATOR));
    match inst.op {
        Op::Broadcast | Op::Shuffle | Op::MovIndirect => all.extend(ADDRESSES),
        Op::FsLoadLiveChannels => all.extend(FLAGS),
        _ if inst.writes_flag() => all.extend(own_flags(inst)),
        _ => {}
    }
    all
}

fn resources(operand: &Operand) -> Range<usize> {
    let Range { start, end } = operand.bytes();
    let end = end.max(start + 1);
    match operand.place {
        Place::Flag(number) => {
            let base = 4 * usize::from(number);
            part(FLAGS, base + start..base + end)
        }
        Place::Address(_) => part(ADDRESSES, start / 2..end.div_ceil(2)),
        Place::Accumulator(_) => ACCUMULATOR..RESOURCES,
        _ => operand.registers(),
    }
}

/// The flags that have a bit for one of its lanes.
fn own_flags(inst: &Inst) -> Range<usize> {
    let first = usize::from(inst.flag) * 16 + usize::from(inst.group);
    part(FLAGS, first / 8..(first + usize::from(inst.lanes)).div_ceil(8))
}

fn part(whole: Range<usize>, part: Range<usize>) -> Range<usize> {
    whole.start + part.start..whole.end.min(whole.start + part.end)
}

fn is_barrier(inst: &Inst) -> bool {
    use Op::*;
    inst.op.is_control_flow()
        || matches!(inst.op, Sync | Barrier | SchedulingFence | RndMode | FloatControlMode)
        || inst.op == Send && may_have_side_effects(inst)
        || inst.operands().any(|operand| matches!(operand.place, Place::Arch(_)))
}

/// A listing does not say. A message with no result is sent for nothing else. One with a result is
/// taken to have some if its descriptor would make it a fence or an atomic on a data port.
fn may_have_side_effects(send: &Inst) -> bool {
    const FENCE: u32 = 0x07;
    const ATOMICS: [u32; 6] = [0x02, 0x06, 0x12, 0x13, 0x1b, 0x1d];
    let (kind, replies) = (send.message.desc >> 14 & 0x1f, send.message.desc >> 13 & 1 != 0);
    send.dst.registers().is_empty() || kind == FENCE || replies && ATOMICS.contains(&kind)
}

pub(super) fn latency(inst: &Inst) -> u32 {
    match inst.op {
        Op::Send => 200,
        Op::Pow => 24,
        Op::Mad => 18,
        Op::Rcp | Op::Rsq | Op::Sqrt | Op::Exp2 | Op::Log2 | Op::Sin | Op::Cos => 16,
        _ => 14,
    }
}

fn issue_time(inst: &Inst) -> u64 {
    let registers = usize::from(inst.dst.size).div_ceil(REGISTER_BYTES) as u64;
    let conflict = if has_bank_conflict(inst) { registers } else { 0 };
    conflict + if inst.lanes == 16 { 4 } else { 2 }
}
