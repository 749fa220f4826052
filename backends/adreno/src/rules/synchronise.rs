//! Gives each instruction its `nop`s, `(ss)` and `(sy)`.
//!
//! Before: instructions are in their final order. After: on no path is a register read inside a
//! delay slot, touched before its result has arrived, or overwritten before it has been read.
//!
//! Blocks are swept in order until none starts differently. A block's incoming state and its `nop`s
//! only grow, and both are bounded, so the sweeps end. As in Freedreno, a `nop` from an early sweep
//! stays even if a later one would not have needed it.

use super::scoreboard::Scoreboard;
use super::{Block, LONGEST_DELAY, Shape, Unit, Waits};

/// The most `nop`s that an ALU instruction can encode after itself.
const MAX_FOLDED: u8 = 3;

/// What is added to one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Padding {
    /// The `nop`s before it. If it cannot carry its `(ss)` there is at least one, which does.
    pub nops: u8,
    pub waits: Waits,
    /// The `nop`s after it that are a part of its encoding.
    pub folded: u8,
}

/// The padding of each instruction, by block. `folds` tells by block and place which instructions
/// can encode `nop`s.
pub fn synchronise(blocks: &[Block], folds: impl Fn(usize, usize) -> bool) -> Vec<Vec<Padding>> {
    let mut followers = vec![Vec::new(); blocks.len()];
    for (index, block) in blocks.iter().enumerate() {
        let sources = block.predecessors.iter().chain(&block.physical_predecessors);
        sources.for_each(|&from| followers[from].push(index));
    }
    let mut padding: Vec<_> =
        blocks.iter().map(|block| vec![Padding::default(); block.shapes.len()]).collect();
    let mut entries = vec![Scoreboard::default(); blocks.len()];
    let mut exits = entries.clone();
    let mut is_due = vec![true; blocks.len()];
    while is_due.contains(&true) {
        for (index, block) in blocks.iter().enumerate() {
            if !std::mem::take(&mut is_due[index]) {
                continue;
            }
            entries[index].enter(block, |from| Some(&exits[from]));
            let mut board = entries[index].clone();
            pad(&block.shapes, &mut padding[index], &mut board, |place| folds(index, place));
            if board != exits[index] {
                exits[index] = board;
                followers[index].iter().for_each(|&to| is_due[to] = true);
            }
        }
    }
    padding
}

fn pad(
    shapes: &[Shape],
    padding: &mut [Padding],
    board: &mut Scoreboard,
    folds: impl Fn(usize) -> bool,
) {
    for (place, shape) in shapes.iter().enumerate() {
        if shape.unit != Unit::Launch {
            let waits = board.waits(shape);
            let carrier = u8::from(waits.ss && !shape.can_carry_ss());
            let nops = padding[place].nops.max(carrier);
            board.wait(waits);
            board.pass(nops);

            let mut delay = board.delay(shape);
            board.pass(delay);
            if nops == 0 && place > 0 && folds(place - 1) {
                let folded = delay.min(MAX_FOLDED - padding[place - 1].folded);
                padding[place - 1].folded += folded;
                delay -= folded;
            }
            (padding[place].nops, padding[place].waits) = (nops + delay, waits);
            debug_assert!(nops + delay <= LONGEST_DELAY, "one repeated nop holds them all");
        }
        board.issue(shape);
        board.pass(padding[place].folded);
    }
}
