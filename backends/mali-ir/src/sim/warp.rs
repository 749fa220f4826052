//! The order in which the lanes of a warp run, so that they meet again after they have parted.
//!
//! A lane runs alone until its next instruction is a [meeting](is_meeting), or until it would go
//! round a loop. Those that are least far on then go on together. So the arms of an `if` run one
//! after the other, and an iteration starts once every lane has finished the last or left the loop.
//!
//! A program and its code must run their meetings in one order, although layout puts new blocks
//! out of line. So blocks are ranked by the graph, and the layout only decides between two that
//! both have meetings.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::ir::{Block, BlockId, Instruction, Message, Opcode, Segment};

/// Whether lanes can see each other through `inst`. Memory counts, so that a race has one outcome
/// wherever a scheduler puts a `CLPER` among the accesses.
pub(super) fn is_meeting<V: Copy>(inst: &Instruction<V>) -> bool {
    let is_access =
        matches!(inst.info().message, Some(Message::Load | Message::Store | Message::Atomic))
            || matches!(inst.opcode, Opcode::LdAttrTex | Opcode::LdTex | Opcode::LdTexImm);
    inst.opcode.crosses_lanes()
        || is_access && !inst.loads_uniforms() && !inst.modifiers.contains(Segment::ThreadLocal)
}

/// How far on a waiting lane is. At the end of nested loops, the inner one comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Progress {
    rank: u32,
    header: Option<Reverse<u32>>,
}

/// The blocks of a program in the order in which a warp runs them.
pub struct Order {
    ranks: Vec<u32>,
    /// By header: the highest rank of a block that leads back to it.
    loop_ends: Vec<u32>,
}

impl Order {
    /// Takes each block's edges and instructions.
    pub fn new<'a, V: Copy + 'a>(
        blocks: impl Iterator<Item = (&'a Block<V>, impl Iterator<Item = &'a Instruction<V>>)>,
    ) -> Self {
        let (successors, meets): (Vec<_>, Vec<_>) =
            blocks.map(|(edges, mut code)| (&edges.successors[..], code.any(is_meeting))).unzip();
        let forward = forward_edges(&successors);
        let mut awaited = vec![0; successors.len()];
        forward.iter().flatten().for_each(|&to| awaited[to] += 1);
        let (mut ranks, mut rank) = (vec![0; successors.len()], 0);
        let mut ready = BinaryHeap::from([Reverse((false, 0))]);
        while let Some(Reverse((_, block))) = ready.pop() {
            (ranks[block], rank) = (rank, rank + 1);
            for &to in &forward[block] {
                awaited[to] -= 1;
                ready.extend((awaited[to] == 0).then_some(Reverse((meets[to], to))));
            }
        }
        let mut loop_ends = vec![0; successors.len()];
        for (&rank, successors) in ranks.iter().zip(&successors) {
            for to in successors.iter().map(|to| to.index()) {
                loop_ends[to] = loop_ends[to].max(rank);
            }
        }
        Self { ranks, loop_ends }
    }

    pub(super) fn within(&self, block: BlockId) -> Progress {
        Progress { rank: self.ranks[block.index()], header: None }
    }

    /// Where a lane waits that follows this edge, if that starts another iteration.
    pub(super) fn on_edge(&self, from: BlockId, to: BlockId) -> Option<Progress> {
        let header = self.ranks[to.index()];
        let progress = Progress { rank: self.loop_ends[to.index()], header: Some(Reverse(header)) };
        (header <= self.ranks[from.index()]).then_some(progress)
    }
}

/// The edges that close no cycle in a depth-first search from the entry.
fn forward_edges(successors: &[&[BlockId]]) -> Vec<Vec<usize>> {
    let mut forward = vec![Vec::new(); successors.len()];
    let (mut is_seen, mut is_open) = (vec![false; successors.len()], vec![false; successors.len()]);
    let mut stack = vec![(0, 0)];
    while let Some((block, done)) = stack.pop() {
        let next = successors[block].get(done).map(|next| next.index());
        (is_seen[block], is_open[block]) = (true, next.is_some());
        let Some(next) = next else { continue };
        stack.push((block, done + 1));
        forward[block].extend((!is_open[next]).then_some(next));
        stack.extend((!is_seen[next]).then_some((next, 0)));
    }
    forward
}
