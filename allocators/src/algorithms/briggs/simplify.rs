//! Takes the graph apart, in the order of George and Appel's iterated coalescing.
//!
//! In order of preference: remove a group that is sure of a register and has no move left, coalesce
//! a move, give up the moves of a group that is sure of a register, or optimistically remove the
//! group with the least spill cost over degree.
//!
//! After: every group is precoloured or on the stack. One that was not significant when it was removed
//! is sure of a register, because select sees just the neighbours that it had then. It ends because
//! each step removes a group or tests a move, and a move is only tested again after a removal, merge or
//! precolouring.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use log::trace;

use super::graph::InterferenceGraph;
use super::groups::{CoalescedNodes, GroupState, Neighbours};
use crate::Reg;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum MoveState {
    /// It is due to be tested.
    Ready,
    /// It is unsafe until significant neighbours that block this many bases are gone.
    Waiting(u32),
    /// It is coalesced, or has been given up.
    Settled,
}

/// The queues can hold stale entries, so each is checked as it comes out.
pub(super) struct Simplifier<'a> {
    pub graph: &'a InterferenceGraph,
    pub groups: CoalescedNodes,
    /// By move.
    pub move_states: Vec<MoveState>,
    ready_moves: BinaryHeap<Reverse<usize>>,
    /// Latest first, so that select tends to follow the program, as suits SSA form.
    removable: BinaryHeap<usize>,
    freezable: BinaryHeap<(Reverse<u64>, usize)>,
    significant: BinaryHeap<(Reverse<u64>, usize)>,
    stack: Vec<usize>,
}

/// The coalesced groups, and those that are not precoloured in the order of their removal.
pub(super) fn simplify(graph: &InterferenceGraph) -> (CoalescedNodes, Vec<usize>) {
    let mut simplifier = Simplifier {
        graph,
        groups: CoalescedNodes::new(graph),
        move_states: vec![MoveState::Ready; graph.moves.len()],
        ready_moves: (0..graph.moves.len()).map(Reverse).collect(),
        removable: BinaryHeap::new(),
        freezable: BinaryHeap::new(),
        significant: BinaryHeap::new(),
        stack: Vec::new(),
    };
    simplifier.start();
    while simplifier.step() {}
    (simplifier.groups, simplifier.stack)
}

