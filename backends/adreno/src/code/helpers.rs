//! Ends a fragment shader's helper pixels with an `(eq)nop`, once no derivative depends on them.
//!
//! A derivative itself needs no helpers: they only have to have written its source. So the pass
//! finds the last such write in each block, and ends the helpers where no path of the wave leads
//! to another. It takes a `nop` that is there anyway if only arithmetic comes between.

use rabench_backend::dataflow;

use super::shape::span;
use crate::ir3::{Block, Category, Flags, Instruction, Opcode, Program, Serial};
use crate::rules::{Cells, Span};

pub(super) fn end_early(program: &mut Program, fresh: &mut impl FnMut() -> Serial) {
    mark_last_needs(program);
    if !program.instructions().any(needs_helpers) {
        return;
    }
    let blocks = &mut program.blocks[..];
    // The flag is not allowed in a preamble, and cannot go between a branch and its targets.
    let lasts =
        |it: &Instruction| it.opcode == Opcode::Shpe || it.is_terminator() && needs_helpers(it);
    let mut at_end: Vec<_> = blocks.iter().map(|it| it.instructions.iter().any(lasts)).collect();
    let needs =
        |block: usize| at_end[block] || blocks[block].instructions.iter().any(needs_helpers);
    let mut at_start: Vec<_> = (0..blocks.len()).map(needs).collect();
    let mut due: Vec<_> = (0..blocks.len()).filter(|&block| at_start[block]).collect();
    while let Some(block) = due.pop() {
        for from in blocks[block].physical_predecessors.iter().map(|from| from.index()) {
            at_end[from] = true;
            if !std::mem::replace(&mut at_start[from], true) {
                due.push(from);
            }
        }
    }

    let end = blocks.len() - 1;
    for (index, block) in blocks.iter_mut().enumerate().filter(|&(index, _)| !at_end[index]) {
        if at_start[index] || block.physical_predecessors.iter().any(|from| at_end[from.index()]) {
            let is_near_end = block.successors.first().is_some_and(|next| next.index() == end);
            end_in(block, is_near_end, fresh);
        }
    }
}

pub(super) fn needs_helpers(inst: &Instruction) -> bool {
    inst.flags.has(Flags::NEEDS_HELPERS)
}

fn end_in(block: &mut Block, is_near_end: bool, fresh: &mut impl FnMut() -> Serial) {
    let first = block.instructions.iter().rposition(needs_helpers).map_or(0, |last| last + 1);
    // These take a whole quad at once, so that helpers cost nothing.
    let is_cheap = |inst: &Instruction| {
        use Category::*;
        matches!(inst.opcode.category(), Move | Alu2 | Alu3 | Special)
            || inst.opcode == Opcode::Prede
    };
    match block.instructions[first..].iter_mut().find(|inst| !is_cheap(inst)) {
        Some(nop) if nop.opcode == Opcode::Nop => nop.flags |= Flags::EQ,
        None if is_near_end => {}
        _ => block.instructions.insert(first, super::nop(fresh(), 1, Flags::EQ)),
    }
}

/// Flags the last instruction of each block that helpers must run.
fn mark_last_needs(program: &mut Program) {
    let predecessors: Vec<_> = program.blocks.iter().map(|it| it.predecessors.clone()).collect();
    let mut at_entry = Cells::default();
    let predecessors_of = |block: usize| predecessors[block].iter().map(|from| from.index());
    dataflow::backward(predecessors.len(), predecessors_of, |block, needed: &mut Cells| {
        let instructions = program.blocks[block].instructions.iter_mut();
        for inst in instructions.rev().filter(|inst| inst.opcode != Opcode::Input) {
            if needs_helpers(inst) || reads_other_threads(inst) || writes(inst, needed) {
                inst.flags |= Flags::NEEDS_HELPERS;
                *needed = Cells::default();
                break;
            }
            needed.add(differentiated(inst).as_slice());
        }
        if block == 0 {
            at_entry = *needed;
        }
    });
    // A derivative of an input needs the helpers to start.
    let entry = &mut program.blocks[0].instructions;
    if entry.iter().any(|inst| inst.opcode == Opcode::Input && writes(inst, &at_entry))
        && let Some(first) = entry.iter_mut().find(|inst| inst.opcode != Opcode::Input)
    {
        first.flags |= Flags::NEEDS_HELPERS;
    }
}

fn writes(inst: &Instruction, cells: &Cells) -> bool {
    inst.results.iter().any(|result| cells.meets(span(result).as_slice()))
}

fn reads_other_threads(inst: &Instruction) -> bool {
    use Opcode::*;
    matches!(inst.opcode, Movmsk | BrcstActive | Ball | Bany)
        || matches!(
            inst.opcode,
            QuadShuffleBrcst | QuadShuffleHoriz | QuadShuffleVert | QuadShuffleDiag
        )
}

/// The registers of which `inst` takes derivatives.
fn differentiated(inst: &Instruction) -> Option<Span> {
    use Opcode::*;
    let has = |modifier| inst.suffix.split(['.', ' ']).any(|part| part == modifier);
    let (source, components) = match inst.opcode {
        // With `s2en`, the first source names the sampler.
        Sam | Samb | Getlod => (usize::from(has("s2en")), if has("3d") { 3 } else { 2 }),
        Dsx | Dsy | Dsxpp1 | Dsypp1 | DsxppMacro | DsyppMacro => (0, inst.results.first()?.width()),
        _ => return None,
    };
    let mut span = span(inst.sources.get(source)?)?;
    span.mask &= u64::MAX >> (64 - components.clamp(1, 64));
    Some(span)
}
