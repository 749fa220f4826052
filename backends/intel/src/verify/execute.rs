//! What an instruction does to the bytes of a thread. The program and the code share this.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::storage::{ACCUMULATOR, FLAGS, Storage};
use super::{Lanes, first_lanes, members, mix};
use crate::brw::{Inst, Op, Operand, Place, Predicate, REGISTER_BYTES};

/// Who can rely on the bytes that an instruction writes.
#[derive(Clone, Copy)]
pub(super) enum Owner {
    Lane(usize),
    Thread,
}

/// What tells the two runs apart: the program's keeps a log, and the code's is held to it.
pub(super) trait Witness {
    type Mismatch;

    /// `inst` is about to read its operands.
    fn begin(&mut self, inst: &Inst) -> Result<(), Self::Mismatch>;

    /// Which of the 32 bytes from `at` count, out of those that are `read`.
    fn reliable(&mut self, at: usize, read: u32) -> u32;

    /// The hash of something that the instruction depends on.
    fn saw(&mut self, input: Input, hash: u64) -> Result<(), Self::Mismatch>;

    /// Whether all of `bytes` count.
    fn is_reliable(&self, _bytes: Range<usize>) -> bool {
        true
    }

    /// `bytes` have been written. They have no owner if they are undefined.
    fn wrote(&mut self, _bytes: Range<usize>, _owner: Option<Owner>) {}
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Input {
    /// The opcode with its modifiers, and the lanes that run it.
    Form,
    Source(usize),
    Flag,
    Accumulator,
    /// How many messages without a result came before.
    Memory,
}

pub(super) struct Thread<W> {
    pub storage: Storage,
    pub witness: W,
    stores: u64,
}

/// Whether all that it does is to carry bytes into a register, so that it needs no log.
pub(super) fn is_copy(inst: &Inst) -> bool {
    inst.is_raw_move() && inst.condition.is_none() && inst.dst.is_register()
}

/// Whether a lane of it can read any byte of the source with this index.
fn reads_across_lanes(op: Op, index: usize) -> bool {
    use Op::*;
    matches!(op, Send | Barrier | SchedulingFence)
        || index == 0
            && (matches!(op, DdxCoarse | DdxFine | DdyCoarse | DdyFine | PixelX | PixelY)
                || matches!(op, Broadcast | Shuffle | QuadSwizzle | ClusterBroadcast | MovIndirect))
}

/// How far from the start of `operand` each lane's element is, in bytes.
fn offsets(operand: &Operand) -> impl Fn(usize) -> usize {
    let (region, stride, size) = (operand.region, operand.region.stride(), operand.ty.bytes());
    move |lane| size * stride.map_or_else(|| region.element(lane), |it| lane * usize::from(it))
}

/// The lanes of `inst`, counted from its first, in the passes that the hardware makes over them.
/// A pass reads all that it needs, and then writes.
fn passes(inst: &Inst, lanes: Lanes) -> impl Iterator<Item = Lanes> + use<> {
    let is_split = inst.is_compressed() && !reads_across_lanes(inst.op, 0);
    let first = if is_split { first_lanes(inst.lanes / 2) } else { Lanes::MAX };
    [lanes & first, lanes & !first].into_iter().filter(|&pass| pass != 0)
}

fn owner(inst: &Inst, lane: usize) -> Owner {
    if inst.no_mask { Owner::Thread } else { Owner::Lane(usize::from(inst.group) + lane) }
}

impl<W: Witness> Thread<W> {
    pub fn new(storage: Storage, witness: W) -> Self {
        Self { storage, witness, stores: 0 }
    }

    /// The lanes that run `inst`, counted from its first.
    pub fn enabled(&self, inst: &Inst, active: Lanes) -> Lanes {
        let on = if inst.no_mask { Lanes::MAX } else { active.unbounded_shr(inst.group.into()) };
        let allowed = if inst.is_write_predicated() { self.predicate(inst) } else { Lanes::MAX };
        on & allowed & first_lanes(inst.lanes)
    }

