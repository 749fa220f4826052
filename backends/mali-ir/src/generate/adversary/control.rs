//! Branches and loops, with the critical edges, rotating phis and extra entries and exits that
//! structured source code rarely gives.
//!
//! Each edge carries all the words that the construct owns, in any order, and the block at which
//! edges meet has a phi for each. Every cycle counts a counter down, so every loop ends.

use rand::seq::SliceRandom;

use super::{Adversary, mali};
use crate::generate::draft::{Draft, operation, shifted};
use crate::ir::{BlockId, Comparison, Opcode, Source, Stage, Swizzle, Value};

/// How deeply branches and loops nest.
pub(super) const DEEPEST: usize = 3;

/// An edge whose end is still open.
struct Edge {
    from: BlockId,
    /// Its source for each phi.
    words: Vec<Source<Value>>,
    /// Whether the block's branch takes it. If not, the block falls through.
    is_taken: bool,
}

impl Adversary {
    /// Emits a branch or a loop, which owns some of the live values.
    pub(super) fn construct(&mut self) {
        // For a counter or a condition.
        self.make_room(1);
        let outer = self.borrowed;
        self.live[outer..].shuffle(&mut self.rng);
        let handed_over = self.one_of(&[1, 2, 2, 3, 4, 8, usize::MAX]);
        self.borrowed = outer.max(self.live.len().saturating_sub(handed_over));
        self.depth += 1;
        let phis = self.owned().max(1);
        match self.between(0..=9) {
            // The others would wait for it at a barrier.
            0 if self.program.stage != Stage::Compute => self.early_return(),
            0..=4 => self.conditional(phis),
            _ => self.counted_loop(phis),
        }
        self.depth -= 1;
        self.borrowed = outer;
    }

    fn body(&mut self) {
        let length = self.between(0..=3);
        self.region(length);
    }

    /// One bit of a live word plus a uniform, so that inputs can steer it.
    fn condition(&mut self) -> Source<Value> {
        let slot = self.between(8..=31) as u16;
        let sources = [self.peek(), Source::uniform(slot, self.chance(50))];
        let sum = self.define(operation(Opcode::IaddU32, sources)).into();
        // These bits vary most in an ordinary float.
        let bit = self.between(12..=20) as u32;
        self.define(shifted(Opcode::RshiftAndI32, sum, Source::constant(1), bit)).into()
    }

    fn edge(&mut self, words: Vec<Source<Value>>, is_taken: bool) -> Edge {
        Edge { from: self.block(), words, is_taken }
    }

    /// Ends the block, to fall into the next with `phis` words.
    fn fall(&mut self, phis: usize) -> Edge {
        let words = self.take_exactly(phis);
        self.edge(words, false)
    }

    /// Ends the block with a jump.
    fn jump(&mut self, words: Vec<Source<Value>>) -> Edge {
        self.emit(operation(Opcode::Jump, [Source::ZERO]));
        self.edge(words, true)
    }

    /// Branches with `words` if `tested` compares so with zero, and starts the block for otherwise.
    fn branch(
        &mut self,
        tested: Source<Value>,
        test: Comparison,
        words: Vec<Source<Value>>,
    ) -> Edge {
        let sources = [tested.swizzled(Swizzle::H00), Source::ZERO];
        self.emit(operation(Opcode::BranchzI16, sources).with(test));
        let edge = self.edge(words, true);
        self.start_block(&[edge.from]);
        edge
    }

    /// Makes `phis` words owned, and returns them for an edge, in any order.
    fn share(&mut self, phis: usize) -> Vec<Source<Value>> {
        let words = self.take_exactly(phis);
        self.live.extend(words.iter().filter_map(Source::variable));
        words
    }

    /// Branches away about half of the time, with `phis` words that also live on here.
    fn fork(&mut self, phis: usize) -> Edge {
        let (words, condition) = (self.share(phis), self.condition());
        self.branch(condition, Comparison::Eq, words)
    }

