//! Chooses registers by how long they stay free.
//!
//! An interval that is given a register claims it for its remaining ranges, and so do the intervals
//! of its hint group that have not started. A claim that lies ahead is linear scan's inactive
//! interval: others fit into the hole before it. Claims are advice, which an allocator can overrule.

use std::collections::VecDeque;

use super::groups::{Hints, Piece};
use crate::shared::intervals::{Intervals, LiveRange, NEVER, Position};
use crate::{Problem, Reg, RegSet, Word};

pub(crate) struct Claims<'a> {
    intervals: &'a Intervals,
    hints: Hints,
    /// The register of each group's lane 0, once it is chosen.
    group_base: Vec<Option<Reg>>,
    /// By register, disjoint and in order.
    claimed: Vec<VecDeque<LiveRange>>,
    /// The register that each word has claimed.
    claimant: Vec<Option<Reg>>,
    /// By register, where the current range of its word ends.
    busy_until: [Position; Reg::LIMIT],
    /// Scratch space for the pieces that are looking for registers.
    pieces: Vec<Piece>,
    pub now: Position,
}

impl<'a> Claims<'a> {
    /// Groups that have no choice claim their registers first.
    pub fn new(problem: &Problem, intervals: &'a Intervals, allowed: RegSet) -> Self {
        let hints = Hints::new(problem, intervals, allowed);
        let mut claims = Self {
            intervals,
            group_base: vec![None; hints.groups.len()],
            hints,
            claimed: vec![VecDeque::new(); Reg::LIMIT],
            claimant: vec![None; problem.word_count()],
            busy_until: [0; Reg::LIMIT],
            pieces: Vec::new(),
            now: 0,
        };
        for group in 0..claims.group_base.len() {
            let bases = claims.hints.groups[group].bases;
            if let (1, Some(base)) = (bases.len(), bases.first()) {
                claims.settle(group, base);
            }
        }
        claims
    }

    /// Where the hints put `words`, if they have decided.
    pub fn hint(&self, words: &[Word]) -> Option<Reg> {
        words.iter().enumerate().find_map(|(offset, &word)| {
            let (group, lane) = self.hints.of(word)?;
            let reg = self.group_base[group]?.index() + lane;
            reg.checked_sub(offset).map(|base| Reg(base as u8))
        })
    }

    /// The best of `candidates` as the first register for `words`. Of equally good ones, those that
    /// are not `unwelcome` come first, and then the lowest.
    pub fn choose(&mut self, words: &[Word], candidates: RegSet, unwelcome: RegSet) -> Option<Reg> {
        if let Some(hint) = self.hint(words).filter(|&hint| candidates.contains(hint)) {
            return Some(hint);
        }
        self.pieces.clear();
        if let Some((group, lane)) = self.hints.of(words[0])
            && self.group_base[group].is_none()
            && let bases = self.hints.groups[group].bases & (candidates >> lane)
            && !bases.is_empty()
        {
            let pieces = self.hints.groups[group].pieces.iter();
            self.pieces.extend(pieces.filter(|piece| piece.range.end > self.now));
            return self.free_for_longest(bases, unwelcome >> lane).map(|base| base.plus(lane));
        }
        self.pieces.extend(self.intervals.pieces(words, self.now));
        self.free_for_longest(candidates, unwelcome)
    }

    fn free_for_longest(&mut self, bases: RegSet, unwelcome: RegSet) -> Option<Reg> {
        self.pieces.sort_by_key(|piece| piece.range.start);
        let mut best = None;
        for base in (bases - unwelcome).iter().chain((bases & unwelcome).iter()) {
            let mut until = NEVER;
            for &piece in &self.pieces {
                if piece.range.start >= until {
                    break;
                }
                until = until.min(self.first_conflict(piece.register(base), piece.range));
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
        if let Some((group, lane)) = self.hints.of(word)
            && self.group_base[group].is_none()
            && let Some(base) = reg.index().checked_sub(lane).map(|base| Reg(base as u8))
            && self.hints.groups[group].bases.contains(base)
        {
            self.settle(group, base);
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

    fn settle(&mut self, group: usize, base: Reg) {
        self.group_base[group] = Some(base);
        for index in 0..self.hints.groups[group].pieces.len() {
            let piece = self.hints.groups[group].pieces[index];
            if !piece.is_copy {
                self.claimant[piece.range.word.index()].get_or_insert(piece.register(base));
            }
            if piece.is_copy
                || self.claimant[piece.range.word.index()] == Some(piece.register(base))
            {
                self.claim(piece.register(base), piece.range);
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
