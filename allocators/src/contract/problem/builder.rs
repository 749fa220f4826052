//! Poses a Problem, block by block.

use super::{Advice, BlockData, IdentityData, InstData, Span, ValueData};
use crate::{
    Block, Component, Core, EditCosts, Features, IdentityKind, Inst, Kind, Operand, Origin,
    Problem, Reg, RegClass, RegSet, Size, Tier, Value, Word,
};

/// Builds a [`Problem`] in program order.
///
/// Each block is a call to [`block`](Self::block), its phis, its instructions and identities, and
/// one of [`jump`](Self::jump) and [`branch`](Self::branch). Values and words are numbered in the
/// order of their creation. Nothing is validated here, so that posing stays cheap.
///
/// # Panics
///
/// If a phi or terminator comes before any block, or an identity names a component that does not
/// exist, or there are more than 255 classes.
#[derive(Clone, Debug)]
pub struct ProblemBuilder {
    problem: Problem,
    /// Where the operands of the next instruction start.
    first_operand: u32,
    /// Whether those added so far are plain.
    is_plain: bool,
}

impl ProblemBuilder {
    /// Starts a problem with these tiers, best first.
    pub fn new(tiers: &[Tier]) -> Self {
        Self::recycling(Problem::default(), tiers)
    }

    /// Like [`new`](Self::new), in the memory of a problem that has served its purpose.
    #[inline]
    pub fn recycling(mut problem: Problem, tiers: &[Tier]) -> Self {
        tiers.clone_into(&mut problem.tiers);
        problem.origins.clear();
        problem.values.clear();
        problem.value_words.clear();
        problem.preloads.clear();
        problem.identities.clear();
        problem.components.clear();
        problem.blocks.clear();
        problem.neighbours.clear();
        problem.phis.clear();
        problem.phi_sources.clear();
        problem.insts.clear();
        problem.operands.clear();
        problem.scalar_words.clear();
        problem.clobber_sets.clear();
        problem.classes.clear();
        problem.half_values.clear();
        problem.half_words.clear();
        (problem.features, problem.half_reach) = (Features::NONE, None);
        problem.advice.clear();
        Self { problem, first_operand: 0, is_plain: true }
    }

    /// The components of a value made so far.
    #[inline]
    pub fn words(&self, value: Value) -> &[Word] {
        self.problem.words(value)
    }

    #[cfg(any(test, feature = "random"))]
    pub(crate) fn value_size(&self, value: Value) -> Size {
        self.problem.value_size(value)
    }

    /// A value that is in the registers from `base` on at the entry.
    #[inline]
    pub fn preload(&mut self, base: Reg, width: usize) -> Value {
        let value = self.fresh(width, |offset| Origin::Preload(base.plus(offset)));
        self.problem.preloads.push((value, base));
        value
    }

    /// A one-word constant. Ask once for each, so that a register that holds it can serve all uses.
    #[inline]
    pub fn constant(&mut self) -> Value {
        self.fresh(1, |_| Origin::Constant)
    }

    /// A value with no defined component.
    pub fn undefined(&mut self, width: usize) -> Value {
        self.problem.value_words.extend(std::iter::repeat_n(Word::UNDEFINED, width));
        self.close_value(width, Word::UNDEFINED)
    }

    /// Starts the next block.
    #[inline]
    pub fn block(&mut self, loop_depth: u32) -> Block {
        let (insts, phis) = (self.problem.insts.len(), self.problem.phis.len());
        let (insts, phis) = (Span::new(insts, insts), Span::new(phis, phis));
        self.problem.blocks.push(BlockData { loop_depth, insts, phis, ..BlockData::default() });
        Block::new(self.problem.blocks.len() - 1)
    }

    /// Adds a phi to the current block.
    pub fn phi(&mut self) -> Value {
        self.current_block().phis.end += 1;
        let origin = Origin::Phi(Block::new(self.problem.blocks.len() - 1));
        let value = self.fresh(1, |_| origin);
        self.problem.phis.push(value);
        value
    }

    /// A value for the next instruction to write.
    #[inline]
    pub fn result(&mut self, width: usize) -> Value {
        let origin = Origin::Result(self.next_inst());
        self.fresh(width, |_| origin)
    }

