//! States a program's register allocation as a Problem.
//!
//! It takes a valid program whose shared values have their registers. Whatever only renames words
//! leaves the program: collects, splits, parallel copies, plain moves, and the loading of constants.
//! So every copy in the finished code is one that the allocator chose.
//!
//! An array is followed word by word. Only an access through a0 needs it in consecutive registers,
//! and only there is it one wide value.

use std::collections::{HashMap, HashSet};

use rabench_allocators::{self as contract, Component, EditCosts, IdentityKind, ProblemBuilder};
use rabench_allocators::{Reg, RegSet, Tier, Value};
use rabench_backend::cfg::{BlockId, Loops};
use smallvec::{SmallVec, smallvec};

use super::{Posed, Stored};
use crate::code;
use crate::ir3::{Category, Element, Flags, Instruction, Kind, Link, Name, Opcode};
use crate::ir3::{Modifiers, Operand, Program, Register, Serial};

/// The state that starts a prefetch has six bits for its register.
const PREFETCH_REACH: usize = 64;

/// The words of a value or an array. `None` is undefined.
type Words = SmallVec<[Option<Component>; 4]>;

pub fn pose(program: &Program, tiers: &[(Tier, u32)], core: contract::Core) -> Posed {
    let mut builder = ProblemBuilder::new(&Vec::from_iter(tiers.iter().map(|&(tier, _)| tier)));
    let mut costs = EditCosts::default();
    costs.swap = 2;
    builder.edit_costs(costs);
    builder.core(core);
    builder.threads(tiers.iter().map(|&(_, threads)| threads));
    builder.half_reach((Register::GENERAL.len() / 2) as u8);
    builder.allow_wide_values();
    let mut poser = Poser {
        program,
        builder,
        stored: Stored::of(program),
        budget: tiers.iter().map(|(tier, _)| tier.allowed.len()).max().expect("there is a tier"),
        fresh: Box::new(program.fresh_serials()),
        words: HashMap::new(),
        constants: HashMap::new(),
        origins: HashMap::new(),
        kept: Vec::new(),
        block: 0,
    };
    let loops = Loops::new(&program.blocks);
    let blocks = (0..program.blocks.len()).map(|index| {
        poser.builder.block(loops.depth(BlockId::new(index)));
        program.blocks[index].with(poser.pose_block(index))
    });
    let skeleton = Program { blocks: blocks.collect(), ..*program };
    let Poser { builder, stored, constants, origins, .. } = poser;
    let constants = constants.into_iter().map(|(source, value)| (builder.words(value)[0], source));
    Posed { constants: constants.collect(), problem: builder.finish(), skeleton, origins, stored }
}

struct Poser<'a> {
    program: &'a Program,
    builder: ProblemBuilder,
    stored: Stored,
    budget: usize,
    fresh: Box<dyn FnMut() -> Serial>,
    words: HashMap<Name, Words>,
    constants: HashMap<Operand, Value>,
    origins: HashMap<Value, Operand>,
    /// The current block's part of the skeleton.
    kept: Vec<Instruction>,
    block: usize,
}

