//! The world outside the registers, for one run of one workgroup.

use super::memory::Memory;
use super::{Effects, Inputs, Kind, Origin, Place, Site, Space, Word};
use crate::ir::{Operand, Special};

/// The first uniform slot of Valhall's constant table.
pub const CONSTANT_TABLE_SLOT: u16 = 256;

/// Its words, two to a slot.
pub const CONSTANT_TABLE: [u32; 32] = [
    0x00000000, 0xffffffff, 0x7fffffff, 0xfafcfdfe, 0x01000000, 0x80002000, 0x70605030, 0xc0b0a090,
    0x03020100, 0x07060504, 0x0b0a0908, 0x0f0e0d0c, 0x13121110, 0x17161514, 0x1b1a1918, 0x1f1e1d1c,
    0x3f800000, 0x3dcccccd, 0x3ea2f983, 0x3f317218, 0x40490fdb, 0x00000000, 0x477fff00, 0x5c005bf8,
    0x2e660000, 0x34000000, 0x38000000, 0x3c000000, 0x40000000, 0x44000000, 0x48000000, 0x42480000,
];

/// Inputs, memory and the effects so far. One invocation at a time is the running one.
pub struct Environment<'a> {
    inputs: &'a Inputs,
    pushed: &'a [u64],
    invocation: usize,
    /// One for each space; thread-local memory, which is the last, has one for each invocation.
    memories: Vec<Memory>,
    writes: Vec<(Place, Word)>,
}

impl<'a> Environment<'a> {
    /// The start of a run, with invocation 0 running.
    pub fn new(inputs: &'a Inputs) -> Self {
        let memories = vec![Memory::default(); Space::ThreadLocal as usize + inputs.invocations()];
        Self { inputs, pushed: &[], invocation: 0, memories, writes: Vec::new() }
    }

    /// The same, with the first words of the uniform slots filled from these addresses among the
    /// uniform buffers.
    pub fn with_pushed(self, pushed: &'a [u64]) -> Self {
        Self { pushed, ..self }
    }

    pub(super) fn switch_to(&mut self, invocation: usize) {
        self.invocation = invocation;
    }

    /// The running invocation.
    pub fn invocation(&self) -> usize {
        self.invocation
    }

    /// The bits of an operand before any modifier. Undefined for `_`, `fau.y` and a variable.
    #[inline]
    pub fn operand<V>(&self, operand: &Operand<V>) -> Word {
        let slot_word = |origin, slot: u64, high: bool| {
            self.input(Site { origin, key: 2 * slot + u64::from(high), kind: Kind::Unknown })
        };
        match *operand {
            Operand::Constant(bits) => bits.into(),
            Operand::Uniform { slot, high } => match slot.checked_sub(CONSTANT_TABLE_SLOT) {
                Some(pair) => {
                    CONSTANT_TABLE.get(2 * usize::from(pair) + usize::from(high)).copied().into()
                }
                None => match self.pushed.get(2 * usize::from(slot) + usize::from(high)) {
                    Some(&address) => self.load(Space::Uniform, address, 4),
                    None => slot_word(Origin::Uniform, slot.into(), high).into(),
                },
            },
            Operand::Special { slot, high } => {
                let base = |space: Space| (space.base() >> if high { 32 } else { 0 }) as u32;
                Word::from(match slot {
                    // Each invocation is the first lane of its quad.
                    Special::Zero | Special::LaneId => 0,
                    Special::ThreadLocalPointer => base(Space::ThreadLocal),
                    Special::WorkgroupPointer => base(Space::Workgroup),
                    _ => slot_word(Origin::Special, slot as u64, high),
                })
            }
            Operand::Preload(reg) => self.inputs.preload(self.invocation, reg).into(),
            Operand::Variable(_) | Operand::Null | Operand::DontCare => Word::UNDEFINED,
        }
    }

    #[inline]
    pub(super) fn input(&self, site: Site) -> u32 {
        self.inputs.get(site)
    }

    fn memory_index(&self, space: Space) -> usize {
        space as usize + if space == Space::ThreadLocal { self.invocation } else { 0 }
    }

    /// Reads 1 to 4 bytes of memory, zero-extended.
    pub fn load(&self, space: Space, address: u64, bytes: usize) -> Word {
        self.memories[self.memory_index(space)].read(address, bytes, |key| match space {
            Space::ThreadLocal => Word::UNDEFINED,
            _ => {
                self.input(Site { origin: Origin::Memory(space), key, kind: Kind::Unknown }).into()
            }
        })
    }

    /// Writes the low 1 to 4 bytes of `word`. That is an effect unless the memory is thread-local.
    pub fn store(&mut self, space: Space, address: u64, bytes: usize, word: Word) {
        let index = self.memory_index(space);
        self.memories[index].write(address, bytes, word);
        if space != Space::ThreadLocal {
            let stored = word.bits().map(|bits| bits & u32::MAX >> (32 - 8 * bytes));
            self.record(Place::Memory { space, address, bytes: bytes as u8 }, stored.into());
        }
    }

    pub(super) fn record(&mut self, place: Place, word: Word) {
        self.writes.push((place, word));
    }

    /// What the run has done.
    pub fn into_effects(self) -> Effects {
        Effects::new(self.writes)
    }
}
