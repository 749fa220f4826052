//! What an instruction reads and writes.

use rabench_allocators::Reg;

use super::spelled::spelled;

/// An SSA value of one or more words. A program numbers its values from zero without gaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);

impl Value {
    /// The most words that a value can have.
    pub const MAX_WIDTH: usize = 16;

    /// The one with this index.
    #[inline]
    pub const fn new(index: usize) -> Self {
        Self(index as u32)
    }

    /// Its place in a table of the program's values.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// Consecutive registers: what a variable is after allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Registers {
    /// The first.
    pub base: Reg,
    /// How many there are.
    pub count: u8,
}

impl Registers {
    /// The `count` registers from `base` on.
    #[inline]
    pub const fn new(base: Reg, count: usize) -> Self {
        Self { base, count: count as u8 }
    }

    /// Just `reg`.
    #[inline]
    pub const fn one(reg: Reg) -> Self {
        Self::new(reg, 1)
    }

    /// Each in turn.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Reg> {
        (0..self.count.into()).map(move |offset| self.base.plus(offset))
    }
}

spelled! {
    /// A 64-bit uniform slot that the hardware fills.
    Special {
        Zero = "zero", LaneId = "lane-id", WarpId = "warp-id", CoreId = "core-id",
        FramebufferExtent = "fb-extent", AtestParam = "atest-param", SamplePosition = "sample-pos",
        BlendDescriptor0 = "blend_descriptor_0", BlendDescriptor1 = "blend_descriptor_1",
        BlendDescriptor2 = "blend_descriptor_2", BlendDescriptor3 = "blend_descriptor_3",
        BlendDescriptor4 = "blend_descriptor_4", BlendDescriptor5 = "blend_descriptor_5",
        BlendDescriptor6 = "blend_descriptor_6", BlendDescriptor7 = "blend_descriptor_7",
        ThreadLocalPointer = "tls_ptr", WorkgroupPointer = "wls_ptr",
        ProgramCounter = "program_counter", Reserved = "reserved",
    }
}

spelled! {
    /// Which halves or bytes of a word go to which subwords, lowest first. `H01` changes nothing.
    Swizzle {
        H01 = "h01", H00 = "h00", H10 = "h10", H11 = "h11", B0 = "b0", B1 = "b1", B2 = "b2",
        B3 = "b3", B0011 = "b0011", B2233 = "b2233", B1032 = "b1032", B3210 = "b3210",
        B0022 = "b0022", B1100 = "b1100", B2200 = "b2200", B3300 = "b3300", B2211 = "b2211",
        B3311 = "b3311", B1122 = "b1122", B3322 = "b3322", B0033 = "b0033", B1133 = "b1133",
    }
}

impl Swizzle {
    /// The swizzle that changes nothing, which is not printed.
    pub const IDENTITY: Swizzle = Swizzle::H01;
}

/// The first uniform slot of Valhall's constant table.
pub const CONSTANT_TABLE_SLOT: u16 = 256;

/// Where a source's bits come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
// With every payload at one offset, `map_variable` compiles to a copy, not a jump table.
#[repr(u32)]
pub enum Operand<V> {
    /// An SSA value or, after allocation, registers.
    Variable(V),
    /// What the hardware put in a register before the program started.
    Preload(Reg),
    /// An inline constant.
    Constant(u32),
    /// A word of a 64-bit uniform slot.
    Uniform {
        /// The slot. On Valhall, those from 256 on are the constant table.
        slot: u16,
        /// Whether it is the upper word.
        high: bool,
    },
    /// A word of a slot that the hardware fills.
    Special {
        /// The slot.
        slot: Special,
        /// Whether it is the upper word.
        high: bool,
    },
    /// No operand: `_`.
    Null,
    /// Any bits will do: `fau.y`.
    DontCare,
}

impl<V> Operand<V> {
    /// Whether it is `_` or `fau.y`.
    #[inline]
    pub fn is_undefined(&self) -> bool {
        matches!(self, Operand::Null | Operand::DontCare)
    }

