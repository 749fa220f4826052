//! A step for failures that need only pressure, where no deletion helps: each word that must stay
//! live has its own definition. A load and a store hold four words with two instructions.

use super::Sites;
use super::instructions::StandIns;
use crate::ir::{BlockId, Field, Instruction, Opcode, Operand, Program, Source, Value};

/// A block, and the index of an instruction in it.
type Place = (BlockId, usize);

/// Replaces one-word values that a block defines in turn with a vector, which is loaded at the
/// first definition and stored at the last read.
pub(super) fn gather(program: &mut Program, sites: &mut Sites) {
    let last_reads = last_reads(program);
    let mut stand_ins = StandIns::new(program);
    let mut is_gathered = vec![false; program.value_count()];
    let mut additions: Vec<(Place, Instruction<Value>)> = Vec::new();
    for id in program.block_ids() {
        let words: Vec<_> = (program[id].instructions.iter().enumerate())
            .flat_map(|(index, inst)| inst.results.iter().map(move |&value| (index, value)))
            .filter(|&(_, value)| program.width(value) == 1)
            .filter_map(|(index, value)| Some((index, value, last_reads[value.index()]?)))
            .collect();
        for group in words.chunks(4).filter(|group| group.len() > 2 && sites.take()) {
            let start = (id, group[0].0.max(program[id].phis().len()));
            let mut end = start;
            for &(_, value, last_read) in group {
                stand_ins.set(value, Operand::Constant(0));
                is_gathered[value.index()] = true;
                end = end.max(last_read);
            }
            let [load, store] = load_and_store(program, group.len());
            additions.extend([(start, load), (end, store)]);
        }
    }
    stand_ins.apply(program);
    additions.sort_by_key(|&(place, _)| place);
    let mut additions = additions.into_iter().peekable();
    for id in program.block_ids() {
        for (index, inst) in std::mem::take(&mut program[id].instructions).into_iter().enumerate() {
            let due = std::iter::from_fn(|| additions.next_if(|(place, _)| *place == (id, index)));
            program[id].instructions.extend(due.map(|(_, addition)| addition));
            if inst.results.is_empty() || inst.results.iter().any(|v| !is_gathered[v.index()]) {
                program[id].instructions.push(inst);
            }
        }
        let at_end = std::iter::from_fn(|| additions.next_if(|((block, _), _)| *block == id));
        program[id].instructions.extend(at_end.map(|(_, addition)| addition));
    }
}

/// For each value, the last instruction but a phi that reads it.
fn last_reads(program: &Program) -> Vec<Option<Place>> {
    let mut places = vec![None; program.value_count()];
    for id in program.block_ids() {
        let block = &program[id];
        for (index, inst) in block.instructions.iter().enumerate().skip(block.phis().len()) {
            inst.variables_read().for_each(|value| places[value.index()] = Some((id, index)));
        }
    }
    places
}

fn load_and_store(program: &mut Program, words: usize) -> [Instruction<Value>; 2] {
    let (load, store) = (Opcode::LOADS[words - 1], Opcode::STORES[words - 1]);
    let (vector, [low, high]) = (program.new_value(words), [Source::ZERO; 2]);
    [
        Instruction::new(load, [vector], [low, high]),
        Instruction::new(store, [], [vector.into(), low, high]),
    ]
    .map(|inst| inst.with_immediate(Field::ByteOffset, 0))
}
