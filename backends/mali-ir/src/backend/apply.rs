//! Applies an Allocation to the program that its Problem was posed from.
//!
//! Before: the checker has accepted the Allocation. After: operands are registers, edits are
//! instructions, and no identity is left.

use std::{fmt, iter};

use rabench_allocators::{self as allocators, Allocation, Edit, Inst, OperandId, Slot, Tier};
use smallvec::SmallVec;

use super::{Posed, Prepared, Target, is_posed};
use crate::ir::{
    Block, BlockId, INLINE_SOURCES, Instruction, Operand, Registers, Release, Source, Stage, Value,
};

/// A program on registers.
#[derive(Debug)]
pub struct Allocated {
    pub stage: Stage,
    /// The Mesa whose passes after allocation it goes through.
    pub release: Release,
    /// The tier that it keeps to.
    pub tier: Tier,
    /// Its blocks, in the order in which they are laid out.
    pub blocks: Vec<Block<Registers>>,
}

impl fmt::Display for Allocated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "shader: {}", self.stage)?;
        for (index, block) in self.blocks.iter().enumerate() {
            writeln!(f, "{} {{", BlockId::new(index))?;
            block.instructions.iter().try_for_each(|inst| writeln!(f, "   {inst}"))?;
            block.write_footer(f)?;
        }
        Ok(())
    }
}

pub(super) fn apply<T: Target + ?Sized>(
    target: &T,
    prepared: &Prepared,
    posed: &Posed,
    allocation: &Allocation,
) -> Allocated {
    let program = &prepared.program;
    let mut later_edits = &allocation.edits[..];
    let blocks = program.block_ids().map(|id| {
        let block = allocators::Block::new(id.index());
        let (first, last) = (posed.problem.first_inst(block), posed.problem.terminator(block));
        let count = later_edits.iter().take_while(|&&(at, _)| at <= last).count();
        let edits;
        (edits, later_edits) = later_edits.split_at(count);
        let code = Vec::with_capacity(posed.problem.insts(block).len() + edits.len());
        Applier { target, prepared, posed, allocation, next: first, edits, code }.block(id)
    });
    let blocks = blocks.collect();
    let tier = prepared.tiers[allocation.tier];
    Allocated { stage: program.stage, release: program.release, tier, blocks }
}

/// Rewrites one block.
struct Applier<'a, T: ?Sized> {
    target: &'a T,
    prepared: &'a Prepared,
    posed: &'a Posed,
    allocation: &'a Allocation,
    /// The Problem's instruction that comes next, and the block's edits from there on.
    next: Inst,
    edits: &'a [(Inst, Edit)],
    code: Vec<Instruction<Registers>>,
}

impl<T: Target + ?Sized> Applier<'_, T> {
    fn block(mut self, id: BlockId) -> Block<Registers> {
        let block = &self.prepared.program[id];
        let target = self.target;
        for inst in block.instructions.iter().filter(|inst| is_posed(target, inst)) {
            self.due_edits();
            if inst.is_short() && self.posed.problem.is_plain(self.next) {
                self.plain(inst);
            } else {
                self.instruction(inst);
            }
            target.encode_registers(self.code.last_mut().expect("it has just been added"));
            self.next = Inst::new(self.next.index() + 1);
        }
        self.due_edits();
        let successors = SmallVec::from_slice(&block.successors);
        let predecessors = SmallVec::from_slice(&block.predecessors);
        Block { instructions: self.code, successors, predecessors, unroll: block.unroll }
    }

    #[inline]
    fn due_edits(&mut self) {
        while let [(at, edit), rest @ ..] = self.edits
            && *at == self.next
        {
            self.edits = rest;
            self.edit(*edit);
        }
    }

    fn edit(&mut self, edit: Edit) {
        let (target, one) = (self.target, Registers::one);
        let address = |slot: Slot| self.prepared.spill_base + 4 * slot.0;
        match edit {
            Edit::Move { from, to } if from == to => {}
            Edit::Move { from, to } => self.code.push(Instruction::mov(one(to), one(from).into())),
            Edit::Swap(a, b) => {
                self.code.extend([(a, b), (b, a), (a, b)].map(|(to, with)| target.xor(to, with)));
            }
            Edit::Remat { word, to } => {
                self.code.push(target.load_constant(to, self.posed.constant(word)));
            }
            Edit::Spill { from, to, words } => {
                self.code.push(target.spill(Registers::new(from, words.into()), address(to)));
            }
            Edit::Fill { from, to, words } => {
                self.code.push(target.fill(Registers::new(to, words.into()), address(from)));
            }
        }
    }

    /// [`instruction`](Self::instruction) for a short one on scalars, without a branch.
    #[inline]
    fn plain(&mut self, inst: &Instruction<Value>) {
        let problem = &self.posed.problem;
        let mut operands = problem.sources(self.next).chain(problem.results(self.next));
        let first = operands.next().expect("it has a result");
        let registers = &self.allocation.registers[first.index()..];
        // Unlike `push`, this makes room first, and so builds the instruction where it will lie.
        self.code.extend(iter::once_with(|| {
            let (mut sources, mut read) = ([Source::NULL; INLINE_SOURCES], 0);
            for (index, applied) in sources.iter_mut().enumerate() {
                let (source, next) = (inst.padded_source(index), Registers::one(registers[read]));
                read += usize::from(source.variable().is_some());
                *applied = source.map_variable(|_| next);
            }
            let sources = SmallVec::from_buf_and_len(sources, inst.sources.len());
            let results = SmallVec::from_buf_and_len([Registers::one(registers[read]); 2], 1);
            let Instruction { opcode, modifiers, immediates, target, .. } = *inst;
            Instruction { opcode, modifiers, immediates, target, results, sources }
        }));
    }

    fn instruction(&mut self, inst: &Instruction<Value>) {
        let (problem, allocation) = (&self.posed.problem, self.allocation);
        let registers = |id: OperandId| {
            let width = problem.width(problem.operand(id).value);
            Registers::new(allocation.registers[id.index()], width)
        };
        let Instruction { opcode, modifiers, immediates, target, .. } = *inst;
        let (results, sources) = (SmallVec::new(), SmallVec::new());
        let place = self.code.len();
        self.code.push(Instruction { opcode, modifiers, immediates, target, results, sources });
        // Filling it where it lies saves moving a large struct about.
        let applied = &mut self.code[place];
        let mut operands = problem.sources(self.next);
        let mut next = || registers(operands.next().expect("every variable is posed"));
        let (pair, mut pair_base) = (self.target.register_pair(inst), None);
        for (index, source) in inst.sources.iter().enumerate() {
            applied.sources.push(match pair {
                Some(low) if index == low || index == low + 1 => {
                    let half = pair_base.get_or_insert_with(|| next().base).plus(index - low);
                    source.with_operand(Operand::Variable(Registers::one(half)))
                }
                _ => source.map_variable(|_| next()),
            });
        }
        problem.results(self.next).for_each(|id| applied.results.push(registers(id)));
    }
}
