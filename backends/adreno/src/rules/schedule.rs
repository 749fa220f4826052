//! Orders each block on registers, so that useful instructions fill delay slots and hide waits.
//!
//! Before: any valid order. After: one that keeps every dependency, with what is set up at launch
//! first and the terminator last.
//!
//! It is a list scheduler that fills a block from its start. It keeps the scoreboard that
//! [`synchronise`](super::synchronise) will, so it knows what each choice costs in `nop`s and flags.
//! Every ready instruction with a result writes other registers, which bounds how many there are.

use std::cmp::Reverse;

use super::graph::{self, Node};
use super::scoreboard::Scoreboard;
use super::{Block, Flag, Role, Shape, Unit, Waits};

/// The longest wait that is taken now in the hope of fewer `nop`s later.
const TOLERATED_WAIT: u8 = 3;

/// Why an instruction should come next, with the best reason first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    /// Reading the last varying lets more vertices in.
    Varying,
    /// A kill that needs no `nop` saves all later work.
    Kill,
    /// A slow instruction that can start now has the most time to finish.
    Slow,
    /// It has to wait for so many slots.
    Soon(u8),
    Late,
}

#[derive(Clone, Default)]
struct State {
    board: Scoreboard,
    /// By flag: for how many more instructions it is expected to stall.
    stalls: [u8; 2],
}

impl State {
    fn urgency(&self, shape: &Shape) -> Urgency {
        if shape.role == Role::Varying {
            return Urgency::Varying;
        }
        let (delay, waits) = (self.board.delay(shape), self.board.waits(shape));
        let stall = |flag| if waits.has(flag) { self.stalls[flag as usize] } else { 0 };
        match delay.max(stall(Flag::Ss)).max(stall(Flag::Sy)) {
            _ if delay == 0 && shape.role == Role::Kill => Urgency::Kill,
            0 if shape.latency.is_some() => Urgency::Slow,
            wait @ ..=TOLERATED_WAIT => Urgency::Soon(wait),
            _ => Urgency::Late,
        }
    }

    fn issue(&mut self, shape: &Shape) {
        let is_launch = shape.unit == Unit::Launch;
        let waits = if is_launch { Waits::NONE } else { self.board.waits(shape) };
        self.board.pass(self.board.delay(shape));
        self.board.wait(waits);
        self.board.issue(shape);
        for (flag, stall) in Flag::ALL.into_iter().zip(&mut self.stalls) {
            let left = if waits.has(flag) { 0 } else { stall.saturating_sub(1) };
            *stall = shape.latency_of(flag).unwrap_or(left);
        }
    }
}

/// Takes a program's blocks in order. Each starts from what the earlier ones leave pending.
#[derive(Default)]
pub struct Scheduler {
    exits: Vec<State>,
}

impl Scheduler {
    /// The places of the instructions of the next block, in their new order.
    ///
    /// `ordered` has pairs of places that must keep their order, though no register says so.
    /// Stalls are not carried into a block that `follows_preamble`, since most waves skip that.
    pub fn order(
        &mut self,
        block: &Block,
        ordered: &[(u32, u32)],
        follows_preamble: bool,
    ) -> Vec<usize> {
        let mut state = State::default();
        state.board.enter(block, |from| self.exits.get(from).map(|exit| &exit.board));
        let exits = block.predecessors.iter().filter_map(|&from| self.exits.get(from));
        for exit in exits.filter(|_| !follows_preamble) {
            state.stalls = [0, 1].map(|flag| state.stalls[flag].max(exit.stalls[flag]));
        }

        let terminator = block.shapes.last().filter(|last| last.ends_block());
        let body = &block.shapes[..block.shapes.len() - usize::from(terminator.is_some())];
        let mut order = list(body, graph::build(body, ordered), &mut state);
        if let Some(terminator) = terminator {
            state.board.wait(state.board.waits(terminator));
            state.board.issue(terminator);
            order.push(body.len());
        }
        self.exits.push(state);
        order
    }
}

fn list(shapes: &[Shape], mut nodes: Vec<Node>, state: &mut State) -> Vec<usize> {
    let is_launch = |at: &usize| shapes[*at].unit == Unit::Launch;
    let (mut launched, issued): (Vec<_>, Vec<_>) = (0..shapes.len()).partition(is_launch);
    // Inputs come before prefetches, which may overwrite a dead one.
    launched.sort_by_key(|&at| shapes[at].awaited_by.is_some());
    let mut launched = launched.into_iter();
    // In the order in which they became ready, which breaks ties.
    let mut ready: Vec<_> = issued.into_iter().filter(|&at| nodes[at].leaders == 0).collect();
    let mut order = Vec::with_capacity(shapes.len());

    while let Some(chosen) = launched.next().or_else(|| {
        let rank = |at: usize| (state.urgency(&shapes[at]), Reverse(nodes[at].depth));
        (0..ready.len()).min_by_key(|&place| rank(ready[place])).map(|place| ready.remove(place))
    }) {
        state.issue(&shapes[chosen]);
        order.push(chosen);
        for (follower, _) in std::mem::take(&mut nodes[chosen].followers) {
            let follower = follower as usize;
            nodes[follower].leaders -= 1;
            if nodes[follower].leaders == 0 && !is_launch(&follower) {
                ready.push(follower);
            }
        }
    }
    debug_assert_eq!(order.len(), shapes.len(), "the graph has no cycle");
    order
}
