//! Drops the instructions that recomputation has left without a reader.
//!
//! An allocator that recomputes a result for every read has in effect moved its instruction. The
//! contract has no way to say so, and the first run is still in the code.

use std::collections::BTreeSet;

use rabench_allocators::RegSet;
use rabench_backend::dataflow;

use crate::ir::{Block, Instruction, Registers};

/// A block, and an index in it.
pub(super) type Place = (usize, usize);

/// Of the instructions at `places`, drops those whose results are dead, and returns where they were.
pub(super) fn drop_if_dead(blocks: &mut [Block<Registers>], places: &[Place]) -> BTreeSet<Place> {
    debug_assert!(places.is_sorted());
    let step = |live: &mut RegSet, inst: &Instruction<Registers>| {
        *live = (*live - inst.registers_written()) | inst.registers_read();
    };
    let live_out = dataflow::backward(
        blocks.len(),
        |block| blocks[block].predecessors.iter().map(|from| from.index()),
        |block, live| blocks[block].instructions.iter().rev().for_each(|inst| step(live, inst)),
    );
    let mut dropped = BTreeSet::new();
    for of_block in places.chunk_by(|a, b| a.0 == b.0) {
        let block = of_block[0].0;
        let (mut live, mut kept) = (live_out[block], Vec::new());
        for (index, inst) in blocks[block].instructions.drain(..).enumerate().rev() {
            let is_dead = (inst.registers_written() & live).is_empty();
            if is_dead && of_block.binary_search(&(block, index)).is_ok() {
                dropped.insert((block, index));
            } else {
                step(&mut live, &inst);
                kept.push(inst);
            }
        }
        blocks[block].instructions.extend(kept.into_iter().rev());
    }
    dropped
}
