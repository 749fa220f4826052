//! Decides which parts of live ranges go to memory, by cost against benefit.
//!
//! Before: a problem with more live words than the tier has registers. After: a [`Residency`] in which
//! no point has, unless the operands of its instruction are too many.
//!
//! The *benefit* of putting a [part](parts) in memory is the crowded points that it covers. At each of
//! those more nodes forbid each other's biases than there are registers, so no solution exists until
//! one leaves. Its *cost* is the accesses that it adds, each weighted by its block: a fill at its end,
//! and the word's store unless that is paid for. The part with the most benefit for its cost goes first.
//!
//! Choosing changes the other parts' merits both ways. Their benefit falls, which is noticed when they
//! come up. Their cost falls if their word is now stored or what follows them is now in memory, and then
//! they are queued again. Each part is chosen once, so that ends.
//!
//! An early choice can be made needless by later ones, so at the end each is tried without.

mod batches;
mod ledger;
mod parts;
mod queue;
#[cfg(test)]
mod tests;

use std::ops::Range;

use log::{debug, trace};

use self::batches::Batches;
pub(super) use self::batches::{Access, Batch, Site};

use self::ledger::Ledger;
use self::parts::{End, PartId, Parts};
use self::queue::{Merit, Queue};
use crate::shared::analysis::{BlockSets, Liveness, Residency, ones, release_at};
use crate::shared::excess::Excess;
use crate::shared::lists::{Marks, reset};
use crate::{Block, Edit, Problem, RegSet, Word};

/// How many registers are held back while choosing. What is not taken back afterwards is the room in
/// which a batch's other words wait, so it is the most that one access has.
const MARGIN: usize = Edit::MAX_WORDS - 1;

/// A part, with those that must follow it into memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Choice {
    part: PartId,
    /// Whether it stays in memory across the edges into loops and phis, or is filled on them.
    crosses_edges: bool,
}

/// What one part adds to a choice.
#[derive(Clone, Copy, Debug)]
struct Step {
    /// The step that has led to it.
    from: usize,
    cost: i64,
    benefit: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Spills {
    excess: Excess,
    parts: Parts,
    ledger: Ledger,
    batches: Batches,
    queue: Queue,
    /// The parts in memory in the order in which they went, and the stretch of it for each choice.
    trail: Vec<PartId>,
    choices: Vec<Range<usize>>,
    /// For the latest choice that was followed: a step for each of its parts, and the parts to come
    /// with the steps that lead to them.
    steps: Vec<Step>,
    stack: Vec<(PartId, usize)>,
    /// The parts that the latest weighing has passed, and by part, the best merit that it saw.
    tried: Vec<PartId>,
    glimpses: Vec<Merit>,
    /// The parts that have become cheaper, and the words that are stored.
    cheaper: Vec<PartId>,
    stored: Marks,
    /// The residency.
    entries: BlockSets,
    released: Vec<u64>,
    stored_phis: Vec<(Block, Word)>,
}

impl Spills {
    pub fn plan<'a>(
        &'a mut self,
        problem: &Problem,
        liveness: &'a Liveness,
        allowed: RegSet,
    ) -> (Residency<'a>, &'a [Batch]) {
        self.excess.compute(problem, liveness, allowed, MARGIN);
        self.parts.compute(problem, liveness, &self.excess);
        self.ledger.start(problem, &self.parts);
        self.stored.reset(problem.word_count());
        self.trail.clear();
        self.choices.clear();
        self.queue.reset(self.parts.count());
        reset(&mut self.glimpses, self.parts.count(), Merit::NONE);
        for part in self.parts.ids().rev() {
            match self.parts[part].end {
                End::Read { weight, .. } => {
                    let cost = i64::from(weight)
                        + i64::from(self.ledger.store_cost(self.parts[part].word));
                    self.queue.rate(part, Merit::new(self.benefit(part), cost));
                }
                _ => self.weigh_later(part),
            }
        }
        self.choose();
        self.excess.release(MARGIN);
        self.take_back();
        self.take_free();
        self.batches.find(problem, liveness, &self.parts, &self.ledger, &mut self.excess);
        debug!(
            "{} of {} parts are in memory",
            self.parts.ids().filter(|&it| self.ledger.is_absent(it)).count(),
            self.parts.count()
        );
        self.residency(problem, liveness, allowed)
    }

    #[inline]
    fn benefit(&self, part: PartId) -> u32 {
        self.parts.runs(part).iter().map(|&(start, end)| self.excess.count(start..end)).sum()
    }

    #[inline]
    fn weigh_later(&mut self, part: PartId) {
        if !self.ledger.is_absent(part) && self.benefit(part) > 0 {
            self.queue.rate(part, Merit::UNKNOWN);
        }
    }

    fn choose(&mut self) {
        while let Some(part) = self.queue.pop() {
            // If it has no benefit of its own, one of its successors is the better start.
            if self.ledger.is_absent(part) || self.benefit(part) == 0 {
                continue;
            }
            let (merit, choice) = self.weigh(part);
            if merit < self.queue.best() {
                self.queue.rate(part, merit);
                continue;
            }
            self.take(choice);
            if self.excess.is_gone() {
                return;
            }
        }
    }

    fn take(&mut self, choice: Choice) {
        let start = self.trail.len();
        let (cost, benefit) = self.follow(choice);
        trace!(
            "{} goes to memory: it relieves {benefit} points for a cost of {cost}",
            self.parts.name(choice.part)
        );
        self.choices.push(start..self.trail.len());
        for &part in &self.trail[start..] {
            self.parts.runs(part).iter().for_each(|&(start, end)| self.excess.relieve(start..end));
            let word = self.parts[part].word;
            let is_first = self.stored.insert(word.index());
            self.cheaper.extend(if is_first { self.parts.of_word(word) } else { &[] });
            self.cheaper.extend(self.parts.predecessors(part));
        }
        while let Some(part) = self.cheaper.pop() {
            self.weigh_later(part);
        }
    }

