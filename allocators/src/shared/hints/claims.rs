//! Chooses registers by how long they stay free.
//!
//! An interval that is given a register claims it for its remaining ranges, and so do the intervals
//! of its hint group that have not started. A claim that lies ahead is linear scan's inactive
//! interval: others fit into the hole before it. Claims are advice, which an allocator can overrule.

use std::collections::VecDeque;

use super::groups::coalesce;
use super::reuse::Reuse;
use crate::shared::coalesce::{Groups, Membership, OffsetRange, RangeGroup, register_at};
use crate::shared::forecast::{MARGIN, REST, Slot};
use crate::shared::intervals::{Intervals, LiveRange, NEVER, Position, inst_at};
use crate::shared::lists::Lists;
use crate::shared::wishes::Wishes;
use crate::{Inst, Problem, Reg, RegSet, Word};

pub(crate) struct Claims<'a> {
    intervals: &'a Intervals,
    groups: Groups<RangeGroup>,
    wishes: Wishes,
    reuse: Option<Reuse>,
    /// The base of each group, once it is chosen.
    group_base: Vec<Option<Reg>>,
    /// By register, disjoint and in order, so that they can be searched by either end.
    claimed: Vec<VecDeque<LiveRange>>,
    /// The register that each word has claimed.
    claimant: Vec<Option<Reg>>,
    /// By register, where the current range of its word ends.
    busy_until: [Position; Reg::LIMIT],
    /// The latest instructions at which words have ended, and their registers.
    vacated: VecDeque<(Inst, RegSet)>,
    banks: Vec<RegSet>,
    /// By word: those that would like to be in another bank. It is empty if there are no banks.
    rivals: Lists<Word>,
    /// Scratch space for the ranges that are looking for registers.
    wanted: Vec<OffsetRange>,
    pub now: Position,
}

impl<'a> Claims<'a> {
    /// Groups that have no choice claim their registers first.
    pub fn new(problem: &Problem, intervals: &'a Intervals, allowed: RegSet) -> Self {
        let groups = coalesce(problem, intervals, allowed);
        let mut claims = Self {
            intervals,
            group_base: vec![None; groups.count()],
            groups,
            wishes: Wishes::default(),
            reuse: Reuse::new(problem),
            claimed: vec![VecDeque::new(); Reg::LIMIT],
            claimant: vec![None; problem.word_count()],
            busy_until: [0; Reg::LIMIT],
            vacated: VecDeque::new(),
            banks: problem.banks().to_vec(),
            rivals: rivals(problem),
            wanted: Vec::new(),
            now: 0,
        };
        claims.wishes.compute(problem);
        for group in 0..claims.group_base.len() {
            let bases = claims.groups[group].bases;
            if let (1, Some(base)) = (bases.len(), bases.first()) {
                claims.set_base(group, base);
            }
        }
        claims
    }

    /// Where the hints put `words`, if they have decided.
    pub fn hint(&self, words: &[Word]) -> Option<Reg> {
        words.iter().zip(0..).find_map(|(word, component)| {
            let Membership { group, offset } = self.groups.of(word.index())?;
            self.group_base[group]?.shifted(offset - component)
        })
    }

    /// The best of `candidates` as the first register for `words`. Of equally good ones, those that
    /// are not `unwelcome` come first, then those in no rival's bank, then those that grant a wish
    /// or are cheap to reuse, and then the lowest.
    pub fn choose(&mut self, words: &[Word], candidates: RegSet, unwelcome: RegSet) -> Option<Reg> {
        if let Some(hint) = self.hint(words).filter(|&hint| candidates.contains(hint)) {
            return Some(hint);
        }
        self.wanted.clear();
        let contested = self.contested(words[0]);
        let wished: RegSet = self
            .wishes
            .partners(words[0])
            .filter_map(|(partner, distance)| self.claimant[partner.index()]?.shifted(distance))
            .collect();
        // The first word of a group chooses for all of it, so it looks at all their ranges.
        if let Some(Membership { group, offset }) = self.groups.of(words[0].index())
            && self.group_base[group].is_none()
            && let bases = self.groups[group].bases & candidates.lowered_by(offset)
            && !bases.is_empty()
        {
            let ranges = self.groups[group].ranges().iter();
            self.wanted.extend(ranges.filter(|wanted| wanted.range.end > self.now));
            let base = self.free_for_longest(
                bases,
                offset..offset + words.len() as isize,
                wished.lowered_by(offset),
                [unwelcome, contested].map(|it| it.lowered_by(offset)),
            )?;
            return Some(register_at(base, offset));
        }
        self.wanted.extend(self.intervals.in_row(words, self.now));
        self.free_for_longest(candidates, 0..words.len() as isize, wished, [unwelcome, contested])
    }

