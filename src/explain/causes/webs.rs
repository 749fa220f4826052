//! Moves values to spare registers, and leaves the rest of an allocation as it is.
//!
//! A web is what has to move as one: a word's stay in a register with all that reads and writes it there,
//! on every path, and with the other words of the vectors and ties that it is in. Nothing here is
//! trusted, since the checker sees each allocation that results.

use std::collections::BTreeMap;

use rabench_allocators::analysis::DisjointSets;
use rabench_allocators::{Allocation, Edit, Inst, Problem, Reg, RegSet, Size};
use rabench_backend::listing::Site;

use super::Side;
use super::fields::{Field, Holder, Time};
use crate::explain::cell::{Cell, HALVES};

/// It has the number of one of its bars or fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Web(usize);

#[derive(Default)]
struct Members {
    fields: Vec<Field>,
    /// Each is a half of a register, with its first and last time.
    stays: Vec<(usize, Time, Time)>,
    /// Whether the hardware names its register.
    is_fixed: bool,
}

/// An allocation with one more web moved.
pub(super) struct Move {
    pub allocation: Allocation,
    web: Web,
    shift: isize,
}

pub(super) struct Webs<'a> {
    problem: &'a Problem,
    /// By bar.
    webs: Vec<Web>,
    members: BTreeMap<Web, Members>,
    /// With the moves that were kept.
    allocation: Allocation,
    /// By half of a register: when it is in use, as the last time by the first.
    busy: Vec<BTreeMap<Time, Time>>,
}

impl<'a> Webs<'a> {
    pub fn new(problem: &'a Problem, side: &Side) -> Self {
        let (fields, bars) = (&side.fields, side.answer.trace.bars.len());
        let mut sets = join(problem, side);
        let webs: Vec<_> = (0..bars).map(|bar| Web(sets.root(bar))).collect();
        let mut members = BTreeMap::<_, Members>::new();
        for (index, &field) in fields.all.iter().enumerate() {
            let web = members.entry(Web(sets.root(bars + index))).or_default();
            web.is_fixed |=
                matches!(field.holder, Holder::Operand(id) if problem.operand(id).fixed.is_some());
            web.fields.push(field);
        }
        let mut busy = vec![BTreeMap::new(); HALVES];
        for (half, stays) in fields.stays.iter().enumerate() {
            for stay in stays {
                let web = members.entry(webs[stay.bar]).or_default();
                // What is there from the start is a preload.
                web.is_fixed |= stay.from == 0;
                web.stays.push((half, stay.from, stay.to));
                busy[half].insert(stay.from, stay.to);
            }
        }
        for inst in (0..problem.inst_count()).map(Inst::new) {
            let (time, clobbered) = (fields.write_time(inst), problem.clobbers(inst));
            let clobbered = clobbered.into_iter().flat_map(RegSet::iter);
            for half in clobbered.flat_map(|reg| Cell::new(reg, Size::Whole).halves()) {
                busy[half].entry(time).or_insert(time);
            }
        }
        let mut allocation = side.answer.allocation.clone();
        allocation.tier = roomiest_tier(problem, &allocation);
        Self { problem, webs, members, allocation, busy }
    }

    pub fn of(&self, bar: usize) -> Web {
        self.webs[bar]
    }

