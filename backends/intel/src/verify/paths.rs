//! Chooses which lanes take each branch, so that few runs reach every block and loops end.
//!
//! Conditions are hashes, and would seldom do either. The flags that a branch tests are compared
//! all the same.

use std::collections::BTreeSet;

use super::{Lanes, first_lanes, members, mix};
use crate::brw::{Inst, Op, Program};

/// After so many iterations, lanes leave a loop as soon as they can.
const ITERATIONS: u32 = 2;

/// How a run treats its branches.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// Lanes part wherever they can.
    Divergent,
    /// Lanes stay together, and the thread jumps over the arms that none takes.
    Uniform,
    /// Either, at random. The thread sometimes runs an arm with no lane on, as fused units do.
    Mixed,
}

pub(super) struct Paths<'a> {
    insts: &'a [&'a Inst],
    joins: &'a [Option<usize>],
    /// The first instruction of each block that no lane has run.
    unreached: BTreeSet<usize>,
    breaks: BTreeSet<usize>,
    state: u64,
    style: Style,
    /// Whether the run has been going for long, so that all loops should end.
    pub is_late: bool,
}

impl<'a> Paths<'a> {
    pub fn new(
        program: &Program,
        insts: &'a [&'a Inst],
        joins: &'a [Option<usize>],
        seed: u64,
    ) -> Self {
        let lengths = program.blocks.iter().map(|block| block.insts.len()).filter(|&it| it > 0);
        let starts = lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length)));
        let mut unreached: BTreeSet<usize> = starts.collect();
        // No lane falls through a jump that all take.
        let is_dead = |&start: &usize| {
            let (before, first) = (insts[start - 1], insts[start]);
            matches!(before.op, Op::Break | Op::Cont)
                && before.predicate.is_none()
                && !matches!(first.op, Op::Endif | Op::While)
        };
        unreached.retain(|start| *start == 0 || !is_dead(start));
        let breaks = (0..insts.len()).filter(|&index| insts[index].op == Op::Break).collect();
        let style = Style::Divergent;
        Self { insts, joins, unreached, breaks, state: seed, style, is_late: false }
    }

    pub fn unreached(&self) -> usize {
        self.unreached.len()
    }

    pub fn reach(&mut self, index: usize) {
        self.unreached.remove(&index);
    }

    /// Starts the run with this number, and says which of `width` lanes it has.
    pub fn dispatch(&mut self, run: usize, width: u8) -> Lanes {
        self.style = *[Style::Divergent, Style::Uniform].get(run).unwrap_or(&Style::Mixed);
        self.is_late = false;
        // The lanes that are never on show up a masked copy of a NoMask value.
        let all = first_lanes(width);
        if run.is_multiple_of(2) { all } else { self.some_of(all & !1) }
    }

    /// Whether the thread jumps ahead from a branch that has left no lane on.
    pub fn skips(&mut self) -> bool {
        self.style != Style::Mixed || self.one_in(2)
    }

    /// The lanes of `active` in which the condition of the branch at `index` holds.
    pub fn taken(&mut self, index: usize, active: Lanes, iterations: u32) -> Lanes {
        if active == 0 || self.insts[index].predicate.is_none() {
            return active;
        }
        let is_overdue = self.is_late || iterations >= ITERATIONS;
        let together = self.style == Style::Uniform || self.style == Style::Mixed && self.one_in(3);
        let op = self.insts[index].op;
        match op {
            Op::If => self.first_arm(index, active, is_overdue, together),
            Op::Break if is_overdue => active,
            Op::While | Op::Cont if is_overdue => 0,
            Op::While if together => active,
            Op::While => active & !self.few_of(active),
            Op::Halt if together && self.one_in(4) => active,
            _ if together => 0,
            _ => self.few_of(active),
        }
    }

    fn first_arm(
        &mut self,
        index: usize,
        active: Lanes,
        is_overdue: bool,
        together: bool,
    ) -> Lanes {
        let end_of = |start: usize| self.joins[start].expect("an arm has an end");
        let middle = end_of(index);
        let end = if self.insts[middle].op == Op::Else { end_of(middle) } else { middle };
        let has = |set: &BTreeSet<usize>| {
            [index + 1..middle, middle..end].map(|arm| set.range(arm).next().is_some())
        };
        let (exits, news) = (has(&self.breaks), has(&self.unreached));
        let wanted = if is_overdue && exits != [false; 2] { exits } else { news };
        let all_or_none = |all| if all { active } else { 0 };
        match wanted {
            [first, second] if first != second && (together || is_overdue) => all_or_none(first),
            _ if together => all_or_none(self.one_in(2)),
            // Those that leave a loop early leave some behind to go round it.
            _ if exits == [true, false] && active.count_ones() > 1 => self.one_of(active),
            [true, false] => active & !self.few_of(active),
            [false, true] => self.few_of(active),
            _ => self.some_of(active),
        }
    }

    fn random(&mut self) -> u64 {
        self.state = self.state.wrapping_add(1 << 32 | 1);
        mix(self.state, 0)
    }

    fn one_in(&mut self, count: u64) -> bool {
        self.random().is_multiple_of(count)
    }

    fn one_of(&mut self, lanes: Lanes) -> Lanes {
        let choice = self.random() % u64::from(lanes.count_ones());
        members(lanes).nth(choice as usize).map_or(0, |lane| 1 << lane)
    }

    /// One lane, unless it is the last.
    fn few_of(&mut self, lanes: Lanes) -> Lanes {
        if lanes.count_ones() > 1 { self.one_of(lanes) } else { 0 }
    }

    /// About half. Of two or more, that is neither none nor all.
    fn some_of(&mut self, lanes: Lanes) -> Lanes {
        let (inside, half) = (self.few_of(lanes), self.random() as Lanes);
        let outside = if inside == 0 { 0 } else { self.one_of(lanes & !inside) };
        lanes & half & !outside | inside
    }
}
