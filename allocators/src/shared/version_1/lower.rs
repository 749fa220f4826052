//! Poses a problem again, without its features.
//!
//! Around an instruction, the form can have helpers: instructions that stand for a parallel copy.
//! With `h` for a half, and `p` and `q` for registers that hold two:
//!
//! ```text
//! [h3 h4] <- [h0 h1 h2]        [p0 p1] <- w0 w1 w2     pack
//!                              q0      <- [p0 p1]
//!                              w3 w4   <- q0           unpack
//! ```

use super::fix;
use crate::{
    Block, Component, Error, Features, Identity, IdentityKind, Inst, Operand, OperandId, Origin,
    Problem, ProblemBuilder, RegSet, Size, Tier, Value, Word,
};

/// A problem of version 1, and what its parts stand for.
pub(super) struct Form {
    pub problem: Problem,
    /// By its instructions.
    pub steps: Vec<Step>,
    /// By the original's operands.
    pub operands: Vec<OperandId>,
    /// Each of its constants with the original's, in order.
    pub constants: Vec<(Word, Word)>,
    /// The original's index of its first tier.
    pub first_tier: usize,
}

/// One instruction of a form.
pub(super) struct Step {
    /// The instruction that it is, or that it precedes.
    pub inst: Inst,
    pub role: Role,
}

pub(super) enum Role {
    Original,
    /// It only defines guards, for the next instruction.
    Guards,
    /// A parallel copy to its results.
    Copies(Size, Vec<(Content, Position)>),
}

/// So many words, of the size of the copy, into one of the form's operands.
pub(super) type Position = (OperandId, usize);

#[derive(Clone, Copy)]
pub(super) enum Content {
    At(Position),
    /// One of the original's.
    Constant(Word),
}

/// Which features a form does without.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lowered {
    All,
    /// For an allocator that handles all, and has found no room for halves in its own way.
    OnlyHalves,
}

/// How half operands are kept to the registers that halves reach.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    CutTiers,
    FixHalves,
}

impl Form {
    pub fn new(
        original: &Problem,
        tiers: &[Tier],
        lowered: Lowered,
        reach: Reach,
    ) -> Result<Self, Error> {
        let reached = RegSet::range(0..original.half_reach());
        let is_cut = reach == Reach::CutTiers && original.features().contains(Features::HALVES);
        let file = if is_cut { reached } else { !RegSet::EMPTY };
        let tiers: Vec<_> =
            tiers.iter().map(|it| Tier { allowed: it.allowed & file, ..*it }).collect();
        let mut lowering = Lowering {
            original,
            builder: ProblemBuilder::new(&tiers),
            keeps_features: lowered == Lowered::OnlyHalves,
            half_class: (reach == Reach::FixHalves).then_some(reached),
            values: vec![None; original.values().len()],
            halves: vec![None; original.word_count()],
            operand_count: 0,
            steps: Vec::new(),
            operands: Vec::new(),
            constants: Vec::new(),
        };
        lowering.builder.edit_costs(original.edit_costs());
        lowering.builder.allow_wide_values();
        lowering.blocks()?;
        let Lowering { builder, steps, operands, constants, .. } = lowering;
        let mut problem = builder.finish();
        let first_tier = if lowered == Lowered::All { fix::classes(&mut problem) } else { Some(0) };
        let first_tier = first_tier.ok_or_else(|| {
            Error::Unsupported(
                "classes: no fixed registers were found to stand for them".to_owned(),
            )
        })?;
        Ok(Self { problem, steps, operands, constants, first_tier })
    }
}

struct Lowering<'a> {
    original: &'a Problem,
    builder: ProblemBuilder,
    keeps_features: bool,
    half_class: Option<RegSet>,
    /// What each whole value has become, and each half word that is no constant.
    values: Vec<Option<Value>>,
    halves: Vec<Option<Value>>,
    operand_count: usize,
    steps: Vec<Step>,
    operands: Vec<OperandId>,
    constants: Vec<(Word, Word)>,
}

