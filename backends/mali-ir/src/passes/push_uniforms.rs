//! Moves words of uniform buffers into the uniform slots, which instructions read directly.
//!
//! Before: the program is valid and uses no uniform slot. After: it has the same effects. As many
//! of the loads at constant addresses as fit are gone, and its interface says which words the
//! driver must push. A listing has no interface and is left alone: its compiler has done this.
//!
//! An instruction can read only one slot, which is two words, and needs a move for any other. So
//! words that are read together are paired, by a greedy matching of greatest weight.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use smallvec::SmallVec;

use crate::ir::{Field, Instruction, Loops, Opcode, Operand, Program, Segment, Source, Value};

/// How many words the slots hold.
const CAPACITY: usize = 128;

/// A word of a uniform buffer: the buffer's number above the byte offset.
type Address = u64;

pub fn push_uniforms(program: &mut Program) {
    if !program.interface.as_ref().is_some_and(|interface| interface.pushed.is_empty()) {
        return;
    }
    let reads = Reads::new(program);
    let chosen = reads.choose();
    let pushed = reads.arrange(program, &chosen);
    reads.rewrite(program, &pushed);
    if let Some(interface) = &mut program.interface {
        interface.pushed = pushed;
    }
}

/// Where `inst` loads from, if it loads whole words of a uniform buffer at a constant address.
fn constant_address(inst: &Instruction<Value>) -> Option<Address> {
    if !Opcode::LOADS.contains(&inst.opcode)
        || !inst.modifiers.contains(Segment::Uniform)
        || inst.immediates.get(Field::ByteOffset).unwrap_or(0) != 0
    {
        return None;
    }
    let [offset, buffer] = [0, 1].map(|index| match inst.sources[index] {
        source @ Source { operand: Operand::Constant(bits), .. } => {
            (source == Source::constant(bits)).then_some(u64::from(bits))
        }
        _ => None,
    });
    let address = buffer? << 32 | offset?;
    (address % 4 == 0 && address < u64::MAX - 16).then_some(address)
}

/// Words that are pushed together or not at all, since one load reads them.
#[derive(Default)]
struct Load {
    /// Those of its words that something uses.
    words: BTreeSet<Address>,
    /// How often they are used.
    weight: u64,
}

/// What a program reads at constant addresses.
struct Reads {
    /// For each value that holds such words, the load's result and the address of its own first.
    origins: Vec<Option<(Value, Address)>>,
    /// By result.
    loads: BTreeMap<Value, Load>,
    block_weights: Vec<u64>,
}

impl Reads {
    fn new(program: &Program) -> Self {
        let mut origins = vec![None; program.value_count()];
        let mut loads = BTreeMap::new();
        for inst in program.instructions() {
            if let Some(address) = constant_address(inst) {
                origins[inst.results[0].index()] = Some((inst.results[0], address));
                loads.insert(inst.results[0], Load::default());
            }
        }
        for split in program.instructions().filter(|inst| inst.opcode == Opcode::SplitI32) {
            let origin = split.sources[0].variable().and_then(|vector| origins[vector.index()]);
            for (index, word) in (0..).zip(&split.results) {
                origins[word.index()] = origin.map(|(load, address)| (load, address + 4 * index));
            }
        }
        let loops = Loops::new(&program.blocks);
        let weight = |block| 8u64.pow(loops.depth(block).min(8));
        let block_weights = program.block_ids().map(weight).collect();
        let mut reads = Self { origins, loads, block_weights };
        reads.count_uses(program);
        reads
    }

    fn count_uses(&mut self, program: &Program) {
        for (block, weight) in program.blocks.iter().zip(&self.block_weights) {
            let is_use = |inst: &&Instruction<Value>| {
                inst.opcode != Opcode::SplitI32 || self.origins[inst.results[0].index()].is_none()
            };
            for value in block.instructions.iter().filter(is_use).flat_map(|i| i.variables_read()) {
                if let Some((load, address)) = self.origins[value.index()] {
                    let load = self.loads.entry(load).or_default();
                    load.words.extend((address..).step_by(4).take(program.width(value)));
                    load.weight += weight;
                }
            }
        }
    }

    /// The words to push: those of the loads that are used most for their size.
    fn choose(&self) -> BTreeSet<Address> {
        let mut loads: Vec<_> = self.loads.values().collect();
        loads.sort_by_key(|load| Reverse(load.weight / load.words.len().max(1) as u64));
        let mut chosen = BTreeSet::new();
        for load in loads {
            if chosen.len() + load.words.difference(&chosen).count() <= CAPACITY {
                chosen.extend(&load.words);
            }
        }
        chosen
    }

    /// `chosen` in the order of the slots. Words without a partner follow the pairs in the order of
    /// first use, so that neighbouring instructions can share a slot and so a tuple.
    fn arrange(&self, program: &Program, chosen: &BTreeSet<Address>) -> Vec<Address> {
        let mut affinities: BTreeMap<[Address; 2], u64> = BTreeMap::new();
        let mut uses = Vec::new();
        for (block, weight) in program.blocks.iter().zip(&self.block_weights) {
            for inst in &block.instructions {
                // A phi of two words is apt to become a select once their loads are gone.
                let is_wide_phi = inst.opcode == Opcode::Phi && inst.sources.len() > 2;
                if is_wide_phi || matches!(inst.opcode, Opcode::CollectI32 | Opcode::SplitI32) {
                    continue;
                }
                let words = inst.variables_read().filter_map(|value| self.origins[value.index()]);
                let words: SmallVec<[Address; 4]> =
                    words.map(|(_, word)| word).filter(|word| chosen.contains(word)).collect();
                for &first in &words {
                    for &second in words.iter().filter(|&&second| first < second) {
                        *affinities.entry([first, second]).or_default() += weight;
                    }
                }
                uses.extend(words);
            }
        }
        let mut pairs: Vec<_> = affinities.into_iter().collect();
        pairs.sort_by_key(|&(_, weight)| Reverse(weight));
        let (mut left, mut order) = (chosen.clone(), Vec::new());
        for (pair, _) in pairs {
            if pair.iter().all(|word| left.contains(word)) {
                left.retain(|word| !pair.contains(word));
                order.extend(pair);
            }
        }
        order.extend(uses.into_iter().filter(|word| left.remove(word)));
        order.extend(left);
        order
    }

