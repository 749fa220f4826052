//! Poses a program's register allocation as a Problem.
//!
//! Before: a [`Prepared`] program. After: the Problem has the same blocks. Each has an instruction
//! for each of the program's, except for identities, and a terminator, which is the block's branch
//! if it has one. An instruction has a source for each variable that it reads, or one for both
//! halves of a register pair, and all of its results. Applying an Allocation relies on this
//! correspondence.

use std::collections::HashMap;
use std::ops::Range;

use foldhash::fast::FixedState;
use rabench_allocators::{
    Block, Component, IdentityKind, Operand, Problem, ProblemBuilder, Reg, RegSet, Value, Word,
};

use super::{Prepared, Target, is_identity};
use crate::ir::{self, BlockId, Opcode, Program, Registers};

type Instruction = ir::Instruction<ir::Value>;
type Source = ir::Source<ir::Value>;

/// A program's Problem. Posing the next program into it reuses its memory.
#[derive(Debug, Default)]
pub struct Posed {
    pub problem: Problem,
    tables: Tables,
}

impl Posed {
    /// What a value of the program has become.
    pub(super) fn value(&self, value: ir::Value) -> Value {
        self.tables.values[value.index()]
    }

    /// The word that holds a constant or uniform, if the program needs it in a register.
    pub(super) fn word_of(&self, constant: ir::Operand<ir::Value>) -> Option<Word> {
        self.tables.constant_values.get(&constant).map(|&value| self.problem.words(value)[0])
    }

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
    /// The constant and uniform words posed so far.
    constant_values: HashMap<ir::Operand<ir::Value>, Value, FixedState>,
    /// The preloads posed so far, of which there are few.
    preloads: Vec<(Reg, Value)>,
    /// The list of the jump in hand.
    phi_sources: Vec<Value>,
}

