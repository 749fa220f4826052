//! Takes an ir3 program on registers to finished code, as Freedreno's last passes do.

mod helpers;
mod layout;
mod list;
mod prepare;
mod reconverge;
mod repeat;
mod shape;
mod statistics;
#[cfg(test)]
pub(crate) mod tests;
mod validate;

use std::collections::HashMap;
use std::fmt;

use rabench_backend::cfg::BlockId;
use smallvec::SmallVec;

pub(crate) use layout::{is_exit_after_kill, polarity};
pub(crate) use shape::{kind, selected_half, shape, span, timing, waits};
pub use statistics::wave_size;

use crate::ir3::{Category, Flags, Instruction, Kind, Opcode, Operand, Program, Register};
use crate::ir3::{Serial, Stage};
use crate::rules::schedule::Scheduler;
use crate::rules::synchronise::{Padding, synchronise};
use crate::rules::{self, Waits};

/// Finished code, and the program that it must be faithful to.
#[derive(Clone)]
pub struct Code {
    /// Its blocks are in the order of memory, and its branches have their targets.
    pub(crate) program: Program,
    input: Program,
    /// By block: which of the input's it is.
    origins: Vec<BlockId>,
    /// For each repeated instruction, those that were merged into it.
    merged: HashMap<Serial, SmallVec<[Serial; 3]>>,
    /// The most places at which diverged threads wait at once.
    branch_depth: usize,
}

impl Code {
    /// `input` has no phi, split, collect or parallel copy, and all its registers are in their files.
    pub fn new(mut input: Program, reorders: bool) -> Self {
        prepare::prepare(&mut input);
        let mut program = input.clone();
        let mut fresh = input.fresh_serials();
        if reorders {
            schedule(&mut program);
        }
        let merged = repeat::merge(&mut program);
        program.instructions_mut().for_each(|inst| (inst.after, inst.link) = Default::default());
        mark_last_indexed_accesses(&mut program);
        pad(&mut program, &mut fresh);
        release_varyings(&mut program, &mut fresh);

        let origins = layout::lay_out(&mut program, &mut fresh);
        let mut branch_depth = reconverge::find_points(&mut program);
        if program.stage == Stage::Fragment {
            branch_depth += usize::from(layout::leave_loops_after_kills(&mut program));
            helpers::end_early(&mut program, &mut fresh);
        }
        Self { program, input, origins, merged, branch_depth }
    }

    /// The instructions of the input that `inst` stands for, one for each time that it issues.
    pub(crate) fn parts(&self, inst: &Instruction) -> SmallVec<[Instruction; 1]> {
        let others = self.merged.get(&inst.serial).map_or(&[][..], |serials| serials);
        repeat::split(inst, others)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.program.fmt(f)
    }
}

fn shaped(program: &Program, block: usize) -> rules::Block {
    let block = &program.blocks[block];
    let indices = |blocks: &[BlockId]| blocks.iter().map(|block| block.index()).collect();
    rules::Block {
        shapes: block.instructions.iter().map(|inst| shape(inst, program.stage)).collect(),
        predecessors: indices(&block.predecessors),
        physical_predecessors: indices(&block.physical_predecessors),
    }
}

/// The block at which every wave starts, once one has run the preamble.
fn after_preamble(program: &Program) -> usize {
    let entry = &program.blocks[0];
    let has_preamble = entry.instructions.last().is_some_and(|last| last.opcode == Opcode::Shps);
    let skip = entry.successors.get(1).filter(|_| has_preamble);
    skip.and_then(|skip| program.blocks[skip.index()].successors.first()).map_or(0, |to| to.index())
}

fn schedule(program: &mut Program) {
    let (mut scheduler, start) = (Scheduler::default(), after_preamble(program));
    for index in 0..program.blocks.len() {
        let ordered = false_dependencies(&program.blocks[index].instructions);
        let order = scheduler.order(&shaped(program, index), &ordered, index == start);
        let instructions = &mut program.blocks[index].instructions;
        let mut old: Vec<_> = instructions.drain(..).map(Some).collect();
        instructions.extend(order.into_iter().filter_map(|at| old[at].take()));
    }
}

