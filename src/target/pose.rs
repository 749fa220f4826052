//! Poses a program's register allocation as a Problem.
//!
//! Before: a [`Prepared`] program. After: the Problem has the same blocks. Each has an instruction
//! for each of the program's, except for identities, and a terminator, which is the block's branch
//! if it has one. An instruction has a source for each variable that it reads, or one for both
//! halves of a register pair, and all of its results. Applying an Allocation relies on this
//! correspondence.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::{Prepared, Target, is_identity};
use crate::allocators::{
    Block, Component, IdentityKind, Operand, Problem, ProblemBuilder, Reg, RegSet, Value, Word,
};
use crate::ir::{self, BlockId, Opcode, Program, Registers};

type Instruction = ir::Instruction<ir::Value>;
type Source = ir::Source<ir::Value>;

/// A program's Problem. Posing the next program into it reuses its memory.
#[derive(Debug, Default)]
pub(crate) struct Posed {
    pub problem: Problem,
    tables: Tables,
}

impl Posed {
    /// What to read to rematerialise a constant word.
    pub(super) fn constant(&self, word: Word) -> ir::Source<Registers> {
        let constants = &self.tables.constants;
        let place = constants.binary_search_by_key(&word, |&(word, _)| word);
        constants[place.expect("the checker lets only constants be rematerialised")].1
    }
}

#[derive(Debug, Default)]
struct Tables {
    /// What each of the program's values has become, once its definition is posed.
    values: Vec<Value>,
    /// Each constant's word and what it holds, in the order of the words.
    constants: Vec<(Word, ir::Source<Registers>)>,
    /// The constants and preloads posed so far.
    inputs: BTreeMap<Input, Value>,
    /// The lists of the instruction or jump in hand.
    operands: Vec<Operand>,
    phi_sources: Vec<Value>,
}

/// A word that no instruction defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Input {
    Preload(Reg),
    Constant(u32),
    Uniform(u16, bool),
    Special(u8, bool),
}

pub(super) fn pose<T: Target + ?Sized>(target: &T, prepared: &Prepared, posed: &mut Posed) {
    let Posed { problem, tables } = posed;
    tables.values.resize(prepared.program.value_count(), Value::new(0));
    tables.constants.clear();
    tables.inputs.clear();
    let builder = ProblemBuilder::recycling(std::mem::take(problem), &prepared.tiers);
    let mut poser = Poser { target, prepared, program: &prepared.program, builder, tables };
    for block in prepared.program.block_ids() {
        poser.block(block);
    }
    *problem = poser.builder.finish();
}

struct Poser<'a, T: ?Sized> {
    target: &'a T,
    prepared: &'a Prepared,
    program: &'a Program,
    builder: ProblemBuilder,
    tables: &'a mut Tables,
}

