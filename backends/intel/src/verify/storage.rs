//! The bytes of a thread: its register file, its other registers, and any virtual ones.

use super::mix;
use crate::brw::{Operand, Place, REGISTER_BYTES, REGISTERS};

/// Each kind of special register gets room for any operand, so that none reaches the next.
const ROOM: usize = 1 << 11;
pub(super) const FLAGS: usize = REGISTERS * REGISTER_BYTES;
pub(super) const ACCUMULATOR: usize = FLAGS + ROOM;
const ADDRESS: usize = ACCUMULATOR + ROOM;
const ARCH: usize = ADDRESS + ROOM;
pub(super) const VIRTUAL: usize = ARCH + ROOM;

/// For each byte of a set of eight, all the bits of that byte.
const BYTE_MASKS: [u64; 256] = {
    let (mut masks, mut set) = ([0; 256], 1);
    while set < 256 {
        masks[set] = masks[set & (set - 1)] | 0xff << (8 * set.trailing_zeros());
        set += 1;
    }
    masks
};

pub(super) struct Storage {
    pub bytes: Vec<u8>,
    /// Where each virtual register starts.
    starts: Vec<usize>,
}

impl Storage {
    /// All but the virtual registers start with bytes that `seed` decides.
    pub fn new(sizes: &[u8], seed: u64) -> Self {
        let (mut starts, mut end) = (Vec::with_capacity(sizes.len()), VIRTUAL);
        for &size in sizes {
            starts.push(end);
            end += usize::from(size) * REGISTER_BYTES;
        }
        // Bytes are loaded a register at a time, from any offset.
        let mut storage = Self { bytes: vec![0; end + REGISTER_BYTES], starts };
        (0..VIRTUAL).step_by(8).for_each(|at| storage.store(at, 8, mix(seed, at as u64)));
        storage
    }

    /// Its first byte, if it has any.
    pub fn address(&self, operand: &Operand) -> Option<usize> {
        let offset = usize::from(operand.offset);
        let special = |base, skipped: usize| {
            (skipped + operand.bytes().end <= ROOM).then_some(base + skipped + offset)
        };
        match operand.place {
            Place::Absent | Place::Null | Place::Immediate(_) => None,
            Place::Grf => Some(offset),
            Place::Virtual(number) => Some(self.starts[number as usize] + offset),
            Place::Flag(number) => special(FLAGS, 4 * usize::from(number)),
            Place::Accumulator(number) => {
                special(ACCUMULATOR, REGISTER_BYTES * usize::from(number))
            }
            Place::Address(_) => special(ADDRESS, 0),
            Place::Arch(_) => special(ARCH, 0),
        }
    }

    #[inline]
    pub fn load(&self, at: usize) -> u64 {
        u64::from_le_bytes(*self.bytes[at..].first_chunk().expect("the storage is padded"))
    }

    /// Stores the lowest `size` bytes of `value`.
    #[inline]
    pub fn store(&mut self, at: usize, size: usize, value: u64) {
        let mask = BYTE_MASKS[(1 << size) - 1];
        let merged = self.load(at) & !mask | value & mask;
        self.bytes[at..at + 8].copy_from_slice(&merged.to_le_bytes());
    }

    /// Folds into `hash` those of the 32 bytes from `at` that are in `set`.
    pub fn fold(&self, mut hash: u64, at: usize, set: u32) -> u64 {
        for (index, eight) in set.to_le_bytes().into_iter().enumerate() {
            if eight != 0 {
                hash = mix(hash, self.load(at + 8 * index) & BYTE_MASKS[usize::from(eight)]);
            }
        }
        hash
    }
}
