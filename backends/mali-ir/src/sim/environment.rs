//! The world outside the registers, for one run of one workgroup.

use super::device::Device;
use super::memory::Memory;
use super::warp::is_meeting;
use super::{Effects, Inputs, Kind, Order, Origin, Pause, Place, Site, Space, Word};
use crate::ir::{BlockId, Buffer, CONSTANT_TABLE_SLOT, Instruction, Interface, Operand, Special};

/// The words of Valhall's constant table, two to a slot.
pub const CONSTANT_TABLE: [u32; 32] = [
    0x00000000, 0xffffffff, 0x7fffffff, 0xfafcfdfe, 0x01000000, 0x80002000, 0x70605030, 0xc0b0a090,
    0x03020100, 0x07060504, 0x0b0a0908, 0x0f0e0d0c, 0x13121110, 0x17161514, 0x1b1a1918, 0x1f1e1d1c,
    0x3f800000, 0x3dcccccd, 0x3ea2f983, 0x3f317218, 0x40490fdb, 0x00000000, 0x477fff00, 0x5c005bf8,
    0x2e660000, 0x34000000, 0x38000000, 0x3c000000, 0x40000000, 0x44000000, 0x48000000, 0x42480000,
];

#[derive(Clone, Copy, Default)]
struct Lane {
    /// Whether it was discarded, and goes on without effects.
    is_helper: bool,
    /// Whether it has paused before the instruction that it is about to run.
    has_waited: bool,
}

/// Inputs, memory and the effects so far. One invocation at a time is the running one.
pub struct Environment<'a> {
    inputs: &'a Inputs,
    pushed: &'a [u64],
    tables: &'a [u32],
    invocation: usize,
    /// Present if lanes run together.
    order: Option<Order>,
    /// By lane of the running warp: if it runs now, the first source of its instruction.
    pub(super) offers: Vec<Option<Word>>,
    /// By invocation, where lanes run together.
    lanes: Vec<Lane>,
    /// One for each space; thread-local memory, which is the last, has one for each invocation.
    memories: Vec<Memory>,
    writes: Vec<(Place, Word)>,
}

impl<'a> Environment<'a> {
    /// The start of a run, with invocation 0 running.
    pub fn new(inputs: &'a Inputs) -> Self {
        let memories = vec![Memory::default(); Space::ThreadLocal as usize + inputs.invocations()];
        let (offers, lanes, writes) = Default::default();
        Self {
            inputs,
            pushed: &[],
            tables: &[],
            invocation: 0,
            order: None,
            offers,
            lanes,
            memories,
            writes,
        }
    }

    /// The start of a run of a whole program. `order` is asked for if its lanes run together.
    pub(super) fn launch(
        inputs: &'a Inputs,
        interface: Option<&'a Interface>,
        order: impl FnOnce() -> Order,
    ) -> Self {
        let (pushed, tables) = interface.map_or((&[][..], &[][..]), |it| (&it.pushed, &it.tables));
        let order = inputs.warp_size().map(|_| order());
        let lanes = vec![Lane::default(); inputs.warp_size().map_or(0, |_| inputs.invocations())];
        Self { pushed, tables, order, lanes, ..Self::new(inputs) }
    }

    pub(super) fn device(&self) -> Option<&'a dyn Device> {
        self.inputs.device()
    }

    pub(super) fn warp_size(&self) -> usize {
        self.inputs.warp_size().unwrap_or(1)
    }

    /// The running invocation's place in its warp.
    pub(super) fn lane(&self) -> usize {
        self.invocation % self.warp_size()
    }

    pub(super) fn has_warps(&self) -> bool {
        self.order.is_some()
    }

    pub(super) fn is_helper(&self, invocation: usize) -> bool {
        self.lanes.get(invocation).is_some_and(|lane| lane.is_helper)
    }

    /// Notes a discard, and says whether the invocation goes on as a helper.
    pub(super) fn discard(&mut self) -> bool {
        self.record(Place::Discard(self.invocation), 1.into());
        self.lanes.get_mut(self.invocation).map(|lane| lane.is_helper = true).is_some()
    }

    /// The pause that must come before `inst`, unless it has been taken. `read` gives the first word
    /// of a variable.
    #[inline]
    pub fn pause_before<V: Copy>(
        &mut self,
        block: BlockId,
        inst: &Instruction<V>,
        read: impl FnOnce(V) -> Word,
    ) -> Option<Pause> {
        let progress = self.order.as_ref().filter(|_| is_meeting(inst))?.within(block);
        let lane = &mut self.lanes[self.invocation];
        lane.has_waited = !lane.has_waited;
        lane.has_waited.then(|| {
            let first = &inst.sources[0];
            Pause::Lanes(
                progress,
                first.variable().map_or_else(|| self.operand(&first.operand), read),
            )
        })
    }

    /// The pause that must follow an edge.
    #[inline]
    pub fn pause_after(&self, from: BlockId, to: BlockId) -> Option<Pause> {
        Some(Pause::Lanes(self.order.as_ref()?.on_edge(from, to)?, Word::UNDEFINED))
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
                    Special::Zero => 0,
                    Special::LaneId => self.lane() as u32,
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
        self.inputs.in_lane(site, self.lane())
    }

    fn memory_index(&self, space: Space) -> usize {
        space as usize + if space == Space::ThreadLocal { self.invocation } else { 0 }
    }

    /// Reads 1 to 4 bytes of memory, zero-extended.
    pub fn load(&self, space: Space, address: u64, bytes: usize) -> Word {
        self.memories[self.memory_index(space)].read(address, bytes, |key| match space {
            Space::ThreadLocal => Word::UNDEFINED,
            Space::Uniform if key >> 32 == u64::from(Buffer::TABLES) && !self.tables.is_empty() => {
                self.tables.get(key as u32 as usize / 4).copied().into()
            }
            _ => {
                self.input(Site { origin: Origin::Memory(space), key, kind: Kind::Unknown }).into()
            }
        })
    }

    /// Writes the low 1 to 4 bytes of `word`. That is an effect unless the memory is thread-local.
    pub fn store(&mut self, space: Space, address: u64, bytes: usize, word: Word) {
        if space != Space::ThreadLocal && self.is_helper(self.invocation) {
            return;
        }
        let index = self.memory_index(space);
        self.memories[index].write(address, bytes, word);
        if space != Space::ThreadLocal {
            let stored = word.bits().map(|bits| bits & u32::MAX >> (32 - 8 * bytes));
            self.record(Place::Memory { space, address, bytes: bytes as u8 }, stored.into());
        }
    }

    pub(super) fn record(&mut self, place: Place, word: Word) {
        if !self.is_helper(self.invocation) {
            self.writes.push((place, word));
        }
    }

    /// What the run has done.
    pub fn into_effects(self) -> Effects {
        Effects::new(self.writes)
    }
}
