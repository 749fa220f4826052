//! Finds where diverged threads rejoin, and so the edges that a wave takes.
//!
//! When threads disagree at a branch, those bound for the later block wait there, and the wave runs
//! on with the others. It never passes a block where some wait. So a jump over such a block leaves
//! its own threads waiting at its target, and takes the wave to that block instead.
//!
//! The work is the length of each stretch over which threads wait, so blocks times nesting.

use std::collections::VecDeque;

use rabench_backend::cfg::BlockId;

use super::layout::is_predication;
use crate::ir3::{Block, Program};

/// Sets `reconverges` and the physical edges of laid-out blocks. Returns the most blocks at which
/// threads wait at once.
pub(super) fn find_points(program: &mut Program) -> usize {
    let blocks = &mut program.blocks[..];
    let mut edges = Vec::new();
    // By block: the first block after which threads may be waiting there.
    let mut since = vec![usize::MAX; blocks.len()];
    let mut due = VecDeque::new();
    for (from, block) in blocks.iter().enumerate() {
        edges.extend(block.successors.iter().map(|to| (from, to.index())));
        if block.successors.len() == 1 && block.instructions.last().is_some_and(is_predication) {
            edges.push((from, from + 1));
        }
        for point in parks_at(block) {
            since[point] = since[point].min(from);
            due.push_back(point);
        }
    }

    // By block: down to which block the jumps over it have been dealt with.
    let mut done: Vec<_> = (0..blocks.len()).collect();
    let mut is_due = vec![true; blocks.len()];
    while let Some(point) = due.pop_front() {
        if !std::mem::take(&mut is_due[point]) {
            continue;
        }
        since[point] = through_loops(blocks, since[point], point);
        let first = done[point].min(since[point] + 1);
        let end = std::mem::replace(&mut done[point], first);
        for (from, block) in blocks.iter().enumerate().take(end).skip(first) {
            for to in block.successors.iter().map(|to| to.index()).filter(|&to| to > point) {
                if from < since[to] {
                    (since[to], is_due[to]) = (from, true);
                    due.push_back(to);
                }
                edges.push((from, point));
            }
        }
    }

    for (block, &since) in blocks.iter_mut().zip(&since) {
        block.reconverges = since != usize::MAX;
        (block.physical_predecessors, block.physical_successors) = Default::default();
    }
    edges.sort_unstable();
    edges.dedup();
    for (from, to) in edges.into_iter().filter(|&(_, to)| to < since.len()) {
        blocks[from].physical_successors.push(BlockId::new(to));
        blocks[to].physical_predecessors.push(BlockId::new(from));
    }
    deepest(&since)
}

/// The blocks at which the branches of `block` can leave threads waiting.
fn parks_at(block: &Block) -> impl Iterator<Item = usize> {
    let points = match (&block.instructions[..], &block.successors[..]) {
        ([.., last], _) if !block.diverges || !last.is_terminator() || is_predication(last) => {
            [None; 2]
        }
        // Neither way falls through.
        ([.., before, _], &[first, second]) if before.is_terminator() => {
            [Some(first), Some(second)]
        }
        ([.., _], &[first, second]) => [Some(first.max(second)), None],
        _ => [None; 2],
    };
    points.into_iter().flatten().map(BlockId::index)
}

/// Threads that leave a loop wait at `point` during all its later rounds, and so from before its
/// header.
fn through_loops(blocks: &[Block], since: usize, point: usize) -> usize {
    let headers = (since.saturating_sub(1)..point).flat_map(|latch| {
        blocks[latch].successors.iter().map(|to| to.index()).filter(move |&to| to <= latch)
    });
    headers.map(|header| header.saturating_sub(1)).fold(since, usize::min)
}

fn deepest(since: &[usize]) -> usize {
    let mut changes = vec![0isize; since.len()];
    for (point, &since) in since.iter().enumerate().filter(|&(point, &since)| since < point) {
        changes[since] += 1;
        changes[point] -= 1;
    }
    let depths = changes.iter().scan(0, |depth, change| {
        *depth += change;
        Some(*depth as usize)
    });
    depths.max().unwrap_or(0)
}
