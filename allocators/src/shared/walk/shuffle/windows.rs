//! Finds windows of registers for an instruction's constrained operands.
//!
//! A depth-first search tries each window's cheapest places first. Whether everything else still
//! has room is a matter of counting, and a further window never makes room, so the count prunes
//! partial choices too.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::super::file::RegisterFile;
use super::super::{Home, Plan, Task, accepts};
use crate::{Inst, Operand, OperandId, Problem, Reg, RegSet, Word};

/// How many places one search may try.
const EFFORT: u32 = 20_000;

// Prices in halves of an instruction, so that a wish can break a tie without outweighing a move.
const MOVE: u32 = 2;
const SWAP: u32 = 3 * MOVE;
const WISH: u32 = 1;

/// Consecutive registers for a source, a result, or a tied pair.
#[derive(Clone, Copy)]
struct Window<'a> {
    source: Option<OperandId>,
    result: Option<OperandId>,
    /// What it must hold before the instruction.
    words: &'a [Word],
    /// How many of its registers the instruction writes.
    written: usize,
    /// Where it can start if edits or the instruction write to it.
    bases: RegSet,
    home: Home,
}

/// What one instruction asks of the register file.
pub(super) struct Demand<'a> {
    problem: &'a Problem,
    allowed: RegSet,
    clobbers: RegSet,
    /// The hardest to place come first.
    windows: SmallVec<[Window<'a>; 3]>,
    /// Scalars that are content with any register.
    pub loose_sources: SmallVec<[OperandId; 4]>,
    pub loose_results: SmallVec<[OperandId; 2]>,
    /// The registers whose words stay resident after the instruction.
    pub surviving: RegSet,
}

/// A place for each window, and what follows for the surviving words.
#[derive(Clone, Default)]
pub(super) struct Arrangement {
    bases: SmallVec<[Reg; 8]>,
    /// What the source windows hold, and the registers of that.
    pub contents: SmallVec<[(Word, Reg); 12]>,
    pub wanted: RegSet,
    /// The registers of the result windows; and those together with the clobbers.
    pub written: RegSet,
    pub destroyed: RegSet,
    /// Where those survivors end up that need no move of their own.
    pub kept: RegSet,
    /// Survivors that live on in their copy in a source window.
    pub to_copies: SmallVec<[(Word, Reg); 4]>,
    /// The present registers of the survivors that must move.
    pub displaced: RegSet,
}

impl Arrangement {
    /// The first register of each of [`Demand::window_operands`].
    pub fn operand_bases<'a>(&'a self, demand: &'a Demand<'_>) -> impl Iterator<Item = Reg> + 'a {
        let windows = demand.windows.iter().zip(&self.bases);
        windows.flat_map(|(window, &base)| {
            window.source.iter().chain(&window.result).map(move |_| base)
        })
    }
}

impl<'a> Demand<'a> {
    pub fn new<P: Plan>(task: &Task<'a, P>, inst: Inst) -> Self {
        let (problem, allowed) = (task.problem, task.tier.allowed);
        let mut demand = Demand {
            problem,
            allowed,
            clobbers: problem.clobbers(inst).copied().unwrap_or_default(),
            windows: SmallVec::new(),
            loose_sources: SmallVec::new(),
            loose_results: SmallVec::new(),
            surviving: RegSet::EMPTY,
        };
        for result in problem.results(inst) {
            let tied =
                problem.operand(result).tied.and_then(|n| problem.sources(inst).nth(n.into()));
            let home = task.plan.operand(result);
            if problem.is_loose(result) && !home.firm {
                demand.loose_results.push(result);
            } else {
                demand.add_window(tied, Some(result), home);
            }
        }
        for source in problem.sources(inst) {
            if demand.windows.iter().any(|window| window.source == Some(source)) {
                continue;
            } else if problem.is_loose(source) {
                demand.loose_sources.push(source);
            } else {
                demand.add_window(Some(source), None, task.plan.operand(source));
            }
        }
        demand.windows.sort_by_key(|window| {
            (
                window.bases.first() != window.bases.last(),
                Reverse(window.words.len().max(window.written)),
            )
        });
        demand
    }

