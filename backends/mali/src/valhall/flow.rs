//! Fills in each instruction's flow field, and adds a `NOP` where no instruction can carry one.
//!
//! A field acts after its instruction, so a wait goes on the instruction before the one that needs
//! it. `end` and `reconverge` come next, and `discard` takes a field that is left.

use rabench_mali_ir::backend::linear::{self, LinearBlock};
use rabench_mali_ir::ir::{BlockId, Instruction, Opcode, Release, Stage};

use super::isa::{self, Flow, Slots, WAIT_ALL};
use super::{Listing, Note};

type Line = linear::Line<Note>;

/// Drops the `NOP`s with which Mesa 26 keeps its scheduler from crossing a memory barrier. One stays
/// where it could carry a flow field for its block: at the start, or to reconverge.
pub(super) fn absorb_nops(listing: &mut Listing) {
    if listing.release == Release::Mesa22 {
        return;
    }
    let closings = closings(listing);
    for (block, closing) in listing.blocks.iter_mut().zip(closings) {
        let (mut place, count) = (0, block.lines.len());
        block.lines.retain(|line| {
            place += 1;
            line.inst.opcode != Opcode::Nop
                || place == 1
                || (place, closing) == (count, Flow::Reconverge)
        });
    }
}

/// `waits` has, for each block, the wait before each line and the one at its end.
pub(super) fn place(listing: &mut Listing, waits: &[Vec<Slots>]) {
    // A driver skips an empty program.
    if listing.lines().next().is_none() {
        return;
    }
    let (closings, discards) = (closings(listing), discards(listing));
    for (index, block) in listing.blocks.iter_mut().enumerate() {
        let mut lines = with_waits(std::mem::take(&mut block.lines), &waits[index]);
        let closing = closings[index];
        if closing == Flow::End || !lines.is_empty() {
            close(&mut lines, closing);
        }
        if discards[index] {
            discard_helpers(&mut lines, closing);
        }
        block.lines = lines;
    }
}

fn nop(flow: Flow) -> Line {
    Line { inst: Instruction::new(Opcode::Nop, [], []), note: Note { slot: None, flow } }
}

fn with_waits(lines: Vec<Line>, waits: &[Slots]) -> Vec<Line> {
    let mut merged = Vec::with_capacity(lines.len() + 1);
    merged.extend((waits[0] != 0).then(|| nop(Flow::Wait(waits[0]))));
    for (mut line, next) in lines.into_iter().zip(&waits[1..]) {
        line.note.flow = Flow::Wait(isa::wait_after(line.inst.opcode) | next);
        merged.push(line);
    }
    merged
}

/// What each block's last instruction must do.
fn closings(listing: &Listing) -> Vec<Flow> {
    let blocks = &listing.blocks;
    // Whether no instruction follows a block's start. An empty block leads to the next.
    let mut is_tail = vec![false; blocks.len()];
    for (index, block) in blocks.iter().enumerate().rev() {
        is_tail[index] =
            block.lines.is_empty() && listing.successors(index).all(|next| is_tail[next]);
    }
    let closing = |block: &LinearBlock<Note>| match block.edges.successors[..] {
        [] => Flow::End,
        [next] if blocks[next.index()].edges.predecessors.len() == 1 => Flow::NONE,
        _ => Flow::Reconverge,
    };
    let mut closings: Vec<_> = blocks.iter().map(closing).collect();
    // A branch needs an instruction to land on.
    let targets = listing.lines().filter_map(|line| line.inst.target).map(BlockId::index);
    targets.filter(|&target| is_tail[target]).for_each(|target| closings[target] = Flow::End);
    closings
}

fn close(lines: &mut Vec<Line>, closing: Flow) {
    let absorbs = |flow| flow == Flow::NONE || closing == Flow::End && flow != Flow::Wait(WAIT_ALL);
    match lines.last_mut() {
        _ if closing == Flow::NONE => {}
        Some(last) if absorbs(last.note.flow) => last.note.flow = closing,
        _ => lines.push(nop(closing)),
    }
}

/// Whether helper threads stop being needed in each block, or on the edge into it.
fn discards(listing: &Listing) -> Vec<bool> {
    let count = listing.blocks.len();
    if listing.stage != Stage::Fragment {
        return vec![false; count];
    }
    let uses =
        |block: usize| listing.blocks[block].lines.iter().any(|l| isa::needs_helpers(&l.inst));
    let needed_after =
        listing.backward(|block, needed: &mut u64| *needed |= u64::from(uses(block)));
    let has_helpers = |block: usize| match listing.blocks[block].edges.predecessors[..] {
        [earlier] => needed_after[earlier.index()] != 0,
        // Helpers that a critical edge brings into a join run on, which does no harm.
        _ => block == 0 || uses(block),
    };
    (0..count).map(|block| has_helpers(block) && needed_after[block] == 0).collect()
}

/// Puts `discard` on the first free line from the last that needs helpers on.
fn discard_helpers(lines: &mut Vec<Line>, closing: Flow) {
    let last_use = lines.iter().rposition(|line| isa::needs_helpers(&line.inst));
    let later = &mut lines[last_use.unwrap_or(0)..];
    if let Some(free) = later.iter_mut().find(|line| line.note.flow == Flow::NONE) {
        free.note.flow = Flow::Discard;
    } else if closing != Flow::End {
        lines.insert(last_use.map_or(0, |line| line + 1), nop(Flow::Discard));
        // If that is now the last line, the block must close after it.
        if let [earlier @ .., last] = &mut lines[..]
            && last.note.flow == Flow::Discard
            && closing == Flow::Reconverge
        {
            match earlier.last_mut() {
                Some(user) => std::mem::swap(&mut user.note.flow, &mut last.note.flow),
                None => lines.push(nop(closing)),
            }
        }
    }
}
