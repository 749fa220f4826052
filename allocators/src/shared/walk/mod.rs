//! Carries out a plan of home registers, and repairs it where it does not work out.
//!
//! Before: a [`Residency`] and, for each operand and each word entering a block, a [`Home`]. Homes
//! are hints, and may be missing or collide.
//!
//! After: a correct allocation for any homes, and a count of the [`Repairs`] that it took. The walk
//! fails only at an instruction whose operands, with the words that may not be spilled, have no
//! placement that a bounded search finds.
//!
//! It visits the blocks in order and keeps one invariant: the [`RegisterFile`] says what each
//! register holds on every path to the current point, and a live word that is in none is in its
//! slot. Operands take their registers from the file, never from the plan, which is why a bad plan
//! cannot make the code wrong. A word goes home if it can. Otherwise live ranges are split with
//! moves ([`rearrange`]) and, as a last resort, a word is evicted. At a [`join`] the walk decrees
//! the file, and the [`Rewriter`] makes that true on each edge. So no block is visited twice, even
//! in a loop.

mod file;
mod join;
mod lookahead;
mod rearrange;
mod repairs;
mod reserved;
#[cfg(test)]
mod tests;

pub(crate) use file::RegisterFile;
pub(crate) use repairs::Repairs;

use crate::shared::analysis::{Liveness, Residency};
use crate::shared::edits::{ParallelCopy, Rewriter};
use crate::shared::lists::reset;
use crate::shared::placement::Placement;
use crate::{
    Allocation, Block, Error, Inst, Obstacle, OperandId, Origin, Plain, Problem, Reg, RegSet, Tier,
    Word,
};

/// Where a plan wants an operand or word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Home {
    /// It must leave room in the file for the operand's width, and be aligned for a result.
    pub register: Option<Reg>,
    /// Whether going elsewhere would cost a copy later.
    pub firm: bool,
}

impl Home {
    #[inline]
    fn is_missed_by(self, reg: Reg) -> bool {
        self.register.is_some_and(|home| home != reg)
    }

    /// For the log: how `reg` came to be chosen.
    fn explain(self, reg: Reg) -> String {
        match self.register {
            Some(home) if home == reg => "its home".to_owned(),
            Some(home) => format!("as its home {home} is taken or dearer"),
            None => "as it has no home".to_owned(),
        }
    }
}

/// The homes that a walk aims for.
pub(crate) trait Plan {
    /// For a scalar source, this is where to load the word if it is in no register.
    fn operand(&self, operand: OperandId) -> Home;

    /// For the words that enter the program or a join, each given with its column.
    fn entries(&self, block: Block) -> impl Fn(Word, usize) -> Home;
}

/// What one walk is asked to do.
pub(crate) struct Task<'a, P> {
    pub problem: &'a Problem,
    pub liveness: &'a Liveness,
    pub residency: Residency<'a>,
    pub tier: &'a Tier,
    pub plan: &'a P,
}

impl<P: Plan> Task<'_, P> {
    /// The home of `word` at the start of `block`, if it is resident there.
    #[inline]
    fn entry_home(&self, block: Block, word: Word) -> Option<Home> {
        Some(self.plan.entries(block)(word, self.residency.entering(block)(word)?))
    }
}

/// The buffers of a walk.
#[derive(Clone, Debug, Default)]
pub(crate) struct Walker {
    file: RegisterFile,
    /// Each resident word's home, for when it has to move.
    homes: Vec<Option<Reg>>,
    registers: Vec<Reg>,
    /// By block: the registers that it leaves occupied.
    exits: Vec<RegSet>,
    rewriter: Rewriter,
    copies: ParallelCopy,
    join: join::JoinBuffers,
    repairs: Repairs,
}

