//! A short cut for the commonest shader: one block that fits its best tier without splitting.
//!
//! It is the same model. But in one block a word's life is a single interval, known after one pass,
//! and nothing needs repairing afterwards, so there is no liveness, no graph and no walk.
//!
//! 1. [`coalesce`] groups what vectors, ties and fixed operands relate.
//! 2. The groups are placed against a timeline, as in the full solver.
//! 3. The other words are placed in the order of their starts, as in linear scan. Those placed
//!    earlier and still live are then all live *now*, so one mask stands for them.
//!
//! After: a complete allocation, in which no two overlapping intervals share a register. If anything
//! finds no register, the short cut declines and the full allocator starts afresh.
//!
//! Tick `n` is the time between instructions `n - 1` and `n`. So a source that dies at an
//! instruction and that instruction's result have no tick in common.

mod coalesce;

use std::fmt;

use log::{Level, debug, log_enabled, trace};

use super::mask::{RegMask, RoundRobin};
use crate::shared::coalesce::{Groups, Member, register_at};
use crate::shared::lists::reset;
use crate::{Allocation, Edit, Features, Inst, OperandId, Origin, Problem, Reg, Tier, Word};

/// The life of a word, or of a copy that is made for a single instruction.
#[derive(Clone, Copy, Debug)]
struct Interval {
    /// It is live in the ticks from `start` to just before `end`.
    start: u32,
    end: u32,
    register: Reg,
}

impl Interval {
    #[inline]
    fn overlaps(&self, other: &Interval) -> bool {
        self.start < other.end && other.start < self.end
    }

