//! The question that an allocator is asked.

mod advice;
mod builder;
mod derived;
mod display;
mod json;
mod repeats;
mod validate;
mod worth;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use advice::Advice;
pub use advice::{EditCosts, Timing};
pub use builder::ProblemBuilder;
pub(crate) use repeats::Repeats;
pub use validate::InvalidProblem;
pub(crate) use worth::Prices;
pub use worth::Worth;

use crate::{Block, Features, Ids, Inst, OperandId, Reg, RegClass, RegSet, Size, Value, Word};

/// A control-flow graph in SSA form whose operands need registers.
///
/// **Words and values.** A [`Word`] is one register's worth of data with one [`Origin`]. A
/// [`Value`] lists 1 to 16 words. An operand names a value, and is satisfied if those words stand
/// in consecutive registers when its instruction runs. Between instructions, words can be anywhere,
/// apart from each other and in several places at once.
///
/// **Identities.** Collects, splits and moves make new values out of existing words. They are not
/// instructions, and an allocator that thinks in words never needs to look at them.
///
/// **Instructions** read their sources, then destroy their clobbers, then write their results. A
/// dead result still takes its registers.
///
/// **Blocks.** Every block but the entry has an earlier predecessor, so dominators come first. The
/// entry has no predecessor, and no edge is critical. A block's last instruction is its
/// terminator, which has no results or clobbers, and no sources if there is exactly one successor.
/// A phi is one word, renamed on the edge wherever its source then is: in a register or in a slot.
///
/// **Features.** Halves and the other constraints of version 2 are [`Features`], which an allocator
/// meets only if it asks for them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Problem {
    tiers: Vec<Tier>,
    origins: Vec<Origin>,
    values: Vec<ValueData>,
    value_words: Vec<Word>,
    preloads: Vec<(Value, Reg)>,
    identities: Vec<IdentityData>,
    components: Vec<Option<Component>>,
    blocks: Vec<BlockData>,
    /// Successor and predecessor lists.
    neighbours: Vec<Block>,
    phis: Vec<Value>,
    phi_sources: Vec<Value>,
    insts: Vec<InstData>,
    operands: Vec<Operand>,
    /// Beside `operands`: the word of each that has just one.
    scalar_words: Vec<Word>,
    clobber_sets: Vec<RegSet>,
    features: Features,
    classes: Vec<RegSet>,
    /// By value and by word. Each list ends with its last half.
    half_values: Vec<bool>,
    half_words: Vec<bool>,
    /// `None` is as far as halves have numbers.
    half_reach: Option<u8>,
    advice: Advice,
    /// By instruction, or empty: see [`reserved`](Self::reserved).
    reserved: Vec<RegSet>,
}

/// A level of occupancy: the registers that it leaves to a thread.
///
/// Results and edits write only `allowed` registers, with two exceptions: a fixed result goes where
/// it must, and an edit may write a register to which some source is fixed. Any register can be
/// read, up to the highest that a tier, a preload or a fixed operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tier {
    /// The registers that the allocator can choose from.
    pub allowed: RegSet,
    /// Whether spills and fills are permitted.
    pub may_spill: bool,
}

/// Where a word comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It is in this register at the entry.
    Preload(Reg),
    /// It has no definition: an [`Edit::Remat`](crate::Edit::Remat) can load it at any point.
    Constant,
    /// It is a phi of this block.
    Phi(Block),
    /// This instruction writes it.
    Result(Inst),
}

/// A source or result of an instruction, with its constraints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operand {
    /// What is read or written.
    pub value: Value,
    /// The register at which it must start, which need not be an allowed one.
    pub fixed: Option<Reg>,
    /// Its first register is a multiple of this: 1, 2, 4, 8 or 16.
    pub align: u8,
    /// For a result: the source of its instruction, counted from 0, that starts at the same
    /// register. Their widths can differ.
    pub tied: Option<u8>,
    /// All its registers are in this class. An operand that is fixed has none.
    pub class: Option<RegClass>,
    /// For a result: it overlaps no defined word of a source, except of the one it is tied to.
    pub early_clobber: bool,
    /// For a source: its defined words overlap none of another source that is apart.
    pub apart: bool,
}

impl Operand {
    /// An operand without constraints.
    #[inline]
    pub const fn new(value: Value) -> Self {
        Self {
            value,
            fixed: None,
            align: 1,
            tied: None,
            class: None,
            early_clobber: false,
            apart: false,
        }
    }

    /// The same, starting at `reg`.
    #[inline]
    pub const fn fixed_at(self, reg: Reg) -> Self {
        Self { fixed: Some(reg), ..self }
    }

