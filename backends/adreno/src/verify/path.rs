//! Chooses the paths that runs take, from the program and the seed alone. So every allocator's
//! code runs the same ones.

use std::collections::{HashMap, VecDeque};

use rabench_backend::Share;
use rabench_backend::cfg::{BlockId, Loops};
use rabench_backend::hash::mix;

use crate::ir3::Program;

/// A program with branches gets so many runs that wander, and then some that seek the other blocks.
const MIN_RUNS: usize = 4;
const MAX_RUNS: usize = 24;
/// After so many times its length, a run takes the shortest way to the end.
const ROUNDS: usize = 4;

pub(super) struct Paths<'a> {
    program: &'a Program,
    loops: Loops,
    /// By block: over how many edges it reaches an end, if it does.
    distances: Vec<Option<usize>>,
    visits: Vec<usize>,
    random: u64,
    runs: usize,
    /// The last run that reached a new block.
    last_gain: usize,
}

impl<'a> Paths<'a> {
    pub fn new(program: &'a Program, seed: u64) -> Self {
        let blocks = &program.blocks;
        let mut distances: Vec<_> =
            blocks.iter().map(|it| it.successors.is_empty().then_some(0)).collect();
        let mut due: VecDeque<_> =
            (0..blocks.len()).filter(|&end| distances[end].is_some()).collect();
        while let Some(block) = due.pop_front() {
            for from in blocks[block].predecessors.iter().map(|from| from.index()) {
                if distances[from].is_none() {
                    distances[from] = distances[block].map(|distance| distance + 1);
                    due.push_back(from);
                }
            }
        }
        let (loops, visits) = (Loops::new(blocks), vec![0; blocks.len()]);
        Self { program, loops, distances, visits, random: seed, runs: 0, last_gain: 0 }
    }

    pub fn coverage(&self) -> Share {
        let part = self.visits.iter().filter(|&&visits| visits > 0).count();
        Share { part, whole: self.visits.len() }
    }

    /// The blocks of the next run, unless there have been enough.
    pub fn next_path(&mut self) -> Option<Vec<BlockId>> {
        let blocks = &self.program.blocks;
        let wanted =
            match (blocks.iter().any(|it| it.successors.len() > 1), self.visits.contains(&0)) {
                (false, _) => 1,
                (true, false) => MIN_RUNS,
                (true, true) => MAX_RUNS.min(self.last_gain.max(MIN_RUNS) + 1),
            };
        if self.runs >= wanted || self.distances[0].is_none() {
            return None;
        }
        self.runs += 1;
        let mut steps_left = ROUNDS * (blocks.len() + self.program.instructions().count());
        let (mut path, mut next) = (Vec::new(), Some(BlockId::ENTRY));
        let (mut route, mut seeks) = (Vec::new(), self.runs > MIN_RUNS);
        while let Some(block) = next {
            path.push(block);
            if self.visits[block.index()] == 0 {
                self.last_gain = self.runs;
            }
            self.visits[block.index()] += 1;
            steps_left = steps_left.saturating_sub(1 + blocks[block.index()].instructions.len());
            if seeks && route.is_empty() {
                route = self.route_to_new(block);
                seeks = steps_left > 0 && !route.is_empty();
            }
            next =
                route.pop().or_else(|| self.choose(block, steps_left == 0 || self.runs > MIN_RUNS));
        }
        Some(path)
    }

    /// A shortest way from `start` to a block that no run has reached, last block first.
    fn route_to_new(&self, start: BlockId) -> Vec<BlockId> {
        let (mut due, mut previous) = (VecDeque::from([start]), HashMap::from([(start, start)]));
        while let Some(block) = due.pop_front() {
            if self.visits[block.index()] == 0 {
                let back = std::iter::successors(Some(block), |it| Some(previous[it]));
                return back.take_while(|&it| it != start).collect();
            }
            for &to in &self.program.blocks[block.index()].successors {
                if self.distances[to.index()].is_some() && !previous.contains_key(&to) {
                    previous.insert(to, block);
                    due.push_back(to);
                }
            }
        }
        Vec::new()
    }

    fn choose(&mut self, block: BlockId, must_end: bool) -> Option<BlockId> {
        self.random = mix(self.random, 1);
        let random = self.random;
        let successors = self.program.blocks[block.index()].successors.iter().copied();
        let open = successors.filter(|to| self.distances[to.index()].is_some());
        let coin = |to: &BlockId| mix(random, to.index() as u64);
        match random % 8 {
            _ if must_end => open.min_by_key(|to| self.distances[to.index()]),
            0..2 => open.min_by_key(coin),
            2..4 => open.min_by_key(|to| (self.visits[to.index()], coin(to))),
            // Staying in loops takes values round their back edges.
            _ => open.min_by_key(|to| (!self.loops.depth(*to), self.visits[to.index()], coin(to))),
        }
    }
}
