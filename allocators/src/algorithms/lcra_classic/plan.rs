//! The spills and copies decided so far, and the code that carries them out.
//!
//! Each round rewrites the lowered code afresh. After: no statement names a spilled node. It names a
//! temporary instead, which is loaded just before it or stored just after, and so crosses no edge.
//! Mesa edits its code in place, round after round; ordering temporaries by the age of their spill
//! gives the same code and the same order for first fit.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::code::{Access, Node, NodeCode, Op, Statement, WordMask, offsets, span};
use crate::shared::lists::reset;
use crate::{Edit, Reg, RegSet, Slot};

/// How an access reaches its node. A repair only ever moves it down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Route {
    /// Mesa's way: the node's own registers or, if it is spilled, a temporary. All of a statement's
    /// reads of the node share one, filled from the node's first word on.
    Direct,
    /// A temporary of its own, with just the words that it names.
    Private,
    /// The same, at this register. All the accesses of an instruction are pinned together.
    Pinned(Reg),
}

#[derive(Clone, Copy, Debug)]
struct Spilled {
    slot: Slot,
    /// How many nodes were spilled before it.
    rank: u32,
    /// The strictest alignment of its operands, up to that of the widest fill.
    align: u8,
}

/// The decisions of the rounds so far, about the nodes and accesses of the lowered code.
#[derive(Debug, Default)]
pub(super) struct SpillPlan {
    pub routes: Vec<Route>,
    spilled: Vec<Option<Spilled>>,
    spill_count: u32,
    slot_count: usize,
}

impl SpillPlan {
    pub fn reset(&mut self, code: &NodeCode) {
        reset(&mut self.routes, code.accesses.len(), Route::Direct);
        reset(&mut self.spilled, code.node_count(), None);
        (self.spill_count, self.slot_count) = (0, 0);
    }

    pub fn is_spilled(&self, node: Node) -> bool {
        self.spilled[node.index()].is_some()
    }

    /// Gives `node` slots of its own, and says whether memory had room for them.
    pub fn spill(&mut self, code: &NodeCode, node: Node) -> bool {
        debug_assert!(!self.is_spilled(node), "a spilled node has no constraints left to fail");
        let accesses = code.accesses.iter().filter(|access| access.node == node);
        let align = accesses.clone().map(|access| access.align).max().unwrap_or(1);
        let align = align.min(Edit::MAX_WORDS as u8);
        // A machine that aligns a vector's registers also limits where its accesses may lie.
        if align > 1 {
            self.slot_count = self.slot_count.next_multiple_of(Edit::MAX_WORDS);
        }
        let slot = Slot(self.slot_count as u32);
        self.spilled[node.index()] = Some(Spilled { slot, rank: self.spill_count, align });
        self.spill_count += 1;
        self.slot_count += accesses.map(Access::end).max().unwrap_or(0);
        self.slot_count <= Slot::LIMIT
    }

    fn needs_temporary(&self, code: &NodeCode, access: usize) -> bool {
        self.routes[access] != Route::Direct || self.is_spilled(code.accesses[access].node)
    }

    /// When Mesa would have made a temporary for `node`. Copies precede all spills.
    fn age(&self, node: Node) -> Option<u32> {
        self.spilled[node.index()].map(|spilled| spilled.rank)
    }
}

/// Words that pass between a node and a temporary, just before or after a statement.
#[derive(Clone, Copy)]
struct TemporaryTransfer {
    node: Node,
    temporary: Node,
    /// The node's offset at which the temporary starts.
    shift: usize,
    /// The temporary's words.
    mask: WordMask,
    /// The alignment of the temporary's registers where several words pass at once.
    align: u8,
}

type TemporaryTransfers = SmallVec<[TemporaryTransfer; 4]>;

/// The lowered code with a plan carried out. Temporaries are numbered after the lowered nodes.
#[derive(Debug, Default)]
pub(super) struct Rewritten {
    pub code: NodeCode,
    first_temporary: usize,
    /// For each temporary, the lowered statement that it serves.
    owners: Vec<usize>,
    temporaries_by_age: Vec<(Option<u32>, Node)>,
}

impl Rewritten {
    pub fn rewrite(&mut self, lowered: &NodeCode, plan: &SpillPlan) {
        self.code.clear();
        self.code.values.extend_from_slice(&lowered.values);
        self.first_temporary = lowered.node_count();
        self.owners.clear();
        self.temporaries_by_age.clear();
        for block in lowered.blocks() {
            for index in block {
                let statement = &lowered.statements[index];
                if !statement.range().any(|access| plan.needs_temporary(lowered, access)) {
                    self.code.push(
                        statement.op,
                        lowered.reads(statement),
                        lowered.writes(statement),
                    );
                } else if statement.op != Op::Undefined {
                    self.reroute(lowered, plan, statement);
                    self.owners.resize(self.temporaries_by_age.len(), index);
                }
            }
            self.code.end_block();
        }
        self.temporaries_by_age.sort_unstable();
    }

