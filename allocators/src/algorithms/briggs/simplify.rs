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

use super::graph::{InterferenceGraph, Move};
use super::groups::{CoalescedNodes, GroupState};
use super::moves::MoveState;
use super::spills::spill_price;
use crate::Reg;
use crate::shared::vreg::VReg;

/// The queues hold groups by their leaders. Entries can be stale, so each is checked as it comes out.
pub(super) struct Simplifier<'a> {
    pub graph: &'a InterferenceGraph,
    pub groups: CoalescedNodes,
    /// By move.
    pub move_states: Vec<MoveState>,
    ready_moves: BinaryHeap<Reverse<usize>>,
    /// Latest first, so that select tends to follow the program, as suits SSA form.
    removable: BinaryHeap<VReg>,
    freezable: BinaryHeap<(Reverse<u64>, VReg)>,
    significant: BinaryHeap<(Reverse<u64>, VReg)>,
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
        for (group, node) in self.graph.nodes.iter().enumerate() {
            if let Some(base) = node.class.bases().first().filter(|_| node.is_precoloured) {
                self.precolour(group, base);
            }
        }
        (0..self.groups.count()).for_each(|group| self.enqueue(group));
    }

    /// Returns false once the graph is empty.
    fn step(&mut self) -> bool {
        if let Some(leader) = self.removable.pop() {
            if let Some(group) = self.in_graph(leader) {
                self.remove(group);
            }
        } else if let Some(Reverse(copy)) = self.ready_moves.pop() {
            if self.move_states[copy] == MoveState::Ready {
                self.try_to_coalesce(copy);
            }
        } else if let Some((_, leader)) = self.freezable.pop() {
            if let Some(group) = self.in_graph(leader)
                && !self.groups[group].is_significant()
            {
                self.remove(group);
            }
        } else if let Some((Reverse(price), leader)) = self.significant.pop() {
            match self.in_graph(leader) {
                Some(group) if price == self.spill_price(group) => {
                    trace!(
                        "{:?} may be spilled: its cost {} over its degree {} is the least",
                        self.groups.words(self.graph, group),
                        self.groups[group].spill_cost,
                        self.groups[group].degree
                    );
                    self.remove(group);
                }
                // Its degree has changed since it was queued.
                Some(group) => self.enqueue(group),
                None => {}
            }
        } else {
            return false;
        }
        true
    }

    /// The cheapest goes first. Those that cannot be spilled go last, so that select colours them first.
    fn spill_price(&self, group: usize) -> u64 {
        let group = &self.groups[group];
        match group.can_spill {
            true => spill_price(group.spill_cost, group.degree.into()),
            false => u64::MAX - u64::from(group.degree),
        }
    }

    fn in_graph(&self, leader: VReg) -> Option<usize> {
        self.groups.led_by(leader).filter(|&group| self.groups[group].state == GroupState::InGraph)
    }

    /// Puts a group in the queue that suits it now.
    fn enqueue(&mut self, group: usize) {
        if self.groups[group].state != GroupState::InGraph {
            return;
        }
        let node = &self.groups[group];
        if node.is_significant() {
            self.significant.push((Reverse(self.spill_price(group)), node.leader));
        } else if node.moves.count() == 0 {
            self.removable.push(node.leader);
        } else {
            self.freezable.push((Reverse(node.moves.weight()), node.leader));
        }
    }

    pub fn settle(&mut self, copy: usize) {
        if std::mem::replace(&mut self.move_states[copy], MoveState::Settled) != MoveState::Settled
        {
            let Move { ends, weight, .. } = self.graph.moves[copy];
            let groups = ends.map(|end| self.groups.of(end).group);
            groups.iter().for_each(|&group| self.groups[group].moves.close(weight));
            groups.iter().for_each(|&group| self.enqueue(group));
        }
    }

    fn remove(&mut self, group: usize) {
        debug_assert_eq!(self.groups[group].state, GroupState::InGraph);
        self.groups[group].state = GroupState::Removed;
        self.stack.push(group);
        self.detach(group, None);
        for copy in self.groups[group].moves.take_listed() {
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
        let was_significant = self.groups[group].is_significant();
        for (other, conflicts) in self.groups.edges.isolate(group) {
            let blocked = self.groups.blocked(other, group, conflicts.reversed());
            if was_significant {
                self.advance_moves(other, blocked);
            }
            if let Some(base) = base {
                self.groups[other].class.remove(conflicts.around(base));
            }
            self.groups[other].degree -= blocked;
            self.notice_change(other);
        }
    }

    /// Follows a change to a group's degree or class. If it has just stopped being significant,
    /// moves around it may have become safe.
    pub fn notice_change(&mut self, group: usize) {
        let was_significant = self.groups.publish(group);
        if !was_significant || self.groups[group].is_significant() {
            return;
        }
        self.enqueue(group);
        self.advance_moves(group, u32::MAX);
        for (other, conflicts) in self.groups.edges.of(group).collect::<Vec<_>>() {
            self.advance_moves(other, self.groups.blocked(other, group, conflicts.reversed()));
        }
    }

    /// Credits the waiting moves of a group with `freed` bases.
    pub fn advance_moves(&mut self, group: usize, freed: u32) {
        let wake = |copy| self.ready_moves.push(Reverse(copy));
        self.groups[group].moves.advance(&mut self.move_states, freed, wake);
    }
}
