//! Moves loads of uniforms, attributes and varyings down to just before their first use.
//!
//! Before and after: the program is valid, and it computes the same. A load moves to the nearest
//! block that dominates its uses, but never into a loop. The splits of its result move with it.

use super::motion::Motion;
use crate::ir::{BlockId, Dominators, Instruction, Loops, Opcode, Program, Value};

/// A load and its splits.
struct Load {
    instructions: Vec<Instruction<Value>>,
    origin: BlockId,
    /// The nearest block that dominates the uses seen so far.
    destination: Option<BlockId>,
}

pub fn sink_loads(program: &mut Program) {
    let (dominators, loops) = (Dominators::new(&program.blocks), Loops::new(&program.blocks));
    let (mut loads, load_of) = take_loads(program, &dominators);
    for id in program.block_ids().filter(|&id| dominators.is_reachable(id)) {
        for inst in &program[id].instructions {
            for (index, source) in inst.sources.iter().enumerate() {
                let Some(load) = source.variable().and_then(|value| load_of[value.index()]) else {
                    continue;
                };
                let read_in =
                    if inst.opcode == Opcode::Phi { program[id].predecessors[index] } else { id };
                let mut common = loads[load].destination.unwrap_or(read_in);
                while !dominators.dominates(common, read_in) && common != loads[load].origin {
                    common = dominators.immediate(common).unwrap_or(loads[load].origin);
                }
                loads[load].destination = Some(common);
            }
        }
    }

    let mut arriving = vec![Vec::new(); program.blocks.len()];
    for (index, load) in loads.iter_mut().enumerate() {
        let mut block =
            load.destination.filter(|_| loops.depth(load.origin) == 0).unwrap_or(load.origin);
        while loops.depth(block) > 0 && block != load.origin {
            block = dominators.immediate(block).unwrap_or(load.origin);
        }
        load.destination = Some(block);
        arriving[block.index()].push(index);
    }
    for id in program.block_ids().filter(|id| !arriving[id.index()].is_empty()) {
        let staying = std::mem::take(&mut program[id].instructions);
        let instructions = &mut program[id].instructions;
        for inst in staying {
            let read = inst.variables_read().filter(|_| inst.opcode != Opcode::Phi);
            for load in read.filter_map(|value| load_of[value.index()]) {
                if loads[load].destination == Some(id) {
                    instructions.append(&mut loads[load].instructions);
                }
            }
            instructions.push(inst);
        }
        let branch = instructions.pop_if(|last| last.opcode.is_branch());
        arriving[id.index()]
            .iter()
            .for_each(|&load| instructions.append(&mut loads[load].instructions));
        instructions.extend(branch);
    }
}

/// Takes the loads out of the program, and says which one defines each value. A load that reads
/// another stays, so that none waits for another.
fn take_loads(program: &mut Program, dominators: &Dominators) -> (Vec<Load>, Vec<Option<usize>>) {
    let (mut loads, mut load_of) = (Vec::<Load>::new(), vec![None; program.value_count()]);
    let mut is_seen = vec![false; program.value_count()];
    for origin in program.block_ids().filter(|&id| dominators.is_reachable(id)) {
        for inst in std::mem::take(&mut program[origin].instructions) {
            let is_independent =
                |value: Value| is_seen[value.index()] && load_of[value.index()].is_none();
            let load = if inst.opcode == Opcode::SplitI32 {
                inst.variables_read().find_map(|vector| load_of[vector.index()])
            } else if Motion::of(&inst) == Motion::Input
                && inst.variables_read().all(is_independent)
            {
                loads.push(Load { instructions: Vec::new(), origin, destination: None });
                Some(loads.len() - 1)
            } else {
                None
            };
            for result in &inst.results {
                (load_of[result.index()], is_seen[result.index()]) = (load, true);
            }
            match load {
                Some(load) => loads[load].instructions.push(inst),
                None => program[origin].instructions.push(inst),
            }
        }
    }
    (loads, load_of)
}
