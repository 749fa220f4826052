//! The pass over the instructions.
//!
//! Before: intervals, hints and next uses are known. After: each operand has its register, and the
//! rewriter knows the moves, the loads and both ends of each block.
//!
//! The invariant: between instructions, each live word is active in exactly one register or is in
//! memory. An instruction's operands are placed first. The intervals in their way are then split:
//! each moves to a free register or, if there is none, the one whose next use is furthest goes to
//! memory. Going to memory takes no code here, because the rewriter stores at the definition.

use smallvec::SmallVec;

use super::Analyses;
use crate::shared::analysis::Liveness;
use crate::shared::edits::{ParallelCopy, Rewriter};
use crate::shared::hints::Claims;
use crate::shared::intervals::{read_position, write_position};
use crate::shared::placement::Placement;
use crate::{
    Block, Edit, Ids, Inst, Obstacle, OperandId, Origin, Problem, Reg, RegSet, Slot, Tier, Word,
};

/// The next use of a word that is dead, or of a constant that its block does not read again.
pub(super) const UNUSED: u32 = u32::MAX;

pub(super) struct Scan<'a> {
    pub problem: &'a Problem,
    pub liveness: &'a Liveness,
    pub analyses: &'a Analyses,
    /// The tier, less the registers that are `reserved` at this point.
    pub tier: Tier,
    pub reserved: RegSet,
    unreserved: RegSet,
    pub rewriter: &'a mut Rewriter,
    pub claims: Claims<'a>,
    /// What each register is known to hold. Outside `active`, that is a constant or a spare copy,
    /// which is used if it is still there.
    pub content: [Word; Reg::LIMIT],
    pub active: RegSet,
    /// The register in which each word is active.
    pub active_in: Vec<Option<Reg>>,
    /// The registers that have been given a constant.
    pub constants: RegSet,
    /// For each live word, the number of the instruction that reads it next, as if the shortest way
    /// there were straight code.
    pub next_use: Vec<u32>,
    /// For each word of each operand left in the block, last first, its next use after that one.
    later_uses: Vec<u32>,
    /// The words that have been in memory, so that their store is paid for.
    pub stored: Vec<bool>,
    /// The registers of the current instruction's operands.
    pub placement: Placement,
    /// Where the words that it reads are active, and those of them that it reads for the last time.
    pub source_registers: RegSet,
    pub expiring: RegSet,
    copies: ParallelCopy,
    pub registers: Vec<Reg>,
}

impl<'a> Scan<'a> {
    pub fn new(
        problem: &'a Problem,
        liveness: &'a Liveness,
        analyses: &'a Analyses,
        tier: Tier,
        rewriter: &'a mut Rewriter,
    ) -> Self {
        let mut copies = ParallelCopy::default();
        copies.set_costs(problem.edit_costs());
        Self {
            problem,
            liveness,
            analyses,
            tier,
            reserved: RegSet::EMPTY,
            unreserved: tier.allowed,
            rewriter,
            claims: Claims::new(problem, &analyses.intervals, tier.allowed),
            content: [Word::UNDEFINED; Reg::LIMIT],
            active: RegSet::EMPTY,
            active_in: vec![None; problem.word_count()],
            constants: RegSet::EMPTY,
            next_use: vec![UNUSED; problem.word_count()],
            later_uses: Vec::new(),
            stored: vec![false; problem.word_count()],
            placement: Placement::default(),
            source_registers: RegSet::EMPTY,
            expiring: RegSet::EMPTY,
            copies,
            registers: vec![Reg(0); problem.operand_count()],
        }
    }

    /// Returns each operand's register, having told the rewriter the rest.
    pub fn run(mut self) -> Result<Vec<Reg>, Obstacle> {
        for block in self.problem.blocks() {
            self.claims.now = read_position(self.problem.first_inst(block));
            self.find_next_uses(block);
            self.reserve(self.problem.reserved_at_entry(block));
            self.enter(block)?;
            let held = |reg: Reg| (self.content[reg.index()], reg);
            self.rewriter.enter_block(self.active.iter().map(held));
            self.problem.insts(block).try_for_each(|inst| self.inst(inst))?;
            debug_assert!(self.later_uses.is_empty(), "each read in {block} has taken its own");
            let held = |reg: Reg| (self.content[reg.index()], reg);
            self.rewriter.leave_block((self.active | self.constants).iter().map(held));
        }
        Ok(self.registers)
    }

