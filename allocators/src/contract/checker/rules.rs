//! The rules that each operand and edit must obey on its own.
//!
//! Takes any Allocation. Gives its effects, in which every register and slot exists.

use super::{CheckError, Effect, Effects, Fault, Need, Place};
use crate::{Allocation, Edit, Inst, OperandId, Origin, Problem, Reg, RegSet, Slot, Tier};

pub(super) fn effects(problem: &Problem, allocation: &Allocation) -> Result<Effects, CheckError> {
    let tier = check_shape(problem, allocation).map_err(CheckError::new)?;
    let mut rules = RuleChecker {
        problem,
        registers: &allocation.registers,
        tier,
        editable: tier.allowed | fixed_source_registers(problem),
        effects: Vec::with_capacity(problem.operand_count() * 5 / 4 + allocation.edits.len()),
    };
    for &(value, base) in problem.preloads() {
        let words = problem.words(value).iter().enumerate();
        rules.effects.extend(words.map(|(offset, &word)| Effect::Write(base.plus(offset), word)));
    }
    let mut starts = Vec::with_capacity(problem.inst_count() + 1);
    starts.push(0);
    let mut edits = allocation.edits.iter().peekable();
    for inst in (0..problem.inst_count()).map(Inst::new) {
        while let Some(&(_, edit)) = edits.next_if(|(before, _)| *before == inst) {
            rules.edit(edit).map_err(|fault| CheckError::of_edit(inst, edit, fault))?;
        }
        rules.inst(inst)?;
        starts.push(rules.effects.len());
    }
    Ok(Effects { list: rules.effects, starts })
}

fn require(holds: bool, fault: Fault) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(fault) }
}

fn check_shape(problem: &Problem, allocation: &Allocation) -> Result<Tier, Fault> {
    let (expected, found) = (problem.operand_count(), allocation.registers.len());
    require(expected == found, Fault::OperandCount { expected, found })?;
    let mut previous = Inst::new(0);
    for &(inst, _) in &allocation.edits {
        require(inst.index() < problem.inst_count(), Fault::NoSuchInst(inst))?;
        require(previous <= inst, Fault::EditOutOfOrder(inst))?;
        previous = inst;
    }
    problem.tiers().get(allocation.tier).copied().ok_or(Fault::NoSuchTier(allocation.tier))
}

fn fixed_source_registers(problem: &Problem) -> RegSet {
    (0..problem.inst_count())
        .flat_map(|inst| problem.sources(Inst::new(inst)))
        .map(|id| problem.operand(id))
        .filter_map(|source| Some(RegSet::span(source.fixed?, problem.width(source.value))))
        .fold(RegSet::EMPTY, |all, span| all | span)
}

fn require_in_file(base: Reg, width: usize) -> Result<(), Fault> {
    require(base.index() + width <= Reg::LIMIT, Fault::PastLastRegister(base))
}

struct RuleChecker<'a> {
    problem: &'a Problem,
    registers: &'a [Reg],
    tier: Tier,
    /// The registers that edits may write.
    editable: RegSet,
    effects: Vec<Effect>,
}

