//! The operands that one choice of register places.

use std::fmt;

use super::search::Phases;
use crate::{Inst, OperandId, Problem, Reg, RegSet, Word};

/// A request for consecutive registers: by a source, a result, or a result and the source to which
/// it is tied. A tie holds by construction, because the pair has one first register, its base.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request<'a> {
    pub source: Option<OperandId>,
    pub result: Option<OperandId>,
    /// The words of the source, if there is one.
    pub read: &'a [Word],
    /// The words of the result, if there is one.
    pub written: &'a [Word],
    /// Whether the result is an early clobber, and whether the source is apart.
    pub is_early: bool,
    pub is_apart: bool,
}

impl<'a> Request<'a> {
    #[inline]
    pub fn new(problem: &'a Problem, source: Option<OperandId>, result: Option<OperandId>) -> Self {
        debug_assert!(source.or(result).is_some(), "a request has an operand");
        let words = |id: Option<OperandId>| id.map_or(&[][..], |id| problem.operand_words(id));
        let is_early = result.is_some_and(|id| problem.operand(id).early_clobber);
        let is_apart = source.is_some_and(|id| problem.operand(id).apart);
        Self { source, result, read: words(source), written: words(result), is_early, is_apart }
    }

    /// One for each result of `inst`, with the source to which it is tied.
    #[inline]
    pub fn for_results(problem: &'a Problem, inst: Inst) -> impl Iterator<Item = Self> {
        let request = move |id| Self::new(problem, problem.source_tied_to(inst, id), Some(id));
        problem.results(inst).map(request)
    }

    /// One for each source of `inst` that [`for_results`](Self::for_results) leaves out.
    #[inline]
    pub fn for_untied_sources(problem: &'a Problem, inst: Inst) -> impl Iterator<Item = Self> {
        let is_untied = move |&id: &OperandId| problem.result_tied_to(inst, id).is_none();
        problem.sources(inst).filter(is_untied).map(|id| Self::new(problem, Some(id), None))
    }

    /// Its one or two operands, the source first.
    #[inline]
    pub fn operands(&self) -> impl Iterator<Item = OperandId> + use<> {
        self.source.into_iter().chain(self.result)
    }

    /// How many registers it covers.
    #[inline]
    pub fn width(&self) -> usize {
        self.read.len().max(self.written.len())
    }

    /// Its operand, if that is a single word for which any register will do.
    #[inline]
    pub fn unconstrained(&self, problem: &Problem) -> Option<OperandId> {
        self.source.xor(self.result).filter(|&id| problem.takes_any_register(problem.operand(id)))
    }

    /// Where it can start, if edits may bring its source into `editable` and its result may be
    /// written to `allowed`. A fixed operand needs neither.
    #[inline]
    pub fn bases(&self, problem: &Problem, editable: RegSet, allowed: RegSet) -> RegSet {
        let within = |id: Option<OperandId>, registers| {
            id.map_or(!RegSet::EMPTY, |id| problem.legal_bases(problem.operand(id), registers))
        };
        within(self.source, editable) & within(self.result, allowed)
    }

    /// Whether it is an untied source that can be read at `base` if its words are there already.
    /// That writes no register, so `base` need not be among its [`bases`](Self::bases).
    #[inline]
    pub fn can_read_in_place(&self, problem: &Problem, base: Reg) -> bool {
        let end = base.index() + self.read.len();
        // A word that is in a register shows that the register exists. An undefined one does not.
        let ends_in_file = || {
            self.read.last().is_some_and(|word| word.is_defined())
                || problem
                    .tiers()
                    .iter()
                    .filter_map(|tier| tier.allowed.last())
                    .any(|last| end <= last.index() + 1)
        };
        self.result.is_none()
            && self.source.is_some_and(|id| problem.can_start_at(problem.operand(id), base))
            && end <= Reg::LIMIT
            && ends_in_file()
    }

    /// Each defined word of its source, with the register in which it must be.
    #[inline]
    pub fn reads(&self, base: Reg) -> impl Iterator<Item = (Word, Reg)> + use<'a> {
        let defined = self.read.iter().enumerate().filter(|(_, word)| word.is_defined());
        defined.map(move |(offset, &word)| (word, base.plus(offset)))
    }

    /// The registers of its result.
    #[inline]
    pub fn writes(&self, base: Reg) -> impl Iterator<Item = Reg> + use<> {
        (0..self.written.len()).map(move |offset| base.plus(offset))
    }

    /// When it holds its registers. Requests without a common phase never exclude each other.
    #[inline]
    pub(super) fn phases(&self) -> Phases {
        Phases { read: self.source.is_some() || self.is_early, write: self.result.is_some() }
    }
}

/// For the log: `source w1`, `result [w2 w3]` or `result w4 tied to w1`.
impl fmt::Display for Request<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [read, written] = [self.read, self.written].map(Problem::show_words);
        match (self.source, self.result) {
            (_, None) => write!(f, "source {read}"),
            (None, _) => write!(f, "result {written}"),
            _ => write!(f, "result {written} tied to {read}"),
        }
    }
}
