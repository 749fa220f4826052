//! What must come before what in a run of instructions.

use smallvec::SmallVec;

use super::motion::Motion;
use crate::ir::{Instruction, Value};

/// For each of `instructions`, the earlier ones that it must follow. None of them is pinned.
///
/// `writers` is scratch space by value, empty before and after.
pub(super) fn predecessors(
    instructions: &[Instruction<Value>],
    writers: &mut [Option<u32>],
) -> Vec<SmallVec<[u32; 4]>> {
    let (mut last_write, mut reads_since) = (None, Vec::new());
    let mut lists = Vec::with_capacity(instructions.len());
    for (index, inst) in (0..).zip(instructions) {
        let mut before: SmallVec<_> =
            inst.variables_read().filter_map(|value| writers[value.index()]).collect();
        match Motion::of(inst) {
            Motion::Reads => {
                before.extend(last_write);
                reads_since.push(index);
            }
            Motion::Writes => {
                before.extend(last_write.replace(index).into_iter().chain(reads_since.drain(..)))
            }
            _ => {}
        }
        inst.results.iter().for_each(|result| writers[result.index()] = Some(index));
        lists.push(before);
    }
    instructions
        .iter()
        .flat_map(|inst| &inst.results)
        .for_each(|result| writers[result.index()] = None);
    lists
}