    #[inline]
    fn ticks(&self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A constrained operand starts `component` registers before this interval's.
#[derive(Clone, Copy, Debug)]
struct Anchor {
    operand: OperandId,
    interval: u32,
    component: u8,
}

/// Why the short cut leaves a problem to the full allocator.
#[derive(Clone, Copy, Debug)]
enum Declined {
    Operand(Inst),
    RepeatedCopy(Word),
    NoRegister(Word),
}

impl fmt::Display for Declined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Declined::Operand(inst) => write!(f, "it cannot arrange the operands of {inst}"),
            Declined::RepeatedCopy(word) => write!(f, "{word} would be copied twice"),
            Declined::NoRegister(word) => write!(f, "no register is left for {word}"),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Straight {
    allowed: u64,
    /// The words, then the copies.
    intervals: Vec<Interval>,
    /// The members are intervals. Each group has its affinity mask: the bases that it can have.
    groups: Groups<u64>,
    /// For each copy: of which word.
    copies: Vec<Word>,
    /// The instructions that are not plain.
    constrained: Vec<Inst>,
    /// One for each of their operands that has a group.
    anchors: Vec<Anchor>,
    /// In order of their instructions.
    clobbers: Vec<(u32, u64)>,
    /// By tick: the registers of the groups, and those that other words give up.
    timeline: Vec<u64>,
    freed: Vec<u64>,
}

impl Straight {
    /// The allocation in `tier`, if the short cut finds one.
    pub fn allocate(&mut self, problem: &Problem, tier: &Tier, spread: bool) -> Option<Allocation> {
        // Nothing is loaded or copied before the first read, so inputs need no care.
        let is_simple = (problem.features() - Features::INPUTS).is_empty()
            && !problem.reserves_registers()
            && problem.wishes().len() == 0
            && problem.timing(Inst::new(0)).is_none();
        if !is_simple || problem.blocks().len() != 1 || tier.allowed.last()?.index() >= 64 {
            return None;
        }
        self.allowed = u64::from_set(tier.allowed);
        match self.solve(problem, spread) {
            Ok(loads) => {
                if log_enabled!(Level::Debug) {
                    self.log_solution(problem);
                }
                Some(self.finish(problem, loads))
            }
            Err(declined) => {
                debug!("the short cut declines: {declined}");
                None
            }
        }
    }

    /// Gives every interval its register, and returns the loads of constants.
    #[inline]
    fn solve(&mut self, problem: &Problem, spread: bool) -> Result<Vec<(Inst, Edit)>, Declined> {
        self.find_intervals(problem);
        self.coalesce(problem)?;
        let mut round_robin = RoundRobin::new(spread);
        reset(&mut self.timeline, problem.inst_count() + 1, 0);
        self.place_groups(problem, &mut round_robin)?;
        self.place_words(problem, &mut round_robin)
    }

    /// A dead result still needs a register for one tick. A constant is live from its first read.
    fn find_intervals(&mut self, problem: &Problem) {
        self.intervals.clear();
        self.intervals.extend((0..problem.word_count()).map(|word| {
            let (start, end) = match problem.origin(Word::new(word)) {
                Origin::Result(inst) => (inst.0 + 1, inst.0 + 2),
                Origin::Constant => (u32::MAX, 0),
                Origin::Preload(_) | Origin::Phi(_) => (0, 0),
            };
            Interval { start, end, register: Reg(0) }
        }));
        self.constrained.clear();
        for inst in (0..problem.inst_count()).map(Inst::new) {
            let mut read = |word: Word| {
                let interval = &mut self.intervals[word.index()];
                (interval.start, interval.end) = (interval.start.min(inst.0), inst.0 + 1);
            };
            match problem.plain(inst) {
                Some(plain) => plain.words[..plain.sources].iter().copied().for_each(read),
                None => {
                    problem.for_each_word_read(inst, &mut read);
                    self.constrained.push(inst);
                }
            }
        }
    }

    /// The registers that the groups placed so far and the clobbers forbid `interval`.
    #[inline]
    fn forbidden(&self, interval: &Interval) -> u64 {
        let ticks = &self.timeline[interval.ticks()];
        ticks.iter().fold(self.clobbered(interval), |all, busy| all | busy)
    }

    /// The registers clobbered by the instructions that `interval` lives across.
    #[inline]
    fn clobbered(&self, interval: &Interval) -> u64 {
        let later = &self.clobbers[self.clobbers.partition_point(|it| it.0 < interval.start)..];
        later.iter().take_while(|it| it.0 + 1 < interval.end).fold(0, |all, it| all | it.1)
    }

    /// Those that have no choice go first, before another takes their registers.
    fn place_groups(
        &mut self,
        problem: &Problem,
        round_robin: &mut RoundRobin<u64>,
    ) -> Result<(), Declined> {
        for is_fixed in [true, false] {
            for group in 0..self.groups.count() {
                let (bases, members) = (self.groups[group], self.groups.members(group));
                let Some(first) = members.clone().next() else { continue };
                if bases.is_power_of_two() != is_fixed {
                    continue;
                }
                let candidates =
                    members.clone().fold(bases, |candidates, Member { id, offset }| {
                        candidates & (!self.forbidden(&self.intervals[id])).lowered(offset)
                    });
                let base =
                    if is_fixed { candidates.lowest() } else { round_robin.choose(candidates, 1) };
                let base =
                    base.ok_or_else(|| Declined::NoRegister(self.word(problem, first.id)))?;
                for Member { id, offset } in members {
                    let interval = &mut self.intervals[id];
                    interval.register = register_at(base, offset);
                    let bit = 1 << interval.register.0;
                    for busy in &mut self.timeline[interval.ticks()] {
                        debug_assert_eq!(*busy & bit, 0, "coalescing lets two members interfere");
                        *busy |= bit;
                    }
                }
            }
        }
        Ok(())
    }

    /// Places the words that are in no group, as they begin, and returns the loads of constants.
    fn place_words(
        &mut self,
        problem: &Problem,
        round_robin: &mut RoundRobin<u64>,
    ) -> Result<Vec<(Inst, Edit)>, Declined> {
        reset(&mut self.freed, problem.inst_count() + 2, 0);
        let words = (0..problem.word_count()).map(Word::new);
        let is_loaded = |&word: &Word| {
            problem.origin(word) == Origin::Constant && self.intervals[word.index()].end > 0
        };
        let load = |word: Word| {
            (Inst(self.intervals[word.index()].start), Edit::Remat { word, to: Reg(0) })
        };
        let mut edits = Vec::new();
        edits.extend(words.clone().filter(is_loaded).map(load));
        edits.sort_by_key(|&(inst, _)| inst);

        let (mut free, mut now) = (self.allowed, 0);
        let mut place = |word: Word| {
            let interval = self.intervals[word.index()];
            if self.groups.of(word.index()).is_some() {
                return Ok(interval.register);
            }
            debug_assert!(now <= interval.start, "`free` is right only for words in order");
            while now < interval.start {
                now += 1;
                free |= self.freed[now as usize];
            }
            let candidates = free & !self.forbidden(&interval);
            let register = round_robin.choose(candidates, 1).ok_or(Declined::NoRegister(word))?;
            free &= !(1 << register.0);
            self.freed[interval.end as usize] |= 1 << register.0;
            self.intervals[word.index()].register = register;
            Ok(register)
        };
        // Results are numbered in program order, so merging in the loads orders all by their starts.
        let mut loads = edits.iter_mut().peekable();
        let results = words.filter_map(|word| match problem.origin(word) {
            Origin::Result(inst) => Some((Some(word), inst)),
            _ => None,
        });
        for (result, inst) in results.chain([(None, Inst(u32::MAX))]) {
            while let Some((_, Edit::Remat { word, to })) = loads.next_if(|load| load.0 <= inst) {
                *to = place(*word)?;
            }
            if let Some(word) = result {
                place(word)?;
            }
        }
        Ok(edits)
    }

    /// The word that an interval holds.
    fn word(&self, problem: &Problem, interval: usize) -> Word {
        interval.checked_sub(problem.word_count()).map_or(Word::new(interval), |n| self.copies[n])
    }

    /// Tells each decision afterwards, which keeps the tests for logging out of the loops.
    #[cold]
    fn log_solution(&self, problem: &Problem) {
        for (id, interval) in self.intervals.iter().enumerate().filter(|(_, it)| it.end > 0) {
            let (word, reg) = (self.word(problem, id), interval.register);
            let copy = if id < problem.word_count() { "" } else { "a copy of " };
            let Some(own) = self.groups.of(id) else {
                trace!(
                    "{word} gets {reg}: no hint, and it is free until {}",
                    Inst(interval.end - 1)
                );
                continue;
            };
            let others = self.groups.members(own.group).filter(|member| member.id != id);
            let others: Vec<_> = others.map(|member| self.word(problem, member.id)).collect();
            let reason = if self.groups[own.group].is_power_of_two() {
                "has no choice"
            } else {
                "fits there"
            };
            trace!(
                "{copy}{word} gets {reg}: it is coalesced with {others:?}, and the group {reason}"
            );
        }
        debug!("the short cut solves tier 0 with {} copies", self.copies.len());
    }

    fn finish(&self, problem: &Problem, mut edits: Vec<(Inst, Edit)>) -> Allocation {
        // An undefined word can be read anywhere.
        let anywhere = self.allowed.lowest().unwrap_or_default();
        let register =
            |word: &Word| self.intervals.get(word.index()).map_or(anywhere, |it| it.register);
        let mut registers: Vec<_> = problem.scalar_words().iter().map(register).collect();
        for &Anchor { operand, interval, component } in &self.anchors {
            registers[operand.index()] =
                Reg(self.intervals[interval as usize].register.0 - component);
        }
        // A copy's register is free while all of its instruction's sources are live, so no order
        // among copies matters.
        for (&word, copy) in self.copies.iter().zip(&self.intervals[problem.word_count()..]) {
            let edit = match problem.origin(word) {
                Origin::Constant => Edit::Remat { word, to: copy.register },
                _ => Edit::Move { from: register(&word), to: copy.register },
            };
            edits.push((Inst(copy.start), edit));
        }
        if !self.copies.is_empty() {
            edits.sort_by_key(|&(inst, _)| inst);
        }
        Allocation::new(0, registers, edits)
    }
}
