//! Checks that a block's clauses hold its instructions in an order that means the same.

use rabench_allocators::RegSet;
use rabench_mali_ir::ir::Stage;

use super::{Footprint, Rule, require};
use crate::bifrost::isa;
use crate::bifrost::schedule::{ScheduledBlock, Slot};

/// When a slot runs, counted from 1 within its block. 0 is before them all.
type Time = u32;

/// Requires that all operands lie in the register file.
pub(super) fn check(block: &ScheduledBlock, stage: Stage) -> Result<(), Rule> {
    let (times, end) = times(block)?;
    // When the instructions so far, in the order of the input, run.
    let mut written = [0; isa::REGISTERS];
    let mut touched = [0; isa::REGISTERS];
    let (mut message, mut fence, mut anything) = (0, 0, 0);
    for (inst, &time) in block.input.instructions.iter().zip(&times) {
        let print = Footprint::of(inst);
        let clobbered = RegSet::range(0..isa::clobbered_registers(inst.opcode, stage));
        for reg in print.sources().iter() {
            require(written[reg.index()] < time, Rule::RegisterOrder)?;
            touched[reg.index()] = time.max(touched[reg.index()]);
        }
        for reg in (print.destinations() | clobbered).iter() {
            require(touched[reg.index()] <= time, Rule::RegisterOrder)?;
            (written[reg.index()], touched[reg.index()]) = (time, time);
        }
        if isa::is_message(inst.opcode) {
            require(message < time, Rule::MessageOrder)?;
            message = time;
        }
        require(fence < time, Rule::Fence)?;
        if isa::is_fence(inst.opcode) {
            require(anything < time && (time == end || !inst.opcode.is_branch()), Rule::Fence)?;
            fence = time;
        }
        anything = time.max(anything);
    }
    Ok(())
}

/// When each instruction of the input runs, and when the block's last slot does.
fn times(block: &ScheduledBlock) -> Result<(Vec<Time>, Time), Rule> {
    let mut times = vec![0; block.input.instructions.len()];
    let mut now = 0;
    let tuples = block.clauses.iter().flat_map(|clause| &clause.tuples);
    for slot in tuples.flat_map(|tuple| [tuple.fma, tuple.add]) {
        now += 1;
        if let Slot::Input(index) = slot {
            let unseen = times.get_mut(index as usize).filter(|time| **time == 0);
            *unseen.ok_or(Rule::EachOnce)? = now;
        }
    }
    require(!times.contains(&0), Rule::EachOnce)?;
    Ok((times, now))
}
