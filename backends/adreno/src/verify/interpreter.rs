//! Runs a program in SSA form along a path, and notes what each instruction reads.

use std::collections::HashMap;

use rabench_backend::cfg::BlockId;
use rabench_backend::hash::mix;
use smallvec::SmallVec;

use super::state::{Registers, UNDEFINED, Words, computed, held, moved};
use super::{Event, Trace};
use crate::ir3::{Element, Instruction, Name, Opcode, Operand, Program};

pub(super) fn run<'a>(program: &'a Program, path: &[BlockId], seed: u64) -> Trace<'a> {
    let mut thread = Thread { values: HashMap::new(), registers: Registers::new(), seed };
    let mut trace = Trace::new();
    for (step, id) in path.iter().enumerate() {
        let block = &program.blocks[id.index()];
        let from = step.checked_sub(1).map(|previous| path[previous]);
        if let Some(edge) = block.predecessors.iter().position(|&it| Some(it) == from) {
            let phis = block.instructions.iter().filter(|inst| inst.opcode == Opcode::Phi);
            thread.copy(phis.filter_map(|phi| phi.results.first().zip(phi.sources.get(edge))));
        }
        for inst in &block.instructions {
            let is_idle = inst.is_terminator() && block.successors.len() == 1;
            if !is_idle && let Some(event) = thread.step(inst) {
                let holds = block.successors.first() == path.get(step + 1);
                trace.entry(inst.serial).or_default().push_back(Event { holds, ..event });
            }
        }
    }
    trace
}

/// Whether `source` only gives the other words of the array that `inst` writes one word of.
pub(super) fn is_old_array(inst: &Instruction, source: &Operand) -> bool {
    source.is_tied() && inst.results.iter().any(|result| result.element().is_some())
}

struct Thread {
    values: HashMap<Name, Words>,
    /// Only predicates and address registers are in use.
    registers: Registers,
    seed: u64,
}

impl Thread {
    fn step<'a>(&mut self, inst: &'a Instruction) -> Option<Event<'a>> {
        match inst.opcode {
            Opcode::Phi | Opcode::Nop => {}
            Opcode::ParallelCopy => self.copy(inst.results.iter().zip(&inst.sources)),
            Opcode::Collect => {
                let words = inst.sources.iter().map(|source| self.read(source).first().copied());
                let words = words.map(|word| word.unwrap_or(UNDEFINED)).collect();
                self.write_all(inst.results.first()?, words);
            }
            Opcode::Split => {
                let words = self.read_all(inst.sources.first()?).into_iter();
                self.write_all(inst.results.first()?, words.skip(inst.offset as usize).collect());
            }
            _ => match moved(inst, |source| self.read(source)) {
                Some(words) => self.write(inst, &inst.results[0], words),
                None => return Some(self.compute(inst)),
            },
        }
        None
    }

    fn compute<'a>(&mut self, inst: &'a Instruction) -> Event<'a> {
        let read = inst.sources.iter().filter(|source| !is_old_array(inst, source));
        let sources: SmallVec<[Words; 3]> = read.map(|source| self.read(source)).collect();
        // Inputs differ in nothing but their serials. Undefined bits count as one more value.
        let start = mix(self.seed, u64::from(inst.serial.0) << 16 | inst.opcode as u64);
        let halves = sources.iter().flatten().flatten();
        let digest =
            halves.fold(start, |digest, half| mix(digest, half.map_or(u64::MAX, u64::from)));
        for (index, result) in inst.results.iter().enumerate() {
            self.write(inst, result, computed(digest, index, result));
        }
        Event { inst, sources, digest, holds: false }
    }

    /// Reads every source before it writes any result.
    fn copy<'a>(&mut self, pairs: impl Iterator<Item = (&'a Operand, &'a Operand)>) {
        let copies: Vec<_> = pairs.map(|(to, from)| (to, self.read_all(from))).collect();
        copies.into_iter().for_each(|(to, words)| self.write_all(to, words));
    }

    /// All of a value, even of an array.
    fn read_all(&self, source: &Operand) -> Words {
        match source.name() {
            Some(name) => self.values.get(&name).cloned().unwrap_or_default(),
            None => self.registers.read(source),
        }
    }

    fn write_all(&mut self, result: &Operand, words: Words) {
        match (result.name(), result.element()) {
            (Some(name), Some(_)) => _ = self.values.insert(name, words),
            (Some(name), None) => _ = self.values.insert(name, held(result, words)),
            (None, _) => self.registers.write(result, &words),
        }
    }

    fn select(&self, Element { size, offset, is_indexed }: Element) -> Option<usize> {
        if is_indexed { self.registers.element(offset, size) } else { offset.try_into().ok() }
    }

    fn read(&self, source: &Operand) -> Words {
        let Some(name) = source.name() else { return self.registers.read(source) };
        let first = source.element().map_or(Some(0), |element| self.select(element));
        let words = first.and_then(|first| self.values.get(&name)?.get(first..));
        held(source, words.unwrap_or_default().iter().copied())
    }

    fn write(&mut self, inst: &Instruction, result: &Operand, words: Words) {
        let Some(element) = result.element() else { return self.write_all(result, words) };
        let mut array = Words::new();
        // With an undefined index, any word may be lost.
        if let Some(first) = self.select(element) {
            let old = inst.sources.iter().find(|source| source.is_tied());
            array = old.map(|old| self.read_all(old)).unwrap_or_default();
            array.resize(element.size.into(), UNDEFINED);
            array.iter_mut().skip(first).zip(held(result, words)).for_each(|(old, new)| *old = new);
        }
        self.write_all(result, array);
    }
}
