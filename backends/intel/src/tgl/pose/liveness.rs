//! Which writes must keep what their registers held, and which variables a loop carries.
//!
//! Liveness is found twice. A *lane* takes one arm of each branch, and a write replaces its bytes.
//! The *thread* runs both arms, and a write spares the lanes that are off. That matters only if one
//! of them still needs the variable: if it is live, in the lane's view, where that lane waits.
//!
//! ```text
//! if      mov v1, 1    the other lanes wait at the `else`, where v1 is dead: a new word
//! else    mov v1, 2    they wait at the `endif`, where v1 is live: tied to that word
//! endif   send v1
//! ```

use std::collections::BTreeMap;

use super::variables::Variables;
use crate::brw::{Inst, Op};
use crate::tgl::bits::Bits;

/// A bit for each register of an operand.
pub(super) type Positions = u128;

/// What is known of one instruction's operands.
#[derive(Clone, Copy, Default)]
pub(super) struct Access {
    /// The registers of its result in which something of the old content is still needed.
    pub kept: Positions,
    /// Whether it is in a first arm and outlives the branch, so that the second may write to it too.
    pub is_merged: bool,
    /// A bit for each source whose registers the thread never reads again.
    pub dying: u8,
}

pub(super) struct Liveness {
    pub accesses: Vec<Access>,
    /// By the index of each `do`: what the thread needs at the top of the loop, or after it.
    pub carried: BTreeMap<usize, Bits>,
    /// The most variables that the thread needs at once, defined or not.
    pub peak: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum View {
    Lane,
    Thread,
}

struct Analysis<'a> {
    insts: &'a [&'a Inst],
    variables: &'a Variables,
    /// By instruction: the one that it leads to. See [`partners`].
    partners: &'a [usize],
    accesses: Vec<Access>,
    /// The most that the latest sweep found live at once.
    peak: usize,
}

impl Liveness {
    pub fn new(insts: &[&Inst], partners: &[usize], variables: &Variables) -> Self {
        let partial = |(index, inst): (usize, &&Inst)| {
            let positions = 0..inst.dst.registers().len();
            let kept = positions.filter(|&position| !variables.is_replaced(index, inst, position));
            Access { kept: kept.fold(0, |all, position| all | 1 << position), ..Access::default() }
        };
        let accesses = insts.iter().enumerate().map(partial).collect();
        let mut analysis = Analysis { insts, variables, partners, accesses, peak: 0 };
        let by_lane = analysis.solve(View::Lane);
        analysis.spare_waiting_lanes(&by_lane);
        let mut by_thread = analysis.solve(View::Thread);
        let loops = (0..insts.len()).filter(|&index| insts[index].op == Op::Do).map(|index| {
            let mut carried = std::mem::take(&mut by_thread[index]);
            carried.absorb(&by_thread[analysis.partners[index]]);
            (index, carried)
        });
        Self { carried: loops.collect(), accesses: analysis.accesses, peak: analysis.peak }
    }
}

