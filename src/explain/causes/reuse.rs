//! The reuses of registers that bind one schedule and not the other.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use rabench_allocators::{Block, Problem};
use rabench_backend::listing::{Cost, Overhead, Site};

use super::Side;
use super::code::{Awaited, Code};
use super::fields::{Field, Stay};
use super::tally::Tally;
use crate::explain::cell::HALVES;

/// `later` overwrites a register that `earlier` reads or writes.
#[derive(Clone, Copy)]
pub(super) struct Reuse {
    pub earlier: Site,
    pub later: Site,
    /// Whether `earlier` writes it, and so has a result that nothing reads.
    pub is_rewrite: bool,
    /// What the register holds for each of them.
    pub old: Stay,
    pub new: Stay,
    pub effect: Effect,
}

/// What a reuse does to a schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    /// `later` waits until `earlier` is done with the register.
    Wait,
    /// `later` cannot go first.
    Order,
    /// `later` cannot be in the clause of `earlier`, which is a message.
    Clause,
}

/// The first line of each site of one block.
pub(super) struct Places<'a> {
    code: &'a Code<'a>,
    lines: HashMap<Site, usize>,
}

impl<'a> Places<'a> {
    pub fn new(code: &'a Code<'a>, block: Block) -> Self {
        let mut lines = HashMap::new();
        code.sites_of(block).for_each(|(site, line)| _ = lines.entry(site).or_insert(line));
        Self { code, lines }
    }

    /// Whether the schedule does what a dependency with this effect would forbid.
    pub fn defies(&self, effect: Effect, earlier: Site, later: Site) -> bool {
        let lines = self.lines.get(&earlier).zip(self.lines.get(&later));
        lines.is_some_and(|(&earlier, &later)| defied(self.code, earlier, later) == Some(effect))
    }

    /// How many waits are spent at `site`.
    pub fn waits(&self, site: Site) -> usize {
        let Some(&first) = self.lines.get(&site) else { return 0 };
        let lines = &self.code.listing.lines;
        let own = (first..lines.len()).take_while(|&line| lines[line].sites.contains(&site));
        own.map(|line| self.code.spent_at(line).waits()).sum()
    }
}

/// The effect that a dependency between these lines cannot have had, seeing where they are.
fn defied(code: &Code, earlier: usize, later: usize) -> Option<Effect> {
    let (first, second) = (&code.listing.lines[earlier], &code.listing.lines[later]);
    if later < earlier {
        return Some(Effect::Order);
    }
    (first.done != 0 && first.clause.is_some() && first.clause == second.clause)
        .then_some(Effect::Clause)
}

/// Those of `reuses`, which are `side`'s, that `other` does not have. Each pair of sites is kept once.
fn lacking(mut reuses: Vec<Reuse>, side: &Side, other: &Side) -> Vec<Reuse> {
    let mut seen = HashSet::new();
    reuses.retain(|&Reuse { earlier, later, .. }| {
        let ends = || side.counterpart(earlier, other).zip(side.counterpart(later, other));
        seen.insert((earlier, later))
            && ends().is_some_and(|(earlier, later)| !overwrites(other, earlier, later))
    });
    reuses
}

fn shared_halves(a: &Field, b: &Field) -> Range<usize> {
    let (a, b) = (a.halves(), b.halves());
    a.start.max(b.start)..a.end.min(b.end)
}

fn overwrites(side: &Side, earlier: Site, later: Site) -> bool {
    let mut written = side.fields.of(later).iter().filter(|field| field.is_write());
    written.any(|new| side.fields.of(earlier).iter().any(|old| !shared_halves(old, new).is_empty()))
}

fn reuse(side: &Side, old: &Field, new: &Field, half: usize, effect: Effect) -> Option<Reuse> {
    let (earlier, later, is_rewrite) = (old.site, new.site, old.is_write());
    let [old, new] = [old, new].map(|field| side.fields.stay(half, field.time));
    (earlier != later).then_some(Reuse { earlier, later, is_rewrite, old: old?, new: new?, effect })
}

/// How many of a register's earlier users a write is compared with. It depends on them all: when the last
/// value is moved away, the one before is still in the way.
const USERS: usize = 128;

