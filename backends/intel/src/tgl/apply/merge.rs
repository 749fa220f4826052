//! Joins edits of neighbouring registers, since one instruction can move two and one message four.

use std::ops::Range;

use rabench_allocators::{Edit, Reg, Slot};

/// How far back an edit looks for its neighbour. A longer parallel copy than this is rare.
const WINDOW: usize = 32;

/// An edit of one word, and the same edit of the next `count - 1` registers and slots.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::tgl) struct Run {
    pub first: Edit,
    pub count: usize,
}

/// A register, or a slot counted on from the last register that there can be.
pub(super) type Location = usize;

fn location(slot: Slot) -> Location {
    Reg::LIMIT + slot.index()
}

/// Runs of a length that the machine has, which do what `edits` do in their order.
pub(super) fn runs(edits: impl Iterator<Item = Edit>) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for edit in edits.filter(|edit| !matches!(edit, Edit::Move { from, to } if from == to)) {
        let run = Run::of(edit);
        let meetings = (runs.len().saturating_sub(WINDOW)..runs.len()).rev().find_map(|at| {
            let joined = runs[at].followed_by(run).or(run.followed_by(runs[at]))?;
            let can_cross = |it: Run| runs[at + 1..].iter().all(|other| it.commutes_with(*other));
            let place =
                [(run, at), (runs[at], runs.len() - 1)].into_iter().find(|it| can_cross(it.0));
            place.map(|(_, place)| (at, place, joined))
        });
        match meetings {
            Some((at, place, joined)) => {
                runs.remove(at);
                runs.insert(place, joined);
            }
            None => runs.push(run),
        }
    }
    // No message has three registers.
    let split = |run: Run| match run.count {
        3 => vec![Run { count: 2, ..run }, Run { first: run.nth(2), count: 1 }],
        _ => vec![run],
    };
    runs.into_iter().flat_map(split).collect()
}

impl Run {
    pub fn of(edit: Edit) -> Self {
        let count = match edit {
            Edit::Spill { words, .. } | Edit::Fill { words, .. } => words.into(),
            _ => 1,
        };
        Self { first: edit, count }
    }

    /// Takes in `next` if both can be among the [edits](Self::edits) of one run. A message is one edit, and
    /// so is whole already.
    pub fn extend(&mut self, next: Edit) -> bool {
        let joined = self.followed_by(Self::of(next)).filter(|it| it.edits().count() > 1);
        joined.map(|joined| *self = joined).is_some()
    }

    /// The edit of its word at `index` alone.
    fn nth(self, index: usize) -> Edit {
        match self.first {
            Edit::Move { from, to } => Edit::Move { from: from.plus(index), to: to.plus(index) },
            Edit::Swap(a, b) => Edit::Swap(a.plus(index), b.plus(index)),
            Edit::Remat { word, to } => Edit::Remat { word, to: to.plus(index) },
            Edit::Spill { from, to, .. } => {
                Edit::Spill { from: from.plus(index), to: to.plus(index), words: 1 }
            }
            Edit::Fill { from, to, .. } => {
                Edit::Fill { from: from.plus(index), to: to.plus(index), words: 1 }
            }
        }
    }

    /// The edits that it counts as: one for a message, and otherwise one for each register.
    pub fn edits(self) -> impl Iterator<Item = Edit> {
        let words = self.count as u8;
        let message = match self.first {
            Edit::Spill { from, to, .. } => Some(Edit::Spill { from, to, words }),
            Edit::Fill { from, to, .. } => Some(Edit::Fill { from, to, words }),
            _ => None,
        };
        let count = if message.is_some() { 0 } else { self.count };
        message.into_iter().chain((0..count).map(move |index| self.nth(index)))
    }

    /// What it reads and what it writes. A swap does both to both.
    pub fn ends(self) -> [Range<Location>; 2] {
        let span = |first: Location| first..first + self.count;
        match self.first {
            Edit::Move { from, to } | Edit::Swap(from, to) => {
                [span(from.index()), span(to.index())]
            }
            Edit::Remat { to, .. } => [0..0, span(to.index())],
            Edit::Spill { from, to, .. } => [span(from.index()), span(location(to))],
            Edit::Fill { from, to, .. } => [span(location(from)), span(to.index())],
        }
    }

    pub fn is_swap(self) -> bool {
        matches!(self.first, Edit::Swap(..))
    }

    fn followed_by(self, next: Self) -> Option<Self> {
        let joined = Self { count: self.count + next.count, ..self };
        let is_message = matches!(self.first, Edit::Spill { .. } | Edit::Fill { .. });
        let [from, to] = joined.ends();
        // The first half of an instruction must not write what its second half reads.
        let fits =
            joined.count <= if is_message { Edit::MAX_WORDS } else { 2 } && !overlap(&from, &to);
        (fits && self.nth(self.count) == next.nth(0)).then_some(joined)
    }

    fn commutes_with(self, other: Self) -> bool {
        let disturbs = |writer: Self, other: Self| {
            let written = &writer.ends()[usize::from(!writer.is_swap())..];
            written.iter().any(|span| other.ends().iter().any(|end| overlap(span, end)))
        };
        !disturbs(self, other) && !disturbs(other, self)
    }
}

fn overlap(a: &Range<Location>, b: &Range<Location>) -> bool {
    a.start < b.end && b.start < a.end
}
