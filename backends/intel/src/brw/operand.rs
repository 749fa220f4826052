//! Operands, and the bytes that they cover.

use std::ops::Range;

use super::REGISTER_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    pub place: Place,
    /// Its first byte, counted from the start of its virtual register, or from g0.
    pub offset: u16,
    /// How many bytes it spans, without the gap that follows the last element of a stride.
    pub size: u16,
    pub ty: Type,
    pub region: Region,
    pub negate: bool,
    pub abs: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// No operand: `(null)`.
    Absent,
    /// The register that discards what it is given.
    Null,
    /// A virtual register, which Mesa calls a VGRF.
    Virtual(u32),
    /// The register file. Before allocation, that is the thread's payload.
    Grf,
    /// Its bits. A half float is widened to 32, and each float of a `VF` is cut to its upper 16.
    Immediate(u64),
    Flag(u8),
    Accumulator(u8),
    /// `a0` if 0, and otherwise a virtual address register that stands for it.
    Address(u32),
    /// Another register of the architecture. A listing does not say which.
    Arch(u8),
}

/// Rows of `width` elements that are `horizontal` apart. The rows start `vertical` apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    pub vertical: u8,
    pub width: u8,
    pub horizontal: u8,
}

impl Region {
    /// Each lane's element is `stride` after the last. With 0, all share one.
    pub const fn strided(stride: u8) -> Self {
        Self { vertical: stride, width: 1, horizontal: 0 }
    }

    /// The element that the instruction's lane number `lane` takes.
    pub fn element(self, lane: usize) -> usize {
        let width = usize::from(self.width);
        lane / width * usize::from(self.vertical) + lane % width * usize::from(self.horizontal)
    }

    /// The distance between all neighbouring elements, if it is the same throughout.
    pub fn stride(self) -> Option<u8> {
        let row = usize::from(self.width) * usize::from(self.horizontal);
        match self.width {
            1 => Some(self.vertical),
            _ => (usize::from(self.vertical) == row).then_some(self.horizontal),
        }
    }
}

macro_rules! types {
    ($($ty:ident $bytes:literal $suffix:literal,)*) => {
        /// The type of an element. `V`, `UV` and `VF` are vectors packed into an immediate.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(clippy::upper_case_acronyms)]
        pub enum Type {
            $($ty),*
        }

        impl Type {
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $(stringify!($ty) => Some(Self::$ty),)*
                    _ => None,
                }
            }

            pub fn bytes(self) -> usize {
                match self { $(Self::$ty => $bytes),* }
            }

            /// What follows the digits of an immediate.
            pub(super) fn suffix(self) -> &'static str {
                match self { $(Self::$ty => $suffix),* }
            }
        }
    };
}

types! {
    UB 1 "ub", B 1 "b", UW 2 "uw", W 2 "w", UD 4 "u", D 4 "d", UQ 8 "uq", Q 8 "q",
    HF 2 "hf", F 4 "f", DF 8 "df", UV 2 "UV", V 2 "V", VF 4 "F",
}

impl Type {
    pub fn is_integer(self) -> bool {
        use Type::*;
        matches!(self, UB | B | UW | W | UD | D | UQ | Q)
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Self::UV | Self::V | Self::VF)
    }
}

impl Operand {
    pub const ABSENT: Self = Self::new(Place::Absent, Type::UD);

    /// One that covers no byte yet.
    pub const fn new(place: Place, ty: Type) -> Self {
        let region = Region::strided(1);
        Self { place, offset: 0, size: 0, ty, region, negate: false, abs: false }
    }

    pub const fn immediate(value: u32) -> Self {
        Self::new(Place::Immediate(value as u64), Type::UD)
    }

    /// The dwords of `count` whole registers.
    pub fn grf(first: usize, count: usize) -> Self {
        let (offset, size) = ((first * REGISTER_BYTES) as u16, (count * REGISTER_BYTES) as u16);
        Self { offset, size, ..Self::new(Place::Grf, Type::UD) }
    }

    /// Whether it is in the register file, or will be once registers are allocated.
    pub fn is_register(&self) -> bool {
        matches!(self.place, Place::Virtual(_) | Place::Grf)
    }

    pub fn bytes(&self) -> Range<usize> {
        usize::from(self.offset)..usize::from(self.offset) + usize::from(self.size)
    }

    /// The registers that it touches, counted as its `offset` is. Empty unless it is a register.
    pub fn registers(&self) -> Range<usize> {
        if !self.is_register() || self.size == 0 {
            return 0..0;
        }
        self.bytes().start / REGISTER_BYTES..self.bytes().end.div_ceil(REGISTER_BYTES)
    }

    /// The first byte of the element of the instruction's lane number `lane`.
    pub fn element(&self, lane: usize) -> usize {
        usize::from(self.offset) + self.region.element(lane) * self.ty.bytes()
    }

    /// How many bytes the elements of so many lanes span.
    pub fn span(&self, lanes: u8) -> usize {
        let last = (0..lanes.into()).map(|lane| self.region.element(lane)).max();
        last.map_or(0, |last| (last + 1) * self.ty.bytes())
    }

    /// The same, with its first register at `register` of the file.
    pub fn placed(self, register: usize) -> Self {
        let offset = register * REGISTER_BYTES + usize::from(self.offset) % REGISTER_BYTES;
        Self { place: Place::Grf, offset: offset as u16, ..self }
    }
}
