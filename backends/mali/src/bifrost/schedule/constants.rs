//! A tuple's one 64-bit read from outside the register file, and the clause's constants that
//! serve those reads.

use rabench_mali_ir::ir::{Operand, Special};

use super::Constant::{self, Bits, BranchOffset};
use crate::bifrost::isa;

/// What a tuple, or one instruction of it, reads besides registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fetch {
    #[default]
    Nothing,
    Uniform(u16),
    Special(Special),
    One(Constant),
    /// Two different constants.
    Two(Constant, Constant),
}

impl Fetch {
    /// What reading `operand` takes.
    #[inline]
    pub fn of<V>(operand: Operand<V>) -> Fetch {
        match operand {
            Operand::Constant(bits) => Fetch::One(Bits(bits)),
            Operand::Uniform { slot, .. } => Fetch::Uniform(slot),
            Operand::Special { slot, .. } => Fetch::Special(slot),
            _ => Fetch::Nothing,
        }
    }

    /// One read that serves both, if there is one.
    pub fn merge(self, other: Fetch) -> Option<Fetch> {
        use Fetch::*;
        match (self, other) {
            (Nothing, only) | (only, Nothing) => Some(only),
            _ if self == other => Some(self),
            (One(a), One(b)) => Some(Two(a, b)),
            (both @ Two(a, b), One(c)) | (One(c), both @ Two(a, b)) => {
                (c == a || c == b).then_some(both)
            }
            (Two(a, b), Two(c, d)) => (a == d && b == c).then_some(self),
            _ => None,
        }
    }

    /// How many constant words it names.
    pub(super) fn words(self) -> usize {
        match self {
            Fetch::One(_) => 1,
            Fetch::Two(..) => 2,
            _ => 0,
        }
    }
}

/// The constants of a clause whose tuples make these reads, in order. There are at most half as
/// many as the reads have words, rounded up, unless one must be added ahead of a branch offset.
pub(super) fn pool(fetches: &[Fetch]) -> Vec<[Constant; 2]> {
    let mut pool: Vec<[Constant; 2]> = Vec::new();
    // The word beside an offset is encoded along with it, so no other tuple may share it.
    let offers = |pair: &[Constant; 2], word| pair.contains(&word) && !pair.contains(&BranchOffset);
    for &fetch in fetches {
        if let Fetch::Two(a, b) = fetch
            && !pool.iter().any(|pair| offers(pair, a) && offers(pair, b))
        {
            pool.push([a, b]);
        }
    }
    let mut unpaired = None;
    for &fetch in fetches {
        // A tuple that wants only zero reads it from a special slot.
        if let Fetch::One(word) = fetch
            && word != Bits(0)
            && unpaired != Some(word)
            && !pool.iter().any(|pair| offers(pair, word))
        {
            match unpaired.take() {
                Some(first) => pool.push([first, word]),
                None => unpaired = Some(word),
            }
        }
    }
    pool.extend(unpaired.map(|word| [Bits(0), word]));

    let starts_with_offset = pool.first().is_some_and(|pair| pair.contains(&BranchOffset));
    if starts_with_offset && isa::first_constant_is_absolute(fetches.len()) {
        pool.resize(pool.len().max(2), [Bits(0); 2]);
        pool.swap(0, 1);
    }
    pool
}
