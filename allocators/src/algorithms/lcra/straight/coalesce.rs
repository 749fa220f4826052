//! Coalesces what vectors, ties and fixed operands relate.
//!
//! Before: each word's interval. After: groups in which no two intervals overlap at one offset, and
//! for each constrained operand an interval whose register gives its own.
//!
//! A vector result is a group. A constrained source starts another, and takes in the group of each
//! of its words at that component's offset. Where that would put two live words in one register, or
//! leave the group no base, the component is a copy instead. In one block all copies weigh the same,
//! so they are taken in program order.

use std::fmt;

use log::trace;

use super::super::mask::RegMask;
use super::{Anchor, Declined, Interval, Straight};
use crate::shared::coalesce::{Member, Membership};
use crate::{Inst, OperandId, Origin, Problem, Reg, Word};

/// The most members of a group, which bounds the work of merging two.
const MAX_MEMBERS: usize = 48;

/// Offsets stay below this either way, so that masks can be shifted by them.
const MAX_OFFSET: isize = 32;

/// How many of the latest copies are searched for the same word.
const RECENT_COPIES: usize = 4;

/// One component of a constrained source.
#[derive(Clone, Copy)]
struct ComponentRead<'a> {
    inst: Inst,
    /// All the source's words, which are at offsets 0 and up in `group`.
    words: &'a [Word],
    group: usize,
    word: Word,
    offset: isize,
}

impl fmt::Display for ComponentRead<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at offset {} of a source of {}", self.word, self.offset, self.inst)
    }
}

impl Straight {
    pub(super) fn coalesce(&mut self, problem: &Problem) -> Result<(), Declined> {
        self.groups.reset(problem.word_count());
        self.copies.clear();
        self.anchors.clear();
        self.clobbers.clear();
        for &(value, _) in problem.preloads() {
            for &word in problem.words(value) {
                if let Origin::Preload(reg) = problem.origin(word) {
                    let group = self.groups.add_group(u64::single(reg));
                    self.groups.insert(group, word.index(), 0);
                }
            }
        }
        for &inst in &self.constrained {
            self.clobbers.extend(problem.clobbers(inst).map(|&set| (inst.0, u64::from_set(set))));
        }
        (0..self.constrained.len()).try_for_each(|n| self.constrain(problem, self.constrained[n]))
    }

    fn constrain(&mut self, problem: &Problem, inst: Inst) -> Result<(), Declined> {
        let unsupported = Declined::Operand(inst);
        for result in problem.results(inst).filter(|&result| !problem.is_loose(result)) {
            let group = self.groups.add_group(self.bases(problem, result).ok_or(unsupported)?);
            let words = problem.operand_words(result);
            (0..)
                .zip(words)
                .for_each(|(offset, word)| self.groups.insert(group, word.index(), offset));
            self.anchors.push(Anchor { operand: result, interval: words[0].0, component: 0 });
        }
        for source in problem.sources(inst) {
            let tie = problem.result_tied_to(inst, source);
            if tie.is_none() && problem.is_loose(source) {
                continue;
            }
            let bases = self.bases(problem, source).ok_or(unsupported)?;
            let group = match tie.map(|it| self.groups.of(problem.operand_words(it)[0].index())) {
                None => self.groups.add_group(bases),
                Some(Some(Membership { group, offset: 0 })) => {
                    self.groups[group] &= bases;
                    group
                }
                // The source would have to know where an earlier one has moved the result to.
                Some(_) => return Err(unsupported),
            };
            self.gather(problem, inst, source, group)?;
        }
        Ok(())
    }

    /// The first registers that an operand can have, if they can be told in 64 bits.
    #[inline]
    fn bases(&self, problem: &Problem, id: OperandId) -> Option<u64> {
        let (operand, width) = (problem.operand(id), problem.operand_words(id).len());
        match operand.fixed {
            Some(base) => (base.index() + width <= 64).then(|| u64::single(base)),
            None => Some(self.allowed.starts(width, operand.align)),
        }
    }