    /// A value made of existing components, at this point of the program. `None` is undefined.
    #[inline]
    pub fn identity(
        &mut self,
        kind: IdentityKind,
        sources: impl IntoIterator<Item = Option<Component>>,
    ) -> Value {
        let start = self.problem.components.len();
        let mut word = Word::UNDEFINED;
        for source in sources {
            word = source.map_or(Word::UNDEFINED, |c| self.words(c.value)[c.index as usize]);
            self.problem.value_words.push(word);
            self.problem.components.push(source);
        }
        let end = self.problem.components.len();
        let (before, sources) = (self.next_inst(), Span::new(start, end));
        let result = self.close_value(end - start, word);
        let is_half = |source: &Component| self.problem.value_size(source.value) == Size::Half;
        if !self.problem.half_values.is_empty()
            && self.problem.components[start..].iter().flatten().any(is_half)
        {
            mark(&mut self.problem.half_values, result.index());
        }
        self.problem.identities.push(IdentityData { kind, before, result, sources });
        result
    }

    /// Adds an instruction. Its results are the values that [`result`](Self::result) has made since
    /// the last one.
    pub fn inst(&mut self, sources: &[Operand], results: &[Operand]) -> Inst {
        sources.iter().chain(results).for_each(|&operand| self.operand(operand));
        self.close_inst(results.len())
    }

    /// Adds an operand to the next instruction or terminator, for a caller that has no list of
    /// them. Sources come first.
    #[inline]
    pub fn operand(&mut self, operand: Operand) {
        let value = self.problem.values.get(operand.value.index());
        let word = value.map_or(Word::UNDEFINED, |value| value.scalar);
        let is_loose = operand == Operand::new(operand.value);
        self.is_plain &= word.is_defined() && is_loose;
        if !is_loose {
            self.note_features(operand);
        }
        self.problem.operands.push(operand);
        self.problem.scalar_words.push(word);
    }

    /// Makes an instruction of the [operands](Self::operand) added since the last one, of which the
    /// last `results` are written.
    #[inline]
    pub fn close_inst(&mut self, results: usize) -> Inst {
        let (inst, end) = (self.next_inst(), self.problem.operands.len() as u32);
        self.problem.insts.push(InstData {
            first_source: std::mem::replace(&mut self.first_operand, end),
            first_result: end - results as u32,
            end,
            clobbers: u32::MAX,
            is_plain: std::mem::replace(&mut self.is_plain, true),
        });
        inst
    }

    /// Adds an instruction without constraints that reads those `sources` that are present, and
    /// gives the one word that it writes. This is the quickest way to add the most common kind.
    #[inline(always)]
    pub fn arithmetic<const N: usize>(&mut self, sources: [Option<Value>; N]) -> Value {
        let result = self.result(1);
        let Problem { operands, scalar_words, values, .. } = &mut self.problem;
        let start = operands.len();
        operands.extend([Operand::new(result); N]);
        scalar_words.extend([Word::UNDEFINED; N]);
        // No processor can predict which are present, so each is written and only those are kept.
        let (places, words) = (&mut operands[start..][..N], &mut scalar_words[start..][..N]);
        let mut count = 0;
        for source in sources {
            let value = source.unwrap_or(result);
            (places[count].value, words[count]) = (value, values[value.index()].scalar);
            self.is_plain &= words[count].is_defined();
            count += usize::from(source.is_some());
        }
        operands.truncate(start + count);
        scalar_words.truncate(start + count);
        self.operand(Operand::new(result));
        self.close_inst(1);
        result
    }

    /// Says which registers `inst` destroys.
    pub fn clobber(&mut self, inst: Inst, registers: RegSet) {
        if !registers.is_empty() {
            self.problem.insts[inst.index()].clobbers = self.problem.clobber_sets.len() as u32;
            self.problem.insts[inst.index()].is_plain = false;
            self.problem.clobber_sets.push(registers);
        }
    }

    /// Ends the block with one successor, giving a source to each of that block's phis.
    pub fn jump(&mut self, target: Block, phi_sources: impl IntoIterator<Item = Value>) -> Inst {
        let start = self.problem.phi_sources.len();
        self.problem.phi_sources.extend(phi_sources);
        self.current_block().phi_sources = Span::new(start, self.problem.phi_sources.len());
        self.branch(&[], &[target])
    }

    /// Ends the block with a terminator that reads `sources` and has several successors, or none.
    #[inline]
    pub fn branch(&mut self, sources: &[Operand], successors: &[Block]) -> Inst {
        sources.iter().for_each(|&source| self.operand(source));
        let terminator = self.close_inst(0);
        let start = self.problem.neighbours.len();
        self.problem.neighbours.extend_from_slice(successors);
        let block = self.current_block();
        block.insts.end = terminator.0 + 1;
        block.successors = Span::new(start, start + successors.len());
        terminator
    }

