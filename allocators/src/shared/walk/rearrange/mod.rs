//! Rearranges the registers for an instruction whose operands are not simply in place.
//!
//! Before: a source word can be in any register or in none. After: the edits are emitted, each
//! operand has registers that meet its constraints, and every word that stays resident is in a
//! register that the instruction spares.
//!
//! Constrained operands are placed first. Whatever stands in their way moves aside, all in one
//! parallel copy. If no placement leaves room for that, one more word is evicted, so there are at
//! most as many rounds as registers.

mod requirements;

use requirements::{Constrained, Requirements, Survivors};
use smallvec::SmallVec;

use super::{Plan, Task, Walker};
use crate::shared::edits::Source;
use crate::shared::placement::{Placement, SearchLimit};
use crate::{Edit, Inst, Obstacle, OperandId, Problem, Reg, RegSet, Slot, Word};

const HAS_ROOM: &str = "the placement was accepted only with room for the scalars and survivors";

impl Walker {
    pub(super) fn rearrange<P: Plan>(
        &mut self,
        task: &Task<'_, P>,
        inst: Inst,
    ) -> Result<(), Obstacle> {
        let problem = task.problem;
        let mut required = Requirements::new(task, inst);
        // Leftovers that are read count as occupied from here on, so that no load overwrites them.
        let mut read = RegSet::EMPTY;
        for (_, _, word) in source_words(problem, inst) {
            self.file.claim(word).into_iter().for_each(|reg| read.insert(reg));
        }
        for source in required.scalar_sources.clone() {
            let word = problem.operand_words(source)[0];
            if word.is_defined() && self.file.find(word).is_none() && !required.is_gathered(word) {
                match self.load(task, inst, source, read, required.planned()) {
                    Ok(reg) => read.insert(reg),
                    // Only the other sources can make room, by leaving for their own registers.
                    Err(_) => required.leave_to_search(source),
                }
            }
        }
        required.surviving = self.file.occupied();
        for (source, component, word) in source_words(problem, inst) {
            if task.residency.wide_released(source) >> component & 1 != 0
                && let Some(reg) = self.file.find(word)
            {
                required.surviving.remove(reg);
            }
        }
        let (placement, survivors) = loop {
            if let Some(found) = required.place(&self.file, SearchLimit::Brief) {
                break found;
            }
            let victim = match self.choose_victim(task, required.surviving, inst) {
                Ok(victim) => victim,
                // Nothing is left to evict, and a tier that may spill is usually the last chance.
                Err(obstacle) if task.tier.may_spill => {
                    break required.place(&self.file, SearchLimit::Thorough).ok_or(obstacle)?;
                }
                Err(obstacle) => return Err(obstacle),
            };
            required.surviving.remove(victim);
            // A victim that is a source keeps its register until it has been read.
            if !read.contains(victim) {
                self.file.release(self.file.holder(victim));
            }
        };
        self.assign_constrained(inst, &required.constrained, &placement);
        let kept = self.make_way(task, inst, &required, &placement, survivors);
        self.assign_scalars(task, inst, &required, kept | placement.written());
        self.file.set_occupied(kept);
        self.file.destroy(placement.destroyed());
        self.write_results(task, inst);
        self.keep_loaded_components(task, inst);
        Ok(())
    }

    /// Loads a scalar source, out of the way of the `planned` registers if possible.
    fn load<P: Plan>(
        &mut self,
        task: &Task<'_, P>,
        inst: Inst,
        source: OperandId,
        read: RegSet,
        planned: RegSet,
    ) -> Result<Reg, Obstacle> {
        let (word, home) = (task.problem.operand_words(source)[0], task.plan.operand(source));
        self.homes[word.index()] = home.register;
        let (allowed, occupied) = (task.tier.allowed, self.file.occupied());
        let reg = match self.choose(task, word, (allowed - occupied).preferring(!planned), inst) {
            Some(reg) => reg,
            None => self.choose_victim(task, (occupied - read) & allowed, inst)?,
        };
        log::trace!("{inst}: source {word} is loaded into {reg}, {}", home.explain(reg));
        self.repairs.misplaced += u32::from(home.is_missed_by(reg));
        self.rewriter.load(task.problem, inst, word, reg);
        self.file.occupy(word, reg);
        Ok(reg)
    }

