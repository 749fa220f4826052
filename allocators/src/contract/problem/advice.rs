//! What a Problem can tell an allocator without binding it.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{Edit, Inst, Problem, Word};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "advice")]
pub(super) struct Advice {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub wishes: Vec<Vec<Word>>,
    pub edit_costs: EditCosts,
    /// By tier, or empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub threads: Vec<u32>,
    /// By instruction, or empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub timings: Vec<Timing>,
}

impl Advice {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// How many issue slots each kind of [`Edit`] takes. The default is one, and three for a swap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct EditCosts {
    /// A move.
    #[serde(rename = "move")]
    pub copy: u16,
    /// A swap.
    pub swap: u16,
    /// A rematerialisation.
    pub remat: u16,
    /// A spill of any width.
    pub spill: u16,
    /// A fill of any width.
    pub fill: u16,
}

impl Default for EditCosts {
    fn default() -> Self {
        Self { copy: 1, swap: 3, remat: 1, spill: 1, fill: 1 }
    }
}

impl EditCosts {
    /// What `edit` costs. A move of a register to itself becomes no instruction.
    pub fn of(&self, edit: Edit) -> usize {
        usize::from(match edit {
            Edit::Move { from, to } if from == to => 0,
            Edit::Move { .. } => self.copy,
            Edit::Swap(..) => self.swap,
            Edit::Remat { .. } => self.remat,
            Edit::Spill { .. } => self.spill,
            Edit::Fill { .. } => self.fill,
        })
    }
}

/// How an instruction takes its time, in issue slots from its own. The default holds nothing up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Timing {
    /// Until its results can be read without waiting.
    pub latency: u16,
    /// Until its sources can be overwritten without waiting, if it reads them late.
    pub hold: u16,
}

impl Timing {
    /// Of an instruction that reads its sources as it issues.
    pub const fn new(latency: u16) -> Self {
        Self { latency, hold: 0 }
    }

    /// The same, with this [`hold`](Self::hold).
    pub const fn holding(self, hold: u16) -> Self {
        Self { hold, ..self }
    }
}

impl Default for Timing {
    fn default() -> Self {
        Self::new(1)
    }
}

impl Problem {
    /// Lists of words that would like to be written to consecutive registers, so that the machine
    /// can merge their instructions. A wish is worth less than a copy.
    pub fn wishes(&self) -> impl ExactSizeIterator<Item = &[Word]> + Clone {
        self.advice.wishes.iter().map(Vec::as_slice)
    }

    /// What edits cost on its machine.
    #[inline]
    pub fn edit_costs(&self) -> EditCosts {
        self.advice.edit_costs
    }

    /// How many threads the tier with this index keeps in flight, if the problem says.
    pub fn threads(&self, tier: usize) -> Option<u32> {
        self.advice.threads.get(tier).copied()
    }

    /// The timing of `inst`. A problem has them for all its instructions or for none, and has them
    /// if code is reordered after allocation, so that the reuse of a register can cost time.
    #[inline]
    pub fn timing(&self, inst: Inst) -> Option<Timing> {
        self.advice.timings.get(inst.index()).copied()
    }

    /// The same without wishes, costs, threads and timings, which version 1 of the stored form lacks.
    pub fn without_advice(&self) -> Cow<'_, Problem> {
        match self.advice.is_empty() {
            true => Cow::Borrowed(self),
            false => Cow::Owned(Problem { advice: Advice::default(), ..self.clone() }),
        }
    }
}
