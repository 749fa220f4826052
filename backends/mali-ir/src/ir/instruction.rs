//! One instruction, on SSA values or on registers.

use smallvec::SmallVec;

use super::{
    Atomic, BlockId, Field, Immediates, Modifier, Modifiers, Opcode, OpcodeInfo, Operand, Segment,
    Source, StagingCount, Update,
};

/// How many sources an instruction holds in place. Few have more.
pub const INLINE_SOURCES: usize = 4;

/// An instruction whose variables are of type `V`: [`Value`](super::Value) before allocation and
/// [`Registers`](super::Registers) after it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction<V> {
    /// What it does.
    pub opcode: Opcode,
    /// The words after the opcode.
    pub modifiers: Modifiers,
    /// The `name:N` fields.
    pub immediates: Immediates,
    /// Where a branch goes when it is taken.
    pub target: Option<BlockId>,
    /// What it writes.
    pub results: SmallVec<[V; 2]>,
    /// What it reads.
    pub sources: SmallVec<[Source<V>; INLINE_SOURCES]>,
}

/// Which operand of an instruction is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// The source with this index.
    Source(usize),
    /// The result with this index.
    Result(usize),
}

impl<V: Copy> Instruction<V> {
    /// An instruction without modifiers or immediates.
    #[inline]
    pub fn new(
        opcode: Opcode,
        results: impl IntoIterator<Item = V>,
        sources: impl IntoIterator<Item = Source<V>>,
    ) -> Self {
        Self {
            opcode,
            modifiers: Modifiers::default(),
            immediates: Immediates::default(),
            target: None,
            results: results.into_iter().collect(),
            sources: sources.into_iter().collect(),
        }
    }

    /// [`new`](Self::new) for one result and one source, and several times as quick.
    #[inline]
    pub fn unary(opcode: Opcode, result: V, source: Source<V>) -> Self {
        Self {
            opcode,
            modifiers: Modifiers::default(),
            immediates: Immediates::default(),
            target: None,
            results: SmallVec::from_buf_and_len([result; 2], 1),
            sources: SmallVec::from_buf_and_len([source; INLINE_SOURCES], 1),
        }
    }

    /// A one-word move.
    #[inline]
    pub fn mov(result: V, source: Source<V>) -> Self {
        Self::unary(Opcode::MovI32, result, source)
    }

    /// Bifrost's unconditional jump.
    pub fn jump(target: BlockId) -> Self {
        Self::new(Opcode::Jump, [], [Source::ZERO]).with_target(target)
    }

    /// The same with one more modifier.
    pub fn with(mut self, modifier: impl Into<Modifier>) -> Self {
        assert!(self.modifiers.try_push(modifier.into()), "no opcode takes so many modifiers");
        self
    }

    /// The same with `field` set.
    pub fn with_immediate(mut self, field: Field, value: u32) -> Self {
        assert!(self.immediates.try_set(field, value), "no opcode takes so many immediates");
        self
    }

    /// The same, branching to `target`.
    pub fn with_target(mut self, target: BlockId) -> Self {
        self.target = Some(target);
        self
    }

