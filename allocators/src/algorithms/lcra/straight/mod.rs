//! A short cut for the commonest shader: one block that fits its best tier without splitting.
//!
//! It is the same method, on the same [masks](Busy). But in one block a word's life is a single
//! interval, known after one pass, and nothing needs repairing afterwards, so there is no liveness, no
//! graph and no walk.
//!
//! 1. [`coalesce`] groups what vectors, ties and fixed operands relate.
//! 2. The groups are placed, and then the other words in the order of their starts. As in the full
//!    solver, each takes the candidate with the best [surroundings](super::surroundings).
//!
//! After: a complete allocation, in which no two overlapping intervals share a register. If anything
//! finds no register, the short cut declines and the full allocator starts afresh.
//!
//! Tick `n` is the time between instructions `n - 1` and `n`. So a source that dies at an
//! instruction and that instruction's result have no tick in common.

mod coalesce;

use std::fmt;
use std::iter::once;

use log::{Level, debug, log_enabled, trace};

use super::mask::{RegMask, RoundRobin};
use super::surroundings::Surroundings;
use super::timeline::Busy;
use crate::shared::coalesce::{Groups, Member, register_at};
use crate::{Allocation, Edit, Features, Inst, OperandId, Origin, Problem, Reg, Tier, Word};

/// The life of a word, or of a copy that is made for a single instruction.
#[derive(Clone, Copy, Debug)]
pub(super) struct Interval {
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
    pub fn ticks(&self) -> std::ops::Range<usize> {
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
pub(super) enum Declined {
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
    pub intervals: Vec<Interval>,
    /// The members are intervals. Each group has its affinity mask: the bases that it can have.
    pub groups: Groups<u64>,
    /// For each copy: of which word.
    copies: Vec<Word>,
    /// The instructions that are not plain.
    constrained: Vec<Inst>,
    /// One for each of their operands that has a group.
    anchors: Vec<Anchor>,
    /// In order of their instructions.
    clobbers: Vec<(u32, u64)>,
    timeline: Busy<u64>,
    round_robin: RoundRobin<u64>,
}

impl Straight {
    /// The allocation in `tier`, if the short cut finds one.
    pub fn allocate(&mut self, problem: &Problem, tier: &Tier, spread: bool) -> Option<Allocation> {
        // Nothing is loaded or copied before the first read, so inputs need no care.
        let is_simple = (problem.features() - Features::INPUTS).is_empty()
            && !problem.reserves_registers()
            && problem.wishes().len() == 0
            && problem.banks().is_empty()
            && problem.timing(Inst::new(0)).is_none();
        if !is_simple || problem.blocks().len() != 1 || tier.allowed.last()?.index() >= 64 {
            return None;
        }
        self.round_robin = RoundRobin::new(spread);
        match self.solve(problem, u64::from_set(tier.allowed)) {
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
    fn solve(&mut self, problem: &Problem, allowed: u64) -> Result<Vec<(Inst, Edit)>, Declined> {
        self.start(problem, allowed)?;
        self.place_groups(problem)?;
        self.place_words(problem)
    }

    /// Finds the intervals and their groups, and places nothing.
    #[inline]
    pub fn start(&mut self, problem: &Problem, allowed: u64) -> Result<(), Declined> {
        self.allowed = allowed;
        self.timeline.reset(problem.inst_count() + 1);
        self.find_intervals(problem);
        self.coalesce(problem)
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

    /// Those of the `bases` of `members` that no placed interval and no clobber forbids.
    #[inline(always)]
    pub fn candidates(&self, members: impl Iterator<Item = Member>, bases: u64) -> u64 {
        members.fold(bases, |candidates, Member { id, offset }| {
            let interval = &self.intervals[id];
            let forbidden = self.timeline.during(interval.ticks()) | self.clobbered(interval);
            candidates & (!forbidden).lowered(offset)
        })
    }

    /// Those of the `candidates` for the base of `members` that bind a scheduler least.
    #[inline(always)]
    fn cheapest(&self, members: impl Iterator<Item = Member>, candidates: u64) -> u64 {
        let mut surroundings = Surroundings::default();
        if self.round_robin.spreads() {
            for Member { id, offset } in members {
                self.timeline.survey(self.intervals[id].ticks(), offset, &mut surroundings);
            }
        }
        surroundings.best(candidates)
    }

    #[inline(always)]
    pub fn place(&mut self, Member { id, offset }: Member, base: Reg) {
        let interval = &mut self.intervals[id];
        interval.register = register_at(base, offset);
        let bit = 1 << interval.register.0;
        debug_assert_eq!(
            self.timeline.during(interval.ticks()) & bit,
            0,
            "two intervals interfere"
        );
        self.timeline.take(interval.ticks(), bit);
    }

    /// The registers clobbered by the instructions that `interval` lives across.
    #[inline]
    fn clobbered(&self, interval: &Interval) -> u64 {
        let later = &self.clobbers[self.clobbers.partition_point(|it| it.0 < interval.start)..];
        later.iter().take_while(|it| it.0 + 1 < interval.end).fold(0, |all, it| all | it.1)
    }

    /// Those that have no choice go first, before another takes their registers.
    fn place_groups(&mut self, problem: &Problem) -> Result<(), Declined> {
        let groups = std::mem::take(&mut self.groups);
        let placed = [true, false].into_iter().try_for_each(|is_fixed| {
            for group in (0..groups.count()).filter(|&it| groups[it].is_power_of_two() == is_fixed)
            {
                let members = groups.members(group);
                let Some(first) = members.clone().next() else { continue };
                let candidates = self.candidates(members.clone(), groups[group]);
                let base = match is_fixed {
                    true => candidates.lowest(),
                    false => self.round_robin.choose(self.cheapest(members.clone(), candidates), 1),
                };
                let base =
                    base.ok_or_else(|| Declined::NoRegister(self.word(problem, first.id)))?;
                members.for_each(|member| self.place(member, base));
            }
            Ok(())
        });
        self.groups = groups;
        placed
    }

    /// The register of `word`, which it is given now unless it is in a group.
    #[inline(always)]
    fn place_word(&mut self, word: Word) -> Result<Reg, Declined> {
        let member = Member { id: word.index(), offset: 0 };
        if self.groups.of(member.id).is_none() {
            let candidates = self.candidates(once(member), self.allowed);
            let register = self.round_robin.choose(self.cheapest(once(member), candidates), 1);
            self.place(member, register.ok_or(Declined::NoRegister(word))?);
        }
        Ok(self.intervals[member.id].register)
    }

    /// Places the words that are in no group, as they begin, and returns the loads of constants.
    fn place_words(&mut self, problem: &Problem) -> Result<Vec<(Inst, Edit)>, Declined> {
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

        // Results are numbered in program order, so merging in the loads orders all by their starts.
        let mut loads = edits.iter_mut().peekable();
        let results = words.filter_map(|word| match problem.origin(word) {
            Origin::Result(inst) => Some((Some(word), inst)),
            _ => None,
        });
        for (result, inst) in results.chain([(None, Inst(u32::MAX))]) {
            while let Some((_, Edit::Remat { word, to })) = loads.next_if(|load| load.0 <= inst) {
                *to = self.place_word(*word)?;
            }
            if let Some(word) = result {
                self.place_word(word)?;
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