/// The pairs of places that keep their order though no register says so. To Freedreno all spill
/// slots are one, so only fills pass each other.
fn false_dependencies(instructions: &[Instruction]) -> Vec<(u32, u32)> {
    let (mut places, mut pairs) = (HashMap::new(), Vec::new());
    let (mut last_spill, mut fills) = (None, Vec::new());
    for (at, inst) in (0..).zip(instructions) {
        pairs.extend(inst.after.iter().filter_map(|serial| Some((*places.get(serial)?, at))));
        places.insert(inst.serial, at);
        match inst.opcode {
            Opcode::Ldp if inst.is_edit => {
                pairs.extend(last_spill.map(|spill| (spill, at)));
                fills.push(at);
            }
            Opcode::Stp if inst.is_edit => {
                let earlier = last_spill.replace(at).into_iter().chain(fills.drain(..));
                pairs.extend(earlier.map(|earlier| (earlier, at)));
            }
            _ => {}
        }
    }
    pairs
}

/// Sets `(ul)` on the last user of each value of a0.
fn mark_last_indexed_accesses(program: &mut Program) {
    let is_indexed =
        |it: &Operand| matches!(it.kind, Kind::Indexed { .. } | Kind::IndexedConstant(_));
    for block in &mut program.blocks {
        let mut is_last = true;
        for inst in block.instructions.iter_mut().rev() {
            is_last |= inst.results.iter().any(|result| result.register() == Some(Register::A0));
            if inst.operands().any(is_indexed) && std::mem::take(&mut is_last) {
                inst.flags |= Flags::UL;
            }
        }
    }
}

fn nop(serial: Serial, slots: u8, flags: Flags) -> Instruction {
    Instruction { repeat: slots - 1, flags, ..Instruction::new(Opcode::Nop, "", serial, [], []) }
}

fn flags(Waits { ss, sy }: Waits) -> Flags {
    (if ss { Flags::SS } else { Flags::NONE }) | if sy { Flags::SY } else { Flags::NONE }
}

/// Adds the `nop`s and flags that the hazards call for.
fn pad(program: &mut Program, fresh: &mut impl FnMut() -> Serial) {
    for block in &mut program.blocks {
        for inst in std::mem::take(&mut block.instructions) {
            // Freedreno waits for this at once.
            let wait = (inst.opcode == Opcode::Resinfo).then(|| nop(fresh(), 1, Flags::SS));
            block.instructions.extend([inst].into_iter().chain(wait));
        }
    }
    let blocks: Vec<_> = (0..program.blocks.len()).map(|block| shaped(program, block)).collect();
    let padding = synchronise(&blocks, |block, place| {
        let inst = &program.blocks[block].instructions[place];
        matches!(inst.opcode.category(), Category::Alu2 | Category::Alu3) && inst.repeat == 0
    });
    for ((block, shaped), padding) in program.blocks.iter_mut().zip(&blocks).zip(padding) {
        let old = std::mem::take(&mut block.instructions).into_iter().zip(&shaped.shapes);
        for ((mut inst, shape), Padding { nops, mut waits, folded }) in old.zip(padding) {
            let ss = !shape.can_carry_ss() && std::mem::take(&mut waits.ss);
            if nops > 0 {
                block.instructions.push(nop(fresh(), nops, flags(Waits { ss, sy: false })));
            }
            inst.flags |= flags(waits);
            inst.nops = folded;
            block.instructions.push(inst);
        }
    }
}

fn is_varying(inst: &Instruction) -> bool {
    matches!(inst.opcode, Opcode::BaryF | Opcode::FlatB)
}

/// The last read of a varying frees their storage. A shader whose only varyings feed prefetches
/// gets one for that purpose.
fn release_varyings(program: &mut Program, fresh: &mut impl FnMut() -> Serial) {
    let prefetches = program.instructions().any(|inst| inst.opcode == Opcode::TexPrefetch);
    if prefetches && !program.instructions().any(is_varying) {
        let result = Operand::new(Kind::Register(Register::NOWHERE), false);
        let sources = [Operand::immediate(0), Operand::new(Kind::Undefined, false)];
        let start = after_preamble(program);
        let instructions = &mut program.blocks[start].instructions;
        let at = instructions.iter().take_while(|inst| inst.opcode == Opcode::Input).count();
        instructions.insert(at, Instruction::new(Opcode::BaryF, "", fresh(), [result], sources));
    }
}

/// Whether `inst` was added to the input, and changes nothing that a thread computes.
pub(crate) fn is_padding(inst: &Instruction) -> bool {
    matches!(inst.opcode, Opcode::Nop | Opcode::Prede)
        || inst.results.iter().any(|result| result.register() == Some(Register::NOWHERE))
}
