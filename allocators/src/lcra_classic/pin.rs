//! The last resort for an instruction whose operands first fit cannot arrange: a bounded search.

use std::cmp::Reverse;

use super::equations::File;
use crate::{Inst, Problem, Reg, RegSet, Word};

/// How many placements the search tries before it gives up.
const BUDGET: usize = 1 << 15;

/// A source, a result or a tied pair of them: what one choice of register places.
struct Item<'a> {
    /// Its operands' positions in the instruction.
    positions: [usize; 2],
    read: &'a [Word],
    written: usize,
    bases: RegSet,
}

struct Search {
    /// The word that the sources placed so far want in each register.
    wanted: [Word; Reg::LIMIT],
    registers: Vec<Reg>,
    budget: usize,
}

/// Registers for the operands of `inst`, taken alone. Sources overlap only in equal words.
pub(super) fn pin_operands(problem: &Problem, file: &File, inst: Inst) -> Option<Vec<Reg>> {
    let mut items = Vec::new();
    let source_count = problem.sources(inst).len();
    for (position, id) in problem.sources(inst).chain(problem.results(inst)).enumerate() {
        let operand = problem.operand(id);
        let (words, is_read) = (problem.words(operand.value), position < source_count);
        let registers = match operand.fixed {
            Some(reg) => RegSet::span(reg, words.len()),
            None if is_read => file.editable,
            None => file.tier.allowed,
        };
        let bases = registers.bases(words.len(), operand.align.into());
        let (read, written) = if is_read { (words, 0) } else { (&[][..], words.len()) };
        match operand.tied {
            None => items.push(Item { positions: [position; 2], read, written, bases }),
            Some(source) => {
                let item = &mut items[usize::from(source)];
                (item.positions[1], item.written) = (position, written);
                item.bases &= bases;
            }
        }
    }
    items.sort_by_key(|item| (item.bases.len(), Reverse(item.read.len().max(item.written))));
    let registers = vec![Reg(0); source_count + problem.results(inst).len()];
    let mut search = Search { wanted: [Word::UNDEFINED; Reg::LIMIT], registers, budget: BUDGET };
    search.place(&items, RegSet::EMPTY).then_some(search.registers)
}

impl Search {
    fn place(&mut self, items: &[Item], written: RegSet) -> bool {
        let Some((item, rest)) = items.split_first() else { return true };
        for base in item.bases.iter() {
            let (read, write) = (base.index()..base.index() + item.read.len(), item.written);
            let write = RegSet::span(base, write);
            let differ = |(a, b): (&Word, &Word)| a.is_defined() && b.is_defined() && a != b;
            if !(write & written).is_empty()
                || self.wanted[read.clone()].iter().zip(item.read).any(differ)
            {
                continue;
            }
            let Some(budget) = self.budget.checked_sub(1) else { return false };
            self.budget = budget;
            let before = self.wanted;
            for (wanted, &word) in self.wanted[read].iter_mut().zip(item.read) {
                if word.is_defined() {
                    *wanted = word;
                }
            }
            item.positions.iter().for_each(|&position| self.registers[position] = base);
            if self.place(rest, written | write) {
                return true;
            }
            self.wanted = before;
        }
        false
    }
}
