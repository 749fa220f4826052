//! Conservative coalescing: joins the ends of a move only if the graph stays as easy to simplify.
//!
//! As in George and Appel's paper, George's test is for a node and a register, and Briggs's for two
//! nodes. George's would also let a node that is later spilled take others with it.

use super::class::{Class, Conflicts, MAX_SPAN};
use super::groups::{GroupState, Neighbours, Seat};
use super::simplify::{MoveState, Simplifier};
use crate::Reg;

/// A neighbour of two groups that might be merged, and its conflicts with each of them.
type JointNeighbour = (usize, [Conflicts; 2]);

enum Attempt {
    /// The move has been coalesced, or never can be.
    Settled,
    /// See [`MoveState::Waiting`].
    Unsafe(u32),
}

impl Simplifier<'_> {
    pub fn try_to_coalesce(&mut self, copy: usize) {
        let [a, b] = self.graph.moves[copy].ends.map(|end| self.groups.seat(end));
        let attempt = match (self.groups[a.group].state, self.groups[b.group].state) {
            (GroupState::InGraph, GroupState::InGraph) if a.group != b.group => {
                self.try_to_merge(a, b)
            }
            (GroupState::InGraph, GroupState::Precoloured(base)) => {
                self.try_to_fix(a, base.plus(b.offset))
            }
            (GroupState::Precoloured(base), GroupState::InGraph) => {
                self.try_to_fix(b, base.plus(a.offset))
            }
            _ => Attempt::Settled,
        };
        match attempt {
            Attempt::Unsafe(excess) => self.move_states[copy] = MoveState::Waiting(excess),
            Attempt::Settled => {
                let [a, b] = self.graph.moves[copy].ends.map(|end| self.groups.seat(end).group);
                if a == b {
                    self.groups[a].spill_cost -= self.graph.moves[copy].shared_cost;
                }
                self.settle(copy);
            }
        }
    }

    /// George's test against a register: no significant neighbour may lose a base.
    fn try_to_fix(&mut self, seat: Seat, reg: Reg) -> Attempt {
        let bases = self.groups[seat.group].class.bases();
        let base = reg.0.checked_sub(seat.offset as u8).map(Reg);
        let Some(base) = base.filter(|&base| bases.contains(base)) else { return Attempt::Settled };
        let neighbours = self.groups.neighbours(self.graph, seat.group);
        let is_harmed = |&&(other, conflicts): &&(usize, Conflicts)| {
            let other = &self.groups[other];
            other.is_significant() && !(other.class.bases() & conflicts.around(base)).is_empty()
        };
        match neighbours.iter().filter(is_harmed).count() {
            0 => {
                self.precolour(seat.group, base);
                Attempt::Settled
            }
            harmed => Attempt::Unsafe(harmed as u32),
        }
    }

    fn try_to_merge(&mut self, a: Seat, b: Seat) -> Attempt {
        // Each group's offset in the merged one, which lines up the two vregs.
        let meeting = a.offset.max(b.offset);
        let parts = [a, b].map(|end| Seat { offset: meeting - end.offset, ..end });
        let class = Class::joined(parts.map(|part| (&self.groups[part.group].class, part.offset)));
        let is_too_wide = |part: &Seat| part.offset + self.groups[part.group].span > MAX_SPAN;
        if class.size() == 0 || parts.iter().any(is_too_wide) {
            return Attempt::Settled;
        }
        let lists = parts.map(|part| self.groups.neighbours(self.graph, part.group));
        let distance = a.offset as isize - b.offset as isize;
        if lists[0]
            .iter()
            .any(|&(other, conflicts)| other == b.group && conflicts.contains(distance))
        {
            return Attempt::Settled;
        }
        let shared = line_up(parts, &lists);
        match self.briggs_excess(&class, &shared) {
            0 => {
                self.merge(parts, class, &shared);
                Attempt::Settled
            }
            excess => Attempt::Unsafe(excess),
        }
    }

    /// By how much Briggs's test fails: the significant neighbours must leave the merged group a base.
    fn briggs_excess(&self, class: &Class, shared: &[JointNeighbour]) -> u32 {
        let significant = shared.iter().filter(|(other, _)| self.groups[*other].is_significant());
        let blocked = significant
            .map(|&(other, [a, b])| class.blocked_by(&self.groups[other].class, a.union(b)));
        (blocked.sum::<u32>() + 1).saturating_sub(class.size())
    }

    fn merge(&mut self, parts: [Seat; 2], class: Class, shared: &[JointNeighbour]) {
        let mut relieved = Vec::new();
        let (group, before) = (parts[0].group, parts.map(|part| self.groups[part.group].class));
        // The classes as they would be if they started where the merged group does.
        let before = [0, 1].map(|side| before[side].preceded_by(parts[side].offset));
        self.groups.merge(self.graph, parts, class);
        self.groups[group].degree = 0;
        for &(other, [a, b]) in shared {
            let own = self.groups[other].class;
            let blocked = |class, conflicts: Conflicts| own.blocked_by(class, conflicts.reversed());
            if self.groups[other].is_significant() {
                relieved.push(other);
            }
            self.groups[other].degree += blocked(&class, a.union(b));
            self.groups[other].degree -= blocked(&before[0], a) + blocked(&before[1], b);
            self.groups[group].degree += class.blocked_by(&own, a.union(b));
        }
        relieved.into_iter().for_each(|other| self.notice_relief(other, true));
        self.advance_moves(group, u32::MAX);
    }
}

/// The neighbours of either part, with their conflicts measured from the start of the merged group.
fn line_up(parts: [Seat; 2], lists: &[Neighbours; 2]) -> Vec<JointNeighbour> {
    let mut shared = Vec::with_capacity(lists[0].len() + lists[1].len());
    for side in 0..2 {
        for &(other, conflicts) in
            lists[side].iter().filter(|entry| entry.0 != parts[1 - side].group)
        {
            let mut both = [Conflicts::default(); 2];
            both[side] = conflicts.shifted(parts[side].offset);
            shared.push((other, both));
        }
    }
    shared.sort_by_key(|entry| entry.0);
    shared.dedup_by(|second, first| {
        let is_same = second.0 == first.0;
        if is_same {
            first.1[1] = second.1[1];
        }
        is_same
    });
    shared
}