    /// The finished problem.
    pub fn finish(mut self) -> Problem {
        if self.problem.features.contains(Features::WIDE_VALUES)
            && self.problem.values().all(|value| self.problem.width(value) <= Problem::MAX_WIDTH)
        {
            self.problem.features = self.problem.features - Features::WIDE_VALUES;
        }
        let Problem { advice, insts, .. } = &mut self.problem;
        if (1..insts.len()).contains(&advice.timings.len()) {
            advice.timings.resize(insts.len(), Default::default());
        }
        if (1..insts.len()).contains(&advice.banked_sources.len()) {
            advice.banked_sources.resize(insts.len(), 0);
        }
        if (1..insts.len()).contains(&advice.kinds.len()) {
            advice.kinds.resize(insts.len(), Kind::Control);
        }
        match advice.repeatable.contains(&true) {
            true if advice.repeatable.len() < insts.len() => {
                advice.repeatable.resize(insts.len(), false)
            }
            true => {}
            false => advice.repeatable.clear(),
        }
        // What nothing uses is dropped, so that the problem stays in version 1.
        if !self.problem.features.contains(Features::CLASSES) {
            self.problem.classes.clear();
        }
        if !self.problem.features.contains(Features::HALVES) {
            self.problem.half_reach = None;
        }
        let Problem { blocks, neighbours, .. } = &mut self.problem;
        // A counting sort of the edges by target. Validation reports targets that do not exist.
        for target in neighbours.iter() {
            if let Some(block) = blocks.get_mut(target.index()) {
                block.predecessors.end += 1;
            }
        }
        let mut next = neighbours.len();
        for block in blocks.iter_mut() {
            let count = block.predecessors.end as usize;
            block.predecessors = Span::new(next, next);
            next += count;
        }
        neighbours.resize(next, Block(0));
        for source in 0..blocks.len() {
            for edge in blocks[source].successors.range() {
                if let Some(block) = blocks.get_mut(neighbours[edge].index()) {
                    neighbours[block.predecessors.end as usize] = Block::new(source);
                    block.predecessors.end += 1;
                }
            }
        }
        self.problem
    }

    /// The instruction that is added next.
    #[inline]
    pub fn next_inst(&self) -> Inst {
        Inst::new(self.problem.insts.len())
    }

    #[inline]
    fn current_block(&mut self) -> &mut BlockData {
        self.problem.blocks.last_mut().expect("a block has been started")
    }

    #[inline]
    fn fresh(&mut self, width: usize, origin: impl Fn(usize) -> Origin) -> Value {
        let first = self.problem.origins.len();
        for offset in 0..width {
            self.problem.value_words.push(Word::new(first + offset));
            self.problem.origins.push(origin(offset));
        }
        self.close_value(width, Word::new(first))
    }

    /// Makes a value of the last `width` words pushed, one of which is `word`.
    #[inline]
    fn close_value(&mut self, width: usize, word: Word) -> Value {
        let (value, end) = (Value::new(self.problem.values.len()), self.problem.value_words.len());
        let scalar = if width == 1 { word } else { Word::UNDEFINED };
        self.problem.values.push(ValueData { words: Span::new(end - width, end), scalar });
        value
    }
}

/// Version 2 of the contract.
impl ProblemBuilder {
    /// Makes the words of `value`, which is new, halves. An identity of halves is one already.
    pub fn halve(&mut self, value: Value) -> Value {
        self.problem.features |= Features::HALVES;
        mark(&mut self.problem.half_values, value.index());
        let Problem { values, value_words, half_words, .. } = &mut self.problem;
        let words = value_words[values[value.index()].words.range()].iter();
        words.filter(|word| word.is_defined()).for_each(|word| mark(half_words, word.index()));
        value
    }

    /// Says how many registers, from r0 on, have halves that can be named: 1 to 128, the default.
    pub fn half_reach(&mut self, registers: u8) {
        self.problem.half_reach = Some(registers).filter(|&it| usize::from(it) != Reg::LIMIT / 2);
    }

