//! What the constraints on operands allow. The checker works this out for itself.

use crate::{Features, Inst, Operand, OperandId, Problem, Reg, RegSet};

impl Operand {
    /// Whether it is a result that needs registers of its own while the sources still have theirs.
    #[inline]
    pub(crate) fn is_early_and_untied(self) -> bool {
        self.early_clobber && self.tied.is_none()
    }
}

impl Problem {
    /// Whether an operand's own constraints let it start at `base`, ties and the tier aside.
    #[inline]
    pub(crate) fn can_start_at(&self, operand: Operand, base: Reg) -> bool {
        debug_assert!(operand.align.is_power_of_two(), "the problem is valid");
        let span = || RegSet::span(base, self.width(operand.value));
        operand.fixed.map_or(base.0 & (operand.align - 1) == 0, |fixed| fixed == base)
            && operand.class.is_none_or(|class| (span() - self.class(class)).is_empty())
    }

    /// Whether `inst` writes a result before it has read all its sources.
    #[inline]
    pub(crate) fn clobbers_early(&self, inst: Inst) -> bool {
        self.features().contains(Features::EARLY_CLOBBERS)
            && self.results(inst).any(|result| self.operand(result).early_clobber)
    }

    /// The source at whose first register a result of `inst` must start.
    #[inline]
    pub(crate) fn source_tied_to(&self, inst: Inst, result: OperandId) -> Option<OperandId> {
        self.sources(inst).nth(self.operand(result).tied?.into())
    }

    /// The result that must start at the first register of a source of `inst`.
    #[inline]
    pub(crate) fn result_tied_to(&self, inst: Inst, source: OperandId) -> Option<OperandId> {
        self.results(inst).find(|&result| self.source_tied_to(inst, result) == Some(source))
    }

    /// The registers that exist: all up to the highest that the problem names, and enough for any
    /// operand. Even an undefined word of a source must lie in them. This visits every operand.
    #[cfg(feature = "sat")]
    pub(crate) fn register_file(&self) -> RegSet {
        let named = self
            .tiers()
            .iter()
            .fold(FixedRegisters::new(self).all(), |all, tier| all | tier.allowed);
        let widths =
            (0..self.operand_count()).map(|id| self.operand_words(OperandId::new(id)).len());
        RegSet::range(0..widths.chain(named.last().map(|last| last.index() + 1)).max().unwrap_or(0))
    }

    /// Whether any one register will do for an operand, ties aside.
    #[inline]
    pub(crate) fn takes_any_register(&self, operand: Operand) -> bool {
        Operand { tied: None, ..operand } == Operand::new(operand.value)
            && self.width(operand.value) == 1
    }

    /// Where an operand can start, ties aside: where it is fixed, or else so as to lie in `file`.
    #[inline]
    pub(crate) fn legal_bases(&self, operand: Operand, file: RegSet) -> RegSet {
        match operand.fixed {
            Some(base) => RegSet::span(base, 1),
            None => {
                let file = operand.class.map_or(file, |class| file & self.class(class));
                file.bases(self.width(operand.value), operand.align.into())
            }
        }
    }

    /// The registers of an operand if it is fixed, and otherwise none.
    #[inline]
    pub(crate) fn fixed_span(&self, id: OperandId) -> RegSet {
        let Operand { value, fixed, .. } = self.operand(id);
        fixed.map_or(RegSet::EMPTY, |base| RegSet::span(base, self.width(value)))
    }
}

/// The registers that a problem names, whatever the tier.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FixedRegisters {
    pub preloads: RegSet,
    /// Edits may write these, besides the tier's.
    pub sources: RegSet,
    pub results: RegSet,
}

impl FixedRegisters {
    pub fn new(problem: &Problem) -> Self {
        let mut fixed = Self::default();
        for &(value, base) in problem.preloads() {
            fixed.preloads |= RegSet::span(base, problem.width(value));
        }
        let insts = (0..problem.inst_count()).map(Inst::new);
        for inst in insts.filter(|&inst| !problem.is_plain(inst)) {
            problem.sources(inst).for_each(|id| fixed.sources |= problem.fixed_span(id));
            problem.results(inst).for_each(|id| fixed.results |= problem.fixed_span(id));
        }
        fixed
    }

    pub fn all(&self) -> RegSet {
        self.preloads | self.sources | self.results
    }
}
