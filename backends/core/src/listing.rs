//! Finished code as `explain` sees it: what each instruction stands for, and what order and waits cost.
//!
//! No ordinary compilation makes one. A back end [lists](crate::Backend::list) an allocation by taking it
//! through the passes of `finish` again, this time keeping track of each instruction.

use std::fmt::Display;

use rabench_allocators::{Block, Inst};

use crate::Metric;
use crate::runtime::{Signals, Step};

/// An instruction of a Problem, or an edit by its position in the Allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Site {
    Inst(Inst),
    Edit(usize),
}

/// What a schedule has more or less of, by the registers that it was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overhead {
    Tuple,
    Clause,
    Nop,
    Ss,
    Sy,
    Sync,
    /// On Valhall, a flow field that waits.
    Wait,
}

impl Overhead {
    pub const ALL: [Self; 7] =
        [Self::Tuple, Self::Clause, Self::Nop, Self::Ss, Self::Sy, Self::Sync, Self::Wait];

    /// Its plural takes an s.
    pub fn noun(self) -> &'static str {
        ["tuple", "clause", "nop", "(ss) flag", "(sy) flag", "sync", "wait"][self as usize]
    }

    /// What its total is called, on the machines that report it.
    pub fn metric(self) -> Option<Metric> {
        use Metric::*;
        [Tuples, Clauses, Nops, Ss, Sy, Syncs].get(self as usize).cloned()
    }

    /// Whether it is there to wait for [signals](Line::waits).
    pub fn is_wait(self) -> bool {
        matches!(self, Self::Ss | Self::Sy | Self::Sync | Self::Wait)
    }
}

/// Whether a listing is to be read, or only counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    Text,
    Counts,
}

/// A machine instruction that stands for something in the Problem or the Allocation.
#[derive(Clone, Debug)]
pub struct Line {
    /// Its line of the text, counted from 0.
    pub number: Option<usize>,
    /// The Problem's.
    pub block: Block,
    /// Several if they were merged into one instruction.
    pub sites: Vec<Site>,
    /// What is waited for between the line before and this one.
    pub waits: Signals,
    /// As in a [`Step`].
    pub done: Signals,
    pub read: Signals,
    /// Its clause, on a machine that has them.
    pub clause: Option<usize>,
}

/// Some overhead, and where it is spent.
#[derive(Clone, Debug)]
pub struct Cost {
    pub overhead: Overhead,
    pub count: usize,
    pub block: Block,
    /// The first line that it precedes or holds. There is none at the end of a block.
    pub line: Option<usize>,
    /// What a tuple holds, a clause's message, or what `nop`s or a `sync` wait for without a signal.
    pub serves: Vec<Site>,
}

#[derive(Debug)]
pub struct Listing {
    /// The code as it displays, for [`Detail::Text`].
    pub text: Option<String>,
    pub lines: Vec<Line>,
    pub costs: Vec<Cost>,
    /// Whether the scheduler fills a block from its end.
    pub is_filled_backwards: bool,
    cursor: Cursor,
}

/// What the next line will be given.
#[derive(Debug)]
struct Cursor {
    block: Block,
    waits: Signals,
    clause: Option<usize>,
    first_cost: usize,
    /// The first line of the text that no instruction has taken, and the byte at which it starts.
    number: usize,
    byte: usize,
}

impl Listing {
    /// An empty one for `code`, whose instructions are then to be given in the order of its text.
    pub fn new(code: &dyn Display, detail: Detail) -> Self {
        let block = Block::new(0);
        Self {
            text: (detail == Detail::Text).then(|| code.to_string()),
            lines: Vec::new(),
            costs: Vec::new(),
            is_filled_backwards: false,
            cursor: Cursor { block, waits: 0, clause: None, first_cost: 0, number: 0, byte: 0 },
        }
    }

    /// Goes on in the Problem's block with this index.
    pub fn enter(&mut self, block: usize) {
        let cursor = &mut self.cursor;
        if cursor.block.index() != block {
            (cursor.block, cursor.waits) = (Block::new(block), 0);
            cursor.first_cost = self.costs.len();
        }
    }

    /// Puts overhead before the next line.
    pub fn charge(&mut self, overhead: Overhead, count: usize, serves: Vec<Site>) {
        if overhead == Overhead::Clause {
            self.cursor.clause = Some(self.costs.len());
        }
        if count > 0 {
            self.costs.push(Cost { overhead, count, block: self.cursor.block, line: None, serves });
        }
    }

    /// Adds an instruction that displays as `inst`. One without `sites` is padding, whose waits are
    /// left to the next line.
    pub fn push(&mut self, inst: &dyn Display, sites: &[Site], step: Step) {
        let number = self.find(inst);
        let cursor = &mut self.cursor;
        cursor.waits |= step.waits;
        if sites.is_empty() {
            return;
        }
        let due = std::mem::replace(&mut cursor.first_cost, self.costs.len());
        self.costs[due..].iter_mut().for_each(|cost| cost.line = Some(self.lines.len()));
        let Cursor { block, clause, .. } = *cursor;
        let Step { done, read, .. } = step;
        let waits = std::mem::take(&mut cursor.waits);
        self.lines.push(Line { number, block, sites: sites.to_vec(), waits, done, read, clause });
    }

    /// The next line of the text that has `inst`. Those before it are headings and padding.
    fn find(&mut self, inst: &dyn Display) -> Option<usize> {
        let Cursor { number, byte, .. } = &mut self.cursor;
        let (rest, wanted) = (&self.text.as_ref()?[*byte..], inst.to_string());
        let end = rest.find(&wanted)? + wanted.len();
        *number += rest[..end].matches('\n').count();
        *byte += end;
        Some(*number)
    }
}