    /// The same, starting at a multiple of `align`.
    #[inline]
    pub const fn aligned_to(self, align: u8) -> Self {
        Self { align, ..self }
    }

    /// The same result, starting where its instruction's source number `source` does.
    #[inline]
    pub const fn tied_to(self, source: u8) -> Self {
        Self { tied: Some(source), ..self }
    }

    /// The same, limited to the registers of `class`.
    #[inline]
    pub const fn within(self, class: RegClass) -> Self {
        Self { class: Some(class), ..self }
    }

    /// The same result, written before the sources have all been read.
    #[inline]
    pub const fn clobbering_early(self) -> Self {
        Self { early_clobber: true, ..self }
    }

    /// The same source, kept from the others that are apart.
    #[inline]
    pub const fn kept_apart(self) -> Self {
        Self { apart: true, ..self }
    }
}

/// One position in a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Component {
    /// The value.
    pub value: Value,
    /// The position, counted from 0.
    pub index: u8,
}

/// What the input called an identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IdentityKind {
    /// A copy of a whole value. A move of a constant is the place where the input loaded it.
    Move,
    /// A vector put together from components.
    Collect,
    /// Consecutive components of a vector.
    Split,
}

/// A collect, split or move of the input, for allocators that copy where the input did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Identity<'a> {
    /// What the input called it.
    pub kind: IdentityKind,
    /// The instruction that it precedes.
    pub before: Inst,
    /// The value that it defines.
    pub result: Value,
    /// What each component of the result is; `None` is undefined.
    pub sources: &'a [Option<Component>],
}

/// See [`Problem::plain`].
pub(crate) struct Plain<'a> {
    /// The indices of its operands.
    pub operands: Range<usize>,
    /// The word of each.
    pub words: &'a [Word],
    /// How many of them are sources.
    pub sources: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Span {
    start: u32,
    end: u32,
}