pub(super) fn pose<T: Target + ?Sized>(target: &T, prepared: &Prepared, posed: &mut Posed) {
    let Posed { problem, tables } = posed;
    // What the last program left there is overwritten before it counts.
    tables.values.resize(tables.values.len().max(prepared.program.value_count()), Value::new(0));
    tables.constants.clear();
    tables.constant_values.clear();
    tables.preloads.clear();
    let mut builder = ProblemBuilder::recycling(std::mem::take(problem), &prepared.tiers);
    if let Some(advice) = &prepared.advice {
        builder.core(advice.core);
        builder.edit_costs(target.edit_costs());
        builder.threads(advice.threads.iter().copied());
        builder.weights(advice.weights.iter().copied());
    }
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
        for inst in &block.instructions[phis.len()..block.len_before_branch()] {
            if is_identity(inst.opcode) {
                self.identity(inst);
            } else if let Some(bits) = self.target.loaded_constant(inst) {
                self.rename(IdentityKind::Move, &inst.results, &Source::constant(bits));
            } else if !self.arithmetic(inst) {
                self.instruction(inst);
            }
        }
        match block.successors[..] {
            [next] => self.jump(id, next),
            ref successors => self.branch(block.branch(), successors),
        }
    }

    /// Poses `inst` if it is arithmetic on scalars, as most are, and says whether it was.
    #[inline]
    fn arithmetic(&mut self, inst: &Instruction) -> bool {
        if !inst.is_short()
            || inst.info().message.is_some()
            || self.target.register_pair(inst).is_some()
        {
            return false;
        }
        // The result stands in for each source that is no variable, so that nothing branches.
        let result = inst.results[0];
        let mut widths = self.program.width(result);
        let mut sources = [None; ir::INLINE_SOURCES];
        for (index, posed) in sources.iter_mut().enumerate() {
            let read = inst.padded_source(index).variable();
            widths |= self.program.width(read.unwrap_or(result));
            *posed = read.and(Some(self.tables.values[read.unwrap_or(result).index()]));
        }
        if widths == 1 {
            debug_assert!(self.is_unconstrained(inst), "{:?} has constraints", inst.opcode);
            self.describe(inst, true);
            self.tables.values[result.index()] = self.builder.arithmetic(sources);
        }
        widths == 1
    }

    /// Describes the next instruction. It can be repeatable only if it `is_free` of constraints.
    #[inline]
    fn describe(&mut self, inst: &Instruction, is_free: bool) {
        if let Some(advice) = &self.prepared.advice {
            let kind = super::kind(inst);
            let is_repeatable = is_free && advice.is_repeatable(inst, kind);
            self.builder.describe(self.builder.next_inst(), kind, is_repeatable);
        }
    }

    fn is_unconstrained(&self, inst: &Instruction) -> bool {
        let (target, stage, free) = (self.target, self.program.stage, Operand::new(Value::new(0)));
        (0..inst.sources.len()).all(|at| target.constrain_source(stage, inst, at, free) == free)
            && target.constrain_result(stage, inst, 0, free) == free
            && target.clobbers(stage, inst).is_none()
    }

    fn identity(&mut self, inst: &Instruction) {
        if inst.opcode == Opcode::CollectI32 {
            self.tables.values[inst.results[0].index()] = self.collect(&inst.sources);
            return;
        }
        // A move or phi of a vector takes its first word.
        let source = &inst.sources[0];
        let is_split = inst.opcode == Opcode::SplitI32
            || source.variable().is_some_and(|variable| self.program.width(variable) > 1);
        let kind = if is_split { IdentityKind::Split } else { IdentityKind::Move };
        self.rename(kind, &inst.results, source);
    }

    /// Makes each of `results` the next word of `source`.
    fn rename(&mut self, kind: IdentityKind, results: &[ir::Value], source: &Source) {
        let value = self.value(source);
        for (index, result) in (0..).zip(results) {
            let word = value.map(|value| Component { value, index });
            self.tables.values[result.index()] = self.builder.identity(kind, [word]);
        }
    }

    /// A vector of the first word of each of `sources`.
    fn collect(&mut self, sources: &[Source]) -> Value {
        let mut values = [None; Problem::MAX_WIDTH];
        for (value, source) in values.iter_mut().zip(sources) {
            *value = self.value(source);
        }
        let values = values[..sources.len()].iter();
        let words = values.map(|value| value.map(|value| Component { value, index: 0 }));
        self.builder.identity(IdentityKind::Collect, words)
    }

    /// The two `halves` of a register pair as one value.
    fn pair(&mut self, halves: &[Source]) -> Value {
        match self.prepared.collected_pair(halves) {
            Some((vector, 0)) => self.prefix(vector, 2),
            Some((vector, start)) => {
                self.split(self.tables.values[vector.index()], start..start + 2)
            }
            None => self.collect(halves),
        }
    }

    fn instruction(&mut self, inst: &Instruction) {
        let stage = self.program.stage;
        self.sources(inst);
        let mut is_tied = false;
        for (index, &result) in inst.results.iter().enumerate() {
            let value = self.builder.result(self.program.width(result));
            self.tables.values[result.index()] = value;
            let operand = self.target.constrain_result(stage, inst, index, Operand::new(value));
            is_tied |= operand.tied.is_some();
            self.builder.operand(operand);
        }
        self.describe(inst, !is_tied);
        let posed = self.builder.close_inst(inst.results.len());
        if let Some(registers) = self.target.clobbers(stage, inst) {
            self.builder.clobber(posed, registers);
        }
    }

    fn sources(&mut self, inst: &Instruction) {
        let pair = self.target.register_pair(inst);
        for (index, source) in inst.sources.iter().enumerate() {
            let operand = if pair == Some(index) {
                Operand::new(self.pair(&inst.sources[index..index + 2])).aligned_to(2)
            } else if pair.is_none_or(|low| index != low + 1)
                && let Some(variable) = source.variable()
            {
                // Most are scalars, and those can only be read whole.
                let operand = Operand::new(match self.program.width(variable) {
                    1 => self.tables.values[variable.index()],
                    _ => self.prefix(variable, inst.source_width(index)),
                });
                self.target.constrain_source(self.program.stage, inst, index, operand)
            } else {
                continue;
            };
            self.builder.operand(operand);
        }
    }

    fn jump(&mut self, from: BlockId, to: BlockId) {
        let join = &self.program[to];
        self.tables.phi_sources.clear();
        if join.predecessors.len() > 1 {
            let edge = self.program.edge_index(from, to);
            for phi in join.phis() {
                let value = self.scalar(&phi.sources[edge]);
                self.tables.phi_sources.push(value);
            }
        }
        self.builder.jump(Block::new(to.index()), self.tables.phi_sources.iter().copied());
    }

    fn branch(&mut self, branch: Option<&Instruction>, successors: &[BlockId]) {
        if let Some(branch) = branch {
            self.sources(branch);
        }
        let posed = |next: BlockId| Block::new(next.index());
        match *successors {
            [taken, other] => self.builder.branch(&[], &[posed(taken), posed(other)]),
            _ => self.builder.branch(&[], &[]),
        };
    }

    /// The first `width` words of `variable`.
    #[inline]
    fn prefix(&mut self, variable: ir::Value, width: usize) -> Value {
        let value = self.tables.values[variable.index()];
        if self.program.width(variable) == width {
            value
        } else {
            self.split(value, 0..width as u8)
        }
    }

    #[cold]
    fn split(&mut self, value: Value, words: Range<u8>) -> Value {
        let words = words.map(|index| Some(Component { value, index }));
        self.builder.identity(IdentityKind::Split, words)
    }

    /// The first word of `source`.
    fn scalar(&mut self, source: &Source) -> Value {
        match source.variable() {
            Some(variable) => self.prefix(variable, 1),
            None => self.value(source).unwrap_or_else(|| self.builder.undefined(1)),
        }
    }

    /// What `source` reads, if that is defined.
    #[inline]
    fn value(&mut self, source: &Source) -> Option<Value> {
        match source.operand {
            ir::Operand::Variable(variable) => Some(self.tables.values[variable.index()]),
            ir::Operand::Null | ir::Operand::DontCare => None,
            ir::Operand::Preload(reg) => Some(self.preload(reg)),
            constant => Some(self.constant(constant)),
        }
    }

    /// The one value that stands for a preloaded register.
    fn preload(&mut self, reg: Reg) -> Value {
        if let Some(&(_, value)) = self.tables.preloads.iter().find(|&&(other, _)| other == reg) {
            return value;
        }
        let rank = |all: RegSet| Reg((all & RegSet::range(0..reg.index())).len() as u8);
        let value = self.builder.preload(self.prepared.packed_preloads.map_or(reg, rank), 1);
        self.tables.preloads.push((reg, value));
        value
    }

    /// The one value that stands for a constant or uniform word.
    fn constant(&mut self, operand: ir::Operand<ir::Value>) -> Value {
        *self.tables.constant_values.entry(operand).or_insert_with(|| {
            let value = self.builder.constant();
            // Modifiers on an identity's source mean nothing.
            let plain = Source::new(operand).map_variable(|_| unreachable!("a constant"));
            self.tables.constants.push((self.builder.words(value)[0], plain));
            value
        })
    }
}
