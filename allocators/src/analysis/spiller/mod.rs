//! Lowers register pressure to a limit, before any register is chosen.
//!
//! After Braun and Hack, "Register Spilling and Live-Range Splitting for SSA-Form Programs": walk
//! each block, and where registers run out, evict the word whose next read is furthest away. It
//! departs from the paper in three ways. It works on words, so half a vector can be spilled. A word
//! that is already in memory is the cheaper victim. And an eviction takes effect at the victim's
//! last access instead of at the point of need, which leaves slack for the assignment.

mod entry;
mod trim;

use smallvec::SmallVec;

use super::liveness::is_variable;
use super::{Liveness, NextUses, Residency};
use crate::lists::{Lists, Marks, reset};
use crate::{Block, Inst, OperandId, Problem, RegSet, Word};

/// The distance of a word that is never read again.
const NEVER: u32 = u32::MAX;

/// The pressure-driven spiller. It only plans: a [`Rewriter`](crate::edits::Rewriter) places the
/// stores and the code on the edges.
#[derive(Clone, Debug, Default)]
pub struct Spiller {
    next_uses: NextUses,
    /// The words that each block is offered in registers, before trimming.
    offered: Lists<Word>,
    /// Beside `offered`: whether anything reads the word from that register.
    needed: Vec<bool>,
    exits: Lists<Resident>,
    /// Words that have been evicted somewhere, so that their store is paid for.
    in_memory: Marks,
    /// The words in registers at the current point.
    resident: Vec<Resident>,
    /// Each resident word's position in `resident`.
    position: Vec<u32>,
    /// For each component of each operand of the block, last first: where its word is read next.
    next_reads: Vec<u32>,
    candidates: Vec<entry::Candidate>,
    trimming: trim::Buffers,
    /// Scratch, by word.
    number: Vec<u32>,
    marks: Marks,
    entries: Lists<Word>,
    stored_phis: Vec<bool>,
    released: Vec<u16>,
}

#[derive(Clone, Copy, Debug)]
struct Resident {
    word: Word,
    /// Where it is read next, counted from the start of the block.
    next_read: u32,
    last_access: Access,
}

#[derive(Clone, Copy, Debug)]
enum Access {
    /// None in this block. This is the word's index among all that are `offered`.
    Entry(u32),
    Inst(Inst),
}

