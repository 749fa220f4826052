//! Checks a finished schedule against Bifrost's rules and against the blocks it was made from.
//!
//! It shares with the scheduler only the facts about single instructions in `isa`. The scheduler
//! works backwards from a dependency graph and liveness; this reads the result forwards, as the
//! hardware would, and assumes nothing about how it was made.

mod clause;
mod hazards;
mod order;
#[cfg(test)]
mod tests;

use rabench_allocators::RegSet;
use rabench_backend::dataflow::checking::require;
use rabench_mali_ir::ir::{BlockId, Instruction, Registers};

use super::isa::{self, Version};
use super::schedule::Schedule;

/// A rule that a schedule breaks, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid schedule in {block}{}: {rule}", clause.map_or(String::new(), |n| format!(", clause {n}")))]
pub struct Violation {
    block: BlockId,
    clause: Option<usize>,
    rule: Rule,
}

impl Violation {
    fn new(block: usize, clause: Option<usize>, rule: Rule) -> Self {
        Violation { block: BlockId::new(block), clause, rule }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
enum Rule {
    #[error("each instruction of the block must be in exactly one slot")]
    EachOnce,
    #[error("accesses to a register must keep their order, unless both are reads")]
    RegisterOrder,
    #[error("messages must keep their order")]
    MessageOrder,
    #[error("nothing may move across a barrier, discard or branch")]
    Fence,

    #[error("an instruction must be in a slot that can hold it")]
    Unit,
    #[error("an instruction that is encoded as two, and no other, must fill its tuple")]
    BothSlots,
    #[error("operands must lie in r0 to r63")]
    RegisterRange,
    #[error("a staging source must be in registers, and where a staging result starts")]
    StagingSource,
    #[error("this source cannot be the result of the FMA slot beside it")]
    FmaPassthrough,
    #[error("this source cannot be a result of the tuple before")]
    PreviousPassthrough,
    #[error("a tuple reads three registers, or four if it is one instruction after a relay")]
    ReadPorts,
    #[error("a tuple's writes and the next tuple's reads share four ports")]
    SharedPorts,
    #[error("a clause's last tuple writes one register")]
    LastTupleWrites,
    #[error("a tuple writes back only its results, and always those of ATEST and BLEND")]
    WriteBack,
    #[error("a tuple reads one uniform slot or two constants")]
    Uniforms,
    #[error("a tuple's constants must be in one of its clause's pairs")]
    ConstantMissing,
    #[error("the first constant of a clause of five or eight tuples cannot be a branch offset")]
    OffsetPlace,

    #[error("a clause has one to eight tuples")]
    TupleCount,
    #[error("a clause has at most 13 tuples and constants")]
    ClauseSize,
    #[error("a clause has at most one message")]
    OneMessage,
    #[error("this instruction must be in its clause's last tuple")]
    ClauseLast,
    #[error("nothing later in the clause may touch a message's staging registers")]
    StagingTouched,
    #[error("a clause flushes denormals to zero for all of its instructions or none")]
    FlushMode,

    #[error("a result is read after its passthrough has gone, but was never written back")]
    LostResult,
    #[error("the message cannot signal this scoreboard slot")]
    Slot,
    #[error("the message lacks a wait that it always needs")]
    FixedWait,
    #[error("a register is touched while a message may have yet to write it")]
    ResultWait,
    #[error("a register is overwritten while a message may have yet to read it")]
    StagingBarrier,
    #[error("a memory access or varying load must wait for earlier ones")]
    SerialWait,
    #[error("the clause after a barrier must wait for it")]
    BarrierWait,
    #[error("on v6 the first clause cannot wait for slot 6 or 7")]
    FirstClauseWait,
}

/// Finds the first rule that `schedule` breaks, if any.
pub fn validate(schedule: &Schedule) -> Result<(), Violation> {
    let mut is_first = true;
    for (id, block) in schedule.blocks.iter().enumerate() {
        for (index, clause) in block.clauses.iter().enumerate() {
            let has_header = schedule.version == Version::V7 || !std::mem::take(&mut is_first);
            require(has_header || clause.waits & isa::PIXEL_SLOTS == 0, Rule::FirstClauseWait)
                .and_then(|()| clause::check(block, clause, schedule.stage))
                .map_err(|rule| Violation::new(id, Some(index), rule))?;
        }
        order::check(block, schedule.stage).map_err(|rule| Violation::new(id, None, rule))?;
    }
    hazards::check(schedule)
}

/// The registers that an instruction touches, by the way they travel.
#[derive(Clone, Copy, Default)]
struct Footprint {
    reads: RegSet,
    staging_reads: RegSet,
    results: RegSet,
    staging_results: RegSet,
}

impl Footprint {
    fn of(inst: &Instruction<Registers>) -> Self {
        let mut print = Footprint::default();
        for index in 0..inst.sources.len() {
            let staged = inst.is_staging_source(index);
            *(if staged { &mut print.staging_reads } else { &mut print.reads }) |=
                inst.source_registers(index);
        }
        for index in 0..inst.results.len() {
            let staged = isa::is_staging_result(inst.opcode, index);
            *(if staged { &mut print.staging_results } else { &mut print.results }) |=
                inst.result_registers(index);
        }
        print
    }

    fn sources(&self) -> RegSet {
        self.reads | self.staging_reads
    }

    fn destinations(&self) -> RegSet {
        self.results | self.staging_results
    }
}

fn disjoint(a: RegSet, b: RegSet) -> bool {
    (a & b).is_empty()
}
