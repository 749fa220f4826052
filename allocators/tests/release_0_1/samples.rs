//! The problems that the other modules work on.

use std::ops::Range;

use rabench_allocators::{Block, Operand, Problem, ProblemBuilder, Reg, RegSet, Tier, Word};

pub fn tier(registers: Range<usize>, may_spill: bool) -> Tier {
    Tier { allowed: RegSet::range(registers), may_spill }
}

pub fn words<const N: usize>(numbers: [usize; N]) -> [Word; N] {
    numbers.map(Word::new)
}

/// A loop that counts from a constant up to a preloaded limit.
///
/// ```text
/// preloaded: w0@r3, constants: w1
/// block0      inst0: -> block1(w1)
/// block1(w2)  inst1: w3=0 <- w2
///             inst2: w3 w0 -> block2 block3
/// block2      inst3: -> block1(w3)
/// block3      inst4: w3@r1 -> exit
/// ```
pub fn counter(tiers: &[Tier]) -> Problem {
    let [header, latch, exit] = [1, 2, 3].map(Block::new);
    let mut builder = ProblemBuilder::new(tiers);
    let (limit, zero) = (builder.preload(Reg(3), 1), builder.constant());
    builder.block(0);
    builder.jump(header, [zero]);
    builder.block(1);
    let (count, next) = (builder.phi(), builder.result(1));
    builder.inst(&[Operand::new(count)], &[Operand::new(next).tied_to(0)]);
    builder.branch(&[Operand::new(next), Operand::new(limit)], &[latch, exit]);
    builder.block(1);
    builder.jump(header, vec![next]);
    builder.block(0);
    builder.branch(&[Operand::new(next).fixed_at(Reg(1))], &[]);
    builder.finish()
}

/// One block that writes three words, and then reads them, one an instruction.
pub fn three_at_once(tiers: &[Tier]) -> Problem {
    let mut builder = ProblemBuilder::new(tiers);
    builder.block(0);
    for value in [(); 3].map(|()| builder.arithmetic([])) {
        builder.inst(&[Operand::new(value)], &[]);
    }
    builder.branch(&[], &[]);
    builder.finish()
}
