//! Which parts are in memory, and what moving one in or out changes of the total cost.
//!
//! The total is that of the accesses which the [`Rewriter`](crate::edits::Rewriter) will make. A word
//! is stored once, after its definition. A phi that arrives in memory is not stored at all: it shares
//! its sources' slot, so those are.

use super::parts::{End, PartId, Parts, weight};
use crate::shared::lists::{Lists, reset};
use crate::{Block, Problem, Word};

#[derive(Clone, Copy, Debug, Default)]
struct WordAccount {
    /// The weight of its store.
    weight: u32,
    /// How many of its parts, and of the phis that it gives to, want it in memory.
    holds: u32,
    arrives_in_memory: bool,
    /// For a phi that does: the weight of the edges on which it has to be copied into its slot.
    copies: u32,
}

impl WordAccount {
    #[inline]
    fn cost(self) -> i64 {
        match self.arrives_in_memory {
            true => self.copies.into(),
            false => i64::from(self.weight) * i64::from(self.holds > 0),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Ledger {
    /// By part: whether it is in memory, and how many of its successors are not.
    absent: Vec<bool>,
    resident_successors: Vec<u32>,
    words: Vec<WordAccount>,
    /// By phi: the sources whose slot it can share.
    sharers: Lists<Word>,
    found: Vec<(usize, Word)>,
}

impl Ledger {
    pub fn start(&mut self, problem: &Problem, parts: &Parts) {
        reset(&mut self.absent, parts.count(), false);
        self.resident_successors.clear();
        self.resident_successors
            .extend(parts.ids().map(|part| parts.successors(part).len() as u32));
        reset(&mut self.words, problem.word_count(), WordAccount::default());
        self.found.clear();
        for block in problem.blocks() {
            let weight = weight(problem, block);
            let results = problem.insts(block).flat_map(|inst| problem.results(inst));
            let defined = results.flat_map(|id| problem.operand_words(id)).copied();
            defined
                .chain(problem.phi_words(block))
                .for_each(|word| self.words[word.index()].weight = weight);
            // A constant is loaded and stored on its edge.
            for (phi, _) in problem
                .phi_copies(block)
                .filter(|it| it.1.is_defined() && !problem.is_variable(it.1))
            {
                self.words[phi.index()].copies =
                    self.words[phi.index()].copies.saturating_add(weight);
            }
        }
        let preloads = problem.preloads().iter().flat_map(|&(value, _)| problem.words(value));
        preloads.for_each(|word| self.words[word.index()].weight = weight(problem, Block(0)));
        for part in parts.ids() {
            let (End::Edge { weight, .. }, word) = (parts[part].end, parts[part].word) else {
                continue;
            };
            let mut is_shared =
                parts.successors(part).iter().any(|&next| parts[next].end != End::Phi);
            for &next in parts.successors(part).iter().filter(|&&next| parts[next].end == End::Phi)
            {
                // A source that lives on keeps its slot, so the phi needs another.
                let phi = parts[next].word;
                if std::mem::replace(&mut is_shared, true) {
                    self.words[phi.index()].copies =
                        self.words[phi.index()].copies.saturating_add(weight);
                } else {
                    self.found.push((phi.index(), word));
                }
            }
        }
        self.sharers.group(problem.word_count(), self.found.iter().copied());
    }

    #[inline]
    pub fn is_absent(&self, part: PartId) -> bool {
        self.absent[part.index()]
    }

    /// Whether `word` has a store of its own.
    pub fn is_stored(&self, word: Word) -> bool {
        self.words[word.index()].holds > 0 && !self.words[word.index()].arrives_in_memory
    }

    /// The sources of `phi` whose slot it can share.
    pub fn sharers(&self, phi: Word) -> &[Word] {
        self.sharers.get(phi.index())
    }

    /// What it would cost now to store `word`.
    #[inline]
    pub fn store_cost(&self, word: Word) -> u32 {
        let WordAccount { weight, holds, arrives_in_memory, .. } = self.words[word.index()];
        if holds > 0 || arrives_in_memory { 0 } else { weight }
    }

    /// Whether `part` could go to memory with no other part following it.
    #[inline]
    pub fn can_leave(&self, parts: &Parts, part: PartId) -> bool {
        matches!(parts[part].end, End::Read { .. } | End::Edge { .. })
            || self.resident_successors[part.index()] == 0
    }

    /// Whether a part before `part` is in memory, and has no place for a fill.
    pub fn is_forced(&self, parts: &Parts, part: PartId) -> bool {
        parts
            .predecessors(part)
            .iter()
            .any(|&it| self.is_absent(it) && matches!(parts[it].end, End::Fork | End::Phi))
    }

    /// Moves `part` into memory or out of it, and returns the change in the total cost.
    #[inline]
    pub fn flip(&mut self, parts: &Parts, part: PartId) -> i64 {
        let is_leaving = !self.absent[part.index()];
        self.absent[part.index()] = is_leaving;
        let step = if is_leaving { 1 } else { -1 };
        let mut fills = match parts[part].end {
            End::Read { weight, .. } | End::Constant { weight } => i64::from(weight),
            End::Edge { weight, .. } if self.resident_successors[part.index()] > 0 => weight.into(),
            _ => 0,
        };
        for &earlier in parts.predecessors(part) {
            let left = &mut self.resident_successors[earlier.index()];
            let is_last = *left == u32::from(is_leaving);
            *left = left.wrapping_add_signed(-step);
            if let End::Edge { weight, .. } = parts[earlier].end
                && is_last
                && self.absent[earlier.index()]
            {
                fills -= i64::from(weight);
            }
        }
        let (word, words) = (parts[part].word, &mut self.words);
        let mut change = |word: Word, update: &dyn Fn(&mut WordAccount)| {
            let account = &mut words[word.index()];
            let before = account.cost();
            update(account);
            account.cost() - before
        };
        let hold =
            |account: &mut WordAccount| account.holds = account.holds.wrapping_add_signed(step);
        let stores = match parts[part].end {
            End::Phi => {
                let sources: i64 =
                    self.sharers.get(word.index()).iter().map(|&it| change(it, &hold)).sum();
                sources + change(word, &|account| account.arrives_in_memory = is_leaving)
            }
            _ => change(word, &hold),
        };
        i64::from(step) * fills + stores
    }
}
