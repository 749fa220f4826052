//! Decides which intervals are in which registers at the start of a block.
//!
//! A split at a block boundary costs nothing on an edge whose two ends agree, so a block goes on
//! from its predecessors rather than from the block before it. At a loop header, splits that the
//! loop would need are made before it.

use std::cmp::Reverse;

use super::scan::Scan;
use crate::shared::analysis::NextUses;
use crate::{Block, Inst, Obstacle, Origin, Reg, RegSet, Word};

/// A word that is live into a join, as the predecessors scanned so far deliver it.
struct Arrival {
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
        let live_in = self.facts.liveness.live_in(block);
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
                    if self.facts.liveness.residency().enters(block, word) {
                        self.activate(word, reg);
                    }
                }
            }
            _ => return self.enter_join(block),
        }
        Ok(())
    }

    fn enter_join(&mut self, block: Block) -> Result<(), Obstacle> {
        let mut arrivals = self.arrivals(block);
        let latch = self.problem.predecessors(block).last().copied().filter(|&last| last >= block);
        arrivals.retain(|arrival| !self.stays_outside(arrival, block, latch.is_some()));
        arrivals.sort_by_key(|arrival| self.next_use[arrival.word.index()]);
        let mut wanted = match latch {
            _ if !self.tier.may_spill => vec![true; arrivals.len()],
            Some(latch) => self.wanted_in_loop(&arrivals, block, latch),
            None => arrivals.iter().map(|arrival| self.is_wanted_at_join(arrival, block)).collect(),
        };
        wanted
            .iter_mut()
            .filter(|is| **is)
            .skip(self.tier.allowed.len())
            .for_each(|is| *is = false);

        let mut kept = Vec::new();
        for (arrival, is_wanted) in arrivals.into_iter().zip(wanted) {
            if is_wanted {
                kept.push(arrival);
            } else {
                self.spill(arrival.word, self.problem.first_inst(block))?;
            }
        }
        // Where two words arrive in one register, the one that saves more copies keeps it.
        kept.sort_by_key(|arrival| {
            let is_phi = self.problem.origin(arrival.word) == Origin::Phi(block);
            (arrival.is_disputed, Reverse(arrival.present), is_phi)
        });
        kept.retain(|arrival| {
            let free = self.tier.allowed - self.active;
            let reg = arrival.register.filter(|&reg| free.contains(reg));
            reg.map(|reg| self.activate(arrival.word, reg)).is_none()
        });
        for Arrival { word, .. } in kept {
            let reg = self.claims.choose(&[word], self.tier.allowed - self.active, RegSet::EMPTY);
            self.activate(word, reg.expect("no more words are kept than there are registers"));
        }
        Ok(())
    }

    fn arrivals(&mut self, block: Block) -> Vec<Arrival> {
        let (problem, liveness) = (self.problem, &self.facts.liveness);
        let arrival =
            |&word| Arrival { word, register: None, is_disputed: false, present: 0, absent: 0 };
        let mut arrivals: Vec<_> = liveness.live_in(block).iter().map(arrival).collect();
        for &predecessor in problem.earlier_predecessors(block) {
            // No word is active now, so `home` is free to describe the predecessor.
            let exit = self.rewriter.exit_of(predecessor);
            exit.clone().for_each(|(word, reg)| self.home[word.index()] = Some(reg));
            for arrival in &mut arrivals {
                let source = liveness.across(predecessor, arrival.word);
                if !problem.is_variable(source) {
                    arrival.present += 1;
                } else if let Some(reg) = self.home[source.index()] {
                    arrival.present += 1;
                    arrival.is_disputed |= *arrival.register.get_or_insert(reg) != reg;
                    if self.claims.hint(&[arrival.word]) == Some(reg) {
                        arrival.register = Some(reg);
                    }
                } else {
                    arrival.absent += 1;
                }
            }
            exit.for_each(|(word, _)| self.home[word.index()] = None);
        }
        arrivals
    }

    /// Leaves a word in a register outside the tier, if no edge will have to put it there against
    /// the rules. Returns whether it did.
    fn stays_outside(&mut self, arrival: &Arrival, block: Block, is_loop: bool) -> bool {
        let (word, Some(reg)) = (arrival.word, arrival.register) else { return false };
        if self.tier.allowed.contains(reg) || self.active.contains(reg) {
            return false;
        }
        let is_undisturbed = || self.facts.intervals.fixed(reg, 0).iter().all(|r| r.word == word);
        let is_phi = self.problem.origin(word) == Origin::Phi(block);
        let is_always_there = !is_phi && (!is_loop || is_undisturbed());
        let stays = !arrival.is_disputed
            && arrival.absent == 0
            && (is_always_there || self.editable().contains(reg));
        if stays {
            self.activate(word, reg);
        }
        stays
    }

    /// A word that some edges would have to fill is left in memory, unless it is needed at once or,
    /// being a phi, would cost more stores there.
    fn is_wanted_at_join(&self, arrival: &Arrival, block: Block) -> bool {
        let is_phi = self.problem.origin(arrival.word) == Origin::Phi(block);
        let is_read_here = self.next_use[arrival.word.index()] <= self.problem.terminator(block).0;
        arrival.absent == 0
            || (is_read_here && arrival.absent <= arrival.present)
            || (is_phi && arrival.absent < arrival.present)
    }

    /// The words that the loop reads get registers. Those that only pass through it keep theirs as
    /// far as the loop's pressure leaves room. `arrivals` is sorted by next use.
    fn wanted_in_loop(&self, arrivals: &[Arrival], header: Block, latch: Block) -> Vec<bool> {
        let (first, last) = (self.problem.first_inst(header), self.problem.terminator(latch));
        let is_read = |a: &Arrival| self.next_use[a.word.index()] - first.0 < NextUses::LOOP_EXIT;
        let passing = arrivals.iter().filter(|arrival| !is_read(arrival)).count();
        let pressures = (first.0..=last.0).map(|n| self.facts.liveness.pressure(Inst(n)));
        let own_pressure = pressures.max().unwrap_or(0).saturating_sub(passing);
        let fits = own_pressure <= self.tier.allowed.len();
        let mut room = self.tier.allowed.len().saturating_sub(own_pressure);
        let is_wanted = |arrival: &Arrival| {
            if is_read(arrival) {
                return fits || self.is_wanted_at_join(arrival, header);
            }
            let stays = arrival.absent == 0 && room > 0;
            room -= usize::from(stays);
            stays
        };
        arrivals.iter().map(is_wanted).collect()
    }
}
