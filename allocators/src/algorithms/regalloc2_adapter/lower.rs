//! Restates a problem as a regalloc2 function.
//!
//! Word `n` is virtual register `n`, and phis are block parameters. Added instructions define the
//! preloads, and a further virtual register for each load of a constant. An operand's register that
//! regalloc2 does not manage is reached by an [`UnmanagedCopy`].
//!
//! Before: consistent windows. After: a function in SSA form whose constraints can all be met.

use regalloc2 as ra;
use regalloc2::{InstRange, PRegSet, VReg};
use smallvec::SmallVec;

use super::file::{CLASS, ManagedRegisters};
use super::function::{Binding, Lowered, MachInst, Temporary, UnmanagedCopy};
use super::order::BlockOrder;
use super::windows::Windows;
use crate::shared::analysis::Liveness;
use crate::{Block, Inst, OperandId, Origin, Problem, Reg, RegSet, Word};

pub(super) fn lower(
    problem: &Problem,
    liveness: &Liveness,
    file: &ManagedRegisters,
    windows: &Windows,
    order: &BlockOrder,
    out: &mut Lowered,
) {
    out.start(problem);
    let (operands, unmanaged_copies, loads, held) = Default::default();
    let mut builder = FunctionBuilder {
        problem,
        liveness,
        file,
        windows,
        order,
        out,
        operands,
        unmanaged_copies,
        loads,
        held,
    };
    order.blocks.iter().for_each(|&block| builder.block(block));
}

fn vreg(word: Word) -> VReg {
    VReg::new(word.index(), CLASS)
}

struct FunctionBuilder<'a> {
    problem: &'a Problem,
    liveness: &'a Liveness,
    file: &'a ManagedRegisters,
    windows: &'a Windows,
    order: &'a BlockOrder,
    out: &'a mut Lowered,
    /// Those of the machine instruction being built.
    operands: Vec<ra::Operand>,
    unmanaged_copies: Vec<UnmanagedCopy>,
    /// The definitions of the constants that it needs loaded.
    loads: Vec<ra::Operand>,
    /// The constants that are loaded for later reads in this block.
    held: Vec<(Word, VReg)>,
}