impl Poser<'_> {
    fn pose_block(&mut self, index: usize) -> Vec<Instruction> {
        self.block = index;
        let all = &self.program.blocks[index].instructions;
        let (inputs, rest) = all.split_at(all.iter().take_while(|it| it.opcode.is_input()).count());
        self.inputs(inputs);
        for inst in rest {
            match inst.opcode {
                Opcode::Phi => self.phi(inst),
                _ if inst.opcode.category() == Category::Meta => self.rename(inst),
                _ if self.is_plain_move(inst) => self.plain_move(inst),
                _ => self.instruction(inst.clone()),
            }
        }
        let mut kept = std::mem::take(&mut self.kept);
        forget_removed(&mut kept);
        self.wish(&kept);
        kept
    }

    fn inputs(&mut self, inputs: &[Instruction]) {
        let mut operands = Vec::new();
        for inst in inputs.iter().filter(|inst| inst.results[0].name().is_some()) {
            let mut operand = self.result(&inst.results[0], None);
            if inst.opcode == Opcode::TexPrefetch && operand.fixed.is_none() {
                let reach = PREFETCH_REACH >> usize::from(inst.results[0].is_half);
                operand = operand.within(self.builder.class(RegSet::range(0..reach)));
            }
            operands.push(operand);
        }
        if !inputs.is_empty() {
            self.overflow(&mut operands, inputs.iter().flat_map(|inst| &inst.results));
            self.builder.inputs(&operands);
        }
        self.kept.extend_from_slice(inputs);
    }

    /// All inputs are in registers at the start, and all outputs at the end. Those for which a budget
    /// has no room are pinned just past it. `origins` are the operands' in the program.
    fn overflow<'a>(
        &self,
        operands: &mut [contract::Operand],
        origins: impl Iterator<Item = &'a Operand>,
    ) {
        let origins = Vec::from_iter(origins.filter(|origin| origin.name().is_some()));
        let registers = |origin: &Operand| origin.width().div_ceil(1 + usize::from(origin.is_half));
        // The last register of the budget can be needed for the address of spills.
        let mut excess =
            origins.iter().map(|it| registers(it)).sum::<usize>().saturating_sub(self.budget - 1);
        let mut next = self.budget;
        for (operand, origin) in operands.iter_mut().zip(origins).rev() {
            let is_free = !origin.is_half && *operand == contract::Operand::new(operand.value);
            if excess > 0 && is_free && next + origin.width() <= Register::GENERAL.len() {
                operand.fixed = Some(Reg(next as u8));
                (excess, next) = (excess.saturating_sub(origin.width()), next + origin.width());
            }
        }
    }

    fn phi(&mut self, inst: &Instruction) {
        let result = &inst.results[0];
        let words = match &inst.sources[..] {
            [only] => self.all_words(only, result),
            _ => (0..result.width())
                .map(|_| Some(first(self.define(result, ProblemBuilder::phi))))
                .collect(),
        };
        self.bind(result, words);
    }

    /// A collect, a split or a parallel copy.
    fn rename(&mut self, inst: &Instruction) {
        if inst.opcode == Opcode::ParallelCopy {
            // These are only how Mesa does its phis, so not even an identity is left of them.
            for (result, source) in inst.results.iter().zip(&inst.sources) {
                let words = self.loaded_words(source, result);
                self.bind(result, words);
            }
            return;
        }
        let result = &inst.results[0];
        let (kind, words): (_, Words) = match inst.opcode {
            Opcode::Split => {
                let word = self.all_words(&inst.sources[0], result)[inst.offset as usize];
                (IdentityKind::Split, smallvec![word])
            }
            _ => {
                let words = inst.sources.iter().map(|source| self.all_words(source, result)[0]);
                (IdentityKind::Collect, words.collect())
            }
        };
        let value = self.identity(kind, &words, result.is_half);
        self.bind(result, self.components(value));
    }

    fn is_plain_move(&self, inst: &Instruction) -> bool {
        let is_free = |operand: &Operand| {
            matches!(operand.kind, Kind::Value { pinned: None, .. })
                && operand.mask == 1
                && !is_indexed(operand)
                && (operand.element().is_some() || !operand.is_tied())
        };
        inst.is_copy()
            && inst.flags == Flags::NONE
            && is_free(&inst.results[0])
            && (is_free(&inst.sources[0]) || self.stored.is_constant(&inst.sources[0], self.block))
    }

    fn plain_move(&mut self, inst: &Instruction) {
        let (result, source) = (&inst.results[0], &inst.sources[0]);
        let word = self.all_words(source, result)[direct_offset(source).unwrap_or(0)];
        let is_whole = word.is_some_and(|it| self.builder.words(it.value).len() == 1);
        let kind = if is_whole { IdentityKind::Move } else { IdentityKind::Split };
        let value = self.identity(kind, &[word], result.is_half);
        self.write(result, value, inst.sources.iter().find(|source| source.is_tied()));
    }

    fn instruction(&mut self, mut inst: Instruction) {
        // A direct write to an array leaves the other words where they are, so it reads none.
        let is_carried = |source: &Operand| source.is_tied() && direct_offset(source).is_some();
        let carried = inst.sources.iter().copied().find(is_carried);
        inst.sources.retain(|source| !is_carried(source));

        let values: SmallVec<[_; 4]> =
            inst.sources.iter().filter(|it| it.name().is_some()).collect();
        let mut sources: SmallVec<[_; 4]> =
            values.iter().map(|source| self.source(source)).collect();
        if inst.opcode == Opcode::End {
            self.overflow(&mut sources, values.iter().copied());
        }
        if inst.is_terminator() {
            self.terminator(&sources);
        } else {
            let mut ties = (0..).zip(&values).filter(|(_, source)| source.is_tied());
            let mut results = SmallVec::<[_; 1]>::new();
            for result in inst.results.iter().filter(|result| result.name().is_some()) {
                let operand = self.result(result, carried.as_ref());
                let tie = (result.is_tied() && !is_carried(result)).then(|| ties.next()).flatten();
                results.push(tie.map_or(operand, |(source, _)| operand.tied_to(source)));
            }
            let posed = self.builder.inst(&sources, &results);
            self.builder.timing(posed, code::timing(&inst, self.program.stage));
            self.builder.describe(posed, code::kind(&inst), false);
        }
        drop(values);
        for result in inst.results.iter_mut().filter(|result| is_carried(result)) {
            result.modifiers = result.modifiers.without(Modifiers::TIED);
        }
        self.kept.push(inst);
    }

    fn terminator(&mut self, sources: &[contract::Operand]) {
        let (blocks, id) = (&self.program.blocks, |to: &BlockId| contract::Block::new(to.index()));
        let [successor] = &blocks[self.block].successors[..] else {
            let successors = Vec::from_iter(blocks[self.block].successors.iter().map(id));
            self.builder.branch(sources, &successors);
            return;
        };
        let (join, mut given) = (&blocks[successor.index()], Vec::new());
        let phis = join.instructions.iter().take_while(|inst| inst.opcode == Opcode::Phi);
        for phi in phis.filter(|phi| phi.sources.len() > 1) {
            let edge = join.predecessors.iter().position(|from| from.index() == self.block);
            let (result, source) = (&phi.results[0], &phi.sources[edge.expect("it is valid")]);
            let words = self.all_words(source, result);
            given.extend(words.iter().map(|&word| self.gather(&[word], result.is_half)));
        }
        self.builder.jump(id(successor), given);
    }

    fn source(&mut self, source: &Operand) -> contract::Operand {
        let words = self.all_words(source, source);
        let read = direct_offset(source).map_or(&words[..], |offset| &words[offset..=offset]);
        pin(source, self.gather(read, source.is_half))
    }

    fn result(&mut self, result: &Operand, carried: Option<&Operand>) -> contract::Operand {
        let width = if direct_offset(result).is_some() { 1 } else { result.width() };
        let value = self.define(result, |builder| builder.result(width));
        self.write(result, value, carried);
        let operand = pin(result, value);
        if result.modifiers.has(Modifiers::EARLY_CLOBBER) {
            operand.clobbering_early()
        } else {
            operand
        }
    }

    /// Binds `result` to `value`, or to the array `carried` with `value` as one word of it.
    fn write(&mut self, result: &Operand, value: Value, carried: Option<&Operand>) {
        let mut words = self.components(value);
        if let Some(offset) = direct_offset(result) {
            let undefined = Operand::new(Kind::Undefined, result.is_half);
            words = self.all_words(carried.unwrap_or(&undefined), result);
            words[offset] = Some(first(value));
        }
        self.bind(result, words);
    }

    fn bind(&mut self, result: &Operand, words: Words) {
        debug_assert_eq!(words.len(), result.width());
        self.words.insert(result.name().expect("it is a value"), words);
    }

    /// [`all_words`](Self::all_words), which marks the place where a constant is loaded.
    fn loaded_words(&mut self, source: &Operand, result: &Operand) -> Words {
        let words = self.all_words(source, result);
        if !self.stored.is_constant(source, self.block) {
            return words;
        }
        smallvec![Some(first(self.identity(IdentityKind::Move, &words, result.is_half)))]
    }

    /// The words of `source`, on their way to `result`. For an array, these are all of its words.
    fn all_words(&mut self, source: &Operand, result: &Operand) -> Words {
        let plain = Operand::new(source.kind, result.is_half);
        match source.kind {
            Kind::Value { name, .. } => self.words[&name].clone(),
            Kind::Undefined => smallvec![None; result.width()],
            _ if self.stored.is_constant(source, self.block) => {
                let known = self.constants.get(&plain).copied();
                let value = known.unwrap_or_else(|| self.define(&plain, ProblemBuilder::constant));
                self.constants.insert(plain, value);
                smallvec![Some(first(value))]
            }
            // No edit can read a shared register, or a constant that may be about to change.
            _ => self.load(plain, source.width()),
        }
    }

    /// Adds a `mov` for each of the `width` words of `source`.
    fn load(&mut self, source: Operand, width: usize) -> Words {
        let load = |offset| {
            let kind = source.register().map_or(source.kind, |it| Kind::Register(it.plus(offset)));
            let serial = (self.fresh)();
            let to = Operand::value(serial, source.is_half, false);
            let mut inst = Instruction::copy(serial, to, Operand::new(kind, source.is_half));
            if matches!(kind, Kind::Constant(_)) {
                let stores = self.kept.iter().filter(|it| it.opcode.writes_constants());
                inst.after.extend(stores.map(|store| store.serial));
            }
            self.instruction(inst);
            self.all_words(&to, &to)[0]
        };
        (0..width).map(load).collect()
    }

    /// The value that is just `words`, which is made if there is none.
    fn gather(&mut self, words: &[Option<Component>], is_half: bool) -> Value {
        match words {
            [Some(word), ..] if self.components(word.value)[..] == *words => word.value,
            [Some(_)] => self.identity(IdentityKind::Split, words, is_half),
            _ => self.identity(IdentityKind::Collect, words, is_half),
        }
    }

    fn identity(
        &mut self,
        kind: IdentityKind,
        words: &[Option<Component>],
        is_half: bool,
    ) -> Value {
        let value = self.builder.identity(kind, words.iter().copied());
        if is_half { self.builder.halve(value) } else { value }
    }

    fn define(
        &mut self,
        origin: &Operand,
        make: impl FnOnce(&mut ProblemBuilder) -> Value,
    ) -> Value {
        let value = make(&mut self.builder);
        self.origins.insert(value, Operand::new(origin.kind, origin.is_half));
        if origin.is_half { self.builder.halve(value) } else { value }
    }

    fn components(&self, value: Value) -> Words {
        (0..self.builder.words(value).len() as u8)
            .map(|index| Some(Component { value, index }))
            .collect()
    }

    /// Asks for consecutive results in each repeat group.
    fn wish(&mut self, kept: &[Instruction]) {
        let next: HashMap<Serial, &Instruction> = kept
            .iter()
            .filter_map(|inst| match inst.link {
                Some(Link::After(previous)) => Some((previous, inst)),
                _ => None,
            })
            .collect();
        for leader in kept.iter().filter(|inst| inst.link == Some(Link::First)) {
            let members = std::iter::successors(Some(leader), |it| next.get(&it.serial).copied());
            let word = |member: &Instruction| match &member.results[..] {
                [result] if result.width() == 1 && result.is_half == leader.results[0].is_half => {
                    Some(self.builder.words(self.words[&result.name()?][0]?.value)[0])
                }
                _ => None,
            };
            let words: Vec<_> = members.take(4).map_while(word).collect();
            if words.len() > 1 {
                self.builder.wish(words);
            }
        }
    }
}

/// Drops what refers to instructions that have left the block. Those were moves, whose order the
/// registers will keep.
fn forget_removed(kept: &mut [Instruction]) {
    let serials: HashSet<_> = kept.iter().map(|inst| inst.serial).collect();
    for inst in kept {
        inst.after.retain(|serial| serials.contains(serial));
        if matches!(inst.link, Some(Link::After(previous)) if !serials.contains(&previous)) {
            inst.link = Some(Link::First);
        }
    }
}

fn first(value: Value) -> Component {
    Component { value, index: 0 }
}

fn pin(operand: &Operand, value: Value) -> contract::Operand {
    match operand.kind {
        Kind::Value { pinned: Some(register), .. } => {
            contract::Operand::new(value).fixed_at(Reg(register.0 as u8))
        }
        _ => contract::Operand::new(value),
    }
}

fn is_indexed(operand: &Operand) -> bool {
    operand.element().is_some_and(|element| element.is_indexed)
}

/// The word of its array that `operand` names without a0.
fn direct_offset(operand: &Operand) -> Option<usize> {
    match operand.element()? {
        Element { is_indexed: false, offset, .. } => Some(offset as usize),
        _ => None,
    }
}
