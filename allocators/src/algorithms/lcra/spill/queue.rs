//! The parts that could still go to memory, in order of their merit.
//!
//! Merits fall far more often than parts come up, so a fall is only noted, and is acted on when the
//! part comes up too early. A rise queues the part again at once.

use std::collections::BinaryHeap;

use super::parts::PartId;
use crate::shared::lists::reset;

/// Benefit for cost, in bits that order as that does. Zero is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Merit(u32);

impl Merit {
    pub const NONE: Self = Self(0);
    /// That of a part which has yet to be weighed.
    pub const UNKNOWN: Self = Self(f32::INFINITY.to_bits());

    #[inline]
    pub fn new(benefit: u32, cost: i64) -> Self {
        match cost {
            1.. => Self((benefit as f32 / cost as f32).to_bits()),
            0 if benefit == 0 => Self::NONE,
            _ => Self(f32::MAX.to_bits()),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Queue {
    /// Among equals, the part that comes first in the program does. Weighing it rates those after it.
    heap: BinaryHeap<(Merit, PartId)>,
    /// By part: its merit as last rated, and that with which it is in the heap.
    merits: Vec<(Merit, Merit)>,
}

impl Queue {
    pub fn reset(&mut self, parts: usize) {
        self.heap.clear();
        reset(&mut self.merits, parts, Default::default());
    }

    #[inline]
    pub fn rate(&mut self, part: PartId, merit: Merit) {
        let (rated, queued) = &mut self.merits[part.index()];
        *rated = merit;
        if merit > *queued {
            *queued = merit;
            self.heap.push((merit, part));
        }
    }

    /// [`rate`](Self::rate), unless it is rated lower already. Two parts of a loop that raised each
    /// other would take turns for ever.
    #[inline]
    pub fn lower(&mut self, part: PartId, merit: Merit) {
        let rated = &mut self.merits[part.index()].0;
        *rated = merit.min(*rated);
    }

    /// The merit of the next part, or more.
    pub fn best(&self) -> Merit {
        self.heap.peek().map_or(Merit::NONE, |&(merit, _)| merit)
    }

    pub fn pop(&mut self) -> Option<PartId> {
        loop {
            let (merit, part) = self.heap.pop()?;
            if merit == self.merits[part.index()].1 {
                match std::mem::take(&mut self.merits[part.index()]) {
                    (rated, _) if rated < merit => self.rate(part, rated),
                    _ => return Some(part),
                }
            }
        }
    }
}
