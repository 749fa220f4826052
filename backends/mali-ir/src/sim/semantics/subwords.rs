//! How a word divides into subwords, and how a source's modifiers make numbers of them.

use half::f16;

use crate::ir::{Source, Swizzle};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Float,
    Signed,
    Unsigned,
}

/// Subwords spread evenly over a word. A number narrower than its subword is at the low end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Type {
    pub class: Class,
    pub bits: u8,
    pub subwords: u8,
}

impl Type {
    pub const WORD: Type = Type { class: Class::Unsigned, bits: 32, subwords: 1 };
    pub const F32: Type = Type { class: Class::Float, bits: 32, subwords: 1 };
    pub const V2F16: Type = Type { class: Class::Float, bits: 16, subwords: 2 };

    /// From a name such as `s32` or `v2f16`.
    pub fn parse(name: &str) -> Option<Self> {
        let (subwords, element) = match name.split_at_checked(2)? {
            ("v2", element) => (2, element),
            ("v4", element) => (4, element),
            _ => (1, name),
        };
        let (class, bits) = match element.split_at_checked(1)? {
            ("f", bits) => (Class::Float, bits),
            ("s", bits) => (Class::Signed, bits),
            ("u" | "i", bits) => (Class::Unsigned, bits),
            _ => return None,
        };
        Some(Self { class, bits: bits.parse().ok().filter(|&bits| bits <= 32)?, subwords })
    }

    pub fn with_class(self, class: Class) -> Self {
        Self { class, ..self }
    }

    /// The first bit of `subword`.
    #[inline]
    pub fn shift(self, subword: u8) -> u8 {
        subword * (32 >> (self.subwords / 2))
    }

    #[inline]
    pub fn mask(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }

    /// The integer of this type that is nearest to `number`.
    pub fn saturate(self, number: i64) -> i64 {
        let mask = i64::from(self.mask());
        match self.class {
            Class::Signed => number.clamp(!(mask >> 1), mask >> 1),
            _ => number.clamp(0, mask),
        }
    }
}

/// The low `bits` bits of `word` as an integer of `class`.
#[inline]
pub(super) fn extend(word: u32, bits: u8, class: Class) -> i64 {
    let (top, spare) = (word << (32 - bits), 32 - bits);
    if class == Class::Signed { (top as i32 >> spare).into() } else { (top >> spare).into() }
}

/// One word of a source, swizzled.
#[derive(Clone, Copy, Debug)]
pub(super) struct Argument {
    pub word: u32,
    /// The size of what the swizzle picks, which a wider subword extends.
    picked_bits: u8,
    abs: bool,
    neg: bool,
}

impl Argument {
    pub const ZERO: Argument = Argument::plain(0);

    pub const fn plain(word: u32) -> Self {
        Self { word, picked_bits: 32, abs: false, neg: false }
    }

    #[inline]
    pub fn new<V>(source: &Source<V>, word: u32) -> Self {
        let pick = |bytes: [usize; 4]| u32::from_le_bytes(bytes.map(|n| word.to_le_bytes()[n]));
        let (word, picked_bits) = match source.swizzle {
            Swizzle::H01 => (word, 32),
            Swizzle::H10 => (word.rotate_left(16), 32),
            Swizzle::H00 => (pick([0, 1, 0, 1]), 16),
            Swizzle::H11 => (pick([2, 3, 2, 3]), 16),
            Swizzle::B0 => (pick([0; 4]), 8),
            Swizzle::B1 => (pick([1; 4]), 8),
            Swizzle::B2 => (pick([2; 4]), 8),
            Swizzle::B3 => (pick([3; 4]), 8),
            Swizzle::B0011 => (pick([0, 0, 1, 1]), 8),
            Swizzle::B2233 => (pick([2, 2, 3, 3]), 8),
            Swizzle::B0022 => (pick([0, 0, 2, 2]), 8),
            Swizzle::B1100 => (pick([1, 1, 0, 0]), 8),
            Swizzle::B2200 => (pick([2, 2, 0, 0]), 8),
            Swizzle::B3300 => (pick([3, 3, 0, 0]), 8),
            Swizzle::B2211 => (pick([2, 2, 1, 1]), 8),
            Swizzle::B3311 => (pick([3, 3, 1, 1]), 8),
            Swizzle::B1122 => (pick([1, 1, 2, 2]), 8),
            Swizzle::B3322 => (pick([3, 3, 2, 2]), 8),
            Swizzle::B0033 => (pick([0, 0, 3, 3]), 8),
            Swizzle::B1133 => (pick([1, 1, 3, 3]), 8),
            Swizzle::B1032 => (pick([1, 0, 3, 2]), 32),
            Swizzle::B3210 => (word.swap_bytes(), 32),
        };
        Self { word, picked_bits, abs: source.abs, neg: source.neg }
    }

    /// A subword as an integer, which `neg` inverts.
    #[inline]
    pub fn integer(self, ty: Type, subword: u8) -> i64 {
        let number =
            extend(self.word >> ty.shift(subword), ty.bits.min(self.picked_bits), ty.class);
        if self.neg { extend(!number as u32, ty.bits, ty.class) } else { number }
    }

    /// A subword as a float, which every `f64` holds exactly.
    #[inline]
    pub fn float(self, ty: Type, subword: u8) -> f64 {
        let number = f64::from(if ty.bits == 16 || self.picked_bits == 16 {
            f16::from_bits((self.word >> ty.shift(subword)) as u16).to_f32()
        } else {
            f32::from_bits(self.word)
        });
        let number = if self.abs { number.abs() } else { number };
        if self.neg { -number } else { number }
    }
}
