//! Chooses each register when the walk reaches its definition.
//!
//! Before: the residency keeps the pressure within the tier. After: the walk has had a home for
//! each operand, chosen with the actual registers in view.
//!
//! Blocks come in dominance order, so all that is live at a definition already has its register. A
//! scalar therefore always finds a free one, and no choice is revised. Only a vector or a
//! constraint can find the free registers in the wrong places, and then the shared walk moves live
//! words.
//!
//! Which free register is taken decides the copies. A word takes the one that its hint group has
//! chosen, and otherwise one that no other group has a claim on. For `[w0 w1]`, giving r4 to w0
//! claims r5 for w1, and a word that is defined between them and outlives that point keeps off it.

use crate::shared::analysis::{Liveness, Residency};
use crate::shared::hints::Claims;
use crate::shared::intervals::{Intervals, read_position, write_position};
use crate::shared::lists::reset;
use crate::shared::walk::{Home, Plan, RegisterFile, Task, Walker};
use crate::{Allocation, Block, Error, Inst, OperandId, Problem, RegSet, Tier, Word};

/// The choices made so far.
#[derive(Default)]
pub(super) struct Choices {
    operands: Vec<Home>,
    /// By word: the register in which it was last seen, or for a new phi that of its web.
    words: Vec<Home>,
}

impl Plan for Choices {
    #[inline]
    fn operand(&self, operand: OperandId) -> Home {
        self.operands[operand.index()]
    }

    #[inline]
    fn entries(&self, _: Block) -> impl Fn(Word, usize) -> Home {
        |word, _| self.words[word.index()]
    }
}

pub(super) struct Assigner<'a> {
    problem: &'a Problem,
    liveness: &'a Liveness,
    residency: Residency<'a>,
    tier: &'a Tier,
    claims: Claims<'a>,
    choices: &'a mut Choices,
    /// The registers that `claims` takes to be occupied.
    busy: RegSet,
    /// Free registers that hold a constant which may be read again.
    constants: RegSet,
}

impl<'a> Assigner<'a> {
    pub fn new(
        problem: &'a Problem,
        liveness: &'a Liveness,
        residency: Residency<'a>,
        tier: &'a Tier,
        intervals: &'a Intervals,
        choices: &'a mut Choices,
    ) -> Self {
        reset(&mut choices.operands, problem.operand_count(), Home::default());
        reset(&mut choices.words, problem.word_count(), Home::default());
        let claims = Claims::new(problem, intervals, tier.allowed);
        let (busy, constants) = (RegSet::EMPTY, RegSet::EMPTY);
        Self { problem, liveness, residency, tier, claims, choices, busy, constants }
    }

    pub fn run(mut self, walker: &mut Walker) -> Result<Allocation, Error> {
        let problem = self.problem;
        walker.start(problem);
        for block in problem.blocks() {
            self.claims.now = read_position(problem.first_inst(block));
            self.choose_phis(block);
            walker.enter(&self.task(), block);
            self.observe_all(walker.file());
            self.constants = RegSet::EMPTY;
            for inst in problem.insts(block) {
                debug_assert_eq!(self.busy, walker.file().occupied(), "the claims are up to date");
                self.claims.now = read_position(inst);
                let free = self.choose_sources(walker.file(), inst);
                self.claims.now = write_position(inst);
                self.choose_results(walker.file(), inst, free);
                match walker.step(&self.task(), inst)? {
                    true => self.observe_operands(walker.file(), inst),
                    false => self.observe_all(walker.file()),
                }
            }
            walker.leave(problem, block);
        }
        walker.finish(&self.task())
    }

