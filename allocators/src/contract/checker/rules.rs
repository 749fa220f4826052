//! The rules that each operand and edit must obey on its own.
//!
//! Takes any Allocation. Gives its effects, in which every register and slot exists.

use super::{Cell, CheckError, Effect, Effects, Fault, Need};
use crate::contract::dominators::Dominators;
use crate::{
    Allocation, Edit, Features, Inst, OperandId, Origin, Problem, Reg, RegSet, Size, Slot, Tier,
    Word,
};

pub(super) fn effects(problem: &Problem, allocation: &Allocation) -> Result<Effects, CheckError> {
    let tier = check_shape(problem, allocation).map_err(CheckError::new)?;
    let mut rules = RuleChecker {
        problem,
        registers: &allocation.registers,
        tier,
        editable: tier.allowed | fixed_source_registers(problem),
        has_halves: problem.features().contains(Features::HALVES),
        written: Vec::new(),
        remat_sources: &allocation.remat_sources,
        dominators: None,
        effects: Vec::with_capacity(problem.operand_count() * 5 / 4 + allocation.edits.len()),
    };
    for &(value, base) in problem.preloads() {
        for (offset, &word) in problem.words(value).iter().enumerate() {
            rules.write(Cell::register(base.plus(offset), Size::Whole), word);
        }
    }
    let mut starts = Vec::with_capacity(problem.inst_count() + 1);
    starts.push(0);
    let mut edits = allocation.edits.iter().enumerate().peekable();
    for inst in (0..problem.inst_count()).map(Inst::new) {
        while let Some((position, &(_, edit))) = edits.next_if(|(_, (before, _))| *before == inst) {
            let outcome = rules.edit(inst, edit, allocation.edit_size(position));
            outcome.map_err(|fault| CheckError::of_edit(inst, edit, fault))?;
        }
        rules.inst(inst)?;
        starts.push(rules.effects.len());
    }
    require(rules.remat_sources.is_empty(), Fault::RematSources).map_err(CheckError::new)?;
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
    let has_halves = problem.features().contains(Features::HALVES);
    let exists = |&last: &usize| has_halves && last < allocation.edits.len();
    let halves = &allocation.half_edits;
    require(
        halves.is_sorted_by(|a, b| a < b) && halves.last().is_none_or(exists),
        Fault::HalfEdits,
    )?;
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
    has_halves: bool,
    /// The cells of the current instruction's results so far.
    written: Vec<Cell>,
    /// Those that no recomputation has taken yet.
    remat_sources: &'a [Reg],
    /// Only recomputations need them.
    dominators: Option<Dominators>,
    effects: Vec<Effect>,
}