impl Analysis<'_> {
    /// What is live just after each instruction of control flow.
    fn solve(&mut self, view: View) -> Vec<Bits> {
        let mut after = vec![Bits::default(); self.insts.len()];
        // Each sweep carries liveness round one more level of loops.
        while self.sweep(view, &mut after) {}
        after
    }

    /// Tells whether more has become live at the top of some loop.
    fn sweep(&mut self, view: View, after: &mut [Bits]) -> bool {
        let (mut live, mut count, mut grew) = (Bits::default(), 0, false);
        self.peak = 0;
        for (index, inst) in self.insts.iter().enumerate().rev() {
            if !inst.op.is_control_flow() {
                count = self.transfer(index, &mut live, count);
                self.peak = self.peak.max(count);
                continue;
            }
            grew |= after[index].absorb(&live) && inst.op == Op::Do;
            let partner = self.partners[index];
            if view == View::Thread && inst.op != Op::While {
                continue;
            }
            let always_jumps = match inst.op {
                Op::Else => true,
                Op::Break | Op::Cont | Op::While => inst.predicate.is_none(),
                _ => false,
            };
            if always_jumps && view == View::Lane {
                live = Bits::default();
            }
            if matches!(inst.op, Op::If | Op::Else | Op::Break | Op::Cont | Op::While | Op::Halt) {
                live.absorb(&self.resumption(inst.op, partner, after));
            }
            count = live.len();
        }
        grew
    }

    /// What is live for a lane that `op` sends to its `partner`.
    fn resumption(&self, op: Op, partner: usize, after: &[Bits]) -> Bits {
        if op != Op::Cont {
            return after[partner].clone();
        }
        // It comes on again before the `while`, which may let it out.
        let mut live = after[self.partners[partner]].clone();
        if self.insts[partner].predicate.is_some() {
            live.absorb(&after[partner]);
        }
        live
    }

    /// Takes `live` back over an instruction, and with it the `count` of its members.
    fn transfer(&mut self, index: usize, live: &mut Bits, mut count: usize) -> usize {
        let (inst, access) = (self.insts[index], &mut self.accesses[index]);
        for (position, variable) in self.variables.of(&inst.dst).enumerate() {
            if access.kept >> position & 1 == 0 {
                count -= usize::from(live.take(variable));
            }
        }
        access.dying = 0;
        for (number, src) in inst.srcs.iter().enumerate() {
            access.dying |= u8::from(!self.variables.of(src).any(|it| live.contains(it))) << number;
        }
        for variable in inst.srcs.iter().flat_map(|src| self.variables.of(src)) {
            count += usize::from(!live.contains(variable));
            live.set(variable, true);
        }
        count
    }

    /// Makes each write keep the registers that some waiting lane needs.
    fn spare_waiting_lanes(&mut self, after: &[Bits]) {
        // Those who wait at each place, by its index, with what they need. Few places wait at once.
        let mut waiting: BTreeMap<usize, Bits> = BTreeMap::new();
        let halts_in_loops = self.halts_in_loops();
        for (index, inst) in self.insts.iter().enumerate() {
            waiting.remove(&index);
            let mut wait = |op, place: usize| {
                waiting.entry(place).or_default().absorb(&self.resumption(op, place, after));
            };
            // A loop has lanes off from its start: those that left it in an earlier iteration.
            if matches!(inst.op, Op::If | Op::Else | Op::Do | Op::Cont | Op::Halt) {
                wait(inst.op, self.partners[index]);
            }
            halts_in_loops.get(&index).into_iter().for_each(|&target| wait(Op::Halt, target));
            let access = &mut self.accesses[index];
            for (position, variable) in self.variables.of(&inst.dst).enumerate() {
                if waiting.values().any(|needed| needed.contains(variable)) {
                    access.kept |= 1 << position;
                }
                let is_else = |place: &&usize| self.insts[**place].op == Op::Else;
                let mut endifs = waiting.keys().filter(is_else).map(|&place| self.partners[place]);
                access.is_merged |= endifs.any(|endif| after[endif].contains(variable));
            }
        }
    }

    /// The `halt_target` for each outermost loop that has a `halt`, by the index of its `do`.
    fn halts_in_loops(&self) -> BTreeMap<usize, usize> {
        let (mut found, mut outermost) = (BTreeMap::new(), 0..0);
        for (index, inst) in self.insts.iter().enumerate() {
            match (inst.op, outermost.contains(&index)) {
                (Op::Do, false) => outermost = index..self.partners[index],
                (Op::Halt, true) => drop(found.insert(outermost.start, self.partners[index])),
                _ => {}
            }
        }
        found
    }
}

/// For an `if`, its `else` or else its `endif`; for an `else`, its `endif`; for a `do`, `break` or
/// `cont`, the `while`; for a `while`, its `do`; and for a `halt`, the `halt_target`.
pub(super) fn partners(insts: &[&Inst]) -> Vec<usize> {
    let mut partners = vec![0; insts.len()];
    let (mut arms, mut loops, mut halt_target) = (Vec::new(), Vec::new(), 0);
    for (index, inst) in insts.iter().enumerate().rev() {
        let partner = match inst.op {
            Op::If | Op::Else => arms.pop(),
            Op::Do => loops.pop().inspect(|&end: &usize| partners[end] = index),
            Op::Break | Op::Cont => loops.last().copied(),
            Op::Halt => Some(halt_target),
            _ => Some(index),
        };
        partners[index] = partner.expect("control flow is well nested");
        match inst.op {
            Op::Else | Op::Endif => arms.push(index),
            Op::While => loops.push(index),
            Op::HaltTarget => halt_target = index,
            _ => {}
        }
    }
    partners
}
