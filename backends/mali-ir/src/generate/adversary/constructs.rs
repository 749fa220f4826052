//! What every target can do within a block. A new shape of code is a function and a row here.

use super::{Adversary, WIDEST};
use crate::generate::draft::{Draft, operation};
use crate::ir::{Clamp, Comparison, Instruction, MuxTest, Opcode, Swizzle, Value};

/// A few instructions.
#[derive(Clone, Copy)]
pub(super) struct Construct {
    pub emit: fn(&mut Adversary),
    /// How many registers to free for it.
    pub room: usize,
    /// How often it is chosen.
    pub weight: u32,
}

pub(super) const fn construct(emit: fn(&mut Adversary), room: usize, weight: u32) -> Construct {
    Construct { emit, room, weight }
}

pub(super) const ARITHMETIC: Construct = construct(arithmetic, 0, 4);

/// For programs that spill anyway.
pub(super) const SURGE: Construct = construct(surge, 0, 1);

pub(super) const COMMON: &[Construct] = &[
    construct(lossy_arithmetic, 1, 4),
    construct(copy, 0, 1),
    construct(dead_result, 1, 1),
    construct(load_vector, WIDEST, 2),
    construct(regroup, 0, 3),
    construct(fragment_file, 0, 2),
];

/// Replaces a word by a one-to-one function of it.
fn arithmetic(adversary: &mut Adversary) {
    let other = adversary.any_word();
    let sum = operation(Opcode::IaddU32, [adversary.take(), other]);
    adversary.define_live(sum);
}

/// An operation for each slot, with up to four sources. It loses bits, so its sources live on.
fn lossy_arithmetic(adversary: &mut Adversary) {
    let [a, b, c, d] = [(); 4].map(|()| adversary.any_word());
    let instruction = match adversary.between(0..=6) {
        0 => operation(Opcode::FmaF32, [a.negated(), b, c.absolute()]),
        1 => operation(Opcode::FaddF32, [a, b.swizzled(Swizzle::H11)]).with(Clamp::MinusOneToOne),
        2 => operation(Opcode::FmaV2f16, [a.swizzled(Swizzle::H10), b, c]),
        3 => operation(Opcode::FrcpF32, [a]),
        4 => operation(Opcode::MuxI32, [a, b, c]).with(MuxTest::Bit),
        5 => operation(Opcode::CselU32, [a, b, c, d]).with(Comparison::Lt),
        _ => operation(Opcode::ImulI32, [a, b]),
    };
    adversary.define_live(instruction);
}

fn copy(adversary: &mut Adversary) {
    let source = if adversary.chance(50) { adversary.any_word() } else { adversary.take() };
    adversary.define_live(operation(Opcode::MovI32, [source]));
}

/// A result that nothing reads still takes its registers, and a load's still arrives late.
fn dead_result(adversary: &mut Adversary) {
    let width = adversary.between(1..=adversary.room().clamp(1, WIDEST));
    adversary.load(width);
}

fn load_vector(adversary: &mut Adversary) {
    let width = adversary.between(1..=WIDEST);
    let vector = adversary.load(width);
    adversary.keep(vector);
}

/// Collects words into a vector that stays live.
fn regroup(adversary: &mut Adversary) {
    let width = adversary.one_of(&[2, 2, 3, 4, 4, 8]);
    let words = adversary.assorted_words(width);
    adversary.define_live(operation(Opcode::CollectI32, words));
}

/// Fills the file, frees single words all over it, and asks for as many in a row.
fn fragment_file(adversary: &mut Adversary) {
    adversary.fill();
    let width = adversary.between(2..=WIDEST);
    adversary.make_room(width);
    let vector = adversary.load(width);
    adversary.live.push(vector);
}

/// Loads more vectors than the file holds, so that some are spilled right here, in a loop or not.
fn surge(adversary: &mut Adversary) {
    for _ in 0..adversary.limit.div_ceil(WIDEST) {
        let vector = adversary.load(WIDEST);
        adversary.live.push(vector);
    }
    adversary.make_room(1);
}

impl Adversary {
    /// Emits an instruction with two results, of which one may be dead.
    pub(super) fn define_pair(&mut self, mut instruction: Instruction<Value>) {
        let results = [0, 1].map(|index| self.program.new_value(instruction.result_width(index)));
        instruction.results.extend(results);
        self.emit(instruction);
        let kept = self.one_of(&[&results[..], &results[..1], &results[1..]]);
        kept.iter().for_each(|&result| self.keep(result));
    }
}
