//! Drops the instructions that recomputation has left without a reader.
//!
//! An allocator that recomputes a result for every read has in effect moved its instruction. The
//! contract has no way to say so, and the first run is still in the code.

use rabench_allocators::RegSet;
use rabench_backend::dataflow;

use crate::ir::{Block, Instruction, Registers};

/// Of the instructions at `places`, each a block and an index in it, drops those whose results are dead.
pub(super) fn drop_if_dead(blocks: &mut [Block<Registers>], places: &[(usize, usize)]) {
    debug_assert!(places.is_sorted());
    let step = |live: &mut RegSet, inst: &Instruction<Registers>| {
        *live = (*live - inst.registers_written()) | inst.registers_read();
    };
    let live_out = dataflow::backward(
        blocks.len(),
        |block| blocks[block].predecessors.iter().map(|from| from.index()),
        |block, live| blocks[block].instructions.iter().rev().for_each(|inst| step(live, inst)),
    );
    for of_block in places.chunk_by(|a, b| a.0 == b.0) {
        let block = of_block[0].0;
        let (mut live, mut kept) = (live_out[block], Vec::new());
        for (index, inst) in blocks[block].instructions.drain(..).enumerate().rev() {
            let is_dead = (inst.registers_written() & live).is_empty();
            if !(is_dead && of_block.binary_search(&(block, index)).is_ok()) {
                step(&mut live, &inst);
                kept.push(inst);
            }
        }
        blocks[block].instructions.extend(kept.into_iter().rev());
    }
}
