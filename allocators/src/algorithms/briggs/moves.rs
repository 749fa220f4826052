//! The moves that are yet to be coalesced or given up.

use smallvec::SmallVec;

use super::work;

/// The most moves of a group that hear of one change around it. A group with more tells them in
/// turns, or each of its many merges would have each of its many moves tested again.
const MAX_TOLD: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MoveState {
    /// It is due to be tested.
    Ready,
    /// It is unsafe until significant neighbours that block this many bases are gone.
    Waiting(u32),
    /// It is coalesced, or has been given up.
    Settled,
}

/// The unsettled moves of a group. One that has both ends there counts twice.
#[derive(Clone, Debug, Default)]
pub(super) struct OpenMoves {
    /// Settled ones stay until their turn comes.
    listed: SmallVec<[usize; 2]>,
    /// The moves before this position are the next to be told, from the last down.
    turn: usize,
    count: usize,
    weight: u64,
}

impl OpenMoves {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn weight(&self) -> u64 {
        self.weight
    }

    pub fn add(&mut self, copy: usize, weight: u64) {
        self.listed.push(copy);
        self.count += 1;
        self.weight += weight;
    }

    pub fn append(&mut self, other: Self) {
        work::count(other.listed.len());
        self.listed.extend(other.listed);
        self.count += other.count;
        self.weight += other.weight;
    }

    /// Notes that a move of this weight is settled.
    pub fn close(&mut self, weight: u64) {
        self.count -= 1;
        self.weight -= weight;
    }

    /// All that are to be closed, and perhaps some that already are.
    pub fn take_listed(&mut self) -> SmallVec<[usize; 2]> {
        self.turn = 0;
        std::mem::take(&mut self.listed)
    }

    /// Credits the waiting moves with `freed` bases, and passes those that are now ready to `wake`.
    pub fn advance(&mut self, states: &mut [MoveState], freed: u32, mut wake: impl FnMut(usize)) {
        let mut untold = self.count.min(MAX_TOLD);
        // A turn that wrapped around could tell twice a move that `swap_remove` has brought forward.
        if untold == self.count {
            self.turn = 0;
        }
        while untold > 0 {
            work::count(1);
            self.turn = self.turn.checked_sub(1).unwrap_or(self.listed.len() - 1);
            let copy = self.listed[self.turn];
            match states[copy] {
                MoveState::Settled => {
                    self.listed.swap_remove(self.turn);
                    continue;
                }
                MoveState::Waiting(excess) if excess > freed => {
                    states[copy] = MoveState::Waiting(excess - freed);
                }
                MoveState::Waiting(_) => {
                    states[copy] = MoveState::Ready;
                    wake(copy);
                }
                MoveState::Ready => {}
            }
            untold -= 1;
        }
    }
}
