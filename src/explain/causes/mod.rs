//! Why one allocation schedules worse than another.
//!
//! To reuse a register makes a dependency that the program does not have: the new value cannot be
//! written until the old one is done with. A block has hundreds, and few cost anything. So a cause is
//! found in two steps. [`reuse`] finds the suspects, which bind the worse schedule and which the better
//! one is free of. [`trials`] then moves a suspect's value to a spare register and has the back end
//! schedule the program again. Only a reuse whose removal saves something is named.
//!
//! Schedulers are greedy, so a dependency can also help, by forbidding a bad choice. What is left of a
//! gap is therefore tried the other way, with the reuses of the better allocation.

mod code;
mod fields;
mod reuse;
mod tally;
#[cfg(test)]
mod tests;
mod trials;
mod webs;
mod wording;

use std::collections::HashMap;

use rabench_allocators::{Block, Inst, Word};
use rabench_backend::listing::{Listing, Site};
use rabench_backend::pipeline::Front;

use self::code::Code;
use self::fields::Fields;
use self::tally::Tally;
pub(super) use self::trials::Effort;
use self::trials::{Aim, Trials, Verdict};
pub(super) use self::wording::{stand_in, without_causes};
use super::picture::mark_of;
use super::{Answer, Subject};

/// How two schedules differ.
pub(super) struct Causes {
    totals: [Tally; 2],
    /// The largest first.
    gaps: Vec<Gap>,
    effort: Effort,
}

/// A block in which one side has more of what it also has more of in total.
struct Gap {
    block: Block,
    worse: usize,
    /// By side.
    tallies: [Tally; 2],
    /// How much more it has.
    excess: Tally,
    /// By side: how much of its tally is spent on edits.
    on_edits: [Tally; 2],
    parting: Parting,
    /// Of the worse side's reuses, and of the better side's.
    harm: Verdict,
    help: Verdict,
}

/// Where two schedules of a block first differ, in the order in which the scheduler fills it.
struct Parting {
    is_from_end: bool,
    /// How many instructions they agree on.
    agreed: usize,
    /// By side: the next, unless that is the end of the block.
    next: [Option<Site>; 2],
    /// Whether those are the same, so that they differ only in what is spent there.
    is_same: bool,
}

/// What an instruction or an edit is to both sides.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Identity {
    Inst(Inst),
    /// The `nth` edit of its kind in its block that carries `word`.
    Edit {
        block: Block,
        kind: usize,
        word: Option<Word>,
        nth: usize,
    },
}

/// One allocator's answer, indexed.
struct Side<'a> {
    answer: &'a Answer,
    code: Code<'a>,
    fields: Fields,
    /// By edit, and the other way.
    identities: Vec<Identity>,
    positions: HashMap<Identity, usize>,
}

impl Causes {
    /// `None` if the back end cannot list one of the answers, or their totals are the same.
    pub fn new(
        subject: &Subject,
        front: &Front,
        answers: [&Answer; 2],
        effort: Effort,
    ) -> Option<Self> {
        let [first, second] =
            answers.map(|answer| Some(Side::new(subject, answer, answer.listing.as_ref()?)));
        let sides = [first?, second?];
        let totals = sides.each_ref().map(|side| side.code.total());
        let mut gaps = Vec::new();
        for worse in 0..2 {
            let at_issue = totals[worse].excess_over(totals[1 - worse]);
            gaps.extend(
                subject
                    .problem
                    .blocks()
                    .filter_map(|it| Gap::new(subject, &sides, it, worse, at_issue)),
            );
        }
        gaps.sort_by_key(|gap| std::cmp::Reverse(gap.excess.sum()));

        let mut budget = effort.trials(subject.problem.inst_count());
        let mut unexamined: usize = gaps.iter().map(|gap| gap.excess.sum()).sum();
        let (problem, [mut saving, mut losing]) = (&subject.problem, [[None, None], [None, None]]);
        for gap in &mut gaps {
            let (block, worse, better) = (gap.block, &sides[gap.worse], &sides[1 - gap.worse]);
            let share = (budget * gap.excess.sum()).div_ceil(unexamined);
            let freed = saving[gap.worse]
                .get_or_insert_with(|| Trials::new(subject, front, worse, Aim::Save));
            let mut suspects = reuse::making_waits(problem, block, worse, better);
            suspects.extend(reuse::binding(block, worse, better, &better.code));
            gap.harm = freed.examine(block, gap.excess, &suspects, share);

            let (rest, share) = (gap.unexplained(), share - gap.harm.trials);
            if rest.sum() > 0 && !gap.harm.is_cut_short {
                // Rid of its own reuses, the worse side shows what the scheduler does when it may.
                let suspects =
                    reuse::binding(block, better, worse, &Code::new(problem, freed.latest()));
                let trials = losing[gap.worse]
                    .get_or_insert_with(|| Trials::new(subject, front, better, Aim::Lose));
                gap.help = trials.examine(block, rest, &suspects, share);
            }
            budget -= gap.harm.trials + gap.help.trials;
            unexamined -= gap.excess.sum();
        }
        (!gaps.is_empty()).then_some(Self { totals, gaps, effort })
    }
}

