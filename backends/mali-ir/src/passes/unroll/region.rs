//! Finds the loops that have a shape that can be unrolled.

use std::collections::BTreeSet;

use crate::ir::{BlockId, Dominators, Program, Unroll};

/// The most blocks that a region can have. It bounds the search, however deep loops nest.
const BLOCK_LIMIT: usize = 256;
/// The same where the source asks for unrolling.
const ASKED_BLOCK_LIMIT: usize = 4096;

/// A loop with one back edge, and the blocks that lead from it to one common exit.
pub(super) struct Region {
    pub preheader: BlockId,
    pub header: BlockId,
    pub latch: BlockId,
    /// The header, then the others in layout order.
    pub blocks: Vec<BlockId>,
    /// Those from which the latch can be reached.
    pub cycle: BTreeSet<BlockId>,
    /// Every edge out of the region leads here, and no other does.
    pub exit: BlockId,
}

impl Region {
    pub fn at(program: &Program, dominators: &Dominators, header: BlockId) -> Option<Region> {
        let (preheader, latch) = match program[header].predecessors[..] {
            [a, b] | [b, a]
                if dominators.dominates(header, b) && !dominators.dominates(header, a) =>
            {
                (a, b)
            }
            _ => return None,
        };
        let is_asked = program[header].unroll == Unroll::Always;
        let limit = if is_asked { ASKED_BLOCK_LIMIT } else { BLOCK_LIMIT };
        let (mut cycle, mut pending) = (BTreeSet::from([header]), vec![latch]);
        while let Some(block) = pending.pop() {
            if cycle.insert(block) {
                let predecessors = &program[block].predecessors;
                let is_header = predecessors.iter().any(|&from| dominators.dominates(block, from));
                if is_header && !is_asked
                    || cycle.len() > limit
                    || !dominators.dominates(header, block)
                {
                    return None;
                }
                pending.extend(predecessors);
            }
        }

        // What a `break` does before it leaves is outside the cycle, but is copied with it.
        let mut members = cycle.clone();
        while members.len() <= limit {
            let successors = members.iter().flat_map(|&block| &program[block].successors);
            let exits: BTreeSet<_> =
                successors.copied().filter(|to| !members.contains(to)).collect();
            let is_enclosed = |&exit: &BlockId| {
                program[exit].predecessors.iter().all(|from| members.contains(from))
            };
            let enclosed = exits.iter().copied().find(is_enclosed)?;
            if exits.len() == 1 {
                members.remove(&header);
                let blocks = [header].into_iter().chain(members).collect();
                return Some(Region { preheader, header, latch, blocks, cycle, exit: enclosed });
            }
            // The end of the program would lead nowhere, and hide that the ways out never meet.
            let leads_on =
                |exit: &BlockId| is_enclosed(exit) && !program[*exit].successors.is_empty();
            members.insert(exits.iter().copied().find(leads_on)?);
        }
        None
    }
}