impl FunctionBuilder<'_> {
    fn block(&mut self, block: Block) {
        let (problem, liveness) = (self.problem, self.liveness);
        let start = ra::Inst::new(self.out.mach_insts.len());
        if block.index() == 0 {
            self.preloads();
        }
        let live_phis =
            |block| problem.phi_words(block).filter(|&phi| liveness.is_live(problem, phi));
        self.held.clear();
        let terminator = problem.terminator(block);
        problem.insts(block).filter(|&inst| inst != terminator).for_each(|inst| self.inst(inst));
        let phis = problem.successors(block).iter().flat_map(|&join| live_phis(join));
        let arguments: SmallVec<[VReg; 16]> =
            phis.map(|phi| self.phi_source(liveness.across(block, phi), terminator)).collect();
        self.inst(terminator);

        let out = &mut *self.out;
        let end = out.mach_insts.len();
        out.mach_insts[end - 1].successors = Some(problem.successors(block).len());
        out.extents.push(InstRange::new(start, ra::Inst::new(end)));
        let name = |&block: &Block| ra::Block::new(self.order.position(block));
        out.successors.close_with(problem.successors(block).iter().map(name));
        out.predecessors.close_with(problem.predecessors(block).iter().map(name));
        out.parameters.close_with(live_phis(block).map(vreg));
        out.arguments.close_with(arguments);
    }

    fn preloads(&mut self) {
        for &(value, base) in self.problem.preloads() {
            for (offset, &word) in self.problem.words(value).iter().enumerate() {
                if self.liveness.is_live(self.problem, word) {
                    self.define_at(word, base.plus(offset));
                }
            }
        }
        self.close_inst(Inst::new(0), true, PRegSet::empty());
    }

    fn phi_source(&mut self, word: Word, jump: Inst) -> VReg {
        let definition = if !word.is_defined() {
            ra::Operand::any_def(self.out.add_temporary(Temporary::Undefined))
        } else if self.is_constant(word) {
            ra::Operand::reg_def(self.out.add_temporary(Temporary::PhiSource(word)))
        } else {
            return vreg(word);
        };
        self.operands.push(definition);
        self.close_inst(jump, true, PRegSet::empty());
        definition.vreg()
    }

    fn inst(&mut self, inst: Inst) {
        let problem = self.problem;
        // A constant is cheap to load again, so it must not crowd out anything else.
        let is_roomy = self.liveness.pressure(inst) + self.held.len() < self.file.managed.len();
        if !is_roomy {
            self.held.clear();
        }
        let pinned = self.pinned_sources(inst);
        let mut loose = SmallVec::<[(OperandId, usize); 4]>::new();
        for source in problem.sources(inst).filter(|&id| self.windows.pin(id).is_none()) {
            let word = problem.operand_words(source)[0];
            let same_word =
                loose.iter().find(|&&(other, _)| problem.operand_words(other)[0] == word);
            if let Some(&(_, reg)) = pinned.iter().find(|pin| pin.0 == word) {
                self.out.bindings[source.index()] = Binding::Register(reg);
            } else if word.is_defined() {
                let position =
                    same_word.map_or_else(|| self.read(source, word), |same_word| same_word.1);
                loose.push((source, position));
            }
        }
        if !self.loads.is_empty() {
            self.out.operands.close_with(self.loads.drain(..));
            self.out.unmanaged_copies.close_with([]);
            let clobbers = PRegSet::empty();
            self.out.mach_insts.push(MachInst { inst, is_added: true, clobbers, successors: None });
        }
        for &(source, position) in &loose {
            self.bind(source, position);
        }
        self.copy_to_unmanaged(&pinned);
        let clobbers = self.results(inst, &loose);
        self.close_inst(inst, false, clobbers);
        if problem.clobbers(inst).is_some() {
            self.held.clear();
        }
    }

    /// Adds a use for each managed register of the source windows. Returns the contents of all.
    fn pinned_sources(&mut self, inst: Inst) -> SmallVec<[(Word, Reg); 8]> {
        let mut pinned = SmallVec::new();
        for source in self.problem.sources(inst) {
            let Some(base) = self.windows.pin(source) else { continue };
            self.out.bindings[source.index()] = Binding::Register(base);
            for (offset, &word) in self.problem.operand_words(source).iter().enumerate() {
                let reg = base.plus(offset);
                if !word.is_defined() || pinned.contains(&(word, reg)) {
                    continue;
                }
                pinned.push((word, reg));
                let Some(preg) = self.file.preg(reg) else { continue };
                let mut name = vreg(word);
                if self.is_constant(word) {
                    name = self.out.add_temporary(Temporary::Local(word));
                    self.loads.push(ra::Operand::reg_fixed_def(name, preg));
                }
                self.operands.push(ra::Operand::reg_fixed_use(name, preg));
            }
        }
        pinned
    }

    /// Adds a use of `word` in any register, and returns its position in the machine instruction.
    fn read(&mut self, source: OperandId, word: Word) -> usize {
        let mut name = vreg(word);
        if self.is_constant(word) {
            name = match self.held.iter().position(|held| held.0 == word) {
                Some(index) => self.held.swap_remove(index).1,
                None => {
                    let name = self.out.add_temporary(Temporary::Local(word));
                    self.loads.push(ra::Operand::reg_def(name));
                    name
                }
            };
            if self.liveness.reread_constants(source) != 0 {
                self.held.push((word, name));
            }
        }
        self.operands.push(ra::Operand::reg_use(name));
        self.operands.len() - 1
    }

    fn copy_to_unmanaged(&mut self, pinned: &[(Word, Reg)]) {
        for &(word, to) in pinned.iter().filter(|pin| !self.file.managed.contains(pin.1)) {
            if self.is_constant(word) {
                self.unmanaged_copies.push(UnmanagedCopy::Constant { word, to });
                continue;
            }
            let known = self.operands.iter().position(|operand| operand.vreg() == vreg(word));
            let position = known.unwrap_or_else(|| {
                self.operands.push(ra::Operand::any_use(vreg(word)));
                self.operands.len() - 1
            });
            self.unmanaged_copies.push(UnmanagedCopy::Out { operand: self.number(position), to });
        }
    }

    /// Adds the definitions, and returns the other registers that the instruction destroys.
    fn results(&mut self, inst: Inst, loose: &[(OperandId, usize)]) -> PRegSet {
        let problem = self.problem;
        let mut destroyed = problem.clobbers(inst).copied().unwrap_or(RegSet::EMPTY);
        for result in problem.results(inst) {
            let words = problem.operand_words(result);
            if let Some(base) = self.windows.pin(result) {
                self.out.bindings[result.index()] = Binding::Register(base);
                for (offset, &word) in words.iter().enumerate() {
                    let is_read = self.liveness.is_live(self.problem, word);
                    destroyed.set(base.plus(offset), !is_read);
                    if is_read {
                        self.define_at(word, base.plus(offset));
                    }
                }
                continue;
            }
            let tied = problem.source_tied_to(inst, result);
            for id in tied.into_iter().chain([result]) {
                self.bind(id, self.operands.len());
            }
            self.operands.push(match loose.iter().find(|(source, _)| Some(*source) == tied) {
                Some(&(_, position)) => ra::Operand::reg_reuse_def(vreg(words[0]), position),
                None => ra::Operand::reg_def(vreg(words[0])),
            });
        }
        self.file.pregs(destroyed)
    }

    fn define_at(&mut self, word: Word, reg: Reg) {
        let definition = match self.file.preg(reg) {
            Some(preg) => ra::Operand::reg_fixed_def(vreg(word), preg),
            None => {
                self.unmanaged_copies.push(UnmanagedCopy::In {
                    from: reg,
                    operand: self.number(self.operands.len()),
                });
                ra::Operand::any_def(vreg(word))
            }
        };
        self.operands.push(definition);
    }

    /// The number, through the whole function, of an operand of the instruction being built.
    fn number(&self, position: usize) -> usize {
        self.out.operands.items().len() + position
    }

    fn bind(&mut self, id: OperandId, position: usize) {
        self.out.bindings[id.index()] = Binding::Operand(self.number(position) as u32);
    }

    fn is_constant(&self, word: Word) -> bool {
        self.problem.origin(word) == Origin::Constant
    }

    fn close_inst(&mut self, inst: Inst, is_added: bool, clobbers: PRegSet) {
        self.out.operands.close_with(self.operands.drain(..));
        self.out.unmanaged_copies.close_with(self.unmanaged_copies.drain(..));
        self.out.mach_insts.push(MachInst { inst, is_added, clobbers, successors: None });
    }
}
