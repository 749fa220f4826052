//! What the checker has to say about a wrong allocation.

use std::fmt;

use crate::{Edit, Inst, OperandId, Problem, Reg, Slot, Word};

/// Why an allocation is wrong, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{subject}{fault}{evidence}")]
pub struct CheckError {
    /// The instruction whose operand is wrong, or that the wrong edit precedes.
    pub inst: Option<Inst>,
    /// The operand that is wrong.
    pub operand: Option<OperandId>,
    /// The rule that is broken.
    pub fault: Fault,
    subject: String,
    /// For a missing word, a path on which it is missing and the register file at its end.
    pub(super) evidence: String,
}

impl CheckError {
    pub(super) fn new(fault: Fault) -> Self {
        Self { inst: None, operand: None, fault, subject: String::new(), evidence: String::new() }
    }

    pub(super) fn of_edit(inst: Inst, edit: Edit, fault: Fault) -> Self {
        Self { inst: Some(inst), subject: format!("before {inst}, {edit}: "), ..Self::new(fault) }
    }

    pub(super) fn of_operand(problem: &Problem, inst: Inst, id: OperandId, fault: Fault) -> Self {
        let reader = problem.inst_of(id);
        let again =
            if reader == inst { String::new() } else { format!("before {inst}, recomputing ") };
        let subject = format!("{again}{}: ", problem.describe_operand(reader, id));
        Self { inst: Some(inst), operand: Some(id), subject, ..Self::new(fault) }
    }
}

/// A rule of the contract that an allocation breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The tier does not exist.
    #[error("the problem has no tier {0}")]
    NoSuchTier(usize),
    /// There is not one register for each operand.
    #[error("{found} registers are given for {expected} operands")]
    #[non_exhaustive]
    OperandCount {
        /// How many operands there are.
        expected: usize,
        /// How many registers are given.
        found: usize,
    },
    /// An edit precedes an instruction that does not exist.
    #[error("an edit precedes {0}, which does not exist")]
    NoSuchInst(Inst),
    /// The edits are not sorted by instruction.
    #[error("an edit for {0} is listed after one for a later instruction")]
    EditOutOfOrder(Inst),
    /// Consecutive registers from this one on do not all exist.
    #[error("starting at {0}, it runs past the last register")]
    PastLastRegister(Reg),
    /// Consecutive slots from this one on do not all exist.
    #[error("starting at slot {}, it runs past the {} words of spill memory", .0.0, Slot::LIMIT)]
    PastLastSlot(Slot),
    /// A fixed operand is elsewhere.
    #[error("it is fixed to {expected}, but placed at {found}")]
    #[non_exhaustive]
    NotAtFixed {
        /// Where it must start.
        expected: Reg,
        /// Where it starts.
        found: Reg,
    },
    /// An operand is not aligned.
    #[error("it must start at a multiple of {align}, not at {found}")]
    #[non_exhaustive]
    Misaligned {
        /// Its alignment.
        align: u8,
        /// Where it starts.
        found: Reg,
    },
    /// A result does not start where the source to which it is tied does.
    #[error("it is tied to a source at {expected}, but placed at {found}")]
    #[non_exhaustive]
    BrokenTie {
        /// Where the source starts.
        expected: Reg,
        /// Where the result starts.
        found: Reg,
    },
    /// A result or edit writes a register outside the tier.
    #[error("it writes {0}, which the tier does not allow")]
    Forbidden(Reg),
    /// Two results of one instruction share a register.
    #[error("it shares {0} with another result")]
    ResultsOverlap(Reg),
    /// There is a spill or fill in a tier that has none.
    #[error("the tier may not spill")]
    MayNotSpill,
    /// A spill or fill moves no word, or too many.
    #[error("a spill or fill moves 1 to {max} words, not {0}", max = Edit::MAX_WORDS)]
    TransferWidth(u8),
    /// What is rematerialised is not a constant, nor the result of a repeatable instruction.
    #[error("{0} is not a constant")]
    NotAConstant(Word),
    /// A swap names one register twice, which three XORs would zero.
    #[error("a swap needs two different registers")]
    SwapWithItself,
    /// On some path, a source does not find its word.
    #[error("{word} is not in {reg}: {loss}")]
    #[non_exhaustive]
    Missing {
        /// The word that the source wants.
        word: Word,
        /// The register that it reads.
        reg: Reg,
        /// Where that register's content comes from instead.
        loss: Loss,
    },
    /// A source or edit reads a register above all those of the tiers, preloads and fixed operands.
    #[error("it reads {0}, which is above every register of the problem")]
    NoSuchRegister(Reg),
    /// The positions of the half edits are out of order or past the edits, or there is no half.
    #[error("`half_edits` must list positions of edits in order, and only if there are halves")]
    HalfEdits,
    /// A half is named in this register, whose halves have no names.
    #[error("it names a half of {0}, which halves do not reach")]
    BeyondReach(Reg),
    /// A constant is rematerialised by an edit of the other size.
    #[error("{0} is of the other size")]
    WrongSize(Word),
    /// An operand has this register, which is not in its class.
    #[error("it takes {0}, which is not in its class")]
    OutsideClass(Reg),
    /// An early clobber shares this register with a source.
    #[error("it is an early clobber, but shares {0} with a source")]
    ClobbersSource(Reg),
    /// Two sources that must be apart share this register.
    #[error("it must be apart, but shares {0} with another such source")]
    NotApart(Reg),
    /// An edit precedes the instruction that stands for the inputs.
    #[error("nothing can run before the inputs arrive")]
    EditBeforeInputs,
    /// A result is recomputed where its instruction need not have run.
    #[error("the definition of {0} does not dominate this place")]
    NotYetComputed(Word),
    /// A recomputation names a word of a result other than its first.
    #[error("{0} is not the first word of its result")]
    NotFirstWord(Word),
    /// There is not one register for each source of each recomputation.
    #[error("`remat_sources` must have one register for each source of each recomputation")]
    RematSources,
}

/// The origin of what a source reads in place of its word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Loss {
    /// Another word, written to this register by the instruction or an edit before it.
    #[error("it reads the {0} that is written to {1} at {2}")]
    OtherWord(Word, Reg, Inst),
    /// A register that the instruction has clobbered.
    #[error("it reads what {1} clobbers in {0}")]
    Clobbered(Reg, Inst),
    /// A place that nothing has written.
    #[error("it reads what {0} holds at the entry")]
    NeverWritten(Place),
    /// A place that the instruction, or an edit before it, has written in the other size.
    #[error("it reads {0} after a write of the other size at {1}")]
    OtherSize(Place, Inst),
}

/// A register or a word of spill memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    /// A register.
    Reg(Reg),
    /// A word of spill memory.
    Slot(Slot),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Place::Reg(reg) => reg.fmt(f),
            Place::Slot(slot) => write!(f, "slot {}", slot.0),
        }
    }
}
