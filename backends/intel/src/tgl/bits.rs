//! A set of small numbers.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Bits(Vec<u64>);

impl Bits {
    pub fn contains(&self, index: usize) -> bool {
        self.0.get(index / 64).is_some_and(|word| word >> (index % 64) & 1 == 1)
    }

    pub fn set(&mut self, index: usize, is_member: bool) {
        if is_member != self.contains(index) {
            self.0.resize(self.0.len().max(index / 64 + 1), 0);
            self.0[index / 64] ^= 1 << (index % 64);
        }
    }

    /// Removes `index`, and tells whether it was there.
    pub fn take(&mut self, index: usize) -> bool {
        let was_member = self.contains(index);
        self.set(index, false);
        was_member
    }

    /// Adds all of `other`, and tells whether any of it was new.
    pub fn absorb(&mut self, other: &Self) -> bool {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        let words = self.0.iter_mut().zip(&other.0);
        words.fold(false, |grew, (own, &other)| {
            grew | (std::mem::replace(own, *own | other) != *own)
        })
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }
}