impl Gap {
    fn new(
        subject: &Subject,
        sides: &[Side; 2],
        block: Block,
        worse: usize,
        at_issue: Tally,
    ) -> Option<Self> {
        let tallies = sides.each_ref().map(|side| side.code.tally(block));
        let excess = tallies[worse].excess_over(tallies[1 - worse]).among(at_issue);
        (excess.sum() > 0).then(|| Self {
            block,
            worse,
            tallies,
            excess,
            on_edits: sides.each_ref().map(|it| reuse::spent_on_edits(&subject.problem, block, it)),
            parting: Parting::new(block, sides),
            harm: Verdict::default(),
            help: Verdict::default(),
        })
    }

    /// How much of what the worse side's reuses leave is matched by what it spends more on edits.
    fn by_edits(&self) -> Tally {
        let more = self.on_edits[self.worse].excess_over(self.on_edits[1 - self.worse]);
        more.min(self.excess.excess_over(self.harm.closed))
    }

    fn unexplained(&self) -> Tally {
        let parts = [self.harm.closed, self.by_edits(), self.help.closed];
        self.excess.excess_over(parts.into_iter().sum())
    }

    fn is_cut_short(&self) -> bool {
        self.harm.is_cut_short || self.help.is_cut_short
    }

    /// Its excess, divided among the worse side's reuses, its edits, the better side's reuses and no cause.
    fn shares(&self) -> [Tally; 4] {
        let (harm, edits, rest) =
            (self.harm.closed.min(self.excess), self.by_edits(), self.unexplained());
        [harm, edits, self.excess.excess_over([harm, edits, rest].into_iter().sum()), rest]
    }
}

impl Parting {
    fn new(block: Block, sides: &[Side; 2]) -> Self {
        let is_from_end = sides[0].code.listing.is_filled_backwards;
        let [first, second] = sides.each_ref().map(|side| {
            let lines = side.code.lines_of(block);
            let mut issued: Vec<_> = lines
                .map(|line| (side.code.listing.lines[line].sites[0], side.code.spent_at(line)))
                .collect();
            if is_from_end {
                issued.reverse();
            }
            issued
        });
        let is_same = |a: Site, b: Site| sides[0].identity(a) == sides[1].identity(b);
        let agreed = first.iter().zip(&second).take_while(|(a, b)| is_same(a.0, b.0) && a.1 == b.1);
        let agreed = agreed.count();
        let next = [first, second].map(|issued| issued.get(agreed).map(|it| it.0));
        let is_same = next[0].zip(next[1]).is_some_and(|(a, b)| is_same(a, b));
        Self { is_from_end, agreed, next, is_same }
    }
}

impl<'a> Side<'a> {
    fn new(subject: &Subject, answer: &'a Answer, listing: &'a Listing) -> Self {
        let (problem, mut counts) = (&subject.problem, HashMap::new());
        let edits = answer.allocation.edits.iter().zip(&answer.trace.cargo);
        let identities = edits.map(|(&(inst, edit), cargo)| {
            let (block, kind) = (problem.block_of(inst), mark_of(edit));
            let word = cargo.iter().flatten().next().copied();
            let nth = *counts.entry((block, kind, word)).and_modify(|it| *it += 1).or_insert(0);
            Identity::Edit { block, kind, word, nth }
        });
        let identities: Vec<_> = identities.collect();
        Self {
            answer,
            code: Code::new(problem, listing),
            fields: Fields::new(problem, &answer.allocation, &answer.trace),
            positions: identities.iter().copied().zip(0..).collect(),
            identities,
        }
    }

    fn identity(&self, site: Site) -> Identity {
        match site {
            Site::Inst(inst) => Identity::Inst(inst),
            Site::Edit(position) => self.identities[position],
        }
    }

    /// What its `site` is to `other`, which may have no such edit.
    fn counterpart(&self, site: Site, other: &Self) -> Option<Site> {
        match site {
            Site::Inst(_) => Some(site),
            Site::Edit(_) => other.positions.get(&self.identity(site)).copied().map(Site::Edit),
        }
    }
}