    fn first_flag(inst: &Inst) -> u32 {
        u32::from(inst.flag) * 16 + u32::from(inst.group)
    }

    fn predicate(&self, inst: &Inst) -> Lanes {
        let flags = self.storage.load(FLAGS).unbounded_shr(Self::first_flag(inst)) as Lanes;
        if inst.predicate == Some(Predicate::Clear) { !flags } else { flags }
    }

    /// Compares the flags that a branch tests.
    pub fn test(&mut self, branch: &Inst, active: Lanes) -> Result<(), W::Mismatch> {
        self.witness.begin(branch)?;
        let tested = if branch.predicate.is_some() { self.predicate(branch) & active } else { 0 };
        self.witness.saw(Input::Flag, tested.into())
    }

    /// Runs an instruction that is not control flow.
    pub fn execute(&mut self, inst: &Inst, active: Lanes) -> Result<(), W::Mismatch> {
        let lanes = self.enabled(inst, active);
        if inst.op == Op::Undef {
            self.forget(&inst.dst);
        } else if is_copy(inst) {
            self.combine(inst, lanes, &inst.srcs[..1]);
        } else if lanes != 0 {
            self.witness.begin(inst)?;
            for pass in passes(inst, lanes) {
                let hash = self.read(inst, pass)?;
                self.write(inst, pass, hash);
            }
            self.stores += u64::from(inst.op == Op::Send && !inst.dst.is_register());
        }
        Ok(())
    }

    /// Makes the registers of `operand` undefined.
    pub fn forget(&mut self, operand: &Operand) {
        if let Some(at) = self.storage.address(operand).filter(|_| operand.is_register()) {
            self.witness.wrote(at..at + usize::from(operand.size), None);
        }
    }

    /// Overwrites the registers that `inst` would with no lane on, without reading any.
    pub fn scribble(&mut self, inst: &Inst, junk: u64) {
        if inst.no_mask && inst.dst.is_register() && inst.op != Op::Undef {
            self.write_result(inst, self.enabled(inst, 0), junk);
        }
    }

    /// Writes the exclusive or of `sources`, bit for bit. Of one source, that is a copy.
    pub fn combine(&mut self, inst: &Inst, lanes: Lanes, sources: &[Operand]) {
        let Some(dst) = self.storage.address(&inst.dst) else { return };
        let (size, dst_offset) = (inst.dst.ty.bytes(), offsets(&inst.dst));
        for pass in passes(inst, lanes) {
            let (mut values, mut undefined) = ([0; Lanes::BITS as usize], 0);
            for source in sources {
                let (start, offset) = (self.storage.address(source), offsets(source));
                for lane in members(pass) {
                    if let Some(at) = start.map(|start| start + offset(lane)) {
                        values[lane] ^= self.storage.load(at);
                        undefined |= Lanes::from(!self.witness.is_reliable(at..at + size)) << lane;
                    } else if let Place::Immediate(bits) = source.place {
                        values[lane] ^= bits;
                    }
                }
            }
            for lane in members(pass) {
                let at = dst + dst_offset(lane);
                self.storage.store(at, size, values[lane]);
                let owner = (undefined >> lane & 1 == 0).then(|| owner(inst, lane));
                self.witness.wrote(at..at + size, owner);
            }
        }
    }