    /// All nodes, in the order in which they are given registers.
    pub fn order(&self) -> impl Iterator<Item = Node> {
        let temporaries = self.temporaries_by_age.iter().map(|&(_, node)| node);
        (0..self.first_temporary).map(Node::new).chain(temporaries)
    }

    /// The lowered statement that `node` serves, if it is a temporary.
    pub fn owner(&self, node: Node) -> Option<usize> {
        node.index().checked_sub(self.first_temporary).map(|index| self.owners[index])
    }

    fn add_temporary(&mut self, plan: &SpillPlan, node: Node) -> Node {
        let temporary = self.code.add_node(self.code.values[node.index()]);
        self.temporaries_by_age.push((plan.age(node), temporary));
        temporary
    }

    /// Emits `statement` on temporaries, between their loads and stores. Those of the latest spill
    /// stand closest to it.
    fn reroute(&mut self, lowered: &NodeCode, plan: &SpillPlan, statement: &Statement) {
        let mut accesses = SmallVec::<[Access; 8]>::from_slice(lowered.accesses(statement));
        let (mut loads, mut stores) = (TemporaryTransfers::new(), TemporaryTransfers::new());
        let mut shared = TemporaryTransfers::new();
        let mut loaded = RegSet::EMPTY;
        for (position, index) in statement.range().enumerate() {
            if !plan.needs_temporary(lowered, index) {
                continue;
            }
            let (mut access, route) = (accesses[position], plan.routes[index]);
            let (node, is_read) = (access.node, position < statement.read_count());
            if is_read && route == Route::Direct {
                accesses[position].node = self.share_fill(plan, &mut shared, &access);
                continue;
            }
            let temporary = match access.tied {
                Some(read) => accesses[usize::from(read)].node,
                None => self.add_temporary(plan, node),
            };
            let shift = access.offset();
            access = Access { node: temporary, start: 0, mask: access.mask >> shift, ..access };
            if let Route::Pinned(reg) = route {
                access.fixed = Some(reg);
                if is_read {
                    access.mask = claim(&mut loaded, reg, access.mask);
                }
            }
            let transfers = if is_read { &mut loads } else { &mut stores };
            transfers.push(TemporaryTransfer {
                node,
                temporary,
                shift,
                mask: access.mask,
                align: 1,
            });
            accesses[position] = access;
        }
        loads.extend(shared);
        loads.sort_by_key(|load| plan.age(load.node));
        stores.sort_by_key(|store| Reverse(plan.age(store.node)));
        loads.iter().for_each(|load| self.transfer(plan, load, true));
        let (reads, writes) = accesses.split_at(statement.read_count());
        self.code.push(statement.op, reads, writes);
        stores.iter().for_each(|store| self.transfer(plan, store, false));
    }

    /// The temporary for a direct read of a spilled node, whose fill now covers that read.
    fn share_fill(
        &mut self,
        plan: &SpillPlan,
        fills: &mut TemporaryTransfers,
        read: &Access,
    ) -> Node {
        let index = fills.iter().position(|fill| fill.node == read.node).unwrap_or_else(|| {
            let temporary = self.add_temporary(plan, read.node);
            let align = plan.spilled[read.node.index()].map_or(1, |spilled| spilled.align);
            fills.push(TemporaryTransfer { node: read.node, temporary, shift: 0, mask: 0, align });
            fills.len() - 1
        });
        for offset in offsets(read.mask) {
            let before = offset % Edit::MAX_WORDS;
            fills[index].mask |= span(offset - before, before + 1);
        }
        fills[index].temporary
    }

    fn transfer(&mut self, plan: &SpillPlan, transfer: &TemporaryTransfer, is_load: bool) {
        let TemporaryTransfer { node, temporary, shift, mut mask, align } = *transfer;
        let spilled = plan.spilled[node.index()];
        let most_words = if spilled.is_some() { Edit::MAX_WORDS } else { 1 };
        while mask != 0 {
            let offset = mask.trailing_zeros() as usize;
            let width = most_words.min((mask >> offset).trailing_ones() as usize);
            let align = if width > 1 { align } else { 1 };
            let near = [Access { align, ..Access::new(temporary, offset, width) }];
            let far = [Access::new(node, shift + offset, width)];
            match (spilled.map(|spilled| spilled.slot.plus(shift + offset)), is_load) {
                (Some(slot), true) => self.code.push(Op::Fill(slot), &[], &near),
                (Some(slot), false) => self.code.push(Op::Spill(slot), &near, &[]),
                (None, true) => self.code.push(Op::Move, &far, &near),
                (None, false) => self.code.push(Op::Move, &near, &far),
            }
            mask &= !span(offset, width);
        }
    }
}

/// The part of `mask`, from `base` on, that no earlier source loads. Pinned sources overlap only
/// where they want the same word.
fn claim(loaded: &mut RegSet, base: Reg, mask: WordMask) -> WordMask {
    let mut claimed = 0;
    for offset in offsets(mask) {
        claimed |= WordMask::from(!loaded.contains(base.plus(offset))) << offset;
        loaded.insert(base.plus(offset));
    }
    claimed
}