    fn add_window(&mut self, source: Option<OperandId>, result: Option<OperandId>, home: Home) {
        let operands = [source, result].map(|id| id.map(|id| self.problem.operand(id)));
        let [words, written] = operands.map(|o| o.map_or(&[][..], |o| self.problem.words(o.value)));
        let places = |operand: &Operand| match operand.fixed {
            Some(fixed) => RegSet::span(fixed, 1),
            None => self.allowed.bases(self.problem.width(operand.value), operand.align.into()),
        };
        let bases = operands.iter().flatten().map(places).fold(!RegSet::EMPTY, |a, b| a & b);
        self.windows.push(Window { source, result, words, written: written.len(), bases, home });
    }

    /// Leaves the place of a loose source to the search.
    pub fn give_window_to(&mut self, source: OperandId) {
        self.loose_sources.retain(|other| *other != source);
        self.add_window(Some(source), None, Home::default());
    }

    pub fn window_operands(&self) -> impl Iterator<Item = OperandId> {
        self.windows.iter().flat_map(|window| window.source.into_iter().chain(window.result))
    }

    pub fn has_in_window(&self, word: Word) -> bool {
        self.windows.iter().any(|window| window.words.contains(&word))
    }

    pub fn loose_words(&self) -> impl Iterator<Item = Word> {
        let word = |&source| self.problem.operand_words(source)[0];
        self.loose_sources.iter().map(word)
    }

    /// The registers that the source windows take if they all go home.
    pub fn planned(&self) -> RegSet {
        let homes =
            self.windows.iter().filter_map(|w| Some(RegSet::span(w.home.register?, w.words.len())));
        homes.fold(RegSet::EMPTY, |all, home| all | home)
    }

    pub fn arrange(&self, file: &RegisterFile) -> Option<Arrangement> {
        let mut arrangement = Arrangement { destroyed: self.clobbers, ..Arrangement::default() };
        if !self.settle(file, &mut arrangement, true) {
            return None;
        }
        let mut arrangement = self.search(file, arrangement, &mut EFFORT.clone())?;
        // A survivor leaves its register for its copy in a window only if the room is needed.
        if !self.settle(file, &mut arrangement, false) {
            self.settle(file, &mut arrangement, true);
        }
        Some(arrangement)
    }

    fn search(
        &self,
        file: &RegisterFile,
        partial: Arrangement,
        effort: &mut u32,
    ) -> Option<Arrangement> {
        let Some(window) = self.windows.get(partial.bases.len()) else { return Some(partial) };
        let mut attempt = |base| {
            *effort = effort.checked_sub(1)?;
            let mut next = place(window, base, &partial)?;
            self.settle(file, &mut next, true).then(|| self.search(file, next, effort))?
        };
        // A source that is in place needs no write, so it can stand outside the tier.
        let in_place = window.source.filter(|_| window.result.is_none()).and_then(|source| {
            file.find_all(window.words).filter(|&base| accepts(self.problem.operand(source), base))
        });
        let home = window.home.register.filter(|&home| {
            window.bases.contains(home) && self.in_the_way(file, window, home) == 0
        });
        if let Some(found) = in_place.or(home).and_then(&mut attempt) {
            return Some(found);
        }
        let priced = window.bases.iter().map(|base| (self.price(file, window, base), base));
        let mut places: SmallVec<[(u32, Reg); 64]> = priced.collect();
        places.sort_unstable();
        places.into_iter().find_map(|(_, base)| attempt(base))
    }