    fn assign_constrained(&mut self, inst: Inst, all: &[Constrained<'_>], placement: &Placement) {
        debug_assert_eq!(all.len(), placement.bases().len());
        for (Constrained { request, home, .. }, &base) in all.iter().zip(placement.bases()) {
            request.operands().for_each(|id| self.registers[id.index()] = base);
            // A result is counted and traced when it is written.
            if request.result.is_none() && self.file.find_all(request.read) != Some(base) {
                log::trace!("{inst}: {request} is gathered at {base}, {}", home.explain(base));
                self.repairs.misplaced += u32::from(home.is_missed_by(base));
            }
        }
    }

    /// Gathers the constrained sources, and moves other words out of their way and the results'.
    /// Returns the registers of the survivors.
    fn make_way<P: Plan>(
        &mut self,
        task: &Task<'_, P>,
        inst: Inst,
        required: &Requirements<'_>,
        placement: &Placement,
        Survivors { mut kept, in_copies: mut moved, displaced }: Survivors,
    ) -> RegSet {
        let (allowed, dying) = (task.tier.allowed, required.dying(&self.file));
        let mut placed: SmallVec<[(Word, Reg); 32]> = SmallVec::from_slice(placement.reads());
        for word in displaced.iter().map(|reg| self.file.holder(reg)) {
            // Taking a dying word's register costs a move for that word, and taking one that is
            // being vacated can close a cycle.
            let room = allowed - placement.destroyed() - placement.read() - kept;
            let room = room.preferring(!dying).preferring(!self.file.occupied());
            let reg = self.choose(task, word, room, inst).expect(HAS_ROOM);
            kept.insert(reg);
            moved.push((word, reg));
            placed.push((word, reg));
        }
        let mut taken = placement.read() | kept;
        let in_the_way = dying & taken;
        taken |= dying;
        for word in in_the_way.iter().map(|reg| self.file.holder(reg)) {
            let reg = (allowed - taken).preferring(!self.file.occupied()).first().expect(HAS_ROOM);
            log::trace!("{inst}: {word} is split to make way, and is last read from {reg}");
            taken.insert(reg);
            placed.push((word, reg));
        }
        self.repairs.splits += (moved.len() + in_the_way.len()) as u32;
        self.copy_into_place(task.problem, inst, &placed, allowed - taken);
        for (word, reg) in moved {
            log::trace!("{inst}: {word} is split to make way, and lives on in {reg}");
            debug_assert!(!placement.destroyed().contains(reg), "{word} would not survive {inst}");
            self.file.occupy(word, reg);
        }
        kept
    }

    /// Reads scalar sources where they now are, and keeps scalar results out of `taken`.
    fn assign_scalars<P: Plan>(
        &mut self,
        task: &Task<'_, P>,
        inst: Inst,
        required: &Requirements<'_>,
        mut taken: RegSet,
    ) {
        let (problem, allowed) = (task.problem, task.tier.allowed);
        for &source in &required.scalar_sources {
            let word = problem.operand_words(source)[0];
            let reg = self.file.find(word);
            debug_assert!(reg.is_some() || !word.is_defined(), "{word} is lost before {inst}");
            self.registers[source.index()] = reg.or(allowed.first()).unwrap_or_default();
        }
        for &result in &required.scalar_results {
            let word = problem.operand_words(result)[0];
            self.homes[word.index()] = task.plan.operand(result).register;
            let reg = self.choose(task, word, allowed - taken, Inst(inst.0 + 1)).expect(HAS_ROOM);
            taken.insert(reg);
            self.registers[result.index()] = reg;
        }
    }

    /// A word that was loaded straight into a vector stays there, if it is wanted and has survived.
    fn keep_loaded_components<P: Plan>(&mut self, task: &Task<'_, P>, inst: Inst) {
        for (source, component, word) in source_words(task.problem, inst) {
            if task.residency.wide_released(source) >> component & 1 == 0
                && let Some(reg) = self.file.find(word)
                && !self.file.occupied().contains(reg)
            {
                self.homes[word.index()] = Some(reg);
                self.file.occupy(word, reg);
            }
        }
    }

    /// Emits the moves and loads that put each word of `placed` in its register.
    fn copy_into_place(
        &mut self,
        problem: &Problem,
        inst: Inst,
        placed: &[(Word, Reg)],
        mut spare: RegSet,
    ) {
        let mut absent = SmallVec::<[(Word, Reg); 4]>::new();
        for &(word, reg) in placed {
            match self.file.find(word) {
                _ if self.file.holder(reg) == word => {}
                Some(from) => self.copies.add(Source::from(from), reg),
                None => {
                    // Loads come last, so their registers can open cycles first.
                    spare.insert(reg);
                    absent.push((word, reg));
                }
            }
        }
        // Copies between registers touch no slot.
        let mut overwritten = RegSet::EMPTY;
        self.copies.sequence(spare, Slot(0), |edit| {
            if let Edit::Move { to, .. } = edit {
                overwritten.insert(to);
            }
            self.rewriter.edit(inst, edit);
        });
        self.rewriter.load_all(problem, inst, &absent);
        let changed = placed.iter().filter(|&&(word, reg)| self.file.holder(reg) != word);
        changed.for_each(|&(_, reg)| overwritten.insert(reg));
        self.file.destroy(overwritten);
        placed.iter().for_each(|&(word, reg)| self.file.write(word, reg));
    }
}

/// Each defined component of each source.
fn source_words(problem: &Problem, inst: Inst) -> impl Iterator<Item = (OperandId, usize, Word)> {
    let components = move |source| {
        let words = problem.operand_words(source).iter().enumerate();
        words.map(move |(component, &word)| (source, component, word))
    };
    problem.sources(inst).flat_map(components).filter(|(_, _, word)| word.is_defined())
}