impl Lowering<'_> {
    fn blocks(&mut self) -> Result<(), Error> {
        let original = self.original;
        for &(value, base) in original.preloads() {
            self.values[value.index()] = Some(self.builder.preload(base, original.width(value)));
        }
        let mut identities = original.identities().peekable();
        for block in original.blocks() {
            self.builder.block(original.loop_depth(block));
            for &phi in original.phis(block) {
                let value = self.builder.phi();
                self.define(phi, value);
            }
            for inst in original.insts(block) {
                while let Some(identity) = identities.next_if(|it| it.before == inst) {
                    self.identity(identity);
                }
                match inst == original.terminator(block) {
                    true => self.terminator(block, inst),
                    false => self.inst(inst)?,
                }
            }
        }
        Ok(())
    }

    /// Notes what a whole value or a single half has become.
    fn define(&mut self, old: Value, new: Value) {
        match self.original.value_size(old) {
            Size::Whole => self.values[old.index()] = Some(new),
            Size::Half => self.halves[self.original.words(old)[0].index()] = Some(new),
        }
    }

    /// Halves are followed word by word, so their identities are not needed.
    fn identity(&mut self, Identity { kind, result, sources, .. }: Identity<'_>) {
        if self.original.value_size(result) == Size::Whole {
            let mut lowered = |it: Component| Component { value: self.whole(it.value), ..it };
            let sources: Vec<_> = sources.iter().map(|source| source.map(&mut lowered)).collect();
            self.values[result.index()] = Some(self.builder.identity(kind, sources));
        }
    }

    /// Constants and undefined values are made when they are first read.
    fn whole(&mut self, old: Value) -> Value {
        *self.values[old.index()].get_or_insert_with(|| match *self.original.words(old) {
            [word] if word.is_defined() => {
                debug_assert_eq!(self.original.origin(word), Origin::Constant);
                let constant = self.builder.constant();
                self.constants.push((self.builder.words(constant)[0], word));
                constant
            }
            ref undefined => self.builder.undefined(undefined.len()),
        })
    }

    /// The value in which `inst` reads `old`.
    fn read(&mut self, inst: Inst, old: Value) -> Value {
        match (self.original.value_size(old), self.original.words(old)) {
            (Size::Whole, _) => self.whole(old),

            (_, &[word]) if self.original.is_variable(word) => self.half(word),
            // Even undefined halves are packed, since they must be read where halves reach.
            (_, words) => self.pack(inst, words),
        }
    }

    fn half(&self, word: Word) -> Value {
        self.halves[word.index()].expect("its definition dominates this")
    }

    /// An operand that is named in halves.
    fn reached(&mut self, value: Value) -> Operand {
        Operand { class: self.half_class.map(|it| self.builder.class(it)), ..Operand::new(value) }
    }

    fn pack(&mut self, inst: Inst, words: &[Word]) -> Value {
        let (mut sources, mut contents) = (Vec::new(), Vec::new());
        for (offset, &word) in words.iter().enumerate().filter(|(_, word)| word.is_defined()) {
            contents.push((
                offset,
                match self.original.is_variable(word) {
                    true => {
                        sources.push(self.reached(self.half(word)));
                        Content::At((self.next_operand(sources.len() - 1), 0))
                    }
                    false => Content::Constant(word),
                },
            ));
        }
        let (packed, result) =
            (self.builder.result(words.len().div_ceil(2)), self.next_operand(sources.len()));
        let copies = contents.into_iter().map(|(offset, content)| (content, (result, offset)));
        let results = [self.reached(packed)];
        self.add(inst, Role::Copies(Size::Half, copies.collect()), &sources, &results);
        packed
    }

    fn unpack(&mut self, next: Inst, packed: Value, words: &[Word]) {
        let (source, mut results, mut copies) = (self.reached(packed), Vec::new(), Vec::new());
        for (offset, &word) in words.iter().enumerate() {
            let value = *self.halves[word.index()].insert(self.builder.result(1));
            results.push(self.reached(value));
            copies.push((
                Content::At((self.next_operand(0), offset)),
                (self.next_operand(1 + offset), 0),
            ));
        }
        self.add(next, Role::Copies(Size::Half, copies), &[source], &results);
    }

    /// The operand with this number among those of the next instruction.
    fn next_operand(&self, number: usize) -> OperandId {
        OperandId::new(self.operand_count + number)
    }

    fn add(&mut self, inst: Inst, role: Role, sources: &[Operand], results: &[Operand]) -> Inst {
        self.steps.push(Step { inst, role });
        self.operand_count += sources.len() + results.len();
        self.builder.inst(sources, results)
    }

    /// `value` under the constraints of `id` that version 1 has, and its class.
    fn operand(&mut self, id: OperandId, value: Value) -> Operand {
        let old = self.original.operand(id);
        let reach = self.half_class.filter(|_| self.original.value_size(old.value) == Size::Half);
        let classes = old.class.map(|class| self.original.class(class)).into_iter().chain(reach);
        let class = classes.reduce(|a, b| a & b).map(|registers| self.builder.class(registers));
        match self.keeps_features {
            true => Operand { value, class, ..old },
            false => Operand { value, class, early_clobber: false, apart: false, ..old },
        }
    }

    fn sources(&mut self, inst: Inst) -> Vec<Operand> {
        let original = self.original;
        let (mut sources, mut apart) = (Vec::new(), Vec::new());
        for id in original.sources(inst) {
            let mut value = self.read(inst, original.operand(id).value);
            if original.operand(id).apart && !self.keeps_features {
                value = self.without_words(inst, value, &apart);
                apart.extend_from_slice(self.builder.words(value));
            }
            sources.push(self.operand(id, value));
        }
        sources
    }

    /// `value` with a copy in place of each of the `taken` words. Different words never overlap.
    fn without_words(&mut self, inst: Inst, value: Value, taken: &[Word]) -> Value {
        let words = self.builder.words(value).to_vec();
        let is_taken = |word: &Word| word.is_defined() && taken.contains(word);
        if !words.iter().any(is_taken) {
            return value;
        }
        let mut components = self.components(value);
        for (component, _) in components.iter_mut().zip(&words).filter(|(_, word)| is_taken(word)) {
            let original = self.builder.identity(IdentityKind::Split, [*component]);
            let copy = self.builder.result(1);
            let copies = vec![(Content::At((self.next_operand(0), 0)), (self.next_operand(1), 0))];
            self.add(
                inst,
                Role::Copies(Size::Whole, copies),
                &[Operand::new(original)],
                &[Operand::new(copy)],
            );
            *component = Some(Component { value: copy, index: 0 });
        }
        self.builder.identity(IdentityKind::Collect, components)
    }

    fn components(&self, value: Value) -> Vec<Option<Component>> {
        let words = (0..).zip(self.builder.words(value));
        words.map(|(index, word)| word.is_defined().then_some(Component { value, index })).collect()
    }

    /// How many registers the form gives the result `id`.
    fn width(&self, id: OperandId) -> usize {
        let value = self.original.operand(id).value;
        match self.original.value_size(value) {
            Size::Whole => self.original.width(value),
            Size::Half => self.original.width(value).div_ceil(2),
        }
    }

    /// Gives each early clobber a source to be tied to, all of whose words no other source has.
    /// Returns the ties of all results.
    fn guard(&mut self, inst: Inst, sources: &mut Vec<Operand>) -> Result<Vec<Option<u8>>, Error> {
        let original = self.original;
        let mut ties: Vec<_> = original.results(inst).map(|id| original.operand(id).tied).collect();
        if self.keeps_features || sources.is_empty() || !original.clobbers_early(inst) {
            return Ok(ties);
        }
        let early =
            || original.results(inst).enumerate().filter(|it| original.operand(it.1).early_clobber);
        for tied in early().filter_map(|(number, _)| ties[number]).map(usize::from) {
            let others = sources.iter().enumerate().filter(|(number, _)| *number != tied);
            let taken: Vec<_> =
                others.flat_map(|(_, it)| self.builder.words(it.value)).copied().collect();
            sources[tied].value = self.without_words(inst, sources[tied].value, &taken);
        }
        let guards: Vec<_> = early().map(|(_, id)| self.builder.result(self.width(id))).collect();
        let written: Vec<_> = guards.iter().copied().map(Operand::new).collect();
        self.add(inst, Role::Guards, &[], &written);
        for ((number, id), guard) in early().zip(guards) {
            let Some(tied) = ties[number].map(usize::from) else {
                let too_many = |_| Error::Unsupported("an early clobber after 256 sources".into());
                ties[number] = Some(u8::try_from(sources.len()).map_err(too_many)?);
                sources.push(Operand { fixed: original.operand(id).fixed, ..Operand::new(guard) });
                continue;
            };
            // Guards fill the part of the result that its own source leaves open.
            let mut components = self.components(sources[tied].value);
            components.resize(components.len().max(self.width(id)), None);
            let mut is_filled = false;
            for (own, guard) in components.iter_mut().zip(self.components(guard)) {
                is_filled |= own.is_none();
                *own = own.or(guard);
            }
            if is_filled {
                sources[tied].value = self.builder.identity(IdentityKind::Collect, components);
                sources[tied].fixed = sources[tied].fixed.or(original.operand(id).fixed);
            }
        }
        Ok(ties)
    }

    fn inst(&mut self, inst: Inst) -> Result<(), Error> {
        let original = self.original;
        let mut sources = self.sources(inst);
        let ties = self.guard(inst, &mut sources)?;
        let mut results = Vec::new();
        for (id, tied) in original.results(inst).zip(ties) {
            let value = self.builder.result(self.width(id));
            results.push(Operand { tied, ..self.operand(id, value) });
        }
        let numbers =
            (0..original.sources(inst).len()).chain(sources.len()..sources.len() + results.len());
        self.operands.extend(numbers.map(|number| OperandId::new(self.operand_count + number)));
        let lowered = self.add(inst, Role::Original, &sources, &results);
        self.builder.clobber(lowered, original.clobbers(inst).copied().unwrap_or_default());

        for (id, result) in original.results(inst).zip(results) {
            let old = original.operand(id).value;
            match (original.value_size(old), original.words(old)) {
                (Size::Half, words @ [_, _, ..]) => {
                    self.unpack(Inst(inst.0 + 1), result.value, words)
                }
                _ => self.define(old, result.value),
            }
        }
        Ok(())
    }

    fn terminator(&mut self, block: Block, inst: Inst) {
        let original = self.original;
        let give = |&source: &Value| match original.words(source) {
            [Word::UNDEFINED] => self.builder.undefined(1),
            _ => self.read(inst, source),
        };
        let given: Vec<_> = original.phi_sources(block).iter().map(give).collect();
        let sources = self.sources(inst);
        self.operands
            .extend((0..sources.len()).map(|number| OperandId::new(self.operand_count + number)));
        self.operand_count += sources.len();
        self.steps.push(Step { inst, role: Role::Original });
        match *original.successors(block) {
            [target] => self.builder.jump(target, given),
            ref targets => self.builder.branch(&sources, targets),
        };
    }
}