/// The reuses in `block` that only `side` has, and that forbid what `code`, a schedule of `other`, does.
/// They come as the scheduler meets them. A value's write counts as a use only if nothing reads it.
pub(super) fn binding(block: Block, side: &Side, other: &Side, code: &Code) -> Vec<Reuse> {
    let [ours, theirs] = [&side.code, code].map(|code| Places::new(code, block));
    // By half of a register: its users, each with its line in `code`.
    let (mut users, mut reuses) = (vec![Vec::<(&Field, usize)>::new(); HALVES], Vec::new());
    for field in side.fields.during(side.fields.times_of(block)) {
        let line = side.counterpart(field.site, other).and_then(|site| theirs.lines.get(&site));
        for half in field.halves() {
            let users = &mut users[half];
            if !field.is_write() {
                users.pop_if(|(last, _)| last.is_write());
            }
            let Some(&line) = line else { continue };
            let earlier = users.iter().rev().take(if field.is_write() { USERS } else { 0 });
            reuses.extend(earlier.filter_map(|&(old, old_line)| {
                let effect = defied(code, old_line, line)?;
                reuse(side, old, field, half, effect)
                    .filter(|it| !ours.defies(effect, it.earlier, it.later))
            }));
            users.push((field, line));
        }
    }
    if code.listing.is_filled_backwards {
        reuses.sort_by_key(|reuse| Reverse(reuse.new.from));
    }
    lacking(reuses, side, other)
}

/// The fields for whose sake an earlier line is awaited.
fn awaited_fields<'a>(
    side: &'a Side,
    awaited: &Awaited,
) -> impl Iterator<Item = &'a Field> + use<'a> {
    let Awaited { line, for_sources, for_results } = *awaited;
    let fields = side.code.listing.lines[line].sites.iter().flat_map(|&site| side.fields.of(site));
    fields.filter(move |field| if field.is_write() { for_results } else { for_sources })
}

/// The reuses in `block` that only `side` has, and at which it spends a wait for the earlier user.
pub(super) fn making_waits(
    problem: &Problem,
    block: Block,
    side: &Side,
    other: &Side,
) -> Vec<Reuse> {
    let (code, mut reuses) = (&side.code, Vec::new());
    for line in code.lines_of(block).filter(|&line| code.spent_at(line).waits() > 0) {
        let own = code.listing.lines[line].sites.iter().flat_map(|&site| side.fields.of(site));
        for old in code.awaited(problem, line).iter().flat_map(|it| awaited_fields(side, it)) {
            // To wait for a result that it reads is no fault of the registers.
            let is_needed = |half| {
                old.is_write()
                    && own.clone().any(|it| !it.is_write() && it.halves().contains(&half))
            };
            for new in own.clone().filter(|field| field.is_write()) {
                let mut halves = shared_halves(old, new).filter(|&half| !is_needed(half));
                reuses.extend(halves.find_map(|half| reuse(side, old, new, half, Effect::Wait)));
            }
        }
    }
    lacking(reuses, side, other)
}

/// The overhead of `block` that holds an edit, stands before one, or waits for one's registers.
pub(super) fn spent_on_edits(problem: &Problem, block: Block, side: &Side) -> Tally {
    let (is_edit, lines) = (|site: &Site| matches!(site, Site::Edit(_)), &side.code.listing.lines);
    let waits_for_an_edit = |line: usize| {
        let own = lines[line].sites.iter().flat_map(|&site| side.fields.of(site));
        let awaited = side.code.awaited(problem, line);
        let mut edits =
            awaited.iter().flat_map(|it| awaited_fields(side, it)).filter(|it| is_edit(&it.site));
        edits.any(|old| {
            own.clone().any(|new| {
                (old.is_write() || new.is_write()) && !shared_halves(old, new).is_empty()
            })
        })
    };
    let is_on_an_edit = |cost: &&Cost| {
        // A tuple or a clause is spent on what it holds, and not on its first line.
        let line =
            cost.line.filter(|_| !matches!(cost.overhead, Overhead::Tuple | Overhead::Clause));
        cost.serves.iter().any(is_edit)
            || line.is_some_and(|line| lines[line].sites.iter().any(is_edit))
            || line.is_some_and(|line| cost.overhead.is_wait() && waits_for_an_edit(line))
    };
    let costs = &side.code.listing.costs;
    let costs = &costs[costs.partition_point(|cost| cost.block < block)..];
    costs.iter().take_while(|cost| cost.block == block).filter(is_on_an_edit).map(Tally::from).sum()
}
