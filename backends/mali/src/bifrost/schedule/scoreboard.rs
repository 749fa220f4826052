//! Gives each clause its scoreboard slot, waits and staging barrier.
//!
//! Before: instructions are in clauses. After: on no path does a clause touch a register that a
//! message has yet to write, or overwrite one that a message has yet to read.
//!
//! As in Mesa 22.3, every message that has a choice signals slot 0, so one wait drains them all.

use rabench_backend::dataflow::{self, State};
use rabench_mali_ir::ir::{Instruction, Opcode, Registers, Stage};

use super::demands::{Demands, Mask};
use super::{Clause, Schedule, ScheduledBlock, Slot, Tuple};
use crate::bifrost::isa::{self, Version};

const SHARED_SLOT: u8 = 0;

/// What the messages in flight may still do.
#[derive(Clone, Copy, Default, PartialEq)]
struct Pending {
    reads: Mask,
    writes: Mask,
    /// Whether the last clause was a `BARRIER`, which holds up nothing until it is waited for.
    barrier: bool,
}

impl State for Pending {
    fn join(&mut self, other: &Pending) {
        self.reads |= other.reads;
        self.writes |= other.writes;
        self.barrier |= other.barrier;
    }
}

pub(super) fn assign(schedule: &mut Schedule, demands: &[Vec<Demands>]) {
    let stage = schedule.stage;
    let successors: Vec<_> = schedule.blocks.iter().map(|b| b.input.successors.clone()).collect();
    dataflow::forward(
        successors.len(),
        |block| successors[block].iter().map(|to| to.index()),
        |block, pending| run_block(&mut schedule.blocks[block], &demands[block], stage, pending),
    );
    // A clause's waits are encoded in the clause before it; only v7 has a place for the first's.
    let first_waits = schedule.clauses().next().map_or(0, |clause| clause.waits);
    if schedule.version == Version::V6 && first_waits & isa::PIXEL_SLOTS != 0 {
        let tuples = vec![Tuple { fma: Slot::Nop, ..Tuple::default() }];
        schedule.blocks[0].clauses.insert(0, Clause { tuples, ..Clause::default() });
    }
}

fn run_block(block: &mut ScheduledBlock, demands: &[Demands], stage: Stage, pending: &mut Pending) {
    for index in 0..block.clauses.len() {
        let message = block.message(&block.clauses[index]).cloned();
        run_clause(&mut block.clauses[index], message.as_ref(), demands, stage, pending);
    }
}

/// Makes `clause` wait for what it needs of `pending`, then adds its own `message` to that.
fn run_clause(
    clause: &mut Clause,
    message: Option<&Instruction<Registers>>,
    demands: &[Demands],
    stage: Stage,
    pending: &mut Pending,
) {
    let fixed_waits = message.map_or(0, |inst| isa::fixed_waits(inst, stage));
    let message = message.map_or(Opcode::Nop, |inst| inst.opcode);
    let (mut reads, mut writes) = (0, 0);
    let mut sent = Pending { barrier: message == Opcode::Barrier, ..Pending::default() };
    for slot in clause.tuples.iter().flat_map(|tuple| [tuple.fma, tuple.add]) {
        match slot {
            Slot::Input(index) => {
                let inst = &demands[index as usize];
                reads |= inst.all_reads();
                writes |= inst.all_writes();
                sent.reads |= inst.staging_reads;
                sent.writes |= inst.staging_results;
            }
            Slot::Relay(reg) => writes |= Demands::relay(reg).results,
            Slot::Empty | Slot::FirstHalf | Slot::Nop => {}
        }
    }

    let must_drain = (reads | writes) & pending.writes != 0 || isa::is_serialised(message);
    clause.slot = isa::fixed_slot(message).unwrap_or(SHARED_SLOT);
    clause.waits = fixed_waits
        | u8::from(must_drain) << SHARED_SLOT
        | u8::from(pending.barrier) << isa::COLOUR_SLOT;
    pending.barrier = false;
    if clause.waits & 1 << SHARED_SLOT != 0 {
        *pending = Pending::default();
    }
    clause.staging_barrier = writes & pending.reads != 0;
    if clause.staging_barrier {
        pending.reads = 0;
    }
    pending.join(&sent);
}
