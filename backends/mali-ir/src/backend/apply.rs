//! Applies an Allocation to the program that its Problem was posed from.
//!
//! Before: the checker has accepted the Allocation. After: operands are registers, edits are
//! instructions, and no identity is left.

use std::collections::BTreeSet;
use std::{fmt, iter};

use rabench_allocators::{self as allocators, Allocation, Edit, Inst, Reg, Slot, Tier};
use smallvec::SmallVec;

use super::superseded::{self, Place};
use super::{Posed, Prepared, Target, is_posed};
use crate::ir::{
    Block, BlockId, INLINE_SOURCES, Instruction, Opcode, Operand, Registers, Release, Source,
    Stage, Swizzle, Value,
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

/// Also returns where the instructions were that recomputation has superseded.
pub(super) fn apply<T: Target + ?Sized>(
    target: &T,
    prepared: &Prepared,
    posed: &Posed,
    allocation: &Allocation,
) -> (Allocated, BTreeSet<Place>) {
    let program = &prepared.program;
    let mut later_edits = &allocation.edits[..];
    let mut repeats = Repeats::new(posed, allocation);
    let blocks = program.block_ids().map(|id| {
        let block = allocators::Block::new(id.index());
        let (first, last) = (posed.problem.first_inst(block), posed.problem.terminator(block));
        let count = later_edits.iter().take_while(|&&(at, _)| at <= last).count();
        let edits;
        (edits, later_edits) = later_edits.split_at(count);
        let code = Vec::with_capacity(posed.problem.insts(block).len() + edits.len());
        let repeats = &mut repeats;
        Applier { target, prepared, posed, allocation, next: first, edits, repeats, code }.block(id)
    });
    let mut blocks: Vec<_> = blocks.collect();
    let dropped = match &repeats.places[..] {
        [] => BTreeSet::new(),
        places => superseded::drop_if_dead(&mut blocks, places),
    };
    let tier = prepared.tiers[allocation.tier];
    (Allocated { stage: program.stage, release: program.release, tier, blocks }, dropped)
}

/// What recomputations need. It is empty if there are none.
struct Repeats<'a> {
    /// The instructions that are run again, in order.
    originals: Vec<(Inst, Option<&'a Instruction<Value>>)>,
    /// How many of those have been met, and where they are in the code.
    places: Vec<Place>,
    /// The registers of the sources of the recomputations to come.
    sources: &'a [Reg],
}

impl<'a> Repeats<'a> {
    fn new(posed: &Posed, allocation: &'a Allocation) -> Self {
        let repeated = allocation.recomputations(&posed.problem);
        let mut originals: Vec<_> = repeated.map(|it| (it.inst, None)).collect();
        originals.sort_unstable_by_key(|it| it.0);
        originals.dedup_by_key(|it| it.0);
        Self { originals, places: Vec::new(), sources: &allocation.remat_sources }
    }

    /// Remembers `inst` if it is run again, which can only be later.
    #[inline]
    fn meet(&mut self, id: Inst, inst: &'a Instruction<Value>, place: Place) {
        if let Some(next) = self.originals.get_mut(self.places.len()).filter(|next| next.0 == id) {
            next.1 = Some(inst);
            self.places.push(place);
        }
    }

    fn original(&self, id: Inst) -> &'a Instruction<Value> {
        let met = self.originals[self.originals.partition_point(|it| it.0 < id)].1;
        met.expect("the checker has seen that it dominates its recomputation")
    }
}

/// Rewrites one block.
struct Applier<'a, 'r, T: ?Sized> {
    repeats: &'r mut Repeats<'a>,
    target: &'a T,
    prepared: &'a Prepared,
    posed: &'a Posed,
    allocation: &'a Allocation,
    /// The Problem's instruction that comes next, and the block's edits from there on.
    next: Inst,
    edits: &'a [(Inst, Edit)],
    code: Vec<Instruction<Registers>>,
}

impl<T: Target + ?Sized> Applier<'_, '_, T> {
    fn block(mut self, id: BlockId) -> Block<Registers> {
        let block = &self.prepared.program[id];
        let target = self.target;
        for inst in block.instructions.iter().filter(|inst| is_posed(target, inst)) {
            self.due_edits();
            self.repeats.meet(self.next, inst, (id.index(), self.code.len()));
            if inst.is_short() && self.posed.problem.is_plain(self.next) {
                self.plain(inst);
            } else {
                let (problem, registers) = (&self.posed.problem, &self.allocation.registers);
                let operands = problem.sources(self.next).chain(problem.results(self.next));
                self.instruction(self.next, inst, operands.map(|id| registers[id.index()]));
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
                let (a, b, no_shift) = (one(a), one(b), target.zero().swizzled(Swizzle::B0));
                self.code.extend([(a, b), (b, a), (a, b)].map(|(to, with)| {
                    Instruction::new(Opcode::LshiftXorI32, [to], [to.into(), with.into(), no_shift])
                }));
            }
            Edit::Remat { word, to } => match self.posed.problem.repeated_by(edit) {
                None => self.code.push(target.load_constant(to, self.posed.constant(word))),
                Some(id) => {
                    let sources =
                        self.repeats.sources.split_off(..self.posed.problem.sources(id).len());
                    let bases = sources.expect("the checker has counted them").iter().copied();
                    self.instruction(id, self.repeats.original(id), bases.chain([to]));
                }
            },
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

    /// Adds `inst`, which is the Problem's `id`, with its operands starting at `bases`.
    fn instruction(
        &mut self,
        id: Inst,
        inst: &Instruction<Value>,
        bases: impl Iterator<Item = Reg>,
    ) {
        let problem = &self.posed.problem;
        let operands = problem.sources(id).chain(problem.results(id)).zip(bases);
        let mut operands =
            operands.map(|(id, base)| Registers::new(base, problem.operand_words(id).len()));
        let Instruction { opcode, modifiers, immediates, target, .. } = *inst;
        let (results, sources) = (SmallVec::new(), SmallVec::new());
        let place = self.code.len();
        self.code.push(Instruction { opcode, modifiers, immediates, target, results, sources });
        // Filling it where it lies saves moving a large struct about.
        let applied = &mut self.code[place];
        let mut next = || operands.next().expect("every variable is posed");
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
        applied.results.extend(operands);
    }
}
