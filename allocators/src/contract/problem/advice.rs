//! What a Problem can tell an allocator without binding it.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{Core, Edit, Inst, Kind, OperandId, Origin, Problem, Reg, RegSet, Slot, Word};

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
    /// By instruction, or empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kinds: Vec<Kind>,
    /// By instruction, or empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repeatable: Vec<bool>,
    /// By block, or empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub weights: Vec<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub core: Option<Core>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub banks: Vec<RegSet>,
    /// By instruction, or empty. Bit `n` stands for source `n`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub banked_sources: Vec<u32>,
}

impl Advice {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Keeps its memory.
    pub fn clear(&mut self) {
        let Self {
            wishes,
            edit_costs,
            threads,
            timings,
            kinds,
            repeatable,
            weights,
            core,
            banks,
            banked_sources,
        } = self;
        wishes.clear();
        threads.clear();
        timings.clear();
        kinds.clear();
        repeatable.clear();
        weights.clear();
        banks.clear();
        banked_sources.clear();
        (*edit_costs, *core) = Default::default();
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
    /// A spill or fill of several words is one instruction only if its first register is a multiple
    /// of this.
    #[serde(skip_serializing_if = "is_no_rule")]
    pub access_align: u8,
    /// And only if it does not cross a multiple of this many slots. Below 2, neither is a rule.
    #[serde(skip_serializing_if = "is_no_rule")]
    pub access_line: u8,
}

fn is_no_rule(multiple: &u8) -> bool {
    *multiple < 2
}

impl Default for EditCosts {
    fn default() -> Self {
        Self { copy: 1, swap: 3, remat: 1, spill: 1, fill: 1, access_align: 0, access_line: 0 }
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
        }) * self.pieces(edit).count()
    }

    /// The edits that do what `edit` does, each of which is one instruction if it is a spill or fill.
    pub fn pieces(&self, edit: Edit) -> impl Iterator<Item = Edit> + use<> {
        let (costs, mut rest) = (*self, Some(edit));
        std::iter::from_fn(move || {
            let whole = rest.take()?;
            let (Edit::Spill { from: reg, to: slot, words }
            | Edit::Fill { from: slot, to: reg, words }) = whole
            else {
                return Some(whole);
            };
            let part = |skipped: u8, words| {
                let (reg, slot) = (reg.plus(skipped.into()), slot.plus(skipped.into()));
                match whole {
                    Edit::Spill { .. } => Edit::Spill { from: reg, to: slot, words },
                    _ => Edit::Fill { from: slot, to: reg, words },
                }
            };
            let first = words.min(costs.widest_access(reg, slot));
            rest = (first < words).then(|| part(first, words - first));
            Some(part(0, first))
        })
    }

    /// How many words one instruction can move between these places and those after them.
    pub(crate) fn widest_access(&self, reg: Reg, slot: Slot) -> u8 {
        let (most, line) = (Edit::MAX_WORDS as u8, self.access_line);
        match () {
            _ if !reg.0.is_multiple_of(self.access_align.max(1)) => 1,
            _ if is_no_rule(&line) => most,
            _ => most.min(line - (slot.0 % u32::from(line)) as u8),
        }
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

    /// What `inst` does. A problem says so of all its instructions or of none.
    #[inline]
    pub fn kind(&self, inst: Inst) -> Option<Kind> {
        self.advice.kinds.get(inst.index()).copied()
    }

    /// The banks of its register file, which are disjoint. There are none if the problem does not say.
    #[inline]
    pub fn banks(&self) -> &[RegSet] {
        &self.advice.banks
    }

    /// The sources of `inst` that are read at once, which takes longer if two of them start at
    /// different registers of one [bank](Self::banks). Avoiding that is worth less than a copy.
    #[inline]
    pub fn banked_sources(&self, inst: Inst) -> impl Iterator<Item = OperandId> + Clone {
        let bits = self.advice.banked_sources.get(inst.index()).copied().unwrap_or(0);
        let numbered = self.sources(inst).zip(0..u32::BITS - bits.leading_zeros());
        numbered.filter_map(move |(source, number)| (bits >> number & 1 == 1).then_some(source))
    }

    /// Each pair of different banked sources of an instruction, both ways round, as `name` calls them.
    /// One without a name is left out.
    pub(crate) fn bank_rivals<T: Copy + PartialEq>(
        &self,
        name: impl Fn(OperandId) -> Option<T>,
    ) -> Vec<(T, T)> {
        let mut pairs = Vec::new();
        for inst in (0..self.inst_count()).map(Inst::new) {
            let read = self.banked_sources(inst).filter_map(&name);
            for own in read.clone() {
                pairs.extend(read.clone().filter(|&it| it != own).map(|it| (own, it)));
            }
        }
        pairs
    }

    /// The core that runs it, if the problem says.
    #[inline]
    pub fn core(&self) -> Option<&Core> {
        self.advice.core.as_ref()
    }

    /// The cycles until the results of `inst` can be read, by its kind and the core.
    pub fn latency(&self, inst: Inst) -> Option<u16> {
        Some(self.core()?.latency(self.kind(inst)?))
    }

    /// Whether `inst` gives the same result when it is run again on the same sources, so that an
    /// [`Edit::Remat`] may recompute that. Such an instruction has one result, and its operands are
    /// whole words with no constraint but alignment.
    #[inline]
    pub fn is_repeatable(&self, inst: Inst) -> bool {
        self.advice.repeatable.get(inst.index()) == Some(&true)
    }

    #[inline]
    pub(crate) fn has_repeatable(&self) -> bool {
        !self.advice.repeatable.is_empty()
    }

    /// The instruction that `edit` runs again, if it is a recomputation.
    #[inline]
    pub fn repeated_by(&self, edit: Edit) -> Option<Inst> {
        let Edit::Remat { word, .. } = edit else { return None };
        self.repeatable_origin(word)
    }

    /// The instruction that would recompute `word`.
    #[inline]
    pub(crate) fn repeatable_origin(&self, word: Word) -> Option<Inst> {
        match self.origins.get(word.index())? {
            &Origin::Result(inst) if self.is_repeatable(inst) => Some(inst),
            _ => None,
        }
    }

    /// The same with no [repeatable](Self::is_repeatable) instruction.
    #[doc(hidden)]
    pub fn without_recomputation(&self) -> Cow<'_, Problem> {
        let mut problem = Cow::Borrowed(self);
        if self.has_repeatable() {
            problem.to_mut().advice.repeatable.clear();
        }
        problem
    }

    /// The same with no advice, which version 1 of the stored form lacks.
    pub fn without_advice(&self) -> Cow<'_, Problem> {
        match self.advice.is_empty() {
            true => Cow::Borrowed(self),
            false => Cow::Owned(Problem { advice: Advice::default(), ..self.clone() }),
        }
    }
}
