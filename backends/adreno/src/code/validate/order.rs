//! Checks that a block means what its input does.
//!
//! Both are run on names instead of values. Each instruction must read the same names and follow
//! the same spills, and the registers must end up with the same names.

use std::collections::{BTreeMap, HashMap};

use rabench_backend::dataflow::checking::require;
use smallvec::SmallVec;

use super::{Rule, Violation, blame};
use crate::code::shape::span;
use crate::code::{Code, is_padding};
use crate::ir3::{Flags, Instruction, Opcode, Serial};
use crate::rules::Cell;

/// What an instruction finds when it runs.
struct Seen {
    /// For each cell that it reads: who wrote it, unless that was before the block.
    writers: SmallVec<[Option<Serial>; 6]>,
    /// For a spill or a fill: how many spills came before.
    spills: Option<usize>,
}

#[derive(Default)]
struct Run {
    writers: BTreeMap<Cell, Serial>,
    spills: usize,
}

impl Run {
    fn step(&mut self, inst: &Instruction) -> Seen {
        let read = inst.sources.iter().filter_map(span).flat_map(|source| source.cells());
        let writers = read.map(|cell| self.writers.get(&cell).copied()).collect();
        let is_slot_access = inst.is_edit && matches!(inst.opcode, Opcode::Stp | Opcode::Ldp);
        let spills = is_slot_access.then_some(self.spills);
        self.spills += usize::from(is_slot_access && inst.opcode == Opcode::Stp);
        let written = inst.results.iter().filter_map(span).flat_map(|result| result.cells());
        self.writers.extend(written.map(|cell| (cell, inst.serial)));
        Seen { writers, spills }
    }
}

/// Branches are left to the check of edges.
fn is_work(inst: &&Instruction) -> bool {
    inst.opcode == Opcode::End || !inst.is_terminator() && !is_padding(inst)
}

pub(super) fn check(code: &Code, block: usize) -> Result<(), Violation> {
    let input = &code.input.blocks[code.origins[block].index()].instructions;
    let (mut expected, mut found) = (Run::default(), Run::default());
    let mut unmet: HashMap<_, _> = input
        .iter()
        .filter(is_work)
        .map(|inst| (inst.serial, (inst, expected.step(inst))))
        .collect();

    let mut check_part = |part: &Instruction| {
        let (original, wanted) = unmet.remove(&part.serial).ok_or(Rule::EachOnce)?;
        require(does_the_same(part, original), Rule::EachOnce)?;
        let seen = found.step(part);
        require(seen.writers == wanted.writers, Rule::RegisterOrder)?;
        let is_early = original.after.iter().any(|earlier| unmet.contains_key(earlier));
        require(seen.spills == wanted.spills && !is_early, Rule::MemoryOrder)
    };
    for inst in code.program.blocks[block].instructions.iter().filter(is_work) {
        let checked = code.parts(inst).iter().try_for_each(&mut check_part);
        checked.map_err(|rule| blame(block, Some(inst), rule))?;
    }
    require(unmet.is_empty(), blame(block, None, Rule::EachOnce))?;
    require(found.writers == expected.writers, blame(block, None, Rule::RegisterOrder))
}

fn does_the_same(a: &Instruction, b: &Instruction) -> bool {
    (a.opcode, &a.suffix, &a.attributes, a.offset) == (b.opcode, &b.suffix, &b.attributes, b.offset)
        && (&a.results, &a.sources, a.repeat) == (&b.results, &b.sources, b.repeat)
        && a.flags.has(Flags::SAT) == b.flags.has(Flags::SAT)
}