    /// The banks in which rivals of `word` are, or have claimed a register.
    fn contested(&self, word: Word) -> RegSet {
        let has_rivals = !self.banks.is_empty() && word.is_defined();
        let rivals = if has_rivals { self.rivals.get(word.index()) } else { &[] };
        let taken: RegSet =
            rivals.iter().filter_map(|rival| self.claimant[rival.index()]).collect();
        let banks = self.banks.iter().filter(|&&bank| !(bank & taken).is_empty());
        banks.fold(RegSet::EMPTY, |all, &bank| all | bank)
    }

    /// The registers in which words end at this instruction, and those in which any have just before.
    fn recently_vacated(&self) -> [RegSet; 2] {
        let (now, mut found) = (inst_at(self.now), [RegSet::EMPTY; 2]);
        for &(inst, regs) in self.vacated.iter().filter(|it| it.0.index() + REST >= now.index()) {
            found[usize::from(inst != now)] |= regs;
        }
        found
    }

    /// The base at which the wanted ranges meet their first conflict latest. A conflict costs a split,
    /// and the later it is, the more reads are served before it.
    fn free_for_longest(
        &mut self,
        bases: RegSet,
        written: std::ops::Range<isize>,
        wished: RegSet,
        [unwelcome, contested]: [RegSet; 2],
    ) -> Option<Reg> {
        self.wanted.sort_by_key(|wanted| wanted.range.start);
        let mut best = None;
        let (welcome, last) = (bases - unwelcome, bases & unwelcome);
        let mut priced = Vec::new();
        if let Some(reuse) = &self.reuse {
            let price = |base: Reg| {
                let costs = written
                    .clone()
                    .map(|offset| reuse.cost(register_at(base, offset), inst_at(self.now)));
                costs.sum::<Slot>() - Slot::from(wished.contains(base)) * MARGIN.pow(2)
            };
            priced.extend(welcome.iter());
            priced.sort_by_cached_key(|&base| (contested.contains(base), price(base)));
        }
        let unpriced = if priced.is_empty() { welcome } else { RegSet::EMPTY };
        // The instruction follows the writer of a dying source anyway, so that register binds a
        // scheduler least. One that has had a rest comes next, but only for a short-lived scalar:
        // anything larger packs from the bottom, to leave room for vectors.
        let [dying, warm] = self.recently_vacated().map(|regs| regs.lowered_by(written.start));
        let soon = inst_at(self.now).index() + REST;
        let is_small = matches!(self.wanted[..], [only] if inst_at(only.range.end).index() < soon);
        let warm = if is_small { warm } else { RegSet::EMPTY };
        let in_order = [unpriced - contested, unpriced & contested].into_iter().flat_map(|bases| {
            let (chaining, plain) = ((bases - wished) & dying, bases - wished - dying);
            [bases & wished, chaining, plain - warm, plain & warm]
        });
        let in_order = in_order.flat_map(|bases| bases.iter());
        for base in priced.into_iter().chain(in_order).chain(last.iter()) {
            let mut until = NEVER;
            for &OffsetRange { range, offset } in &self.wanted {
                if range.start >= until {
                    break;
                }
                until = until.min(self.first_conflict(register_at(base, offset), range));
            }
            if until == NEVER {
                return Some(base);
            }
            if best.is_none_or(|(_, longest)| until > longest) {
                best = Some((base, until));
            }
        }
        best.map(|(base, _)| base)
    }