impl Walker {
    /// Walks the whole program with a finished plan.
    pub fn walk<P: Plan>(&mut self, task: &Task<'_, P>) -> Result<Allocation, Error> {
        self.start(task.problem);
        for block in task.problem.blocks() {
            self.enter(task, block);
            for inst in task.problem.insts(block) {
                self.step(task, inst)?;
            }
            self.leave(task.problem, block);
        }
        self.finish(task)
    }

    /// Begins a walk. An allocator that plans as it goes takes the steps of [`walk`](Self::walk)
    /// itself, and looks at the [`file`](Self::file) between them.
    pub fn start(&mut self, problem: &Problem) {
        self.file.reset(problem);
        reset(&mut self.homes, problem.word_count(), None);
        reset(&mut self.registers, problem.operand_count(), Reg(0));
        self.exits.clear();
        self.repairs = Repairs::default();
        self.rewriter.start(problem);
        self.copies.set_costs(problem.edit_costs());
    }

    pub fn file(&self) -> &RegisterFile {
        &self.file
    }

    /// What the latest walk has had to mend.
    pub fn repairs(&self) -> Repairs {
        self.repairs
    }

    /// Gives the operands of `inst` their registers. Returns whether that took no edit.
    #[inline]
    pub fn step<P: Plan>(&mut self, task: &Task<'_, P>, inst: Inst) -> Result<bool, Error> {
        match task.problem.reserved(inst) {
            None => self.step_in_tier(task, inst),
            Some(reserved) => self.step_around(task, inst, reserved),
        }
    }

    #[inline]
    fn step_in_tier<P: Plan>(&mut self, task: &Task<'_, P>, inst: Inst) -> Result<bool, Error> {
        let is_direct = task.problem.plain(inst).is_some_and(|it| self.step_plainly(task, it))
            || self.step_directly(task, inst);
        if !is_direct {
            self.rearrange(task, inst).map_err(Error::DoesNotFit)?;
        }
        // The direct steps go round the search, so they are held to its rules here.
        debug_assert!(Placement::is_legal(task.problem, inst, &self.registers), "at {inst}");
        debug_assert!(self.file.is_consistent(), "after {inst}");
        if log::log_enabled!(log::Level::Trace) {
            self.trace_results(task, inst);
        }
        Ok(is_direct)
    }

    #[cold]
    fn trace_results<P: Plan>(&self, task: &Task<'_, P>, inst: Inst) {
        for id in task.problem.results(inst) {
            let words = Problem::show_words(task.problem.operand_words(id));
            let (base, home) = (self.registers[id.index()], task.plan.operand(id));
            log::trace!("{inst}: result {words} is written to {base}, {}", home.explain(base));
        }
    }

    /// Records what `block` leaves in the registers, for its successors and its edges.
    pub fn leave(&mut self, problem: &Problem, block: Block) {
        debug_assert_eq!(self.exits.len(), block.index(), "blocks are walked in order");
        // What is left over in a register can save the next block a load.
        let goes_on = !problem.successors(block).is_empty();
        self.rewriter.leave_with(if goes_on { self.file.row() } else { &[] });
        self.exits.push(self.file.occupied());
    }

    /// Ends the walk, adding the stores and the code on the edges.
    pub fn finish<P>(&mut self, task: &Task<'_, P>) -> Result<Allocation, Error> {
        log::debug!("repairs: {}", self.repairs());
        let registers = std::mem::take(&mut self.registers);
        self.rewriter.finish(task.problem, task.liveness, task.tier, registers)
    }

