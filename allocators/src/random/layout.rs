//! Draws operand constraints by placing the operands, which proves that they can be met together.
//!
//! Each operand reserves an aligned block whose size is a power of two, so a solution needs no
//! clever packing. A half reserves as much as a whole word, so the version 1 form has one too.

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::{Style, below, chance, pick};
use crate::{Operand, ProblemBuilder, Reg, RegSet, Size, Value};

/// The registers that an instruction's sources, or its results, have not taken yet.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    free: RegSet,
}

/// Registers reserved for an operand, or for a tied pair.
#[derive(Clone, Copy)]
pub(super) struct Reservation {
    pub base: Reg,
    size: usize,
    /// Only an operand that is fixed can sit outside the file.
    is_outside: bool,
    pub of: Size,
}

impl Layout {
    pub fn new(style: &Style) -> Self {
        Self { free: style.file | style.outside }
    }

    /// Reserves room for `width` words, if there is any.
    pub fn reserve(
        &mut self,
        rng: &mut ChaCha8Rng,
        style: &Style,
        width: usize,
        of: Size,
    ) -> Option<Reservation> {
        let is_outside = rng.random_bool(style.fixed / 2.0) && of == Size::Whole;
        let spare = if rng.random_bool(style.aligned / 4.0) { 2 } else { 1 };
        let size = (width.next_power_of_two() * spare).min(16).max(width);
        let region = if is_outside { style.outside } else { style.file };
        let bases = Vec::from((self.free & region).bases(size, size.min(16)));
        let base = (!bases.is_empty()).then(|| pick(rng, &bases))?;
        self.free = self.free - RegSet::span(base, size);
        Some(Reservation { base, size, is_outside, of })
    }
}

impl Reservation {
    /// An operand with constraints that these registers meet.
    pub fn operand(
        self,
        rng: &mut ChaCha8Rng,
        style: &Style,
        builder: &mut ProblemBuilder,
        value: Value,
    ) -> Operand {
        let mut operand = Operand::new(value);
        if self.of == Size::Whole && rng.random_bool(style.aligned) {
            operand =
                operand.aligned_to((self.size.min(16) >> pick(rng, &[0, 0, 1, 2])).max(1) as u8);
        }
        if self.of == Size::Whole && (self.is_outside || rng.random_bool(style.fixed)) {
            operand = operand.fixed_at(self.base);
        } else if chance(rng, style.classes) {
            operand = operand.within(builder.class(self.class(rng)));
        }
        operand
    }

    /// All registers below a bound or from one on, as on real machines. The bounds are few, as a
    /// problem has room for only so many classes.
    fn class(self, rng: &mut ChaCha8Rng) -> RegSet {
        match below(rng, 2) {
            0 => RegSet::range(0..(self.base.index() + self.size).next_multiple_of(4)),
            _ => RegSet::range(self.base.index() / 4 * 4..Reg::LIMIT),
        }
    }
}
