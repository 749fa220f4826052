//! An amount of each kind of overhead.

use std::iter::Sum;
use std::ops::{AddAssign, Index};

use rabench_backend::listing::{Cost, Overhead};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Tally([usize; Overhead::ALL.len()]);

impl Tally {
    /// The kinds that it has some of.
    pub fn iter(self) -> impl Iterator<Item = (Overhead, usize)> {
        Overhead::ALL.into_iter().zip(self.0).filter(|&(_, count)| count > 0)
    }

    pub fn sum(self) -> usize {
        self.0.iter().sum()
    }

    pub fn waits(self) -> usize {
        self.iter().filter(|(overhead, _)| overhead.is_wait()).map(|(_, count)| count).sum()
    }

    pub fn excess_over(self, other: Self) -> Self {
        self.with(other, usize::saturating_sub)
    }

    pub fn min(self, other: Self) -> Self {
        self.with(other, usize::min)
    }

    /// Only the kinds that `other` has some of.
    pub fn among(self, other: Self) -> Self {
        self.with(other, |own, other| if other > 0 { own } else { 0 })
    }

    fn with(self, other: Self, combine: impl Fn(usize, usize) -> usize) -> Self {
        Self(std::array::from_fn(|kind| combine(self.0[kind], other.0[kind])))
    }
}

impl From<&Cost> for Tally {
    fn from(cost: &Cost) -> Self {
        let mut tally = Self::default();
        tally.0[cost.overhead as usize] = cost.count;
        tally
    }
}

impl Index<Overhead> for Tally {
    type Output = usize;

    fn index(&self, overhead: Overhead) -> &usize {
        &self.0[overhead as usize]
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        *self = self.with(other, |own, other| own + other);
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |all, tally| all.with(tally, |own, other| own + other))
    }
}