    /// Whether it is an entry of Valhall's constant table.
    #[inline]
    pub fn is_in_table(&self) -> bool {
        matches!(self, Operand::Uniform { slot: CONSTANT_TABLE_SLOT.., .. })
    }
}

/// An operand as an instruction reads it: swizzled, then `abs`, then `neg`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Source<V> {
    /// Where its bits come from.
    pub operand: Operand<V>,
    /// How they are rearranged.
    pub swizzle: Swizzle,
    /// Whether the sign is cleared.
    pub abs: bool,
    /// Whether the sign is flipped or, on a bitwise opcode, every bit.
    pub neg: bool,
    /// Whether it is marked as the last read of its registers.
    pub last_use: bool,
}

impl<V> Source<V> {
    /// No operand.
    pub const NULL: Self = Self::new(Operand::Null);
    /// Any bits.
    pub const DONT_CARE: Self = Self::new(Operand::DontCare);
    /// The constant zero.
    pub const ZERO: Self = Self::constant(0);

    /// `operand` as it is.
    #[inline]
    pub const fn new(operand: Operand<V>) -> Self {
        Self { operand, swizzle: Swizzle::IDENTITY, abs: false, neg: false, last_use: false }
    }

    /// An inline constant.
    #[inline]
    pub const fn constant(bits: u32) -> Self {
        Self::new(Operand::Constant(bits))
    }

    /// An inline floating-point constant.
    pub const fn float(number: f32) -> Self {
        Self::constant(number.to_bits())
    }

    /// A word of a uniform slot.
    pub const fn uniform(slot: u16, high: bool) -> Self {
        Self::new(Operand::Uniform { slot, high })
    }

    /// A word of a slot that the hardware fills.
    pub const fn special(slot: Special, high: bool) -> Self {
        Self::new(Operand::Special { slot, high })
    }

    /// A preloaded register.
    pub const fn preload(reg: Reg) -> Self {
        Self::new(Operand::Preload(reg))
    }

    /// The same with the opposite sign.
    pub fn negated(self) -> Self {
        Self { neg: !self.neg, ..self }
    }

    /// The same without its sign.
    pub fn absolute(self) -> Self {
        Self { abs: true, neg: false, ..self }
    }

    /// The same with `swizzle` in place of its own.
    pub fn swizzled(self, swizzle: Swizzle) -> Self {
        Self { swizzle, ..self }
    }

    /// Whether it is `_`.
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self.operand, Operand::Null)
    }

    /// The same modifiers on another operand.
    #[inline]
    pub fn with_operand<W>(&self, operand: Operand<W>) -> Source<W> {
        let Self { swizzle, abs, neg, last_use, .. } = *self;
        Source { operand, swizzle, abs, neg, last_use }
    }
}

impl<V: Copy> Source<V> {
    /// The variable that it reads, if any.
    #[inline]
    pub fn variable(&self) -> Option<V> {
        match self.operand {
            Operand::Variable(variable) => Some(variable),
            _ => None,
        }
    }

    /// The same, with its variable renamed.
    #[inline]
    pub fn map_variable<W>(self, rename: impl FnOnce(V) -> W) -> Source<W> {
        self.with_operand(match self.operand {
            Operand::Variable(variable) => Operand::Variable(rename(variable)),
            Operand::Preload(reg) => Operand::Preload(reg),
            Operand::Constant(bits) => Operand::Constant(bits),
            Operand::Uniform { slot, high } => Operand::Uniform { slot, high },
            Operand::Special { slot, high } => Operand::Special { slot, high },
            Operand::Null => Operand::Null,
            Operand::DontCare => Operand::DontCare,
        })
    }
}

impl<V> From<V> for Source<V> {
    #[inline]
    fn from(variable: V) -> Self {
        Self::new(Operand::Variable(variable))
    }
}