impl RuleChecker<'_> {
    fn edit(&mut self, edit: Edit) -> Result<(), Fault> {
        match edit {
            Edit::Move { from, to } => {
                self.require_editable(to)?;
                self.effects.push(Effect::Copy { from: Place::Reg(from), to: Place::Reg(to) });
            }
            Edit::Swap(a, b) => {
                require(a != b, Fault::SwapWithItself)?;
                self.require_editable(a)?;
                self.require_editable(b)?;
                self.effects.push(Effect::Swap(a, b));
            }
            Edit::Remat { word, to } => {
                let exists = word.index() < self.problem.word_count();
                let is_constant = exists && self.problem.origin(word) == Origin::Constant;
                require(is_constant, Fault::NotAConstant(word))?;
                self.require_editable(to)?;
                self.effects.push(Effect::Write(to, word));
            }
            Edit::Spill { from, to, words } => {
                for (reg, slot) in self.transfer(from, to, words)? {
                    self.effects
                        .push(Effect::Copy { from: Place::Reg(reg), to: Place::Slot(slot) });
                }
            }
            Edit::Fill { from, to, words } => {
                for (reg, slot) in self.transfer(to, from, words)? {
                    self.require_editable(reg)?;
                    self.effects
                        .push(Effect::Copy { from: Place::Slot(slot), to: Place::Reg(reg) });
                }
            }
        }
        Ok(())
    }

    fn require_editable(&self, reg: Reg) -> Result<(), Fault> {
        require(self.editable.contains(reg), Fault::Forbidden(reg))
    }

    /// The registers and slots that a spill or fill pairs.
    fn transfer(
        &self,
        reg: Reg,
        slot: Slot,
        words: u8,
    ) -> Result<impl Iterator<Item = (Reg, Slot)> + use<>, Fault> {
        let count = usize::from(words);
        require(self.tier.may_spill, Fault::MayNotSpill)?;
        require((1..=Edit::MAX_WORDS).contains(&count), Fault::TransferWidth(words))?;
        require(slot.index() <= Slot::LIMIT - count, Fault::PastLastSlot(slot))?;
        require_in_file(reg, count)?;
        Ok((0..count).map(move |offset| (reg.plus(offset), slot.plus(offset))))
    }

    fn inst(&mut self, inst: Inst) -> Result<(), CheckError> {
        let problem = self.problem;
        let blame = |id| move |fault| CheckError::of_operand(problem, inst, id, fault);
        for id in problem.sources(inst) {
            self.source(id).map_err(blame(id))?;
        }
        if let Some(clobbers) = problem.clobbers(inst) {
            self.effects.extend(clobbers.iter().map(Effect::Clobber));
        }
        let mut written = RegSet::EMPTY;
        for id in problem.results(inst) {
            self.result(inst, id, &mut written).map_err(blame(id))?;
        }
        Ok(())
    }

    /// An operand's first register, if it is one that the operand can have.
    fn base(&self, id: OperandId) -> Result<Reg, Fault> {
        let (operand, found) = (self.problem.operand(id), self.registers[id.index()]);
        require_in_file(found, self.problem.width(operand.value))?;
        let expected = operand.fixed.unwrap_or(found);
        require(found == expected, Fault::NotAtFixed { expected, found })?;
        let align = operand.align;
        require(found.0.is_multiple_of(align), Fault::Misaligned { align, found })?;
        Ok(found)
    }

    fn source(&mut self, source: OperandId) -> Result<(), Fault> {
        let base = self.base(source)?;
        let words = self.problem.words(self.problem.operand(source).value);
        for (offset, &word) in words.iter().enumerate().filter(|(_, word)| word.is_defined()) {
            self.effects.push(Effect::Read(base.plus(offset), Need { word, source }));
        }
        Ok(())
    }

    fn result(&mut self, inst: Inst, id: OperandId, written: &mut RegSet) -> Result<(), Fault> {
        let (operand, found) = (self.problem.operand(id), self.base(id)?);
        if let Some(source) = operand.tied.and_then(|n| self.problem.sources(inst).nth(n.into())) {
            let expected = self.registers[source.index()];
            require(found == expected, Fault::BrokenTie { expected, found })?;
        }
        for (offset, &word) in self.problem.words(operand.value).iter().enumerate() {
            let reg = found.plus(offset);
            let is_allowed = operand.fixed.is_some() || self.tier.allowed.contains(reg);
            require(is_allowed, Fault::Forbidden(reg))?;
            require(!written.contains(reg), Fault::ResultsOverlap(reg))?;
            written.insert(reg);
            self.effects.push(Effect::Write(reg, word));
        }
        Ok(())
    }
}
