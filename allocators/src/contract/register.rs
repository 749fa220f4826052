//! Registers and sets of them.

use std::fmt;
use std::num::NonZeroU8;
use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not, Range, Shl, Shr, Sub};

use serde::{Deserialize, Serialize};

/// One of up to 256 registers.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Reg(pub u8);

impl Reg {
    /// How many registers a Problem can name.
    pub const LIMIT: usize = 256;

    /// Its number.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The register `count` further on, which must exist.
    #[inline]
    pub const fn plus(self, count: usize) -> Reg {
        debug_assert!(self.index() + count < Reg::LIMIT, "a vector ends inside the register file");
        Reg((self.index() + count) as u8)
    }

    /// The register `distance` after this one, if there is one.
    #[inline]
    pub(crate) fn shifted(self, distance: isize) -> Option<Reg> {
        u8::try_from(isize::from(self.0) + distance).ok().map(Reg)
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "r{}", self.0)
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// How much of a register a word takes.
///
/// Wherever a half is meant, registers and slots are counted in halves: as a half, `Reg(7)` is the
/// upper half of r3. So the components of a vector have consecutive numbers in either size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Size {
    /// All of it.
    #[default]
    Whole,
    /// Its lower or its upper half.
    Half,
}

impl Size {
    /// The whole register that holds what has the number `reg` in this size.
    #[inline]
    pub const fn register(self, reg: Reg) -> Reg {
        match self {
            Size::Whole => reg,
            Size::Half => Reg(reg.0 / 2),
        }
    }

    /// The whole registers that `width` words of this size touch, from `base` on.
    #[inline]
    pub fn span(self, base: Reg, width: usize) -> RegSet {
        match self {
            Size::Whole => RegSet::span(base, width),
            Size::Half => RegSet::range(base.index() / 2..(base.index() + width).div_ceil(2)),
        }
    }
}

/// Names [a set of registers](crate::Problem::class) to which operands can be limited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegClass(NonZeroU8);

impl RegClass {
    pub(crate) fn new(index: usize) -> Option<Self> {
        NonZeroU8::new(u8::try_from(index.checked_add(1)?).ok()?).map(Self)
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        usize::from(self.0.get()) - 1
    }
}

/// A set of registers, as a bit mask. `a - b` is the difference; shifts renumber the members.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Vec<Reg>", into = "Vec<Reg>")]
pub struct RegSet(pub(crate) [u64; 4]);

impl RegSet {
    /// No register.
    pub const EMPTY: RegSet = RegSet([0; 4]);

    /// The registers with these numbers, as far as they exist.
    #[inline]
    pub fn range(numbers: Range<usize>) -> RegSet {
        let below = |end: usize| {
            RegSet(std::array::from_fn(|limb| match end.saturating_sub(64 * limb) {
                64.. => u64::MAX,
                bits => (1 << bits) - 1,
            }))
        };
        below(numbers.end) - below(numbers.start)
    }

    /// The `width` registers from `base` on.
    #[inline]
    pub fn span(base: Reg, width: usize) -> RegSet {
        RegSet::range(base.index()..base.index() + width)
    }

    /// Whether `reg` is a member.
    #[inline]
    pub fn contains(&self, reg: Reg) -> bool {
        self.0[reg.index() / 64] >> (reg.0 % 64) & 1 != 0
    }

    /// Adds `reg`.
    #[inline]
    pub fn insert(&mut self, reg: Reg) {
        self.0[reg.index() / 64] |= 1 << (reg.0 % 64);
    }

    /// Removes `reg`.
    #[inline]
    pub fn remove(&mut self, reg: Reg) {
        self.0[reg.index() / 64] &= !(1 << (reg.0 % 64));
    }

    /// Adds or removes `reg`, without a branch.
    #[inline]
    pub(crate) fn set(&mut self, reg: Reg, is_member: bool) {
        let limb = &mut self.0[reg.index() / 64];
        *limb = *limb & !(1 << (reg.0 % 64)) | u64::from(is_member) << (reg.0 % 64);
    }

