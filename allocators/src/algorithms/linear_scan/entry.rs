//! Decides which intervals are in which registers at the start of a block.
//!
//! A split at a block boundary costs nothing on an edge whose two ends agree, so a block goes on
//! from its predecessors rather than from the block before it. At a loop header, splits that the
//! loop would need are made before it.
//!
//! Before: the earlier predecessors have been scanned. After: each word that is live into the block
//! is active in one register or is in memory. Any such state is correct, since the rewriter
//! resolves the edges, so all that follows is about cost.

use std::cmp::Reverse;

use super::scan::Scan;
use crate::shared::analysis::NextUses;
use crate::{Block, Obstacle, Origin, Reg, RegSet, Word};

/// A word that is live into a join, as the predecessors scanned so far deliver it.
struct LiveIn {
    word: Word,
    /// Its register in one of them.
    register: Option<Reg>,
    /// Whether any has it in another register.
    is_disputed: bool,
    /// How many have it in a register, or can make it there without a fill.
    present: usize,
    /// How many have it in memory.
    absent: usize,
}

impl Scan<'_> {
    pub fn enter(&mut self, block: Block) -> Result<(), Obstacle> {
        let problem = self.problem;
        self.active.iter().for_each(|reg| self.deactivate(reg));
        let predecessors = problem.predecessors(block);
        if !matches!(predecessors, [only] if only.index() + 1 == block.index()) {
            self.content.fill(Word::UNDEFINED);
            self.constants = RegSet::EMPTY;
        }
        let live_in = self.liveness.live_in(block);
        match *predecessors {
            [] => {
                for &word in live_in {
                    if let Origin::Preload(reg) = problem.origin(word) {
                        self.activate(word, reg);
                    }
                }
            }
            [only] => {
                for (word, reg) in self.rewriter.exit_of(only).collect::<Vec<_>>() {
                    self.write(reg, word);
                    if self.liveness.residency().enters(block, word) {
                        self.activate(word, reg);
                    }
                }
            }
            _ => return self.enter_join(block),
        }
        Ok(())
    }

    fn enter_join(&mut self, block: Block) -> Result<(), Obstacle> {
        let mut live_ins = self.live_ins(block);
        let latch = self.problem.last_latch(block);
        live_ins.retain(|live_in| !self.stays_outside(live_in, block, latch.is_some()));
        live_ins.sort_by_key(|live_in| self.next_use[live_in.word.index()]);
        let mut wanted = match latch {
            _ if !self.tier.may_spill => vec![true; live_ins.len()],
            Some(latch) => self.wanted_in_loop(&live_ins, block, latch),
            None => live_ins.iter().map(|live_in| self.is_wanted_at_join(live_in, block)).collect(),
        };
        // If too many are wanted, those that are read soonest stay.
        wanted
            .iter_mut()
            .filter(|is| **is)
            .skip(self.tier.allowed.len())
            .for_each(|is| *is = false);

        let mut kept = Vec::new();
        for (live_in, is_wanted) in live_ins.into_iter().zip(wanted) {
            if is_wanted {
                kept.push(live_in);
            } else {
                self.spill(live_in.word, self.problem.first_inst(block))?;
                log::trace!(
                    "{block}: {} enters in memory, where {} of {} earlier edges have it{}",
                    live_in.word,
                    live_in.absent,
                    live_in.absent + live_in.present,
                    if latch.is_some() { ", to leave the loop room" } else { "" },
                );
            }
        }
        // Where two words arrive in one register, the one that saves more copies keeps it.
        kept.sort_by_key(|live_in| {
            let is_phi = self.problem.origin(live_in.word) == Origin::Phi(block);
            (live_in.is_disputed, Reverse(live_in.present), is_phi)
        });
        kept.retain(|live_in| {
            let free = self.tier.allowed - self.active;
            let reg = live_in.register.filter(|&reg| free.contains(reg));
            reg.map(|reg| self.activate(live_in.word, reg)).is_none()
        });
        for LiveIn { word, .. } in kept {
            let reg = self.claims.choose(&[word], self.tier.allowed - self.active, RegSet::EMPTY);
            let reg = reg.expect("no more words are kept than there are registers");
            log::trace!("{block}: {word} enters in {reg}, as no edge has it in a free register");
            self.activate(word, reg);
        }
        Ok(())
    }

    fn live_ins(&mut self, block: Block) -> Vec<LiveIn> {
        let (problem, liveness) = (self.problem, self.liveness);
        let live_in =
            |&word| LiveIn { word, register: None, is_disputed: false, present: 0, absent: 0 };
        let mut live_ins: Vec<_> = liveness.live_in(block).iter().map(live_in).collect();
        for &predecessor in problem.earlier_predecessors(block) {
            // No word is active now, so `active_in` is free to describe the predecessor.
            let exit = self.rewriter.exit_of(predecessor);
            exit.clone().for_each(|(word, reg)| self.active_in[word.index()] = Some(reg));
            for live_in in &mut live_ins {
                let source = liveness.across(predecessor, live_in.word);
                if !problem.is_variable(source) {
                    live_in.present += 1;
                } else if let Some(reg) = self.active_in[source.index()] {
                    live_in.present += 1;
                    live_in.is_disputed |= *live_in.register.get_or_insert(reg) != reg;
                    if self.claims.hint(&[live_in.word]) == Some(reg) {
                        live_in.register = Some(reg);
                    }
                } else {
                    live_in.absent += 1;
                }
            }
            exit.for_each(|(word, _)| self.active_in[word.index()] = None);
        }
        live_ins
    }

    /// Leaves a word in a register outside the tier, if no edge will have to put it there against
    /// the rules. Returns whether it did.
    fn stays_outside(&mut self, live_in: &LiveIn, block: Block, is_loop: bool) -> bool {
        let (word, Some(reg)) = (live_in.word, live_in.register) else { return false };
        if self.tier.allowed.contains(reg) || self.active.contains(reg) {
            return false;
        }
        let is_undisturbed =
            || self.analyses.intervals.fixed(reg, 0).iter().all(|r| r.word == word);
        let is_phi = self.problem.origin(word) == Origin::Phi(block);
        let is_always_there = !is_phi && (!is_loop || is_undisturbed());
        let stays = !live_in.is_disputed
            && live_in.absent == 0
            && (is_always_there || self.editable().contains(reg));
        if stays {
            self.activate(word, reg);
        }
        stays
    }

    /// A word that some edges would have to fill is left in memory, unless it is needed at once or,
    /// being a phi, would cost more stores there.
    fn is_wanted_at_join(&self, live_in: &LiveIn, block: Block) -> bool {
        let is_phi = self.problem.origin(live_in.word) == Origin::Phi(block);
        let is_read_here = self.next_use[live_in.word.index()] <= self.problem.terminator(block).0;
        live_in.absent == 0
            || (is_read_here && live_in.absent <= live_in.present)
            || (is_phi && live_in.absent < live_in.present)
    }

    /// The words that the loop reads get registers. Those that only pass through it keep theirs as
    /// far as the loop's pressure leaves room. `live_ins` is sorted by next use.
    ///
    /// In 8 registers, a loop that needs 6 for itself lets two words pass through. A third would be
    /// evicted inside the loop and filled on the back edge, on every trip, without ever being read.
    fn wanted_in_loop(&self, live_ins: &[LiveIn], header: Block, latch: Block) -> Vec<bool> {
        let first = self.problem.first_inst(header);
        let is_read = |a: &LiveIn| self.next_use[a.word.index()] - first.0 < NextUses::LOOP_EXIT;
        let passing = live_ins.iter().filter(|live_in| !is_read(live_in)).count();
        let own_pressure =
            self.liveness.loop_pressure(self.problem, header, latch).saturating_sub(passing);
        let fits = own_pressure <= self.tier.allowed.len();
        let mut room = self.tier.allowed.len().saturating_sub(own_pressure);
        let is_wanted = |live_in: &LiveIn| {
            if is_read(live_in) {
                return fits || self.is_wanted_at_join(live_in, header);
            }
            let stays = live_in.absent == 0 && room > 0;
            room -= usize::from(stays);
            stays
        };
        live_ins.iter().map(is_wanted).collect()
    }
}
