//! What must come before what in a run of instructions.

use smallvec::SmallVec;

use super::motion::Motion;
use crate::ir::{Instruction, Value};

/// For each of `instructions`, the earlier ones that it must follow. Pinning is up to the caller.
///
/// `writers` is scratch space by value, empty before and after.
pub fn predecessors(
    instructions: &[Instruction<Value>],
    writers: &mut [Option<u32>],
) -> Vec<SmallVec<[u32; 4]>> {
    let mut memory = MemoryOrder::default();
    let mut lists = Vec::with_capacity(instructions.len());
    for (index, inst) in (0..).zip(instructions) {
        let mut before: SmallVec<_> =
            inst.variables_read().filter_map(|value| writers[value.index()]).collect();
        memory.add(index, Motion::of(inst), &mut before);
        inst.results.iter().for_each(|result| writers[result.index()] = Some(index));
        lists.push(before);
    }
    instructions
        .iter()
        .flat_map(|inst| &inst.results)
        .for_each(|result| writers[result.index()] = None);
    lists
}

/// The order that memory and effects impose on a run of instructions.
#[derive(Default)]
pub struct MemoryOrder {
    last_write: Option<u32>,
    reads_since: Vec<u32>,
}

impl MemoryOrder {
    /// Takes the next instruction, and adds the ones that it must follow to `before`.
    pub fn add(&mut self, index: u32, motion: Motion, before: &mut impl Extend<u32>) {
        match motion {
            Motion::Reads => {
                before.extend(self.last_write);
                self.reads_since.push(index);
            }
            Motion::Writes => {
                before.extend(self.last_write.replace(index));
                before.extend(self.reads_since.drain(..));
            }
            _ => {}
        }
    }
}
