//! Conservative coalescing: joins the ends of a move only if the graph stays as easy to simplify.
//!
//! As in George and Appel's paper, George's test is for a node and a register, and Briggs's for two
//! nodes. George's would also let a node that is later spilled take others with it.
//!
//! These tests are what sets this allocator's coalescing apart: the others merge whatever does not
//! interfere, and split later. Briggs's is safe because simplify will remove every neighbour that is
//! not significant. If the rest cannot block all the merged group's bases, it can then be removed too.

use std::fmt;

use log::trace;

use super::class::{Class, MAX_SPAN};
use super::edges::Test;
use super::groups::GroupState;
use super::moves::MoveState;
use super::simplify::Simplifier;
use crate::Reg;
use crate::shared::coalesce::{Membership, register_at};

enum Attempt {
    Coalesced,
    /// It never can be, for this reason.
    Impossible(&'static str),
    /// See [`MoveState::Waiting`].
    Unsafe(u32),
}

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Attempt::Coalesced => f.write_str("is coalesced"),
            Attempt::Impossible(reason) => write!(f, "is not coalesced: {reason}"),
            Attempt::Unsafe(excess) => write!(f, "waits: the conservative test fails by {excess}"),
        }
    }
}

impl Simplifier<'_> {
    pub fn try_to_coalesce(&mut self, copy: usize) {
        let [a, b] = self.graph.moves[copy].ends.map(|end| self.groups.of(end));
        let attempt = match (self.groups[a.group].state, self.groups[b.group].state) {
            (GroupState::InGraph, GroupState::InGraph) if a.group != b.group => {
                self.try_to_merge(a, b)
            }
            (GroupState::InGraph, GroupState::Precoloured(base)) => {
                self.try_to_fix(a, register_at(base, b.offset))
            }
            (GroupState::Precoloured(base), GroupState::InGraph) => {
                self.try_to_fix(b, register_at(base, a.offset))
            }
            _ if a == b => Attempt::Coalesced,
            _ => Attempt::Impossible("its ends can no longer move"),
        };
        trace!("the move {} {attempt}", self.graph.name_move(copy));
        match attempt {
            Attempt::Unsafe(excess) => self.move_states[copy] = MoveState::Waiting(excess),
            Attempt::Coalesced | Attempt::Impossible(_) => {
                let [a, b] = self.graph.moves[copy].ends.map(|end| self.groups.of(end).group);
                if a == b {
                    self.groups[a].spill_cost -= self.graph.moves[copy].shared_cost;
                }
                self.settle(copy);
            }
        }
    }

    /// George's test against a register: no significant neighbour may lose a base.
    fn try_to_fix(&mut self, own: Membership, reg: Reg) -> Attempt {
        let bases = self.groups[own.group].class.bases();
        let base = reg.shifted(-own.offset);
        let Some(base) = base.filter(|&base| bases.contains(base)) else {
            return Attempt::Impossible("the fixed register is not in the class");
        };
        match self.groups.edges.score(own.group, Test::George(base)) {
            0 => {
                self.precolour(own.group, base);
                Attempt::Coalesced
            }
            harmed => Attempt::Unsafe(harmed),
        }
    }

    fn try_to_merge(&mut self, a: Membership, b: Membership) -> Attempt {
        // Each group's offset in the merged one, which lines up the two vregs.
        let meeting = a.offset.max(b.offset);
        let mut parts = [a, b].map(|end| Membership { offset: meeting - end.offset, ..end });
        let class = Class::joined(parts.map(|part| (&self.groups[part.group].class, part.offset)));
        let is_too_wide = |part: &Membership| part.offset + self.groups[part.group].span > MAX_SPAN;
        if class.size() == 0 || parts.iter().any(is_too_wide) {
            return Attempt::Impossible("the group would have no base, or be too wide");
        }
        if self.groups.edges.between(a.group, b.group).contains(a.offset - b.offset) {
            return Attempt::Impossible("its ends interfere");
        }
        if self.groups.bulk(a.group) < self.groups.bulk(b.group) {
            parts.reverse();
        }
        // Briggs's test: the significant neighbours must leave the merged group a base.
        let excess = (self.briggs_score(parts, &class) + 1).saturating_sub(class.size());
        if excess > 0 {
            return Attempt::Unsafe(excess);
        }
        self.groups[parts[0].group].leader = self.groups[a.group].leader;
        for other in self.groups.merge(parts, class) {
            self.notice_change(other);
        }
        self.advance_moves(parts[0].group, u32::MAX);
        Attempt::Coalesced
    }

    /// The most bases of a merged group that its significant neighbours could block. Only those of
    /// the smaller part are visited.
    fn briggs_score(&mut self, [large, small]: [Membership; 2], class: &Class) -> u32 {
        let edges = &mut self.groups.edges;
        let unshifted = Test::Briggs(class.alignment().advanced_by(large.offset));
        let inner = edges.share(unshifted, small.group, edges.between(large.group, small.group));
        let outer = edges.score(large.group, unshifted) - inner;
        let test = Test::Briggs(class.alignment());
        let others = edges.of(small.group).filter(|&(other, _)| other != large.group);
        let added = others.map(|(other, conflicts)| {
            let counted = edges.between(large.group, other).shifted(large.offset);
            let joint = counted.union(conflicts.shifted(small.offset));
            edges.share(test, other, joint) - edges.share(test, other, counted)
        });
        outer + added.sum::<u32>()
    }
}