    fn task(&self) -> Task<'_, Choices> {
        let Self { problem, liveness, residency, tier, .. } = *self;
        Task { problem, liveness, residency, tier, plan: &*self.choices }
    }

    /// A phi goes where its web is. Without a hint, the walk follows its sources.
    fn choose_phis(&mut self, block: Block) {
        if self.problem.phis(block).is_empty() {
            return;
        }
        let homes = &mut self.choices.words;
        let entering = self.residency.at_entry(block).iter();
        let mut free =
            self.tier.allowed - entering.filter_map(|it| homes[it.index()].register).collect();
        for phi in self.problem.phi_words(block).filter(|&phi| self.residency.enters(block, phi)) {
            let register = self.claims.hint(&[phi]).filter(|&hint| free.contains(hint));
            if let Some(reg) = register {
                log::trace!("{block}: phi {phi} aims for {reg}, where its hint group is");
            }
            homes[phi.index()] = Home { register, firm: register.is_some() };
            register.into_iter().for_each(|reg| free.remove(reg));
        }
    }

    /// Chooses where to load or gather sources, and returns the registers that results can take.
    fn choose_sources(&mut self, file: &RegisterFile, inst: Inst) -> RegSet {
        let allowed = self.problem.usable_at(inst, self.tier.allowed);
        let mut free = allowed - file.occupied();
        let mut dying = RegSet::EMPTY;
        for source in self.problem.sources(inst) {
            let words = self.problem.operand_words(source);
            let register = match *words {
                [word] if word.is_defined() && file.find(word).is_none() => {
                    let bases = self.problem.legal_bases(self.problem.operand(source), free);
                    self.claims
                        .choose(words, bases, self.constants)
                        .inspect(|&reg| free.remove(reg))
                }
                [_] => None,
                // A vector is gathered where its hints are, as its words have aimed for that.
                _ => self.claims.hint(words).filter(|&base| {
                    let operand = self.problem.operand(source);
                    self.problem.legal_bases(operand, allowed).contains(base)
                }),
            };
            self.choices.operands[source.index()].register = register;
            for (component, &word) in words.iter().enumerate() {
                let place = file.find(word).or(register.filter(|_| words.len() == 1));
                if let Some(reg) = place {
                    let is_reread = self.liveness.reread_constants(source) >> component & 1 != 0;
                    self.constants.set(reg, is_reread);
                }
                match place {
                    Some(reg) if self.residency.wide_released(source) >> component & 1 != 0 => {
                        dying.insert(reg);
                    }
                    Some(reg) => free.remove(reg),
                    None => {}
                }
            }
        }
        // Sources are read before results are written, so a result can take a dying one's register.
        dying.iter().for_each(|reg| self.claims.vacate(reg));
        free | dying & allowed
    }

    fn choose_results(&mut self, file: &RegisterFile, inst: Inst, mut free: RegSet) {
        for result in self.problem.results(inst) {
            let (operand, words) =
                (self.problem.operand(result), self.problem.operand_words(result));
            let is_early = operand.is_early_and_untied();
            let read = if is_early { self.source_registers(file, inst) } else { RegSet::EMPTY };
            let bases = self.problem.legal_bases(operand, free - read);
            let register = match self.problem.source_tied_to(inst, result) {
                Some(source) => {
                    let in_place = file.find_all(self.problem.operand_words(source));
                    in_place.or(self.claims.hint(words)).filter(|&base| bases.contains(base))
                }
                None => self.claims.choose(words, bases, self.constants),
            };
            // Leaving the hint costs a copy later. Leaving any other choice costs nothing.
            let firm = register.is_some() && register == self.claims.hint(words);
            log::trace!(
                "{inst}: result {} {}",
                Problem::show_words(words),
                match register {
                    None => "has no free base, so the walk will make room".to_owned(),
                    Some(base) if operand.fixed.is_some() => format!("is fixed to {base}"),
                    Some(base) if firm => format!("aims for {base}, where its hint group is"),
                    Some(base) if operand.tied.is_some() => format!("is tied to {base}"),
                    Some(base) => format!("aims for {base}, which stays free longest"),
                }
            );
            self.choices.operands[result.index()] = Home { register, firm };
            free = free - register.map_or(RegSet::EMPTY, |base| RegSet::span(base, words.len()));
        }
    }

    /// Where the sources of `inst` are, and where they have chosen to be loaded or gathered.
    fn source_registers(&self, file: &RegisterFile, inst: Inst) -> RegSet {
        self.problem.sources(inst).fold(RegSet::EMPTY, |all, source| {
            let words = self.problem.operand_words(source);
            let chosen = self.choices.operands[source.index()].register;
            let present: RegSet = words.iter().filter_map(|&word| file.find(word)).collect();
            all | present | chosen.map_or(RegSet::EMPTY, |base| RegSet::span(base, words.len()))
        })
    }

    /// Tells `claims` of an instruction that changed no register but its operands'.
    fn observe_operands(&mut self, file: &RegisterFile, inst: Inst) {
        self.observe_vacated(file);
        let mut changed = file.occupied() - self.busy;
        for result in self.problem.results(inst) {
            let places = self.problem.operand_words(result).iter().filter_map(|&w| file.find(w));
            places.for_each(|reg| changed.insert(reg));
        }
        self.observe_occupied(file, changed & file.occupied());
    }

    /// Tells `claims` where the walk has put every word, which need not be where it was asked to.
    fn observe_all(&mut self, file: &RegisterFile) {
        self.observe_vacated(file);
        self.observe_occupied(file, file.occupied());
    }

    fn observe_vacated(&mut self, file: &RegisterFile) {
        (self.busy - file.occupied()).iter().for_each(|reg| self.claims.vacate(reg));
    }

    fn observe_occupied(&mut self, file: &RegisterFile, registers: RegSet) {
        for reg in registers.iter() {
            self.claims.occupy(file.holder(reg), reg);
            self.choices.words[file.holder(reg).index()] =
                Home { register: Some(reg), firm: false };
        }
        self.busy = file.occupied();
        self.constants = self.constants - self.busy;
    }
}
