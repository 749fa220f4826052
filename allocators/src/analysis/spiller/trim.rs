//! Ends each residency at its last useful access.
//!
//! The walk offers a block every word that happens to be in a register. A word that is evicted
//! before it is read gains nothing from that, and an edge may even have filled it in vain. This is
//! liveness over again, for registers instead of words.

use super::{Access, Spiller};
use crate::analysis::Liveness;
use crate::analysis::liveness::is_variable;
use crate::lists::reset;
use crate::{Block, Origin, Problem};

/// An edge finds the word in no register.
const ABSENT: u32 = u32::MAX;

#[derive(Clone, Debug, Default)]
pub(super) struct Buffers {
    /// For each offered word and each predecessor of its block, its index among all exits.
    links: Vec<u32>,
    /// By block: where its links start.
    first_link: Vec<usize>,
    /// Beside the exits: whether an edge reads the word from that register.
    exit_needed: Vec<bool>,
    /// Beside the offered words.
    stored_at_once: Vec<bool>,
    pending: Vec<(Block, usize)>,
}

impl Spiller {
    pub(super) fn trim(&mut self, problem: &Problem, liveness: &Liveness) {
        self.link_entries_to_exits(problem, liveness);
        reset(&mut self.trimming.exit_needed, self.exits.items().len(), false);
        reset(&mut self.trimming.stored_at_once, self.needed.len(), false);
        for block in problem.blocks().rev() {
            self.propagate_block(problem, block);
        }
        for block in problem.blocks().filter(|&block| !problem.phis(block).is_empty()) {
            self.keep_phis_to_store(problem, liveness, block);
        }
        for exit in 0..self.exits.items().len() {
            if !self.trimming.exit_needed[exit] {
                self.release(problem, self.exits.items()[exit]);
            }
        }
        self.entries.clear();
        self.stored_phis.clear();
        for block in problem.blocks() {
            let kept = self.offered.range(block.index()).filter(|&entry| self.needed[entry]);
            self.entries.close_with(kept.map(|entry| {
                self.stored_phis.push(self.trimming.stored_at_once[entry]);
                self.offered.items()[entry]
            }));
        }
    }

    fn link_entries_to_exits(&mut self, problem: &Problem, liveness: &Liveness) {
        let Buffers { links, first_link, .. } = &mut self.trimming;
        links.clear();
        first_link.clear();
        for block in problem.blocks() {
            first_link.push(links.len());
            for &predecessor in problem.predecessors(block) {
                let exits = self.exits.range(predecessor.index());
                for (exit, resident) in exits.clone().zip(self.exits.get(predecessor.index())) {
                    self.number[resident.word.index()] = exit as u32;
                }
                let (across, numbers, all) =
                    (liveness.edge(predecessor), &self.number[..], self.exits.items());
                links.extend(self.offered.get(block.index()).iter().map(|&word| {
                    let source = across(word);
                    let exit =
                        numbers.get(source.index()).map_or(usize::MAX, |&exit| exit as usize);
                    let is_there = exits.contains(&exit) && all[exit].word == source;
                    if is_there { exit as u32 } else { ABSENT }
                }));
            }
        }
    }

    /// The exit in which predecessor number `edge` of `block` leaves the word of `entry`.
    #[inline]
    fn link(&self, block: Block, entry: usize, edge: usize) -> u32 {
        let offered = self.offered.range(block.index());
        self.trimming.links
            [self.trimming.first_link[block.index()] + edge * offered.len() + entry - offered.start]
    }

    /// Passes the needs of `block` to its predecessors. Going backwards, that is all there is to do,
    /// except behind a back edge.
    fn propagate_block(&mut self, problem: &Problem, block: Block) {
        let offered = self.offered.range(block.index());
        if problem.predecessors(block).last().is_some_and(|&last| last >= block) {
            for entry in offered {
                if self.needed[entry] {
                    self.propagate_need(problem, block, entry);
                }
            }
            return;
        }
        let Buffers { links, first_link, exit_needed, .. } = &mut self.trimming;
        let (earlier_needed, needed) = self.needed.split_at_mut(offered.start);
        for edge in 0..problem.predecessors(block).len() {
            let links = &links[first_link[block.index()] + edge * offered.len()..][..offered.len()];
            for (&exit, _) in
                links.iter().zip(&*needed).filter(|&(&exit, &needed)| needed && exit != ABSENT)
            {
                exit_needed[exit as usize] = true;
                if let Access::Entry(earlier) = self.exits.items()[exit as usize].last_access {
                    earlier_needed[earlier as usize] = true;
                }
            }
        }
    }

    /// Follows a needed entry back to the accesses that last touched its register.
    #[inline]
    fn propagate_need(&mut self, problem: &Problem, block: Block, entry: usize) {
        let mut next = Some((block, entry));
        while let Some((block, entry)) = next {
            for (edge, &predecessor) in problem.predecessors(block).iter().enumerate() {
                let exit = self.link(block, entry, edge) as usize;
                let Some(needed) = self.trimming.exit_needed.get_mut(exit) else { continue };
                *needed = true;
                if let Access::Entry(earlier) = self.exits.items()[exit].last_access
                    && !std::mem::replace(&mut self.needed[earlier as usize], true)
                {
                    self.trimming.pending.push((predecessor, earlier as usize));
                }
            }
            next = self.trimming.pending.pop();
        }
    }

    /// A phi that is evicted unread can live in memory from the start, at the price of a store on
    /// each edge whose source has no slot yet. Where that is dearer than one store after the join,
    /// the phi keeps its register until then.
    fn keep_phis_to_store(&mut self, problem: &Problem, liveness: &Liveness, block: Block) {
        for entry in self.offered.range(block.index()) {
            let word = self.offered.items()[entry];
            if self.needed[entry] || problem.origin(word) != Origin::Phi(block) {
                continue;
            }
            let (mut stores, mut fills) = (0, 0);
            for (edge, &predecessor) in problem.predecessors(block).iter().enumerate() {
                let source = liveness.across(predecessor, word);
                stores +=
                    usize::from(source.is_defined() && !self.in_memory.contains(source.index()));
                fills += usize::from(
                    is_variable(problem, source) && self.link(block, entry, edge) == ABSENT,
                );
            }
            self.in_memory.insert(word.index());
            if stores > 1 + fills {
                (self.trimming.stored_at_once[entry], self.needed[entry]) = (true, true);
                self.propagate_need(problem, block, entry);
            }
        }
    }
}
