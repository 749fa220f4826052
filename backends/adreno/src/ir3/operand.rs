//! What an instruction reads or writes.

use std::ops::Range;

use rabench_allocators::Size;

use super::{Serial, marks};

/// A register by Mesa's number: `r2.y` is 9. A half operand counts in halves, so `hr2.y` is the
/// upper half of `r1.x`. Likewise `hr48.y` is the upper half of the first shared register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Register(pub u16);

impl Register {
    /// Those of which each thread has its own. As many halves can be named.
    pub const GENERAL: Range<u16> = 0..192;
    /// Those of which each wave has one copy.
    pub const SHARED: Range<u16> = 192..224;
    pub const A0: Self = Self(244);
    pub const A1: Self = Self(245);
    pub const PREDICATES: Range<u16> = 248..252;
    /// `r63.x`, which discards what is written to it.
    pub const NOWHERE: Self = Self(252);

    pub fn is_general(self) -> bool {
        Self::GENERAL.contains(&self.0)
    }

    pub fn is_shared(self) -> bool {
        Self::SHARED.contains(&self.0)
    }

    pub fn is_address(self) -> bool {
        self == Self::A0 || self == Self::A1
    }

    pub fn is_predicate(self) -> bool {
        Self::PREDICATES.contains(&self.0)
    }

    pub fn plus(self, count: usize) -> Self {
        Self(self.0 + count as u16)
    }
}

/// The name of an SSA value: `ssa_9:7` is result 7 of the program, written by instruction 9.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    pub serial: Serial,
    /// Mesa leaves out a zero.
    pub number: u32,
}

/// An access to an array of registers. A phi or a parallel copy takes the whole array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Element {
    /// How many words the array has.
    pub size: u16,
    pub offset: i16,
    /// Whether a0 is added to the offset.
    pub is_indexed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A value that has no register yet. A write to an array gives a new value of all of it, and
    /// takes the other words from the tied source, if there is one.
    Value {
        name: Name,
        is_shared: bool,
        /// Where it must be, as the barycentrics of a prefetch must.
        pinned: Option<Register>,
        element: Option<Element>,
    },
    /// Any bits. It takes no register.
    Undefined,
    /// Predicates, a0 and a1 are of this kind in SSA form too, since Mesa has placed them by then.
    Register(Register),
    /// Word `a0 + offset` of the `size` registers from `base` on.
    Indexed {
        base: Register,
        offset: i16,
        size: u16,
    },
    /// A word of the constant file: `c2.y` is 9.
    Constant(u16),
    /// The word of the constant file at a0 plus this.
    IndexedConstant(i16),
    Immediate(u32),
}

marks! {
    /// What an operand says besides its place. Marks of liveness, such as `(kill)`, are not kept.
    Modifiers {
        NEG = 0 "neg",
        ABS = 1 "abs",
        /// It moves on by one with each repeat.
        ADVANCES = 2 "r",
        EARLY_CLOBBER = 3 "early_clobber",
        TIED = 4 "tied",
        /// For a branch's predicate. It is printed as `!`.
        INVERTED = 5 "!",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    pub kind: Kind,
    pub is_half: bool,
    /// The components that are used. There can be gaps.
    pub mask: u16,
    pub modifiers: Modifiers,
}

impl Operand {
    /// One plain word.
    pub fn new(kind: Kind, is_half: bool) -> Self {
        Self { kind, is_half, mask: 1, modifiers: Modifiers::NONE }
    }

    /// One plain word that is the first result of the instruction `serial`.
    pub fn value(serial: Serial, is_half: bool, is_shared: bool) -> Self {
        let name = Name { serial, number: 0 };
        Self::new(Kind::Value { name, is_shared, pinned: None, element: None }, is_half)
    }

    pub fn immediate(bits: u32) -> Self {
        Self::new(Kind::Immediate(bits), false)
    }

    /// The same with all of `width` components, which is 1 to 16.
    pub fn widened(self, width: usize) -> Self {
        Self { mask: u16::MAX >> (16 - width), ..self }
    }

    pub fn size(&self) -> Size {
        if self.is_half { Size::Half } else { Size::Whole }
    }

    /// The bytes that each of its components takes in memory.
    pub fn component_bytes(&self) -> u32 {
        if self.is_half { 2 } else { 4 }
    }

    /// How many consecutive registers it takes: those of its whole array, if it names one.
    pub fn width(&self) -> usize {
        match self.kind {
            Kind::Value { element: Some(Element { size, .. }), .. }
            | Kind::Indexed { size, .. } => size.into(),
            _ => (u16::BITS - self.mask.leading_zeros()) as usize,
        }
    }

    pub fn name(&self) -> Option<Name> {
        match self.kind {
            Kind::Value { name, .. } => Some(name),
            _ => None,
        }
    }

    pub fn element(&self) -> Option<Element> {
        match self.kind {
            Kind::Value { element, .. } => element,
            _ => None,
        }
    }

    /// The first of its [`width`](Self::width) registers, if it has them.
    pub fn register(&self) -> Option<Register> {
        match self.kind {
            Kind::Register(base) | Kind::Indexed { base, .. } => Some(base),
            _ => None,
        }
    }

    pub fn is_shared(&self) -> bool {
        matches!(self.kind, Kind::Value { is_shared: true, .. })
            || self.register().is_some_and(Register::is_shared)
    }

    pub fn is_tied(&self) -> bool {
        self.modifiers.has(Modifiers::TIED)
    }
}