    /// How many words would have to make way for `window` at `base`.
    fn in_the_way(&self, file: &RegisterFile, window: &Window<'_>, base: Reg) -> u32 {
        let is_blocked = |&offset: &usize| {
            let (reg, holder) = (base.plus(offset), file.holder(base.plus(offset)));
            let wanted_for_another =
                window.words.get(offset).is_some_and(|&w| w.is_defined() && w != holder);
            if self.surviving.contains(reg) {
                offset < window.written || wanted_for_another
            } else {
                wanted_for_another && file.occupied().contains(reg) && !self.has_in_window(holder)
            }
        };
        (0..window.words.len().max(window.written)).filter(is_blocked).count() as u32
    }

    fn price(&self, file: &RegisterFile, window: &Window<'_>, base: Reg) -> u32 {
        let is_missing = |&(offset, word): &(usize, &Word)| {
            word.is_defined() && file.holder(base.plus(offset)) != *word
        };
        let missing = window.words.iter().enumerate().filter(is_missing).count() as u32;
        let making_way = if (self.allowed - file.occupied()).is_empty() { SWAP } else { MOVE };
        let away = match window.home.register {
            Some(home) if home == base => 0,
            Some(_) if window.home.firm && window.result.is_some() => MOVE + WISH,
            _ => WISH,
        };
        missing * MOVE + self.in_the_way(file, window, base) * making_way + away
    }

    /// Decides which survivors stay, and says whether all that is left has room. With `vacate`, a
    /// survivor that has a copy in a window gives up its own register.
    fn settle(&self, file: &RegisterFile, arrangement: &mut Arrangement, vacate: bool) -> bool {
        let Arrangement { contents, wanted, written, destroyed, .. } = &*arrangement;
        let mut displaced = self.surviving & (*destroyed | *wanted);
        let mut kept = self.surviving - displaced;
        let lasting = || contents.iter().filter(|(_, reg)| !destroyed.contains(*reg));
        let mut to_copies = SmallVec::new();
        for &(_, reg) in lasting().filter(|&&(word, reg)| file.find(word) == Some(reg)) {
            if displaced.contains(reg) {
                displaced.remove(reg);
                kept.insert(reg);
            }
        }
        for &(word, copy) in lasting() {
            let Some(reg) = file.find(word).filter(|&reg| self.surviving.contains(reg)) else {
                continue;
            };
            let can_vacate =
                vacate && kept.contains(reg) && !wanted.contains(reg) && self.allowed.contains(reg);
            if displaced.contains(reg) || can_vacate {
                displaced.remove(reg);
                kept.remove(reg);
                kept.insert(copy);
                to_copies.push((word, copy));
            }
        }
        let mut dying = RegSet::EMPTY;
        for word in self.loose_words().filter(|&word| !self.has_in_window(word)) {
            file.find(word).into_iter().for_each(|reg| dying.insert(reg));
        }
        let dying = (dying - self.surviving) & (self.allowed | *wanted);

        let (room, moving) = (self.allowed - kept, displaced.len());
        let fits = moving <= (room - *destroyed - *wanted).len()
            && moving + dying.len() <= (room - *wanted).len()
            && moving + self.loose_results.len() <= (room - *written).len();
        (arrangement.kept, arrangement.displaced, arrangement.to_copies) =
            (kept, displaced, to_copies);
        fits
    }
}

/// `partial` with `window` at `base`, unless that collides with the windows before it.
fn place(window: &Window<'_>, base: Reg, partial: &Arrangement) -> Option<Arrangement> {
    let written = RegSet::span(base, window.written);
    if !(written & partial.written).is_empty() {
        return None;
    }
    let mut next = partial.clone();
    for (offset, &word) in window.words.iter().enumerate().filter(|(_, word)| word.is_defined()) {
        let content = (word, base.plus(offset));
        if !next.wanted.contains(content.1) {
            next.wanted.insert(content.1);
            next.contents.push(content);
        } else if !next.contents.contains(&content) {
            return None;
        }
    }
    next.bases.push(base);
    next.written |= written;
    next.destroyed |= written;
    Some(next)
}
