//! Values, and the registers and constants that the interpreter and the machine both have.

use rabench_backend::hash::mix;
use smallvec::{SmallVec, smallvec};

use crate::code::{selected_half, span};
use crate::ir3::{Instruction, Kind, Operand};
use crate::rules::{CELLS, Span};

/// Sixteen bits, unless they are undefined.
pub(super) type Half = Option<u16>;
/// The lower half comes first. A half operand has only that.
pub(super) type Word = [Half; 2];
pub(super) type Words = SmallVec<[Word; 2]>;

pub(super) const UNDEFINED: Word = [None; 2];

pub(super) fn word(bits: u32) -> Word {
    [Some(bits as u16), Some((bits >> 16) as u16)]
}

pub(super) fn bits([low, high]: Word) -> Option<u32> {
    Some(u32::from(low?) | u32::from(high?) << 16)
}

/// What an instruction that is no copy writes to `result`, which is its result `index`.
pub(super) fn computed(digest: u64, index: usize, result: &Operand) -> Words {
    let components = 0..u16::BITS - result.mask.leading_zeros();
    components.map(|at| word(mix(digest, (index as u64) << 8 | u64::from(at)) as u32)).collect()
}

/// What `inst` writes if it only moves bits, given how to read its first source.
pub(super) fn moved(inst: &Instruction, read: impl FnOnce(&Operand) -> Words) -> Option<Words> {
    match selected_half(inst) {
        Some(half) => Some(read(&inst.sources[0]).iter().map(|word| [word[half], None]).collect()),
        None => inst.is_copy().then(|| read(&inst.sources[0])),
    }
}

/// Of `words`, what `operand` holds: nothing in its gaps, and no upper halves if it is a half.
pub(super) fn held(operand: &Operand, words: impl IntoIterator<Item = Word>) -> Words {
    let component = |(at, [low, high]): (u32, Word)| match operand.mask >> at & 1 {
        0 => UNDEFINED,
        _ => [low, high.filter(|_| !operand.is_half)],
    };
    let words = words.into_iter().chain(std::iter::repeat(UNDEFINED));
    (0..u16::BITS - operand.mask.leading_zeros()).zip(words).map(component).collect()
}

pub(super) struct Registers([Half; CELLS]);

impl Registers {
    pub fn new() -> Self {
        Self([None; CELLS])
    }

    /// `offset` plus a0.
    pub fn index(&self, offset: i16) -> Option<i32> {
        self.0[Span::address(0).first().index()].map(|a0| i32::from(a0) + i32::from(offset))
    }

    /// The word of an array of `size` that a0 and `offset` select.
    pub fn element(&self, offset: i16, size: u16) -> Option<usize> {
        Some(self.index(offset)?.checked_rem_euclid(size.into())? as usize)
    }

    /// The cell of each half of each of its components. It has none if its index is undefined.
    fn places(&self, operand: &Operand) -> impl Iterator<Item = (usize, usize, usize)> + use<> {
        let selected = match operand.kind {
            Kind::Indexed { offset, size, .. } => self.element(offset, size),
            _ => Some(0),
        };
        let (mask, cells) = (u64::from(operand.mask), if operand.is_half { 1 } else { 2 });
        span(operand).zip(selected).into_iter().flat_map(move |(mut span, selected)| {
            span.mask &= mask.checked_shl(selected as u32).unwrap_or(0);
            let first = span.first().index();
            span.elements().map(move |(at, cell)| {
                (usize::from(at) - selected, (cell.index() - first) % cells, cell.index())
            })
        })
    }

    /// Reads anything but an SSA value.
    pub fn read(&self, operand: &Operand) -> Words {
        let constants =
            |first: i32| held(operand, (first..).map(|at| word(mix(0, at as u64) as u32)));
        match operand.kind {
            Kind::Immediate(bits) => held(operand, [word(bits)]),
            Kind::Constant(first) => constants(first.into()),
            Kind::IndexedConstant(offset) => {
                self.index(offset).map_or(smallvec![UNDEFINED], constants)
            }
            _ => {
                let mut words = held(operand, []);
                self.places(operand).for_each(|(at, half, cell)| words[at][half] = self.0[cell]);
                words
            }
        }
    }

    pub fn write(&mut self, operand: &Operand, words: &[Word]) {
        for (at, half, cell) in self.places(operand) {
            self.0[cell] = words.get(at).and_then(|word| word[half]);
        }
    }
}
