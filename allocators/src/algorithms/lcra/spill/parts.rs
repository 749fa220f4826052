//! Cuts live ranges into the parts that are in memory as a whole, or not at all.
//!
//! A fill is best left until the word is read. So all the points from which a word's next event is
//! the same one make a part, whichever blocks they are in. A word that passes a hundred branches
//! untouched has one part there.
//!
//! ```text
//! w = ...          part 2, which ends at the branch
//! if ... {
//!     ...          part 1, which ends at the read
//!     use w
//! }                part 0: the rest of this arm, all of the other, and on to the read
//! use w
//! ```
//!
//! They are found in one backward pass. A loop's back edge comes up before its header does, so each
//! word that enters a header has an empty part there, which is linked to the real one later.

use std::fmt;
use std::ops::Index;

use super::constants::Stretch;
use crate::shared::analysis::{Liveness, ones};
use crate::shared::excess::{Excess, Side};
use crate::shared::lists::{Lists, reset};
use crate::{Block, Inst, Problem, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PartId(u32);

impl PartId {
    const NONE: Self = Self(u32::MAX);

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a part leads to, which decides what it costs to have it in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    /// A read, before which the word is filled.
    Read { inst: Inst, weight: u32 },
    /// A branch, or the start of a loop. Its successors are in memory too.
    Fork,
    /// An edge into a loop or to phis. The word is filled on it, unless all its successors are in memory.
    Edge { from: Block, weight: u32 },
    /// The part is the arrival of a phi. Its sources are stored, and its successor is in memory too.
    Phi,
    /// Another read of a constant, which is loaded again for it.
    Constant { weight: u32 },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
    pub word: Word,
    pub end: End,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Parts {
    parts: Vec<Part>,
    /// By part: the crowded points that it covers, and its neighbours.
    runs: Lists<(u32, u32)>,
    successors: Lists<PartId>,
    predecessors: Lists<PartId>,
    by_word: Lists<PartId>,
    /// Each access after which a part begins.
    starts: Vec<(Inst, PartId)>,
    /// By block and column: the part in which a word enters.
    entries: Vec<PartId>,
    /// By column: the part at the present point, and where its run ends.
    open: Vec<PartId>,
    run_ends: Vec<u32>,
    /// By word that stays in its block: its next read.
    next_reads: Vec<Option<Inst>>,
    /// Scratch: the items of the lists, and by column, the part at the end of a block.
    found_runs: Vec<(usize, (u32, u32))>,
    links: Vec<(PartId, PartId)>,
    exits: Vec<PartId>,
}

impl Index<PartId> for Parts {
    type Output = Part;

    #[inline]
    fn index(&self, id: PartId) -> &Part {
        &self.parts[id.index()]
    }
}

impl Parts {
    pub fn compute(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        excess: &Excess,
        constants: &[Stretch],
    ) {
        let columns = liveness.columns.count();
        self.parts.clear();
        self.starts.clear();
        self.found_runs.clear();
        self.links.clear();
        reset(&mut self.entries, problem.blocks().len() * columns, PartId::NONE);
        reset(&mut self.open, columns, PartId::NONE);
        reset(&mut self.run_ends, columns, 0);
        reset(&mut self.next_reads, problem.word_count(), None);
        for header in problem.blocks().filter(|&block| problem.is_loop_header(block)) {
            for column in ones(liveness.live_in.row(header).iter().copied()) {
                let word = liveness.columns.holder(header, column);
                let is_phi = liveness.columns.phis(header)[column / 64] >> (column % 64) & 1 != 0;
                self.entries[header.index() * columns + column] =
                    self.add(word, if is_phi { End::Phi } else { End::Fork });
            }
        }
        for block in problem.blocks().rev() {
            self.find_exits(problem, liveness, block);
            let end = excess.rank(problem.terminator(block), Side::Past);
            for column in 0..columns {
                if self.open[column] != self.exits[column] {
                    self.switch(column, self.exits[column], end, end);
                }
            }
            let weight = weight(problem, block);
            problem
                .insts(block)
                .rev()
                .for_each(|inst| self.step(problem, liveness, excess, inst, weight));
            self.enter(problem, liveness, excess, block);
        }
        (0..columns).for_each(|column| self.switch(column, PartId::NONE, 0, 0));
        for &Stretch { word, from, to, weight } in constants {
            let run = (excess.rank(from, Side::After), excess.rank(to, Side::Before));
            if run.0 < run.1 {
                let part = self.add(word, End::Constant { weight });
                self.found_runs.push((part.index(), run));
            }
        }

        let count = self.parts.len();
        self.runs.group(count, self.found_runs.iter().copied());
        self.successors.group(count, self.links.iter().map(|&(from, to)| (from.index(), to)));
        self.predecessors.group(count, self.links.iter().map(|&(from, to)| (to.index(), from)));
        let words = (0..).zip(&self.parts).map(|(id, part)| (part.word.index(), PartId(id)));
        self.by_word.group(problem.word_count(), words);
    }

    fn add(&mut self, word: Word, end: End) -> PartId {
        self.parts.push(Part { word, end });
        PartId(self.parts.len() as u32 - 1)
    }

    /// Ends the run of the open part at `start`, and opens one of `part` that reaches to `end`.
    #[inline]
    fn switch(&mut self, column: usize, part: PartId, start: u32, end: u32) {
        let closed = std::mem::replace(&mut self.open[column], part);
        let closed_end = std::mem::replace(&mut self.run_ends[column], end);
        if closed != PartId::NONE && start < closed_end {
            self.found_runs.push((closed.index(), (start, closed_end)));
        }
    }

    fn row(&self, block: Block) -> &[PartId] {
        &self.entries[block.index() * self.open.len()..][..self.open.len()]
    }

    /// Finds the part in which each word leaves `block`.
    fn find_exits(&mut self, problem: &Problem, liveness: &Liveness, block: Block) {
        let (columns, mut exits) = (&liveness.columns, std::mem::take(&mut self.exits));
        let fresh = PartId(self.parts.len() as u32);
        // Makes the word in `column` go on to `next` as well. With a second successor, or on an edge
        // that can take a fill, it needs a part of its own.
        let lead =
            |this: &mut Self, exits: &mut [PartId], column: usize, next: PartId, end: End| {
                let so_far = exits[column];
                if so_far == PartId::NONE || so_far < fresh {
                    exits[column] = this.add(columns.holder(block, column), end);
                    this.links.extend((so_far != PartId::NONE).then_some((exits[column], so_far)));
                }
                this.links.push((exits[column], next));
            };
        reset(&mut exits, self.open.len(), PartId::NONE);
        match *problem.successors(block) {
            [next] => {
                let edge = End::Edge { from: block, weight: weight(problem, block) };
                let own = liveness
                    .live_in
                    .row(next)
                    .iter()
                    .zip(columns.phis(next))
                    .map(|(live, phis)| live & !phis);
                if problem.is_loop_header(next) {
                    ones(own).for_each(|column| {
                        lead(self, &mut exits, column, self.entering(next, column), edge)
                    });
                } else {
                    exits.copy_from_slice(self.row(next));
                    ones(columns.phis(next).iter().copied())
                        .for_each(|column| exits[column] = PartId::NONE);
                }
                for (phi, source) in columns.copies(block) {
                    let arrival = self.entering(next, phi);
                    if arrival != PartId::NONE {
                        lead(self, &mut exits, source, arrival, edge);
                    }
                }
            }
            [first, ref others @ ..] => {
                exits.copy_from_slice(self.row(first));
                for &next in others {
                    for column in 0..exits.len() {
                        match (exits[column], self.entering(next, column)) {
                            (so_far, part) if so_far == part || part == PartId::NONE => {}
                            (PartId::NONE, part) => exits[column] = part,
                            (_, part) => lead(self, &mut exits, column, part, End::Fork),
                        }
                    }
                }
            }
            [] => {}
        }
        self.exits = exits;
    }

    #[inline]
    fn step(
        &mut self,
        problem: &Problem,
        liveness: &Liveness,
        excess: &Excess,
        inst: Inst,
        weight: u32,
    ) {
        for result in problem.results(inst) {
            for &word in problem.operand_words(result) {
                self.access(liveness, excess, (inst, Side::Past), word, weight);
            }
        }
        problem.for_each_word_read(inst, |word| {
            if problem.is_variable(word) && self.next_reads[word.index()] != Some(inst) {
                self.access(liveness, excess, (inst, Side::After), word, weight);
                self.next_reads[word.index()] = Some(inst);
                if let Some(column) = liveness.columns.of(word) {
                    let part = self.add(word, End::Read { inst, weight });
                    self.switch(column, part, 0, excess.rank(inst, Side::Before));
                }
            }
        });
    }

    /// Ends the part of `word` that begins at this side of `inst`.
    #[inline]
    fn access(
        &mut self,
        liveness: &Liveness,
        excess: &Excess,
        (inst, side): (Inst, Side),
        word: Word,
        weight: u32,
    ) {
        let start = excess.rank(inst, side);
        if let Some(column) = liveness.columns.of(word) {
            self.starts
                .extend((self.open[column] != PartId::NONE).then_some((inst, self.open[column])));
            self.switch(column, PartId::NONE, start, start);
        } else if let Some(read) = self.next_reads[word.index()]
            && start < excess.rank(read, Side::Before)
        {
            // Within a block, a part that covers no crowded point is never wanted.
            let part = self.add(word, End::Read { inst: read, weight });
            self.starts.push((inst, part));
            self.found_runs.push((part.index(), (start, excess.rank(read, Side::Before))));
        }
    }

    /// Records the parts in which words enter `block`, and gives each phi that of its arrival.
    fn enter(&mut self, problem: &Problem, liveness: &Liveness, excess: &Excess, block: Block) {
        let (first, row) = (problem.first_inst(block), block.index() * self.open.len());
        let is_header = problem.is_loop_header(block);
        for column in (0..self.open.len()).filter(|_| is_header) {
            let waiting = self.entries[row + column];
            self.links.extend((waiting != PartId::NONE).then_some((waiting, self.open[column])));
        }
        for column in ones(liveness.columns.phis(block).iter().copied()) {
            let (later, mut arrival) = (self.open[column], self.entries[row + column]);
            if later == PartId::NONE {
                continue;
            }
            if !is_header {
                arrival = self.add(self[later].word, End::Phi);
                self.links.push((arrival, later));
            }
            let start = excess.rank(first, Side::Before);
            self.switch(column, arrival, start, start);
        }
        if !is_header {
            self.entries[row..][..self.open.len()].copy_from_slice(&self.open);
        }
    }

    pub fn count(&self) -> usize {
        self.parts.len()
    }

    /// All of them. Apart from loops, each comes after its successors.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = PartId> + use<> {
        (0..self.parts.len() as u32).map(PartId)
    }

    #[inline]
    pub fn runs(&self, part: PartId) -> &[(u32, u32)] {
        self.runs.get(part.index())
    }

    #[inline]
    pub fn successors(&self, part: PartId) -> &[PartId] {
        self.successors.get(part.index())
    }

    #[inline]
    pub fn predecessors(&self, part: PartId) -> &[PartId] {
        self.predecessors.get(part.index())
    }

    pub fn of_word(&self, word: Word) -> &[PartId] {
        self.by_word.get(word.index())
    }

    pub fn starts(&self) -> &[(Inst, PartId)] {
        &self.starts
    }

    #[inline]
    pub fn entering(&self, block: Block, column: usize) -> PartId {
        self.entries[block.index() * self.open.len() + column]
    }

    /// For the log.
    pub fn name(&self, id: PartId) -> impl fmt::Display {
        let Part { word, end } = self[id];
        let end = match end {
            End::Read { .. } => "before a read",
            End::Constant { .. } => "before it is loaded again",
            End::Fork => "before a branch",
            End::Edge { .. } => "before an edge",
            End::Phi => "as it arrives",
        };
        format!("part {} of {word}, {end},", id.0)
    }
}

/// How many loads of a constant one word's spill or fill is taken to cost.
const ACCESS: u32 = 4;

/// What an access costs in `block`.
pub(super) fn weight(problem: &Problem, block: Block) -> u32 {
    (problem.weight(block) as u32).saturating_mul(ACCESS)
}