    /// Sets `next_use` for the start of `block`, and stacks up what each read will change it to.
    fn find_next_uses(&mut self, block: Block) {
        let (problem, liveness, next_uses) =
            (self.problem, self.liveness, &self.analyses.next_uses);
        let results = problem.insts(block).flat_map(|inst| words(problem, problem.results(inst)));
        for word in liveness.live_in(block).iter().copied().chain(results) {
            self.next_use[word.index()] = UNUSED;
        }
        let end = problem.terminator(block).0 + 1;
        for (word, distance) in next_uses.at_exit(problem, liveness, block) {
            let next = &mut self.next_use[word.index()];
            *next = end.saturating_add(distance).min(UNUSED - 1).min(*next);
        }
        for inst in problem.insts(block).rev() {
            let read = || words(problem, problem.sources(inst));
            self.later_uses.extend(read().rev().map(|word| self.next_use[word.index()]));
            read().for_each(|word| self.next_use[word.index()] = inst.0);
        }
    }

    pub fn is_constant(&self, word: Word) -> bool {
        self.problem.origin(word) == Origin::Constant
    }

    /// Whether a word must be kept past the current instruction.
    pub fn lives_on(&self, word: Word) -> bool {
        self.next_use[word.index()] != UNUSED && !self.is_constant(word)
    }

    /// How much better it is to have a word in memory than others: higher is better.
    pub fn eviction_gain(&self, word: Word) -> u64 {
        let distance = self.next_use[word.index()].saturating_sub(self.claims.now / 3);
        // Distance gained for each instruction spent. A word that is not stored yet costs a store
        // as well as a fill, so a stored word 6 ahead goes before a fresh one 10 ahead.
        u64::from(distance) * if self.stored[word.index()] { 2 } else { 1 }
    }

    /// The registers that hold, or are about to get, a constant that this block will read again.
    pub fn wanted_constants(&self) -> RegSet {
        let held =
            (self.constants - self.placement.read()).iter().map(|r| (self.content[r.index()], r));
        let arriving =
            self.placement.reads().iter().copied().filter(|&(word, _)| self.is_constant(word));
        let wanted = held.chain(arriving).filter(|(word, _)| self.next_use[word.index()] != UNUSED);
        wanted.map(|(_, reg)| reg).collect()
    }

    pub fn write(&mut self, reg: Reg, word: Word) {
        self.content[reg.index()] = word;
        self.constants.set(reg, word.is_defined() && self.is_constant(word));
    }

    pub fn activate(&mut self, word: Word, reg: Reg) {
        debug_assert!(!self.active.contains(reg), "{word} takes {reg} from a live word");
        debug_assert_eq!(self.active_in[word.index()], None, "{word} is active twice");
        self.write(reg, word);
        self.active.insert(reg);
        self.active_in[word.index()] = Some(reg);
        self.claims.occupy(word, reg);
    }

    pub fn deactivate(&mut self, reg: Reg) {
        debug_assert_eq!(self.active_in[self.content[reg.index()].index()], Some(reg));
        self.active.remove(reg);
        self.active_in[self.content[reg.index()].index()] = None;
        self.claims.vacate(reg);
    }

    /// Leaves a live word without a register from `inst` on.
    pub fn spill(&mut self, word: Word, inst: Inst) -> Result<(), Obstacle> {
        if !self.tier.may_spill {
            let value = self.problem.values().find(|&v| self.problem.words(v).contains(&word));
            return Err(Obstacle { value, at: Some(inst) });
        }
        self.stored[word.index()] = true;
        self.claims.withdraw(word);
        Ok(())
    }

    fn inst(&mut self, inst: Inst) -> Result<(), Obstacle> {
        let problem = self.problem;
        self.claims.now = read_position(inst);
        if problem.reserves_registers() {
            self.reserve(problem.reserved(inst));
            self.leave_reserved(inst)?;
        }
        for word in words(problem, problem.sources(inst)) {
            self.next_use[word.index()] = self.later_uses.pop().unwrap_or(UNUSED);
        }
        self.place_operands(inst)?;

        // Every copy reads a register as it is before any of them.
        let mut moves = Moves::new();
        let mut loads = SmallVec::<[(Word, Reg); 8]>::new();
        for to in self.placement.read().iter() {
            let word = self.placement.word_in(to).expect("the register is read");
            match self.active_in[word.index()] {
                _ if self.content[to.index()] == word => {}
                Some(from) => moves.push((word, from, to)),
                None => loads.push((word, to)),
            }
        }
        self.split_intervals(inst, &mut moves)?;
        self.emit(inst, &moves, &loads);

        self.claims.now = write_position(inst);
        for reg in problem.clobbers(inst).into_iter().flat_map(RegSet::iter) {
            self.write(reg, Word::UNDEFINED);
        }
        for result in problem.results(inst) {
            let base = self.registers[result.index()];
            for (offset, &word) in problem.operand_words(result).iter().enumerate() {
                self.activate(word, base.plus(offset));
                if !self.lives_on(word) {
                    self.deactivate(base.plus(offset));
                }
            }
        }
        Ok(())
    }

    fn reserve(&mut self, registers: Option<RegSet>) {
        self.reserved = registers.unwrap_or_default();
        self.tier.allowed = self.unreserved - self.reserved;
    }