impl Simplifier<'_> {
    fn start(&mut self) {
        for group in 0..self.groups.count() {
            let neighbours = self.groups.neighbours(self.graph, group);
            self.groups[group].degree = self.degree_among(group, &neighbours);
        }
        for (group, node) in self.graph.nodes.iter().enumerate() {
            if let Some(base) = node.class.bases().first().filter(|_| node.is_precoloured) {
                self.precolour(group, base);
            }
        }
        (0..self.groups.count()).for_each(|group| self.enqueue(group));
    }

    /// Returns false once the graph is empty.
    fn step(&mut self) -> bool {
        let is_in_graph =
            |groups: &CoalescedNodes, group: usize| groups[group].state == GroupState::InGraph;
        if let Some(group) = self.removable.pop() {
            if is_in_graph(&self.groups, group) {
                self.remove(group);
            }
        } else if let Some(Reverse(copy)) = self.ready_moves.pop() {
            if self.move_states[copy] == MoveState::Ready {
                self.try_to_coalesce(copy);
            }
        } else if let Some((_, group)) = self.freezable.pop() {
            if is_in_graph(&self.groups, group) && !self.groups[group].is_significant() {
                self.remove(group);
            }
        } else if let Some((Reverse(price), group)) = self.significant.pop() {
            match is_in_graph(&self.groups, group) {
                true if price == self.spill_price(group) => {
                    trace!(
                        "{:?} may be spilled: its cost {} over its degree {} is the least",
                        self.groups.words(self.graph, group),
                        self.groups[group].spill_cost,
                        self.groups[group].degree
                    );
                    self.remove(group);
                }
                // Its degree has changed since it was queued.
                true => self.enqueue(group),
                false => {}
            }
        } else {
            return false;
        }
        true
    }

    /// Spill cost over degree, in fixed point: a cheap range that is in the way of many goes first.
    /// Those that cannot be spilled go last, so that select colours them first.
    fn spill_price(&self, group: usize) -> u64 {
        let group = &self.groups[group];
        match group.can_spill {
            true => group.spill_cost.saturating_mul(1 << 16) / (u64::from(group.degree) + 1),
            false => u64::MAX - u64::from(group.degree),
        }
    }

    fn degree_among(&self, group: usize, neighbours: &Neighbours) -> u32 {
        let class = &self.groups[group].class;
        neighbours
            .iter()
            .map(|&(other, conflicts)| class.blocked_by(&self.groups[other].class, conflicts))
            .sum()
    }

    /// Puts a group in the queue that suits it now.
    fn enqueue(&mut self, group: usize) {
        if self.groups[group].state != GroupState::InGraph {
            return;
        }
        self.groups[group].moves.retain(|&mut copy| self.move_states[copy] != MoveState::Settled);
        let moves = &self.groups[group].moves;
        if self.groups[group].is_significant() {
            self.significant.push((Reverse(self.spill_price(group)), group));
        } else if moves.is_empty() {
            self.removable.push(group);
        } else {
            let weight = moves.iter().map(|&copy| self.graph.moves[copy].weight).sum();
            self.freezable.push((Reverse(weight), group));
        }
    }

    pub fn settle(&mut self, copy: usize) {
        if std::mem::replace(&mut self.move_states[copy], MoveState::Settled) != MoveState::Settled
        {
            for end in self.graph.moves[copy].ends {
                self.enqueue(self.groups.of(end).group);
            }
        }
    }

    fn remove(&mut self, group: usize) {
        debug_assert_eq!(self.groups[group].state, GroupState::InGraph);
        self.groups[group].state = GroupState::Removed;
        self.stack.push(group);
        self.detach(group, None);
        for copy in std::mem::take(&mut self.groups[group].moves) {
            self.settle(copy);
        }
    }

    pub fn precolour(&mut self, group: usize, base: Reg) {
        debug_assert_eq!(self.groups[group].state, GroupState::InGraph);
        self.groups[group].state = GroupState::Precoloured(base);
        self.detach(group, Some(base));
        self.advance_moves(group, u32::MAX);
    }

    /// Takes a group out of its neighbours' degrees and, if it has a `base`, their classes.
    fn detach(&mut self, group: usize, base: Option<Reg>) {
        let (class, was_significant) =
            (self.groups[group].class, self.groups[group].is_significant());
        for (other, conflicts) in self.groups.neighbours(self.graph, group) {
            let blocked = self.groups[other].class.blocked_by(&class, conflicts.reversed());
            if was_significant {
                self.advance_moves(other, blocked);
            }
            let other_was_significant = self.groups[other].is_significant();
            if let Some(base) = base {
                self.groups[other].class.remove(conflicts.around(base));
            }
            self.groups[other].degree -= blocked;
            self.notice_relief(other, other_was_significant);
        }
    }

    /// If a group has just stopped being significant, moves around it may have become safe.
    pub fn notice_relief(&mut self, group: usize, was_significant: bool) {
        if !was_significant || self.groups[group].is_significant() {
            return;
        }
        self.enqueue(group);
        self.advance_moves(group, u32::MAX);
        let class = self.groups[group].class;
        for (other, conflicts) in self.groups.neighbours(self.graph, group) {
            self.advance_moves(
                other,
                self.groups[other].class.blocked_by(&class, conflicts.reversed()),
            );
        }
    }

    /// Credits the waiting moves of a group with `freed` bases.
    pub fn advance_moves(&mut self, group: usize, freed: u32) {
        for &copy in &self.groups[group].moves {
            match self.move_states[copy] {
                MoveState::Waiting(excess) if excess > freed => {
                    self.move_states[copy] = MoveState::Waiting(excess - freed);
                }
                MoveState::Waiting(_) => {
                    self.move_states[copy] = MoveState::Ready;
                    self.ready_moves.push(Reverse(copy));
                }
                MoveState::Ready | MoveState::Settled => {}
            }
        }
    }
}