    /// Puts the words of `source` in `group`, from offset 0 on.
    fn gather(
        &mut self,
        problem: &Problem,
        inst: Inst,
        source: OperandId,
        group: usize,
    ) -> Result<(), Declined> {
        let (words, mut anchor) = (problem.operand_words(source), None);
        for (offset, &word) in (0..).zip(words).filter(|(_, word)| word.is_defined()) {
            let read = ComponentRead { inst, words, group, word, offset };
            let interval = if self.join(read) { word.index() } else { self.copy(read)? };
            anchor = Some(Anchor {
                operand: source,
                interval: interval as u32,
                component: offset as u8,
            });
        }
        self.anchors.push(anchor.ok_or(Declined::Operand(inst))?);
        Ok(())
    }

    /// Brings a word to where it is read, with its own group if it has one. Says whether that works.
    #[inline]
    fn join(&mut self, read: ComponentRead<'_>) -> bool {
        let ComponentRead { group, word, offset, .. } = read;
        let (room, bases) =
            (MAX_MEMBERS.saturating_sub(self.groups.size(group)), self.groups[group]);
        match self.groups.of(word.index()) {
            Some(own) if own.group == group => return own.offset == offset,
            Some(own) => {
                let shift = offset - own.offset;
                if shift.abs() >= MAX_OFFSET || self.groups.size(own.group) > room {
                    return false;
                }
                let mut bases = bases & self.groups[own.group].lowered(shift);
                for Member { id, offset } in self.groups.members(own.group) {
                    bases &= self.bases_with(read, Member { id, offset: offset + shift });
                }
                if bases == 0 {
                    return false;
                }
                self.groups[group] = bases;
                self.groups.merge(group, own.group, shift);
            }
            None => {
                let member = Member { id: word.index(), offset };
                let bases = bases & self.allowed.lowered(offset) & self.bases_with(read, member);
                if room == 0 || bases == 0 {
                    return false;
                }
                self.groups[group] = bases;
                self.groups.insert(group, member.id, offset);
            }
        }
        true
    }

    /// The bases at which the group of `read` could take in `member`.
    #[inline]
    fn bases_with(&self, read: ComponentRead<'_>, Member { id, offset }: Member) -> u64 {
        let interval = &self.intervals[id];
        // The source's later components are not in the group yet, and their registers must stay free.
        let wanted = usize::try_from(offset).ok().and_then(|component| read.words.get(component));
        let is_in_the_way = wanted.is_some_and(|word| word.is_defined() && word.index() != id)
            && (interval.start..interval.end).contains(&read.inst.0);
        if offset.abs() >= MAX_OFFSET
            || is_in_the_way
            || self.interferes(read.group, interval, offset)
        {
            return 0;
        }
        (!self.clobbered(interval)).lowered(offset)
    }

    /// Adds an interval for a copy that lasts only until it is read, and returns its number.
    fn copy(&mut self, read: ComponentRead<'_>) -> Result<usize, Declined> {
        let ComponentRead { inst, group, word, offset, .. } = read;
        trace!("{read} is a copy: coalescing it would cause interference or leave no register");
        let interval = Interval { start: inst.0, end: inst.0 + 1, register: Reg(0) };
        // The full allocator can keep a copy for the next time.
        if self.copies.iter().rev().take(RECENT_COPIES).any(|&copied| copied == word) {
            return Err(Declined::RepeatedCopy(word));
        }
        if self.interferes(group, &interval, offset) {
            return Err(Declined::Operand(inst));
        }
        let id = self.groups.add_member();
        debug_assert_eq!(id, self.intervals.len(), "intervals and members are numbered alike");
        self.intervals.push(interval);
        self.copies.push(word);
        self.groups.insert(group, id, offset);
        Ok(id)
    }

    #[inline]
    fn interferes(&self, group: usize, interval: &Interval, offset: isize) -> bool {
        let mut members = self.groups.members(group);
        members.any(|it| it.offset == offset && self.intervals[it.id].overlaps(interval))
    }
}