impl RuleChecker<'_> {
    fn edit(&mut self, before: Inst, edit: Edit, size: Size) -> Result<(), Fault> {
        let is_first = before == Inst(0) && self.problem.features().contains(Features::INPUTS);
        require(!is_first, Fault::EditBeforeInputs)?;
        match edit {
            Edit::Move { from, to } => {
                self.copy(self.cell(from, size)?, self.editable(to, size)?, size)
            }
            Edit::Swap(a, b) => {
                require(a != b, Fault::SwapWithItself)?;
                self.swap(self.editable(a, size)?, self.editable(b, size)?, size);
            }
            Edit::Remat { word, to } => {
                if let Some(inst) = self.problem.repeated_by(edit) {
                    require(size == Size::Whole, Fault::WrongSize(word))?;
                    return self.recompute(before, inst, word, to);
                }
                let exists = word.index() < self.problem.word_count();
                let is_constant = exists && self.problem.origin(word) == Origin::Constant;
                require(is_constant, Fault::NotAConstant(word))?;
                require(self.problem.word_size(word) == size, Fault::WrongSize(word))?;
                self.write(self.editable(to, size)?, word);
            }
            Edit::Spill { from, to, words } => {
                for (reg, slot) in self.transfer(from, to, words)? {
                    self.copy(self.cell(reg, size)?, Cell::slot(slot, size), size);
                }
            }
            Edit::Fill { from, to, words } => {
                for (reg, slot) in self.transfer(to, from, words)? {
                    self.copy(Cell::slot(slot, size), self.editable(reg, size)?, size);
                }
            }
        }
        Ok(())
    }

    /// Runs `inst` again. Validation has seen to it that only alignment constrains its operands.
    fn recompute(&mut self, before: Inst, inst: Inst, word: Word, to: Reg) -> Result<(), Fault> {
        let problem = self.problem;
        let dominators = self.dominators.get_or_insert_with(|| Dominators::of(problem));
        let [home, here] = [inst, before].map(|it| problem.block_of(it).index());
        require(inst < before && dominators.dominates(home, here), Fault::NotYetComputed(word))?;
        let placed = |id: OperandId, found: Reg| {
            let (align, words) = (problem.operand(id).align, problem.operand_words(id));
            require_in_file(found, words.len())?;
            require(found.0.is_multiple_of(align), Fault::Misaligned { align, found })?;
            Ok(words.iter().enumerate().map(move |(offset, &word)| (found.plus(offset), word)))
        };
        let bases = self.remat_sources.split_off(..problem.sources(inst).len());
        for (source, &base) in problem.sources(inst).zip(bases.ok_or(Fault::RematSources)?) {
            for (reg, word) in placed(source, base)?.filter(|(_, word)| word.is_defined()) {
                self.effects
                    .push(Effect::Read(Cell::register(reg, Size::Whole), Need { word, source }));
            }
        }
        for result in problem.results(inst) {
            require(problem.operand_words(result)[0] == word, Fault::NotFirstWord(word))?;
            for (reg, word) in placed(result, to)? {
                self.write(self.editable(reg, Size::Whole)?, word);
            }
        }
        Ok(())
    }

    /// The cells of the other size that matter. Without halves, none does.
    fn overlapped(&self, cell: Cell) -> impl Iterator<Item = Cell> + use<> {
        cell.overlapped().take(if self.has_halves { 2 } else { 0 })
    }

    fn write(&mut self, cell: Cell, word: Word) {
        self.effects.push(Effect::Write(cell, word));
        if self.has_halves {
            self.effects.extend(cell.overlapped().map(Effect::Overlap));
        }
    }

    fn copy(&mut self, from: Cell, to: Cell, size: Size) {
        self.effects.push(Effect::Copy { from, to });
        for (from, to) in self.overlapped(from).zip(self.overlapped(to)) {
            self.effects.push(match size {
                Size::Whole => Effect::Copy { from, to },
                Size::Half => Effect::Overlap(to),
            });
        }
    }

    fn swap(&mut self, a: Cell, b: Cell, size: Size) {
        self.effects.push(Effect::Swap(a, b));
        for (a, b) in self.overlapped(a).zip(self.overlapped(b)) {
            match size {
                Size::Whole => self.effects.push(Effect::Swap(a, b)),
                Size::Half => self.effects.extend([a, b].map(Effect::Overlap)),
            }
        }
    }

    /// The cell that `reg` names, if it can be named.
    fn cell(&self, reg: Reg, size: Size) -> Result<Cell, Fault> {
        let whole = size.register(reg);
        let is_reached = size == Size::Whole || whole.index() < self.problem.half_reach();
        require(is_reached, Fault::BeyondReach(whole))?;
        Ok(Cell::register(reg, size))
    }

    /// The same, if an edit may write it.
    fn editable(&self, reg: Reg, size: Size) -> Result<Cell, Fault> {
        let whole = size.register(reg);
        require(self.editable.contains(whole), Fault::Forbidden(whole))?;
        self.cell(reg, size)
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
            self.source(inst, id).map_err(blame(id))?;
        }
        for reg in problem.clobbers(inst).into_iter().flat_map(RegSet::iter) {
            let cell = Cell::register(reg, Size::Whole);
            self.effects
                .extend([cell].into_iter().chain(self.overlapped(cell)).map(Effect::Clobber));
        }
        self.written.clear();
        for id in problem.results(inst) {
            self.result(inst, id).map_err(blame(id))?;
        }
        Ok(())
    }

    /// An operand's first register and its size, if that register is one that it can have.
    fn base(&self, id: OperandId) -> Result<(Reg, Size), Fault> {
        let (operand, found) = (self.problem.operand(id), self.registers[id.index()]);
        let (width, size) =
            (self.problem.width(operand.value), self.problem.value_size(operand.value));
        require_in_file(found, width)?;
        self.cell(found.plus(width - 1), size)?;
        let expected = operand.fixed.unwrap_or(found);
        require(found == expected, Fault::NotAtFixed { expected, found })?;
        let align = operand.align;
        require(found.0.is_multiple_of(align), Fault::Misaligned { align, found })?;
        let outside = |class| (size.span(found, width) - self.problem.class(class)).first();
        operand
            .class
            .and_then(outside)
            .map_or(Ok((found, size)), |reg| Err(Fault::OutsideClass(reg)))
    }

    /// A register in which a defined word of one of `sources` overlaps one of `operand`. All have
    /// their [`base`](Self::base).
    fn shared(&self, operand: OperandId, sources: impl Iterator<Item = OperandId>) -> Option<Reg> {
        let cells = |id: OperandId| {
            let size = self.problem.value_size(self.problem.operand(id).value);
            let words = self.problem.operand_words(id).iter().enumerate();
            let defined = words.filter(|(_, word)| word.is_defined());
            let regs = defined.map(move |(offset, _)| self.registers[id.index()].plus(offset));
            regs.map(move |reg| (Cell::register(reg, size), size.register(reg)))
        };
        let mut read = sources.flat_map(cells);
        Some(read.find(|&(cell, _)| cells(operand).any(|(own, _)| own.overlaps(cell)))?.1)
    }

    fn source(&mut self, inst: Inst, source: OperandId) -> Result<(), Fault> {
        let (problem, (base, size)) = (self.problem, self.base(source)?);
        if problem.operand(source).apart {
            let rivals =
                problem.sources(inst).filter(|&id| id < source && problem.operand(id).apart);
            self.shared(source, rivals).map_or(Ok(()), |reg| Err(Fault::NotApart(reg)))?;
        }
        let words = problem.words(problem.operand(source).value);
        for (offset, &word) in words.iter().enumerate().filter(|(_, word)| word.is_defined()) {
            let cell = Cell::register(base.plus(offset), size);
            self.effects.push(Effect::Read(cell, Need { word, source }));
        }
        Ok(())
    }

    fn result(&mut self, inst: Inst, id: OperandId) -> Result<(), Fault> {
        let (problem, (found, size)) = (self.problem, self.base(id)?);
        let operand = problem.operand(id);
        let tied = operand.tied.and_then(|number| problem.sources(inst).nth(number.into()));
        if let Some(source) = tied {
            let expected = self.registers[source.index()];
            require(found == expected, Fault::BrokenTie { expected, found })?;
        }
        if operand.early_clobber {
            let others = problem.sources(inst).filter(|&source| Some(source) != tied);
            self.shared(id, others).map_or(Ok(()), |reg| Err(Fault::ClobbersSource(reg)))?;
        }
        let of_other_results = self.written.len();
        for (offset, &word) in problem.words(operand.value).iter().enumerate() {
            let (cell, reg) =
                (Cell::register(found.plus(offset), size), size.register(found.plus(offset)));
            let is_allowed = operand.fixed.is_some() || self.tier.allowed.contains(reg);
            require(is_allowed, Fault::Forbidden(reg))?;
            let is_taken = self.written[..of_other_results].iter().any(|it| it.overlaps(cell));
            require(!is_taken, Fault::ResultsOverlap(reg))?;
            self.written.push(cell);
            self.write(cell, word);
        }
        Ok(())
    }
}
