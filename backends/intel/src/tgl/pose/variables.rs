//! One variable for each register of the payload and of each virtual register.

use std::ops::Range;

use crate::brw::{Inst, Op, Operand, Place, Program, REGISTER_BYTES, REGISTERS};

pub(super) struct Variables {
    /// The first variable of each virtual register. Those of the payload come before all.
    firsts: Vec<usize>,
    writers: Vec<Writers>,
}

/// What all the writes of a variable have in common.
#[derive(Clone, Copy, Default)]
struct Writers {
    /// A bit for each byte that any of them writes.
    bytes: u32,
    layout: Layout,
    /// The index of the first. The payload is written by none.
    first: Option<usize>,
}

/// Which lane each byte of a register belongs to.
#[derive(Clone, Copy, Default, PartialEq)]
enum Layout {
    #[default]
    Unwritten,
    /// Each lane has `pitch` bytes, and the register starts at byte `start` of the thread's lanes.
    Lanes { pitch: usize, start: isize },
    /// Some write has its mask off, or two disagree.
    Mixed,
}

impl Variables {
    pub fn new(program: &Program) -> Self {
        let mut count = REGISTERS;
        let next = |&size: &u8| {
            count += usize::from(size);
            count - usize::from(size)
        };
        let firsts = program.sizes.iter().map(next).collect();
        let mut writers =
            vec![
                Writers { bytes: u32::MAX, layout: Layout::Mixed, first: Some(usize::MAX) };
                REGISTERS
            ];
        writers.resize(count, Writers::default());
        let mut variables = Self { firsts, writers };
        for (index, inst) in program.insts().enumerate().filter(|(_, inst)| inst.op != Op::Undef) {
            for (position, variable) in variables.of(&inst.dst).enumerate() {
                let (all, own) = (&mut variables.writers[variable], layout(inst, position));
                all.bytes |= bytes_written(inst, position);
                all.first.get_or_insert(index);
                let agrees = all.layout == Layout::Unwritten || all.layout == own;
                all.layout = if agrees { own } else { Layout::Mixed };
            }
        }
        variables
    }

    pub fn count(&self) -> usize {
        self.writers.len()
    }

    /// Those that an operand touches.
    pub fn of(&self, operand: &Operand) -> Range<usize> {
        let Range { start, end } = operand.registers();
        match operand.place {
            Place::Virtual(number) => {
                self.firsts[number as usize] + start..self.firsts[number as usize] + end
            }
            _ => start..end,
        }
    }

    /// Whether a lane that runs `inst` has nothing left of what the register at `position` of its
    /// result held. Bytes that nothing ever writes hold nothing.
    pub fn is_replaced(&self, index: usize, inst: &Inst, position: usize) -> bool {
        let all = self.writers[self.of(&inst.dst).start + position];
        // Otherwise the lane may have bytes where this write spares another's. Mesa keeps none of
        // those from before the first write, even round a loop.
        let owns_its_bytes = inst.no_mask
            || inst.op == Op::Undef
            || all.layout != Layout::Mixed
            || all.first == Some(index);
        owns_its_bytes
            && !inst.is_write_predicated()
            && all.bytes & !bytes_written(inst, position) == 0
    }

    /// Like `g3`, `v7` or `v7+1`.
    pub fn name(&self, variable: usize) -> String {
        match self.firsts.partition_point(|&first| first <= variable).checked_sub(1) {
            None => format!("g{variable}"),
            Some(number) if self.firsts[number] == variable => format!("v{number}"),
            Some(number) => format!("v{number}+{}", variable - self.firsts[number]),
        }
    }
}

/// A bit for each byte that `inst` writes of the register at `position` of its result.
fn bytes_written(inst: &Inst, position: usize) -> u32 {
    let dst = &inst.dst;
    let base = (dst.registers().start + position) * REGISTER_BYTES;
    let mask = |bytes: Range<usize>| {
        let below = |byte: usize| (1u64 << byte.saturating_sub(base).min(REGISTER_BYTES)) - 1;
        (below(bytes.end) & !below(bytes.start)) as u32
    };
    if matches!(inst.op, Op::Send | Op::Undef) || dst.region.stride() == Some(1) {
        return mask(dst.bytes());
    }
    let elements = (0..inst.lanes.into()).map(|lane| dst.element(lane));
    elements.fold(0, |all, first| all | mask(first..first + dst.ty.bytes()))
}

fn layout(inst: &Inst, position: usize) -> Layout {
    let (dst, mut byte) = (&inst.dst, position * REGISTER_BYTES);
    let pitch = usize::from(dst.region.vertical) * dst.ty.bytes();
    if inst.op == Op::Send {
        // Each component of a reply starts again at the first lane.
        byte %= (usize::from(inst.lanes) * pitch).max(REGISTER_BYTES);
    }
    let skipped = usize::from(dst.offset) % REGISTER_BYTES / pitch.max(1) * pitch;
    let start = (usize::from(inst.group) * pitch + byte) as isize - skipped as isize;
    if inst.no_mask { Layout::Mixed } else { Layout::Lanes { pitch, start } }
}