    /// Leads `edge` to `to`, whose phis get its words.
    fn close(&mut self, edge: Edge, to: BlockId) {
        self.program.add_edge(edge.from, to);
        if edge.is_taken {
            let from = &mut self.program[edge.from];
            from.successors.rotate_right(1);
            from.instructions.last_mut().expect("it ends in a branch").target = Some(to);
        }
        for (phi, word) in self.program[to].instructions.iter_mut().zip(edge.words) {
            phi.sources.push(word);
        }
    }

    /// Starts the block at which `edges` meet, and makes its phis live.
    fn join(&mut self, mut edges: Vec<Edge>) -> BlockId {
        let block = self.program.new_block();
        edges[0].words.iter().for_each(|_| self.define_live(operation(Opcode::Phi, [])));
        edges.shuffle(&mut self.rng);
        edges.into_iter().for_each(|edge| self.close(edge, block));
        block
    }

    /// Like [`Self::join`], where each edge's last word is a counter. Also returns that one's phi.
    fn join_counting(&mut self, edges: Vec<Edge>) -> (BlockId, Source<Value>) {
        let block = self.join(edges);
        (block, self.live.pop().expect("there is a phi for the counter").into())
    }

    fn conditional(&mut self, phis: usize) {
        let mut skip = self.fork(phis);
        let owned = self.live[self.borrowed..].to_vec();
        self.body();
        let mut edges = Vec::new();
        if self.chance(20) {
            edges.push(self.fork(phis));
            self.body();
        }
        if self.chance(50) {
            edges.extend([self.fall(phis), skip]);
        } else {
            let words = self.take_exactly(phis);
            edges.push(self.jump(words));
            skip.words.clear();
            self.join(vec![skip]);
            self.live.extend(owned);
            self.body();
            edges.push(self.fall(phis));
        }
        self.join(edges);
    }

    /// A second end of the program, in the middle of the listing.
    fn early_return(&mut self) {
        let condition = self.condition();
        let stay = self.branch(condition, Comparison::Eq, Vec::new());
        let (live, borrowed) = (self.live.clone(), std::mem::take(&mut self.borrowed));
        mali::leave(self);
        (self.live, self.borrowed) = (live, borrowed);
        self.join(vec![stay]);
    }

    /// A loop that tests its counter at the top or at the bottom. It may have a second entry, a
    /// `break` and a `continue`.
    fn counted_loop(&mut self, phis: usize) {
        let counting = |mut edge: Edge, counter| {
            edge.words.push(counter);
            edge
        };
        let trips = Source::constant(self.between(2..=3) as u32);
        let tests_first = self.chance(50);
        let side_entry = self.chance(10).then(|| counting(self.fork(phis), trips));
        let entry = counting(self.fall(phis), trips);
        let (header, mut counter) = self.join_counting(vec![entry]);
        self.reserved += 1;

        let mut exits = Vec::new();
        if tests_first {
            let words = self.share(phis);
            exits.push(self.branch(counter, Comparison::Eq, words));
        }
        counter = self.define(operation(Opcode::IsubU32, [counter, Source::constant(1)])).into();
        self.body();
        if let Some(side_entry) = side_entry {
            let edges = vec![counting(self.fall(phis), counter), side_entry];
            counter = self.join_counting(edges).1;
        }
        if self.chance(25) {
            exits.push(self.fork(phis));
            self.body();
        }
        if tests_first && self.chance(25) {
            let again = counting(self.fork(phis), counter);
            self.close(again, header);
            self.body();
        }

        let back = if tests_first {
            let words = self.take_exactly(phis);
            self.jump(words)
        } else {
            let words = self.share(phis);
            let back = self.branch(counter, Comparison::Ne, words);
            exits.push(self.fall(phis));
            back
        };
        self.close(counting(back, counter), header);
        self.reserved -= 1;
        self.join(exits);
    }
}
