//! Judges whether a loop is small enough to unroll, by what is left once its copies are folded.
//!
//! An array that the counter indexes is a long chain of selects in the loop, and nothing after it.

use std::collections::BTreeSet;

use super::super::motion::{Motion, size};
use super::Region;
use crate::ir::{Instruction, Opcode, Operand, Program, Source, Value};

/// The most instructions once unrolled and folded. Mesa's limit is about the same.
const SIZE_LIMIT: usize = 1024;
/// The most before folding, which bounds the work.
const UNFOLDED_LIMIT: usize = 32 * SIZE_LIMIT;

pub(super) fn is_acceptable(program: &Program, region: &Region, repeats: usize) -> bool {
    let body = || region.blocks.iter().flat_map(|&block| &program[block].instructions);
    let unfolded = size(body()) * repeats;
    if unfolded <= SIZE_LIMIT || unfolded > UNFOLDED_LIMIT {
        return unfolded <= SIZE_LIMIT;
    }
    let constants = constant_in_each_copy(program, region);
    let stays = |inst: &&Instruction<Value>| {
        let deciding = match inst.opcode {
            Opcode::MuxI32 => &inst.sources[2..],
            Opcode::CselI32 | Opcode::CselS32 | Opcode::CselU32 => &inst.sources[..2],
            _ => &inst.sources[..],
        };
        Motion::of(inst) != Motion::Arithmetic || !are_constant(deciding, &constants)
    };
    size(body().filter(stays)) * repeats <= SIZE_LIMIT
}

/// The counters, and the arithmetic on them alone: the largest set of the header's phis and the
/// loop's arithmetic that reads nothing else but constants.
fn constant_in_each_copy(program: &Program, region: &Region) -> BTreeSet<Value> {
    let body = region.blocks.iter().flat_map(|&block| &program[block].instructions);
    let arithmetic = body.filter(|inst| Motion::of(inst) == Motion::Arithmetic);
    let mut candidates: Vec<_> = program[region.header].phis().iter().chain(arithmetic).collect();
    let mut constants: BTreeSet<_> =
        candidates.iter().flat_map(|inst| &inst.results).copied().collect();
    loop {
        let before = candidates.len();
        candidates.retain(|inst| {
            let is_constant = are_constant(&inst.sources, &constants);
            for result in inst.results.iter().filter(|_| !is_constant) {
                constants.remove(result);
            }
            is_constant
        });
        if candidates.len() == before {
            return constants;
        }
    }
}

fn are_constant(sources: &[Source<Value>], constants: &BTreeSet<Value>) -> bool {
    sources.iter().all(|source| match source.operand {
        Operand::Constant(_) | Operand::Null => true,
        Operand::Variable(value) => constants.contains(&value),
        _ => false,
    })
}