    /// Its opcode's row of the table.
    #[inline]
    pub fn info(&self) -> &'static OpcodeInfo {
        self.opcode.info()
    }

    /// Whether it has one result, and few enough sources to be [padded](Self::padded_source).
    #[inline]
    pub fn is_short(&self) -> bool {
        self.results.len() == 1 && !self.sources.spilled()
    }

    /// The source at `index`, or `_` past the last. A loop over [`INLINE_SOURCES`] of these has no
    /// exit to mispredict.
    #[inline]
    pub fn padded_source(&self, index: usize) -> Source<V> {
        *self.sources.get(index).unwrap_or(&Source::NULL)
    }

    /// The variables that it reads, with repeats.
    #[inline]
    pub fn variables_read(&self) -> impl Iterator<Item = V> + '_ {
        self.sources.iter().filter_map(Source::variable)
    }

    /// The same with each variable renamed: first the sources in order, then the results.
    #[inline]
    pub fn map_variables<W>(&self, mut rename: impl FnMut(Position, V) -> W) -> Instruction<W> {
        let sources = (self.sources.iter().enumerate())
            .map(|(index, source)| source.map_variable(|v| rename(Position::Source(index), v)))
            .collect();
        let results = (self.results.iter().enumerate())
            .map(|(index, &result)| rename(Position::Result(index), result))
            .collect();
        let Self { opcode, modifiers, immediates, target, .. } = *self;
        Instruction { opcode, modifiers, immediates, target, results, sources }
    }

    /// Whether it loads from a uniform buffer, which nothing writes.
    #[inline]
    pub fn loads_uniforms(&self) -> bool {
        self.opcode.is_buffer_load() || self.modifiers.contains(Segment::Uniform)
    }

    /// Whether it relies on the interpolation state that another load of a varying has left.
    #[inline]
    pub fn shares_interpolation(&self) -> bool {
        self.modifiers.contains(Update::Retrieve) || self.modifiers.contains(Update::Conditional)
    }

    /// Whether its result depends on which lanes run it. A derivative's does not, where it is defined.
    pub fn is_subgroup_operation(&self) -> bool {
        let wide = [Modifier::Subgroup8, Modifier::Subgroup16];
        self.opcode.crosses_lanes() && wide.into_iter().any(|size| self.modifiers.contains(size))
    }

    /// Whether source `index` is read through the staging port, and so must be in registers.
    #[inline]
    pub fn is_staging_source(&self, index: usize) -> bool {
        (index == 0 || index == 4) && self.info().reads_staging
    }

    /// How many registers source `index` covers: none if it is `_`. They are the first words of
    /// its value, which can have more.
    #[inline]
    pub fn source_width(&self, index: usize) -> usize {
        match (self.opcode, index) {
            _ if self.sources[index].is_null() => 0,
            (Opcode::SplitI32, _) => self.results.len(),
            (opcode, _) if opcode.is_wide_add() => 2,
            (Opcode::Blend, 4) => self.count(Field::SrCount2),
            (Opcode::AtomReturnI32, 0) => self.atomic_arguments(),
            (Opcode::AtomReturnI64, 0) => 2 * self.atomic_arguments(),
            (_, 0) if self.info().reads_staging => self.staging_width(),
            _ => 1,
        }
    }

    /// How many registers result `index` covers.
    #[inline]
    pub fn result_width(&self, index: usize) -> usize {
        match (self.opcode, index) {
            (Opcode::CollectI32, _) => self.sources.len(),
            (opcode, _) if opcode.is_wide_add() => 2,
            (Opcode::SegAddI64 | Opcode::AcmpxchgI64, _) => 2,
            (Opcode::AcmpxchgI32, _) => 1,
            (Opcode::TexcDual, 1) => self.count(Field::SrCount2),
            (Opcode::Texc, _) => self.texc_width(),
            (Opcode::TexSingle | Opcode::TexFetch | Opcode::TexGather | Opcode::TexGradient, _) => {
                let channels = self.modifiers.channels().map_or(0, |mask| mask.name().len());
                self.modifiers.registers_for(channels)
            }
            (_, 0) if self.info().writes_staging => self.staging_width(),
            _ => 1,
        }
    }

    fn atomic_arguments(&self) -> usize {
        1 + usize::from(self.modifiers.contains(Atomic::CompareExchange))
    }

    fn count(&self, field: Field) -> usize {
        self.immediates.get(field).unwrap_or(0) as usize
    }

    fn staging_width(&self) -> usize {
        match self.info().staging_count {
            StagingCount::Fixed(count) => count.into(),
            StagingCount::SrCount => self.count(Field::SrCount),
            StagingCount::Format => self.modifiers.registers_for(self.modifiers.elements()),
        }
    }

    /// Bits 24 to 27 of the descriptor hold the result's format; the first four are 16-bit floats.
    /// A descriptor in a register could ask for any format, so it gets the widest.
    fn texc_width(&self) -> usize {
        match self.sources.get(3).map(|descriptor| descriptor.operand) {
            Some(Operand::Constant(descriptor)) if (descriptor >> 24) & 0xf < 4 => 2,
            _ => 4,
        }
    }
}
