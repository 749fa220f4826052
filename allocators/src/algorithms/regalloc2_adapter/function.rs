//! A problem in regalloc2's terms, with what it takes to read the answer back.

use regalloc2 as ra;
use regalloc2::{InstRange, PRegSet, RegClass, VReg};

use super::file::CLASS;
use crate::shared::lists::{Lists, reset};
use crate::{Inst, Problem, Reg, Word};

/// An instruction of the function: one of the problem's, or one added to define virtual registers.
pub(super) struct MachInst {
    /// The instruction of the problem that it is, or that it precedes.
    pub inst: Inst,
    pub is_added: bool,
    pub clobbers: PRegSet,
    /// For a terminator: how many successors it has.
    pub successors: Option<usize>,
}

/// What an added virtual register holds.
#[derive(Clone, Copy)]
pub(super) enum Temporary {
    /// A constant for the sources of one block.
    Local(Word),
    /// A constant for a phi.
    PhiSource(Word),
    Undefined,
}

/// A copy to an unmanaged register just before a [`MachInst`], or from one just after it. Operands
/// are numbered through the whole function.
#[derive(Clone, Copy)]
pub(super) enum UnmanagedCopy {
    Out { operand: usize, to: Reg },
    Constant { word: Word, to: Reg },
    In { from: Reg, operand: usize },
}

/// Where an operand of the problem starts.
#[derive(Clone, Copy)]
pub(super) enum Binding {
    Register(Reg),
    /// Where regalloc2 puts this operand of the function.
    Operand(u32),
}

#[derive(Default)]
pub(super) struct Lowered {
    pub mach_insts: Vec<MachInst>,
    /// By machine instruction.
    pub operands: Lists<ra::Operand>,
    pub unmanaged_copies: Lists<UnmanagedCopy>,
    /// By operand of the problem.
    pub bindings: Vec<Binding>,
    word_count: usize,
    temporaries: Vec<Temporary>,
    /// By block, in the order in which regalloc2 has them.
    pub extents: Vec<InstRange>,
    pub successors: Lists<ra::Block>,
    pub predecessors: Lists<ra::Block>,
    pub parameters: Lists<VReg>,
    pub arguments: Lists<VReg>,
}

impl Lowered {
    pub fn start(&mut self, problem: &Problem) {
        self.mach_insts.clear();
        self.operands.clear();
        self.unmanaged_copies.clear();
        // Only an undefined source keeps this, and any register will do for that.
        reset(&mut self.bindings, problem.operand_count(), Binding::Register(Reg(0)));
        self.word_count = problem.word_count();
        self.temporaries.clear();
        self.extents.clear();
        self.successors.clear();
        self.predecessors.clear();
        self.parameters.clear();
        self.arguments.clear();
    }

    pub fn temporary(&self, vreg: VReg) -> Option<Temporary> {
        Some(self.temporaries[vreg.vreg().checked_sub(self.word_count)?])
    }

    pub fn add_temporary(&mut self, temporary: Temporary) -> VReg {
        self.temporaries.push(temporary);
        VReg::new(self.word_count + self.temporaries.len() - 1, CLASS)
    }
}

impl ra::Function for Lowered {
    fn num_insts(&self) -> usize {
        self.mach_insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.extents.len()
    }

    fn entry_block(&self) -> ra::Block {
        ra::Block::new(0)
    }

    fn block_insns(&self, block: ra::Block) -> InstRange {
        self.extents[block.index()]
    }

    fn block_succs(&self, block: ra::Block) -> &[ra::Block] {
        self.successors.get(block.index())
    }

    fn block_preds(&self, block: ra::Block) -> &[ra::Block] {
        self.predecessors.get(block.index())
    }

    fn block_params(&self, block: ra::Block) -> &[VReg] {
        self.parameters.get(block.index())
    }

    fn is_ret(&self, mach_inst: ra::Inst) -> bool {
        self.mach_insts[mach_inst.index()].successors == Some(0)
    }

    fn is_branch(&self, mach_inst: ra::Inst) -> bool {
        matches!(self.mach_insts[mach_inst.index()].successors, Some(1..))
    }

    fn branch_blockparams(&self, block: ra::Block, _: ra::Inst, _: usize) -> &[VReg] {
        self.arguments.get(block.index())
    }

    fn inst_operands(&self, mach_inst: ra::Inst) -> &[ra::Operand] {
        self.operands.get(mach_inst.index())
    }

    fn inst_clobbers(&self, mach_inst: ra::Inst) -> PRegSet {
        self.mach_insts[mach_inst.index()].clobbers
    }

    fn num_vregs(&self) -> usize {
        self.word_count + self.temporaries.len()
    }

    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }
}
