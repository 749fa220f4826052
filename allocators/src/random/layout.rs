//! Draws operand constraints by placing the operands, which proves that they can be met together.
//!
//! Each operand reserves an aligned block whose size is a power of two, so a solution needs no
//! clever packing.

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::{Style, pick};
use crate::{Operand, Reg, RegSet, Value};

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
    ) -> Option<Reservation> {
        let is_outside = rng.random_bool(style.fixed / 2.0);
        let spare = if rng.random_bool(style.aligned / 4.0) { 2 } else { 1 };
        let size = (width.next_power_of_two() * spare).min(16);
        let region = if is_outside { style.outside } else { style.file };
        let bases = Vec::from((self.free & region).bases(size, size));
        let base = (!bases.is_empty()).then(|| pick(rng, &bases))?;
        self.free = self.free - RegSet::span(base, size);
        Some(Reservation { base, size, is_outside })
    }
}

impl Reservation {
    /// An operand with constraints that these registers meet.
    pub fn operand(self, rng: &mut ChaCha8Rng, style: &Style, value: Value) -> Operand {
        let mut operand = Operand::new(value);
        if rng.random_bool(style.aligned) {
            operand = operand.aligned_to((self.size >> pick(rng, &[0, 0, 1, 2])).max(1) as u8);
        }
        if self.is_outside || rng.random_bool(style.fixed) {
            operand = operand.fixed_at(self.base);
        }
        operand
    }
}