    /// The hash of all that `lanes` of `inst` depend on.
    fn read(&mut self, inst: &Inst, lanes: Lanes) -> Result<u64, W::Mismatch> {
        let mut hasher = DefaultHasher::new();
        (inst.op, inst.saturate, inst.condition, inst.dst.ty, inst.group, lanes).hash(&mut hasher);
        let mut all = 0;
        let mut see = |witness: &mut W, input, hash| {
            all = mix(all, hash);
            witness.saw(input, hash)
        };
        see(&mut self.witness, Input::Form, hasher.finish())?;
        for (index, source) in inst.srcs.iter().enumerate() {
            let hash = self.source(source, (!reads_across_lanes(inst.op, index)).then_some(lanes));
            see(&mut self.witness, Input::Source(index), hash)?;
        }
        if inst.predicate.is_some() {
            let flags = self.predicate(inst) & lanes;
            see(&mut self.witness, Input::Flag, flags.into())?;
        }
        if matches!(inst.op, Op::Mac | Op::Mach) {
            let reliable = self.witness.reliable(ACCUMULATOR, u32::MAX);
            see(
                &mut self.witness,
                Input::Accumulator,
                self.storage.fold(0, ACCUMULATOR, reliable),
            )?;
        }
        if inst.op == Op::Send {
            see(&mut self.witness, Input::Memory, self.stores)?;
        }
        Ok(all)
    }

    /// The hash of the elements of `lanes`, or of every byte.
    fn source(&mut self, source: &Operand, lanes: Option<Lanes>) -> u64 {
        let modifiers =
            (source.ty as u64) << 2 | u64::from(source.negate) << 1 | u64::from(source.abs);
        let Some(start) = self.storage.address(source) else {
            let bits = if let Place::Immediate(bits) = source.place { bits } else { 0 };
            return mix(mix(modifiers, 0), bits);
        };
        let size = usize::from(source.size);
        let mut read: SmallVec<[u32; 8]> = smallvec![0; size.div_ceil(REGISTER_BYTES)];
        if let Some(lanes) = lanes {
            let (element, offset) = ((1 << source.ty.bytes()) - 1, offsets(source));
            for at in members(lanes).map(offset).filter(|&at| at < size) {
                read[at / REGISTER_BYTES] |= element << (at % REGISTER_BYTES);
            }
        } else {
            for (set, at) in read.iter_mut().zip((0..).step_by(REGISTER_BYTES)) {
                *set = first_lanes(REGISTER_BYTES.min(size - at) as u8);
            }
        }
        let chunks = read.into_iter().zip((start..).step_by(REGISTER_BYTES));
        chunks.fold(mix(modifiers, 0), |hash, (read, at)| {
            self.storage.fold(hash, at, self.witness.reliable(at, read))
        })
    }

    fn write(&mut self, inst: &Inst, lanes: Lanes, hash: u64) {
        if matches!(inst.op, Op::Mach | Op::Addc | Op::Subb) {
            for lane in members(lanes) {
                self.put(inst, ACCUMULATOR + 4 * lane, 4, lane, mix(!hash, lane as u64));
            }
        }
        self.write_result(inst, lanes, hash);
        if inst.writes_flag() || inst.op == Op::FsLoadLiveChannels {
            let written = u64::from(lanes).unbounded_shl(Self::first_flag(inst));
            self.storage.store(FLAGS, 8, self.storage.load(FLAGS) & !written | hash & written);
        }
    }

    fn write_result(&mut self, inst: &Inst, lanes: Lanes, hash: u64) {
        let size = usize::from(inst.dst.size);
        match self.storage.address(&inst.dst) {
            // A reply has a dword for each lane in turn, and then the next component.
            Some(start) if inst.op == Op::Send => {
                for dword in 0..size / 4 {
                    let lane = dword % usize::from(inst.lanes);
                    if lanes >> lane & 1 != 0 {
                        self.put(inst, start + 4 * dword, 4, lane, mix(hash, dword as u64));
                    }
                }
            }
            Some(start) => {
                let offset = offsets(&inst.dst);
                for lane in members(lanes).filter(|&lane| offset(lane) < size) {
                    let value = mix(hash, lane as u64);
                    self.put(inst, start + offset(lane), inst.dst.ty.bytes(), lane, value);
                }
            }
            None => {}
        }
    }

    #[inline]
    fn put(&mut self, inst: &Inst, at: usize, size: usize, lane: usize, value: u64) {
        self.storage.store(at, size, value);
        self.witness.wrote(at..at + size, Some(owner(inst, lane)));
    }
}
