//! An allocator's answer.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Inst, Problem, Reg, RegSet, Size, Value, Word};

/// The registers and edits that solve a [`Problem`](crate::Problem).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Allocation {
    /// The tier reached, as an index into [`Problem::tiers`](crate::Problem::tiers).
    pub tier: usize,
    /// The first register of each operand, by [`OperandId`](crate::OperandId).
    pub registers: Vec<Reg>,
    /// Each edit with the instruction that it precedes, in execution order.
    #[serde(default)]
    pub edits: Vec<(Inst, Edit)>,
    /// The positions in `edits` of those that move [halves](Size::Half), in order. The others move
    /// whole registers, with any halves that those hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub half_edits: Vec<usize>,
    /// For each [`Edit::Remat`] that recomputes a result, in order: the first register of each source
    /// of its instruction.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remat_sources: Vec<Reg>,
    /// Where the next better tier failed, if the allocator can say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<Obstacle>,
    /// From an allocator that searches for the optimum: whether it proved that no allocation
    /// without live-range splitting has a better tier or fewer copies. The checker cannot test
    /// this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proven: Option<bool>,
}

impl Allocation {
    /// An allocation that says nothing about better ones.
    pub fn new(tier: usize, registers: Vec<Reg>, edits: Vec<(Inst, Edit)>) -> Self {
        Self { tier, registers, edits, ..Self::default() }
    }

    /// Adds an edit after all others.
    pub fn push_edit(&mut self, before: Inst, edit: Edit, size: Size) {
        self.half_edits.extend((size == Size::Half).then_some(self.edits.len()));
        self.edits.push((before, edit));
    }

    /// The size of the edit at `position`.
    #[inline]
    pub fn edit_size(&self, position: usize) -> Size {
        if self.half_edits.binary_search(&position).is_ok() { Size::Half } else { Size::Whole }
    }

    /// The edits that run an instruction of `problem` again, in order, as far as there are
    /// [`remat_sources`](Self::remat_sources) for them.
    pub fn recomputations<'a>(
        &'a self,
        problem: &'a Problem,
    ) -> impl Iterator<Item = Recomputation<'a>> {
        let repeats =
            self.edits.iter().enumerate().filter_map(|(position, &(_, edit))| match edit {
                Edit::Remat { to, .. } => Some((position, problem.repeated_by(edit)?, to)),
                _ => None,
            });
        repeats.scan(&self.remat_sources[..], |rest, (position, inst, to)| {
            let sources = rest.split_off(..problem.sources(inst).len())?;
            Some(Recomputation { position, inst, sources, to })
        })
    }
}

/// An [`Edit::Remat`] that runs an instruction again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recomputation<'a> {
    /// Its place in [`Allocation::edits`].
    pub position: usize,
    /// The instruction.
    pub inst: Inst,
    /// The first register of each of its sources.
    pub sources: &'a [Reg],
    /// The first register of its result.
    pub to: Reg,
}

impl Recomputation<'_> {
    /// The registers that it writes.
    pub fn span(&self, problem: &Problem) -> RegSet {
        let width = problem.results(self.inst).map(|id| problem.operand_words(id).len()).sum();
        RegSet::span(self.to, width)
    }
}

/// An offset into the thread's spill memory, in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Slot(pub u32);

impl Slot {
    /// How many words of spill memory there are.
    pub const LIMIT: usize = 1 << 20;

    /// Its number.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The slot `count` words further on.
    #[inline]
    pub const fn plus(self, count: usize) -> Slot {
        Slot(self.0 + count as u32)
    }
}

/// Something that an allocator does between two instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Edit {
    /// Copies one register.
    Move {
        /// The register read.
        from: Reg,
        /// The register written.
        to: Reg,
    },
    /// Exchanges two different registers, usually at the [price](crate::EditCosts) of three moves.
    Swap(Reg, Reg),
    /// Loads a constant, or recomputes the result of a [repeatable](Problem::is_repeatable)
    /// instruction from the registers in [`Allocation::remat_sources`].
    Remat {
        /// A word whose origin is [`Origin::Constant`](crate::Origin::Constant), or the first word
        /// of that result. All of the result is written.
        word: Word,
        /// The first register written.
        to: Reg,
    },
    /// Stores consecutive registers.
    Spill {
        /// The first register read.
        from: Reg,
        /// The first slot written.
        to: Slot,
        /// How many: 1 to [`Edit::MAX_WORDS`].
        words: u8,
    },
    /// Loads consecutive slots.
    Fill {
        /// The first slot read.
        from: Slot,
        /// The first register written.
        to: Reg,
        /// How many: 1 to [`Edit::MAX_WORDS`].
        words: u8,
    },
}

impl Edit {
    /// The most words that one spill or fill moves.
    pub const MAX_WORDS: usize = 4;
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Edit::Move { from, to } => write!(f, "move {from} to {to}"),
            Edit::Swap(a, b) => write!(f, "swap {a} and {b}"),
            Edit::Remat { word, to } => write!(f, "rematerialise {word} in {to}"),
            Edit::Spill { from, to, words } => {
                write!(f, "spill {words} from {from} to slot {}", to.0)
            }
            Edit::Fill { from, to, words } => {
                write!(f, "fill {words} from slot {} to {to}", from.0)
            }
        }
    }
}

/// The place at which a tier ran out of registers, as far as it is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Obstacle {
    /// The value that found no register.
    pub value: Option<Value>,
    /// The instruction at which it found none.
    pub at: Option<Inst>,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("no register is left")?;
        if let Some(value) = self.value {
            write!(f, " for {value}")?;
        }
        self.at.map_or(Ok(()), |inst| write!(f, " at {inst}"))
    }
}