    /// The first position of `range`, from now on, at which `reg` is wanted for something else.
    fn first_conflict(&self, reg: Reg, range: LiveRange) -> Position {
        let start = range.start.max(self.now);
        if self.busy_until[reg.index()] > start {
            return start;
        }
        let first_other = |others: &mut dyn Iterator<Item = &LiveRange>| {
            let mut overlapping = others.take_while(|other| other.start < range.end);
            overlapping.find(|other| other.word != range.word).map_or(NEVER, |o| o.start.max(start))
        };
        let claimed = &self.claimed[reg.index()];
        let ahead = claimed.partition_point(|other| other.end <= start);
        first_other(&mut claimed.range(ahead..))
            .min(first_other(&mut self.intervals.fixed(reg, start).iter()))
    }

    /// Notes that `word` is in `reg` from now on.
    pub fn occupy(&mut self, word: Word, reg: Reg) {
        if let Some(Membership { group, offset }) = self.groups.of(word.index())
            && self.group_base[group].is_none()
            && let Some(base) = reg.shifted(-offset)
            && self.groups[group].bases.contains(base)
        {
            self.set_base(group, base);
        }
        if let Some(reuse) = &mut self.reuse {
            reuse.occupy(word, reg, inst_at(self.now));
        }
        let ranges = self.intervals.remaining(word, self.now);
        self.busy_until[reg.index()] = ranges.first().map_or(0, |range| range.end);
        if self.claimant[word.index()] != Some(reg) {
            self.withdraw(word);
            self.claimant[word.index()] = Some(reg);
            ranges.iter().for_each(|&range| self.claim(reg, range));
        }
    }

    /// Notes that `reg` holds no live word.
    pub fn vacate(&mut self, reg: Reg) {
        self.busy_until[reg.index()] = 0;
        let now = inst_at(self.now);
        match self.vacated.back_mut() {
            Some((inst, regs)) if *inst == now => regs.insert(reg),
            _ => self.vacated.push_back((now, RegSet::span(reg, 1))),
        }
        if self.vacated.len() > REST {
            self.vacated.pop_front();
        }
    }

    /// Gives up the claims of a word.
    pub fn withdraw(&mut self, word: Word) {
        let Some(reg) = self.claimant[word.index()].take() else { return };
        let claimed = &mut self.claimed[reg.index()];
        for range in self.intervals.remaining(word, self.now) {
            let index = claimed.partition_point(|other| other.end < range.end);
            if claimed.get(index).is_some_and(|other| other.word == word) {
                claimed.remove(index);
            }
        }
    }

    /// Lets all of a group claim its registers, except the words that have claimed others.
    fn set_base(&mut self, group: usize, base: Reg) {
        debug_assert!(self.group_base[group].is_none(), "a group chooses once");
        self.group_base[group] = Some(base);
        for index in 0..self.groups[group].ranges().len() {
            let OffsetRange { range, offset } = self.groups[group].ranges()[index];
            let (word, reg) = (range.word.index(), register_at(base, offset));
            let is_copy = self.groups.of(word) != Some(Membership { group, offset });
            if is_copy || *self.claimant[word].get_or_insert(reg) == reg {
                self.claim(reg, range);
            }
        }
    }

    /// Claims what remains of `range`, unless another claim is in the way.
    fn claim(&mut self, reg: Reg, range: LiveRange) {
        let range = LiveRange { start: range.start.max(self.now), ..range };
        let claimed = &mut self.claimed[reg.index()];
        while claimed.front().is_some_and(|first| first.end <= self.now) {
            claimed.pop_front();
        }
        let index = claimed.partition_point(|other| other.end <= range.start);
        if range.start < range.end && claimed.get(index).is_none_or(|next| next.start >= range.end)
        {
            claimed.insert(index, range);
        }
    }
}

/// By word: the first words of the other banked sources, wherever it is the first of one.
fn rivals(problem: &Problem) -> Lists<Word> {
    let mut rivals = Lists::default();
    if !problem.banks().is_empty() {
        let first = |id| Some(problem.operand_words(id)[0]).filter(|word| word.is_defined());
        let pairs = problem.bank_rivals(first);
        rivals.group(problem.word_count(), pairs.iter().map(|&(own, it)| (own.index(), it)));
    }
    rivals
}
