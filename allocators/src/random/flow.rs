//! Random control flow without critical edges.

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::pick;
use crate::{Block, Problem, ProblemBuilder};

/// A problem whose blocks hold only their terminators, with `constructs` branches and loops.
pub(super) fn skeleton(rng: &mut ChaCha8Rng, constructs: u32) -> Problem {
    let mut flow = Flow { rng, constructs, blocks: vec![(0, Vec::new())], loops: Vec::new() };
    while flow.constructs > 0 {
        flow.region();
    }
    let mut builder = ProblemBuilder::new(&[]);
    for (loop_depth, successors) in &flow.blocks {
        builder.block(*loop_depth);
        builder.branch(&[], successors);
    }
    builder.finish()
}

struct Flow<'a> {
    rng: &'a mut ChaCha8Rng,
    /// How many are still to be made.
    constructs: u32,
    /// Each block's loop depth and successors. Control is in the last.
    blocks: Vec<(u32, Vec<Block>)>,
    /// The header of each open loop, and the blocks that break out of it.
    loops: Vec<(Block, Vec<Block>)>,
}

impl Flow<'_> {
    fn current(&self) -> Block {
        Block::new(self.blocks.len() - 1)
    }

    fn edge(&mut self, from: Block, to: Block) {
        self.blocks[from.index()].1.push(to);
    }

    fn block_after(&mut self, predecessors: &[Block]) -> Block {
        self.blocks.push((self.loops.len() as u32, Vec::new()));
        let block = self.current();
        predecessors.iter().for_each(|&predecessor| self.edge(predecessor, block));
        block
    }

    /// Adds any number of constructs, and returns the block in which they end.
    fn region(&mut self) -> Block {
        while self.constructs > 0 && self.rng.random_bool(0.5) {
            self.constructs -= 1;
            match self.rng.random_range(0..12) {
                0 => self.loop_with_two_entries(),
                1..6 => self.natural_loop(),
                _ => self.branch(),
            }
        }
        self.current()
    }

    /// Two or three arms. All but the first can leave for good.
    fn branch(&mut self) {
        let head = self.current();
        let mut ends = Vec::new();
        for _ in 0..pick(self.rng, &[2, 2, 2, 3]) {
            self.block_after(&[head]);
            let end = self.region();
            match (self.rng.random_range(0..20), self.loops.last_mut()) {
                _ if ends.is_empty() => ends.push(end),
                (0..3, Some((_, breaks))) => breaks.push(end),
                (3..6, Some(&mut (header, _))) => self.edge(end, header),
                (6, _) => {}
                (7, _) => {
                    let endless = self.block_after(&[end]);
                    self.edge(endless, endless);
                }
                _ => ends.push(end),
            }
        }
        self.block_after(&ends);
    }

    fn natural_loop(&mut self) {
        let before = self.current();
        self.loops.push((Block::new(self.blocks.len()), Vec::new()));
        let header = self.block_after(&[before]);
        self.close_loop(header);
    }

    fn loop_with_two_entries(&mut self) {
        let head = self.current();
        let [front, side] = [(); 2].map(|()| self.block_after(&[head]));
        self.loops.push((Block::new(self.blocks.len()), Vec::new()));
        let header = self.block_after(&[front]);
        let first_half = self.region();
        self.block_after(&[first_half, side]);
        self.close_loop(header);
    }

    /// The rest of the innermost loop, with its test, its back edge and its exit.
    fn close_loop(&mut self, header: Block) {
        let test = self.region();
        self.block_after(&[test]);
        let latch = self.region();
        self.edge(latch, header);
        let mut exits = self.loops.pop().map_or(Vec::new(), |(_, breaks)| breaks);
        exits.push(self.block_after(&[test]));
        if exits.len() > 1 {
            self.block_after(&exits);
        }
    }
}
