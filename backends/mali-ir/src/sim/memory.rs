//! Sparse byte memory.

use std::collections::BTreeMap;

use super::Word;

/// An address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Space {
    /// Storage buffers, images, and the buffers that a vertex shader fills.
    Global,
    /// Uniform buffers. The upper word of an address is the buffer's index.
    Uniform,
    /// What a workgroup shares.
    Workgroup,
    /// An invocation's own. It is undefined until it is written.
    ThreadLocal,
}

impl Space {
    pub(super) fn name(self) -> &'static str {
        match self {
            Space::Global => "global",
            Space::Uniform => "uniform",
            Space::Workgroup => "workgroup",
            Space::ThreadLocal => "thread-local",
        }
    }

    /// The global address at which the first 4 GiB of this space can also be reached, if not zero.
    pub(super) fn base(self) -> u64 {
        match self {
            Space::Global | Space::Uniform => 0,
            Space::Workgroup => 0x7f57_4c53 << 32,
            Space::ThreadLocal => 0x7f54_4c53 << 32,
        }
    }

    /// Where a global address leads.
    pub(super) fn resolve(address: u64) -> (Space, u64) {
        let mut windows = [Space::Workgroup, Space::ThreadLocal].into_iter();
        let space =
            windows.find(|space| space.base() >> 32 == address >> 32).unwrap_or(Space::Global);
        (space, address - space.base())
    }
}

/// The written bytes of one space.
#[derive(Clone, Debug, Default)]
pub(super) struct Memory {
    /// By the address of the aligned word.
    stored: BTreeMap<u64, StoredWord>,
}

#[derive(Clone, Copy, Debug, Default)]
struct StoredWord {
    bits: u32,
    /// Which of `bits` were written.
    written: u32,
    /// Which of those are undefined.
    undefined: u32,
}

/// The aligned words that `bytes` bytes from `address` on fall in: the address of each, and which
/// of its bits are meant.
fn cover(address: u64, bytes: usize) -> impl Iterator<Item = (u64, u32)> {
    let mask = ((1u64 << (8 * bytes)) - 1) << (address % 4 * 8);
    let first = address & !3;
    [(first, mask as u32), (first.wrapping_add(4), (mask >> 32) as u32)]
        .into_iter()
        .filter(|&(_, mask)| mask != 0)
}

impl Memory {
    /// Reads 1 to 4 bytes, zero-extended. `initial` gives an aligned word before any write.
    pub fn read(&self, address: u64, bytes: usize, initial: impl Fn(u64) -> Word) -> Word {
        let mut window = 0;
        for (index, (at, mask)) in cover(address, bytes).enumerate() {
            let entry = self.stored.get(&at).copied().unwrap_or_default();
            let unwritten = if mask & !entry.written == 0 { Some(0) } else { initial(at).bits() };
            let Some(unwritten) = unwritten.filter(|_| mask & entry.undefined == 0) else {
                return Word::UNDEFINED;
            };
            window |= u64::from((entry.bits | unwritten & !entry.written) & mask) << (32 * index);
        }
        ((window >> (address % 4 * 8)) as u32).into()
    }

    /// Writes the low 1 to 4 bytes of `word`.
    pub fn write(&mut self, address: u64, bytes: usize, word: Word) {
        let window = u64::from(word.bits().unwrap_or(0)) << (address % 4 * 8);
        for (index, (at, mask)) in cover(address, bytes).enumerate() {
            let entry = self.stored.entry(at).or_default();
            entry.bits = entry.bits & !mask | (window >> (32 * index)) as u32 & mask;
            entry.written |= mask;
            entry.undefined = entry.undefined & !mask | word.bits().map_or(mask, |_| 0);
        }
    }
}
