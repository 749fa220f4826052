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
mod constants;
mod ledger;
mod parts;
mod queue;
#[cfg(test)]
mod tests;

use std::ops::Range;

use log::{debug, trace};

use self::batches::Batches;
pub(super) use self::batches::{Access, Batch, Site};

use self::constants::Constants;
use self::ledger::Ledger;
use self::parts::{End, Part, PartId, Parts};
use self::queue::{Merit, Queue};
use crate::shared::analysis::{BlockSets, Liveness, Residency, ones, release_at};
use crate::shared::excess::Excess;
use crate::shared::lists::Marks;
use crate::{Block, Edit, Problem, RegSet, Word};

/// How many registers are held back while choosing. What is not taken back afterwards is the room in
/// which a batch's other words wait, so it is the most that one access has.
const MARGIN: usize = Edit::MAX_WORDS - 1;

/// After so many steps for each part, even those beyond an edge make do with a glimpse. A word that
/// passes many loops would otherwise be walked to its end from each.
const EXACT_STEPS: usize = 32;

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
    from: u32,
    cost: i64,
    benefit: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Spills {
    excess: Excess,
    constants: Constants,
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
    stack: Vec<(PartId, u32)>,
    /// The same for the parts beyond the edges at which it has stopped.
    beyond: Vec<(PartId, u32)>,
    /// By step: the sum of those that it has led to, and the same before any edge was crossed.
    sums: Vec<Step>,
    stopping_sums: Vec<Step>,
    /// How many steps have been weighed in all.
    walked: usize,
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
        self.constants.compute(problem);
        self.excess.compute(problem, liveness, allowed, |inst| {
            self.constants.kept(inst).map(|it| it + MARGIN)
        });
        self.parts.compute(problem, liveness, &self.excess, &self.constants.stretches);
        self.ledger.start(problem, &self.parts);
        self.stored.reset(problem.word_count());
        self.trail.clear();
        self.walked = 0;
        self.choices.clear();
        self.queue.reset(self.parts.count());
        for part in self.parts.ids().rev() {
            match self.parts[part].end {
                End::Read { weight, .. } => {
                    let cost = i64::from(weight)
                        + i64::from(self.ledger.store_cost(self.parts[part].word));
                    self.queue.rate(part, Merit::new(self.benefit(part), cost));
                }
                End::Constant { weight } => {
                    self.queue.rate(part, Merit::new(self.benefit(part), weight.into()))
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
        self.follow_from(choice.part);
        if choice.crosses_edges {
            self.cross_edges();
        }
        trace!(
            "{} goes to memory: it relieves {} points for a cost of {}",
            self.parts.name(choice.part),
            self.steps.iter().map(|step| step.benefit).sum::<u32>(),
            self.steps.iter().map(|step| step.cost).sum::<i64>()
        );
        self.choices.push(start..self.trail.len());
        for &part in &self.trail[start..] {
            self.parts.runs(part).iter().for_each(|&(start, end)| self.excess.relieve(start..end));
            let word = self.parts[part].word;
            let is_first = self.stored.insert(word.index());
            self.cheaper.extend(
                if is_first && !matches!(self.parts[part].end, End::Constant { .. }) {
                    self.parts.of_word(word)
                } else {
                    &[]
                },
            );
            self.cheaper.extend(self.parts.predecessors(part));
        }
        while let Some(part) = self.cheaper.pop() {
            self.weigh_later(part);
        }
    }

    /// The better choice that starts with `part`, and its merit. It is not taken.
    ///
    /// The steps that a later part has led to give a glimpse of that part's own merit, which mostly
    /// spares it a walk. Only the parts before the first edges are seen both stopping and crossing.
    fn weigh(&mut self, part: PartId) -> (Merit, Choice) {
        let start = self.trail.len();
        self.follow_from(part);
        let (mut best, count) = ((self.sum_steps(), false), self.steps.len());
        std::mem::swap(&mut self.sums, &mut self.stopping_sums);
        let has_edges = self.cross_edges();
        if has_edges {
            best = best.max((self.sum_steps(), true));
        }
        self.walked += self.steps.len();
        let seen =
            if self.walked > EXACT_STEPS * self.parts.count() { self.steps.len() } else { count };
        self.trail[start..].iter().for_each(|&part| _ = self.ledger.flip(&self.parts, part));
        for (index, part) in self.trail.drain(start..).take(seen).enumerate().skip(1) {
            let store = match self.parts[part] {
                Part { end: End::Phi, .. } => 0,
                Part { word, .. } => i64::from(self.ledger.store_cost(word)),
            };
            let merit = |sum: Step| Merit::new(sum.benefit, sum.cost.max(1) + store);
            let crossing = if has_edges { merit(self.sums[index]) } else { Merit::NONE };
            self.queue.lower(
                part,
                self.stopping_sums.get(index).map_or(crossing, |&sum| merit(sum).max(crossing)),
            );
        }
        (best.0, Choice { part, crosses_edges: best.1 })
    }

    /// Adds up, for each step, those that it has led to. Returns the merit of them all.
    fn sum_steps(&mut self) -> Merit {
        self.sums.clone_from(&self.steps);
        for index in (1..self.sums.len()).rev() {
            let Step { from, cost, benefit } = self.sums[index];
            self.sums[from as usize].cost += cost;
            self.sums[from as usize].benefit += benefit;
        }
        Merit::new(self.sums[0].benefit, self.sums[0].cost)
    }

    /// Puts `part` in memory and on the trail, with the parts that must follow it up to the edges.
    fn follow_from(&mut self, part: PartId) {
        self.steps.clear();
        self.beyond.clear();
        self.stack.push((part, 0));
        self.follow(false);
    }

    /// Goes on from the edges at which that has stopped, if there are any.
    fn cross_edges(&mut self) -> bool {
        std::mem::swap(&mut self.stack, &mut self.beyond);
        let has_edges = !self.stack.is_empty();
        self.follow(true);
        has_edges
    }

    fn follow(&mut self, crosses_edges: bool) {
        while let Some((part, from)) = self.stack.pop() {
            if self.ledger.is_absent(part) {
                continue;
            }
            let stops = !crosses_edges && matches!(self.parts[part].end, End::Edge { .. });
            let step = self.steps.len() as u32;
            let next = self.parts.successors(part).iter().map(|&next| (next, step));
            if stops { &mut self.beyond } else { &mut self.stack }.extend(next);
            let (cost, benefit) = (self.ledger.flip(&self.parts, part), self.benefit(part));
            self.steps.push(Step { from, cost, benefit });
            self.trail.push(part);
        }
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