    fn rewrite(&self, program: &mut Program, pushed: &[Address]) {
        let places: BTreeMap<Address, u16> = pushed.iter().copied().zip(0..).collect();
        let word = |address| match places.get(&address) {
            Some(place) => Source::uniform(place / 2, place % 2 == 1),
            None => Source::DONT_CARE,
        };
        let fits = |load| self.loads[&load].words.iter().all(|word| places.contains_key(word));
        let address = |value: Value| {
            self.origins[value.index()].and_then(|(load, address)| fits(load).then_some(address))
        };
        let mut is_read_whole = vec![false; program.value_count()];
        for id in program.block_ids() {
            let mut instructions = std::mem::take(&mut program[id].instructions);
            instructions.retain(|inst| {
                inst.opcode != Opcode::SplitI32 || address(inst.results[0]).is_none()
            });
            for source in instructions.iter_mut().flat_map(|inst| &mut inst.sources) {
                let Some(value) = source.variable() else { continue };
                match address(value) {
                    Some(address) if program.width(value) == 1 => {
                        *source = source.with_operand(word(address).operand);
                    }
                    _ => is_read_whole[value.index()] = true,
                }
            }
            program[id].instructions = instructions;
        }
        for block in &mut program.blocks {
            block.instructions.retain_mut(|inst| {
                let Some(first) = inst.results.first().copied().and_then(address) else {
                    return true;
                };
                let words = (first..).step_by(4).take(inst.result_width(0)).map(word);
                *inst = Instruction::new(Opcode::CollectI32, [inst.results[0]], words);
                is_read_whole[inst.results[0].index()]
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Interface, parse};
    use crate::sim::{Inputs, interpret};

    fn listing(body: &str) -> Program {
        parse(&format!("shader: MESA_SHADER_COMPUTE\nblock0 {{\n{body}\n}}\n")).unwrap().remove(0)
    }

    /// Pushes the uniforms of `body`, and checks that its effects stay.
    fn push(body: &str) -> Program {
        let mut program = listing(body);
        program.interface = Some(Interface::default());
        let effects = |program: &Program| interpret(program, &Inputs::new(1), 10_000).effects;
        let before = effects(&program).unwrap();
        push_uniforms(&mut program);
        program.validate().unwrap();
        assert_eq!(effects(&program).unwrap(), before);
        program
    }

    fn loads(program: &Program) -> usize {
        program.instructions().filter(|inst| inst.modifiers.contains(Segment::Uniform)).count()
    }

    fn pushed(program: &Program) -> &[u64] {
        &program.interface.as_ref().unwrap().pushed
    }

    const SCATTERED: &str = "0 = LOAD.i128.ubo #0x0, #0x1, byte_offset:0
        1, 2, 3, 4 = SPLIT.i32 0
        5 = LOAD.i32.ubo #0x40, #0x2, byte_offset:0
        6 = FADD.f32 1.neg, 4
        7 = FMA.f32 2, 6, 5.abs
        STORE.i32 7, #0x0, #0x3, byte_offset:0";

    #[test]
    fn words_that_are_read_together_share_a_slot_and_unread_ones_get_none() {
        let program = push(SCATTERED);
        assert_eq!(pushed(&program), [1 << 32, 1 << 32 | 12, 1 << 32 | 4, 2 << 32 | 0x40]);
        assert!(program.to_string().contains("7 = FMA.f32 u1, 6, u1[1].abs"), "{program}");
        assert_eq!(loads(&program), 0);
    }

    #[test]
    fn a_listing_is_left_alone() {
        let mut program = listing(SCATTERED);
        push_uniforms(&mut program);
        assert_eq!(program, listing(SCATTERED));
    }

    #[test]
    fn indexed_unaligned_and_global_loads_stay() {
        let program = push(
            "0 = LOAD.i32 #0x0, #0x1, byte_offset:0
            1 = LOAD.i32.ubo 0, #0x1, byte_offset:0
            2 = LOAD.i32.ubo #0x2, #0x1, byte_offset:0
            3 = IADD.u32 1, 2
            STORE.i32 3, #0x0, #0x3, byte_offset:0",
        );
        assert_eq!((loads(&program), pushed(&program)), (2, &[][..]));
    }

    #[test]
    fn what_exceeds_the_slots_is_still_loaded() {
        let copy = |index: usize| {
            let offset = 16 * index;
            format!(
                "{index} = LOAD.i128.ubo #{offset:#x}, #0x1, byte_offset:0
                STORE.i128 {index}, #{offset:#x}, #0x2, byte_offset:0\n"
            )
        };
        let program = push(&(0..35).map(copy).collect::<String>());
        assert_eq!((loads(&program), pushed(&program).len()), (3, CAPACITY));
    }
}