    /// Sets up the registers for the start of `block`. Every earlier block has been left.
    pub fn enter<P: Plan>(&mut self, task: &Task<'_, P>, block: Block) {
        let Task { problem, residency, .. } = *task;
        match *problem.predecessors(block) {
            [] => {
                for (word, _) in residency.columns.defined_in(block) {
                    if let Origin::Preload(reg) = problem.origin(word)
                        && let Some(home) = task.entry_home(block, word)
                    {
                        self.homes[word.index()] = home.register;
                        self.file.occupy(word, reg);
                    }
                }
                self.rewriter.continue_into_block();
            }
            [predecessor] => {
                self.resume_after(predecessor, block);
                // Words that only the other successor needs become leftovers. If the counts agree
                // there usually are none, and a word that is kept in vain only wastes a register.
                let occupied = self.file.occupied();
                if occupied.len() != residency.entries.count(block) {
                    let column_of = residency.entering(block);
                    let staying = occupied.filter(|reg| column_of(self.file.holder(reg)).is_some());
                    self.file.set_occupied(staying);
                }
                self.rewriter.continue_into_block();
            }
            _ => {
                let tier = &reserved::without(
                    task.tier,
                    problem.reserved_at_entry(block).unwrap_or_default(),
                );
                self.enter_join(&Task { tier, ..*task }, block);
                self.rewriter.enter_with(self.file.row());
                residency.stored_at_once(block).for_each(|phi| self.file.release(phi));
            }
        }
    }

    /// Makes the registers hold what `predecessor` leaves, as they do already if `block` follows
    /// it.
    fn resume_after(&mut self, predecessor: Block, block: Block) {
        if predecessor.index() + 1 != block.index() {
            self.file.restore(self.rewriter.exit_row(predecessor), self.exits[predecessor.index()]);
        }
    }

    /// [`step_directly`](Self::step_directly) for a plain instruction with at most one result.
    #[inline]
    fn step_plainly<P: Plan>(&mut self, task: &Task<'_, P>, plain: Plain<'_>) -> bool {
        let (sources, results) = plain.words.split_at(plain.sources);
        let (registers, released) =
            (&mut self.registers[plain.operands.clone()], task.residency.released_of(&plain));
        let mut occupied = self.file.occupied();
        for ((&word, register), &released) in sources.iter().zip(&mut *registers).zip(released) {
            let Some(reg) = self.file.find(word) else { return false };
            *register = reg;
            occupied.set(reg, released == 0);
        }
        match *results {
            [] => {}
            [word] => {
                let home = task.plan.operand(OperandId::new(plain.operands.end - 1)).register;
                let is_free =
                    |&reg: &Reg| !occupied.contains(reg) && task.tier.allowed.contains(reg);
                let Some(reg) = home.filter(is_free) else { return false };
                (registers[plain.sources], self.homes[word.index()]) = (reg, home);
                self.file.occupy(word, reg);
                occupied.set(reg, released[plain.sources] == 0);
            }
            _ => return false,
        }
        self.file.set_occupied(occupied);
        true
    }

    /// Handles an instruction whose sources are in place and whose results find their homes free,
    /// as most do. Returns false, with the register file unchanged, for any other.
    #[inline]
    fn step_directly<P: Plan>(&mut self, task: &Task<'_, P>, inst: Inst) -> bool {
        let problem = task.problem;
        let mut occupied = self.file.occupied();
        for source in problem.sources(inst) {
            let operand = problem.operand(source);
            let words = problem.words(operand.value);
            let Some(base) =
                self.file.find_all(words).filter(|&base| problem.can_start_at(operand, base))
            else {
                return false;
            };
            self.registers[source.index()] = base;
            let released = task.residency.wide_released(source);
            for (component, &word) in words.iter().enumerate() {
                match self.file.find(word) {
                    Some(reg) if released >> component & 1 != 0 => occupied.remove(reg),
                    Some(reg) => occupied.insert(reg),
                    None => {}
                }
            }
        }
        if problem.clobbers(inst).is_some() {
            return false;
        }
        for result in problem.results(inst) {
            let operand = problem.operand(result);
            let tied = problem.source_tied_to(inst, result);
            let tied = tied.map(|source| self.registers[source.index()]);
            let Some(base) = operand.fixed.or(task.plan.operand(result).register) else {
                return false;
            };
            if tied.is_some_and(|tied| tied != base) || !problem.can_start_at(operand, base) {
                return false;
            }
            for reg in (0..problem.width(operand.value)).map(|component| base.plus(component)) {
                let is_allowed = operand.fixed.is_some() || task.tier.allowed.contains(reg);
                if occupied.contains(reg) || !is_allowed {
                    return false;
                }
                occupied.insert(reg);
            }
            self.registers[result.index()] = base;
        }
        if !problem.features().is_empty() && self.overlaps_wrongly(problem, inst) {
            return false;
        }
        self.file.set_occupied(occupied);
        self.write_results(task, inst);
        true
    }

