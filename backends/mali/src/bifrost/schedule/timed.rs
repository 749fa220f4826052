//! A schedule as `runtime` sees it: a step for each tuple.

use rabench_allocators::Kind;
use rabench_backend::runtime::{self, Signals, Step};
use rabench_mali_ir::backend::kind;

use super::{Clause, Schedule, ScheduledBlock};
use crate::bifrost::isa;

/// What a staging barrier waits for. The scoreboard's slots are the signals below it.
const STAGING: Signals = 1 << u8::BITS;

impl Schedule {
    pub fn timed(&self, weights: impl Iterator<Item = u64>) -> Vec<runtime::Block> {
        let blocks = self.blocks.iter().zip(weights).map(|(block, weight)| runtime::Block {
            weight,
            predecessors: block.input.predecessors.to_vec(),
            steps: block.clauses.iter().flat_map(|clause| steps(block, clause)).collect(),
        });
        blocks.collect()
    }
}

pub(super) fn steps<'a>(
    block: &'a ScheduledBlock,
    clause: &'a Clause,
) -> impl Iterator<Item = Step> + 'a {
    let mut waits = Signals::from(clause.waits) | if clause.staging_barrier { STAGING } else { 0 };
    clause.tuples.iter().map(move |tuple| {
        let add = block.instruction(tuple.add);
        let step = Step::new(add.as_deref().map_or(Kind::Arithmetic, kind));
        let is_message = add.is_some_and(|inst| isa::is_message(inst.opcode));
        let (done, read) = if is_message { (1 << clause.slot, STAGING) } else { (0, 0) };
        Step { waits: std::mem::take(&mut waits), done, read, ..step }
    })
}