    /// Splits the intervals that are in reserved registers.
    fn leave_reserved(&mut self, inst: Inst) -> Result<(), Obstacle> {
        for from in (self.active & self.reserved).iter() {
            let word = self.content[from.index()];
            self.deactivate(from);
            if let Some(to) = self.reassign(word, self.tier.allowed, inst)? {
                log::trace!("{inst}: {word} is split, as {from} is reserved, and moves to {to}");
                self.rewriter.edit(inst, Edit::Move { from, to });
                self.activate(word, to);
            }
        }
        self.reserved.iter().for_each(|reg| self.write(reg, Word::UNDEFINED));
        Ok(())
    }

    /// Makes active exactly the words that stay in registers across `inst`.
    fn split_intervals(&mut self, inst: Inst, moves: &mut Moves) -> Result<(), Obstacle> {
        let (read, destroyed) = (self.placement.read(), self.placement.destroyed());
        let mut displaced = SmallVec::<[(Word, Reg); 8]>::new();
        for reg in (self.active & (read | destroyed | self.source_registers)).iter() {
            let word = self.content[reg.index()];
            let is_kept = !destroyed.contains(reg) && self.placement.can_hold(reg, word);
            if !(is_kept && self.lives_on(word)) {
                self.deactivate(reg);
                displaced.extend(self.lives_on(word).then_some((word, reg)));
            }
        }
        // A source that had no register, or loses it, can stay where it is read.
        for reg in (read - destroyed - self.active).iter() {
            let word = self.placement.word_in(reg).expect("the register is read");
            if self.lives_on(word) && self.active_in[word.index()].is_none() {
                self.activate(word, reg);
            }
        }
        displaced.retain(|(word, _)| self.active_in[word.index()].is_none());
        // The word that is needed soonest has the first pick of what is free.
        displaced.sort_by_key(|&(word, _)| self.eviction_gain(word));
        for (word, from) in displaced {
            if let Some(to) = self.reassign(word, self.tier.allowed - read - destroyed, inst)? {
                log::trace!("{inst}: {word} is split to make way, and moves from {from} to {to}");
                moves.push((word, from, to));
                self.activate(word, to);
            }
        }
        Ok(())
    }

    /// A register of `usable` for `word`, spilling another word if need be, or else `word` itself.
    fn reassign(
        &mut self,
        word: Word,
        usable: RegSet,
        inst: Inst,
    ) -> Result<Option<Reg>, Obstacle> {
        let unwelcome = self.wanted_constants();
        if let Some(free) = self.claims.choose(&[word], usable - self.active, unwelcome) {
            return Ok(Some(free));
        }
        let eviction_gain = |reg: &Reg| self.eviction_gain(self.content[reg.index()]);
        let furthest = usable.iter().max_by_key(eviction_gain);
        // If no other word gains more by going, `word` goes itself and saves the move.
        let taken = furthest.filter(|reg| eviction_gain(reg) > self.eviction_gain(word));
        let victim = taken.map_or(word, |reg| self.content[reg.index()]);
        self.spill(victim, inst)?;
        log::trace!(
            "{inst}: {victim} is evicted: no register is free for {word}, and its next use, \
             {} ahead, gains most",
            self.next_use[victim.index()].saturating_sub(inst.0),
        );
        taken.inspect(|&reg| self.deactivate(reg));
        Ok(taken)
    }

    /// Emits the moves and then the loads, whose registers a move may still have to read.
    fn emit(&mut self, inst: Inst, moves: &Moves, loads: &[(Word, Reg)]) {
        if !moves.is_empty() {
            moves.iter().for_each(|&(_, from, to)| self.copies.add(from, to));
            let spare = self.tier.allowed - self.active - self.placement.read();
            let mut written = RegSet::EMPTY;
            // Copies between registers touch no slot.
            self.copies.sequence(spare, Slot(0), |edit| {
                self.rewriter.edit(inst, edit);
                if let Edit::Move { to, .. } = edit {
                    written.insert(to);
                }
            });
            (written & spare).iter().for_each(|reg| self.write(reg, Word::UNDEFINED));
            moves.iter().for_each(|&(word, _, to)| self.write(to, word));
        }
        self.rewriter.load_all(self.problem, inst, loads);
        loads.iter().for_each(|&(word, to)| self.write(to, word));
    }
}

/// Words with the registers that they are copied from and to.
type Moves = SmallVec<[(Word, Reg, Reg); 8]>;

/// The defined words of some operands.
pub(super) fn words(
    problem: &Problem,
    operands: Ids<OperandId>,
) -> impl DoubleEndedIterator<Item = Word> {
    let all = operands.flat_map(|id| problem.operand_words(id));
    all.copied().filter(|word| word.is_defined())
}