    /// Whether the registers chosen for `inst` put a source in an early clobber, or two together
    /// that must be apart. Its sources have no undefined word.
    fn overlaps_wrongly(&self, problem: &Problem, inst: Inst) -> bool {
        let range = |id: OperandId| {
            let start = self.registers[id.index()].index();
            start..start + problem.operand_words(id).len()
        };
        let meet = |a, b| range(a).start < range(b).end && range(b).start < range(a).end;
        let apart = || problem.sources(inst).filter(|&id| problem.operand(id).apart);
        let mut early = problem.results(inst).filter(|&id| problem.operand(id).early_clobber);
        apart().any(|a| apart().any(|b| a < b && meet(a, b)))
            || early.any(|result| {
                let tied = problem.source_tied_to(inst, result);
                problem.sources(inst).any(|source| Some(source) != tied && meet(source, result))
            })
    }

    /// Enters the results in the file. Their registers are chosen, and hold no word that lives on.
    #[inline]
    fn write_results<P: Plan>(&mut self, task: &Task<'_, P>, inst: Inst) {
        for result in task.problem.results(inst) {
            let (base, home) = (self.registers[result.index()], task.plan.operand(result));
            self.repairs.misplaced += u32::from(home.is_missed_by(base));
            let released = task.residency.wide_released(result);
            let words = task.problem.operand_words(result);
            for (component, &word) in words.iter().enumerate() {
                self.homes[word.index()] = home.register.map(|home| home.plus(component));
                self.file.occupy(word, base.plus(component));
                if released >> component & 1 != 0 {
                    self.file.release(word);
                }
            }
        }
    }

    /// Of `candidates`, the home of `word` or else the register that the plan leaves alone longest.
    fn choose<P: Plan>(
        &self,
        task: &Task<'_, P>,
        word: Word,
        candidates: RegSet,
        now: Inst,
    ) -> Option<Reg> {
        let home = self.homes[word.index()].filter(|&home| candidates.contains(home));
        home.or_else(|| lookahead::undisturbed_longest(task, word, candidates, now))
    }

    /// Gives up the register of one of `candidates`: a word without a home if there is one, and of
    /// those the one that is read last. A word without a home is one that the plan has already
    /// given up, and a register outside the tier would make no room, so those go last.
    fn choose_victim<P: Plan>(
        &mut self,
        task: &Task<'_, P>,
        candidates: RegSet,
        now: Inst,
    ) -> Result<Reg, Obstacle> {
        let candidates = if task.tier.may_spill { candidates } else { RegSet::EMPTY };
        let candidates = candidates.preferring(task.tier.allowed);
        let is_homeless = |&reg: &Reg| self.homes[self.file.holder(reg).index()].is_none();
        let homeless: RegSet = candidates.iter().filter(is_homeless).collect();
        let candidates = candidates.preferring(homeless);
        let victim =
            lookahead::read_last(task.problem, &self.file, candidates, now).ok_or_else(|| {
                let operand = task.problem.results(now).chain(task.problem.sources(now)).next();
                Obstacle { value: operand.map(|id| task.problem.operand(id).value), at: Some(now) }
            })?;
        log::trace!(
            "{now}: {} is evicted from {victim} for lack of room: it is read last of {} words {}",
            self.file.holder(victim),
            candidates.len(),
            if homeless.is_empty() { "that could go" } else { "without a home" },
        );
        self.repairs.evictions += 1;
        Ok(victim)
    }
}