impl<T: Target + ?Sized> Poser<'_, T> {
    fn block(&mut self, id: BlockId) {
        let block = &self.program[id];
        self.builder.block(self.prepared.loops.depth(id));
        // With one predecessor, a phi is a move.
        let phis = if block.predecessors.len() > 1 { block.phis() } else { &[] };
        for phi in phis {
            self.tables.values[phi.results[0].index()] = self.builder.phi();
        }
        let branch = block.branch();
        let end = block.instructions.len() - usize::from(branch.is_some());
        for inst in &block.instructions[phis.len()..end] {
            if is_identity(inst.opcode) {
                self.identity(inst);
            } else if let Some(bits) = self.target.loaded_constant(inst) {
                self.identity(&Instruction::mov(inst.results[0], Source::constant(bits)));
            } else {
                self.instruction(inst);
            }
        }
        match block.successors[..] {
            [next] => self.jump(id, next),
            ref successors => self.branch(branch, successors),
        }
    }

    fn identity(&mut self, inst: &Instruction) {
        let first = &inst.sources[0];
        if inst.opcode == Opcode::CollectI32 {
            let mut words = [None; Problem::MAX_WIDTH];
            for (word, source) in words.iter_mut().zip(&inst.sources) {
                *word = self.component(source, 0);
            }
            let words = words[..inst.sources.len()].iter().copied();
            self.tables.values[inst.results[0].index()] =
                self.builder.identity(IdentityKind::Collect, words);
            return;
        }
        // A move or phi of a vector takes its first word.
        let is_vector = first.variable().is_some_and(|variable| self.program.width(variable) > 1);
        let is_split = is_vector || inst.opcode == Opcode::SplitI32;
        let kind = if is_split { IdentityKind::Split } else { IdentityKind::Move };
        for (index, result) in inst.results.iter().enumerate() {
            let word = self.component(first, index);
            self.tables.values[result.index()] = self.builder.identity(kind, [word]);
        }
    }

    #[inline]
    fn instruction(&mut self, inst: &Instruction) {
        let stage = self.program.stage;
        self.sources(inst);
        let source_count = self.tables.operands.len();
        for (index, &result) in inst.results.iter().enumerate() {
            let value = self.builder.result(self.program.width(result));
            self.tables.values[result.index()] = value;
            let operand = self.target.constrain_result(stage, inst, index, Operand::new(value));
            self.tables.operands.push(operand);
        }
        let (sources, results) = self.tables.operands.split_at(source_count);
        let posed = self.builder.inst(sources, results);
        if let Some(registers) = self.target.clobbers(stage, inst) {
            self.builder.clobber(posed, registers);
        }
    }

    /// Starts the list of operands with the sources of `inst`.
    #[inline]
    fn sources(&mut self, inst: &Instruction) {
        self.tables.operands.clear();
        let pair = self.target.register_pair(inst);
        for (index, source) in inst.sources.iter().enumerate() {
            if pair == Some(index) {
                let halves = [source, &inst.sources[index + 1]].map(|half| self.component(half, 0));
                let value = self.builder.identity(IdentityKind::Collect, halves);
                self.tables.operands.push(Operand::new(value).aligned_to(2));
            } else if pair.is_none_or(|low| index != low + 1)
                && let Some(variable) = source.variable()
            {
                // Most are scalars, and those can only be read whole.
                let operand = Operand::new(match self.program.width(variable) {
                    1 => self.tables.values[variable.index()],
                    _ => self.prefix(variable, inst.source_width(index)),
                });
                let operand =
                    self.target.constrain_source(self.program.stage, inst, index, operand);
                self.tables.operands.push(operand);
            }
        }
    }

    fn jump(&mut self, from: BlockId, to: BlockId) {
        let join = &self.program[to];
        self.tables.phi_sources.clear();
        if join.predecessors.len() > 1 {
            let edge = join.predecessors.iter().take_while(|&&other| other != from).count();
            for phi in join.phis() {
                let value = self.scalar(&phi.sources[edge]);
                self.tables.phi_sources.push(value);
            }
        }
        self.builder.jump(Block::new(to.index()), self.tables.phi_sources.iter().copied());
    }

    fn branch(&mut self, branch: Option<&Instruction>, successors: &[BlockId]) {
        match branch {
            Some(branch) => self.sources(branch),
            None => self.tables.operands.clear(),
        }
        let posed = successors.iter().map(|next| Block::new(next.index()));
        self.builder.branch(&self.tables.operands, &posed.collect::<SmallVec<[_; 2]>>());
    }

    /// The first `width` words of `variable`.
    #[inline]
    fn prefix(&mut self, variable: ir::Value, width: usize) -> Value {
        let value = self.tables.values[variable.index()];
        if self.program.width(variable) == width {
            return value;
        }
        let words = (0..width as u8).map(|index| Some(Component { value, index }));
        self.builder.identity(IdentityKind::Split, words)
    }

    /// The first word of `source`.
    fn scalar(&mut self, source: &Source) -> Value {
        match source.variable() {
            Some(variable) => self.prefix(variable, 1),
            None => self.input(source).unwrap_or_else(|| self.builder.undefined(1)),
        }
    }

    /// Word `index` of `source`, if that is defined. Only a variable has several.
    #[inline]
    fn component(&mut self, source: &Source, index: usize) -> Option<Component> {
        let value = match source.variable() {
            Some(variable) => self.tables.values[variable.index()],
            None => self.input(source)?,
        };
        Some(Component { value, index: index as u8 })
    }

    /// The one value that stands for a preloaded register, constant or uniform word.
    fn input(&mut self, source: &Source) -> Option<Value> {
        let input = match source.operand {
            ir::Operand::Preload(reg) => Input::Preload(reg),
            ir::Operand::Constant(bits) => Input::Constant(bits),
            ir::Operand::Uniform { slot, high } => Input::Uniform(slot, high),
            ir::Operand::Special { slot, high } => Input::Special(slot as u8, high),
            ir::Operand::Variable(_) | ir::Operand::Null | ir::Operand::DontCare => return None,
        };
        let value = self.tables.inputs.entry(input).or_insert_with(|| {
            if let Input::Preload(reg) = input {
                let rank = |all: RegSet| Reg((all & RegSet::range(0..reg.index())).len() as u8);
                return self.builder.preload(self.prepared.packed_preloads.map_or(reg, rank), 1);
            }
            let value = self.builder.constant();
            // Modifiers on an identity's source mean nothing.
            let plain = Source::new(source.operand).map_variable(|_| unreachable!("a constant"));
            self.tables.constants.push((self.builder.words(value)[0], plain));
            value
        });
        Some(*value)
    }
}
