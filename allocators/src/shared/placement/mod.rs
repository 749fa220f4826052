//! Operand placement: a first register for each operand of one instruction.
//!
//! | Question | Answered by |
//! |---|---|
//! | Which operands are placed as one, and where may they start? | [`Request`] |
//! | Which operands may share a register? | [`Placement::admits`] |
//! | How are all of them fitted at once? | [`Placement::search`] |
//!
//! An allocator brings only its preferences: the order of the requests, the order in which each
//! tries its registers, and how much room the live words need.

mod request;
mod search;
#[cfg(test)]
mod tests;

pub(crate) use request::Request;
pub(crate) use search::SearchLimit;
use smallvec::SmallVec;

use crate::{Inst, Problem, Reg, RegSet, Word};

/// The requests of one instruction that have their registers so far.
///
/// No register is asked to hold two words, and none is written twice. Sources can overlap where
/// they agree: `[w0 w1]` at r0 and `[w1 w2]` at r1 take three registers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Placement {
    bases: SmallVec<[Reg; 8]>,
    /// One entry for each register of `read`.
    reads: SmallVec<[(Word, Reg); 12]>,
    read: RegSet,
    written: RegSet,
    clobbered: RegSet,
    /// Those of `written` that early clobbers have, and those of `read` that sources have apart.
    early: RegSet,
    apart: RegSet,
}

impl Placement {
    /// Nothing placed yet, for an instruction with these clobbers.
    #[inline]
    pub fn new(clobbers: Option<&RegSet>) -> Self {
        Self { clobbered: clobbers.copied().unwrap_or_default(), ..Self::default() }
    }

    /// The first register of each request, in the order in which they were placed.
    #[inline]
    pub fn bases(&self) -> &[Reg] {
        &self.bases
    }

    /// What the registers must hold before the instruction, in the order in which it was asked for.
    #[inline]
    pub fn reads(&self) -> &[(Word, Reg)] {
        &self.reads
    }

    /// The registers of [`reads`](Self::reads). An undefined component asks for nothing.
    #[inline]
    pub fn read(&self) -> RegSet {
        self.read
    }

    /// The registers of the results.
    #[inline]
    pub fn written(&self) -> RegSet {
        self.written
    }

    /// The registers of the early clobbers, in which no further source can be read.
    #[inline]
    pub fn early(&self) -> RegSet {
        self.early
    }

    /// The registers in which no word outlives the instruction: the results' and the clobbers.
    #[inline]
    pub fn destroyed(&self) -> RegSet {
        self.written | self.clobbered
    }

    /// The word that a source reads from `reg`.
    #[inline]
    pub fn word_in(&self, reg: Reg) -> Option<Word> {
        if !self.read.contains(reg) {
            return None;
        }
        self.reads.iter().find(|read| read.1 == reg).map(|read| read.0)
    }

    /// Whether no source wants another word in `reg`.
    #[inline]
    pub fn can_hold(&self, reg: Reg, word: Word) -> bool {
        self.word_in(reg).is_none_or(|wanted| wanted == word)
    }

    /// Whether `request` at `base` is compatible with all that is placed.
    ///
    /// An instruction reads, then clobbers, then writes. So sources compete only with sources and
    /// results only with results, which [`Request::phases`] tells the search. An early clobber
    /// competes with both.
    #[inline]
    pub fn admits(&self, request: &Request<'_>, base: Reg) -> bool {
        let can_read = |(word, reg)| {
            self.can_hold(reg, word)
                && !self.early.contains(reg)
                && !(request.is_apart && self.apart.contains(reg))
        };
        let can_write =
            |reg| !(self.written.contains(reg) || request.is_early && self.read.contains(reg));
        request.reads(base).all(can_read) && request.writes(base).all(can_write)
    }

    /// Places `request` at a `base` that is [admitted](Self::admits).
    #[inline]
    pub fn push(&mut self, request: &Request<'_>, base: Reg) {
        debug_assert!(self.admits(request, base), "{request} collides at {base}");
        self.bases.push(base);
        for (word, reg) in request.reads(base) {
            if !self.read.contains(reg) {
                self.read.insert(reg);
                self.reads.push((word, reg));
            }
        }
        request.writes(base).for_each(|reg| self.written.insert(reg));
        self.mark_exclusive(request, base, true);
    }

    /// Whether `registers`, by operand, meet the constraints of `inst`, the tier aside.
    pub fn is_legal(problem: &Problem, inst: Inst, registers: &[Reg]) -> bool {
        let mut placed = Self::new(problem.clobbers(inst));
        let sources = Request::for_untied_sources(problem, inst);
        sources.chain(Request::for_results(problem, inst)).all(|request| {
            let bases: RegSet = request.operands().map(|id| registers[id.index()]).collect();
            let legal = bases & request.bases(problem, !RegSet::EMPTY, !RegSet::EMPTY);
            let base = legal.first().filter(|&it| bases.len() == 1 && placed.admits(&request, it));
            base.inspect(|&base| placed.push(&request, base)).is_some()
        })
    }

    /// Takes back the latest [`push`](Self::push), before which there were `reads` reads.
    #[inline]
    fn pop(&mut self, request: &Request<'_>, reads: usize) {
        let base = self.bases.pop().expect("a request was pushed");
        self.reads.drain(reads..).for_each(|(_, reg)| self.read.remove(reg));
        // Results never overlap, so these registers were this request's alone.
        request.writes(base).for_each(|reg| self.written.remove(reg));
        self.mark_exclusive(request, base, false);
    }

    /// No two requests have a register of `early` or `apart` in common, so each can unmark its own.
    #[inline]
    fn mark_exclusive(&mut self, request: &Request<'_>, base: Reg, is_placed: bool) {
        if request.is_early {
            request.writes(base).for_each(|reg| self.early.set(reg, is_placed));
        }
        if request.is_apart {
            request.reads(base).for_each(|(_, reg)| self.apart.set(reg, is_placed));
        }
    }
}