    /// The class of these whole registers.
    pub fn class(&mut self, registers: RegSet) -> RegClass {
        let classes = &mut self.problem.classes;
        let index = classes.iter().position(|&known| known == registers).unwrap_or_else(|| {
            classes.push(registers);
            classes.len() - 1
        });
        RegClass::new(index).expect("there are at most 255 classes")
    }

    /// Adds the first instruction, whose results are the program's inputs. The allocator places
    /// them like any results, but no edit can precede them. Such a problem has no preloads.
    pub fn inputs(&mut self, results: &[Operand]) -> Inst {
        self.problem.features |= Features::INPUTS;
        self.inst(&[], results)
    }

    /// Lets values have up to [`Problem::MAX_WIDE_WIDTH`] words.
    pub fn allow_wide_values(&mut self) {
        self.problem.features |= Features::WIDE_VALUES;
    }

    /// Adds a [wish](Problem::wishes) for two or more results' words of one size.
    pub fn wish(&mut self, words: impl IntoIterator<Item = Word>) {
        self.problem.advice.wishes.push(words.into_iter().collect());
    }

    /// Says what edits cost.
    pub fn edit_costs(&mut self, costs: EditCosts) {
        self.problem.advice.edit_costs = costs;
    }

    /// Says how many threads each tier keeps in flight.
    pub fn threads(&mut self, by_tier: impl IntoIterator<Item = u32>) {
        self.problem.advice.threads.clear();
        self.problem.advice.threads.extend(by_tier);
    }

    /// Describes the [core](Problem::core).
    pub fn core(&mut self, core: Core) {
        self.problem.advice.core = Some(core);
    }

    /// Gives each block its [weight](Problem::weight), from 1 to [`Problem::MAX_WEIGHT`].
    pub fn weights(&mut self, by_block: impl IntoIterator<Item = u32>) {
        self.problem.advice.weights = by_block.into_iter().collect();
    }

    /// Gives the [kind](Problem::kind) of `inst`, and says whether it is
    /// [repeatable](Problem::is_repeatable). Instructions are described in order, and those that are
    /// passed over are taken for [`Kind::Control`].
    #[inline]
    pub fn describe(&mut self, inst: Inst, kind: Kind, is_repeatable: bool) {
        let Advice { kinds, repeatable, .. } = &mut self.problem.advice;
        if kinds.len() != inst.index() {
            kinds.resize(inst.index(), Kind::Control);
            repeatable.resize(inst.index(), false);
        }
        kinds.push(kind);
        repeatable.push(is_repeatable);
    }

    /// Gives `inst` its [timing](Problem::timing). The others then have the default.
    pub fn timing(&mut self, inst: Inst, timing: crate::Timing) {
        let timings = &mut self.problem.advice.timings;
        timings.resize(timings.len().max(inst.index() + 1), Default::default());
        timings[inst.index()] = timing;
    }

    /// Divides the registers into [banks](Problem::banks).
    pub fn banks(&mut self, banks: impl IntoIterator<Item = RegSet>) {
        self.problem.advice.banks = banks.into_iter().collect();
    }

    /// Gives the numbers of the [banked sources](Problem::banked_sources) of `inst`. Those from 32 on
    /// are ignored.
    pub fn banked_sources(&mut self, inst: Inst, numbers: impl IntoIterator<Item = u8>) {
        let banked = &mut self.problem.advice.banked_sources;
        banked.resize(banked.len().max(inst.index() + 1), 0);
        let bits = numbers.into_iter().filter_map(|number| 1u32.checked_shl(number.into()));
        banked[inst.index()] = bits.fold(0, |all, bit| all | bit);
    }

    /// Takes what a stored problem states as a whole. Its classes may repeat each other.
    pub(super) fn restore(&mut self, features: Features, classes: &[RegSet], advice: &Advice) {
        let stated = [Features::INPUTS, Features::WIDE_VALUES].into_iter();
        stated.filter(|&it| features.contains(it)).for_each(|it| self.problem.features |= it);
        (self.problem.classes, self.problem.advice) = (classes.to_vec(), advice.clone());
    }

    fn note_features(&mut self, operand: Operand) {
        for (is_used, feature) in [
            (operand.class.is_some(), Features::CLASSES),
            (operand.early_clobber, Features::EARLY_CLOBBERS),
            (operand.apart, Features::APART),
        ] {
            self.problem.features |= if is_used { feature } else { Features::NONE };
        }
    }
}

fn mark(flags: &mut Vec<bool>, index: usize) {
    flags.resize(flags.len().max(index + 1), false);
    flags[index] = true;
}