impl Spiller {
    /// Plans for the registers `allowed`.
    ///
    /// Pressure is within the limit wherever an instruction's own operands leave that possible. The
    /// plan counts registers: it does not promise that vectors fit without moves.
    pub fn plan(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        allowed: RegSet,
    ) -> Residency<'_> {
        self.next_uses.compute(problem, liveness);
        self.offered.clear();
        self.needed.clear();
        self.exits.clear();
        self.in_memory.reset(problem.word_count());
        reset(&mut self.position, problem.word_count(), u32::MAX);
        self.number.resize(problem.word_count(), 0);
        liveness.residency().released.clone_into(&mut self.released);
        for block in problem.blocks() {
            self.enter(problem, liveness, block, allowed.len());
            self.find_next_reads(problem, liveness, block);
            for (offset, inst) in problem.insts(block).enumerate() {
                self.step(problem, inst, offset as u32, allowed);
            }
            self.exits.close_with(self.resident.drain(..));
        }
        self.trim(problem, liveness);
        Residency {
            entries: &self.entries,
            released: &self.released,
            stored_phis: &self.stored_phis,
        }
    }

    fn find_next_reads(&mut self, problem: &Problem, liveness: &Liveness, block: Block) {
        let (known, next_read) = (&mut self.marks, &mut self.number);
        known.reset(problem.word_count());
        let length = problem.insts(block).len() as u32;
        self.next_uses.at_exit(problem, liveness, block).for_each(|(word, distance)| {
            let read = distance.saturating_add(length).min(NEVER - 1);
            if known.insert(word.index()) || read < next_read[word.index()] {
                next_read[word.index()] = read;
            }
        });
        for (offset, inst) in problem.insts(block).enumerate().rev() {
            for word in words(problem, problem.sources(inst).chain(problem.results(inst))).rev() {
                let is_read = known.contains(word.index());
                self.next_reads.push(if is_read { next_read[word.index()] } else { NEVER });
            }
            for word in words(problem, problem.sources(inst)) {
                known.insert(word.index());
                next_read[word.index()] = offset as u32;
            }
        }
    }

    fn step(&mut self, problem: &Problem, inst: Inst, offset: u32, allowed: RegSet) {
        let limit = allowed.len();
        let mut read = SmallVec::<[(Word, u32); 8]>::new();
        for word in words(problem, problem.sources(inst)) {
            let next_read = self.next_reads.pop().expect("one for each component");
            if !read.iter().any(|&(other, _)| other == word) {
                self.access(Resident { word, next_read: offset, last_access: Access::Inst(inst) });
                read.push((word, next_read));
            }
        }
        let extra = match problem.plain(inst) {
            Some(plain) if plain.sources == read.len() => 0,
            _ => extra_for_sources(problem, inst, read.len()),
        };
        self.evict_down_to(problem, limit.saturating_sub(extra), offset);
        for (word, next_read) in read {
            match next_read {
                NEVER => self.remove(word),
                _ => self.access(Resident { word, next_read, last_access: Access::Inst(inst) }),
            }
        }
        let room = match problem.plain(inst) {
            Some(plain) => limit.saturating_sub(plain.words.len() - plain.sources),
            None => room_across(problem, inst, allowed),
        };
        self.evict_down_to(problem, room, offset);
        for word in words(problem, problem.results(inst)) {
            let next_read = self.next_reads.pop().expect("one for each component");
            if next_read != NEVER {
                self.access(Resident { word, next_read, last_access: Access::Inst(inst) });
            }
        }
    }

    fn find(&self, word: Word) -> Option<usize> {
        let position = self.position[word.index()] as usize;
        self.resident.get(position).is_some_and(|other| other.word == word).then_some(position)
    }

    fn access(&mut self, access: Resident) {
        let Some(position) = self.find(access.word) else {
            self.position[access.word.index()] = self.resident.len() as u32;
            return self.resident.push(access);
        };
        let before = std::mem::replace(&mut self.resident[position], access);
        if let Access::Entry(entry) = before.last_access {
            self.needed[entry as usize] = true;
        }
    }

    fn remove(&mut self, word: Word) {
        if let Some(position) = self.find(word) {
            self.resident.swap_remove(position);
            if let Some(moved) = self.resident.get(position) {
                self.position[moved.word.index()] = position as u32;
            }
        }
    }

    /// Evicts words that are read after `now` until `limit` are left.
    fn evict_down_to(&mut self, problem: &Problem, limit: usize, now: u32) {
        while self.resident.len() > limit {
            // Distance gained for each instruction spent: a fill, and a store unless it is paid for.
            let gain = |candidate: &&Resident| {
                u64::from(candidate.next_read - now)
                    << u8::from(self.in_memory.contains(candidate.word.index()))
            };
            let candidates = self.resident.iter().filter(|candidate| candidate.next_read > now);
            let Some(&victim) = candidates.max_by_key(gain) else { return };
            self.in_memory.insert(victim.word.index());
            self.release(problem, victim);
            self.remove(victim.word);
        }
    }

    /// Ends a residency at its last access. An entry that is never accessed is trimmed later.
    fn release(&mut self, problem: &Problem, resident: Resident) {
        let Access::Inst(inst) = resident.last_access else { return };
        for operand in problem.sources(inst).chain(problem.results(inst)) {
            for (component, &word) in problem.operand_words(operand).iter().enumerate() {
                self.released[operand.index()] |= u16::from(word == resident.word) << component;
            }
        }
    }
}

/// The components of `operands` that have to be kept somewhere.
fn words<'a>(
    problem: &'a Problem,
    operands: impl DoubleEndedIterator<Item = OperandId> + 'a,
) -> impl DoubleEndedIterator<Item = Word> + 'a {
    let all = operands.flat_map(|operand| problem.operand_words(operand));
    all.copied().filter(|&word| is_variable(problem, word))
}

/// The registers that the sources take beyond one for each of their `distinct` variable words:
/// constants, and further copies of a word in vectors.
fn extra_for_sources(problem: &Problem, inst: Inst, distinct: usize) -> usize {
    let values = || problem.sources(inst).map(|source| problem.operand_words(source));
    let mut taken = 0;
    for (index, words) in values().enumerate() {
        let is_covered = |(other, others): (usize, &[Word])| match words {
            [word] if others.len() > 1 => others.contains(word),
            _ => other < index && others == words,
        };
        if !values().enumerate().any(is_covered) {
            taken += words.iter().filter(|word| word.is_defined()).count();
        }
    }
    taken.saturating_sub(distinct)
}

/// How many words can stay in registers across an instruction.
fn room_across(problem: &Problem, inst: Inst, allowed: RegSet) -> usize {
    let (mut unwritten, mut floating) = (allowed, 0);
    for result in problem.results(inst).map(|result| problem.operand(result)) {
        match result.fixed {
            Some(base) => unwritten = unwritten - RegSet::span(base, problem.width(result.value)),
            None => floating += problem.width(result.value),
        }
    }
    let room = unwritten.len().saturating_sub(floating);
    // Results can take clobbered registers, so the two limits do not add up.
    problem.clobbers(inst).map_or(room, |&clobbers| room.min((unwritten - clobbers).len()))
}
