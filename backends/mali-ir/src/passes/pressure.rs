//! Reorders each block to lower its register pressure.
//!
//! Before and after: the program is valid, and it computes the same. Going backwards, the scheduler
//! takes the ready instruction that adds the fewest live words, and of those the latest. Greed can
//! lose, so a block keeps its old order unless the new one has a lower peak.

use std::collections::BTreeSet;

use super::dependencies::predecessors;
use super::motion::Motion;
use crate::ir::{BlockId, Instruction, Loops, Opcode, Program, Value};

/// How many of the latest ready instructions are compared, which keeps the time linear.
const WINDOW: usize = 48;

pub fn schedule_for_pressure(program: &mut Program) {
    let needed_until = last_blocks_needing(program);
    let mut live = Live { marks: vec![0; program.value_count()], mark: 0, needed_until, block: 0 };
    let mut writers = vec![None; program.value_count()];
    for id in program.block_ids() {
        let block = &program[id];
        let end = block.len_before_branch();
        let pinned =
            block.instructions[..end].iter().rposition(|inst| Motion::of(inst) == Motion::Pinned);
        let start = pinned.map_or(0, |last| last + 1);
        let movable = &block.instructions[start..end];
        if movable.len() < 3 {
            continue;
        }
        live.start(program, id);
        let order = greedy_order(program, movable, &mut live, &mut writers);
        let mut peak = |order: &mut dyn Iterator<Item = usize>| {
            live.start(program, id);
            let pressures = order.scan(0, |pressure, index| {
                *pressure += live.step(program, &movable[index]);
                Some(*pressure)
            });
            pressures.max()
        };
        if peak(&mut order.iter().copied()) < peak(&mut (0..movable.len()).rev()) {
            let reordered: Vec<_> =
                order.iter().rev().map(|&index| movable[index].clone()).collect();
            program[id].instructions.splice(start..end, reordered);
        }
    }
}

/// Indices into `instructions`, last first.
fn greedy_order(
    program: &Program,
    instructions: &[Instruction<Value>],
    live: &mut Live,
    writers: &mut [Option<u32>],
) -> Vec<usize> {
    let before = predecessors(instructions, writers);
    let mut followers = vec![0u32; instructions.len()];
    before.iter().flatten().for_each(|&earlier| followers[earlier as usize] += 1);
    let mut ready: BTreeSet<_> =
        (0..instructions.len()).filter(|&index| followers[index] == 0).collect();
    let mut order = Vec::with_capacity(instructions.len());
    while let Some(&next) = ready
        .iter()
        .rev()
        .take(WINDOW)
        .min_by_key(|&&index| live.growth(program, &instructions[index]))
    {
        ready.remove(&next);
        live.step(program, &instructions[next]);
        order.push(next);
        for &earlier in &before[next] {
            followers[earlier as usize] -= 1;
            if followers[earlier as usize] == 0 {
                ready.insert(earlier as usize);
            }
        }
    }
    order
}

/// The values that are live at one point of a backward walk through a block.
struct Live {
    /// A value has been read later in the block if its mark is the current one.
    marks: Vec<u32>,
    mark: u32,
    needed_until: Vec<usize>,
    block: usize,
}

impl Live {
    fn start(&mut self, program: &Program, block: BlockId) {
        (self.mark, self.block) = (self.mark + 1, block.index());
        program[block].branch().into_iter().for_each(|branch| _ = self.step(program, branch));
    }

    fn contains(&self, value: Value) -> bool {
        self.marks[value.index()] == self.mark || self.needed_until[value.index()] > self.block
    }

    /// How many more words are live before `inst` than after it.
    fn growth(&self, program: &Program, inst: &Instruction<Value>) -> isize {
        let is_new = |&(index, value): &(usize, Value)| {
            !self.contains(value) && !inst.variables_read().take(index).any(|other| other == value)
        };
        let born =
            inst.variables_read().enumerate().filter(is_new).map(|(_, value)| program.width(value));
        let ended = inst
            .results
            .iter()
            .filter(|&&result| self.contains(result))
            .map(|&result| program.width(result));
        born.sum::<usize>() as isize - ended.sum::<usize>() as isize
    }

    fn step(&mut self, program: &Program, inst: &Instruction<Value>) -> isize {
        let growth = self.growth(program, inst);
        inst.variables_read().for_each(|value| self.marks[value.index()] = self.mark);
        growth
    }
}

/// By value: a block number above those that it outlives. This estimate of liveness looks only at
/// the layout, and at whether a read is in a loop that the definition is outside of.
fn last_blocks_needing(program: &Program) -> Vec<usize> {
    let loops = Loops::new(&program.blocks);
    let (mut depths, mut until) = (vec![0; program.value_count()], vec![0; program.value_count()]);
    for id in program.block_ids() {
        for inst in &program[id].instructions {
            inst.results.iter().for_each(|result| depths[result.index()] = loops.depth(id));
            for (index, source) in inst.sources.iter().enumerate() {
                let Some(value) = source.variable() else { continue };
                let needed = match inst.opcode {
                    Opcode::Phi => program[id].predecessors[index].index() + 1,
                    _ => id.index() + usize::from(loops.depth(id) > depths[value.index()]),
                };
                until[value.index()] = until[value.index()].max(needed);
            }
        }
    }
    until
}
