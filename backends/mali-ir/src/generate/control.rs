//! Branches and loops, laid out as Mesa does: without critical edges.

use super::draft::{Draft, operation};
use super::generator::Generator;
use crate::ir::{BlockId, Comparison, Instruction, Opcode, Source, Swizzle, Truth, Value};

/// The chance, in percent, that a branch or a loop starts in place of an idiom.
const CONTROL_PERCENT: u32 = 5;
/// A loop needs a word for its counter and one for its condition.
const CONTROL_ROOM: usize = 2;
/// The fewest instructions that are worth a branch or a loop.
const SHORTEST_REGION: usize = 16;
/// The most instructions in an innermost branch or loop; each level around it allows as many again.
const LONGEST_REGION: usize = 80;
/// The most floats that a join or a loop header has phis for.
const MOST_PHIS: usize = 8;

impl Generator {
    /// Emits all that is between prologue and epilogue.
    pub(super) fn body(&mut self) {
        self.region(self.settings.instructions, self.settings.depth);
        if !self.peak_reached {
            self.resize_to(self.owned() + self.room());
        }
    }

    /// Emits code until summing up the owned floats would bring the program to `end` instructions.
    fn region(&mut self, end: usize, depth: usize) {
        while let Some(left @ 1..) = end.checked_sub(self.emitted + self.owned() * 2 / 3) {
            let fits = depth > 0 && left >= SHORTEST_REGION && self.room() >= CONTROL_ROOM;
            if fits && self.chance(CONTROL_PERCENT) {
                let length = self.between(SHORTEST_REGION..=left.min(LONGEST_REGION * depth));
                let outer = self.borrowed;
                if self.chance(30) {
                    self.counted_loop(self.emitted + length, depth - 1);
                } else {
                    self.if_else(self.emitted + length, depth - 1);
                }
                self.borrowed = outer;
            } else {
                self.idiom();
            }
        }
    }

    /// Leaves the next region at most `limit` of the owned floats, and returns them.
    fn hand_over(&mut self, limit: usize) -> Vec<Value> {
        self.borrowed = self.floats.len() - self.between(1..=self.owned().min(limit));
        self.floats[self.borrowed..].to_vec()
    }

    /// Ends the block with a branch if `condition` is false, and starts the block for true. The
    /// branch gets its target from [`Generator::start_else`].
    fn start_then(&mut self, condition: Value) -> BlockId {
        let (fork, tested) = (self.block(), Source::from(condition).swizzled(Swizzle::H00));
        self.emit(operation(Opcode::BranchzI16, [tested, Source::ZERO]).with(Comparison::Eq));
        self.start_block(&[fork]);
        fork
    }

    /// Ends the block with a jump that has no target yet, and starts the block that `fork`
    /// branches to. Returns the block that it ended.
    fn start_else(&mut self, fork: BlockId) -> BlockId {
        let ended = self.block();
        self.emit(operation(Opcode::Jump, [Source::ZERO]));
        self.start_block(&[fork]);
        self.program[fork].successors.reverse();
        self.aim_branch(fork);
        ended
    }

    /// Aims the branch that ends `block` at its first successor.
    fn aim_branch(&mut self, block: BlockId) {
        let block = &mut self.program[block];
        block.instructions.last_mut().expect("it ends in a branch").target =
            Some(block.successors[0]);
    }

    fn if_else(&mut self, end: usize, depth: usize) {
        let condition = self.condition();
        let inputs = self.hand_over(2 * MOST_PHIS);
        let phis = self.between(inputs.len().div_ceil(2)..=inputs.len().min(MOST_PHIS));
        let middle = if self.chance(40) { end } else { self.between(self.emitted..=end) };

        let fork = self.start_then(condition);
        let if_true = self.arm(middle, depth, phis);
        let then_end = self.start_else(fork);
        self.floats.extend(inputs);
        let if_false = self.arm(end, depth, phis);

        let else_end = self.block();
        self.start_block(&[then_end, else_end]);
        self.aim_branch(then_end);
        for (first, second) in if_true.into_iter().zip(if_false) {
            self.define_float(operation(Opcode::Phi, [first, second]));
        }
    }

    /// Emits one side of a branch, and returns its sources for `phis` phis.
    fn arm(&mut self, end: usize, depth: usize, phis: usize) -> Vec<Source<Value>> {
        self.region(end, depth);
        self.shrink_to(phis);
        let mut outputs = self.take_all();
        outputs.resize_with(phis, || self.constant());
        outputs
    }

    /// A loop that tests its counter at the top and leaves by a block of its own.
    fn counted_loop(&mut self, end: usize, depth: usize) {
        let carried = self.hand_over(MOST_PHIS).len();
        let initial = self.take_all();
        let before = self.block();
        self.start_block(&[before]);
        let header = self.block();
        initial.into_iter().for_each(|source| self.define_float(operation(Opcode::Phi, [source])));
        let results = self.floats[self.borrowed..].to_vec();
        let counter = self.define(operation(Opcode::Phi, [Source::ZERO]));
        let trips = Source::constant(self.between(2..=4) as u32);
        let compare = operation(Opcode::IcmpS32, [counter.into(), trips]);
        let done = self.define(compare.with(Truth::AllOnes).with(Comparison::Ge));
        self.start_then(done);
        let leave = self.start_else(header);

        self.integers.push(counter);
        self.region(end, depth);
        self.resize_to(carried);
        self.integers.pop();
        let mut next = self.take_all();
        next.push(
            self.define(operation(Opcode::IaddS32, [counter.into(), Source::constant(1)])).into(),
        );
        self.emit(Instruction::jump(header));
        let latch = self.block();
        self.program.add_edge(latch, header);
        for (phi, source) in self.program[header].instructions.iter_mut().zip(next) {
            phi.sources.push(source);
        }

        self.start_block(&[leave]);
        self.aim_branch(leave);
        self.floats.extend(results);
    }
}