    /// Puts `web` in the registers that are idle for longest before and after it, if any are free.
    pub fn moved(&self, web: Web) -> Option<Move> {
        let members = self.members.get(&web).filter(|members| !members.is_fixed)?;
        let align = |field: &Field| match field.holder {
            Holder::Operand(id) => self.problem.operand(id).align.into(),
            _ => 1,
        };
        // An even shift keeps the alignment of spills and fills, and mostly the bank.
        let step = members.fields.iter().map(align).fold(2, usize::max);
        let mut allowed = self.problem.tiers()[self.allocation.tier].allowed;
        if members.fields.iter().any(|field| field.size == Size::Half) {
            allowed &= RegSet::range(0..self.problem.half_reach());
        }
        let first = members.stays.first()?.0 / 2;
        let bases = allowed.iter().map(Reg::index).filter(|base| base % step == first % step);
        let mut best = None;
        for shift in bases.map(|base| base as isize - first as isize) {
            let least = best.map_or(0, |(room, _)| room);
            let room = members.stays.iter().try_fold(Time::MAX, |room, &(half, from, to)| {
                let half = half.checked_add_signed(2 * shift).filter(|&it| it < HALVES)?;
                let is_allowed = allowed.contains(Reg((half / 2) as u8));
                Some(room.min(self.room(half, from, to))).filter(|&it| is_allowed && it > least)
            });
            best = room.map(|room| (room, shift)).or(best);
        }
        let ((_, shift), mut allocation) = (best?, self.allocation.clone());
        members.fields.iter().try_for_each(|field| field.shift(&mut allocation, shift))?;
        Some(Move { allocation, web, shift })
    }

    /// How far the nearest use of `half` is from these times, or 0 if it is in use then.
    fn room(&self, half: usize, from: Time, to: Time) -> Time {
        let busy = &self.busy[half];
        let before = busy.range(..=to).next_back().map(|(_, &end)| from.saturating_sub(end));
        let after = busy.range(to..).next().map(|(&start, _)| start - to);
        before.into_iter().chain(after).min().unwrap_or(Time::MAX)
    }

    /// Later moves start from this one, and cannot take its web again.
    pub fn keep(&mut self, Move { allocation, web, shift }: Move) {
        for (half, from, to) in self.members.remove(&web).into_iter().flat_map(|it| it.stays) {
            self.busy[half].remove(&from);
            self.busy[half.wrapping_add_signed(2 * shift)].insert(from, to);
        }
        self.allocation = allocation;
    }

    pub fn has_moved(&self, web: Web) -> bool {
        !self.members.contains_key(&web)
    }
}

/// The tier with the most registers, of those that the edits allow.
fn roomiest_tier(problem: &Problem, allocation: &Allocation) -> usize {
    let is_access =
        |(_, edit): &(Inst, Edit)| matches!(edit, Edit::Spill { .. } | Edit::Fill { .. });
    let (tiers, spills) = (problem.tiers(), allocation.edits.iter().any(is_access));
    let possible = (0..tiers.len()).filter(|&tier| tiers[tier].may_spill || !spills);
    possible.max_by_key(|&tier| tiers[tier].allowed.len()).unwrap_or(allocation.tier)
}

/// The sets of bars and, numbered after those, fields.
fn join(problem: &Problem, side: &Side) -> DisjointSets {
    let (fields, bars) = (&side.fields, side.answer.trace.bars.len());
    let mut sets = DisjointSets::default();
    sets.start(bars + fields.all.len());
    let mut first_of_site = 0;
    for (index, field) in fields.all.iter().enumerate() {
        for stay in field.halves().filter_map(|half| fields.stay(half, field.time)) {
            sets.join(stay.bar, bars + index);
        }
        if fields.all[first_of_site].site != field.site {
            first_of_site = index;
        }
        // A swap reads and writes through one name, and a tied result has its source's register.
        let partner = match (field.site, field.holder) {
            (Site::Inst(inst), Holder::Operand(id)) => {
                let tied = problem.operand(id).tied;
                tied.and_then(|number| problem.sources(inst).nth(number.into()))
                    .map(Holder::Operand)
            }
            (_, holder) => Some(holder),
        };
        if let Some(other) =
            (first_of_site..index).find(|&it| Some(fields.all[it].holder) == partner)
        {
            sets.join(bars + other, bars + index);
        }
    }
    for block in problem.blocks() {
        for half in 0..HALVES {
            let Some(entering) = fields.stay(half, fields.times_of(block).start) else { continue };
            let ends =
                problem.predecessors(block).iter().map(|&from| fields.times_of(from).end - 1);
            ends.filter_map(|end| fields.stay(half, end))
                .for_each(|it| sets.join(it.bar, entering.bar));
        }
    }
    sets
}
