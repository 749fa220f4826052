//! The fixed point of a dataflow problem over blocks, for scoreboards and register liveness.
//!
//! A block's incoming state only grows, so solving ends whenever states can grow only finitely
//! often. The transfer function need not be monotonic, and a scoreboard's is not: with more
//! messages pending, a block may wait and leave fewer behind. The result then covers every path
//! without being the least one that does.

pub mod checking;

use std::collections::BTreeSet;

use rabench_allocators::RegSet;

/// What is known at a point of the program. The default is the state that no path has reached.
pub trait State: Clone + Default + PartialEq {
    /// Adds what holds on another path to the same point.
    fn join(&mut self, other: &Self);
}

/// A set of up to 64 members, joined by union.
impl State for u64 {
    fn join(&mut self, other: &u64) {
        *self |= other;
    }
}

impl State for RegSet {
    fn join(&mut self, other: &Self) {
        *self |= *other;
    }
}

impl<S: State, const N: usize> State for [S; N]
where
    Self: Default,
{
    fn join(&mut self, other: &Self) {
        self.iter_mut().zip(other).for_each(|(own, other)| own.join(other));
    }
}

/// The state at the start of each of `blocks` blocks, given that `transfer` carries a state
/// through a block.
///
/// The last call of `transfer` for each block is given the state that is returned for it, so
/// `transfer` may record its decisions as it goes.
pub fn forward<S: State, Edges: IntoIterator<Item = usize>>(
    blocks: usize,
    successors: impl Fn(usize) -> Edges,
    mut transfer: impl FnMut(usize, &mut S),
) -> Vec<S> {
    let mut incoming = vec![S::default(); blocks];
    // Taking the lowest block first settles each loop before the code that follows it.
    let mut unsettled: BTreeSet<usize> = (0..blocks).collect();
    while let Some(block) = unsettled.pop_first() {
        let mut outgoing = incoming[block].clone();
        transfer(block, &mut outgoing);
        for successor in successors(block) {
            let before = incoming[successor].clone();
            incoming[successor].join(&outgoing);
            if incoming[successor] != before {
                unsettled.insert(successor);
            }
        }
    }
    incoming
}

/// The state at the end of each block, given that `transfer` carries a state back to its start.
pub fn backward<S: State, Edges: IntoIterator<Item = usize>>(
    blocks: usize,
    predecessors: impl Fn(usize) -> Edges,
    mut transfer: impl FnMut(usize, &mut S),
) -> Vec<S> {
    let mirror = |block: usize| blocks - 1 - block;
    let mut states = forward(
        blocks,
        |block| predecessors(mirror(block)).into_iter().map(mirror),
        |block, state| transfer(mirror(block), state),
    );
    states.reverse();
    states
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Block 0 leads to a loop of blocks 1 and 2, which block 1 leaves for block 3.
    const SUCCESSORS: [&[usize]; 4] = [&[1], &[2, 3], &[1], &[]];
    const PREDECESSORS: [&[usize]; 4] = [&[], &[0, 2], &[1], &[1]];

    fn visit(block: usize, visited: &mut u64) {
        *visited |= 1 << block;
    }

    #[test]
    fn facts_travel_round_a_loop_in_either_direction() {
        assert_eq!(forward(4, |b| SUCCESSORS[b].to_vec(), visit), [0, 0b111, 0b111, 0b111]);
        assert_eq!(backward(4, |b| PREDECESSORS[b].to_vec(), visit), [0b1110, 0b1110, 0b1110, 0]);
    }

    #[test]
    fn a_transfer_that_oscillates_still_settles_and_last_sees_the_result() {
        let mut last_seen = [0; 4];
        let flip_in_the_loop = |block: usize, state: &mut u64| {
            last_seen[block] = *state;
            *state ^= u64::from(block == 2);
        };
        assert_eq!(forward(4, |b| SUCCESSORS[b].to_vec(), flip_in_the_loop), [0, 1, 1, 1]);
        assert_eq!(last_seen, [0, 1, 1, 1]);
    }
}
