//! Rearranges the registers for an instruction whose operands are not simply in place.
//!
//! Constrained operands get windows of registers from a search. Whatever stands in their way moves
//! aside, all in one parallel copy. If no choice of windows leaves room, one more word is evicted,
//! so there are at most as many rounds as registers.

mod windows;

use smallvec::SmallVec;
use windows::{Arrangement, Demand};

use super::{Plan, Task, Walker, preferably};
use crate::shared::edits::Source;
use crate::{Edit, Inst, Obstacle, OperandId, Problem, Reg, RegSet, Slot, Word};

impl Walker {
    pub(super) fn shuffle<P: Plan>(
        &mut self,
        task: &Task<'_, P>,
        inst: Inst,
    ) -> Result<(), Obstacle> {
        let problem = task.problem;
        let mut demand = Demand::new(task, inst);
        let mut read = RegSet::EMPTY;
        for (_, _, word) in source_words(problem, inst) {
            self.file.claim(word).into_iter().for_each(|reg| read.insert(reg));
        }
        for source in demand.loose_sources.clone() {
            let word = problem.operand_words(source)[0];
            if word.is_defined() && self.file.find(word).is_none() && !demand.has_in_window(word) {
                match self.load(task, inst, source, read, demand.planned()) {
                    Ok(reg) => read.insert(reg),
                    // Only the other sources can make room, by leaving for their windows.
                    Err(_) => demand.give_window_to(source),
                }
            }
        }
        demand.surviving = self.file.occupied();
        for (source, component, word) in source_words(problem, inst) {
            if let Some(reg) = self
                .file
                .find(word)
                .filter(|_| task.residency.released(source) >> component & 1 != 0)
            {
                demand.surviving.remove(reg);
            }
        }
        let arrangement = loop {
            if let Some(arrangement) = demand.arrange(&self.file) {
                break arrangement;
            }
            let victim = self.choose_victim(task, demand.surviving, inst)?;
            demand.surviving.remove(victim);
            self.repairs.evictions += 1;
            if !read.contains(victim) {
                self.file.release(self.file.holder(victim));
            }
        };
        self.carry_out(task, inst, &demand, &arrangement);
        Ok(())
    }

    /// Loads a scalar source, out of the way of the `planned` windows if possible.
    fn load<P: Plan>(
        &mut self,
        task: &Task<'_, P>,
        inst: Inst,
        source: OperandId,
        read: RegSet,
        planned: RegSet,
    ) -> Result<Reg, Obstacle> {
        let word = task.problem.operand_words(source)[0];
        self.homes[word.index()] = task.plan.operand(source).register;
        let free = task.tier.allowed - self.file.occupied();
        let reg = match self.choose(task, word, preferably(free, !planned), inst) {
            Some(reg) => reg,
            None => {
                let unread = (self.file.occupied() - read) & task.tier.allowed;
                self.choose_victim(task, unread, inst).inspect(|_| self.repairs.evictions += 1)?
            }
        };
        self.repairs.misplaced += u32::from(self.homes[word.index()].is_some_and(|it| it != reg));
        self.rewriter.load(task.problem, inst, word, reg);
        self.file.occupy(word, reg);
        Ok(reg)
    }

    fn carry_out<P: Plan>(
        &mut self,
        task: &Task<'_, P>,
        inst: Inst,
        demand: &Demand<'_>,
        plan: &Arrangement,
    ) {
        let (problem, allowed) = (task.problem, task.tier.allowed);
        let mut placed: SmallVec<[(Word, Reg); 32]> = plan.contents.iter().copied().collect();
        let mut survivors: SmallVec<[(Word, Reg); 8]> = plan.to_copies.iter().copied().collect();
        let mut kept = plan.kept;

        let mut dying = RegSet::EMPTY;
        for word in demand.loose_words().filter(|&word| !demand.has_in_window(word)) {
            self.file.find(word).into_iter().for_each(|reg| dying.insert(reg));
        }
        dying = dying - demand.surviving;
        for word in plan.displaced.iter().map(|reg| self.file.holder(reg)) {
            let room = allowed - plan.destroyed - plan.wanted - kept;
            let room = preferably(preferably(room, !dying), !self.file.occupied());
            let reg = self.choose(task, word, room, inst).expect("the arrangement has room for it");
            kept.insert(reg);
            survivors.push((word, reg));
            placed.push((word, reg));
        }
        let mut taken = plan.wanted | kept;
        let in_the_way = dying & taken;
        taken |= dying;
        for word in in_the_way.iter().map(|reg| self.file.holder(reg)) {
            let reg = preferably(allowed - taken, !self.file.occupied()).first();
            let reg = reg.expect("the arrangement has room for it");
            taken.insert(reg);
            placed.push((word, reg));
        }
        self.repairs.splits += (survivors.len() + in_the_way.len()) as u32;
        for (operand, base) in demand.window_operands().zip(plan.operand_bases(demand)) {
            let is_gathered = problem.sources(inst).any(|source| source == operand)
                && self.file.find_all(problem.operand_words(operand)) != Some(base);
            let is_away = task.plan.operand(operand).register.is_some_and(|home| home != base);
            self.repairs.misplaced += u32::from(is_gathered && is_away);
        }
        self.copy_into_place(problem, inst, &placed, allowed - taken);

        survivors.iter().for_each(|&(word, reg)| self.file.occupy(word, reg));
        for (operand, base) in demand.window_operands().zip(plan.operand_bases(demand)) {
            self.registers[operand.index()] = base;
        }
        for &source in &demand.loose_sources {
            let word = problem.operand_words(source)[0];
            let reg = self.file.find(word).or(allowed.first());
            self.registers[source.index()] = reg.unwrap_or_default();
        }
        let mut unavailable = kept | plan.written;
        for &result in &demand.loose_results {
            let word = problem.operand_words(result)[0];
            self.homes[word.index()] = task.plan.operand(result).register;
            let reg = self.choose(task, word, allowed - unavailable, Inst(inst.0 + 1));
            let reg = reg.expect("the arrangement has room for it");
            unavailable.insert(reg);
            self.registers[result.index()] = reg;
        }
        self.file.set_occupied(kept);
        self.file.destroy(plan.destroyed);
        self.write_results(task, inst);
        // A word that was loaded straight into a window stays there, if it is wanted and survived.
        for (source, component, word) in source_words(problem, inst) {
            if task.residency.released(source) >> component & 1 == 0
                && let Some(reg) =
                    self.file.find(word).filter(|&reg| !self.file.occupied().contains(reg))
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
        spare: RegSet,
    ) {
        let mut absent = SmallVec::<[(Word, Reg); 4]>::new();
        let mut spare = spare;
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
        let mut overwritten = RegSet::EMPTY;
        self.copies.sequence(spare, Slot(0), |edit| {
            if let Edit::Move { to, .. } = edit {
                overwritten.insert(to);
            }
            self.rewriter.edit(inst, edit);
        });
        for (index, &(word, to)) in absent.iter().enumerate() {
            match absent[..index].iter().find(|earlier| earlier.0 == word) {
                Some(&(_, from)) => self.rewriter.edit(inst, Edit::Move { from, to }),
                None => self.rewriter.load(problem, inst, word, to),
            }
        }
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
