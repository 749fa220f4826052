//! Undoes reuses one at a time, and has the back end count what that changes.
//!
//! Each trial starts from the last, even if that gained nothing. An instruction is often held by several
//! reuses and moves only when all have gone, and a greedy scheduler can do worse with half the freedom
//! than with none. A reuse is a cause if undoing it closes more of the gap than any trial before.

use std::collections::BTreeSet;

use rabench_allocators::{Block, Word};
use rabench_backend::listing::{Detail, Listing};
use rabench_backend::pipeline::Front;

use super::Side;
use super::code::Code;
use super::reuse::{Effect, Places, Reuse};
use super::tally::Tally;
use super::webs::{Web, Webs};
use crate::explain::Subject;

/// How long to look for causes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::explain) enum Effort {
    /// For one of the many pages of a report.
    Brief,
    Thorough,
}

impl Effort {
    /// A trial takes time in proportion to the program. This is no clock, so that answers repeat.
    pub(super) fn trials(self, instructions: usize) -> usize {
        let (work, least) = match self {
            Self::Brief => (16_000, 4),
            Self::Thorough => (1_000_000, 16),
        };
        (work / instructions.max(1)).max(least)
    }
}

/// What undoing a side's reuses must do to close the gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Aim {
    /// On the worse side, whose reuses are in the scheduler's way.
    Save,
    /// On the better side, whose reuses keep the scheduler from a bad choice.
    Lose,
}

impl Aim {
    /// How far a change from `before` to `after` goes this way.
    fn progress(self, before: Tally, after: Tally) -> Tally {
        match self {
            Self::Save => before.excess_over(after),
            Self::Lose => after.excess_over(before),
        }
    }
}

/// A reuse that makes a difference.
pub(super) struct Cause {
    pub reuse: Reuse,
    /// Which of its two words was moved, and how many webs had been before.
    pub moved: Word,
    pub after: usize,
    pub closed: Tally,
}

/// What the trials of one side have shown in one block.
#[derive(Default)]
pub(super) struct Verdict {
    pub causes: Vec<Cause>,
    /// How much of the gap the best trial closes, and how many webs it has moved.
    pub closed: Tally,
    pub moved: usize,
    pub trials: usize,
    /// How many values found no spare register.
    pub immovable: usize,
    /// Whether the budget ran out first.
    pub is_cut_short: bool,
}

pub(super) struct Trials<'a> {
    subject: &'a Subject,
    front: &'a Front,
    side: &'a Side<'a>,
    aim: Aim,
    webs: Webs<'a>,
    /// The code with the moves so far, and how many those are.
    latest: Option<Listing>,
    moves: usize,
}

impl<'a> Trials<'a> {
    pub fn new(subject: &'a Subject, front: &'a Front, side: &'a Side, aim: Aim) -> Self {
        let webs = Webs::new(&subject.problem, side);
        Self { subject, front, side, aim, webs, latest: None, moves: 0 }
    }

    /// Goes through `suspects` until `gap` is closed in `block`, or `budget` trials are spent.
    pub fn examine(
        &mut self,
        block: Block,
        gap: Tally,
        suspects: &[Reuse],
        budget: usize,
    ) -> Verdict {
        let (mut verdict, mut seen, mut best) = (Verdict::default(), BTreeSet::new(), 0);
        let (original, elsewhere) =
            (self.side.code.tally(block), cost_elsewhere(block, self.latest()));
        for reuse in suspects {
            let ends = self.ends(reuse);
            if ends[0] == ends[1] || ends.iter().any(|&web| self.webs.has_moved(web)) {
                continue;
            }
            let is_closed = gap.excess_over(verdict.closed).sum() == 0;
            verdict.is_cut_short = !is_closed && verdict.trials == budget;
            if is_closed || verdict.is_cut_short {
                break;
            }
            let mut unseen = ends.into_iter().filter(|&web| seen.insert(web));
            let Some((web, moved)) = unseen.find_map(|web| {
                let moved = self.webs.moved(web);
                verdict.immovable += usize::from(moved.is_none());
                Some((web, moved?))
            }) else {
                continue;
            };
            verdict.trials += 1;
            let Some(listing) = self.front.list(&moved.allocation, Detail::Counts) else {
                verdict.immovable += 1;
                continue;
            };
            let [before, now] = [self.latest(), &listing].map(|it| self.code(it).tally(block));
            // A wait that has only gone to another block does not count.
            let displaced = self.aim.progress(cost_elsewhere(block, &listing), elsewhere);
            let closed = self.aim.progress(original, now).excess_over(displaced).among(gap);
            let score =
                closed.sum().saturating_sub(self.aim.progress(now, original).among(gap).sum());
            if score > best {
                let own = closed.excess_over(verdict.closed).min(self.aim.progress(before, now));
                verdict.causes.extend(self.cause(block, web, suspects, &listing, own));
                (best, verdict.closed, verdict.moved) = (score, closed, self.moves + 1);
            }
            self.webs.keep(moved);
            (self.latest, self.moves) = (Some(listing), self.moves + 1);
        }
        verdict
    }

    /// The webs of its new and its old word.
    fn ends(&self, reuse: &Reuse) -> [Web; 2] {
        [reuse.new, reuse.old].map(|stay| self.webs.of(stay.bar))
    }

    pub fn latest(&self) -> &Listing {
        self.latest.as_ref().unwrap_or(self.side.code.listing)
    }

    fn code<'b>(&self, listing: &'b Listing) -> Code<'b> {
        Code::new(&self.subject.problem, listing)
    }

    /// The suspect that moving `web` has undone, and that bound the schedule before `trial` and not in it.
    fn cause(
        &self,
        block: Block,
        web: Web,
        suspects: &[Reuse],
        trial: &Listing,
        closed: Tally,
    ) -> Option<Cause> {
        let codes = [self.latest(), trial].map(|listing| self.code(listing));
        let [before, after] = codes.each_ref().map(|code| Places::new(code, block));
        let is_undone = |reuse: &&Reuse| {
            let [new, old] = self.ends(reuse);
            (new == web) != (old == web) && !self.webs.has_moved(new) && !self.webs.has_moved(old)
        };
        let &reuse = suspects.iter().filter(is_undone).find(|it| match it.effect {
            Effect::Wait => after.waits(it.later) < before.waits(it.later),
            effect => {
                after.defies(effect, it.earlier, it.later)
                    && !before.defies(effect, it.earlier, it.later)
            }
        })?;
        let moved = if self.ends(&reuse)[0] == web { reuse.new.word } else { reuse.old.word };
        (closed.sum() > 0).then_some(Cause { reuse, moved, after: self.moves, closed })
    }
}

fn cost_elsewhere(block: Block, listing: &Listing) -> Tally {
    listing.costs.iter().filter(|cost| cost.block != block).map(Tally::from).sum()
}