    /// How many members there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.iter().map(|limb| limb.count_ones() as usize).sum()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        *self == RegSet::EMPTY
    }

    /// The lowest member.
    #[inline]
    pub fn first(&self) -> Option<Reg> {
        let limb = self.0.iter().position(|&bits| bits != 0)?;
        Some(Reg((64 * limb as u32 + self.0[limb].trailing_zeros()) as u8))
    }

    /// The highest member.
    #[inline]
    pub fn last(&self) -> Option<Reg> {
        let limb = self.0.iter().rposition(|&bits| bits != 0)?;
        Some(Reg((64 * limb as u32 + self.0[limb].ilog2()) as u8))
    }

    /// The members, lowest first.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Reg> + Clone + use<> {
        let (limbs, mut limb, mut bits) = (self.0, 0, self.0[0]);
        std::iter::from_fn(move || {
            while bits == 0 {
                limb += 1;
                bits = *limbs.get(limb)?;
            }
            let reg = Reg((64 * limb as u32 + bits.trailing_zeros()) as u8);
            bits &= bits - 1;
            Some(reg)
        })
    }

    /// The same as visiting [`iter`](Self::iter), in a tighter loop.
    #[inline]
    pub(crate) fn for_each(self, mut visit: impl FnMut(Reg)) {
        self.filter(|reg| {
            visit(reg);
            true
        });
    }

    /// The members for which `keep` holds. It sees them lowest first.
    #[inline]
    pub(crate) fn filter(mut self, mut keep: impl FnMut(Reg) -> bool) -> RegSet {
        for (index, limb) in self.0.iter_mut().enumerate() {
            let (mut bits, mut kept) = (*limb, *limb);
            while bits != 0 {
                let bit = bits.trailing_zeros();
                bits &= bits - 1;
                if !keep(Reg((64 * index as u32 + bit) as u8)) {
                    kept &= !(1 << bit);
                }
            }
            *limb = kept;
        }
        self
    }

    /// Where `width` consecutive members start at a multiple of `align`, which must be 1, 2, 4, 8
    /// or 16.
    #[inline]
    pub fn bases(&self, width: usize, align: usize) -> RegSet {
        let multiples = RegSet([u64::MAX / ((1 << align) - 1); 4]);
        (0..width).fold(multiples, |bases, offset| bases & (*self >> offset))
    }

    /// The members that are also in `better`, or all if none is.
    #[inline]
    pub(crate) fn preferring(self, better: RegSet) -> RegSet {
        if (self & better).is_empty() { self } else { self & better }
    }

    /// Both halves of each member, as far as they have numbers.
    pub(crate) fn halves(self) -> RegSet {
        self.iter().fold(RegSet::EMPTY, |all, reg| {
            all | RegSet::range(2 * reg.index()..2 * reg.index() + 2)
        })
    }

    /// The members renumbered `distance` lower, as far as they then exist.
    #[inline]
    pub(crate) fn lowered_by(self, distance: isize) -> RegSet {
        let count = distance.unsigned_abs();
        if distance < 0 { self << count } else { self >> count }
    }
}

macro_rules! limbwise {
    ($($op:ident $method:ident |$a:ident, $b:ident| $result:expr;)*) => {$(
        impl $op for RegSet {
            type Output = RegSet;

            #[inline]
            fn $method(self, other: RegSet) -> RegSet {
                RegSet(std::array::from_fn(|limb| {
                    let ($a, $b) = (self.0[limb], other.0[limb]);
                    $result
                }))
            }
        }
    )*};
}

limbwise! {
    BitAnd bitand |a, b| a & b;
    BitOr bitor |a, b| a | b;
    Sub sub |a, b| a & !b;
}

impl BitAndAssign for RegSet {
    #[inline]
    fn bitand_assign(&mut self, other: RegSet) {
        *self = *self & other;
    }
}

impl BitOrAssign for RegSet {
    #[inline]
    fn bitor_assign(&mut self, other: RegSet) {
        *self = *self | other;
    }
}

impl Not for RegSet {
    type Output = RegSet;

    #[inline]
    fn not(self) -> RegSet {
        RegSet(self.0.map(|limb| !limb))
    }
}

impl RegSet {
    /// The limb at `index`; an index that wrapped below zero is as empty as one past the end.
    #[inline]
    fn limb(&self, index: usize) -> u128 {
        self.0.get(index).map_or(0, |&bits| bits.into())
    }
}

impl Shr<usize> for RegSet {
    type Output = RegSet;

    #[inline]
    fn shr(self, count: usize) -> RegSet {
        RegSet(std::array::from_fn(|limb| {
            let low = limb + count / 64;
            ((self.limb(low + 1) << 64 | self.limb(low)) >> (count % 64)) as u64
        }))
    }
}

impl Shl<usize> for RegSet {
    type Output = RegSet;

    #[inline]
    fn shl(self, count: usize) -> RegSet {
        RegSet(std::array::from_fn(|limb| {
            let high = limb.wrapping_sub(count / 64);
            let pair = self.limb(high) << 64 | self.limb(high.wrapping_sub(1));
            (pair << (count % 64) >> 64) as u64
        }))
    }
}

impl FromIterator<Reg> for RegSet {
    fn from_iter<I: IntoIterator<Item = Reg>>(regs: I) -> RegSet {
        let mut set = RegSet::EMPTY;
        regs.into_iter().for_each(|reg| set.insert(reg));
        set
    }
}

impl From<Vec<Reg>> for RegSet {
    fn from(regs: Vec<Reg>) -> RegSet {
        regs.into_iter().collect()
    }
}

impl From<RegSet> for Vec<Reg> {
    fn from(set: RegSet) -> Vec<Reg> {
        set.iter().collect()
    }
}

impl fmt::Debug for RegSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shifts_renumber_members_across_limbs() {
        let members = [0usize, 1, 63, 64, 130, 255];
        let set: RegSet = members.iter().map(|&n| Reg(n as u8)).collect();
        for count in 0..300 {
            let up = members.iter().filter_map(|n| u8::try_from(n + count).ok());
            let down = members.iter().filter_map(|n| n.checked_sub(count));
            assert_eq!(set << count, up.map(Reg).collect());
            assert_eq!(set >> count, down.map(|n| Reg(n as u8)).collect());
        }
    }

    #[test]
    fn a_vector_starts_aligned_and_bridges_no_gap() {
        let split_file = RegSet::range(0..6) | RegSet::range(61..68) | RegSet::range(254..300);
        assert_eq!(Vec::from(split_file.bases(4, 2)), [Reg(0), Reg(2), Reg(62), Reg(64)]);
        assert_eq!((split_file.len(), split_file.last()), (15, Some(Reg(255))));
    }
}