    /// The better choice that starts with `part`, and its merit.
    fn weigh(&mut self, part: PartId) -> (Merit, Choice) {
        let stopping = Choice { part, crosses_edges: false };
        let mut best = (self.try_out(stopping), stopping);
        let count = self.tried.len();
        if self.tried.iter().any(|&it| matches!(self.parts[it].end, End::Edge { .. })) {
            let crossing = Choice { part, crosses_edges: true };
            best = best.max((self.try_out(crossing), crossing));
        }
        // Only the parts before the edges have been seen both ways.
        for &part in &self.tried[..count] {
            self.queue.lower(part, self.glimpses[part.index()]);
        }
        self.tried.drain(..).for_each(|part| self.glimpses[part.index()] = Merit::NONE);
        best
    }

    /// The merit of `choice`, which is not taken. Each later part of it gets a glimpse of its own merit
    /// from the steps that it has led to, which mostly spares it a walk of its own.
    fn try_out(&mut self, choice: Choice) -> Merit {
        let (cost, benefit) = self.follow(choice);
        while let Some(Step { from, cost, benefit }) = self.steps.pop() {
            let part = self.trail.pop().expect("there is one for each step");
            self.ledger.flip(&self.parts, part);
            self.tried.push(part);
            if let Some(earlier) = self.steps.get_mut(from) {
                (earlier.cost, earlier.benefit) = (earlier.cost + cost, earlier.benefit + benefit);
            }
            let store = i64::from(self.ledger.store_cost(self.parts[part].word));
            let glimpse = &mut self.glimpses[part.index()];
            *glimpse = Merit::new(benefit, cost.max(1) + store).max(*glimpse);
        }
        Merit::new(benefit, cost)
    }

    /// Puts the parts of `choice` in memory and on the trail. Returns their cost and benefit.
    fn follow(&mut self, Choice { part, crosses_edges }: Choice) -> (i64, u32) {
        self.steps.clear();
        self.stack.push((part, usize::MAX));
        while let Some((part, from)) = self.stack.pop() {
            if self.ledger.is_absent(part) {
                continue;
            }
            if crosses_edges || !matches!(self.parts[part].end, End::Edge { .. }) {
                self.stack.extend(
                    self.parts.successors(part).iter().map(|&next| (next, self.steps.len())),
                );
            }
            self.steps.push(Step {
                from,
                cost: self.ledger.flip(&self.parts, part),
                benefit: self.benefit(part),
            });
            self.trail.push(part);
        }
        self.steps
            .iter()
            .fold((0, 0), |(cost, benefit), step| (cost + step.cost, benefit + step.benefit))
    }

    /// Brings back each choice for which there is room after all, the latest first, if that saves accesses.
    fn take_back(&mut self) {
        let Self { excess, parts, ledger, trail, choices, .. } = self;
        for chosen in choices.iter().rev().map(|range| &trail[range.clone()]) {
            let runs =
                || chosen.iter().flat_map(|&part| parts.runs(part)).map(|&(start, end)| start..end);
            if !chosen.iter().all(|&part| ledger.is_absent(part))
                || !runs().all(|run| excess.has_room(run, 1))
            {
                continue;
            }
            let cost: i64 = chosen.iter().map(|&part| ledger.flip(parts, part)).sum();
            if cost < 0 && !chosen.iter().any(|&part| ledger.is_forced(parts, part)) {
                trace!("{} stays in a register after all", parts.name(chosen[0]));
                runs().for_each(|run| excess.take_room(run, 1));
            } else {
                chosen.iter().for_each(|&part| _ = ledger.flip(parts, part));
            }
        }
    }

    /// Adds the parts that cost nothing more. They would hold registers in vain.
    fn take_free(&mut self) {
        let Self { parts, ledger, .. } = self;
        for part in parts.ids() {
            if !ledger.is_absent(part)
                && ledger.can_leave(parts, part)
                && ledger.flip(parts, part) > 0
            {
                ledger.flip(parts, part);
            }
        }
    }

    fn residency<'a>(
        &'a mut self,
        problem: &Problem,
        liveness: &'a Liveness,
        allowed: RegSet,
    ) -> (Residency<'a>, &'a [Batch]) {
        let Self { parts, ledger, entries, released, stored_phis, batches, .. } = self;
        let live = liveness.residency();
        live.released.clone_into(released);
        for &(inst, part) in parts.starts().iter().filter(|it| ledger.is_absent(it.1)) {
            release_at(problem, released, inst, parts[part].word);
        }
        entries.reset(live.columns);
        stored_phis.clear();
        for block in problem.blocks() {
            for column in ones(live.entries.row(block).iter().copied()) {
                let part = parts.entering(block, column);
                if !ledger.is_absent(part) {
                    entries.insert(block, column);
                    if parts[part].end == End::Phi && ledger.can_leave(parts, part) {
                        stored_phis.push((block, parts[part].word));
                    }
                }
            }
        }
        // A word that arrives outside the tier frees no register by leaving, and could not return there.
        for &(value, base) in problem.preloads() {
            let words = problem.words(value).iter().enumerate();
            let outside = words.filter(|&(offset, _)| !allowed.contains(base.plus(offset)));
            for (_, &word) in outside.filter(|it| liveness.is_live(problem, *it.1)) {
                live.columns
                    .of(word)
                    .into_iter()
                    .for_each(|column| entries.insert(Block(0), column));
            }
        }
        (Residency { columns: live.columns, entries, released, stored_phis }, &batches.all)
    }
}