impl Span {
    #[inline]
    fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct ValueData {
    /// Its part of `value_words`.
    words: Span,
    /// Its word if it has just one, and otherwise [`Word::UNDEFINED`].
    scalar: Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct IdentityData {
    kind: IdentityKind,
    before: Inst,
    result: Value,
    sources: Span,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct BlockData {
    loop_depth: u32,
    insts: Span,
    phis: Span,
    phi_sources: Span,
    successors: Span,
    predecessors: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct InstData {
    first_source: u32,
    first_result: u32,
    end: u32,
    /// An index into `clobber_sets`, or past its end for none.
    clobbers: u32,
    is_plain: bool,
}

impl Problem {
    /// The most words that a value can have without [`Features::WIDE_VALUES`].
    pub const MAX_WIDTH: usize = 16;

    /// The most words that a value can have with it.
    pub const MAX_WIDE_WIDTH: usize = 64;

    /// The highest [`weight`](Self::weight).
    pub const MAX_WEIGHT: u32 = 1 << 30;

    /// The features that it uses.
    #[inline]
    pub fn features(&self) -> Features {
        self.features
    }

    /// The size of all the words of a value.
    #[inline]
    pub fn value_size(&self, value: Value) -> Size {
        if self.half_values.get(value.index()) == Some(&true) { Size::Half } else { Size::Whole }
    }

    /// The size of a defined word.
    #[inline]
    pub fn word_size(&self, word: Word) -> Size {
        if self.half_words.get(word.index()) == Some(&true) { Size::Half } else { Size::Whole }
    }

    /// How many registers, from r0 on, have halves that an operand or an edit can name.
    pub fn half_reach(&self) -> usize {
        self.half_reach.map_or(Reg::LIMIT / 2, usize::from)
    }

    /// The whole registers of a class.
    #[inline]
    pub fn class(&self, class: RegClass) -> RegSet {
        self.classes[class.index()]
    }

    /// The tiers, best first.
    #[inline]
    pub fn tiers(&self) -> &[Tier] {
        &self.tiers
    }

    /// How many words there are.
    #[inline]
    pub fn word_count(&self) -> usize {
        self.origins.len()
    }

    /// Where a defined word comes from.
    #[inline]
    pub fn origin(&self, word: Word) -> Origin {
        self.origins[word.index()]
    }

    /// The block that defines a word, or the entry for a constant.
    #[inline]
    pub(crate) fn defining_block(&self, word: Word) -> Block {
        match self.origin(word) {
            Origin::Result(inst) => self.block_of(inst),
            Origin::Phi(block) => block,
            Origin::Preload(_) | Origin::Constant => Block(0),
        }
    }

    /// Whether `word` has to be kept somewhere: it is neither undefined nor a constant.
    #[inline]
    pub(crate) fn is_variable(&self, word: Word) -> bool {
        self.origins.get(word.index()).is_some_and(|&origin| origin != Origin::Constant)
    }

    /// All values.
    #[inline]
    pub fn values(&self) -> Ids<Value> {
        Ids::new(0..self.values.len() as u32)
    }

    /// A value's components, seen through all identities. Some can be [`Word::UNDEFINED`].
    #[inline]
    pub fn words(&self, value: Value) -> &[Word] {
        &self.value_words[self.values[value.index()].words.range()]
    }

    /// How many consecutive registers a value takes.
    #[inline]
    pub fn width(&self, value: Value) -> usize {
        self.values[value.index()].words.range().len()
    }

    /// The values that are in registers at the entry, each with its first register.
    #[inline]
    pub fn preloads(&self) -> &[(Value, Reg)] {
        &self.preloads
    }

    /// The input's collects, splits and moves, in order.
    pub fn identities(&self) -> impl ExactSizeIterator<Item = Identity<'_>> + Clone {
        self.identities.iter().map(|data| Identity {
            kind: data.kind,
            before: data.before,
            result: data.result,
            sources: &self.components[data.sources.range()],
        })
    }

    /// All blocks, dominators first.
    #[inline]
    pub fn blocks(&self) -> Ids<Block> {
        Ids::new(0..self.blocks.len() as u32)
    }

    /// How many loops enclose a block.
    #[inline]
    pub fn loop_depth(&self, block: Block) -> u32 {
        self.blocks[block.index()].loop_depth
    }

    /// How often a block is taken to run, which is what the metric `runtime` goes by: as the problem
    /// says, or else 8 to the power of its loop depth, or of 10 if deeper.
    #[inline]
    pub fn weight(&self, block: Block) -> u64 {
        match self.advice.weights.get(block.index()) {
            Some(&counted) => counted.into(),
            None => Self::weight_at_depth(self.loop_depth(block)),
        }
    }

    /// The [`weight`](Self::weight) of a block whose runs have not been counted.
    #[doc(hidden)]
    #[inline]
    pub fn weight_at_depth(loop_depth: u32) -> u64 {
        8u64.pow(loop_depth.min(10))
    }

    /// What a spill or fill in a block adds to the metric `spill_cost`, by Mesa's formula: 10 times
    /// one more than its loop depth.
    #[inline]
    pub fn access_cost(&self, block: Block) -> u64 {
        Self::access_cost_at_depth(self.loop_depth(block))
    }

    /// The [`access_cost`](Self::access_cost) of a block within so many loops.
    #[doc(hidden)]
    #[inline]
    pub fn access_cost_at_depth(loop_depth: u32) -> u64 {
        10 * (u64::from(loop_depth) + 1)
    }

    /// The blocks that can run next.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        &self.neighbours[self.blocks[block.index()].successors.range()]
    }

    /// The blocks that can have run just before, in block order.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.neighbours[self.blocks[block.index()].predecessors.range()]
    }

    /// A block's phis, each one word wide. Only a block with several predecessors has any.
    #[inline]
    pub fn phis(&self, block: Block) -> &[Value] {
        &self.phis[self.blocks[block.index()].phis.range()]
    }

    /// What `predecessor` gives to each of its successor's [`phis`](Self::phis).
    #[inline]
    pub fn phi_sources(&self, predecessor: Block) -> &[Value] {
        &self.phi_sources[self.blocks[predecessor.index()].phi_sources.range()]
    }

    /// The word of each of a block's phis.
    #[inline]
    pub(crate) fn phi_words(&self, block: Block) -> impl Iterator<Item = Word> + Clone {
        self.phis(block).iter().map(|&phi| self.words(phi)[0])
    }

    /// The word of each phi that follows `predecessor`, with that of its source on this edge.
    #[inline]
    pub(crate) fn phi_copies(&self, predecessor: Block) -> impl Iterator<Item = (Word, Word)> {
        let phis = self.successors(predecessor).first().map_or(&[][..], |&join| self.phis(join));
        let pairs = phis.iter().zip(self.phi_sources(predecessor));
        pairs.map(|(&phi, &source)| (self.words(phi)[0], self.words(source)[0]))
    }

    /// The last block from which a back edge leads to `block`, if any does.
    #[inline]
    pub(crate) fn last_latch(&self, block: Block) -> Option<Block> {
        self.predecessors(block).last().copied().filter(|&last| last >= block)
    }

    /// Whether a back edge leads to `block`.
    #[inline]
    pub(crate) fn is_loop_header(&self, block: Block) -> bool {
        self.last_latch(block).is_some()
    }

    /// The predecessors of `block` that come before it.
    #[inline]
    pub(crate) fn earlier_predecessors(&self, block: Block) -> &[Block] {
        let all = self.predecessors(block);
        &all[..all.partition_point(|&predecessor| predecessor < block)]
    }

    /// How many instructions there are, terminators included.
    #[inline]
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// A block's instructions, ending with its terminator.
    #[inline]
    pub fn insts(&self, block: Block) -> Ids<Inst> {
        let span = self.blocks[block.index()].insts;
        Ids::new(span.start..span.end)
    }

    /// A block's first instruction: edits for the start of the block precede it.
    #[inline]
    pub fn first_inst(&self, block: Block) -> Inst {
        Inst(self.blocks[block.index()].insts.start)
    }

    /// A block's last instruction: edits for the end of the block precede it.
    #[inline]
    pub fn terminator(&self, block: Block) -> Inst {
        Inst(self.blocks[block.index()].insts.end - 1)
    }

    /// The block that holds an instruction, found by binary search.
    pub fn block_of(&self, inst: Inst) -> Block {
        Block::new(self.blocks.partition_point(|block| block.insts.end <= inst.0))
    }

    /// The instruction that has an operand, found by binary search.
    pub(crate) fn inst_of(&self, operand: OperandId) -> Inst {
        Inst::new(self.insts.partition_point(|inst| inst.end <= operand.0))
    }

    /// How many operands there are: the length of [`Allocation::registers`](crate::Allocation).
    #[inline]
    pub fn operand_count(&self) -> usize {
        self.operands.len()
    }

    /// An operand's value and constraints.
    #[inline]
    pub fn operand(&self, id: OperandId) -> Operand {
        self.operands[id.index()]
    }

    /// The components of an operand's value.
    #[inline]
    pub fn operand_words(&self, id: OperandId) -> &[Word] {
        match &self.scalar_words[id.index()] {
            &Word::UNDEFINED => self.words(self.operand(id).value),
            scalar => std::slice::from_ref(scalar),
        }
    }

    /// By operand: its word if it has just one, and otherwise [`Word::UNDEFINED`].
    #[inline]
    pub(crate) fn scalar_words(&self) -> &[Word] {
        &self.scalar_words
    }

    /// Whether an operand is one word and has no constraint of its own.
    #[inline]
    pub(crate) fn is_loose(&self, id: OperandId) -> bool {
        let operand = self.operand(id);
        operand.tied.is_none() && self.takes_any_register(operand)
    }

    /// What an instruction reads.
    #[inline]
    pub fn sources(&self, inst: Inst) -> Ids<OperandId> {
        let data = &self.insts[inst.index()];
        Ids::new(data.first_source..data.first_result)
    }

    /// What an instruction writes.
    #[inline]
    pub fn results(&self, inst: Inst) -> Ids<OperandId> {
        let data = &self.insts[inst.index()];
        Ids::new(data.first_result..data.end)
    }

    /// Whether each of an instruction's operands is one defined word without constraints, and
    /// nothing is clobbered. Most instructions are plain, so they deserve a fast path.
    #[inline]
    pub fn is_plain(&self, inst: Inst) -> bool {
        self.insts[inst.index()].is_plain
    }

    /// The words that an instruction reads and writes, if it [is plain](Self::is_plain).
    #[inline]
    pub(crate) fn plain(&self, inst: Inst) -> Option<Plain<'_>> {
        let data = self.insts.get(inst.index()).filter(|data| data.is_plain)?;
        let operands = data.first_source as usize..data.end as usize;
        let words = &self.scalar_words[operands.clone()];
        Some(Plain { operands, words, sources: (data.first_result - data.first_source) as usize })
    }

    /// Visits the defined components of an instruction's sources.
    #[inline]
    pub(crate) fn for_each_word_read(&self, inst: Inst, mut visit: impl FnMut(Word)) {
        for source in self.sources(inst) {
            let words = self.operand_words(source).iter();
            words.filter(|word| word.is_defined()).for_each(|&word| visit(word));
        }
    }

    /// The registers that an instruction destroys between reading and writing, if any.
    #[inline]
    pub fn clobbers(&self, inst: Inst) -> Option<&RegSet> {
        self.clobber_sets.get(self.insts[inst.index()].clobbers as usize)
    }
}
